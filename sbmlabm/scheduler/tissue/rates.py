"""The derivatives of a whole group, and the size of an error in it."""

from sbmlabm.dynamics.pieces import shortest_step
from sbmlabm.native.basics import INF, exists, fill, larger, smaller, spend
from sbmlabm.native.lanes import ALL, larger_size
from sbmlabm.native.lanes import larger as larger_lanes
from sbmlabm.native.lanes import smaller as smaller_lanes
from sbmlabm.native.memory import LANES, NONE, Floats
from sbmlabm.native.primitives import absolute, at_most, inlined, less, load, native, select, spread, store
from sbmlabm.native.tissue import BAND, LIVE, SUMS, Layer, Part, TileEntry
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.tissue.courses import shown_of
from sbmlabm.scheduler.tissue.groups import (
    ERRORS,
    START,
    WEIGHT,
    WEIGHTS,
    by_site,
    entry_after,
    entry_at,
    greatest_of,
    group_of,
    of_store,
    of_sum,
    of_term,
    part_at,
    vector,
)
from sbmlabm.scheduler.tissue.stencil import diffusion, near_sum
from sbmlabm.scheduler.tissue.tiles import (
    FLOOR,
    TINY,
    around,
    block_at,
    constants_of,
    inflow_around,
    layer_of,
    set_times,
    term_around,
    tile_at,
    tissue_state,
    tolerance,
    value_of,
)

HOPELESS = 1e12  # in place of an error that is larger, or not a number
_FADED = 1e-8  # of the greatest size so far: the tolerance follows a variable down to this
_LAG = 1e-9  # of the model's time scale: how late a variable may leave zero, or a term may jump


@inlined
def _choose_in(run: Run, part: Part, lanes: Floats) -> Floats:
    store(lanes + LIVE * LANES, select(part.mask, spread(1.0), 0.0))
    return constants_of(block_at(run, part.block))


@inlined
def choose_lanes(run: Run, part: Part) -> Floats:
    """Has generated code work on the part's agents, and gives their constants."""
    return _choose_in(run, part, around(run, 0))


@inlined
def _words_around(run: Run) -> int:
    """Of each tile in a band."""
    tissue = run.program.tissue
    return (SUMS + tissue.sum_count + tissue.store_count + tissue.term_count) * LANES


@native
def find_band_terms(run: Run, t: float, y: Floats, first: int, count: int, copy: int) -> None:
    """Gives the sites of these entries their terms, in one of the two copies. Those outside a patch have courses."""
    tissue, group, own, times = run.program.tissue, group_of(run), tissue_state(run), set_times(run, spread(t))
    band, lanes, words = entry_at(group, first), around(run, 0), _words_around(run)
    for term in range(tissue.term_count):
        totals = term_around(run, term)
        for index in range(count):
            store(totals + index * words, spread(0.0))
    for place in range(band.first, entry_after(band, count - 1).end):
        part = part_at(group, place)
        layer, near = layer_of(run, part.type), lanes + (part.entry - first) * words
        if layer.term_count:
            layer.add_terms(run, _choose_in(run, part, near), times, y + part.at, near)
    share = spread((t - own.start) * own.inverse)
    for term in range(tissue.term_count):
        totals, values = term_around(run, term), of_term(run, copy * tissue.term_count + term)
        for index in range(count):
            entry, value = entry_after(band, index), load(totals + index * words)
            if entry.mask != ALL:
                value = select(entry.mask, value, value_of(shown_of(run, tile_at(run, entry.tile), term), LANES, share))
            store(values + entry.tile * LANES, value)


@native
def find_terms(run: Run, t: float, y: Floats) -> None:
    count = group_of(run).entries.count
    for first in range(0, count, BAND):
        find_band_terms(run, t, y, first, min(BAND, count - first), 0)


@inlined
def _surround_band(run: Run, band: TileEntry, count: int, copy: int) -> None:
    tissue, group, words = run.program.tissue, group_of(run), _words_around(run)
    for which in range(tissue.sum_count):
        values, sums = of_term(run, copy * tissue.term_count + tissue.sums[which].term), around(run, SUMS + which)
        for index in range(count):
            entry = entry_after(band, index)
            if entry.first < entry.end:
                tile = entry.tile
                total = near_sum(group, values, tile) if tissue.sums[which].is_near else load(values + tile * LANES)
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
            at, total = entry_after(band, index).tile * LANES, load(sums + index * _words_around(run))
            store(lows + at, total if is_first else smaller_lanes(total, load(lows + at)))
            store(highs + at, total if is_first else larger_lanes(total, load(highs + at)))


@native
def find_band_rates(run: Run, t: float, y: Floats, slopes: Floats, first: int, count: int, copy: int) -> None:
    """All the sums come first, so that the processor can overlap the divisions of several tiles."""
    group, times, lanes, words = group_of(run), set_times(run, spread(t)), around(run, 0), _words_around(run)
    band = entry_at(group, first)
    _surround_band(run, band, count, copy)
    if run.program.tissue.has_roughness:
        _widen_ranges(run, band, count, t == run.state.now)
    for place in range(band.first, entry_after(band, count - 1).end):
        part = part_at(group, place)
        layer, near = layer_of(run, part.type), lanes + (part.entry - first) * words
        if layer.size:
            layer.derivatives(run, _choose_in(run, part, near), times, y + part.at, near, slopes + part.at)


