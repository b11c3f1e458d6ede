"""Hazards of the named distributions, written out in the tree's operators, and their inverses."""

import math
from collections.abc import Callable

from sbmlabm.expressions.tree import INF, NAN, ONE, Expr, Rewriter, apply, draw, num, walk, where

_POLE = num(1e-9)


def _above_zero(x: Expr) -> Expr:
    return apply("max", x, 0)


def _lognormal(x: Expr, mu: Expr, sigma: Expr) -> Expr:
    # x is inside the exponent, so that the bound near 0 is not 0 / 0.
    z = (apply("log", _above_zero(x)) - mu) / sigma
    exponent = (sigma**2 - (z + sigma) ** 2) / 2 - mu - apply("log_ndtr", -z)
    return apply("exp", exponent) / (sigma * math.sqrt(math.tau))


def _gamma(x: Expr, shape: Expr, scale: Expr) -> Expr:
    rate = 1 / scale  # which is nearly always worked out in advance
    return where(x < 0, 0, apply("gamma_hazard", shape, _above_zero(x) * rate) * rate)


def _beta(x: Expr, a: Expr, b: Expr) -> Expr:
    inside = apply("min", _above_zero(x), 1)
    density = inside ** (a - 1) * (1 - inside) ** (b - 1) / apply("exp", apply("betaln", a, b))
    return where(x < 0, 0, where(x < 1, density / apply("betainc", b, a, 1 - inside), INF))


_HAZARDS: dict[str, Callable[..., Expr]] = {
    "uniform": lambda x, low, high: where(x < low, 0, 1 / _above_zero(high - x)),
    "normal": lambda x, mean, sd: math.sqrt(2 / math.pi) / sd / apply("erfcx", (x - mean) / (sd * math.sqrt(2))),
    "lognormal": _lognormal,
    "exponential": lambda x, rate: where(x < 0, 0, rate),
    "gamma": _gamma,
    "weibull": lambda x, shape, scale: where(x < 0, 0, shape / scale * (_above_zero(x) / scale) ** (shape - 1)),
    "beta": _beta,
}


def proper(hazard: Expr) -> Expr:
    """The condition that a hazard's parameters are in range."""
    first, last = hazard.args[1], hazard.args[-1]
    if hazard.value == "uniform":
        return first < last
    if hazard.value == "exponential":
        return first >= 0
    return (last > 0) & (ONE if hazard.value in ("normal", "lognormal") else first > 0)


def _tamed(x: Expr) -> Expr | None:
    """Finite, with the same integral: a pole is flattened over a billionth of the scale, or capped at the end."""
    if x.op != "hazard":
        return None
    at, first, last = x.args[0], x.args[1], x.args[-1]

    def hazard_at(place: Expr) -> Expr:
        return _HAZARDS[x.value](place, *x.args[1:])

    if x.value in ("gamma", "weibull"):
        edge = _POLE * last
        reached = (
            _POLE**first if x.value == "weibull" else -apply("log1p", -(_POLE**first) / apply("tgamma", first + 1))
        )
        flattened = where(at < 0, 0, where(at < edge, reached / edge, hazard_at(apply("max", at, edge))))
        return where(proper(x), where(first < 1, flattened, hazard_at(at)), NAN)
    if x.value in ("uniform", "beta"):
        end = last - _POLE * (last - first) if x.value == "uniform" else 1 - _POLE
        return where(proper(x), hazard_at(apply("min", at, end)), NAN)
    return _written_out(x)


def write_out_for_bounds(root: Expr) -> Expr:
    return Rewriter(_tamed)(root)


def coarsely_bounded(rate: Expr, nonnegative: Callable[[Expr], bool]) -> Expr:
    """The same, but with gamma hazards whose bounds cost little, and stay a few percent loose on the shortest stretch.

    That is harmless only if they are factors or terms of the rate, and no sign or condition hangs on them.
    """
    holders: set[Expr] = set()
    for x in walk(rate):
        if x.op == "gamma_hazard" or not holders.isdisjoint(x.args):
            is_plain_sum = x.op == "add" and all(map(nonnegative, x.args))
            if not (is_plain_sum or x.op in ("gamma_hazard", "mul", "gated", "div", "if")):
                return rate
            holders.add(x)
    return Rewriter(lambda x: apply("gamma_hazard_bound", *x.args, 0) if x.op == "gamma_hazard" else None)(rate)


def _written_out(x: Expr) -> Expr | None:
    if x.op == "hazard":
        return where(proper(x), _HAZARDS[x.value](*x.args), NAN)
    return None


def writing_out() -> Rewriter:
    """For many formulas that share parts."""
    return Rewriter(_written_out)


def write_out(root: Expr) -> Expr:
    return writing_out()(root)


def _normal_beyond(z: Expr, weight: Expr) -> Expr:
    return -apply("ndtri_exp", apply("log_ndtr", -z) - draw("exponential") / weight)


def _gamma_beyond(x: Expr, weight: Expr, shape: Expr, scale: Expr) -> Expr:
    return scale * draw("gamma_beyond", shape, _above_zero(x) / scale, weight)


def _uniform_beyond(x: Expr, weight: Expr, low: Expr, high: Expr) -> Expr:
    return high - (high - apply("max", x, low)) * apply("exp", -draw("exponential") / weight)


# A draw of where `weight` times the hazard, accumulated from x on, first strikes.
BEYOND: dict[str, Callable[..., Expr]] = {
    "uniform": _uniform_beyond,
    "normal": lambda x, weight, mean, sd: mean + sd * _normal_beyond((x - mean) / sd, weight),
    "lognormal": lambda x, weight, mu, sigma: apply(
        "exp", mu + sigma * _normal_beyond((apply("log", _above_zero(x)) - mu) / sigma, weight)
    ),
    "exponential": lambda x, weight, rate: _above_zero(x) + draw("exponential") / (weight * rate),
    "gamma": _gamma_beyond,
    "weibull": lambda x, weight, shape, scale: (
        scale * ((_above_zero(x) / scale) ** shape + draw("exponential") / weight) ** (1 / shape)
    ),
}
