"""One attempt at a step from the vector START, by either method."""

from sbmlabm.dynamics.runge_kutta import dormand_prince, rosenbrock
from sbmlabm.dynamics.runge_kutta.signs import keep_signs
from sbmlabm.dynamics.runge_kutta.stages import SLOPE, START, find_derivatives, vector
from sbmlabm.dynamics.runge_kutta.structs import Ode, OdeCursor
from sbmlabm.dynamics.runge_kutta.tolerances import set_tolerances
from sbmlabm.native.basics import spend
from sbmlabm.native.memory import Lanes
from sbmlabm.native.primitives import at_most, native, spread
from sbmlabm.native.workspace import Run


@native
def prepare(run: Run, ode: Ode, cursor: OdeCursor, t: Lanes, shrink: Lanes, stiff: bool) -> Lanes:
    """Works out what does not depend on the step's size. Gives the stiff method's fastest rate of relaxation."""
    find_derivatives(run, ode, cursor, t, vector(run, ode, START), vector(run, ode, SLOPE))
    set_tolerances(run, ode, shrink)
    return rosenbrock.linearise(run, ode, cursor, t) if stiff else spread(0.0)


@native
def attempt(
    run: Run, ode: Ode, cursor: OdeCursor, t: Lanes, end: Lanes, rtol: Lanes, fastest: Lanes, stiff: bool
) -> tuple[Lanes, Lanes, Lanes]:
    """Gives the error, h times the fastest rate of relaxation, and the share of the step that the signs allow."""
    spend(run, 2 + ode.stride // 4)
    if stiff:
        error, stiffness = rosenbrock.attempt(run, ode, cursor, t, end - t, rtol), (end - t) * fastest
    else:
        error, stiffness = dormand_prince.attempt(run, ode, cursor, t, end - t, rtol)
    return error, stiffness, keep_signs(run, ode, cursor, end, at_most(error, 1.0))
