"""All channels as one stream of candidates, each of which goes to its channel's sampler."""

from sbmlabm.native.basics import INF, fail, first_reaching, smaller
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.program import Channel, Sampler
from sbmlabm.native.random import exponential, uniform
from sbmlabm.native.workspace import Fault, Run
from sbmlabm.scheduler.firing import fire
from sbmlabm.scheduler.samplers import bonds, listing, local, pairs, product
from sbmlabm.scheduler.samplers import uniform as uniform_sampler

_TIGHTENINGS = 8


@native
def start_channels(run: Run) -> None:
    if run.program.channel_count:
        run.state.choice = uniform(run.state.stream)
    for index in range(run.program.channel_count):
        channel = run.program.channels[index]
        run[channel.state].window_end = run[channel.state].listing.suspect_at = INF
        if channel.sampler == Sampler.UNIFORM.value:
            uniform_sampler.start(run, channel)
        elif channel.sampler == Sampler.PRODUCT.value:
            product.start(run, channel)
        elif channel.sampler == Sampler.LOCAL.value:
            local.start(run, channel)
        elif channel.sampler == Sampler.BONDS.value:
            bonds.start(run, channel)
        elif channel.sampler == Sampler.PAIRS.value:
            pairs.start(run, channel)
        else:
            listing.start(run, channel)


@inlined
def _expiry(run: Run, channel: Channel) -> float:
    return smaller(run[channel.state].window_end, run[channel.state].listing.suspect_at)


@native
def _find_next_expiry(run: Run) -> None:
    run.state.next_expiry = INF
    for index in range(run.program.channel_count):
        run.state.next_expiry = smaller(run.state.next_expiry, _expiry(run, run.program.channels[index]))


@native
def expire_channels(run: Run) -> None:
    for index in range(run.program.channel_count):
        channel = run.program.channels[index]
        if _expiry(run, channel) <= run.state.now:
            if listing.is_listed(run, channel):
                listing.expire(run, channel)
            else:
                product.expire(run, channel)
    _find_next_expiry(run)
    run.state.stale = 1


@inlined
def _total_bound(run: Run) -> float:
    if run.program.space.has_doubts:
        local.check_shared_parts(run)
    if run.state.listings:
        listing.update_listings(run)
        _find_next_expiry(run)
    return run.program.weigh(run, run.state.now, run[run.program.weights])


@native
def _finite_bound(run: Run) -> float:
    """Looks for better bounds while some channel has none, or may have a negative rate."""
    total, tightenings = INF, 0
    while not total < INF and not run.fault:
        index = 0
        while run[run.program.weights][index] < INF:
            index += 1
        channel = run.program.channels[index]
        if listing.is_listed(run, channel):
            fail(run, Fault.UNBOUNDED_CHANNEL.value, INF, channel.rule.index)
        elif product.refine(run, channel):
            pass
        elif bonds.is_bonded(run, channel):
            bonds.give_up(run, channel)
        elif tightenings < _TIGHTENINGS:
            tightenings += 1
            product.tighten_all(run, channel)
        elif channel.sampler == Sampler.PAIRS.value:  # it is listed already
            fail(run, Fault.UNBOUNDED_CHANNEL.value, INF, channel.rule.index)
        else:
            listing.start(run, channel)
        total = _total_bound(run)
    return total


@inlined
def _draw_candidate(run: Run) -> None:
    run.state.candidate = run.state.now + exponential(run.state.stream) / run.state.total


@inlined
def refresh_candidate(run: Run) -> None:
    """Draws the next candidate anew if the bounds may have changed."""
    if run.state.stale and run.program.channel_count:
        total = _total_bound(run)
        if not total < INF:
            total = _finite_bound(run)
        run.state.stale, run.state.total = 0, abs(total)  # a wait must not be divided by -0.0
        _draw_candidate(run)


@inlined
def _choose_channel(run: Run) -> int:
    """The choice is first made one candidate ahead, by the bounds as they are then, and seldom has to be changed.

    So the processor can go on to the firing while the new bounds are still being worked out.
    """
    state, sums, count, index = run.state, run[run.program.weights], run.program.channel_count, run.likely_channel
    position = state.choice * state.total
    if position > sums[index] or position <= sums[max(index - 1, 0)] * min(index, 1):
        index = first_reaching(sums, count, position)
    state.choice = uniform(state.stream)
    run.likely_channel = first_reaching(sums, count, state.choice * state.total)
    return index


@inlined
def try_candidate(run: Run) -> None:
    channel = run.program.channels[_choose_channel(run)]
    sampler = run[channel.state].sampler
    if sampler == Sampler.UNIFORM.value:
        accepted = uniform_sampler.propose(run, channel)
    elif sampler == Sampler.PRODUCT.value:
        accepted = product.propose(run, channel)
    elif sampler == Sampler.LOCAL.value:
        accepted = local.propose(run, channel)
    elif sampler == Sampler.BONDS.value:
        accepted = bonds.propose(run, channel)
    elif sampler == Sampler.PAIRS.value:
        accepted = pairs.propose(run, channel)
    else:
        accepted = listing.propose(run, channel)
    if accepted:
        fire(run, channel.rule)
    if not run.state.stale:
        _draw_candidate(run)
