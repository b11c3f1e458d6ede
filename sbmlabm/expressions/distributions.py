"""The distributions that users can name, each built from the tree's primitive draws."""

import math
from collections import defaultdict
from collections.abc import Callable
from inspect import signature
from itertools import accumulate

from sbmlabm.expressions.tree import NAN, ONE, Expr, apply, draw, fold, total, walk, where


def _valid(condition: Expr, value: Expr) -> Expr:
    return where(condition, value, NAN)


def _categorical(*chances: Expr) -> Expr:
    edges = list(accumulate(chances))
    position = draw("uniform") * edges[-1]
    proper = fold("and", [chance >= 0 for chance in chances], 1) & (abs(edges[-1] - 1) <= 1e-6)
    return _valid(proper, total(edge <= position for edge in edges[:-1]))


def _laplace(location: Expr, scale: Expr) -> Expr:
    return _valid(scale >= 0, location + scale * (draw("exponential") - draw("exponential")))


def _cauchy(location: Expr, scale: Expr) -> Expr:
    return _valid(scale >= 0, location + scale * apply("tan", math.pi * (draw("uniform") - 0.5)))


# Each gives a new variate, which is NaN if a parameter is out of range.
DISTRIBUTIONS: dict[str, Callable[..., Expr]] = {
    "uniform": lambda low, high: _valid(low <= high, low + (high - low) * draw("uniform")),
    "normal": lambda mean, sd: _valid(sd >= 0, mean + sd * draw("normal")),
    "lognormal": lambda mu, sigma: _valid(sigma >= 0, apply("exp", mu + sigma * draw("normal"))),
    "exponential": lambda rate: _valid(rate >= 0, draw("exponential") / rate),
    "gamma": lambda shape, scale: _valid(scale >= 0, scale * draw("gamma", shape)),
    "weibull": lambda shape, scale: _valid((shape > 0) & (scale >= 0), scale * draw("exponential") ** (1 / shape)),
    "beta": lambda a, b: draw("beta", a, b),
    "bernoulli": lambda p: _valid((p >= 0) & (p <= 1), draw("uniform") < p),
    "binomial": lambda n, p: draw("binomial", n, p),
    "poisson": lambda rate: draw("poisson", rate),
    "categorical": _categorical,
    "geometric": lambda mean: _valid(mean >= 0, apply("floor", draw("exponential") / apply("log", 1 + 1 / mean))),
    "cauchy": _cauchy,
    "chisquare": lambda df: 2 * draw("gamma", df / 2),
    "laplace": _laplace,
    "rayleigh": lambda scale: _valid(scale >= 0, scale * apply("sqrt", 2 * draw("exponential"))),
}

_WITH_PARAMETERS = ("gamma", "beta", "binomial", "poisson")  # the primitive draws that can be NaN
WITH_HAZARD = ("uniform", "normal", "lognormal", "exponential", "gamma", "weibull", "beta")


def parameter_names(name: str) -> tuple[str, ...]:
    return tuple(signature(DISTRIBUTIONS[name]).parameters)


def from_moments(name: str, mean: Expr, cv2: Expr) -> tuple[Expr, Expr]:
    """The parameters of the `gamma` or `lognormal` with this mean and squared coefficient of variation."""
    if name == "gamma":
        return 1 / cv2, mean * cv2
    variance = apply("log1p", cv2)
    return apply("log", mean) - variance / 2, apply("sqrt", variance)


def keeping_nan(root: Expr) -> Expr:
    """NaN wherever a variate that it uses is. A comparison, a choice, `min` or `max` would hide that."""
    valid: dict[Expr, Expr] = defaultdict(lambda: ONE)  # all the variates that a part uses are numbers
    hidden: dict[Expr, Expr] = defaultdict(lambda: ONE)  # those are, whose NaN would not be the part's value
    for x in walk(root, leaf=lambda x: not x.random):
        if not x.random:
            continue
        if x.op == "if":
            test, yes, no = x.args
            valid[x] = valid[test] & (test & valid[yes] if no is NAN else where(test, valid[yes], valid[no]))
            hidden[x] = valid[test] & where(test, hidden[yes], hidden[no])
        elif x.op in ("and", "or"):  # the second is used only if the first does not decide
            first, second = x.args
            valid[x] = hidden[x] = valid[first] & ((~first if x.op == "and" else first) | valid[second])
        else:
            own = apply("eq", x, x) if x.op == "draw" and x.value[0] in _WITH_PARAMETERS else ONE
            valid[x] = fold("and", [own, *(valid[arg] for arg in x.args)], 1)
            hiding = x.args if x.boolean else x.args[:1] if x.op in ("min", "max") else ()
            hidden[x] = fold("and", [(valid if arg in hiding else hidden)[arg] for arg in x.args], 1)
    return _valid(hidden[root], root)
