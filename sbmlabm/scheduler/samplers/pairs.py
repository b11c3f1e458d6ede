"""Bounds a channel pair by pair, for a rule with two inputs and `where: near` in continuous space.

An agent with a new enclosure lists those that may be within reach of it, each with a bound, in `pair_bins`. A crowded
bucket is listed as a *group*, with one bound for all its agents, so that an agent lists few however many are near.
"""

from sbmlabm.native.basics import INF, as_floats, as_ints, copy, fail, larger, smaller
from sbmlabm.native.continuum import RELIST, Found, Grid, Side
from sbmlabm.native.memory import NEVER, NONE, Floats
from sbmlabm.native.primitives import inlined, native, sqrt
from sbmlabm.native.program import Channel, Sampler
from sbmlabm.native.random import uniform
from sbmlabm.native.workspace import Fault, Run
from sbmlabm.scheduler.agents import FITS_IN_CACHE, note_of, slot_of
from sbmlabm.scheduler.continuum.enclosures import DEEPEST_CUT, relocate
from sbmlabm.scheduler.continuum.grids import bucket_at, found_of, search
from sbmlabm.scheduler.continuum.spots import (
    agent_of,
    box_of,
    charge,
    distances,
    grid_at,
    half_width,
    locate,
    spot_of,
    stamps_of,
    unsettle,
)
from sbmlabm.scheduler.queues import has_windows
from sbmlabm.scheduler.samplers import pair_bins, product
from sbmlabm.scheduler.tuples import blame_rule, rate_now
from sbmlabm.scheduler.windows import shortest_window, tighten

_FIRST_CROWD, _FOUND_WORDS = 24, Found.words()
_RARE = 1 / 32  # candidates of a pair in a window, below which looking at it costs more than it saves
_COST_OF_A_MISS, _MISSES_PER_FIRING = 0.25, 32


@inlined
def side_of(run: Run, grid: Grid, index: int) -> Side:
    sides = run.program.channels[grid.channels[index]].pairs.sides
    return sides[int(sides[0].grid != grid.index)]


@inlined
def _features(run: Run, index: int, handle: int) -> Floats:
    return as_floats(spot_of(run, grid_at(run, index), handle)) + grid_at(run, index).features_at


@inlined
def bound_of(run: Run, side: Side, handle: int, other: int, nearest: float, farthest: float) -> float:
    """Of one order of a pair. It takes the squares of distances, and leaves its remarks in the workspace."""
    continuum, own, partner = (
        run.program.continuum,
        _features(run, side.grid, handle),
        _features(run, side.partners, other),
    )
    nearest, farthest = smaller(sqrt(nearest), continuum.reach), smaller(sqrt(farthest), continuum.reach)
    return side.bound(run, run.state.now, own, partner, nearest, farthest, run[continuum.remarks])


@native
def start(run: Run, channel: Channel) -> None:
    own = run[channel.pairs.state]
    product.start(run, channel)
    run[channel.state].sampler, own.crowd, own.debt = Sampler.PAIRS.value, _FIRST_CROWD, 0
    pair_bins.empty_pairs(run, channel.pairs)


@inlined
def _take(run: Run, side: Side, handle: int, other: int, swapped: bool) -> None:
    place = side.input ^ int(swapped)
    run.participants[place].slot = slot_of(run, grid_at(run, side.grid).type, handle)
    run.participants[1 - place].slot = slot_of(run, grid_at(run, side.partners).type, other)


@native
def _distance_now(run: Run, channel: Channel, side: Side, handle: int, other: int) -> float:
    """Its square, which is infinite beyond the reach. It is left where the rate reads it."""
    grid, partners, limit = grid_at(run, side.grid), grid_at(run, side.partners), run.program.continuum.limit
    point, there = box_of(spot_of(run, grid, handle)), box_of(spot_of(run, partners, other))
    if grid.moves:
        point = locate(run, grid.type, agent_of(run, grid, handle), 0)
    if partners.moves and distances(run, point, there)[0] <= limit:
        there = locate(run, partners.type, agent_of(run, partners, other), 1)
    square = distances(run, point, there)[0]
    run[channel.pairs.distance][0] = smaller(sqrt(square), run.program.continuum.reach)
    return square if square <= limit and not run.fault else INF


