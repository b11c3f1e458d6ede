"""Goes over the pieces of a step that stands: keeps them above zero, doubts the rough ones, and conserves the fields.

A polynomial is nowhere below the least of its Bernstein coefficients, so changes are made to those.
"""

from typing import Any

from sbmlabm.native.basics import exists
from sbmlabm.native.lanes import larger, larger_size, smaller
from sbmlabm.native.memory import LANES, Floats, Lanes
from sbmlabm.native.primitives import absolute, at_most, inlined, less, load, native, select, spread, store
from sbmlabm.native.tissue import Layer, Part
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.tissue.agents import UNDERSHOOT
from sbmlabm.scheduler.tissue.conjugate import total_of
from sbmlabm.scheduler.tissue.courses import balance_of
from sbmlabm.scheduler.tissue.errors import worse
from sbmlabm.scheduler.tissue.groups import (
    ERRORS,
    STAGES,
    START,
    WEIGHT,
    WEIGHTS,
    by_site,
    entry_at,
    greatest_of,
    group_of,
    of_store,
    of_sum,
    part_at,
    vector,
)
from sbmlabm.scheduler.tissue.tiles import (
    FLOOR,
    MARGIN,
    TINY,
    block_at,
    constants_of,
    layer_of,
    set_times,
    shifted,
    tile_at,
    tissue_state,
    tolerance,
)

_ARCH = 0.1  # tolerances; a lifted piece that ended flat would seem to turn at every rounding error
_SAG = 30.0  # tolerances by which a field's inner coefficients may be below zero by error


@inlined
def _bernstein(start: Any, c1: Any, c2: Any, c3: Any, c4: Any) -> Any:
    b3 = start + 0.75 * c1 + 0.5 * c2 + 0.25 * c3
    return start + 0.25 * c1, start + 0.5 * c1 + 1 / 6 * c2, b3, start + (c1 + (c2 + (c3 + c4)))


@inlined
def _coefficients(run: Run, at: int) -> Any:
    group = group_of(run)
    c, stride = vector(group, STAGES) + at, group.width + LANES
    start = load(vector(group, START) + at)
    return _bernstein(start, load(c), load(c + stride), load(c + 2 * stride), load(c + 3 * stride))


@native
def _raise(run: Run, at: int, d1: Lanes, d2: Lanes, d3: Lanes, d4: Lanes) -> None:
    """Adds these to a piece's coefficients."""
    c, stride = vector(group_of(run), STAGES) + at, group_of(run).width + LANES
    store(c, load(c) + 4.0 * d1)
    store(c + stride, load(c + stride) + 6.0 * (d2 - 2.0 * d1))
    store(c + 2 * stride, load(c + 2 * stride) + 4.0 * (d3 - 3.0 * d2 + 3.0 * d1))
    store(c + 3 * stride, load(c + 3 * stride) + (d4 - 4.0 * d3 + 6.0 * d2 - 4.0 * d1))


@inlined
def _undershoot(run: Run, layer: Layer, i: int) -> float:
    """How far below zero a variable can be by error."""
    return UNDERSHOOT * (run[layer.floors][3 * i] + tolerance(run) * FLOOR * run[layer.greatest][i])


@native
def measure_overshoots(run: Run, last_slopes: Floats) -> float:
    """Counts as an error the end of a piece that is far below zero, where its equation does not push it down.

    An implicit step's own estimate takes an uptake to be as stiff there as it was above zero, and so misses that.
    """
    group, errors, worst = group_of(run), by_site(run, ERRORS), spread(0.0)
    for place in range(group.parts.count):
        part = part_at(group, place)
        layer, own = layer_of(run, part.type), errors + part.tile * LANES
        for i in range(layer.size):
            at, allowed = part.at + i * LANES, _undershoot(run, layer, i) + TINY
            end, start = _coefficients(run, at)[3], load(vector(group, START) + at)
            wrong = part.mask & at_most(-allowed, start) & less(end, -allowed) & at_most(0.0, load(last_slopes + at))
            if wrong and layer.variables[i].stays_positive:
                store(own, select(wrong, worse(load(own), end, spread(UNDERSHOOT / allowed)), load(own)))
                worst = larger(load(own), worst)
    return greatest_of(worst)


