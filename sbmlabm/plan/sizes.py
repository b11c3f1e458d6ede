"""How large a type's variables get: the values that they are given, or else what their inflows would fill them to.

A size comes only from what the variable depends on, so it changes with the model's units and with nothing unrelated.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache

from sbmlabm.expressions.functions import OPERATORS
from sbmlabm.expressions.tree import NAN, ONE, ZERO, Expr, Rewriter, num, substitute, substitution, walk
from sbmlabm.plan.geography import SITE_DRAWS
from sbmlabm.plan.symbols import NOW, PARAMETER, parameter
from sbmlabm.plan.terms import Term, Terms
from sbmlabm.plan.types import AgentType, State

_TYPICAL: dict[str, Callable[..., Expr]] = {
    "uniform": lambda: num(0.5),
    "normal": lambda: num(0.5),
    "exponential": lambda: ONE,
    "gamma": lambda shape: shape,
    "beta": lambda a, b: a / (a + b),
    "binomial": lambda n, p: n * p,
    "poisson": lambda mean: mean,
    **dict.fromkeys(SITE_DRAWS, lambda *_: ZERO),
}
_LEAST_EXPONENT, _MOST_EXPONENT = -256, 256
_LONGEST_FILLING = 1e4  # in the times that its sources take to change


def typical_value(parameters: Mapping[str, float], time: Expr = ZERO) -> Rewriter:
    """Folds a formula of draws and parameters to a number, which is NaN if it reads anything else."""

    def rule(x: Expr) -> Expr | None:
        if x.op == "sym":
            return time if x.value == NOW else num(parameters.get(x.value.removeprefix(PARAMETER), math.nan))
        if x.op == "site":
            return num(x.value.typical)
        return _TYPICAL[x.value[0]](*x.args) if x.op == "draw" else NAN if x.op == "hazard" else None

    return Rewriter(rule)


def is_size(value: float) -> bool:
    return 0 < abs(value) < math.inf


def _own_defaults(agent_type: AgentType) -> dict[str, float]:
    """The model's own values of the ids that a sweep or an override sets, by the name `Type.id`."""
    names = [name for name, x in agent_type.given.items() if x is parameter(f"{agent_type.name}.{name}")]
    state, typical = agent_type.equations.as_published() if names else {}, typical_value({})
    readings = agent_type.equations.readings
    values = {name: typical(substitute(readings[name], state)).value for name in names if name in readings}
    return {f"{agent_type.name}.{name}": value for name, value in values.items() if is_size(value)}


class Given:
    """The values that a type's symbols are given. `later` are those from founders, kernels and events."""

    def __init__(self, agent_type: AgentType, later: Iterable[State]) -> None:
        parameters = _own_defaults(agent_type) | agent_type.scope.spec.parameters
        typical = typical_value(parameters)
        start = {name: typical(value) for name, value in agent_type.base.items()}
        at_start = substitution(start)
        values = defaultdict(list, {PARAMETER + name: [value] for name, value in parameters.items()})
        self.varying = set()  # they differ between agents or runs by more than can be told here
        known = {*start, NOW}
        for state in (agent_type.base, *later):
            for name, x in state.items():
                values[name].append(typical(at_start(x)).value)
                if x.random or not x.symbols <= known or x is NAN:
                    self.varying.add(name)
        self.start = {name: x.value for name, x in start.items()}
        self.negative = {name for name, found in values.items() if any(value < 0 for value in found)}
        self.least = {name: min(filter(is_size, found), key=abs, default=0.0) for name, found in values.items()}
        self.unknown = {name for name, found in values.items() if any(map(math.isnan, found))}


class Magnitudes:
    """Works out formulas at typical values. What may swing as the variables move counts at its full swing."""

    def __init__(self, values: Mapping[str, float], moving: Collection[str], known: Mapping[Expr, float] = {}) -> None:
        self._values, self._moving, self._done = values, moving, dict(known)

    def __call__(self, root: Expr) -> float:
        done = self._done
        if root not in done:
            for x in walk(root, skip=done) if root.args else (root,):
                done[x] = self._evaluate(x, [done[arg] for arg in x.args])
        return done[root]

    def of_parts_without(self, name: str, formulas: Iterable[Expr]) -> dict[Expr, float]:
        """The largest parts that do not read this variable."""
        parts = walk(*formulas, leaf=lambda x: name not in x.symbols)
        return {x: self(x) for x in parts if name not in x.symbols}

    def of_terms(self, terms: Iterable[Term]) -> float:
        found = 0.0
        for coefficient, factors, _ in terms:
            size = abs(coefficient * math.prod(map(self, factors)))
            found += size if size < math.inf else 0.0
        return found

    def _evaluate(self, x: Expr, args: list[float]) -> float:
        if not x.args:
            return x.value if x.op == "num" else self._values.get(x.value, 1.0)
        if x.op in ("item", "curve", "line"):
            return (x.value if x.op == "item" else x.value.level).magnitude
        if x.op == "past":
            return self._values.get(x.value, args[0])
        if x.boolean or x.op not in OPERATORS:
            return 1.0
        if x.op == "if":
            return max(args[1:], key=abs)
        if x.op in ("exp", "sin", "cos", "log", "log10", "floor", "ceil") and not x.symbols.isdisjoint(self._moving):
            return 1.0
        return OPERATORS[x.op](*args)


