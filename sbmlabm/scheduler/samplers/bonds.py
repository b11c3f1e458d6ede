"""Draws a channel's candidates uniformly from a list of bonds, where exclusive agents need a certain neighbour.

All bonds share one bound, from the extremes of their agents' features. No site is weighed, so this is the cheapest
way for contacts, and for growth and movement into vacancies. A rate that only counts exclusive neighbours, and
needs none, draws from the agents themselves. If the bound proves wasteful, the channel goes to `local`.
"""

from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import as_floats, exists, spend
from sbmlabm.native.memory import NONE, Ints
from sbmlabm.native.primitives import choose, inlined, native, prefetch
from sbmlabm.native.program import Channel, Sampler
from sbmlabm.native.random import rounded_length, spawn, uniform
from sbmlabm.native.space import FORESEEN, MARKS, VACANT, Bonds
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import FITS_IN_CACHE, count_of, fetch_row, pick_slot, slot_of
from sbmlabm.scheduler.samplers import local, product
from sbmlabm.scheduler.space.bonds import SITES, ends_of, fetch_sites, is_intact, list_bonds, note_if_costly
from sbmlabm.scheduler.space.graph import edges_of
from sbmlabm.scheduler.space.occupants import handle_in, site_of_slot
from sbmlabm.scheduler.space.quantities import holder_of, read, site_row
from sbmlabm.scheduler.tuples import rate_now
from sbmlabm.scheduler.windows import SHORTEST

_SITES_AHEAD, _SLOTS_AHEAD, _ROWS_AHEAD = 9, 5, 2
_PATIENCE, _COST_OF_WEIGHING = 64, 2  # in rejected candidates; for each agent


@native
def _start_list(run: Run, channel: Channel) -> None:
    bonded, agent_type = channel.local.bonded, channel.rule.members[0].type
    bonds, graph = bonded.bonds, run.program.space.graph
    own = run[bonds.state]
    own.users += 1
    if own.users > 1:
        return
    own.intact = own.listed.count = own.turn = own.debt = own.is_costly = 0
    spawn(own.stream, run.state.stream)
    for turn in range(FORESEEN):
        run[bonds.foreseen][turn] = uniform(own.stream)
    wanted = bonds.first_mark if bonded.side else bonds.second_mark
    for slot in range(count_of(run, agent_type)):
        list_bonds(run, own, graph.neighbours, site_of_slot(run, agent_type, slot), bonded.side, wanted, NONE)
        own.debt = 0
        spend(run, 1)
        note_if_costly(run, own)
        if run.fault or own.is_costly:
            return


@inlined
def start(run: Run, channel: Channel) -> None:
    product.start(run, channel)
    run[channel.state].sampler, run[channel.local.state].debt = Sampler.BONDS.value, 0
    if exists(channel.local.bonded.bonds):
        _start_list(run, channel)


@inlined
def is_bonded(run: Run, channel: Channel) -> bool:
    return run[channel.state].sampler == Sampler.BONDS.value


@native
def give_up(run: Run, channel: Channel) -> None:
    if exists(channel.local.bonded.bonds):
        run[channel.local.bonded.bonds.state].users -= 1
    local.start(run, channel)


@native
def give_up_costly(run: Run) -> None:
    run[run.program.space.state].has_costly_bonds = 0
    for index in range(run.program.channel_count):
        channel = run.program.channels[index]
        bonds = channel.local.bonded.bonds
        if is_bonded(run, channel) and exists(bonds) and run[bonds.state].is_costly:
            give_up(run, channel)


@inlined
def _place(run: Run, bonds: Bonds, length: float, ahead: int) -> int:
    return int(run[bonds.foreseen][(run[bonds.state].turn + ahead) & (FORESEEN - 1)] * length)


@inlined
def _foreseen_ends(run: Run, bonds: Bonds, length: float, ahead: int) -> Ints:
    own = run[bonds.state]
    return ends_of(own, min(_place(run, bonds, length, ahead), own.listed.count - 1))


@inlined
def _handle_at(run: Run, agent_type: AgentType, end: int) -> int:
    """Any that exists, if the bond is broken."""
    holder = holder_of(run, end & SITES)
    return choose(holder & MARKS == agent_type.index + 1, handle_in(holder), 0)


