"""Brings all agents of a type with ODEs or a small jump network up to now, several at a time in vector lanes.

Each keeps its own stream, so its path is the one that it would take alone.
"""

from sbmlabm.dynamics.leaps.structs import leap_of
from sbmlabm.dynamics.ode_lanes import may_use_lanes
from sbmlabm.dynamics.path import cross
from sbmlabm.dynamics.progress import LONGEST_CRAWL
from sbmlabm.dynamics.steppers.jumps import LANE_CHANCE, LANE_SLOT, LANE_SOUND, LANE_WAIT, as_jumps
from sbmlabm.native.agent_types import AgentType, Stepper
from sbmlabm.native.basics import as_floats, as_ints, exists, spend
from sbmlabm.native.memory import LANES, NONE, Floats
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.random import exponential, uniform
from sbmlabm.native.state import Cursor
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import agent_at, blame, count_of, trail_of
from sbmlabm.scheduler.ode_lanes import catch_up_in_lanes

_END, _JUMP, _START, _VALUES = (Cursor.word(name) for name in ("end", "jump", "start", "stride"))


@inlined
def _cursor_in(run: Run, agent_type: AgentType, variates: Floats, lane: int) -> Cursor:
    return trail_of(agent_type, agent_at(run, agent_type, as_ints(variates)[LANE_SLOT * LANES + lane]))


@inlined
def _has_jumps_to_make(run: Run, agent_type: AgentType, slot: int) -> bool:
    """Whether the agent is behind, after any leaps that it has to take alone."""
    agent = agent_at(run, agent_type, slot)
    trail = trail_of(agent_type, agent)
    while exists(agent_type.leaps) and trail.end <= run.state.now and leap_of(agent_type, trail).countdown <= 0:
        if run.fault | run.paused:
            return False
        cross(run, agent_type, trail)
        if run.fault:
            blame(run, agent_type, agent, trail.start)
    return trail.end <= run.state.now


@native
def _load_lane(run: Run, agent_type: AgentType, lanes: Floats, variates: Floats, lane: int, slot: int) -> int:
    """Gives the lane its own agent again, or else the next from this slot on that is behind. Says where to go on."""
    count, taken = count_of(run, agent_type), as_ints(variates)[LANE_SLOT * LANES + lane]
    if taken == NONE or not _has_jumps_to_make(run, agent_type, taken):
        while slot < count and not _has_jumps_to_make(run, agent_type, slot):
            slot += 1
        taken, slot = slot if slot < count else NONE, slot + 1
    as_ints(variates)[LANE_SLOT * LANES + lane] = taken
    if taken != NONE:
        cursor = _cursor_in(run, agent_type, variates, lane)
        for word in range(_VALUES, agent_type.leap_at):
            lanes[word * LANES + lane] = as_floats(cursor)[word]
        lanes[_START * LANES + lane], lanes[_END * LANES + lane] = cursor.start, cursor.end
        lanes[_JUMP * LANES + lane] = cursor.jump
    return slot


@native
def _store_lane(run: Run, agent_type: AgentType, lanes: Floats, variates: Floats, lane: int) -> None:
    cursor = _cursor_in(run, agent_type, variates, lane)
    for word in range(_VALUES, agent_type.leap_at):
        as_floats(cursor)[word] = lanes[word * LANES + lane]
    cursor.start, cursor.end = lanes[_START * LANES + lane], lanes[_END * LANES + lane]
    cursor.jump = int(lanes[_JUMP * LANES + lane])


@native
def _stands_still(lanes: Floats) -> bool:
    """As in an explosion, which `seek` then reports."""
    still = False
    for lane in range(LANES):
        still = still or lanes[_END * LANES + lane] == lanes[_START * LANES + lane]
    return still


@native
def _jump_together(run: Run, agent_type: AgentType) -> None:
    """All agents are left for `seek` if one is about to fail."""
    jumps, count, now = as_jumps(agent_type.stepper_struct), count_of(run, agent_type), run.state.now
    if not exists(jumps.react_in_lanes) or count < LANES:
        return
    lanes, slot, steps, sound = run[jumps.lanes], 0, 0, True
    variates = lanes + agent_type.leap_at * LANES
    for lane in range(LANES):
        as_ints(variates)[LANE_SLOT * LANES + lane] = NONE
        slot = _load_lane(run, agent_type, lanes, variates, lane, slot)
    while slot <= count and sound and not (run.fault | run.paused):
        steps += 1
        if steps % LONGEST_CRAWL == 0 and _stands_still(lanes):
            break
        may_leap = 0  # a bit for each lane
        for lane in range(LANES):
            cursor = _cursor_in(run, agent_type, variates, lane)
            variates[LANE_WAIT * LANES + lane] = exponential(cursor.stream)
            variates[LANE_CHANCE * LANES + lane] = uniform(cursor.stream)
            if exists(agent_type.leaps):
                leap_of(agent_type, cursor).countdown -= 1
                may_leap |= int(leap_of(agent_type, cursor).countdown == 0) << lane
        spend(run, 2)
        if jumps.react_in_lanes(run, lanes, variates) > now or may_leap:
            for lane in range(LANES):
                sound = sound and variates[LANE_SOUND * LANES + lane] != 0
                if lanes[_END * LANES + lane] > now or (sound and may_leap >> lane & 1):
                    _store_lane(run, agent_type, lanes, variates, lane)
                    slot = _load_lane(run, agent_type, lanes, variates, lane, slot)
    for lane in range(LANES):
        if as_ints(variates)[LANE_SLOT * LANES + lane] != NONE:
            _store_lane(run, agent_type, lanes, variates, lane)


@inlined
def advance_together(run: Run, agent_type: AgentType) -> None:
    """The last few agents are left for `seek`."""
    if agent_type.stepper == Stepper.JUMPS.value:
        _jump_together(run, agent_type)
    elif may_use_lanes(agent_type):
        catch_up_in_lanes(run, agent_type)
