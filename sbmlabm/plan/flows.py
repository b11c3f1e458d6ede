"""Continuous variables that need no solver: `x' = a x + b`, and those whose derivative is linear in such variables."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sbmlabm.expressions.calculus import derivative, is_differentiable
from sbmlabm.expressions.curves import straightened
from sbmlabm.expressions.steps import is_smooth
from sbmlabm.expressions.tree import ONE, TIME, ZERO, Expr, apply, num, substitute, sym, total, where
from sbmlabm.plan.symbols import NOW

SINCE = sym("@since")  # the time at which the stored values held
_ELAPSED = TIME - SINCE


@dataclass(frozen=True)
class Flow:
    pieces: tuple[Expr, ...]  # they add up to the value, and each is monotone in time
    exponent: Expr | None = None  # a, if the value is proportional to exp(a t)
    is_clock: bool = False


def _linear(x: Expr, moving: Collection[str]) -> tuple[dict[str, Expr], Expr] | None:
    names = sorted(x.symbols.intersection(moving))
    if not is_smooth(x, names) or not is_differentiable(x):
        return None
    slopes = {name: derivative(x, name) for name in names}
    if any(not slope.symbols.isdisjoint(moving) for slope in slopes.values()):
        return None
    return slopes, substitute(straightened(x), dict.fromkeys(names, ZERO))


def _integral(a: Expr, times: int) -> Expr:
    """exp(a t) integrated once or twice from 0, with a series where the closed form would cancel."""
    if a is ZERO:
        return _ELAPSED if times == 1 else _ELAPSED * _ELAPSED / 2
    z, terms = a * _ELAPSED, [num(math.factorial(times) / math.factorial(times + n)) for n in range(8)]
    power = z
    while len(terms) > 1:  # by Estrin's scheme, since each step waits for those before it
        terms, power = [low + high * power for low, high in zip(terms[::2], terms[1::2], strict=True)], power * power
    series = terms[0]
    once = (apply("exp", z) - 1) * (1 / a)
    if times == 1:
        return where(abs(z) < 0.04, _ELAPSED * series, once)
    return where(abs(z) < 0.04, _ELAPSED * _ELAPSED / 2 * series, (once - _ELAPSED) * (1 / a))


def _times(size: Expr, growth: Expr) -> Expr:
    """A variable at rest stays there, also once its exponential has overflowed."""
    return apply("gated", size, growth)


def _affine(start: Expr, a: Expr, b: Expr) -> Expr:
    if a is ZERO:
        return start + b * _ELAPSED
    if b is ZERO:
        return _times(start, apply("exp", a * _ELAPSED))
    # Each form is the one that does not cancel.
    relaxing = start * apply("exp", a * _ELAPSED) + b * _integral(a, 1)
    return where(a < 0, relaxing, start + _times(a * start + b, _integral(a, 1)))


def find_flows(drift: Mapping[str, Expr], moving: Collection[str], candidates: Collection[str]) -> dict[str, Flow]:
    """`moving` is all that changes within a segment, time included."""
    flows, affine = {}, {NOW: (SINCE, ZERO, ONE)}
    for name, rate in drift.items():
        alone = name in candidates and rate.symbols.intersection(moving) <= {name}
        if alone and (form := _linear(rate, moving)):
            start, a, b = affine[name] = sym(name), form[0].get(name, ZERO), form[1]
            flows[name] = Flow((_affine(start, a, b),), a if b is ZERO else None, a is ZERO)
    for name, rate in drift.items():
        driven = name in candidates and name not in affine and rate.symbols.intersection(moving) <= affine.keys()
        if driven and (form := _linear(rate, moving)):
            pieces = [form[1] * _ELAPSED]
            for source, slope in form[0].items():
                start, a, b = affine[source]
                if b is ZERO:
                    pieces.append(_times(slope * start, _integral(a, 1)))
                else:
                    pieces += [slope * start * _ELAPSED, _times(slope * (a * start + b), _integral(a, 2))]
            first, *rest = [piece for piece in pieces if piece is not ZERO] or [ZERO]
            flows[name] = Flow((total([sym(name), first]), *rest))
    return flows
