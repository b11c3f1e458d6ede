"""The order of a rate law in one species, and the propensity that a law of that order stands for."""

import math

from sbmlabm.expressions.tree import INF, ONE, ZERO, Expr, apply, substitute, sym, walk, where

_HIGHEST = 16  # of an order that is not known before a run


def _order(x: Expr, orders: list[Expr]) -> Expr:
    match x.op:
        case "sym":
            return ONE
        case "mul":
            return orders[0] + orders[1]
        case "div":
            return orders[0] - orders[1]
        case "pow":
            return orders[0] * x.args[1]
        case "sqrt":
            return orders[0] / 2
        case "neg" | "abs":
            return orders[0]
        case "add" | "sub" | "max":
            return apply("min", *orders)
        case "if":
            return apply("min", *orders[1:])
    return ZERO


def order(law: Expr, species: str) -> Expr:
    """The highest power of the species that is a factor of every term: 2 for `k * (X / V)^2 / (K + X)`."""
    orders: dict[Expr, Expr] = {}
    for x in walk(law, leaf=lambda x: species not in x.symbols):
        if species in x.symbols:
            orders[x] = _order(x, [orders[arg] for arg in x.args])
        else:
            orders[x] = INF if x is ZERO else ZERO
    return orders[law]


def _without_factor(law: Expr, species: str) -> Expr | None:
    """The law over the species, if that takes no division."""
    quotients: dict[Expr, Expr] = {sym(species): ONE}
    for x in walk(law, leaf=lambda x: x.op not in ("mul", "div", "pow")):
        if x.op not in ("mul", "div", "pow"):
            continue
        a, b = x.args
        if x.op == "pow":
            if a in quotients and b.op == "num" and b.value >= 1:
                quotients[x] = quotients[a] * a ** (b - 1)
        elif a in quotients:
            quotients[x] = apply(x.op, quotients[a], b)
        elif b in quotients and x.op == "mul":
            quotients[x] = a * quotients[b]
    return quotients.get(law)


def as_propensity(law: Expr, species: str, molecule: Expr, taken: Expr, given_back: bool) -> Expr:
    """Turns `k X^n` into `k X (X - 1) ...` for a jump that takes n molecules. Any other law stays as it is.

    `molecule` is one molecule in the species' stored unit. If some are `given_back`, as in `3 X => X`, the order may be
    higher than the net number taken.
    """
    power, amount = order(law, species), sym(species)
    applies = (taken >= 2) & (power >= taken if given_back else apply("eq", power, taken))
    if applies is ZERO or substitute(law, {species: molecule}) is ZERO:
        return law
    known = [x.value for x in ((power,) if given_back else (power, taken)) if x.op == "num"]
    falling = law
    for gone in range(1, math.floor(min([*known, _HIGHEST]))):
        left, quotient = apply("max", amount - gone * molecule, 0), _without_factor(falling, species)
        if quotient is not None and power.op == "num":
            falling = quotient * left
        else:
            falling = falling * where(power > gone, left / apply("max", amount, molecule), 1)
    return where(applies, falling, law)
