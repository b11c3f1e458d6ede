"""The layout of a run's state or workspace, as it is given out while a program is written."""

from collections.abc import Iterator
from typing import Any

from sbmlabm.codegen.words import Place, Pointer
from sbmlabm.native.memory import Struct, is_struct
from sbmlabm.native.state import Buffer


class Block:
    def __init__(self, pointer: Pointer, head: type[Struct]) -> None:
        self._pointer, self.words = pointer, 0
        self.regions: list[tuple[Place, int]] = []  # with their sizes
        self.widths: dict[int, int] = {}  # of its buffers, by their offsets
        self.head = self.struct(head)

    def floats(self, count: int, struct: Any = None) -> Place:
        self.regions.append((Place(self._pointer, self.words, struct), count))
        self.words += count
        return self.regions[-1][0]

    def struct(self, struct: type[Struct]) -> Place:
        place = self.floats(struct.words(), struct)
        self.widths |= dict.fromkeys((buffer.offset for buffer in _buffers_in(place)), 0)
        return place

    def buffer(self, width: int) -> Place:
        place = self.struct(Buffer)
        self.set_width(place, width)
        return place

    def set_width(self, buffer: Place, width: int) -> None:
        self.widths[buffer.offset] = width


def _buffers_in(place: Place) -> Iterator[Place]:
    if place.struct is Buffer:
        yield place
    for name, annotation in place.struct.layout.items():
        if is_struct(annotation):
            yield from _buffers_in(place.part(name))