@inlined
def count_rates(run: Run, times: int) -> None:
    group = group_of(run)
    group.spent += times * group.cost
    spend(run, times * (1 + group.parts.count // 4))


@native
def find_rates(run: Run, t: float, y: Floats, slopes: Floats) -> None:
    count = group_of(run).entries.count
    find_terms(run, t, y)
    for first in range(0, count, BAND):
        find_band_rates(run, t, y, slopes, first, min(BAND, count - first), 0)
    count_rates(run, 1)


@inlined
def _is_rising(run: Run, layer: Layer, i: int) -> bool:
    return run[layer.greatest][i] == 0 and layer.variables[i].kept != 0


@native
def _find_peaks(run: Run, index: int, change: Floats) -> None:
    """Of a type's variables at the step's end, if they start from zero."""
    group, layer = group_of(run), layer_of(run, index)
    fill(run[layer.work], 0.0, layer.size * LANES)
    for place in range(group.parts.count):
        part = part_at(group, place)
        for i in range(0, layer.size * LANES if part.type == index else 0, LANES):
            size, peak = absolute(load(change + (part.at + i))), run[layer.work] + i
            store(peak, larger_lanes(select(less(size, INF), size, 0.0), load(peak)))


@native
def _set_floors(run: Run, index: int, change: Floats, h: float) -> None:
    """For each variable: its absolute tolerance, the same while it falls, and the share of its change that it has."""
    layer, shrink, is_rising = layer_of(run, index), 0.0, False
    for i in range(layer.size):
        shrink = larger(shrink, smaller(run[layer.greatest][i] / layer.variables[i].scale, 1.0))
        is_rising = is_rising or _is_rising(run, layer, i)
    if is_rising:
        _find_peaks(run, index, change)
    lag = larger(_LAG * run.program.time_scale, 64 * shortest_step(run, run.state.now)) / h
    for i in range(layer.size):
        variable, floors = layer.variables[i], run[layer.floors] + 3 * i
        size, floors[2] = larger(run[layer.sizes][i], _FADED * variable.depth * run[layer.greatest][i]), 0.0
        if variable.gauges != NONE:
            size, floors[2] = h * run[run.program.tissue.scales][variable.gauges], lag
        elif _is_rising(run, layer, i):
            size, floors[2] = greatest_of(load(run[layer.work] + i * LANES)), lag
            group_of(run).is_rising |= int(size > 0)
        floor, least = tolerance(run) * FLOOR * size * variable.has_floor, variable.noise * shrink + TINY
        floors[0], floors[1] = floor + least, floor * variable.depth + least


@native
def weigh(run: Run, change: Floats, h: float) -> None:
    """Finds the inverse of each tolerance, for a step that brings this change."""
    tissue, group, relative = run.program.tissue, group_of(run), tolerance(run)
    y, weights, group.is_rising = vector(group, START), vector(group, WEIGHTS), 0
    for index in range(run.program.type_count):
        if layer_of(run, index).size:
            _set_floors(run, index, change, h)
    for place in range(group.parts.count):
        part = part_at(group, place)
        layer = layer_of(run, part.type)
        for i in range(layer.size):
            at, floors = part.at + i * LANES, run[layer.floors] + 3 * i
            old, moved = load(y + at), load(change + at)
            floor = select(less(absolute(old + moved), absolute(old)), spread(floors[1]), floors[0])
            allowed = relative * larger_size(old, old + moved) + floor + floors[2] * absolute(moved)
            store(weights + at, layer.variables[i].weight / allowed)
        for index in range(layer.tally_count if layer.is_medium else 0):
            which = layer.tallies[index].store
            weight = load(weights + (part.at + tissue.stores[which].amount * LANES))
            store(of_store(run, which, WEIGHT) + block_at(run, part.block).tile * LANES, weight)


@native
def measure(run: Run, x: Floats, factor: float, adds: bool) -> float:
    """Gives the worst of a vector in tolerances, times the factor. Each site's is its error, or `adds` to that."""
    group, weights, errors, worst = group_of(run), vector(group_of(run), WEIGHTS), by_site(run, ERRORS), spread(0.0)
    for index in range(group.entries.count):
        entry, error = entry_at(group, index), spread(0.0)
        if entry.first < entry.end:
            last = part_at(group, entry.end - 1)
            for at in range(part_at(group, entry.first).at, last.at + layer_of(run, last.type).size * LANES, LANES):
                size = factor * absolute(load(x + at)) * load(weights + at)
                error = larger_lanes(select(at_most(size, HOPELESS), size, HOPELESS), error)
        if adds:
            error = larger_lanes(error, load(errors + entry.tile * LANES))
        store(errors + entry.tile * LANES, error)
        worst = larger_lanes(error, worst)
    return greatest_of(worst)
