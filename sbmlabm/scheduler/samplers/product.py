"""Bounds a channel by a product of sums over agents, and draws each input by its own factor. No tuple is listed.

It starts from bounds that hold for all time. If those are infinite or wasteful it bounds each agent over a window,
then shortens the windows, and as a last resort hands the channel to `listing`.
"""

from sbmlabm.native.basics import INF, before, elapsed, exists, smaller
from sbmlabm.native.memory import NONE
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.program import Channel, Sampler
from sbmlabm.native.random import uniform
from sbmlabm.native.state import ProductState
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import agent_at, count_of, pick_slot, slot_of
from sbmlabm.scheduler.queues import has_windows
from sbmlabm.scheduler.samplers import listing
from sbmlabm.scheduler.trees import draw_handle, draw_pair, leaf
from sbmlabm.scheduler.tuples import clear_inputs, draw_partners, input_agent, is_taken, rate_now
from sbmlabm.scheduler.windows import SHORTEST_FOR_SIGN, end_of_window, tighten, track, within_reason

# In rejected candidates. A step up is taken only once rejections have cost as much as it will.
_PATIENCE, _PATIENCE_FOR_LISTING = 32, 10_000
_COST_OF_TRACKING, _REJECTIONS_PER_TRACKED_FIRING = 4, 16  # for each agent; for each firing


@inlined
def _is_timed(channel: Channel) -> bool:
    return exists(channel.product.enclose_time)


@native
def _open_window(run: Run, channel: Channel, window: float) -> None:
    """Bounds the parts of the rate that depend on time alone."""
    own, state = run[channel.state], run.state
    own.window = within_reason(run, window)
    own.window_end = end_of_window(run, own.window, INF)
    channel.product.enclose_time(run, state.now, before(own.window_end))
    state.next_expiry, state.stale = smaller(state.next_expiry, own.window_end), 1


@native
def start(run: Run, channel: Channel) -> None:
    own = run[channel.state]
    own.sampler, own.product.credit, own.product.misses, own.product.debt = Sampler.PRODUCT.value, _PATIENCE, 0, 0
    if _is_timed(channel):
        _open_window(run, channel, INF)


@inlined
def expire(run: Run, channel: Channel) -> None:
    _open_window(run, channel, 2 * run[channel.state].window)


@native
def track_inputs(run: Run, channel: Channel) -> bool:
    """Says whether there was a type left to track."""
    found = False
    for index in range(channel.rule.inputs):
        agent_type = channel.rule.members[index].type
        if channel.product.featured[index] and not run[agent_type.population].tracked:
            track(run, agent_type)
            found = True
    return found


@native
def halve_window(run: Run, channel: Channel, shortest: float) -> bool:
    """That of the parts in time alone, if it is longer than this share of the time so far. Says whether it was."""
    window = run[channel.state].window
    if _is_timed(channel) and window > shortest * elapsed(run, run.state.now):
        _open_window(run, channel, window / 2)
        return True
    return False


@inlined
def refine(run: Run, channel: Channel) -> bool:
    """Takes a cheap step towards a finite bound, and says whether there was one left."""
    return track_inputs(run, channel) or halve_window(run, channel, SHORTEST_FOR_SIGN)


@native
def tighten_all(run: Run, channel: Channel) -> None:
    for index in range(channel.rule.inputs):
        agent_type = channel.rule.members[index].type
        if channel.product.featured[index] and has_windows(run, agent_type):
            for slot in range(count_of(run, agent_type)):
                tighten(run, agent_type, agent_at(run, agent_type, slot))


@inlined
def _draw_tuple(run: Run, channel: Channel) -> float:
    """Draws the participants, and gives the product of their bounds. That is 0 if an agent was drawn twice."""
    rule, product, bound, first, second = channel.rule, channel.product, 1.0, NONE, NONE
    clear_inputs(run, rule)
    if product.pair != NONE:
        agent_type = rule.members[product.first].type
        tree = run[agent_type.population].bounds
        first, second = draw_pair(tree, agent_type.features.columns, product.pair, run.state.stream)
    for index in range(rule.inputs):
        agent_type, column = rule.members[index].type, product.columns[index]
        if column == NONE:
            continue
        population = run[agent_type.population]
        if population.tracked:
            handle = first if index == product.first else second
            if index != product.first and index != product.second:
                handle = draw_handle(population.bounds, column, 1, run.state.stream)
            run.participants[index].slot = slot_of(run, agent_type, handle)
            bound *= leaf(population.bounds, handle)[column]
        else:
            run.participants[index].slot = pick_slot(run, agent_type)
            bound *= run[agent_type.features.ceilings][column]
        if is_taken(run, rule, index):
            bound = 0.0
    draw_partners(run, rule)
    return bound


@native
def tighten_inputs(run: Run, channel: Channel) -> None:
    """Halves the windows that the participants' bound came from."""
    rule = channel.rule
    for index in range(rule.inputs):
        if channel.product.featured[index]:
            tighten(run, rule.members[index].type, input_agent(run, rule, index))
    if _is_timed(channel):
        _open_window(run, channel, run[channel.state].window / 2)


@inlined
def note_acceptance(own: ProductState) -> None:
    own.credit, own.misses = min(own.credit + 3, _PATIENCE), 0
    own.debt = max(own.debt - _REJECTIONS_PER_TRACKED_FIRING, 0)


@inlined
def note_rejection(own: ProductState) -> bool:
    """Says whether there have been too many of late."""
    own.credit, own.misses, own.debt = own.credit - 1, own.misses + 1, own.debt + 1
    return own.credit < 0


@native
def _learn_from_rejection(run: Run, channel: Channel) -> None:
    rule, own, tuples = channel.rule, run[channel.state].product, 1.0
    own.credit = 0
    if own.debt > _PATIENCE + _COST_OF_TRACKING * run.state.living and track_inputs(run, channel):
        return
    for index in range(rule.inputs):
        tuples *= count_of(run, rule.members[index].type)
    tighten_inputs(run, channel)
    if own.misses > _COST_OF_TRACKING * tuples + _PATIENCE_FOR_LISTING and rule.inputs > 1:
        listing.start(run, channel)


@inlined
def propose(run: Run, channel: Channel) -> bool:
    bound, own = _draw_tuple(run, channel), run[channel.state].product
    if bound:
        bound *= channel.product.unit(run, run.state.now)
        if uniform(run.state.stream) * bound < rate_now(run, channel, bound):
            note_acceptance(own)
            return not run.fault
    if note_rejection(own) and not run.fault:
        _learn_from_rejection(run, channel)
    return False
