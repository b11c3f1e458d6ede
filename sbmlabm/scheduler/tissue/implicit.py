"""A stiff group's step by collocation at the four points of Radau IIA, whose polynomial is the piece.

The equations are solved in sweeps over the points, each of which takes one solve with the same matrix (van der Houwen
and de Swart 1997). `_SWEEP` stands in for the method's matrix there. It was fitted so that six sweeps leave less than
4e-4 of the error for any real rate of relaxation.
"""

import numpy as np

from sbmlabm.dynamics.runge_kutta.stages import mix
from sbmlabm.native.basics import INF
from sbmlabm.native.lanes import larger
from sbmlabm.native.memory import LANES
from sbmlabm.native.primitives import absolute, load, native, select, spread, store
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.tissue.amounts import measure_overshoots
from sbmlabm.scheduler.tissue.errors import HOPELESS, measure, weigh
from sbmlabm.scheduler.tissue.groups import STAGES, START, TRIAL, greatest_of, group_of, part_at, vector
from sbmlabm.scheduler.tissue.linear import factorise, solve
from sbmlabm.scheduler.tissue.rates import find_rates
from sbmlabm.scheduler.tissue.tiles import TINY, block_at, clear_lanes, layer_of, piece_of, tissue_state, value_of

_POINTS = np.array([0.08858795951270394, 0.4094668644407347, 0.787659461760847, 1.0])
_POWERS = np.arange(1, 5)
_TO_POWERS = np.linalg.inv(_POINTS[:, None] ** _POWERS)
_INTEGRALS = (_POINTS[:, None] ** _POWERS / _POWERS) @ np.linalg.inv(_POINTS[:, None] ** (_POWERS - 1))
_GAMMA = 0.1889
_SWEEP = np.array([[0, 0, 0], [0.2317, 0, 0], [0.1757, 0.3798, 0], [0.0548, 0.3781, 0.1137]]) / _GAMMA
_P1, _P2, _P3, _P4 = (tuple(row.tolist()) for row in _TO_POWERS)
_TEST = 0.25  # the share of the step at which the polynomial is tested
_AT_TEST, _SLOPE_AT_TEST = tuple((_TEST**_POWERS).tolist()), tuple((_POWERS * _TEST ** (_POWERS - 1)).tolist())
_CHANGES, _SLOPES, _PROBE, _CARRIED = STAGES, STAGES + 4, STAGES + 6, STAGES + 8
_FURTHEST = 4.0  # lengths of a piece, from its start
_NUDGE, _MOST_LEFT = 1e-8, 0.5  # the second is after two solves
_MOST_SWEEPS, _STRICTNESS = 12, 4.0  # the last correction counts as so many times the error


@native
def _sweep(run: Run, h: float, is_first: bool) -> float:
    """Gives the worst correction."""
    group, worst = group_of(run), 0.0
    trial, y, stride = vector(group, TRIAL), vector(group, START), group.width + LANES
    slopes, carried = vector(group, _SLOPES), vector(group, _CARRIED)
    for point in range(4):
        for i in range(0, group.width, LANES):
            store(trial + i, load(y + i) + load(vector(group, _CHANGES + point) + i))
        t = run.state.now + _POINTS[point] * h
        find_rates(run, t, trial, slopes + point * stride)
    for point in range(4):
        changes, own = vector(group, _CHANGES + point), carried + point * stride
        row = (_INTEGRALS[point, 0], _INTEGRALS[point, 1], _INTEGRALS[point, 2], _INTEGRALS[point, 3])
        for i in range(0, group.width, LANES):
            residual = h * mix(slopes + i, stride, row) - load(changes + i)
            for earlier in range(point):
                residual = residual + _SWEEP[point, earlier] * load(carried + (earlier * stride + i))
            store(trial + i, residual)
            store(own + i, residual)
        solve(run, trial)
        for i in range(0, group.width, LANES):
            store(own + i, load(trial + i) - load(own + i))
            store(changes + i, load(changes + i) + load(trial + i))
        if is_first:
            weigh(run, changes, h)
        worst = measure(run, trial, _STRICTNESS, point > 0)
    return worst


@native
def _scale_probe(run: Run, is_first: bool) -> float:
    """Gives its size, as a share of each variable's greatest. It is kept positive, and at first it is those."""
    group, probe, size = group_of(run), vector(group_of(run), _PROBE), spread(0.0)
    for place in range(group.parts.count):
        part = part_at(group, place)
        layer = layer_of(run, part.type)
        for i in range(layer.size):
            scale, at = run[layer.sizes][i] * layer.variables[i].kept, probe + (part.at + i * LANES)
            store(at, select(part.mask if scale > 0 else 0, spread(scale) if is_first else absolute(load(at)), 0.0))
            size = larger(load(at) / (scale + TINY), size)
    return greatest_of(size)


