"""The lineage tree, coloured by a value along each agent's life."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sbmlabm.results.extras import require
from sbmlabm.results.lineage.genealogy import Genealogy, Names, genealogy_of
from sbmlabm.results.lineage.paths import Paths, not_followed, recorded_paths
from sbmlabm.results.plots.axes import (
    GREY,
    RASTER_POINTS,
    axes,
    color_bar,
    distinct_colors,
    label,
    legend,
    run_note,
    strokes,
)
from sbmlabm.results.plots.lanes import Lanes
from sbmlabm.results.result_tables import ResultTables
from sbmlabm.results.selection import Selection, counted
from sbmlabm.results.tables import NotRecordedError, ranges

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Up to this many lanes are drawn as lines. More would hide each other, so each pixel shows the mean of its lanes.
_ROWS = 300
_COLUMNS = 500


def _ramps_on(paths: Paths, genealogy: Genealogy, entry: str) -> pd.DataFrame:
    """Values from row to row, and held from an agent's birth to its first state and from its last row to its end."""
    rows, times, values = genealogy.rows(paths.table), paths.times, paths.table[entry].to_numpy(float)
    first = np.diff(rows, prepend=-2) != 0
    last = np.roll(first, -1)
    onward = {
        "row": rows,
        "start": times,
        "end": np.where(last, genealogy.last_seen[rows], np.roll(times, -1)),
        "from": values,
        "to": np.where(last, values, np.roll(values, -1)),
    }
    opening = {"row": rows, "start": genealogy.born[rows], "end": times, "from": values, "to": values}
    ramps = pd.concat([pd.DataFrame(onward), pd.DataFrame(opening)[first & (not paths.whole)]])
    return ramps[(ramps["row"] >= 0) & np.isfinite(ramps["from"] + ramps["to"])]


def _ramps(genealogy: Genealogy, entry: str) -> pd.DataFrame:
    """Stretches of lanes over which the value goes straight `from` one number `to` another."""
    found, agent_types = [], list(genealogy.agents["type"].unique())
    for agent_type in agent_types:
        try:
            paths = recorded_paths(genealogy.result, agent_type, genealogy.selection, entry)
        except NotRecordedError:
            continue
        found.append(_ramps_on(paths, genealogy, entry))
    if found:
        return pd.concat(found)
    if entry not in ("generation", "lifetime"):
        raise not_followed(genealogy.result, agent_types[0], entry)
    agents = genealogy.agents
    values = agents["generation"] if entry == "generation" else agents["ended"] - agents["born"]
    lives = {"row": agents.index, "start": genealogy.born, "end": genealogy.last_seen, "from": values, "to": values}
    return pd.DataFrame(lives).dropna()


def _on_grid(ramps: pd.DataFrame, span: tuple[float, float]) -> pd.DataFrame:
    """Adds the columns of the grid whose centres each ramp covers, and its value as `level + slope * column`."""
    start, end = ((ramps[key] - span[0]) / (span[1] - span[0]) * _COLUMNS - 0.5 for key in ("start", "end"))
    slope = (ramps["to"] - ramps["from"]) / (end - start)
    ramps = ramps.assign(first=np.ceil(start).astype(int), stop=np.ceil(end).astype(int), slope=slope)
    return ramps.assign(level=ramps["from"] - slope * start)[ramps["first"] < ramps["stop"]]


def _as_lines(ax: Axes, ramps: pd.DataFrame, lanes: Lanes, span: tuple[float, float], style: dict[str, Any]) -> Any:
    lengths = (ramps["stop"] - ramps["first"]).to_numpy()
    cells = ramps.take(np.repeat(np.arange(len(ramps)), lengths))
    column = ranges(ramps["first"].to_numpy(), lengths)
    edges, y = np.linspace(*span, _COLUMNS + 1), lanes.y[cells["row"]]
    segments = np.column_stack([edges[column], y, edges[column + 1], y]).reshape(-1, 2, 2)
    lines = require("matplotlib.collections").LineCollection(
        segments, linewidths=lanes.width(3), antialiaseds=False, zorder=3, rasterized=len(y) > RASTER_POINTS, **style
    )
    lines.set_array((cells["level"] + cells["slope"] * column).to_numpy())
    return ax.add_collection(lines)


