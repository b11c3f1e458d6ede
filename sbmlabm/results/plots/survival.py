"""The chance to be alive at a time, by the product-limit estimate of Kaplan and Meier."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from sbmlabm.errors import Error
from sbmlabm.results.lineage import snapshots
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


def product_limit(entered: np.ndarray, left: np.ndarray, died: np.ndarray, replaced: np.ndarray) -> pd.Series:
    """Survival just after each death. An agent that is `replaced` at that instant gives way to its successors."""
    times, deaths = np.unique(left[died], return_counts=True)
    gone = np.searchsorted(np.sort(left[~replaced]), times) + np.searchsorted(np.sort(left[replaced]), times, "right")
    at_risk = np.searchsorted(np.sort(entered), times, "right") - gone
    return pd.Series(np.cumprod(1 - deaths / at_risk), times)


def _from_lineage(genealogy: Genealogy, deaths: set[str], since: float | Literal["birth"]) -> pd.Series:
    entered, left, living = genealogy.born, genealogy.last_seen, genealogy.living
    died = genealogy.agents["ended_by"].isin(deaths).to_numpy()
    if since == "birth":
        entered, left, since = np.zeros(len(left)), left - entered, 0.0
    seen = left >= since
    curve = product_limit(entered[seen], left[seen], died[seen], (~died & ~living)[seen])
    times, values = [since, *curve.index, left.max(initial=since)], [1.0, *curve]
    return pd.Series([*values, values[-1]], times)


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
