"""What is foreseen for a window: the cells' flow into each pool, and the level that the pool then takes."""

from sbmlabm.dynamics.path import copy_cursor, cross, restart
from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import INF, after, as_floats, before, defer_fault, larger, smaller
from sbmlabm.native.medium import READINGS, Pool, PoolState, Role, Signal
from sbmlabm.native.memory import NONE, Floats
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import agent_at, trail_of
from sbmlabm.scheduler.exchange import EXPOSURE, LEVEL, medium_state, pool_state, read_levels
from sbmlabm.scheduler.windows import shortest_window

_FLOOR_OF_PEAK, _FLOOR_OF_SCALE = 1e-4, 1e-6
_MOST_EXTRAPOLATION = 4  # lengths of the last window
_MISFIT, _STRAYED = 3, 6  # in tolerances; above what crediting a surplus can cause
_PROBES = (0.0, 0.25, 0.5, 0.75, 1.0)


@inlined
def _value(signal: Signal, t: float) -> float:
    s = (t - signal.start) * signal.inverse
    return signal.c0 + s * (signal.c1 + s * (signal.c2 + s * signal.c3))


@inlined
def _mean(signal: Signal, t: float) -> float:
    s = (t - signal.start) * signal.inverse
    return signal.c0 + s * (signal.c1 / 2 + s * (signal.c2 / 3 + s * signal.c3 / 4))


@native
def _set(signal: Signal, start: float, span: float, c0: float, c1: float, c2: float, c3: float) -> None:
    signal.start, signal.inverse, signal.c0, signal.c1, signal.c2, signal.c3 = start, 1 / span, c0, c1, c2, c3


@native
def set_horizon(run: Run, window_end: float) -> None:
    medium_state(run).window_end, medium_state(run).horizon = window_end, after(window_end)
    for index in range(run.program.type_count):
        if run.program.types[index].exchange.role:
            run[run.program.types[index].population].horizon = medium_state(run).horizon


@inlined
def _allowance(run: Run, size: float, peak: float, scale: float) -> float:
    return medium_state(run).tolerance * (abs(size) + _FLOOR_OF_PEAK * peak + _FLOOR_OF_SCALE * scale) + 1e-300


@inlined
def allowed_surplus(run: Run, pool: Pool) -> float:
    return _allowance(run, run[pool.state].amount, run[pool.state].peak, pool.scale)


@inlined
def _allowed_miss(run: Run, pool: Pool, level: float, other: float) -> float:
    return _allowance(run, larger(abs(level), abs(other)), run[pool.state].peak_level, pool.level_scale)


@native
def foresee_supply(run: Run, pool: PoolState, flow: float, response: float, received: float, level: float) -> None:
    """Extrapolates the cells' flow from the last window, with as many terms as would have served best in that one."""
    now, supply, seen = run.state.now, pool.supply, _value(pool.level, run.state.now)
    response = response if abs(response) < INF else 0.0
    span, last = now - pool.level.start, flow - response * (seen - level)
    slope = curve = 0.0
    if span > medium_state(run).window / _MOST_EXTRAPOLATION:
        first = pool.flow - response * (pool.seen - level)
        mean = received / span - response * (_mean(pool.level, now) - level)
        s = span * supply.inverse
        missed = received / span - pool.response * (_mean(pool.level, now) - pool.reference) - supply.c0
        by_line, by_curve = pool.slope * s / 2, pool.curve * s * s / 3
        pool.slope, pool.curve = 4 * last + 2 * first - 6 * mean, 3 * (last + first) - 6 * mean
        if smaller(abs(missed - by_line), abs(missed - by_line - by_curve)) <= abs(missed):
            slope, curve = pool.slope, pool.curve
    else:
        pool.slope = pool.curve = 0.0
    _set(supply, now, larger(span, shortest_window(run)), last, slope, curve, 0.0)
    pool.flow, pool.seen, pool.response, pool.reference = flow, seen, response, level


@inlined
def _span(run: Run) -> float:
    return larger(before(medium_state(run).window_end) - run.state.now, shortest_window(run))


