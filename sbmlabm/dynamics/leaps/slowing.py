"""Slows fast jumps among few molecules, all by one factor, as far as the rest of the agent cannot tell.

Their counts then keep their own steady law, however far from normal that is, and only forget more slowly. So the
slow jumps average over fewer fluctuations, and gain some noise (Chatterjee and Voter 2010; Dybeck et al. 2017).
The factor is the greatest at which the linear noise approximation finds every mean and variance much as it was.
What that misses of rates that bend is added as `residuals`.

The *shadow* is the mean state, in which only the slow jumps are made. A slowing ends as soon as a rate has changed
much there, so that the fast jumps respond at their full speed. It is also reviewed now and then.
"""

from sbmlabm.dynamics.leaps.covariance import find_variances, respond_to_firing
from sbmlabm.dynamics.leaps.fast_jumps import find_fast_jumps
from sbmlabm.dynamics.leaps.linear import add_changes, assemble, factorise, solve
from sbmlabm.dynamics.leaps.residuals import find_residual_noise
from sbmlabm.dynamics.leaps.sprinting import find_swings, is_as_usual
from sbmlabm.dynamics.leaps.sprints import has_negative
from sbmlabm.dynamics.leaps.structs import (
    KEPT,
    SHADOW,
    SWINGS,
    USUAL,
    WEIGHTS,
    Leap,
    Leaps,
    drifting_variable,
    slowing_row,
)
from sbmlabm.native.basics import INF, NAN, copy, exists, fill, larger, smaller
from sbmlabm.native.memory import NONE, Floats
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.state import Cursor
from sbmlabm.native.workspace import Run

_OF_MEAN, _OF_VARIANCE, _OF_SIZE = 0.003, 0.027, 1e-4  # errors; the last is noise that a continuous variable may gain
_FEW, _OF_VARIANCE_OF_FEW = 8, 0.01  # with so few molecules, an error in the variance brings one in the mean
_OF_SENSITIVE_VARIANCE = 0.0015  # the rate of a rare passage errs by several times as much
_OF_AGE, _OF_FORCING = 1e-3, 1 / 30  # the time that slowed jumps may take to relax
_OLDEST = 1e9  # relaxations, beyond which rounding would spoil the variances
_NUDGE = 1.5  # molecules: slopes at the mean miss what counts do that are seldom above 0
_PILOTS_PER_REVIEW, _RELAXATIONS, _LONGEST_PILOT = 32, 24, 1 << 20
_FEWEST_PILOTS, _REVIEWS_PER_AGE = 4, 10  # noise from elsewhere, which hides what slowing adds, may die down
_FOR_EVER, _TRIES = 1e3, 6  # times the pilot's duration


@inlined
def forget_slowing(leaps: Leaps, leap: Leap, t: float) -> None:
    """For when the state has been set from outside the jumps."""
    leap.since, leap.slowing, leap.lag, leap.pilot = t, 0.0, 0.0, leaps.slowing.shortest_pilot
    leap.jumps_to_review = leaps.slowing.patience * leap.pilot


@inlined
def end_slowing(leaps: Leaps, leap: Leap) -> None:
    """The next review waits for the fast jumps to settle, and until the last has paid for itself."""
    if leap.slowing:
        saved = leap.slowing * (leap.jumps_between_reviews - leap.jumps_to_review)
        leap.jumps_to_review = leap.pilot + int(larger(leaps.slowing.patience * leap.pilot - saved, 0.0))
        leap.slowing = 0.0


@native
def _linearise(run: Run, leaps: Leaps, cursor: Cursor, t: float, y: Floats, duration: float) -> None:
    """With the rates that the pilot has found for the fast jumps."""
    rates, is_fast = run[leaps.work.rates], run[leaps.slowing.is_fast]
    leaps.linearise(run, cursor, t, y, rates, run[leaps.work.slopes])
    for flow in range(leaps.jumps):
        rates[flow] = run[leaps.work.firings][flow] / duration if is_fast[flow] else abs(rates[flow])


