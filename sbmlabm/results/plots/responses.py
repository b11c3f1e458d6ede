"""One number for each run against a swept parameter, as in a dose-response curve."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sbmlabm.errors import Error
from sbmlabm.results.lineage import snapshots
from sbmlabm.results.plots.bands import check_band, draw_band, mean_and_band, runs_each
from sbmlabm.results.plots.counts import checked_columns, quantity, scale_counts
from sbmlabm.results.plots.panels import Panels, check_swept, varied_names
from sbmlabm.results.plots.samples import agents_at, at_time
from sbmlabm.results.result_tables import ResultTables
from sbmlabm.results.selection import Selection, counted
from sbmlabm.results.tables import NotRecordedError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DECADES = 2  # values that span this many, and are spaced more evenly in the logarithm, get a log axis


def _counts_then(result: ResultTables, column: str, selection: Selection) -> pd.Series:
    checked_columns(result, [column])
    moments = selection.runs[["run", "time"]]
    rows = moments.merge(result.counts).drop_duplicates("run", keep="last")
    if len(rows) < len(moments) and not (selection.runs["stopped"] == "failed").any():
        time = moments["time"].iloc[0]
        raise NotRecordedError(f"The counts were not recorded at time {time:g}. Add it to the model's `record.times`.")
    return rows.set_index("run")[column]


def _values(
    result: ResultTables, value: str | pd.Series, selection: Selection, time: float | None
) -> tuple[pd.Series, str]:
    """The value by run, and its name."""
    if isinstance(value, pd.Series) or value == "end_time":
        if time is not None:
            raise Error("This value is one for a whole run, so it takes no `time`.")
        given = value if isinstance(value, pd.Series) else result.runs.set_index("run")[value]
        if not given.index.is_unique or not given.index.isin(result.runs["run"]).all():
            raise Error("A Series of values needs run numbers as its index, each once, as from groupby('run').")
        return given, "Value" if given.name is None else str(given.name)
    if mean := re.fullmatch(r"mean\(\s*(\w+)\.(.+?)\s*\)", value):
        agent_type, entry = mean.groups()
        if f"{agent_type}.{entry}" in result.counts.columns:
            total, count = (_counts_then(result, column, selection) for column in (f"{agent_type}.{entry}", agent_type))
            means = total / count
        else:
            values = agents_at(result, agent_type, selection, [entry]).groupby("run")[entry]
            means = values.mean().where(values.count() == values.size())  # as for a total, one NaN spoils it
        return means, f"Mean {agent_type}.{entry}{at_time(time)}"
    return _counts_then(result, value, selection), quantity(result, [value]) + at_time(time)


def _scale_doses(ax: Axes, doses: np.ndarray) -> None:
    """A series of dilutions gets a log axis, with a short linear stretch for a dose of 0."""
    positive = doses[doses > 0]
    if doses[0] < 0 or len(positive) < 3 or positive[-1] < 10**_DECADES * positive[0]:
        return
    if np.median(positive) > (np.sqrt(positive[0] * positive[-1]) * positive[-1]) ** 0.5:
        return
    if doses[0]:
        ax.set_xscale("log")
    else:
        ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(positive[0])), linscale=0.6)


def plot_sweep(
    result: ResultTables,
    value: str | pd.Series,
    against: str | None,
    selection: Selection,
    time: float | None,
    band: float,
    log: bool,
    by: str | None,
    ax: Axes | None,
) -> Axes:
    check_band(band)
    if not selection.swept:
        raise Error("This result has no sweep. Simulate with one, as in sweep={'dose': [0, 1, 10]}.")
    against = [*varied_names(selection), *selection.swept][0] if against is None else against
    check_swept(against, selection)
    selection = snapshots.reaching(result, selection, time)
    values, name = _values(result, value, selection, time)
    runs, others = selection.runs, [other for other in varied_names(selection) if other != against]
    # In a table of points, no two may differ in this name alone. Then nothing joins them.
    scattered = by is None and bool(others) and int(runs.groupby(others)[against].nunique().max()) == 1
    panels = Panels(Selection(runs, [against], selection.caveat) if scattered else selection, ax, by, along=against)
    handles, sizes = {}, runs.groupby(selection.swept).size().tolist()
    for group in panels:
        rows = group.selection.runs
        rows = rows[rows["run"].map(values).notna()]
        y = rows["run"].map(values).astype(float)
        style: dict[str, Any] = group.style | {"marker": "o", "markersize": 3.5}
        if scattered:
            points = y.groupby([rows[column] for column in (against, *others)]).mean()
            group.ax.plot(points.index.get_level_values(0), points, linestyle="none", **style)
        else:
            handles[group.name] = draw_band(group.ax, mean_and_band(rows[against], y, band), style)
        scale_counts(group.ax, log, whole=isinstance(value, str) and value in result.types)
    _scale_doses(panels.axes[0], np.unique(runs[against]))
    spread = "Mean" if scattered else f"Mean and central {100 * band:g}%"
    notes = [
        f"{spread} of {runs_each(sizes)}" * (max(sizes) > 1),
        f"Points also differ in {', '.join(others)}" * scattered,
    ]
    if lacking := int(runs["run"].map(values).isna().sum()):
        notes.append(f"{counted(lacking, 'run')} with no value, left out")
    return panels.finish(against, name, "; ".join(filter(None, notes)), handles)
