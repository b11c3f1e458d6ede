"""Agents' recorded values, found by agent and time."""

from typing import Literal

import numpy as np
import pandas as pd

from sbmlabm.errors import Error
from sbmlabm.results.result_tables import ResultTables
from sbmlabm.results.selection import Selection
from sbmlabm.results.tables import NotRecordedError, agent_keys, entries, how_to_record

Side = Literal["left", "right"]


class Paths:
    """A table of states or trajectories in order of agent, with each agent's rows in their order of time."""

    def __init__(self, table: pd.DataFrame, whole: bool) -> None:
        keys = agent_keys(table)
        order = np.argsort(keys, kind="stable")
        self.table = table.take(order).reset_index(drop=True)
        self.keys = keys[order]
        self.times = self.table["time"].to_numpy()
        self.whole = whole  # every jump has its rows

    def span(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each agent's first row, and the row after its last."""
        return np.searchsorted(self.keys, keys), np.searchsorted(self.keys, keys, side="right")

    def search(self, keys: np.ndarray, times: np.ndarray, side: Side) -> np.ndarray:
        """`numpy.searchsorted` in the times of each agent's own rows."""
        low, high = self.span(keys)
        precedes = np.less if side == "left" else np.less_equal
        while len(open_ := np.flatnonzero(low < high)):
            middle = (low[open_] + high[open_]) // 2
            later = precedes(self.times[middle], times[open_])
            low[open_[later]] = middle[later] + 1
            high[open_[~later]] = middle[~later]
        return low

    def around(self, keys: np.ndarray, times: np.ndarray, side: Side = "right") -> tuple[np.ndarray, np.ndarray]:
        """The rows on either side of each time, -1 outside the agent's rows.

        At a recorded time both are one row: the first at that time for "left", the last for "right".
        """
        first, stop = self.span(keys)
        earlier, later = self.search(keys, times, "right") - 1, self.search(keys, times, "left")
        earlier, later = np.where(later <= earlier, later if side == "left" else earlier, [earlier, later])
        inside = (earlier >= first) & (later < stop)
        return np.where(inside, earlier, -1), np.where(inside, later, -1)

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
            return Paths(selection.rows(group[agent_type]), whole=group is result.trajectories)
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
    return bool(agent.get("noise")) or "langevin" in (agent.get("mode"), *(agent.get("reactions") or {}).values())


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
