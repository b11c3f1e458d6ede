"""Deals with the sites that changes have concerned, before time goes on."""

from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import as_ints, fail, spend
from sbmlabm.native.memory import NONE
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.program import Sampler
from sbmlabm.native.space import CHANNELS_SHIFT
from sbmlabm.native.workspace import Fault, Run
from sbmlabm.scheduler.agents import agent_at, trail_of
from sbmlabm.scheduler.firing import fire_unseen
from sbmlabm.scheduler.samplers import bonds, local
from sbmlabm.scheduler.space.occupants import count_at, occupant, residents_of
from sbmlabm.scheduler.space.quantities import IS_NEAR

_MOST_ROUNDS = 100_000


@native
def _refresh_at(run: Run, agent_type: AgentType, site: int) -> None:
    residents = residents_of(run, agent_type)
    for place in range(count_at(run, agent_type, site)):
        slot = occupant(run, agent_type, site, place)
        cursor = trail_of(agent_type, agent_at(run, agent_type, slot))
        if not run.fault and residents.is_outdated(run, cursor, run.state.now):
            run.participants[0].slot = slot
            fire_unseen(run, run.program.rules[residents.refresh])
            spend(run, 1)


@native
def refresh_agents(run: Run) -> None:
    """Writes to each agent whose stored aggregates have changed. That may change what others store, in turn."""
    outdated, done, rounds = run[run.program.space.state].outdated, 0, 0
    while done < outdated.count and not run.fault:
        end, rounds = outdated.count, rounds + 1
        for entry in range(done, end):
            for index in range(run.program.type_count):
                if run.program.space.types[index].refresh != NONE:
                    _refresh_at(run, run.program.types[index], as_ints(outdated.rows)[entry])
        done = end
        if rounds > _MOST_ROUNDS:
            fail(run, Fault.ENDLESS_INSTANT.value, rounds, run.state.last_rule)
    outdated.count = 0


@native
def _weigh_sites(run: Run) -> None:
    """A site with no first input has had its bound lowered already, unless the change was there."""
    unweighed, entry = run[run.program.space.state].unweighed, 0
    while entry < unweighed.count and not run.fault:
        word = as_ints(unweighed.rows)[entry]
        site, channels = word & (IS_NEAR - 1), word >> CHANNELS_SHIFT
        entry += 1
        if entry < unweighed.count and as_ints(unweighed.rows)[entry] == word:
            continue
        for index in range(run.program.channel_count):
            channel = run.program.channels[index]
            is_concerned = channel.local.bit & channels != 0 and run[channel.state].sampler == Sampler.LOCAL.value
            if is_concerned and (word & IS_NEAR == 0 or count_at(run, channel.rule.members[0].type, site) != 0):
                local.weigh_site(run, channel, site)
    unweighed.count = 0


@inlined
def settle_space(run: Run) -> None:
    state = run[run.program.space.state]
    if state.outdated.count:
        refresh_agents(run)
    if state.has_costly_bonds:
        bonds.give_up_costly(run)
    if state.unweighed.count:
        _weigh_sites(run)
