"""A path as a series of segments, which end at steps, jumps, events and switches."""

from sbmlabm.dynamics.balances import restore_balances
from sbmlabm.dynamics.delays import begin_histories, limit_by_past, note_pieces
from sbmlabm.dynamics.events import execute_due_events
from sbmlabm.dynamics.pending import copy_list, next_pending
from sbmlabm.dynamics.progress import note_progress
from sbmlabm.dynamics.search import first_change
from sbmlabm.dynamics.steppers import adaptive, dispatch, roadrunner
from sbmlabm.dynamics.switches import next_switch
from sbmlabm.dynamics.thinning import arrival
from sbmlabm.native.agent_types import AgentType, Stepper
from sbmlabm.native.basics import INF, after, as_floats, before, copy, exists, smaller, span, spend
from sbmlabm.native.lanes import copy_many
from sbmlabm.native.memory import LANES, NONE
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.random import spawn
from sbmlabm.native.state import Cursor, Stream
from sbmlabm.native.workspace import Fault, Run


@inlined
def copy_cursor(run: Run, agent_type: AgentType, target: Cursor, source: Cursor) -> Cursor:
    if agent_type.events.delayed:
        own = target.pending
        copy(as_floats(target), as_floats(source), agent_type.cursor_width)
        target.pending = own
        copy_list(run, agent_type, target, source)
    elif agent_type.cursor_width >= LANES:
        copy_many(as_floats(target), as_floats(source), agent_type.cursor_width)
    else:
        copy(as_floats(target), as_floats(source), agent_type.cursor_width)
    return target


@inlined
def _next_jump(run: Run, agent_type: AgentType, cursor: Cursor, t: float, end: float) -> tuple[float, int]:
    reactions, unbounded = agent_type.reactions, Fault.UNBOUNDED_JUMPS.value
    if reactions.replayed:
        return roadrunner.next_jump(run, agent_type, cursor, t, end)
    if agent_type.stepper == Stepper.ROADRUNNER.value:
        roadrunner.audit_bound(run, agent_type, cursor, t)
    due, jump, cursor.stride = arrival(run, reactions, cursor, cursor.stream, t, end, cursor.stride, unbounded)
    return due, jump


@inlined
def step_limit(run: Run, agent_type: AgentType, cursor: Cursor) -> float:
    """How far a step from the segment's start may go."""
    t, limit = cursor.start, run[agent_type.population].horizon
    if agent_type.delays.count:
        limit = smaller(limit, limit_by_past(run, agent_type, cursor, t))
    if exists(agent_type.switches.margin):
        limit = smaller(limit, next_switch(run, agent_type.switches, cursor, t, limit))
    return limit


@inlined
def _end_segment(run: Run, agent_type: AgentType, cursor: Cursor, end: float, jump: int, thins: bool) -> None:
    """Ends it with this jump, unless an event or a thinned jump comes first."""
    t, reactions, triggers, whole = cursor.start, agent_type.reactions, agent_type.events.triggers, end
    if agent_type.events.delayed:
        end = smaller(end, next_pending(run, agent_type, cursor))
    if exists(reactions.bound) or exists(triggers.may_change):
        end = smaller(end, t + span(run, t))
    if end < whole:
        jump = NONE
    if thins and reactions.count and not (run.fault | run.without_jumps):
        due, jump = _next_jump(run, agent_type, cursor, t, end)
        end = smaller(end, due)
    if exists(triggers.margin):
        change = first_change(run, triggers, cursor, after(t), before(end))
        if change < end:
            end, jump = change, NONE
    cursor.end, cursor.jump = end, jump
    note_progress(run, t, end)


@native
def close_crossing(run: Run, agent_type: AgentType, cursor: Cursor) -> None:
    """Makes the segment from its start, with a new step unless the last one goes further."""
    end = dispatch.step(run, agent_type, cursor, cursor.start, step_limit(run, agent_type, cursor))
    if agent_type.delays.count > agent_type.delays.still and not run.fault:
        note_pieces(run, agent_type, cursor, False)
    _end_segment(run, agent_type, cursor, end, NONE, thins=True)


