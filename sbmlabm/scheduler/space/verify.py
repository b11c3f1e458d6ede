"""The invariants of a space, for `scheduler.verify`."""

from collections import defaultdict

from sbmlabm.native.memory import NONE
from sbmlabm.native.program import Sampler
from sbmlabm.native.space import MARKS, Bonds
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import agent_at, count_of, trail_of
from sbmlabm.scheduler.samplers.local import present_bound
from sbmlabm.scheduler.samplers.site_bins import bound_of
from sbmlabm.scheduler.space.bonds import SITES, ends_of, is_intact
from sbmlabm.scheduler.space.graph import edges_of
from sbmlabm.scheduler.space.occupants import count_at, occupant, site_of_slot
from sbmlabm.scheduler.space.quantities import holder_of


def _verify_bonds(run: Run, bonds: Bonds) -> None:
    own, graph = run[bonds.state], run.program.space.graph
    edges = [
        (site, site + graph.neighbours.steps[edge])
        for site in range(graph.count)
        for edge in range(*edges_of(graph, graph.neighbours, site))
    ]
    marks = [holder_of(run, site) & MARKS for site in range(graph.count)]
    wanted = [(a, b) for a, b in edges if (marks[a], marks[b]) == (bonds.first_mark, bonds.second_mark)]
    listed = [ends_of(own, place) for place in range(own.listed.count)]
    found = sorted((ends[0] & SITES, ends[1] & SITES) for ends in listed if is_intact(run, ends))
    assert found == wanted and own.intact == len(wanted), "the listed bonds are not those that there are"


def verify_space(run: Run) -> None:
    sites = range(run.program.space.graph.count)
    for index in range(run.program.type_count):
        agent_type, residents, slots = run.program.types[index], run.program.space.types[index], defaultdict(list)
        for slot in range(count_of(run, agent_type)):
            slots[site_of_slot(run, agent_type, slot)].append(slot)
            cursor = trail_of(agent_type, agent_at(run, agent_type, slot))
            assert residents.refresh == NONE or not residents.is_outdated(run, cursor, run.state.now), "it was not told"
        for site in sites if residents.is_indexed else ():
            found = [occupant(run, agent_type, site, place) for place in range(count_at(run, agent_type, site))]
            assert sorted(found) == slots[site], "a site does not hold the agents that are at it"
    for bonds in (run.program.space.bonds[index] for index in range(run.program.space.bonds_count)):
        if run[bonds.state].users:
            _verify_bonds(run, bonds)
    for channel in (run.program.channels[index] for index in range(run.program.channel_count)):
        for site in sites if run[channel.state].sampler == Sampler.LOCAL.value else ():
            assert present_bound(run, channel, site) <= bound_of(run, channel.local, site), "a site's bound is too low"
