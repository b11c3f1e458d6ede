"""Workers that the user brings: a Dask cluster, or any executor in the manner of concurrent.futures."""

import math
import uuid
import warnings
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Future
from contextlib import contextmanager, suppress
from functools import cache
from time import monotonic
from typing import Any

from sbmlabm.batch import remote
from sbmlabm.batch.cores import default_workers
from sbmlabm.batch.job import Job
from sbmlabm.batch.task import Outcome, Task
from sbmlabm.errors import Error, OutOfMemory
from sbmlabm.machine import memory_limited_to, used_memory

CONNECT_SECONDS = 10
ASK_SECONDS = 1  # between questions to a scheduler
LEAST_SHARE = 0.1  # of a worker's memory, for one that was full of other work's data when we first looked


class Executor:
    local, cores = False, 0
    failures: tuple[type[BaseException], ...] = (OSError, BrokenExecutor, CancelledError)
    overloads: tuple[type[BaseException], ...] = (OutOfMemory, MemoryError)

    def __init__(self, job: Job, executor: Any, workers: int | None) -> None:
        self._parcel, self._executor, self._workers = remote.pack(job), executor, workers
        self._futures: list[Future[Outcome]] = []

    def workers(self) -> int:
        return self._workers or getattr(self._executor, "_max_workers", None) or default_workers()

    def ready(self, seconds_of_work: float) -> int:
        return self.workers()

    def submit(self, task: Task) -> Future[Outcome]:
        self._futures = [*(future for future in self._futures if not future.done()), self._send(task)]
        return self._futures[-1]

    def _send(self, task: Task) -> Future[Outcome]:
        return self._executor.submit(remote.work, self._parcel, task)

    def ask_to_stop(self) -> None:
        """These workers have no disk to save a run to."""

    def close(self) -> None:
        for future in self._futures:
            future.cancel()


class Dask(Executor):
    """Follows the cluster's size as workers come and go. Dask itself gives a dead worker's tasks to another."""

    def __init__(self, job: Job, client: Any, workers: int | None) -> None:
        from distributed import KilledWorker

        super().__init__(job, client, workers)
        self.overloads = (*self.overloads, KilledWorker)
        self._stop = f"sbmlabm-stop-{uuid.uuid4().hex}"
        self._threads, self._asked = self._count_threads(), monotonic()
        if not self._threads:
            warnings.warn("The cluster has no workers yet. The job waits for one.", stacklevel=2)

    def _count_threads(self) -> int:
        if self._executor.status != "running":
            raise ConnectionError("the Dask scheduler is gone")
        return sum(self._executor.nthreads().values())

    def workers(self) -> int:
        if monotonic() - self._asked > ASK_SECONDS:
            self._threads, self._asked = self._count_threads(), monotonic()
        return self._workers or max(self._threads, 1)

    def _send(self, task: Task) -> Future[Outcome]:
        return self._executor.submit(_work_on_dask, self._parcel, task, self._stop, pure=False)

    def close(self) -> None:
        from distributed import Event

        unfinished = [future for future in self._futures if not future.done()]
        if unfinished and self._executor.status == "running":
            with suppress(OSError):
                Event(self._stop, self._executor).set()  # cancelling does not stop a task that has begun
                self._executor.cancel(unfinished)


@cache
def _memory_at_rest() -> int:
    return used_memory()


def _memory_for_a_task() -> float:
    from distributed import get_worker

    worker = get_worker()
    limit = worker.memory_manager.memory_limit
    return max(limit - _memory_at_rest(), LEAST_SHARE * limit) / worker.state.nthreads if limit else math.inf


def _work_on_dask(parcel: remote.Parcel, task: Task, stop: str) -> Outcome:
    from distributed import Event, get_client

    asked = monotonic()

    def unwanted() -> bool:
        nonlocal asked
        if monotonic() - asked < ASK_SECONDS:
            return False
        asked = monotonic()
        return Event(stop, get_client()).is_set()

    remote.prepare(parcel, task.runs[0])  # so that the libraries count as memory in use
    with memory_limited_to(_memory_for_a_task()):
        return remote.work(parcel, task, unwanted)


def backend_of(job: Job, executor: Any, workers: int | None) -> Executor:
    if not hasattr(executor, "submit"):
        raise Error(f"`executor` takes a Dask client or an object with a method `submit`, but got {executor!r}.")
    return (Dask if hasattr(executor, "nthreads") else Executor)(job, executor, workers)


@contextmanager
def connected(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise Error('A cluster needs Dask. In your clone of sbmlabm, run: pip install ".[dask]"') from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Error(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        yield client
