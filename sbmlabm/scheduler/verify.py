"""The invariants of a run's state. When the engine runs as plain Python, it checks them before each thing it does."""

import math

from sbmlabm.native.agent_types import AgentType, Combine
from sbmlabm.native.basics import INF, row_at
from sbmlabm.native.primitives import only_in_python
from sbmlabm.native.state import Population
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import agent_at, slot_of, trail_of
from sbmlabm.scheduler.continuum.verify import verify_continuum
from sbmlabm.scheduler.queues import due_time
from sbmlabm.scheduler.samplers import listing
from sbmlabm.scheduler.space.verify import verify_space
from sbmlabm.scheduler.trees import due_at, empty_node, first_due, leaf, node


def _verify_rows(run: Run, agent_type: AgentType, population: Population) -> None:
    agents = [agent_at(run, agent_type, slot) for slot in range(population.rows.count)]
    if population.has_handles:
        slots = [slot_of(run, agent_type, agent.handle) for agent in agents]
        assert slots == list(range(len(agents))), "handles and rows do not match"
    ids = [agent.id for agent in agents[: population.count]]
    assert len(set(ids)) == len(ids) and max(ids, default=-1) < run.state.next_id, "an id is not its agent's alone"
    if agent_type.stepper:
        for agent in agents[: population.count]:
            trail = trail_of(agent_type, agent)
            assert trail.start <= min(trail.end, run.state.now), f"the trail of {agent} has passed the present"


def _verify_queue(run: Run, agent_type: AgentType, population: Population) -> None:
    queue, wanted = population.queue, [INF] * population.queue.leaves
    if population.queued:
        for agent in (agent_at(run, agent_type, slot) for slot in range(population.count)):
            wanted[agent.handle] = due_time(run, agent_type, agent)
    assert [due_at(queue, queue.leaves + handle) for handle in range(queue.leaves)] == wanted, "the queue is behind"
    assert run.state.now <= first_due(queue) == min(wanted), "the queue's first is not the earliest, or is overdue"


def _verify_bounds(run: Run, agent_type: AgentType, population: Population) -> None:
    tree = population.bounds
    living = {agent_at(run, agent_type, slot).handle for slot in range(population.count)}
    for i in range(tree.nodes.width):
        values = [leaf(tree, handle)[i] for handle in range(tree.leaves)]
        assert all(x == empty_node(tree)[i] for h, x in enumerate(values) if h not in living), (
            "a free handle has bounds"
        )
        combine = {Combine.SUM: sum, Combine.MAX: max, Combine.MIN: min}.get(
            Combine(agent_type.features.columns[i].combine)
        )
        assert run[agent_type.features.totals][i] == node(tree, 1)[i], "the totals are not the root's"
        assert combine is None or math.isclose(node(tree, 1)[i], combine(values)), "the root does not match the leaves"  # type: ignore[operator]


@only_in_python
def verify(run: Run) -> None:
    if run.fault:
        return
    types = [run.program.types[index] for index in range(run.program.type_count)]
    assert run.state.living == sum(run[agent_type.population].count for agent_type in types), "the counts do not add up"
    assert run.state.candidate >= run.state.now and not run.due.count, "something is overdue"
    if run.program.space.graph.count:
        verify_space(run)
    verify_continuum(run)
    for agent_type in types:
        population = run[agent_type.population]
        _verify_rows(run, agent_type, population)
        _verify_queue(run, agent_type, population)
        if population.tracked:
            _verify_bounds(run, agent_type, population)
    for channel in (run.program.channels[index] for index in range(run.program.channel_count)):
        if listing.is_listed(run, channel):
            own = run[channel.state].listing
            bounds = [row_at(own.tuples, i)[listing.BOUND] for i in range(own.tuples.count)]
            assert math.isclose(own.total, sum(bounds)), "a listing's total is not that of its tuples"
