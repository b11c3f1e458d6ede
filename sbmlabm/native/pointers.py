"""Native memory as plain Python sees it when it runs the engine itself. Every access is checked against its block."""

import ctypes
from bisect import bisect_right, insort
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sbmlabm.native.memory import (
    LANES,
    WORD,
    Array,
    Constant,
    InState,
    Lanes,
    Signature,
    is_struct,
    origin,
    size_of,
    target,
)


@dataclass(order=True)
class Block:
    start: int
    end: int


Span = tuple[int, int]  # an address and a size
_blocks: list[Block] = []
_growing: list[Callable[[], list[Span]]] = []


def know_only(blocks: Iterable[Block], growing: Iterable[Callable[[], list[Span]]] = ()) -> None:
    """`growing` tell where those blocks are that a generated function may move, by calling the compiled engine."""
    _blocks[:], _growing[:] = sorted(blocks), growing


def _movable() -> set[Span]:
    return {span for spans in _growing for span in spans()}


def add_block(start: int, size: int) -> None:
    insort(_blocks, Block(start, start + size))


def drop_block(start: int) -> None:
    """Any pointer into it is from then on out of bounds."""
    if start:
        block = _block_of(start)
        _blocks.remove(block)
        block.end = block.start


def _block_of(address: int) -> Block:
    """Memory that a library owns, such as roadrunner's rows, has no known bounds."""
    index = bisect_right(_blocks, address, key=lambda block: block.start) - 1
    if index >= 0 and address < _blocks[index].end:
        return _blocks[index]
    return Block(0, 2**63 if address else 0)


class Pointer:
    """To a struct, or with `many` to the first of several values."""

    __slots__ = ("_address", "_block", "_many", "_pointee")
    _address: int
    _block: Block
    _many: bool
    _pointee: Any

    def __init__(self, address: int, annotation: Any, block: Block | None = None) -> None:
        values = (address, block or _block_of(address), origin(annotation) is Array, target(annotation))
        for name, value in zip(Pointer.__slots__, values, strict=True):
            object.__setattr__(self, name, value)

    def __repr__(self) -> str:
        if self._many or self._pointee is None:
            return f"<{self._pointee} at {self._address:#x}>"
        numbers = [name for name, hint in self._pointee.layout.items() if hint in (float, int)]
        return f"{self._pointee.__name__}({', '.join(f'{name}={getattr(self, name)}' for name in numbers)})"

    def _checked(self, offset: int) -> int:
        address = self._address + offset
        if not self._block.start <= address <= self._block.end - WORD:
            raise IndexError(f"word {(address - self._block.start) // WORD} is outside its block, or that has moved")
        return address

    def _read(self, offset: int, annotation: Any) -> Any:
        if is_struct(annotation):
            return Pointer(self._address + offset, annotation, self._block)
        if annotation is float:
            return np.float64(ctypes.c_double.from_address(self._checked(offset)).value)
        if annotation is Lanes:
            return np.array([self._read(offset + WORD * lane, float) for lane in range(LANES)])
        word = ctypes.c_int64.from_address(self._checked(offset)).value
        if annotation is int:
            return word
        if isinstance(annotation, Signature):
            return _Function(word, annotation)
        return (word, annotation) if origin(annotation) not in (None, Array) else Pointer(word, annotation)

    def _write(self, offset: int, annotation: Any, value: Any) -> None:
        if annotation is float:
            ctypes.c_double.from_address(self._checked(offset)).value = value
        elif annotation is Lanes:
            for lane in range(LANES):
                self._write(offset + WORD * lane, float, value[lane])
        else:
            ctypes.c_int64.from_address(self._checked(offset)).value = as_word(value)

    def __getattr__(self, name: str) -> Any:
        return self._read(getattr(self._pointee, name).offset, self._pointee.layout[name])

    def __setattr__(self, name: str, value: Any) -> None:
        if issubclass(self._pointee, Constant):
            raise TypeError(f"{self._pointee.__name__} is part of the program, which a run may not change")
        self._write(getattr(self._pointee, name).offset, self._pointee.layout[name], value)

    def _stride(self) -> int:
        return size_of(self._pointee)

    def __getitem__(self, index: Any) -> Any:
        if self._many:
            return self._read(int(index) * self._stride(), self._pointee)
        offset, place = index
        return Pointer(as_word(self.state if origin(place) is InState else self) + WORD * offset, target(place))

    def __setitem__(self, index: int, value: Any) -> None:
        self._write(int(index) * self._stride(), self._pointee, value)

    def __add__(self, count: int) -> "Pointer":
        return reinterpreted(self, Array[self._pointee], int(count) * self._stride())  # type: ignore[name-defined]


def reinterpreted(pointer: Pointer | int, annotation: Any, offset: int = 0) -> Pointer:
    return Pointer(as_word(pointer) + offset, annotation, pointer._block if isinstance(pointer, Pointer) else None)


class _Function:
    def __init__(self, address: int, signature: Signature) -> None:
        self._address, self._signature = address, signature

    def __call__(self, *values: Any) -> Any:
        hints = self._signature.parameters.values()
        words = [x if hint is float else as_word(x) for x, hint in zip(values, hints, strict=True)]
        before = _movable()
        result = self._signature.c_function()(self._address)(*words)
        after = _movable()
        for start, _ in before - after:
            drop_block(start)
        for span in after - before:
            add_block(*span)
        return np.float64(result) if self._signature.result is float else result


def as_word(value: Any) -> int:
    return value._address if isinstance(value, Pointer | _Function) else int(value)
