"""Paths from what roadrunner has simulated: CVODE's steps, its Gillespie integrator's jumps, or visits.

A visit takes an agent that nothing watches straight to the time at which it is read.
"""

from sbmlabm.dynamics.futures import (
    NO_FUTURE,
    Bookmark,
    Futures,
    empty_store,
    follow_chain,
    keep_future,
    new_rows,
    note_use,
    open_future,
    row_of,
    rows_left,
    rows_to_ask_for,
)
from sbmlabm.dynamics.pieces import holds_still, move_start, start_still, values_of
from sbmlabm.dynamics.progress import note_progress
from sbmlabm.native.agent_types import AgentType, Stepper
from sbmlabm.native.basics import (
    INF,
    after,
    as_agent,
    as_floats,
    copy,
    elapsed,
    exists,
    fail,
    fill,
    larger,
    smaller,
    span,
    spend,
)
from sbmlabm.native.memory import NONE, Address, Constant, Floats, InWorkspace, generated
from sbmlabm.native.primitives import inlined, native, reinterpreter
from sbmlabm.native.random import next_word
from sbmlabm.native.state import Cursor
from sbmlabm.native.workspace import Fault, Run

TARGET, REACHED, VISITED = range(3)  # a visit's row: the time asked for, the time that it came to, and the values
_WORK_OF_A_CALL, _WORK_OF_A_VISIT = 500, 5000
_FURTHEST = 1000  # spans of time that one call covers
_VISITS_AHEAD = 8  # times the time so far
_SEGMENTS_PER_AUDIT = 16
_PARTS, _SHORTEST_ROUGH = 8, 1e-11  # of a rough step; a share of the time so far
_FIRST_JUMPS = 4  # of a founder, so that a run does not rest on one of roadrunner's short seeds


class RoadrunnerCursor(Cursor):
    steps: Bookmark  # or visits
    jumps: Bookmark
    steps_used: int  # since the future was last discarded
    jumps_used: int
    segments: int
    is_short: int  # the last visit did not reach its target


class Roadrunner(Constant):
    """Its methods are Python's. Each writes rows and gives their number, unless there is a fault."""

    steps: Futures  # or visits
    jumps: Futures
    basis: InWorkspace[Floats]
    noise: Floats  # the size below which each solved variable is mostly the solver's error

    @generated
    def is_rough(self, run: Address, cursor: Cursor, t: float, end: float) -> float:
        """Whether the piece may have passed over a narrow feature of the rates. It is the one that is not Python's."""

    @generated
    def solve(self, run: Address, cursor: Cursor, t: float, end: float, longest: float, most: int, rows: Floats) -> int:
        """The time and the values, at t and after each of CVODE's steps towards `end`. `longest` is 0 for no limit."""

    @generated
    def draw(self, run: Address, cursor: Cursor, t: float, end: float, most: int, seed: int, rows: Floats) -> int:
        """The time and number of each jump from t on. If they are all that come before `end`, then `end` and NONE."""

    @generated
    def visit(self, run: Address, cursor: Cursor, t: float, again: bool, count: int, seed: int, rows: Floats) -> int:
        """Fills in rows that have their targets. The last may fall short, and is then asked for `again`."""


_as_roadrunner, _as_own_cursor = reinterpreter(Roadrunner), reinterpreter(RoadrunnerCursor)


@inlined
def _struct_of(agent_type: AgentType) -> Roadrunner:
    return _as_roadrunner(agent_type.stepper_struct)


@native
def _forget_steps(run: Run, agent_type: AgentType, cursor: RoadrunnerCursor) -> None:
    futures = _struct_of(agent_type).steps
    cursor.steps.row += rows_left(run, futures, cursor.steps)
    note_use(run, futures, cursor.steps_used)
    cursor.steps_used = 0


@native
def forget_jumps(run: Run, agent_type: AgentType, cursor: Cursor) -> None:
    """For when something other than its own jumps has changed the agent."""
    own, futures = _as_own_cursor(cursor), _struct_of(agent_type).jumps
    own.jumps.row += rows_left(run, futures, own.jumps)
    note_use(run, futures, own.jumps_used)
    own.jumps_used = 0


@native
def empty(run: Run, agent_type: AgentType) -> None:
    """For the start of a run."""
    empty_store(run, _struct_of(agent_type).steps)
    empty_store(run, _struct_of(agent_type).jumps)


@native
def start(run: Run, agent_type: AgentType, cursor: Cursor, t: float) -> None:
    start_still(agent_type, cursor, t)
    own = _as_own_cursor(cursor)
    own.steps.future, own.jumps.future, own.segments, own.is_short = NO_FUTURE, NO_FUTURE, 0, 0
    _forget_steps(run, agent_type, own)
    forget_jumps(run, agent_type, cursor)


