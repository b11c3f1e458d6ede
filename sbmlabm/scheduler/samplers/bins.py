"""Draws a site by its bound in a time that does not grow with their number (Slepoy, Thompson and Plimpton 2008).

Bounds are rounded up to 1 or 1.5 times a power of two, and the sites with one value share a bin.
"""

from sbmlabm.native.basics import as_floats, as_ints, copy, fill, next_row, reserve, row_at
from sbmlabm.native.memory import NONE, Ints
from sbmlabm.native.primitives import bits, from_bits, inlined, native, prefetch, reinterpreter
from sbmlabm.native.random import below, next_word, rounded_length, spawn, unit, word_at
from sbmlabm.native.space import Bin, Local
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.space.blocks import release_block, take_block, words_of

_DROPPED_BITS, _RANK_BITS = 51, 12  # of a float. A site's word is its place in its bin, and then the bin's rank.
_FIRST_SIZE = 3
_WORDS = 4  # of the stream for each candidate: its bin, its place there, and a pick for each of two inputs
_as_bin = reinterpreter(Bin)


@inlined
def _bin(run: Run, local: Local, index: int) -> Bin:
    return _as_bin(row_at(run[local.state].bins, index))


@inlined
def _value(rank: int) -> float:
    return from_bits(rank << _DROPPED_BITS)


@inlined
def _entry(run: Run, local: Local, site: int) -> Ints:
    return as_ints(run[local.state].entries.rows) + site


@inlined
def _rank_of(run: Run, local: Local, site: int) -> int:
    return _entry(run, local, site)[0] & ((1 << _RANK_BITS) - 1)


@inlined
def bound_of(run: Run, local: Local, site: int) -> float:
    return _value(_rank_of(run, local, site))


@inlined
def empty_bins(run: Run, local: Local) -> None:
    own, sites = run[local.state], run.program.space.graph.count
    own.total, own.bins.count = 0.0, 0
    spawn(own.stream, run.state.stream)
    if reserve(run, own.entries, sites):
        own.entries.count = sites
        fill(own.entries.rows, 0.0, sites)


@inlined
def _find(run: Run, local: Local, rank: int) -> int:
    found = NONE
    for index in range(run[local.state].bins.count):
        found = index if _bin(run, local, index).rank == rank else found
    return found


@inlined
def _take_out(run: Run, local: Local, site: int) -> None:
    bins, word = run[local.state].bins, _entry(run, local, site)[0]
    own = _bin(run, local, _find(run, local, _rank_of(run, local, site)))
    sites = as_ints(words_of(run, own.block))
    own.count -= 1
    sites[word >> _RANK_BITS] = sites[own.count]
    _entry(run, local, sites[own.count])[0] = word
    _entry(run, local, site)[0] = 0
    if own.count == 0:
        release_block(run, own.block, own.size)
        bins.count -= 1
        copy(as_floats(own), row_at(bins, bins.count), bins.width)


@native
def _open_bin(run: Run, local: Local, rank: int) -> int:
    bins, block = run[local.state].bins, take_block(run, _FIRST_SIZE)
    own = _as_bin(next_row(run, bins))
    if run.stopped:
        return NONE
    own.rank, own.count, own.size, own.block = rank, 0, _FIRST_SIZE, block
    bins.count += 1
    return bins.count - 1


@native
def _enlarge(run: Run, own: Bin) -> bool:
    block = take_block(run, own.size + 1)
    if block != NONE:
        copy(words_of(run, block), words_of(run, own.block), own.count)
        release_block(run, own.block, own.size)
        own.block, own.size = block, own.size + 1
    return block != NONE


@inlined
def _put_in(run: Run, local: Local, site: int, rank: int) -> None:
    index = _find(run, local, rank)
    if index == NONE:
        index = _open_bin(run, local, rank)
    if index == NONE:
        return
    own = _bin(run, local, index)
    if own.count < 1 << own.size or _enlarge(run, own):
        as_ints(words_of(run, own.block))[own.count] = site
        _entry(run, local, site)[0] = own.count << _RANK_BITS | rank
        own.count += 1


@native
def set_bound(run: Run, local: Local, site: int, bound: float) -> bool:
    """Says whether the site has changed bins. The total is added up anew, so rounding errors never build up."""
    rank, old = (
        (bits(bound) + ((1 << _DROPPED_BITS) - 1)) >> _DROPPED_BITS if bound > 0 else 0,
        _rank_of(run, local, site),
    )
    if rank == old:
        return False
    if old:
        _take_out(run, local, site)
    if rank:
        _put_in(run, local, site, rank)
    total = 0.0
    for index in range(run[local.state].bins.count):
        total += _bin(run, local, index).count * _value(_bin(run, local, index).rank)
        _bin(run, local, index).passed = total
    run[local.state].total, run.state.stale = total, 1
    return True


@inlined
def _variate(run: Run, local: Local, ahead: int, word: int) -> float:
    return unit(word_at(run[local.state].stream.counter, _WORDS * ahead + word))


@inlined
def pick_of(run: Run, local: Local, ahead: int, index: int) -> float:
    """The uniform variate that picks the first or second input of the candidate that is this many ahead."""
    return _variate(run, local, ahead, 2 + index)


@inlined
def _draw_place(run: Run, local: Local, ahead: int) -> tuple[Bin, int]:
    """The place may be past the bin's end."""
    own, chosen = run[local.state], 0
    position = _variate(run, local, ahead, 0) * own.total
    for index in range(own.bins.count - 1):
        chosen += int(_bin(run, local, index).passed < position)
    return _bin(run, local, chosen), int(
        _variate(run, local, ahead, 1) * rounded_length(_bin(run, local, chosen).count)
    )


@inlined
def foreseen_site(run: Run, local: Local, ahead: int) -> int:
    """The likely one of the candidate that is this many ahead. It fetches what the next call will read."""
    own, place = _draw_place(run, local, ahead + 1)
    prefetch(words_of(run, own.block) + place)
    own, place = _draw_place(run, local, ahead)
    site = as_ints(words_of(run, own.block))[min(place, own.count - 1)]
    prefetch(as_floats(_entry(run, local, site)))
    return site


@inlined
def draw_binned_site(run: Run, local: Local) -> int:
    for _ in range(_WORDS):
        next_word(run[local.state].stream)
    own, place = _draw_place(run, local, 0)
    return as_ints(words_of(run, own.block))[place if place < own.count else below(run.state.stream, own.count)]
