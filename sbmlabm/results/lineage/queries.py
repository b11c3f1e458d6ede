"""What users ask of a lineage: `result.lineage`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sbmlabm.lineage_columns import WEIGHT
from sbmlabm.results.lineage import graph, histories, snapshots
from sbmlabm.results.lineage.cycles import Cycles
from sbmlabm.results.lineage.genealogy import Genealogy, Names, genealogy_of
from sbmlabm.results.result_tables import ResultTables
from sbmlabm.results.selection import Runs, Selection, counted, one_run, select_runs, warn
from sbmlabm.results.tables import check_name, with_column

if TYPE_CHECKING:
    import networkx


class Lineage:
    """Questions about descent. All but `snapshot` and `state_at` need `lineage: true` in the model's `record`.

    Ids start again in each run, so a question about one agent needs `run` if there are several. Elsewhere `run` is a
    number or a list, by default all runs that did not fail. `divisions` names the interactions that are cell divisions,
    by default those that split an agent or leave two of its type or state.
    """

    def __init__(self, result: ResultTables) -> None:
        self._result = result

    def ancestors(self, agent: int, *, run: int | None = None) -> pd.DataFrame:
        """The rows of `result.agents` from the agent's founder down to its parent."""
        genealogy = genealogy_of(self._result, one_run(self._result, run))
        return genealogy.agents.take(genealogy.forest.ancestors(genealogy.row(agent))).reset_index(drop=True)

    def descendants(self, agent: int, *, run: int | None = None) -> pd.DataFrame:
        """The rows of `result.agents` for all that descend from the agent, living or not."""
        genealogy = genealogy_of(self._result, one_run(self._result, run))
        return genealogy.agents.take(genealogy.forest.descendants(genealogy.row(agent))).reset_index(drop=True)

    def history(self, agent: int, *, run: int | None = None) -> pd.DataFrame:
        """One time course from the agent's founder to the agent, from the trajectories or else the states."""
        return histories.history(genealogy_of(self._result, one_run(self._result, run)), agent)

    def state_at(
        self, agent: int, time: ArrayLike, *, run: int | None = None, smooth_noise: bool = False
    ) -> pd.DataFrame:
        """The agent's values at one or more times, after any jump at that time.

        Between the rows of a trajectory they lie on a straight line, and the column `interpolated` is true. That is
        exact for values that change only by jumps. For a type with noise it is refused unless `smooth_noise` is set.
        """
        times = np.atleast_1d(np.asarray(time, float))
        return histories.state_at(self._result, one_run(self._result, run), agent, times, smooth_noise)

    def cycles(self, type: str, *, run: Runs = None, divisions: Names | None = None) -> pd.DataFrame:
        """A row per cell cycle, unfinished ones included. A budding mother has a row for each of her cycles.

        A cycle is `complete` if it began and ended with a division, and only then has a `duration`. Values recorded
        in the division's events or in trajectories appear as `X_birth` and `X_division`.
        """
        return self._cycles(type, select_runs(self._result, run), divisions).table(type)

    def snapshot(
        self, type: str, time: float | None = None, *, run: Runs = None, smooth_noise: bool = False
    ) -> pd.DataFrame:
        """The agents alive at a time (by default each run's end) with equal weights, as flow cytometry sees them."""
        selection = snapshots.reaching(self._result, select_runs(self._result, run), time)
        table = snapshots.snapshot(self._result, type, selection, smooth_noise)
        return self._weighted(table, np.zeros(len(table)))

    def forward(
        self,
        type: str,
        time: float | None = None,
        *,
        run: Runs = None,
        divisions: Names | None = None,
        smooth_noise: bool = False,
    ) -> pd.DataFrame:
        """The snapshot's agents, weighted as a mother machine would see them.

        A `weight` is the chance to arrive at that agent by starting from a founder and following one cell, chosen
        evenly, at each division, given that the line survives.
        """
        selection = snapshots.reaching(self._result, select_runs(self._result, run), time)
        table = snapshots.snapshot(self._result, type, selection, smooth_noise)
        return self._weighted(table, self._cycles(type, selection, divisions).log2_weights_in(table))

    def tree(self, type: str, *, run: Runs = None, divisions: Names | None = None) -> pd.DataFrame:
        """All complete cycles with equal weights, as a film of a whole colony gives them. Short cycles are favoured."""
        table = self.cycles(type, run=run, divisions=divisions)
        return self._weighted(table[table["complete"]], np.zeros(table["complete"].sum()))

    def forward_cycles(
        self, type: str, started_before: float, *, run: Runs = None, divisions: Names | None = None
    ) -> pd.DataFrame:
        """The complete cycles that began before a time, weighted by the chance that a forward line passes through them.

        Choose `started_before` early enough for those cycles to end: the end of a run cuts off the long ones.
        """
        cycles = self._cycles(type, select_runs(self._result, run), divisions)
        table, chosen = cycles.table(type), cycles.of_type(type)
        early = (table["start"] < started_before).to_numpy() & cycles.from_division[chosen]
        table = self._weighted(table[early], cycles.log2_forward_weights()[chosen[early]])
        if len(unfinished := table[table["outcome"] == "alive"]):
            warn(
                f"The sample lacks {counted(len(unfinished), 'unfinished cycle')} that began before time "
                f"{started_before:g}, with {unfinished['weight'].sum():.2g} of its weight. That favours short cycles. "
                "Lower `started_before`, or simulate for longer."
            )
        table = table[table["complete"]].reset_index(drop=True)
        return table.assign(weight=table["weight"] / table["weight"].sum())

    def stretches(self, *, run: Runs = None, exclude: Names = (), skip: Names = ()) -> pd.DataFrame:
        """The edges of `graph` as a table. `source` and `target` are firings, or -1 at the start and end of a run."""
        return graph.stretches(Genealogy(self._result, select_runs(self._result, run), exclude), skip)

    def graph(self, *, run: int | None = None, exclude: Names = (), skip: Names = ()) -> networkx.MultiDiGraph:
        """The temporal interaction graph: vertices are firings, and edges are the stretches of life between them.

        An edge's key is its agent, and its `trajectory()` gives the agent's rows over that stretch. `exclude` leaves
        out types. `skip` names interactions that do not cut the lives of the agents that persist through them.
        """
        return graph.interaction_graph(Genealogy(self._result, one_run(self._result, run), exclude), skip)

    def _weighted(self, table: pd.DataFrame, log2_weights: np.ndarray) -> pd.DataFrame:
        """Each row also counts for the real agents or cycles that it stands for."""
        if self._result.manifest.sampled:
            with np.errstate(divide="ignore"):
                table, log2_weights = table.drop(columns=WEIGHT), log2_weights + np.log2(table[WEIGHT].to_numpy())
        weights = np.exp2(log2_weights - log2_weights.max(initial=-np.inf))  # 2^-divisions alone underflows
        return with_column(table.reset_index(drop=True), WEIGHT, weights / weights.sum())

    def _cycles(self, agent_type: str, selection: Selection, divisions: Names | None) -> Cycles:
        check_name(agent_type, self._result.types, "agent type")
        return Cycles(genealogy_of(self._result, selection), divisions)
