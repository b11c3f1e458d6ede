"""Each variable's tolerances in the next step. `plan/scales.py` says why some shrink with their variables."""

from sbmlabm.dynamics.runge_kutta.stages import SPARE, START, TOLERANCES, vector
from sbmlabm.dynamics.runge_kutta.structs import Ode, OdeCursor
from sbmlabm.native.basics import larger, smaller
from sbmlabm.native.memory import NONE
from sbmlabm.native.primitives import LANES, inlined, load, native, store
from sbmlabm.native.workspace import Run

LEAST_TOLERANCE = 1e-300
_TIGHTENING, _RECOVERY, _LEAST_RTOL = 0.01, 1.2, 1e-14


@native
def _shrink_tolerances(run: Run, ode: Ode) -> None:
    y, tolerances, shares = vector(run, ode, START), vector(run, ode, TOLERANCES), vector(run, ode, SPARE)
    for i in range(ode.size):
        shares[i] = abs(y[i]) * ode.sizes[i].inverse
    for k in range(ode.link_count):
        fed, feeder = ode.links[2 * k], ode.links[2 * k + 1]
        shares[fed] = larger(shares[fed], 1.0 if feeder == NONE else shares[feeder])
    for i in range(ode.size):
        size = larger(abs(y[i]), larger(shares[i] * ode.sizes[i].fed, ode.sizes[i].deepest))
        tolerances[i] = smaller(tolerances[i], run.program.atol * size + LEAST_TOLERANCE)


@inlined
def set_tolerances(run: Run, ode: Ode, cursor: OdeCursor) -> None:
    tolerances, atol = vector(run, ode, TOLERANCES), run.program.atol * cursor.shrink
    for i in range(0, ode.stride, LANES):
        store(tolerances + i, atol * load(ode.scales + i) + LEAST_TOLERANCE)
    if ode.shrinking:
        _shrink_tolerances(run, ode)
    cursor.rtol = smaller(_RECOVERY * cursor.rtol, run.program.rtol)


@inlined
def tighten_tolerances(cursor: OdeCursor) -> None:
    """For the layer before a pole, as in `(1 - x) / (K + 1 - x)`, which may be thinner than `rtol`."""
    cursor.rtol = smaller(cursor.rtol, larger(_TIGHTENING * cursor.rtol, _LEAST_RTOL))


@native
def loosen_tolerances(run: Run, ode: Ode, cursor: OdeCursor) -> None:
    """Judges each variable by the most that it is likely to become, for a step that cannot be made shorter."""
    tolerances = vector(run, ode, TOLERANCES)
    for i in range(ode.size):
        tolerances[i] = larger(tolerances[i], cursor.rtol * ode.sizes[i].most)