@native
def _try_rate(run: Run, side: Side, handle: int, other: int) -> None:
    """Reads the rate of a pair if it is within reach, which is a fault if that is invalid."""
    channel = run.program.channels[side.channel]
    if _distance_now(run, channel, side, handle, other) < INF:
        for order in range(2 if side.grid == side.partners else 1):
            _take(run, side, handle, other, order == 1)
            if not run.fault:
                rate_now(run, channel, INF)


@native
def _narrow(run: Run, grid: Grid, handle: int) -> bool:
    """Shortens the windows of an agent's enclosure and of its features. Says whether either had length to lose."""
    spot, agent, floor = spot_of(run, grid, handle), agent_of(run, grid, handle), 2 * shortest_window(run)
    can_shrink = grid.moves != 0 and spot.window > floor
    if can_shrink:
        relocate(run, grid, agent, smaller(spot.window, spot.end - run.state.now) * DEEPEST_CUT)
    if grid.features_at != NONE and not run.fault:
        can_shrink |= has_windows(run, grid.type) and note_of(run, grid.type, handle).window > floor
        tighten(run, grid.type, agent)
    return can_shrink


@native
def _seek_finite_bound(run: Run, side: Side, handle: int, other: int) -> None:
    rule, grid = run.program.channels[side.channel].rule, grid_at(run, side.grid)
    _try_rate(run, side, handle, other)
    if run.fault:
        return
    if not int(_narrow(run, grid, handle)) | int(_narrow(run, grid_at(run, side.partners), other)):
        _take(run, side, handle, other, False)
        fail(run, Fault.UNBOUNDED_CHANNEL.value, INF, rule.index)
        blame_rule(run, rule)
    unsettle(run, grid, handle, RELIST)


@inlined
def _crowd(run: Run, side: Side, handle: int, ceiling: float) -> int:
    """The most agents that a bucket can have and still be looked into."""
    channel, spot = run.program.channels[side.channel], spot_of(run, grid_at(run, side.grid), handle)
    if not 0 < ceiling < INF:
        return NEVER
    is_rare = ceiling * (spot.end - run.state.now) * channel.product.unit(run, run.state.now) < _RARE
    return 0 if is_rare else run[channel.pairs.state].crowd


@inlined
def _keep_listed(run: Run, partners: Grid, count: int, stamp: int) -> int:
    """Of those found. The others are yet to list their pairs, and will then find this agent."""
    found, stamps, kept = found_of(run), stamps_of(run, partners), 0
    for index in range(count):
        copy(as_floats(found[kept]), as_floats(found[index]), _FOUND_WORDS)
        kept += int(stamps[found[kept].handle] < stamp)
    return kept


@native
def _list_side(run: Run, side: Side, handle: int, stamp: int) -> None:
    continuum, partners = run.program.continuum, grid_at(run, side.partners)
    pairs = run.program.channels[side.channel].pairs
    spot, remarks, groups = spot_of(run, grid_at(run, side.grid), handle), run[continuum.remarks], run[continuum.groups]
    ceiling = side.ceiling(run, run.state.now, _features(run, side.grid, handle), remarks)
    if ceiling == 0 and not remarks[0]:
        return
    count = _keep_listed(run, partners, search(run, partners, box_of(spot), _crowd(run, side, handle, ceiling)), stamp)
    owner, doubtful = pair_bins.as_owner(pairs, side, handle), NONE
    for index in range(groups.count):
        bucket = as_ints(groups.rows)[index]
        target = pair_bins.group(bucket, bucket_at(run, partners, bucket).count)
        pair_bins.add_pair(run, pairs, owner, target, stamp, ceiling)
    run[partners.state].has_groups |= int(groups.count > 0)
    for index in range(count):
        found, bound = found_of(run)[index], ceiling
        if side.varies:
            bound = bound_of(run, side, handle, found.handle, found.nearest, found.farthest)
        if not bound < INF:
            _seek_finite_bound(run, side, handle, found.handle)
            doubtful = NONE
            break
        doubtful = found.handle if remarks[0] else doubtful
        if bound > 0:
            pair_bins.add_pair(run, pairs, owner, found.handle, stamp, bound)
    if count + groups.count:
        pair_bins.add_up_pairs(run, pairs)
    if doubtful != NONE:
        _try_rate(run, side, handle, doubtful)


