"""SBML events: triggering, delays, cancelling and priorities (SBML Level 3 Version 2, section 4.12)."""

from sbmlabm.dynamics.balances import restore_balances
from sbmlabm.dynamics.pending import EVENT, TIME, VALUES, drop, entry_of, list_of, make_room
from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import INF, as_floats, fail, spend
from sbmlabm.native.memory import NONE
from sbmlabm.native.primitives import native
from sbmlabm.native.random import below
from sbmlabm.native.state import Cursor
from sbmlabm.native.workspace import Fault, Run

_MOST_AT_ONE_INSTANT, _MOST_PENDING = 1_000_000, 131_072


@native
def _trigger(run: Run, agent_type: AgentType, cursor: Cursor, t: float, event: int) -> None:
    if list_of(run, agent_type, cursor)[0] >= _MOST_PENDING:
        fail(run, Fault.TOO_MANY_PENDING.value, _MOST_PENDING, event)
    elif make_room(run, agent_type, cursor):
        pending = list_of(run, agent_type, cursor)
        entry = entry_of(agent_type, pending, int(pending[0]))
        entry[TIME], entry[EVENT] = agent_type.events.schedule(run, cursor, t, event, entry + VALUES), event
        pending[0] += 1


@native
def _cancel(run: Run, agent_type: AgentType, cursor: Cursor, event: int) -> None:
    pending = list_of(run, agent_type, cursor)
    for i in range(int(pending[0]) - 1, -1, -1):
        if entry_of(agent_type, pending, i)[EVENT] == event:
            drop(agent_type, pending, i)


@native
def _notice_triggers(run: Run, agent_type: AgentType, cursor: Cursor, t: float) -> None:
    events = agent_type.events
    truths, memory = run[events.truths], as_floats(cursor) + events.memory_at
    events.test(run, cursor, t, truths)
    for event in range(events.count):
        if truths[event] != memory[event]:
            memory[event] = truths[event]
            if truths[event]:
                _trigger(run, agent_type, cursor, t, event)
            elif not events.persistent[event]:
                _cancel(run, agent_type, cursor, event)


@native
def _most_urgent(run: Run, agent_type: AgentType, cursor: Cursor, t: float) -> int:
    """Equal priorities are drawn by lot. Events without one go last, in the order in which they were triggered."""
    events, pending, chosen, highest, ties = agent_type.events, list_of(run, agent_type, cursor), NONE, -INF, 0
    for i in range(int(pending[0])):
        entry = entry_of(agent_type, pending, i)
        if entry[TIME] > t:
            continue
        if events.ranked[int(entry[EVENT])]:
            priority = events.priority(run, cursor, t, int(entry[EVENT]))
            if priority > highest or ties == 0:
                chosen, highest, ties = i, priority, 1
            elif priority == highest:
                ties += 1
                chosen = i if below(cursor.stream, ties) == 0 else chosen
        elif chosen == NONE:
            chosen = i
    return chosen


@native
def execute_due_events(run: Run, agent_type: AgentType, cursor: Cursor, t: float) -> bool:
    """Executes all that is due at t, and all that this triggers in turn. Says whether anything was."""
    event = 0
    if not agent_type.events.delayed:
        list_of(run, agent_type, cursor)[0] = 0  # a fault may have left some behind
    for executed in range(_MOST_AT_ONE_INSTANT):
        _notice_triggers(run, agent_type, cursor, t)
        index = _most_urgent(run, agent_type, cursor, t)
        if index == NONE or run.fault:
            return executed > 0
        pending = list_of(run, agent_type, cursor)
        entry = entry_of(agent_type, pending, index)
        event = int(entry[EVENT])
        agent_type.events.execute(run, cursor, t, event, entry + VALUES)
        drop(agent_type, pending, index)
        if agent_type.balance_count:
            restore_balances(run, agent_type, cursor, t, True)
        spend(run, 1)
    fail(run, Fault.ENDLESS_EVENTS.value, _MOST_AT_ONE_INSTANT, event)
    return True
