"""Recorded rows, which may be in several pieces: their order by a key, and their columns in any order.

Fresh memory costs more than arithmetic here, so the pieces are never joined, and sorting is done in place.
"""

import ctypes
import math
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from sbmlabm.codegen.module import put
from sbmlabm.native.columns import BLOCK, ColumnTask, Target, gather_columns
from sbmlabm.native.memory import signature_of
from sbmlabm.native.runtime import exported
from sbmlabm.simulation.threads import LEAST_ROWS, Threads

_GATHER = signature_of(gather_columns).c_function()


def starts_of(pieces: Sequence[np.ndarray]) -> np.ndarray:
    """Rows are numbered through the pieces, end to end. This gives the first of each, and then how many there are."""
    return np.array([0, *accumulate(map(len, pieces))])


def gather(
    pieces: Sequence[np.ndarray], types: Mapping[int, np.dtype], order: np.ndarray | None, threads: Threads
) -> list[np.ndarray]:
    """A column of floats or of integers for each of these words of a row."""
    starts, addresses = starts_of(pieces), np.array([piece.ctypes.data for piece in pieces])
    count = int(starts[-1]) if order is None else len(order)
    columns, targets, task = [np.empty(count, x) for x in types.values()], (Target * len(types))(), ColumnTask()
    for target, word, column in zip(targets, types, columns, strict=True):
        put(target, position=word, column=column, is_whole=column.dtype.kind == "i")
    put(task, pieces=addresses, starts=starts, piece_count=len(pieces), width=pieces[0].shape[1], order=order)
    put(task, targets=targets, target_count=len(targets))
    fill = _GATHER(exported("gather_columns"))
    threads.each(
        lambda x: fill(ctypes.byref(task), x.start, x.stop, (ctypes.c_void_p * BLOCK)()), threads.slices(count)
    )
    return columns


def take(pieces: Sequence[np.ndarray], indexes: np.ndarray) -> np.ndarray:
    found = np.empty((len(indexes), *pieces[0].shape[1:]), pieces[0].dtype)
    for piece, start in zip(pieces, starts_of(pieces), strict=False):
        own = (start <= indexes) & (indexes < start + len(piece))
        found[own] = piece[indexes[own] - start]
    return found


class Sorted(NamedTuple):
    order: np.ndarray
    tied: np.ndarray  # the places in it whose key is also that of a neighbour


def sort_by(keys: Sequence[np.ndarray], low: float, high: float, threads: Threads) -> Sorted:
    """Stable, for keys between these two.

    Each key is rounded to the bits that its row's number leaves free in one word, since NumPy sorts plain words several
    times as fast as it finds an order. The few that rounding has made equal are then put right.
    """
    starts = starts_of(keys)
    words, bits = np.empty(starts[-1], np.int64), int(starts[-1]).bit_length()
    scale = math.ldexp(1, min(62 - bits - math.frexp(high - low)[1], 1000))

    def pack(block: tuple[np.ndarray, int]) -> None:
        own, first = block
        rounded = ((own - low) * scale).astype(np.int64)
        np.bitwise_or(rounded << bits, np.arange(first, first + len(own)), out=words[first : first + len(own)])

    threads.each(
        pack, [(x[share], s + share.start) for x, s in zip(keys, starts, strict=False) for share in _blocks(x)]
    )
    _sort(words, threads)
    pairs = [np.empty(0, np.int64)]

    def compare(share: slice) -> None:
        own = words[share.start : share.stop + 1] >> bits
        pairs.append(share.start + np.flatnonzero(own[1:] == own[:-1]))

    threads.each(compare, _blocks(words))
    threads.each(lambda x: np.bitwise_and(words[x], (1 << bits) - 1, out=words[x]), threads.slices(len(words)))
    close = _both_of(np.sort(np.concatenate(pairs)))
    exact = take(keys, words[close])
    within = np.argsort(exact, kind="stable")
    words[close], exact = words[close[within]], exact[within]
    return Sorted(words, close[_both_of(np.flatnonzero(exact[1:] == exact[:-1]))])


def _blocks(rows: np.ndarray) -> list[slice]:
    return [slice(start, start + 2 * LEAST_ROWS) for start in range(0, len(rows), 2 * LEAST_ROWS)]


def _both_of(firsts: np.ndarray) -> np.ndarray:
    """The places in some pairs of neighbours, which are in order."""
    places = np.column_stack([firsts, firsts + 1]).ravel()
    return places[np.diff(places, prepend=-1) > 0]


def _sort(words: np.ndarray, threads: Threads) -> None:
    shares = [words]
    while len(shares) < threads.count and len(shares[0]) > 4 * LEAST_ROWS:
        threads.each(lambda x: x.partition(len(x) // 2), shares)
        shares = [half for x in shares for half in np.split(x, [len(x) // 2])]
    threads.each(np.ndarray.sort, shares)


def order_of(keys: np.ndarray, threads: Threads) -> np.ndarray:
    """For keys that are not negative."""
    return sort_by([keys], 0, keys.max(initial=0), threads).order
