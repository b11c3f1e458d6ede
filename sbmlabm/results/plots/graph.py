"""The temporal interaction graph: a lane for each agent, and a tie across the lanes for each firing."""

from __future__ import annotations

from itertools import cycle
from typing import TYPE_CHECKING

import pandas as pd

from sbmlabm.results.lineage.genealogy import Genealogy, Names
from sbmlabm.results.lineage.graph import shown_parts
from sbmlabm.results.plots.axes import RASTER_POINTS, axes, label, legend, run_note, strokes
from sbmlabm.results.plots.lanes import Lanes
from sbmlabm.results.plots.tree import draw_lives

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MARKERS = "osD^vPX"
_LANE_STYLES = (("0.15", "-"), ("0.7", "-"), ("0.15", ":"), ("0.55", "--"), ("0.15", "-."))


def _draw_firings(ax: Axes, parts: pd.DataFrame, lanes: Lanes, marker: str) -> object:
    """Marks the inputs of each firing, or its outputs if no input is shown, and ties all its agents together."""
    parts = parts.assign(y=lanes.y[parts["row"]])
    by_firing = parts.groupby("firing")
    marked = parts[parts["input"] | ~by_firing["input"].transform("any")]
    size, many = max(1.5, 2.2 * lanes.width(2)), len(marked) > RASTER_POINTS
    marks = ax.plot(marked["time"], marked["y"], marker, markersize=size, mew=0, zorder=4, rasterized=many)[0]
    times, low, high = by_firing["time"].first(), by_firing["y"].min(), by_firing["y"].max()
    strokes(ax, (times, times), (low, high), color=marks.get_color(), linewidth=lanes.width(0.9), zorder=3)
    return marks


def plot_graph(genealogy: Genealogy, skip: Names, ax: Axes | None) -> Axes:
    parts = shown_parts(genealogy, skip)
    ax, lanes, handles = axes(ax), Lanes(genealogy), {}
    for agent_type, (color, dashes) in zip(genealogy.agents["type"].unique(), cycle(_LANE_STYLES)):
        chosen = (genealogy.agents["type"] == agent_type).to_numpy()
        handles[agent_type] = draw_lives(
            ax, genealogy, lanes, chosen, color=color, ls=dashes, linewidth=lanes.width(1.2)
        )
    for (interaction, rows), marker in zip(parts.groupby("interaction", observed=True), cycle(_MARKERS)):
        handles[f"{interaction} "] = _draw_firings(ax, rows, lanes, marker)  # the space keeps it apart from a type
    if handles:
        legend(ax, handles, outside=True)
    lanes.frame(ax, genealogy)
    return label(ax, "Time", "", genealogy.selection.caveat, run_note(genealogy.selection, len(genealogy.result.runs)))
