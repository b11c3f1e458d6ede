"""Reads a result's folder, a table at a time."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from sbmlabm.errors import Error
from sbmlabm.results.manifest import Manifest
from sbmlabm.results.storage import layout
from sbmlabm.results.storage.columns import LazyTables, joined, to_frame
from sbmlabm.results.storage.manifests import read_manifest
from sbmlabm.results.storage.parts import StoredPart, stored_parts


def load(folder: Path, runs: int | Iterable[int] | None = None) -> tuple[Mapping[str, pd.DataFrame], Manifest]:
    """The runs that are stored now, or those of them in `runs`. No table is read before it is used."""
    folder = Path(folder).absolute()
    manifest, written = read_manifest(folder), _written(folder)
    parts = stored_parts(folder, manifest)
    selected = None if runs is None else _selection(folder, parts, runs)
    holding = [part for part in parts if selected is None or np.isin(part.runs["run"], selected).any()]

    def read(table: str) -> pd.DataFrame:
        if _written(folder) != written:
            raise Error(f"{folder} has been moved or overwritten since it was opened. Open it again.")
        among, rows = (parts, None) if table.startswith(layout.SOURCE) else (holding, selected)
        return to_frame([chunk for part in among for chunk in part.chunks(table, rows)], manifest.tables[table])

    return LazyTables(manifest.tables, read), manifest


def count_rows(table_folder: Path) -> int:
    return sum(pq.read_metadata(path).num_rows for path in table_folder.glob(f"{layout.PARTS}.parquet"))


def _written(folder: Path) -> int | None:
    path = folder / layout.MANIFEST
    return path.stat().st_mtime_ns if path.exists() else None


def _selection(folder: Path, parts: list[StoredPart], runs: int | Iterable[int]) -> np.ndarray:
    selected = np.array(list(runs) if isinstance(runs, Iterable) else [runs])
    if selected.size and selected.dtype.kind not in "iu":
        raise Error(f"`runs` takes run numbers, such as [0, 3] or range(10), but got {selected.flat[0].item()!r}.")
    stored = joined([part.runs["run"] for part in parts], "int64")
    absent = np.setdiff1d(selected, stored)
    if absent.size:
        raise Error(f"{folder} has no run {absent[0]}. It holds {len(stored)} runs, numbered from 0.")
    return np.unique(selected)
