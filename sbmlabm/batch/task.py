"""A task: some runs of a job, made in one go by one process."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

import numpy as np

from sbmlabm.batch.job import Job, Simulations
from sbmlabm.batch.records import Records
from sbmlabm.machine import total_memory, used_memory

Watch = Callable[[int, float, int], None]  # is told the finished runs, and the time and agents of the current one

TIME_LIMIT = 1.5  # seconds; past it, the runs not yet begun are handed back, so that they are shared out anew
WORKERS_MEMORY = 0.5  # the share of the machine's memory that the runs in progress may take together


class Abandon(Exception):
    """Raised by a watch to end a task at once. Its finished runs are kept."""


@dataclass(frozen=True)
class Task:
    runs: np.ndarray  # rising
    memory_share: float  # of the machine; a run that needs more is given up, to be made among fewer workers
    room: int | None  # bytes of records; None for the default share of the worker's memory
    spool: Path | None


@dataclass(frozen=True)
class Outcome:
    records: Records
    seconds: float
    needs_memory: bool  # whether the run after the finished ones outgrew the task's share


def perform(job: Job, simulations: Simulations, task: Task, watch: Watch) -> Outcome:
    simulation = simulations.get(job, task.runs[0])
    records = Records(task.room, task.spool)
    start, seen, needs_memory = monotonic(), 0, False
    most_memory = math.inf
    if task.memory_share < 1:
        most_memory = used_memory() + task.memory_share * WORKERS_MEMORY * total_memory()

    def progress(finished: int, time: float, agents: int) -> None:
        nonlocal seen, needs_memory
        watch(finished, time, agents)
        just_begun, seen = finished > seen, finished  # so little of the current run is lost
        needs_memory = used_memory() > most_memory
        if needs_memory or (just_begun and monotonic() - start > TIME_LIMIT):
            raise Abandon

    seeds, values = job.design.seeds(task.runs), job.design.values(task.runs)
    with suppress(Abandon):
        simulation.run(job.spec, task.runs, seeds, values, records.add, progress)
    return Outcome(records, monotonic() - start, needs_memory)
