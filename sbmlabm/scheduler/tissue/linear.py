"""Solves (I - h J) x = r for a group, nearly. J leaves out sums over neighbours, and how one store affects another.

Each agent has a sparse LU. Eliminating the agents leaves one unknown for each store and site, which for a field is
found by conjugate gradients. The agents are then solved for last, so what a cell sends is just what its medium gets.
"""

from sbmlabm.dynamics.runge_kutta import sparse
from sbmlabm.dynamics.runge_kutta.structs import SparseLU
from sbmlabm.native.basics import exists, reserve
from sbmlabm.native.lanes import aligned, as_lanes
from sbmlabm.native.lanes import larger as larger_lanes
from sbmlabm.native.memory import LANES, Floats
from sbmlabm.native.primitives import inlined, less, load, native, reinterpreter, select, spread, store
from sbmlabm.native.tissue import SUMS, Layer, Linear, TileEntry
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.tissue.conjugate import diffuse, forget_solutions, words_of_solutions
from sbmlabm.scheduler.tissue.groups import (
    CHANGE,
    DIAGONAL,
    FIRST_INFLOW,
    GAIN,
    RESIDUAL,
    SCALING,
    START,
    TRIAL,
    UNFED,
    UPTAKE,
    WEIGHT,
    by_site,
    entry_at,
    group_of,
    of_store,
    part_at,
    vector,
)
from sbmlabm.scheduler.tissue.rates import choose_lanes, find_terms, surround
from sbmlabm.scheduler.tissue.tiles import around, clear_lanes, inflow_around, layer_of, term_around

_as_linear, _as_lu = reinterpreter(Linear), reinterpreter(SparseLU)


@inlined
def _linear_of(run: Run, layer: Layer) -> Linear:
    return run[layer.linearised].linear


@inlined
def _clear_around(run: Run) -> None:
    tissue = run.program.tissue
    clear_lanes(around(run, SUMS), tissue.sum_count + tissue.store_count + tissue.term_count)


@native
def _respond(run: Run, entry: TileEntry, are_media: bool, r: Floats, keeps: bool) -> None:
    """Solves for a tile's cells or media, given the changes `around`, to which it adds theirs."""
    group = group_of(run)
    for place in range(entry.first, entry.end):
        part = part_at(group, place)
        layer = layer_of(run, part.type)
        if not layer.size or (layer.is_medium != 0) != are_media:
            continue
        linear, x = _linear_of(run, layer), aligned(run[layer.work])
        lu, factors = _as_lu(linear.lu), aligned(group.matrices.rows) + part.matrix_at
        for i in range(0, layer.size * LANES, LANES):
            store(x + i, load(r + (part.at + i)))
        for i in range(linear.read_count):
            store(x + (layer.size + i) * LANES, load(around(run, linear.reads[i])))
        added = x + (layer.size + linear.read_count) * LANES
        clear_lanes(added, linear.add_count)
        if exists(lu.solve):
            lu.solve(factors, x)
        else:
            sparse.solve(lu, as_lanes(factors), as_lanes(x), linear.size)
        for i in range(linear.add_count):
            total = around(run, linear.adds[i])
            store(total, load(total) + select(part.mask, load(added + i * LANES), 0.0))
        for i in range(0, layer.size * LANES if keeps else 0, LANES):
            store(r + (part.at + i), select(part.mask, load(x + i), 0.0))


@native
def _pass_to_cells(run: Run, entry: TileEntry, r: Floats, keeps: bool) -> None:
    """Has the cells respond to what the media have just done."""
    tissue = run.program.tissue
    for index in range(tissue.sum_count):
        if not tissue.sums[index].is_near:
            store(around(run, SUMS + index), load(term_around(run, tissue.sums[index].term)))
    clear_lanes(inflow_around(run, 0), tissue.store_count)
    _respond(run, entry, False, r, keeps)


@native
def _probe(run: Run, entry: TileEntry, h: float) -> None:
    """How far an inflow raises each store, and how much less its cells then send."""
    tissue, nothing, at = run.program.tissue, vector(group_of(run), TRIAL), entry.tile * LANES
    for index in range(tissue.store_count):
        _clear_around(run)
        store(inflow_around(run, index), spread(1.0))
        _respond(run, entry, True, nothing, False)
        gain = load(term_around(run, tissue.stores[index].term))
        gain = select(less(0.0, gain), gain, h)
        _pass_to_cells(run, entry, nothing, False)
        store(of_store(run, index, GAIN) + at, gain)
        store(of_store(run, index, UPTAKE) + at, larger_lanes(0.0 - load(inflow_around(run, index)), -0.9) / gain)


