"""The courses of a site's terms, and of the sums that its agents read. They are fitted only where they are needed."""

from sbmlabm.dynamics.pieces import values_of
from sbmlabm.dynamics.steppers.ode import as_ode_cursor
from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import after, as_cursor, as_floats, as_ints, copy, fill, smaller
from sbmlabm.native.lanes import ALL
from sbmlabm.native.memory import LANES, NONE, Floats, Lanes
from sbmlabm.native.primitives import inlined, less, load, native, select, spread, store
from sbmlabm.native.state import Agent, Cursor
from sbmlabm.native.tissue import INVERSES, LIVE, PATCHES, POWERS, STARTS, SUMS, Block, Layer, Sum, Tile
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.space.graph import edges_of
from sbmlabm.scheduler.tissue.tiles import (
    FLOOR,
    around,
    bit_of,
    block_at,
    clear_lanes,
    constants_of,
    layer_of,
    piece_of,
    place_of,
    set_times,
    shifted,
    site_of_agent,
    store_in,
    term_around,
    tile_at,
    tile_of,
    tissue_state,
    tolerance,
    value_of,
)

_WIDEST_GAP = 5.0  # tolerances up to which a new course starts from the old


@inlined
def shown_of(run: Run, tile: Tile, term: int) -> Floats:
    """In the whole tissue's step."""
    return as_floats(tile) + (run.program.tissue.shown_at + term * POWERS * LANES)


@inlined
def fresh_of(run: Run, tile: Tile, term: int) -> Floats:
    """In each site's own step."""
    return as_floats(tile) + (run.program.tissue.fresh_at + term * POWERS * LANES)


@inlined
def balance_of(run: Run, tile: Tile, index: int) -> Floats:
    """What has diffused into a store in the whole tissue's step, from the first power on."""
    return as_floats(tile) + (run.program.tissue.balances_at + index * (POWERS - 1) * LANES)


@inlined
def shares_of(tile: Tile, t: float) -> Lanes:
    return (t - load(as_floats(tile) + STARTS)) * load(as_floats(tile) + INVERSES)


@native
def add_terms_at(run: Run, block: Block, t: Lanes, share: Lanes) -> None:
    """Adds the terms of a block's agents, at this share of their pieces, to those `around`."""
    layer = layer_of(run, block.type)
    if layer.term_count:
        y = run[layer.work]
        for i in range(layer.size):
            store(y + i * LANES, value_of(piece_of(layer, block, i), layer.size * LANES, share))
        store(around(run, LIVE), select(block.taken, spread(1.0), 0.0))
        layer.add_terms(run, constants_of(block), set_times(run, t), y, around(run, 0))


@inlined
def _find_terms(run: Run, tile: Tile, mask: int, t: Lanes, share: Lanes) -> None:
    clear_lanes(term_around(run, 0), run.program.tissue.term_count)
    place = tile.first
    while place != NONE:
        if block_at(run, place).taken & mask:
            add_terms_at(run, block_at(run, place), t, share)
        place = block_at(run, place).next


@native
def fit(run: Run, tile: Tile, mask: int) -> None:
    """Through five points of each site's step. One that has changed has its present values, until it is solved."""
    count, now = run.program.tissue.term_count, run.state.now
    start, inverse = load(as_floats(tile) + STARTS), load(as_floats(tile) + INVERSES)
    length = select(less(0.0, inverse), 1.0 / inverse, 0.0)
    for node in range(POWERS):
        if node == 0 or mask & ~tile.changed:
            t = select(tile.changed, now, start + node / (POWERS - 1) * length)
            _find_terms(run, tile, mask, t, select(tile.changed, shares_of(tile, now), node / (POWERS - 1)))
        for term in range(count):
            store_in(mask, fresh_of(run, tile, term) + node * LANES, load(term_around(run, term)))
    for term in range(count):
        v = fresh_of(run, tile, term)
        a, b = load(v + LANES) - load(v), load(v + 2 * LANES) - load(v + LANES)
        c, d = load(v + 3 * LANES) - load(v + 2 * LANES), load(v + 4 * LANES) - load(v + 3 * LANES)
        second, third = b - a, (c - b) - (b - a)
        fourth = (d - c) - (c - b) - third
        store_in(mask, v + LANES, 4.0 * a - 2.0 * second + 4 / 3 * third - fourth)
        store_in(mask, v + 2 * LANES, 8.0 * (second - third) + 22 / 3 * fourth)
        store_in(mask, v + 3 * LANES, 32 / 3 * third - 16.0 * fourth)
        store_in(mask, v + 4 * LANES, 32 / 3 * fourth)
    tile.unfitted &= ~mask


