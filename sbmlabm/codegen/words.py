"""Native memory and registers as the leaves of expression trees."""

import ctypes
from dataclasses import dataclass
from typing import Any, NamedTuple

from sbmlabm.expressions.tree import Expr, node
from sbmlabm.native.memory import WORD
from sbmlabm.native.workspace import Run


@dataclass(frozen=True)
class Pointer:
    """An argument of a generated function, or one of the cursors in a party."""

    argument: str
    member: int | None = None

    def __getitem__(self, offset: int) -> Expr:
        return word(self, offset)


class Word(NamedTuple):
    pointer: Pointer
    offset: int
    integer: bool


class Register(NamedTuple):
    name: str


RUN, STATE, CURSOR = Pointer("run"), Pointer("state"), Pointer("cursor")


def word(pointer: Pointer, offset: int, integer: bool = False) -> Expr:
    return node("native", (), Word(pointer, offset, integer))


def indexed(start: Pointer | int, offset: int, index: Expr) -> Expr:
    """The word `offset + index` from an argument, or from an address in the program."""
    return node("load", (index,), (start, offset))


def argument(name: str) -> Expr:
    """A number that a generated function is called with."""
    return node("native", (), Register(name))


T, END = argument("t"), argument("end")


class Place(NamedTuple):
    """A struct, or some floats, at an offset from a pointer."""

    pointer: Pointer
    offset: int = 0
    struct: Any = None

    def word(self, index: int) -> Expr:
        return word(self.pointer, self.offset + index)

    def field(self, name: str) -> Expr:
        return word(self.pointer, self.offset + self.struct.word(name), self.struct.layout[name] is int)

    def part(self, name: str) -> "Place":
        return Place(self.pointer, self.offset + self.struct.word(name), self.struct.layout[name])

    def address_in(self, run: Run) -> int:
        """For a place in the state or the workspace."""
        start: Any = run.state if self.pointer is STATE else ctypes.addressof(run)
        return start + WORD * self.offset

    def struct_in(self, run: Run) -> Any:
        return self.struct.from_address(self.address_in(run))
