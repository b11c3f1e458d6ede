"""The listed pairs of a channel in continuous space, in `bins` by their bounds.

A pair is *current* until either agent lists its own again, which their stamps tell. So nothing has to find it then: it
goes when it is drawn, or when all are swept. The partner may be a *group*: the agents that a bucket had at the time.
"""

from sbmlabm.native.basics import as_floats, as_ints, copy, fetch_words, larger, spend
from sbmlabm.native.continuum import Pair, Pairs, Side
from sbmlabm.native.memory import NONE, Array
from sbmlabm.native.primitives import inlined, native, prefetch, reinterpreter
from sbmlabm.native.space import Bin
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import fetch_row, slot_of
from sbmlabm.scheduler.continuum.grids import bucket_at, entry_at
from sbmlabm.scheduler.continuum.spots import grid_at, spot_of, stamps_of
from sbmlabm.scheduler.samplers import bins
from sbmlabm.scheduler.space.blocks import words_of

_WORDS, _SIZE_BITS = Pair.words(), 32
_LIGHTEST = 1 / 16  # of the mean weight. Anything lighter shares a bin with that, so that bins are few.
_SWEPT_PER_MISS = 32  # pairs, in the time that it takes to draw one
_FEW = 64
_PAIR_AHEAD, _SPOTS_AHEAD, _ROWS_AHEAD = 6, 4, 2  # candidates
_as_pairs = reinterpreter(Array[Pair])  # type: ignore[type-abstract]


@inlined
def group(bucket: int, size: int) -> int:
    """As a target."""
    return ~(bucket << _SIZE_BITS | size)


@inlined
def bucket_in(target: int) -> int:
    return ~target >> _SIZE_BITS


@inlined
def size_of(target: int) -> int:
    return 1 if target >= 0 else ~target & ((1 << _SIZE_BITS) - 1)


@inlined
def pairs_in(run: Run, own: Bin) -> Array[Pair]:
    """They move whenever a block is taken."""
    return _as_pairs(words_of(run, own.block))


@inlined
def as_owner(pairs: Pairs, side: Side, handle: int) -> int:
    return handle << 1 | int(side.grid != pairs.sides[0].grid)


@inlined
def owner_of(pairs: Pairs, pair: Pair) -> tuple[Side, int]:
    return pairs.sides[pair.owner & 1], pair.owner >> 1


@inlined
def tuples_in(pairs: Pairs, target: int) -> int:
    """A pair of one type stands for both its orders."""
    return size_of(target) * (2 if pairs.side_count == 1 else 1)


@inlined
def is_current(run: Run, pairs: Pairs, pair: Pair) -> bool:
    side, handle = owner_of(pairs, pair)
    if stamps_of(run, grid_at(run, side.grid))[handle] != pair.stamp:
        return False
    return pair.target < 0 or stamps_of(run, grid_at(run, side.partners))[pair.target] < pair.stamp


@inlined
def empty_pairs(run: Run, pairs: Pairs) -> None:
    own = run[pairs.state]
    bins.empty_bins(run, own)
    own.count, own.kept, own.misses, own.lightest = 0, 0, 0, 0.0


@inlined
def add_pair(run: Run, pairs: Pairs, owner: int, target: int, stamp: int, bound: float) -> None:
    """`add_up_pairs` has to follow."""
    own = run[pairs.state]
    index = bins.bin_with_room(run, own, bins.rank_for(larger(bound * tuples_in(pairs, target), own.lightest)), _WORDS)
    if index != NONE:
        found = bins.bin_at(own, index)
        pair = pairs_in(run, found)[found.count]
        pair.owner, pair.target, pair.stamp, pair.bound = owner, target, stamp, bound
        found.count, own.count = found.count + 1, own.count + 1


@inlined
def _add_up(run: Run, pairs: Pairs) -> None:
    own = run[pairs.state]
    bins.add_up(run, own)
    own.lightest = _LIGHTEST * own.total / max(own.count, 1)