@inlined
def _fetch_neighbours(run: Run, site: int) -> None:
    graph = run.program.space.graph
    if graph.nx:
        prefetch(site_row(run, site - graph.nx))
        prefetch(site_row(run, site + graph.nx))
        prefetch(site_row(run, site - graph.nx * graph.ny * int(graph.nz > 1)))
        prefetch(site_row(run, site + graph.nx * graph.ny * int(graph.nz > 1)))
    else:
        first, end = edges_of(graph, graph.neighbours, site)
        prefetch(as_floats(graph.neighbours.steps + first))
        prefetch(as_floats(graph.neighbours.steps + end))


@inlined
def _fetch_ahead(run: Run, channel: Channel, length: float) -> None:
    """A bond leads to its sites, a site to a slot, and that to a row. Each is fetched a few draws before the next."""
    rule, bonds, side = channel.rule, channel.local.bonded.bonds, channel.local.bonded.side
    prefetch(as_floats(ends_of(run[bonds.state], _place(run, bonds, length, FORESEEN - 1))))
    fetch_sites(run, _foreseen_ends(run, bonds, length, _SITES_AHEAD))
    later, sooner = _foreseen_ends(run, bonds, length, _SLOTS_AHEAD), _foreseen_ends(run, bonds, length, _ROWS_AHEAD)
    for index in range(rule.inputs):
        agent_type = rule.members[index].type
        prefetch(run[agent_type.population].slots.rows + _handle_at(run, agent_type, later[side ^ index]))
        fetch_row(run, agent_type, slot_of(run, agent_type, _handle_at(run, agent_type, sooner[side ^ index])))
    _fetch_neighbours(run, sooner[side ^ 1] & SITES)


@inlined
def _draw_ends(run: Run, channel: Channel) -> Ints:
    bonds = channel.local.bonded.bonds
    own = run[bonds.state]
    length = rounded_length(own.listed.count)
    while True:
        place = _place(run, bonds, length, 0)
        run[bonds.foreseen][own.turn], own.turn = uniform(own.stream), (own.turn + 1) & (FORESEEN - 1)
        if run.state.living > FITS_IN_CACHE:
            _fetch_ahead(run, channel, length)
        if place < own.listed.count and is_intact(run, ends_of(own, place)):
            return ends_of(own, place)


@native
def _is_accepted(run: Run, channel: Channel, bonds: float) -> bool:
    """The participants could have been drawn by this many bonds."""
    bonded, own, windows = channel.local.bonded, run[channel.local.state], run[channel.state].product
    bound = bonds * bonded.bound(run, run.state.now)
    if uniform(run.state.stream) * bound < rate_now(run, channel, bound):
        own.debt = max(own.debt - bonded.borne, 0)
        product.note_acceptance(windows)
        return not run.fault
    if product.note_rejection(windows):
        windows.credit = 0
        product.halve_window(run, channel, SHORTEST)
    own.debt += 1
    if own.debt > _PATIENCE + _COST_OF_WEIGHING * run.state.living and not run.fault:
        own.debt = 0
        if not product.track_inputs(run, channel):
            give_up(run, channel)
    return False


@native
def propose(run: Run, channel: Channel) -> bool:
    rule, bonded, state = channel.rule, channel.local.bonded, run[run.program.space.state]
    if not exists(bonded.bonds):
        run.participants[0].slot = pick_slot(run, rule.members[0].type)
        return _is_accepted(run, channel, 1.0)
    ends = _draw_ends(run, channel)
    site, other = ends[bonded.side] & SITES, ends[bonded.side ^ 1] & SITES
    run.participants[0].slot = slot_of(run, rule.members[0].type, handle_in(holder_of(run, site)))
    if rule.inputs == 2:
        run.participants[1].slot = slot_of(run, rule.members[1].type, handle_in(holder_of(run, other)))
    if bonded.bonds.second_mark == VACANT:  # whether it fires does not depend on which vacancy this is
        state.offered_at, state.offered = site, other
    return bonded.is_exact != 0 or _is_accepted(
        run, channel, 1.0 if rule.inputs == 2 else read(run, bonded.reading, site)
    )
