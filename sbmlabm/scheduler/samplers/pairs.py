"""Bounds a channel pair by pair, for a rule with two inputs and `where: near` in continuous space.

An agent with a new enclosure lists those that may be within reach of it, each with a bound. It owns these pairs until
either agent lists its own again, which their stamps tell. So nothing has to be taken off another's list. A crowded
bucket is listed as a *group*, with one bound for all its agents, so that a list stays short however many are near.
"""

from sbmlabm.native.basics import INF, after, as_floats, as_ints, fail, larger, smaller
from sbmlabm.native.continuum import RELIST, Grid, PairList, Side
from sbmlabm.native.memory import NEVER, NONE, Floats
from sbmlabm.native.primitives import inlined, native, reinterpreter, sqrt
from sbmlabm.native.program import Channel, Sampler
from sbmlabm.native.random import below, uniform
from sbmlabm.native.workspace import Fault, Run
from sbmlabm.scheduler.agents import note_of, slot_of
from sbmlabm.scheduler.continuum.enclosures import DEEPEST_CUT, relocate
from sbmlabm.scheduler.continuum.grids import bucket_at, entry_at, found_of, search
from sbmlabm.scheduler.continuum.spots import (
    agent_of,
    box_of,
    charge,
    distances,
    grid_at,
    half_width,
    locate,
    spot_of,
    unsettle,
)
from sbmlabm.scheduler.queues import has_windows
from sbmlabm.scheduler.samplers import product
from sbmlabm.scheduler.space.blocks import release_block, take_block, words_of
from sbmlabm.scheduler.trees import clear_bounds, draw_handle, leaf, make_leaf, node, propagate
from sbmlabm.scheduler.tuples import blame_rule, rate_now
from sbmlabm.scheduler.windows import shortest_window, tighten

SUM, TARGET, WORDS = range(3)  # of an entry. A target is a handle, or below 0 a bucket and how many agents it had.
_SIZE_BITS, _LEAST_SIZE = 32, 3
_FIRST_CROWD = 24
_RARE = 1 / 32  # candidates of a pair in a window, below which looking at it costs more than it saves
_COST_OF_A_GROUP_MISS, _MISSES_PER_FIRING = 0.25, 32
_as_list = reinterpreter(PairList)


@inlined
def side_of(run: Run, grid: Grid, index: int) -> Side:
    sides = run.program.channels[grid.channels[index]].pairs.sides
    return sides[int(sides[0].grid != grid.index)]


@inlined
def list_of(run: Run, side: Side, handle: int) -> PairList:
    return _as_list(as_floats(spot_of(run, grid_at(run, side.grid), handle)) + side.at)


@inlined
def _group(bucket: int, size: int) -> int:
    return ~(bucket << _SIZE_BITS | size)


@inlined
def bucket_in(target: int) -> int:
    return ~target >> _SIZE_BITS


@inlined
def size_of(target: int) -> int:
    return 1 if target >= 0 else ~target & ((1 << _SIZE_BITS) - 1)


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
    run[channel.state].sampler, own.total, own.crowd, own.debt = Sampler.PAIRS.value, 0.0, _FIRST_CROWD, 0
    for index in range(channel.pairs.side_count):
        clear_bounds(run, run[channel.pairs.sides[index].tree], run.program.continuum.sums)


@native
def _set_sum(run: Run, side: Side, handle: int, total: float) -> None:
    pairs, tree = run.program.channels[side.channel].pairs, run[side.tree]
    total = 2 * total if side.grid == side.partners else total
    if make_leaf(run, tree, handle) and leaf(tree, handle)[0] != total:
        leaf(tree, handle)[0] = total
        propagate(tree, run.program.continuum.sums, handle)
        run[pairs.state].total, run.state.stale = 0.0, 1
        for index in range(pairs.side_count):
            run[pairs.state].total += node(run[pairs.sides[index].tree], 1)[0]


