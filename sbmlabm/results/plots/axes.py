"""What all plots share: new axes, and labels in which users' text stays text."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from sbmlabm.results.extras import require
from sbmlabm.results.selection import Selection

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SIZE, MAP_SIZE = (5.6, 3.6), (5.6, 4.8)
GREY = "0.72"
RASTER_POINTS = 20_000  # more than these would swell a PDF, so they go into it as an image
_LEGEND_ROWS = 12


def tidy(ax: Axes) -> Axes:
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def axes(ax: Axes | None, size: tuple[float, float] = SIZE) -> Axes:
    if ax is not None:
        return ax
    return tidy(require("matplotlib.pyplot").figure(figsize=size, layout="constrained").add_subplot())


def label(ax: Axes, x: str, y: str, caveat: str, note: str = "") -> Axes:
    """Names the axes, and says above them what they show and which runs they lack."""
    ax.set_xlabel(x, parse_math=False)
    ax.set_ylabel(y, parse_math=False)
    if heading := "\n".join(filter(None, (caveat, note))):
        ax.set_title(heading, loc="left", fontsize="small", color="#b2182b" if caveat else "0.35")
    return ax


def run_note(selection: Selection, runs: int) -> str:
    return f"Run {selection.number}" if runs > 1 else ""


def legend(ax: Axes, handles: Mapping[str, Any], outside: bool = False) -> None:
    """A list that is too long is thinned evenly, which suits the ordered colours of a sweep, and its title says so."""
    names, title = list(handles), None
    if len(names) > 2 * _LEGEND_ROWS:
        title = f"{_LEGEND_ROWS} of {len(names):,} entries"
        names = [names[i] for i in np.linspace(0, len(names) - 1, _LEGEND_ROWS).round().astype(int)]
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if outside or len(names) > 4 else {}
    style: dict[str, Any] = {
        "frameon": False,
        "fontsize": "small",
        "title_fontsize": "small",
        "ncols": 1 + (len(names) > _LEGEND_ROWS),
    }
    box = ax.legend([handles[name] for name in names], ["-"] * len(names), title=title, **style, **place)
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False)  # set afterwards: matplotlib hides labels that start with _


def color_bar(ax: Axes, painted: Any, name: str, **options: Any) -> None:
    bar = ax.figure.colorbar(painted, ax=ax, shrink=0.7, aspect=25, pad=0.03, **options)
    bar.set_label(name, parse_math=False)
    bar.outline.set_visible(False)


def distinct_colors(count: int) -> list[Any]:
    """Those of the user's style, if it has enough."""
    matplotlib = require("matplotlib")
    cycle = matplotlib.rcParams["axes.prop_cycle"].by_key().get("color", [])
    return cycle[:count] if count <= len(cycle) else list(matplotlib.colormaps["turbo"](np.linspace(0, 1, count)))


def dashes(place: int) -> Any:
    """A pattern of its own for each place: after the usual four, a dash with ever more dots."""
    return ("-", "--", ":", "-.")[place] if place < 4 else (0, (6, 1.5) + (1, 1.5) * (place - 2))


def key_line(**style: Any) -> Any:
    """A line that is only in a legend."""
    return require("matplotlib.lines").Line2D([], [], **style)


def ordered_colors(count: int) -> list[Any]:
    return list(require("matplotlib").colormaps["viridis"](np.linspace(0, 0.85, count)))


def with_gaps(x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One line that is broken where the group changes. It draws far faster than a line for each group."""
    breaks = np.flatnonzero(groups[1:] != groups[:-1]) + 1
    return np.insert(x.astype(float), breaks, np.nan), np.insert(y.astype(float), breaks, np.nan)


def strokes(ax: Axes, x: tuple[np.ndarray, np.ndarray], y: tuple[np.ndarray, np.ndarray], **style: Any) -> Any:
    """Straight strokes from (x[0], y[0]) to (x[1], y[1]), as one artist."""
    gaps = np.full(len(x[0]), np.nan)
    xs, ys = np.column_stack([*x, gaps]).ravel(), np.column_stack([*y, gaps]).ravel()
    return ax.plot(xs, ys, rasterized=len(xs) > RASTER_POINTS, **style)[0]