@native
def _lift(run: Run, part: Part, i: int) -> None:
    """Raises the pieces that are below zero by error, and doubts the others."""
    layer, at, stores = layer_of(run, part.type), part.at + i * LANES, run.program.tissue.stores
    start, (b1, b2, b3, b4) = load(vector(group_of(run), START) + at), _coefficients(run, at)
    inner, size = smaller(smaller(b1, b2), b3), larger_size(start, b4)
    margin = MARGIN * larger(size, larger(larger(b1, b2), b3))
    allowed = _undershoot(run, layer, i)
    sag = allowed + layer.variables[i].is_field * _SAG * tolerance(run) * size
    dips = part.mask & less(smaller(inner, b4), margin) & at_most(-allowed, start)
    lifted = dips & at_most(-allowed, b4) & at_most(0.0 - sag, inner)
    part.doubts |= dips & ~lifted
    if not lifted:
        return
    arch = margin + _ARCH * tolerance(run) * size
    d1, d2 = select(lifted, larger(arch - b1, 0.0), 0.0), select(lifted, larger(arch - b2, 0.0), 0.0)
    d3, d4 = select(lifted, larger(arch - b3, 0.0), 0.0), select(lifted, larger(margin - b4, 0.0), 0.0)
    _raise(run, at, d1, d2, d3, d4)
    for index in range(layer.tally_count if layer.variables[i].is_field else 0):
        if stores[layer.tallies[index].store].amount == i:  # as if it had diffused in
            _raise(run, part.at + layer.tallies[index].variable * LANES, d1, d2, d3, d4)
    group_of(run).is_lifted = 1
    group_of(run).leaks |= layer.variables[i].is_field


@native
def _doubt_rough(run: Run, part: Part, h: float) -> None:
    """The agents in whose equations the stages may have missed something."""
    tissue, group, layer, block = (
        run.program.tissue,
        group_of(run),
        layer_of(run, part.type),
        block_at(run, part.block),
    )
    bounds, times, at = run[layer.work], set_times(run, spread(run.state.now)), block.tile * LANES
    ranges = bounds + layer.size * LANES
    store(times + LANES, spread(run.state.now + h))
    for i in range(layer.size):
        start, (b1, b2, b3, b4) = (
            load(vector(group, START) + (part.at + i * LANES)),
            _coefficients(run, part.at + i * LANES),
        )
        store(ranges + 2 * i * LANES, smaller(smaller(smaller(start, b1), smaller(b2, b3)), b4))
        store(ranges + (2 * i + 1) * LANES, larger(larger(larger(start, b1), larger(b2, b3)), b4))
    for i in range(2 * tissue.sum_count):
        store(ranges + (2 * layer.size + i) * LANES, load(of_sum(run, 0, i) + at))
    layer.roughness(run, constants_of(block), times, ranges, bounds)
    for i in range(0, layer.size * LANES, LANES):
        part.doubts |= part.mask & ~at_most(h * load(bounds + i) * load(vector(group, WEIGHTS) + (part.at + i)), 1.0)
    for index in range(layer.tally_count):
        tally = layer.tallies[index]
        doubt = h * load(bounds + tally.variable * LANES) * load(of_store(run, tally.store, WEIGHT) + at)
        part.doubts |= part.mask & ~at_most(doubt, 1.0)


@inlined
def _add_powers(totals: Floats, mask: int, c: Floats, stride: int, sign: float) -> None:
    for power in range(4):
        place = totals + power * LANES
        store(place, load(place) + select(mask, sign * load(c + power * stride), 0.0))


@inlined
def _totals(totals: Floats) -> Any:
    first, second = total_of(load(totals)), total_of(load(totals + LANES))
    return first, second, total_of(load(totals + 2 * LANES)), total_of(load(totals + 3 * LANES))


