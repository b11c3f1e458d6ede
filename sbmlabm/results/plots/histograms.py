"""Distributions of recorded values, one for each point of a sweep and each time."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sbmlabm.errors import Error
from sbmlabm.results.lineage import snapshots
from sbmlabm.results.lineage.cycles import Cycles
from sbmlabm.results.lineage.genealogy import Names, genealogy_of
from sbmlabm.results.plots.panels import Panels
from sbmlabm.results.plots.samples import agents_at, at_time, firings, from_runs, real_numbers
from sbmlabm.results.result_tables import ResultTables
from sbmlabm.results.selection import Selection, counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BINS = 60


def _bin_count(values: np.ndarray, groups: int) -> int:
    return int(np.clip(2 * np.cbrt(len(values) / groups), 8, _MOST_BINS))


def _are_whole(values: np.ndarray) -> bool:
    """Whole numbers get bins of a whole width, since any other width shows false ripples."""
    return bool((values == np.round(values)).all() and np.abs(values).max() < 2**52)


def _edges(values: np.ndarray, count: int) -> np.ndarray:
    low, high = values.min(), values.max()
    if _are_whole(values):
        width = 1 if high - low < _MOST_BINS / 2 else np.ceil((high - low + 1) / count)
        return low - 0.5 + width * np.arange((high - low) // width + 2)
    if high - low <= 1e-9 * abs(high):  # equal but for rounding
        return low + abs(low) * np.linspace(-0.105, 0.105, 22)
    return np.linspace(low, high, count + 1)


def _log_edges(values: np.ndarray, count: int) -> np.ndarray:
    low, high = values.min(), values.max()
    if _are_whole(values):
        return np.unique(np.geomspace(low, high + 1, count + 1).round()) - 0.5
    return _edges(values, count) if high - low <= 1e-9 * high else np.geomspace(low, high, count + 1)


def _chosen_edges(values: np.ndarray, groups: int, bins: ArrayLike | None, log: bool) -> np.ndarray:
    if bins is None:
        return (_log_edges if log else _edges)(values, _bin_count(values, groups))
    if log and not np.ndim(bins):
        edges = 10 ** np.histogram_bin_edges(np.log10(values), bins)
        edges[0], edges[-1] = min(edges[0], values.min()), max(edges[-1], values.max())  # against rounding
        return edges
    edges = np.histogram_bin_edges(values, bins)
    if log and edges[0] <= 0:
        raise Error(f"On a log axis the edges of `bins` must be above 0, but the first is {edges[0]:g}.")
    return edges


def _draw(sample: pd.DataFrame, name: str, note: str, panels: Panels, bins: ArrayLike | None, log: bool) -> Axes:
    """`sample` has the columns `run`, `value` and `weight`, and `time` if the groups differ in it."""
    groups, handles = list(panels), {}
    finite = sample[np.isfinite(sample["value"])]
    values = finite["value"].to_numpy(float)
    values = values[values > 0] if log else values
    note += f"; {len(sample) - len(finite):,} not finite, left out" * (len(finite) < len(sample))
    note += f"; {len(finite) - len(values):,} at or below 0, off the axis" * (len(values) < len(finite))
    if len(values):
        edges = _chosen_edges(values, len(groups), bins, log)
        for group in groups:
            rows = group.selection.rows(finite)
            if "time" in rows.columns:
                rows = rows[rows["time"] == group.selection.runs["time"].iloc[0]]
            shares = np.histogram(rows["value"], edges, weights=rows["weight"] / rows["weight"].sum())[0]
            # Not numpy's density, which would forget values outside the bins.
            density = shares / np.diff(np.log10(edges) if log else edges)
            steps = handles[group.name] = group.ax.stairs(density, edges, linewidth=1.4, **group.style)
            if not group.name:
                group.ax.stairs(density, edges, fill=True, alpha=0.25, color=steps.get_edgecolor())
        if log:
            panels.axes[0].set_xscale("log")
        elif (edges % 1 == 0.5).all():
            panels.axes[0].locator_params(axis="x", integer=True)
    return panels.finish(name, "Probability per decade" if log else "Probability density", note, handles)


def _weighted(result: ResultTables, table: pd.DataFrame, entry: str) -> pd.DataFrame:
    weights = real_numbers(result, table)
    return table[["run", "time"]].assign(value=table[entry], weight=1.0 if weights is None else weights)


def _agents(
    result: ResultTables, agent_type: str, entry: str, moment: Selection, forward: bool, divisions: Names | None
) -> pd.DataFrame:
    table = agents_at(result, agent_type, moment, [entry])
    sample = _weighted(result, table, entry)
    if forward:
        logs = pd.Series(Cycles(genealogy_of(result, moment), divisions).log2_weights_in(table))
        sample["weight"] *= 2 ** (logs - logs.groupby(moment.points(table)).transform("max"))
    return sample


def plot_states(
    result: ResultTables,
    agent_type: str,
    entry: str,
    time: float | Iterable[float] | None,
    chosen: Selection,
    forward: bool,
    divisions: Names | None,
    bins: ArrayLike | None,
    log: bool,
    by: str | None,
    ax: Axes | None,
) -> Axes:
    times: list[Any] = list(dict.fromkeys(time)) if isinstance(time, Iterable) else [time]
    if not times or (len(times) > 1 and None in times):
        raise Error(f"`time` takes one or more times, as in time=[1, 2], but got {times!r}.")
    if divisions is not None and not forward:
        raise Error("`divisions` are for forward weights, so they go with forward=True.")
    moments = [snapshots.reaching(result, chosen, time) for time in times]
    sample = pd.concat(_agents(result, agent_type, entry, moment, forward, divisions) for moment in moments)
    selection, when = moments[0], at_time(times[0])
    if len(times) == 1:
        sample = sample.drop(columns="time")
    else:
        runs, last = pd.concat(moment.runs for moment in moments), moments[times.index(max(times))]
        selection, by, when = Selection(runs, ["time", *chosen.swept], last.caveat), by or "time", " in all"
    note = counted(len(sample), "agent") + when + " with forward weights" * forward + from_runs(selection)
    return _draw(sample, f"{agent_type}.{entry}", note, Panels(selection, ax, by), bins, log)


def plot_events(
    result: ResultTables,
    interaction: str,
    entry: str,
    selection: Selection,
    bins: ArrayLike | None,
    log: bool,
    by: str | None,
    ax: Axes | None,
) -> Axes:
    sample = _weighted(result, firings(result, interaction, selection, [entry]), entry).drop(columns="time")
    note = counted(len(sample), "firing") + from_runs(selection)
    return _draw(sample, f"{entry} at {interaction}", note, Panels(selection, ax, by), bins, log)
