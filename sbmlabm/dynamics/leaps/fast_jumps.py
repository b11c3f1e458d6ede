"""Finds the fast jumps by a *pilot*: a sprint on the side, which is no part of the path."""

from sbmlabm.dynamics.leaps.sprinting import jump_held
from sbmlabm.dynamics.leaps.structs import Leap, Leaps
from sbmlabm.native.basics import copy, fill, span, spend
from sbmlabm.native.memory import NONE, Ints
from sbmlabm.native.primitives import bits, inlined, native
from sbmlabm.native.random import seed, word_at
from sbmlabm.native.state import Cursor
from sbmlabm.native.workspace import Run

SAMPLES, _FEWEST_FIRINGS = 32, 8


@inlined
def _partition(run: Run, leaps: Leaps) -> float:
    """Marks the jumps above the widest gap in the `firings` as fast. Gives theirs; 0 if they cannot be slowed."""
    firings, is_fast = run[leaps.work.firings], run[leaps.slowing.is_fast]
    total, widest, fewest, fast = 0.0, 0.0, 0.0, 0.0
    for flow in range(leaps.jumps):
        total += firings[flow]
    for flow in range(leaps.jumps):
        if firings[flow] >= _FEWEST_FIRINGS:
            slow = 0.0
            for other in range(leaps.jumps):
                slow += firings[other] if firings[other] < firings[flow] else 0.0
            if 2 * leaps.slowing.least * slow <= total and firings[flow] / (slow + 1) > widest:
                widest, fewest, fast = firings[flow] / (slow + 1), firings[flow], total - slow
    fill(is_fast, 0.0, leaps.flows)
    for flow in range(leaps.jumps):
        if firings[flow] >= fewest:
            is_fast[flow], fast = 1.0, fast * leaps.slowing.may_slow[flow]
    return fast


@inlined
def _root(parents: Ints, node: int) -> int:
    while parents[node] != NONE:
        node = parents[node]
    return node


@inlined
def _has_no_loop(run: Run, leaps: Leaps) -> bool:
    """Through the fast jumps and the counts that they move. Only a loop can give those several steady states."""
    slowing, variable, direction = leaps.slowing, NONE, NONE
    is_fast, is_moved, parents = run[slowing.is_fast], run[slowing.is_moved], run[slowing.parents]
    fill(is_moved, 0.0, leaps.size)
    for i in range(leaps.changes.count):
        if is_fast[leaps.changes.entries[i].column]:
            is_moved[leaps.changes.entries[i].row] = 1.0
    for node in range(leaps.size + leaps.jumps):
        parents[node] = NONE
    for i in range(slowing.links.count):
        link = slowing.links.entries[i]
        if is_fast[link.column] and is_moved[link.row] and (link.row != variable or link.value != direction):
            variable, direction = link.row, int(link.value)
            one, other = _root(parents, variable), _root(parents, leaps.size + direction)
            if one == other:
                return False
            parents[other] = one
    return True


@inlined
def _average(run: Run, leaps: Leaps, cursor: Cursor, leap: Leap, duration: float) -> bool:
    """Makes the fast jumps alone, for `samples`, their `mean` and the `firings`. Says whether all of them went on."""
    work, slowing, length = leaps.work, leaps.slowing, duration / SAMPLES
    y, start, mean, is_fast = run[work.state], run[work.start], run[slowing.mean], run[slowing.is_fast]
    copy(y, start, leaps.size)
    copy(mean, start, leaps.size)
    fill(run[work.firings], 0.0, leaps.jumps)
    for sample in range(SAMPLES):
        spend(run, leap.pilot // SAMPLES)
        if jump_held(run, leaps, cursor, leap, length, leap.pilot // 4, is_fast, y, False) < length:
            return False
        copy(run[slowing.samples] + sample * leaps.size, y, leaps.size)
        for i in range(leaps.size):
            mean[i] += (y[i] - start[i]) / SAMPLES
    went_on = True
    for flow in range(leaps.jumps):
        went_on = went_on and run[work.firings][flow] >= _FEWEST_FIRINGS * is_fast[flow]
    return went_on


@native
def find_fast_jumps(run: Run, leaps: Leaps, cursor: Cursor, leap: Leap, t: float, key: float) -> float:
    """Sets `is_fast`, `is_moved`, the `mean` and the `firings` over some time, which it gives; 0 if none is fast."""
    y, leap.start = run[leaps.work.state], t
    copy(y, run[leaps.work.start], leaps.size)
    fill(run[leaps.work.firings], 0.0, leaps.jumps)
    seed(run[leaps.sprints.course].stream, word_at(bits(key), 1))
    gone = jump_held(run, leaps, cursor, leap, span(run, t), leap.pilot // 4, leaps.may_leap, y, False)
    fast = _partition(run, leaps)
    if not (fast and _has_no_loop(run, leaps)):
        return 0.0
    duration = gone * leap.pilot / fast
    return duration if _average(run, leaps, cursor, leap, duration) else 0.0