@inlined
def _relaxation(run: Run, leaps: Leaps, long: float) -> float:
    """The longest time for which the fast jumps remember one of their firings. Factorises for them alone."""
    longest = 0.0
    copy(run[leaps.work.is_leapt], run[leaps.slowing.is_fast], leaps.flows)
    assemble(run, leaps)
    factorise(run, leaps, 2 * long)
    for flow in range(leaps.jumps):
        if run[leaps.slowing.is_fast][flow]:
            kick = respond_to_firing(run, leaps, flow)
            for i in range(leaps.size):
                longest = larger(long * abs(kick[i]), longest) if abs(kick[i]) < INF else INF
    return longest


@inlined
def _allowed_by_means(run: Run, leaps: Leaps, long: float) -> float:
    """The fast counts lag behind where the slow flows take them, and more so when slowed."""
    work, allowed = leaps.work, INF
    once, twice, slow = run[work.change], run[work.kick], run[work.others]
    for flow in range(leaps.flows):
        slow[flow] = run[work.rates][flow] * (1 - run[leaps.slowing.is_fast][flow])
    fill(once, 0.0, leaps.size)
    add_changes(leaps, once, slow)
    solve(run, leaps, once)
    copy(twice, once, leaps.size)
    solve(run, leaps, twice)
    for i in range(leaps.size):
        if run[leaps.slowing.is_moved][i]:
            allowed = smaller(
                allowed, _OF_MEAN * (run[leaps.slowing.mean][i] + 0.01) / abs(long * (once[i] - twice[i]))
            )
    return allowed


@native
def _allowed_by_variances(run: Run, leaps: Leaps, factor: float, age: float) -> float:
    """This factor or a smaller one; 0 if none is worth while."""
    true, slowed, mean = run[leaps.work.error], run[leaps.work.spread], run[leaps.slowing.mean]
    fill(run[leaps.work.is_leapt], 1.0, leaps.flows)
    find_variances(run, leaps, age, 0.0, true)
    for attempt in range(_TRIES):
        for flow in range(leaps.jumps):
            run[leaps.work.is_leapt][flow] = 1 / factor if run[leaps.slowing.is_fast][flow] else 1.0
        find_variances(run, leaps, age, factor - 1, slowed)
        excess = 0.0
        for i in range(leaps.size):
            is_count = leaps.variables[i].is_count
            share = _OF_VARIANCE_OF_FEW if is_count and mean[i] < _FEW else _OF_VARIANCE
            allowed = (_OF_SENSITIVE_VARIANCE if leaps.slowing.is_sensitive[i] else share) * true[i]
            allowed += 1e-9 if is_count else (_OF_SIZE * mean[i]) ** 2 + 1e-300
            error = abs(slowed[i] - true[i]) / allowed
            excess = larger(error, excess) if error < INF else INF
        if excess <= 1:
            return factor
        factor = 1 + (factor - 1) / excess * (0.97 if attempt < 2 else 0.7)
        if not factor >= leaps.slowing.least:
            break
    return 0.0


@inlined
def _cast_shadow(run: Run, leaps: Leaps, cursor: Cursor, leap: Leap, t: float) -> bool:
    """Sets the shadow, and the usual rates there: NaN for the jumps that the fast counts do not concern.

    Says whether any of those counts is small.
    """
    shadow, usual, rates = slowing_row(leaps, leap, SHADOW), slowing_row(leaps, leap, USUAL), run[leaps.work.others]
    is_moved, mean, has_few = run[leaps.slowing.is_moved], run[leaps.slowing.mean], False
    for i in range(leaps.size):
        shadow[i], has_few = mean[i] + _NUDGE * is_moved[i], has_few or (is_moved[i] > 0 and mean[i] < _FEW)
        slowing_row(leaps, leap, KEPT)[i] = 1 - is_moved[i]
    find_swings(run, leaps, cursor, leap, t, rates, slowing_row(leaps, leap, SWINGS))
    fill(usual, NAN, leaps.jumps)
    for i in range(leaps.slowing.links.count):
        link = leaps.slowing.links.entries[i]
        if is_moved[link.row]:
            usual[link.column] = rates[link.column]
    return has_few


