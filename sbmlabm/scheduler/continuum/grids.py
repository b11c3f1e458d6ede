"""Finds the enclosures near a box: a cell list with a level for each size, whose tiles are hashed to buckets.

So it needs no bounds on the space. An enclosure is in the tile of its centre, at the finest level whose tiles are as
wide. The finest level in use follows from what the searches meet, so that a tile has a few agents at any density.
"""

from sbmlabm.native.basics import as_floats, as_ints, copy, fill, larger, reserve, row_at, smaller
from sbmlabm.native.continuum import LEVELS, REFRESH, Bucket, Found, Grid, Tiling
from sbmlabm.native.memory import NEVER, NONE, Array, Floats
from sbmlabm.native.primitives import inlined, native, prefetch, reinterpreter, wrapping_product, wrapping_sum
from sbmlabm.native.random import word_at
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.continuum.spots import box_of, distances, grid_at, half_width, spot_of, unsettle
from sbmlabm.scheduler.space.blocks import release_block, take_block, words_of

FEW = 16  # agents, which share one bucket
_FIRST_SIZE, _WORDS_PER_LINE = 3, 8
_FURTHEST_TILE, _SCATTER = 2.0**50, 0x2545F4914F6CDD1D
_SEARCHES_PER_REVIEW, _MOST_LEVELS_AT_ONCE = 16, 4  # the first in tiles and entries, for each agent
_as_bucket, _as_found = reinterpreter(Bucket), reinterpreter(Array[Found])  # type: ignore[type-abstract]


@inlined
def bucket_at(run: Run, grid: Grid, index: int) -> Bucket:
    return _as_bucket(row_at(run[grid.state].buckets, index))


@inlined
def _entry_words(run: Run) -> int:
    return 1 + 2 * run.program.continuum.dimensions


@inlined
def entry_at(run: Run, bucket: Bucket, place: int) -> Floats:
    return words_of(run, bucket.block) + place * _entry_words(run)


@inlined
def found_of(run: Run) -> Array[Found]:
    """What the last search has found."""
    return _as_found(run[run.program.continuum.found].rows)


@inlined
def tile_width(run: Run, level: int) -> float:
    return run.program.continuum.reach * (1 << level)


@inlined
def finest_level(run: Run, grid: Grid) -> int:
    """Of those with agents."""
    state = run[grid.state]
    level = state.base
    while level < LEVELS - 1 and not state.levels >> level & 1:
        level += 1
    return level


@inlined
def _tile(tiling: Tiling, x: float) -> int:
    scaled = smaller(larger(x * tiling.per_length, -_FURTHEST_TILE), _FURTHEST_TILE)
    return int(scaled) - int(scaled < int(scaled))


@inlined
def _wrapped(tile: int, count: int) -> int:
    return tile + count if tile < 0 else tile - count if tile >= count else tile


@inlined
def _row_hash(level: int, j: int, k: int) -> int:
    """The tiles of a row have buckets side by side, which memory fetches together."""
    return word_at(wrapping_sum(level, wrapping_product(k, _SCATTER)), j) >> 2


@inlined
def _tiles(run: Run, level: int, axis: int, box: Floats, margin: float) -> tuple[int, int, int]:
    """The first and the last that are within the margin of the box, and how many there are before they wrap."""
    continuum = run.program.continuum
    if axis >= continuum.dimensions:
        return 0, 0, 0
    tiling, centre = continuum.tilings[level * continuum.dimensions + axis], box[2 * axis]
    extent = (box[2 * axis + 1] + margin) * (1 + 1e-9) + 1e-15 * (abs(centre) + continuum.lengths[axis])
    first, last = _tile(tiling, centre - extent), _tile(tiling, centre + extent)
    if 0 < tiling.count <= last - first + 1:
        return 0, tiling.count - 1, tiling.count
    return first, last, tiling.count


@inlined
def _home(run: Run, level: int, axis: int, box: Floats) -> int:
    continuum = run.program.continuum
    if axis >= continuum.dimensions:
        return 0
    tiling = continuum.tilings[level * continuum.dimensions + axis]
    return _wrapped(_tile(tiling, box[2 * axis]), tiling.count)


@native
def _enlarge(run: Run, bucket: Bucket) -> bool:
    size = max(bucket.size + 1, _FIRST_SIZE)
    block = take_block(run, size)
    if block == NONE:
        return False
    if bucket.size:
        copy(words_of(run, block), words_of(run, bucket.block), bucket.count * _entry_words(run))
        release_block(run, bucket.block, bucket.size)
    bucket.block, bucket.size = block, size
    return True


