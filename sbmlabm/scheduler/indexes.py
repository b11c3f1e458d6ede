"""The one place where the indexes over a population learn that an agent was born, written to or removed.

They are the queue, the trees of bounds and of totals, the listings, the tissue and the grids. Each knows an agent by
its handle.
"""

from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import INF
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.state import Agent
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.continuum.enclosures import drop_enclosures, update_enclosures
from sbmlabm.scheduler.continuum.spots import is_placed
from sbmlabm.scheduler.lookahead import look_ahead
from sbmlabm.scheduler.publishing import fetch_terms, publish, withdraw
from sbmlabm.scheduler.queues import requeue
from sbmlabm.scheduler.tissue.agents import tell_tissue
from sbmlabm.scheduler.trees import empty_node, set_due
from sbmlabm.scheduler.windows import fetch_window, outdate_tuples, renew, set_bounds


@inlined
def is_indexed(run: Run, agent_type: AgentType) -> bool:
    population = run[agent_type.population]
    return (
        population.queued | population.tracked | population.listed | population.is_summed | population.in_tissue
    ) != 0 or is_placed(run, agent_type)


@native
def update_indexes(run: Run, agent_type: AgentType, agent: Agent) -> None:
    """The agent is new, or has been written to."""
    population = run[agent_type.population]
    if population.is_summed:
        fetch_terms(run, agent_type, agent.handle)
    if agent_type.watched:
        look_ahead(run, agent_type, agent)
    if is_placed(run, agent_type) and not run.fault:
        update_enclosures(run, agent_type, agent)
    if population.tracked:
        renew(run, agent_type, agent, population.window, doubts=0)
    if population.queued:
        requeue(run, agent_type, agent)
    if population.listed:
        outdate_tuples(run, agent_type, agent)
    if population.is_summed and not run.fault:
        publish(run, agent_type, agent)
    if population.in_tissue and not run.fault:
        tell_tissue(run, agent_type, agent)


@inlined
def drop_from_indexes(run: Run, agent_type: AgentType, handle: int) -> None:
    """The agent is gone. A listing keeps its tuples, and rejects them when it draws one."""
    population = run[agent_type.population]
    if population.is_summed:
        fetch_terms(run, agent_type, handle)
    if population.tracked:
        fetch_window(run, agent_type, handle)
        set_bounds(run, agent_type, handle, empty_node(population.bounds))
    if population.queued:
        set_due(run, population.queue, handle, INF)
    if is_placed(run, agent_type):
        drop_enclosures(run, agent_type, handle)
    if population.is_summed:
        withdraw(run, agent_type, handle)
