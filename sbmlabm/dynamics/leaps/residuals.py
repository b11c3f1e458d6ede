"""The noise that the fast counts pass on to the slow flows beyond what their slopes at the mean account for.

A repressor that binds tightly, for one, lets its gene fire only in the rare moments when none of it is there.
The *residual* of a state is the effect of the slow flows, less a mix of the fast flows with the same slopes, whose
noise the linear estimate has right. It is taken in the pilot's states, and in those with hardly any molecules, which
a pilot seldom meets. No rate is steep enough for other rare states to matter.
"""

from sbmlabm.dynamics.leaps.fast_jumps import SAMPLES
from sbmlabm.dynamics.leaps.linear import add_changes, add_response, solve
from sbmlabm.dynamics.leaps.structs import Leaps
from sbmlabm.native.basics import copy, fill, larger
from sbmlabm.native.memory import Floats
from sbmlabm.native.primitives import exp, inlined, log, native
from sbmlabm.native.state import Cursor
from sbmlabm.native.workspace import Run

_WIDER = 1.5  # the variance that a count is taken to have, over the pilot's, which errs
_LOW_COUNTS, _NEVER = 4, 1e-15


@native
def _make_residual(run: Run, leaps: Leaps, cursor: Cursor, t: float, long: float, y: Floats) -> None:
    """Turns the state y into its residual."""
    work, is_fast = leaps.work, run[leaps.slowing.is_fast]
    missed, fast, usual = run[work.others], run[work.other_sizes], run[work.normals]
    leaps.rates(run, cursor, t, y, missed)
    for i in range(leaps.size):
        y[i] -= run[leaps.slowing.mean][i]
    add_response(run, leaps, missed, y, -1.0)
    for flow in range(leaps.flows):
        missed[flow] -= usual[flow]
        fast[flow] = missed[flow] if is_fast[flow] else 0.0
    fill(y, 0.0, leaps.size)
    add_changes(leaps, y, fast)
    solve(run, leaps, y)
    add_response(run, leaps, missed, y, long)
    for flow in range(leaps.flows):
        missed[flow] = 0.0 if is_fast[flow] else missed[flow]
    fill(y, 0.0, leaps.size)
    add_changes(leaps, y, missed)


@native
def _add_square(run: Run, leaps: Leaps, residual: Floats, weight: float) -> None:
    n, centre, noise = leaps.size, run[leaps.work.bend], run[leaps.slowing.residual_noise]
    for i in range(n):
        for j in range(n if residual[i] != centre[i] else 0):
            noise[i * n + j] += weight * (residual[i] - centre[i]) * (residual[j] - centre[j])


@inlined
def _find_variances(run: Run, leaps: Leaps, variances: Floats) -> None:
    """Generous ones, of the fast counts."""
    mean, samples = run[leaps.slowing.mean], run[leaps.slowing.samples]
    for i in range(leaps.size):
        squares = 0.0
        for sample in range(SAMPLES):
            squares += (samples[sample * leaps.size + i] - mean[i]) ** 2
        variances[i] = _WIDER * larger(squares / SAMPLES, mean[i])


@inlined
def _chance_of_none(mean: float, variance: float) -> float:
    """By the negative binomial law."""
    return exp(log(mean / variance) * mean * mean / (variance - mean)) if mean > 0 else 1.0


@inlined
def _add_low_counts(run: Run, leaps: Leaps, cursor: Cursor, t: float, long: float, weight: float) -> None:
    """Of each fast variable alone."""
    y, mean, variances = run[leaps.work.trial], run[leaps.slowing.mean], run[leaps.work.stiff_variance]
    for i in range(leaps.size):
        chance = _chance_of_none(mean[i], variances[i]) if run[leaps.slowing.is_moved][i] else 0.0
        for count in range(_LOW_COUNTS):
            if chance > _NEVER and count < mean[i]:
                copy(y, mean, leaps.size)
                y[i] = count
                _make_residual(run, leaps, cursor, t, long, y)
                _add_square(run, leaps, y, weight * chance)
                chance *= (count * (variances[i] - mean[i]) + mean[i] * mean[i]) / variances[i] / (count + 1)


@inlined
def _add_joint_absences(run: Run, leaps: Leaps, cursor: Cursor, t: float, long: float, weight: float) -> None:
    """Of all the fast variables that one slow flow reads."""
    y, mean, variances = run[leaps.work.trial], run[leaps.slowing.mean], run[leaps.work.stiff_variance]
    entry = 0
    while entry < leaps.slopes.count:
        flow, chance, absent = leaps.slopes.entries[entry].row, 1.0, 0
        copy(y, mean, leaps.size)
        while entry < leaps.slopes.count and leaps.slopes.entries[entry].row == flow:
            i, entry = leaps.slopes.entries[entry].column, entry + 1
            if run[leaps.slowing.is_moved][i]:
                y[i], chance, absent = 0.0, chance * _chance_of_none(mean[i], variances[i]), absent + 1
        if absent > 1 and chance > _NEVER and not run[leaps.slowing.is_fast][flow]:
            _make_residual(run, leaps, cursor, t, long, y)
            _add_square(run, leaps, y, weight * chance)


@native
def find_residual_noise(run: Run, leaps: Leaps, cursor: Cursor, t: float, long: float, relaxation: float) -> None:
    """At full speed, if a residual lasts for the whole `relaxation`. Uses up the pilot's samples.

    The flows are linearised about the mean, and the fast ones factorised for twice the time `long`.
    """
    n, samples, centre = leaps.size, run[leaps.slowing.samples], run[leaps.work.bend]
    leaps.rates(run, cursor, t, run[leaps.slowing.mean], run[leaps.work.normals])
    _find_variances(run, leaps, run[leaps.work.stiff_variance])
    fill(run[leaps.work.is_leapt], 1.0, leaps.flows)
    fill(run[leaps.slowing.residual_noise], 0.0, n * n)
    fill(centre, 0.0, n)
    for sample in range(SAMPLES):
        _make_residual(run, leaps, cursor, t, long, samples + sample * n)
        for i in range(n):
            centre[i] += samples[sample * n + i] / SAMPLES
    for sample in range(SAMPLES):
        _add_square(run, leaps, samples + sample * n, 2 * relaxation / SAMPLES)
    _add_low_counts(run, leaps, cursor, t, long, 2 * relaxation)
    _add_joint_absences(run, leaps, cursor, t, long, 2 * relaxation)
