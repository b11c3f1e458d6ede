"""Pieces: within one step, each solved variable is a polynomial in the share of the step that has gone by."""

from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import after, as_floats, elapsed, fill, larger
from sbmlabm.native.memory import Floats
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.state import Cursor
from sbmlabm.native.workspace import Run


@inlined
def values_of(agent_type: AgentType, cursor: Cursor) -> Floats:
    """The solved variables at the start of the piece. The coefficients of each power follow."""
    return as_floats(cursor) + agent_type.solved.values_at


@inlined
def shortest_step(run: Run, t: float) -> float:
    return larger(8 * (after(t) - t), 1e-28 * elapsed(run, t))


@native
def start_still(agent_type: AgentType, cursor: Cursor, t: float) -> None:
    """Gives the cursor a piece of no length."""
    size = agent_type.solved.size
    fill(values_of(agent_type, cursor) + size, 0.0, size * agent_type.solved.degree)
    cursor.step_start, cursor.step_end, cursor.step_inverse = t, t, 0.0


@inlined
def move_start(agent_type: AgentType, cursor: Cursor, t: float) -> None:
    """Takes the piece's values at t as the start of the next."""
    size, y = agent_type.solved.size, values_of(agent_type, cursor)
    share = (t - cursor.step_start) * cursor.step_inverse
    cursor.step_start = t
    if share:
        for i in range(size):
            change = 0.0
            for power in range(agent_type.solved.degree, 0, -1):
                change = share * (y[power * size + i] + change)
            y[i] += change


@inlined
def has_room(run: Run, t: float, limit: float) -> bool:
    return limit - t > shortest_step(run, t) / 2


@inlined
def holds_still(run: Run, cursor: Cursor, t: float, limit: float) -> bool:
    """Makes the piece a constant one if there is no room for a step, and says whether it has."""
    if has_room(run, t, limit):
        return False
    cursor.step_end, cursor.step_inverse = limit, 0.0
    return True
