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
def _add_entry(run: Run, agent_type: AgentType, ode: OdeStepper, words: int) -> int:
    """Gives its place, or 0 if the memo is full."""
    memo, rows = run[ode.memo], run[agent_type.population].rows
    place = max(memo.count, 1)
    if place > _ALWAYS_ALLOWED + _ALLOWED_BY_ROW * rows.count * rows.width or not reserve(run, memo, place + 1 + words):
        return 0
    memo.count, as_ints(memo.rows)[place] = place + 1 + words, 0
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