@native
def _show(run: Run, tile: Tile) -> None:
    tissue, own, place = run.program.tissue, tissue_state(run), tile.first
    tile.step, tile.patched, tile.opened, tile.changed, tile.unfitted = own.step, 0, 0, 0, 0
    own.shown = own.step
    store(as_floats(tile) + STARTS, spread(own.start))
    store(as_floats(tile) + INVERSES, spread(own.inverse))
    fit(run, tile, ALL)
    for word in range(0, tissue.term_count * POWERS * LANES, LANES):
        store(shown_of(run, tile, 0) + word, load(fresh_of(run, tile, 0) + word))
    clear_lanes(balance_of(run, tile, 0), tissue.store_count * (POWERS - 1))
    while place != NONE and tissue.has_fields:
        block = block_at(run, place)
        layer, place = layer_of(run, block.type), block.next
        for index in range(layer.tally_count):
            tally = layer.tallies[index]
            for power in range(1, POWERS):
                total = balance_of(run, tile, tally.store) + (power - 1) * LANES
                change = load(piece_of(layer, block, power * layer.size + tally.variable))
                store_in(block.taken, total, load(total) + tally.sign * change)


@inlined
def shown_tile(run: Run, index: int) -> Tile:
    """This has to come before anything in the tile is changed."""
    tile = tile_at(run, index)
    if tile.step != tissue_state(run).step:
        _show(run, tile)
    return tile


@inlined
def patch_of(run: Run, site: int) -> int:
    tile = tile_of(run, site)
    is_patched = tile.step == tissue_state(run).step and tile.patched & bit_of(site) != 0
    return as_ints(tile)[PATCHES + site % LANES] if is_patched else NONE


@inlined
def _add_shifted(out: Floats, c0: float, c1: float, c2: float, c3: float, c4: float, by: float, inverse: float) -> None:
    """Adds a polynomial in the share of a step, as one in the time since so long after the step's start."""
    c0, c1, c2, c3, c4 = shifted(c0, c1, c2, c3, c4, by * inverse)
    square = inverse * inverse
    out[0], out[1], out[2] = out[0] + c0, out[1] + c1 * inverse, out[2] + c2 * square
    out[3], out[4] = out[3] + c3 * inverse * square, out[4] + c4 * square * square


@inlined
def _add_fresh(run: Run, term: int, site: int, origin: float, out: Floats) -> None:
    tile, lane = tile_of(run, site), site % LANES
    if tile.unfitted & bit_of(site):
        fit(run, tile, tile.unfitted)
    c = fresh_of(run, tile, term) + lane
    start, inverse = as_floats(tile)[STARTS + lane], as_floats(tile)[INVERSES + lane]
    if tile.changed & bit_of(site):
        out[0] += c[0]
    else:
        _add_shifted(out, c[0], c[LANES], c[2 * LANES], c[3 * LANES], c[4 * LANES], origin - start, inverse)


