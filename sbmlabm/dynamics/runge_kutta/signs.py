"""Keeps a step from taking a variable below zero, unless its own equation does.

Error control does not see to that: beyond its pole, `S / (K + S)` is as smooth and as close to 1 as it was before.
A polynomial is nowhere below the least of its Bernstein coefficients, the last of which is its value at the end.
"""

from sbmlabm.dynamics.runge_kutta.stages import (
    PIECE,
    SPARE,
    START,
    TOLERANCES,
    TRIAL,
    WEIGHTS,
    find_derivatives,
    vector,
)
from sbmlabm.dynamics.runge_kutta.structs import Ode, OdeCursor
from sbmlabm.native.lanes import larger, smaller
from sbmlabm.native.memory import LANES, Floats, Lanes
from sbmlabm.native.primitives import absolute, at_most, inlined, lane, less, load, native, select, spread, store
from sbmlabm.native.workspace import Run

MARGIN = 1e-13  # of a piece's largest value: it stays this far above zero, which rounding cannot undo
_DENSE_ALLOWANCE = 10.0
_SIXTH = 1 / 6


@inlined
def _end_value(start: Lanes, piece: Floats, stride: int) -> Lanes:
    return start + (load(piece) + (load(piece + stride) + (load(piece + 2 * stride) + load(piece + 3 * stride))))


@inlined
def _may_dip(start: Lanes, piece: Floats, stride: int) -> int:
    reach = absolute(load(piece)) + absolute(load(piece + stride))
    reach = reach + (absolute(load(piece + 2 * stride)) + absolute(load(piece + 3 * stride)))
    return at_most(0.0, start) & less(0.999 * start, reach)


@inlined
def _find_slopes_at_zero(run: Run, ode: Ode, cursor: OdeCursor, end: Lanes) -> None:
    """Puts in SPARE the derivatives at the step's end, with the variables that have crossed zero held there."""
    y, piece, trial = vector(run, ode, START), vector(run, ode, PIECE), vector(run, ode, TRIAL)
    for i in range(0, ode.stride, LANES):
        value = _end_value(load(y + i), piece + i, ode.stride)
        store(trial + i, select(at_most(0.0, load(y + i)), larger(value, 0.0), value))
    find_derivatives(run, ode, cursor, end, trial, vector(run, ode, SPARE))


@inlined
def _lift(dips: int, start: Lanes, piece: Floats, stride: int, tolerance: Lanes, weight: Lanes) -> Lanes:
    """Raises pieces above zero. Gives 1 where that is within their error, or the share of the step to try instead."""
    c1, c2, c3, c4 = load(piece), load(piece + stride), load(piece + 2 * stride), load(piece + 3 * stride)
    b1, b2, b3 = start + 0.25 * c1, start + 0.5 * c1 + _SIXTH * c2, start + 0.75 * c1 + 0.5 * c2 + 0.25 * c3
    b4 = _end_value(start, piece, stride)
    inner, margin = smaller(smaller(b1, b2), b3), MARGIN * larger(larger(larger(start, b1), larger(b2, b3)), b4)
    lifted = dips & less(smaller(inner, b4), margin)
    d1, d2 = larger(b1, margin) - start, larger(b2, margin) - start
    d3, d4 = larger(b3, margin) - start, larger(b4, margin) - start
    store(piece, select(lifted, 4.0 * d1, c1))
    store(piece + stride, select(lifted, 6.0 * (d2 - 2.0 * d1), c2))
    store(piece + 2 * stride, select(lifted, 4.0 * (d3 - 3.0 * d2 + 3.0 * d1), c3))
    store(piece + 3 * stride, select(lifted, d4 - 4.0 * d3 + 6.0 * d2 - 4.0 * d1, c4))
    share = select(lifted & less(inner * weight, -_DENSE_ALLOWANCE), 0.5, spread(1.0))
    # One that is not heading for zero is not running out: its error swings, and a little less is enough.
    least = select(less(start + 0.5 * c1, 0.0), 0.1, spread(0.5))
    return select(lifted & less(b4, 0.0 - tolerance - margin), larger(0.9 * start / (start - b4), least), share)


@native
def _lift_all(run: Run, ode: Ode, accurate: int) -> Lanes:
    y, pieces, stride = vector(run, ode, START), vector(run, ode, PIECE), ode.stride
    tolerances, weights, slopes = vector(run, ode, TOLERANCES), vector(run, ode, WEIGHTS), vector(run, ode, SPARE)
    share = spread(1.0)
    for i in range(0, stride, LANES):
        start, piece = load(y + i), pieces + i
        # A slope that is 0 / 0 there, as in the Goldman current, is no reason to stop at zero.
        is_driven_below = less(_end_value(start, piece, stride), 0.0) & ~at_most(0.0, load(slopes + i))
        dips = accurate & _may_dip(start, piece, stride) & ~is_driven_below & less(load(ode.is_tally + i), 1.0)
        if dips:
            share = smaller(share, _lift(dips, start, piece, stride, load(tolerances + i), load(weights + i)))
    if ode.lanes > 1:
        return share
    least = 1.0
    for k in range(LANES):
        least = smaller(least, lane(share, k))
    return spread(least)


@native
def keep_signs(run: Run, ode: Ode, cursor: OdeCursor, end: Lanes, accurate: int) -> Lanes:
    """Lifts the pieces that go below zero by error. Gives 1 if they may stand, or the share of the step to try.

    Only the lanes in the mask `accurate` are looked at.
    """
    y, pieces, dipping, crossing = vector(run, ode, START), vector(run, ode, PIECE), 0, 0
    for i in range(0, ode.stride, LANES):
        dips = accurate & _may_dip(load(y + i), pieces + i, ode.stride)
        dipping |= dips
        crossing |= dips & less(_end_value(load(y + i), pieces + i, ode.stride), 0.0)
    if crossing:
        _find_slopes_at_zero(run, ode, cursor, end)
    return _lift_all(run, ode, accurate) if dipping else spread(1.0)
