"""Histories: what the variables that `delay()` reads have been.

A history is a chain of entries that lead back in time, and a cursor holds only the number of the newest. Their values
never change, so all copies of a cursor, and all descendants of an agent, share the past that they have in common. Each
entry also skips further back, which finds any time in O(log n) (Myers 1983, "An applicative random-access stack").
A lag mostly moves on by one entry, which takes constant time along a *line*: a stretch of a chain with no fork taken.
"""

from sbmlabm.native.basics import INF, NAN, fail, larger, reserve, smaller
from sbmlabm.native.memory import NONE, Array
from sbmlabm.native.primitives import inlined, native, reinterpreter
from sbmlabm.native.state import HistoryEntry, Quartic
from sbmlabm.native.workspace import Fault, Run

_FURTHEST_SHARE = 1.001  # of its step; an entry that is read further ahead holds still
_ROUNDING = 1e-13
_NEAR = 4  # entries that are quicker to walk than to search for
_as_entries = reinterpreter(Array[HistoryEntry])  # type: ignore[type-abstract]


@inlined
def entry_at(run: Run, number: float) -> HistoryEntry:
    """It holds only until an entry is added."""
    return _as_entries(run.state.history.rows)[int(number)]


@native
def link(run: Run, number: int) -> None:
    """Gives an entry its depth, its skip and its line, from those of the one before it."""
    entry = entry_at(run, float(number))
    entry.next, entry.line, entry.found = NONE, number, NONE
    if entry.previous == NONE:
        entry.depth, entry.skip = 0.0, number
        return
    previous = entry_at(run, entry.previous)
    entry.found = previous.found
    if previous.next == NONE:
        previous.next, entry.line = number, previous.line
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
    number, entry, steps = newest, entry_at(run, newest), 0
    while entry.start > t and entry.previous != NONE:
        number = entry.skip if steps >= _NEAR and entry_at(run, entry.skip).start > t else entry.previous
        entry, steps = entry_at(run, number), steps + 1
    return number


@inlined
def _leads_to(run: Run, number: float, newest: float) -> bool:
    """By `next`. The number may be anything."""
    return 0 <= number <= newest and entry_at(run, number).line == entry_at(run, newest).line


@inlined
def number_near(run: Run, newest: float, t: float, guess: float) -> float:
    """As `number_at_time`, but quick if the guess is close."""
    for _ in range(3 * _NEAR if _leads_to(run, guess, newest) else 0):
        if guess == newest or entry_at(run, guess).start > t:
            return number_at_time(run, guess, t)
        guess = entry_at(run, guess).next
    return number_at_time(run, newest, t)


@inlined
def _entry_at_time(run: Run, newest: float, t: float) -> HistoryEntry:
    entry = entry_at(run, newest)
    if entry.start <= t:
        return entry
    entry.found = number_near(run, newest, t, entry.found)
    return entry_at(run, entry.found)


@inlined
def number_after(run: Run, newest: float, earlier: float, steps: int) -> float:
    """The entry so many after an earlier one of this chain, or else the newest."""
    if _leads_to(run, earlier, newest):
        for _ in range(steps):
            earlier = earlier if earlier == newest else entry_at(run, earlier).next
        return earlier
    number, entry, depth = newest, entry_at(run, newest), entry_at(run, earlier).depth + steps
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
    entry = _entry_at_time(run, newest, t)
    if entry.start > t:
        fail(run, Fault.PAST_NOT_KEPT.value, t, 0.0)
    return value_at(entry.course, t, order) if t == t else NAN


@native
def past_greatest(run: Run, newest: float, a: float, b: float, order: float, sign: float) -> float:
    """A bound on `sign * past_value` from a to b. As in `codegen.polynomials`, a piece that may turn sags."""
    if not (0 <= newest < run.state.history.count and a <= b):
        return INF
    entry, greatest = _entry_at_time(run, newest, b), -INF
    while True:
        course, start = entry.course, larger(entry.start, a)
        first, last = sign * value_at(course, start, order), sign * value_at(course, b, order)
        _, _, c2, c3, c4 = _terms(course, order)
        bend = (2 * abs(c2) + 6 * abs(c3) + 12 * abs(c4)) * (_share(course, b) - _share(course, start)) ** 2
        greatest = larger(greatest, larger(first, last) + (0.0 if 2 * abs(last - first) >= bend else bend / 8))
        if entry.start <= a or entry.previous == NONE:
            return greatest
        b, entry = entry.start, entry_at(run, entry.previous)
