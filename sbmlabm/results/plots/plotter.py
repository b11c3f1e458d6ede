"""The plots that users call: `result.plot`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pandas as pd
from numpy.typing import ArrayLike

from sbmlabm.results.lineage import snapshots
from sbmlabm.results.lineage.cycles import Cycles
from sbmlabm.results.lineage.genealogy import Genealogy, Names, genealogy_of
from sbmlabm.results.plots.counts import Stopped, plot_counts
from sbmlabm.results.plots.graph import plot_graph
from sbmlabm.results.plots.histograms import plot_histogram
from sbmlabm.results.plots.trajectories import plot_trajectories
from sbmlabm.results.plots.tree import plot_tree
from sbmlabm.results.result_tables import ResultTables
from sbmlabm.results.selection import Runs, first_run, select_runs
from sbmlabm.results.tables import check_entry, check_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Plotter:
    """Each plot draws on `ax`, or on new axes, and returns them.

    `run` chooses runs: by default all that did not fail, or the first of them for a plot of one run. Points of a sweep
    are never pooled. A plot that lacks runs says so above its axes, and warns.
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
        ax: Axes | None = None,
    ) -> Axes:
        """Counts (by default of every type) or totals over time: the mean, and a band that holds that share of runs.

        If runs end at different times, `stopped="show"` draws each, `"hold"` averages with every run kept at its last
        value, and `"drop"` averages over those still going.
        """
        return plot_counts(self._result, list(columns), select_runs(self._result, run), band, stopped, log, ax)

    def states(
        self,
        type: str,
        entry: str,
        time: float | None = None,
        *,
        run: Runs = None,
        forward: bool = False,
        divisions: Names | None = None,
        bins: ArrayLike | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """The distribution of a value among the agents alive at a time, by default each run's end.

        With `forward`, agents have the weights of `result.lineage.forward`.
        """
        result = self._result
        selection = snapshots.reaching(result, select_runs(result, run), time)
        table = snapshots.snapshot(result, type, selection, only=entry)
        check_entry(table, entry, "states", type)
        sample = pd.DataFrame({"run": table["run"], "value": table[entry], "weight": 1.0})
        if forward:
            logs = pd.Series(Cycles(genealogy_of(result, selection), divisions).log2_weights_in(table))
            sample["weight"] = 2 ** (logs - logs.groupby(selection.points(table)).transform("max"))
        when = (" at the end" if time is None else f" at time {time:g}") + " with forward weights" * forward
        return plot_histogram(sample, f"{type}.{entry}", "agent", when, selection, bins, ax)

    def events(
        self, interaction: str, entry: str, *, run: Runs = None, bins: ArrayLike | None = None, ax: Axes | None = None
    ) -> Axes:
        """The distribution of a value over the firings of an interaction."""
        check_entry(self._result.events[interaction], entry, "events", interaction)
        selection = select_runs(self._result, run)
        events = selection.rows(self._result.events[interaction])
        sample = pd.DataFrame({"run": events["run"], "value": events[entry], "weight": 1.0})
        return plot_histogram(sample, f"{entry} at {interaction}", "firing", "", selection, bins, ax)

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
        cmap: Any = "viridis",
        norm: Any = None,
        ax: Axes | None = None,
    ) -> Axes:
        """The lineage tree, coloured by an entry of the trajectories or states, `generation`, `lifetime` or else type.

        By default it leaves out types that have no parents and no offspring. `cmap` and `norm` are matplotlib's.
        """
        return plot_tree(self._result, color, first_run(self._result, run), exclude, {"cmap": cmap, "norm": norm}, ax)

    def graph(self, *, run: int | None = None, exclude: Names = (), skip: Names = (), ax: Axes | None = None) -> Axes:
        """The interaction graph, with the options of `result.lineage.graph`."""
        return plot_graph(Genealogy(self._result, first_run(self._result, run), exclude), skip, ax)
