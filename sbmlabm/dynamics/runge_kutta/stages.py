"""What the Runge-Kutta methods share: their vectors, sums over stages, and the error norm.

The same code serves one agent and several: see `Ode`. Times, step sizes and errors are always lanes, which for one
agent are all equal. Its vectors are padded with zeros to a whole number of lanes.
"""

from typing import Any

from sbmlabm.dynamics.runge_kutta.structs import Ode, OdeCursor
from sbmlabm.native import lanes
from sbmlabm.native.memory import LANES, Floats, Lanes
from sbmlabm.native.primitives import inlined, lane, load, native, spread, square_root, store
from sbmlabm.native.workspace import Run

# The vectors of `Ode.vectors`. The stages take eight, the times two, and a piece four.
STAGES, SLOPE, TOLERANCES, WEIGHTS, SPARE, TRIAL, TIMES, START, PIECE, VECTORS = 0, 8, 9, 10, 11, 12, 13, 15, 16, 20


@inlined
def vector(run: Run, ode: Ode, index: int) -> Floats:
    return lanes.aligned(run[ode.vectors]) + (index * ode.stride + (ode.gap if index >= START else 0))


@inlined
def times_of(run: Run, ode: Ode, t: Lanes) -> Floats:
    """As generated functions take a time."""
    store(vector(run, ode, TIMES), t)
    return vector(run, ode, TIMES)


@inlined
def find_derivatives(run: Run, ode: Ode, cursor: OdeCursor, t: Lanes, y: Floats, slopes: Floats) -> None:
    ode.derivatives(run, cursor, times_of(run, ode, t), y, slopes)


@inlined
def mix(stages: Floats, stride: int, weights: tuple[float, ...]) -> Any:
    """The weighted sum of the first stages."""
    total = weights[0] * load(stages)
    for stage in range(1, len(weights)):
        total = total + weights[stage] * load(stages + stage * stride)
    return total


@inlined
def set_weights(run: Run, ode: Ode, rtol: Lanes, new: Floats) -> None:
    old, tolerances, weights = vector(run, ode, START), vector(run, ode, TOLERANCES), vector(run, ode, WEIGHTS)
    for i in range(0, ode.stride, LANES):
        store(weights + i, 1.0 / (load(tolerances + i) + rtol * lanes.larger_size(load(old + i), load(new + i))))


@inlined
def _sum_of_squares(values: Floats, weights: Floats, first: int, end: int, step: int) -> Lanes:
    total = spread(0.0)
    for i in range(first, end, step):
        weighted = load(values + i) * load(weights + i)
        total = total + weighted * weighted
    return total


@native
def norm(run: Run, ode: Ode, values: Floats) -> Lanes:
    """Both branches add in the same order: every LANES-th variable first, and then those sums."""
    weights = vector(run, ode, WEIGHTS)
    if ode.lanes == 1:
        parts, one = _sum_of_squares(values, weights, 0, ode.stride, LANES), 0.0
        for k in range(LANES):
            one += lane(parts, k)
        total = spread(one)
    else:
        total = spread(0.0)
        for first in range(0, min(ode.stride, LANES * LANES), LANES):
            total = total + _sum_of_squares(values, weights, first, ode.stride, LANES * LANES)
    return square_root(total * (1 / ode.size))


@native
def is_finite(ode: Ode, values: Floats) -> bool:
    """Of one agent. A norm cannot tell, since it overflows where a tolerance is tiny."""
    total = 0.0
    for i in range(ode.size):
        total += 0.0 * values[i]
    return total == 0


@inlined
def set_piece(piece: Floats, stride: int, change: Lanes, q0: Lanes, q1: Lanes, q2: Lanes) -> None:
    """The powers of s in `s * change + s (1 - s) (q0 + q1 s + q2 s^2)`."""
    store(piece, change + q0)
    store(piece + stride, q1 - q0)
    store(piece + 2 * stride, q2 - q1)
    store(piece + 3 * stride, 0.0 - q2)


@inlined
def set_dense_output(
    piece: Floats, stages: Floats, stride: int, h: Lanes, change: Lanes, fourth: tuple[float, ...]
) -> None:
    """Of a pair whose seventh stage is at its end, by the weights of the `fourth` power. It may replace the stages."""
    first, bulge = h * load(stages) - change, h * mix(stages, stride, fourth)
    set_piece(piece, stride, change, first, change - h * load(stages + 6 * stride) - first + bulge, 0.0 - bulge)


@native
def find_residual(run: Run, ode: Ode, cursor: OdeCursor, t: Lanes, h: Lanes, s: float) -> None:
    """Puts in SPARE by how much the derivatives exceed the piece's slopes, at the share s of the step."""
    stride, y, trial = ode.stride, vector(run, ode, START), vector(run, ode, TRIAL)
    piece, residual, inverse = vector(run, ode, PIECE), vector(run, ode, SPARE), 1.0 / h
    for i in range(0, stride, LANES):
        store(trial + i, load(y + i) + mix(piece + i, stride, (s, s * s, s * s * s, s * s * s * s)))
    find_derivatives(run, ode, cursor, t + s * h, trial, residual)
    for i in range(0, stride, LANES):
        slope = mix(piece + i, stride, (1.0, 2 * s, 3 * s * s, 4 * s * s * s)) * inverse
        store(residual + i, load(residual + i) - slope)


@inlined
def copy_vector(ode: Ode, target: Floats, source: Floats) -> None:
    for i in range(0, ode.stride, LANES):
        store(target + i, load(source + i))
