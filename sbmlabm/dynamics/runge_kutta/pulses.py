"""Looks between a step's stages for a pulse, window or pole that they have missed.

Interval bounds say where there may be one. Only a point at which the piece fails its equations counts as proof.
"""

from sbmlabm.dynamics.runge_kutta import rosenbrock
from sbmlabm.dynamics.runge_kutta.stages import SPARE, find_residual, is_finite, norm, times_of, vector
from sbmlabm.dynamics.runge_kutta.structs import Ode, OdeCursor
from sbmlabm.native.basics import INF, larger, smaller, spend
from sbmlabm.native.memory import Lanes
from sbmlabm.native.primitives import lane, native, spread, store
from sbmlabm.native.workspace import Run

_RESIDUAL_ALLOWANCE = 30.0  # in tolerances over the whole step
_FINEST, _BLIND = 1e-13, 1 / 16  # shares of the step: the shortest stretch looked into, and the same without bounds
_POLE = 1e-9  # the same at a pole, where one that is removable gives only rounding errors
_PATIENCE = 200  # stretches in a row in which the bounds decide nothing, as on `x > y` where both move as one
_DECIDED = 0.01


@native
def find_doubt(run: Run, ode: Ode, cursor: OdeCursor, a: Lanes, b: Lanes) -> Lanes:
    """What samples may have missed from a to b, in tolerances. Leaves each derivative's bound in SPARE."""
    times, bounds = times_of(run, ode, a), vector(run, ode, SPARE)
    store(times + ode.lanes, b)
    ode.roughness(run, cursor, times, bounds)
    return norm(run, ode, bounds) * (b - a)


@native
def first_miss(
    run: Run, ode: Ode, cursor: OdeCursor, t: float, end: float, shortest: float, stiff: bool
) -> tuple[float, float, bool]:
    """The first stretch at whose end the cursor's piece is wrong. It is (end, end) if there is none.

    Also says whether a pole may be near.
    """
    h, spare = end - t, vector(run, ode, SPARE)
    a, width, finest, undecided, pole = t, h, larger(_FINEST * h, shortest), 0, False
    while not run.fault:
        b = end if width >= h else smaller(a + width, end)
        doubt = lane(find_doubt(run, ode, cursor, spread(a), spread(b)), 0)
        unbounded = not (doubt < INF or is_finite(ode, spare))
        pole = pole or unbounded
        undecided = 0 if doubt < _DECIDED else undecided + 1
        if undecided > _PATIENCE:
            finest = larger(finest, _BLIND * h)
        spend(run, 1 + ode.size // 8)
        if not doubt <= 1 and smaller(width, b - a) > larger(finest, _POLE * h if unbounded else 0.0):
            width = smaller(width, b - a) / 2
            continue
        if b >= end:
            break
        find_residual(run, ode, cursor, spread(t), spread(h), (b - t) / h)
        removable = pole and not is_finite(ode, spare)
        error = lane(rosenbrock.residual_error(run, ode) if stiff else h * norm(run, ode, spare), 0)
        if not (error <= _RESIDUAL_ALLOWANCE or removable):
            return a, b, pole
        a, width = b, 2 * width
    return end, end, False
