"""Sprints: runs of exact jumps by the direct method, in which all that moves continuously is held still for the rates.

They stand in for leaps where molecules are few, and save thinning each jump against a size that has hardly grown.
A sprint ends before any rate has drifted by more than a small share. Reading within one makes its jumps again.
"""

from sbmlabm.dynamics.leaps.structs import ENDS, HIGHS, LOWS, Entry, Leap, Leaps, row_of
from sbmlabm.native.basics import INF, after, copy, exists, fill, larger, smaller, span, spend
from sbmlabm.native.memory import NONE, Floats, Ints
from sbmlabm.native.primitives import bits, inlined, native
from sbmlabm.native.random import exponential, seed, uniform
from sbmlabm.native.state import Cursor
from sbmlabm.native.workspace import Run

MOST_JUMPS, _FEWEST_JUMPS = 512, 16
GROUP = 4  # of jumps that are searched at once, to which their order is padded
_DRIFT = 0.002  # of a rate, and of a continuous variable
_OF_FORCING = 0.04  # of the change in time that a leap allows
_FREQUENT = 1 / 32  # of all firings


@inlined
def _drift_at(leaps: Leaps, flow: int) -> Entry:
    return leaps.changes.entries[leaps.changes.count - (leaps.flows - flow)]


@inlined
def _order_jumps(run: Run, leaps: Leaps) -> float:
    """Puts the frequent jumps first, where the search for the next soon finds them. Gives the total rate."""
    rates, order, total, first, last = run[leaps.work.rates], run[leaps.sprints.order], 0.0, 0, leaps.jumps - 1
    for flow in range(leaps.jumps):
        total += rates[flow]
    for flow in range(leaps.jumps):
        if rates[flow] > _FREQUENT * total:
            order[first], first = flow, first + 1
        else:
            order[last], last = flow, last - 1
    return total


@inlined
def _time_to_stray(run: Run, leaps: Leaps, wait: float) -> float:
    """The wait, or less if a continuous variable would drift by its `spread` before."""
    rates, drifted, allowed = run[leaps.work.rates], run[leaps.work.change], run[leaps.work.spread]
    for flow in range(leaps.jumps, leaps.flows):
        i = _drift_at(leaps, flow).row
        if abs(drifted[i] + rates[flow] * wait) > allowed[i]:
            wait = ((allowed[i] if rates[flow] > 0 else -allowed[i]) - drifted[i]) / rates[flow]
    return wait


@inlined
def _pick(leaps: Leaps, rates: Floats, order: Ints, position: float) -> int:
    """NONE if the position lies in the rounding errors of the total."""
    for first in range(0, leaps.jumps, GROUP):
        passed = 0
        for place in range(GROUP):  # with no branch, which would be mispredicted
            position -= rates[order[first + place]]
            passed += int(position >= 0)
        if passed < GROUP:
            return order[first + passed] if first + passed < leaps.jumps else NONE
    return NONE


@native
def sprint_to(run: Run, leaps: Leaps, cursor: Cursor, leap: Leap, t: float, y: Floats) -> float:
    """Goes from the `start` towards t, and writes the state. Gives the time reached, which is t once `end` is set."""
    work, sprints, is_new = leaps.work, leaps.sprints, leap.end == INF
    rates, drifted, order, stream = run[work.rates], run[work.change], run[sprints.order], run[sprints.stream]
    lows, highs = run[work.bend], run[work.error]
    for vector in (y, lows, highs):
        copy(vector, run[work.start], leaps.size)
    fill(drifted, 0.0, leaps.size)
    leaps.rates(run, cursor, leap.start, y, rates)
    seed(stream, bits(leap.key))
    total, gone, length = _order_jumps(run, leaps), 0.0, t - leap.start
    for _ in range(leap.jumps):
        wait = exponential(stream) / abs(total)
        step = smaller(wait, length - gone)
        step = _time_to_stray(run, leaps, step) if is_new else step
        for flow in range(leaps.jumps, leaps.flows):
            drifted[_drift_at(leaps, flow).row] += rates[flow] * step
        gone += step
        if step < wait:
            break
        jump = _pick(leaps, rates, order, uniform(stream) * total)
        if jump != NONE:
            total += sprints.react(run, cursor, leap.start, jump, y, lows, highs, rates)
        if not abs(total) < INF:  # the own stepper is to report the rate
            break
    for i in range(leaps.size):
        y[i] += drifted[i]
    return t if gone >= length else smaller(leap.start + gone, t)


