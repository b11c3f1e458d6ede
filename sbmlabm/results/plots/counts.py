"""Counts and totals over time, with a band over replicates."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np
import pandas as pd

from sbmlabm.errors import Error, suggestion
from sbmlabm.results.plots.axes import axes, label, legend, ordered_colors, with_gaps
from sbmlabm.results.result_tables import ResultTables
from sbmlabm.results.selection import Selection, counted
from sbmlabm.results.tables import NotRecordedError, entries, how_to_record

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Stopped = Literal["show", "hold", "drop"]
RUNS_SHOWN = 100
_DASHES = ("-", "--", ":", "-.")
_STOPPED_NOTES = {"hold": "; stopped runs keep their last value", "drop": "; only those still going at each time"}


def _checked_columns(result: ResultTables, columns: list[str]) -> list[str]:
    for column in columns:
        if column not in result.counts.columns:
            agent_type, _, entry = column.partition(".")
            advice = f" {how_to_record('totals', agent_type, entry)}" if entry and agent_type in result.types else ""
            near = suggestion(column, entries(result.counts))
            raise NotRecordedError(f"The counts have no column {column!r}.{near}{advice}")
    return columns


def _on_common_times(counts: pd.DataFrame, runs: pd.DataFrame, stopped: Stopped) -> pd.DataFrame:
    """A row per run and recording time. A run's last row, at its own end, is not at a recording time."""
    ends = runs.set_index("run")["end_time"]
    times = counts.loc[counts["time"] < counts["run"].map(ends), "time"]
    grid = pd.DataFrame({"time": np.union1d(times, [ends.max()])}).merge(runs[["run"]], how="cross")
    if stopped == "drop":
        grid = grid[grid["time"] <= grid["run"].map(ends)]
    return pd.merge_asof(grid, counts.sort_values("time", kind="stable"), on="time", by="run")


def _each_run(ax: Axes, counts: pd.DataFrame, column: str, style: dict[str, Any]) -> Any:
    runs = counts["run"].unique()[:RUNS_SHOWN]
    shown = counts[counts["run"].isin(runs)]
    if len(runs) > 1:
        style = style | {"linewidth": 0.7, "alpha": 0.55}
    return ax.plot(*with_gaps(*(shown[name].to_numpy() for name in ("time", column, "run"))), **style)[0]


def _mean_and_band(ax: Axes, counts: pd.DataFrame, column: str, band: float, style: dict[str, Any]) -> Any:
    by_time = counts.groupby("time")[column]
    mean = by_time.mean().where(by_time.count() == by_time.size())  # one undefined total leaves the mean undefined
    line = ax.plot(mean.index, mean, **style)[0]
    low, high = by_time.quantile((1 - band) / 2), by_time.quantile((1 + band) / 2)
    ax.fill_between(mean.index, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    return line


def _note(sizes: list[int], averaged: bool, band: float) -> str:
    if max(sizes) == 1:
        return ""
    runs = counted(sizes[0], "run") if len(set(sizes)) == 1 else f"{min(sizes):,} to {max(sizes):,} runs"
    runs += " each" * (len(sizes) > 1)
    if averaged:
        return f"Mean and central {100 * band:g}% of {runs}"
    return f"The first {RUNS_SHOWN} of " * (max(sizes) > RUNS_SHOWN) + f"{runs}, which end at different times"


def plot_counts(
    result: ResultTables,
    columns: list[str],
    selection: Selection,
    band: float,
    stopped: Stopped,
    log: bool,
    ax: Axes | None,
) -> Axes:
    if not 0 <= band <= 1:
        raise Error(f"`band` is the share of runs inside the band, from 0 to 1, but it is {band!r}.")
    if stopped not in get_args(Stopped):
        raise Error(f"`stopped` is 'show', 'hold' or 'drop', but it is {stopped!r}.")
    columns = _checked_columns(result, columns or result.types)
    groups = selection.by_parameters()
    ragged = any(group.runs["end_time"].nunique() > 1 for group in groups.values())
    averaged = stopped != "show" or not ragged
    ax, handles = axes(ax), {}
    for (point, group), color in zip(groups.items(), ordered_colors(len(groups)), strict=True):
        counts = group.rows(result.counts)
        counts = _on_common_times(counts, group.runs, stopped) if ragged and averaged else counts
        for place, column in enumerate(columns):
            style = {"color": color, "linestyle": _DASHES[place % len(_DASHES)]} if point else {}
            name = ", ".join(filter(None, (column if len(columns) > 1 else "", point)))
            if averaged and len(group.runs) > 1:
                handles[name] = _mean_and_band(ax, counts, column, band, style)
            else:
                handles[name] = _each_run(ax, counts, column, style)
    if len(handles) > 1:
        legend(ax, handles)
    _scale(ax, log, whole=set(columns) <= set(result.types))
    note = _note([len(group.runs) for group in groups.values()], averaged, band)
    return label(ax, "Time", _quantity(result, columns), selection, note + _STOPPED_NOTES.get(stopped, "") * ragged)


def _scale(ax: Axes, log: bool, whole: bool) -> None:
    ax.margins(x=0)
    if log:
        ax.set_yscale("log")
    elif whole:
        ax.update_datalim([(0, 0)], updatex=False)
        ax.locator_params(axis="y", integer=True)


def _quantity(result: ResultTables, columns: list[str]) -> str:
    if set(columns) <= set(result.types):
        return f"{columns[0]} count" if len(columns) == 1 else "Count"
    return f"Total {columns[0]}" if len(columns) == 1 else "Total"
