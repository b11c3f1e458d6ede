"""Rodas5P (Steinebach 2023), a stiffly accurate Rosenbrock method of order 5, on a sparse LU without pivoting.

A pivot that is too small spoils the step, which is then rejected; in a shorter one the diagonal dominates.
"""

from typing import Any

from sbmlabm.dynamics.runge_kutta import sparse
from sbmlabm.dynamics.runge_kutta.stages import (
    PIECE,
    SLOPE,
    SPARE,
    STAGES,
    START,
    TRIAL,
    find_derivatives,
    find_residual,
    mix,
    norm,
    set_piece,
    set_weights,
    times_of,
    vector,
)
from sbmlabm.dynamics.runge_kutta.structs import Linearisation, Ode, OdeCursor, SparseLU
from sbmlabm.native.basics import INF, copy, exists, fill, resize
from sbmlabm.native.lanes import aligned, as_lanes, larger, smaller
from sbmlabm.native.memory import LANES, Floats, Lanes
from sbmlabm.native.primitives import (
    absolute,
    at_most,
    inlined,
    lane,
    less,
    load,
    native,
    reinterpreter,
    select,
    spread,
    store,
)
from sbmlabm.native.workspace import Run

_GAMMA = 0.21193756319429014
_TIMES = (0.0, 0.6358126895828704, 0.4095798393397535, 0.9769306725060716, 0.4288403609558664, 1.0, 1.0, 1.0)
_D = (_GAMMA, -0.42387512638858027, -0.3384627126235924, 1.8046452872882734, 2.325825639765069, 0.0, 0.0, 0.0)
_A2 = (3.0,)
_A3 = (2.849394379747939, 0.45842242204463923)
_A4 = (-6.954028509809101, 2.489845061869568, -10.358996098473584)
_A5 = (2.8029986275628964, 0.5072464736228206, -0.3988312541770524, -0.04721187230404641)
_A6 = (-7.502846399306121, 2.561846144803919, -11.627539656261098, -0.18268767659942256, 0.030198172008377946)
_A7 = (*_A6, 1.0)
_A8 = (*_A7, 1.0)
_B = (*_A8, 1.0)
_C2 = (-14.155112264123755,)
_C3 = (-17.97296035885952, -2.859693295451294)
_C4 = (147.12150275711716, -1.41221402718213, 71.68940251302358)
_C5 = (165.43517024871676, -0.4592823456491126, 42.90938336958603, -5.961986721573306)
_C6 = (24.854864614690072, -3.0009227002832186, 47.4931110020768, 5.5814197821558125, -0.6610691825249471)
_C7 = (
    *(30.91273214028599, -3.1208243349937974, 77.79954646070892),
    *(34.28646028294783, -19.097331116725623, -28.087943162872662),
)
_C8 = (
    *(37.80277123390563, -3.2571969029072276, 112.26918849496327, 66.9347231244047),
    *(-40.06618937091002, -54.66780262877968, -9.48861652309627),
)
_H0 = (
    *(25.948786856663858, -2.5579724845846235, 10.433815404888879, -2.3679251022685204),
    *(0.524948541321073, 1.1241088310450404, 0.4272876194431874, -0.17202221070155493),
)
_H1 = (
    *(-9.91568850695171, -0.9689944594115154, 3.0438037242978453, -24.495224566215796),
    *(20.176138334709044, 15.98066361424651, -6.789040303419874, -6.710236069923372),
)
_H2 = (
    *(11.419903575922262, 2.8879645146136994, 72.92137995996029, 80.12511834622643),
    *(-52.072871366152654, -59.78993625266729, -0.15582684282751913, 4.883087185713722),
)
_DENSE_ALLOWANCE = 47.0
_as_linearisation = reinterpreter(Linearisation)


@inlined
def _matrix_words(ode: Ode, lu: SparseLU) -> int:
    return (lu.entries * ode.lanes + (LANES - 1)) & -LANES


@native
def make_room(run: Run, ode: Ode) -> bool:
    """Has the Jacobian compiled, and makes room for it. Says whether that succeeded."""
    work = run[ode.stiff_work]
    if not exists(work.linearisation):
        linearisation = _as_linearisation(ode.linearise())
        if run.stopped:
            return False
        if not resize(run, work.matrices, 1, LANES + 2 * (ode.stride + _matrix_words(ode, linearisation.lu))):
            return False
        fill(work.matrices.rows, 0.0, work.matrices.width)
        work.linearisation = linearisation
    return True


@inlined
def _lu(run: Run, ode: Ode) -> SparseLU:
    return run[ode.stiff_work].linearisation.lu


@inlined
def _slopes_in_time(run: Run, ode: Ode) -> Floats:
    return aligned(run[ode.stiff_work].matrices.rows)


@inlined
def _jacobian(run: Run, ode: Ode) -> Floats:
    return _slopes_in_time(run, ode) + ode.stride


@inlined
def _factors(run: Run, ode: Ode) -> Floats:
    return _jacobian(run, ode) + _matrix_words(ode, _lu(run, ode))


@inlined
def _largest_on_diagonal(ode: Ode, lu: SparseLU, matrix: Any) -> Any:
    largest = absolute(matrix[lu.diagonal[0]])
    for i in range(1, ode.size):
        largest = larger(largest, absolute(matrix[lu.diagonal[i]]))
    return largest