@inlined
def _set_allowances(run: Run, leaps: Leaps) -> None:
    """Sets the `spread` of each variable to how far it may drift."""
    work = leaps.work
    allowed, rates, slopes = run[work.spread], run[work.rates], run[work.slopes]
    fill(allowed, 0.0, leaps.size)
    for flow in range(leaps.jumps, leaps.flows):
        i = _drift_at(leaps, flow).row
        allowed[i] = _DRIFT * abs(run[work.start][i])
    for i in range(leaps.slopes.count):
        entry = leaps.slopes.entries[i]
        if allowed[entry.column] * abs(slopes[i]) > _DRIFT * abs(rates[entry.row]):
            allowed[entry.column] = _DRIFT * abs(rates[entry.row] / slopes[i])


@inlined
def _narrow_allowances(run: Run, leaps: Leaps, h: float) -> None:
    """To a few times the drift that is foreseen, so that sprints can come close to a threshold."""
    allowed, rates = run[leaps.work.spread], run[leaps.work.rates]
    for flow in range(leaps.jumps, leaps.flows):
        i = _drift_at(leaps, flow).row
        if rates[flow]:
            allowed[i] = smaller(allowed[i], 4 * abs(rates[flow]) * h)


@inlined
def _is_clear(run: Run, leaps: Leaps, cursor: Cursor, leap: Leap, t: float, end: float) -> bool:
    """Whether no condition can change, whichever jumps are made."""
    lows, highs, start = row_of(leaps, leap, LOWS), row_of(leaps, leap, HIGHS), run[leaps.work.start]
    for i in range(leaps.size):
        variable, drift = leaps.variables[i], run[leaps.work.spread][i]
        lows[i], highs[i] = start[i] - leap.jumps * variable.fall - drift, start[i] + leap.jumps * variable.rise + drift
        if variable.is_count:
            lows[i] = larger(lows[i], 0.0)
    return leaps.is_decided(run, cursor, t, end)


@inlined
def _plan(run: Run, leaps: Leaps, cursor: Cursor, leap: Leap, t: float, limit: float) -> float:
    """Sets the most `jumps` of a sprint from the linearised `start`. Gives its latest end; t if none is worth while."""
    total = _order_jumps(run, leaps)
    _set_allowances(run, leaps)
    fill(run[leaps.work.change], 0.0, leaps.size)
    h = _time_to_stray(run, leaps, smaller(2 * MOST_JUMPS / total, span(run, t)))
    while exists(leaps.forcing) and h * total >= _FEWEST_JUMPS:
        factor = _OF_FORCING * leaps.forcing(run, cursor, t, smaller(t + h, limit), run[leaps.work.start])
        if factor >= 1:
            break
        h *= larger(0.8 * factor, 0.1)
    leap.jumps = MOST_JUMPS
    while leap.jumps >= _FEWEST_JUMPS and h * total >= _FEWEST_JUMPS:
        _narrow_allowances(run, leaps, h)
        if _is_clear(run, leaps, cursor, leap, t, smaller(t + h, limit)):
            return smaller(t + h, limit)
        leap.jumps, h = leap.jumps // 4, smaller(h, leap.jumps / total)
    return t


@native
def start_sprint(run: Run, leaps: Leaps, cursor: Cursor, leap: Leap, t: float, limit: float, key: float) -> bool:
    """Makes one from the linearised `start`, if that is worth while."""
    work, latest = leaps.work, _plan(run, leaps, cursor, leap, t, limit)
    if not latest > t:
        return False
    spend(run, leap.jumps)
    leap.key, leap.start, leap.end, leap.jump = key, t, INF, NONE
    leap.end = larger(sprint_to(run, leaps, cursor, leap, latest, row_of(leaps, leap, ENDS)), after(t))
    for i in range(leaps.size):
        row_of(leaps, leap, LOWS)[i] = run[work.bend][i] - run[work.spread][i]
        row_of(leaps, leap, HIGHS)[i] = run[work.error][i] + run[work.spread][i]
    return True
