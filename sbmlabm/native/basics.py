"""Small native tools: neighbouring floats, blocks of words, growing buffers, faults and polling."""

from typing import Any

from sbmlabm.native.memory import WORD, Floats, Ints
from sbmlabm.native.primitives import (
    bits,
    from_bits,
    inlined,
    native,
    prefer_huge_pages,
    prefetch,
    reallocate,
    reinterpreter,
)
from sbmlabm.native.state import Agent, Buffer, Cursor
from sbmlabm.native.workspace import Fault, Run

INF, NAN = float("inf"), float("nan")
_WORK_BETWEEN_POLLS = 20_000
_WORDS_PER_LINE = 8
_HUGE_PAGE = 2**21  # bytes
_MAPPED, _HEADER = 2**25, 64  # glibc maps a block this large by itself, with less than this before it
_EARLIEST = 1e-12  # of the model's time scale

as_agent, as_cursor = reinterpreter(Agent), reinterpreter(Cursor)
as_floats, as_ints = reinterpreter(Floats), reinterpreter(Ints)  # type: ignore[type-abstract]


@inlined
def exists(function: Any) -> bool:
    return bits(function) != 0


@inlined
def after(t: float) -> float:
    """The next float."""
    if t == INF:
        return t
    return from_bits(bits(t + 0.0) + (1 if t >= 0 else -1))


@inlined
def before(t: float) -> float:
    return -after(-t)


@inlined
def smaller(a: float, b: float) -> float:
    return a if a < b else b


@inlined
def larger(a: float, b: float) -> float:
    return a if a > b else b


@inlined
def elapsed(run: Run, t: float) -> float:
    """The time from the run's start to t, and never quite 0. Floors and thresholds in time are shares of it."""
    return t - run.state.start + _EARLIEST * run.program.time_scale


@inlined
def span(run: Run, t: float) -> float:
    """How far to look ahead from t at most, when nothing else sets an end. It doubles the time so far."""
    return larger(larger(t - run.state.start, run.program.time_scale), 1e-12 * abs(t))


@inlined
def copy(target: Floats, source: Floats, words: int) -> None:
    for i in range(words):
        target[i] = source[i]


@inlined
def fill(target: Floats, value: float, words: int) -> None:
    for i in range(words):
        target[i] = value


@inlined
def fetch_words(first: Floats, words: int) -> None:
    """Starts fetching them, or the first few lines and the last if they are many."""
    prefetch(first)
    prefetch(first + (words - 1))
    if words > _WORDS_PER_LINE + 1:
        prefetch(first + _WORDS_PER_LINE)
        prefetch(first + min(2 * _WORDS_PER_LINE, words - 1))


@inlined
def first_reaching(running_sums: Floats, count: int, position: float) -> int:
    index = 0
    for i in range(count - 1):
        index += int(running_sums[i] < position)
    return index


@native
def fail(run: Run, fault: int, value: float, detail: float) -> None:
    if not run.fault:
        run.fault, run.fault_value, run.fault_detail = fault, value, detail


@inlined
def defer_fault(run: Run) -> None:
    """Forgets a fault that lies in a future which may never come. Whoever reaches its time meets it again."""
    if not run.stopped:
        run.fault = 0


@inlined
def work_done(run: Run) -> int:
    return run.worked - run.work


@native
def _poll(run: Run) -> None:
    run.work, run.worked = _WORK_BETWEEN_POLLS, work_done(run) + _WORK_BETWEEN_POLLS
    run.poll(run)
    run.paused = run.pause_wanted & run.pausable


@inlined
def spend(run: Run, work: int) -> None:
    """Counts work, so that Python is called often enough for progress, Ctrl-C and taking rows away."""
    run.work -= work
    if run.work < 0:
        _poll(run)


@inlined
def poll_if_put_off(run: Run) -> None:
    """For when a table is whole again, since Python takes no rows away in the middle of one time's."""
    put_off, run.put_off = run.put_off, 0
    spend(run, _WORK_BETWEEN_POLLS + 1 if put_off else 1)


@inlined
def row_at(buffer: Buffer, index: int) -> Floats:
    return buffer.rows + index * buffer.width


@native
def resize(run: Run, buffer: Buffer, capacity: int, width: int) -> bool:
    """If memory has run out the buffer stays as it is, and the whole job stops."""
    size = WORD * max(capacity * width, 1)
    if size >= _HUGE_PAGE:  # a mapping of whole huge pages grows with no copy, and what is not used of it costs nothing
        size = (max(size + _HEADER, _MAPPED) | (_HUGE_PAGE - 1)) + 1 - _HEADER
    rows = reallocate(buffer.rows, size)
    if not bits(rows):
        run.fault, run.stopped = Fault.NO_MEMORY.value, 1
        return False
    if size >= _HUGE_PAGE:
        prefer_huge_pages(rows, size)
    buffer.rows, buffer.capacity, buffer.width = rows, capacity, width
    return True


@inlined
def reserve(run: Run, buffer: Buffer, rows: int) -> bool:
    return rows <= buffer.capacity or resize(run, buffer, max(rows, 2 * buffer.capacity), buffer.width)


@inlined
def next_row(run: Run, buffer: Buffer) -> Floats:
    """Room for a row, which is the buffer's once `count` is raised. Without memory, a spare one."""
    if not reserve(run, buffer, buffer.count + 1):
        buffer.count = min(buffer.count, buffer.capacity - 1)
        return run.spare
    return row_at(buffer, buffer.count)
