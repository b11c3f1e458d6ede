"""Where sites and agents lie on the page, for each kind of space."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sbmlabm.errors import Error
from sbmlabm.results.extras import require
from sbmlabm.results.plots.axes import RASTER_POINTS, strokes
from sbmlabm.results.result_tables import ResultTables
from sbmlabm.spec.sites import ROW_HEIGHT, Sites

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_HEXAGONS = 100_000  # more are smaller than a pixel
_MOST_EDGES = 50_000
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


def discs(ax: Axes, centres: np.ndarray, radius: float, colors: np.ndarray, **style: Any) -> Any:
    """`radius` is in the units of x."""
    size = {"widths": 2 * radius, "heights": 2 * radius, "angles": 0, "units": "x"}
    place = {"offsets": centres, "offset_transform": ax.transData, "rasterized": len(centres) > RASTER_POINTS}
    shapes = require("matplotlib.collections").EllipseCollection(**size, **place, facecolors=colors, **style)
    return ax.add_collection(shapes, autolim=False)


class Layout:
    """Each site in view is a tile, with room for a disc of `radius`."""

    labels = ("", "")  # of the axes
    note = ""

    def __init__(self, sites: np.ndarray, centres: np.ndarray, radius: float) -> None:
        self.sites, self.centres, self.radius = pd.Index(sites), centres, radius

    def tiles(self, ax: Axes, colors: np.ndarray) -> Any:
        return discs(ax, self.centres, self.radius, colors, edgecolors="0.6", linewidths=self._outline, zorder=2)

    @property
    def _outline(self) -> float:
        return 0.4 if len(self.sites) <= 2000 else 0

    def in_view(self, agents: pd.DataFrame) -> pd.DataFrame:
        return agents[agents["site"].isin(self.sites)]

    def frame(self, ax: Axes) -> None:
        low, high = self.centres.min(axis=0) - 1.2 * self.radius, self.centres.max(axis=0) + 1.2 * self.radius
        ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal", xticks=[], yticks=[])
        ax.spines[:].set_visible(False)

    def dots(self, agents: pd.DataFrame) -> tuple[np.ndarray, float]:
        """Their centres and one radius. Those that share a site fill it as the seeds of a sunflower do."""
        shuffled = agents.sample(frac=1, random_state=0)
        rank = shuffled.groupby(["frame", "site"]).cumcount().reindex(agents.index).to_numpy()
        crowd = rank.max(initial=0) + 1
        radius = 0.6 * self.radius / math.sqrt(crowd)
        away = (0.95 * self.radius - radius) * np.sqrt((rank + 0.5) / (crowd - 0.5)) * (crowd > 1)
        offsets = away[:, None] * np.column_stack([np.cos(rank * _GOLDEN_ANGLE), np.sin(rank * _GOLDEN_ANGLE)])
        return self.centres[self.sites.get_indexer(agents["site"])] + offsets, max(radius, self.radius / 25)


class Lattice(Layout):
    """A line, a plane, or one layer of a cube."""

    def __init__(self, space: Sites, layer: Mapping[str, int] | None) -> None:
        shape = dict(zip("xyz", (*space.shape, 1, 1), strict=False))
        numbers = np.arange(math.prod(shape.values())).reshape(shape["z"], shape["y"], shape["x"])
        across, index = _checked_layer(layer or {"z": shape["z"] // 2}, shape)
        self._grid = numbers.take(index, axis="zyx".index(across))
        self._hexagonal, self._spacing, self._is_line = space.kind == "hexagonal", space.spacing, space.kind == "line"
        rows, columns = np.indices(self._grid.shape).reshape(2, -1)
        self._row_height = space.spacing * (ROW_HEIGHT if self._hexagonal else 1)
        centres = np.column_stack(
            [space.spacing * (columns + self._hexagonal * (rows % 2) / 2), self._row_height * rows]
        )
        super().__init__(self._grid.ravel(), centres, space.spacing / 2)
        first, second = (axis for axis in "xyz" if axis != across)
        self.labels = first, "" if self._is_line else second
        self.note = f"layer {across} = {index}" * (space.kind == "cubic")

    def _extent(self) -> tuple[float, float, float, float]:
        (right, top), half = self.centres.max(axis=0), self._spacing / (math.sqrt(3) if self._hexagonal else 2)
        return -self.radius, right + self.radius, -half, top + half

    def frame(self, ax: Axes) -> None:
        left, right, bottom, top = self._extent()
        ax.set(xlim=(left, right), ylim=(bottom, top), aspect="auto" if self._is_line else "equal")
        ax.spines[:].set_visible(False)
        if self._is_line:
            ax.set(yticks=[], box_aspect=max(1 / len(self.sites), 0.1))

    def tiles(self, ax: Axes, colors: np.ndarray) -> Any:
        if not self._hexagonal or len(self.sites) > _MOST_HEXAGONS:
            pixels = colors.reshape(*self._grid.shape, 4)
            return ax.imshow(pixels, origin="lower", extent=self._extent(), aspect=ax.get_aspect(), zorder=2)
        angles = np.radians(np.arange(30, 390, 60))
        corners = self._spacing / math.sqrt(3) * np.column_stack([np.cos(angles), np.sin(angles)])
        style = {"edgecolors": "white" if self._outline else "face", "linewidths": 0.4, "zorder": 2}
        hexagons = require("matplotlib.collections").PolyCollection(
            self.centres[:, None] + corners, facecolors=colors, rasterized=len(colors) > RASTER_POINTS, **style
        )
        return ax.add_collection(hexagons, autolim=False)


def _checked_layer(layer: Mapping[str, int], shape: Mapping[str, int]) -> tuple[str, int]:
    if not isinstance(layer, Mapping) or len(layer) != 1 or not set(layer) <= set(shape):
        raise Error(f"`slice` takes an axis and the number of a layer, as in slice={{'z': 0}}, but got {layer!r}.")
    ((across, index),) = layer.items()
    if index not in range(shape[across]):
        raise Error(f"The layers along {across} have the numbers 0 to {shape[across] - 1}, but `slice` has {index!r}.")
    return across, int(index)


class Network(Layout):
    """Sites that are no lattice: joined by edges, or separate wells."""

    def __init__(self, sites: pd.DataFrame, edges: pd.DataFrame | None, positions: Mapping[Any, Any] | None) -> None:
        numbers = pd.Index(sites["site"])
        ends = [] if edges is None else [numbers.get_indexer(edges[end]) for end in ("source", "target")]
        self._ends = np.reshape(ends, (2, -1)).T.astype(int)
        if positions is not None:
            centres = _given_places(sites, positions)
        elif {"x", "y"} <= set(sites.columns):
            centres = sites[["x", "y"]].to_numpy(float)
        elif edges is None:
            rows, columns = np.divmod(np.arange(len(sites)), math.ceil(math.sqrt(1.5 * len(sites))))  # as on a plate
            centres = np.column_stack([columns, -rows]).astype(float)
        else:
            from sbmlabm.results.plots.space.networks import lay_out

            centres = lay_out(len(sites), self._ends)
        super().__init__(numbers.to_numpy(), centres, _room(centres) * (0.46 if edges is None else 0.36))
        self.note = f"{_MOST_EDGES:,} of {len(self._ends):,} edges" * (len(self._ends) > _MOST_EDGES)

    def frame(self, ax: Axes) -> None:
        if len(self._ends):
            shown = np.random.default_rng(0).permutation(self._ends)[:_MOST_EDGES]
            (x0, y0), (x1, y1) = self.centres[shown[:, 0]].T, self.centres[shown[:, 1]].T
            strokes(ax, (x0, x1), (y0, y1), color="0.75", linewidth=np.clip(15 / len(shown) ** 0.5, 0.1, 1), zorder=1)
        super().frame(ax)


def _given_places(sites: pd.DataFrame, positions: Mapping[Any, Any]) -> np.ndarray:
    labels = sites["label" if "label" in sites.columns else "site"]
    if lacking := [label for label in labels if np.shape(positions.get(label, ())) != (2,)]:
        raise Error(f"`positions` needs an x and a y for each site's label, but has none for {lacking[0]!r}.")
    return np.array([positions[label] for label in labels], float)


def _room(centres: np.ndarray) -> float:
    """The usual distance to the nearest site, but enough for a site to be seen."""
    from scipy.spatial import KDTree

    span = np.ptp(centres, axis=0).max()
    nearest = np.median(KDTree(centres).query(centres[:: 1 + len(centres) // 1000], [2])[0]) if span else 1.0
    return max(nearest, 0.4 * span / math.sqrt(len(centres)))


def layout_of(result: ResultTables, layer: Mapping[str, int] | None, positions: Mapping[Any, Any] | None) -> Layout:
    if (space := result.space) is None:
        raise Error("The model has no `space`. For two values of its agents, use `plot.scatter`.")
    if layer is not None and space.kind != "cubic":
        raise Error("`slice` chooses a layer of a cubic lattice, and this space is none.")
    if positions is not None and space.shape:
        raise Error("`positions` places the sites of a network or wells. A lattice has coordinates of its own.")
    if space.shape:
        return Lattice(space, layer)
    return Network(result.sites, result.edges if space.kind == "network" else None, positions)