@native
def list_pairs(run: Run, grid: Grid, handle: int) -> None:
    """Makes the agent the owner of all its pairs, unless it has gone. After the run's end no rate is tried."""
    if spot_of(run, grid, handle).bucket != NONE and not run.state.ending:
        state = run[run.program.continuum.state]
        stamp = stamps_of(run, grid)[handle] = state.stamp = state.stamp + 1
        for index in range(grid.side_count):
            if not run.fault:
                _list_side(run, side_of(run, grid, index), handle, stamp)


@native
def _blame_enclosures(run: Run, channel: Channel, side: Side, handle: int, other: int, is_group: bool) -> None:
    """For a candidate that closer knowledge of the distance would have saved."""
    grid, partners, own = grid_at(run, side.grid), grid_at(run, side.partners), run[channel.pairs.state]
    half = half_width(run, box_of(spot_of(run, grid, handle)))
    theirs = half_width(run, box_of(spot_of(run, partners, other)))
    if not is_group or 8 * larger(half, theirs) > run.program.continuum.reach:
        charge(run, grid if half >= theirs else partners, handle if half >= theirs else other, _COST_OF_A_MISS)
        return
    own.debt += 1


@native
def _blame_rate(run: Run, channel: Channel, is_group: bool) -> None:
    """For any other that is rejected."""
    own = run[channel.state].product
    run[channel.pairs.state].debt += int(is_group)
    if product.note_rejection(own):
        own.credit = 0
        product.tighten_inputs(run, channel)


@inlined
def _review_groups(run: Run, channel: Channel) -> None:
    """Lists larger crowds singly, once rejections have cost as much as that will."""
    own = run[channel.pairs.state]
    if own.debt > own.crowd * (run.state.living + 64):
        own.crowd, own.debt = 4 * own.crowd, 0
        for index in range(channel.pairs.side_count):
            run[grid_at(run, channel.pairs.sides[index].grid).state].lost_groups = 1


@native
def propose(run: Run, channel: Channel) -> bool:
    stream, own, limit = run.state.stream, run[channel.pairs.state], run.program.continuum.limit
    if run.state.living > FITS_IN_CACHE:
        pair_bins.fetch_pairs(run, channel.pairs)
    pair, other, level = pair_bins.draw_pair(run, channel.pairs)
    if other == NONE:
        return False
    (side, handle), bound, is_group = pair_bins.owner_of(channel.pairs, pair), pair.bound, pair.target < 0
    box = box_of(spot_of(run, grid_at(run, side.grid), handle))
    square, farthest = distances(run, box, box_of(spot_of(run, grid_at(run, side.partners), other)))
    if square <= limit and (farthest > limit or channel.pairs.reads_distance):
        square = _distance_now(run, channel, side, handle, other)
    if square > limit or (channel.pairs.reads_distance and level > bound_of(run, side, handle, other, square, square)):
        _blame_enclosures(run, channel, side, handle, other, is_group)
    else:
        _take(run, side, handle, other, side.grid == side.partners and uniform(stream) < 0.5)
        unit = channel.product.unit(run, run.state.now)
        if level * unit < rate_now(run, channel, bound * unit):
            product.note_acceptance(run[channel.state].product)
            own.debt = max(own.debt - _MISSES_PER_FIRING, 0)
            return not run.fault
        if not run.fault:
            _blame_rate(run, channel, is_group)
    _review_groups(run, channel)
    return False
