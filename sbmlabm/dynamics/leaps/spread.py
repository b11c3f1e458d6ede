"""How far noise takes each variable in a step, and how fast the flows relax."""

from sbmlabm.dynamics.leaps.linear import solve
from sbmlabm.dynamics.leaps.structs import Leaps, Matrix
from sbmlabm.native.basics import fill, larger
from sbmlabm.native.memory import NONE
from sbmlabm.native.primitives import inlined, native, sqrt
from sbmlabm.native.workspace import Run

_STIFF = 2.0  # step size times a variable's rate of relaxation


@native
def fastest_relaxation(run: Run, leaps: Leaps) -> float:
    """A bound on the Jacobian's eigenvalues that does not depend on the variables' units."""
    jacobian, loops, fastest = run[leaps.work.jacobian], run[leaps.work.loops], 0.0
    fill(loops, 0.0, leaps.size)
    for i in range(leaps.couplings.count):
        entry = leaps.couplings.entries[i]
        if entry.value != NONE:
            loops[entry.row] += sqrt(abs(jacobian[i] * jacobian[int(entry.value)]))
            fastest = larger(loops[entry.row], fastest)
    return fastest


@inlined
def _add_variances(run: Run, leaps: Leaps, columns: Matrix, are_jumps: bool, h: float) -> None:
    """Adds each column's noise to `stiff_variance` as it is made, and to `spread` as the step passes it on."""
    work, i = leaps.work, 0
    kick, variances, made = run[work.kick], run[work.spread], run[work.stiff_variance]
    while i < columns.count:
        column = columns.entries[i].column
        if are_jumps and column >= leaps.jumps:
            return
        weight = h * run[work.rates][column] * run[work.is_leapt][column] if are_jumps else h
        fill(kick, 0.0, leaps.size if weight else 0)
        while i < columns.count and columns.entries[i].column == column:
            amount = kick[columns.entries[i].row] = columns.entries[i].value if are_jumps else run[work.sizes][i]
            made[columns.entries[i].row] += weight * amount * amount
            i += 1
        if weight:
            solve(run, leaps, kick)
            for variable in range(leaps.size):
                variances[variable] += weight * kick[variable] * kick[variable]


@inlined
def _relaxation(run: Run, leaps: Leaps, variable: int, h: float) -> float:
    return larger(-h * run[leaps.work.jacobian][leaps.lu.diagonal[variable]], 0.0)


@native
def _add_stiff_variances(run: Run, leaps: Leaps, h: float) -> None:
    """The later stages renew the stationary noise of fast variables, and of those that follow them."""
    variances, stationary = run[leaps.work.spread], run[leaps.work.stiff_variance]
    for i in range(leaps.size):
        rate = _relaxation(run, leaps, i, h)
        left = (rate - _STIFF) / (rate + _STIFF)
        stationary[i] = stationary[i] / (2 * rate) * left * left if rate > _STIFF else 0.0
        variances[i] += stationary[i]
    for i in range(leaps.couplings.count):
        entry = leaps.couplings.entries[i]
        own, other = _relaxation(run, leaps, entry.row, h), _relaxation(run, leaps, entry.column, h)
        if entry.row != entry.column and own > _STIFF:
            gain = h * run[leaps.work.jacobian][i] / own
            variances[entry.row] += gain * gain * stationary[entry.column] * own / (own + other)


@native
def find_spread(run: Run, leaps: Leaps, h: float, fastest: float) -> None:
    """Works out `spread`, for the step that has been predicted."""
    spread = run[leaps.work.spread]
    fill(spread, 0.0, leaps.size)
    fill(run[leaps.work.stiff_variance], 0.0, leaps.size)
    _add_variances(run, leaps, leaps.changes, True, h)
    _add_variances(run, leaps, leaps.noise, False, h)
    if h * fastest > _STIFF:
        _add_stiff_variances(run, leaps, h)
    for i in range(leaps.size):
        spread[i] = sqrt(spread[i])
