"""Keeps the points of a sweep apart: one swept name by colour, and the others by panel."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sbmlabm.errors import Error, suggestion
from sbmlabm.results.plots.axes import axes, label, legend, ordered_colors, tidy
from sbmlabm.results.selection import Selection

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_PANELS = 16
_PANEL_SIZE = (2.7, 2.1)


@dataclass(frozen=True)
class Group:
    """The runs that one line of a plot is made of."""

    selection: Selection
    ax: Axes
    name: str
    style: dict[str, Any]


def check_swept(name: str, selection: Selection) -> None:
    if name not in selection.swept:
        raise Error(f"The result has no sweep of {name!r}.{suggestion(str(name), selection.swept)}")


def varied_names(selection: Selection) -> list[str]:
    """The swept names that differ between the runs, the one with most values first."""
    values = selection.runs[selection.swept].nunique()
    return list(values[values > 1].sort_values(ascending=False, kind="stable").index)


def _texts(values: np.ndarray) -> list[str]:
    """With no more digits than it takes to tell the values apart, or than whole numbers have."""
    for digits in range(4, 18):
        texts = [f"{value:.{max(digits, 7) if value % 1 == 0 else digits}g}" for value in values]
        if len(set(texts)) == len(set(values)):
            break
    return texts


def _number_points(runs: pd.DataFrame, names: list[str]) -> tuple[np.ndarray, list[str]]:
    """Each run's rank among the combinations of these names, and a label for each combination."""
    if not names:
        return np.zeros(len(runs), int), [""]
    points, ranks = np.unique(runs[names].to_numpy(float), axis=0, return_inverse=True)
    columns = [[f"{name} = {text}" for text in _texts(values)] for name, values in zip(names, points.T, strict=True)]
    return ranks.ravel(), list(map(", ".join, zip(*columns, strict=True)))


def _panels_of(ax: Axes) -> list[Axes]:
    return [ax, *(other for other in ax.figure.axes if other.get_label() == f"panel of {id(ax)}")]


def _split(ax: Axes, count: int) -> list[Axes]:
    """Divides the room of `ax` among panels on the same scales, of which it is the first."""
    figure, panels, tag = ax.figure, _panels_of(ax), f"panel of {id(ax)}"
    if count == len(panels):
        return panels
    if len(panels) > 1:
        raise Error(f"These axes were divided into {len(panels)} panels, and this plot needs {count}. Use new axes.")
    left, bottom, right, top = ax.get_position().extents
    room = ax.get_subplotspec() or figure.add_gridspec(1, 1, left=left, bottom=bottom, right=right, top=top)[0]
    grid = room.subgridspec(*_shape(count))
    ax.set_subplotspec(grid[0])
    return [ax, *(tidy(figure.add_subplot(grid[i], sharex=ax, sharey=ax, label=tag)) for i in range(1, count))]


def _shape(count: int) -> tuple[int, int]:
    columns = count if count <= 3 else math.ceil(math.sqrt(count))
    return math.ceil(count / columns), columns


def fit_to_panels(ax: Axes) -> None:
    """Sizes a figure of our own to the panels that its axes were divided into."""
    if (count := len(_panels_of(ax))) > 1:
        rows, columns = _shape(count)
        ax.figure.set_size_inches(_PANEL_SIZE[0] * columns + 1, _PANEL_SIZE[1] * rows + 0.7)  # type: ignore[union-attr]


class Panels:
    """`by` names what colour stands for. `along` is a swept name that the plot has on an axis of its own."""

    def __init__(self, selection: Selection, ax: Axes | None, by: str | None = None, along: str | None = None) -> None:
        self._selection, runs = selection, selection.runs
        names = [name for name in varied_names(selection) if name != along]
        if by is not None:
            check_swept(by, selection)
        if by is not None and by == along:
            raise Error(f"{by!r} is on the horizontal axis, so `by` has to name another swept parameter.")
        colored = names[:1] if by is None else [by]
        self._panel, self._titles = _number_points(runs, [name for name in names if name not in colored])
        if by is not None and len(self._titles) > MOST_PANELS:
            raise Error(
                f"With {by!r} by colour, this needs {len(self._titles):,} panels, and {MOST_PANELS} is the most. "
                "Choose fewer points of the sweep with `run=`."
            )
        # The rows of a table of points may have no value in common, and would each get a panel.
        if by is None and not len(self._titles) < min(MOST_PANELS + 1, len(_number_points(runs, names)[1])):
            colored, (self._panel, self._titles) = names, _number_points(runs, [])
        self._color, self._names = _number_points(runs, colored)
        self.axes = _split(axes(ax), len(self._titles))
        if ax is None:
            fit_to_panels(self.axes[0])
        self.is_colored = bool(colored)

    def __iter__(self) -> Iterator[Group]:
        colors = ordered_colors(len(self._names))
        for (panel, color), runs in self._selection.runs.groupby([self._panel, self._color]):
            style = {"color": colors[color]} if self.is_colored else {}
            yield Group(Selection(runs, self._selection.swept), self.axes[panel], self._names[color], style)

    def finish(self, x: str, y: str, note: str, handles: Mapping[str, Any]) -> Axes:
        """Adds the labels and a legend, in which the groups' names come first. Returns the first panel."""
        count = len(self.axes)
        columns = _shape(count)[1]
        for place, (ax, title) in enumerate(zip(self.axes, self._titles, strict=True)):
            lowest, leftmost = place + columns >= count, place % columns == 0
            caveat = self._selection.caveat * (place == 0)
            label(ax, x * lowest, y * leftmost, caveat, "\n".join(filter(None, (note * (place == 0), title))))
            if count > 1:
                ax.tick_params(which="both", labelbottom=lowest, labelleft=leftmost)
        ordered = {name: handles[name] for name in [*self._names, *handles] if name and name in handles}
        if len(ordered) > 1 or (count > 1 and ordered):
            legend(self.axes[columns - 1], ordered, outside=count > 1)
        return self.axes[0]
