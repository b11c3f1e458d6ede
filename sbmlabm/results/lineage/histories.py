"""One agent's values over time: at chosen times, and traced back through its ancestors."""

import numpy as np
import pandas as pd

from sbmlabm.errors import Error
from sbmlabm.results.lineage.genealogy import Genealogy, genealogy_of
from sbmlabm.results.lineage.paths import Paths, not_followed, recorded_paths, values_at
from sbmlabm.results.lineage.snapshots import as_recorded
from sbmlabm.results.result_tables import ResultTables
from sbmlabm.results.selection import Selection
from sbmlabm.results.tables import NotRecordedError, entries, ranges, with_column


def rows_of(table: pd.DataFrame, selection: Selection, agent: int) -> pd.DataFrame:
    return table[(table["agent"] == agent) & (table["run"] == selection.number)]


def type_of(result: ResultTables, selection: Selection, agent: int) -> str:
    if result.has_lineage:
        genealogy = genealogy_of(result, selection)
        return genealogy.agents["type"].iloc[genealogy.row(agent)]
    for group in (result.final, result.trajectories, result.states):
        for agent_type in group:
            if len(rows_of(group[agent_type], selection, agent)):
                return agent_type
    raise NotRecordedError(
        f"No table has an agent {agent!r} in run {selection.number}. "
        "To keep agents that have ended, add `lineage: true` and `trajectories` to the model's `record`."
    )


def state_at(
    result: ResultTables, selection: Selection, agent: int, times: np.ndarray, smooth_noise: bool
) -> pd.DataFrame:
    agent_type = type_of(result, selection, agent)
    whole = agent_type in result.trajectories
    if not whole and agent_type not in result.states:
        raise not_followed(result, agent_type, None)
    paths = Paths(rows_of((result.trajectories if whole else result.states)[agent_type], selection, agent), whole)
    if whole and paths.table.empty:
        raise NotRecordedError(f"The trajectories have no row of agent {agent} of run {selection.number}.")
    times = np.where(np.isin(times, paths.times), times, as_recorded(result, times))
    if whole and (outside := ~((paths.times[0] <= times) & (times <= paths.times[-1]))).any():
        life = f"from time {paths.times[0]:g} to {paths.times[-1]:g}"
        raise Error(
            f"Agent {agent} of run {selection.number} lived {life}, so it has no state at {times[outside][0]:g}."
        )
    table = pd.DataFrame({"run": selection.number, "time": times, "agent": agent})
    values, between = values_at(result, agent_type, paths, table, entries(paths.table), smooth_noise)
    return with_column(pd.concat([table, pd.DataFrame(values)], axis=1), "interpolated", between)


def _rows_in_line(genealogy: Genealogy, line: np.ndarray, paths: Paths) -> pd.DataFrame:
    """Each member's rows up to the birth of the next, indexed by its place in the line."""
    keys = genealogy.keys.to_numpy()[line]
    first, stop = paths.span(keys)
    mothers = np.flatnonzero(~genealogy.succeeds_parent[line[1:]])  # who live on, but no longer in this line
    buds = line[mothers + 1]
    stop[mothers] = paths.cut(keys[mothers], genealogy.born[buds], genealogy.birth_firing[buds])[0]
    lengths = stop - first
    return paths.table.take(ranges(first, lengths)).set_axis(np.repeat(np.arange(len(line)), lengths))


def history(genealogy: Genealogy, agent: int, entry: str | None = None) -> pd.DataFrame:
    """Ancestors of a type whose values (or `entry`) were not recorded have no rows."""
    result, row = genealogy.result, genealogy.row(agent)
    line = np.append(genealogy.forest.ancestors(row), row)
    found = []
    for agent_type in genealogy.agents["type"].take(line).unique():
        try:
            found.append(_rows_in_line(genealogy, line, recorded_paths(result, agent_type, genealogy.selection, entry)))
        except NotRecordedError:
            if agent_type == genealogy.agents["type"].iloc[row]:
                raise
    return pd.concat(found).sort_index(kind="stable").reset_index(drop=True)
