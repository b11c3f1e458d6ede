"""Shares out a job's runs between this process and a backend, and passes what they record to the output."""

from concurrent.futures import Future
from time import monotonic, sleep
from typing import Protocol

from sbmlabm.batch.backlog import Backlog
from sbmlabm.batch.interrupts import Interrupts
from sbmlabm.batch.job import Job, Simulations
from sbmlabm.batch.outputs import Output
from sbmlabm.batch.progress import Meter
from sbmlabm.batch.task import Abandon, Outcome, Task, perform
from sbmlabm.process import WorkerLost

POLL_SECONDS = 0.005
FORESIGHT = 15  # the first tasks are mostly overhead, so no more work is foreseen than this many times that done


class Backend(Protocol):
    local: bool  # whether its workers are on this machine, and this process is one of them
    failures: tuple[type[BaseException], ...]  # what is raised when it, or the disk, breaks down

    def workers(self) -> int:
        """How many may come to work on the job."""

    def ready(self, seconds_of_work: float) -> int:
        """How many, other than this process, can take a task now. They are started if the work is worth it."""

    def submit(self, task: Task) -> Future[Outcome]: ...

    def close(self) -> None:
        """Stops whatever is still at work."""


class Dispatcher:
    def __init__(self, job: Job, simulations: Simulations, backend: Backend, output: Output, meter: Meter) -> None:
        self._job, self._simulations, self._backend, self._output, self._meter = (
            job,
            simulations,
            backend,
            output,
            meter,
        )
        groups = (group for block in output.missing() for group in job.design.by_signs(block))
        self._backlog = Backlog(groups, job.design.size - output.finished)
        self._sent: dict[Future[Outcome], Task] = {}
        self._interrupts = Interrupts()
        self._start = monotonic()

    def run(self) -> None:
        with self._interrupts:
            try:
                while (self._backlog or self._sent) and not self._stopping:
                    if self._backend.local and self._backlog:
                        self._work_here()
                    else:
                        sleep(POLL_SECONDS)
                    self._tend(self._backlog.pace)
                    self._meter.show(self._output.finished)
            finally:
                self._backend.close()
                self._output.commit()

    @property
    def _stopping(self) -> bool:
        return self._interrupts.asked or self._output.hopeless

    def _next_task(self) -> Task:
        workers = self._backend.workers()
        runs = self._backlog.take(workers)
        if self._backend.local:
            return Task(runs, 1 / workers, self._output.room, self._output.spool)
        return Task(runs, 1, None, None)

    def _work_here(self) -> None:
        task, start = self._next_task(), monotonic()

        def watch(finished: int, time: float, agents: int) -> None:
            self._tend(max(self._backlog.pace, (monotonic() - start) / (finished + 1)))
            self._meter.show(self._output.finished + finished, time, agents)
            if self._stopping:
                raise Abandon

        self._receive(task, perform(self._job, self._simulations, task, watch))

    def _tend(self, pace: float) -> None:
        for future in [future for future in self._sent if future.done()]:
            task = self._sent.pop(future)
            try:
                self._receive(task, future.result())
            except WorkerLost:
                self._backlog.put_back(task.runs)
        ready = self._backend.ready(min(pace * len(self._backlog), FORESIGHT * (monotonic() - self._start)))
        while self._backlog and len(self._sent) < ready * self._depth() and not self._stopping:
            task = self._next_task()
            self._sent[self._backend.submit(task)] = task
        self._output.commit_if_due()

    def _depth(self) -> int:
        """Tasks per worker: one more than it is busy with, unless that could leave another worker idle."""
        return 2 if len(self._backlog) > 4 * self._backend.workers() else 1

    def _receive(self, task: Task, outcome: Outcome) -> None:
        finished = len(outcome.records.finished)
        self._output.add(outcome.records)
        self._backlog.time(finished, outcome.seconds)
        self._backlog.put_back(task.runs[finished:])
