"""The flow from cells into a pool that is foreseen for an exchange step, and how far the real one may be from it.

The supply responds linearly to the pool's level, so that a strong coupling stays stable.
"""

from sbmlabm.native.basics import INF, larger, smaller
from sbmlabm.native.coupling import FLOW, GROSS_FLOW, RESPONSE, Movement, Pool, PoolState, SignalState
from sbmlabm.native.memory import Floats
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.signals import TINY, allowed_miss, coupling_state, mean_until, set_constant, slope_at, value_at

_MOST_EXTRAPOLATION = 4  # lengths of the last step
_FINEST = 1e-8  # of the level's tolerance; below it are the rounding errors of the tallies


@inlined
def pool_state(run: Run, index: int) -> PoolState:
    return run[run.program.coupling.pools[index].state]


@native
def foresee_supply(run: Run, pool: PoolState, signal: SignalState, flows: Floats, sent: float) -> None:
    """Starts from the cells' present flow. Extrapolates the last step's too, if that would have served in that step."""
    now, supply, course, level = run.state.now, pool.supply, signal.course, signal.present
    response = flows[RESPONSE] if abs(flows[RESPONSE]) < INF else 0.0
    seen, length, slope, curve = value_at(course, now), now - course.start, 0.0, 0.0
    pool.is_idle = int(flows[GROSS_FLOW] == 0)
    last = 0.0 if pool.is_idle else flows[FLOW] - response * (seen - level)
    if length > coupling_state(run).step_length / _MOST_EXTRAPOLATION and not pool.is_idle:
        first = pool.flow - response * (pool.seen - level)
        mean = sent / length - response * (mean_until(course, now) - level)
        s = length * supply.inverse
        missed = sent / length - pool.response * (mean_until(course, now) - pool.reference) - supply.c0
        by_line, by_curve = pool.slope * s / 2, pool.curve * s * s / 3
        pool.slope, pool.curve = 4 * last + 2 * first - 6 * mean, 3 * (last + first) - 6 * mean
        if smaller(abs(missed - by_line), abs(missed - by_line - by_curve)) <= abs(missed):
            slope, curve = pool.slope, pool.curve
    else:
        pool.slope = pool.curve = 0.0
    set_constant(supply, now, last)
    supply.inverse, supply.c1, supply.c2 = 1 / larger(length, coupling_state(run).step_length / 16), slope, curve
    pool.flow, pool.seen, pool.response, pool.reference = flows[FLOW], seen, response, level


@inlined
def _allowed_at(run: Run, signal: SignalState, t: float) -> float:
    return allowed_miss(run, signal, value_at(signal.course, t), slope_at(signal.course, t))


@native
def allowed_surplus(run: Run, pool: Pool, t: float) -> float:
    """By how much what the cells have sent until t may differ from the supply."""
    state, level = run[pool.state], run[pool.level]
    if state.is_idle and level.movement == Movement.RESTS.value:
        return TINY
    elapsed, allowed = t - coupling_state(run).step_start, _allowed_at(run, level, t)
    if pool.has_rate:
        allowed = smaller(allowed, larger(_allowed_at(run, run[pool.rate], t) * elapsed, _FINEST * allowed))
    # Solvers' own errors in what passes back and forth are no reason for a shorter step.
    return allowed * state.volume + run.program.rtol * abs(state.response * state.reference) * elapsed + TINY


@native
def reset_pool(run: Run, pool: PoolState) -> None:
    pool.response = pool.reference = pool.flow = pool.seen = pool.slope = pool.curve = 0.0
    pool.volume = pool.baseline = pool.carried = pool.credited = pool.expected = pool.uncredited = 0.0
    pool.is_idle, pool.credited_at = 1, run.state.now
    set_constant(pool.supply, run.state.now, 0.0)
