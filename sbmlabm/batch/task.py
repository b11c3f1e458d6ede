"""A task: some runs of a job, made in one go by one process."""

import math
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from sbmlabm.batch.checkpoints import Checkpoints
from sbmlabm.batch.job import Job, Simulations
from sbmlabm.batch.records import Records
from sbmlabm.batch.spools import Spool
from sbmlabm.machine import total_memory, used_memory

if TYPE_CHECKING:
    from sbmlabm.simulation.starts import Starts

# Is told the finished runs, and the time and agents of the current one. Says whether the task is to stop.
Watch = Callable[[int, float, int], bool]

TIME_LIMIT = 1.5  # seconds; past it, the runs not yet begun are handed back, so that they are shared out anew
WORKERS_MEMORY = 0.5  # the share of the machine's memory that the runs in progress may take together
CHECKPOINT_SECONDS = (60, 540)  # between a run's checkpoints: the least, and the most however long saving takes
CHECKPOINT_SHARE = 0.01  # of the time, for saving
PAUSE_SECONDS = 2  # how long a run that is to stop may take to reach a state that can be saved


@dataclass(frozen=True)
class Disk:
    """The places in a result's folder that workers on its machine write to."""

    pending: Path
    checkpoints: Checkpoints


@dataclass(frozen=True)
class Task:
    runs: np.ndarray  # rising
    memory_share: float  # of the machine; a run that needs more is handed back, to go on among fewer workers
    room: int | None  # bytes of records; None for the default share of the worker's memory
    disk: Disk | None
    starts: "Starts | None" = None  # what its runs go on from
    threads: int = 1  # for each of its runs


@dataclass(frozen=True)
class Outcome:
    records: Records  # of the task's first runs; the others are handed back
    seconds: float
    needs_memory: bool = False  # whether the first of those outgrew the task's share


def perform(job: Job, simulations: Simulations, task: Task, watch: Watch) -> Outcome:
    """A run that has a checkpoint goes on from there, alone."""
    saved = task.disk.checkpoints.runs() if task.disk else []
    place = min(np.flatnonzero(np.isin(task.runs, saved)), default=len(task.runs))
    if place:
        spool = Spool(task.disk.pending / f"{uuid.uuid4().hex}.rows") if task.disk else None
        return _Performance(job, simulations, task, watch, task.runs[:place], spool).make()
    return _go_on(job, simulations, task, watch)


def _go_on(job: Job, simulations: Simulations, task: Task, watch: Watch) -> Outcome:
    from sbmlabm.simulation.memory import ForeignState

    assert task.disk
    checkpoints, run = task.disk.checkpoints, int(task.runs[0])
    if (rows := checkpoints.rows(run)) is None:
        checkpoints.give_up(run, "is damaged")
    else:
        with suppress(ForeignState), checkpoints.state(run) as state:
            return _Performance(job, simulations, task, watch, task.runs[:1], rows).make(state)
        checkpoints.give_up(run, "is of another build of sbmlabm")
    return perform(job, simulations, task, watch)


class _Stop(Exception):
    """Ends a task at once. Its finished runs are kept."""


class _Performance:
    """Follows a task's runs as the engine makes them, and decides when to save the current one and when to stop."""

    def __init__(
        self, job: Job, simulations: Simulations, task: Task, watch: Watch, runs: np.ndarray, spool: Spool | None
    ) -> None:
        self._job, self._watch, self._runs, self._starts = job, watch, runs, task.starts
        self._simulation = simulations.get(job, runs[0])
        self._records = Records(runs[0], task.room, spool)
        self._checkpoints = task.disk.checkpoints if task.disk else None
        self._threads = task.threads
        self._start, self._finished = monotonic(), 0
        self._save_at, self._stop_by = self._start + CHECKPOINT_SECONDS[0], math.inf
        self._saved_run: int | None = None
        self._state: BinaryIO | None = None
        self._most_memory, self._needs_memory = math.inf, False
        if task.memory_share < 1:
            self._most_memory = used_memory() + task.memory_share * WORKERS_MEMORY * total_memory()

    def make(self, state: BinaryIO | None = None) -> Outcome:
        self._state = state
        spec, design, runs = self._job.spec, self._job.design, self._runs
        with suppress(_Stop):
            self._simulation.run(
                spec,
                runs,
                design.seeds(runs),
                design.values(runs),
                self._records.add,
                self._progress,
                checkpoints=self if self._checkpoints else None,
                saved=state,
                threads=self._threads,
                starts=self._starts,
            )
        return Outcome(self._records, monotonic() - self._start, self._needs_memory)

    def _progress(self, finished: int, time: float, agents: int) -> None:
        unwanted = self._watch(finished, time, agents)
        just_begun, self._finished = finished > self._finished, finished  # so little of the current run is lost
        if just_begun and monotonic() - self._start > TIME_LIMIT:
            raise _Stop
        self._needs_memory |= used_memory() > self._most_memory
        if unwanted or self._needs_memory:
            self._stop_by = min(self._stop_by, monotonic() + (PAUSE_SECONDS if self._checkpoints else 0))
        if monotonic() >= self._stop_by:
            raise _Stop

    def due(self) -> bool:
        return self._stop_by < math.inf or monotonic() >= self._save_at

    def keep(self, run: int, save: Callable[[BinaryIO], None]) -> None:
        assert self._checkpoints
        if self._saved_run not in (None, run):  # the spool belongs to the checkpoint of a run that has just finished
            raise _Stop
        if self._state:  # Windows cannot replace an open file
            self._state.close()
        began, self._saved_run = monotonic(), run
        self._checkpoints.save(run, save, self._records.spooled())
        if self._stop_by < math.inf:
            raise _Stop
        least, most = CHECKPOINT_SECONDS
        self._save_at = monotonic() + min(max((monotonic() - began) / CHECKPOINT_SHARE, least), most)
