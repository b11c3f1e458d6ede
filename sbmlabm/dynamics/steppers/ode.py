"""ODEs, for one agent. `dynamics.ode_lanes` takes the same steps for several at once."""

from typing import Any

from sbmlabm.dynamics.pieces import has_room, holds_still, start_still, values_of
from sbmlabm.dynamics.runge_kutta import attempts, control, rosenbrock
from sbmlabm.dynamics.runge_kutta.memo import knows_next_step, recall_step, remember_step
from sbmlabm.dynamics.runge_kutta.pulses import first_miss
from sbmlabm.dynamics.runge_kutta.signs import MARGIN, keep_signs
from sbmlabm.dynamics.runge_kutta.stages import PIECE, SLOPE, START, TOLERANCES, vector
from sbmlabm.dynamics.runge_kutta.structs import Ode, OdeCursor, OdeStepper, Trial
from sbmlabm.dynamics.runge_kutta.tolerances import LEAST_TOLERANCE, loosen_tolerances, tighten_rtol
from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import INF, copy, exists, fail, larger, smaller
from sbmlabm.native.lanes import ALL
from sbmlabm.native.memory import LANES, Floats
from sbmlabm.native.primitives import absolute, inlined, lane, less, load, native, reinterpreter, select, spread, store
from sbmlabm.native.state import Cursor
from sbmlabm.native.workspace import Fault, Run

_HARMLESS = 1e-4  # of a variable's size: the error allowed in a step that cannot be made shorter
_as_stepper, as_ode_cursor = reinterpreter(OdeStepper), reinterpreter(OdeCursor)


@inlined
def stepper_of(agent_type: AgentType) -> OdeStepper:
    return _as_stepper(agent_type.stepper_struct)


@native
def start(run: Run, agent_type: AgentType, cursor: Cursor, t: float) -> None:
    ode, y, largest = stepper_of(agent_type), values_of(agent_type, cursor), 0.0
    start_still(agent_type, cursor, t)
    for i in range(ode.size):
        largest = larger(abs(y[i]) / ode.scales[i], largest)
    own = as_ode_cursor(cursor)
    own.rtol, own.shrink, own.setbacks = run.program.rtol, largest if 0 < largest < 1 else 1.0, 0
    own.step_size, own.memo = smaller(own.step_size, own.opening) if own.opening else own.step_size, 0


@native
def _report_stall(run: Run, ode: Ode, y: Floats) -> None:
    slope, tolerances, worst, fastest = vector(run, ode, SLOPE), vector(run, ode, TOLERANCES), 0, -1.0
    for i in range(ode.size):
        speed = abs(slope[i]) / (tolerances[i] + run.program.rtol * abs(y[i])) if abs(slope[i]) < INF else INF
        if speed > fastest:
            worst, fastest = i, speed
    fail(run, Fault.SOLVER_STALLED.value, y[worst], worst)


@inlined
def keep_piece(run: Run, ode: Ode, index: int, trial: Trial, y: Floats) -> None:
    """Gives the cursor, whose values are `y`, the piece in the lane of that index."""
    piece, size, stride = vector(run, ode, PIECE) + index, ode.size, ode.stride
    for i in range(size):
        for power in range(4):
            y[(power + 1) * size + i] = piece[power * stride + i * ode.lanes]
    trial.cursor.step_inverse = 1 / (trial.end - trial.t)


@native
def _force_step(run: Run, ode: Ode, trial: Trial, y: Floats) -> None:
    """Takes a step that is inaccurate but cannot be made shorter, if that does little harm.

    It crosses a jump in a derivative, or a change faster than floating-point times can follow. Or it goes just past
    the end of the equations, as of `sqrt(10 - time)`, which is a fault only if the next step is needed.
    """
    cursor, t, h = trial.cursor, spread(trial.t), trial.end - trial.t
    if not rosenbrock.make_room(run, ode):
        return
    if h * lane(rosenbrock.linearise(run, ode, cursor, t), 0) > control.STIFF_ABOVE:
        cursor.stiffness = control.STEPS_TO_CONVINCE
    loosen_tolerances(run, ode, cursor)
    if not rosenbrock.attempt_euler(run, ode, cursor, t, spread(h)) * cursor.rtol <= _HARMLESS:
        _report_stall(run, ode, y)
        return
    keep_signs(run, ode, cursor, spread(trial.end), ALL)
    keep_piece(run, ode, 0, trial, y)
    cursor.step_end, cursor.step_size = trial.end, control.MOST_GROWTH * h