@inlined
def _find_sum(run: Run, total: Sum, site: int, origin: float, is_late: bool, out: Floats) -> None:
    """As a reader at this site sees it. One that `is_late` sees it as it was when the step began."""
    own, graph, patch = tissue_state(run), run.program.space.graph, NONE if is_late else patch_of(run, site)
    first, end = edges_of(graph, graph.neighbours, site) if total.is_near else (0, 1)
    c0 = c1 = c2 = c3 = c4 = 0.0
    for edge in range(first, end):
        other = site + graph.neighbours.steps[edge] if total.is_near else site
        tile = shown_tile(run, other // LANES)
        if not is_late and (tile.changed & bit_of(other) or (patch != NONE and patch_of(run, other) == patch)):
            _add_fresh(run, total.term, other, origin, out)
        else:
            c = shown_of(run, tile, total.term) + other % LANES
            c0, c1, c2, c3, c4 = c0 + c[0], c1 + c[LANES], c2 + c[2 * LANES], c3 + c[3 * LANES], c4 + c[4 * LANES]
    _add_shifted(out, c0, c1, c2, c3, c4, origin - own.start, own.inverse)


@native
def find_courses(run: Run, layer: Layer, block: Block, site: int, origin: float, is_late: bool) -> None:
    """Writes what an agent is to store into `handed`: the origin, and each course in powers of the time since then."""
    tissue, out = run.program.tissue, run[run.program.tissue.handed]
    out[0] = origin
    fill(out + 1, 0.0, POWERS * layer.course_count)
    for index in range(layer.course_count):
        wanted, course = layer.courses[index] - SUMS, out + (1 + POWERS * index)
        if wanted >= tissue.sum_count:  # a medium's inflow, whose piece starts at the origin
            received = piece_of(layer, block, tissue.stores[wanted - tissue.sum_count].received) + site % LANES
            inverse, scale = tissue_state(run).inverse, 1.0
            if not is_late and patch_of(run, site) != NONE:
                inverse = as_floats(tile_of(run, site))[INVERSES + site % LANES]
            for power in range(1, POWERS):
                scale *= inverse
                course[power - 1] = power * received[power * layer.size * LANES] * scale
        else:
            _find_sum(run, tissue.sums[wanted], site, origin, is_late, course)


@native
def join_courses(run: Run, layer: Layer, cursor: Cursor) -> None:
    """Starts each new course from the old if that is close, or a condition that has just changed might change back."""
    tissue, old, new = run.program.tissue, as_floats(cursor) + layer.courses_at, run[run.program.tissue.handed]
    x = new[0] - old[0]
    for index in range(layer.course_count):
        wanted, a, b = layer.courses[index] - SUMS, old + (1 + POWERS * index), new + (1 + POWERS * index)
        if wanted < tissue.sum_count and b[1] != 0:
            seen = a[0] + x * (a[1] + x * (a[2] + x * (a[3] + x * a[4])))
            term = tissue.sums[wanted].term
            size = abs(b[0]) + FLOOR * tissue.terms[term].depth * run[tissue.scales][term]
            if abs(seen - b[0]) <= _WIDEST_GAP * tolerance(run) * size:
                closing = smaller(abs(seen - b[0]) * tissue_state(run).inverse, abs(b[1]) / 2)
                b[0], b[1] = seen, b[1] + (closing if seen < b[0] else -closing)


@inlined
def store_courses(run: Run, layer: Layer, cursor: Cursor) -> None:
    copy(as_floats(cursor) + layer.courses_at, run[run.program.tissue.handed], 1 + POWERS * layer.course_count)


@native
def adopt(run: Run, agent_type: AgentType, cursor: Cursor, block: Block, lane: int, start: float, end: float) -> None:
    """Gives the cursor its piece, and the courses that are in `handed`."""
    layer, y, size = layer_of(run, agent_type.index), values_of(agent_type, cursor), agent_type.solved.size
    store_courses(run, layer, cursor)
    for power in range(POWERS):
        piece = piece_of(layer, block, power * layer.size) + lane
        for i in range(size):
            y[power * size + i] = piece[i * LANES]
    cursor.start, cursor.end, cursor.jump = start, after(end), NONE
    cursor.step_start, cursor.step_end, cursor.step_inverse = start, after(end), 1 / (end - start)
    as_ode_cursor(cursor).step_size = end - start
    block.current, tissue_state(run).has_current = block.current | 1 << lane, 1


@native
def fetch_piece(run: Run, agent_type: AgentType, agent: Agent) -> bool:
    """Brings an agent that nothing watches up to the tissue's step, unless it is. Says whether it had to."""
    layer, own = layer_of(run, agent_type.index), tissue_state(run)
    place, site = place_of(run, layer, agent.handle), site_of_agent(run, agent_type, agent)
    if place == NONE or block_at(run, place).current & bit_of(site):
        return False
    block, trail = block_at(run, place), as_cursor(as_floats(agent) + agent_type.trail_at)
    find_courses(run, layer, block, site, own.start, True)
    adopt(run, agent_type, trail, block, site % LANES, own.start, own.end)
    return True


@native
def site_course(run: Run, index: float) -> float:
    """A word of what an agent is being handed. Generated code calls it."""
    return run[run.program.tissue.handed][int(index)]
