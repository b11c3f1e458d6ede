"""Each variable's tolerances in the next step. `plan/scales.py` says why some shrink with their variables."""

from typing import Any

from sbmlabm.dynamics.runge_kutta.stages import SPARE, START, TOLERANCES, vector
from sbmlabm.dynamics.runge_kutta.structs import Ode, OdeCursor
from sbmlabm.native.lanes import as_lanes, larger, smaller
from sbmlabm.native.memory import LANES, NONE, Lanes
from sbmlabm.native.primitives import absolute, inlined, load, native, store
from sbmlabm.native.workspace import Run

LEAST_TOLERANCE = 1e-300
_TIGHTENING, _RECOVERY, _LEAST_RTOL = 0.01, 1.2, 1e-14


@inlined
def _feed(ode: Ode, shares: Any) -> None:
    for k in range(ode.link_count):
        fed, feeder = ode.links[2 * k], ode.links[2 * k + 1]
        if feeder == NONE:
            shares[fed] = larger(shares[fed], 1.0)
        else:
            shares[fed] = larger(shares[fed], shares[feeder])


@native
def _shrink_tolerances(run: Run, ode: Ode) -> None:
    y, tolerances, shares = vector(run, ode, START), vector(run, ode, TOLERANCES), vector(run, ode, SPARE)
    for i in range(0, ode.stride, LANES):
        store(shares + i, absolute(load(y + i)) * load(ode.inverse + i))
    if ode.lanes == 1:
        _feed(ode, shares)
    else:
        _feed(ode, as_lanes(shares))
    for i in range(0, ode.stride, LANES):
        size = larger(absolute(load(y + i)), larger(load(shares + i) * load(ode.fed + i), load(ode.deepest + i)))
        store(tolerances + i, smaller(load(tolerances + i), run.program.atol * size + LEAST_TOLERANCE))


@inlined
def set_tolerances(run: Run, ode: Ode, shrink: Lanes) -> None:
    tolerances, atol = vector(run, ode, TOLERANCES), run.program.atol * shrink
    for i in range(0, ode.stride, LANES):
        store(tolerances + i, atol * load(ode.scales + i) + LEAST_TOLERANCE)
    if ode.shrinking:
        _shrink_tolerances(run, ode)


@inlined
def tighten_rtol(cursor: OdeCursor) -> None:
    """For the layer before a pole, as in `(1 - x) / (K + 1 - x)`, which may be thinner than `rtol`."""
    cursor.rtol = smaller(cursor.rtol, larger(_TIGHTENING * cursor.rtol, _LEAST_RTOL))


@inlined
def relax_rtol(run: Run, cursor: OdeCursor) -> None:
    cursor.rtol = smaller(_RECOVERY * cursor.rtol, run.program.rtol)


@native
def loosen_tolerances(run: Run, ode: Ode, cursor: OdeCursor) -> None:
    """Judges each variable by the most that it is likely to become, for a step that cannot be made shorter."""
    tolerances = vector(run, ode, TOLERANCES)
    for i in range(ode.size):
        tolerances[i] = larger(tolerances[i], cursor.rtol * ode.most[i])
