"""Where the records of finished runs go: to memory, or to a folder."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from time import monotonic

import numpy as np
import pandas as pd

from sbmlabm.batch import resuming
from sbmlabm.batch.checkpoints import Checkpoints
from sbmlabm.batch.job import Job
from sbmlabm.batch.records import Records, memory_for_records, too_many_records
from sbmlabm.batch.task import Disk
from sbmlabm.errors import Error
from sbmlabm.results.manifest import Manifest
from sbmlabm.results.storage import layout, reading, writing
from sbmlabm.results.storage.columns import Columns, LazyTables, joined, size_of, to_frame
from sbmlabm.results.storage.parts import NewPart, StoredPart

BLOCK_RUNS = 2**16
HOPELESS_RUNS = 8
# A part is stored after this share of the time so far, within these limits in seconds: few files, and little to lose.
PART_SHARE, PART_SECONDS = 0.25, (1, 600)


def _failed(runs: Columns) -> list[int]:
    return runs["run"][pd.notna(runs["error"])].tolist()


class Output(ABC):
    folder: Path | None = None  # where the runs are stored
    disk: Disk | None = None
    room: int | None = None  # how many more bytes of records it can take
    hopeless = False  # whether more runs are not worth making

    def __init__(self, manifest: Manifest, job: Job) -> None:
        self.manifest, self._design, self._model_file = manifest, job.design, job.spec.file
        self._source_tables = job.source_tables
        self.finished = 0
        self.failed: set[int] = set()

    def missing(self) -> Iterator[np.ndarray]:
        """The runs to make, a block at a time, so that memory does not grow with their number."""
        for first in range(0, self._design.size, BLOCK_RUNS):
            yield np.arange(first, min(first + BLOCK_RUNS, self._design.size))

    @abstractmethod
    def add(self, records: Records) -> None: ...

    @abstractmethod
    def tables(self) -> Mapping[str, pd.DataFrame]: ...

    def commit(self) -> None:  # noqa: B027
        """Makes what was added safe."""

    def commit_if_due(self) -> None:  # noqa: B027
        """The same, unless that was done too recently."""

    def finish(self) -> None:  # noqa: B027
        """Is told that the job has come to its end."""

    def _rows(self, records: Records) -> Iterator[tuple[str, Columns]]:
        for table, columns in records.drain():
            if table == "runs":
                self.failed.update(_failed(columns))
                columns = {**columns, **self._design.swept(columns["run"]), "error": self._portable(columns["error"])}
            yield table, columns

    def _portable(self, errors: np.ndarray) -> np.ndarray:
        """Messages with only the name of the model file, since its path is the user's own business."""
        if self._model_file is not None:
            for row in np.flatnonzero(pd.notna(errors)):
                errors[row] = errors[row].replace(self._model_file, Path(self._model_file).name)
        return errors


class InMemory(Output):
    room: int

    def __init__(self, manifest: Manifest, job: Job) -> None:
        super().__init__(manifest, job)
        self.room = memory_for_records()
        self._chunks: list[tuple[str, Columns]] = []

    def add(self, records: Records) -> None:
        rows = list(self._rows(records))
        self.room -= sum(size_of(columns) for _, columns in rows)
        if self.room < 0:
            raise too_many_records()
        self._chunks += rows
        self.finished += len(records.finished)
        # In a sweep the first runs share their values, so their failure says nothing of the rest.
        self.hopeless = not self.manifest.swept and self.failed.issuperset(range(HOPELESS_RUNS))

    def tables(self) -> Mapping[str, pd.DataFrame]:
        types = self.manifest.tables
        chunks = {table: [columns for name, columns in self._chunks if name == table] for table in types}
        source_tables = self._source_tables

        def make(table: str) -> pd.DataFrame:
            if table in source_tables:
                return source_tables[table]
            frame = to_frame(chunks[table], types[table])
            del chunks[table]
            return frame

        return LazyTables(types, make)


class InFolder(Output):
    """`folder` is `out`, or else the place of a result that is to replace the one in `out`."""

    folder: Path
    disk: Disk

    def __init__(self, manifest: Manifest, job: Job, out: Path, folder: Path, parts: list[StoredPart]) -> None:
        super().__init__(manifest, job)
        self._out, self.folder = out, folder
        checkpoints = Checkpoints(folder.absolute() / layout.CHECKPOINTS, str(manifest.checksum))
        self.disk = Disk(writing.pending(out.absolute()), checkpoints)
        self._stored = np.sort(joined([part.runs["run"] for part in parts], "int64"))
        self.finished, self.failed = len(self._stored), {run for part in parts for run in _failed(part.runs)}
        checkpoints.remove(self._stored)
        if self._source_tables and any(any(part.chunks(f"{layout.SOURCE}runs")) for part in parts):
            self._source_tables = {}
        self._part: NewPart | None = None
        self._runs_in_part: list[np.ndarray] = []
        self._start = self._committed = monotonic()

    def missing(self) -> Iterator[np.ndarray]:
        for block in super().missing():
            low, high = np.searchsorted(self._stored, [block[0], block[-1] + 1])
            yield np.delete(block, self._stored[low:high] - block[0])

    def add(self, records: Records) -> None:
        # While a part is being changed it is not ours to commit, so that a failure leaves no half of a run.
        part, self._part = self._part, None
        for table, columns in self._rows(records):
            part = part or NewPart(self.folder, self.manifest, self.disk.pending)
            part.add(table, columns)
        self._part = part
        self._runs_in_part.append(records.finished)
        self.finished += len(records.finished)

    def commit(self) -> None:
        part, self._part = self._part, None
        runs, self._runs_in_part = self._runs_in_part, []
        if part:
            for table, frame in self._source_tables.items():
                part.add(table, {name: frame[name].values for name in frame})
            part.commit()
            self._source_tables = {}
            self.disk.checkpoints.remove(joined(runs, "int64"))
            self._committed = monotonic()

    def commit_if_due(self) -> None:
        least, most = PART_SECONDS
        if monotonic() - self._committed > min(max(PART_SHARE * (self._committed - self._start), least), most):
            self.commit()

    def finish(self) -> None:
        if self.folder != self._out and len(self.failed) < self.finished:
            writing.replace(self._out)
            self.folder = self._out

    def tables(self) -> Mapping[str, pd.DataFrame]:
        return reading.load(self.folder)[0]


@contextmanager
def in_folder(manifest: Manifest, job: Job, out: Path, resume: bool, overwrite: bool) -> Iterator[InFolder]:
    with writing.claimed(out, overwrite) as occupied:
        if occupied and resume:
            folder = layout.latest_result(out)
            manifest, parts = resuming.resume(out, folder, manifest)
        elif occupied and not overwrite:
            raise Error(
                f"{out} already holds a result. Complete it with --resume, replace it with --overwrite "
                "(in Python, resume=True or overwrite=True), or choose another folder."
            )
        else:
            folder = out / layout.REPLACEMENT if occupied else out
            manifest, parts = writing.begin(out, manifest, folder), []
        yield InFolder(manifest, job, out, folder, parts)
