"""The other cores of this machine. They join a job once it proves long enough, while this process works on."""

import os
import sys
import threading
import warnings
from concurrent.futures import Future
from queue import SimpleQueue

from sbmlabm import machine
from sbmlabm.batch import remote
from sbmlabm.batch.job import Job
from sbmlabm.batch.task import Outcome, Task
from sbmlabm.process import Process, WorkerLost

COLD_SECONDS, WARM_SECONDS = 1.5, 0.1  # the least work that is worth starting a process, and waking one
IDLE_SECONDS = 300

_idle: dict[Process, threading.Timer] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def default_workers() -> int:
    """Every core that this process may use, or one if it is itself a worker of multiprocessing."""
    if "multiprocessing" in sys.modules and sys.modules["multiprocessing"].parent_process():
        return 1
    return machine.cores()


def _borrow() -> Process:
    for process in list(_idle):
        if timer := _idle.pop(process, None):
            timer.cancel()
            if process.alive:
                return process
    return Process()


def _keep(process: Process) -> None:
    def retire() -> None:
        if _idle.pop(process, None):
            process.kill()

    timer = _idle[process] = threading.Timer(IDLE_SECONDS, retire)
    timer.daemon = True
    timer.start()


class Cores:
    local = True
    failures: tuple[type[BaseException], ...] = (OSError,)
    overloads: tuple[type[BaseException], ...] = ()

    def __init__(self, job: Job, cores: int) -> None:
        self._job, self.cores, self._workers = job, cores, min(cores, job.design.size)
        self._started = self._stopping = False
        self._processes: list[Process] = []
        self._ready: set[Process] = set()
        self._tasks: SimpleQueue[tuple[Future[Outcome], Task] | None] = SimpleQueue()
        self._unanswered: set[Future[Outcome]] = set()
        self._troubles: list[Exception] = []

    def workers(self) -> int:
        return self._workers

    def ready(self, seconds_of_work: float) -> int:
        warm = _idle and not self._job.calls_python
        if not self._started and self._workers > 1 and seconds_of_work > (WARM_SECONDS if warm else COLD_SECONDS):
            self._start()
        while self._troubles and not self._stopping:
            warnings.warn(f"The job goes on with fewer workers: {self._troubles.pop()}", stacklevel=2)
        while not self._ready and not self._tasks.empty():
            if queued := self._tasks.get():
                queued[0].set_exception(WorkerLost())
        return len(self._ready)

    def submit(self, task: Task) -> Future[Outcome]:
        future: Future[Outcome] = Future()
        self._unanswered.add(future)
        future.add_done_callback(self._unanswered.discard)
        self._tasks.put((future, task))
        return future

    def ask_to_stop(self) -> None:
        if not self._stopping:
            self._started = self._stopping = True
            for process in self._processes:
                process.terminate()

    def close(self) -> None:
        # An idle process would keep an old version of a user's module.
        idle = not self._stopping and all(future.done() for future in list(self._unanswered))
        reusable = idle and not self._job.calls_python
        for process in self._processes:
            self._tasks.put(None)
            if reusable:
                _keep(process)
            else:
                process.kill()

    def _start(self) -> None:
        self._started = True
        try:
            parcel = remote.pack(self._job)
            for _ in range(self._workers - 1):
                self._processes.append(Process() if self._job.calls_python else _borrow())
                threading.Thread(target=self._feed, args=(self._processes[-1], parcel), daemon=True).start()
        except Exception as error:  # such as a function that cannot be pickled
            self._troubles.append(error)

    def _feed(self, process: Process, parcel: remote.Parcel) -> None:
        try:
            process.call(remote.prepare, parcel)
        except Exception as error:
            self._troubles.append(error)
            return
        self._ready.add(process)
        try:
            for future, task in iter(self._tasks.get, None):
                self._run(process, parcel, task, future)
        except WorkerLost as error:
            self._troubles.append(error)
            self._ready.discard(process)

    def _run(self, process: Process, parcel: remote.Parcel, task: Task, future: Future[Outcome]) -> None:
        try:
            outcome, terminated = process.call(remote.work_until_terminated, parcel, task)
        except Exception as error:
            future.set_exception(error)
            if isinstance(error, WorkerLost):
                raise
            return
        future.set_result(outcome)
        if terminated:
            process.kill()
            raise WorkerLost("one got SIGTERM")
