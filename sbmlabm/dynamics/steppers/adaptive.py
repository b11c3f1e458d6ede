"""Takes turns between leaps and a type's own stepper, which goes on whenever no leap is worth while.

`path` asks it before that stepper, whose contract it keeps. A leap begins by storing the state, so the
stored values are those of its start, and conditions read those. Whoever writes to any variable of a leap stores them
all, and sets its key to 0.
"""

from sbmlabm.dynamics.leaps.control import exact_bound, linearise_start, plan_leap
from sbmlabm.dynamics.leaps.scheme import leap_to
from sbmlabm.dynamics.leaps.slowing import end_slowing, forget_slowing, update_slowing
from sbmlabm.dynamics.leaps.sprints import FEWEST_JUMPS, start_sprint
from sbmlabm.dynamics.leaps.structs import ENDS, HIGHS, LOWS, Leap, Leaps, leap_of, leaps_of, row_of
from sbmlabm.dynamics.steppers import dispatch, jumps
from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import INF, after, exists, larger, smaller
from sbmlabm.native.memory import NONE
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.random import exponential, uniform
from sbmlabm.native.state import Cursor
from sbmlabm.native.workspace import Run

_MOST_PATIENCE = 128  # times the first
_OWN_STEPS_PER_SPRINT = 64  # at the same cost


@inlined
def start(agent_type: AgentType, cursor: Cursor, t: float) -> None:
    """A path begins with own steps, so one that is written to all the time never pays for a leap."""
    leap = leap_of(agent_type, cursor)
    leap.countdown = leap.patience = leaps_of(agent_type).patience
    leap.key, leap.next_size, leap.sprints_left, leap.next_jumps = 0.0, 0.0, 0, 2 * FEWEST_JUMPS
    forget_slowing(leaps_of(agent_type), leap, t)


@inlined
def note_event(agent_type: AgentType, cursor: Cursor, t: float) -> None:
    if exists(agent_type.leaps):
        forget_slowing(leaps_of(agent_type), leap_of(agent_type, cursor), t)


@inlined
def is_due(agent_type: AgentType, cursor: Cursor) -> bool:
    """Counts a segment. Says whether the next one is for this stepper to make."""
    if not exists(agent_type.leaps):
        return False
    leap = leap_of(agent_type, cursor)
    leap.countdown -= 1
    return leap.countdown < 0


@native
def land(run: Run, agent_type: AgentType, cursor: Cursor, t: float) -> None:
    """Stores the state that a leap has reached, if it ends at t."""
    leaps, leap = leaps_of(agent_type), leap_of(agent_type, cursor)
    if leap.key and t >= leap.end:
        leaps.save(run, cursor, t, row_of(leaps, leap, ENDS))
        dispatch.start(run, agent_type, cursor, t)
        leap.key = 0.0


@inlined
def _admit_end(leaps: Leaps, leap: Leap) -> bool:
    """Widens the bounds to hold the end. Says whether that is a possible state."""
    lows, highs, ends = row_of(leaps, leap, LOWS), row_of(leaps, leap, HIGHS), row_of(leaps, leap, ENDS)
    for i in range(leaps.size):
        if not abs(ends[i]) < INF or (leaps.variables[i].is_count and ends[i] < 0):
            return False
        lows[i], highs[i] = smaller(lows[i], ends[i]), larger(highs[i], ends[i])
    return True


@inlined
def _thin(run: Run, leaps: Leaps, cursor: Cursor, leap: Leap, bound: float) -> int:
    """Which exact jump the candidate at the leap's end is, if any."""
    rates, position = run[leaps.work.rates], uniform(cursor.stream) * bound
    leaps.rates(run, cursor, leap.end, row_of(leaps, leap, ENDS), rates)
    for flow in range(leaps.jumps):
        position -= 0.0 if run[leaps.work.is_leapt][flow] else rates[flow]
        if position < 0:
            return flow
    return NONE


@inlined
def _start_leap(run: Run, leaps: Leaps, cursor: Cursor, leap: Leap, t: float, limit: float, key: float) -> bool:
    if (leaps.processes and run.program.sde_step) or not plan_leap(run, leaps, cursor, leap, t, limit - t, key):
        return False
    bound = exact_bound(run, leaps)
    wait = exponential(cursor.stream) / abs(bound)
    end = limit if leap.size >= limit - t else t + leap.size
    leap.key, leap.start, leap.end, leap.jumps = key, t, larger(smaller(t + wait, end), after(t)), 0
    leap_to(run, leaps, cursor, leap, leap.end, row_of(leaps, leap, ENDS))
    if not _admit_end(leaps, leap):
        leap.key = 0.0
        return False
    leap.jump = _thin(run, leaps, cursor, leap, bound) if t + wait < end else NONE
    return True


@inlined
def _start_sprint(run: Run, leaps: Leaps, cursor: Cursor, leap: Leap, t: float, limit: float, key: float) -> bool:
    if exists(leaps.slowing.may_slow):
        update_slowing(run, leaps, cursor, leap, t, key)
    if not exists(leaps.sprints.react) or (leaps.sprints.only_slowed and not leap.slowing):
        return False
    return linearise_start(run, leaps, cursor, t) and start_sprint(run, leaps, cursor, leap, t, limit, key)


@native
def take_leap(run: Run, agent_type: AgentType, cursor: Cursor, t: float, limit: float) -> bool:
    """Starts a leap or a sprint at t, unless one is under way. If there is none, the own stepper is to go on."""
    leaps, leap = leaps_of(agent_type), leap_of(agent_type, cursor)
    leap.countdown = 0
    if leap.key:
        return True
    key = uniform(cursor.stream)
    leaps.load(run, cursor, t, run[leaps.work.start])
    if leap.sprints_left:
        leap.sprints_left -= 1
    elif not leaps.sprints.are_thinned and _start_leap(run, leaps, cursor, leap, t, limit, key):
        leap.patience = 0
        end_slowing(leaps, leap)
    else:
        leap.patience = min(max(2 * leap.patience, leaps.patience), _MOST_PATIENCE * leaps.patience)
        leap.sprints_left = 0 if leaps.sprints.are_thinned else leap.patience // _OWN_STEPS_PER_SPRINT
    if leap.key or _start_sprint(run, leaps, cursor, leap, t, limit, key):
        leaps.save(run, cursor, t, run[leaps.work.start])
        leap.jumps_to_review -= leap.jumps
        leap.patience = 0 if leaps.sprints.are_thinned else leap.patience
        return True
    end_slowing(leaps, leap)
    leap.countdown, leap.sprints_left, leap.jumps_to_review = leap.patience, 0, leap.jumps_to_review - leap.patience
    return False


@inlined
def end_of_leap(agent_type: AgentType, cursor: Cursor, limit: float) -> tuple[float, int]:
    """Its time, and the jump there."""
    leap = leap_of(agent_type, cursor)
    return (leap.end, leap.jump) if leap.end <= limit else (limit, NONE)


@inlined
def advance_between_leaps(run: Run, agent_type: AgentType, cursor: Cursor, t: float) -> bool:
    """Makes plain jumps towards t until a leap is due. Says whether there were any to make."""
    leap = leap_of(agent_type, cursor)
    if leap.countdown <= 0 or not dispatch.makes_jumps(agent_type):
        return False
    leap.countdown = jumps.advance(run, agent_type, cursor, t, leap.countdown)
    return True
