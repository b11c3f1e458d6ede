"""The plots that users call: `result.plot`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd
from numpy.typing import ArrayLike

from sbmlabm.results.lineage.genealogy import Genealogy, Names
from sbmlabm.results.plots.axes import MAP_SIZE, axes
from sbmlabm.results.plots.counts import Stopped, plot_counts
from sbmlabm.results.plots.graph import plot_graph
from sbmlabm.results.plots.histograms import plot_events, plot_states
from sbmlabm.results.plots.means import plot_mean
from sbmlabm.results.plots.responses import plot_sweep
from sbmlabm.results.plots.scatter import LogAxes, plot_scatter
from sbmlabm.results.plots.space.films import Film, frame_times
from sbmlabm.results.plots.space.frames import TYPE
from sbmlabm.results.plots.space.maps import Look, Map
from sbmlabm.results.plots.survival import Since, plot_survival
from sbmlabm.results.plots.trajectories import plot_trajectories
from sbmlabm.results.plots.tree import plot_tree
from sbmlabm.results.result_tables import ResultTables
from sbmlabm.results.selection import Runs, first_run, select_runs
from sbmlabm.results.tables import check_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Plotter:
    """Each plot draws on `ax`, or on new axes, and returns them.

    `run` chooses runs: by default all that did not fail, or the first of them for a plot of one run. Points of a sweep
    are never pooled: colour tells the values of the swept name `by` apart, and panels those of the others. The axes
    that are returned are then the first panel, whose scales all share. A plot that lacks runs says so above its axes,
    and warns.
    """

    def __init__(self, result: ResultTables) -> None:
        self._result = result

    def counts(
        self,
        *columns: str,
        run: Runs = None,
        band: float = 0.9,
        stopped: Stopped = "show",
        log: bool = False,
        by: str | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Counts (by default of every type) or totals over time: the mean, and a band that holds that share of runs.

        If runs start or end at different times, `stopped="show"` draws each, `"hold"` averages with every run kept at
        its last value, and `"drop"` averages over those still going.
        """
        return plot_counts(self._result, list(columns), select_runs(self._result, run), band, stopped, log, by, ax)

    def sweep(
        self,
        value: str | pd.Series,
        against: str | None = None,
        *,
        time: float | None = None,
        run: Runs = None,
        band: float = 0.9,
        log: bool = False,
        by: str | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """A value at the end, or at a time, against a swept parameter: by default the one with most values.

        `value` is a count (`"Cell"`), a total (`"Cell.P"`), `"mean(Cell.P)"`, `"end_time"` or a Series by run.
        """
        return plot_sweep(self._result, value, against, select_runs(self._result, run), time, band, log, by, ax)

    def mean(
        self,
        type: str,
        entry: str,
        *,
        run: Runs = None,
        band: float = 0.9,
        log: bool = False,
        by: str | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """An entry of the states over time: its mean over agents, and a band that holds that share of them."""
        return plot_mean(self._result, type, entry, select_runs(self._result, run), band, log, by, ax)

    def survival(
        self,
        type: str,
        *others: str,
        deaths: Names | None = None,
        since: Since = None,
        run: Runs = None,
        log: bool = False,
        by: str | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """The chance that an agent of these types, followed through its divisions, has not died (Kaplan-Meier).

        `deaths` names interactions. By default a death is a firing that removes such an agent and creates none. The
        clock runs from the start, from just after the time `since`, or with `since="birth"` from each agent's birth.
        """
        selection = select_runs(self._result, run)
        return plot_survival(self._result, [type, *others], deaths, since, selection, log, by, ax)

    def states(
        self,
        type: str,
        entry: str,
        time: float | Iterable[float] | None = None,
        *,
        run: Runs = None,
        forward: bool = False,
        divisions: Names | None = None,
        bins: ArrayLike | None = None,
        log: bool = False,
        by: str | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """The distribution of a value among the agents alive at one or more times, by default each run's end.

        With `forward`, agents have the weights of `result.lineage.forward`.
        """
        selection = select_runs(self._result, run)
        return plot_states(self._result, type, entry, time, selection, forward, divisions, bins, log, by, ax)

    def events(
        self,
        interaction: str,
        entry: str,
        *,
        run: Runs = None,
        bins: ArrayLike | None = None,
        log: bool = False,
        by: str | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """The distribution of a value over the firings of an interaction."""
        return plot_events(self._result, interaction, entry, select_runs(self._result, run), bins, log, by, ax)

    def scatter(
        self,
        of: str,
        x: str,
        y: str,
        time: float | None = None,
        *,
        run: Runs = None,
        log: bool | LogAxes = False,
        by: str | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """One value against another, over an interaction's firings or a type's agents, by default at each run's end."""
        return plot_scatter(self._result, of, x, y, time, select_runs(self._result, run), log, by, ax)

    def trajectories(
        self,
        type: str,
        entry: str,
        agent: int | None = None,
        *,
        run: int | None = None,
        others: int = 150,
        ax: Axes | None = None,
    ) -> Axes:
        """One agent's value traced back through its ancestors, over the paths of at most `others` agents in grey."""
        check_name(type, self._result.types, "agent type")
        return plot_trajectories(self._result, type, entry, agent, first_run(self._result, run), others, ax)

    def tree(
        self,
        color: str | None = None,
        *,
        run: int | None = None,
        exclude: Names | None = None,
        survivors: bool | Names = False,
        cmap: Any = "viridis",
        norm: Any = None,
        ax: Axes | None = None,
    ) -> Axes:
        """The lineage tree, coloured by an entry of the trajectories or states, `generation`, `lifetime` or else type.

        By default it leaves out types that have no parents and no offspring. `survivors` keeps only the agents alive
        at the end, or those of the types that it names, and their ancestors. `cmap` and `norm` are matplotlib's.
        """
        style = {"cmap": cmap, "norm": norm}
        return plot_tree(self._result, color, first_run(self._result, run), exclude, survivors, style, ax)

    def graph(self, *, run: int | None = None, exclude: Names = (), skip: Names = (), ax: Axes | None = None) -> Axes:
        """The interaction graph, with the options of `result.lineage.graph`."""
        return plot_graph(Genealogy(self._result, first_run(self._result, run), exclude), skip, ax)

    def space(
        self,
        color: str | None = None,
        time: float | None = None,
        *,
        field: str | Literal[False] | None = None,
        run: int | None = None,
        exclude: Names = (),
        slice: Mapping[str, int] | None = None,
        positions: Mapping[Any, Any] | None = None,
        cmap: Any = None,
        norm: Any = None,
        ax: Axes | None = None,
    ) -> Axes:
        """The agents in their space at a time, by default the run's end.

        Args:
            color: `"type"` (the default), `"founder"`, or a recorded value, such as `"P"` or `"Cell.P"`.
            field: A value to draw beneath the agents, as `"Medium.A"`. By default the first recorded field, if any.
            exclude: Types to leave out.
            slice: The layer of a cube, as `{"x": 0}`. By default the middle one along z. In continuous space
                it is a coordinate, and the agents within reach of that plane are drawn. By default all are.
            positions: An x and a y for each label of a network's sites, as a layout of networkx gives them.
            cmap, norm: matplotlib's, for the value in `color`. By default viridis, or greys for a field.
        """
        look = Look(color or TYPE, field, exclude, slice, positions, cmap, norm)
        scene, ax = Map(self._result.whole, first_run(self._result, run), [time], look), axes(ax, MAP_SIZE)
        scene.begin(ax)
        scene.show(0)
        return ax

    def animate(
        self,
        color: str | None = None,
        times: Iterable[float] | None = None,
        *,
        fps: float = 10,
        run: int | None = None,
        **options: Any,
    ) -> Film:
        """A film of `space`, with its `options`, by default at the recording times. `save` writes it as a GIF."""
        result, selection = self._result.whole, first_run(self._result, run)
        look = Look(color or TYPE, **options)
        return Film(Map(result, selection, frame_times(result, selection, times), look), fps)
