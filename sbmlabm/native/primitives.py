"""What native code uses besides arithmetic, loops and structs, as plain Python.

So the engine can be imported, stepped through and measured for coverage like any other code. The build has
`compiler` put its own version in the place of each of these first.
"""

import struct
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from sbmlabm.expressions.functions import OPERATORS
from sbmlabm.native import heap, pointers
from sbmlabm.native.memory import LANES, F, Floats, Ints, Lanes

T = TypeVar("T")


def native(function: F) -> F:
    """It is compiled for its annotated types, without reference counts or exceptions."""
    return function


def inlined(function: F) -> F:
    """As `native`, and into each caller."""
    return function


def only_in_python(function: F) -> F:
    """It takes the run, and does nothing once compiled."""
    return function


def external(name: str, result: Any, *parameters: Any) -> Any:
    """A C function, for what generated code calls. That is always the compiled version."""


def reinterpreter(annotation: type[T]) -> Callable[[Any], T]:
    """A function that takes an address as that of something else."""
    return lambda pointer: pointers.reinterpreted(pointer, annotation)  # type: ignore[return-value]


def bits(value: Any) -> int:
    """Of a float or an address."""
    return struct.unpack("q", struct.pack("d", value))[0] if isinstance(value, float) else pointers.as_word(value)


def from_bits(word: int) -> float:
    return np.float64(struct.unpack("d", struct.pack("q", word))[0])


def wrapping_sum(a: Any, b: Any) -> Any:
    return (a + b + 2**63) % 2**64 - 2**63


def wrapping_product(a: Any, b: Any) -> Any:
    return wrapping_sum(a * b, 0)


def count_ones(word: int) -> int:
    return (word % 2**64).bit_count()


def choose(condition: bool, yes: int, no: int) -> int:
    """Without a branch that would be mispredicted."""
    return yes if condition else no


def prefetch(place: Floats) -> None:
    """Starts fetching memory that will soon be needed."""


def reallocate(block: Floats, size: int) -> Floats:
    address = heap.realloc(bits(block), size)
    if address:
        pointers.drop_block(bits(block))
        pointers.add_block(address, size)
    return reinterpreter(Floats)(address or 0)  # type: ignore[type-abstract]


def prefer_huge_pages(block: Floats, size: int) -> None:
    """Where the system has them, they save page faults, and misses in the translation of addresses."""


def _with_ieee_results(name: str) -> Callable[[float], float]:
    return lambda x: np.float64(OPERATORS[name](x))


exp, log, sqrt = map(_with_ieee_results, ("exp", "log", "sqrt"))


# Lanes. A mask is an integer with a bit for each.


def load(place: Floats) -> Lanes:
    return np.array([place[i] for i in range(LANES)])


def store(place: Floats, values: Lanes) -> None:
    for i in range(LANES):
        place[i] = values[i]


def load_words(place: Ints) -> Any:
    """LANES integers. They take `^`, `&`, `>>`, `wrapping_sum` and `wrapping_product`, also with plain integers."""
    return np.array([place[i] for i in range(LANES)], object)


def store_words(place: Ints, words: Any) -> None:
    for i in range(LANES):
        place[i] = words[i]


def as_float(words: Any) -> Any:
    """Of one integer, or of LANES."""
    return np.float64(words)


def look_up(table: np.ndarray, indices: Any) -> Lanes:
    return table[indices.astype(int)]


def spread(value: float) -> Lanes:
    return np.full(LANES, value, float)


def lane(values: Lanes, index: int) -> float:
    return values[index]


# These work lane by lane if any of their numbers is lanes, and otherwise on plain floats.


def _mask(truths: Any) -> int:
    return int(np.packbits(truths, bitorder="little")[0])


def less(a: Any, b: Any) -> int:
    return _mask(a < b)


def at_most(a: Any, b: Any) -> int:
    return _mask(a <= b)


def select(mask: int, yes: Any, no: Any) -> Any:
    if np.ndim(yes) or np.ndim(no):
        return np.where(mask >> np.arange(LANES) & 1, yes, no)
    return yes if mask & 1 else no


def absolute(x: Any) -> Any:
    return abs(x)


def square_root(x: Any) -> Any:
    return np.sqrt(x)


def fused(a: Any, b: Any, c: Any) -> Any:
    """a b + c. Once compiled, it is rounded only once."""
    return a * b + c


def power_of_two(exponent: Any) -> Any:
    """For a whole number from -1022 to 1023."""
    return np.exp2(exponent)


def exponent_of(x: Any) -> Any:
    """The whole part of the binary logarithm, for a positive number that is not subnormal."""
    return np.frexp(x)[1] - 1.0
