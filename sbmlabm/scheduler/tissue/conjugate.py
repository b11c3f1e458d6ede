"""Solves (diagonal - L) change = residual for a field, by conjugate gradients.

The solves of one step have the same matrix and much the same solutions. So each starts from the best combination of
the earlier ones (Fischer 1998), which are kept orthonormal under that matrix.
"""

from sbmlabm.native.basics import as_ints, larger, smaller, spend
from sbmlabm.native.lanes import aligned
from sbmlabm.native.lanes import larger as larger_lanes
from sbmlabm.native.memory import LANES, Floats, Lanes
from sbmlabm.native.primitives import absolute, fused, inlined, lane, load, native, select, spread, sqrt, store
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.tissue.groups import (
    CHANGE,
    DIAGONAL,
    DIRECTION,
    IMAGE,
    RESIDUAL,
    SCALING,
    UNFED,
    by_site,
    entry_at,
    greatest_of,
    group_of,
    of_store,
)
from sbmlabm.scheduler.tissue.stencil import degrees, diffusion
from sbmlabm.scheduler.tissue.tiles import clear_lanes

_REDUCTION, _NEGLIGIBLE = 0.1, 0.01  # the error that a solve leaves: of its result, and of the tolerance
_COST_OF_AN_ITERATION = 10.0  # for a tile
_MOST_KEPT = 16
_WORTH_KEEPING = 4  # iterations
_LEAST_NEW = 1e-3  # of a solution's square: with less outside the others, rounding would build up
_LONGEST_FALL = 10.0  # of the residual's square, between two looks at the error
# A store's arrays at the start of the group's matrices. The first has a count, and then each solution's share.
_SHARES, _GUESS, _SOLUTIONS = range(3)


@inlined
def total_of(values: Lanes) -> float:
    total = 0.0
    for index in range(LANES):
        total += lane(values, index)
    return total


@inlined
def _stride(run: Run) -> int:
    return (max(group_of(run).entries.count, _MOST_KEPT) + 1 | 1) * LANES


@inlined
def words_of_solutions(run: Run) -> int:
    return run.program.tissue.has_fields * run.program.tissue.store_count * (_SOLUTIONS + _MOST_KEPT) * _stride(run)


@inlined
def _kept(run: Run, index: int, what: int) -> Floats:
    """It goes by the group's entries."""
    return aligned(group_of(run).matrices.rows) + (index * (_SOLUTIONS + _MOST_KEPT) + what) * _stride(run)


@inlined
def forget_solutions(run: Run) -> None:
    for index in range(run.program.tissue.store_count if run.program.tissue.has_fields else 0):
        as_ints(_kept(run, index, _SHARES))[0] = 0


@native
def _multiply(run: Run, index: int) -> tuple[float, float]:
    """Finds the direction's image. Gives their product, and the image's square under the preconditioner."""
    group, rate, inverse = group_of(run), run[run.program.tissue.hop_rates][index], of_store(run, index, UNFED)
    p, image, diagonal = by_site(run, DIRECTION), by_site(run, IMAGE), by_site(run, DIAGONAL)
    products = squares = spread(0.0)
    for place in range(group.entries.count):
        entry = entry_at(group, place)
        at, own = entry.tile * LANES, load(p + entry.tile * LANES)
        value = select(entry.mask, load(diagonal + at) * own - rate * diffusion(group, p, entry.tile), 0.0)
        products, squares = fused(value, own, products), fused(value * load(inverse + at), value, squares)
        store(image + at, value)
    return total_of(products), total_of(squares)


@native
def _project(run: Run, index: int, values: Floats, out: Floats, sign: float) -> float:
    """Adds each kept solution to `out`, times the sign and its product with the values. Gives their sum of squares."""
    group, stride, solutions = group_of(run), _stride(run), _kept(run, index, _SOLUTIONS)
    count, shares = min(as_ints(_kept(run, index, _SHARES))[0], _MOST_KEPT), _kept(run, index, _SHARES) + LANES
    clear_lanes(shares, count)
    for place in range(group.entries.count):
        value, own = load(values + entry_at(group, place).tile * LANES), solutions + place * LANES
        for k in range(count):
            store(shares + k * LANES, fused(value, load(own + k * stride), load(shares + k * LANES)))
    square = 0.0
    for k in range(count):
        share = total_of(load(shares + k * LANES))
        store(shares + k * LANES, spread(sign * share))
        square += share * share
    for place in range(group.entries.count):
        target, own = out + entry_at(group, place).tile * LANES, solutions + place * LANES
        total = load(target)
        for k in range(count):
            total = fused(load(shares + k * LANES), load(own + k * stride), total)
        store(target, total)
    group.spent += _COST_OF_AN_ITERATION * (1 + count / 8) * group.entries.count
    return square


