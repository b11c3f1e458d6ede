"""Adds a path's segments to its histories, and ends each where the past that it reads would change too much.

This is the method of steps: what a step's derivatives read is known before the step is taken.
"""

from sbmlabm.dynamics.forgetting import forget_if_crowded
from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import INF, after, as_floats, elapsed, fail, fill, larger, smaller
from sbmlabm.native.delays import FOR_EVER, Lag
from sbmlabm.native.history import add_entry, entry_at, number_after, number_at_time, number_near, value_at
from sbmlabm.native.memory import NONE, Array, Floats
from sbmlabm.native.primitives import inlined, native, reinterpreter
from sbmlabm.native.state import Cursor, Quartic
from sbmlabm.native.workspace import Fault, Run

_ENTRIES_PER_STEP = 4  # a step that read more could miss a narrow pulse
_STEPS_PER_LAG = 32  # of a diffusion or of leaps, whose histories lack the roughness within each step
_SHORTEST = 1e-5  # of the time so far: the step that crosses a place where a moving lag vanishes
_PRECISION = 1e-14
_JUMP, _KINK = 3.0, 2.0  # sharpness; a break comes back one lag later, less sharp by one
_SHARP_TURN = 1e3  # a change of slope counts if it moves a step's end by this many times `rtol`
_QUARTIC_WORDS = Quartic.words()
_as_quartics = reinterpreter(Array[Quartic])  # type: ignore[type-abstract]


@inlined
def _constant(run: Run, agent_type: AgentType, value: float) -> Quartic:
    room = run[agent_type.delays.work] + agent_type.delays.count
    fill(room, 0.0, _QUARTIC_WORDS)
    course = _as_quartics(room)[0]
    course.c0 = value
    return course


@native
def begin_histories(run: Run, agent_type: AgentType, cursor: Cursor, t: float) -> None:
    """For the start of a path. A fresh agent has always been as it is now."""
    delays, words, values = agent_type.delays, as_floats(cursor), run[agent_type.delays.work]
    delays.values(run, cursor, t, values)
    for index in range(delays.count):
        newest_at = delays.variables[index].newest_at
        if words[newest_at] == NONE:
            words[newest_at] = add_entry(run, float(NONE), -INF, 0.0, _constant(run, agent_type, values[index]))
    words[delays.due_at] = t


@inlined
def _before(run: Run, newest: float, t: float) -> float:
    """The entry that one which starts at t follows. It replaces another that starts there."""
    entry = entry_at(run, newest)
    return entry.previous if entry.start == t and entry.previous != NONE else newest


@inlined
def _note_jumps(run: Run, agent_type: AgentType, cursor: Cursor, t: float) -> None:
    delays, words, values = agent_type.delays, as_floats(cursor), run[agent_type.delays.work]
    delays.values(run, cursor, t, values)
    for index in range(delays.still):
        newest_at, value = delays.variables[index].newest_at, values[index]
        old = entry_at(run, words[newest_at]).course.c0
        if value != old and (value == value or old == old):
            previous = _before(run, words[newest_at], t)
            words[newest_at] = add_entry(run, previous, t, _JUMP, _constant(run, agent_type, value))
            for other in range(delays.lag_count):
                lag = delays.lags[other]
                # Only a lag that had reached the end of this history has no time set at which to look again.
                if (
                    lag.newest_at == newest_at
                    and lag.drives
                    and (lag.reach_at == NONE or words[lag.reach_at] >= previous)
                ):
                    words[delays.due_at] = t


@inlined
def _sharpness(run: Run, old: Quartic, new: Quartic, t: float) -> float:
    before, now = value_at(old, t, 0.0), value_at(new, t, 0.0)
    tolerance = run.program.rtol * larger(abs(before), abs(now))
    if abs(now - before) > tolerance:
        return _JUMP
    turn = abs(value_at(new, t, 1.0) - value_at(old, t, 1.0))
    return _KINK if turn > _SHARP_TURN * tolerance * smaller(old.inverse, new.inverse) else 0.0


@native
def note_pieces(run: Run, agent_type: AgentType, cursor: Cursor, in_leap: bool) -> None:
    """For when a step or a leap has made the variables known from the segment's start."""
    delays, words, t = agent_type.delays, as_floats(cursor), cursor.start
    delays.courses(run, cursor, run[delays.work])
    for index in range(delays.still, delays.count):
        variable, new = delays.variables[index], _as_quartics(run[delays.work])[index - delays.still]
        old = entry_at(run, words[variable.newest_at]).course
        same = (old.origin, old.inverse, old.c0, old.c1) == (new.origin, new.inverse, new.c0, new.c1)
        if same and (old.c2, old.c3, old.c4) == (new.c2, new.c3, new.c4):
            continue
        previous = _before(run, words[variable.newest_at], t)
        sharpness = larger(_sharpness(run, entry_at(run, previous).course, new, t), run[delays.echo][0])
        # A piece with no room for a step has no slope, and the last one serves in its place.
        if sharpness == _JUMP or in_leap or not (agent_type.solved.size and cursor.step_inverse == 0):
            sharpness = 0.0 if variable.is_rough and sharpness < _JUMP else sharpness
            words[variable.newest_at] = add_entry(run, previous, t, sharpness, new)


