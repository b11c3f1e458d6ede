"""Deals with the sites that changes have concerned, before time goes on."""

from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import as_ints, fail, spend
from sbmlabm.native.memory import NONE
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.program import Sampler
from sbmlabm.native.workspace import Fault, Run
from sbmlabm.scheduler.agents import agent_at, trail_of
from sbmlabm.scheduler.firing import fire_unseen
from sbmlabm.scheduler.samplers import local
from sbmlabm.scheduler.space.occupants import count_at, occupant, residents_of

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
    unweighed, entry = run[run.program.space.state].unweighed, 0
    while entry < unweighed.count and not run.fault:
        site = as_ints(unweighed.rows)[entry]
        if entry == 0 or site != as_ints(unweighed.rows)[entry - 1]:
            for index in range(run.program.channel_count):
                channel = run.program.channels[index]
                if run[channel.state].sampler == Sampler.LOCAL.value:
                    local.weigh_site(run, channel, site)
        entry += 1
    unweighed.count = 0


@inlined
def settle_space(run: Run) -> None:
    state = run[run.program.space.state]
    if state.outdated.count:
        refresh_agents(run)
    if state.unweighed.count:
        _weigh_sites(run)
