"""Takes a leap, with the noise that its key decides.

A leap is made of stages by the linearly implicit midpoint rule. That has order 2, and keeps the stationary covariance
of a linear system whatever the step, but does not damp what is much faster than the step. So each stage is a third as
long as the one before, down to the fastest relaxation: every mode then meets a stage that renews its noise.
While the state drifts, errors have one sign and would add up, as in an oscillator's phase. The first stage, which makes
nearly all of them, is then corrected to order 3.

Each flow is driven by one Brownian path. Reading at an earlier time takes a shorter leap along the same paths.
"""

import math

from sbmlabm.dynamics.leaps.linear import add_changes, add_response, assemble, predict, solve
from sbmlabm.dynamics.leaps.structs import Leap, Leaps
from sbmlabm.native.basics import INF, copy, fill, larger
from sbmlabm.native.bridge import brownian_bridge
from sbmlabm.native.memory import Floats
from sbmlabm.native.normals import normal_of
from sbmlabm.native.primitives import bits, exp, inlined, native, sqrt
from sbmlabm.native.random import word_at
from sbmlabm.native.state import Cursor
from sbmlabm.native.workspace import Run

_LEFT_BY_STAGE, _LAST_STAGE, _MOST_STAGES = 1 / 3, 0.6, 48  # the second in times of fastest relaxation
_FEW_FIRINGS = 12.0


@inlined
def count_stages(length: float, fastest: float) -> int:
    stages, left = 1, length * fastest
    while left > _LAST_STAGE and stages < _MOST_STAGES:
        stages, left = stages + 1, left * _LEFT_BY_STAGE
    return stages


@inlined
def _stage_length(left: float, stages_left: int) -> float:
    return left * (1 - _LEFT_BY_STAGE) if stages_left > 1 else left


@inlined
def _stage_normal(leap: Leap, flow: int, stage: int) -> float:
    return normal_of(word_at(bits(leap.key), -1 - (flow * _MOST_STAGES + stage)))


@native
def _brownian_path(leap: Leap, flow: int, time: float) -> float:
    """At this time since the leap's start. Its increments over the whole leap's stages are their normals."""
    left, value = leap.end - leap.start, 0.0
    stages = count_stages(left, leap.fastest)
    for stage in range(stages):
        length = _stage_length(left, stages - stage)
        if time < length:
            bridge = brownian_bridge(leap.key, float(flow * _MOST_STAGES + stage), time / length, 0.0)
            return value + sqrt(length) * (time / length * _stage_normal(leap, flow, stage) + bridge)
        value, time, left = value + sqrt(length) * _stage_normal(leap, flow, stage), time - length, left - length
    return value


@native
def _poisson_quantile(mean: float, normal: float) -> float:
    chance, term, count = 0.5 * math.erfc(-normal * math.sqrt(0.5)), exp(-mean), 0.0
    while chance > term and term > 1e-17:
        chance, count = chance - term, count + 1
        term *= mean / count
    return count


@inlined
def _whole_firings(mean: float, response: float, normal: float) -> float:
    """Poisson firings, plus their `response` to the noise of the stage."""
    if mean < _FEW_FIRINGS:
        return _poisson_quantile(larger(mean + response, 0.0), normal)
    # By Cornish and Fisher, less the variance that the skew and the rounding add.
    firings = mean + sqrt(mean - 5 / 36) * normal + (normal * normal - 1) / 6 + response
    return float(int(larger(firings, 0.0) + 0.5))


@inlined
def _find_corrections(run: Run, leaps: Leaps, cursor: Cursor, y: Floats, middle: float, h: float) -> None:
    """To the predicted firings: a third of what the rates bend by, and the midpoint rule's own h^2 J^2 / 12."""
    work = leaps.work
    trial, change, corrections = run[work.trial], run[work.change], run[work.corrections]
    for i in range(leaps.size):
        trial[i] = y[i] + change[i]
    leaps.rates(run, cursor, middle, trial, corrections)
    copy(trial, change, leaps.size)
    solve(run, leaps, trial)
    for i in range(leaps.size):
        trial[i] += change[i]
    add_response(run, leaps, corrections, trial, -0.5)
    for flow in range(leaps.flows):
        firings = (corrections[flow] - run[work.rates][flow]) * (h / 3)
        corrections[flow] = firings if run[work.is_leapt][flow] and abs(firings) < INF else 0.0


@native
def _take_stage(run: Run, leaps: Leaps, cursor: Cursor, y: Floats, middle: float, h: float, corrected: bool) -> None:
    """Moves y on by h with the noise in `normals`. The flows have been linearised about it."""
    work = leaps.work
    normals, firings, kick, others = run[work.normals], run[work.firings], run[work.kick], run[work.others]
    predict(run, leaps, h)
    fill(kick, 0.0, leaps.size)
    if corrected:
        _find_corrections(run, leaps, cursor, y, middle, h)
        add_changes(leaps, kick, run[work.corrections])
        for flow in range(leaps.flows):
            firings[flow] += run[work.corrections][flow]
    if leaps.processes:
        trial, sizes = run[work.trial], run[work.sizes]
        for i in range(leaps.size):
            trial[i] = y[i] + run[work.change][i] / 2
        leaps.noise_sizes(run, cursor, middle, trial, sizes)
        for i in range(leaps.noise.count):
            entry = leaps.noise.entries[i]
            noise = sizes[i] * sqrt(h) * normals[leaps.flows + entry.column]
            kick[entry.row], y[entry.row] = kick[entry.row] + noise, y[entry.row] + noise
    for flow in range(leaps.flows):
        others[flow] = sqrt(firings[flow]) * normals[flow] if flow < leaps.jumps and firings[flow] > 0 else 0.0
    add_changes(leaps, kick, others)
    solve(run, leaps, kick)
    fill(others, 0.0, leaps.flows)
    add_response(run, leaps, others, kick, h / 2)
    for flow in range(leaps.flows):
        if flow >= leaps.jumps:
            firings[flow] += others[flow]
        elif run[work.is_leapt][flow]:
            firings[flow] = _whole_firings(firings[flow], others[flow], normals[flow])
    add_changes(leaps, y, firings)


@native
def leap_to(run: Run, leaps: Leaps, cursor: Cursor, leap: Leap, t: float, y: Floats) -> None:
    """Writes the state at t. The flows have been partitioned, and linearised about the `start`."""
    work, left, gone = leaps.work, t - leap.start, 0.0
    normals, is_leapt, stages = run[work.normals], run[work.is_leapt], count_stages(left, leap.fastest)
    earlier = run[work.ceilings]  # the Brownian paths at the start of the stage
    copy(y, run[work.start], leaps.size)
    for stage in range(stages):
        h = _stage_length(left, stages - stage)
        middle = leap.start + (gone + h / 2)
        if stage or leaps.is_forced:
            leaps.linearise(run, cursor, middle, y, run[work.rates], run[work.slopes])
            assemble(run, leaps)
        for flow in range(leaps.flows + leaps.processes):
            if flow < leaps.flows and (flow >= leaps.jumps or not is_leapt[flow]):
                continue
            if t == leap.end:
                normals[flow] = _stage_normal(leap, flow, stage)
            else:
                path = _brownian_path(leap, flow, gone + h)
                normals[flow], earlier[flow] = (path - (earlier[flow] if stage else 0.0)) / sqrt(h), path
        _take_stage(run, leaps, cursor, y, middle, h, stage == 0 and leap.is_drifting != 0)
        left, gone = left - h, gone + h