@native
def _make_room(run: Run, own: PairList, count: int) -> bool:
    """Empties the list, and gives it a block of a fitting size."""
    size, own.count, own.misses = _LEAST_SIZE if count else 0, 0, 0
    while count and 1 << size < WORDS * count:
        size += 1
    if size <= own.size <= size + 1:
        return True
    if own.size:
        release_block(run, own.block, own.size)
    own.block = take_block(run, size) if size else 0
    own.size = 0 if own.block == NONE else size
    return own.block != NONE


@inlined
def _append(run: Run, own: PairList, total: float, target: int, bound: float) -> float:
    """Gives the new total. That is rounded up, so that the step from the last is itself a bound."""
    entry = words_of(run, own.block) + WORDS * own.count
    entry[SUM], as_ints(entry)[TARGET] = after(total + bound * size_of(target)), target
    own.count += 1
    return entry[SUM]


@inlined
def _take(run: Run, channel: Channel, side: Side, handle: int, other: int, swapped: bool) -> None:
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
            _take(run, channel, side, handle, other, order == 1)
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
        _take(run, run.program.channels[side.channel], side, handle, other, False)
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


@native
def _list_side(run: Run, side: Side, handle: int) -> float:
    """Gives the sum of the bounds."""
    continuum, partners, own = run.program.continuum, grid_at(run, side.partners), list_of(run, side, handle)
    spot, remarks, groups = spot_of(run, grid_at(run, side.grid), handle), run[continuum.remarks], run[continuum.groups]
    ceiling = (
        0.0 if spot.bucket == NONE else side.ceiling(run, run.state.now, _features(run, side.grid, handle), remarks)
    )
    if ceiling == 0 and not (spot.bucket != NONE and remarks[0]):
        _make_room(run, own, 0)
        return 0.0
    count, total, doubtful = search(run, partners, box_of(spot), _crowd(run, side, handle, ceiling)), 0.0, NONE
    if not _make_room(run, own, count + groups.count):
        return 0.0
    for index in range(groups.count):
        bucket = as_ints(groups.rows)[index]
        total = _append(run, own, total, _group(bucket, bucket_at(run, partners, bucket).count), ceiling)
    run[partners.state].has_groups |= int(groups.count > 0)
    for index in range(count):
        found, bound = found_of(run)[index], ceiling
        if found.handle == handle and side.grid == side.partners:
            continue
        if side.varies:
            bound = bound_of(run, side, handle, found.handle, found.nearest, found.farthest)
        if not bound < INF:
            _seek_finite_bound(run, side, handle, found.handle)
            return total
        doubtful = found.handle if remarks[0] else doubtful
        total = _append(run, own, total, found.handle, bound) if bound > 0 else total
    if doubtful != NONE:
        _try_rate(run, side, handle, doubtful)
    return total


@native
def list_pairs(run: Run, grid: Grid, handle: int) -> None:
    """Makes the agent the owner of all its pairs, or of none if it has gone."""
    state, spot = run[run.program.continuum.state], spot_of(run, grid, handle)
    state.stamp += 1
    spot.stamp = NEVER if spot.bucket == NONE else state.stamp
    for index in range(grid.side_count):
        if not run.fault:
            side = side_of(run, grid, index)
            _set_sum(run, side, handle, _list_side(run, side, handle))


@native
def _prune(run: Run, side: Side, handle: int) -> None:
    """Drops the pairs that the agent no longer owns."""
    own, partners = list_of(run, side, handle), grid_at(run, side.partners)
    stamp, count, before, total = spot_of(run, grid_at(run, side.grid), handle).stamp, own.count, 0.0, 0.0
    own.count = own.misses = 0
    for place in range(count):
        entry = words_of(run, own.block) + WORDS * place
        target = as_ints(entry)[TARGET]
        bound, before = (entry[SUM] - before) / size_of(target), entry[SUM]
        if target < 0:
            target = _group(bucket_in(target), min(size_of(target), bucket_at(run, partners, bucket_in(target)).count))
        if size_of(target) and (target < 0 or spot_of(run, partners, target).stamp < stamp):
            total = _append(run, own, total, target, bound)
    _set_sum(run, side, handle, total)


