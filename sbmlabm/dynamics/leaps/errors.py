"""The errors of a predicted step, in tolerances. Each variable's tolerance is a small share of its noise.

Errors differ between agents, whose steps do. So one that is small beside the mean alone would still add variance.
"""

from sbmlabm.dynamics.leaps.linear import add_changes, add_response, solve
from sbmlabm.dynamics.leaps.structs import Leaps
from sbmlabm.native.basics import INF, copy, fill, larger
from sbmlabm.native.memory import Floats
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.state import Cursor
from sbmlabm.native.workspace import Run

_OF_NOISE, _OF_SIZE = 0.04, 2e-5
_LEFT_BY_STAGES = 0.012  # of the bend: about what the stages fail to damp of a fast mode
_CURVATURE, _SHIFT = 0.008, 0.003  # what linearising may miss, as shares of a rate and of a steady level
_NOISE_BY_NOISE, _NOISE_BY_STEP = 0.08, 0.3  # how much a noise may change
# In spreads: how far noise often and ever reaches, and what linearising may miss there, alike on both sides and not.
_WALLS, _PASSES = (4.0, 1.0, 0.2), (7.0, 6.0, 3.5)
_MILD = 0.3  # step size times the fastest relaxation


@inlined
def _worse(worst: float, error: float, tolerance: float) -> float:
    if abs(error) <= worst * tolerance:
        return worst
    return abs(error) / tolerance if abs(error) < INF else INF


@inlined
def _filter(run: Run, leaps: Leaps, x: Floats, solved: float, kept: float) -> None:
    """Makes x into `solved * M x + kept * x`, where M is the inverse of I - J h / 2."""
    other = run[leaps.work.kick]
    copy(other, x, leaps.size)
    solve(run, leaps, other)
    for i in range(leaps.size):
        x[i] = solved * other[i] + kept * x[i]


@inlined
def _noise_change(run: Run, leaps: Leaps, cursor: Cursor, middle: float, allowed: float, worst: float) -> float:
    """From the start to the `trial` state."""
    sizes, later = run[leaps.work.sizes], run[leaps.work.other_sizes]
    leaps.noise_sizes(run, cursor, middle, run[leaps.work.trial], later)
    for i in range(leaps.noise.count):
        worst = _worse(worst, (later[i] - sizes[i]) ** 2, (allowed * sizes[i]) ** 2)
    return worst


@native
def _find_missed(
    run: Run, leaps: Leaps, cursor: Cursor, middle: float, h: float, signs: int, changes: float, spreads: float
) -> None:
    """Leaves in `others` the firings that linearising misses at a `trial` state, so many changes and spreads away."""
    work = leaps.work
    trial, shift, missed, rates = run[work.trial], run[work.kick], run[work.others], run[work.rates]
    for i in range(leaps.size):
        shift[i] = changes * run[work.change][i] + spreads * run[work.spread][i] * (2 * ((signs >> (i & 63)) & 1) - 1)
        if leaps.variables[i].is_count:
            shift[i] = larger(shift[i], -run[work.start][i])
        trial[i] = run[work.start][i] + shift[i]
    leaps.rates(run, cursor, middle, trial, missed)
    add_response(run, leaps, missed, shift, -1.0)
    for flow in range(leaps.flows):
        missed[flow] = h * (missed[flow] - rates[flow]) if run[work.is_leapt][flow] else 0.0


@inlined
def _find_effect(run: Run, leaps: Leaps, effect: Floats) -> None:
    """Of the missed firings on each variable, by the step's end."""
    fill(effect, 0.0, leaps.size)
    add_changes(leaps, effect, run[leaps.work.others])
    solve(run, leaps, effect)


@inlined
def _tolerance(run: Run, leaps: Leaps, i: int, spreads: float) -> float:
    work, variable = leaps.work, leaps.variables[i]
    size = 0.0 if variable.is_count else larger(abs(run[work.start][i]), abs(run[work.change][i]))
    return spreads * run[work.spread][i] + variable.floor + _OF_SIZE * size


@native
def _well_error(run: Run, leaps: Leaps, cursor: Cursor, middle: float, h: float, signs: int) -> float:
    """A stiff leap takes a fast variable's well for a parabola, though its noise visits all of it meanwhile.

    So the walls are tried on both sides. What they miss alike shifts the mean, and what differs changes the variance.
    Further out, either shows a pass to another well, which a long leap would give no chance of crossing.
    """
    one, other, worst = run[leaps.work.bend], run[leaps.work.error], 0.0
    for reach, alike, unlike in (_WALLS, _PASSES):
        _find_missed(run, leaps, cursor, middle, h, signs, 0.0, reach)
        _find_effect(run, leaps, one)
        _find_missed(run, leaps, cursor, middle, h, signs, 0.0, -reach)
        _find_effect(run, leaps, other)
        for i in range(leaps.size):
            worst = _worse(worst, (one[i] + other[i]) / 2, _tolerance(run, leaps, i, alike))
            worst = _worse(worst, (one[i] - other[i]) / 2, _tolerance(run, leaps, i, unlike))
    return worst


@inlined
def _curvature(run: Run, leaps: Leaps, cursor: Cursor, middle: float, h: float, signs: int) -> float:
    """Over the step's change and a typical noise. It leaves the missed firings in `others`."""
    work, trial, worst = leaps.work, run[leaps.work.trial], 0.0
    _find_missed(run, leaps, cursor, middle, h, signs, 1.0, 1.0)
    for flow in range(leaps.jumps):
        worst = _worse(worst, run[work.others][flow], _CURVATURE * h * run[work.rates][flow])
    if leaps.processes:
        worst = _noise_change(run, leaps, cursor, middle, _NOISE_BY_STEP, worst)
        for i in range(leaps.size):
            trial[i] -= run[work.change][i]
        worst = _noise_change(run, leaps, cursor, middle, _NOISE_BY_NOISE, worst)
    return worst


@native
def step_error(run: Run, leaps: Leaps, cursor: Cursor, middle: float, h: float, fastest: float, signs: int) -> float:
    """Also works out `bend`: in slow modes h^3 / 4 of the third derivative, and in fast ones how far they relax."""
    work = leaps.work
    bend, error, curved, change = run[work.bend], run[work.error], run[work.trial], run[work.change]
    worst = _well_error(run, leaps, cursor, middle, h, signs)
    worst = larger(worst, _curvature(run, leaps, cursor, middle, h, signs))
    copy(bend, change, leaps.size)
    _filter(run, leaps, bend, 1.0, -1.0)
    _filter(run, leaps, bend, 1.0, -1.0)
    copy(error, bend, leaps.size)
    if h * fastest > _MILD:  # what the stages damp is no error, but a fast oscillation is
        solve(run, leaps, error)
        solve(run, leaps, error)
        _filter(run, leaps, error, 2.0, -1.0)
    _find_effect(run, leaps, curved)
    for i in range(leaps.size):
        tolerance = _tolerance(run, leaps, i, _OF_NOISE)
        worst = _worse(worst, (2 * abs(error[i]) + abs(curved[i])) / 3 + _LEFT_BY_STAGES * abs(bend[i]), tolerance)
        # What is missed has one sign, so it adds up over a time of relaxation.
        relaxation = abs(h * run[work.jacobian][leaps.lu.diagonal[i]])
        level = abs(run[work.start][i]) * relaxation / (1 + relaxation / 2) + run[work.spread][i] + 3 * abs(change[i])
        worst = _worse(worst, curved[i], _SHIFT * level + leaps.variables[i].floor)
    return worst
