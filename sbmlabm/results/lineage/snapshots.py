"""The agents alive at one time, with all that was recorded of them then."""

import numpy as np
import pandas as pd

from sbmlabm.errors import Error
from sbmlabm.lineage_columns import WEIGHT
from sbmlabm.results.continued import first_times
from sbmlabm.results.lineage.paths import recorded_paths, values_at
from sbmlabm.results.result_tables import ResultTables
from sbmlabm.results.selection import Selection, counted
from sbmlabm.results.tables import ROW_LABELS, NotRecordedError, check_name, entries, how_to_record, with_column
from sbmlabm.results.weights import weights_at

_ROUNDING = 1e-13


def as_recorded(result: ResultTables, times: np.ndarray) -> np.ndarray:
    """Takes 0.3 for the recording time 3 * 0.1."""
    recorded = pd.Index(np.unique(result.counts["time"]))
    if recorded.empty:
        return times
    nearest = recorded.to_numpy()[recorded.get_indexer(times, method="nearest")]
    return np.where(np.isclose(times, nearest, rtol=_ROUNDING, atol=0), nearest, times)


def reaching(result: ResultTables, selection: Selection, time: float | None) -> Selection:
    """The runs that were going at `time`, with that time, or else each run's end, as a further column."""
    runs = selection.runs
    if time is None:
        return Selection(with_column(runs, "time", runs["end_time"]), selection.swept, selection.caveat)
    time = as_recorded(result, np.array([time], float))[0]
    starts, ends = runs["run"].map(first_times(result.tables, result.manifest)), runs["end_time"]
    lasting = with_column(runs[(starts <= time) & (time <= ends)], "time", time)
    if lasting.empty:
        raise Error(f"Time {time:g} is outside the simulation, which went from {starts.min():g} to {ends.max():g}.")
    if len(lasting) < len(runs):
        absent = {"stopped before": int((ends < time).sum()), "started after": int((starts > time).sum())}
        causes = " and ".join(f"{counted(number, 'run')} {cause}" for cause, number in absent.items() if number)
        return selection.noting(f"Incomplete: {causes} time {time:g}, left out.", lasting)
    return Selection(lasting, selection.swept, selection.caveat)


def _recorded_then(result: ResultTables, agent_type: str, selection: Selection) -> list[pd.DataFrame]:
    """The rows of the final table and of the states, where those were taken at the selection's times."""
    moments = selection.runs[["run", "time"]]
    found = []
    if agent_type in result.final and (moments["time"] == selection.runs["end_time"]).all():
        found.append(result.final[agent_type].rename(columns={"time": "(time)"}).merge(moments, on="run"))
    if agent_type in result.states and len(moments.merge(result.counts[["run", "time"]].drop_duplicates())) == len(
        moments
    ):
        states = result.states[agent_type]
        found.append(states[states["time"].isin(moments["time"])].merge(moments, on=["run", "time"]))
    return found


def _alive(result: ResultTables, agent_type: str, selection: Selection) -> pd.DataFrame:
    if not result.has_lineage:
        raise NotRecordedError(
            f"The agents of type {agent_type!r} were not recorded at this time. {how_to_record('states', agent_type)} "
            "For times other than the recording times, record `trajectories` and `lineage: true`."
        )
    agents = result.agents[result.agents["type"] == agent_type].merge(selection.runs[["run", "time"]], on="run")
    return agents.loc[(agents["born"] <= agents["time"]) & ~(agents["ended"] <= agents["time"]), list(ROW_LABELS)]


def snapshot(
    result: ResultTables,
    agent_type: str,
    selection: Selection,
    smooth_noise: bool = False,
    only: list[str] | None = None,
) -> pd.DataFrame:
    """`selection` comes from `reaching`. `only` limits what is read from the trajectories."""
    check_name(agent_type, result.types, "agent type")
    table, *others = _recorded_then(result, agent_type, selection) or [_alive(result, agent_type, selection)]
    for other in others:
        table = table.merge(other[[*ROW_LABELS, *other.columns.difference(table.columns, sort=False)]], how="left")
    table = table[[*ROW_LABELS, *entries(table)]].sort_values(["run", "agent"], ignore_index=True)
    followed = entries(result.trajectories[agent_type]) if agent_type in result.trajectories else []
    if lacking := [name for name in followed if name not in table.columns and (only is None or name in only)]:
        paths = recorded_paths(result, agent_type, selection)
        values, between = values_at(result, agent_type, paths, table, lacking, smooth_noise)
        table = with_column(pd.concat([table, pd.DataFrame(values)], axis=1), "interpolated", between)
    if result.manifest.sampled:
        runs, times = table["run"].to_numpy(), table["time"].to_numpy(float)
        table[WEIGHT] = weights_at(result, agent_type, runs, times, before=False)
    return table