@inlined
def _draw_entry(run: Run, own: PairList) -> tuple[int, float]:
    """A target, and the bound of each of its agents."""
    entries, low, high = words_of(run, own.block), 0, own.count - 1
    position = uniform(run.state.stream) * entries[WORDS * high + SUM]
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if entries[WORDS * middle + SUM] < position else (low, middle)
    target = as_ints(entries)[WORDS * low + TARGET]
    return target, (entries[WORDS * low + SUM] - (entries[WORDS * (low - 1) + SUM] if low else 0.0)) / size_of(target)


@inlined
def _draw_partner(run: Run, side: Side, handle: int, target: int) -> int:
    """NONE if the agent does not own the pair. Those that were in a group at first are still in its first places."""
    partners, own, other = grid_at(run, side.partners), list_of(run, side, handle), target
    if target < 0:
        bucket, place = bucket_at(run, partners, bucket_in(target)), below(run.state.stream, size_of(target))
        other = as_ints(entry_at(run, bucket, place))[0] if place < bucket.count else NONE
    if other != NONE and spot_of(run, partners, other).stamp < spot_of(run, grid_at(run, side.grid), handle).stamp:
        return other
    own.misses += int(target >= 0 or other == NONE)
    if own.misses > 2 + own.count // 4:
        _prune(run, side, handle)
    return NONE


@native
def _blame_enclosures(run: Run, channel: Channel, side: Side, handle: int, other: int, is_group: bool) -> None:
    """For a candidate that closer knowledge of the distance would have saved."""
    grid, partners, own = grid_at(run, side.grid), grid_at(run, side.partners), run[channel.pairs.state]
    half = half_width(run, box_of(spot_of(run, grid, handle)))
    theirs = half_width(run, box_of(spot_of(run, partners, other)))
    if not is_group or 8 * larger(half, theirs) > run.program.continuum.reach:
        waste = _COST_OF_A_GROUP_MISS if is_group else 1.0
        charge(run, grid if half >= theirs else partners, handle if half >= theirs else other, waste)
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


@inlined
def _draw_side(run: Run, channel: Channel) -> Side:
    pairs = channel.pairs
    if pairs.side_count == 1:
        return pairs.sides[0]
    second = node(run[pairs.sides[1].tree], 1)[0]
    return pairs.sides[int(uniform(run.state.stream) * run[pairs.state].total <= second and second > 0)]


@native
def propose(run: Run, channel: Channel) -> bool:
    side, stream, own = _draw_side(run, channel), run.state.stream, run[channel.pairs.state]
    handle, limit = draw_handle(run[side.tree], 0, 1, stream), run.program.continuum.limit
    target, bound = _draw_entry(run, list_of(run, side, handle))
    other = _draw_partner(run, side, handle, target)
    if other == NONE:
        return False
    box = box_of(spot_of(run, grid_at(run, side.grid), handle))
    square, farthest = distances(run, box, box_of(spot_of(run, grid_at(run, side.partners), other)))
    if square <= limit and (farthest > limit or channel.pairs.reads_distance):
        square = _distance_now(run, channel, side, handle, other)
    level = uniform(stream) * bound
    if square > limit or (channel.pairs.reads_distance and level > bound_of(run, side, handle, other, square, square)):
        _blame_enclosures(run, channel, side, handle, other, target < 0)
    else:
        _take(run, channel, side, handle, other, side.grid == side.partners and uniform(stream) < 0.5)
        unit = channel.product.unit(run, run.state.now)
        if level * unit < rate_now(run, channel, bound * unit):
            product.note_acceptance(run[channel.state].product)
            own.debt = max(own.debt - _MISSES_PER_FIRING, 0)
            return not run.fault
        if not run.fault:
            _blame_rate(run, channel, target < 0)
    _review_groups(run, channel)
    return False
