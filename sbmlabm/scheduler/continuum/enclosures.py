"""Keeps each agent's enclosure up, as it is born, moves, is written to and goes."""

from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import INF, after, copy, fail, larger, smaller
from sbmlabm.native.continuum import RELIST, Grid, Spot
from sbmlabm.native.memory import NONE, Floats
from sbmlabm.native.primitives import exponent_of, inlined, native, power_of_two, sqrt
from sbmlabm.native.state import Agent
from sbmlabm.native.workspace import Fault, Run
from sbmlabm.scheduler.agents import blame, count_of, trail_of
from sbmlabm.scheduler.continuum.courses import check_courses, pin_courses
from sbmlabm.scheduler.continuum.grids import FEW, finest_level, put_in, take_out, tell_watchers, tile_width
from sbmlabm.scheduler.continuum.ranges import tell_audience
from sbmlabm.scheduler.continuum.spots import (
    PATIENCE,
    agent_of,
    box_of,
    grid_at,
    half_width,
    make_spot,
    placed,
    spot_of,
    unsettle,
)
from sbmlabm.scheduler.continuum.surveying import as_enclosure, survey
from sbmlabm.scheduler.trees import set_due
from sbmlabm.scheduler.windows import end_of_window, outdate_tuples, shortest_window, within_reason

DEEPEST_CUT = 1 / 8  # of a window, at one time


@inlined
def _tell_others(run: Run, grid: Grid, handle: int, sign: float) -> None:
    if grid.audience_count:
        tell_audience(run, grid, handle, sign)
    if grid.watcher_count:
        tell_watchers(run, grid, handle)


@native
def _leave(run: Run, grid: Grid, handle: int) -> None:
    if handle < run[grid.state].spots.count and spot_of(run, grid, handle).bucket != NONE:
        _tell_others(run, grid, handle, -1.0)
        take_out(run, grid, handle)


@native
def _move(run: Run, grid: Grid, agent: Agent, half: float, end: float) -> None:
    """Gives the agent the enclosure that is in the workspace."""
    if not half < INF:
        fail(run, Fault.NOT_PLACED.value, 0.0, 0.0)
    if run.fault:
        blame(run, grid.type, agent, run.state.now)
        return
    spot = spot_of(run, grid, agent.handle)
    _leave(run, grid, agent.handle)
    copy(box_of(spot), run[run.program.continuum.enclosure], grid.width)
    spot.since, spot.end, spot.waste = run.state.now, end, 0.0
    put_in(run, grid, agent.handle)
    _tell_others(run, grid, agent.handle, 1.0)
    unsettle(run, grid, agent.handle, grid.duties)
    set_due(run, run[grid.state].queue, agent.handle, end)
    if grid.is_listed and run[grid.type.population].listed:
        outdate_tuples(run, grid.type, agent)


@inlined
def _widest(run: Run, grid: Grid) -> float:
    """The half-width beyond which a search for partners would go through too many tiles or agents."""
    widest = INF
    for index in range(grid.partner_count):
        other = grid_at(run, grid.partners[index])
        if count_of(run, other.type) > FEW and grid.is_scanned:
            widest = smaller(widest, tile_width(run, run[other.state].base) / 2)
        elif count_of(run, other.type) > FEW:
            widest = smaller(widest, tile_width(run, finest_level(run, other)) * run.program.continuum.widest)
    return widest


@inlined
def _is_in_step(grid: Grid) -> bool:
    """Its windows are powers of two and end together, so that a pair is listed once and not by each agent in turn."""
    return grid.side_count != 0 and not grid.is_scanned


@inlined
def _fitted(run: Run, grid: Grid, window: float) -> float:
    window, scale = within_reason(run, window), run.program.time_scale
    return scale * power_of_two(exponent_of(1.01 * window / scale)) if _is_in_step(grid) else window


@inlined
def _end_after(run: Run, grid: Grid, window: float) -> float:
    if not grid.expires:
        return INF
    horizon, now, start = run[grid.type.population].horizon, run.state.now, run.state.start
    if _is_in_step(grid):  # the next multiple that is not very close
        return larger(smaller(start + window * int((now - start) / window + 1.125), horizon), after(now))
    return larger(end_of_window(run, window, horizon), after(now))


@native
def relocate(run: Run, grid: Grid, agent: Agent, window: float) -> None:
    """Gives the agent a new enclosure, for a window of at most this length."""
    window, widest = _fitted(run, grid, window), smaller(_widest(run, grid), 1e300)
    end, half = survey(run, grid, agent, _end_after(run, grid, window))
    while half > widest and grid.expires and window > shortest_window(run) and not run.fault:
        cut = smaller(larger(0.7 * widest / half, DEEPEST_CUT * DEEPEST_CUT), 0.5)
        shorter = _fitted(run, grid, smaller(window, end - run.state.now) * cut)
        end, narrower = survey(run, grid, agent, _end_after(run, grid, shorter))
        if half < INF and narrower > 0.95 * half:  # as within a leap, or across a jump
            end, half = survey(run, grid, agent, _end_after(run, grid, window))
            break
        window, half = shorter, narrower
    spot_of(run, grid, agent.handle).window = run[grid.state].window = window
    _move(run, grid, agent, half, end)


