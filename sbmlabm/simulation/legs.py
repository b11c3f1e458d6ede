"""Advances a run whose agents never meet in legs, within each of which threads follow its families apart.

The tables are those of the main loop, whatever the threads and the legs. So a leg's length can follow the clock, and
one that meets trouble is simply tried again shorter, until the main loop is left to meet the trouble itself.
"""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait

import numpy as np

from sbmlabm.codegen.module import put
from sbmlabm.codegen.program import CompiledModel
from sbmlabm.codegen.words import Place
from sbmlabm.native.agent_types import Stepper
from sbmlabm.native.callbacks import callback, stopping_on_errors
from sbmlabm.native.memory import NEVER
from sbmlabm.native.runtime import address_of
from sbmlabm.native.workspace import Fault, Run
from sbmlabm.simulation.engine import call, check_bounds_of, is_plain_python
from sbmlabm.simulation.memory import RunMemory
from sbmlabm.simulation.merging import Merger
from sbmlabm.simulation.tables import Columns, Outlet
from sbmlabm.simulation.threads import Threads

_COHORT, _LARGEST_COHORT = 64, 2**16  # agents: at a leg's start, and at most
_COHORT_FOR_LANES = 512  # so that they seldom wait for the last few
_GROWTH = 16  # in a leg
_SECONDS, _SECONDS_FOR_AN_AGENT = 2, 2e-6  # a leg's aim is the longer, since each begins by copying every agent
_WORDS = 2**23  # of records in a leg, beyond as many as its agents have
_LEEWAY = 4  # by how much a leg may exceed that, and be longer than the last
_SHORTEST = 1e-3  # of the time so far, for a leg after one that met trouble
_TASKS_FOR_A_THREAD = 64


def _stop(run: Run) -> None:
    put(run, stopped=1, fault=Fault.STOPPED)


