"""One part of a stored result: some whole runs, with a Parquet file for each table and the files' checksums.

The checksums of Parquet's own pages are written for other tools. They leave out the page headers and the footer, and
cannot tell a file from another result's, so a part has checksums of whole files too.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from sbmlabm.errors import Error
from sbmlabm.results.manifest import Manifest
from sbmlabm.results.storage import files, layout
from sbmlabm.results.storage.columns import ARROW_MEMORY, Columns, ColumnType, from_arrow, joined, size_of, to_arrow

ROW_GROUP_BYTES = 2 * 2**20


class DamagedPart(Error):
    """A file of a stored result is missing, or is not as it was written."""

    path: Path


class Part:
    def __init__(self, folder: Path, manifest: Manifest, number: int) -> None:
        self.number, self._folder, self._manifest = number, folder, manifest
        folders = layout.table_folders(folder, manifest.tables)
        self.paths = {table: path / layout.part_name(number) for table, path in folders.items()}
        self._checksums_path = layout.checksums_path(folder, number)

    def _name(self, table: str) -> str:
        return self.paths[table].relative_to(self._folder).as_posix()


class StoredPart(Part):
    @cached_property
    def runs(self) -> Columns:
        """The columns `run` and `error` of its table of runs."""
        chunks, types = list(self.chunks("runs")), self._manifest.tables["runs"]
        return {name: joined([chunk[name] for chunk in chunks], types[name]) for name in ("run", "error")}

    @cached_property
    def _checksums(self) -> dict[str, str]:
        with _reading(self._checksums_path):
            checksums = json.loads(self._checksums_path.read_bytes())
            if checksums[layout.MANIFEST] != self._manifest.checksum:
                raise ValueError("it is of another result")
            return {table: checksums[self._name(table)] for table in self.paths}

    def verify(self, table: str) -> None:
        with _reading(self.paths[table]):
            if self._manifest.format_version == 1:  # it has no checksums
                pq.read_metadata(self.paths[table])
            elif self._checksums[table] != files.file_checksum(self.paths[table]):
                raise ValueError("it does not match its checksum")

    def chunks(self, table: str, selected: np.ndarray | None = None) -> Iterator[Columns]:
        """The rows of a table, or those of the selected runs."""
        self.verify(table)
        with _reading(self.paths[table]), pq.ParquetFile(self.paths[table]) as file:
            for group in range(file.num_row_groups):
                if selected is None or _may_hold(file, group, selected):
                    rows = file.read_row_group(group)
                    if selected is not None:
                        rows = rows.filter(np.isin(rows["run"].to_numpy(), selected))
                    yield from_arrow(rows, self._manifest.tables[table])


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise Error(f"Cannot read {path}: {error.strerror}.") from None
    except MemoryError:
        raise
    except (OSError, ValueError, KeyError, TypeError, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or error
        damage = DamagedPart(
            f"{path} is missing or damaged ({cause}). Resuming the job makes its runs again: --resume, or resume=True."
        )
        damage.path = path
        raise damage from None


def _may_hold(file: pq.ParquetFile, group: int, selected: np.ndarray) -> bool:
    runs = file.metadata.row_group(group).column(file.schema_arrow.get_field_index("run")).statistics
    return runs is not None and bool(((selected >= runs.min) & (selected <= runs.max)).any())


def stored_parts(folder: Path, manifest: Manifest) -> list[StoredPart]:
    return [StoredPart(folder, manifest, number) for number in layout.part_numbers(folder)]


class NewPart(Part):
    """The next part of a result. Its rows wait in `pending`, and nobody sees them before `commit`."""

    def __init__(self, folder: Path, manifest: Manifest, pending: Path) -> None:
        super().__init__(folder, manifest, max(layout.part_numbers(folder), default=-1) + 1)
        self._pending = pending
        self._files = {
            table: _TableFile(pending / f"{index}-{layout.part_name(self.number)}", types)
            for index, (table, types) in enumerate(manifest.tables.items())
        }

    def add(self, table: str, columns: Columns) -> None:
        self._files[table].add(columns)

    def commit(self) -> None:
        checksums = {layout.MANIFEST: self._manifest.checksum}
        for table, file in self._files.items():
            file.close()
            checksums[self._name(table)] = files.file_checksum(file.path)
        draft = self._pending / self._checksums_path.name
        draft.write_text(json.dumps(checksums, indent=1))
        files.move(draft, self._checksums_path)
        for table in sorted(self._files, key=lambda table: table == "runs"):
            files.move(self._files[table].path, self.paths[table])


class _TableFile:
    def __init__(self, path: Path, types: Mapping[str, ColumnType]) -> None:
        self.path, self._types = path, types
        self._chunks: list[Columns] = []
        self._bytes = 0
        self._writer: pq.ParquetWriter | None = None

    def add(self, columns: Columns) -> None:
        self._chunks.append(columns)
        self._bytes += size_of(columns)
        if self._bytes >= ROW_GROUP_BYTES:
            self._write()

    def close(self) -> None:
        self._write().close()

    def _write(self) -> pq.ParquetWriter:
        rows = to_arrow(self._chunks, self._types)
        if self._writer is None:
            repetitive = [name for name, dtype in self._types.items() if dtype != "float64" or name == "time"]
            self._writer = pq.ParquetWriter(
                self.path, rows.schema, use_dictionary=repetitive, write_page_checksum=True, memory_pool=ARROW_MEMORY
            )
        if len(rows):
            self._writer.write_table(rows)
        self._chunks, self._bytes = [], 0
        return self._writer