@native
def linearise(run: Run, ode: Ode, cursor: OdeCursor, t: Lanes) -> Lanes:
    """Takes the Jacobian at the step's start, and gives the largest rate on its diagonal."""
    lu, in_time, matrix = _lu(run, ode), _slopes_in_time(run, ode), _jacobian(run, ode)
    linearisation = run[ode.stiff_work].linearisation
    linearisation.jacobian(run, cursor, times_of(run, ode, t), vector(run, ode, START), in_time, matrix)
    for i in range(0, ode.stride + _matrix_words(ode, lu), LANES):
        entries = load(in_time + i)
        store(in_time + i, select(less(absolute(entries), INF), entries, 0.0))  # as for sqrt(x) at 0
    if ode.lanes == 1:
        return spread(_largest_on_diagonal(ode, lu, matrix))
    return _largest_on_diagonal(ode, lu, as_lanes(matrix))


@inlined
def _factorise_shifted(ode: Ode, lu: SparseLU, factors: Any, shift: Any) -> None:
    for i in range(ode.size):
        factors[lu.diagonal[i]] += shift
    if exists(lu.factorise):
        lu.factorise(factors)
    else:
        sparse.factorise(lu, factors, ode.size)


@native
def _factorise(run: Run, ode: Ode, shift: Lanes) -> None:
    """Factorises shift * I - J."""
    lu, matrix, factors = _lu(run, ode), _jacobian(run, ode), _factors(run, ode)
    for i in range(0, _matrix_words(ode, lu), LANES):
        store(factors + i, 0.0 - load(matrix + i))
    if ode.lanes == 1:
        _factorise_shifted(ode, lu, factors, lane(shift, 0))
    else:
        _factorise_shifted(ode, lu, as_lanes(factors), shift)


@inlined
def _solve(run: Run, ode: Ode, x: Floats) -> None:
    lu, factors = _lu(run, ode), _factors(run, ode)
    if exists(lu.solve):
        lu.solve(factors, x)
    elif ode.lanes == 1:
        sparse.solve(lu, factors, x, ode.size)
    else:
        sparse.solve(lu, as_lanes(factors), as_lanes(x), ode.size)


@inlined
def _stage(
    run: Run, ode: Ode, cursor: OdeCursor, t: Lanes, h: Lanes, a: tuple[float, ...], c: tuple[float, ...]
) -> None:
    stride, stages, trial, y = ode.stride, vector(run, ode, STAGES), vector(run, ode, TRIAL), vector(run, ode, START)
    stage, in_time, inverse, drift = stages + len(a) * stride, _slopes_in_time(run, ode), 1.0 / h, h * _D[len(a)]
    for i in range(0, stride, LANES):
        store(trial + i, load(y + i) + mix(stages + i, stride, a))
    find_derivatives(run, ode, cursor, t + _TIMES[len(a)] * h, trial, stage)
    for i in range(0, stride, LANES):
        store(stage + i, inverse * mix(stages + i, stride, c) + drift * load(in_time + i) + load(stage + i))
    _solve(run, ode, stage)


@native
def residual_error(run: Run, ode: Ode) -> Lanes:
    """The error that the residual in SPARE makes over the step, which is less in what relaxes fast."""
    residual = vector(run, ode, SPARE)
    _solve(run, ode, residual)
    return norm(run, ode, residual) * (1 / _GAMMA)


@native
def attempt(run: Run, ode: Ode, cursor: OdeCursor, t: Lanes, h: Lanes, rtol: Lanes) -> Lanes:
    """Gives the step's error. If that is within the tolerance, its polynomial is left in the vectors."""
    stride, stages, piece = ode.stride, vector(run, ode, STAGES), vector(run, ode, PIECE)
    in_time = _slopes_in_time(run, ode)
    _factorise(run, ode, 1.0 / (_GAMMA * h))
    for i in range(0, stride, LANES):
        store(stages + i, load(vector(run, ode, SLOPE) + i) + h * _GAMMA * load(in_time + i))
    _solve(run, ode, stages)
    _stage(run, ode, cursor, t, h, _A2, _C2)
    _stage(run, ode, cursor, t, h, _A3, _C3)
    _stage(run, ode, cursor, t, h, _A4, _C4)
    _stage(run, ode, cursor, t, h, _A5, _C5)
    _stage(run, ode, cursor, t, h, _A6, _C6)
    _stage(run, ode, cursor, t, h, _A7, _C7)
    _stage(run, ode, cursor, t, h, _A8, _C8)
    set_weights(run, ode, rtol, vector(run, ode, TRIAL))
    error = norm(run, ode, stages + 7 * stride)
    if not at_most(error, 1.0):
        return error
    for i in range(0, stride, LANES):
        q0, q1, q2 = mix(stages + i, stride, _H0), mix(stages + i, stride, _H1), mix(stages + i, stride, _H2)
        set_piece(piece + i, stride, mix(stages + i, stride, _B), q0, q1, q2)
    # A variable that is slaved to others ends any step well, however long, so the middle is tested too.
    find_residual(run, ode, cursor, t, h, 0.5)
    return select(at_most(error, 1.0), larger(error, residual_error(run, ode) * (1 / _DENSE_ALLOWANCE)), error)


@native
def attempt_euler(run: Run, ode: Ode, cursor: OdeCursor, t: Lanes, h: Lanes) -> float:
    """The same for one agent, by the linearly implicit Euler method, which looks at the equations only where it starts.

    Its error is taken to be its whole change, unless the equations at its end show that it is less.
    """
    piece = vector(run, ode, PIECE)
    _factorise(run, ode, 1.0 / h)
    fill(piece, 0.0, 4 * ode.stride)
    copy(piece, vector(run, ode, SLOPE), ode.size)
    _solve(run, ode, piece)
    set_weights(run, ode, spread(cursor.rtol), vector(run, ode, START))
    find_residual(run, ode, cursor, t, h, 1.0)
    return lane(smaller(_GAMMA * residual_error(run, ode), norm(run, ode, piece)), 0)
