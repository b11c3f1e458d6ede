"""Brings all agents of a type with ODEs or jumps up to now, several at a time: in vector lanes, or in turns.

Each keeps its own stream, so its path is the one that it would take alone.
"""

from sbmlabm.dynamics.leaps.structs import leap_of
from sbmlabm.dynamics.ode_lanes import may_use_lanes
from sbmlabm.dynamics.path import cross
from sbmlabm.dynamics.progress import LONGEST_CRAWL
from sbmlabm.dynamics.steppers.jumps import (
    LANE_CHANCE,
    LANE_DEADLINE,
    LANE_SLOT,
    LANE_SOUND,
    LANE_STREAM,
    LANE_WAIT,
    TURNS,
    as_jumps,
    matrix_of,
    pick_next,
)
from sbmlabm.native.agent_types import AgentType, Stepper
from sbmlabm.native.basics import as_floats, as_ints, exists, spend
from sbmlabm.native.constants import adopt_parameters, give_lane_constants, show_constants
from sbmlabm.native.lanes import aligned
from sbmlabm.native.memory import LANES, NEVER, NONE, Array, Floats
from sbmlabm.native.primitives import inlined, native, reinterpreter
from sbmlabm.native.random import draw_in_lanes
from sbmlabm.native.state import Cursor, Stream
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import agent_at, blame, count_of, is_traced, trail_of
from sbmlabm.scheduler.ode_lanes import catch_up_in_lanes

_END, _JUMP, _START, _VALUES = (Cursor.word(name) for name in ("end", "jump", "start", "stride"))
_as_streams = reinterpreter(Array[Stream])  # type: ignore[type-abstract]


@inlined
def _cursor_in(run: Run, agent_type: AgentType, variates: Floats, lane: int) -> Cursor:
    return trail_of(agent_type, agent_at(run, agent_type, as_ints(variates)[LANE_SLOT * LANES + lane]))


@inlined
def _has_jumps_to_make(run: Run, agent_type: AgentType, slot: int) -> bool:
    """Whether the agent is behind, after any leaps that it has to take alone."""
    agent = agent_at(run, agent_type, slot)
    trail = trail_of(agent_type, agent)
    if exists(agent_type.leaps):
        adopt_parameters(run, slot)
    while exists(agent_type.leaps) and trail.end <= run.state.now and leap_of(agent_type, trail).countdown <= 0:
        if run.fault | run.paused:
            return False
        cross(run, agent_type, trail)
        if run.fault:
            blame(run, agent_type, agent, trail.start)
    return trail.end <= run.state.now


@native
def _next_behind(run: Run, agent_type: AgentType, taken: int, slot: int) -> tuple[int, int]:
    """The agent taken if it is still behind, else the next from this slot on that is, or NONE; and where to go on."""
    count = count_of(run, agent_type)
    if taken != NONE and _has_jumps_to_make(run, agent_type, taken):
        return taken, slot
    while slot < count and not _has_jumps_to_make(run, agent_type, slot):
        slot += 1
    return slot if slot < count else NONE, slot + 1


@native
def _load_lane(
    run: Run, agent_type: AgentType, lanes: Floats, variates: Floats, lane: int, slot: int, steps: int
) -> int:
    """Gives the lane its own agent again, or else the next from this slot on that is behind. Says where to go on."""
    taken, slot = _next_behind(run, agent_type, as_ints(variates)[LANE_SLOT * LANES + lane], slot)
    as_ints(variates)[LANE_SLOT * LANES + lane] = taken
    if taken != NONE:
        give_lane_constants(run, lane, taken)
        cursor = _cursor_in(run, agent_type, variates, lane)
        for word in range(_VALUES, agent_type.leap_at):
            lanes[word * LANES + lane] = as_floats(cursor)[word]
        lanes[_START * LANES + lane], lanes[_END * LANES + lane] = cursor.start, cursor.end
        lanes[_JUMP * LANES + lane], as_ints(variates)[LANE_STREAM * LANES + lane] = cursor.jump, cursor.stream.counter
        countdown = leap_of(agent_type, cursor).countdown if exists(agent_type.leaps) else NEVER
        as_ints(variates)[LANE_DEADLINE * LANES + lane] = steps + countdown
    return slot


@native
def _store_lane(run: Run, agent_type: AgentType, lanes: Floats, variates: Floats, lane: int, steps: int) -> None:
    cursor = _cursor_in(run, agent_type, variates, lane)
    for word in range(_VALUES, agent_type.leap_at):
        as_floats(cursor)[word] = lanes[word * LANES + lane]
    cursor.start, cursor.end = lanes[_START * LANES + lane], lanes[_END * LANES + lane]
    cursor.jump, cursor.stream.counter = int(lanes[_JUMP * LANES + lane]), as_ints(variates)[LANE_STREAM * LANES + lane]
    if exists(agent_type.leaps):
        leap_of(agent_type, cursor).countdown = as_ints(variates)[LANE_DEADLINE * LANES + lane] - steps


