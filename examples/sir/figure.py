"""Burnout times of an epidemic with incubation and age groups, beside the unstructured model."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import sbmlabm

HERE = Path(__file__).parent
plt.style.use(HERE.parent / "paper.mplstyle")

PERIODS = pd.IntervalIndex.from_breaks([0, 5, 48, 90], closed="left")


def outcomes(result: sbmlabm.Result) -> pd.Series:
    """The share of epidemics that end in each period."""
    counts = pd.cut(result.runs["end_time"], PERIODS).value_counts(sort=False).tolist()
    counts.append((result.runs["stopped"] == "until").sum())
    return pd.Series(counts, ["no outbreak", "one wave", "two waves", "still going"]) / len(result.runs)


def draw(structured: sbmlabm.Result, unstructured: sbmlabm.Result) -> plt.Figure:
    figure, (left, right) = plt.subplots(1, 2)
    for result, column, name in (
        (structured, "I", "Incubation and age groups"),
        (unstructured, "Town.I", "Unstructured"),
    ):
        on_grid = result.counts[result.counts["time"] % 0.5 == 0]
        left.plot(on_grid.groupby("time")[column].sum() / len(result.runs), label=name)
        ends = result.runs.query("stopped == 'stop_when'")["end_time"]
        weights = np.full(len(ends), 1 / (3 * len(result.runs)))
        right.hist(ends, np.arange(0, 91, 3), weights=weights, histtype="step", linewidth=1.3)
    left.set(xlabel="Time", ylabel="Infected (mean over runs)", yscale="log", xlim=(0, 90))
    left.legend()
    right.set(xlabel="Time of burnout", ylabel="Probability density", yscale="log", xlim=(0, 90))
    return figure


if __name__ == "__main__":
    structured = sbmlabm.load(HERE / "sir.yaml").simulate()
    unstructured = sbmlabm.load(HERE / "unstructured.yaml").simulate()
    print(pd.DataFrame({"structured": outcomes(structured), "unstructured": outcomes(unstructured)}))
    draw(structured, unstructured).savefig("sir.png")
