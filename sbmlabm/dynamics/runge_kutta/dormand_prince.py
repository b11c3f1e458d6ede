"""The explicit 5(4) pair of Dormand and Prince (1980), with Shampine's (1986) dense output."""

from sbmlabm.dynamics.runge_kutta.stages import (
    PIECE,
    SLOPE,
    SPARE,
    STAGES,
    START,
    TRIAL,
    copy_vector,
    find_derivatives,
    mix,
    norm,
    set_dense_output,
    set_weights,
    vector,
)
from sbmlabm.dynamics.runge_kutta.structs import Ode, OdeCursor
from sbmlabm.native.memory import LANES, Lanes
from sbmlabm.native.primitives import inlined, load, native, store
from sbmlabm.native.workspace import Run

A2 = (1 / 5,)
A3 = (3 / 40, 9 / 40)
A4 = (44 / 45, -56 / 15, 32 / 9)
A5 = (19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729)
A6 = (9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656)
A7 = (35 / 384, 0.0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84)
ERROR = (71 / 57600, 0.0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40)
_DENSE = (
    *(-12715105075 / 11282082432, 0.0, 87487479700 / 32700410799, -10690763975 / 1880347072),
    *(701980252875 / 199316789632, -1453857185 / 822651844, 69997945 / 29380423),
)


@inlined
def _stage(run: Run, ode: Ode, cursor: OdeCursor, t: Lanes, h: Lanes, row: tuple[float, ...]) -> None:
    stride, stages, trial, y = ode.stride, vector(run, ode, STAGES), vector(run, ode, TRIAL), vector(run, ode, START)
    for i in range(0, stride, LANES):
        store(trial + i, load(y + i) + h * mix(stages + i, stride, row))
    find_derivatives(run, ode, cursor, t, trial, stages + len(row) * stride)


@native
def attempt(run: Run, ode: Ode, cursor: OdeCursor, t: Lanes, h: Lanes, rtol: Lanes) -> tuple[Lanes, Lanes]:
    """Leaves the step's polynomial in the vectors. Gives its error, and h times the fastest rate of relaxation."""
    stride, stages = ode.stride, vector(run, ode, STAGES)
    trial, spare = vector(run, ode, TRIAL), vector(run, ode, SPARE)
    copy_vector(ode, stages, vector(run, ode, SLOPE))
    _stage(run, ode, cursor, t + 1 / 5 * h, h, A2)
    _stage(run, ode, cursor, t + 3 / 10 * h, h, A3)
    _stage(run, ode, cursor, t + 4 / 5 * h, h, A4)
    _stage(run, ode, cursor, t + 8 / 9 * h, h, A5)
    _stage(run, ode, cursor, t + h, h, A6)
    copy_vector(ode, spare, trial)
    _stage(run, ode, cursor, t + h, h, A7)
    set_weights(run, ode, rtol, trial)
    # The last two stages are at one time, so they give a difference quotient (Hairer and Wanner II, IV.2).
    slope_gap, error, piece = stages + 7 * stride, trial, vector(run, ode, PIECE)
    for i in range(0, stride, LANES):
        store(spare + i, load(spare + i) - load(trial + i))
        store(slope_gap + i, load(stages + (6 * stride + i)) - load(stages + (5 * stride + i)))
        set_dense_output(piece + i, stages + i, stride, h, h * mix(stages + i, stride, A7), _DENSE)
        store(error + i, h * mix(stages + i, stride, ERROR))
    return norm(run, ode, error), h * norm(run, ode, slope_gap) / norm(run, ode, spare)
