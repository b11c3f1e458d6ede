"""Works out an enclosure: the box that holds an agent's path for a window, and the ranges of its terms."""

from sbmlabm.dynamics.path import copy_cursor, cross
from sbmlabm.dynamics.steppers.diffusion import DiffusionCursor
from sbmlabm.native.basics import INF, before, defer_fault, larger, smaller
from sbmlabm.native.bridge import bridge_range
from sbmlabm.native.continuum import PRECISION, Grid
from sbmlabm.native.memory import NONE, Floats
from sbmlabm.native.primitives import inlined, native, reinterpreter
from sbmlabm.native.state import Agent, Cursor
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import seek, trail_of

_LEAVES = 40  # a bridge is worked out at this many times in a window, or up to twice as many
_as_diffusion_cursor = reinterpreter(DiffusionCursor)


@native
def _enclose_bridges(run: Run, grid: Grid, cursor: Cursor, t: float, last: float, window: float) -> None:
    continuum, key, inverse = run.program.continuum, _as_diffusion_cursor(cursor).key, cursor.step_inverse
    first, end = (t - cursor.step_start) * inverse, (last - cursor.step_start) * inverse
    for index in range(grid.process_count):
        ends, process = run[continuum.bridges] + 2 * index, grid.processes[index]
        ends[0], ends[1] = bridge_range(key, process, first, end, window * inverse / _LEAVES, run[continuum.nodes])


@inlined
def _follow(run: Run, grid: Grid, agent: Agent, ranges: Floats, end: float) -> float:
    """Gives the time up to which the ranges hold. They stop short of an event that may move the agent far."""
    agent_type, t = grid.type, run.state.now
    cursor = seek(run, agent_type, agent)
    for done in range(grid.most_segments):
        if run.fault:
            break
        last = larger(t, before(smaller(cursor.end, end)))
        if grid.process_count:
            _enclose_bridges(run, grid, cursor, t, last, end - run.state.now)
        grid.enclose(run, cursor, t, last, ranges)
        t = smaller(cursor.end, end)
        if t >= end or done == grid.most_segments - 1:
            break
        if done == 0:
            cursor = copy_cursor(run, agent_type, run[agent_type.scout], cursor)
        is_event = grid.teleports != 0 and cursor.jump == NONE
        if (cross(run, agent_type, cursor) and is_event) or run.fault:
            defer_fault(run)
            break
    return t


@inlined
def _floor(x: float) -> float:
    return x // 1.0


@inlined
def _fold(run: Run, axis: int, low: float, high: float) -> tuple[float, float]:
    """The centre and the half-width of what the walls make of a range."""
    length, is_periodic = run.program.continuum.lengths[axis], run.program.continuum.periods[axis] < INF
    if length and not (low >= 0 and high < length):
        laps = _floor((low + (high - low) / 2 if is_periodic else low) / length)
        low, high = low - laps * length, high - laps * length
        if not is_periodic and high > length:
            low, high = larger(smaller(low, 2 * length - high), 0.0), length
        if not is_periodic and _floor(laps / 2) * 2 != laps:
            low, high = length - high, length - low
    return low + (high - low) / 2, (high - low) / 2


@native
def as_enclosure(run: Run, grid: Grid, ranges: Floats, is_point: bool) -> float:
    """Makes a box of the ranges of the axes. Gives its half-width, which is infinite unless all ranges are finite."""
    continuum, half, size, sum_of_ends = run.program.continuum, 0.0, run.program.continuum.reach, 0.0
    for word in range(grid.width):
        sum_of_ends += abs(ranges[word])
    if not sum_of_ends < INF:
        return INF
    for axis in range(continuum.dimensions):
        size += abs(ranges[2 * axis]) + abs(ranges[2 * axis + 1]) + continuum.lengths[axis]
        half = larger(half, (ranges[2 * axis + 1] - ranges[2 * axis]) / 2)
    for axis in range(continuum.dimensions):
        ranges[2 * axis], own = _fold(run, axis, ranges[2 * axis], ranges[2 * axis + 1])
        own = 0.0 if is_point else own + 4 * PRECISION * size
        ranges[2 * axis + 1] = smaller(own, continuum.periods[axis] / 2)
    return half


@native
def survey(run: Run, grid: Grid, agent: Agent, end: float) -> tuple[float, float]:
    """Leaves an enclosure in the workspace. Gives the time until which it holds, at most `end`, and its half-width."""
    ranges, now = run[run.program.continuum.enclosure], run.state.now
    for index in range(grid.range_count):
        ranges[2 * index], ranges[2 * index + 1] = INF, -INF
    if grid.follows:
        end = _follow(run, grid, agent, ranges, end)
    else:
        grid.enclose(run, trail_of(grid.type, agent), now, before(end), ranges)
    if grid.width > 2 * grid.range_count and not run.fault:
        grid.hold(run, seek(run, grid.type, agent), now, ranges + 2 * grid.range_count)
    return end, as_enclosure(run, grid, ranges, not grid.moves)