class Legs:
    """`interrupted` is asked while threads are at work, and may raise."""

    def __init__(
        self,
        model: CompiledModel,
        whole: RunMemory,
        outlets: Sequence[Outlet],
        timetables: Mapping[Place, np.ndarray],
        threads: Threads,
        sink: Callable[[str, Columns], None],
        interrupted: Callable[[], bool],
    ) -> None:
        self._model, self._whole, self._outlets, self._threads = model, whole, outlets, threads
        self._timetables, self._sink, self._interrupted = timetables, sink, interrupted
        self._run, self._state = whole.run, whole.state
        self._limit = min(self._run.batch.max_agents, self._run.batch.memory_limit // 2)
        self._length = (self._state.now - self._state.start) / 4 or self._time_scale
        if not model.plan.rules:
            self._length = math.inf
        has_odes = any(code.motion.stepper is Stepper.ODE for code in model.types.values())
        self._cohort = _COHORT_FOR_LANES if has_odes else _COHORT
        self._parts: list[RunMemory] = []
        self._records = [x.place for x in outlets if not x.name.startswith(("final/", "hidden/"))]
        self._trouble, self._checked_at = False, 0.0
        self._poll = callback(Run.layout["poll"], self._check_now_and_then)
        self.over = False

    @property
    def _time_scale(self) -> float:
        return self._model.plan.settings.time_scale

    def make_one(self) -> None:
        """Leaves the state whole, at the leg's end or as it was."""
        state, began, living = self._state, time.monotonic(), self._state.living
        if not 0 < living < 0.8 * self._limit:
            self.over = True
            return
        end = self._run.until if state.now + 1.2 * self._length > self._run.until else state.now + self._length
        length, count = end - state.now, 1 if is_plain_python() else self._threads.count
        try:
            self._parts += (self._new_part(end, count) for _ in range(count))
            if not self._follow_all():
                self._length = length / 8
                self.over = self._length < _SHORTEST * (state.now - state.start + self._time_scale)
                return
            births, words = self._births(), self._words() / self._room()
            self._merge()
        finally:
            while self._parts:
                self._parts.pop().free()
        self.over |= end == self._run.until
        seconds = (time.monotonic() - began) / max(_SECONDS, _SECONDS_FOR_AN_AGENT * state.living)
        growth = math.log(max(state.living / living, 1)) / math.log(_GROWTH)
        crowding = math.log1p(births / living) / math.log(max(0.9 * self._limit / max(state.living, 1), 1.1))
        self._length = length / max(seconds, words, growth, crowding, 1 / _LEEWAY)

    def _new_part(self, end: float, parts: int) -> RunMemory:
        part, whole = self._whole.without_agents(), self._run
        put(part.run, until=end, poll=address_of(self._poll), legs_from=NEVER)
        put(part.run.batch, max_agents=_LARGEST_COHORT, records_start=whole.batch.records_start)
        cohorts = 1 if parts == 1 else 4 * parts
        put(part.run.leg, is_last=end == whole.until, cohort=min(self._cohort, -(-self._state.living // cohorts)))
        part.run.counts.width *= 2
        now = self._state.now
        part.set_timetables({place: x[(now <= x) & (x <= end)] for place, x in self._timetables.items()})
        return part

    def _tasks(self) -> Iterator[tuple[int, int, int]]:
        """A type, and a range of its slots."""
        cohort = self._parts[0].run.leg.cohort
        size = cohort * math.ceil(self._state.living / (cohort * _TASKS_FOR_A_THREAD * len(self._parts)))
        if len(self._parts) == 1:  # there is nothing to share out
            size = self._state.living
        for index, code in enumerate(self._model.types.values()):
            count = code.population.struct_in(self._run).count
            for first in range(0, count, size):
                yield index, first, min(first + size, count)

    def _follow_all(self) -> bool:
        """Says whether every family has reached the end."""
        tasks, raised, self._trouble = iter(list(self._tasks())), list[BaseException](), False

        def follow(part: RunMemory) -> bool:
            """Says whether it got any task."""
            worked = False

            def stop(error: BaseException) -> None:
                raised.append(error)
                _stop(part.run)

            with stopping_on_errors(stop):
                call("families.start_part", part.run)
                for task in tasks:
                    worked = True
                    if self._trouble or not call("families.follow_families", part.run, self._run, *task):
                        self._abandon()
                        break
            return worked

        check_bounds_of([self._whole, *self._parts])
        futures: list[Future[bool]] = []
        try:
            futures += (self._threads.submit(follow, part) for part in self._parts)
            while wait(futures, timeout=0.05).not_done:
                if self._interrupted():
                    self._abandon()
        except BaseException:
            self._abandon()
            self._threads.shutdown()
            raise
        for part, future in zip(list(self._parts), futures, strict=True):
            if not future.result():
                self._parts.remove(part)
                part.free()
        if raised:
            raise raised[0]
        self._check_limits()
        return not self._trouble

    def _abandon(self) -> None:
        """Each part stops at its own next poll: the engine is not written for a fault that comes at any moment."""
        self._trouble = True

    def _births(self) -> float:
        return sum(part.state.next_id - self._state.next_id for part in self._parts)

    def _words(self) -> int:
        tables = [place.struct_in(part.run) for place in self._records for part in self._parts]
        return sum(x.count * x.width for x in (*tables, *(part.run.leg.journal for part in self._parts)))

    def _room(self) -> float:
        width = max(code.layout.width for code in self._model.types.values())
        return _WORDS + width * (self._state.living + sum(part.run.leg.survivors for part in self._parts))

    def _check_now_and_then(self, run: int) -> None:
        if time.monotonic() > self._checked_at + 0.01:
            self._checked_at = time.monotonic()
            self._check_limits()
        if self._trouble:
            _stop(Run.from_address(run))

    def _check_limits(self) -> None:
        """With every birth counted and no death, so that the limit on agents cannot have been reached in between."""
        crowded = self._state.living + self._births() >= self._limit
        if crowded or self._words() > _LEEWAY * self._room():
            self._abandon()

    def _merge(self) -> None:
        merger = Merger(self._model, self._whole, self._parts, self._threads)
        for name, columns in merger.tables(self._outlets):
            self._sink(name, columns)
        self.over = not merger.settle()
