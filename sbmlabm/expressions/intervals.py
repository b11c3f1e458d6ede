"""Interval arithmetic, done symbolically: formulas for the least and greatest value of a formula.

With numbers for ranges the formulas fold to numbers, which is how the plan proves signs.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from sbmlabm.expressions.delays import variable_of
from sbmlabm.expressions.remainders import modulus
from sbmlabm.expressions.tree import INF, NAN, ONE, ZERO, Expr, apply, fold, num, product, rebuild, walk, where


class Range(NamedTuple):
    """A condition ranges from "is certainly true" to "may be true". `doubt` holds if the value may be NaN."""

    lo: Expr
    hi: Expr
    doubt: Expr = ZERO

    @property
    def fixed(self) -> bool:
        return self.lo is self.hi

    @property
    def magnitude(self) -> Expr:
        return abs(self.hi) if self.fixed else greatest(self.hi, -self.lo)


ANYTHING, NONNEGATIVE = Range(-INF, INF), Range(ZERO, INF)


def least(*values: Expr) -> Expr:
    return fold("min", values, INF)


def greatest(*values: Expr) -> Expr:
    return fold("max", values, -INF)


def hull(*values: Expr) -> Range:
    return Range(least(*values), greatest(*values))


# Direction in each argument, and the domain of the last one.
_MONOTONE: dict[str, tuple[tuple[int, ...], float, float]] = {
    **dict.fromkeys(("exp", "floor", "ceil", "atan", "sinh", "tanh", "asinh", "log_ndtr"), ((1,), -math.inf, math.inf)),
    **dict.fromkeys(("log", "log10", "sqrt"), ((1,), 0, math.inf)),
    **dict.fromkeys(("asin", "atanh"), ((1,), -1, 1)),
    **dict.fromkeys(("neg", "erfcx"), ((-1,), -math.inf, math.inf)),
    **dict.fromkeys(("add", "min", "max"), ((1, 1), -math.inf, math.inf)),
    "sub": ((1, -1), -math.inf, math.inf),
    "log1p": ((1,), -1, math.inf),
    "acos": ((-1,), -1, 1),
    "acosh": ((1,), 1, math.inf),
    "betaln": ((-1, -1), -math.inf, math.inf),
    "betainc": ((-1, 1, 1), -math.inf, math.inf),
}
_DRAWS = {"uniform": Range(ZERO, ONE), "beta": Range(ZERO, ONE), "normal": ANYTHING}
_PARTIAL = frozenset({"div", "pow", "sqrt", "log", "log10", "log1p", "asin", "acos", "acosh", "atanh", "tgamma"})
_GAMMA_TROUGH = 1.4616321449683623


def _monotone(op: str, args: list[Range], inside_domain: bool) -> Range:
    directions, low, high = _MONOTONE[op]
    (lo, hi, _), doubt = args[-1], ZERO
    if low > -math.inf and not inside_domain:
        doubt, lo, hi = lo < low, greatest(lo, num(low)), greatest(hi, num(low))
    if high < math.inf:
        doubt, lo, hi = doubt | (hi > high), least(lo, num(high)), least(hi, num(high))
    ends = [(x.lo, x.hi)[::way] for x, way in zip([*args[:-1], Range(lo, hi)], directions, strict=True)]
    return Range(apply(op, *(end[0] for end in ends)), apply(op, *(end[1] for end in ends)), doubt)


def _absolute(x: Range) -> Range:
    return Range(greatest(x.lo, -x.hi, ZERO), x.magnitude)


def _passes(x: Range, phase: float, period: float) -> Expr:
    return apply("ceil", (x.lo - phase) / period) <= apply("floor", (x.hi - phase) / period)


def _wave(op: str, x: Range) -> Range:
    ends, crest = hull(apply(op, x.lo), apply(op, x.hi)), math.pi / 2 * (op == "sin")
    return Range(
        where(_passes(x, crest + math.pi, math.tau), -1, ends.lo), where(_passes(x, crest, math.tau), 1, ends.hi)
    )


def _unless(unbounded: Expr, x: Range) -> Range:
    return Range(where(unbounded, -INF, x.lo), where(unbounded, INF, x.hi), x.doubt)


def _has_zero(x: Range) -> Expr:
    return (x.lo <= 0) & (x.hi >= 0)


def _truth(node: Expr, x: Range) -> Range:
    if node.boolean or x.fixed:
        return x
    return Range(~_has_zero(x), apply("ne", x.lo, 0) | apply("ne", x.hi, 0) | x.doubt)


def _compare(op: str, a: Range, b: Range) -> Range:
    # "May be" is written as a negation so that a NaN bound leaves the question open.
    if op in ("lt", "le"):
        return Range(apply(op, a.hi, b.lo), ~apply("le" if op == "lt" else "lt", b.hi, a.lo))
    same, apart = (a.hi <= b.lo) & (b.hi <= a.lo), (a.hi < b.lo) | (b.hi < a.lo)
    return Range(same, ~apart) if op == "eq" else Range(apart, ~same)


def _choose(condition: Range, yes: Range, no: Range) -> Range:
    sure, may = condition.lo, condition.hi
    if condition.fixed:
        lo, hi, doubt = (where(sure, a, b) for a, b in zip(yes, no, strict=True))
        return Range(lo, hi, doubt | ~sure if no.lo is NAN else doubt)
    if no.lo is NAN:
        return Range(yes.lo, yes.hi, yes.doubt | ~sure)
    return Range(
        least(where(may, yes.lo, INF), where(sure, INF, no.lo)),
        greatest(where(may, yes.hi, -INF), where(sure, -INF, no.hi)),
        (may & yes.doubt) | (~sure & no.doubt),
    )


def _times(a: Range, b: Range, a_up: bool, b_up: bool) -> Range:
    """`a_up` and `b_up` say that a factor is known not to be negative."""
    if a_up and b_up:
        return Range(apply("gated", a.lo, b.lo), apply("gated", a.hi, b.hi))
    if b_up:
        a, b, a_up = b, a, True
    if a_up:
        return Range(
            least(apply("gated", a.lo, b.lo), apply("gated", a.hi, b.lo)),
            greatest(apply("gated", a.lo, b.hi), apply("gated", a.hi, b.hi)),
        )
    return hull(*dict.fromkeys(apply("gated", x, y) for x in a[:2] for y in b[:2]))


def _over(a: Range, b: Range, a_up: bool, b_up: bool) -> Range:
    doubt = _has_zero(a) & _has_zero(b)
    if b.fixed:
        ends = a.lo / b.lo, a.hi / b.lo
        return Range(*(ends if b_up else hull(*ends)[:2]), doubt)
    if a_up and b_up:
        return Range(where(a.lo > 0, a.lo / b.hi, 0), where(a.hi <= 0, 0, a.hi / b.lo), doubt)
    corners = _times(a, Range(1 / b.hi, 1 / b.lo), a_up, b_up)._replace(doubt=doubt)
    return corners if b_up else _unless((b.lo < 0) & (b.hi >= 0), corners)


def _power(base: Range, exponent: Range, base_up: bool) -> Range:
    n = exponent.lo
    literal = exponent.fixed and n.op == "num" and n.value > 0
    if literal and (base_up or n.value % 1 == 0):
        x = _absolute(base) if n.value % 2 == 0 and not base_up else base
        return Range(x.lo**n, x.hi**n)
    if base_up or not exponent.fixed:
        corners = hull(*dict.fromkeys(x**y for x in base[:2] for y in exponent[:2]))
        return corners if base_up else _unless(base.lo < 0, corners._replace(doubt=base.lo < 0))
    # min and max pass over a NaN in their first argument, which is where a negative base puts it.
    first, rest = base.lo**n, hull(least(greatest(base.lo, ZERO), base.hi) ** n, base.hi**n)
    whole = Range(least(first, rest.lo), greatest(first, rest.hi), (base.lo < 0) & (apply("floor", n) < n))
    return _unless((n < 0) & (base.lo < 0) & (base.hi >= 0), whole)


def _gamma_hazard(op: str, shape: Range, x: Range) -> Range:
    """It falls with the shape, and rises with x if the shape is above 1."""
    below, above = ((-1,), (1,)) if op == "gamma_hazard_bound" else ((), ())
    return Range(
        apply(op, shape.hi, where(shape.hi >= 1, x.lo, x.hi), *below),
        apply(op, shape.lo, where(shape.lo >= 1, x.hi, x.lo), *above),
    )


def _looked_up(x: Expr, args: list[Range]) -> Range:
    table, (lo, hi, _) = x.value, args[0]
    if x.op == "piece":
        return Range(table.piece(lo), table.piece(hi))
    if x.op == "item":
        return Range(table.least(lo, hi), table.greatest(lo, hi))
    if x.op == "line":
        i = args[1]
        if i.fixed:
            return hull(table.line(lo, i.lo), table.line(hi, i.lo))
        return Range(table.level.least(i.lo, i.hi + 1), table.level.greatest(i.lo, i.hi + 1))
    first, last = table.piece(lo), table.piece(hi)
    ends, passes = hull(table.line(lo, first), table.line(hi, last)), first < last
    return Range(
        where(passes, least(ends.lo, table.level.least(first + 1, last)), ends.lo),
        where(passes, greatest(ends.hi, table.level.greatest(first + 1, last)), ends.hi),
    )


def _multiplicands(x: Expr) -> list[Expr]:
    found, stack = [], [x]
    while stack:
        x = stack.pop()
        if x.op == "mul":
            stack += x.args[::-1]
        else:
            found.append(x)
    return found


class Encloser:
    """Gives formulas their ranges.

    `known` gives the range of every symbol, and of any larger part that is not to be looked into; else None.
    `nonnegative` proves signs, which makes the formulas shorter.
    """

    def __init__(self, known: Callable[[Expr], Range | None], nonnegative: Callable[[Expr], bool] | None = None):
        self._known, self._proved = known, nonnegative
        self._done: dict[Expr, Range] = {}

    def __call__(self, root: Expr) -> Range:
        done = self._done
        if root not in done:
            for x in walk(root, skip=done, leaf=lambda x: self._known(x) is not None):
                done[x] = Range(x, x) if x.op == "num" else self._known(x) or self._combine(x)
        return done[root]

    def _up(self, x: Expr) -> bool:
        lo = self(x).lo
        return lo.value >= 0 if lo.op == "num" else self._proved is not None and self._proved(x)

    def _combine(self, x: Expr) -> Range:
        args = [self._done[arg] for arg in x.args]
        if x.op == "draw":
            return _DRAWS.get(x.value[0], NONNEGATIVE)
        if x.op == "hazard":
            return NONNEGATIVE
        if x.op == "if":
            return _choose(_truth(x.args[0], args[0]), *args[1:])
        if all(arg.fixed for arg in args):
            value = rebuild(x, [arg.lo for arg in args])
            result = Range(value, value, apply("ne", value, value) if x.op in _PARTIAL else ZERO)
        else:
            result = self._moving(x, args)
        doubt = fold("or", [a.doubt for a in (result, *args) if a.doubt is not ZERO], ZERO)
        if not x.boolean:
            return Range(result.lo, result.hi, doubt)
        return result if result.fixed and all(a.fixed for a in args) else Range(result.lo & ~doubt, result.hi | doubt)

    def _moving(self, x: Expr, args: list[Range]) -> Range:
        op, a = x.op, args[0]
        if (b := modulus(x)) is not None and self._up(b):
            plain = _monotone(op, args, True)
            return Range(greatest(plain.lo, ZERO), least(plain.hi, self(b).hi))
        if op in _MONOTONE:
            return _monotone(op, args, _MONOTONE[op][1] <= 0 and _MONOTONE[op][1] > -math.inf and self._up(x.args[-1]))
        match op:
            case "mul" | "gated" if x.args[0] is x.args[1]:
                return _power(a, Range(num(2), num(2)), self._up(x.args[0]))
            case "mul" | "gated":
                return _times(a, args[1], self._up(x.args[0]), self._up(x.args[1]))
            case "div":
                return self._saturating(*x.args) or _over(a, args[1], self._up(x.args[0]), self._up(x.args[1]))
            case "pow":
                return _power(a, args[1], self._up(x.args[0]))
            case "lt" | "le" | "eq" | "ne":
                return _compare(op, a, args[1])
            case "and" | "or":
                p, q = map(_truth, x.args, args)
                return Range(apply(op, p.lo, q.lo), apply(op, p.hi, q.hi))
            case "not":
                p = _truth(x.args[0], a)
                return Range(~p.hi, ~p.lo)
            case "snap":
                return Range(apply(op, a.lo, args[1].lo), apply(op, a.hi, args[1].hi))
            case "piece" | "item" | "line" | "curve":
                return _looked_up(x, args)
            case "site":
                return Range(num(x.value.least), num(x.value.most))
            case "abs":
                return _absolute(a)
            case "cosh":
                return Range(*(apply(op, end) for end in _absolute(a)[:2]))
            case "sin" | "cos":
                return _wave(op, a)
            case "tan":
                return _unless(_passes(a, math.pi / 2, math.pi), Range(apply(op, a.lo), apply(op, a.hi)))
            case "tgamma":
                trough = least(greatest(a.lo, num(_GAMMA_TROUGH)), a.hi)
                return _unless(a.lo <= 0, Range(apply(op, trough), greatest(apply(op, a.lo), apply(op, a.hi))))
            case "gamma_hazard" | "gamma_hazard_bound":
                return _gamma_hazard(op, *args[:2])
        return ANYTHING

    def _saturating(self, numerator: Expr, denominator: Expr) -> Range | None:
        """`c * u / (K + u)`, in a form that uses `u` once and so is tight."""
        if denominator.op != "add" or not all(map(self._up, denominator.args)):
            return None
        factors = _multiplicands(numerator)
        for u, half in (denominator.args, denominator.args[::-1]):
            if u in factors and not self(u).fixed:
                factors.remove(u)
                rest, x, k = product(factors), self(u), self(half)
                share = Range(where(x.lo > 0, 1 / (1 + k.hi / x.lo), 0), where(x.hi > 0, 1 / (1 + k.lo / x.hi), 0))
                return _times(self(rest), share, self._up(rest), True)._replace(doubt=(x.lo <= 0) & (k.lo <= 0))
        return None


class Signs:
    """Proves that formulas are never negative, given parts that never are."""

    def __init__(self, nonnegative: Callable[[Expr], bool]) -> None:
        self._given = nonnegative
        self.enclose = Encloser(self.given_range)

    def given_range(self, x: Expr) -> Range | None:
        if x.op == "past":  # it is NaN if the lag is negative
            return self.enclose(variable_of(x))._replace(doubt=num(x.args[3].op != "num"))
        return NONNEGATIVE if self._given(x) else ANYTHING if x.op == "sym" else None

    def __call__(self, x: Expr) -> bool:
        return self.enclose(x).lo.value >= 0

    def valid(self, x: Expr) -> bool:
        """Neither negative nor NaN, wherever its fixed parts are numbers."""
        return self(x) and self.enclose(x).doubt is ZERO
