"""The state and the workspace of a run, as Python makes, saves, loads and frees them."""

import hashlib
from collections.abc import Mapping
from typing import BinaryIO

import numpy as np

from sbmlabm.codegen.blocks import Block
from sbmlabm.codegen.module import put
from sbmlabm.codegen.program import CompiledModel
from sbmlabm.codegen.words import Place
from sbmlabm.errors import Error
from sbmlabm.native.heap import floats_at, realloc, release
from sbmlabm.native.memory import WORD
from sbmlabm.native.runtime import exported, source_fingerprint
from sbmlabm.native.state import Buffer, State
from sbmlabm.native.workspace import Run


class ForeignState(Error):
    """A saved state that this engine cannot load."""


def _allocate(block: Block) -> tuple[np.ndarray, list[Buffer]]:
    words = np.zeros(block.words + 1)
    buffers = [Buffer.from_buffer(words.data, WORD * offset) for offset in block.widths]
    for buffer, width in zip(buffers, block.widths.values(), strict=True):
        buffer.width = width
    return words, buffers


def _contents(buffer: Buffer) -> memoryview:
    return floats_at(buffer.rows, buffer.count * buffer.width).data.cast("B")


def rows_of(buffer: Buffer) -> np.ndarray:
    """A view, which holds until the buffer grows."""
    return floats_at(buffer.rows, buffer.count * buffer.width).reshape(buffer.count, buffer.width)


def free_buffers(buffers: list[Buffer]) -> None:
    for buffer in buffers:
        if buffer.rows:
            release(buffer.rows)
            put(buffer, rows=None, count=0, capacity=0)


class RunMemory:
    """It serves one run after another. The program is not part of it."""

    def __init__(self, model: CompiledModel) -> None:
        self._model, module = model, model.module
        self._state_words, self._state_buffers = _allocate(module.state)
        self._workspace_words, self._workspace_buffers = _allocate(module.workspace)
        self.state, self.run = State.from_buffer(self._state_words.data), Run.from_buffer(self._workspace_words.data)
        put(self.run, program=module.program, state=self.state)
        put(self.run, **{name: place.address_in(self.run) for name, place in model.scratch.items()})
        word, double = exported("numpy_word"), exported("numpy_double")
        put(self.run.generator, next_uint64=word, next_uint32=word, next_double=double)

    @property
    def grows_in_formulas(self) -> bool:
        """A local aggregate in continuous space searches a grid, and may build it."""
        return self._model.module.program.continuum.grid_count > 0

    def set_timetables(self, timetables: Mapping[Place, np.ndarray]) -> None:
        self._times = [np.append(times, np.inf) for times in timetables.values()]
        for place, times in zip(timetables, self._times, strict=True):
            put(place.struct_in(self.run), times=times)

    def without_agents(self) -> "RunMemory":
        """Other memory, whose state is this one's but for its buffers, which are empty."""
        other = RunMemory(self._model)
        other.mirror(self)
        for buffer in other._state_buffers:
            put(buffer, rows=None, count=0, capacity=0)
        return other

    def mirror(self, other: "RunMemory") -> None:
        """Makes the state a view of the other's, with a head of its own. Only `free_workspace` may be used then."""
        self._state_words[:] = other._state_words

    def free_workspace(self) -> None:
        free_buffers(self._workspace_buffers)

    def free_state(self) -> None:
        free_buffers(self._state_buffers)

    def free(self) -> None:
        free_buffers(self._state_buffers + self._workspace_buffers)

    def _identity(self) -> bytes:
        """Of the engine and of the layout, which raw memory depends on. A job may go on with another processor."""
        sizes = [size for _, size in self._model.module.state.regions]
        rows = [(code.layout.width, code.layout.offsets) for code in self._model.types.values()]
        return hashlib.sha256(repr((source_fingerprint(), sizes, rows)).encode()).digest()

    def save(self, file: BinaryIO) -> None:
        """Writes the state, with no address in it."""
        words = self._state_words.copy()
        for offset in self._model.module.state.widths:
            put(Buffer.from_buffer(words.data, WORD * offset), rows=None, capacity=0)
        file.write(self._identity() + words.tobytes())
        for buffer in self._state_buffers:
            file.write(_contents(buffer))

    def load(self, file: BinaryIO) -> None:
        """Reads a state that `save` wrote for the same model. The caller has checked the file for damage."""
        identity = self._identity()
        if file.read(len(identity)) != identity:
            raise ForeignState(
                "The run was saved by another engine or for another model, so it cannot go on from there."
            )
        self.free_state()
        self._state_words[:] = np.frombuffer(file.read(self._state_words.nbytes))
        for buffer in self._state_buffers:
            put(buffer, rows=realloc(None, WORD * max(buffer.count * buffer.width, 1)), capacity=buffer.count)
            if not buffer.rows:
                raise MemoryError
            file.readinto(_contents(buffer))  # type: ignore[attr-defined]

    def spans(self) -> list[tuple[int, int]]:
        """The address and the size of each part of the run's memory, for bounds checks."""
        module = self._model.module
        parts = [
            part if isinstance(part, np.ndarray) else np.frombuffer(part, np.uint8)
            for part in module.parts
            if len(part)
        ]
        spans = [(part.ctypes.data, part.nbytes) for part in parts]
        for block in (module.state, module.workspace):
            spans += [(place.address_in(self.run), WORD * words) for place, words in block.regions]
        return spans + self.buffer_spans()

    def buffer_spans(self) -> list[tuple[int, int]]:
        buffers = self._state_buffers + self._workspace_buffers
        return [(x.rows, WORD * max(x.capacity * x.width, 1)) for x in buffers if x.rows]  # type: ignore[misc]
