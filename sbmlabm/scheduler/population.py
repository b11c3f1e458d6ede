"""Agents coming, being written to and going."""

from sbmlabm.dynamics.ode_lanes import may_use_lanes
from sbmlabm.dynamics.path import restart
from sbmlabm.dynamics.pending import COMMON_LIST, open_list
from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import INF, as_floats, as_ints, copy, exists, next_row, reserve, spend
from sbmlabm.native.memory import NONE
from sbmlabm.native.primitives import inlined, native, reinterpreter
from sbmlabm.native.program import Effect
from sbmlabm.native.random import spawn
from sbmlabm.native.state import Agent, Ancestry, Stream
from sbmlabm.native.workspace import Fault, Run
from sbmlabm.scheduler.agents import (
    agent_at,
    blame,
    count_of,
    give_handles,
    is_traced,
    lead_of,
    trace_change,
    trail_of,
)
from sbmlabm.scheduler.indexes import drop_from_indexes, is_indexed, update_indexes
from sbmlabm.scheduler.lookahead import discard_lead, spend_clock, start_looking
from sbmlabm.scheduler.teams import restart_paths

_as_ancestry = reinterpreter(Ancestry)


@inlined
def ancestry_of(agent_type: AgentType, agent: Agent) -> Ancestry:
    return _as_ancestry(as_floats(agent) + agent_type.ancestry_at)


@native
def add_rows(run: Run, agent_type: AgentType, rows: int) -> bool:
    """Makes sure of this many rows. Says whether there was memory for them."""
    population = run[agent_type.population]
    first = population.rows.count
    if rows > first and reserve(run, population.rows, rows):
        population.rows.count = rows
        if population.has_handles:
            give_handles(run, agent_type, first)
    return run.fault != Fault.NO_MEMORY.value


@native
def _open_lists(run: Run, agent_type: AgentType, agent: Agent) -> None:
    trail = trail_of(agent_type, agent)
    trail.pending = 1 + 2 * agent.handle if agent_type.events.delayed else COMMON_LIST
    open_list(run, agent_type, trail.pending)
    if agent_type.events.delayed and agent_type.lead_at != NONE:
        lead_of(agent_type, agent).pending = trail.pending + 1
        open_list(run, agent_type, trail.pending + 1)


@inlined
def give_identity(run: Run, agent_type: AgentType, agent: Agent, stream: Stream, parent: float, rule: int) -> None:
    """Gives a newborn its id, its ancestry, a stream from this one, and no delayed events."""
    agent.id = run.state.next_id
    run.state.next_id += 1
    if agent_type.id_at != NONE:
        as_floats(agent)[agent_type.id_at] = agent.id
    if agent_type.has_streams:
        spawn(agent.stream, stream)
    if agent_type.ancestry_at != NONE:
        ancestry = ancestry_of(agent_type, agent)
        ancestry.parent, ancestry.born, ancestry.born_by = parent, run.state.now, rule
    if agent_type.events.count:
        _open_lists(run, agent_type, agent)


@inlined
def _needs_attention(run: Run, agent_type: AgentType) -> bool:
    return agent_type.stepper != 0 or is_traced(agent_type) or is_indexed(run, agent_type)


@inlined
def _restart_path(run: Run, agent_type: AgentType, agent: Agent) -> None:
    if agent_type.stepper:
        restart(run, agent_type, trail_of(agent_type, agent), agent.stream, run.state.now)
        if run.fault:
            blame(run, agent_type, agent, run.state.now)


@inlined
def _publish(run: Run, agent_type: AgentType, agent: Agent) -> None:
    """Makes the agent's new values known to its trajectory and to the indexes."""
    if not run.fault:
        if is_traced(agent_type):
            trace_change(run, agent_type, agent)
        update_indexes(run, agent_type, agent)


@native
def _start_life(run: Run, agent_type: AgentType, agent: Agent) -> None:
    start_looking(run, agent_type, agent)
    if agent_type.reactions.count:
        trail_of(agent_type, agent).stride = INF
    _restart_path(run, agent_type, agent)
    _publish(run, agent_type, agent)


@inlined
def start_life(run: Run, agent_type: AgentType, agent: Agent) -> None:
    if _needs_attention(run, agent_type):
        _start_life(run, agent_type, agent)


@native
def go_on(run: Run, agent_type: AgentType, agent: Agent) -> None:
    """Tells all that depends on the agent of its new values, or of its new path."""
    discard_lead(run, agent_type, agent)
    if exists(agent_type.watches.rearm) and not run.fault:
        agent_type.watches.rearm(run, trail_of(agent_type, agent), run.state.now)
    _publish(run, agent_type, agent)


@native
def restart_agent(run: Run, agent_type: AgentType, agent: Agent) -> None:
    """Discards the agent's future, and has it go on from its stored values."""
    _restart_path(run, agent_type, agent)
    go_on(run, agent_type, agent)


@native
def restart_all(run: Run, agent_type: AgentType) -> None:
    """The same for every agent of the type. Their first steps are taken together, if they can be."""
    together = may_use_lanes(agent_type) and not is_traced(agent_type)
    if together:
        restart_paths(run, agent_type)
    for slot in range(count_of(run, agent_type)):
        if run.fault:
            return
        agent = agent_at(run, agent_type, slot)
        if not together:
            _restart_path(run, agent_type, agent)
        go_on(run, agent_type, agent)
        spend(run, 1)


@inlined
def apply_write(run: Run, agent_type: AgentType, agent: Agent, effect: Effect) -> None:
    """Does all that follows from a kernel having written to the agent."""
    if not _needs_attention(run, agent_type):
        return
    if effect.retimed:
        spend_clock(agent_type, agent)
    if effect.keeps_path:
        go_on(run, agent_type, agent)
    else:
        restart_agent(run, agent_type, agent)


@inlined
def remove(run: Run, agent_type: AgentType, slot: int) -> None:
    """The last agent moves into the gap, and the row that it leaves keeps the free handle."""
    population = run[agent_type.population]
    population.count -= 1
    gap, last = agent_at(run, agent_type, slot), agent_at(run, agent_type, population.count)
    handle = gap.handle if population.has_handles else NONE
    copy(as_floats(gap), as_floats(last), agent_type.width)
    if handle != NONE:
        slots = as_ints(population.slots.rows)
        slots[last.handle] = slot
        last.handle, slots[handle] = handle, population.count
        drop_from_indexes(run, agent_type, handle)


@native
def record_life(run: Run, agent_type: AgentType, agent: Agent, ended: float, rule: int) -> None:
    row, ancestry = next_row(run, run.lineage), ancestry_of(agent_type, agent)
    row[0], row[1], row[2], row[3] = run.state.number, agent.id, agent_type.index, ancestry.parent
    row[4], row[5], row[6] = as_floats(agent)[agent_type.generation_at], ancestry.born, ended
    row[7], row[8] = ancestry.born_by, rule
    run.lineage.count += 1
