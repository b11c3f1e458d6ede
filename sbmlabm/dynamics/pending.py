"""The SBML events that a cursor waits for. A list is its length, then (time, event, values) for each.

A population keeps all its lists in one buffer, which gets wider when one of them is full.
"""

from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import INF, copy, reserve, resize, row_at, smaller
from sbmlabm.native.memory import Floats
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.state import Cursor
from sbmlabm.native.workspace import Run

TIME, EVENT, VALUES = range(3)
COMMON_LIST = 0  # the scout's; and every cursor's if no event is delayed, since lists are then empty between instants


@inlined
def list_of(run: Run, agent_type: AgentType, cursor: Cursor) -> Floats:
    """It holds only until `make_room` or `open_list` is called."""
    return row_at(run[agent_type.population].pending, cursor.pending)


@inlined
def entry_of(agent_type: AgentType, pending: Floats, index: int) -> Floats:
    return pending + (1 + index * agent_type.events.entry_width)


@native
def open_list(run: Run, agent_type: AgentType, number: int) -> bool:
    """Makes this list an empty one. Says whether there was memory for it."""
    lists = run[agent_type.population].pending
    if not reserve(run, lists, number + 1):
        return False
    for unused in range(min(lists.count, number), number + 1):
        row_at(lists, unused)[0] = 0
    lists.count = max(lists.count, number + 1)
    return True


@native
def make_room(run: Run, agent_type: AgentType, cursor: Cursor) -> bool:
    """For one more entry in the cursor's list. Says whether there was memory for it."""
    lists = run[agent_type.population].pending
    old, needed = lists.width, 1 + int(list_of(run, agent_type, cursor)[0] + 1) * agent_type.events.entry_width
    if needed <= old:
        return True
    if not resize(run, lists, lists.capacity, 2 * needed):
        return False
    for number in range(lists.count - 1, 0, -1):
        for word in range(old - 1, -1, -1):
            row_at(lists, number)[word] = lists.rows[number * old + word]
    return True


@inlined
def drop(agent_type: AgentType, pending: Floats, index: int) -> None:
    pending[0] -= 1
    entry, width = entry_of(agent_type, pending, index), agent_type.events.entry_width
    copy(entry, entry + width, (int(pending[0]) - index) * width)


@native
def copy_list(run: Run, agent_type: AgentType, target: Cursor, source: Cursor) -> None:
    pending = list_of(run, agent_type, source)
    copy(list_of(run, agent_type, target), pending, 1 + int(pending[0]) * agent_type.events.entry_width)


@native
def next_pending(run: Run, agent_type: AgentType, cursor: Cursor) -> float:
    pending, first = list_of(run, agent_type, cursor), INF
    for i in range(int(pending[0])):
        first = smaller(first, entry_of(agent_type, pending, i)[TIME])
    return first
