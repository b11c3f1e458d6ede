"""Bounds a channel site by site, for a rule with `where` or a rate that reads local aggregates.

A site's bound covers all tuples whose first input is there, and is zero where there can be none, as inside a full
colony. It is raised at once when it has to be, and lowered when a candidate is rejected there. So the cost of a firing
does not grow with the population. As a last resort the channel goes to `listing`.
"""

from sbmlabm.native.basics import INF, exists, smaller, spend
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.program import Channel, Sampler
from sbmlabm.native.random import uniform
from sbmlabm.native.space import SIGN_UNSETTLED
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import FITS_IN_CACHE, count_of
from sbmlabm.scheduler.samplers import listing, product
from sbmlabm.scheduler.samplers.bins import pick_of
from sbmlabm.scheduler.samplers.fetching import fetch_ahead
from sbmlabm.scheduler.samplers.site_bins import bound_of, draw_binned_site, empty_sites, set_bound
from sbmlabm.scheduler.space.graph import edge_between, weight_of
from sbmlabm.scheduler.space.occupants import count_at, draw_occupant, occupant, residents_of, site_of_slot
from sbmlabm.scheduler.space.partners import list_local_tuples
from sbmlabm.scheduler.space.quantities import draw_site, narrow_hubs, read, read_range
from sbmlabm.scheduler.tuples import clear_inputs, is_taken, rate_now, take_tuple
from sbmlabm.scheduler.windows import COARSEST_FOR_SIGN, track

_LARGEST_BOUND = 1e280
_MOST_REFINEMENTS, _MOST_TRIED = 64, 64
_PATIENCE_FOR_LISTING, _COST_OF_LISTING = 10_000, 16  # in rejected candidates; for each agent


@inlined
def _draw_tuple(run: Run, channel: Channel, site: int, is_candidate: bool) -> float:
    """Draws the participants around a site, and gives the chance of that draw. It is 0 if there is no such tuple."""
    rule, local, stream, chance = channel.rule, channel.local, run.state.stream, 1.0
    clear_inputs(run, rule)
    for index in range(rule.inputs):
        reading = local.drawn_by[index]
        total = read(run, reading, site)
        if not total > 1 / _LARGEST_BOUND:
            return 0.0
        there = draw_site(run, reading, site, total, stream)
        pick = pick_of(run[local.state], 0, index) if is_candidate and index < 2 else uniform(stream)
        slot, share = draw_occupant(run, rule.members[index].type, there, local.columns[index], pick, stream)
        run.participants[index].slot, chance = slot, chance * (share / total)
        if reading.weighted:
            chance *= weight_of(run.program.space.graph, edge_between(run.program.space.graph, site, there))
        if is_taken(run, rule, index):
            return 0.0
    return chance


@inlined
def present_bound(run: Run, channel: Channel, site: int) -> float:
    """Leaves in `run.spare` whether the rate may be invalid."""
    local, ranges = channel.local, run[channel.local.ranges]
    run.spare[0] = 0.0
    if not count_at(run, channel.rule.members[0].type, site):
        return 0.0
    for index in range(local.reading_count):
        ranges[2 * index], ranges[2 * index + 1] = read_range(run, local.readings[index], site)
    return local.weigh(run, run.state.now, ranges, run.spare)


@native
def _narrow_hubs(run: Run, channel: Channel, site: int, patience: int) -> bool:
    narrowed = False
    for index in range(channel.local.reading_count):
        narrowed |= narrow_hubs(run, channel.local.readings[index], site, patience)
    return narrowed


@native
def _try_rate(run: Run, channel: Channel, site: int) -> bool:
    """Reads the rate of some tuple at the site, which is a fault if it is invalid. Says whether there was one."""
    found = _draw_tuple(run, channel, site, False) != 0
    if found:
        rate_now(run, channel, INF)
    return found and not run.fault


@native
def _check_rates(run: Run, channel: Channel, site: int) -> None:
    """Reads the rate of every tuple at the site, or of one if there are many."""
    rule, tuples = channel.rule, 1.0
    for index in range(rule.inputs):
        tuples *= read(run, channel.local.counts[index], site)
    if tuples > _MOST_TRIED:
        _try_rate(run, channel, site)
    for place in range(count_at(run, rule.members[0].type, site) if 0 < tuples <= _MOST_TRIED else 0):
        first, end = list_local_tuples(run, rule, 0, occupant(run, rule.members[0].type, site, place))
        for number in range(first, end):
            if not run.fault:
                take_tuple(run, rule, run[run.program.space.tuples], number)
                rate_now(run, channel, INF)


