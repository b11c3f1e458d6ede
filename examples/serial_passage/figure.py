"""The evolution of the growth rate under serial passage, beside Fisher's fundamental theorem."""

from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from scipy.integrate import cumulative_trapezoid

import sbmlabm

HERE = Path(__file__).parent
plt.style.use(HERE.parent / "paper.mplstyle")


def growth_rates(result: sbmlabm.Result) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The mean over cells by time and run, and what the theorem expects: that it rises as fast as the rates vary."""
    counts = result.counts.pivot(index="time", columns="run")
    mean = counts["Cell.r"] / counts["Cell"]
    variance = counts["Cell.r^2"] / counts["Cell"] - mean**2
    return mean, pd.DataFrame(1 + cumulative_trapezoid(variance, mean.index, axis=0, initial=0), mean.index)


def draw(result: sbmlabm.Result) -> plt.Figure:
    figure, (left, right) = plt.subplots(1, 2)
    result.plot.counts(run=0, ax=left)
    mean, expected = growth_rates(result)
    right.plot(mean, color="C0", linewidth=0.5, alpha=0.5)[0].set_label("Each culture")
    right.plot(mean.mean(axis=1), color="C0", linewidth=2, label="Their mean")
    right.plot(expected.mean(axis=1), "k--", linewidth=1, label="1 + the integral of the variance")
    right.set(xlabel="Time", ylabel="Growth rate, mean over cells", xmargin=0)
    right.legend()
    return figure


if __name__ == "__main__":
    result = sbmlabm.load(HERE / "serial_passage.yaml").simulate()
    mean, expected = growth_rates(result)
    print(pd.DataFrame({"simulated": mean.iloc[-1], "expected": expected.iloc[-1]}).agg(["mean", "sem"]))
    draw(result).savefig("serial_passage.png")
