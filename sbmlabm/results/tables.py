"""Look-up of tables and columns, with errors that say what to record."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pandas as pd

from sbmlabm.errors import Error, suggestion
from sbmlabm.lineage_columns import HIDDEN

ROW_LABELS = ("run", "time", "agent")
_AGENT_BITS = 36


class NotRecordedError(Error, KeyError):
    """The result does not hold what was asked for."""

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would put it in quotes


def how_to_record(key: str, owner: str, entry: str = "...") -> str:
    return f"Add `{key}: {{{owner}: [{entry}]}}` to the model's `record` and simulate again."


def check_name(name: str, declared: list[str], thing: str) -> None:
    if name not in declared:
        raise NotRecordedError(f"The model has no {thing} {name!r}.{suggestion(str(name), declared)}")


def entries(table: pd.DataFrame) -> list[str]:
    """The columns that hold recorded values."""
    return [name for name in table.columns if name not in ROW_LABELS]


def columns_by_id(table: pd.DataFrame, ours: Iterable[str]) -> dict[str, str]:
    """The columns that are not `ours`. An id that has the name of one of those is in parentheses."""
    return {column.strip("()"): column for column in table.columns.difference(list(ours), sort=False)}


def without_hidden(table: pd.DataFrame) -> pd.DataFrame:
    hidden = [name for name in table.columns if str(name).startswith(HIDDEN)]
    return table.drop(columns=hidden) if hidden else table


def check_entry(table: pd.DataFrame, entry: str, key: str, owner: str) -> None:
    if entry not in table.columns:
        near = suggestion(str(entry), entries(table))
        raise NotRecordedError(f"{entry!r} of {owner!r} was not recorded.{near} {how_to_record(key, owner, entry)}")


def agent_keys(table: pd.DataFrame, column: str = "agent") -> np.ndarray:
    """One number per agent across runs, in the order of run and then id."""
    return (table["run"].to_numpy(np.int64) << _AGENT_BITS) + table[column].to_numpy(np.int64)


def ranges(first: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """So many whole numbers from each of `first` on, end to end."""
    return np.arange(lengths.sum()) + np.repeat(first + lengths - np.cumsum(lengths), lengths)


def with_column(table: pd.DataFrame, name: str, values: object) -> pd.DataFrame:
    """Adds a column of ours. A model's id of that name stays, spelt `(name)`."""
    table = table.rename(columns={name: f"({name})"})
    table[name] = values
    return table


class TableGroup(Mapping[str, pd.DataFrame]):
    """The tables of one kind of record, by agent type or by interaction."""

    def __init__(self, tables: Mapping[str, pd.DataFrame], key: str, declared: list[str]) -> None:
        self._tables, self._key, self._declared = tables, key, declared
        self._names = [name.removeprefix(f"{key}/") for name in tables if name.startswith(f"{key}/")]
        self._shown: dict[str, pd.DataFrame] = {}

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._shown:
            self._shown[name] = without_hidden(self.with_hidden(name))
        return self._shown[name]

    def with_hidden(self, name: str) -> pd.DataFrame:
        check_name(name, self._declared, "interaction" if self._key == "events" else "agent type")
        if name in self._names:
            return self._tables[f"{self._key}/{name}"]
        if self._key == "final":
            raise NotRecordedError("The final population was not recorded. Set `final: true` in the model's `record`.")
        raise NotRecordedError(f"The {self._key} of {name!r} were not recorded. {how_to_record(self._key, name)}")

    def __contains__(self, name: object) -> bool:
        return name in self._names  # without reading the table from disk

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"<{self._key} of {', '.join(self._names)}>" if self._names else f"<no {self._key} recorded>"
