"""Derivatives as sums of products, from which the plan reads what makes a variable and what uses it up."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from sbmlabm.expressions.intervals import Signs
from sbmlabm.expressions.tree import ZERO, Expr, product, substitute, total, truth, walk

_MOST_MULTIPLIED_OUT = 16
_ZERO_AT_ZERO = ("neg", "abs", "sqrt", "sin", "tan", "sinh", "tanh", "asin", "atan", "asinh", "log1p")


class Term(NamedTuple):
    coefficient: float
    factors: tuple[Expr, ...]
    needs: frozenset[str]  # it is zero whenever one of these variables is


def _times(left: Iterable[Term], right: Collection[Term]) -> list[Term]:
    return [Term(a.coefficient * b.coefficient, a.factors + b.factors, a.needs | b.needs) for a in left for b in right]


class _Expansion:
    def __init__(self, variables: Collection[str]) -> None:
        self._variables = frozenset(variables)
        self._done: dict[Expr, list[Term]] = {}

    def __call__(self, root: Expr) -> list[Term]:
        for x in walk(root, skip=self._done):
            self._done[x] = self._expand(x)
        return self._done[root]

    def _needs(self, x: Expr) -> frozenset[str]:
        return self._variables.intersection(*(term.needs for term in self._done[x]))

    def _expand(self, x: Expr) -> list[Term]:
        args, minus = [self._done[arg] for arg in x.args], [Term(-1.0, (), frozenset())]
        match x.op:
            case "num":
                return [Term(x.value, (), frozenset())] if x.value else []
            case "neg":
                return _times(args[0], minus)
            case "add":
                return args[0] + args[1]
            case "sub":
                return args[0] + _times(args[1], minus)
            case "mul" if min(map(len, args)) <= 1 or math.prod(map(len, args)) <= _MOST_MULTIPLIED_OUT:
                return _times(*args)
            case "div":
                return _times(args[0], self(1 / x.args[1]) if x.args[1].op == "num" else self._whole(1 / x.args[1]))
            case "if":
                condition = truth(x.args[0])
                return _times(args[1], self._whole(condition)) + _times(args[2], self._whole(~condition))
        return self._whole(x)

    def _whole(self, x: Expr) -> list[Term]:
        needs: frozenset[str] = frozenset()
        if x.op == "sym":
            needs = self._variables & x.symbols
        elif x.op in _ZERO_AT_ZERO or (x.op == "pow" and not (x.args[1].op == "num" and x.args[1].value < 0)):
            needs = self._needs(x.args[0])
        elif x.op in ("mul", "min"):
            needs = self._needs(x.args[0]) | self._needs(x.args[1])
        elif x.op == "max":
            needs = self._needs(x.args[0]) & self._needs(x.args[1])
        return [Term(1.0, (x,), needs & x.symbols)]


class Terms:
    """The terms of each variable's derivative. `negative` are the symbols that are given a value below zero."""

    def __init__(self, drift: Mapping[str, Expr], negative: Collection[str]) -> None:
        self.drift, self._expand = drift, _Expansion(drift)
        # Those that are in proportion to the variable, and what is left when it is zero.
        self.own = {name: [term for term in self._expand(x) if name in term.needs] for name, x in drift.items()}
        self.inflow = {name: self._inflow(name) for name in drift}
        self.readers = defaultdict(list)
        for name, x in drift.items():
            for source in x.symbols:
                self.readers[source].append(name)
        self.signed = set(negative)  # all that may ever be below zero
        self.nonnegative = self._signs()
        doubted = list(drift)
        while fresh := {n for n in doubted if n not in self.signed and not all(map(self.adds, self.inflow[n]))}:
            self.signed |= fresh
            self.nonnegative = self._signs()
            doubted = [reader for name in fresh for reader in self.readers[name]]

    def _signs(self) -> Signs:
        return Signs(lambda x: x.op == "sym" and x.value not in self.signed)

    def _inflow(self, name: str) -> list[Term]:
        others = [term for term in self._expand(self.drift[name]) if name not in term.needs]
        if not any(name in factor.symbols for term in others for factor in term.factors):
            return others
        at_zero = substitute(total(term.coefficient * product(term.factors) for term in others), {name: ZERO})
        return self._expand(at_zero)

    def adds(self, term: Term) -> bool:
        """Whether it is never negative."""
        return term.coefficient > 0 and all(map(self.nonnegative, term.factors))

    def subtracts(self, term: Term) -> bool:
        """Whether it is never positive."""
        return term.coefficient < 0 and all(map(self.nonnegative, term.factors))
