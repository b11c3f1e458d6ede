"""ODEs: the choice of each step's size, and of the explicit or the stiff method."""

from sbmlabm.dynamics.pieces import holds_still, move_start, shortest_step, start_still, values_of
from sbmlabm.dynamics.runge_kutta import dormand_prince, rosenbrock
from sbmlabm.dynamics.runge_kutta.pulses import first_miss
from sbmlabm.dynamics.runge_kutta.signs import MARGIN, keep_signs
from sbmlabm.dynamics.runge_kutta.stages import PIECE, SLOPE, START, TOLERANCES, vector
from sbmlabm.dynamics.runge_kutta.structs import Ode, OdeCursor
from sbmlabm.dynamics.runge_kutta.tolerances import (
    LEAST_TOLERANCE,
    loosen_tolerances,
    set_tolerances,
    tighten_tolerances,
)
from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import INF, copy, elapsed, exists, fail, larger, smaller, span, spend
from sbmlabm.native.memory import Floats
from sbmlabm.native.primitives import exp, inlined, log, native, reinterpreter
from sbmlabm.native.state import Cursor
from sbmlabm.native.workspace import Fault, Run

_STEPS_TO_CONVINCE, _STEPS_WORTH_CHANGING = 6, 30
_STIFF_ABOVE, _MILD_BELOW = 1.2, 0.6  # step size times the fastest rate of relaxation
_MOST_GROWTH = 6.0  # from one step to the next
_VANISHING, _MOST_SETBACKS = 1e-10, 500  # a share of the time so far; rejections of steps that are no longer
_HARMLESS = 1e-4  # of a variable's size: the error allowed in a step that cannot be made shorter
_as_ode, _as_ode_cursor = reinterpreter(Ode), reinterpreter(OdeCursor)


@native
def start(run: Run, agent_type: AgentType, cursor: Cursor, t: float) -> None:
    ode, y, largest = _as_ode(agent_type.stepper_struct), values_of(agent_type, cursor), 0.0
    start_still(agent_type, cursor, t)
    for i in range(ode.size):
        largest = larger(abs(y[i]) / ode.scales[i], largest)
    own = _as_ode_cursor(cursor)
    own.rtol, own.shrink = run.program.rtol, largest if 0 < largest < 1 else 1.0


@native
def _first_size(run: Run, ode: Ode, t: float) -> float:
    """A hundredth of the time in which some variable would change by its own size."""
    y, slope, size = vector(run, ode, START), vector(run, ode, SLOPE), span(run, t)
    for i in range(ode.size):
        if slope[i] != 0:
            size = smaller(size, (abs(y[i]) + ode.sizes[i].most) / abs(slope[i]))
    return 0.01 * size


@native
def _report_stall(run: Run, ode: Ode, y: Floats) -> None:
    slope, tolerances, worst, fastest = vector(run, ode, SLOPE), vector(run, ode, TOLERANCES), 0, -1.0
    for i in range(ode.size):
        speed = abs(slope[i]) / (tolerances[i] + run.program.rtol * abs(y[i])) if abs(slope[i]) < INF else INF
        if speed > fastest:
            worst, fastest = i, speed
    fail(run, Fault.SOLVER_STALLED.value, y[worst], worst)


@inlined
def _weigh_stiffness(run: Run, ode: Ode, cursor: OdeCursor, stiffness: float, steps_so_far: float) -> None:
    """The stiff method's steps have to be longer, and the wait before trying it, the more that they cost."""
    if cursor.stiffness > 0:
        mild = stiffness < _MILD_BELOW * run[ode.stiff_work].linearisation.cost
        cursor.stiffness = cursor.stiffness - 1 if mild else _STEPS_TO_CONVINCE
    elif not stiffness > _STIFF_ABOVE:
        cursor.stiffness = smaller(cursor.stiffness + 0.25, 0.0)
    elif cursor.stiffness > -_STEPS_TO_CONVINCE:
        cursor.stiffness -= 1
    elif steps_so_far > _STEPS_WORTH_CHANGING and rosenbrock.prepare(run, ode):
        cost = run[ode.stiff_work].linearisation.cost
        worth = -cursor.stiffness >= _STEPS_TO_CONVINCE * cost and steps_so_far > _STEPS_WORTH_CHANGING * cost
        cursor.stiffness = _STEPS_TO_CONVINCE if worth else cursor.stiffness - 1


