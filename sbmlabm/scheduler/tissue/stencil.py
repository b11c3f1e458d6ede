"""The edges of each tile, gathered by how far they go. On a lattice one shifted load then serves all its sites."""

from sbmlabm.native.basics import as_floats, as_ints, larger, reserve, row_at
from sbmlabm.native.memory import LANES, Floats, Ints, Lanes
from sbmlabm.native.primitives import inlined, load, native, select, spread
from sbmlabm.native.tissue import Group
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.space.graph import edges_of, weight_of

_STEP, _MASK, _WEIGHT, WIDTH = range(4)
_SEARCHED = 16  # rows, so that a hub does not take the square of its degree


@native
def _add_edges(run: Run, group: Group, site: int, own: int) -> None:
    """To the rows of its tile, which start at `own`."""
    graph, rows, degree = run.program.space.graph, group.stencil, 0.0
    first, end = edges_of(graph, graph.neighbours, site)
    row = lowest = max(own, rows.count - _SEARCHED)
    for edge in range(first, end if reserve(run, rows, rows.count + end - first) else first):
        step, weight, beyond = graph.neighbours.steps[edge], weight_of(graph, edge), min(rows.count, lowest + _SEARCHED)
        if row >= beyond or as_ints(row_at(rows, row))[_STEP] != step:  # it is mostly the next
            row = lowest
        while row < beyond and as_ints(row_at(rows, row))[_STEP] != step:
            row += 1
        if row >= beyond or row_at(rows, row)[_WEIGHT] != weight:
            row, rows.count = rows.count, rows.count + 1
            as_ints(row_at(rows, row))[_STEP], as_ints(row_at(rows, row))[_MASK] = step, 0
            row_at(rows, row)[_WEIGHT] = weight
        as_ints(row_at(rows, row))[_MASK] |= 1 << site % LANES
        row, degree, group.reach = row + 1, degree + weight, max(group.reach, abs(step))
    group.degree = larger(group.degree, degree)


@native
def make_stencil(run: Run, group: Group) -> None:
    """A tile that is like the one before shares its rows, which then stay in the cache."""
    rows, count, first, end = group.stencil, run.program.tissue.tile_count, 0, 0
    if not reserve(run, group.stencil_ends, 2 * count):
        return
    for tile in range(count):
        for site in range(tile * LANES, min((tile + 1) * LANES, run.program.space.graph.count)):
            _add_edges(run, group, site, end // WIDTH)
        words, is_alike = as_ints(rows.rows), WIDTH * rows.count - end == end - first
        for word in range(end - first if is_alike else 0):
            is_alike &= words[first + word] == words[end + word]
        if is_alike:
            rows.count = end // WIDTH
        else:
            first, end = end, WIDTH * rows.count
        as_ints(group.stencil_ends.rows)[2 * tile], as_ints(group.stencil_ends.rows)[2 * tile + 1] = first, end
    group.stencil_ends.count = 2 * count


@inlined
def near_sum(ends: Ints, rows: Ints, values: Floats, tile: int) -> Lanes:
    """`values` are by site."""
    row, end, own, total = ends[2 * tile], ends[2 * tile + 1], values + tile * LANES, spread(0.0)
    while row < end:  # a range would first divide by its step
        total, row = select(rows[row + _MASK], total + load(own + rows[row + _STEP]), total), row + WIDTH
    return total


@inlined
def diffusion(group: Group, values: Floats, tile: int) -> Lanes:
    """What flows in, at a hop rate of 1."""
    ends, rows, total = as_ints(group.stencil_ends.rows), as_ints(group.stencil.rows), spread(0.0)
    row, end, own = ends[2 * tile], ends[2 * tile + 1], values + tile * LANES
    while row < end:
        gap = load(own + rows[row + _STEP]) - load(own)
        total, row = select(rows[row + _MASK], total + as_floats(rows)[row + _WEIGHT] * gap, total), row + WIDTH
    return total


@inlined
def degrees(group: Group, tile: int) -> Lanes:
    ends, rows, total = as_ints(group.stencil_ends.rows), as_ints(group.stencil.rows), spread(0.0)
    for row in range(ends[2 * tile], ends[2 * tile + 1], WIDTH):
        total = select(rows[row + _MASK], total + group.stencil.rows[row + _WEIGHT], total)
    return total
