"""The choice of each attempt's size, and of the explicit or the stiff method. It is made for one agent at a time."""

from sbmlabm.dynamics.pieces import shortest_step
from sbmlabm.dynamics.runge_kutta import rosenbrock
from sbmlabm.dynamics.runge_kutta.stages import SLOPE, START, vector
from sbmlabm.dynamics.runge_kutta.structs import Ode, OdeCursor, Trial
from sbmlabm.dynamics.runge_kutta.tolerances import relax_rtol
from sbmlabm.native.basics import elapsed, larger, smaller, span
from sbmlabm.native.primitives import bits, from_bits, inlined, native
from sbmlabm.native.workspace import Run

STEPS_TO_CONVINCE, _STEPS_WORTH_CHANGING = 6, 30
STIFF_ABOVE, _MILD_BELOW, _UNSTABLE_ABOVE = 1.2, 0.6, 3.3  # step size times the fastest rate of relaxation
MOST_GROWTH = 6.0  # from one step to the next
_VANISHING, _MOST_SETBACKS = 1e-10, 500  # a share of the time so far; rejections of steps that are no longer
_FIFTH_ROOT = int(1.2 * (1023 - 0.045) * 2**52)


@inlined
def _factor(error: float) -> float:
    """0.9 error^(-1/5), to within 4%: a float's bits are nearly its logarithm. For NaN it is nearly 0."""
    return 0.9 * from_bits(_FIFTH_ROOT - bits(abs(error)) // 5)


@inlined
def begin(run: Run, trial: Trial, cursor: OdeCursor, t: float, limit: float) -> None:
    """Steps may be too short to move a large, slow variable over a threshold at all. Then a longer one is forced."""
    relax_rtol(run, cursor)
    vanishing = _VANISHING * elapsed(run, t)
    if cursor.step_size > MOST_GROWTH**2 * vanishing:
        cursor.setbacks = 0
    trial.shortest = larger(shortest_step(run, t), vanishing if cursor.setbacks > _MOST_SETBACKS else 0.0)
    trial.cursor, trial.t, trial.limit, trial.wanted, trial.growth = cursor, t, limit, cursor.step_size, MOST_GROWTH
    trial.unstable = 0.0


@native
def _first_size(run: Run, ode: Ode, lane: int, t: float) -> float:
    """A hundredth of the time in which some variable would change by its own size."""
    y, slope, size = vector(run, ode, START), vector(run, ode, SLOPE), span(run, t)
    for i in range(lane, ode.size * ode.lanes, ode.lanes):
        if slope[i] != 0:
            size = smaller(size, (abs(y[i]) + ode.most[i]) / abs(slope[i]))
    return 0.01 * size


@inlined
def aim(run: Run, ode: Ode, lane: int, trial: Trial) -> None:
    """Sets the end of the next attempt, which has been prepared."""
    wanted = trial.wanted if trial.wanted > 0 else _first_size(run, ode, lane, trial.t)
    trial.wanted = wanted = larger(wanted, trial.shortest)
    trial.end = trial.limit if trial.t + 1.01 * wanted >= trial.limit else trial.t + wanted


@inlined
def allowed_share(error: float, by_signs: float) -> float:
    """1 if an attempt may stand, or the share of it to try instead."""
    return by_signs if error <= 1 else larger(_factor(error), 0.1)


@inlined
def shorten(trial: Trial, share: float, stiffness: float) -> None:
    """The step that stands in the end may be too short to show the stiffness that held it back."""
    if stiffness > _UNSTABLE_ABOVE and not trial.cursor.stiffness > 0:
        trial.unstable = stiffness
    trial.wanted, trial.growth = (trial.end - trial.t) * share, 1.0
    trial.cursor.setbacks += 1


@inlined
def _weigh_stiffness(run: Run, ode: Ode, cursor: OdeCursor, stiffness: float, h: float) -> None:
    """The stiff method's steps have to be longer, and the wait before trying it, the more that they cost."""
    if cursor.stiffness > 0:
        mild = stiffness < _MILD_BELOW * run[ode.stiff_work].linearisation.cost
        cursor.stiffness = cursor.stiffness - 1 if mild else STEPS_TO_CONVINCE
    elif not stiffness > STIFF_ABOVE:
        cursor.stiffness = smaller(cursor.stiffness + 0.25, 0.0)
    elif cursor.stiffness > -STEPS_TO_CONVINCE:
        cursor.stiffness -= 1
    elif elapsed(run, cursor.step_end) > _STEPS_WORTH_CHANGING * h and rosenbrock.make_room(run, ode):
        cost, so_far = run[ode.stiff_work].linearisation.cost, elapsed(run, cursor.step_end) / h
        worth = -cursor.stiffness >= STEPS_TO_CONVINCE * cost and so_far > _STEPS_WORTH_CHANGING * cost
        cursor.stiffness = STEPS_TO_CONVINCE if worth else cursor.stiffness - 1


@inlined
def accept(run: Run, ode: Ode, trial: Trial, error: float, stiffness: float) -> None:
    """Ends the step, and sets the size and the method of the next."""
    cursor, h, factor = trial.cursor, trial.end - trial.t, _factor(error)
    cursor.step_end, cursor.step_size = trial.end, smaller(h * smaller(factor, trial.growth), 4 * span(run, trial.t))
    if h < 0.9 * trial.wanted:  # cut short by the limit, so it says little about the next
        cursor.step_size = larger(cursor.step_size, trial.wanted if factor > 1 else 0.0)
    else:
        _weigh_stiffness(run, ode, cursor, trial.unstable if trial.unstable else stiffness, h)
    if trial.t == cursor.anchor:
        was_held_back = trial.growth == 1 or cursor.opening > 0
        cursor.opening = cursor.step_size if was_held_back and factor < MOST_GROWTH else 0.0