@inlined
def _reach(run: Run, newest: float, number: float) -> tuple[float, float]:
    """The newest entry that a step from this one may read, and when that ends. It stops before any break."""
    depth = entry_at(run, number).depth
    reach, end = number_after(run, newest, number, _ENTRIES_PER_STEP), INF
    entry = entry_at(run, reach)
    while entry.depth > depth:
        if entry.sharpness or entry.depth == depth + _ENTRIES_PER_STEP:
            reach, end = entry.previous, entry.start
        entry = entry_at(run, entry.previous)
    return reach, end


@inlined
def _arrival(past: float, lag: float) -> float:
    """A time from which `time - lag` has reached `past`, whatever the rounding."""
    t = past + lag
    while t - lag < past:
        t = larger(after(t), t + (after(lag) - lag))
    return t


@native
def _follow_still_lag(run: Run, agent_type: AgentType, cursor: Cursor, t: float, lag: Lag, length: float) -> float:
    words, echo = as_floats(cursor), run[agent_type.delays.echo]
    number = number_near(run, words[lag.newest_at], t - length, words[lag.reach_at])
    if t - length - entry_at(run, number).start <= _PRECISION * (abs(t) + length):
        echo[0] = larger(entry_at(run, number).sharpness - 1, echo[0])
    reach, end = _reach(run, words[lag.newest_at], number)
    if reach != words[lag.reach_at] and not lag.of_moving:
        agent_type.delays.settle(run, cursor, t)
    words[lag.reach_at] = reach
    if not length > 0:
        return INF
    return _arrival(end, length) if end < INF else t + length if lag.of_moving else INF


@native
def _follow_moving_lag(run: Run, newest: float, t: float, length: float, speed: float) -> float:
    """It nears each break by Newton's method, and the solver's error control takes it across."""
    number = number_at_time(run, newest, t - length)
    end = _reach(run, newest, number)[1] if speed >= 0 else entry_at(run, number).start
    room = smaller(abs((end - (t - length)) / speed), 0.5 * length / larger(abs(speed), 1.0))
    return t + larger(room, _SHORTEST * elapsed(run, t))


@inlined
def _hold_entry(run: Run, agent_type: AgentType, cursor: Cursor, t: float, lag: Lag, length: float) -> float:
    """For a moving lag on a variable that only jumps. Gives the entry's end."""
    words = as_floats(cursor)
    newest = words[lag.newest_at]
    number = number_near(run, newest, t - length, words[lag.reach_at])
    entry = entry_at(run, number)
    if entry.start > t - length:
        fail(run, Fault.PAST_NOT_KEPT.value, t - length, 0.0)
    end = FOR_EVER if number == newest else entry_at(run, number_after(run, newest, number, 1)).start
    if number != words[lag.reach_at]:
        agent_type.delays.settle(run, cursor, t)
    words[lag.reach_at] = number
    if not lag.advances:
        words[lag.window_at], words[lag.window_at + 1] = larger(entry.start, -FOR_EVER), end
    return end


@inlined
def _time_of_reading(run: Run, agent_type: AgentType, cursor: Cursor, t: float, index: int, past: float) -> float:
    """When a lag that advances has just reached `past`, by Newton's method within a bracket."""
    delays, early, late = agent_type.delays, t, INF
    measures = run[delays.work] + 2 * delays.lag_count
    length, speed = run[delays.work][2 * index], run[delays.work][2 * index + 1]
    while after(early) < late:
        t += (past + _PRECISION / 2 * (abs(t) + length) - (t - length)) / speed
        t = t if early < t < late else early + (late - early) / 2 if late < INF else after(early)
        delays.measure(run, cursor, t, measures)
        length, speed = measures[2 * index], measures[2 * index + 1]
        early, late = (t, late) if t - length < past else (early, t)
        if 0 <= t - length - past <= _PRECISION * (abs(t) + length):
            break
    return late


@native
def _look_back(run: Run, agent_type: AgentType, cursor: Cursor, t: float) -> float:
    delays, words, due = agent_type.delays, as_floats(cursor), INF
    measures: Floats = run[delays.work]
    delays.measure(run, cursor, t, measures)
    for index in range(0 if run.fault else delays.lag_count):
        lag, length = delays.lags[index], measures[2 * index]
        if lag.moves and lag.reach_at != NONE:
            end = _hold_entry(run, agent_type, cursor, t, lag, length)
            if lag.advances and end < FOR_EVER:
                due = smaller(due, _time_of_reading(run, agent_type, cursor, t, index, end))
        elif lag.drives and lag.moves:
            due = smaller(due, _follow_moving_lag(run, words[lag.newest_at], t, length, measures[2 * index + 1]))
        elif lag.drives:
            due = smaller(due, _follow_still_lag(run, agent_type, cursor, t, lag, length))
        if lag.of_rough and (length > 0 or lag.moves):
            due = smaller(due, t + larger(length / _STEPS_PER_LAG, lag.moves * _SHORTEST * elapsed(run, t)))
    return larger(due, after(t))


@native
def limit_by_past(run: Run, agent_type: AgentType, cursor: Cursor, t: float) -> float:
    """For the start of a segment: notes what has jumped, and gives the time by which the segment has to end."""
    delays, words = agent_type.delays, as_floats(cursor)
    if run.fault:
        return INF
    forget_if_crowded(run)
    run[delays.echo][0] = 0.0
    if delays.still:
        _note_jumps(run, agent_type, cursor, t)
    if words[delays.due_at] <= t or (agent_type.solved.size and cursor.step_end <= t):
        words[delays.due_at] = _look_back(run, agent_type, cursor, t)
    return words[delays.due_at]
