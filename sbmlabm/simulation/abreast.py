"""The memory in which the engine makes small runs abreast: see `scheduler.abreast`."""

import ctypes
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from sbmlabm.codegen.module import put
from sbmlabm.codegen.program import CompiledModel
from sbmlabm.codegen.words import Place
from sbmlabm.native.callbacks import callback
from sbmlabm.native.runtime import address_of
from sbmlabm.native.workspace import MOST_ABREAST, Abreast, Fault, Run
from sbmlabm.simulation.engine import check_bounds_of
from sbmlabm.simulation.memory import RunMemory

# In the units of `spend`. The work that makes up for the members' memory; and that of a run which is not small.
WORTHWHILE, _MOST_FOR_A_RUN = 400_000, 2**25
_MOST_WORDS = 2**17  # in a member's tables and rows


class Members:
    """`poll` is the batch's own, which may stop it or ask it to pause."""

    def __init__(
        self,
        model: CompiledModel,
        whole: RunMemory,
        tables: Sequence[Place],
        timetables: Mapping[Place, np.ndarray],
        poll: Callable[[int], None],
    ) -> None:
        self._model, self._whole, self._tables, self._timetables, self._poll = model, whole, tables, timetables, poll
        self.memories: list[RunMemory] = []
        self._addresses, self._offsets = np.zeros(MOST_ABREAST, np.int64), np.array([x.offset for x in tables])
        self._offer, self._heed = (
            callback(Abreast.layout["offer"], self._make),
            callback(Run.layout["poll"], self._check),
        )
        put(whole.run.abreast, offer=address_of(self._offer), tables=self._offsets, table_count=len(tables))

    def _make(self, work: int) -> None:
        whole = self._whole.run
        left = whole.batch.count - whole.batch.finished
        if work * left < WORTHWHILE or work > _MOST_FOR_A_RUN / 4 or self._words(whole) > _MOST_WORDS / 4:
            return
        for index in range(min(left, MOST_ABREAST)):
            self.memories.append(member := RunMemory(self._model))
            member.set_timetables(self._timetables)
            member.run.batch = whole.batch
            put(member.run, until=whole.until, poll=address_of(self._heed))
            member.run.abreast.is_member, self._addresses[index] = 1, ctypes.addressof(member.run)
        put(whole.abreast, members=self._addresses, is_wanted=1)
        check_bounds_of([self._whole, *self.memories])

    def _words(self, run: Run) -> int:
        return sum(code.population.struct_in(run).count * code.layout.width for code in self._model.types.values())

    def _check(self, address: int) -> None:
        run, whole = Run.from_address(address), self._whole.run
        self._poll(ctypes.addressof(whole))
        words = sum(table.count * table.width for table in (place.struct_in(run) for place in self._tables))
        if whole.pause_wanted or run.worked > _MOST_FOR_A_RUN or words + self._words(run) > _MOST_WORDS:
            put(run, stopped=1, fault=Fault.STOPPED)

    def stop(self) -> None:
        for member in self.memories:
            put(member.run, stopped=1, fault=Fault.STOPPED)

    def free(self) -> None:
        while self.memories:
            self.memories.pop().free()
