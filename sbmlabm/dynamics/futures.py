"""Futures: stretches of paths that were simulated elsewhere, kept as rows until the cursors have come to them.

They are part of the state. Those of one path form a chain, so the trail reads the rows that were made for the lead.
"""

from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import as_floats, copy, reserve, row_at
from sbmlabm.native.memory import NONE, Constant, Floats, InState, Struct
from sbmlabm.native.primitives import inlined, native, reinterpreter
from sbmlabm.native.state import Buffer, Cursor
from sbmlabm.native.workspace import Run

NO_FUTURE = 0
_FEWEST_ROWS, _FIRST_ROWS, _MOST_ROWS = 24, 1024, 20_000


class Bookmark(Struct):
    """Where a cursor is among them."""

    future: int
    row: int


class Future(Struct):
    at: int  # in `contents`, where its number comes before its rows
    rows: int
    start: float
    next: int  # on its path, or among the free numbers
    is_needed: int


class Store(Struct):
    index: Buffer  # the futures, by number
    contents: Buffer
    free: int
    kept: int  # words, after those that were not needed last went
    wanted: int  # rows that a path is likely to use; 0 until that is known


class Futures(Constant):
    """Those of one type, and of one kind."""

    store: InState[Store]
    width: int  # of a row
    bookmark_at: int  # in a cursor
    budget: int  # words, which the type's agents share


_as_future, _as_bookmark = reinterpreter(Future), reinterpreter(Bookmark)


@inlined
def future_of(run: Run, futures: Futures, number: int) -> Future:
    return _as_future(row_at(run[futures.store].index, number))


@inlined
def row_of(run: Run, futures: Futures, bookmark: Bookmark) -> Floats:
    """It holds only until `open_future` is called."""
    at = future_of(run, futures, bookmark.future).at
    return run[futures.store].contents.rows + (at + 1 + bookmark.row * futures.width)


@inlined
def rows_left(run: Run, futures: Futures, bookmark: Bookmark) -> int:
    """From the bookmark's on."""
    return 0 if bookmark.future == NO_FUTURE else future_of(run, futures, bookmark.future).rows - bookmark.row


@native
def empty_store(run: Run, futures: Futures) -> None:
    store = run[futures.store]
    store.index.count, store.contents.count, store.free, store.kept, store.wanted = 0, 0, NO_FUTURE, 0, 0


@native
def note_use(run: Run, futures: Futures, used: int) -> None:
    """Learns from a path that has been cut short after so many rows."""
    store = run[futures.store]
    if used:
        store.wanted = (store.wanted + 4 * used) // 4 + 8


@native
def rows_to_ask_for(run: Run, agent_type: AgentType, futures: Futures, used: int) -> int:
    """Long futures are cheaper by the row, but what lies past a write or an event is wasted."""
    wanted = run[futures.store].wanted
    share = futures.budget // ((run[agent_type.population].count + 1) * futures.width)
    return max(min(min(max(wanted if wanted else _FIRST_ROWS, used), share), _MOST_ROWS), _FEWEST_ROWS)


@native
def follow_chain(run: Run, futures: Futures, bookmark: Bookmark, t: float) -> bool:
    """Moves to the path's next future, if it has been made. Says whether it has."""
    if bookmark.future == NO_FUTURE:
        return False
    number = future_of(run, futures, bookmark.future).next
    if number == NO_FUTURE or future_of(run, futures, number).start != t:
        return False
    bookmark.future, bookmark.row = number, 0
    return True


@native
def _mark_chain(run: Run, futures: Futures, cursor: Floats) -> None:
    """A cursor that has not been started holds any number, which at worst keeps a future for longer."""
    number = _as_bookmark(cursor + futures.bookmark_at).future
    while NO_FUTURE < number < run[futures.store].index.count:
        future = future_of(run, futures, number)
        if future.is_needed or future.at == NONE:
            return
        future.is_needed, number = 1, future.next


@native
def _collect(run: Run, agent_type: AgentType, futures: Futures, cursor: Cursor) -> None:
    """Drops the futures that no cursor will come to, and moves the others together."""
    store, population = run[futures.store], run[agent_type.population]
    _mark_chain(run, futures, as_floats(cursor))
    for slot in range(population.count):
        _mark_chain(run, futures, row_at(population.rows, slot) + agent_type.trail_at)
        if agent_type.lead_at != NONE:
            _mark_chain(run, futures, row_at(population.rows, slot) + agent_type.lead_at)
    words, source, target = store.contents.rows, 0, 0
    while source < store.contents.count:
        number = int(words[source])
        future = future_of(run, futures, number)
        size = 1 + future.rows * futures.width
        if future.is_needed:
            copy(words + target, words + source, size)
            future.at, future.is_needed, target = target, 0, target + size
        else:
            future.at, future.next, store.free = NONE, store.free, number
        source += size
    store.contents.count = store.kept = target


@native
def open_future(run: Run, agent_type: AgentType, futures: Futures, cursor: Cursor, most: int) -> bool:
    """Makes room for so many rows at `new_rows`. Says whether there was memory for them."""
    store = run[futures.store]
    slack = futures.budget // 16 + run[agent_type.population].count
    if store.contents.count > store.kept + store.kept // 4 + slack:
        _collect(run, agent_type, futures, cursor)
    return reserve(run, store.index, store.index.count + 2) and reserve(
        run, store.contents, store.contents.count + 1 + most * futures.width
    )


@inlined
def new_rows(run: Run, futures: Futures) -> Floats:
    words = run[futures.store].contents
    return words.rows + (words.count + 1)


@native
def keep_future(run: Run, futures: Futures, bookmark: Bookmark, t: float, rows: int) -> None:
    """Makes the new rows the next future of the bookmark's path, and moves there."""
    store = run[futures.store]
    number = store.free
    if number == NO_FUTURE:
        number = max(store.index.count, NO_FUTURE + 1)
        store.index.count = number + 1
    else:
        store.free = future_of(run, futures, number).next
    future = future_of(run, futures, number)
    future.at, future.rows, future.start, future.next, future.is_needed = store.contents.count, rows, t, NO_FUTURE, 0
    store.contents.rows[future.at] = number
    store.contents.count += 1 + rows * futures.width
    if bookmark.future != NO_FUTURE:
        future_of(run, futures, bookmark.future).next = number
    bookmark.future, bookmark.row = number, 0
