"""The result of a simulation. Lineages, plots and exports are imported on first use, to keep start-up quick."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from sbmlabm.results import display
from sbmlabm.results.continued import is_record
from sbmlabm.results.result_tables import ResultTables
from sbmlabm.results.selection import Runs, one_run, select_runs, shortfall, warn
from sbmlabm.results.storage.columns import LazyTables
from sbmlabm.results.storage.layout import SOURCE

if TYPE_CHECKING:
    import roadrunner

    from sbmlabm.results.lineage.genealogy import Names
    from sbmlabm.results.lineage.queries import Lineage
    from sbmlabm.results.plots.plotter import Plotter


class Result(ResultTables):
    """What one or many runs recorded, as pandas tables that each have a column `run`.

    `states`, `final` and `trajectories` hold a table for each agent type, and `events` one for each interaction.
    The tables keep the rows of failed runs, up to the failure: see `complete`.
    """

    @cached_property
    def lineage(self) -> Lineage:
        """Ancestors, histories, cell cycles, samples and the interaction graph."""
        from sbmlabm.results.lineage.queries import Lineage

        return Lineage(self.whole)

    @cached_property
    def plot(self) -> Plotter:
        """Plots of counts, sweeps, states, events, lineages and space."""
        from sbmlabm.results.plots.plotter import Plotter

        return Plotter(self)

    def growth_rate(
        self, types: Names | None = None, since: float | None = None, *, dilutions: Names = ()
    ) -> pd.Series:
        """Each run's exponential growth rate, from the first recording time at or after `since` to the last.

        Args:
            types: Whose agents are counted together. By default all that interactions create or remove.
            since: By default half-way through each run.
            dilutions: Interactions, such as a passage, whose removals are not counted as deaths. It needs their events.
        """
        from sbmlabm.results.growth import growth_rate

        return growth_rate(self, types, since, dilutions)

    def select(self, run: int | Iterable[int]) -> Result:
        """The result with only these runs, which keep their numbers."""
        selection = select_runs(self, run)

        def rows(table: str) -> pd.DataFrame:
            whole = self.tables[table]
            return whole if table.startswith(SOURCE) else selection.rows(whole).reset_index(drop=True)

        return Result(LazyTables(self.tables, rows), self.manifest)

    def to_roadrunner(self, agent: int, time: float | None = None, *, run: int | None = None) -> roadrunner.RoadRunner:
        """The agent's SBML model in its state at a time, by default its last, with the clock at that time.

        Go on with `simulate(r["time"], end)`. Bursts, noise, traits and pending delayed events do not come along.
        """
        from sbmlabm.results.exports.agent import to_roadrunner

        return to_roadrunner(self, one_run(self, run), agent, time)

    def to_anndata(self, type: str, time: float | Iterable[float] | None = None, *, run: Runs = None) -> Any:
        """The agents alive at one or more times, by default each run's end, as an `anndata.AnnData`."""
        from sbmlabm.results.exports.cells import to_anndata

        return to_anndata(self, type, select_runs(self, run), list(time) if isinstance(time, Iterable) else [time])

    def to_newick(self, path: str | PathLike[str] | None = None, *, run: int | None = None, exclude: Names = ()) -> str:
        """A run's lineage as Newick text, a tree for each founder, written to `path` if there is one."""
        from sbmlabm.results.exports.newick import newick
        from sbmlabm.results.lineage.genealogy import Genealogy

        text = newick(Genealogy(self, one_run(self, run), exclude))
        if path is not None:
            Path(path).expanduser().write_text(text, encoding="utf-8")
        return text

    def to_graphml(
        self, path: str | PathLike[str], *, run: int | None = None, exclude: Names = (), skip: Names = ()
    ) -> None:
        """Writes `lineage.graph`, without its trajectories."""
        from sbmlabm.results.exports.graphml import write_graphml

        write_graphml(self.lineage.graph(run=run, exclude=exclude, skip=skip), Path(path).expanduser())

    def to_csv(self, folder: str | PathLike[str], *, overwrite: bool = False) -> list[Path]:
        """Writes a file for each table. Text that a spreadsheet would run as a formula gets a leading `'`."""
        from sbmlabm.results.exports.spreadsheets import write_csv

        if not self.complete:
            warn(f"Incomplete: {shortfall(self)}. The files hold the rows of failed runs too; runs.csv tells which.")
        tables = {name: self.tables[name] for name in self.tables if is_record(name)}
        tables |= {"agents": self.agents} if self.has_lineage else {}
        if self.space is not None:
            tables |= {"sites": self.sites} | ({"edges": self.edges} if self.space.kind == "network" else {})
        return write_csv(tables, Path(folder).expanduser(), overwrite)

    def save(self, folder: str | PathLike[str], overwrite: bool = False) -> None:
        """Stores the tables as Parquet, with a manifest, for `sbmlabm.open`."""
        from sbmlabm.results import storage

        storage.save(self.tables, self.manifest, Path(folder).expanduser(), overwrite)

    def report(self, path: str | PathLike[str]) -> Path:
        """Writes one self-contained HTML page of plots."""
        from sbmlabm.results.report import write_report

        return write_report(self, path)

    def summary(self) -> str:
        """A few lines: whether the result is whole, how the runs ended, their last counts and the tables."""
        return display.summary(self)

    def __repr__(self) -> str:
        return f"<Result of {', '.join(self.types)}: {display.headline(self)}>"

    def _repr_html_(self) -> str:
        return display.as_html(self)
