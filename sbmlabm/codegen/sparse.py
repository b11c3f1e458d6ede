"""Plans the LU factorisation of a sparse matrix: the order of the pivots, and the fill."""

from collections.abc import Iterable
from heapq import heappop, heappush
from itertools import pairwise
from types import SimpleNamespace
from typing import Any, NamedTuple

from sbmlabm.codegen.function import Function
from sbmlabm.codegen.module import NativeModule, put
from sbmlabm.codegen.words import Pointer
from sbmlabm.dynamics.runge_kutta import sparse
from sbmlabm.dynamics.runge_kutta.structs import SparseLU
from sbmlabm.expressions.tree import Expr

_FACTORS, _X = Pointer("factors"), Pointer("x")
MOST_COMPILED_STEPS = 1200  # beyond this, compiling takes longer than most runs gain
_LINES_PER_ENTRY = 12


class Factorisation(NamedTuple):
    size: int
    entries: dict[tuple[int, int], int]  # by row and column
    updates: int  # how many products are subtracted
    fields: dict[str, Any]  # of `SparseLU`

    @property
    def words(self) -> int:
        """The room that the factors need."""
        return len(self.entries) + self.size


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

    order, candidates = list[tuple[int, list[int], list[int]]](), sorted(map(fill_of, rows))
    while rows:
        fill, k = heappop(candidates)
        if k not in rows or fill != fill_of(k)[0]:  # outdated
            continue
        if fill == (len(rows) - 1) ** 2:  # what is left is dense
            rest = sorted(rows)
            return order + [(k, rest[i + 1 :], rest[i + 1 :]) for i, k in enumerate(rest)]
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
    order = _eliminate(size, pattern)
    turns, left = {k: turn for turn, (k, _, _) in enumerate(order)}, [list[int]() for _ in order]
    entries, starts, ends, has_twin = dict[tuple[int, int], int](), [0] * size, [0] * size, [0] * size
    for k, row, column in order:
        starts[k] = len(entries)
        for j in (*left[k], k, *sorted(row, key=turns.__getitem__)):
            entries[k, j] = len(entries)
        ends[k] = len(entries)
        for i in column:
            left[i].append(k)
    for (k, row, _), (twin, rest, _) in pairwise(order):
        has_twin[k] = set(row) == {twin, *rest}
    fields = {"entries": len(entries), "order": list(turns), "columns": [j for _, j in entries], "has_twin": has_twin}
    fields |= {"starts": starts, "diagonal": [entries[i, i] for i in range(size)], "ends": ends}
    return Factorisation(size, entries, sum(len(row) * len(column) for _, row, column in order), fields)


class _InRegisters:
    """Stands for an array in the engine's loops, which then write their steps into a function."""

    def __init__(self, f: Function, array: Pointer, stored: int = 0) -> None:
        self._f, self._array, self._stored, self._values = f, array, stored, dict[int, Expr]()

    def __getitem__(self, index: int) -> Expr:
        return self._values[index] if index in self._values else self._array[index]

    def __setitem__(self, index: int, value: Expr) -> None:
        self._values[index] = self._f.remember(value) if value.args else value
        if index < self._stored:
            self._f.write(self._array, index, [self._values[index]])


def define_lu(module: NativeModule, struct: SparseLU, plan: Factorisation, writer: type[Function] = Function) -> None:
    lu: Any = SimpleNamespace(**plan.fields)
    put(struct, **{name: x if isinstance(x, int) else module.array(x, int) for name, x in plan.fields.items()})

    def define_steps() -> None:
        if lu.entries + plan.updates <= MOST_COMPILED_STEPS:
            with module.define(struct, "factorise", writer=writer) as f:
                sparse.factorise(lu, _InRegisters(f, _FACTORS, lu.entries), plan.size)
        with module.define(struct, "solve", writer=writer) as f:
            sparse.solve(lu, _FACTORS, x := _InRegisters(f, _X), plan.size)
            f.write(_X, 0, (x[i] for i in range(plan.size)))

    if lu.entries <= MOST_COMPILED_STEPS:
        module.define_for_long_runs(define_steps, _LINES_PER_ENTRY * lu.entries)
