"""What each operator of the expression tree computes, with IEEE results in place of exceptions."""

import math
import operator
from collections.abc import Callable

import numpy as np

COMPARISONS = frozenset({"lt", "le", "eq", "ne"})
LOGIC = frozenset({"and", "or", "not"})
CIRCULAR = ("sin", "cos", "tan", "sinh", "cosh", "tanh")  # each has an inverse, such as `asin`
STAIRS = frozenset({"floor", "ceil", "piece"})  # they rise in whole steps
LOOKUPS = frozenset({"piece", "curve", "line", "item", "least"})  # see `curves`


def _ieee(exact: Callable[..., float], fallback: Callable[..., float]) -> Callable[..., float]:
    def compute(*values: float) -> float:
        try:
            return exact(*values)
        except (ArithmeticError, ValueError):
            with np.errstate(all="ignore"):
                return float(fallback(*values))

    return compute


def _special(name: str) -> Callable[..., float]:
    def compute(*values: float) -> float:
        from scipy import special  # slow to import and rarely needed

        return float(getattr(special, name)(*values))

    return compute


def _native(name: str) -> Callable[..., float]:
    def compute(*values: float) -> float:
        from sbmlabm.native.runtime import call

        return call(name, *values)

    return compute


# Named as in the C library, which the generated code calls.
C_LIBRARY = (
    *("exp", "log", "log10", "log1p", "sqrt", "floor", "ceil", "pow"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
)
SCIPY_SPECIAL = ("erfcx", "log_ndtr", "ndtri_exp", "betainc", "betaln")
RUNTIME = ("gamma_hazard", "gamma_within", "count_within", "brownian_bridge")

OPERATORS: dict[str, Callable[..., float]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": _ieee(operator.truediv, np.divide),
    "neg": operator.neg,
    "abs": abs,
    "min": lambda a, b: a if a < b else b,
    "max": lambda a, b: a if a > b else b,
    "lt": operator.lt,
    "le": operator.le,
    "eq": operator.eq,
    "ne": operator.ne,
    "and": lambda a, b: bool(a and b),
    "or": lambda a, b: bool(a or b),
    "not": operator.not_,
    "if": lambda condition, yes, no: yes if condition else no,
    "tgamma": _ieee(math.gamma, _special("gamma")),
    # A product in which zero beats infinity, for bounds.
    "gated": lambda a, b: a * b if a and b else 0.0,
    # A solver's undershoot of zero, up to the tolerance, reads as zero.
    "snap": lambda x, tolerance: 0.0 if -tolerance <= x < 0 else x,
    **{name: _ieee(getattr(math, name), getattr(np, name)) for name in C_LIBRARY},
    **{name: _special(name) for name in SCIPY_SPECIAL},
    **{name: _native(name) for name in RUNTIME},
    "gamma_hazard_bound": lambda shape, x, side: OPERATORS["gamma_hazard"](shape, x),
}
