"""Brings all agents of a type with ODEs or a small jump network up to now, several at a time in vector lanes.

Each keeps its own stream, so its path is the one that it would take alone.
"""

from sbmlabm.dynamics.ode_lanes import may_use_lanes
from sbmlabm.dynamics.progress import LONGEST_CRAWL
from sbmlabm.dynamics.steppers.jumps import LANE_CHANCE, LANE_SLOT, LANE_SOUND, LANE_WAIT, as_jumps
from sbmlabm.native.agent_types import AgentType, Stepper
from sbmlabm.native.basics import as_floats, as_ints, exists, spend
from sbmlabm.native.memory import LANES, NONE, Floats
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.random import exponential, uniform
from sbmlabm.native.state import Cursor
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import agent_at, count_of, trail_of
from sbmlabm.scheduler.ode_lanes import catch_up_in_lanes

_END, _JUMP, _START, _VALUES = (Cursor.word(name) for name in ("end", "jump", "start", "stride"))


@inlined
def _cursor_in(run: Run, agent_type: AgentType, variates: Floats, lane: int) -> Cursor:
    return trail_of(agent_type, agent_at(run, agent_type, as_ints(variates)[LANE_SLOT * LANES + lane]))


@native
def _load_lane(run: Run, agent_type: AgentType, lanes: Floats, variates: Floats, lane: int, slot: int) -> int:
    """Gives the lane the next agent from this slot on that is behind, and says where to go on from."""
    count = count_of(run, agent_type)
    while slot < count and trail_of(agent_type, agent_at(run, agent_type, slot)).end > run.state.now:
        slot += 1
    as_ints(variates)[LANE_SLOT * LANES + lane] = slot if slot < count else NONE
    if slot < count:
        cursor = _cursor_in(run, agent_type, variates, lane)
        for word in range(_VALUES, agent_type.cursor_width):
            lanes[word * LANES + lane] = as_floats(cursor)[word]
        lanes[_START * LANES + lane], lanes[_END * LANES + lane] = cursor.start, cursor.end
        lanes[_JUMP * LANES + lane] = cursor.jump
    return slot + 1


@native
def _store_lane(run: Run, agent_type: AgentType, lanes: Floats, variates: Floats, lane: int) -> None:
    cursor = _cursor_in(run, agent_type, variates, lane)
    for word in range(_VALUES, agent_type.cursor_width):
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
    variates = lanes + agent_type.cursor_width * LANES
    for lane in range(LANES):
        slot = _load_lane(run, agent_type, lanes, variates, lane, slot)
    while slot <= count and sound and not (run.fault | run.paused):
        steps += 1
        if steps % LONGEST_CRAWL == 0 and _stands_still(lanes):
            break
        for lane in range(LANES):
            stream = _cursor_in(run, agent_type, variates, lane).stream
            variates[LANE_WAIT * LANES + lane] = exponential(stream)
            variates[LANE_CHANCE * LANES + lane] = uniform(stream)
        spend(run, 2)
        if jumps.react_in_lanes(run, lanes, variates) > now:
            for lane in range(LANES):
                sound = sound and variates[LANE_SOUND * LANES + lane] != 0
                if lanes[_END * LANES + lane] > now:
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
