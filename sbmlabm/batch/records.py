"""The rows that some runs have recorded, on their way from a simulation to a result."""

import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd

from sbmlabm.batch.spools import Chunk, Spool
from sbmlabm.errors import OutOfMemory
from sbmlabm.machine import total_memory
from sbmlabm.results.storage.columns import Columns, size_of

MEMORY_SHARE = 0.25  # making a table of the records takes as much again
SPOOL_BYTES = 16 * 2**20


def memory_for_records() -> int:
    return int(MEMORY_SHARE * total_memory())


def too_many_records() -> OutOfMemory:
    return OutOfMemory(
        f"The records need more than {MEMORY_SHARE:.0%} of this machine's memory. Stream them to disk with "
        "simulate(out=FOLDER), or record less."
    )


def of_failed_run(run: int, seed: int, time: float, error: str) -> "Records":
    """For a run of which nothing came back."""
    from sbmlabm.simulation.tables import RUN_COLUMNS

    records, row = Records(run), {"run": run, "seed": seed, "end_time": time, "stopped": "failed", "error": error}
    records.add("runs", {name: pd.Series([row[name]], dtype=dtype).values for name, dtype in RUN_COLUMNS.items()})
    return records


class Records:
    """Holds rows in memory, up to `room` bytes, or moves them to a spool as they pile up."""

    def __init__(self, first_run: int, room: int | None = None, spool: Spool | None = None) -> None:
        self._first_run, self._room, self._spool = first_run, memory_for_records() if room is None else room, spool
        self._held: list[Chunk] = []
        self._bytes = 0
        self._finished_chunks = 0  # any later ones are of the unfinished run alone
        self.finished = np.empty(0, np.int64)

    def add(self, table: str, columns: Columns) -> None:
        self._held.append((table, columns))
        self._bytes += size_of(columns)
        if table == "runs":
            self.finished = np.concatenate([self.finished, columns["run"]])
            self._finished_chunks = len(self._held) + (self._spool.chunks if self._spool else 0)
        if self._spool and self._bytes > SPOOL_BYTES:
            self.spooled()
        if self._bytes > self._room:
            raise too_many_records()

    def spooled(self) -> Spool:
        """The spool, with every row so far in it."""
        assert self._spool
        self._spool.append(self._held)
        self._held, self._bytes = [], 0
        return self._spool

    def drain(self) -> Iterator[Chunk]:
        """The rows of the finished runs, in the order in which they came."""
        last = self.finished.max(initial=-1)  # runs are made in rising order
        spooled = self._spool.read(min(self._spool.chunks, self._finished_chunks)) if self._spool else ()
        for table, columns in itertools.chain(spooled, self._held):
            keep = (self._first_run <= columns["run"]) & (columns["run"] <= last)
            if keep.any():
                yield table, columns if keep.all() else {name: column[keep] for name, column in columns.items()}
        if self._spool:
            self._spool.discard()