@native
def _enter(run: Run, grid: Grid, handle: int) -> None:
    state, spot = run[grid.state], spot_of(run, grid, handle)
    box, level = box_of(spot), state.base
    half = half_width(run, box)
    while 2 * half > tile_width(run, level) and level < LEVELS - 1:
        level += 1
    row = _row_hash(level, _home(run, level, 1, box), _home(run, level, 2, box))
    index = (row + _home(run, level, 0, box)) & (state.buckets.count - 1)
    bucket, own = bucket_at(run, grid, index), run[grid.levels][level]
    if (bucket.count + 1) * _entry_words(run) > 1 << bucket.size and not _enlarge(run, bucket):
        spot.bucket = NONE
        return
    entry = entry_at(run, bucket, bucket.count)
    as_ints(entry)[0] = handle
    copy(entry + 1, box, _entry_words(run) - 1)
    spot.bucket, spot.place, spot.level = index, bucket.count, level
    own.widest = larger(own.widest, half) if own.count else half
    bucket.count, own.count, state.levels = bucket.count + 1, own.count + 1, state.levels | 1 << level


@native
def lay_out(run: Run, grid: Grid) -> None:
    """Gives the grid as many buckets as its agents need, and enters them all anew."""
    state, count = run[grid.state], 1
    while state.count > FEW and count < 2 * state.count:
        count *= 2
    if not reserve(run, state.buckets, count):
        return
    for index in range(state.buckets.count):
        if bucket_at(run, grid, index).size:
            release_block(run, bucket_at(run, grid, index).block, bucket_at(run, grid, index).size)
    fill(state.buckets.rows, 0.0, count * state.buckets.width)
    for level in range(LEVELS):
        run[grid.levels][level].count = 0
    state.buckets.count, state.levels, state.lost_groups = count, 0, state.has_groups
    for handle in range(state.spots.count):
        if spot_of(run, grid, handle).bucket != NONE:
            _enter(run, grid, handle)


@inlined
def put_in(run: Run, grid: Grid, handle: int) -> None:
    """By the box that its spot has."""
    state = run[grid.state]
    state.count += 1
    if state.count > max(state.buckets.count, FEW):
        lay_out(run, grid)
    _enter(run, grid, handle)


@native
def take_out(run: Run, grid: Grid, handle: int) -> None:
    """The bucket's last entry fills the gap. So no entry ever moves back, which groups of pairs rely on."""
    state, spot = run[grid.state], spot_of(run, grid, handle)
    bucket, level = bucket_at(run, grid, spot.bucket), run[grid.levels][spot.level]
    bucket.count, level.count, state.count = bucket.count - 1, level.count - 1, state.count - 1
    last = entry_at(run, bucket, bucket.count)
    spot_of(run, grid, as_ints(last)[0]).place = spot.place
    copy(entry_at(run, bucket, spot.place), last, _entry_words(run))
    spot.bucket = NONE
    if not level.count:
        state.levels &= ~(1 << spot.level)
    if not bucket.count:
        release_block(run, bucket.block, bucket.size)
        bucket.size = 0


@native
def review(run: Run, grid: Grid) -> None:
    """Changes the base level if tiles have been too empty or too full, once the searches have paid for that.

    A change may itself cause a search by every agent, so each has to wait longer than the last.
    """
    state, step, levels = run[grid.state], 1 << run.program.continuum.dimensions, run[grid.levels]
    if state.tiles_seen + state.entries_seen < _SEARCHES_PER_REVIEW * (1 + state.changes) * (run.state.living + 64):
        return
    base, entries, agents = state.base, float(state.entries_seen), max(levels[state.base].count, 1)
    fullest = 1.5 * step * state.tiles_seen
    while entries < state.tiles_seen and base < min(state.base + _MOST_LEVELS_AT_ONCE, LEVELS - 1):
        merged = entries * step * (agents + levels[base + 1].count) / agents
        if merged > fullest:
            break
        base, entries, agents = base + 1, merged, agents + levels[base + 1].count
    while entries > fullest and base > max(state.base - _MOST_LEVELS_AT_ONCE, 0):
        base, entries = base - 1, entries / step
    state.tiles_seen = state.entries_seen = 0
    if base != state.base:
        state.base, state.changes = base, state.changes + 1
        lay_out(run, grid)