@native
def take_step(run: Run, ode: OdeStepper, trial: Trial, y: Floats) -> None:
    """Makes attempts until one stands."""
    cursor, t, stiff = trial.cursor, trial.t, trial.cursor.stiffness > 0
    if stiff and not rosenbrock.make_room(run, ode):
        return
    copy(vector(run, ode, START), y, ode.size)
    fastest = attempts.prepare(run, ode, cursor, spread(t), spread(cursor.shrink), stiff)
    while not run.fault:
        run[ode.lanes_work].attempts += 1
        control.aim(run, ode, 0, trial)
        end, rtol = trial.end, spread(cursor.rtol)
        error, stiffness, by_signs = attempts.attempt(run, ode, cursor, spread(t), spread(end), rtol, fastest, stiff)
        share = control.allowed_share(lane(error, 0), lane(by_signs, 0))
        if share == 1:
            keep_piece(run, ode, 0, trial, y)
            sound, missed, pole = end, end, False
            if exists(ode.roughness) and trial.wanted > trial.shortest:
                sound, missed, pole = first_miss(run, ode, cursor, t, end, trial.shortest, stiff)
            if sound == end:
                control.accept(run, ode, trial, lane(error, 0), lane(stiffness, 0))
                return
            if pole:
                tighten_rtol(cursor)
            if sound > t:
                cursor.step_end, cursor.step_size = sound, missed - sound
                return
            share = smaller((missed - t) / (end - t), 0.5)
        if trial.wanted == trial.shortest:
            _force_step(run, ode, trial, y)
            return
        control.shorten(trial, share, lane(stiffness, 0))


@inlined
def moved(start: Any, c1: Any, c2: Any, c3: Any, c4: Any, share: Any) -> Any:
    """A variable at a share of its piece. If that is within the margin that kept it above zero, it has run out."""
    value = select(less(0.0, share), start + share * (c1 + share * (c2 + share * (c3 + share * c4))), start)
    return select(less(absolute(value), 10 * MARGIN * start + LEAST_TOLERANCE), 0.0, value)


@native
def _move_start(y: Floats, n: int, share: float) -> None:
    whole = n & -LANES
    for i in range(0, whole, LANES):
        at = y + i
        store(at, moved(load(at), load(at + n), load(at + 2 * n), load(at + 3 * n), load(at + 4 * n), spread(share)))
    for i in range(whole, n):
        y[i] = moved(y[i], y[n + i], y[2 * n + i], y[3 * n + i], y[4 * n + i], share)


@inlined
def needs_step(run: Run, agent_type: AgentType, cursor: Cursor, t: float, limit: float) -> bool:
    """Whether the piece has ended, and another has to be solved for. If it has ended, the next starts at t."""
    if cursor.step_end > t:
        return False
    if knows_next_step(run, stepper_of(agent_type), as_ode_cursor(cursor)) and has_room(run, t, limit):
        recall_step(run, agent_type, stepper_of(agent_type), as_ode_cursor(cursor))
        return False
    share = (t - cursor.step_start) * cursor.step_inverse
    if share:
        _move_start(values_of(agent_type, cursor), agent_type.solved.size, share)
    cursor.step_start = t
    return not holds_still(run, cursor, t, limit)


@inlined
def step(run: Run, agent_type: AgentType, cursor: Cursor, t: float, limit: float) -> float:
    if needs_step(run, agent_type, cursor, t, limit):
        trial = run[stepper_of(agent_type).trials][0]
        control.begin(run, trial, as_ode_cursor(cursor), t, limit)
        take_step(run, stepper_of(agent_type), trial, values_of(agent_type, cursor))
        if trial.cursor.memo:
            remember_step(run, agent_type, stepper_of(agent_type), trial.cursor)
    return smaller(cursor.step_end, limit)
