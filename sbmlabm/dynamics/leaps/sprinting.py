"""The jumps of a sprint, by the direct method.

In the mode `adaptive`, all that moves continuously is *held* still for the rates. Otherwise the sprint is *thinned*,
and exact: candidates arrive at ceilings on the rates, which hold between the sprint's lows and highs.
"""

from sbmlabm.dynamics.leaps.structs import (
    HIGHS,
    KEPT,
    LOWS,
    SHADOW,
    SWINGS,
    USUAL,
    WEIGHTS,
    Leap,
    Leaps,
    drifting_variable,
    row_of,
    slowing_row,
)
from sbmlabm.native.basics import INF, copy, exists, fill, larger, smaller
from sbmlabm.native.memory import NONE, Floats, Ints
from sbmlabm.native.primitives import bits, inlined, native
from sbmlabm.native.random import exponential, seed, uniform
from sbmlabm.native.state import Cursor
from sbmlabm.native.workspace import Run

GROUP = 4  # of jumps that are searched at once, to which their order is padded
_FREQUENT = 1 / 32  # of all firings
_FAST_CHANGE, _SLOW_CHANGE = 0.1, 0.5  # of a usual rate, at which a slowing ends
_FEW_FIRINGS = 0.003  # in the time that the slowed jumps take to relax
_MOST_GLIDES, _OF_BOUNDS = 64, 0.9


@inlined
def weights_of(leaps: Leaps, leap: Leap) -> Floats:
    """Of the rates in a held sprint."""
    return slowing_row(leaps, leap, WEIGHTS) if leap.slowing else leaps.may_leap


@native
def _order_jumps(run: Run, leaps: Leaps) -> float:
    """Puts the frequent jumps first, where the search for the next soon finds them. Gives the total rate."""
    rates, order, total, first, last = run[leaps.work.rates], run[leaps.sprints.order], 0.0, 0, leaps.jumps - 1
    for flow in range(leaps.jumps):
        total += rates[flow] if rates[flow] >= 0 else INF
    for flow in range(leaps.jumps):
        if rates[flow] > _FREQUENT * total:
            order[first], first = flow, first + 1
        else:
            order[last], last = flow, last - 1
    return total


@inlined
def time_to_stray(run: Run, leaps: Leaps, wait: float) -> float:
    """The wait, or less if a continuous variable would drift further than is allowed before."""
    rates, drifted, allowed = run[leaps.work.rates], run[leaps.sprints.drifted], run[leaps.sprints.allowed]
    for flow in range(leaps.jumps, leaps.flows):
        if abs(drifted[flow] + rates[flow] * wait) > allowed[flow]:
            room = (allowed[flow] if rates[flow] > 0 else -allowed[flow]) - drifted[flow]
            wait = larger(room / rates[flow], 0.0)
    return wait


@inlined
def _drift(run: Run, leaps: Leaps, step: float) -> None:
    for flow in range(leaps.jumps, leaps.flows):
        run[leaps.sprints.drifted][flow] += run[leaps.work.rates][flow] * step


@inlined
def _pick(leaps: Leaps, rates: Floats, order: Ints, position: float) -> int:
    """NONE if the position lies in the rounding errors of the total."""
    for first in range(0, leaps.jumps, GROUP):
        passed, summed = 0, 0.0
        for place in range(GROUP):  # with no branch, which would be mispredicted
            summed += rates[order[first + place]]
            passed += int(position >= summed)
        if passed < GROUP:
            return order[first + passed] if first + passed < leaps.jumps else NONE
        position -= summed
    return NONE


@inlined
def find_swings(run: Run, leaps: Leaps, cursor: Cursor, leap: Leap, t: float, rates: Floats, swings: Floats) -> None:
    """Writes the rates in the shadow, and what they would gain there without the fast counts."""
    shadow, emptied = slowing_row(leaps, leap, SHADOW), run[leaps.work.trial]
    for i in range(leaps.size):
        emptied[i] = shadow[i] * slowing_row(leaps, leap, KEPT)[i]
    leaps.rates(run, cursor, t, shadow, rates)
    leaps.rates(run, cursor, t, emptied, swings)
    for flow in range(leaps.flows):
        swings[flow] -= rates[flow]


@native
def is_as_usual(run: Run, leaps: Leaps, cursor: Cursor, leap: Leap, t: float, jump: int) -> bool:
    """Makes this slow jump, if any, in the shadow. Says whether the rates there are still those of the slowing."""
    shadow, usual, rates = slowing_row(leaps, leap, SHADOW), slowing_row(leaps, leap, USUAL), run[leaps.work.others]
    if jump != NONE:
        for i in range(leaps.slowing.first_changes[jump], leaps.slowing.first_changes[jump + 1]):
            shadow[leaps.changes.entries[i].row] += leaps.changes.entries[i].value
    swings, usual_swings = run[leaps.work.normals], slowing_row(leaps, leap, SWINGS)
    find_swings(run, leaps, cursor, leap, t, rates, swings)
    weights, few, strays = slowing_row(leaps, leap, WEIGHTS), _FEW_FIRINGS / leap.lag, 0
    for flow in range(leaps.jumps):
        share = _FAST_CHANGE if weights[flow] < 1 else _SLOW_CHANGE
        strays += int(abs(rates[flow] - usual[flow]) > share * abs(usual[flow]) + few)
    for flow in range(leaps.flows):
        negligible = few if flow < leaps.jumps else 0.0
        strays += int(abs(swings[flow]) > (1 + _SLOW_CHANGE) * abs(usual_swings[flow]) + negligible)
    return strays == 0


