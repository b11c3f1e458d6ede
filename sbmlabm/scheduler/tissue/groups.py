"""The group of sites that is being solved: all of them, or a patch. Its vectors have each of its blocks in turn."""

from sbmlabm.dynamics.runge_kutta.stages import mix
from sbmlabm.native.basics import as_floats, as_ints, exists, larger, next_row, reserve
from sbmlabm.native.lanes import ALL, aligned, larger_size
from sbmlabm.native.lanes import larger as larger_lanes
from sbmlabm.native.memory import LANES, NONE, Floats, Lanes
from sbmlabm.native.primitives import absolute, inlined, lane, less, load, native, reinterpreter, select, spread, store
from sbmlabm.native.tissue import Group, Layer, Part, TileEntry
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.space.graph import edges_of
from sbmlabm.scheduler.tissue.agents import matters, reload
from sbmlabm.scheduler.tissue.courses import shares_of, shown_tile
from sbmlabm.scheduler.tissue.patches import next_site
from sbmlabm.scheduler.tissue.stencil import make_stencil
from sbmlabm.scheduler.tissue.tiles import (
    MARGIN,
    as_block,
    bit_of,
    block_at,
    clear_lanes,
    layer_of,
    owed_to,
    patch_at,
    piece_of,
    tile_at,
    tissue_state,
    tolerance,
    value_of,
)

# The vectors. An attempt leaves the powers of its pieces in the first four stages.
START, TRIAL, WEIGHTS, STAGES, VECTORS = 0, 1, 2, 3, 15
# The arrays by site. Each store's follow, then two copies of each term's values, and then the two ends of each sum.
_ENTRIES, ERRORS, RESIDUAL, DIRECTION, IMAGE, DIAGONAL, SCALING, _STORES = range(8)
CREDIT, WEIGHT, UNFED, FIRST_INFLOW, GAIN, UPTAKE, CHANGE, _OF_A_STORE = range(8)
_COST_OF_A_TILE = 8.0
_MARGINS_LEFT, _TRACE = 4.0, 1e-10  # the second in tolerances of a store's greatest amount
_ENTRY_WORDS, _PART_WORDS = TileEntry.words(), Part.words()
_as_entry, _as_part = reinterpreter(TileEntry), reinterpreter(Part)


@inlined
def group_of(run: Run) -> Group:
    return run[run.program.tissue.group]


@inlined
def entry_at(group: Group, index: int) -> TileEntry:
    return _as_entry(group.entries.rows + index * _ENTRY_WORDS)


@inlined
def entry_after(entry: TileEntry, count: int) -> TileEntry:
    return _as_entry(as_floats(entry) + count * _ENTRY_WORDS)


@inlined
def part_at(group: Group, index: int) -> Part:
    return _as_part(group.parts.rows + index * _PART_WORDS)


@inlined
def part_after(part: Part, count: int) -> Part:
    return _as_part(as_floats(part) + count * _PART_WORDS)


@inlined
def words_before(group: Group, place: int) -> int:
    """In a vector, before this part, which may be one past the last."""
    return part_at(group, place).at if place < group.parts.count else group.width


@inlined
def vector(group: Group, index: int) -> Floats:
    return aligned(group.vectors.rows) + index * (group.width + LANES)


@inlined
def by_site(run: Run, index: int) -> Floats:
    """A shifted load may go LANES words beyond either end."""
    return aligned(group_of(run).by_site.rows) + (index * run.program.tissue.site_words + LANES)


@inlined
def of_store(run: Run, index: int, what: int) -> Floats:
    return by_site(run, _STORES + index * _OF_A_STORE + what)


@inlined
def of_term(run: Run, index: int) -> Floats:
    return of_store(run, run.program.tissue.store_count, index)


@inlined
def of_sum(run: Run, index: int, end: int) -> Floats:
    return of_term(run, 2 * run.program.tissue.term_count + 2 * index + end)


@inlined
def greatest_of(values: Lanes) -> float:
    greatest = lane(values, 0)
    for index in range(1, LANES):
        greatest = larger(greatest, lane(values, index))
    return greatest


