"""Paths from the rows that roadrunner has simulated. A row is a time, then the values."""

from sbmlabm.dynamics.pieces import holds_still, move_start, start_still, values_of
from sbmlabm.dynamics.progress import note_progress
from sbmlabm.native.agent_types import AgentType, Stepper
from sbmlabm.native.basics import after, copy, fill, larger, smaller, span, spend
from sbmlabm.native.memory import Address, Constant, Floats, InWorkspace, generated
from sbmlabm.native.primitives import native, reinterpreter
from sbmlabm.native.state import Cursor
from sbmlabm.native.workspace import Run


class RoadrunnerCursor(Cursor):
    path: int  # changes whenever the future is discarded
    row: Floats
    rows_before: int
    rows_after: int
    rows_offered: int  # by the last call; 0 if there was none


class Roadrunner(Constant):
    basis: InWorkspace[Floats]

    @generated
    def simulate(self, run: Address, cursor: RoadrunnerCursor, t: float, end: float) -> None:
        """Python gives the cursor its rows from t on, or for a visit its values at `end`."""


_as_roadrunner, _as_own_cursor = reinterpreter(Roadrunner), reinterpreter(RoadrunnerCursor)


@native
def start(run: Run, agent_type: AgentType, cursor: Cursor, t: float) -> None:
    start_still(agent_type, cursor, t)
    own = _as_own_cursor(cursor)
    own.path, own.rows_after = cursor.stream.counter, 0


@native
def _next_row(run: Run, agent_type: AgentType, cursor: RoadrunnerCursor, t: float, limit: float) -> None:
    size = agent_type.solved.size
    if cursor.rows_after:
        cursor.row = cursor.row + (size + 1)
        cursor.rows_before += 1
        cursor.rows_after -= 1
        copy(values_of(agent_type, cursor), cursor.row + 1, size)
    if not cursor.rows_after:
        # Calls are costly, so each goes as far as it can be of use.
        useful = after(run.until) if t <= run.until else t + span(run, t)
        end = smaller(limit, larger(useful, t + 1e-9 * span(run, t)))
        _as_roadrunner(agent_type.stepper_struct).simulate(run, cursor, t, end)


@native
def _usable(row: Floats, stride: int, rows: int, most: int) -> int:
    """How many rows on one side can serve. Two that are very close, as after a restart, would magnify their errors."""
    step, count = row[abs(stride)] - row[0], 0
    while count < min(rows, most) and abs(row[(count + 1) * stride] - row[count * stride]) > step / 30:
        count += 1
    return count


@native
def _fit_piece(run: Run, agent_type: AgentType, cursor: RoadrunnerCursor, t: float) -> None:
    """The polynomial through the neighbouring rows. No event lies between them, so they are on one smooth curve."""
    size, degree, row = agent_type.solved.size, agent_type.solved.degree, cursor.row
    width, y, basis = size + 1, values_of(agent_type, cursor), run[_as_roadrunner(agent_type.stepper_struct).basis]
    cursor.step_end, cursor.step_inverse = row[width], 1 / (row[width] - t)
    earlier, later = _usable(row, -width, cursor.rows_before, degree), _usable(row, width, cursor.rows_after, degree)
    last = min(later, max(degree - earlier, degree // 2))
    first = max(last - degree, -earlier)
    fill(y + size, 0.0, size * degree)
    for j in range(first, last + 1):
        if j == 0:
            continue
        # Lagrange's basis polynomial for row j, whose constant term is 0.
        here, terms = (row[j * width] - t) * cursor.step_inverse, 1
        basis[0], scale = 1.0, here
        for k in range(first, last + 1):
            if k != j and k != 0:
                there = (row[k * width] - t) * cursor.step_inverse
                basis[terms] = 0.0
                for power in range(terms, 0, -1):
                    basis[power] = basis[power - 1] - there * basis[power]
                basis[0] *= -there
                terms, scale = terms + 1, scale * (here - there)
        for power in range(terms):
            weight, coefficients = basis[power] / scale, y + (power + 1) * size
            for i in range(size):
                coefficients[i] += weight * (row[j * width + 1 + i] - y[i])


@native
def step(run: Run, agent_type: AgentType, cursor: Cursor, t: float, limit: float) -> float:
    own = _as_own_cursor(cursor)
    if agent_type.stepper == Stepper.ROADRUNNER_VISITS.value:
        return after(t)
    if agent_type.stepper == Stepper.ROADRUNNER_JUMPS.value:
        _next_row(run, agent_type, own, t, limit)
        end = t if run.fault else own.row[agent_type.solved.size + 1]
        note_progress(run, t, end)
        return end
    if cursor.step_end <= t:
        if cursor.step_inverse == 0:
            own.rows_after = 0
        move_start(agent_type, cursor, t)
        if own.rows_after > 1 or not holds_still(run, cursor, t, limit):
            _next_row(run, agent_type, own, t, limit)
            if not run.fault:
                _fit_piece(run, agent_type, own, t)
    return smaller(cursor.step_end, limit)


@native
def advance(run: Run, agent_type: AgentType, cursor: Cursor, t: float) -> None:
    _as_roadrunner(agent_type.stepper_struct).simulate(run, _as_own_cursor(cursor), cursor.start, t)
    spend(run, 500)