class Sizes:
    def __init__(self, terms: Terms, given: Given, moving: Collection[str]) -> None:
        self._terms, self._moving = terms, moving
        self.given = {name: abs(given.least.get(name, 0.0)) for name in terms.drift}
        known = {name: value for name, value in given.least.items() if value or name not in given.unknown}
        self.values = known | self.given  # of every symbol; one that is not here counts as 1
        self.filled = dict.fromkeys(terms.drift, 0.0)  # the level that its inflow would take it to
        self.carried = dict.fromkeys(terms.drift, 0.0)  # the same if it lost nothing
        self.guessed: set[str] = set()  # nothing says for how long their inflows last
        empty = [name for name, size in self.given.items() if not size]
        while fresh := self._fill(empty):
            readers = dict.fromkeys(reader for name in fresh for reader in terms.readers[name])
            empty = [name for name in readers if not self.values[name]]
        self._fill(terms.drift)

    def _fill(self, names: Iterable[str]) -> list[str]:
        """Estimates these variables from the sizes that are known so far. Gives those that this gives a size."""
        at, sizes = Magnitudes(self.values, self._moving), {}

        @cache
        def lifetime(name: str) -> float:
            flux = self.values[name] and at.of_terms([*self._terms.own[name], *self._terms.inflow[name]])
            return self.values[name] / flux if flux else math.inf

        @cache
        def shortest_lifetime(x: Expr) -> float:
            return min(map(lifetime, self.given.keys() & x.symbols), default=math.inf)

        for name in names:
            inflow = self._terms.inflow[name]
            if not (flux := at.of_terms(inflow)):
                continue
            balance, carried = self._balance(name, flux, at), 0.0
            self.guessed.discard(name)
            for term in inflow:
                lasts = min(map(shortest_lifetime, term.factors), default=math.inf)
                if lasts == math.inf and balance == math.inf:
                    self.guessed.add(name)
                    lasts = 1.0
                carried += size * lasts if (size := at.of_terms([term])) else 0.0
            # An inflow that lasts for ever has its limit too, since a loss that is tiny at first may grow.
            self.carried[name] = carried if carried < math.inf else flux
            self.filled[name] = carried if balance == math.inf else min(balance, _LONGEST_FILLING * self.carried[name])
            if not self.given[name] and is_size(self.filled[name]):
                sizes[name] = self.filled[name]
        self.values |= sizes
        return list(sizes)

    def _balance(self, name: str, flux: float, at: Magnitudes) -> float:
        """The least value at which the variable's own terms are as large as `flux`, to a factor of ten."""
        parts = [
            (
                at.of_terms([term._replace(factors=tuple(x for x in term.factors if name not in x.symbols))]),
                [x for x in term.factors if name in x.symbols],
            )
            for term in self._terms.own[name]
        ]
        if all(len(factors) == 1 and factors[0].op == "sym" for _, factors in parts):
            rate = sum(rest for rest, _ in parts)
            return flux / rate if rate else math.inf
        others = {y: self.values.get(y, 1.0) for _, factors in parts for x in factors for y in x.symbols}
        fixed = at.of_parts_without(name, [x for _, factors in parts for x in factors])
        low, high = _LEAST_EXPONENT, _MOST_EXPONENT
        while high - low > 1:
            middle = (low + high) // 2
            there = Magnitudes(others | {name: 10.0**middle}, self._moving, fixed)
            own = sum(rest * abs(math.prod(map(there, factors))) for rest, factors in parts)
            # NaN comes from a quotient of powers, which overflow for large values and underflow for small ones.
            low, high = (low, middle) if own >= flux or (math.isnan(own) and middle > 0) else (middle, high)
        if high == _MOST_EXPONENT:
            return math.inf
        there = Magnitudes(others | {name: 10.0**high}, self._moving, fixed)
        return 10.0**low if is_size(sum(rest * math.prod(map(there, x)) for rest, x in parts)) else math.inf
