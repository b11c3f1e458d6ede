"""Plans the LU factorisation of a sparse matrix: the order of the pivots, the fill, and every operation."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from heapq import heappop, heappush

from sbmlabm.codegen.function import Function
from sbmlabm.codegen.module import NativeModule, put
from sbmlabm.codegen.words import Pointer
from sbmlabm.dynamics.runge_kutta.structs import SparseLU

_FACTORS, _X = Pointer("factors"), Pointer("x")
_MOST_COMPILED_STEPS = 1200  # beyond this, compiling takes longer than most runs gain


@dataclass
class Factorisation:
    """The lists of `SparseLU`. Each pivot's entries are together: itself, then its row, then its column."""

    entries: dict[tuple[int, int], int] = field(default_factory=dict)
    pivots: list[tuple[int, int, int, int]] = field(default_factory=list)
    updates: list[tuple[int, int, int]] = field(default_factory=list)
    lower: list[tuple[int, int, int]] = field(default_factory=list)
    upper: list[tuple[int, int, int]] = field(default_factory=list)


def _eliminate(size: int, pattern: Iterable[tuple[int, int]]) -> list[tuple[int, list[int], list[int]]]:
    """Each pivot with the rest of its row and column, taking the one that makes the least fill (Markowitz)."""
    rows: dict[int, set[int]] = {i: set() for i in range(size)}
    columns: dict[int, set[int]] = {i: set() for i in range(size)}
    for i, j in pattern:
        if i != j:
            rows[i].add(j)
            columns[j].add(i)

    def fill_of(i: int) -> tuple[int, int]:
        return len(rows[i]) * len(columns[i]), i

    order, candidates = [], sorted(map(fill_of, rows))
    while rows:
        fill, k = heappop(candidates)
        if k not in rows or fill != fill_of(k)[0]:  # outdated
            continue
        row, column = rows.pop(k), columns.pop(k)
        for i in column:
            rows[i] |= row
            rows[i] -= {i, k}
        for j in row:
            columns[j] |= column
            columns[j] -= {j, k}
        for i in row | column:
            heappush(candidates, fill_of(i))
        order.append((k, sorted(row), sorted(column)))
    return order


def plan_factorisation(size: int, pattern: Iterable[tuple[int, int]]) -> Factorisation:
    plan, order = Factorisation(), _eliminate(size, pattern)
    entries = plan.entries
    for k, row, column in order:
        for place in [(k, k), *((k, j) for j in row), *((i, k) for i in column)]:
            entries[place] = len(entries)
    for k, row, column in order:
        plan.updates += [(entries[i, j], entries[i, k], entries[k, j]) for i in column for j in row]
        row_end = entries[k, k] + 1 + len(row)
        plan.pivots.append((entries[k, k], row_end, row_end + len(column), len(plan.updates)))
        plan.lower += [(i, entries[i, k], k) for i in column]
    # By column, so that successive steps do not wait for each other.
    turn = {k: position for position, (k, _, _) in enumerate(order)}
    plan.upper = sorted(((k, entries[k, j], j) for k, row, _ in order for j in row), key=lambda step: -turn[step[2]])
    return plan


def _write_factorisation(f: Function, plan: Factorisation) -> None:
    """As `runge_kutta.sparse.factorise`, with the entries in registers."""
    m, done = [_FACTORS[entry] for entry in range(len(plan.entries))], 0
    for entry, row_end, column_end, updates_end in plan.pivots:
        inverse = m[entry] = 1 / m[entry]
        m[entry + 1 : row_end] = [x * inverse for x in m[entry + 1 : row_end]]
        for target, left, right in plan.updates[done:updates_end]:
            m[target] = f.remember(m[target] - m[left] * m[right])
        m[row_end:column_end], done = [x * inverse for x in m[row_end:column_end]], updates_end
        f.compute(*m[entry:column_end])
        f.write(_FACTORS, entry, m[entry:column_end])


def _write_solution(f: Function, plan: Factorisation) -> None:
    x = [_X[i] for i in range(len(plan.pivots))]
    for steps in (plan.lower, plan.upper):
        if steps is plan.upper:
            x = [value * _FACTORS[plan.entries[i, i]] for i, value in enumerate(x)]
        for row, entry, column in steps:
            x[row] = f.remember(x[row] - _FACTORS[entry] * x[column])
    f.compute(*x)
    f.write(_X, 0, x)


def define_lu(module: NativeModule, struct: SparseLU, plan: Factorisation, writer: type[Function] = Function) -> None:
    if len(plan.entries) + len(plan.updates) <= _MOST_COMPILED_STEPS:
        with module.define(struct, "factorise", writer=writer) as f:
            _write_factorisation(f, plan)
    if len(plan.entries) <= _MOST_COMPILED_STEPS:
        with module.define(struct, "solve", writer=writer) as f:
            _write_solution(f, plan)
    put(struct, entries=len(plan.entries), lower_count=len(plan.lower), upper_count=len(plan.upper))
    put(struct, **{name: module.array(getattr(plan, name), int) for name in ("pivots", "updates", "lower", "upper")})
    put(struct, diagonal=module.array([plan.entries[i, i] for i in range(len(plan.pivots))], int))
