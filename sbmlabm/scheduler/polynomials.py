"""Polynomials of degree 6, as their coefficients from the constant up: fitting, shifting and evaluating them."""

from sbmlabm.native.aggregates import COEFFICIENTS
from sbmlabm.native.memory import Floats
from sbmlabm.native.primitives import inlined, native

# The extrema of the Chebyshev polynomial on [0, 1], through which a fit is nearly the best there is.
NODES = (0.0, 0.0669872981077807, 0.25, 0.5, 0.75, 0.9330127018922193, 1.0)
_NOISE = 1e-12


@inlined
def evaluate(c: Floats, x: float) -> float:
    return c[0] + x * (c[1] + x * (c[2] + x * (c[3] + x * (c[4] + x * (c[5] + x * c[6])))))


@inlined
def shift(c: Floats, by: float) -> None:
    """Makes p(x) into p(x + by)."""
    for done in range(COEFFICIENTS - 1):
        for power in range(COEFFICIENTS - 2, done - 1, -1):
            c[power] += by * c[power + 1]


@inlined
def stretch(c: Floats, factor: float) -> None:
    """Makes p(x) into p(factor x)."""
    scale = 1.0
    for power in range(1, COEFFICIENTS):
        scale *= factor
        if c[power]:  # the scale may have overflowed
            c[power] *= scale


@native
def interpolate(c: Floats, nodes: Floats, size: float) -> float:
    """Turns values at nodes from 0 to 1 into coefficients, by Newton's differences. Gives a bound on the fit's error.

    That is the size of its last Chebyshev terms. Curvature that is only rounding noise in values of this size is
    dropped, since it would grow beyond the nodes.
    """
    for order in range(1, COEFFICIENTS):
        for i in range(COEFFICIENTS - 1, order - 1, -1):
            c[i] = (c[i] - c[i - 1]) / (nodes[i] - nodes[i - order])
    for power in range(COEFFICIENTS - 1, 1, -1):
        if abs(c[power]) > _NOISE * size:
            break
        c[power] = 0.0
    for node in range(COEFFICIENTS - 2, 0, -1):
        for power in range(node, COEFFICIENTS - 1):
            c[power] -= nodes[node] * c[power + 1]
    return abs(c[6]) / 2048 + abs(c[5] + 3 * c[6]) / (512 * 50)
