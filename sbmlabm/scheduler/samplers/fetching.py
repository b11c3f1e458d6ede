"""Fetches what the next candidates of `local` will read, so that a large population does not wait for memory.

A site leads to a handle, that to a slot, and that to a row. Each is fetched one candidate before the next.
"""

from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import as_floats, exists
from sbmlabm.native.memory import NONE
from sbmlabm.native.primitives import inlined, native, prefetch
from sbmlabm.native.program import Channel
from sbmlabm.native.space import NEXT_SITES, Local
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import fetch_row, slot_of
from sbmlabm.scheduler.samplers.bins import pick_of
from sbmlabm.scheduler.samplers.site_bins import foreseen_site
from sbmlabm.scheduler.space.crowds import crowd_handles, crowd_tree
from sbmlabm.scheduler.space.graph import edges_of
from sbmlabm.scheduler.space.occupants import count_at, handle_at, picked_place, residents_of
from sbmlabm.scheduler.space.quantities import site_row
from sbmlabm.scheduler.trees import leaf


@inlined
def _fetch_site(run: Run, site: int) -> None:
    graph = run.program.space.graph
    prefetch(site_row(run, site))
    if graph.nx:
        first, end = edges_of(graph, graph.neighbours, site)
        for edge in range(first, end):
            prefetch(site_row(run, site + graph.neighbours.steps[edge]))
    elif exists(graph.neighbours.first):
        prefetch(as_floats(graph.neighbours.steps + graph.neighbours.first[site]))


@inlined
def _foreseen_place(run: Run, local: Local, agent_type: AgentType, index: int, ahead: int) -> tuple[int, int]:
    """The site, and the input's place there. That is NONE if there is nobody."""
    site = run[local.next_sites][ahead - 1]
    count = count_at(run, agent_type, site)
    if residents_of(run, agent_type).is_exclusive:
        return site, count - 1
    return site, min(picked_place(count, pick_of(run[local.state], ahead, index)), count - 1)


@inlined
def _fetch_input(run: Run, local: Local, agent_type: AgentType, index: int) -> None:
    residents = residents_of(run, agent_type)
    site, place = _foreseen_place(run, local, agent_type, index, 3)
    if place != NONE and not residents.is_exclusive:
        prefetch(as_floats(crowd_handles(run, residents, site) + place))
        prefetch(leaf(crowd_tree(run, residents, site), place))
    site, place = _foreseen_place(run, local, agent_type, index, 2)
    if place != NONE:
        prefetch(run[agent_type.population].slots.rows + handle_at(run, agent_type, site, place))
        if not residents.is_exclusive:
            prefetch(run[residents.places].rows + handle_at(run, agent_type, site, place))
    site, place = _foreseen_place(run, local, agent_type, index, 1)
    if place != NONE:
        fetch_row(run, agent_type, slot_of(run, agent_type, handle_at(run, agent_type, site, place)))


@native
def fetch_ahead(run: Run, channel: Channel) -> None:
    local, sites = channel.local, run[channel.local.next_sites]
    for ahead in range(1, NEXT_SITES):
        sites[ahead - 1] = sites[ahead]
    sites[NEXT_SITES - 1] = foreseen_site(run, local, NEXT_SITES)
    _fetch_site(run, sites[NEXT_SITES - 1])
    for index in range(min(channel.rule.inputs, 2)):
        if not local.drawn_by[index].is_near:
            _fetch_input(run, local, channel.rule.members[index].type, index)