@native
def _review(run: Run, leaps: Leaps, cursor: Cursor, leap: Leap, t: float, key: float) -> bool:
    """Says whether it has begun a slowing."""
    duration, age, mean = find_fast_jumps(run, leaps, cursor, leap, t, key), t - leap.since, run[leaps.slowing.mean]
    if not duration or has_negative(run, leaps):
        return False
    _linearise(run, leaps, cursor, t, mean, duration)
    relaxation = _relaxation(run, leaps, _FOR_EVER * duration)
    if not 0 < 8 * relaxation <= duration:
        return False
    is_fast, fast, slow = run[leaps.slowing.is_fast], 0.0, 0.0
    for flow in range(leaps.jumps):
        rate = run[leaps.work.rates][flow]
        fast, slow = fast + rate * is_fast[flow], slow + rate * (1 - is_fast[flow])
    age = smaller(age, _OLDEST * relaxation)
    factor = smaller(_allowed_by_means(run, leaps, _FOR_EVER * duration), _OF_AGE * age / relaxation)
    factor = smaller(factor, smaller(4 * fast / slow, 1.5 * leap.slowing if leap.slowing else INF))
    while exists(leaps.forcing) and factor >= leaps.slowing.least:
        if leaps.forcing(run, cursor, t, t + factor * relaxation / _OF_FORCING, mean) >= 1:
            break
        factor /= 2
    if not factor >= leaps.slowing.least:
        return False
    find_residual_noise(run, leaps, cursor, t, _FOR_EVER * duration, relaxation)
    factor = _allowed_by_variances(run, leaps, factor, age)
    if factor and _cast_shadow(run, leaps, cursor, leap, t):
        _linearise(run, leaps, cursor, t, slowing_row(leaps, leap, SHADOW), duration)
        factor = _allowed_by_variances(run, leaps, factor, age)
    if not factor:
        return False
    for flow in range(leaps.jumps):
        slowing_row(leaps, leap, WEIGHTS)[flow] = 1 / factor if is_fast[flow] else 1.0
    leap.slowing, leap.lag = factor, factor * relaxation
    leap.pilot = max(int(_RELAXATIONS * relaxation * fast), leaps.slowing.shortest_pilot)
    pilots = (t - leap.since) / _REVIEWS_PER_AGE * (fast / factor + slow) / leap.pilot
    leap.jumps_between_reviews = int(smaller(larger(pilots, _FEWEST_PILOTS), _PILOTS_PER_REVIEW) * leap.pilot)
    return True


@native
def update_slowing(run: Run, leaps: Leaps, cursor: Cursor, leap: Leap, t: float, key: float) -> None:
    """For the `start` of a sprint."""
    if leap.slowing:
        shadow, start, holds = slowing_row(leaps, leap, SHADOW), run[leaps.work.start], leap.lag > 0
        for flow in range(leaps.jumps, leaps.flows):
            shadow[drifting_variable(leaps, flow)] = start[drifting_variable(leaps, flow)]
        for i in range(leaps.size):  # a count whose removal saturates can run away
            holds = holds and (start[i] <= 5 * shadow[i] + 30 or not leaps.variables[i].is_count)
        if not (holds and is_as_usual(run, leaps, cursor, leap, t, NONE)):
            end_slowing(leaps, leap)
    if leap.jumps_to_review <= 0:
        if _review(run, leaps, cursor, leap, t, key):
            leap.jumps_to_review = leap.jumps_between_reviews
        else:
            leap.slowing, leap.pilot = 0.0, min(2 * leap.pilot, _LONGEST_PILOT)
            leap.jumps_to_review = leaps.slowing.patience * leap.pilot
