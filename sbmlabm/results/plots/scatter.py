"""One recorded value against another, with a dot for each agent or firing."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, get_args

import numpy as np
import pandas as pd

from sbmlabm.errors import Error
from sbmlabm.results.lineage import snapshots
from sbmlabm.results.plots.axes import RASTER_POINTS, key_line
from sbmlabm.results.plots.panels import Panels
from sbmlabm.results.plots.samples import agents_at, at_time, firings, from_runs, real_numbers
from sbmlabm.results.result_tables import ResultTables
from sbmlabm.results.selection import Selection, counted
from sbmlabm.results.tables import check_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LogAxes = Literal["", "x", "y", "xy"]
DOTS_SHOWN = 50_000


def _checked_log_axes(log: bool | LogAxes) -> str:
    if log not in (True, False, *get_args(LogAxes)):
        raise Error(f"`log` is True for both axes, or 'x' or 'y' for one, but it is {log!r}.")
    return log if isinstance(log, str) else "xy" * log


def _draw(
    table: pd.DataFrame, weights: pd.Series | None, x: str, y: str, prefix: str, note: str, panels: Panels, log: str
) -> Axes:
    """Rows that stand for fewer real ones than others are thinned, so that every dot of a group stands for as many."""
    names = {"x": x, "y": y}
    on_axes = np.isfinite(table[x]) & np.isfinite(table[y]) & (table[[names[axis] for axis in log]] > 0).all(axis=1)
    note += f"; {(~on_axes).sum():,} off the axes" * (not on_axes.all())
    groups, handles, drawn, random = list(panels), {}, 0, np.random.default_rng(0)
    crowd = np.clip(len(table), 1, DOTS_SHOWN)
    style = {"markersize": np.clip(60 / crowd**0.4, 1.5, 5), "alpha": np.clip(12 / crowd**0.4, 0.25, 0.9)}
    for group in groups:
        rows = group.selection.rows(table[on_axes])
        chance = np.ones(len(rows)) if weights is None else (weights[rows.index] / weights[rows.index].max()).to_numpy()
        chance = chance * min(1, DOTS_SHOWN / len(groups) / max(chance.sum(), 1))
        rows = rows[random.random(len(rows)) < chance]
        dots = group.ax.plot(rows[x], rows[y], "o", mew=0, rasterized=crowd > RASTER_POINTS, **style, **group.style)[0]
        handles[group.name] = key_line(color=dots.get_color(), marker="o", markersize=5, linestyle="none")
        drawn += len(rows)
    if drawn:
        panels.axes[0].set(**{f"{axis}scale": "log" for axis in log})
    note += f"; {drawn:,} drawn at random" * (drawn < int(on_axes.sum()))
    return panels.finish(prefix + x, prefix + y, note, handles)


def plot_scatter(
    result: ResultTables,
    of: str,
    x: str,
    y: str,
    time: float | None,
    selection: Selection,
    log: bool | LogAxes,
    by: str | None,
    ax: Axes | None,
) -> Axes:
    log_axes = _checked_log_axes(log)
    check_name(of, [*result.types, *result.interactions], "agent type or interaction")
    if of in result.types:
        selection = snapshots.reaching(result, selection, time)
        table, prefix = agents_at(result, of, selection, [x, y]), f"{of}."
        note = counted(len(table), "agent") + at_time(time)
    elif time is None:
        table, prefix = firings(result, of, selection, [x, y]), ""
        note = f"{counted(len(table), 'firing')} of {of}"
    else:
        raise Error(f"{of!r} is an interaction, whose firings are all drawn, so it takes no `time`.")
    panels, weights = Panels(selection, ax, by), real_numbers(result, table)
    return _draw(table, weights, x, y, prefix, note + from_runs(selection), panels, log_axes)
