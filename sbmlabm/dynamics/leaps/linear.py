"""The flows that are leapt, linearised about a state."""

from sbmlabm.dynamics.leaps.structs import Leaps
from sbmlabm.dynamics.runge_kutta import sparse
from sbmlabm.native.basics import INF, exists, fill
from sbmlabm.native.memory import Floats
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.workspace import Run

FEWEST_MOLECULES = 40  # for each that a firing takes
_FEWEST_FIRINGS = 1.0


@native
def partition(run: Run, leaps: Leaps, y: Floats, h: float) -> None:
    """Leaps each jump that fires often in a step of size h, unless it takes from a scarce species."""
    rates, is_leapt = run[leaps.work.rates], run[leaps.work.is_leapt]
    for flow in range(leaps.flows):
        is_leapt[flow] = leaps.may_leap[flow] if flow >= leaps.jumps or rates[flow] * h >= _FEWEST_FIRINGS else 0.0
    for i in range(leaps.changes.count):
        entry = leaps.changes.entries[i]
        if leaps.variables[entry.row].is_count and y[entry.row] + FEWEST_MOLECULES * entry.value < 0:
            is_leapt[entry.column] = 0.0


@native
def assemble(run: Run, leaps: Leaps) -> None:
    """Sums the slopes of the leapt flows into the Jacobian."""
    slopes, jacobian, is_leapt = run[leaps.work.slopes], run[leaps.work.jacobian], run[leaps.work.is_leapt]
    for i in range(leaps.slopes.count):
        if not abs(slopes[i]) < INF:  # as for sqrt(x) at 0
            slopes[i] = 0.0
    fill(jacobian, 0.0, leaps.lu.entries)
    for i in range(leaps.terms.count):
        term = leaps.terms.entries[i]
        jacobian[term.row] += term.value * slopes[term.column] * is_leapt[leaps.slopes.entries[term.column].row]


@inlined
def factorise(run: Run, leaps: Leaps, h: float) -> None:
    """Factorises I - J h / 2."""
    jacobian, factors = run[leaps.work.jacobian], run[leaps.work.factors]
    for i in range(leaps.lu.entries):
        factors[i] = -0.5 * h * jacobian[i]
    for i in range(leaps.size):
        factors[leaps.lu.diagonal[i]] += 1
    if exists(leaps.lu.factorise):
        leaps.lu.factorise(factors)
    else:
        sparse.factorise(leaps.lu, factors, leaps.size)


@inlined
def solve(run: Run, leaps: Leaps, x: Floats) -> None:
    if exists(leaps.lu.solve):
        leaps.lu.solve(run[leaps.work.factors], x)
    else:
        sparse.solve(leaps.lu, run[leaps.work.factors], x, leaps.size)


@inlined
def add_changes(leaps: Leaps, x: Floats, firings: Floats) -> None:
    for i in range(leaps.changes.count):
        entry = leaps.changes.entries[i]
        x[entry.row] += entry.value * firings[entry.column]


@inlined
def add_response(run: Run, leaps: Leaps, rates: Floats, change: Floats, weight: float) -> None:
    """Adds what a change of the state does to the rates of the leapt flows."""
    slopes, is_leapt = run[leaps.work.slopes], run[leaps.work.is_leapt]
    for i in range(leaps.slopes.count):
        entry = leaps.slopes.entries[i]
        rates[entry.row] += weight * is_leapt[entry.row] * slopes[i] * change[entry.column]


@native
def predict(run: Run, leaps: Leaps, h: float) -> None:
    """Works out the `change` of a step without noise, and the mean `firings` that make it."""
    rates, is_leapt = run[leaps.work.rates], run[leaps.work.is_leapt]
    change, firings = run[leaps.work.change], run[leaps.work.firings]
    factorise(run, leaps, h)
    for flow in range(leaps.flows):
        firings[flow] = h * rates[flow] * is_leapt[flow]
    fill(change, 0.0, leaps.size)
    add_changes(leaps, change, firings)
    solve(run, leaps, change)
    add_response(run, leaps, firings, change, h / 2)
