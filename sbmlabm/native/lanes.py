"""Small tools for lanes. Those that take `Any` work on plain floats too, with the same results to the bit."""

from typing import Any

from sbmlabm.native.memory import LANES, WORD, Array, Floats, Lanes
from sbmlabm.native.primitives import absolute, bits, inlined, less, load, reinterpreter, select, store

ALL = (1 << LANES) - 1  # as a mask
as_lanes = reinterpreter(Array[Lanes])  # type: ignore[type-abstract]


@inlined
def words_to_line(words: Floats) -> int:
    return (-bits(words) & (LANES * WORD - 1)) // WORD


@inlined
def aligned(words: Floats) -> Floats:
    """The first of them that starts a cache line. It is among the first LANES."""
    return words + words_to_line(words)


@inlined
def copy_many(target: Floats, source: Floats, words: int) -> None:
    """At least LANES words, which do not overlap."""
    for i in range(0, words - LANES, LANES):
        store(target + i, load(source + i))
    store(target + (words - LANES), load(source + (words - LANES)))


@inlined
def larger(a: Any, b: Any) -> Any:
    return select(less(b, a), a, b)


@inlined
def smaller(a: Any, b: Any) -> Any:
    return select(less(a, b), a, b)


@inlined
def larger_size(a: Any, b: Any) -> Any:
    return larger(absolute(a), absolute(b))