@native
def _scout_medium(run: Run, agent_type: AgentType, out: Floats) -> None:
    """Levels at the probes if the medium made no jump, from a stream of its own. An event ends the window."""
    medium, agent = medium_state(run), agent_at(run, agent_type, 0)
    cursor = copy_cursor(run, agent_type, run[agent_type.scout], trail_of(agent_type, agent))
    for index in range(run.program.medium.count):
        if (
            run.program.medium.pools[index].medium == agent_type.index
            and run.program.medium.pools[index].exposure_at != NONE
        ):
            as_floats(cursor)[run.program.medium.pools[index].exposure_at] = 0.0
    run.without_jumps, end = 1, before(medium.window_end)
    restart(run, agent_type, cursor, agent.stream, run.state.now)
    for probe in range(len(_PROBES)):
        t = run.state.now + _PROBES[probe] * larger(end - run.state.now, 0.0)
        while cursor.end <= t and not run.fault:
            if cross(run, agent_type, cursor):
                medium.window_end = smaller(medium.window_end, cursor.start)
        agent_type.exchange.levels(run, cursor, t, out + READINGS * probe * run.program.medium.count)
    run.without_jumps = 0
    defer_fault(run)


@native
def _fit_levels(run: Run, probes: Floats) -> float:
    """Each cubic has the level's mean, and its values in the second half. Gives the first half's error."""
    worst = 0.0
    span, stride = _span(run), READINGS * run.program.medium.count
    for index in range(run.program.medium.count):
        pool, at = pool_state(run, index), probes + READINGS * index
        if run.program.medium.pools[index].exposure_at == NONE:
            continue
        start, end = at[LEVEL], at[4 * stride + LEVEL]
        half, late = at[2 * stride + LEVEL] - end, at[3 * stride + LEVEL] - end
        mean = at[4 * stride + EXPOSURE] - end
        c0, c1 = 6 * mean - 4 * half, (88 * half - 32 * late) / 3 - 26 * mean
        c2, c3 = 36 * mean - 52 * half + 32 * late, (80 * half - 64 * late) / 3 - 16 * mean
        if span == shortest_window(run):
            end, c0, c1, c2, c3 = start, 0.0, 0.0, 0.0, 0.0
        _set(pool.level, run.state.now, span, end + c0, c1, c2, c3)
        miss = larger(abs(end + c0 - start), abs(_value(pool.level, run.state.now + span / 4) - at[stride + LEVEL]))
        error = miss / (_MISFIT * _allowed_miss(run, run.program.medium.pools[index], start, end))
        worst = larger(worst, error) if error < INF else INF
    return worst


@native
def foresee_levels(run: Run, end: float) -> None:
    medium = medium_state(run)
    while not run.fault:
        set_horizon(run, end)
        for index in range(run.program.medium.count):
            pool_state(run, index).weight = 1 / _span(run)
        for index in range(run.program.type_count):
            if run.program.types[index].exchange.role == Role.MEDIUM.value:
                _scout_medium(run, run.program.types[index], run[run.program.medium.work])
        if medium.window_end < end:
            end = medium.window_end
        elif _fit_levels(run, run[run.program.medium.work]) <= 1 or end - run.state.now <= 2 * shortest_window(run):
            return
        else:
            end = run.state.now + (end - run.state.now) / 2


@native
def has_strayed(run: Run) -> bool:
    """A jump, an event or a kernel may have taken a medium away from what the cells see."""
    levels = read_levels(run)
    for index in range(run.program.medium.count):
        pool, level = pool_state(run, index), levels[READINGS * index + LEVEL]
        allowed = _STRAYED * _allowed_miss(
            run, run.program.medium.pools[index], level, _value(pool.level, medium_state(run).window_end)
        )
        if (
            run.program.medium.pools[index].exposure_at != NONE
            and not abs(level - _value(pool.level, run.state.now)) <= allowed
        ):
            return True
    return False


@native
def forget_forecasts(run: Run, pool: PoolState) -> None:
    pool.response = pool.reference = pool.slope = pool.curve = pool.weight = 0.0
    _set(pool.supply, run.state.now, 1.0, 0.0, 0.0, 0.0, 0.0)
    _set(pool.level, run.state.now, 1.0, 0.0, 0.0, 0.0, 0.0)
