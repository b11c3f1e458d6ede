"""Keeps the sites up with what founding and firings do."""

from sbmlabm.native.basics import INF, copy, fill, reserve, row_at
from sbmlabm.native.memory import NONE
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.program import Rule
from sbmlabm.native.workspace import Fault, Run
from sbmlabm.scheduler.agents import agent_at, count_of
from sbmlabm.scheduler.space.blocks import empty_blocks
from sbmlabm.scheduler.space.occupants import enter, finish_leaving, look_around, residents_of, site_of, start_leaving
from sbmlabm.scheduler.space.quantities import note_site
from sbmlabm.scheduler.space.rooms import empty_rooms
from sbmlabm.scheduler.tissue.agents import leave_tissue, settle_account
from sbmlabm.scheduler.tissue.tiles import reset_tissue


@native
def empty_space(run: Run) -> None:
    """Makes every site empty. The populations are empty already."""
    space, state = run.program.space, run[run.program.space.state]
    state.unweighed.count = state.outdated.count = state.weighed = state.is_read = 0
    run[space.drawn].count = state.has_costly_bonds = 0
    state.offered_at = NONE
    for index in range(space.bonds_count):
        run[space.bonds[index].state].users = 0
    empty_rooms(run)
    if run.program.tissue.is_used:
        reset_tissue(run)
    empty_blocks(run)
    for index in range(run.program.type_count):
        run[run.program.types[index].population].has_handles |= space.types[index].is_indexed
        run[space.types[index].places].count = 0
        for end in range(2 * run.program.types[index].features.count * space.types[index].has_extremes):
            run[space.types[index].extremes][end] = -INF if end & 1 else INF
    rows, hub_words = space.graph.count if state.sites.width else 0, space.hubs.starts[space.hubs.count]
    if reserve(run, state.sites, rows) and reserve(run, state.hubs, hub_words):
        state.sites.count, state.hubs.count = rows, hub_words
        copy(state.hubs.rows, space.hubs.blank, hub_words)
        fill(state.sites.rows, 0.0, rows * state.sites.width)
        for word in range(state.sites.width):
            for site in range(rows if space.blank[word] else 0):
                row_at(state.sites, site)[word] = space.blank[word]


@native
def enter_survivors(run: Run) -> None:
    """Puts the agents that a continued run has taken over at their sites."""
    for index in range(run.program.type_count):
        agent_type = run.program.types[index]
        if residents_of(run, agent_type).is_indexed:
            for slot in range(count_of(run, agent_type)):
                if not run.fault:
                    enter(run, agent_type, agent_at(run, agent_type, slot), True)


@native
def show_surroundings(run: Run) -> None:
    """Gives all founders their stored aggregates and their courses."""
    for index in range(run.program.type_count):
        agent_type = run.program.types[index]
        if residents_of(run, agent_type).refresh != NONE or run[agent_type.population].in_tissue:
            for slot in range(count_of(run, agent_type)):
                look_around(run, agent_type, agent_at(run, agent_type, slot))
    run[run.program.space.state].is_read = 1


@inlined
def note_places(run: Run, rule: Rule) -> None:
    """Comes before the kernel, which may overwrite an input's row."""
    run[run.program.space.drawn].count = 0
    for index in range(rule.inputs):
        participant = run.participants[index]
        participant.site = site_of(run, rule.members[index].type, participant.agent)
        if run[rule.members[index].type.population].in_tissue and rule.members[index].may_change:
            settle_account(run, rule.members[index].type, participant.agent)


@inlined
def _leaves(run: Run, rule: Rule, index: int) -> bool:
    member, participant = rule.members[index], run.participants[index]
    return member.removed != 0 or site_of(run, member.type, participant.agent) != participant.site


@native
def place_members(run: Run, rule: Rule) -> None:
    """Takes the inputs that the kernel has removed or moved from their sites, and puts its outputs at theirs."""
    space = run.program.space
    for index in range(rule.inputs):
        agent_type, participant = rule.members[index].type, run.participants[index]
        if not _leaves(run, rule, index):
            participant.site = NONE
        elif residents_of(run, agent_type).is_indexed:
            start_leaving(run, agent_type, participant.site, participant.agent.handle)
            if run[agent_type.population].in_tissue:
                leave_tissue(run, agent_type, participant.site, participant.agent.handle)
    for index in range(rule.size):
        member, participant, is_newborn = rule.members[index], run.participants[index], index >= rule.inputs
        arrives = is_newborn or (participant.site != NONE and not member.removed)
        if arrives and residents_of(run, member.type).is_indexed and not run.fault:
            enter(run, member.type, participant.agent, is_newborn)
            if residents_of(run, member.type).refresh != NONE and not is_newborn:
                note_site(run, run[space.state].outdated, site_of(run, member.type, participant.agent))
    if run.fault == Fault.SITE_TAKEN.value:
        run.fault_detail = rule.index
    for index in range(rule.inputs):
        if space.has_exclusive and run.participants[index].site != NONE:
            finish_leaving(run, run.participants[index].site)