@native
def _is_too_tight(run: Run, h: float) -> bool:
    """Whether neighbours hold each other so tightly that sweeps would all but stand still, and seem to have converged.

    It finds by powers how much is left of an error that is alike at all sites, after a solve with the matrix.
    """
    group, earlier = group_of(run), _scale_probe(run, True)
    y, trial, probe = vector(group, START), vector(group, TRIAL), vector(group, _PROBE)
    slopes, moved = vector(group, _SLOPES), vector(group, _SLOPES + 1)
    for turn in range(1, 5):
        for i in range(0, group.width, LANES):
            store(trial + i, load(y + i) + _NUDGE * load(probe + i))
        find_rates(run, run.state.now, trial, moved)
        for i in range(0, group.width, LANES):
            store(moved + i, load(probe + i) - h / _NUDGE * (load(moved + i) - load(slopes + i)))
        solve(run, moved)
        for i in range(0, group.width, LANES):
            store(probe + i, load(probe + i) - load(moved + i))
        size = _scale_probe(run, False)
        if size < 0.01 or (turn == 4 and size < _MOST_LEFT * earlier):
            return False
        earlier = size if turn == 2 else earlier
    return True


@native
def _predict(run: Run, h: float) -> None:
    """Starts the sweeps from the last step's pieces, if those are of all sites and do not have to go too far."""
    group, own = group_of(run), tissue_state(run)
    first, length = (run.state.now - own.start) * own.inverse, h * own.inverse
    if group.is_patch or own.patches.count or not 0 < first + length < _FURTHEST:
        return
    for place in range(group.parts.count):
        part = part_at(group, place)
        layer, block = layer_of(run, part.type), block_at(run, part.block)
        for i in range(layer.size):
            piece, stride = piece_of(layer, block, i), layer.size * LANES
            start = value_of(piece, stride, spread(first))
            for point in range(4):
                change = value_of(piece, stride, spread(first + _POINTS[point] * length)) - start
                store(vector(group, _CHANGES + point) + (part.at + i * LANES), select(part.mask, change, 0.0))


@native
def _shorten(run: Run, share: float) -> None:
    """Starts the sweeps from the first part of the pieces of a failed attempt."""
    pieces, stride = vector(group_of(run), _CHANGES), group_of(run).width + LANES
    for i in range(0, group_of(run).width, LANES):
        c = pieces + i
        c1, c2, c3, c4 = load(c), load(c + stride), load(c + 2 * stride), load(c + 3 * stride)
        for point in range(4):
            s = share * _POINTS[point]
            store(c + point * stride, s * (c1 + s * (c2 + s * (c3 + s * c4))))


@native
def attempt_implicit(run: Run, h: float, missed: float) -> float:
    """Gives the worst error. If that is infinite, the sites have none of their own.

    `missed` is the length of the attempt just before, if that came close; else 0.
    """
    group, last, worst = group_of(run), HOPELESS, HOPELESS
    trial, pieces, stride = vector(group, TRIAL), vector(group, _CHANGES), group.width + LANES
    if not factorise(run, _GAMMA * h):
        return INF
    find_rates(run, run.state.now, vector(group, START), vector(group, _SLOPES))
    if run.program.tissue.reads_neighbours:
        clear_lanes(trial, group.width // LANES)
        weigh(run, trial, h)
        if _is_too_tight(run, _GAMMA * h):
            return INF
    if missed:
        _shorten(run, h / missed)
    else:
        clear_lanes(pieces, 4 * stride // LANES)
        _predict(run, h)
    for sweep in range(_MOST_SWEEPS):
        weigh(run, vector(group, _CHANGES + 3), h)
        worst = _sweep(run, h, sweep == 0)
        if worst <= 1 or run.fault or (sweep > 3 and worst >= last):
            break
        last = worst
    for i in range(0, group.width, LANES):
        c1, c2 = mix(pieces + i, stride, _P1), mix(pieces + i, stride, _P2)
        c3, c4 = mix(pieces + i, stride, _P3), mix(pieces + i, stride, _P4)
        store(pieces + i, c1)
        store(pieces + (stride + i), c2)
        store(pieces + (2 * stride + i), c3)
        store(pieces + (3 * stride + i), c4)
        store(trial + i, load(vector(group, START) + i) + mix(pieces + i, stride, _AT_TEST))
    defect = vector(group, _SLOPES)
    find_rates(run, run.state.now + _TEST * h, trial, defect)
    for i in range(0, group.width, LANES):
        store(defect + i, _GAMMA * (spread(h) * load(defect + i) - mix(pieces + i, stride, _SLOPE_AT_TEST)))
    solve(run, defect)
    return max(measure(run, defect, 1.0, worst > 1), measure_overshoots(run, vector(group, _SLOPES + 3)))
