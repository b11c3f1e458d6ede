"""The derivatives of a whole group, or of a band of its tiles."""

from sbmlabm.native.basics import as_ints, exists, spend
from sbmlabm.native.lanes import ALL
from sbmlabm.native.lanes import larger as larger_lanes
from sbmlabm.native.lanes import smaller as smaller_lanes
from sbmlabm.native.memory import LANES, Floats
from sbmlabm.native.primitives import inlined, load, native, select, spread, store
from sbmlabm.native.tissue import LIVE, SUMS, Part, TileEntry
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.tissue.courses import shown_of
from sbmlabm.scheduler.tissue.groups import entry_after, entry_at, group_of, of_sum, of_term, part_at
from sbmlabm.scheduler.tissue.stencil import diffusion, near_sum
from sbmlabm.scheduler.tissue.tiles import (
    around,
    block_at,
    constants_of,
    inflow_around,
    layer_of,
    set_times,
    tile_at,
    tissue_state,
    value_of,
)


@inlined
def choose_lanes(run: Run, part: Part) -> Floats:
    """Has generated code work on the part's agents, and gives their constants."""
    store(around(run, LIVE), select(part.mask, spread(1.0), 0.0))
    return constants_of(block_at(run, part.block))


@native
def find_band_terms(run: Run, t: float, y: Floats, first: int, count: int, copy: int) -> None:
    """Gives the sites of these entries their terms, in one of the two copies. Those outside a patch have courses."""
    tissue, group, own, times = run.program.tissue, group_of(run), tissue_state(run), set_times(run, spread(t))
    band, terms, share = entry_at(group, first), of_term(run, copy * tissue.term_count), (t - own.start) * own.inverse
    for term in range(tissue.term_count):
        for index in range(count):
            entry, value = entry_after(band, index), spread(0.0)
            if entry.mask != ALL:
                course = shown_of(run, tile_at(run, entry.tile), term)
                value = select(entry.mask, value, value_of(course, LANES, spread(share)))
            store(terms + (term * tissue.site_words + entry.tile * LANES), value)
    parts, part_count = part_at(group, band.first), entry_after(band, count - 1).end - band.first
    for index in range(run.program.type_count):
        if layer_of(run, index).term_count:
            layer_of(run, index).add_band_terms(run, parts, part_count, constants_of(block_at(run, 0)), times, y, terms)


@native
def find_terms(run: Run, t: float, y: Floats) -> None:
    count, band = group_of(run).entries.count, run.program.tissue.band
    for first in range(0, count, band):
        find_band_terms(run, t, y, first, min(band, count - first), 0)


@inlined
def _surround_band(run: Run, band: TileEntry, count: int, copy: int) -> None:
    tissue, group, words = run.program.tissue, group_of(run), run.program.tissue.around_words
    ends, rows = as_ints(group.stencil_ends.rows), as_ints(group.stencil.rows)
    for which in range(tissue.sum_count):
        values, sums = of_term(run, copy * tissue.term_count + tissue.sums[which].term), around(run, SUMS + which)
        is_near = tissue.sums[which].is_near
        for index in range(count):
            entry = entry_after(band, index)
            if entry.first < entry.end:
                total = near_sum(ends, rows, values, entry.tile) if is_near else load(values + entry.tile * LANES)
                store(sums + index * words, total)
    for which in range(tissue.store_count):
        values, inflows = of_term(run, copy * tissue.term_count + tissue.stores[which].term), inflow_around(run, which)
        rate, is_field = run[tissue.hop_rates][which], exists(tissue.stores[which].hop_rate)
        for index in range(count):
            entry, inflow = entry_after(band, index), spread(0.0)
            if is_field and entry.first < entry.end:
                inflow = rate * diffusion(group, values, entry.tile)
            store(inflows + index * words, inflow)


@inlined
def surround(run: Run, entry: TileEntry) -> None:
    """Puts a tile's sums `around`, and what diffuses into it."""
    _surround_band(run, entry, 1, 0)


@native
def _widen_ranges(run: Run, band: TileEntry, count: int, is_first: bool) -> None:
    for which in range(run.program.tissue.sum_count):
        lows, highs, sums = of_sum(run, which, 0), of_sum(run, which, 1), around(run, SUMS + which)
        for index in range(count):
            at, total = entry_after(band, index).tile * LANES, load(sums + index * run.program.tissue.around_words)
            store(lows + at, total if is_first else smaller_lanes(total, load(lows + at)))
            store(highs + at, total if is_first else larger_lanes(total, load(highs + at)))


@native
def find_band_rates(run: Run, t: float, y: Floats, slopes: Floats, first: int, count: int, copy: int) -> None:
    """All the sums come first, so that the processor can overlap the divisions of several tiles."""
    tissue, group, times = run.program.tissue, group_of(run), set_times(run, spread(t))
    band, constants = entry_at(group, first), constants_of(block_at(run, 0))
    _surround_band(run, band, count, copy)
    if tissue.has_roughness:
        _widen_ranges(run, band, count, t == run.state.now)
    parts, part_count = part_at(group, band.first), entry_after(band, count - 1).end - band.first
    for index in range(tissue.solved_count):
        layer = layer_of(run, tissue.solved[index])
        layer.derivatives(run, parts, part_count, constants, times, y, slopes, around(run, 0), first)


@inlined
def count_rates(run: Run, times: int) -> None:
    group = group_of(run)
    group.spent += times * group.cost
    spend(run, times * (1 + group.parts.count // 4))


@native
def find_rates(run: Run, t: float, y: Floats, slopes: Floats) -> None:
    count, band = group_of(run).entries.count, run.program.tissue.band
    find_terms(run, t, y)
    for first in range(0, count, band):
        find_band_rates(run, t, y, slopes, first, min(band, count - first), 0)
    count_rates(run, 1)
