"""Runs that were saved in mid-course: for each, the engine's state and the rows recorded so far."""

import json
import os
import warnings
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from sbmlabm.batch.spools import Spool
from sbmlabm.results.storage import files

_SEALED = 0x2144DF1C  # the CRC-32 of any bytes that end with their own, lowest byte first


@dataclass(frozen=True)
class Checkpoints:
    """A run has two files. That of its rows only grows, and that of its state says how much of it is meant."""

    folder: Path
    job: str  # the checksum of the manifest

    def runs(self) -> list[int]:
        return sorted(int(path.stem) for path in self.folder.glob("*.state") if path.stem.isdecimal())

    def save(self, run: int, write_state: Callable[[BinaryIO], None], rows: Spool) -> None:
        """Takes the spool's file over. The run's earlier checkpoint holds until this one is whole."""
        files.move(rows.path, self._path(run, "rows"))
        rows.path, rows.kept = self._path(run, "rows"), True
        draft = self._path(run, "draft")
        try:
            with draft.open("wb") as file:
                file.write(json.dumps([self.job, run, rows.chunks, rows.size, rows.crc]).encode() + b"\n")
                write_state(file)
                file.flush()
                file.write(_crc(draft).to_bytes(4, "little"))
            files.move(draft, self._path(run, "state"))
        finally:
            draft.unlink(missing_ok=True)

    def rows(self, run: int) -> Spool | None:
        """What the run had recorded when it was saved. None if its checkpoint is damaged."""
        with suppress(FileNotFoundError):
            if _crc(self._path(run, "state")) == _SEALED:
                with self._path(run, "state").open("rb") as file:
                    job, saved_run, chunks, size, crc = json.loads(file.readline())
                if (job, saved_run) == (self.job, run) and not (path := self._path(run, "rows")).is_symlink():
                    os.truncate(path, size)
                    return Spool(path, chunks, size, crc, kept=True) if _crc(path) == crc else None
        return None

    @contextmanager
    def state(self, run: int) -> Iterator[BinaryIO]:
        with self._path(run, "state").open("rb") as file:
            file.readline()
            yield file

    def give_up(self, run: int, cause: str) -> None:
        warnings.warn(f"The checkpoint of run {run} {cause}, so that run starts again.", stacklevel=2)
        self.remove([run])

    def remove(self, runs: Container[int]) -> None:
        for path in sorted(self.folder.glob("*.*"), reverse=True):  # a state goes before its rows
            if path.stem.isdecimal() and int(path.stem) in runs:
                path.unlink(missing_ok=True)

    def _path(self, run: int, suffix: str) -> Path:
        return self.folder / f"{run}.{suffix}"


def _crc(path: Path) -> int:
    return int(files.file_checksum(path), 16)
