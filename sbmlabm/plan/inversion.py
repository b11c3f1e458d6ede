"""Firing times in closed form, for rates `A exp(a t)` and for `c * x' * hazard(D, x)` where x' has that form."""

from typing import NamedTuple

from sbmlabm.expressions.calculus import Derivative, is_differentiable
from sbmlabm.expressions.factors import Factor, factors, multiply
from sbmlabm.expressions.hazards import BEYOND, proper
from sbmlabm.expressions.intervals import Signs
from sbmlabm.expressions.steps import is_smooth
from sbmlabm.expressions.tree import INF, NAN, ONE, TIME, ZERO, Expr, apply, draw, symbols_of, total, where
from sbmlabm.plan.motion import Motion


class Inversion(NamedTuple):
    due: Expr
    speed: Expr  # the rate but for its hazard, whose sign never changes


def _cancelled(parts: list[Factor]) -> list[Factor]:
    left: list[Factor] = []
    for part in parts:
        inverse = Factor(part.base, not part.divides)
        if inverse in left:
            left.remove(inverse)
        else:
            left.append(part)
    return left


def _exponent(x: Expr, motion: Motion) -> Expr | None:
    """a, if x is a product of powers of variables that makes it proportional to exp(a t).

    An `exp` in the rate itself is left to thinning, since it may underflow to 0 long before it matters.
    """
    exponents = []
    for base, divides in factors(x):
        if motion.is_steady([base]):
            continue
        inner, power = base.args if base.op == "pow" else (base, ONE)
        flow = motion.flows.get(inner.value) if inner.op == "sym" else None
        if flow is None or flow.exponent is None or not motion.is_steady([power]):
            return None
        exponents.append(flow.exponent * (-power if divides else power))
    return total(exponents)


def _log1p(x: Expr) -> Expr:
    """The C library's own takes three times as long as its `log`. This adds back what rounding took from 1 + x."""
    rounded = 1 + x
    lost = (x - (rounded - 1)) / rounded
    return apply("log", rounded) + where(apply("eq", lost, lost), lost, 0)


def _time_to_gain(amount: Expr, speed: Expr, exponent: Expr) -> Expr:
    plain = amount / speed
    return TIME + where(exponent, _log1p(apply("max", exponent * plain, -1)) / exponent, plain)


def invert(rate: Expr, gate: Expr, motion: Motion, signs: Signs) -> Inversion | None:
    """The rate applies while `gate` holds, which is fixed."""
    changing = symbols_of(base for base, _ in factors(rate) if not motion.is_lasting(base))
    if motion.follows_path(changing) or not rate.symbols.isdisjoint(motion.signals):
        return None
    slope = Derivative(motion.velocities)
    parts = _cancelled(factors(rate))
    hazard = next((base for base, divides in parts if base.op == "hazard" and not divides), None)
    if hazard is None or motion.is_steady([hazard]):
        exponent = _exponent(multiply(p for p in parts if not motion.is_steady([p.base])), motion)
        if exponent is None:
            return None
        speed = where(gate, rate, 0)
        return Inversion(where(speed > 0, _time_to_gain(draw("exponential"), speed, exponent), INF), speed)
    x, *parameters = hazard.args
    if hazard.value not in BEYOND or not motion.is_steady(parameters) or not is_smooth(x, motion.moving):
        return None
    if not is_differentiable(x):
        return None
    parts.remove(Factor(hazard, False))
    velocity = slope(x)
    left = _cancelled([*parts, *(Factor(base, not divides) for base, divides in factors(velocity))])
    weight, exponent = multiply(left), _exponent(velocity, motion)
    # If a factor of x' were left over, the rate could go on while x stands still.
    foreign = any(part not in parts and part.base.op != "num" for part in left)
    if exponent is None or velocity is ZERO or foreign or not motion.is_steady([weight]):
        return None
    if not (signs(velocity) or signs(weight)):
        return None
    speed = where(gate, where(proper(hazard), weight * velocity, NAN), 0)
    gain = apply("max", BEYOND[hazard.value](x, weight, *parameters) - x, 0)
    return Inversion(where(speed > 0, _time_to_gain(gain, velocity, exponent), INF), speed)
