"""Agents' recorded values, found by agent and time."""

from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from sbmlabm.errors import Error
from sbmlabm.lineage_columns import AT_FIRING
from sbmlabm.results.result_tables import ResultTables
from sbmlabm.results.selection import Selection
from sbmlabm.results.tables import NotRecordedError, agent_keys, entries, how_to_record

Side = Literal["left", "right"]


def _search_within(values: np.ndarray, low: np.ndarray, high: np.ndarray, sought: np.ndarray, side: Side) -> np.ndarray:
    """`numpy.searchsorted` for each of `sought`, in its own rising stretch of `values`."""
    low, high = low.copy(), high.copy()
    precedes = np.less if side == "left" else np.less_equal
    while len(open_ := np.flatnonzero(low < high)):
        middle = (low[open_] + high[open_]) // 2
        later = precedes(values[middle], sought[open_])
        low[open_[later]] = middle[later] + 1
        high[open_[~later]] = middle[~later]
    return low


class Paths:
    """A table of states or trajectories in order of agent, with each agent's rows in their order of time."""

    def __init__(self, table: pd.DataFrame, whole: bool) -> None:
        keys = agent_keys(table)
        order = np.argsort(keys, kind="stable")
        self.table = table.take(order).reset_index(drop=True)
        self._firings = self.table.pop(AT_FIRING).to_numpy() if AT_FIRING in table.columns else None
        self.keys = keys[order]
        self.times = self.table["time"].to_numpy()
        self.whole = whole  # every jump has its rows

    def span(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each agent's first row, and the row after its last."""
        return np.searchsorted(self.keys, keys), np.searchsorted(self.keys, keys, side="right")

    def search(self, keys: np.ndarray, times: np.ndarray, side: Side) -> np.ndarray:
        """`numpy.searchsorted` in the times of each agent's own rows."""
        return _search_within(self.times, *self.span(keys), times, side)

    def around(self, keys: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows on either side of each time, -1 outside the agent's rows. At a recorded time, both are its last."""
        first, stop = self.span(keys)
        earlier = self.search(keys, times, "right") - 1
        later = np.maximum(self.search(keys, times, "left"), earlier)
        inside = (earlier >= first) & (later < stop)
        return np.where(inside, earlier, -1), np.where(inside, later, -1)

    def cut(self, keys: np.ndarray, times: np.ndarray, firings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For firings that agents lived through: where their rows before each stop, and where those after it start.

        Jumps and other firings can have the same time. A row is in both if the firing left the agent as it was.
        """
        at, past = self.search(keys, times, "left"), self.search(keys, times, "right")
        if not self.whole:
            return at, at  # states are taken after the firings at a time
        before, after = (
            self._rows_of_last_change(at, past) if self._firings is None else self._marked_rows(at, past, firings)
        )
        return np.where(at < past, before + 1, at), np.where(at < past, after, at)

    @cached_property
    def _marks(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows that firings wrote, and those firings."""
        assert self._firings is not None
        rows = np.flatnonzero(self._firings >= 0)
        return rows, self._firings[rows]

    def _marked_rows(self, at: np.ndarray, past: np.ndarray, firings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A firing that wrote no row saw the agent as the next firing did, or else as the instant left it."""
        rows, marks = self._marks
        low, high = np.searchsorted(rows, at), np.searchsorted(rows, past)
        first, stop = (_search_within(marks, low, high, firings, side) for side in ("left", "right"))
        before, after = past - 1, past - 1
        before[first < high] = after[first < high] = rows[first[first < high]]
        after[first < stop] = rows[stop[first < stop] - 1]
        return before, after

    @cached_property
    def _changes(self) -> np.ndarray:
        """-1, and then the rows whose values differ from the next row's."""
        values = self.table[entries(self.table)].to_numpy(float)
        return np.append(-1, np.flatnonzero((values[:-1] != values[1:]).any(axis=1)))

    def _rows_of_last_change(self, at: np.ndarray, past: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Format 1 marks no rows. A firing comes after the jump that sets it off."""
        last = self._changes[np.maximum(np.searchsorted(self._changes, past - 1) - 1, 0)]
        return np.where(last >= at, last, past - 1), past - 1

    def values(self, name: str, rows: np.ndarray) -> np.ndarray:
        """NaN for row -1."""
        return pd.api.extensions.take(self.table[name].to_numpy(float), rows, allow_fill=True)

    def known(self, name: str, earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
        """The value where both rows agree, else NaN."""
        values = self.values(name, earlier)
        return np.where(values == self.values(name, later), values, np.nan)

    def interpolated(self, name: str, earlier: np.ndarray, later: np.ndarray, times: np.ndarray) -> np.ndarray:
        start, gap = self.values("time", earlier), self.values("time", later) - self.values("time", earlier)
        share = np.divide(times - start, gap, out=np.zeros(len(times)), where=gap > 0)
        low, high = self.values(name, earlier), self.values(name, later)
        with np.errstate(invalid="ignore"):
            return np.where(low == high, low, low + share * (high - low))


def recorded_paths(result: ResultTables, agent_type: str, selection: Selection, entry: str | None = None) -> Paths:
    """A type's trajectories, or else its states."""
    for group in (result.trajectories, result.states):
        if agent_type in group and (entry is None or entry in group[agent_type].columns):
            return Paths(selection.rows(group.with_hidden(agent_type)), whole=group is result.trajectories)
    raise not_followed(result, agent_type, entry)


def not_followed(result: ResultTables, agent_type: str, entry: str | None) -> NotRecordedError:
    known = [
        name
        for group in (result.trajectories, result.states)
        if agent_type in group
        for name in entries(group[agent_type])
    ]
    subject = f"No value of {agent_type!r} was" if entry is None else f"{entry!r} of {agent_type!r} was not"
    instead = f", only {', '.join(dict.fromkeys(known))}" if known else ""
    return NotRecordedError(
        f"{subject} recorded over time{instead}. {how_to_record('trajectories', agent_type, entry or '...')}"
    )


def _diffuses(result: ResultTables, agent_type: str) -> bool:
    agent = result.manifest.model["agents"][agent_type] or {}
    modes = {agent.get("mode"), *(agent.get("reactions") or {}).values()}
    return bool(agent.get("noise") or modes & {"langevin", "adaptive"})


def values_at(
    result: ResultTables, agent_type: str, paths: Paths, agents: pd.DataFrame, names: list[str], smooth_noise: bool
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Values for the `run`, `agent` and `time` of each row of `agents`, and which of those lie between recorded rows.

    A trajectory has two rows at each jump, so no jump is smoothed. States have not, so they are never interpolated.
    """
    times = agents["time"].to_numpy(float)
    earlier, later = paths.around(agent_keys(agents), times)
    between = earlier != later
    if not paths.whole and (unknown := between | (earlier < 0)).any():
        raise NotRecordedError(
            f"The states of {agent_type!r} have no row for this agent at time {times[unknown][0]:g}, and they do "
            f"not show the jumps between their rows. {how_to_record('trajectories', agent_type)}"
        )
    if _diffuses(result, agent_type) and not smooth_noise:
        moving = [name for name in names if np.isnan(paths.known(name, earlier[between], later[between])).any()]
        if moving:
            raise Error(
                f"{agent_type!r} has noise, so a straight line between recorded rows understates the spread of "
                f"{', '.join(moving)}. Add the time to `record.times`, or accept the line with smooth_noise=True."
            )
    return {name: paths.interpolated(name, earlier, later, times) for name in names}, between