def _as_image(ax: Axes, ramps: pd.DataFrame, lanes: Lanes, span: tuple[float, float], style: dict[str, Any]) -> Any:
    pixel_rows = (lanes.y[ramps["row"]] * _ROWS / lanes.count).astype(int) * (_COLUMNS + 1)

    def summed(values: Any) -> np.ndarray:
        steps = [np.bincount(pixel_rows + ramps[key], values, _ROWS * (_COLUMNS + 1)) for key in ("first", "stop")]
        return (steps[0] - steps[1]).reshape(_ROWS, -1).cumsum(axis=1)[:, :-1]

    totals = summed(ramps["level"]) + summed(ramps["slope"]) * np.arange(_COLUMNS)
    means = np.ma.masked_array(totals, summed(None) == 0) / np.maximum(summed(None), 1)
    return ax.imshow(means, aspect="auto", origin="upper", extent=(*span, lanes.count, 0), zorder=3, **style)


def _color_by_value(ax: Axes, genealogy: Genealogy, lanes: Lanes, entry: str, ramps: pd.DataFrame, style: dict) -> None:
    span = genealogy.born.min(), genealogy.last_seen.max()
    if span[0] < span[1] and len(ramps := _on_grid(ramps, span)):
        painted = (_as_lines if lanes.count <= _ROWS else _as_image)(ax, ramps, lanes, span, style)
        color_bar(ax, painted, entry)


def draw_lives(ax: Axes, genealogy: Genealogy, lanes: Lanes, chosen: np.ndarray, **style: Any) -> Any:
    y = lanes.y[chosen]
    return strokes(ax, (genealogy.born[chosen], genealogy.last_seen[chosen]), (y, y), solid_capstyle="butt", **style)


def plot_tree(
    result: ResultTables,
    color: str | None,
    selection: Selection,
    exclude: Names | None,
    survivors: bool | Names,
    style: dict,
    ax: Axes | None,
) -> Axes:
    exclude = genealogy_of(result, selection).unrelated_types() if exclude is None else exclude
    genealogy = Genealogy(result, selection, exclude)
    everyone = counted(len(genealogy), "agent")
    if survivors:
        genealogy = genealogy.of_survivors(result.types if survivors is True else survivors)
    ramps = _ramps(genealogy, color) if color and len(genealogy) else None
    ax, lanes = axes(ax), Lanes(genealogy)
    children = np.flatnonzero(genealogy.parent >= 0)
    births, thin = genealogy.born[children], lanes.width(0.8)
    agent_types = genealogy.agents["type"].unique()
    ink = "0.15" if color is None and len(agent_types) == 1 else GREY
    strokes(ax, (births, births), (lanes.y[genealogy.parent[children]], lanes.y[children]), color=ink, linewidth=thin)
    if color is None and len(agent_types) > 1:
        chosen = {agent_type: (genealogy.agents["type"] == agent_type).to_numpy() for agent_type in agent_types}
        lives = {
            agent_type: draw_lives(ax, genealogy, lanes, rows, linewidth=lanes.width(2), color=shade)
            for (agent_type, rows), shade in zip(chosen.items(), distinct_colors(len(chosen)), strict=True)
        }
        legend(ax, lives, outside=True)
    else:
        draw_lives(ax, genealogy, lanes, np.ones(len(genealogy), bool), color=ink, linewidth=thin)
    if ramps is not None:
        _color_by_value(ax, genealogy, lanes, str(color), ramps, style)
    lanes.frame(ax, genealogy)
    notes = [
        run_note(selection, len(result.runs)),
        f"Survivors and their ancestors: {len(genealogy):,} of " * bool(survivors) + everyone,
    ]
    notes.append("colours are means over neighbouring lines" * (ramps is not None and lanes.count > _ROWS))
    return label(ax, "Time", "", selection.caveat, "; ".join(filter(None, notes)))
