"""A mean, and around it a band that holds the central share of the values."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sbmlabm.errors import Error
from sbmlabm.results.selection import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def check_band(band: float) -> None:
    if not 0 <= band <= 1:
        raise Error(f"`band` is the share of values inside the band, from 0 to 1, but it is {band!r}.")


def common_times(counts: pd.DataFrame, runs: pd.DataFrame) -> np.ndarray:
    """Those at which every run that has not ended has a row. A run also has rows at its own start and stop."""
    recorded = counts.groupby("time")["run"].nunique()
    lasting = len(runs) - np.searchsorted(np.sort(runs["end_time"]), recorded.index)
    return recorded.index[recorded == lasting].to_numpy()


def mean_and_band(x: pd.Series, values: pd.Series, band: float, weights: pd.Series | None = None) -> pd.DataFrame:
    """The columns `mean`, `low` and `high`, by `x`. One undefined value leaves the mean undefined."""
    groups, shares = values.groupby(x), [(1 - band) / 2, (1 + band) / 2]
    if weights is None:
        mean, ends = groups.mean(), groups.quantile(shares).unstack().reindex(columns=shares).to_numpy()
    else:
        mean = (values * weights).groupby(x).sum() / weights.groupby(x).sum()
        ends = [np.quantile(y, shares, weights=weights.loc[y.index], method="inverted_cdf") for _, y in groups]
    low, high = np.reshape(ends, (-1, 2)).T
    return pd.DataFrame({"mean": mean.where(groups.count() == groups.size()), "low": low, "high": high})


def draw_band(ax: Axes, summary: pd.DataFrame, style: dict[str, Any]) -> Any:
    line = ax.plot(summary.index, summary["mean"], **style)[0]
    ax.fill_between(summary.index, summary["low"], summary["high"], color=line.get_color(), alpha=0.2, linewidth=0)
    return line


def runs_each(sizes: list[int]) -> str:
    runs = counted(sizes[0], "run") if len(set(sizes)) == 1 else f"{min(sizes):,} to {max(sizes):,} runs"
    return runs + " each" * (len(sizes) > 1)
