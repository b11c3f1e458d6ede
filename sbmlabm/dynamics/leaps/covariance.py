"""The covariance that the linearised flows gather from their noise in a given time.

One step of the midpoint rule keeps the stationary covariance of the fastest modes, and is then doubled (Smith 1968).
"""

from sbmlabm.dynamics.leaps.linear import assemble, factorise, solve
from sbmlabm.dynamics.leaps.spread import fastest_relaxation
from sbmlabm.dynamics.leaps.structs import Leaps
from sbmlabm.native.basics import copy, fill, spend
from sbmlabm.native.memory import Floats
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.workspace import Run

MATRICES, _MOST_DOUBLINGS = 3, 60


@native
def _add_product(target: Floats, left: Floats, right: Floats, n: int) -> None:
    for i in range(n):
        for k in range(n):
            factor, row, other = left[i * n + k], target + i * n, right + k * n
            if abs(factor) > 1e-100 or factor != factor:  # modes that have died out would leave slow subnormal numbers
                for j in range(n):
                    row[j] += factor * other[j]


@native
def respond_to_firing(run: Run, leaps: Leaps, jump: int) -> Floats:
    """What is left of one firing after the step that has been factorised."""
    kick = run[leaps.work.kick]
    fill(kick, 0.0, leaps.size)
    for i in range(leaps.slowing.first_changes[jump], leaps.slowing.first_changes[jump + 1]):
        kick[leaps.changes.entries[i].row] = leaps.changes.entries[i].value
    solve(run, leaps, kick)
    return kick


@inlined
def _first_step(run: Run, leaps: Leaps, h: float, residuals: float, step: Floats, covariance: Floats) -> None:
    n, kick = leaps.size, run[leaps.work.kick]
    factorise(run, leaps, h)
    for j in range(n):
        fill(kick, 0.0, n)
        kick[j] = 2.0
        solve(run, leaps, kick)
        for i in range(n):
            step[i * n + j] = kick[i]
        step[j * n + j] -= 1
    for i in range(n * n):
        covariance[i] = h * residuals * run[leaps.slowing.residual_noise][i]
    for jump in range(leaps.jumps):
        firings = h * run[leaps.work.rates][jump] * run[leaps.work.is_leapt][jump]
        kick = respond_to_firing(run, leaps, jump)
        for i in range(n):
            for j in range(n):
                covariance[i * n + j] += firings * kick[i] * kick[j]


@native
def find_variances(run: Run, leaps: Leaps, time: float, residuals: float, variances: Floats) -> None:
    """With each flow's rate multiplied by its `is_leapt`, and the `residual_noise` by `residuals`."""
    n, doublings, step = leaps.size, 0, run[leaps.slowing.matrices]
    covariance, product = step + n * n, step + 2 * n * n
    assemble(run, leaps)
    fastest = fastest_relaxation(run, leaps)
    while time * fastest > 0.5 and doublings < _MOST_DOUBLINGS:
        time, doublings = time / 2, doublings + 1
    _first_step(run, leaps, time, residuals, step, covariance)
    for _ in range(doublings):
        spend(run, n * n)
        fill(product, 0.0, n * n)
        _add_product(product, step, covariance, n)
        for i in range(n):
            for j in range(i):
                product[i * n + j], product[j * n + i] = product[j * n + i], product[i * n + j]
        _add_product(covariance, step, product, n)
        fill(product, 0.0, n * n)
        _add_product(product, step, step, n)
        copy(step, product, n * n)
    for i in range(n):
        variances[i] = covariance[i * n + i]
