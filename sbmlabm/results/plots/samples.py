"""The recorded values that plots of agents and of firings are made of."""

import pandas as pd

from sbmlabm.lineage_columns import WEIGHT
from sbmlabm.results.lineage import snapshots
from sbmlabm.results.result_tables import ResultTables
from sbmlabm.results.selection import Selection, counted
from sbmlabm.results.tables import check_entry, entries


def agents_at(result: ResultTables, agent_type: str, selection: Selection, names: list[str]) -> pd.DataFrame:
    """A snapshot that has these entries. `selection` comes from `snapshots.reaching`."""
    table = snapshots.snapshot(result, agent_type, selection, only=names)
    for name in names:
        check_entry(table, name, "states", agent_type)
    return table


def firings(result: ResultTables, interaction: str, selection: Selection, names: list[str]) -> pd.DataFrame:
    for name in names:
        check_entry(result.events[interaction], name, "events", interaction)
    return selection.rows(result.events[interaction])


def real_numbers(result: ResultTables, table: pd.DataFrame) -> pd.Series | None:
    """How many real agents or firings each row stands for, if the model simulates a sample of them."""
    return table.get(WEIGHT) if result.manifest.sampled else None


def values_in(result: ResultTables, table: pd.DataFrame) -> list[str]:
    """The entries that are the model's, which a sample's weight and a site's number are not."""
    ours = [WEIGHT] * bool(result.manifest.sampled) + ["site"] * (result.space is not None)
    return [name for name in entries(table) if name not in ours]


def at_time(time: float | None) -> str:
    return " at the end" if time is None else f" at time {time:g}"


def from_runs(selection: Selection) -> str:
    runs = selection.runs["run"].nunique()
    return f", from {counted(runs, 'run')}" * (runs > 1)
