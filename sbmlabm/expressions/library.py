"""The functions of SBML, by their Level 3 infix names, as compositions of the tree's operators."""

import math
from collections.abc import Callable
from functools import reduce
from itertools import pairwise

from sbmlabm.expressions.functions import CIRCULAR
from sbmlabm.expressions.remainders import remainder
from sbmlabm.expressions.tree import INF, NAN, ZERO, Expr, apply, fold, product, total, truth, where

Function = Callable[..., Expr]


def _unary(op: str) -> Function:
    return lambda x: apply(op, x)


def _reciprocal_of(op: str) -> Function:
    return lambda x: 1 / apply(op, x)


def _of_reciprocal(op: str) -> Function:
    return lambda x: apply(op, 1 / x)


def _chain(op: str, mirrored: bool = False) -> Function:
    def compare(*terms: Expr) -> Expr:
        return fold("and", [apply(op, b, a) if mirrored else apply(op, a, b) for a, b in pairwise(terms)], 1)

    return compare


def _truncated(x: Expr) -> Expr:
    return where(x < 0, apply("ceil", x), apply("floor", x))


def _root(degree: Expr, x: Expr) -> Expr:
    if degree.op == "num" and degree.value == 2:
        return apply("sqrt", x)
    if degree.op == "num" and degree.value % 2 == 1:  # an odd root of a negative number is real
        return where(x < 0, -1, 1) * abs(x) ** (1 / degree)
    return x ** (1 / degree)


def _log(base: Expr, x: Expr) -> Expr:
    if base.op == "num" and base.value == 10:
        return apply("log10", x)
    return apply("log", x) / apply("log", base)


def _piecewise(*parts: Expr) -> Expr:
    """Value, condition, value, condition, ..., and last the value otherwise, which is NaN if it is left out."""
    result = parts[-1] if len(parts) % 2 else NAN
    for value, condition in reversed(list(zip(parts[::2], parts[1::2], strict=False))):
        result = where(condition, value, result)
    return result


_RECIPROCALS = {"csc": "sin", "sec": "cos", "cot": "tan", "csch": "sinh", "sech": "cosh", "coth": "tanh"}
_INVERSES: dict[str, Function] = {
    **{name: _unary(f"a{name}") for name in CIRCULAR},
    **{name: _of_reciprocal(f"a{op}") for name, op in _RECIPROCALS.items()},
}

FUNCTIONS: dict[str, Function] = {
    **{name: _unary(name) for name in ("abs", "exp", "log10", "log1p", "sqrt", "floor", "ceil", *CIRCULAR)},
    **{name: _reciprocal_of(op) for name, op in _RECIPROCALS.items()},
    **{prefix + name: inverse for name, inverse in _INVERSES.items() for prefix in ("a", "arc")},
    "ceiling": _unary("ceil"),
    "ln": _unary("log"),
    "log": _log,
    "log2": lambda x: apply("log", x) / math.log(2),
    "root": _root,
    "factorial": lambda n: apply("tgamma", n + 1),
    "plus": lambda *terms: total(terms),
    "times": lambda *factors: product(factors),
    "minus": lambda a, b=None: -a if b is None else a - b,
    "divide": lambda a, b: a / b,
    "pow": lambda base, exponent: base**exponent,
    "power": lambda base, exponent: base**exponent,
    # MathML rounds the quotient towards zero, so the remainder has the sign of `a`.
    "quotient": lambda a, b: _truncated(a / b),
    "rem": lambda a, b: where(a < 0, -remainder(-a, abs(b)), remainder(a, abs(b))),
    "min": lambda *terms: fold("min", terms, INF),
    "max": lambda *terms: fold("max", terms, -INF),
    "eq": _chain("eq"),
    "neq": _chain("ne"),
    "lt": _chain("lt"),
    "leq": _chain("le"),
    "gt": _chain("lt", mirrored=True),
    "geq": _chain("le", mirrored=True),
    "and": lambda *terms: truth(fold("and", terms, 1)),
    "or": lambda *terms: truth(fold("or", terms, 0)),
    "not": _unary("not"),
    "xor": lambda *terms: reduce(lambda a, b: apply("ne", a, b), map(truth, terms)) if terms else ZERO,
    "implies": lambda premise, conclusion: ~premise | conclusion,
    "piecewise": _piecewise,
}