@inlined
def _visit_level(run: Run, grid: Grid, level: int, box: Floats) -> bool:
    """Notes the buckets of the tiles that can hold a partner. Fails if going through all buckets is less work."""
    state, visits = run[grid.state], run[run.program.continuum.visits]
    margin = run.program.continuum.reach + run[grid.levels][level].widest
    i0, i1, nx = _tiles(run, level, 0, box, margin)
    j0, j1, ny = _tiles(run, level, 1, box, margin)
    k0, k1, nz = _tiles(run, level, 2, box, margin)
    tiles = (i1 - i0 + 1.0) * (j1 - j0 + 1.0) * (k1 - k0 + 1.0)
    if not (tiles < state.buckets.count and reserve(run, visits, visits.count + int(tiles))):
        return False
    indexes, count = as_ints(visits.rows), visits.count
    for k in range(k0, k1 + 1):
        for j in range(j0, j1 + 1):
            row = _row_hash(level, _wrapped(j, ny), _wrapped(k, nz))
            for i in range(i0, i1 + 1):
                indexes[count] = (row + _wrapped(i, nx)) & (state.buckets.count - 1)
                prefetch(as_floats(bucket_at(run, grid, indexes[count])))
                count += 1
    visits.count = count
    return True


@inlined
def _visit(run: Run, grid: Grid, box: Floats) -> int:
    """Notes the buckets to search, and gives how many of them stand for the base level."""
    state, visits = run[grid.state], run[run.program.continuum.visits]
    level, visits.count, at_base = state.base, 0, 0
    while state.levels >> level:
        if state.levels >> level & 1 and not _visit_level(run, grid, level, box):
            visits.count = state.buckets.count if reserve(run, visits, state.buckets.count) else 0
            for index in range(visits.count):
                as_ints(visits.rows)[index] = index
            return visits.count if level == state.base and visits.count > 1 else 0
        at_base = visits.count if level == state.base else at_base
        level += 1
    return at_base


@inlined
def _choose_buckets(run: Run, grid: Grid, at_base: int, crowd: int) -> int:
    """Keeps each bucket once, and sets those aside that have more than a crowd. Gives how many entries are left."""
    state, visits, groups = run[grid.state], run[run.program.continuum.visits], run[run.program.continuum.groups]
    indexes, kept, entries = as_ints(visits.rows), 0, 0
    state.mark, state.tiles_seen = state.mark + 1, state.tiles_seen + at_base
    for visit in range(visits.count if reserve(run, groups, visits.count) else 0):
        bucket = bucket_at(run, grid, indexes[visit])
        if bucket.count and bucket.mark != state.mark:
            bucket.mark = state.mark
            state.entries_seen += bucket.count if visit < at_base else 0
            if bucket.count > crowd:
                as_ints(groups.rows)[groups.count] = indexes[visit]
                groups.count += 1
            else:
                for word in range(0, bucket.count * _entry_words(run), _WORDS_PER_LINE):
                    prefetch(words_of(run, bucket.block) + word)
                indexes[kept], kept, entries = indexes[visit], kept + 1, entries + bucket.count
    visits.count = kept
    return entries


@native
def search(run: Run, grid: Grid, box: Floats, crowd: int) -> int:
    """Finds the agents that may be within reach of the box, and gives their number. Crowds are left in `groups`."""
    continuum = run.program.continuum
    visits, run[continuum.groups].count, count = run[continuum.visits], 0, 0
    entries = _choose_buckets(run, grid, _visit(run, grid, box), crowd)
    if not reserve(run, run[continuum.found], entries):
        return 0
    found = found_of(run)
    for visit in range(visits.count):
        bucket = bucket_at(run, grid, as_ints(visits.rows)[visit])
        for place in range(bucket.count):
            entry = entry_at(run, bucket, place)
            nearest, farthest = distances(run, box, entry + 1)
            found[count].handle, found[count].nearest, found[count].farthest = as_ints(entry)[0], nearest, farthest
            count += int(nearest <= continuum.limit)
    run.work -= 1 + entries // 16
    return count


@native
def tell_watchers(run: Run, grid: Grid, handle: int) -> None:
    """Has those around the agent look again that store an aggregate of its type."""
    for index in range(grid.watcher_count):
        watchers = grid_at(run, grid.watchers[index])
        for i in range(search(run, watchers, box_of(spot_of(run, grid, handle)), NEVER)):
            unsettle(run, watchers, found_of(run)[i].handle, REFRESH)