@inlined
def open_crossing(run: Run, agent_type: AgentType, cursor: Cursor) -> bool:
    """Does what happens at the segment's end, where the next then starts. Says whether the state jumped."""
    t = cursor.start = cursor.end
    jumped = cursor.jump != NONE
    if jumped:
        agent_type.reactions.react(run, cursor, t)
    if agent_type.balance_count and restore_balances(run, agent_type, cursor, t, True):
        jumped = True
    if agent_type.events.count and not run.fault and execute_due_events(run, agent_type, cursor, t):
        jumped = True
        adaptive.note_event(agent_type, cursor, t)
        if agent_type.reactions.replayed:
            roadrunner.forget_jumps(run, agent_type, cursor)
    return jumped


@native
def _cross_to_leap(run: Run, agent_type: AgentType, cursor: Cursor) -> bool:
    """As `cross`, where the next segment may be a leap."""
    adaptive.land(run, agent_type, cursor, cursor.end)
    jumped = open_crossing(run, agent_type, cursor)
    if run.fault:
        return jumped
    limit = step_limit(run, agent_type, cursor)
    if adaptive.take_leap(run, agent_type, cursor, cursor.start, limit):
        if agent_type.delays.count > agent_type.delays.still:
            note_pieces(run, agent_type, cursor, True)
        end, jump = adaptive.end_of_leap(agent_type, cursor, limit)
        _end_segment(run, agent_type, cursor, end, jump, thins=False)
    elif dispatch.makes_jumps(agent_type):
        cursor.jump = NONE
        cursor.end = dispatch.step(run, agent_type, cursor, cursor.start, INF)
    else:
        close_crossing(run, agent_type, cursor)
    return jumped


@native
def cross(run: Run, agent_type: AgentType, cursor: Cursor) -> bool:
    """Moves on to the next segment. Says whether the state jumped."""
    spend(run, 2)
    if adaptive.is_due(agent_type, cursor):
        return _cross_to_leap(run, agent_type, cursor)
    if dispatch.makes_jumps(agent_type):
        cursor.start = cursor.end
        cursor.end = dispatch.step(run, agent_type, cursor, cursor.start, INF)
        return True
    jumped = open_crossing(run, agent_type, cursor)
    if not run.fault:
        close_crossing(run, agent_type, cursor)
    return jumped


@native
def follow(run: Run, agent_type: AgentType, cursor: Cursor, t: float) -> None:
    """Moves on to the segment that holds t."""
    if exists(agent_type.leaps):
        while cursor.end <= t and not (run.fault | run.paused):
            if not adaptive.advance_between_leaps(run, agent_type, cursor, t):
                cross(run, agent_type, cursor)
    elif not dispatch.advance_directly(run, agent_type, cursor, t):
        while cursor.end <= t and not (run.fault | run.paused):
            cross(run, agent_type, cursor)


@inlined
def reset(run: Run, agent_type: AgentType, cursor: Cursor, parent: Stream, t: float) -> None:
    """Puts the cursor just before a new path. The old stream is not reused, since its future was looked at."""
    spawn(cursor.stream, parent)
    run.crawl = 0
    cursor.anchor, cursor.start, cursor.end, cursor.jump = t, t, t, NONE
    dispatch.start(run, agent_type, cursor, t)
    if exists(agent_type.leaps):
        adaptive.start(agent_type, cursor, t)
    if agent_type.delays.count:
        restore_balances(run, agent_type, cursor, t, False)  # fast reactions do not act before the start
        begin_histories(run, agent_type, cursor, t)
    if exists(agent_type.switches.margin):
        cursor.switch_due = t


@inlined
def restart(run: Run, agent_type: AgentType, cursor: Cursor, parent: Stream, t: float) -> None:
    """Begins a new path from the stored values."""
    reset(run, agent_type, cursor, parent, t)
    cross(run, agent_type, cursor)
