"""Tables of numbers, for founders, sweeps and curves, from CSV, Excel, Parquet or pandas."""

import io
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sbmlabm import limits
from sbmlabm.errors import ModelError
from sbmlabm.expressions.syntax import DOTTED_NAME
from sbmlabm.files import as_text, format_suffix, open_file, read_content
from sbmlabm.spec.csvfile import read_csv
from sbmlabm.spec.grids import ONE_HEADER
from sbmlabm.spec.values import shown
from sbmlabm.spec.workbooks import read_workbook

T = TypeVar("T")
_UNNAMED = r"|Unnamed: [0-9]+(\.[0-9]+)?"  # how pandas and R write row numbers, and how pandas reads them back
_TIME = re.compile(r"(t|(?i:time))( *[(\[].*)?")  # with or without a unit


def read_table(table: Any) -> dict[str, NDArray[np.float64]]:
    return _read(table, _columns)


def read_pairs(table: Any) -> pd.DataFrame:
    """Two columns of numbers, under any names. The index counts the rows or lines, and is named for which."""
    return _read(table, _pairs)


def read_labelled(table: Any, take: Callable[[pd.DataFrame, str], T]) -> T:
    """A table that may hold nothing but text. `take` gets its cells, and what their index counts."""
    return _read(table, take, labelled=True)


def read_placed_table(table: Any, site_numbers: Callable[[pd.Series, str], Any]) -> dict[str, NDArray[np.float64]]:
    """As `read_table`, but a column `site` can hold labels."""

    def take(frame: pd.DataFrame, unit: str) -> dict[str, NDArray[np.float64]]:
        placed = (
            {"site": site_numbers(frame["site"], f"Column 'site', {unit}")} if list(frame).count("site") == 1 else {}
        )
        return _columns(frame.assign(**placed), unit)

    return read_labelled(table, take)


def _read(table: Any, take: Callable[[pd.DataFrame, str], T], labelled: bool = False) -> T:
    if isinstance(table, pd.DataFrame):
        return take(_with_index(table, labelled), "row")
    if not isinstance(table, str | os.PathLike):
        raise ModelError(f"Expected a CSV, Excel or Parquet file, or a pandas DataFrame, found {shown(table)}.")
    path = Path(table)
    with open_file(path) as file:
        try:
            return take(*_read_file(file, path, labelled))
        except ModelError as error:
            raise ModelError(f"{path.name}: {error}") from None


def _read_file(file: BinaryIO, path: Path, labelled: bool) -> tuple[pd.DataFrame, str]:
    """The cells, and what their index counts."""
    suffix = format_suffix(path)
    if suffix in (".xls", ".ods", ".numbers"):
        raise ModelError("This kind of spreadsheet cannot be read. Save it as xlsx or CSV.")
    content = read_content(file, limits.TABLE_BYTES)
    if suffix in (".xlsx", ".xlsm"):
        return read_workbook(io.BytesIO(content), labelled), "row"
    if suffix in (".parquet", ".pq"):
        return _read_parquet(io.BytesIO(content), labelled), "row"
    return read_csv(as_text(content), labelled), "line"


def _read_parquet(file: BinaryIO, labelled: bool) -> pd.DataFrame:
    import pyarrow.parquet

    try:
        parquet = pyarrow.parquet.ParquetFile(file)
        limits.TABLE_VALUES.check(parquet.metadata.num_rows * parquet.metadata.num_columns)
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        limits.TABLE_BYTES.check(sum(group.total_byte_size for group in groups))
        frame = _with_index(parquet.read().to_pandas(), labelled)
    except (pyarrow.ArrowException, OSError) as error:
        raise ModelError(f"This is not a readable Parquet file: {error}") from None
    return frame.set_axis(range(1, len(frame) + 1))


def _with_index(frame: pd.DataFrame, labelled: bool) -> pd.DataFrame:
    """An index of numbers that has a name is a column like the others. Row numbers and labels set nothing."""
    levels = {name: frame.index.get_level_values(i) for i, name in enumerate(frame.index.names) if name is not None}
    levels = {name: x for name, x in levels.items() if x.dtype.kind in "biuf" or (labelled and name == "site")}
    columns = {name: x.array for name, x in levels.items() if name not in frame.columns}
    return pd.concat([pd.DataFrame(columns, index=frame.index), frame], axis=1) if columns else frame


def holds_row_numbers(name: str, cells: pd.Series) -> bool:
    return bool(re.fullmatch(_UNNAMED, name) and cells.astype(str).str.fullmatch(r"[0-9]+").all())


def _pairs(frame: pd.DataFrame, unit: str) -> pd.DataFrame:
    columns = [(str(label).strip(), cells) for label, cells in frame.items()]
    if len(columns) > 2 and holds_row_numbers(*columns[0]):
        del columns[0]
    if len(columns) != 2:
        found = shown([name for name, _ in columns])
        raise ModelError(f"A curve's table has two columns, the argument and then the value. This one has {found}.")
    if [bool(_TIME.fullmatch(name)) for name, _ in columns] == [False, True]:
        raise ModelError(
            f"A curve's argument is in the first column, and {columns[1][0]!r} is the second. Swap the columns, "
            "or rename that one if it really is the value."
        )
    values = [numbers_in(cells, f"Column {name!r}, {unit}") for name, cells in columns]
    return pd.DataFrame(np.column_stack(values), pd.Index(frame.index.to_flat_index(), name=unit))


def _columns(frame: pd.DataFrame, unit: str) -> dict[str, NDArray[np.float64]]:
    limits.TABLE_VALUES.check(frame.size)
    columns = {}
    for label, cells in frame.items():
        name = str(label).strip()
        if holds_row_numbers(name, cells):
            continue
        if not re.fullmatch(DOTTED_NAME, name):
            raise ModelError(_not_an_id(name, cells))
        if name in columns:
            raise ModelError(f"There are two columns named {name!r}.")
        columns[name] = numbers_in(cells, f"Column {name!r}, {unit}")
    if not columns:
        raise ModelError("The table has no columns. It needs one for each id that it sets.")
    return columns


def _not_an_id(name: str, cells: pd.Series) -> str:
    if re.fullmatch(_UNNAMED, name):
        return f"The column that starts with {shown(cells.tolist()[0])} has no name. Name it by an id, or remove it."
    return (
        f"The column {name!r} is not named by an id, such as `X` or `X.amount`. "
        f"Rename it, without a unit: its values must be in the model's own units. {ONE_HEADER}"
    )


def numbers_in(cells: pd.Series, place: str) -> NDArray[np.float64]:
    if cells.dtype.kind in "mMc":
        raise ModelError(f"{place} 1: expected numbers, found {cells.dtype}.")
    try:
        values = cells.to_numpy(np.float64, na_value=np.nan, copy=True)
    except (TypeError, ValueError):
        values = np.array([_number_or_nan(cell) for cell in cells])
    if (bad := np.flatnonzero(~np.isfinite(values))).size:
        cell = cells.iloc[bad[0] : bad[0] + 1].tolist()[0]
        found = "an empty cell" if isinstance(cell, str) and not cell else shown(cell)
        notes = " Every column is read, so remove those that hold labels or notes." * (bad.size == len(cells))
        raise ModelError(f"{place} {cells.index[bad[0]]}: expected a finite number, found {found}.{notes}")
    return values


def _number_or_nan(cell: Any) -> float:
    try:
        return float(cell)
    except (TypeError, ValueError):
        return {"true": 1.0, "false": 0.0}.get(str(cell).lower(), np.nan)
