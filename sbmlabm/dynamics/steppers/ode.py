"""ODEs: the choice of each step's size, and of the explicit or the stiff method."""

from sbmlabm.dynamics.pieces import holds_still, move_start, shortest_step, start_still, values_of
from sbmlabm.dynamics.runge_kutta import dormand_prince, rosenbrock
from sbmlabm.dynamics.runge_kutta.stages import PIECE, SLOPE, START, WEIGHTS, norm, set_weights, vector
from sbmlabm.dynamics.runge_kutta.structs import Ode, OdeCursor
from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import INF, copy, elapsed, fail, larger, smaller, span, spend
from sbmlabm.native.memory import Floats
from sbmlabm.native.primitives import exp, inlined, log, native, reinterpreter
from sbmlabm.native.state import Cursor
from sbmlabm.native.workspace import Fault, Run

_STEPS_TO_CONVINCE, _STEPS_WORTH_CHANGING = 6, 30
_STIFF_ABOVE, _MILD_BELOW = 1.2, 0.6  # step size times the fastest rate of relaxation
_as_ode, _as_ode_cursor = reinterpreter(Ode), reinterpreter(OdeCursor)


@native
def start(run: Run, agent_type: AgentType, cursor: Cursor, t: float) -> None:
    ode, y, largest = _as_ode(agent_type.stepper_struct), values_of(agent_type, cursor), 0.0
    start_still(agent_type, cursor, t)
    for i in range(ode.size):
        largest = larger(abs(y[i]) / ode.scales[i], largest)
    _as_ode_cursor(cursor).shrink = largest if 0 < largest < 1 else 1.0


@native
def _first_size(run: Run, ode: Ode, cursor: OdeCursor, t: float) -> float:
    y = vector(run, ode, START)
    set_weights(run, ode, cursor, y)
    size = 0.01 * larger(norm(run, ode, y), 1e3) / norm(run, ode, vector(run, ode, SLOPE))
    return smaller(larger(size, 1e-12 * span(run, t)), 1e-2 * span(run, t))


@native
def _report_stall(run: Run, ode: Ode, y: Floats) -> None:
    slope, weights, worst, fastest = vector(run, ode, SLOPE), vector(run, ode, WEIGHTS), 0, -1.0
    for i in range(ode.size):
        speed = abs(slope[i]) * weights[i] if abs(slope[i]) < INF else INF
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


@native
def _take_step(run: Run, ode: Ode, cursor: OdeCursor, y: Floats, t: float, limit: float) -> None:
    copy(vector(run, ode, START), y, ode.size)
    ode.derivatives(run, cursor, t, y, vector(run, ode, SLOPE))
    stiff = cursor.stiffness > 0
    if stiff and not rosenbrock.prepare(run, ode):
        return
    fastest = rosenbrock.linearise(run, ode, cursor, t) if stiff else 0.0
    wanted = cursor.step_size if cursor.step_size > 0 else _first_size(run, ode, cursor, t)
    shortest, growth = shortest_step(run, t), 6.0
    while True:
        wanted = larger(wanted, shortest)
        end = limit if t + 1.01 * wanted >= limit else t + wanted
        h = end - t
        spend(run, 2 + ode.size // 2)
        if stiff:
            error, stiffness = rosenbrock.attempt(run, ode, cursor, t, h), h * fastest
        else:
            error, stiffness = dormand_prince.attempt(run, ode, cursor, t, h)
        factor = 0.9 * exp(-0.2 * log(error))
        # No step resolves a jump in a derivative, so the shortest is taken if it does little harm.
        if error <= 1 or (wanted == shortest and error * run.program.rtol < 1e-4):
            break
        if wanted == shortest or run.fault:
            _report_stall(run, ode, y)
            return
        wanted, growth = h * larger(factor, 0.1), 1.0
    for power in range(4):
        copy(y + (power + 1) * ode.size, vector(run, ode, PIECE + power), ode.size)
    cursor.step_end, cursor.step_inverse = end, 1 / h
    cursor.step_size = smaller(h * smaller(factor, growth), 4 * span(run, end))
    if h < 0.9 * wanted:  # cut short by the limit, so it says little about the next
        cursor.step_size = larger(cursor.step_size, wanted if factor > 1 else 0.0)
    else:
        _weigh_stiffness(run, ode, cursor, stiffness, elapsed(run, end) / h)


@inlined
def step(run: Run, agent_type: AgentType, cursor: Cursor, t: float, limit: float) -> float:
    if cursor.step_end <= t:
        move_start(agent_type, cursor, t)
        if not holds_still(run, cursor, t, limit):
            ode, y = _as_ode(agent_type.stepper_struct), values_of(agent_type, cursor)
            _take_step(run, ode, _as_ode_cursor(cursor), y, t, limit)
    return smaller(cursor.step_end, limit)
