"""The mean of a value over the living agents, with its spread, in time."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sbmlabm.results.plots.bands import check_band, draw_band, mean_and_band
from sbmlabm.results.plots.panels import Panels
from sbmlabm.results.plots.samples import from_runs, real_numbers
from sbmlabm.results.result_tables import ResultTables
from sbmlabm.results.selection import Selection
from sbmlabm.results.tables import check_entry

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_mean(
    result: ResultTables,
    agent_type: str,
    entry: str,
    selection: Selection,
    band: float,
    log: bool,
    by: str | None,
    ax: Axes | None,
) -> Axes:
    check_band(band)
    states = result.states[agent_type]
    check_entry(states, entry, "states", agent_type)
    panels, handles, ragged = Panels(selection, ax, by), {}, False
    for group in panels:
        rows, counts = group.selection.rows(states), group.selection.rows(result.counts)
        # A stopped run's last row is at a time of its own, where it would stand for all runs.
        ends = group.selection.runs["end_time"]
        lasting = len(ends) - ends.sort_values().searchsorted(counts["time"])
        times = counts.loc[counts.groupby("time")["run"].transform("nunique") == lasting, "time"]
        summary = mean_and_band(rows["time"], rows[entry], band, real_numbers(result, rows))
        handles[group.name] = draw_band(group.ax, summary.reindex(sorted(set(times))), group.style)
        group.ax.margins(x=0)
        ragged = ragged or ends.nunique() > 1
    if log:
        panels.axes[0].set_yscale("log")
    note = f"Mean and central {100 * band:g}% of agents{from_runs(selection)}" + " while they last" * ragged
    return panels.finish("Time", f"{agent_type}.{entry}", note, handles)