@native
def _sweep(run: Run, pairs: Pairs) -> None:
    """Drops all that are not current."""
    own, before = run[pairs.state], run[pairs.state].count
    for index in range(own.bins.count - 1, -1, -1):
        swept, kept = bins.bin_at(own, index), 0
        listed = pairs_in(run, swept)
        for place in range(swept.count):
            stays = is_current(run, pairs, listed[place])
            copy(as_floats(listed[kept]), as_floats(listed[place]), _WORDS)
            kept += int(stays)
        swept.count, own.count = kept, own.count - (swept.count - kept)
        bins.close_if_empty(run, own, swept)
    own.kept, own.misses = own.count, 0
    _add_up(run, pairs)
    spend(run, before // _SWEPT_PER_MISS)


@inlined
def clear_for_listing(run: Run, pairs: Pairs) -> None:
    """Many agents are about to list their pairs. About as many will come as go, which is no cause for another sweep."""
    count = run[pairs.state].count
    _sweep(run, pairs)
    run[pairs.state].kept = count


@inlined
def add_up_pairs(run: Run, pairs: Pairs) -> None:
    """Sweeps once that costs little beside the draws that it would have saved, or the listing since the last sweep."""
    own = run[pairs.state]
    if own.misses * _SWEPT_PER_MISS > own.count + _FEW or own.count > 2 * own.kept + _FEW:
        _sweep(run, pairs)
    else:
        _add_up(run, pairs)


@native
def _replace(run: Run, pairs: Pairs, drawn: Bin, place: int, target: int, stays: bool) -> None:
    """Takes a pair out, and if it stays puts it in the bin that fits this target."""
    own, listed = run[pairs.state], pairs_in(run, drawn)
    owner, stamp, bound = listed[place].owner, listed[place].stamp, listed[place].bound
    drawn.count, own.count, own.misses = drawn.count - 1, own.count - 1, own.misses + int(not stays)
    copy(as_floats(listed[place]), as_floats(listed[drawn.count]), _WORDS)
    bins.close_if_empty(run, own, drawn)
    if stays:
        add_pair(run, pairs, owner, target, stamp, bound)
    add_up_pairs(run, pairs)


@inlined
def _level(run: Run, pairs: Pairs, drawn: Bin, target: int) -> float:
    """Uniform up to what the bin allows for each tuple, which may be above the pair's bound."""
    return bins.pick_of(run[pairs.state], 0, 0) * bins.value_of(drawn.rank) / tuples_in(pairs, target)


@inlined
def _draw_member(run: Run, pairs: Pairs, drawn: Bin, place: int) -> int:
    """NONE unless the pair with it is current. Those that were in a group at first are still in its first places."""
    pair = pairs_in(run, drawn)[place]
    partners = grid_at(run, owner_of(pairs, pair)[0].partners)
    bucket = bucket_at(run, partners, bucket_in(pair.target))
    member = int(bins.pick_of(run[pairs.state], 0, 1) * size_of(pair.target))
    if member >= bucket.count:
        _replace(run, pairs, drawn, place, group(bucket_in(pair.target), bucket.count), bucket.count > 0)
        return NONE
    other = as_ints(entry_at(run, bucket, member))[0]
    return other if stamps_of(run, partners)[other] < pair.stamp else NONE


@inlined
def draw_pair(run: Run, pairs: Pairs) -> tuple[Pair, int, float]:
    """Gives a pair, the partner's handle or NONE for a miss, and a level that is uniform below the pair's bound."""
    drawn, place = bins.draw_place(run, run[pairs.state])
    pair = pairs_in(run, drawn)[place]
    level = _level(run, pairs, drawn, pair.target)
    if not is_current(run, pairs, pair):
        _replace(run, pairs, drawn, place, pair.target, False)
    elif level < pair.bound:
        return pair, pair.target if pair.target >= 0 else _draw_member(run, pairs, drawn, place), level
    elif level > 2 * pair.bound and bins.value_of(drawn.rank) > 4 * run[pairs.state].lightest:
        _replace(run, pairs, drawn, place, pair.target, True)  # the mean has fallen since it was listed
    return pair, NONE, level


@inlined
def _foreseen(run: Run, pairs: Pairs, ahead: int) -> Pair:
    drawn, place = bins.foreseen_place(run[pairs.state], ahead)
    return pairs_in(run, drawn)[place]


@inlined
def _fetch_spot(run: Run, index: int, handle: int) -> None:
    grid = grid_at(run, index)
    prefetch(as_floats(stamps_of(run, grid) + handle))
    prefetch(run[grid.type.population].slots.rows + handle)
    fetch_words(as_floats(spot_of(run, grid, handle)), run[grid.state].spots.width)


@inlined
def _fetch_row(run: Run, index: int, handle: int) -> None:
    fetch_row(run, grid_at(run, index).type, slot_of(run, grid_at(run, index).type, handle))


@inlined
def fetch_pairs(run: Run, pairs: Pairs) -> None:
    """For later candidates. A pair leads to spots and slots, and those lead to rows."""
    fetch_words(as_floats(_foreseen(run, pairs, _PAIR_AHEAD)), _WORDS)
    pair = _foreseen(run, pairs, _SPOTS_AHEAD)
    side, handle = owner_of(pairs, pair)
    _fetch_spot(run, side.grid, handle)
    if pair.target >= 0:
        _fetch_spot(run, side.partners, pair.target)
    pair = _foreseen(run, pairs, _ROWS_AHEAD)
    side, handle = owner_of(pairs, pair)
    _fetch_row(run, side.grid, handle)
    if pair.target >= 0:
        _fetch_row(run, side.partners, pair.target)
