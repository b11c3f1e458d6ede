"""Where the agents of a continuous space lie on the page."""

from __future__ import annotations

import math
from collections.abc import Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sbmlabm.errors import Error
from sbmlabm.results.extras import require
from sbmlabm.results.plots.space.frames import AXES, GOLDEN_RATIO
from sbmlabm.results.plots.space.layouts import Layout

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STRIP = 0.15  # the height over which a line's agents are spread, as a share of its length
_SLAB = 0.05  # the half-thickness of a slice, as a share of the agents' extent, if the space has no reach


class Box(Layout):
    """It has no sites. A line is drawn as a strip, and three dimensions are seen along one axis."""

    def __init__(self, space: Mapping[str, Any], layer: Mapping[str, float] | None) -> None:
        super().__init__(np.zeros(0, int), np.zeros((0, 2)), 0.0)
        self._names, self._lengths, self._reach = space["position"], space.get("size"), space.get("reach")
        self._periodic = space.get("periodic")
        self._across, self._level = _checked_slice(layer, self._names)
        self._shown = [axis for axis in range(len(self._names)) if axis != self._across]
        self.labels = self._names[self._shown[0]], self._names[self._shown[1]] if self._shown[1:] else ""
        self.note = f"seen along {self._names[2]}" if len(self._names) == 3 else ""

    def in_view(self, agents: pd.DataFrame) -> pd.DataFrame:
        """Without walls, the view holds all of these."""
        places = agents[list(AXES[: len(self._names)])].to_numpy(float)
        if self._lengths or not len(places):
            low, high = np.zeros(len(self._names)), np.array(self._lengths or [1] * len(self._names), float)
        else:
            margin = 0.04 * np.ptp(places, axis=0).max() or self._reach or 1
            low, high = places.min(axis=0) - margin, places.max(axis=0) + margin
        self._low, self._extent = low[self._shown], (high - low)[self._shown]
        if len(self._shown) == 1:
            self._low, self._extent = np.append(self._low, 0), np.append(self._extent, _STRIP * self._extent)
        if self._level is None:
            return agents
        half = self._reach or _SLAB * (high - low)[self._across]
        self.note = f"within {half:.3g} of {self._names[self._across]} = {self._level:g}"
        gaps, length = places[:, self._across] - self._level, high[self._across]
        return agents[abs((gaps + length / 2) % length - length / 2 if self._periodic else gaps) <= half]

    def frame(self, ax: Axes) -> None:
        (left, bottom), (right, top) = self._low, self._low + self._extent
        ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
        if len(self._shown) == 1:
            ax.set_yticks([])

    def tiles(self, ax: Axes, colors: np.ndarray) -> Any:
        """The walls."""
        style = {"fill": False, "edgecolor": "0.6", "visible": bool(self._lengths), "clip_on": False}
        return ax.add_patch(require("matplotlib.patches").Rectangle(self._low, *self._extent, **style))

    def dots(self, agents: pd.DataFrame) -> tuple[np.ndarray, float]:
        centres = agents[[AXES[axis] for axis in self._shown]].to_numpy(float)
        if len(self._shown) == 1:
            heights = 0.1 + 0.8 * (agents["agent"].to_numpy() * GOLDEN_RATIO % 1)
            centres = np.column_stack([centres, self._extent[1] * heights])
        spacing = math.sqrt(self._extent.prod() / np.bincount(agents["frame"]).max(initial=1))
        return centres, float(np.clip(0.2 * spacing, self._extent.max() / 700, self._extent.max() / 70))


def _checked_slice(layer: Mapping[str, float] | None, names: list[str]) -> tuple[int, float | None]:
    """The axis that is not shown, and where it is cut."""
    if layer is None:
        return 2, None
    if len(names) != 3:
        raise Error("`slice` chooses a layer of a space with three dimensions, and this one has fewer.")
    name, level = next(iter(layer.items())) if isinstance(layer, Mapping) and len(layer) == 1 else ("", None)
    if name not in names or not isinstance(level, Real):
        raise Error(f"`slice` takes an axis and a coordinate, as in slice={{{names[2]!r}: 0}}, but got {layer!r}.")
    return names.index(name), float(level)
