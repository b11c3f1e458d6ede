"""Shares out a job's runs between this process and a backend, and passes what they record to the output."""

import math
from concurrent.futures import Future
from time import monotonic, sleep
from typing import Protocol

import numpy as np

from sbmlabm.batch.backlog import Backlog
from sbmlabm.batch.interrupts import Interrupts
from sbmlabm.batch.job import Job, Simulations
from sbmlabm.batch.outputs import Output
from sbmlabm.batch.progress import Meter
from sbmlabm.batch.records import of_failed_run
from sbmlabm.batch.task import Outcome, Task, perform
from sbmlabm.errors import OUT_OF_MEMORY, OutOfMemory
from sbmlabm.process import WorkerLost

POLL_SECONDS = 0.005
FORESIGHT = 15  # the first tasks are mostly overhead, so no more work is foreseen than this many times that done


class Backend(Protocol):
    local: bool  # whether its workers are on this machine, and this process is one of them
    cores: int  # of this machine that the job may use
    failures: tuple[type[BaseException], ...]  # what is raised when it, or the disk, breaks down
    overloads: tuple[type[BaseException], ...]  # what a task raises that was too much for a worker

    def workers(self) -> int:
        """How many may come to work on the job."""

    def ready(self, seconds_of_work: float) -> int:
        """How many, other than this process, can take a task now. They are started if the work is worth it."""

    def submit(self, task: Task) -> Future[Outcome]: ...

    def ask_to_stop(self) -> None:
        """Has local workers save the runs that they are in, and answer at once."""

    def close(self) -> None:
        """Stops whatever is still at work."""


class Dispatcher:
    def __init__(self, job: Job, simulations: Simulations, backend: Backend, output: Output, meter: Meter) -> None:
        self._job, self._simulations, self._backend = job, simulations, backend
        self._output, self._meter = output, meter
        groups = (group for block in output.missing() for group in job.design.by_signs(block))
        self._backlog = Backlog(groups, job.design.size - output.finished)
        self._sent: dict[Future[Outcome], Task] = {}
        self._large: list[np.ndarray] = []  # runs that need more memory than they can have among this many workers
        self._most_workers = math.inf  # once they have their turn
        self._suspects: set[int] = set()  # runs of the tasks that were too much for a worker
        self._interrupts = Interrupts(outlast_sigterm=output.folder is not None)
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
                    if self._large and not (self._backlog or self._sent):
                        self._make_room_for_large_runs()
                if self._backend.local and self._output.disk:
                    self._wait_for_checkpoints()
            finally:
                self._backend.close()
                self._output.commit()

    @property
    def _stopping(self) -> bool:
        return self._interrupts.asked or self._output.hopeless

    def _wait_for_checkpoints(self) -> None:
        self._output.commit()  # a cluster's SIGKILL may follow soon
        while self._sent:
            sleep(POLL_SECONDS)
            self._tend(0)

    def _workers(self) -> int:
        return int(min(self._backend.workers(), self._most_workers))

    def _make_room_for_large_runs(self) -> None:
        self._most_workers = min(self._workers() // 2, len(self._large))
        while self._large:
            self._backlog.put_back(self._large.pop())

    def _next_task(self) -> Task:
        runs = self._backlog.take(self._workers())
        starts = self._job.starts and self._job.starts.for_runs(runs)
        if self._backend.local:
            tasks = min(1 + len(self._sent) + len(self._backlog), self._workers())
            threads = self._backend.cores // tasks  # the cores that other runs cannot use
            return Task(runs, 1 / self._workers(), self._output.room, self._output.disk, starts, threads)
        return Task(runs, 1, None, None, starts)

    def _work_here(self) -> None:
        task, start = self._next_task(), monotonic()
        with self._interrupts.at_once():
            self._simulations.get(self._job, task.runs[0])
        if self._stopping:
            return

        def watch(finished: int, time: float, agents: int) -> bool:
            self._tend(max(self._backlog.pace, (monotonic() - start) / (finished + 1)))
            self._meter.show(self._output.finished + finished, time, agents)
            return self._stopping

        self._receive(task, perform(self._job, self._simulations, task, watch))

    def _tend(self, pace: float) -> None:
        if self._stopping:
            self._backend.ask_to_stop()  # they save their runs while this process saves its own
        for future in [future for future in self._sent if future.done()]:
            task = self._sent.pop(future)
            try:
                self._receive(task, future.result())
            except WorkerLost:
                self._backlog.put_back(task.runs)
            except self._backend.overloads as error:
                self._single_out(task.runs, error)
        ready = self._backend.ready(min(pace * len(self._backlog), FORESIGHT * (monotonic() - self._start)))
        while self._backlog and len(self._sent) < self._most_tasks(ready) and not self._stopping:
            task = self._next_task()
            self._sent[self._backend.submit(task)] = task
        self._output.commit_if_due()

    def _single_out(self, runs: np.ndarray, error: BaseException) -> None:
        """Has each of these runs made alone. One that is too much even then fails, and the job goes on.

        Dask also blames a worker's death on the tasks that were waiting there, so from now on none is sent ahead.
        """
        if len(runs) > 1 or (not isinstance(error, OutOfMemory) and runs[0] not in self._suspects):
            self._suspects.update(runs.tolist())
            for run in runs[::-1]:
                self._backlog.put_back(np.array([run]))
            return
        run, seed = int(runs[0]), int(self._job.design.seeds(runs)[0])
        cause = "It needs" if isinstance(error, OutOfMemory) else "Each worker that took it died. It may need"
        message = (
            f"{cause} more than a worker's {OUT_OF_MEMORY}, for its agents and all its records. "
            f"Record less, lower `max_agents`, or give the workers more. (Run {run}, seed {seed}.)"
        )
        self._output.add(of_failed_run(run, seed, self._job.spec.run.start, message))

    def _most_tasks(self, ready: int) -> int:
        """One more for each worker than it is busy with, unless that could leave one idle or put too many to work."""
        if self._workers() < self._backend.workers():
            return min(ready, self._workers() - 1)
        return 2 * ready if len(self._backlog) > 4 * self._workers() and not self._suspects else ready

    def _receive(self, task: Task, outcome: Outcome) -> None:
        finished = len(outcome.records.finished)
        self._output.add(outcome.records)
        self._backlog.time(finished, outcome.seconds)
        rest = task.runs[finished:]
        if outcome.needs_memory and len(rest):
            self._large.append(rest[:1])
            rest = rest[1:]
        self._backlog.put_back(rest)