@native
def _start(run: Run, index: int) -> float:
    """Gives the residual's square under the preconditioner."""
    group, rate, x = group_of(run), run[run.program.tissue.hop_rates][index], of_store(run, index, CHANGE)
    r, p, image, guess = by_site(run, RESIDUAL), by_site(run, DIRECTION), by_site(run, IMAGE), _kept(run, index, _GUESS)
    diagonal, inverse, squares = by_site(run, DIAGONAL), of_store(run, index, UNFED), spread(0.0)
    for place in range(group.entries.count):
        tile, at = entry_at(group, place).tile, entry_at(group, place).tile * LANES
        store(inverse + at, 1.0 / (load(diagonal + at) + rate * degrees(group, tile)))
        store(p + at, spread(0.0))
        store(image + at, spread(0.0))
    if as_ints(_kept(run, index, _SHARES))[0]:
        _project(run, index, r, p, 1.0)
        _multiply(run, index)
    for place in range(group.entries.count):
        at = entry_at(group, place).tile * LANES
        left, first = load(r + at) - load(image + at), load(p + at)
        scaled = left * load(inverse + at)
        store(x + at, first)
        store(guess + place * LANES, first)
        store(r + at, left)
        store(p + at, scaled)
        squares = fused(left, scaled, squares)
    return total_of(squares)


@native
def _iterate(run: Run, index: int, square: float) -> float:
    """Gives the residual's next square. That is also foreseen, so that all is updated in one pass."""
    group, x, inverse = group_of(run), of_store(run, index, CHANGE), of_store(run, index, UNFED)
    r, p, image, squares = by_site(run, RESIDUAL), by_site(run, DIRECTION), by_site(run, IMAGE), spread(0.0)
    product, image_square = _multiply(run, index)
    step = square / product
    growth = larger(step * image_square / product - 1, 0.0)
    for place in range(group.entries.count):
        at = entry_at(group, place).tile * LANES
        left, direction = load(r + at) - step * load(image + at), load(p + at)
        scaled = left * load(inverse + at)
        store(x + at, load(x + at) + step * direction)
        store(r + at, left)
        store(p + at, scaled + growth * direction)
        squares = fused(left, scaled, squares)
    group.spent += _COST_OF_AN_ITERATION * group.entries.count
    spend(run, 1 + group.entries.count // 8)
    return total_of(squares)


@native
def _excess(run: Run, index: int) -> float:
    """The error over what may be left. No site's error exceeds the greatest residual over its diagonal."""
    group, x, r, weights = group_of(run), of_store(run, index, CHANGE), by_site(run, RESIDUAL), by_site(run, SCALING)
    diagonal, worst, size = by_site(run, DIAGONAL), spread(0.0), spread(0.0)
    for place in range(group.entries.count):
        at = entry_at(group, place).tile * LANES
        worst = larger_lanes(absolute(load(r + at)) * load(weights + at), worst)
        size = larger_lanes(absolute(load(x + at)) * load(diagonal + at) * load(weights + at), size)
    return greatest_of(worst) / larger(_REDUCTION * greatest_of(size), _NEGLIGIBLE)


@native
def _keep(run: Run, index: int) -> None:
    """What the iterations have added to the guess, in place of the oldest solution."""
    group, x, p = group_of(run), of_store(run, index, CHANGE), by_site(run, DIRECTION)
    guess, count = _kept(run, index, _GUESS), as_ints(_kept(run, index, _SHARES))
    for place in range(group.entries.count):
        at = entry_at(group, place).tile * LANES
        store(p + at, load(x + at) - load(guess + place * LANES))
    whole, _ = _multiply(run, index)
    new = whole - _project(run, index, by_site(run, IMAGE), p, -1.0)
    if new > _LEAST_NEW * whole > 0:
        solution, scale = _kept(run, index, _SOLUTIONS + count[0] % _MOST_KEPT), 1 / sqrt(new)
        for place in range(group.entries.count):
            store(solution + place * LANES, scale * load(p + entry_at(group, place).tile * LANES))
        count[0] += 1


@native
def diffuse(run: Run, index: int) -> None:
    square, due, iterations = _start(run, index), 0.0, 0
    while square > 0 and iterations < 100 + 20 * LANES * group_of(run).entries.count and not run.fault:
        square, iterations = _iterate(run, index, square), iterations + 1
        if iterations == 1 or square <= due:
            excess = _excess(run, index)
            if not excess > 1:
                break
            due = square / smaller(excess, _LONGEST_FALL)
    if iterations >= _WORTH_KEEPING:
        _keep(run, index)
