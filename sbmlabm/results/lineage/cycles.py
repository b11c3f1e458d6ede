"""Cell cycles: the stretches of an agent's life between its birth, its divisions and its end."""

import re
from typing import Literal

import numpy as np
import pandas as pd

from sbmlabm.lineage_columns import SAMPLE, WEIGHT
from sbmlabm.results.lineage.divisions import Succession, successions
from sbmlabm.results.lineage.forest import Forest
from sbmlabm.results.lineage.genealogy import Genealogy, Names, Pieces, one_row_each
from sbmlabm.results.lineage.paths import Paths, recorded_paths
from sbmlabm.results.tables import entries
from sbmlabm.results.weights import weights_at

OUTCOMES = ["divided", "removed", "alive"]


def _recorded_ids(events: pd.DataFrame, name: str, before: bool = False) -> dict[str, str]:
    """{id: column} for the entries that are plainly an id of the agent `name`."""
    reading = rf"{re.escape(name)}\.([\w.]+)"
    pattern = re.compile(rf"before\({reading}\)" if before else reading)
    return {match[1]: column for column in events.columns if (match := pattern.fullmatch(column.replace(" ", "")))}


class Cycles:
    """The cycles of agents of all types, since a line of descent can change type."""

    def __init__(self, genealogy: Genealogy, divisions: Names | None) -> None:
        self.genealogy = genealogy
        found = [(one, *self._firings(one)) for one in successions(genealogy, divisions)]
        buddings = [firings for one, _, firings in found if one.persists]
        self.pieces = Pieces(genealogy, pd.concat(buddings or [pd.DataFrame(columns=["row", "firing", "time"])]))
        count = len(self.pieces)
        self.previous = np.full(count, -1)  # the cycle that this one carries on
        self.siblings = np.ones(count)  # how many cycles do so
        self.sister = np.full(count, -1)
        self.from_division, self.divided = np.zeros(count, bool), np.zeros(count, bool)
        self._recorded: list[tuple[str, np.ndarray, np.ndarray]] = []  # column, pieces, values
        for one, events, firings in found:
            self._link(one, events, self.pieces.before(firings["row"].to_numpy(), firings["firing"].to_numpy()))
        self.original = np.arange(count)  # the cycle that a clone's began as
        if genealogy.result.manifest.sampled:
            self._link_clones()

    def _firings(self, succession: Succession) -> tuple[pd.DataFrame, pd.DataFrame]:
        events = succession.events
        for name in (succession.mother, *succession.heirs):  # a failed run may lack some of its agents
            events = events[(self.genealogy.rows(events, name) >= 0) | (events[name] < 0)]
        return events, events[["firing", "time"]].assign(row=self.genealogy.rows(events, succession.mother))

    def _link(self, succession: Succession, events: pd.DataFrame, closed: np.ndarray) -> None:
        heirs = succession.heirs
        if succession.divides:
            self.divided[closed] = True
            ids = _recorded_ids(events, succession.mother, before=True)
            if not succession.persists:
                ids |= _recorded_ids(events, succession.mother)
            self._note(events, ids, "division", closed)
        events, found = events.reset_index(drop=True), []
        for heir in heirs:
            each = one_row_each(events, heir)
            opened = closed + 1 if heir == succession.mother else self.pieces.first[self.genealogy.rows(each, heir)]
            found.append((each.index.to_numpy(), opened, each[heir].to_numpy()))
            self._note(each, _recorded_ids(events, heir), "birth", opened)
        firings, opened, agents = map(np.concatenate, zip(*found, strict=True))
        self.previous[opened], self.siblings[opened] = closed[firings], np.bincount(firings)[firings]
        self.from_division[opened] = succession.divides
        if succession.divides:
            others = np.bincount(firings, agents)[firings] - agents
            self.sister[opened] = np.where(self.siblings[opened] == 2, others, -1)

    def _link_clones(self) -> None:
        """A clone carries on the cycle that its original was in."""
        genealogy, pieces = self.genealogy, self.pieces
        clones = np.flatnonzero((genealogy.agents["born_by"] == SAMPLE).to_numpy() & (genealogy.parent >= 0))
        born = pd.DataFrame({"row": genealogy.parent[clones], "start": genealogy.born[clones], "clone": clones})
        lives = pd.DataFrame({"row": pieces.row, "start": pieces.start, "piece": np.arange(len(pieces))})
        found = pd.merge_asof(*(x.sort_values("start", kind="stable") for x in (born, lives)), on="start", by="row")
        opened = pieces.first[found["clone"]]
        self.previous[opened] = self.original[opened] = found["piece"]
        while (self.original[self.original] != self.original).any():
            self.original = self.original[self.original]
        self.from_division, self.sister = self.from_division[self.original], self.sister[self.original]

    def sample_weights(self, agent_type: str) -> np.ndarray:
        """How many real cycles each in `of_type` stands for. Those that were thinned out have left theirs to others."""
        chosen, agents = self.of_type(agent_type), self.genealogy.agents
        runs, ends = agents["run"].to_numpy()[self.pieces.row[chosen]], self.pieces.end[chosen]
        is_open = self.pieces.is_last[chosen] & self.genealogy.living[self.pieces.row[chosen]]
        weights = weights_at(self.genealogy.result, agent_type, runs, np.where(is_open, np.inf, ends), before=True)
        return np.where(self._was_thinned(chosen), 0, weights)

    def _was_thinned(self, chosen: np.ndarray) -> np.ndarray:
        ended = (self.genealogy.agents["ended_by"] == SAMPLE).to_numpy()[self.pieces.row[chosen]]
        return ended & self.pieces.is_last[chosen] & bool(self.genealogy.result.manifest.sampled)

    def _note(self, events: pd.DataFrame, ids: dict[str, str], moment: str, pieces: np.ndarray) -> None:
        self._recorded += [(f"{name}_{moment}", pieces, events[column].to_numpy()) for name, column in ids.items()]

    def of_type(self, agent_type: str) -> np.ndarray:
        return np.flatnonzero((self.genealogy.agents["type"] == agent_type).to_numpy()[self.pieces.row])

    def log2_forward_weights(self) -> np.ndarray:
        """The chance that a line followed from its founder, with an even choice at each division, reaches a cycle."""
        return Forest(self.previous).path_sums(-np.log2(self.siblings))

    def log2_weights_in(self, snapshot: pd.DataFrame) -> np.ndarray:
        """The forward weights of the cycles that a snapshot's agents were in."""
        rows = self.genealogy.rows(snapshot)
        begun = self.pieces.start <= snapshot["time"].max()  # one time, or the runs' ends, after which none begins
        cycles_begun = np.bincount(self.pieces.row[begun], minlength=len(self.genealogy))
        return self.log2_forward_weights()[self.pieces.first[rows] + cycles_begun[rows] - 1]

    def table(self, agent_type: str) -> pd.DataFrame:
        """A row for each cycle in `of_type(agent_type)`."""
        chosen, pieces = self.of_type(agent_type), self.pieces
        rows, begun, agents = pieces.row[chosen], self.original[chosen], self.genealogy.agents
        parents, ids = (agents[column].to_numpy()[pieces.row[begun]] for column in ("parent", "agent"))
        start, end, divided = pieces.start[begun], pieces.end[chosen], self.divided[chosen]
        complete, sampled = self.from_division[chosen] & divided, bool(self.genealogy.result.manifest.sampled)
        outcomes = np.select([divided, self._was_thinned(chosen)], [0, 3], 1 + self.genealogy.living[rows])
        table = (
            agents[["run", "agent", "generation"]]
            .take(rows)
            .assign(
                cycle=chosen - pieces.first[rows],
                mother=np.where(pieces.is_first[begun], parents, ids),
                sister=self.sister[chosen],
                start=start,
                end=end,
                outcome=pd.Categorical.from_codes(outcomes, OUTCOMES + ["thinned"] * sampled),
                complete=complete,
                duration=np.where(complete, end - start, np.nan),
            )
        )
        if sampled:
            table[WEIGHT] = self.sample_weights(agent_type)
        values, places = self._values(agent_type, chosen), np.searchsorted(chosen, begun)
        values = {name: values[name][places] if name.endswith("_birth") else values[name] for name in sorted(values)}
        return pd.concat([table.reset_index(drop=True), pd.DataFrame(values)], axis=1)

    def _values(self, agent_type: str, chosen: np.ndarray) -> dict[str, np.ndarray]:
        """Values from the events where they were recorded, since those belong to the firing itself."""
        values = self._values_on_paths(agent_type, chosen) if agent_type in self.genealogy.result.trajectories else {}
        places = np.full(len(self.pieces), -1)
        places[chosen] = np.arange(len(chosen))
        for column, pieces, recorded in self._recorded:
            ours = places[pieces] >= 0
            if ours.any() or not len(pieces):
                values.setdefault(column, np.full(len(chosen), np.nan))[places[pieces[ours]]] = recorded[ours]
        return values

    def _values_on_paths(self, agent_type: str, chosen: np.ndarray) -> dict[str, np.ndarray]:
        pieces, genealogy = self.pieces, self.genealogy
        paths = recorded_paths(genealogy.result, agent_type, genealogy.selection)
        keys = genealogy.keys.to_numpy()[pieces.row[chosen]]
        first, stop = paths.span(keys)
        first, last = np.where(first < stop, [first, stop - 1], -1)
        # A continuation may be the first to record the path of an agent that was born before it.
        births = np.array([np.where(paths.values("time", first) <= pieces.start[chosen], first, -1)] * 2)
        ends = np.array([last] * 2)
        later, earlier = ~pieces.is_first[chosen], ~pieces.is_last[chosen]
        births[:, later] = self._rows_at_cuts(paths, chosen[later], "after")
        ends[:, earlier] = self._rows_at_cuts(paths, chosen[earlier] + 1, "before")
        ends[:, ~self.divided[chosen]] = -1
        return {
            f"{name}_{moment}": paths.known(name, *rows)
            for name in entries(paths.table)
            for moment, rows in (("birth", births), ("division", ends))
        }

    def _rows_at_cuts(self, paths: Paths, opened: np.ndarray, side: Literal["before", "after"]) -> np.ndarray:
        """The rows around the state on one side of the firings that open these pieces."""
        keys, times = self.genealogy.keys.to_numpy()[self.pieces.row[opened]], self.pieces.start[opened]
        stop, start = paths.cut(keys, times, self.pieces.cut[opened])
        earlier, later = paths.around(keys, times)
        has_row = (earlier == later) & (earlier >= 0)
        return np.where(has_row, stop - 1 if side == "before" else start, [earlier, later])
