"""The tuples of agents that a rule with `where` can take."""

from sbmlabm.native.basics import exists, reserve, spend
from sbmlabm.native.memory import NONE
from sbmlabm.native.primitives import native
from sbmlabm.native.program import Rule
from sbmlabm.native.random import below, uniform
from sbmlabm.native.space import Where
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.space.graph import edge_between, edges_of
from sbmlabm.scheduler.space.occupants import count_at, draw_occupant, occupant, site_of_slot
from sbmlabm.scheduler.space.quantities import draw_site, read
from sbmlabm.scheduler.tuples import begin_tuples, extend_tuple, is_taken, slots_in, take_tuple


@native
def _extend_at(run: Run, rule: Rule, partial: int, index: int, site: int) -> None:
    """Appends a partial tuple once for each agent at the site that can be this input."""
    tuples, agent_type = run[run.program.space.tuples], rule.members[index].type
    count = count_at(run, agent_type, site)
    if not reserve(run, tuples, tuples.count + count):
        return
    for place in range(count):
        extend_tuple(rule, tuples, partial, index, occupant(run, agent_type, site, place))
    spend(run, 1 + count)


@native
def _extend(run: Run, rule: Rule, partial: int, index: int, known: int) -> None:
    """As `_extend_at`, for every site that `where` allows, given the input `known`. One of the two is the first."""
    graph = run.program.space.graph
    site = site_of_slot(run, rule.members[known].type, slots_in(run[run.program.space.tuples], partial)[known])
    if rule.where == Where.HERE.value:
        _extend_at(run, rule, partial, index, site)
        return
    edges = graph.watchers if index == 0 else graph.neighbours
    first, end = edges_of(graph, edges, site)
    for edge in range(first, end):
        _extend_at(run, rule, partial, index, site + edges.steps[edge])


@native
def list_local_tuples(run: Run, rule: Rule, fixed: int, slot: int) -> tuple[int, int]:
    """Finds those with this slot as the input `fixed`. Gives the ends of their numbers in `Space.tuples`."""
    tuples, first = run[run.program.space.tuples], 0
    if not begin_tuples(run, rule, tuples, fixed, slot):
        return 0, 0
    for index in range(rule.inputs):
        if index != fixed:
            end = tuples.count
            for partial in range(first, end):
                if not run.fault:
                    _extend(run, rule, partial, index, fixed if index == 0 else 0)
            first = end
    return first, tuples.count


@native
def _are_together(run: Run, rule: Rule) -> bool:
    site, together = site_of_slot(run, rule.members[0].type, run.participants[0].slot), True
    for index in range(1, rule.inputs):
        other = site_of_slot(run, rule.members[index].type, run.participants[index].slot)
        if rule.where == Where.HERE.value:
            together = together and other == site
        else:
            together = together and edge_between(run.program.space.graph, site, other) != NONE
    return together


@native
def _draw_around_owner(run: Run, rule: Rule) -> bool:
    owner, stream = rule.members[rule.owner], run.state.stream
    site = site_of_slot(run, owner.type, run.participants[rule.owner].slot)
    for index in range(rule.inputs):
        member, reading = rule.members[index], rule.partners[index]
        if index == rule.owner:
            continue
        total, shares_type = read(run, reading, site), int(member.type.index == owner.type.index)
        taken = member.rank - shares_type * int(rule.owner < index) + shares_type * (1 - reading.is_near)
        if total <= taken:
            return False
        while run.participants[index].slot == NONE or is_taken(run, rule, index):
            there = draw_site(run, reading, site, total, stream)
            run.participants[index].slot = draw_occupant(run, member.type, there, NONE, uniform(stream), stream)[0]
    return True


@native
def find_local_partners(run: Run, rule: Rule) -> bool:
    """Draws the owner's partners uniformly, or sees that those it has are still in place. Says whether it may fire."""
    if run.participants[1 if rule.owner == 0 else 0].slot != NONE:
        return _are_together(run, rule)
    if exists(rule.partners):
        return _draw_around_owner(run, rule)
    first, end = list_local_tuples(run, rule, rule.owner, run.participants[rule.owner].slot)
    if first < end:
        take_tuple(run, rule, run[run.program.space.tuples], first + below(run.state.stream, end - first))
    return first < end
