"""The chance to be alive at a time, by the product-limit estimate of Kaplan and Meier."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from sbmlabm.errors import Error
from sbmlabm.lineage_columns import SAMPLE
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
    entered = np.where(agents["born_by"].isna(), -np.inf, genealogy.born)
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
    born = Forest(np.where(cloned, genealogy.parent, -1)).path_sums(np.where(cloned, 0, genealogy.born))
    entered, left = np.where(cloned, genealogy.born - born, -np.inf), genealogy.last_seen - born
    ages, deaths = np.unique(left[died], return_counts=True)
    return pd.Series(deaths / np.maximum(_at_risk(entered, left, ages), deaths), ages), left.max(initial=0)


def _from_lineage(genealogy: Genealogy, deaths: set[str], since: Any) -> pd.Series:
    died = genealogy.agents["ended_by"].isin(deaths).to_numpy()
    if since == "birth":
        since, (hazards, end) = 0.0, _hazards_in_age(genealogy, died)
    else:
        hazards, end = _hazards_in_time(genealogy, died).loc[since:], genealogy.selection.runs["end_time"].max()
    alive = np.cumprod([1.0, *(1 - hazards)])
    return pd.Series([*alive, alive[-1]], [since, *hazards.index, max(since, end)])


def _from_counts(result: ResultTables, types: list[str], selection: Selection, since: float) -> pd.Series:
    """With no births, survival is the share that is left, for as long as that is known of every run."""
    counts = selection.rows(result.counts).drop_duplicates(["run", "time"], keep="last")
    alive = counts.assign(alive=counts[types].sum(axis=1)).pivot(index="time", columns="run", values="alive")
    alive = alive.mask(alive.ffill() == 0, 0).dropna().sum(axis=1)
    if since not in alive.index:
        raise NotRecordedError(f"The counts were not recorded at time {since:g}. Add it to the model's `record.times`.")
    return alive.loc[since:] / alive.loc[since]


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
        start = snapshots.reaching(result, selection, since).runs["time"].iloc[0]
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
    panels, handles = Panels(selection, ax, by), {}
    for group in panels:
        if result.has_lineage:
            others = [name for name in result.types if name not in types]
            curve = _from_lineage(Genealogy(result, group.selection, others), causes, start)
        else:
            curve = _from_counts(result, types, group.selection, start)
        drawstyle = "steps-post" if result.has_lineage else "default"
        handles[group.name] = group.ax.plot(curve.index, curve, drawstyle=drawstyle, **group.style)[0]
        group.ax.margins(x=0)
    panels.axes[0].set(**({"yscale": "log"} if log else {"ylim": (0, 1.02)}))
    note = f"Deaths by {', '.join(sorted(causes))}" if causes else "No interaction is a death"
    clock = "Time since birth" if start == "birth" else "Time"
    return panels.finish(clock, f"Survival of {' or '.join(types)}", note + from_runs(selection), handles)
