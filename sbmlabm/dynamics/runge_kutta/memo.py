"""The ODE steps that cursors have taken within one exchange step, so that others on the same path need not repeat them.

A path is looked along up to three times there: for triggers, for what it sends to a medium, and by the trail. The memo
gives the same bits as solving does, so it is no part of the state, and may be lost or full at any time.

An entry is the place of its path's next entry, or 0, and then the words of a cursor that a step sets.
"""

from sbmlabm.dynamics.runge_kutta.structs import OdeCursor, OdeStepper
from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import as_floats, as_ints, reserve
from sbmlabm.native.lanes import copy_many
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.workspace import Run

_FIRST_WORD = OdeCursor.word("step_start")
_ALWAYS_ALLOWED, _ALLOWED_BY_ROW = 1 << 21, 2  # words, and times those of the agents themselves


@inlined
def _words(agent_type: AgentType) -> int:
    return agent_type.solved.values_at + 5 * agent_type.solved.size - _FIRST_WORD


@inlined
def forget_steps(run: Run, ode: OdeStepper) -> None:
    run[ode.memo].count = 0


@inlined
def has_memo(run: Run, ode: OdeStepper, cursor: OdeCursor) -> bool:
    return 0 < cursor.memo < run[ode.memo].count


@inlined
def knows_next_step(run: Run, ode: OdeStepper, cursor: OdeCursor) -> bool:
    return has_memo(run, ode, cursor) and as_ints(run[ode.memo].rows)[cursor.memo] != 0


@inlined
def _allowed(run: Run, agent_type: AgentType) -> int:
    return _ALWAYS_ALLOWED + _ALLOWED_BY_ROW * run[agent_type.population].rows.count * agent_type.width


@inlined
def _add_entry(run: Run, agent_type: AgentType, ode: OdeStepper, words: int) -> int:
    """Gives its place, or 0 if the memo is full."""
    entries = run[ode.memo]
    place = max(entries.count, 1)
    end = place + 1 + words
    if end > (entries.capacity if run.team.is_member else _allowed(run, agent_type)) or not reserve(run, entries, end):
        return 0
    entries.count, as_ints(entries.rows)[place] = end, 0
    return place


@native
def begin_memo(run: Run, agent_type: AgentType, ode: OdeStepper, cursor: OdeCursor) -> None:
    """From now on the steps of this cursor and its copies are remembered."""
    cursor.memo = _add_entry(run, agent_type, ode, 0)


@native
def remember_step(run: Run, agent_type: AgentType, ode: OdeStepper, cursor: OdeCursor) -> None:
    previous, words = cursor.memo, _words(agent_type)
    is_wanted = has_memo(run, ode, cursor) and not run.fault
    cursor.memo = _add_entry(run, agent_type, ode, words) if is_wanted else 0
    if cursor.memo:
        as_ints(run[ode.memo].rows)[previous] = cursor.memo
        copy_many(run[ode.memo].rows + (cursor.memo + 1), as_floats(cursor) + _FIRST_WORD, words)


@native
def recall_step(run: Run, agent_type: AgentType, ode: OdeStepper, cursor: OdeCursor) -> None:
    entries = run[ode.memo].rows
    copy_many(as_floats(cursor) + _FIRST_WORD, entries + (as_ints(entries)[cursor.memo] + 1), _words(agent_type))


@native
def set_memo_aside(run: Run, agent_type: AgentType, ode: OdeStepper, tried: int) -> None:
    """Makes room for a team's entries: for each agent, twice what those that were tried have used."""
    memo, team, count = run[ode.memo], run.team, run[agent_type.population].count
    team.memo_from, team.memo_each = memo.count, 0
    if tried:
        team.memo_each = min(2 * memo.count // tried + 2 + _words(agent_type), _allowed(run, agent_type) // count)
    if reserve(run, memo, memo.count + team.memo_each * count):
        memo.count += team.memo_each * count


@inlined
def borrow_memo(run: Run, whole: Run, ode: OdeStepper, first: int, end: int) -> None:
    """Lets a member of the team read the whole's entries, and add to them in the room of these slots."""
    own, team = run[ode.memo], whole.team
    own.rows = whole[ode.memo].rows
    own.count, own.capacity = team.memo_from + team.memo_each * first, team.memo_from + team.memo_each * end


@inlined
def return_memo(run: Run, ode: OdeStepper) -> None:
    own = run[ode.memo]
    own.rows, own.count, own.capacity = as_floats(0), 0, 0
