"""A group's step by an explicit pair.

Each stage follows the one before through the bands of tiles, as closely as the edges allow, so that a large tissue is
brought into the cache once in a step.
"""

from sbmlabm.dynamics.runge_kutta.stages import mix, set_dense_output
from sbmlabm.native.memory import LANES
from sbmlabm.native.primitives import inlined, load, native, spread, sqrt, store
from sbmlabm.native.tissue import BAND
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.tissue.groups import (
    STAGES,
    START,
    TRIAL,
    WEIGHTS,
    entry_at,
    greatest_of,
    group_of,
    vector,
    words_before,
)
from sbmlabm.scheduler.tissue.rates import count_rates, find_band_rates, find_band_terms, measure, weigh
from sbmlabm.scheduler.tissue.tiles import TINY
from sbmlabm.scheduler.tissue.tsitouras import A2, A3, A4, A5, A6, A7, DENSE, ERROR, NODES

_STAGE_COUNT = len(NODES)
_LAST_GAP = tuple(a - b for a, b in zip(A7, (*A6, 0.0), strict=True))
_ERROR, _VALUE_GAP, _SLOPE_GAP = range(STAGES + 4, STAGES + 7)


@inlined
def _mix_trial(run: Run, h: float, row: tuple[float, ...], low: int, high: int) -> None:
    group = group_of(run)
    stages, trial, y, stride = vector(group, STAGES), vector(group, TRIAL), vector(group, START), group.width + LANES
    for i in range(low, high, LANES):
        store(trial + i, load(y + i) + h * mix(stages + i, stride, row))


@inlined
def _set_trial(run: Run, h: float, stage: int, low: int, high: int) -> None:
    if stage == 1:
        _mix_trial(run, h, A2, low, high)
    elif stage == 2:
        _mix_trial(run, h, A3, low, high)
    elif stage == 3:
        _mix_trial(run, h, A4, low, high)
    elif stage == 4:
        _mix_trial(run, h, A5, low, high)
    elif stage == 5:
        _mix_trial(run, h, A6, low, high)
    elif stage == 6:
        _mix_trial(run, h, A7, low, high)


@inlined
def _set_pieces(run: Run, h: float, wants_stiffness: bool, low: int, high: int) -> None:
    """With the errors, and the changes in place of the trial values."""
    group = group_of(run)
    stages, trial, errors = vector(group, STAGES), vector(group, TRIAL), vector(group, _ERROR)
    stride = group.width + LANES
    for i in range(low, high, LANES):
        error, change = h * mix(stages + i, stride, ERROR), h * mix(stages + i, stride, A7)
        value_gap = mix(stages + i, stride, _LAST_GAP) if wants_stiffness else change
        slope_gap = load(stages + (6 * stride + i)) - load(stages + (5 * stride + i))
        set_dense_output(stages + i, stages + i, stride, spread(h), change, DENSE)
        store(trial + i, change)
        store(errors + i, error)
        if wants_stiffness:
            store(vector(group, _VALUE_GAP) + i, value_gap)
            store(vector(group, _SLOPE_GAP) + i, slope_gap)


@native
def _advance(run: Run, h: float, wants_stiffness: bool, stage: int, first: int) -> None:
    """Ends the stage before in one band, and begins this one. They use different copies of the terms."""
    group, t = group_of(run), run.state.now
    count = min(BAND, group.entries.count - first)
    low = words_before(group, entry_at(group, first).first)
    high = words_before(group, entry_at(group, first + count - 1).end)
    if stage:
        y, slopes = vector(group, TRIAL if stage > 1 else START), vector(group, STAGES + stage - 1)
        find_band_rates(run, t + NODES[stage - 1] * h, y, slopes, first, count, (stage - 1) & 1)
    if stage < _STAGE_COUNT:
        _set_trial(run, h, stage, low, high)
        find_band_terms(run, t + NODES[stage] * h, vector(group, TRIAL if stage else START), first, count, stage & 1)
    else:
        _set_pieces(run, h, wants_stiffness, low, high)


@native
def attempt_explicit(run: Run, h: float, wants_stiffness: bool) -> float:
    """Gives the worst error."""
    group = group_of(run)
    bands = (group.entries.count + BAND - 1) // BAND
    lag = bands if group.is_patch else min((group.reach + BAND * LANES - 1) // (BAND * LANES), bands)
    for front in range(bands + _STAGE_COUNT * lag):
        for stage in range(_STAGE_COUNT + 1):
            if 0 <= front - stage * lag < bands:
                _advance(run, h, wants_stiffness, stage, (front - stage * lag) * BAND)
    count_rates(run, _STAGE_COUNT)
    weigh(run, vector(group, TRIAL), h)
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
