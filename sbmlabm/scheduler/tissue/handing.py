"""Hands the step that a group has taken to those of its agents that cannot wait until they are read."""

from sbmlabm.dynamics.path import cross, step_limit
from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import INF, as_floats, as_ints, smaller, spend
from sbmlabm.native.memory import LANES, NONE, Floats
from sbmlabm.native.primitives import inlined, native, prefetch
from sbmlabm.native.random import spawn
from sbmlabm.native.state import Agent
from sbmlabm.native.tissue import HANDLES, POWERS, Block, Part
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import blame, is_traced, slot_of, trail_of
from sbmlabm.scheduler.firing import fire_unseen
from sbmlabm.scheduler.population import go_on
from sbmlabm.scheduler.tissue.agents import agent_in, look_for_stray, matters
from sbmlabm.scheduler.tissue.courses import adopt, find_courses, join_courses
from sbmlabm.scheduler.tissue.groups import group_of, part_at
from sbmlabm.scheduler.tissue.tiles import block_at, layer_of, piece_of, set_horizons, tile_at, tissue_state, words_of
from sbmlabm.scheduler.trees import leaf, set_due

_AHEAD, _FEWEST_FETCHED = 4, 500  # parts


@native
def _give_piece(
    run: Run, agent_type: AgentType, agent: Agent, block: Block, lane: int, end: float, holds: bool
) -> None:
    """Unless it `holds`, the agent only starts from there."""
    trail, now = trail_of(agent_type, agent), run.state.now
    adopt(run, agent_type, trail, block, lane, now, end)
    if not (holds and layer_of(run, block.type).is_plain):
        spawn(trail.stream, agent.stream)
        trail.end = trail.switch_due = now
        limit = step_limit(run, agent_type, trail)
        if holds:  # a switch that has been updated has ended the piece, by way of its first values
            adopt(run, agent_type, trail, block, lane, now, end)
        trail.end, trail.step_end = now, smaller(trail.step_end, limit) if holds else now
        cross(run, agent_type, trail)
        if run.fault:
            blame(run, agent_type, agent, now)
    go_on(run, agent_type, agent)


@native
def hand_over(run: Run, block: Block, lane: int, end: float, is_doubted: bool) -> None:
    """Gives one agent the step that starts now."""
    tissue, agent_type, layer = run.program.tissue, run.program.types[block.type], layer_of(run, block.type)
    agent, own = agent_in(run, block, lane), tissue_state(run)
    find_courses(run, layer, block, block.tile * LANES + lane, run.state.now, False)
    if layer.is_watched:
        join_courses(run, layer, trail_of(agent_type, agent))
    was_own, own.is_handing = block.own >> lane & 1, 1
    if layer.adopts:
        _give_piece(run, agent_type, agent, block, lane, end, not is_doubted)
    elif layer.rule != NONE:
        amounts = run[tissue.handed] + (1 + POWERS * layer.course_count)
        for index in range(layer.tally_count if layer.is_medium else 0):
            amounts[index] = piece_of(layer, block, tissue.stores[layer.tallies[index].store].amount)[lane]
        run.participants[0].slot = slot_of(run, agent_type, agent.handle)
        fire_unseen(run, run.program.rules[layer.rule])
    own.is_handing = 0
    if matters(layer) and (is_doubted or not layer.is_plain) and not run.fault:
        block.own, own.is_rearranged = block.own | 1 << lane, 1
        look_for_stray(run, agent_type, agent, True)
    elif was_own:
        block.own &= ~(1 << lane)
        if agent.handle < run[layer.state].queue.leaves:
            set_due(run, run[layer.state].queue, agent.handle, INF)
    spend(run, 1)


@inlined
def _can_wait(run: Run, index: int) -> bool:
    agent_type, layer = run.program.types[index], layer_of(run, index)
    population = run[agent_type.population]
    is_followed = layer.is_watched | population.tracked | population.listed | population.is_summed
    return layer.is_plain != 0 and not (is_followed or is_traced(agent_type) or group_of(run).is_patch)


@inlined
def _fetch(words: Floats, count: int) -> None:
    for word in range(0, count + LANES - 1, LANES):
        prefetch(words + min(word, count - 1))


@native
def _fetch_ahead(run: Run, far: Part, near: Part) -> None:
    """Rows are in no order of sites, so what leads to them is asked for first, and some time later they are."""
    _fetch(as_floats(block_at(run, far.block)), words_of(layer_of(run, far.type)))
    block, agent_type = block_at(run, near.block), run.program.types[near.type]
    if not _can_wait(run, near.type):
        _fetch(as_floats(tile_at(run, block.tile)), tissue_state(run).tiles.width)
        for lane in range(LANES):
            if near.mask >> lane & 1:
                _fetch(as_floats(agent_in(run, block, lane)), agent_type.width)
                queue, handle = run[agent_type.population].queue, as_ints(block)[HANDLES + lane]
                prefetch(leaf(queue, min(handle, queue.leaves - 1)))


@native
def hand_out(run: Run, end: float) -> None:
    group, own = group_of(run), tissue_state(run)
    is_needed = own.has_current | group.has_doubts
    for index in range(run.program.type_count):
        is_needed |= int(layer_of(run, index).is_used != 0 and not _can_wait(run, index))
    own.has_current &= group.is_patch
    set_horizons(run, end)
    for place in range(group.parts.count if is_needed else 0):
        if group.handing and _FEWEST_FETCHED < place + 2 * _AHEAD < group.parts.count:
            _fetch_ahead(run, part_at(group, place + 2 * _AHEAD), part_at(group, place + _AHEAD))
        part = part_at(group, place)
        block, layer = block_at(run, part.block), layer_of(run, part.type)
        waiting = part.mask & ~part.doubts if _can_wait(run, part.type) else 0
        for lane in range(LANES if part.mask & (block.current | ~waiting) else 0):
            if (waiting & block.current) >> lane & 1:
                agent = agent_in(run, block, lane)
                trail_of(run.program.types[part.type], agent).end = run.state.now
                if block.own >> lane & 1 and agent.handle < run[layer.state].queue.leaves:
                    set_due(run, run[layer.state].queue, agent.handle, INF)
            elif (part.mask & ~waiting) >> lane & 1 and not run.fault:
                hand_over(run, block, lane, end, part.doubts >> lane & 1 != 0)
        block.current, block.own = block.current & ~waiting, block.own & ~waiting
    set_horizons(run, own.end)
