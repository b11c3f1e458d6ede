"""Draws the agents of one run in their space, on scales that hold for all its frames."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from sbmlabm.errors import Error
from sbmlabm.results.extras import require
from sbmlabm.results.lineage import snapshots
from sbmlabm.results.lineage.genealogy import Names, checked_names
from sbmlabm.results.plots.axes import GREY, color_bar, distinct_colors, key_line, label, legend, run_note
from sbmlabm.results.plots.space.boxes import Box
from sbmlabm.results.plots.space.frames import (
    FOUNDER,
    GOLDEN_RATIO,
    TYPE,
    agents_in,
    field_values,
    fields_of,
    media_of,
    type_and_entry,
)
from sbmlabm.results.plots.space.layouts import Layout, discs, layout_of
from sbmlabm.results.result_tables import ResultTables
from sbmlabm.results.selection import Selection
from sbmlabm.results.tables import NotRecordedError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DOTS_SHOWN = 100_000
_EMPTY = (0.95, 0.95, 0.95, 1.0)


@dataclass(frozen=True)
class Look:
    """The options of `plot.space` that say how it looks."""

    color: str = TYPE
    field: str | Literal[False] | None = None
    exclude: Names = ()
    slice: Mapping[str, int] | None = None
    positions: Mapping[Any, Any] | None = None
    cmap: Any = None
    norm: Any = None

    def __post_init__(self) -> None:
        if self.color in (TYPE, FOUNDER) and (self.cmap is not None or self.norm is not None):
            raise Error("`cmap` and `norm` are for a value's colours. Name one as `color`, such as 'P' or 'Medium.A'.")


def _scale(values: np.ndarray, usual: str, look: Look) -> Any:
    scale = require("matplotlib.cm").ScalarMappable(copy.copy(look.norm), usual if look.cmap is None else look.cmap)
    scale.norm.autoscale_None(values[np.isfinite(values)])
    return scale


def _layout(result: ResultTables, look: Look) -> Layout:
    if not result.position:
        return layout_of(result, look.slice, look.positions)
    if look.field or look.positions is not None:
        raise Error(f"`{'field' if look.field else 'positions'}` is about sites, and this space is continuous.")
    return Box(result.manifest.model["space"], look.slice)


class Map:
    def __init__(self, result: ResultTables, selection: Selection, times: list[float | None], look: Look) -> None:
        self._result, self._selection, self._look = result, selection, look
        self._layout = _layout(result, look)
        moments = [snapshots.reaching(result, selection, time) for time in times]
        self.times = [moment.runs["time"].iloc[0] for moment in moments]
        self._color, self._field_name = look.color, ""
        self._grey: list[str] = []  # the types that have no such value
        self._field: np.ndarray | None = None
        if not result.position:
            self._read_field(moments)
        media = {*media_of(result), self._field_name.partition(".")[0]}
        hidden = {*media, *checked_names(look.exclude, result.types, "agent type")}
        self._types = [name for name in result.types if name not in media]
        shown = [name for name in result.types if name not in hidden]
        agents, self._unrecorded = agents_in(result, shown, self._color, moments)
        self._agents, self._artists = self._layout.in_view(agents).reset_index(drop=True), list[Any]()

    def _read_field(self, moments: list[Selection]) -> None:
        """By default it is the first that was recorded. A `color` that names one chooses it too."""
        field, fields = self._look.field, fields_of(self._result)
        if field is None and type_and_entry(self._result, self._color)[0] in media_of(self._result):
            field, self._color = self._color, TYPE
        for name in fields if field is None else [field] if field else []:
            with suppress(*[NotRecordedError] * (field is None)):
                self._field, self._field_name = field_values(self._result, name, moments, self._layout.sites), name
                return

    def begin(self, ax: Axes) -> None:
        """Draws all but the agents and the field."""
        self._ax, agents = ax, self._agents
        self._layout.frame(ax)
        if self._field is not None:
            self._field_scale = _scale(self._field, "Greys", self._look if self._color == TYPE else Look())
            color_bar(ax, self._field_scale, self._field_name, location="bottom")
        self._colors = self._paint()
        self._fills = self._filling()
        dots = agents[~self._fills]
        self._share = min(1, DOTS_SHOWN / np.bincount(dots["frame"]).max(initial=1))
        dots = dots[dots["agent"] * GOLDEN_RATIO % 1 < self._share]  # the same agents in each frame
        self._dots, (self._centres, self._radius) = dots, self._layout.dots(dots)

    def _paint(self) -> np.ndarray:
        """Each agent's colour. Adds the legend or the bar that explains it."""
        colors, agents = require("matplotlib.colors"), self._agents
        present = [name for name in self._types if (agents["type"] == name).any()]
        if self._color == FOUNDER:
            turns = agents["value"].to_numpy(float)[:, None] * [GOLDEN_RATIO, 2**0.5, 3**0.5] % 1
            return np.insert(colors.hsv_to_rgb(turns * [1, 0.45, 0.35] + [0, 0.45, 0.62]), 3, 1, axis=1)
        if self._color == TYPE:
            palette = dict(zip(self._types, distinct_colors(len(self._types)), strict=True))
            painted = colors.to_rgba_array(list(palette.values()))[agents["type"].map(self._types.index).to_numpy(int)]
            marks = {name: key_line(color=palette[name], marker="o", linestyle="none") for name in present}
            if marks:
                legend(self._ax, marks, outside=True)
            return painted
        values = agents["value"].to_numpy(float)
        scale, painted = _scale(values, "viridis", self._look), np.tile(colors.to_rgba(GREY), (len(values), 1))
        if (known := np.isfinite(values)).any():
            painted[known] = scale.to_rgba(values[known])
            painted[painted[:, 3] == 0] = colors.to_rgba(GREY)  # such as 0 on a log scale
            color_bar(self._ax, scale, self._color)
        self._grey = [name for name in present if not known[agents["type"] == name].any()]
        return painted

    def _filling(self) -> np.ndarray:
        """Whether each agent colours its whole site. It must have that to itself, and no field to hide."""
        agents = self._agents
        if self._field is not None or self._result.position:
            return np.zeros(len(agents), bool)
        alone = not agents.duplicated(["frame", "site"]).any()
        return agents["type"].isin(self._result.manifest.model["space"].get("exclusive") or ()).to_numpy() | alone

    def show(self, frame: int) -> None:
        ax, layout, agents = self._ax, self._layout, self._agents
        while self._artists:
            self._artists.pop().remove()
        tiles = np.tile(_EMPTY, (len(layout.sites), 1))
        if self._field is not None and (known := np.isfinite(self._field[frame])).any():
            tiles[known] = self._field_scale.to_rgba(self._field[frame][known])
        if (filling := self._fills & (agents["frame"] == frame).to_numpy()).any():
            tiles[layout.sites.get_indexer(agents["site"][filling])] = self._colors[filling]
        self._artists.append(layout.tiles(ax, tiles))
        if (now := (self._dots["frame"] == frame).to_numpy()).any():
            rim = {"edgecolors": "white", "linewidths": 0.3 * (now.sum() < 2000), "zorder": 3}
            self._artists.append(
                discs(ax, self._centres[now], self._radius, self._colors[self._dots.index[now]], **rim)
            )
        label(ax, *layout.labels, self._selection.caveat, self._note(frame))

    def _note(self, frame: int) -> str:
        notes = [
            f"Time {self.times[frame]:g}",
            run_note(self._selection, len(self._result.runs)).lower(),
            self._layout.note,
            f"{', '.join(self._grey)} in grey" * bool(self._grey),
            "colours are founders" * (self._color == FOUNDER),
            f"{self._share:.2%} of the dots are drawn" * (self._share < 1),
            f"no place is recorded for {', '.join(self._unrecorded)}" * bool(self._unrecorded),
        ]
        return "; ".join(filter(None, notes))
