"""The threads that the engine asks to work on slices of a population: see `scheduler.teams`."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import wait

from sbmlabm.codegen.module import put
from sbmlabm.codegen.program import CompiledModel
from sbmlabm.native.callbacks import callback, stopping_on_errors
from sbmlabm.native.memory import LANES
from sbmlabm.native.runtime import address_of
from sbmlabm.native.workspace import Fault, Run, Teamwork
from sbmlabm.simulation.engine import call
from sbmlabm.simulation.memory import RunMemory, free_buffers
from sbmlabm.simulation.threads import Threads

WORTHWHILE = 20_000  # in the units of `spend`: about five times what it costs to wake a thread
_SLICE, _SLICES_FOR_A_THREAD = 256, 16  # agents, so that lanes are seldom empty; and the most
_OUTCOME = [*(name for name in Run.layout if name.startswith("fault")), "stopped", "paused"]


class Team:
    """The calling thread works too, and meanwhile asks `interrupted`, which may raise or ask for a pause."""

    def __init__(
        self, model: CompiledModel, whole: RunMemory, threads: Threads, interrupted: Callable[[], bool]
    ) -> None:
        self._model, self._whole, self._threads, self._interrupted = model, whole, threads, interrupted
        self._caller, self._members = threading.get_ident(), list[RunMemory]()
        self._share, self._poll = (
            callback(Teamwork.layout["share"], self._work),
            callback(Run.layout["poll"], self._heed),
        )
        self._set_up_for, self._raised = -1, list[BaseException]()
        self._outcomes: dict[int, dict[str, float]] = {}  # by the first slot of a slice that was cut short
        put(whole.run.team, share=address_of(self._share), worthwhile=WORTHWHILE)

    def free(self) -> None:
        """Only once the threads have stopped."""
        while self._members:
            self._members.pop().free_workspace()

    def _ready_members(self) -> None:
        self._members = self._members or [RunMemory(self._model) for _ in range(self._threads.count)]
        position = self._whole.run.batch.finished
        for member in self._members:
            member.mirror(self._whole)
            put(member.run, poll=address_of(self._poll), fault=0, paused=0, pause_wanted=0)
            member.run.team.is_member = 1
            if position != self._set_up_for:
                call("families.start_part", member.run)
        self._set_up_for = position

    def _slices(self, first: int, end: int, work: int) -> Iterator[tuple[int, int]]:
        threads = self._threads.count
        rounds = max(min(work // (threads * WORTHWHILE), (end - first) // (threads * _SLICE), _SLICES_FOR_A_THREAD), 1)
        size = LANES * -(-(end - first) // (LANES * threads * rounds))
        return iter([(start, min(start + size, end)) for start in range(first, end, size)])

    def _work(self, type_index: int, task: int, first: int, work: int) -> None:
        self._ready_members()
        self._outcomes.clear()
        population = list(self._model.types.values())[type_index].population
        slices = self._slices(first, population.struct_in(self._whole.run).count, work)
        event_lists = [population.struct_in(member.run).pending for member in self._members]
        for lists in event_lists:
            put(lists, rows=None, count=0, capacity=0)

        def take_slices(member: RunMemory) -> None:
            with stopping_on_errors(lambda error: self._stop(member.run, error)):
                for start, end in slices:
                    if not call("teams.work_in_team", member.run, self._whole.run, type_index, task, start, end):
                        self._outcomes[start] = {name: getattr(member.run, name) for name in _OUTCOME}
                        break

        others = [self._threads.submit(take_slices, member) for member in self._members[1:]]
        try:
            take_slices(self._members[0])
            while wait(others, timeout=0.05).not_done:
                self._whole.run.pause_wanted |= self._interrupted()
        except BaseException as error:
            self._raised.append(error)
            self._threads.shutdown()  # they work on memory that is about to be freed
        free_buffers(event_lists)
        if self._raised:
            raise self._raised[0]
        if self._outcomes:  # the first agent's fault counts, as it does without threads
            put(
                self._whole.run,
                **self._outcomes[min(self._outcomes, key=lambda x: (not self._outcomes[x]["fault"], x))],
            )

    def _stop(self, run: Run, error: BaseException) -> None:
        self._raised.append(error)
        put(run, stopped=1, fault=Fault.STOPPED)

    def _heed(self, address: int) -> None:
        run, whole = Run.from_address(address), self._whole.run
        if threading.get_ident() == self._caller and not self._raised:
            whole.pause_wanted |= self._interrupted()
        run.pause_wanted = whole.pause_wanted
        if self._raised:
            put(run, stopped=1, fault=Fault.STOPPED)
