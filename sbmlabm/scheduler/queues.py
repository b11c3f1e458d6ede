"""When each agent is next due: for a private trigger, to look further, or for a new window."""

from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import INF, exists, smaller
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.state import Agent
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import agent_at, note_of
from sbmlabm.scheduler.trees import due_at, fill_queue, first_due, set_due, set_leaf, size_queue


@inlined
def is_searched(agent_type: AgentType) -> bool:
    return agent_type.thinned.count > 0 or exists(agent_type.watches.margin)


@inlined
def has_windows(run: Run, agent_type: AgentType) -> bool:
    features = agent_type.features
    return (features.moving | features.follows) != 0 and run[agent_type.population].tracked != 0


@inlined
def due_time(run: Run, agent_type: AgentType, agent: Agent) -> float:
    due = agent.clock_due if exists(agent_type.set_clock) else INF
    if is_searched(agent_type):
        due = smaller(due, agent.watch_due)
    if has_windows(run, agent_type):
        due = smaller(due, note_of(run, agent_type, agent.handle).window_end)
    return due


@native
def requeue(run: Run, agent_type: AgentType, agent: Agent) -> None:
    queue, due = run[agent_type.population].queue, due_time(run, agent_type, agent)
    if run.leg.is_apart and due > run.state.now:
        if first_due(queue) == INF:
            return
        due = INF
    elif due == INF and agent.handle < queue.leaves and due_at(queue, queue.leaves + agent.handle) == INF:
        return
    set_due(run, queue, agent.handle, due)


@native
def requeue_all(run: Run, agent_type: AgentType) -> None:
    population = run[agent_type.population]
    if size_queue(run, population.queue, population.rows.count):
        for slot in range(population.rows.count):
            agent = agent_at(run, agent_type, slot)
            set_leaf(
                population.queue, agent.handle, due_time(run, agent_type, agent) if slot < population.count else INF
            )
        fill_queue(population.queue, population.rows.count)
