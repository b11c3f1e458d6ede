"""Histories: what the variables that `delay()` reads have been.

A history is a chain of entries that lead back in time, and a cursor holds only the number of the newest. Entries never
change, so all copies of a cursor, and all descendants of an agent, share the past that they have in common. Each entry
also skips further back, which finds any time in O(log n) (Myers 1983, "An applicative random-access stack").
"""

from sbmlabm.native.basics import INF, NAN, fail, larger, reserve, smaller
from sbmlabm.native.memory import NONE, Array
from sbmlabm.native.primitives import inlined, native, reinterpreter
from sbmlabm.native.state import HistoryEntry, Quartic
from sbmlabm.native.workspace import Fault, Run

_FURTHEST_SHARE = 1.001  # of its step; an entry that is read further ahead holds still
_ROUNDING = 1e-13
_as_entries = reinterpreter(Array[HistoryEntry])  # type: ignore[type-abstract]


@inlined
def entry_at(run: Run, number: float) -> HistoryEntry:
    """It holds only until an entry is added."""
    return _as_entries(run.state.history.rows)[int(number)]


@native
def link(run: Run, number: int) -> None:
    """Gives an entry its depth and its skip, from those of the one before it."""
    entry = entry_at(run, float(number))
    if entry.previous == NONE:
        entry.depth, entry.skip = 0.0, number
        return
    previous = entry_at(run, entry.previous)
    far = entry_at(run, previous.skip)
    equal_skips = previous.depth - far.depth == far.depth - entry_at(run, far.skip).depth
    entry.depth, entry.skip = previous.depth + 1, far.skip if equal_skips else entry.previous


@native
def add_entry(run: Run, previous: float, start: float, sharpness: float, course: Quartic) -> float:
    """Gives its number, or `previous` if there is no memory for it."""
    history = run.state.history
    if not reserve(run, history, history.count + 1):
        return previous
    entry = entry_at(run, float(history.count))
    entry.previous, entry.start, entry.sharpness = previous, start, sharpness
    own = entry.course
    own.origin, own.inverse = course.origin, course.inverse
    own.c0, own.c1, own.c2, own.c3, own.c4 = course.c0, course.c1, course.c2, course.c3, course.c4
    link(run, history.count)
    history.count += 1
    return history.count - 1.0


@inlined
def number_at_time(run: Run, newest: float, t: float) -> float:
    """The entry that holds t, or else the oldest that is kept."""
    number, entry = newest, entry_at(run, newest)
    while entry.start > t and entry.previous != NONE:
        number = entry.skip if entry_at(run, entry.skip).start > t else entry.previous
        entry = entry_at(run, number)
    return number


@inlined
def number_at_depth(run: Run, newest: float, depth: float) -> float:
    number, entry = newest, entry_at(run, newest)
    while entry.depth > depth:
        number = entry.skip if entry_at(run, entry.skip).depth >= depth else entry.previous
        entry = entry_at(run, number)
    return number


@inlined
def _share(course: Quartic, t: float) -> float:
    return smaller((t - course.origin) * course.inverse, _FURTHEST_SHARE) if course.inverse else 0.0


@inlined
def _terms(course: Quartic, order: float) -> tuple[float, float, float, float, float]:
    """The coefficients of a derivative in time."""
    c0, c1, c2, c3, c4, inverse = course.c0, course.c1, course.c2, course.c3, course.c4, course.inverse
    for _ in range(int(order)):
        c0, c1, c2, c3, c4 = c1 * inverse, 2 * c2 * inverse, 3 * c3 * inverse, 4 * c4 * inverse, 0.0
    return c0, c1, c2, c3, c4


@inlined
def value_at(course: Quartic, t: float, order: float) -> float:
    """Of the derivative of this order. A value that has run out is 0, and not a rounding error below."""
    (c0, c1, c2, c3, c4), share = _terms(course, order), _share(course, t)
    value = c0 + share * (c1 + share * (c2 + share * (c3 + share * c4)))
    return 0.0 if -_ROUNDING * (abs(c0) + abs(c1)) < value < 0 else value


@native
def past_value(run: Run, newest: float, t: float, order: float) -> float:
    if not 0 <= newest < run.state.history.count:  # a newborn has not started yet
        return 0.0
    entry = entry_at(run, number_at_time(run, newest, t))
    if entry.start > t:
        fail(run, Fault.PAST_NOT_KEPT.value, t, 0.0)
    return value_at(entry.course, t, order) if t == t else NAN


@native
def past_greatest(run: Run, newest: float, a: float, b: float, order: float, sign: float) -> float:
    """A bound on `sign * past_value` from a to b. As in `codegen.polynomials`, a piece that may turn sags."""
    if not (0 <= newest < run.state.history.count and a <= b):
        return INF
    entry, greatest = entry_at(run, number_at_time(run, newest, b)), -INF
    while True:
        course, start = entry.course, larger(entry.start, a)
        first, last = sign * value_at(course, start, order), sign * value_at(course, b, order)
        _, _, c2, c3, c4 = _terms(course, order)
        bend = (2 * abs(c2) + 6 * abs(c3) + 12 * abs(c4)) * (_share(course, b) - _share(course, start)) ** 2
        greatest = larger(greatest, larger(first, last) + (0.0 if 2 * abs(last - first) >= bend else bend / 8))
        if entry.start <= a or entry.previous == NONE:
            return greatest
        b, entry = entry.start, entry_at(run, entry.previous)
