"""Tables as CSV files in which no text is a formula."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from sbmlabm.errors import Error
from sbmlabm.results.storage.layout import kept_apart
from sbmlabm.results.tables import without_hidden

_FORMULA_STARTS = ("=", "+", "-", "@")


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS) else cell


def _write(table: pd.DataFrame, path: Path) -> None:
    texts = {name: table[name].map(_inert, na_action="ignore") for name in table.select_dtypes(exclude="number")}
    arrays = [pa.array(texts.get(name, table[name])) for name in table.columns]
    # Arrow quotes all text, so a spreadsheet that splits on `;` cannot cut a formula out of the middle of it.
    csv.write_csv(pa.table(arrays, [_inert(name) for name in table.columns]), path)


def write_csv(tables: Mapping[str, pd.DataFrame], folder: Path, overwrite: bool) -> list[Path]:
    stems = kept_apart({name: quote(name.replace("/", "_", 1), safe="") for name in tables})
    paths = {name: folder / f"{stem}.csv" for name, stem in stems.items()}
    if not overwrite and (taken := [path for path in paths.values() if path.exists()]):
        raise Error(f"{taken[0]} exists. Choose another folder, or replace the files with overwrite=True.")
    folder.mkdir(parents=True, exist_ok=True)
    for name, path in paths.items():
        _write(without_hidden(tables[name]), path)
    return list(paths.values())