@native
def _prepare(run: Run, is_patch: bool) -> bool:
    tissue, group = run.program.tissue, group_of(run)
    arrays = _STORES + tissue.store_count * _OF_A_STORE + 2 * (tissue.term_count + tissue.sum_count)
    group.is_patch, group.is_loaded = int(is_patch), 0
    if tissue.has_edges and not group.stencil_ends.count:
        make_stencil(run, group)
    for index in range(tissue.store_count):
        is_field = exists(tissue.stores[index].hop_rate)
        run[tissue.hop_rates][index] = tissue.stores[index].hop_rate(run, run.state.now) if is_field else 0.0
    words = arrays * tissue.site_words + 2 * LANES
    return reserve(run, group.by_site, words) and reserve(run, group.entries, tissue.tile_count) and not run.fault


@inlined
def _entry_for(run: Run, tile: int) -> TileEntry:
    """The array that says where each is may hold anything for the others."""
    group, places = group_of(run), as_ints(by_site(run, _ENTRIES))
    if not (0 <= places[tile] < group.entries.count and entry_at(group, places[tile]).tile == tile):
        places[tile] = group.entries.count
        group.entries.count += 1
        entry_at(group, places[tile]).tile, entry_at(group, places[tile]).mask = tile, 0
    return entry_at(group, places[tile])


@native
def _list_parts(run: Run) -> bool:
    group = group_of(run)
    group.parts.count, group.width, group.cost, group.handing = 0, 0, 0.0, 0.0
    for index in range(group.entries.count):
        entry = entry_at(group, index)
        entry.first, place = group.parts.count, tile_at(run, entry.tile).first if entry.mask else NONE
        while place != NONE and not run.fault:
            block = block_at(run, place)
            layer, mask = layer_of(run, block.type), block.taken & entry.mask
            if mask:
                part = _as_part(next_row(run, group.parts))
                part.block, part.type, part.mask, part.at = place, block.type, mask, group.width
                group.parts.count, group.width = group.parts.count + 1, group.width + layer.size * LANES
                part.entry, part.tile, group.cost = index, entry.tile, group.cost + layer.cost
            if mask & block.own or layer.handing:
                for site in range(LANES):
                    group.handing += layer.handing * (mask >> site & 1)
                    if (mask & block.own) >> site & 1 and matters(layer):
                        reload(run, block, site)
            place = block.next
        entry.end, group.cost = group.parts.count, group.cost + _COST_OF_A_TILE
    return not run.fault and reserve(run, group.vectors, (VECTORS + 1) * (group.width + LANES))


@native
def _load_credits(run: Run, part: Part) -> None:
    """A credit just after a firing could take a medium back over its threshold, so a small one waits.

    A store that has run out starts from exactly zero. Any trace would be stiff, and its errors would feed it again.
    """
    tissue, layer, tile = run.program.tissue, layer_of(run, part.type), part.tile
    for index in range(layer.tally_count):
        which = layer.tallies[index].store
        i, owed = tissue.stores[which].amount, load(owed_to(tile_at(run, tile), which))
        place = vector(group_of(run), START) + (part.at + i * LANES)
        piece = piece_of(layer, block_at(run, part.block), i)
        margin = _MARGINS_LEFT * MARGIN * larger_size(load(piece), load(piece + layer.size * LANES))
        amount = select(less(margin, absolute(load(place))), load(place), 0.0)
        paid = part.mask & less(_TRACE * tolerance(run) * run[layer.greatest][i], absolute(owed))
        if tissue_state(run).fired_at == run.state.now:
            paid &= less(tolerance(run) * absolute(amount), absolute(owed))
        store(of_store(run, which, CREDIT) + tile * LANES, select(paid, owed, 0.0))
        store(place, amount + select(paid, owed, 0.0))


@inlined
def peaks_of(run: Run, layer: Layer) -> Floats:
    return aligned(run[layer.peaks])


@native
def clear_peaks(run: Run) -> None:
    for index in range(run.program.type_count):
        if layer_of(run, index).size:
            clear_lanes(peaks_of(run, layer_of(run, index)), layer_of(run, index).size)


@inlined
def raise_peak(peak: Floats, value: Lanes) -> None:
    if less(load(peak), absolute(value)):  # seldom, and a store would hold up the next load
        store(peak, larger_lanes(absolute(value), load(peak)))


@inlined
def _set_size(run: Run, layer: Layer, i: int, size: float) -> None:
    run[layer.sizes][i] = larger(size, run[layer.sizes][i]) if group_of(run).is_patch else size
    run[layer.greatest][i] = larger(size, run[layer.greatest][i])


