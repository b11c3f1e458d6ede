"""The paths of many agents, with one line of descent picked out."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sbmlabm.errors import Error
from sbmlabm.results.lineage import histories
from sbmlabm.results.lineage.genealogy import genealogy_of
from sbmlabm.results.lineage.paths import Paths, recorded_paths
from sbmlabm.results.plots.axes import GREY, RASTER_POINTS, axes, label, legend, run_note, with_gaps
from sbmlabm.results.result_tables import ResultTables
from sbmlabm.results.selection import Selection

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _middle_survivor(paths: Paths) -> int:
    """Of the agents seen last, the one of middle id: neither the oldest nor the newest."""
    last = paths.table.loc[paths.times == paths.times.max(), "agent"].unique()
    return int(last[len(last) // 2])


def _background(ax: Axes, paths: Paths, entry: str, most: int) -> str:
    agents = paths.table["agent"].unique()
    # Evenly spaced ranks would crowd into the last generations of a growing population.
    births = paths.table.groupby("agent")["time"].first().to_numpy()
    periods = pd.Series(np.digitize(births, np.linspace(paths.times.min(), paths.times.max(), 20)))
    turns = periods.sample(frac=1, random_state=0).pipe(lambda shuffled: shuffled.groupby(shuffled).cumcount())
    shown = paths.table[paths.table["agent"].isin(agents[turns.sort_values(kind="stable").index[:most]])]
    line = with_gaps(*(shown[name].to_numpy() for name in ("time", entry, "agent")))
    ax.plot(*line, color=GREY, linewidth=0.5, rasterized=len(shown) > RASTER_POINTS)
    return f"{most:,} of {len(agents):,} agents in grey" if 0 < most < len(agents) else ""


def plot_trajectories(
    result: ResultTables,
    agent_type: str,
    entry: str,
    agent: int | None,
    selection: Selection,
    most: int,
    ax: Axes | None,
) -> Axes:
    paths = recorded_paths(result, agent_type, selection, entry)
    ax, notes = axes(ax), [run_note(selection, len(result.runs))]
    if len(paths.table):
        agent = _middle_survivor(paths) if agent is None else agent
        if (found := histories.type_of(result, selection, agent)) != agent_type:
            raise Error(f"Agent {agent} of run {selection.number} is of type {found!r}, not {agent_type!r}.")
        notes.append(_background(ax, paths, entry, most))
        if result.has_lineage:
            line, name = histories.history(genealogy_of(result, selection), agent, entry), "and its ancestors"
        else:
            line, name = histories.rows_of(paths.table, selection, agent), ""
        drawn = ax.plot(line["time"], line[entry], linewidth=1.3, zorder=3)[0]
        firsts = line.drop_duplicates("agent").iloc[1:]
        if paths.whole:
            ax.plot(firsts["time"], firsts[entry], "o", color=drawn.get_color(), markersize=3.5, mfc="white", zorder=4)
        legend(ax, {f"Agent {agent} {name}".strip(): drawn})
    ax.margins(x=0)
    return label(ax, "Time", f"{agent_type}.{entry}", selection.caveat, "; ".join(filter(None, notes)))
