"""Keeps the lanes of a type's ODEs filled, with agents that catch up to the present or that run ahead of it.

Their paths and firings are those that they have alone, so whether and when lanes are used leaves no trace.
"""

from sbmlabm.dynamics.ode_lanes import attempt_steps, conclude_attempt, enter_lane, has_lanes
from sbmlabm.dynamics.path import copy_cursor, cross, reset
from sbmlabm.dynamics.runge_kutta import rosenbrock
from sbmlabm.dynamics.runge_kutta.memo import begin_memo, has_memo, knows_next_step
from sbmlabm.dynamics.runge_kutta.structs import LanesWork, Ode, Trial
from sbmlabm.dynamics.steppers.ode import as_ode_cursor, stepper_of
from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import INF, as_cursor, as_ints, defer_fault, exists, fail, resize
from sbmlabm.native.constants import give_lane_constants, show_constants
from sbmlabm.native.memory import LANES, NONE
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.state import Agent, Buffer, Cursor
from sbmlabm.native.workspace import Run, Waiting
from sbmlabm.scheduler.agents import (
    agent_at,
    blame,
    count_of,
    forget_lead,
    is_traced,
    lead_of,
    seek,
    slot_of,
    take_up_lead,
    trail_of,
)
from sbmlabm.scheduler.lookahead import extend_reach, look_further, search_stretch
from sbmlabm.scheduler.queues import requeue

_FEWEST = 3  # agents that gain from lanes
_CHUNK, _GATHERED = 1024, 32  # agents that catch up together, and that run ahead together
# How far agents are taken: their trails to the present, their leads to a trigger, or scouts to the exchange step's end.
_PRESENT, _TRIGGER, _HORIZON = range(3)
_MOST_SCOUTED = 256  # segments


@inlined
def _work(run: Run, agent_type: AgentType) -> LanesWork:
    return run[stepper_of(agent_type).lanes_work]


@inlined
def _cursor_of(run: Run, agent_type: AgentType, agent: Agent, lane: int, goal: int) -> Cursor:
    if goal == _HORIZON:
        return as_cursor(run[stepper_of(agent_type).scouts] + lane * agent_type.cursor_width)
    return lead_of(agent_type, agent) if goal == _TRIGGER else trail_of(agent_type, agent)


@inlined
def _add(buffer: Buffer, value: int) -> None:
    as_ints(buffer.rows)[buffer.count] = value
    buffer.count += 1


@inlined
def _has_room(run: Run, buffer: Buffer) -> bool:
    return buffer.capacity > 0 or resize(run, buffer, _CHUNK, 1)


@native
def _search_segment(run: Run, agent_type: AgentType, agent: Agent, trial: Trial) -> bool:
    """Looks for the agent's next trigger on its lead's segment. Says whether it is to look on the next."""
    lead = lead_of(agent_type, agent)
    while trial.stretches < agent.reach and agent.watch_due <= run.until:
        if agent.watch_due >= lead.end:
            return True
        due, rule, _, is_open = search_stretch(run, agent_type, agent, lead, agent.watch_due)
        if run.fault:
            break
        agent.watch_due, agent.watch_rule = due, rule
        trial.stretches += 1
        if not is_open:
            break
    return False


@native
def _set_fault_aside(run: Run, agent_type: AgentType, slot: int, goal: int) -> None:
    """One that lies ahead is met again in its time. Otherwise the first agent's counts, as it does without lanes."""
    work = _work(run, agent_type)
    if goal == _TRIGGER:
        forget_lead(agent_type, agent_at(run, agent_type, slot))
    elif goal == _PRESENT and slot < work.failed:
        work.failed, work.fault = slot, run.fault
        work.fault_value, work.fault_detail = run.fault_value, run.fault_detail
        run.pausable = run.paused = 0
    defer_fault(run)


@native
def _send_scout(run: Run, agent_type: AgentType, slot: int, lane: int) -> None:
    """Puts the lane's scout on the last step of the agent's path that is known."""
    agent = agent_at(run, agent_type, slot)
    scout = copy_cursor(
        run, agent_type, _cursor_of(run, agent_type, agent, lane, _HORIZON), trail_of(agent_type, agent)
    )
    while knows_next_step(run, stepper_of(agent_type), as_ode_cursor(scout)) and not run.fault:
        cross(run, agent_type, scout)


