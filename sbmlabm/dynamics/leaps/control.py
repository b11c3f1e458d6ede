"""Chooses a leap's size before its noise is drawn, or finds that the type's own steps would cost less.

A leap keeps clear of zero counts and of every threshold. Leaps shrink on the way to one until the own steps take over,
so those decide when a condition changes or a species runs out.
"""

from sbmlabm.dynamics.leaps.errors import step_error
from sbmlabm.dynamics.leaps.linear import assemble, partition, predict
from sbmlabm.dynamics.leaps.scheme import count_stages
from sbmlabm.dynamics.leaps.spread import fastest_relaxation, find_spread
from sbmlabm.dynamics.leaps.structs import HIGHS, LOWS, Leap, Leaps, row_of
from sbmlabm.dynamics.pieces import shortest_step
from sbmlabm.native.basics import INF, exists, larger, smaller, span, spend
from sbmlabm.native.primitives import bits, inlined, native, sqrt
from sbmlabm.native.random import word_at
from sbmlabm.native.state import Cursor
from sbmlabm.native.workspace import Run

_REACH, _POISSON_TAIL = 5.0, 4.0  # standard deviations; molecules
_FIRST_STEP = 0.3  # in times of fastest relaxation
_DRIFT = 1.0  # standard deviations
_MOST_FIRINGS = 1e14  # so that they are whole numbers
_MOST_GROWTH, _GOOD_ENOUGH, _NEAR_THRESHOLD = 2.5, 0.7, 0.4


@native
def linearise_start(run: Run, leaps: Leaps, cursor: Cursor, t: float) -> bool:
    """Says whether the rates are valid. If not, the own steps are to report that."""
    work, is_valid = leaps.work, True
    leaps.linearise(run, cursor, t, run[work.start], run[work.rates], run[work.slopes])
    if leaps.processes:
        leaps.noise_sizes(run, cursor, t, run[work.start], run[work.sizes])
    for flow in range(leaps.jumps):
        is_valid = is_valid and 0 <= run[work.rates][flow] < INF
    return is_valid


@inlined
def _summed_rates(run: Run, leaps: Leaps) -> tuple[float, float]:
    """Of the leapt jumps, and of the exact ones."""
    rates, is_leapt, leapt, exact = run[leaps.work.rates], run[leaps.work.is_leapt], 0.0, 0.0
    for flow in range(leaps.jumps):
        leapt, exact = leapt + rates[flow] * is_leapt[flow], exact + rates[flow] * (1 - is_leapt[flow])
    return leapt, exact


@native
def _saving(run: Run, leaps: Leaps, leap: Leap, h: float) -> float:
    """Partitions the flows for steps of size h. Gives the cost of the own steps over that of such leaps."""
    partition(run, leaps, run[leaps.work.start], h)
    assemble(run, leaps)
    leap.fastest = fastest_relaxation(run, leaps)
    leapt, exact = _summed_rates(run, leaps)
    length = 1 / (1 / h + exact)
    cost = leaps.cost + leaps.stage_cost * (count_stages(length, leap.fastest) - 1)
    return (leapt + exact + leaps.relaxation_cost * leap.fastest) * length / cost


@inlined
def _first_size(run: Run, leaps: Leaps, leap: Leap, wanted: float, longest: float) -> float:
    """The first size from the one wanted that would be worth while; 0 if there is none."""
    if _saving(run, leaps, leap, longest) < 1 and not _summed_rates(run, leaps)[0]:
        return 0.0
    h = smaller(wanted if wanted else _FIRST_STEP / leap.fastest, longest)
    while _saving(run, leaps, leap, h) < 2 and h < longest and h * _summed_rates(run, leaps)[1] < 4 + leaps.jumps:
        h = smaller(3 * h, longest)
    return h


