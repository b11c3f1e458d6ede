"""Evenly spaced times, computed from the decimals that the user wrote: 3 times 0.1 is 0.3."""

import math
from fractions import Fraction


def decimal(value: float) -> Fraction:
    return Fraction(repr(float(value)))


def _slack(step: Fraction, start: float, end: float) -> Fraction:
    """What rounding explains: three steps of 0.3333333333333333 reach 1."""
    return min(Fraction(4 * math.ulp(max(abs(start), abs(end)))), step / 4)


def steps(origin: Fraction, step: Fraction, start: float, end: float) -> range:
    """Each i >= 0 for which `origin + i * step` lies between `start` and `end`."""
    slack = _slack(step, start, end)
    first = math.ceil((decimal(start) - slack - origin) / step)
    return range(max(first, 0), math.floor((decimal(end) + slack - origin) / step) + 1)


def grid(origin: Fraction, step: Fraction, start: float, end: float) -> list[float]:
    """The times of `steps`. One that only rounding separates from an end is that end."""
    scale = math.lcm(origin.denominator, step.denominator)
    offset, stride = int(origin * scale), int(step * scale)
    times = [(offset + i * stride) / scale for i in steps(origin, step, start, end)]
    slack = 1.5 * _slack(step, start, end)
    for index, edge in ((0, start), (-1, end)):
        if times and abs(times[index] - edge) <= slack:
            times[index] = float(edge)
    return times