@inlined
def _follow_in_lane(
    run: Run, agent_type: AgentType, ode: Ode, lane: int, stiff: bool, goal: int, is_ending: bool
) -> bool:
    """Takes the lane's agent on to its next step, and says whether it has one here. The other method's is put back."""
    work, trial = _work(run, agent_type), run[ode.trials][lane]
    agent = agent_at(run, agent_type, trial.slot)
    cursor = _cursor_of(run, agent_type, agent, lane, goal)
    while not run.fault:
        if goal == _TRIGGER:
            wants_more = _search_segment(run, agent_type, agent, trial)
        elif goal == _HORIZON:
            trial.stretches += 1
            wants_more = cursor.end < run[agent_type.population].horizon and trial.stretches < _MOST_SCOUTED
            wants_more = wants_more and has_memo(run, stepper_of(agent_type), as_ode_cursor(cursor))
        else:
            wants_more = cursor.end <= run.state.now and trial.slot < work.failed
        if is_ending or not wants_more:
            break
        if (as_ode_cursor(cursor).stiffness > 0) != stiff:
            _add(work.slots, trial.slot)
            break
        if enter_lane(run, agent_type, ode, lane, cursor):
            return True
    if run.fault:
        _set_fault_aside(run, agent_type, trial.slot, goal)
    return False


@native
def _step_by_one_method(run: Run, agent_type: AgentType, ode: Ode, stiff: bool, goal: int) -> None:
    """Empties the list of slots, but for the agents that want the other method. The last is left where it is."""
    work, taken, busy = _work(run, agent_type), 0, 0
    count, work.slots.count = work.slots.count, 0
    while not run.stopped:
        is_ending = run.paused != 0 or (taken == count and busy & (busy - 1) == 0)
        until = -INF if goal != _PRESENT or is_ending else run.state.now
        for lane in range(LANES):
            trial, is_held = run[ode.trials][lane], busy >> lane & 1 != 0
            if is_held and not (conclude_attempt(run, agent_type, ode, lane, stiff, until) or run.fault):
                continue
            busy &= ~(1 << lane)
            while (is_held or taken < count) and not run.stopped:
                if not is_held:
                    trial.slot, trial.stretches, taken = as_ints(work.slots.rows)[taken], 0, taken + 1
                    give_lane_constants(run, lane, trial.slot)
                    if goal == _HORIZON:
                        _send_scout(run, agent_type, trial.slot, lane)
                is_held = False
                if _follow_in_lane(run, agent_type, ode, lane, stiff, goal, is_ending):
                    busy |= 1 << lane
                    break
        if not busy:
            return
        attempt_steps(run, agent_type, ode, busy, stiff)


@native
def _step_all(run: Run, agent_type: AgentType, goal: int) -> None:
    work, stiff = _work(run, agent_type), False
    work.failed, work.moving = count_of(run, agent_type), 0
    if work.slots.count:
        show_constants(run)
        first = agent_at(run, agent_type, as_ints(work.slots.rows)[0])
        stiff = (
            as_ode_cursor(lead_of(agent_type, first) if goal == _TRIGGER else trail_of(agent_type, first)).stiffness > 0
        )
    while work.slots.count >= _FEWEST and not (run.stopped | run.paused):
        # A lane's step is concluded by the type's own stepper, which a new workspace has not yet readied either.
        if not stiff or (rosenbrock.make_room(run, work.ode) and rosenbrock.make_room(run, stepper_of(agent_type))):
            _step_by_one_method(run, agent_type, work.ode, stiff, goal)
        stiff = not stiff
    work.slots.count = 0


@native
def _catch_up_slots(run: Run, agent_type: AgentType, first: int, end: int) -> None:
    work = _work(run, agent_type)
    for slot in range(first, end):
        agent = agent_at(run, agent_type, slot)
        trail = trail_of(agent_type, agent)
        if trail.end <= run.state.now:
            take_up_lead(run, agent_type, agent)
            if trail.end <= run.state.now and not knows_next_step(run, stepper_of(agent_type), as_ode_cursor(trail)):
                _add(work.slots, slot)
    _step_all(run, agent_type, _PRESENT)
    for slot in range(first, end):
        if run.fault | run.paused:
            break
        agent = agent_at(run, agent_type, slot)
        if slot == work.failed:
            fail(run, work.fault, work.fault_value, work.fault_detail)
            blame(run, agent_type, agent, trail_of(agent_type, agent).start)
        else:
            seek(run, agent_type, agent)


@inlined
def _is_ready(run: Run, agent_type: AgentType, agents: int) -> bool:
    return has_lanes(run, agent_type, agents) and _has_room(run, _work(run, agent_type).slots)


@native
def _catch_up_range(run: Run, agent_type: AgentType, first: int, end: int) -> None:
    while end - first >= _FEWEST and not (run.fault | run.paused):
        if _is_ready(run, agent_type, count_of(run, agent_type) - first):
            _catch_up_slots(run, agent_type, first, min(first + _CHUNK, end))
            first += _CHUNK
        else:
            seek(run, agent_type, agent_at(run, agent_type, first))
            first += 1