@inlined
def _next_window(run: Run, grid: Grid, spot: Spot) -> float:
    """So that waste and renewals cost about the same."""
    lasted = run.state.now - spot.since
    if spot.waste >= PATIENCE:
        window = smaller(spot.window, spot.end - spot.since)
        if lasted == 0 and not grid.is_live:
            return 0.0
        return smaller(larger(sqrt(window * lasted), DEEPEST_CUT * window), 0.7 * window)
    if run.state.now < spot.since + 0.99 * spot.window:  # something else has ended it
        return spot.window
    growth = 2.0 if spot.waste < 1 else 1.2 if spot.waste < 2 else 1.0
    growth = smaller(growth, larger(0.8 * _widest(run, grid) / half_width(run, box_of(spot)), 1.0))
    return growth * larger(lasted, spot.window)  # they differ by rounding, which must not undo the growth


@native
def renew_enclosure(run: Run, grid: Grid, handle: int) -> None:
    """For an agent that is due in the grid's queue."""
    spot, state = spot_of(run, grid, handle), run[grid.state]
    window = state.window if spot.bucket == NONE else _next_window(run, grid, spot)
    if state.in_rounds:
        kept, usual = state.window if spot.bucket == NONE else spot.window, state.window
        relocate(run, grid, agent_of(run, grid, handle), 0.0)
        spot.window, state.window = kept, usual
    else:
        relocate(run, grid, agent_of(run, grid, handle), window)


@inlined
def _is_within(run: Run, grid: Grid, inner: Floats, outer: Floats) -> bool:
    within, axes = True, run.program.continuum.dimensions
    for axis in range(axes):
        within = within and abs(inner[2 * axis] - outer[2 * axis]) + inner[2 * axis + 1] <= outer[2 * axis + 1]
    for term in range(axes, grid.width // 2):
        within = within and outer[2 * term] <= inner[2 * term] and inner[2 * term + 1] <= outer[2 * term + 1]
    return within


@inlined
def _still_holds(run: Run, grid: Grid, agent: Agent, spot: Spot) -> bool:
    """Whether a write has left the enclosure true, and the times at which the agent crosses the reach."""
    if spot.bucket == NONE or spot.end <= run.state.now:
        return False
    if grid.is_in_path:
        return trail_of(grid.type, agent).start < run.state.now
    if grid.moves and grid.crossing_count:
        return False
    end, half = survey(run, grid, agent, spot.end)
    return end == spot.end and half < INF and _is_within(run, grid, run[run.program.continuum.enclosure], box_of(spot))


@native
def update_enclosures(run: Run, agent_type: AgentType, agent: Agent) -> None:
    """The agent is new, or has been written to."""
    own, now = placed(run, agent_type), run.state.now
    if own.quiet != NONE and run[grid_at(run, own.quiet).state].is_built:
        if make_spot(run, grid_at(run, own.quiet), agent.handle):
            set_due(run, run[grid_at(run, own.quiet).state].queue, agent.handle, now)
        if run.program.continuum.is_counted:
            run.state.stale, run.state.recounted = 1, 1
    if own.live == NONE or not make_spot(run, grid_at(run, own.live), agent.handle):
        return
    grid = grid_at(run, own.live)
    spot = spot_of(run, grid, agent.handle)
    if not _still_holds(run, grid, agent, spot):
        window = run[grid.state].window if spot.bucket == NONE else spot.window
        is_cut_short = spot.bucket != NONE and 0 < 4 * (now - spot.since) < window
        relocate(run, grid, agent, window / 2 if is_cut_short else window)
    if grid.course_count and not run.fault:
        check_courses(run, grid, agent)


@native
def _drop(run: Run, index: int, handle: int) -> None:
    if index != NONE and handle < run[grid_at(run, index).state].spots.count:
        grid = grid_at(run, index)
        _leave(run, grid, handle)
        unsettle(run, grid, handle, grid.duties & RELIST)
        set_due(run, run[grid.state].queue, handle, INF)
        if grid.course_count:
            set_due(run, run[grid.state].courses, handle, INF)


@inlined
def drop_enclosures(run: Run, agent_type: AgentType, handle: int) -> None:
    _drop(run, placed(run, agent_type).live, handle)
    _drop(run, placed(run, agent_type).quiet, handle)


@native
def pin(run: Run, grid: Grid, agent: Agent) -> None:
    """Enters a newborn whose path has not started, so that other newborns can count it."""
    if make_spot(run, grid, agent.handle):
        ranges = run[run.program.continuum.enclosure]
        grid.pin(run, trail_of(grid.type, agent), run.state.now, ranges)
        spot_of(run, grid, agent.handle).window = run[grid.state].window
        _move(run, grid, agent, as_enclosure(run, grid, ranges, True), run.state.now)
        if grid.course_count:
            pin_courses(run, grid, agent)