@native
def _surplus(run: Run, which: int, h: float) -> tuple[float, float, float, float]:
    """The coefficients of what has diffused into the group, beyond what the other sites have given up to it."""
    group, own, totals = group_of(run), tissue_state(run), run[run.program.tissue.bins]
    for word in range(8 * LANES):
        totals[word] = 0.0
    for index in range(group.entries.count if group.is_patch else 0):
        entry = entry_at(group, index)
        _add_powers(totals + 4 * LANES, entry.mask, balance_of(run, tile_at(run, entry.tile), which), LANES, 1.0)
    for place in range(group.parts.count):
        part = part_at(group, place)
        layer = layer_of(run, part.type)
        for index in range(layer.tally_count):
            tally = layer.tallies[index]
            if tally.store == which:
                c = vector(group, STAGES) + (part.at + tally.variable * LANES)
                _add_powers(totals, part.mask, c, group.width + LANES, tally.sign)
    (c1, c2, c3, c4), (g1, g2, g3, g4), s = _totals(totals), _totals(totals + 4 * LANES), h * own.inverse
    _, g1, g2, g3, g4 = shifted(0.0, g1, g2, g3, g4, (run.state.now - own.start) * own.inverse)
    return _bernstein(0.0, c1 - g1 * s, c2 - g2 * s * s, c3 - g3 * s * s * s, c4 - g4 * s * s * s * s)


@native
def _conserve(run: Run, which: int, h: float) -> None:
    """Takes a field's surplus, which is within the tolerance, from its sites in proportion to their amounts."""
    group, own = group_of(run), run.program.tissue.stores[which]
    t1 = t2 = t3 = t4 = spread(0.0)
    for place in range(group.parts.count):
        if part_at(group, place).type == own.medium:
            b1, b2, b3, b4 = _coefficients(run, part_at(group, place).at + own.amount * LANES)
            t1, t2, t3, t4 = t1 + absolute(b1), t2 + absolute(b2), t3 + absolute(b3), t4 + absolute(b4)
    e1, e2, e3, e4 = _surplus(run, which, h)
    e1, e2 = -e1 / total_of(t1) if total_of(t1) else 0.0, -e2 / total_of(t2) if total_of(t2) else 0.0
    e3, e4 = -e3 / total_of(t3) if total_of(t3) else 0.0, -e4 / total_of(t4) if total_of(t4) else 0.0
    for place in range(group.parts.count):
        part = part_at(group, place)
        if part.type == own.medium:
            b1, b2, b3, b4 = _coefficients(run, part.at + own.amount * LANES)
            d1, d2, d3, d4 = e1 * absolute(b1), e2 * absolute(b2), e3 * absolute(b3), e4 * absolute(b4)
            _raise(run, part.at + own.amount * LANES, d1, d2, d3, d4)
            _raise(run, part.at + own.received * LANES, d1, d2, d3, d4)


@native
def conserve_fields(run: Run, h: float) -> None:
    for which in range(run.program.tissue.store_count):
        if exists(run.program.tissue.stores[which].hop_rate):
            _conserve(run, which, h)


@inlined
def may_dip(start: Lanes, c: Floats, stride: int) -> int:
    """The lanes in which a piece may come close to zero."""
    fall = smaller(load(c), 0.0) + smaller(load(c + stride), 0.0)
    fall = fall + smaller(load(c + 2 * stride), 0.0) + smaller(load(c + 3 * stride), 0.0)
    return less(0.999 * start + fall, 0.0)


@native
def mend_pieces(run: Run, h: float, first: int, end: int) -> None:
    """Of these parts."""
    group = group_of(run)
    y, pieces, stride = vector(group, START), vector(group, STAGES), group.width + LANES
    for place in range(first, end):
        part = part_at(group, place)
        layer, part.doubts = layer_of(run, part.type), 0
        for i in range(layer.size):
            at = part.at + i * LANES
            if layer.variables[i].stays_positive and may_dip(load(y + at), pieces + at, stride):
                _lift(run, part, i)
        if exists(layer.roughness):
            _doubt_rough(run, part, h)
        group.has_doubts |= part.doubts
