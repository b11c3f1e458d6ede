"""Takes the tissue's steps, and those of its patches, as they come due."""

from sbmlabm.dynamics.pieces import shortest_step
from sbmlabm.dynamics.runge_kutta.stages import mix
from sbmlabm.native.basics import INF, larger, smaller
from sbmlabm.native.memory import LANES, NONE
from sbmlabm.native.primitives import absolute, at_most, load, native, spread, store
from sbmlabm.native.tissue import Pace
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import agent_at, slot_of
from sbmlabm.scheduler.samplers.listing import is_listed
from sbmlabm.scheduler.samplers.tuple_bounds import horizon_of
from sbmlabm.scheduler.tissue.agents import STRAYING, hold_still, look_for_stray, matters, queue_agent
from sbmlabm.scheduler.tissue.courses import shown_of
from sbmlabm.scheduler.tissue.groups import (
    ERRORS,
    STAGES,
    START,
    TRIAL,
    by_site,
    entry_at,
    gather_all,
    gather_patch,
    group_of,
    of_term,
    part_at,
    vector,
)
from sbmlabm.scheduler.tissue.handing import hand_out, hand_over
from sbmlabm.scheduler.tissue.keeping import keep_step
from sbmlabm.scheduler.tissue.pace import review, take_step
from sbmlabm.scheduler.tissue.patches import disturb, end_at, grow, set_end
from sbmlabm.scheduler.tissue.rates import find_terms
from sbmlabm.scheduler.tissue.tiles import (
    FLOOR,
    block_at,
    layer_of,
    patch_at,
    place_of,
    site_of_agent,
    sort_blocks,
    tile_at,
    tissue_state,
    tolerance,
    value_of,
)
from sbmlabm.scheduler.trees import clear_queue, first_due, first_handle

_COST_OF_A_PATCH, _COST_OF_A_SITE = 1000.0, 100.0  # beside its steps


@native
def _leave_to_patches(run: Run) -> None:
    """The sites whose errors are too large."""
    group, errors = group_of(run), by_site(run, ERRORS)
    for index in range(group.entries.count):
        entry = entry_at(group, index)
        failed = entry.mask & ~at_most(load(errors + entry.tile * LANES), 1.0)
        for lane in range(LANES if failed else 0):
            if failed >> lane & 1:
                disturb(run, entry.tile * LANES + lane)
                for place in range(entry.first, entry.end):
                    part = part_at(group, place)
                    hold_still(layer_of(run, part.type), block_at(run, part.block), lane)
                    part.doubts &= ~failed


@native
def _finish(run: Run, pace: Pace, end: float, is_stiff: bool) -> None:
    pace.start, pace.length = run.state.now, end - run.state.now
    keep_step(run, end, is_stiff)


@native
def _step_all(run: Run) -> None:
    own, group, now = tissue_state(run), group_of(run), run.state.now
    review(run, own.pace)
    own.window, own.between_samples, group.spent = smaller(own.pace.size, own.pace.most), INF, 0.0
    sort_blocks(run, group.vectors)
    if run.fault or not gather_all(run):
        return
    limit = now + larger(own.between_samples, shortest_step(run, now))
    end, is_stiff = take_step(run, own.pace, limit, now > own.start, INF)
    if run.fault:
        return
    _finish(run, own.pace, end, is_stiff)
    own.step, own.start, own.end, own.inverse = own.step + 1, now, end, 1 / (end - now)
    own.budget, own.patches.count = group.spent + group.handing, 0
    # What a firing has left owed to a medium is paid in the next step.
    own.is_seamless = int(group.is_kept != 0 and not (group.is_lifted or own.pace.is_stiff or own.fired_at == now))
    clear_queue(run, own.queue)
    if group.worst > 1:
        _leave_to_patches(run)
    hand_out(run, end)
    for index in range(run.program.channel_count):  # their windows have to end with the step
        channel = run.program.channels[index]
        if is_listed(run, channel) and horizon_of(run, channel) < INF:
            run[channel.state].listing.outdated, run.state.stale = 1, 1