@inlined
def _set_bounds(run: Run, leaps: Leaps, leap: Leap) -> bool:
    """Sets the lows and highs of the predicted step. Says whether it cannot take more molecules than there are."""
    work, lows, highs, is_clear = leaps.work, row_of(leaps, leap, LOWS), row_of(leaps, leap, HIGHS), True
    for i in range(leaps.size):
        start, change, spread = run[work.start][i], run[work.change][i], run[work.spread][i]
        radius = _REACH * spread + abs(run[work.bend][i]) / 2 + sqrt(abs(run[work.bend][i] * change)) / 4
        if leaps.variables[i].is_count:
            radius += _POISSON_TAIL if spread else 0.0
        elif change:
            radius += 1e-3 * abs(change) + 1e-14 * abs(start)
        lows[i], highs[i] = start + smaller(change, 0.0) - radius, start + larger(change, 0.0) + radius
    for i in range(leaps.changes.count):
        entry = leaps.changes.entries[i]
        if entry.value < 0 and leaps.variables[entry.row].is_count and run[work.is_leapt][entry.column]:
            is_clear = is_clear and lows[entry.row] >= 0
    for i in range(leaps.size):
        if leaps.variables[i].is_count:
            lows[i] = larger(lows[i], 0.0)
    return is_clear


@inlined
def exact_bound(run: Run, leaps: Leaps) -> float:
    """On the summed rate of the jumps that the planned leap leaves exact."""
    bound = 0.0
    for flow in range(leaps.jumps):
        bound += 0.0 if run[leaps.work.is_leapt][flow] else run[leaps.work.ceilings][flow]
    return bound


@inlined
def _is_drifting(run: Run, leaps: Leaps, h: float) -> bool:
    """Leaves out the fast variables, whose change only undoes their noise."""
    work, found = leaps.work, False
    for i in range(leaps.size):
        is_slow = h * run[work.jacobian][leaps.lu.diagonal[i]] > -1 and (leaps.variables[i].is_count or leaps.processes)
        found = found or (bool(is_slow) and 0 < _DRIFT * run[work.spread][i] < abs(run[work.change][i]))
    return found


@inlined
def _judge(run: Run, leaps: Leaps, cursor: Cursor, leap: Leap, t: float, h: float, key: float) -> float:
    """By what factor a leap of size h could change."""
    work, factor = leaps.work, INF
    leapt, exact = _summed_rates(run, leaps)
    if exists(leaps.forcing):
        factor = leaps.forcing(run, cursor, t, t + h, run[work.start])
    factor = smaller(_MOST_FIRINGS / (leapt * h), factor)
    if not factor >= _GOOD_ENOUGH:
        return factor
    predict(run, leaps, h)
    find_spread(run, leaps, h, leap.fastest)
    error = step_error(run, leaps, cursor, t + h / 2, h, leap.fastest, word_at(bits(key), 0))
    factor = smaller(1 / sqrt(error), factor)
    if not factor >= _GOOD_ENOUGH:
        return factor
    if not (_set_bounds(run, leaps, leap) and leaps.is_decided(run, cursor, t, t + h)):
        return _NEAR_THRESHOLD
    if leaps.enclose(run, cursor, t, t + h, run[work.start], run[work.ceilings]):
        return _NEAR_THRESHOLD
    return factor if exact_bound(run, leaps) <= 3 * exact + 1 / h else _NEAR_THRESHOLD


@native
def plan_leap(run: Run, leaps: Leaps, cursor: Cursor, leap: Leap, t: float, room: float, key: float) -> bool:
    """Sets the `size` and the bounds of a leap from the `start`, and says whether there is one worth taking."""
    longest, growth = smaller(span(run, t), room), _MOST_GROWTH
    h = smaller(leap.next_size, longest)
    if not linearise_start(run, leaps, cursor, t + h / 2):
        return False
    if leap.patience:  # it comes from own steps, or has failed before
        h = _first_size(run, leaps, leap, leap.next_size, longest)
    while h > shortest_step(run, t):
        spend(run, 4 + leaps.flows)
        leap.next_size = h
        if leaps.is_forced and not linearise_start(run, leaps, cursor, t + h / 2):
            return False
        if not _saving(run, leaps, leap, h) >= 1:
            return False
        factor = _judge(run, leaps, cursor, leap, t, h, key)
        if factor >= _GOOD_ENOUGH:
            leap.size, leap.next_size, leap.is_drifting = h, h * smaller(factor, growth), _is_drifting(run, leaps, h)
            return True
        h, growth = h * larger(0.9 * factor, 0.1), 1.0
    return False
