"""Reads a result's folder, a table at a time."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from sbmlabm.errors import Error
from sbmlabm.results.manifest import Manifest
from sbmlabm.results.storage import layout
from sbmlabm.results.storage.columns import Columns, ColumnType, LazyTables, joined, to_frame


def load(folder: Path, runs: int | Iterable[int] | None = None) -> tuple[Mapping[str, pd.DataFrame], Manifest]:
    """The runs that are stored now, or those of them in `runs`. No table is read before it is used."""
    folder = Path(folder).absolute()
    manifest = layout.read_manifest(folder)
    folders, parts = layout.table_folders(folder, manifest.tables), layout.parts(folder)
    selected = None if runs is None else _selection(folder, runs)
    written = _written(folder)

    def read(table: str) -> pd.DataFrame:
        if _written(folder) != written:
            raise Error(f"{folder} has been moved or overwritten since it was opened. Open it again.")
        types = manifest.tables[table]
        return to_frame([chunk for part in parts for chunk in _chunks(folders[table] / part, types, selected)], types)

    return LazyTables(manifest.tables, read), manifest


def stored_runs(folder: Path) -> Columns:
    """The columns `run` and `error` of the table of runs."""
    types = {"run": "int64", "error": "object"}
    chunks = [chunk for part in layout.parts(folder) for chunk in _chunks(folder / "runs" / part, types, None)]
    return {name: joined([chunk[name] for chunk in chunks], dtype) for name, dtype in types.items()}


def count_rows(table_folder: Path) -> int:
    return sum(pq.read_metadata(path).num_rows for path in table_folder.glob(layout.PARTS))


def _written(folder: Path) -> int | None:
    path = folder / layout.MANIFEST
    return path.stat().st_mtime_ns if path.exists() else None


def _selection(folder: Path, runs: int | Iterable[int]) -> np.ndarray:
    selected = np.array(list(runs) if isinstance(runs, Iterable) else [runs])
    if selected.size and selected.dtype.kind not in "iu":
        raise Error(f"`runs` takes run numbers, such as [0, 3] or range(10), but got {selected.flat[0].item()!r}.")
    stored = stored_runs(folder)["run"]
    absent = np.setdiff1d(selected, stored)
    if absent.size:
        raise Error(f"{folder} has no run {absent[0]}. It holds {len(stored)} runs, numbered from 0.")
    return np.unique(selected)


def _chunks(path: Path, types: Mapping[str, ColumnType], selected: np.ndarray | None) -> Iterator[Columns]:
    try:
        with pq.ParquetFile(path) as file:
            for group in range(file.num_row_groups):
                if selected is None or _may_hold(file, group, selected):
                    rows = file.read_row_group(group)
                    if selected is not None:
                        rows = rows.filter(np.isin(rows["run"].to_numpy(), selected))
                    yield {name: _column(rows[name], dtype) for name, dtype in types.items()}
    except (OSError, pa.ArrowInvalid) as error:
        raise Error(f"{path} is missing or damaged: {error}") from None


def _may_hold(file: pq.ParquetFile, group: int, selected: np.ndarray) -> bool:
    runs = file.metadata.row_group(group).column(file.schema_arrow.get_field_index("run")).statistics
    return runs is not None and bool(((selected >= runs.min) & (selected <= runs.max)).any())


def _column(values: pa.ChunkedArray, dtype: ColumnType) -> np.ndarray | pd.Categorical:
    if isinstance(dtype, list):
        return values.to_pandas().array.set_categories(dtype)
    return values.to_numpy()