@inlined
def _start_of(layer: Layer, piece: Floats, i: int, mask: int, share: Lanes) -> Lanes:
    return select(mask, layer.variables[i].kept * value_of(piece + i * LANES, layer.size * LANES, share), 0.0)


@native
def _load_starts(run: Run) -> None:
    """Also finds each variable's greatest size."""
    group, own, now = group_of(run), tissue_state(run), run.state.now
    starts, common, is_shown = vector(group, START), spread((now - own.start) * own.inverse), own.shown == own.step
    clear_peaks(run)
    for place in range(group.parts.count):
        part = part_at(group, place)
        layer, tile, y, mask = layer_of(run, part.type), tile_at(run, part.tile), starts + part.at, part.mask
        piece, peaks = piece_of(layer, block_at(run, part.block), 0), peaks_of(run, layer)
        share = shares_of(tile, now) if is_shown and tile.step == own.step else common
        for i in range(layer.size):
            value = _start_of(layer, piece, i, mask, share)
            store(y + i * LANES, value)
            raise_peak(peaks + i * LANES, value)
        if layer.is_medium:
            _load_credits(run, part)
    for index in range(run.program.type_count):
        layer = layer_of(run, index)
        for i in range(layer.size):
            _set_size(run, layer, i, greatest_of(load(peaks_of(run, layer) + i * LANES)))
    group.is_loaded = 1


@native
def load_ends(run: Run, first: int, end: int) -> None:
    """For a seamless step: the values in which these parts' pieces end, and their slopes as the first stage."""
    group, inverse, parts = group_of(run), tissue_state(run).inverse, part_at(group_of(run), 0)
    starts, slopes, blocks = vector(group, START), vector(group, STAGES), tissue_state(run).blocks.rows
    for place in range(first, end):
        part = part_after(parts, place)
        layer, at, mask = layer_of(run, part.type), part.at, part.mask
        piece, words = piece_of(layer, as_block(blocks + part.block), 0), layer.size * LANES
        for i in range(layer.size):
            slope = inverse * mix(piece + (words + i * LANES), words, (1.0, 2.0, 3.0, 4.0))
            store(starts + (at + i * LANES), _start_of(layer, piece, i, mask, spread(1.0)))
            store(slopes + (at + i * LANES), select(mask, slope, 0.0))
        if layer.is_medium:
            _load_credits(run, part)


@native
def _list_all(run: Run) -> None:
    tissue, group = run.program.tissue, group_of(run)
    group.entries.count = 0
    for tile in range(tissue.tile_count):
        if tile_at(run, tile).first == NONE:
            for term in range(2 * tissue.term_count):
                store(of_term(run, term) + tile * LANES, spread(0.0))
        else:
            entry = entry_at(group, group.entries.count)
            entry.tile, entry.mask, group.entries.count = tile, ALL, group.entries.count + 1
    _list_parts(run)


@native
def gather_all(run: Run) -> bool:
    """Says whether there was no fault."""
    group, own = group_of(run), tissue_state(run)
    if not _prepare(run, False):
        return False
    own.is_seamless &= int(not own.is_rearranged)
    if own.is_rearranged or not group.has_all:
        own.is_rearranged, group.has_all = 0, 1
        _list_all(run)
    if own.is_seamless:  # the step itself loads each band, when it comes to that
        for index in range(run.program.type_count):
            layer = layer_of(run, index)
            for i in range(layer.size):
                _set_size(run, layer, i, run[layer.next_sizes][i])
    elif not run.fault:
        _load_starts(run)
    return not run.fault


@native
def gather_patch(run: Run, index: int) -> bool:
    graph, site = run.program.space.graph, patch_at(run, index).first
    if not _prepare(run, True):
        return False
    group_of(run).entries.count, group_of(run).has_all = 0, 0
    while site != NONE:
        _entry_for(run, site // LANES).mask |= bit_of(site)
        if run.program.tissue.has_edges:
            first, end = edges_of(graph, graph.neighbours, site)
            for edge in range(first, end):
                other = (site + graph.neighbours.steps[edge]) // LANES
                shown_tile(run, _entry_for(run, other).tile)
        site = next_site(run, site)
    if _list_parts(run):
        _load_starts(run)
    return not run.fault