@inlined
def _attempt(run: Run, ode: Ode, cursor: OdeCursor, t: float, h: float, fastest: float) -> tuple[float, float]:
    """By the method in use. Gives the error, and h times the fastest rate of relaxation."""
    spend(run, 2 + ode.size // 2)
    if cursor.stiffness > 0:
        return rosenbrock.attempt(run, ode, cursor, t, h), h * fastest
    return dormand_prince.attempt(run, ode, cursor, t, h)


@inlined
def _keep_piece(run: Run, ode: Ode, cursor: OdeCursor, y: Floats, h: float) -> None:
    for power in range(4):
        copy(y + (power + 1) * ode.size, vector(run, ode, PIECE + power), ode.size)
    cursor.step_inverse = 1 / h


@native
def _force_step(run: Run, ode: Ode, cursor: OdeCursor, y: Floats, t: float, end: float) -> None:
    """Takes a step that is inaccurate but cannot be made shorter, if that does little harm.

    It crosses a jump in a derivative, or a change faster than floating-point times can follow. Or it goes just past
    the end of the equations, as of `sqrt(10 - time)`, which is a fault only if the next step is needed.
    """
    h = end - t
    if not rosenbrock.prepare(run, ode):
        return
    if h * rosenbrock.linearise(run, ode, cursor, t) > _STIFF_ABOVE:
        cursor.stiffness = _STEPS_TO_CONVINCE
    loosen_tolerances(run, ode, cursor)
    if not rosenbrock.attempt_euler(run, ode, cursor, t, h) * cursor.rtol <= _HARMLESS:
        _report_stall(run, ode, y)
        return
    keep_signs(run, ode, cursor, end)
    _keep_piece(run, ode, cursor, y, h)
    cursor.step_end, cursor.step_size = end, _MOST_GROWTH * h


@inlined
def _shortest(run: Run, cursor: OdeCursor, t: float) -> float:
    """Steps may be too short to move a large, slow variable over a threshold at all. Then a longer one is forced."""
    vanishing = _VANISHING * elapsed(run, t)
    if cursor.step_size > _MOST_GROWTH**2 * vanishing:
        cursor.setbacks = 0
    return larger(shortest_step(run, t), vanishing if cursor.setbacks > _MOST_SETBACKS else 0.0)


@native
def _take_step(run: Run, ode: Ode, cursor: OdeCursor, y: Floats, t: float, limit: float) -> None:
    copy(vector(run, ode, START), y, ode.size)
    ode.derivatives(run, cursor, t, y, vector(run, ode, SLOPE))
    set_tolerances(run, ode, cursor)
    stiff = cursor.stiffness > 0
    if stiff and not rosenbrock.prepare(run, ode):
        return
    fastest = rosenbrock.linearise(run, ode, cursor, t) if stiff else 0.0
    wanted = cursor.step_size if cursor.step_size > 0 else _first_size(run, ode, t)
    shortest, growth = _shortest(run, cursor, t), _MOST_GROWTH
    while not run.fault:
        wanted = larger(wanted, shortest)
        end = limit if t + 1.01 * wanted >= limit else t + wanted
        h = end - t
        error, stiffness = _attempt(run, ode, cursor, t, h, fastest)
        factor = 0.9 * exp(-0.2 * log(error))
        share = keep_signs(run, ode, cursor, end) if error <= 1 else larger(factor, 0.1)
        if share == 1:
            _keep_piece(run, ode, cursor, y, h)
            sound, missed, pole = end, end, False
            if exists(ode.roughness) and wanted > shortest:
                sound, missed, pole = first_miss(run, ode, cursor, t, end, shortest, stiff)
            if sound == end:
                cursor.step_end, cursor.step_size = end, smaller(h * smaller(factor, growth), 4 * span(run, end))
                if h < 0.9 * wanted:  # cut short by the limit, so it says little about the next
                    cursor.step_size = larger(cursor.step_size, wanted if factor > 1 else 0.0)
                else:
                    _weigh_stiffness(run, ode, cursor, stiffness, elapsed(run, end) / h)
                return
            if pole:
                tighten_tolerances(cursor)
            if sound > t:
                cursor.step_end, cursor.step_size = sound, missed - sound
                return
            share = smaller((missed - t) / h, 0.5)
        if wanted == shortest:
            _force_step(run, ode, cursor, y, t, end)
            return
        wanted, growth = h * share, 1.0
        cursor.setbacks += 1


@inlined
def _move_start(run: Run, agent_type: AgentType, ode: Ode, cursor: Cursor, t: float) -> None:
    """A variable that the last step took to zero, within the margin that kept it above, has run out."""
    y, before = values_of(agent_type, cursor), vector(run, ode, START)
    copy(before, y, ode.size)
    move_start(agent_type, cursor, t)
    for i in range(ode.size):
        if abs(y[i]) < 10 * MARGIN * before[i] + LEAST_TOLERANCE:
            y[i] = 0.0


@inlined
def step(run: Run, agent_type: AgentType, cursor: Cursor, t: float, limit: float) -> float:
    if cursor.step_end <= t:
        ode = _as_ode(agent_type.stepper_struct)
        _move_start(run, agent_type, ode, cursor, t)
        if not holds_still(run, cursor, t, limit):
            _take_step(run, ode, _as_ode_cursor(cursor), values_of(agent_type, cursor), t, limit)
    return smaller(cursor.step_end, limit)