@native
def factorise(run: Run, h: float) -> bool:
    """With the Jacobian at the step's start. Says whether that succeeded."""
    group, y, times = group_of(run), vector(group_of(run), START), run[run.program.tissue.times]
    words = words_of_solutions(run)
    for place in range(group.parts.count):
        part = part_at(group, place)
        layer, part.matrix_at = layer_of(run, part.type), words
        if layer.size and not exists(_linear_of(run, layer)):
            run[layer.linearised].linear = _as_linear(layer.linearise())
        if run.stopped:
            return False
        words += _as_lu(_linear_of(run, layer).lu).entries * LANES if layer.size else 0
    if not reserve(run, group.matrices, words + LANES):
        return False
    forget_solutions(run)
    find_terms(run, run.state.now, y)
    store(times + LANES, spread(h))
    clear_lanes(vector(group, TRIAL), group.width // LANES)
    for index in range(group.entries.count):
        entry = entry_at(group, index)
        if entry.first < entry.end:
            surround(run, entry)
        for place in range(entry.first, entry.end):
            part = part_at(group, place)
            if layer_of(run, part.type).size:
                linear = _linear_of(run, layer_of(run, part.type))
                lu, factors = _as_lu(linear.lu), aligned(group.matrices.rows) + part.matrix_at
                linear.matrix(run, choose_lanes(run, part), times, y + part.at, around(run, 0), factors)
                if exists(lu.factorise):
                    lu.factorise(factors)
                else:
                    sparse.factorise(lu, as_lanes(factors), linear.size)
        _probe(run, entry, h)
    group.spent += 4 * group.cost
    return True


@native
def _find_inflows(run: Run, index: int) -> None:
    """Adds to a store's first inflow what its cells and diffusion bring as its amount changes."""
    group, is_field = group_of(run), exists(run.program.tissue.stores[index].hop_rate)
    gains, inflows, changes = (
        of_store(run, index, GAIN),
        of_store(run, index, FIRST_INFLOW),
        of_store(run, index, CHANGE),
    )
    for place in range(group.entries.count):
        entry = entry_at(group, place)
        at = entry.tile * LANES
        needed = select(entry.mask, load(of_store(run, index, UNFED) + at) / load(gains + at), 0.0)
        diagonal = 1.0 / load(gains + at) + load(of_store(run, index, UPTAKE) + at)
        store(inflows + at, load(inflows + at) - needed)
        store(changes + at, needed / diagonal)
        if is_field:
            weight = select(entry.mask, load(of_store(run, index, WEIGHT) + at), 0.0)
            store(by_site(run, RESIDUAL) + at, needed)
            store(by_site(run, DIAGONAL) + at, diagonal)
            store(by_site(run, SCALING) + at, weight / diagonal)
    if is_field:
        diffuse(run, index)
    for place in range(group.entries.count):
        at = entry_at(group, place).tile * LANES
        store(inflows + at, load(inflows + at) + load(changes + at) / load(gains + at))


@native
def solve(run: Run, r: Floats) -> None:
    """In place."""
    tissue, group = run.program.tissue, group_of(run)
    for place in range(group.entries.count if tissue.store_count else 0):
        entry = entry_at(group, place)
        _clear_around(run)
        _respond(run, entry, False, r, False)
        _respond(run, entry, True, r, False)
        for index in range(tissue.store_count):
            store(of_store(run, index, FIRST_INFLOW) + entry.tile * LANES, load(inflow_around(run, index)))
            store(of_store(run, index, UNFED) + entry.tile * LANES, load(term_around(run, tissue.stores[index].term)))
    for index in range(tissue.store_count):
        _find_inflows(run, index)
    for place in range(group.entries.count):
        entry = entry_at(group, place)
        _clear_around(run)
        for index in range(tissue.store_count):
            store(inflow_around(run, index), load(of_store(run, index, FIRST_INFLOW) + entry.tile * LANES))
        _respond(run, entry, True, r, False)
        _pass_to_cells(run, entry, r, True)
        for index in range(tissue.store_count):
            if exists(tissue.stores[index].hop_rate):  # `amounts` makes up for the difference
                store(inflow_around(run, index), load(of_store(run, index, FIRST_INFLOW) + entry.tile * LANES))
        _respond(run, entry, True, r, True)
    group.spent += (3 if tissue.store_count else 1) * group.cost
