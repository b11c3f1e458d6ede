"""Cell cycles: the stretches of an agent's life between its birth, its divisions and its end."""

import re
from typing import Literal

import numpy as np
import pandas as pd

from sbmlabm.results.lineage.divisions import Succession, successions
from sbmlabm.results.lineage.forest import Forest
from sbmlabm.results.lineage.genealogy import Genealogy, Names, Pieces
from sbmlabm.results.lineage.paths import Paths, recorded_paths
from sbmlabm.results.tables import entries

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

    def _firings(self, succession: Succession) -> tuple[pd.DataFrame, pd.DataFrame]:
        events = succession.events
        for name in (succession.mother, *succession.heirs):  # a failed run may lack some of its agents
            events = events[self.genealogy.rows(events, name) >= 0]
        return events, events[["firing", "time"]].assign(row=self.genealogy.rows(events, succession.mother))

    def _link(self, succession: Succession, events: pd.DataFrame, closed: np.ndarray) -> None:
        heirs = succession.heirs
        if succession.divides:
            self.divided[closed] = True
            ids = _recorded_ids(events, succession.mother, before=True)
            if not succession.persists:
                ids |= _recorded_ids(events, succession.mother)
            self._note(events, ids, "division", closed)
        for place, heir in enumerate(heirs):
            opened = closed + 1 if heir == succession.mother else self.pieces.first[self.genealogy.rows(events, heir)]
            self.previous[opened], self.siblings[opened] = closed, len(heirs)
            self.from_division[opened] = succession.divides
            if succession.divides and len(heirs) == 2:
                self.sister[opened] = events[heirs[1 - place]]
            self._note(events, _recorded_ids(events, heir), "birth", opened)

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
        rows = pieces.row[chosen]
        agents = self.genealogy.agents[["run", "agent", "generation", "parent"]].take(rows)
        start, end, divided = pieces.start[chosen], pieces.end[chosen], self.divided[chosen]
        complete = self.from_division[chosen] & divided
        table = agents.drop(columns="parent").assign(
            cycle=chosen - pieces.first[rows],
            mother=np.where(pieces.is_first[chosen], agents["parent"], agents["agent"]),
            sister=self.sister[chosen],
            start=start,
            end=end,
            outcome=pd.Categorical.from_codes(np.where(divided, 0, 1 + self.genealogy.living[rows]), OUTCOMES),
            complete=complete,
            duration=np.where(complete, end - start, np.nan),
        )
        values = pd.DataFrame(self._values(agent_type, chosen))
        return pd.concat([table.reset_index(drop=True), values[sorted(values.columns)]], axis=1)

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
        births = np.array([np.where(first < stop, first, -1)] * 2)
        ends = np.array([np.where(first < stop, stop - 1, -1)] * 2)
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
