"""Counts and totals over time, with a band over replicates."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, get_args

import pandas as pd

from sbmlabm.errors import Error, suggestion
from sbmlabm.results.plots.axes import dashes, distinct_colors, key_line, with_gaps
from sbmlabm.results.plots.bands import check_band, common_times, draw_band, mean_and_band, runs_each
from sbmlabm.results.plots.panels import Panels
from sbmlabm.results.result_tables import ResultTables
from sbmlabm.results.selection import Selection
from sbmlabm.results.tables import NotRecordedError, entries, how_to_record

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Stopped = Literal["show", "hold", "drop"]
RUNS_SHOWN = 100
_STOPPED_NOTES = {"hold": "; stopped runs keep their last value", "drop": "; only those still going at each time"}


def checked_columns(result: ResultTables, columns: list[str]) -> list[str]:
    for column in columns:
        if column not in result.counts.columns:
            agent_type, _, entry = column.partition(".")
            advice = f" {how_to_record('totals', agent_type, entry)}" if entry and agent_type in result.types else ""
            near = suggestion(column, entries(result.counts))
            raise NotRecordedError(f"The counts have no column {column!r}.{near}{advice}")
    return columns


def _on_common_times(counts: pd.DataFrame, runs: pd.DataFrame, stopped: Stopped) -> pd.DataFrame:
    """A row per run and common time, in which a run that has stopped has its last values."""
    ends = runs.set_index("run")["end_time"]
    grid = pd.DataFrame({"time": common_times(counts, runs)}).merge(runs[["run"]], how="cross")
    if stopped == "drop":
        grid = grid[grid["time"] <= grid["run"].map(ends)]
    return pd.merge_asof(grid, counts.sort_values("time", kind="stable"), on="time", by="run")


def _each_run(ax: Axes, counts: pd.DataFrame, column: str, style: dict[str, Any]) -> Any:
    runs = counts["run"].unique()[:RUNS_SHOWN]
    shown = counts[counts["run"].isin(runs)]
    if len(runs) > 1:
        style = style | {"linewidth": 0.7, "alpha": 0.55}
    return ax.plot(*with_gaps(*(shown[name].to_numpy() for name in ("time", column, "run"))), **style)[0]


def _note(sizes: list[int], averaged: bool, band: float) -> str:
    if max(sizes) == 1:
        return ""
    runs = runs_each(sizes)
    if averaged:
        return f"Mean and central {100 * band:g}% of {runs}"
    return f"The first {RUNS_SHOWN} of " * (max(sizes) > RUNS_SHOWN) + f"{runs}, which start or end at different times"


def _styles(columns: list[str], by_dashes: bool) -> list[dict[str, Any]]:
    if len(columns) == 1:
        return [{}]
    return [
        {"linestyle": dashes(i)} if by_dashes else {"color": c} for i, c in enumerate(distinct_colors(len(columns)))
    ]


def plot_counts(
    result: ResultTables,
    columns: list[str],
    selection: Selection,
    band: float,
    stopped: Stopped,
    log: bool,
    by: str | None,
    ax: Axes | None,
) -> Axes:
    check_band(band)
    if stopped not in get_args(Stopped):
        raise Error(f"`stopped` is 'show', 'hold' or 'drop', but it is {stopped!r}.")
    columns = checked_columns(result, columns or result.types)
    panels, handles = Panels(selection, ax, by), dict[str, Any]()
    groups, styles = list(panels), _styles(columns, by_dashes=panels.is_colored)
    limits = ["end_time", *["start_time"] * bool(result.manifest.continuation)]
    ragged = any((group.selection.runs[limits].nunique() > 1).any() for group in groups)
    averaged = stopped != "show" or not ragged
    for group in groups:
        counts, runs = group.selection.rows(result.counts), group.selection.runs
        counts = _on_common_times(counts, runs, stopped) if ragged and averaged else counts
        for column, style in zip(columns, styles, strict=True):
            if averaged and len(runs) > 1:
                line = draw_band(group.ax, mean_and_band(counts["time"], counts[column], band), group.style | style)
            else:
                line = _each_run(group.ax, counts, column, group.style | style)
            handles.setdefault(group.name, line)
            if len(columns) > 1:
                handles[column] = key_line(color="0.3", **style) if panels.is_colored else line
    for panel in panels.axes:
        panel.margins(x=0)
        scale_counts(panel, log, whole=set(columns) <= set(result.types))
    note = _note([len(group.selection.runs) for group in groups], averaged, band)
    return panels.finish("Time", quantity(result, columns), note + _STOPPED_NOTES.get(stopped, "") * ragged, handles)


def scale_counts(ax: Axes, log: bool, whole: bool) -> None:
    if log:
        ax.set_yscale("log")
    elif whole:
        ax.update_datalim([(0, 0)], updatex=False)
        ax.locator_params(axis="y", integer=True)


def quantity(result: ResultTables, columns: list[str]) -> str:
    if set(columns) <= set(result.types):
        return f"{columns[0]} count" if len(columns) == 1 else "Count"
    return f"Total {columns[0]}" if len(columns) == 1 else "Total"