@native
def _useful_end(run: Run, t: float, limit: float) -> float:
    """Calls are costly, so each goes as far as it can be of use."""
    far = t + _FURTHEST * span(run, t)
    useful = smaller(after(run.until), far) if t <= run.until else t + span(run, t)
    return smaller(limit, larger(useful, t + 1e-9 * span(run, t)))


@native
def _next_steps(
    run: Run, agent_type: AgentType, cursor: RoadrunnerCursor, t: float, end: float, longest: float
) -> None:
    """Moves to the path's next future, which starts at t."""
    struct, futures = _struct_of(agent_type), _struct_of(agent_type).steps
    if follow_chain(run, futures, cursor.steps, t):
        return
    most = rows_to_ask_for(run, agent_type, futures, cursor.steps_used)
    if open_future(run, agent_type, futures, cursor, most):
        rows = struct.solve(run, cursor, t, end, longest, most, new_rows(run, futures))
        if not run.fault:
            keep_future(run, futures, cursor.steps, t, rows)
            spend(run, _WORK_OF_A_CALL + rows)


@native
def _usable(row: Floats, stride: int, rows: int, most: int) -> int:
    """How many rows on one side can serve. Two that are very close, as after a restart, would magnify their errors."""
    step, count = row[abs(stride)] - row[0], 0
    while count < min(rows, most) and abs(row[(count + 1) * stride] - row[count * stride]) > step / 30:
        count += 1
    return count


@native
def _straighten_noise(agent_type: AgentType, y: Floats, ends: Floats) -> None:
    """A polynomial through values that are all but zero could go below it, so a line takes its place."""
    size, degree, noise = agent_type.solved.size, agent_type.solved.degree, _struct_of(agent_type).noise
    for i in range(size):
        if y[i] < noise[i] and y[i] >= 0 and ends[i] >= 0 and ends[i] < noise[i]:
            fall = 0.0
            for power in range(1, degree + 1):
                fall -= smaller(y[power * size + i], 0.0)
            if fall > y[i]:
                for power in range(1, degree + 1):
                    y[power * size + i] = ends[i] - y[i] if power == 1 else 0.0


@native
def _fit_piece(run: Run, agent_type: AgentType, cursor: RoadrunnerCursor, t: float) -> None:
    """The polynomial through the neighbouring rows. No event lies between them, so they are on one smooth curve."""
    struct, size, degree = _struct_of(agent_type), agent_type.solved.size, agent_type.solved.degree
    width, row = size + 1, row_of(run, struct.steps, cursor.steps)
    y, basis = values_of(agent_type, cursor), run[struct.basis]
    cursor.step_end, cursor.step_inverse = row[width], 1 / (row[width] - t)
    earlier = _usable(row, -width, cursor.steps.row, degree)
    later = _usable(row, width, rows_left(run, struct.steps, cursor.steps) - 1, degree)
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
    _straighten_noise(agent_type, y, row + (width + 1))


@native
def _next_piece(run: Run, agent_type: AgentType, cursor: RoadrunnerCursor, t: float, limit: float) -> None:
    """Moves to CVODE's step from t. One that is rough is made again in parts."""
    struct, futures = _struct_of(agent_type), _struct_of(agent_type).steps
    cursor.steps_used += 1
    if rows_left(run, futures, cursor.steps):
        cursor.steps.row += 1
        copy(values_of(agent_type, cursor), row_of(run, futures, cursor.steps) + 1, agent_type.solved.size)
        cursor.step_inverse = 0.0
    if rows_left(run, futures, cursor.steps) <= 1:
        _next_steps(run, agent_type, cursor, t, _useful_end(run, t, limit), 0.0)
    while not run.fault:
        _fit_piece(run, agent_type, cursor, t)
        end = cursor.step_end
        if not exists(struct.is_rough) or end - t < _SHORTEST_ROUGH * elapsed(run, t):
            return
        if not struct.is_rough(run, cursor, t, end):
            return
        cursor.step_inverse = 0.0
        _next_steps(run, agent_type, cursor, t, end, (end - t) / _PARTS)


@native
def step(run: Run, agent_type: AgentType, cursor: Cursor, t: float, limit: float) -> float:
    own = _as_own_cursor(cursor)
    if agent_type.stepper == Stepper.ROADRUNNER_VISITS.value:
        return after(t)
    if not agent_type.solved.size:
        return limit
    if cursor.step_end <= t:
        if cursor.step_inverse == 0:
            _forget_steps(run, agent_type, own)
        move_start(agent_type, cursor, t)
        if rows_left(run, _struct_of(agent_type).steps, own.steps) > 2 or not holds_still(run, cursor, t, limit):
            _next_piece(run, agent_type, own, t, limit)
    return smaller(cursor.step_end, limit)


