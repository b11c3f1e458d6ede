"""The exponential growth rate of each run."""

import numpy as np
import pandas as pd

from sbmlabm.errors import Error
from sbmlabm.lineage_columns import WEIGHT, count_before, litter_size
from sbmlabm.results.continued import first_times
from sbmlabm.results.lineage.genealogy import Names, checked_names, members
from sbmlabm.results.result_tables import ResultTables
from sbmlabm.results.selection import select_runs
from sbmlabm.results.tables import NotRecordedError, how_to_record

_ROUNDING = 1e-12


def growth_rate(result: ResultTables, types: Names | None, since: float | None, dilutions: Names) -> pd.Series:
    names = _default_types(result) if types is None else checked_names(types, result.types, "agent type")
    if not names:
        raise Error("`types` is empty. Name at least one, or leave it out.")
    selection = select_runs(result)
    counts = selection.rows(result.counts)
    sizes = counts[["run", "time"]].assign(size=counts[list(dict.fromkeys(names))].sum(axis=1))
    runs = selection.runs.set_index("run")
    start = first_times(result.tables, result.manifest).loc[runs.index]
    begin = (start + runs["end_time"]) / 2 if since is None else pd.Series(float(since), runs.index)
    later = sizes[sizes["time"] >= sizes["run"].map(begin - _ROUNDING * begin.abs())].groupby("run")
    first, last = later.first().reindex(runs.index), later.last().reindex(runs.index)
    if len(short := runs.index[~(first["time"] < last["time"])]):
        raise Error(
            f"Run {short[0]} has fewer than two recording times from {begin[short[0]]:g} on. "
            "Give an earlier `since`, or a shorter `every` in `record`."
        )
    with np.errstate(divide="ignore", invalid="ignore"):
        gain = np.log(last["size"] / first["size"])
        for name in dict.fromkeys(checked_names(dilutions, result.interactions, "interaction")):
            events = selection.rows(result.events.with_hidden(name))
            events = events[events["time"].between(*(events["run"].map(x["time"]) for x in (first, last)), "right")]
            gain += _losses(result, name, events, names).groupby(events["run"]).sum().reindex(runs.index, fill_value=0)
    return (gain / (last["time"] - first["time"])).rename("growth_rate")


def _default_types(result: ResultTables) -> list[str]:
    """Those whose agents are born or removed, which leaves out a medium."""
    changing = set()
    for interaction in result.interactions:
        inputs, outputs = members(result, interaction)
        changing |= {agent_type for _, agent_type in inputs.items() ^ outputs.items()}
    return [name for name in result.types if name in changing] or result.types


def _losses(result: ResultTables, interaction: str, events: pd.DataFrame, types: list[str]) -> pd.Series:
    """For each firing, the logarithm of the factor by which it shrank the population."""
    inputs, outputs = members(result, interaction)
    if not any(agent_type in types for name, agent_type in inputs.items() if name not in outputs):
        raise Error(f"{interaction!r} removes no {' or '.join(types)}, so it is no dilution.")
    if count_before(types[0]) not in events:
        raise NotRecordedError(
            f"The counts at {interaction!r} were not recorded. {how_to_record('events', interaction, '')}"
        )
    before, change = events[[count_before(name) for name in dict.fromkeys(types)]].sum(axis=1), 0.0
    for sign, side in ((-1, inputs), (1, outputs)):
        for name in (name for name, agent_type in side.items() if agent_type in types):
            change = change + sign * events.get(litter_size(name), 1)
    return np.log(before / (before + change * (events[WEIGHT] if result.manifest.sampled else 1)))
