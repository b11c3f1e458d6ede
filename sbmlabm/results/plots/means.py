"""The mean of a value over the living agents, with its spread, in time."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sbmlabm.results.plots.bands import check_band, common_times, draw_band, mean_and_band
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
        rows, runs = group.selection.rows(states), group.selection.runs
        times = common_times(group.selection.rows(result.counts), runs)
        summary = mean_and_band(rows["time"], rows[entry], band, real_numbers(result, rows))
        handles[group.name] = draw_band(group.ax, summary.reindex(times), group.style)
        group.ax.margins(x=0)
        ragged = ragged or runs["end_time"].nunique() > 1
    if log:
        panels.axes[0].set_yscale("log")
    note = f"Mean and central {100 * band:g}% of agents{from_runs(selection)}" + " while they last" * ragged
    return panels.finish("Time", f"{agent_type}.{entry}", note, handles)
