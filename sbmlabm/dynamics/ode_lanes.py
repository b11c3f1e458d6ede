"""Takes several agents of one type into their next segments at once, each with its ODE step in a lane of its own.

The steps are those that each would take alone, to the bit. Anything rare in one is left to `steppers.ode`.
"""

from sbmlabm.dynamics.path import close_crossing, open_crossing, step_limit
from sbmlabm.dynamics.pieces import has_room, values_of
from sbmlabm.dynamics.progress import note_progress
from sbmlabm.dynamics.runge_kutta import attempts, control
from sbmlabm.dynamics.runge_kutta.memo import remember_step
from sbmlabm.dynamics.runge_kutta.pulses import find_doubt
from sbmlabm.dynamics.runge_kutta.stages import START, vector
from sbmlabm.dynamics.runge_kutta.structs import Ode, OdeCursor, Trial
from sbmlabm.dynamics.steppers.ode import as_ode_cursor, keep_piece, moved, needs_step, stepper_of, take_step
from sbmlabm.native.agent_types import AgentType, Stepper
from sbmlabm.native.basics import as_floats, exists, spend
from sbmlabm.native.constants import adopt_parameters
from sbmlabm.native.lanes import as_lanes
from sbmlabm.native.memory import LANES, Floats
from sbmlabm.native.primitives import inlined, native, reinterpreter, select, spread
from sbmlabm.native.state import Cursor
from sbmlabm.native.workspace import Run

# The head of the cursors in lanes holds what is passed to an attempt and back, in words that equations do not read.
_T, _END, _INVERSE, _RTOL, _SHRINK = map(OdeCursor.word, ("step_start", "step_end", "step_inverse", "rtol", "shrink"))
_ERROR, _STIFFNESS, _BY_SIGNS, _DOUBT = map(OdeCursor.word, ("step_size", "stiffness", "stride", "setbacks"))
_CLOCKS = Cursor.word("start")  # the words before it say when closed forms started
_ATTEMPTS_EXPECTED = 300  # of each agent
_as_ode = reinterpreter(Ode)


@inlined
def may_use_lanes(agent_type: AgentType) -> bool:
    return (
        agent_type.stepper == Stepper.ODE.value
        and exists(stepper_of(agent_type).widen)
        and not exists(agent_type.leaps)
    )


@native
def has_lanes(run: Run, agent_type: AgentType, agents: int) -> bool:
    """Has the equations compiled for lanes, once that seems worth while for so many agents."""
    stepper = stepper_of(agent_type)
    work = run[stepper.lanes_work]
    expected = work.attempts + _ATTEMPTS_EXPECTED * agents
    if not exists(work.ode) and expected > 1.5 * work.asked_at:
        work.asked_at, work.ode = expected, _as_ode(stepper.widen(expected))
    return exists(work.ode)


@inlined
def _cursors(run: Run, ode: Ode) -> Floats:
    """Word k of the cursor in lane l is word `k * LANES + l`. Its values and piece are the vectors from START on."""
    return vector(run, ode, START) + -ode.gap


@inlined
def _load_words(lanes: Floats, words: Floats, first: int, end: int) -> None:
    for k in range(first, end):
        lanes[k * LANES] = words[k]


@native
def enter_lane(run: Run, agent_type: AgentType, ode: Ode, lane: int, cursor: Cursor) -> bool:
    """Begins to move the cursor on to its next segment. Says whether that needs a step. If not, it is done."""
    spend(run, 2)
    open_crossing(run, agent_type, cursor)
    if run.fault:
        return False
    t, limit, values_at = cursor.start, step_limit(run, agent_type, cursor), agent_type.solved.values_at
    if not needs_step(run, agent_type, cursor, t, limit):
        close_crossing(run, agent_type, cursor)
        return False
    control.begin(run, run[ode.trials][lane], as_ode_cursor(cursor), t, limit)
    lanes = _cursors(run, ode) + lane
    run[stepper_of(agent_type).lanes_work].moving &= ~(1 << lane)
    _load_words(lanes, as_floats(cursor), 0, _CLOCKS)
    _load_words(lanes, as_floats(cursor), values_at, values_at + ode.size)
    _load_words(lanes, as_floats(cursor), values_at + 5 * ode.size, agent_type.cursor_width)
    lanes[_T * LANES], lanes[_RTOL * LANES] = t, as_ode_cursor(cursor).rtol
    lanes[_SHRINK * LANES] = as_ode_cursor(cursor).shrink
    return True


