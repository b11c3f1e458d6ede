"""Terms that change continuously, of the sums that agents store.

Each agent shows such a term as a *course*: a cubic through its own path, until the path strays from that by the
tolerance. A sum of cubics is one too, so a reader is written to only when a neighbour comes, goes or renews its course.
"""

from sbmlabm.dynamics.path import copy_cursor, cross
from sbmlabm.native.agent_types import Stepper
from sbmlabm.native.basics import INF, after, as_floats, before, defer_fault, fail, fill, larger, smaller
from sbmlabm.native.continuum import PACE, POWERS, Courses, Grid
from sbmlabm.native.memory import Floats
from sbmlabm.native.primitives import inlined, native, reinterpreter
from sbmlabm.native.state import Agent, Cursor
from sbmlabm.native.workspace import Fault, Run
from sbmlabm.scheduler.agents import blame, peek, seek, trail_of
from sbmlabm.scheduler.continuum.grids import tell_watchers
from sbmlabm.scheduler.continuum.spots import spot_of
from sbmlabm.scheduler.trees import set_due
from sbmlabm.scheduler.windows import end_of_window, shortest_window, within_reason

_TOLERANCE = 100  # times `rtol`
_FIT = 0.3  # of the tolerance, so that a new course outlasts small changes of the path
_TESTS, _FEWEST_IN_SEGMENT = 16, 2  # of a course along the path
_MOST_SEGMENTS, _BISECTIONS = 64, 8
_COURSES_WORDS = Courses.words()
_as_courses = reinterpreter(Courses)


@inlined
def _courses_of(run: Run, grid: Grid, handle: int) -> Courses:
    return _as_courses(as_floats(spot_of(run, grid, handle)) + grid.courses_at)


@inlined
def _cubic(own: Courses, index: int) -> Floats:
    return as_floats(own) + (_COURSES_WORDS + POWERS * index)


@inlined
def coefficient(run: Run, grid: Grid, handle: int, index: int, power: int) -> float:
    """Of one of an agent's courses, about the present."""
    own = _courses_of(run, grid, handle)
    c, t = _cubic(own, index), run.state.now - own.since
    if power == PACE:
        return own.pace
    if power == 0:
        return c[0] + t * (c[1] + t * (c[2] + t * c[3]))
    if power == 1:
        return c[1] + t * (2 * c[2] + 3 * t * c[3])
    return c[2] + 3 * t * c[3] if power == 2 else c[3]


@native
def _strays(run: Run, grid: Grid, own: Courses, cursor: Cursor, t: float, share: float) -> bool:
    values, gone = run[grid.samples], t - own.since
    grid.sample(run, cursor, t, values)
    for index in range(grid.course_count):
        c, truth = _cubic(own, index), values[2 * index]
        allowed = _TOLERANCE * run.program.rtol * larger(abs(truth), abs(c[0])) + values[2 * index + 1]
        if not abs(c[0] + gone * (c[1] + gone * (c[2] + gone * c[3])) - truth) <= share * allowed:
            return True
    return False


@inlined
def _last_good(run: Run, grid: Grid, own: Courses, cursor: Cursor, good: float, bad: float, share: float) -> float:
    for _ in range(_BISECTIONS):
        middle = good + (bad - good) / 2
        good, bad = (good, middle) if _strays(run, grid, own, cursor, middle, share) else (middle, bad)
    return good


@native
def _follow(run: Run, grid: Grid, agent: Agent, end: float, share: float) -> float:
    """How far the courses hold, to this share of the tolerance. With none, how far the path has no jump."""
    own, agent_type, t = _courses_of(run, grid, agent.handle), grid.type, run.state.now
    cursor, spacing = seek(run, agent_type, agent), (end - t) / _TESTS
    for done in range(0 if run.fault else _MOST_SEGMENTS):
        segment_end = smaller(cursor.end, end) if agent_type.stepper else end
        last = larger(before(segment_end), t)
        tests, good = _FEWEST_IN_SEGMENT + int((last - t) / spacing) if last > t else 0, t
        for test in range(tests + 1 if share else 0):
            tested = last if test == tests else t + (last - t) * test / tests
            if _strays(run, grid, own, cursor, tested, share):
                return _last_good(run, grid, own, cursor, good, tested, share)
            good = tested
        t = segment_end
        if t >= end:
            break
        if done == 0:
            cursor = copy_cursor(run, agent_type, run[agent_type.scout], cursor)
        if (cross(run, agent_type, cursor) and not share) or run.fault:
            defer_fault(run)
            break
    return t


