"""Curves through measured points. In a tree they are a few nodes that look into arrays, however many points they have.

n points cut the line into n + 1 pieces, of which piece 0 lies before the first point.

| `op` | `value` | gives |
| --- | --- | --- |
| `piece` of x | a `Curve` | the number of the piece that holds x |
| `curve` of x | a `Curve` | its value, where points are joined by lines |
| `line` of x and i | a `Curve` | the same, where x is known to be in piece i |
| `item` of i | a `Column` | its entry i |
| `least` of i and j | a `Column` | the least of its entries i to j, both included |
"""

import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sbmlabm.errors import ModelError
from sbmlabm.expressions.parse import unknown_function
from sbmlabm.expressions.tree import Expr, Operand, Rewriter, apply, look_up, num


class Column:
    """An index beyond either end reads the entry at that end, and one that is NaN reads NaN."""

    def __init__(self, values: ArrayLike) -> None:
        self.stored = np.append(values, math.nan)
        self.values = self.stored[:-1]

    def __call__(self, i: Operand) -> Expr:
        return look_up("item", self, i)

    def least(self, i: Operand, j: Operand) -> Expr:
        return look_up("least", self, i, j)

    def greatest(self, i: Operand, j: Operand) -> Expr:
        return -self._negated.least(i, j)

    @cached_property
    def _negated(self) -> "Column":
        return Column(-self.values)

    @cached_property
    def magnitude(self) -> float:
        return float(abs(self.values).max())

    @cached_property
    def minima(self) -> NDArray[np.float64]:
        """A complete binary tree whose leaves are the entries. The root is node 1."""
        leaves = 1 << (len(self.values) - 1).bit_length()
        levels = [np.pad(self.values, (0, leaves - len(self.values)), "edge")]
        while len(levels[0]) > 1:
            levels.insert(0, np.minimum(levels[0][::2], levels[0][1::2]))
        return np.concatenate([[math.nan], *levels])

    def evaluate(self, op: str, *indices: float) -> float:
        if any(map(math.isnan, indices)):
            return math.nan
        places = [int(min(max(i, 0), len(self.values) - 1)) for i in indices]
        return self.values[places[0] : places[-1] + 1].min(initial=math.inf)


class Curve:
    """It is constant beyond its ends. With `steps`, it has each point's value from that point to the next."""

    def __init__(self, name: str, x: ArrayLike, y: ArrayLike, steps: bool) -> None:
        self.name, self.steps = name, steps
        self.x, self.y = np.array(x, float), np.array(y, float)
        self.level = Column(np.pad(self.y, 1, "edge"))  # at the start of each piece, and at the end of the last
        self.edge = Column(np.concatenate([[-math.inf], self.x, [math.inf]]))
        self._start = Column(np.pad(self.x, (1, 0), "edge"))
        self._inverse_width = Column(np.pad(1 / np.diff(self.x), 1))
        self.slope = Column(np.diff(self.level.values) * self._inverse_width.values)

    def __call__(self, x: Expr) -> Expr:
        return self.level(self.piece(x)) if self.steps else look_up("curve", self, x)

    def piece(self, x: Operand) -> Expr:
        return look_up("piece", self, x)

    def line(self, x: Expr, i: Expr) -> Expr:
        return look_up("line", self, x, i)

    def interpolation(self, x: Expr, i: Expr) -> Expr:
        """What `line` works out. Rounding cannot take it below zero between two points that are not."""
        share = apply("gated", x - self._start(i), self._inverse_width(i))
        return self.level(i) + apply("min", 1, apply("max", 0, share)) * (self.level(i + 1) - self.level(i))

    def straight(self, x: Expr, i: Expr) -> Expr:
        """The line of piece i, going on beyond its ends."""
        return self.level(i) + self.slope(i) * (x - self._start(i))

    def gap(self, x: Expr) -> Expr:
        """The distance to the nearest point, with a sign that changes at each."""
        i = self.piece(x)
        return apply("cos", math.pi * i) * apply("min", x - self.edge(i), self.edge(i + 1) - x)

    def evaluate(self, op: str, x: float, i: float | None = None) -> float:
        if op == "piece":
            return x if math.isnan(x) else float(np.searchsorted(self.x, x, "right"))
        return self.interpolation(num(x), self.piece(x) if i is None else num(i)).value


def called(call: Expr, curves: Mapping[str, Curve]) -> Expr:
    """What a `call` node stands for."""
    if call.value not in curves:
        raise unknown_function(call.value, curves)
    if len(call.args) != 1:
        raise ModelError(f"The curve `{call.value}` takes one argument, as in `{call.value}(time)`.")
    return curves[call.value](call.args[0])


def straightened(root: Expr) -> Expr:
    """With each `line` as plain arithmetic."""
    return Rewriter(lambda x: x.value.straight(*x.args) if x.op == "line" else None)(root)