@native
def _finite_bound(run: Run, channel: Channel, site: int) -> float:
    """Looks for a better bound than an infinite one. If there is none, the channel goes to the listing."""
    _narrow_hubs(run, channel, site, 0)
    for _ in range(_MOST_REFINEMENTS):
        bound = present_bound(run, channel, site)
        if bound < _LARGEST_BOUND or run.fault:
            return bound
        if _try_rate(run, channel, site):
            product.tighten_inputs(run, channel)
    listing.start(run, channel)
    return 0.0


@native
def weigh_site(run: Run, channel: Channel, site: int) -> bool:
    """Gives the site its bound anew. Says whether that has changed."""
    bound = present_bound(run, channel, site)
    if not bound < _LARGEST_BOUND:
        bound = _finite_bound(run, channel, site)
    elif run.spare[0]:
        _check_rates(run, channel, site)
    return not run.fault and set_bound(run, channel.local, site, bound)


@native
def check_shared_parts(run: Run) -> None:
    """No site is weighed when a count or the time turns a rate negative, and a small one would draw no candidate."""
    for index in range(run.program.channel_count):
        channel, now = run.program.channels[index], run.state.now
        if not (exists(channel.local.doubt) and run[channel.state].sampler == Sampler.LOCAL.value):
            continue
        own = run[channel.local.state]
        while own.total and channel.local.doubt(run, now) == SIGN_UNSETTLED:
            if not product.halve_window(run, channel, COARSEST_FOR_SIGN):
                break
        while own.total and channel.local.doubt(run, now) and not (run.fault or listing.is_listed(run, channel)):
            site = draw_binned_site(run, channel.local)
            if not weigh_site(run, channel, site):
                _check_rates(run, channel, site)
                break


@native
def start(run: Run, channel: Channel) -> None:
    agent_type, state = channel.rule.members[0].type, run[run.program.space.state]
    had_columns, state.weighed = state.weighed, state.weighed | channel.local.bit
    for index in range(0 if had_columns else run.program.type_count):  # sites have not been told of features so far
        if (
            residents_of(run, run.program.types[index]).feature_columns
            and run[run.program.types[index].population].tracked
        ):
            track(run, run.program.types[index])
    product.start(run, channel)
    product.track_inputs(run, channel)
    run[channel.state].sampler, run.state.stale = Sampler.LOCAL.value, 1
    empty_sites(run, channel.local)
    for slot in range(count_of(run, agent_type)):
        if run.fault or listing.is_listed(run, channel):
            return
        weigh_site(run, channel, site_of_slot(run, agent_type, slot))
        spend(run, 1)


@native
def _learn_from_rejection(run: Run, channel: Channel, site: int, present: float, was_drawn: bool) -> None:
    own, is_tighter = (
        run[channel.state].product,
        run.program.space.hubs.count != 0 and _narrow_hubs(run, channel, site, 1),
    )
    if product.note_rejection(own) and was_drawn:
        own.credit = 0  # a bound that this narrows is noted as unweighed, or is lowered at a later rejection
        product.tighten_inputs(run, channel)
    if weigh_site(run, channel, site) if is_tighter else set_bound(run, channel.local, site, present):
        own.misses = 0
    elif own.misses > _PATIENCE_FOR_LISTING + _COST_OF_LISTING * run.state.living and not run.fault:
        listing.start(run, channel)


@native
def propose(run: Run, channel: Channel) -> bool:
    """The site's bound as it is now comes first, since that rejects most without fetching an agent."""
    site = draw_binned_site(run, channel.local)
    if run.state.living > FITS_IN_CACHE:
        fetch_ahead(run, channel)
    binned = bound_of(run, channel.local, site)
    present = smaller(present_bound(run, channel, site), binned)
    if present < binned and uniform(run.state.stream) * binned > present:
        set_bound(run, channel.local, site, present)
        return False
    chance = _draw_tuple(run, channel, site, True)
    if chance:
        bound = chance * present * channel.product.unit(run, run.state.now)
        if uniform(run.state.stream) * bound < rate_now(run, channel, bound):
            product.note_acceptance(run[channel.state].product)
            return not run.fault
    if not run.fault:
        _learn_from_rejection(run, channel, site, present, chance != 0)
    return False
