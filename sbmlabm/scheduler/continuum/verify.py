"""The invariants of continuous space, which plain Python checks by looking at every agent and pair."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import product

from sbmlabm.native.basics import as_floats, as_ints
from sbmlabm.native.continuum import Around, Grid, Side
from sbmlabm.native.memory import NONE
from sbmlabm.native.program import Channel
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import agent_at, count_of
from sbmlabm.scheduler.continuum import ranges
from sbmlabm.scheduler.continuum.grids import bucket_at, entry_at
from sbmlabm.scheduler.continuum.spots import box_of, distances, grid_at, spot_of, stamps_of
from sbmlabm.scheduler.samplers import bins, pair_bins, pairs


def _handles(run: Run, grid: Grid) -> list[int]:
    return [agent_at(run, grid.type, slot).handle for slot in range(count_of(run, grid.type))]


def _distances(run: Run, grid: Grid, handle: int, partners: Grid, other: int) -> tuple[float, float]:
    if (grid.index, handle) == (partners.index, other):
        return math.inf, math.inf
    return distances(run, box_of(spot_of(run, grid, handle)), box_of(spot_of(run, partners, other)))


def _verify_entries(run: Run, grid: Grid) -> None:
    assert run[grid.state].count == count_of(run, grid.type), "a grid has lost an agent, or kept one"
    for handle in _handles(run, grid):
        spot = spot_of(run, grid, handle)
        assert spot.end >= run.state.now and not spot.duties, "an enclosure is overdue"
        assert as_ints(entry_at(run, bucket_at(run, grid, spot.bucket), spot.place))[0] == handle, "an entry has moved"


def _verify_counts(run: Run, grid: Grid, around: Around) -> None:
    sources, limit = grid_at(run, around.sources), run.program.continuum.limit
    for handle in _handles(run, grid):
        ends = [_distances(run, grid, handle, sources, other) for other in _handles(run, sources)]
        sums = as_floats(spot_of(run, grid, handle)) + around.at
        assert sums[ranges.SHOWN_LEAST] <= sum(farthest <= limit for _, farthest in ends), "a range starts too high"
        assert sums[ranges.SHOWN_MOST] >= sum(nearest <= limit for nearest, _ in ends), "a range ends too low"


def _owned(run: Run, channel: Channel) -> Iterator[frozenset[tuple[int, int]]]:
    own = run[channel.pairs.state]
    for listed in (bins.bin_at(own, index) for index in range(own.bins.count)):
        for pair in (pair_bins.pairs_in(run, listed)[place] for place in range(listed.count)):
            weight = pair.bound * pair_bins.tuples_in(channel.pairs, pair.target)
            assert weight <= bins.value_of(listed.rank), "a bin is too low"
            if pair_bins.is_current(run, channel.pairs, pair):
                (side, handle), others = pair_bins.owner_of(channel.pairs, pair), [pair.target]
                partners = grid_at(run, side.partners)
                if pair.target < 0:
                    bucket = bucket_at(run, partners, pair_bins.bucket_in(pair.target))
                    size = min(bucket.count, pair_bins.size_of(pair.target))
                    others = [as_ints(entry_at(run, bucket, i))[0] for i in range(size)]
                older = [other for other in others if stamps_of(run, partners)[other] < pair.stamp]
                yield from (frozenset({(side.grid, handle), (side.partners, other)}) for other in older)


def _verify_pairs(run: Run, side: Side) -> None:
    """Every pair that may be within reach has one owner, unless its bound is 0."""
    channel, grid, partners = run.program.channels[side.channel], grid_at(run, side.grid), grid_at(run, side.partners)
    owners = Counter(_owned(run, channel))
    assert max(owners.values(), default=1) == 1, "a pair has two owners"
    for handle, other in product(_handles(run, grid), _handles(run, partners)):
        nearest, farthest = _distances(run, grid, handle, partners, other)
        if nearest <= run.program.continuum.limit and pairs.bound_of(run, side, handle, other, nearest, farthest) > 0:
            assert frozenset({(grid.index, handle), (partners.index, other)}) in owners, "a pair has no owner"


def verify_continuum(run: Run) -> None:
    for grid in (grid_at(run, index) for index in range(run.program.continuum.live_count)):
        _verify_entries(run, grid)
        for around in (grid.arounds[index] for index in range(grid.around_count)):
            if around.term_at == NONE:
                _verify_counts(run, grid, around)
        for index in range(grid.side_count):
            _verify_pairs(run, pairs.side_of(run, grid, index))
