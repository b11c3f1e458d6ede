"""What the Runge-Kutta methods share: their vectors, sums over stages, and the error norm.

Vectors are padded with zeros to a whole number of lanes.
"""

from typing import Any

from sbmlabm.dynamics.runge_kutta.structs import Ode, OdeCursor
from sbmlabm.native.memory import Floats
from sbmlabm.native.primitives import LANES, inlined, lane, larger_size, load, native, sqrt, store
from sbmlabm.native.workspace import Run

# The vectors of `Ode.vectors`. The stages take eight, and a piece four.
STAGES, START, SLOPE, TOLERANCES, WEIGHTS, SPARE, TRIAL, PIECE, VECTORS = 0, 8, 9, 10, 11, 12, 13, 14, 18


@inlined
def vector(run: Run, ode: Ode, index: int) -> Floats:
    return run[ode.vectors] + index * ode.stride


@inlined
def mix(stages: Floats, stride: int, weights: tuple[float, ...]) -> Any:
    """The weighted sum of the first stages."""
    total = weights[0] * load(stages)
    for stage in range(1, len(weights)):
        total = total + weights[stage] * load(stages + stage * stride)
    return total


@inlined
def set_weights(run: Run, ode: Ode, cursor: OdeCursor, new: Floats) -> None:
    old, tolerances, weights = vector(run, ode, START), vector(run, ode, TOLERANCES), vector(run, ode, WEIGHTS)
    rtol = cursor.rtol
    for i in range(0, ode.stride, LANES):
        store(weights + i, 1.0 / (load(tolerances + i) + rtol * larger_size(load(old + i), load(new + i))))


@inlined
def norm(run: Run, ode: Ode, values: Floats) -> float:
    weights = vector(run, ode, WEIGHTS)
    total = 0.0 * load(weights)
    for i in range(0, ode.stride, LANES):
        weighted = load(values + i) * load(weights + i)
        total = total + weighted * weighted
    return sqrt(((lane(total, 0) + lane(total, 1)) + (lane(total, 2) + lane(total, 3))) / ode.size)


@native
def is_finite(ode: Ode, values: Floats) -> bool:
    """A norm cannot tell, since it overflows where a tolerance is tiny."""
    total = 0.0
    for i in range(ode.size):
        total += 0.0 * values[i]
    return total == 0


@inlined
def set_piece(piece: Floats, stride: int, change: Any, q0: Any, q1: Any, q2: Any) -> None:
    """The powers of s in `s * change + s (1 - s) (q0 + q1 s + q2 s^2)`."""
    store(piece, change + q0)
    store(piece + stride, q1 - q0)
    store(piece + 2 * stride, q2 - q1)
    store(piece + 3 * stride, 0.0 - q2)


@native
def find_residual(run: Run, ode: Ode, cursor: OdeCursor, t: float, h: float, s: float) -> None:
    """Puts in SPARE by how much the derivatives exceed the piece's slopes, at the share s of the step."""
    stride, y, trial = ode.stride, vector(run, ode, START), vector(run, ode, TRIAL)
    piece, residual = vector(run, ode, PIECE), vector(run, ode, SPARE)
    for i in range(0, stride, LANES):
        store(trial + i, load(y + i) + mix(piece + i, stride, (s, s * s, s * s * s, s * s * s * s)))
    ode.derivatives(run, cursor, t + s * h, trial, residual)
    for i in range(0, stride, LANES):
        slope = mix(piece + i, stride, (1.0, 2 * s, 3 * s * s, 4 * s * s * s)) * (1 / h)
        store(residual + i, load(residual + i) - slope)
