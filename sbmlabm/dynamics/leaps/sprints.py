"""Sprints: runs of jumps in one segment, over which all that moves continuously drifts only a little.

They stand in for leaps where molecules are few, and save bounding every rate anew, after each jump, against a size
that has hardly grown. This file plans one, and `sprinting` makes its jumps. Reading within one makes them again.
"""

from sbmlabm.dynamics.leaps.sprinting import sprint_to, time_to_stray, weights_of
from sbmlabm.dynamics.leaps.structs import ENDS, HIGHS, LOWS, Leap, Leaps, drifting_variable, row_of
from sbmlabm.native.basics import INF, exists, fill, larger, smaller, span, spend
from sbmlabm.native.memory import NONE
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.state import Cursor
from sbmlabm.native.workspace import Run

FEWEST_JUMPS = 16


@inlined
def has_negative(run: Run, leaps: Leaps) -> bool:
    """Whether a variable is so at the `start`. None changes its sign within a sprint."""
    found = False
    for flow in range(leaps.jumps, leaps.flows):
        found = found or run[leaps.work.start][drifting_variable(leaps, flow)] < 0
    return found


@inlined
def _set_allowances(run: Run, leaps: Leaps) -> None:
    """Sets the `spread` of each variable to how far it may drift."""
    work, share = leaps.work, leaps.sprints.drift
    allowed, rates, slopes = run[work.spread], run[work.rates], run[work.slopes]
    fill(allowed, 0.0, leaps.size)
    for flow in range(leaps.jumps, leaps.flows):
        i = drifting_variable(leaps, flow)
        allowed[i] = share * abs(run[work.start][i])
    for i in range(leaps.slopes.count):
        entry = leaps.slopes.entries[i]
        if allowed[entry.column] * abs(slopes[i]) > share * abs(rates[entry.row]):
            allowed[entry.column] = share * abs(rates[entry.row] / slopes[i])


@inlined
def _narrow_allowances(run: Run, leaps: Leaps, h: float) -> None:
    """To a few times the drift that is foreseen, so that sprints can come close to a threshold."""
    allowed, rates = run[leaps.work.spread], run[leaps.work.rates]
    for flow in range(leaps.jumps, leaps.flows):
        i = drifting_variable(leaps, flow)
        if rates[flow]:
            allowed[i] = smaller(allowed[i], 4 * abs(rates[flow]) * h)
        run[leaps.sprints.allowed][flow], run[leaps.sprints.drifted][flow] = allowed[i], 0.0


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
    weights, total = weights_of(leaps, leap), 0.0
    for flow in range(leaps.jumps):
        total += weights[flow] * run[leaps.work.rates][flow]
    _set_allowances(run, leaps)
    leap.jumps = leap.next_jumps
    h = smaller(2 * leap.jumps / total, span(run, t))
    _narrow_allowances(run, leaps, h)
    h = time_to_stray(run, leaps, h)
    while exists(leaps.forcing) and h * total >= FEWEST_JUMPS:
        factor = leaps.sprints.of_forcing * leaps.forcing(run, cursor, t, smaller(t + h, limit), run[leaps.work.start])
        if factor >= 1:
            break
        h *= larger(0.8 * factor, 0.1)
    while leap.jumps >= FEWEST_JUMPS and h * total >= FEWEST_JUMPS:
        _narrow_allowances(run, leaps, h)
        if _is_clear(run, leaps, cursor, leap, t, smaller(t + h, limit)):
            return smaller(t + h, limit)
        leap.jumps, h = leap.jumps // 4, smaller(h, leap.jumps / total) / 2
    return t


@native
def start_sprint(run: Run, leaps: Leaps, cursor: Cursor, leap: Leap, t: float, limit: float, key: float) -> bool:
    """Makes one from the linearised `start`, if that is worth while."""
    sprints, latest = leaps.sprints, _plan(run, leaps, cursor, leap, t, limit)
    if not latest > t or (sprints.are_thinned and has_negative(run, leaps)):
        return False
    spend(run, leap.jumps)
    leap.key, leap.start, leap.end, leap.latest, leap.jump, leap.traced = key, t, INF, latest, NONE, 0
    leap.end = sprint_to(run, leaps, cursor, leap, latest, row_of(leaps, leap, ENDS))
    if not leap.end > t:
        leap.key = 0.0
        return False
    for i in range(leaps.size):
        row_of(leaps, leap, LOWS)[i] = run[sprints.lows][i] - run[leaps.work.spread][i]
        row_of(leaps, leap, HIGHS)[i] = run[sprints.highs][i] + run[leaps.work.spread][i]
    leap.next_jumps = min(2 * leap.next_jumps, sprints.most_jumps)  # a write would waste the rest of a long one
    return True