@native
def jump_held(
    run: Run, leaps: Leaps, cursor: Cursor, leap: Leap, length: float, most: int, weights: Floats, y: Floats, new: bool
) -> float:
    """Moves the counts in y on, and gives the time gone. Only a `new` sprint looks whether it has to end early."""
    work, sprints, t = leaps.work, leaps.sprints, leap.start
    rates, firings, order, stream = run[work.rates], run[work.firings], run[sprints.order], run[sprints.course].stream
    sprints.prepare(run, cursor, t, y, weights, rates)
    total, gone, is_slowed = _order_jumps(run, leaps), 0.0, new and leap.slowing > 0
    for _ in range(most):
        if not abs(total) < INF:  # the own stepper is to report the rate
            break
        wait = exponential(stream) / abs(total)
        step = smaller(wait, length - gone)
        step = time_to_stray(run, leaps, step) if new else step
        _drift(run, leaps, step)
        if step < wait:
            return length if step == length - gone else gone + step
        gone += step
        jump = _pick(leaps, rates, order, uniform(stream) * total)
        if jump != NONE:
            total += sprints.react(run, cursor, t, jump, 0.0, y, weights, rates)
            firings[jump] += 1
            if is_slowed and weights[jump] == 1 and not is_as_usual(run, leaps, cursor, leap, t, jump):
                leap.lag = 0.0
                break
    return gone


@native
def begin_sprint(run: Run, leaps: Leaps, cursor: Cursor, leap: Leap, y: Floats) -> None:
    """Puts y at the `start`."""
    sprints, start = leaps.sprints, run[leaps.work.start]
    course = run[sprints.course]
    for vector in (y, run[sprints.lows], run[sprints.highs]):
        copy(vector, start, leaps.size)
    fill(run[sprints.drifted], 0.0, leaps.flows)
    seed(course.stream, bits(leap.key))
    if sprints.are_thinned:
        for flow in range(leaps.jumps, leaps.flows):
            i = drifting_variable(leaps, flow)
            run[sprints.allowed][flow] = _OF_BOUNDS * (row_of(leaps, leap, HIGHS)[i] - start[i])
        sprints.prepare(run, cursor, leap.start, y, leaps.may_leap, run[leaps.work.rates])
        course.total, course.gone, course.stride = _order_jumps(run, leaps), 0.0, leap.latest - leap.start


@inlined
def reach_candidate(run: Run, leaps: Leaps, cursor: Cursor, leap: Leap, length: float, y: Floats) -> bool:
    """Moves a thinned sprint on to its next candidate. Says whether there is one before it ends."""
    sprints, course = leaps.sprints, run[leaps.sprints.course]
    if not abs(course.total) < INF:
        return False
    wait = exponential(course.stream) / abs(course.total)
    for _ in range(_MOST_GLIDES):
        step = time_to_stray(run, leaps, smaller(smaller(wait, course.stride), length - course.gone))
        t = leap.start + course.gone
        if exists(sprints.glide) and not sprints.glide(run, cursor, t, step, y, run[leaps.work.rates]):
            course.stride /= 2
            while course.stride > step > 0:
                course.stride /= 2
            continue
        _drift(run, leaps, step)
        course.gone = length if step == length - course.gone else course.gone + step
        if step == wait or step < course.stride:
            return step == wait
        wait -= step
    return False


@inlined
def try_candidate(run: Run, leaps: Leaps, cursor: Cursor, leap: Leap, y: Floats) -> None:
    sprints, course, rates = leaps.sprints, run[leaps.sprints.course], run[leaps.work.rates]
    jump = _pick(leaps, rates, run[sprints.order], uniform(course.stream) * course.total)
    chance = uniform(course.stream)
    if jump != NONE:
        course.total += sprints.react(run, cursor, leap.start + course.gone, jump, chance, y, leaps.may_leap, rates)


@native
def sprint_to(run: Run, leaps: Leaps, cursor: Cursor, leap: Leap, t: float, y: Floats) -> float:
    """Goes from the `start` towards t, and writes the state. Gives the time reached, which is t once `end` is set."""
    length = t - leap.start
    begin_sprint(run, leaps, cursor, leap, y)
    if leaps.sprints.are_thinned:
        for _ in range(leap.jumps):
            if not reach_candidate(run, leaps, cursor, leap, length, y):
                break
            try_candidate(run, leaps, cursor, leap, y)
        gone = run[leaps.sprints.course].gone
    else:
        gone = jump_held(run, leaps, cursor, leap, length, leap.jumps, weights_of(leaps, leap), y, leap.end == INF)
    for flow in range(leaps.jumps, leaps.flows):
        i = drifting_variable(leaps, flow)
        if leaps.sprints.are_thinned:
            y[i] = smaller(larger(y[i], row_of(leaps, leap, LOWS)[i]), row_of(leaps, leap, HIGHS)[i])
        else:
            y[i] += run[leaps.sprints.drifted][flow]
    return t if gone >= length else smaller(leap.start + gone, t)
