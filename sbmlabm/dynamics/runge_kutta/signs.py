"""Keeps a step from taking a variable below zero, unless its own equation does.

Error control does not see to that: beyond its pole, `S / (K + S)` is as smooth and as close to 1 as it was before.
A polynomial is nowhere below the least of its Bernstein coefficients, the last of which is its value at the end.
"""

from sbmlabm.dynamics.runge_kutta.stages import PIECE, SPARE, START, TOLERANCES, TRIAL, WEIGHTS, vector
from sbmlabm.dynamics.runge_kutta.structs import Ode, OdeCursor
from sbmlabm.native.basics import larger, smaller
from sbmlabm.native.memory import Floats
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.workspace import Run

MARGIN = 1e-13  # of a piece's largest value: it stays this far above zero, which rounding cannot undo
_DENSE_ALLOWANCE = 10.0


@inlined
def _end_value(start: float, piece: Floats, stride: int) -> float:
    return start + (piece[0] + (piece[stride] + (piece[2 * stride] + piece[3 * stride])))


@native
def _find_slopes_at_zero(run: Run, ode: Ode, cursor: OdeCursor, end: float) -> None:
    """Puts in SPARE the derivatives at the step's end, with the variables that have crossed zero held there."""
    y, piece, trial = vector(run, ode, START), vector(run, ode, PIECE), vector(run, ode, TRIAL)
    for i in range(ode.size):
        value = _end_value(y[i], piece + i, ode.stride)
        trial[i] = larger(value, 0.0) if y[i] >= 0 else value
    ode.derivatives(run, cursor, end, trial, vector(run, ode, SPARE))


@native
def _lift(start: float, piece: Floats, stride: int, tolerance: float, weight: float) -> float:
    """Raises a piece above zero if that is within its error. Otherwise gives the share of the step to try instead."""
    c1, c2, c3 = piece[0], piece[stride], piece[2 * stride]
    b1, b2, b3 = start + c1 / 4, start + c1 / 2 + c2 / 6, start + 3 * c1 / 4 + c2 / 2 + c3 / 4
    b4 = _end_value(start, piece, stride)
    inner, margin = smaller(smaller(b1, b2), b3), MARGIN * larger(larger(larger(start, b1), larger(b2, b3)), b4)
    if smaller(inner, b4) >= margin:
        return 1.0
    d1, d2 = larger(b1, margin) - start, larger(b2, margin) - start
    d3, d4 = larger(b3, margin) - start, larger(b4, margin) - start
    piece[0], piece[stride] = 4 * d1, 6 * (d2 - 2 * d1)
    piece[2 * stride], piece[3 * stride] = 4 * (d3 - 3 * d2 + 3 * d1), d4 - 4 * d3 + 6 * d2 - 4 * d1
    if b4 < -tolerance - margin:
        return larger(0.9 * start / (start - b4), 0.1)
    return 0.5 if inner * weight < -_DENSE_ALLOWANCE else 1.0


@native
def keep_signs(run: Run, ode: Ode, cursor: OdeCursor, end: float) -> float:
    """Lifts the pieces that go below zero by error. Gives 1 if they may stand, or the share of the step to try."""
    y, pieces, stride = vector(run, ode, START), vector(run, ode, PIECE), ode.stride
    tolerances, weights, slopes = vector(run, ode, TOLERANCES), vector(run, ode, WEIGHTS), vector(run, ode, SPARE)
    share, has_slopes = 1.0, False
    for i in range(ode.size):
        piece = pieces + i
        reach = (abs(piece[0]) + abs(piece[stride])) + (abs(piece[2 * stride]) + abs(piece[3 * stride]))
        if y[i] < 0 or reach <= 0.999 * y[i]:
            continue
        if _end_value(y[i], piece, stride) < 0:
            if not has_slopes:
                _find_slopes_at_zero(run, ode, cursor, end)
                has_slopes = True
            if slopes[i] < 0:
                continue
        share = smaller(share, _lift(y[i], piece, stride, tolerances[i], weights[i]))
    return share
