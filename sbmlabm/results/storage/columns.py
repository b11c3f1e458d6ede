"""Rows as plain columns, and the one way in which they become a table, from memory or from disk."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

Columns = Mapping[str, Any]  # NumPy arrays, or pandas.Categorical for text of a few known values
ColumnType = str | list[str]  # the name of a NumPy dtype, or the categories

ARROW_MEMORY = pa.system_memory_pool()  # Arrow's own holds on to 50 MB that it has freed


def column_type(dtype: Any) -> ColumnType:
    return dtype.categories.tolist() if isinstance(dtype, pd.CategoricalDtype) else _name_of(dtype)


@cache
def _name_of(dtype: Any) -> str:
    return dtype.name if isinstance(dtype, np.dtype) else "object"


def size_of(columns: Columns) -> int:
    return sum(column.nbytes for column in columns.values())


def joined(pieces: Sequence[Any], dtype: ColumnType) -> Any:
    if isinstance(dtype, list):
        codes = np.concatenate([np.empty(0, np.int8), *(piece.codes for piece in pieces)])
        return pd.Categorical.from_codes(codes, dtype)
    pieces = list(map(np.asarray, pieces))  # pandas keeps text in arrays of its own
    if len(pieces) == 1 and pieces[0].flags.writeable:
        return pieces[0].astype(dtype, copy=False)
    return np.concatenate([np.empty(0, dtype), *pieces])


def to_arrow(chunks: Sequence[Columns], types: Mapping[str, ColumnType]) -> pa.Table:
    return pa.table({name: _array(joined([chunk[name] for chunk in chunks], of), of) for name, of in types.items()})


def _array(values: Any, dtype: ColumnType) -> pa.Array:
    if isinstance(dtype, list):
        codes = pa.array(values.codes.astype("int32"), mask=values.codes < 0, memory_pool=ARROW_MEMORY)
        return pa.DictionaryArray.from_arrays(codes, pa.array(dtype, pa.string()))
    if dtype == "object":
        return pa.array(values, pa.string(), from_pandas=True, memory_pool=ARROW_MEMORY)
    return pa.array(values, memory_pool=ARROW_MEMORY)


def from_arrow(rows: pa.Table, types: Mapping[str, ColumnType]) -> Columns:
    return {
        name: rows[name].to_pandas().array.set_categories(dtype) if isinstance(dtype, list) else rows[name].to_numpy()
        for name, dtype in types.items()
    }


def to_frame(chunks: Sequence[Columns], types: Mapping[str, ColumnType]) -> pd.DataFrame:
    """The rows in order of run, whichever worker finished first."""
    runs = joined([chunk["run"] for chunk in chunks], types["run"])
    order = slice(None) if (runs[:-1] <= runs[1:]).all() else np.argsort(runs, kind="stable")
    columns = {name: joined([chunk[name] for chunk in chunks], dtype)[order] for name, dtype in types.items()}
    texts = {name: pd.Series(columns[name], dtype=object) for name, dtype in types.items() if dtype == "object"}
    return pd.DataFrame(columns | texts, copy=False)


class LazyTables(Mapping[str, pd.DataFrame]):
    """Tables that are each made when first asked for."""

    def __init__(self, names: Iterable[str], make: Callable[[str], pd.DataFrame]) -> None:
        self._tables: dict[str, pd.DataFrame | None] = dict.fromkeys(names)
        self._make = make

    def __getitem__(self, name: str) -> pd.DataFrame:
        table = self._tables[name]
        if table is None:
            table = self._tables[name] = self._make(name)
        return table

    def __contains__(self, name: object) -> bool:
        return name in self._tables

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)
