"""Private triggers, which read one agent and time alone: the agent runs ahead to its next firing.

It may stop between two stretches and look further when that time comes. That changes nothing, not even a random
number, so where it stops is free to depend on the run's end and on what other agents have done.
"""

from sbmlabm.dynamics.ode_lanes import has_lanes, may_use_lanes
from sbmlabm.dynamics.path import copy_cursor, cross
from sbmlabm.dynamics.search import first_change
from sbmlabm.dynamics.thinning import arrival
from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import INF, before, defer_fault, exists, smaller, span
from sbmlabm.native.memory import NONE
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.random import spawn
from sbmlabm.native.state import CHANGE, Agent, Cursor
from sbmlabm.native.workspace import Fault, Run
from sbmlabm.scheduler.agents import FITS_IN_CACHE, blame, count_of, forget_lead, is_traced, lead_of, seek, trail_of
from sbmlabm.scheduler.queues import is_searched

FIRST_REACH, _LONGEST_REACH = 16, 4096
_FEWEST_TO_GATHER = 64
SPENT = -INF  # in place of a clock's time: it has to be drawn again


@inlined
def _search(
    run: Run, agent_type: AgentType, agent: Agent, cursor: Cursor, t: float, end: float
) -> tuple[float, int, float]:
    """The first trigger from t to before `end`, its rule, and the stride that the thinning came to."""
    due, rule, stride = INF, NONE, agent.stride
    if agent_type.thinned.count:
        unbounded = Fault.UNBOUNDED_TRIGGER.value
        due, which, stride = arrival(run, agent_type.thinned, cursor, agent.watch_stream, t, end, stride, unbounded)
        if run.fault:
            return t, NONE, stride
        rule = NONE if which == NONE else agent_type.thinned_rules[which]
    if exists(agent_type.watches.margin):
        change = first_change(run, agent_type.watches, cursor, t, smaller(due, before(end)))
        if change < INF:
            return change, CHANGE, stride
    return due, rule, stride


@inlined
def search_stretch(
    run: Run, agent_type: AgentType, agent: Agent, cursor: Cursor, t: float
) -> tuple[float, int, float, bool]:
    """As `_search`, from t. If it finds nothing and there is more to search, it gives the stretch's end and says so."""
    limit = run[agent_type.population].horizon
    if exists(agent_type.set_clock):
        limit = smaller(limit, agent.clock_due)
    end = limit if agent_type.lead_at == NONE else smaller(limit, cursor.end)
    if exists(agent_type.thinned.bound) or exists(agent_type.watches.may_change):
        end = smaller(end, t + span(run, t))
    due, rule, stride = _search(run, agent_type, agent, cursor, t, end)
    if due < INF or end >= limit:
        return due, rule, stride, False
    return end, NONE, stride, True


@native
def _run_ahead(run: Run, agent_type: AgentType, agent: Agent, reach: int, learning: bool) -> tuple[float, int]:
    """When the agent is next due, and for what. While `learning`, its first stretch sets its stride."""
    t, follows = run.state.now, agent_type.lead_at != NONE
    cursor, stretches, leading = seek(run, agent_type, agent) if follows else trail_of(agent_type, agent), 0, False
    while not run.fault:
        due, rule, stride, is_open = search_stretch(run, agent_type, agent, cursor, t)
        if learning and stretches == 0:
            agent.stride = stride
        if run.fault:
            break
        stretches, t = stretches + 1, due
        if not is_open or stretches >= reach or t > run.until:
            return t, rule
        if follows and t == cursor.end:
            if not leading:
                cursor, leading = copy_cursor(run, agent_type, lead_of(agent_type, agent), cursor), True
            cross(run, agent_type, cursor)
        elif count_of(run, agent_type) <= FITS_IN_CACHE:  # that is a whole span, and to come back costs little
            return t, NONE
    if t > run.state.now:
        forget_lead(agent_type, agent)
        defer_fault(run)
    return t, NONE


@inlined
def runs_ahead_in_lanes(run: Run, agent_type: AgentType) -> bool:
    """Whether the type's agents wait for each other before they run far ahead: see `ode_lanes`."""
    population = run[agent_type.population]
    if not may_use_lanes(agent_type) or agent_type.lead_at == NONE or population.horizon < INF:
        return False
    if is_traced(agent_type):  # the order of its rows would depend on who waits for a lane, which no checkpoint holds
        return False
    if run.abreast.is_member:
        return agent_type.is_self_contained != 0
    return population.count >= _FEWEST_TO_GATHER and has_lanes(run, agent_type, population.count)


@inlined
def look_ahead(run: Run, agent_type: AgentType, agent: Agent) -> None:
    """Finds the agent's next private trigger anew. A clock that is not spent keeps its time."""
    if exists(agent_type.set_clock) and agent.clock_due == SPENT:
        agent_type.set_clock(run, trail_of(agent_type, agent), run.state.now, agent, agent.stream)
    if exists(agent_type.is_dormant) and agent_type.is_dormant(run, trail_of(agent_type, agent), run.state.now):
        agent.watch_due, agent.watch_rule = INF, NONE
    elif is_searched(agent_type):
        spawn(agent.watch_stream, agent.stream)
        reach = 1 if runs_ahead_in_lanes(run, agent_type) else agent.reach
        agent.watch_due, agent.watch_rule = _run_ahead(run, agent_type, agent, reach, learning=True)
    if run.fault:
        blame(run, agent_type, agent, run.state.now)


@inlined
def spend_clock(agent_type: AgentType, agent: Agent) -> None:
    if exists(agent_type.set_clock):
        agent.clock_due = SPENT


@inlined
def _set_reach(run: Run, agent_type: AgentType, agent: Agent, reach: int) -> None:
    agent.reach = run[agent_type.population].reach = min(max(reach, 1), _LONGEST_REACH)


@inlined
def extend_reach(run: Run, agent_type: AgentType, agent: Agent) -> None:
    _set_reach(run, agent_type, agent, 2 * agent.reach)


@native
def look_further(run: Run, agent_type: AgentType, agent: Agent, reach: int) -> None:
    agent.watch_due, agent.watch_rule = _run_ahead(run, agent_type, agent, reach, learning=False)
    if run.fault:
        blame(run, agent_type, agent, run.state.now)


@inlined
def discard_lead(run: Run, agent_type: AgentType, agent: Agent) -> None:
    """Agents whose futures keep being discarded run less far ahead."""
    if agent_type.lead_at != NONE:
        now = run.state.now
        if now < agent.watch_due and now < lead_of(agent_type, agent).start < INF:
            _set_reach(run, agent_type, agent, agent.reach // 2)
        forget_lead(agent_type, agent)


@inlined
def start_looking(run: Run, agent_type: AgentType, agent: Agent) -> None:
    """Readies a newborn for `look_ahead`."""
    spend_clock(agent_type, agent)
    if is_searched(agent_type):
        agent.stride, agent.reach = INF, run[agent_type.population].reach
        forget_lead(agent_type, agent)