@native
def _fit(run: Run, grid: Grid, agent: Agent, end: float) -> None:
    """Through the values at 0, 1/4, 3/4 and 1 of the time to `end`, which are Chebyshev's points."""
    own, now, values, width = (
        _courses_of(run, grid, agent.handle),
        run.state.now,
        run[grid.samples],
        2 * grid.course_count,
    )
    cursor, length = seek(run, grid.type, agent), before(end) - now
    for node in range(0 if run.fault else POWERS):
        t = before(end) if node == POWERS - 1 else now + length * (0.5 * node - 0.25 * min(node, 1))
        cursor = peek(run, grid.type, cursor, t)
        grid.sample(run, cursor, t, values + node * width)
    own.since, own.pace = now, 0.0
    inverse = 1 / length if length > 4 * (after(now) - now) + 1e-100 else 0.0
    for index in range(grid.course_count):
        y, c = values + 2 * index, _cubic(own, index)
        first, second, third = y[width] - y[0], y[2 * width] - y[0], y[3 * width] - y[0]
        c[0], c[1] = y[0], (8 * first - 8 / 3 * second + third) * inverse
        c[2] = (40 * second - 56 * first - 16 * third) / 3 * inverse * inverse
        c[3] = (32 * first - 32 * second + 16 * third) / 3 * inverse * inverse * inverse
        if not (run.fault or abs(c[0]) < INF):
            fail(run, Fault.NOT_PLACED.value, 0.0, 0.0)
        if abs(c[1]) + abs(c[2]) + abs(c[3]) != 0:
            own.pace = inverse


@inlined
def _hold_still(grid: Grid, own: Courses) -> None:
    own.pace = 0.0
    for index in range(grid.course_count):
        fill(_cubic(own, index) + 1, 0.0, POWERS - 1)


@inlined
def _expire_at(run: Run, grid: Grid, handle: int, due: float) -> None:
    _courses_of(run, grid, handle).due = due
    set_due(run, run[grid.state].courses, handle, due)


@native
def renew_courses(run: Run, grid: Grid, agent: Agent) -> None:
    own, now, horizon = _courses_of(run, grid, agent.handle), run.state.now, run[grid.type.population].horizon
    window = within_reason(run, 1.5 * own.window)
    end = larger(end_of_window(run, window, horizon), after(now))
    if grid.type.stepper == Stepper.JUMPS.value or grid.type.reactions.count or grid.type.events.count:
        end = larger(_follow(run, grid, agent, end, 0.0), after(now))
    while True:
        _fit(run, grid, agent, end)
        held = end if run.fault else _follow(run, grid, agent, end, _FIT)
        if held >= end or end - now <= shortest_window(run) or end == after(now):
            break
        window = larger(0.6 * (end - now), held - now)
        end = end_of_window(run, window, before(end))
    if held < end:  # the term has a step there
        _hold_still(grid, own)
    if run.fault:
        blame(run, grid.type, agent, now)
    own.window = window
    _expire_at(run, grid, agent.handle, end)
    tell_watchers(run, grid, agent.handle)


@native
def check_courses(run: Run, grid: Grid, agent: Agent) -> None:
    """The agent is new, or has been written to."""
    own, now = _courses_of(run, grid, agent.handle), run.state.now
    held = _follow(run, grid, agent, own.due, 1.0) if own.due > now else now
    if held <= now:
        renew_courses(run, grid, agent)
    elif held < own.due:
        _expire_at(run, grid, agent.handle, held)


@native
def pin_courses(run: Run, grid: Grid, agent: Agent) -> None:
    """Has them hold still for the present, for a newborn whose path has not started."""
    own, values = _courses_of(run, grid, agent.handle), run[grid.samples]
    grid.first_sample(run, trail_of(grid.type, agent), run.state.now, values)
    own.since, own.due, own.window = run.state.now, run.state.now, run.program.time_scale
    for index in range(grid.course_count):
        _cubic(own, index)[0] = values[2 * index]
    _hold_still(grid, own)