@native
def _stands_still(lanes: Floats) -> bool:
    """As in an explosion, which `seek` then reports."""
    still = False
    for lane in range(LANES):
        still = still or lanes[_END * LANES + lane] == lanes[_START * LANES + lane]
    return still


@native
def jump_in_lanes(run: Run, agent_type: AgentType) -> bool:
    """Says whether there are lanes, and enough agents. All are left for `seek` if one is about to fail."""
    jumps, count, now = as_jumps(agent_type.stepper_struct), count_of(run, agent_type), run.state.now
    if not exists(jumps.react_in_lanes) or count < LANES:
        return False
    show_constants(run)
    lanes, slot, steps, soonest, sound = aligned(run[jumps.lanes]), 0, 0, 0, True
    variates = lanes + agent_type.leap_at * LANES
    streams, deadlines = _as_streams(variates + LANE_STREAM * LANES), as_ints(variates) + LANE_DEADLINE * LANES
    for lane in range(LANES):
        as_ints(variates)[LANE_SLOT * LANES + lane] = NONE
        slot = _load_lane(run, agent_type, lanes, variates, lane, slot, steps)
    while slot <= count and sound and not (run.fault | run.paused):
        steps += 1
        if steps % LONGEST_CRAWL == 0 and _stands_still(lanes):
            break
        draw_in_lanes(streams, variates + LANE_WAIT * LANES, variates + LANE_CHANCE * LANES)
        spend(run, 2)
        if jumps.react_in_lanes(run, lanes, variates) > now or steps >= soonest:
            soonest = NEVER
            for lane in range(LANES):
                sound = sound and variates[LANE_SOUND * LANES + lane] != 0
                if lanes[_END * LANES + lane] > now or (sound and deadlines[lane] == steps):
                    _store_lane(run, agent_type, lanes, variates, lane, steps)
                    slot = _load_lane(run, agent_type, lanes, variates, lane, slot, steps)
                soonest = min(soonest, deadlines[lane])
    for lane in range(LANES):
        if as_ints(variates)[LANE_SLOT * LANES + lane] != NONE:
            _store_lane(run, agent_type, lanes, variates, lane, steps)
    return True


@native
def _jump_in_turns(run: Run, agent_type: AgentType) -> None:
    """Each jump of a large network waits for the pick before it, so the processor is given other agents' meanwhile."""
    jumps, now, slot = as_jumps(agent_type.stepper_struct), run.state.now, 0
    slots, may_leap = run[jumps.turns], exists(agent_type.leaps)
    for turn in range(TURNS):
        slots[turn] = NONE
    while not (run.fault | run.paused):
        for turn in range(TURNS):
            cursor = trail_of(agent_type, agent_at(run, agent_type, max(slots[turn], 0)))
            if slots[turn] == NONE or cursor.end > now or (may_leap and leap_of(agent_type, cursor).countdown <= 0):
                slots[turn], slot = _next_behind(run, agent_type, slots[turn], slot)
                if slots[turn] == NONE or run.fault:
                    return
                cursor = trail_of(agent_type, agent_at(run, agent_type, slots[turn]))
                jumps.fill(run, cursor, cursor.end, matrix_of(run, jumps, 1 + turn))
                if run.fault:
                    blame(run, agent_type, agent_at(run, agent_type, slots[turn]), cursor.end)
                    return
        for move in range(2 * TURNS):
            agent = agent_at(run, agent_type, slots[move % TURNS])
            cursor, matrix = trail_of(agent_type, agent), matrix_of(run, jumps, 1 + move % TURNS)
            if move < TURNS:
                cursor.start = cursor.end
                jumps.update(run, cursor, cursor.start, matrix)
            else:
                cursor.end = pick_next(run, jumps, cursor, cursor.start, matrix)
                if may_leap:
                    leap_of(agent_type, cursor).countdown -= 1
            if run.fault:
                blame(run, agent_type, agent, cursor.start)
                return
        spend(run, TURNS)


@inlined
def gains_from_lanes(agent_type: AgentType) -> bool:
    """Whether its agents can be stepped beside those of other runs."""
    is_jumping = agent_type.stepper == Stepper.JUMPS.value
    if not agent_type.is_self_contained or (exists(agent_type.leaps) and not is_jumping):
        return False
    return exists(as_jumps(agent_type.stepper_struct).react_in_lanes) if is_jumping else may_use_lanes(agent_type)


@inlined
def advance_together(run: Run, agent_type: AgentType) -> None:
    """The last few agents are left for `seek`."""
    if agent_type.stepper == Stepper.JUMPS.value:
        jumps, count = as_jumps(agent_type.stepper_struct), count_of(run, agent_type)
        if jump_in_lanes(run, agent_type):
            return
        if exists(jumps.fill) and count >= TURNS and agent_type.lead_at == NONE and not is_traced(agent_type):
            _jump_in_turns(run, agent_type)
    elif may_use_lanes(agent_type):
        catch_up_in_lanes(run, agent_type)
