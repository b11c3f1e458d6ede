"""The chance to be alive at a time, by the product-limit estimate of Kaplan and Meier."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from sbmlabm.errors import Error
from sbmlabm.lineage_columns import SAMPLE
from sbmlabm.results.continued import first_times, kept_tables
from sbmlabm.results.lineage import snapshots
from sbmlabm.results.lineage.forest import Forest
from sbmlabm.results.lineage.genealogy import Genealogy, Names, checked_names, members
from sbmlabm.results.plots.panels import Panels
from sbmlabm.results.plots.samples import from_runs
from sbmlabm.results.result_tables import ResultTables
from sbmlabm.results.selection import Selection
from sbmlabm.results.tables import NotRecordedError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Since = float | Literal["birth"] | None


def _turnover(result: ResultTables, types: list[str]) -> tuple[set[str], set[str]]:
    """The interactions that remove an agent of these types, and those that create one."""
    removing, creating = set(), set()
    for interaction in result.interactions:
        inputs, outputs = members(result, interaction)
        if any(inputs[name] in types for name in inputs.keys() - outputs.keys()):
            removing.add(interaction)
        if any(outputs[name] in types for name in outputs.keys() - inputs.keys()):
            creating.add(interaction)
    return removing, creating


def _at_risk(entered: np.ndarray, left: np.ndarray, times: np.ndarray) -> np.ndarray:
    """How many entered before each time, and had not left before it."""
    return np.searchsorted(np.sort(entered), times) - np.searchsorted(np.sort(left), times)


def _hazards_in_time(genealogy: Genealogy, died: np.ndarray) -> pd.Series:
    """The share of lines that each instant ends. Its births and deaths count in the order of their firings."""
    agents, ended = genealogy.agents, ~genealogy.living
    entered = np.where(agents["born_by"].isna(), np.nextafter(genealogy.born, -np.inf), genealogy.born)
    births = {"time": entered, "firing": genealogy.birth_firing, "change": 1, "died": False}
    ends = {"time": genealogy.last_seen, "firing": genealogy.end_firing, "change": -1, "died": died}
    steps = pd.concat([agents[["run"]].assign(**births), agents[["run"]].assign(**ends)[ended]], ignore_index=True)
    steps["firing"] = np.where(steps["firing"] >= 0, steps["firing"], np.inf)  # a sample is resized after all firings
    steps = steps.sort_values(["run", "time", "firing", "change"])
    steps["before"] = steps.groupby("run")["change"].cumsum() - steps["change"]
    steps["spared"] = 1 - steps["died"] / steps["before"].clip(lower=1)
    instants = steps.groupby(["time", "run"]).agg({"before": "first", "spared": "prod"})
    lost = (instants["before"] * (1 - instants["spared"])).groupby("time").sum()
    lost = lost[lost > 0]
    return lost / _at_risk(entered, genealogy.last_seen, lost.index)


def _hazards_in_age(genealogy: Genealogy, died: np.ndarray) -> tuple[pd.Series, float]:
    """Also the highest age. A clone in a sample comes under watch at the age of its original."""
    cloned = (genealogy.agents["born_by"] == SAMPLE).to_numpy() & bool(genealogy.result.manifest.sampled)
    lines = Forest(np.where(cloned, genealogy.parent, -1))
    born = lines.path_sums(np.where(cloned, 0, genealogy.born))
    entered, left = np.where(cloned, genealogy.born - born, -np.inf), genealogy.last_seen - born
    if continuation := genealogy.result.manifest.continuation:
        # Those that are there when the lineage begins were born at some time before.
        start = genealogy.agents["run"].map(first_times(genealogy.result.tables, genealogy.result.manifest)).to_numpy()
        is_first = genealogy.agents["born_by"].isna().to_numpy() & (genealogy.born == start)
        known = lines.path_sums((is_first & (start > continuation.origin)).astype(int)) == 0
        if len(known) and not known.any():
            raise NotRecordedError("No birth is in the lineage. Add `lineage: true` to the source's `record` too.")
        entered, left, died = entered[known], left[known], died[known]
    ages, deaths = np.unique(left[died], return_counts=True)
    return pd.Series(deaths / np.maximum(_at_risk(entered, left, ages), deaths), ages), left.max(initial=0)


def _left_none(genealogy: Genealogy) -> np.ndarray:
    """Whether an agent was removed by a firing that created none, as one with `offspring` can be."""
    births = genealogy.parts[~genealogy.parts["input"]]
    runs, ends = genealogy.agents["run"].to_numpy(), genealogy.end_firing
    return (ends >= 0) & ~pd.MultiIndex.from_arrays([runs, ends]).isin(
        pd.MultiIndex.from_arrays([runs[births["row"]], births["firing"]])
    )


def _from_lineage(genealogy: Genealogy, died: np.ndarray, since: Since, start: Any) -> pd.Series:
    if since == "birth":
        start, (hazards, end) = 0.0, _hazards_in_age(genealogy, died)
    else:
        hazards, end = _hazards_in_time(genealogy, died), genealogy.selection.runs["end_time"].max()
        hazards = hazards if since is None else hazards[hazards.index > start]
    alive = np.cumprod([1.0, *(1 - hazards)])
    return pd.Series([*alive, alive[-1]], [start, *hazards.index, max(start, end)])


def _number_before_start(result: ResultTables, types: list[str], selection: Selection, deaths: set[str]) -> float:
    """The first counts come after the deaths at that instant, so this goes back from the end by the firings."""
    runs, source = selection.runs, kept_tables(result.tables)
    parts = [(1, result.tables, "run"), *[(-1, source, "source_run")] * bool(result.manifest.continuation)]
    is_counted = all("counters" in x and runs[key].isin(x["counters"]["run"]).all() for _, x, key in parts)
    if not is_counted or {*types} & {*result.manifest.sampled}:
        raise NotRecordedError(
            "The counts do not show who died at the very start. Give `since`, to begin after any such deaths, "
            "or add `lineage: true` to the model's `record` and simulate again."
        )
    number = sum(len(selection.rows(result.final[name])) for name in {*types})
    for name in deaths:
        inputs, outputs = members(result, name)
        removed = sum(inputs[member] in types for member in inputs.keys() - outputs.keys())
        for sign, tables, key in parts:
            firings = tables["counters"].set_index("run").loc[runs[key]].get(f"firings:{name}", 0)
            number += sign * removed * np.sum(firings)
    return number


def _from_counts(
    result: ResultTables, types: list[str], selection: Selection, since: float, first: float | None
) -> pd.Series:
    """With no births, survival is the share that is left, for as long as that is known of every run.

    `first` is the number before any deaths at `since`, if those count.
    """
    counts = selection.rows(result.counts).drop_duplicates(["run", "time"], keep="last")
    alive = counts.assign(alive=counts[types].sum(axis=1)).pivot(index="time", columns="run", values="alive")
    alive = alive.mask(alive.ffill() == 0, 0).dropna().sum(axis=1)
    if since not in alive.index:
        raise NotRecordedError(f"The counts were not recorded at time {since:g}. Add it to the model's `record.times`.")
    if first is None or first == alive.loc[since]:
        return alive.loc[since:] / alive.loc[since]
    return pd.concat([pd.Series(1.0, [since]), alive.loc[since:] / first])


def plot_survival(
    result: ResultTables,
    types: list[str],
    deaths: Names | None,
    since: Since,
    selection: Selection,
    log: bool,
    by: str | None,
    ax: Axes | None,
) -> Axes:
    types = checked_names(types, result.types, "agent type")
    if isinstance(since, str) and since != "birth":
        raise Error(f"`since` is a time or 'birth', but it is {since!r}.")
    start: Any = result.manifest.model["run"].get("start", 0) if since is None else since
    if since is not None and since != "birth":
        selection = snapshots.reaching(result, selection, since)
        start = selection.runs["time"].iloc[0]
    removing, creating = _turnover(result.whole, types)
    causes = (
        removing - creating if deaths is None else set(checked_names(deaths, result.whole.interactions, "interaction"))
    )
    if harmless := causes - removing:
        raise Error(f"{min(harmless)!r} removes no {' or '.join(types)}, so it cannot be one of `deaths`.")
    if not result.has_lineage and (creating or causes != removing or start == "birth"):
        raise NotRecordedError(
            "The counts give survival only if no agent is born, and all that go have died. "
            "Add `lineage: true` to the model's `record` and simulate again."
        )
    if result.has_lineage and len({name in result.manifest.sampled for name in types}) > 1:
        raise Error("Only some of these types are in the `sample`, whose agents stand for many. Plot them apart.")
    panels, handles, barren = Panels(selection, ax, by), {}, set[str]()
    for group in panels:
        if result.has_lineage:
            others = [name for name in result.types if name not in types]
            # By default it begins after all that happened in a source, also at the source's last instant.
            own = group.selection.rows(result.tables["agents"]) if since is None else None
            genealogy = Genealogy(result, group.selection, others, own)
            ended_by = genealogy.agents["ended_by"]
            died = _left_none(genealogy) if deaths is None else ended_by.isin(causes).to_numpy()
            barren |= {f"{name} with no offspring" for name in {*ended_by[died].unique()} - causes}
            curve = _from_lineage(genealogy, died, since, start)
        else:
            at_once = since is None and any("rate" not in result.manifest.model["interactions"][x] for x in causes)
            first = _number_before_start(result, types, group.selection, causes) if at_once else None
            curve = _from_counts(result, types, group.selection, start, first)
        drawstyle = "steps-post" if result.has_lineage else "default"
        handles[group.name] = group.ax.plot(curve.index, curve, drawstyle=drawstyle, **group.style)[0]
        group.ax.margins(x=0)
    panels.axes[0].set(**({"yscale": "log"} if log else {"ylim": (0, 1.02)}))
    note = f"Deaths by {', '.join(sorted(causes | barren))}" if causes or barren else "No interaction is a death"
    clock = "Time since birth" if start == "birth" else "Time"
    return panels.finish(clock, f"Survival of {' or '.join(types)}", note + from_runs(selection), handles)