@inlined
def catch_up_in_lanes(run: Run, agent_type: AgentType) -> None:
    """The last few agents may be left for `seek`."""
    if not is_traced(agent_type):
        _catch_up_range(run, agent_type, 0, count_of(run, agent_type))


@native
def restart_in_lanes(run: Run, agent_type: AgentType) -> None:
    """Begins every agent's path for an exchange step. Those that will be looked along to its end go into the memo."""
    stepper, count, horizon = stepper_of(agent_type), count_of(run, agent_type), run[agent_type.population].horizon
    is_scouted = exists(agent_type.coupled.balance) and not (agent_type.events.delayed | agent_type.reactions.count)
    for first in range(0, count, _CHUNK):
        end = min(first + _CHUNK, count)
        for slot in range(first, end):
            agent = agent_at(run, agent_type, slot)
            reset(run, agent_type, trail_of(agent_type, agent), agent.stream, run.state.now)
        _catch_up_range(run, agent_type, first, end)
        in_lanes = is_scouted and end - first >= _FEWEST and _is_ready(run, agent_type, count - first)
        for slot in range(first, end):
            if run.fault:
                break
            trail = as_ode_cursor(seek(run, agent_type, agent_at(run, agent_type, slot)))
            if trail.step_end < horizon:
                begin_memo(run, agent_type, stepper, trail)
                if in_lanes:
                    _add(_work(run, agent_type).slots, slot)
        if run.fault:
            _work(run, agent_type).slots.count = 0
            return
        _step_all(run, agent_type, _HORIZON)


@native
def step_gathered(run: Run, agent_type: AgentType, ahead: bool) -> bool:
    """For the agents of runs that are made abreast. Says whether their rows are worth having: not after a fault."""
    work, count = _work(run, agent_type), count_of(run, agent_type)
    if count < _FEWEST or not _is_ready(run, agent_type, count + run.batch.count - run.batch.finished):
        return False
    for first in range(0, count, _CHUNK):
        for slot in range(first, min(first + _CHUNK, count)):
            _add(work.slots, slot)
        _step_all(run, agent_type, _TRIGGER if ahead else _PRESENT)
        if work.failed < count:
            return False
    return True


@native
def can_run_ahead(run: Run, agent_type: AgentType, agent: Agent) -> bool:
    """Whether it is still looking for its next trigger, from a place that its lead can be given."""
    trail, lead = trail_of(agent_type, agent), lead_of(agent_type, agent)
    if agent.watch_rule != NONE:
        return False
    if not trail.start <= lead.start < INF:
        copy_cursor(run, agent_type, lead, trail)
    return agent.watch_due <= lead.end


@native
def _run_ahead_together(run: Run, agent_type: AgentType) -> None:
    """A handle that waits may be another agent's by now, or nobody's, or be left from an earlier run."""
    work = _work(run, agent_type)
    handles, gathered = as_ints(work.waiting.rows), 0
    for i in range(work.waiting.count):
        is_known = handles[i] < run[agent_type.population].slots.count
        slot = slot_of(run, agent_type, handles[i]) if is_known else count_of(run, agent_type)
        if slot < count_of(run, agent_type) and can_run_ahead(run, agent_type, agent_at(run, agent_type, slot)):
            extend_reach(run, agent_type, agent_at(run, agent_type, slot))
            _add(work.slots, slot)
            handles[gathered], gathered = handles[i], gathered + 1
    work.waiting.count = 0
    _step_all(run, agent_type, _TRIGGER)
    for i in range(gathered):
        requeue(run, agent_type, agent_at(run, agent_type, slot_of(run, agent_type, handles[i])))


@inlined
def _wait_for_others(run: Run, agent_type: AgentType, agent: Agent) -> None:
    work, is_new = _work(run, agent_type), True
    if not (_has_room(run, work.slots) and _has_room(run, work.waiting)):
        return
    for i in range(work.waiting.count):
        is_new = is_new and as_ints(work.waiting.rows)[i] != agent.handle
    if is_new:
        _add(work.waiting, agent.handle)
    if work.waiting.count == _GATHERED:
        _run_ahead_together(run, agent_type)


@native
def look_further_in_lanes(run: Run, agent_type: AgentType, agent: Agent) -> None:
    """The agent just keeps up with the present until enough others want to run ahead too, in this run or beside it."""
    reach = 1
    if run.abreast.is_turned_away:
        run.abreast.is_turned_away, reach = 0, agent.reach
    elif run.abreast.is_member:
        run.abreast.waiting, run.pause_wanted = Waiting.TO_RUN_AHEAD.value, 1
    else:
        _wait_for_others(run, agent_type, agent)
    if agent.watch_rule == NONE and agent.watch_due <= run.state.now:
        look_further(run, agent_type, agent, reach)
