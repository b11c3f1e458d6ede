"""A group's step by the pair of Dormand and Prince."""

from sbmlabm.dynamics.runge_kutta.dormand_prince import A2, A3, A4, A5, A6, A7, ERROR, set_dense_output
from sbmlabm.dynamics.runge_kutta.stages import mix
from sbmlabm.native.memory import LANES
from sbmlabm.native.primitives import inlined, load, native, spread, sqrt, store
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.tissue.groups import STAGES, START, TRIAL, WEIGHTS, greatest_of, group_of, vector
from sbmlabm.scheduler.tissue.rates import find_rates, measure, weigh
from sbmlabm.scheduler.tissue.tiles import TINY

_LAST_GAP = tuple(a - b for a, b in zip(A7, (*A6, 0.0), strict=True))
_ERROR, _VALUE_GAP, _SLOPE_GAP = range(STAGES + 4, STAGES + 7)


@inlined
def _stage(run: Run, t: float, h: float, row: tuple[float, ...]) -> None:
    group = group_of(run)
    stages, trial, y, stride = vector(group, STAGES), vector(group, TRIAL), vector(group, START), group.width + LANES
    for i in range(0, group.width, LANES):
        store(trial + i, load(y + i) + h * mix(stages + i, stride, row))
    find_rates(run, t, trial, stages + len(row) * stride)


@native
def attempt_explicit(run: Run, h: float, wants_stiffness: bool) -> float:
    """Gives the worst error."""
    group, t = group_of(run), run.state.now
    stages, trial, stride = vector(group, STAGES), vector(group, TRIAL), group.width + LANES
    find_rates(run, t, vector(group, START), stages)
    _stage(run, t + 1 / 5 * h, h, A2)
    _stage(run, t + 3 / 10 * h, h, A3)
    _stage(run, t + 4 / 5 * h, h, A4)
    _stage(run, t + 8 / 9 * h, h, A5)
    _stage(run, t + h, h, A6)
    _stage(run, t + h, h, A7)
    for i in range(0, group.width, LANES):
        error, change = h * mix(stages + i, stride, ERROR), h * mix(stages + i, stride, A7)
        value_gap = mix(stages + i, stride, _LAST_GAP) if wants_stiffness else change
        slope_gap = load(stages + (6 * stride + i)) - load(stages + (5 * stride + i))
        set_dense_output(stages + i, stages + i, stride, spread(h), change)
        store(trial + i, change)
        store(vector(group, _ERROR) + i, error)
        if wants_stiffness:
            store(vector(group, _VALUE_GAP) + i, value_gap)
            store(vector(group, _SLOPE_GAP) + i, slope_gap)
    weigh(run, trial, h)
    return measure(run, vector(group, _ERROR), 1.0, False)


@native
def stiffness(run: Run) -> float:
    """The step's length times the fastest rate of relaxation, as for one agent."""
    group, slopes, values = group_of(run), spread(0.0), spread(0.0)
    for i in range(0, group.width, LANES):
        weight = load(vector(group, WEIGHTS) + i)
        slope, value = weight * load(vector(group, _SLOPE_GAP) + i), weight * load(vector(group, _VALUE_GAP) + i)
        slopes, values = slopes + slope * slope, values + value * value
    return sqrt(greatest_of(slopes) / (greatest_of(values) + TINY))
