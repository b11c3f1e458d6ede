"""Writes formulas out: each id is replaced by its definition, in the order of their dependence."""

from collections.abc import Callable

from sbmlabm.errors import ModelError, suggestion
from sbmlabm.expressions.calculus import Derivative
from sbmlabm.expressions.delays import BEGAN
from sbmlabm.expressions.tree import ONE, TIME, ZERO, Expr, Rewriter, sym, total, where
from sbmlabm.sbml.balances import FLUX
from sbmlabm.sbml.elements import Elements
from sbmlabm.sbml.names import RATE, VALUE, mentioned, rate_of, value_of

Definition = Callable[[str], Expr | None]


class Resolver:
    """`define` gives the formula of a `value_of` or `rate_of` symbol, or None to leave it as it is."""

    def __init__(self, define: Definition) -> None:
        self._define = define
        self._known: dict[str, Expr | None] = {}
        self._rewrite = Rewriter(lambda x: self._known.get(x.value) if x.op == "sym" else None)

    def _waiting(self, formula: Expr | None) -> list[str]:
        symbols = () if formula is None else formula.symbols
        return sorted(name for name in symbols if name not in self._known and name.startswith((VALUE, RATE)))

    def __call__(self, formula: Expr) -> Expr:
        path: dict[str, Expr | None] = {}
        stack = [self._waiting(formula)]
        while stack:
            if not stack[-1]:
                stack.pop()
                if path:
                    name, definition = path.popitem()
                    self._known[name] = None if definition is None else self._rewrite(definition)
            elif (name := stack[-1].pop()) in path:
                raise _circular([*path][[*path].index(name) :])
            elif name not in self._known:
                path[name] = self._define(name)
                stack.append(self._waiting(path[name]))
        return self._rewrite(formula)


def _circular(symbols: list[str]) -> ModelError:
    names = [symbol.removeprefix(VALUE).removeprefix("@") for symbol in (*symbols, symbols[0])]
    return ModelError(f"These are defined by each other, in a circle: {' -> '.join(names)}.")


class Meanings:
    """What the symbols of a model's formulas stand for. `variable` gives the value of an id that no rule determines."""

    def __init__(self, elements: Elements, variable: Callable[[str], Expr]) -> None:
        self._elements = elements
        self._variable = variable

    def resolver(self) -> Resolver:
        return Resolver(self._define)

    def _define(self, symbol: str) -> Expr:
        found, name = self._elements, symbol.removeprefix(VALUE).removeprefix(RATE)
        if name not in found.quantities and name not in found.reactions:
            raise ModelError(f"{name!r} is not defined.{suggestion(name, [*found.quantities, *found.reactions])}")
        formula = determined(found, name)
        if symbol.startswith(VALUE):
            return self._variable(name) if formula is None else formula
        if formula is not None:
            return _chain_rule(name, formula)
        return where(sym(BEGAN) > TIME, 0, self._rate(name)) if found.has_delays else self._rate(name)

    def _rate(self, name: str) -> Expr:
        found = self._elements
        if name in found.outside_rates:
            return found.outside_rates[name]
        if name in found.rate_rules:
            return found.rate_rules[name]
        quantity = found.quantities[name]
        flow = sym(FLUX + name) if name in found.implicit_rules else ZERO
        if quantity.compartment is None:
            return flow
        size, growth = value_of(quantity.compartment), rate_of(quantity.compartment)
        if quantity.stores_concentration and flow is ZERO:
            return ZERO if quantity.reads_concentration else value_of(name) / size * growth
        reactions = {key: reaction for key, reaction in found.reactions.items() if name in reaction.changes}
        flow += total(r.changes[name] * (sym(FLUX + key) if r.fast else r.rate) for key, r in reactions.items())
        flow += found.inflows.get(name, ZERO)
        return (flow - value_of(name) * growth) / size if quantity.reads_concentration else flow


def determined(elements: Elements, name: str) -> Expr | None:
    """The formula of a reaction, or of an id with an assignment rule."""
    return elements.reactions[name].rate if name in elements.reactions else elements.assignment_rules.get(name)


def _chain_rule(name: str, formula: Expr) -> Expr:
    if any(symbol.startswith(RATE) for symbol in formula.symbols):
        raise ModelError(f"rateOf({name}) would be a second derivative, which is not supported.")
    return Derivative({VALUE + other: rate_of(other) for other in mentioned(formula)} | {TIME.value: ONE})(formula)
