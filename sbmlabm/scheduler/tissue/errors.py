"""The tolerance of each variable in a group, and the size of an error beside it."""

from sbmlabm.dynamics.pieces import shortest_step
from sbmlabm.native.basics import INF, larger, smaller
from sbmlabm.native.lanes import larger as larger_lanes
from sbmlabm.native.lanes import larger_size
from sbmlabm.native.lanes import smaller as smaller_lanes
from sbmlabm.native.memory import LANES, NONE, Floats, Lanes
from sbmlabm.native.primitives import absolute, inlined, less, load, native, select, spread, store
from sbmlabm.native.tissue import Layer
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.tissue.groups import (
    ERRORS,
    START,
    WEIGHT,
    WEIGHTS,
    by_site,
    clear_peaks,
    entry_at,
    greatest_of,
    group_of,
    of_store,
    part_at,
    peaks_of,
    raise_peak,
    vector,
)
from sbmlabm.scheduler.tissue.tiles import FLOOR, TINY, layer_of, tolerance

HOPELESS = 1e12  # in place of an error that is larger, or not a number
_FADED = 1e-8  # of the greatest size so far: the tolerance follows a variable down to this
_LAG = 1e-9  # of the model's time scale: how late a variable may leave zero, or a term may jump


@inlined
def _is_rising(run: Run, layer: Layer, i: int) -> bool:
    return run[layer.greatest][i] == 0 and layer.variables[i].kept != 0


@native
def has_zeros(run: Run) -> bool:
    """Whether a variable has been zero in all agents so far. Its tolerance then depends on what the step brings."""
    for index in range(run.program.type_count):
        for i in range(layer_of(run, index).size):
            if _is_rising(run, layer_of(run, index), i):
                return True
    return False


@native
def _find_peaks(run: Run, change: Floats) -> None:
    """Of the variables at the step's end, if they start from zero."""
    group = group_of(run)
    clear_peaks(run)
    for place in range(group.parts.count):
        part = part_at(group, place)
        layer = layer_of(run, part.type)
        for i in range(0, layer.size * LANES, LANES):
            size = absolute(load(change + (part.at + i)))
            raise_peak(peaks_of(run, layer) + i, select(less(size, INF), size, 0.0))


@native
def _set_floors(run: Run, layer: Layer, h: float) -> None:
    """For each variable: its absolute tolerance, the same while it falls, and the share of its change that it has."""
    shrink = 0.0
    for i in range(layer.size):
        shrink = larger(shrink, smaller(run[layer.greatest][i] / layer.variables[i].scale, 1.0))
    lag = larger(_LAG * run.program.time_scale, 64 * shortest_step(run, run.state.now)) / h
    for i in range(layer.size):
        variable, floors = layer.variables[i], run[layer.floors] + 3 * i
        size, floors[2] = larger(run[layer.sizes][i], _FADED * variable.depth * run[layer.greatest][i]), 0.0
        if variable.gauges != NONE:
            size, floors[2] = h * run[run.program.tissue.scales][variable.gauges], lag
        elif _is_rising(run, layer, i):
            size, floors[2] = greatest_of(load(peaks_of(run, layer) + i * LANES)), lag
            group_of(run).is_rising |= int(size > 0)
        floor, least = tolerance(run) * FLOOR * size * variable.has_floor, variable.noise * shrink + TINY
        floors[0], floors[1] = floor + least, floor * variable.depth + least


@native
def set_floors(run: Run, h: float) -> None:
    group_of(run).is_rising = 0
    for index in range(run.program.type_count):
        _set_floors(run, layer_of(run, index), h)


@inlined
def weight_of(run: Run, layer: Layer, i: int, old: Lanes, moved: Lanes) -> Lanes:
    """The inverse of a variable's tolerance."""
    floors = run[layer.floors] + 3 * i
    floor = select(less(old * moved, 0.0), spread(floors[1]), floors[0])  # falling, if only to overshoot zero
    allowed = tolerance(run) * larger_size(old, old + moved) + floor + floors[2] * absolute(moved)
    return layer.variables[i].weight / allowed


@native
def weigh_stores(run: Run, first: int, end: int) -> None:
    """Gives the sites of these parts the weights of their media's amounts."""
    group = group_of(run)
    for place in range(first, end if run.program.tissue.store_count else first):
        part = part_at(group, place)
        layer, weights = layer_of(run, part.type), vector(group, WEIGHTS) + part.at
        for index in range(layer.tally_count if layer.is_medium else 0):
            which = layer.tallies[index].store
            weight = load(weights + run.program.tissue.stores[which].amount * LANES)
            store(of_store(run, which, WEIGHT) + part.tile * LANES, weight)


@native
def weigh(run: Run, change: Floats, h: float) -> None:
    """Finds the weights for a step that brings this change."""
    group, y, weights = group_of(run), vector(group_of(run), START), vector(group_of(run), WEIGHTS)
    if has_zeros(run):
        _find_peaks(run, change)
    set_floors(run, h)
    for place in range(group.parts.count):
        part = part_at(group, place)
        layer = layer_of(run, part.type)
        for i in range(layer.size):
            at = part.at + i * LANES
            store(weights + at, weight_of(run, layer, i, load(y + at), load(change + at)))
    weigh_stores(run, 0, group.parts.count)


@inlined
def worse(known: Lanes, error: Lanes, weight: Lanes) -> Lanes:
    """Of an error in tolerances, and one that is still to be weighed."""
    return larger_lanes(smaller_lanes(absolute(error) * weight, HOPELESS), known)


@native
def measure(run: Run, x: Floats, factor: float, adds: bool) -> float:
    """Gives the worst of a vector in tolerances, times the factor. Each site's is its error, or `adds` to that."""
    group, weights, errors, worst = group_of(run), vector(group_of(run), WEIGHTS), by_site(run, ERRORS), spread(0.0)
    for index in range(group.entries.count):
        entry, error = entry_at(group, index), spread(0.0)
        if entry.first < entry.end:
            last = part_at(group, entry.end - 1)
            for at in range(part_at(group, entry.first).at, last.at + layer_of(run, last.type).size * LANES, LANES):
                error = worse(error, factor * load(x + at), load(weights + at))
        if adds:
            error = larger_lanes(error, load(errors + entry.tile * LANES))
        store(errors + entry.tile * LANES, error)
        worst = larger_lanes(error, worst)
    return greatest_of(worst)