@native
def next_jump(run: Run, agent_type: AgentType, cursor: Cursor, t: float, limit: float) -> tuple[float, int]:
    """The time and number of the Gillespie integrator's next jump. Or how far there is none, and NONE."""
    own, struct, futures = _as_own_cursor(cursor), _struct_of(agent_type), _struct_of(agent_type).jumps
    if rows_left(run, futures, own.jumps):
        row = row_of(run, futures, own.jumps)
        if cursor.jump != NONE or (row[1] == NONE and row[0] <= t):
            own.jumps.row, own.jumps_used = own.jumps.row + 1, own.jumps_used + 1
    if not rows_left(run, futures, own.jumps):
        seed = next_word(cursor.stream)
        if not follow_chain(run, futures, own.jumps, t):
            most = rows_to_ask_for(run, agent_type, futures, own.jumps_used)
            if own.jumps.future == NO_FUTURE and t == run.state.start:
                most = _FIRST_JUMPS
            if not open_future(run, agent_type, futures, cursor, most):
                return t, NONE
            end = larger(_useful_end(run, t, run[agent_type.population].horizon), after(t))
            rows = struct.draw(run, cursor, t, end, most, seed, new_rows(run, futures))
            if run.fault:
                return t, NONE
            keep_future(run, futures, own.jumps, t, rows)
            spend(run, _WORK_OF_A_CALL + rows)
    row = row_of(run, futures, own.jumps)
    return row[0], int(row[1]) if row[0] < limit else NONE


@native
def audit_bound(run: Run, agent_type: AgentType, cursor: Cursor, t: float) -> None:
    """Now and then tests our bound on roadrunner's propensities, since one that is far too low brings no candidate."""
    own, reactions = _as_own_cursor(cursor), agent_type.reactions
    own.segments += 1
    if own.segments % _SEGMENTS_PER_AUDIT == 1 and not reactions.steady:
        most = reactions.bound(run, cursor, t, after(t), run[reactions.work])
        if most < INF and not run[reactions.work][1]:
            total = reactions.rates(run, cursor, t, run[reactions.work])
            if total > 1.001 * most + 1e-6 / span(run, t):
                fail(run, Fault.BOUND_BROKEN.value, total, most)


@native
def _coming_visits(run: Run, agent_type: AgentType, cursor: RoadrunnerCursor, t: float) -> int:
    """How many recording times to visit at once, if t is one. Nothing sees those ahead, so they can be dropped."""
    times = run.recordings.times + run.recordings.next
    if times[0] != t or not (exists(agent_type.states.write) or exists(agent_type.tally)):
        return 1
    agent, end = as_agent(as_floats(cursor) + -agent_type.trail_at), t + _VISITS_AHEAD * elapsed(run, t)
    if exists(agent_type.set_clock):
        end = smaller(end, agent.clock_due)
    count, most = 1, rows_to_ask_for(run, agent_type, _struct_of(agent_type).steps, cursor.steps_used)
    while count < most and times[count] < end:
        count += 1
    return count


@native
def _visit(run: Run, agent_type: AgentType, cursor: RoadrunnerCursor, t: float, again: bool) -> None:
    struct, futures = _struct_of(agent_type), _struct_of(agent_type).steps
    if rows_left(run, futures, cursor.steps):
        _forget_steps(run, agent_type, cursor)
    cursor.steps.future, count = NO_FUTURE, 1 if again else _coming_visits(run, agent_type, cursor, t)
    if open_future(run, agent_type, futures, cursor, count):
        rows = new_rows(run, futures)
        for i in range(count):
            rows[i * futures.width + TARGET] = run.recordings.times[run.recordings.next + i] if i else t
        count = struct.visit(run, cursor, cursor.start, again, count, next_word(cursor.stream), rows)
        if not run.fault:
            keep_future(run, futures, cursor.steps, t, count)
            spend(run, _WORK_OF_A_VISIT)


@native
def advance(run: Run, agent_type: AgentType, cursor: Cursor, t: float) -> None:
    own, futures = _as_own_cursor(cursor), _struct_of(agent_type).steps
    while cursor.start < t and not (run.fault | run.paused):
        if not (rows_left(run, futures, own.steps) and row_of(run, futures, own.steps)[TARGET] == t):
            _visit(run, agent_type, own, t, own.is_short != 0)
            if run.fault:
                return
        row = row_of(run, futures, own.steps)
        copy(values_of(agent_type, cursor), row + VISITED, agent_type.solved.size)
        note_progress(run, cursor.start, row[REACHED])
        cursor.start, cursor.end, own.is_short = row[REACHED], after(row[REACHED]), int(row[REACHED] < t)
        own.steps.row, own.steps_used = own.steps.row + 1, own.steps_used + 1
        spend(run, 1)
