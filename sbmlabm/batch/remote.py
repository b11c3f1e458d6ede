"""A job as it travels to a worker, which shares neither memory nor disk with the sender."""

import pickle
import uuid
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from sbmlabm.batch.job import Job, Simulations
from sbmlabm.batch.source import Source
from sbmlabm.batch.task import Abandon, Outcome, Task, perform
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
    source = Source(job.spec, job.equations)
    return Parcel(VERSION, cloudpickle.dumps((source, job.design, plan_key, job.calls_python)))


@lru_cache(maxsize=2)
def _unpack(parcel: Parcel) -> Job:
    if parcel.version != VERSION:
        raise Error(f"A worker has sbmlabm {VERSION}, but the job comes from {parcel.version}.")
    source, *rest = pickle.loads(parcel.content)
    return Job(source.spec, source.equations, *rest)


def prepare(parcel: Parcel) -> None:
    _simulations.get(_unpack(parcel))


def work(parcel: Parcel, task: Task, unwanted: Callable[[], bool] = lambda: False) -> Outcome:
    def watch(finished: int, time: float, agents: int) -> None:
        if unwanted():
            raise Abandon

    return perform(_unpack(parcel), _simulations, task, watch)
