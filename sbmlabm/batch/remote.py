"""A job as it travels to a worker, which shares neither memory nor disk with the sender."""

import pickle
import signal
import uuid
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from sbmlabm.batch.job import Job, Simulations
from sbmlabm.batch.loaded import LoadedModel
from sbmlabm.batch.task import Outcome, Task, perform
from sbmlabm.errors import Error
from sbmlabm.version import VERSION

_simulations = Simulations()


class Parcel(NamedTuple):
    version: str
    content: bytes


def pack(job: Job) -> Parcel:
    import cloudpickle

    # A function may have changed since the last job, so a worker must not reuse the simulation that holds it.
    plan_key = uuid.uuid4().hex if job.calls_python else job.plan_key
    loaded = LoadedModel(job.spec, job.equations)
    return Parcel(VERSION, cloudpickle.dumps((loaded, job.design, plan_key, job.calls_python, job.handover)))


@lru_cache(maxsize=2)
def _unpack(parcel: Parcel) -> Job:
    if parcel.version != VERSION:
        raise Error(f"A worker has sbmlabm {VERSION}, but the job comes from {parcel.version}.")
    loaded, *rest = pickle.loads(parcel.content)
    return Job(loaded.spec, loaded.equations, *rest)


def prepare(parcel: Parcel, run: int = 0) -> None:
    _simulations.get(_unpack(parcel), run)


def work(parcel: Parcel, task: Task, unwanted: Callable[[], bool] = lambda: False) -> Outcome:
    return perform(_unpack(parcel), _simulations, task, lambda *_: unwanted())


def work_until_terminated(parcel: Parcel, task: Task) -> tuple[Outcome, bool]:
    """In a process of our own, which on SIGTERM saves the run that it is in, and answers. Tells whether one came."""
    prepare(parcel, task.runs[0])  # so far there is nothing to save
    signals: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: signals.append(number))
    try:
        return work(parcel, task, lambda: bool(signals)), bool(signals)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN if signals else signal.SIG_DFL)
