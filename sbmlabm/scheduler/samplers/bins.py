"""Draws an item by its bound in a time that does not grow with their number (Slepoy, Thompson and Plimpton 2008).

Bounds are rounded up to 1 or 1.5 times a power of two, and the items with one value share a bin. `site_bins` and
`pair_bins` keep the items. The draws have their own stream, so that later ones can be foreseen and fetched.
"""

from sbmlabm.native.basics import as_floats, copy, next_row, row_at
from sbmlabm.native.memory import NONE
from sbmlabm.native.primitives import bits, from_bits, inlined, native, reinterpreter
from sbmlabm.native.random import below, next_word, rounded_length, spawn, unit, word_at
from sbmlabm.native.space import Bin, Bins
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.space.blocks import release_block, take_block, words_of

_DROPPED_BITS = 51  # of a float
_FIRST_SIZE = 3
_WORDS = 4  # of the stream for each candidate: its bin, its place there, and two picks
_as_bin = reinterpreter(Bin)


@inlined
def bin_at(own: Bins, index: int) -> Bin:
    return _as_bin(row_at(own.bins, index))


@inlined
def rank_for(bound: float) -> int:
    return (bits(bound) + ((1 << _DROPPED_BITS) - 1)) >> _DROPPED_BITS if bound > 0 else 0


@inlined
def value_of(rank: int) -> float:
    return from_bits(rank << _DROPPED_BITS)


@inlined
def empty_bins(run: Run, own: Bins) -> None:
    own.total, own.bins.count = 0.0, 0
    spawn(own.stream, run.state.stream)


@inlined
def find_bin(own: Bins, rank: int) -> int:
    found = NONE
    for index in range(own.bins.count):
        found = index if bin_at(own, index).rank == rank else found
    return found


@native
def _open_bin(run: Run, own: Bins, rank: int) -> int:
    block = take_block(run, _FIRST_SIZE)
    new = _as_bin(next_row(run, own.bins))
    if run.stopped:
        return NONE
    new.rank, new.count, new.size, new.block = rank, 0, _FIRST_SIZE, block
    own.bins.count += 1
    return own.bins.count - 1


@native
def _enlarge(run: Run, full: Bin, words: int) -> bool:
    block = take_block(run, full.size + 1)
    if block != NONE:
        copy(words_of(run, block), words_of(run, full.block), full.count * words)
        release_block(run, full.block, full.size)
        full.block, full.size = block, full.size + 1
    return block != NONE


@inlined
def bin_with_room(run: Run, own: Bins, rank: int, words: int) -> int:
    """For one more item of so many words. NONE if memory has run out."""
    index = find_bin(own, rank)
    if index == NONE:
        return _open_bin(run, own, rank)
    found = bin_at(own, index)
    return index if (found.count + 1) * words <= 1 << found.size or _enlarge(run, found, words) else NONE


@inlined
def close_if_empty(run: Run, own: Bins, emptied: Bin) -> None:
    """The last bin fills the gap."""
    if emptied.count == 0:
        release_block(run, emptied.block, emptied.size)
        own.bins.count -= 1
        copy(as_floats(emptied), row_at(own.bins, own.bins.count), own.bins.width)


@inlined
def add_up(run: Run, own: Bins) -> None:
    """Follows any change. The total is made anew, so rounding errors never build up."""
    total = 0.0
    for index in range(own.bins.count):
        total += bin_at(own, index).count * value_of(bin_at(own, index).rank)
        bin_at(own, index).passed = total
    own.total, run.state.stale = total, 1


@inlined
def _variate(own: Bins, ahead: int, word: int) -> float:
    return unit(word_at(own.stream.counter, _WORDS * ahead + word))


@inlined
def pick_of(own: Bins, ahead: int, index: int) -> float:
    """The first or second uniform variate that comes with the candidate that is this many ahead."""
    return _variate(own, ahead, 2 + index)


@inlined
def _draw_place(own: Bins, ahead: int) -> tuple[Bin, int]:
    """The place may be past the bin's end."""
    position, index = _variate(own, ahead, 0) * own.total, 0
    for earlier in range(own.bins.count - 1):
        index += int(bin_at(own, earlier).passed < position)
    return bin_at(own, index), int(_variate(own, ahead, 1) * rounded_length(bin_at(own, index).count))


@inlined
def foreseen_place(own: Bins, ahead: int) -> tuple[Bin, int]:
    """The likely one of the candidate that is this many ahead."""
    drawn, place = _draw_place(own, ahead)
    return drawn, min(place, drawn.count - 1)


@inlined
def draw_place(run: Run, own: Bins) -> tuple[Bin, int]:
    for _ in range(_WORDS):
        next_word(own.stream)
    drawn, place = _draw_place(own, 0)
    return drawn, place if place < drawn.count else below(run.state.stream, drawn.count)