@native
def _open_strays(run: Run, s: float, h: float) -> None:
    """The sites of a patch that differ too much from what those outside have taken them to do, at this share."""
    tissue, group, own, t = run.program.tissue, group_of(run), tissue_state(run), run.state.now + s * h
    trial, share = vector(group, TRIAL), spread((t - own.start) * own.inverse)
    for i in range(0, group.width, LANES):
        change = mix(vector(group, STAGES) + i, group.width + LANES, (s, s * s, s * s * s, s * s * s * s))
        store(trial + i, load(vector(group, START) + i) + change)
    find_terms(run, t, trial)
    for term in range(tissue.term_count):
        allowed, field = STRAYING * tolerance(run), tissue.terms[term].field
        if field != NONE:  # the difference leaks out all the while
            allowed /= larger(h * run[tissue.hop_rates][field] * group.degree / 2, 1.0)
        is_passed_on = field != NONE or (tissue.terms[term].is_read_near != 0 and not tissue.terms[term].is_sampled)
        for index in range(group.entries.count if is_passed_on else 0):
            entry = entry_at(group, index)
            tile, value = tile_at(run, entry.tile), load(of_term(run, term) + entry.tile * LANES)
            miss = absolute(value - value_of(shown_of(run, tile, term), LANES, share))
            tile.opened |= entry.mask & ~at_most(miss, allowed * (absolute(value) + FLOOR * run[tissue.scales][term]))


@native
def _step_patch(run: Run, index: int) -> bool:
    """Says whether that was less work than a new step for all."""
    own, group, pace, now = tissue_state(run), group_of(run), patch_at(run, index).pace, run.state.now
    group.spent, rings, end, is_stiff = _COST_OF_A_PATCH, 0, now, False
    review(run, pace)
    grow(run, index, 0)
    while not run.fault:
        if group.spent > own.budget or not gather_patch(run, index):
            return False
        size, group.spent = pace.size, group.spent + _COST_OF_A_SITE * group.parts.count
        end, is_stiff = take_step(run, pace, own.end, False, own.budget)
        if end == now:
            return False
        if run.program.tissue.has_edges:
            _open_strays(run, 0.5, end - now)
            _open_strays(run, 1.0, end - now)
        if not grow(run, index, rings + 1):
            break
        rings, pace.size = 2 * rings + 1, smaller(smaller(size, pace.size), end - now)
    own.budget -= group.spent + group.handing
    _finish(run, pace, end, is_stiff)
    set_end(run, index, end)
    hand_out(run, end)
    return True


@native
def _attend_agent(run: Run, index: int) -> None:
    """The type's first in its queue. One that only reads is there because it has moved."""
    agent_type, layer = run.program.types[index], layer_of(run, index)
    agent = agent_at(run, agent_type, slot_of(run, agent_type, first_handle(run[layer.state].queue)))
    queue_agent(run, layer, agent.handle, INF)
    if matters(layer):
        look_for_stray(run, agent_type, agent, False)
    else:
        site = site_of_agent(run, agent_type, agent)
        hand_over(run, block_at(run, place_of(run, layer, agent.handle)), site % LANES, end_at(run, site), False)


@native
def attend_tissue(run: Run) -> float:
    """Solves all that is due. Gives the time at which the next is."""
    own, now = tissue_state(run), run.state.now
    while not run.fault:
        first, due = NONE, INF
        for index in range(run.program.type_count):
            layer = layer_of(run, index)
            if layer.is_used and first_due(run[layer.state].queue) < due:
                first, due = index, first_due(run[layer.state].queue)
        if own.end <= now:
            _step_all(run)
        elif due <= now:
            _attend_agent(run, first)
        elif first_due(own.queue) > now:
            return smaller(smaller(due, first_due(own.queue)), own.end)
        elif not _step_patch(run, first_handle(own.queue)):
            own.end = now
    return now
