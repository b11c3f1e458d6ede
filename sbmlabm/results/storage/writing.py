"""Writes a result's folder, so that it holds only whole runs whenever the process dies."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from sbmlabm.errors import Error
from sbmlabm.results.manifest import Manifest
from sbmlabm.results.storage import layout
from sbmlabm.results.storage.columns import Columns, ColumnType, column_type, joined, size_of

ROW_GROUP_BYTES = 2 * 2**20
_POOL = pa.system_memory_pool()  # Arrow's own holds on to 50 MB that it has freed


def save(tables: Mapping[str, pd.DataFrame], manifest: Manifest, folder: Path, overwrite: bool = False) -> None:
    frames = dict(tables)  # first, since they may come from the folder that is overwritten
    types = {table: {name: column_type(frame[name].dtype) for name in frame} for table, frame in frames.items()}
    manifest = manifest.model_copy(update={"tables": types})
    with claimed(Path(folder), overwrite) as occupied:
        if occupied and not overwrite:
            raise Error(f"{folder} already holds a result. Choose another folder, or pass overwrite=True.")
        begin(Path(folder), manifest)
        part = Part(Path(folder), manifest)
        for table, frame in frames.items():
            part.add(table, {name: frame[name].values for name in frame})
        part.commit()


@contextmanager
def claimed(folder: Path, overwrite: bool) -> Iterator[bool]:
    """Locks the folder, and tells whether it holds a result. The system frees the lock when a process dies."""
    from filelock import FileLock, Timeout

    try:
        folder.mkdir(parents=True, exist_ok=True)
        others = sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))
        if others and layout.MANIFEST not in others and not overwrite:
            raise Error(f"{folder} is not empty: it holds {others[0]!r}. Choose a new folder for the result.")
        with FileLock(folder / layout.LOCK, timeout=0):
            shutil.rmtree(folder / layout.PENDING, ignore_errors=True)
            (folder / layout.PENDING).mkdir()
            try:
                yield (folder / layout.MANIFEST).exists()
            finally:
                shutil.rmtree(folder / layout.PENDING, ignore_errors=True)
    except Timeout:
        raise Error(f"Another job is writing to {folder}. Wait for it, or choose another folder.") from None
    except OSError as error:
        raise Error(f"Cannot write to {folder}: {os.strerror(error.errno) if error.errno else error}.") from error


def begin(folder: Path, manifest: Manifest) -> None:
    """Starts a result with no runs. Of what the folder held, only an earlier result's own files are removed."""
    earlier = layout.read_manifest(folder).tables if (folder / layout.MANIFEST).exists() else {}
    pending = folder / layout.PENDING / layout.MANIFEST
    pending.write_text(manifest.model_dump_json(indent=1), encoding="utf-8")
    _sync(pending)
    for part in layout.parts(folder):
        (folder / "runs" / part).unlink()
    for tables in (earlier, manifest.tables):
        remove_unfinished_parts(folder, tables)
    for table_folder in layout.table_folders(folder, earlier).values():
        with suppress(OSError):  # it holds other files
            os.removedirs(table_folder)
    if earlier:
        (folder / layout.REPORT).unlink(missing_ok=True)
    pending.replace(folder / layout.MANIFEST)
    _sync(folder)


def remove_unfinished_parts(folder: Path, tables: Mapping[str, object]) -> None:
    whole = set(layout.parts(folder))
    for table_folder in layout.table_folders(folder, tables).values():
        for path in table_folder.glob(layout.PARTS):
            if path.name not in whole:
                path.unlink()


class Part:
    """The next part of a claimed folder. Nobody sees its rows before `commit`."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self._name = layout.part_name(max(map(layout.part_number, layout.parts(folder)), default=-1) + 1)
        self._folders = layout.table_folders(folder, manifest.tables)
        self._files = {
            table: _TableFile(folder / layout.PENDING / f"{index}-{self._name}", types)
            for index, (table, types) in enumerate(manifest.tables.items())
        }

    def add(self, table: str, columns: Columns) -> None:
        self._files[table].add(columns)

    def commit(self) -> None:
        for file in self._files.values():
            file.close()
        for table in sorted(self._files, key=lambda table: table == "runs"):
            self._folders[table].mkdir(parents=True, exist_ok=True)
            self._files[table].path.replace(self._folders[table] / self._name)
            _sync(self._folders[table])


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
        _sync(self.path)

    def _write(self) -> pq.ParquetWriter:
        rows = pa.table({name: self._array(name, dtype) for name, dtype in self._types.items()})
        if self._writer is None:
            repetitive = [name for name, dtype in self._types.items() if dtype != "float64" or name == "time"]
            self._writer = pq.ParquetWriter(self.path, rows.schema, use_dictionary=repetitive, memory_pool=_POOL)
        if len(rows):
            self._writer.write_table(rows)
        self._chunks, self._bytes = [], 0
        return self._writer

    def _array(self, name: str, dtype: ColumnType) -> pa.Array:
        values = joined([chunk[name] for chunk in self._chunks], dtype)
        if isinstance(dtype, list):
            codes = pa.array(values.codes.astype("int32"), mask=values.codes < 0, memory_pool=_POOL)
            return pa.DictionaryArray.from_arrays(codes, pa.array(dtype, pa.string()))
        if dtype == "object":
            return pa.array(values, pa.string(), from_pandas=True, memory_pool=_POOL)
        return pa.array(values, memory_pool=_POOL)


def _sync(path: Path) -> None:
    """Makes a file, or a folder's list of files, survive a power cut."""
    if path.is_dir() and os.name == "nt":
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