@inlined
def _move_starts(run: Run, ode: Ode, moving: int) -> None:
    head, y, n = as_lanes(_cursors(run, ode)), as_lanes(vector(run, ode, START)), ode.size
    share = (head[_END] - head[_T]) * head[_INVERSE]
    for i in range(n):
        y[i] = select(moving, moved(y[i], y[n + i], y[2 * n + i], y[3 * n + i], y[4 * n + i], share), y[i])
    head[_T] = select(moving, head[_END], head[_T])


@native
def attempt_steps(run: Run, agent_type: AgentType, ode: Ode, busy: int, stiff: bool) -> None:
    """Makes one attempt in each lane of the mask `busy`."""
    work, words = run[stepper_of(agent_type).lanes_work], _cursors(run, ode)
    cursors, head = as_ode_cursor(words), as_lanes(words)
    if work.moving:
        _move_starts(run, ode, work.moving)
        work.moving = 0
    t = head[_T]
    fastest = attempts.prepare(run, ode, cursors, t, head[_SHRINK], stiff)
    for lane in range(LANES):
        if busy >> lane & 1:
            control.aim(run, ode, lane, run[ode.trials][lane])
            words[_END * LANES + lane] = run[ode.trials][lane].end
    end = head[_END]
    error, stiffness, by_signs = attempts.attempt(run, ode, cursors, t, end, head[_RTOL], fastest, stiff)
    head[_ERROR], head[_STIFFNESS], head[_BY_SIGNS], head[_INVERSE] = error, stiffness, by_signs, 1.0 / (end - t)
    head[_DOUBT] = find_doubt(run, ode, cursors, t, end) if exists(ode.roughness) else spread(0.0)


@inlined
def _goes_straight_on(run: Run, agent_type: AgentType, trial: Trial, stiff: bool, until: float) -> bool:
    """Whether another step by the same method is all that comes next."""
    is_plain = not (agent_type.events.count | agent_type.reactions.count)
    same = (trial.cursor.stiffness > 0) == stiff
    return is_plain and same and trial.end <= until and has_room(run, trial.end, trial.limit)


@inlined
def conclude_attempt(run: Run, agent_type: AgentType, ode: Ode, lane: int, stiff: bool, until: float) -> bool:
    """Says whether the lane's cursor is on a new segment. It may pass over those that end by `until`, unseen."""
    stepper, trial, words = stepper_of(agent_type), run[ode.trials][lane], _cursors(run, ode) + lane
    cursor, error = trial.cursor, words[_ERROR * LANES]
    share = control.allowed_share(error, words[_BY_SIGNS * LANES])
    if share < 1 and trial.wanted > trial.shortest:
        control.shorten(trial, share, words[_STIFFNESS * LANES])
        return False
    stands = share == 1 and words[_DOUBT * LANES] <= 1
    if stands:
        control.accept(run, stepper, trial, error, words[_STIFFNESS * LANES])
        if not run.fault and _goes_straight_on(run, agent_type, trial, stiff, until):
            note_progress(run, trial.t, trial.end)
            cursor.start, cursor.memo = trial.end, 0
            control.begin(run, trial, cursor, trial.end, trial.limit)
            words[_RTOL * LANES] = cursor.rtol
            run[stepper.lanes_work].moving |= 1 << lane
            return False
    adopt_parameters(run, trial.slot)
    y, start = values_of(agent_type, cursor), vector(run, ode, START) + lane
    for i in range(ode.size):
        y[i] = start[i * LANES]
    cursor.step_start = trial.t
    if stands:
        keep_piece(run, ode, lane, trial, y)
    else:
        take_step(run, stepper, trial, y)
    if cursor.memo:
        remember_step(run, agent_type, stepper, cursor)
    if not run.fault:
        close_crossing(run, agent_type, cursor)
    return True
