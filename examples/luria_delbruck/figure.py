"""Mutants in parallel cultures, beside Lea and Coulson's law and that of mutations induced at the end."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats

import sbmlabm

HERE = Path(__file__).parent
plt.style.use(HERE.parent / "paper.mplstyle")

CELLS, MOST = 4000, 300


def lea_coulson(mutations: float) -> np.ndarray:
    """The chances of 0, 1, ... mutants. Mutations are Poisson, and one leaves k of them with chance 1 / (k (k + 1))."""
    chances = [np.exp(-mutations)]
    for n in range(1, MOST + 1):
        chances.append(mutations / n * np.sum(chances / np.arange(n + 1, 1, -1)))
    return np.array(chances)


def cultures_of(result: sbmlabm.Result) -> pd.DataFrame:
    return result.counts.groupby("run").last().join(result.runs.set_index("run")["mutation"])


def draw(cultures: pd.DataFrame) -> plt.Figure:
    figure, (left, right) = plt.subplots(1, 2)
    rate = cultures["mutation"].max()
    mutants, counts = cultures.loc[cultures["mutation"] == rate, "Mutant"], np.arange(1, MOST + 1)
    left.plot(counts, stats.ecdf(mutants).sf.evaluate(counts - 1), label="Simulated")
    left.plot(counts, 1 - np.cumsum(lea_coulson(rate * CELLS))[:-1], "k--", linewidth=1, label="Lea and Coulson")
    left.plot(counts, stats.poisson.sf(counts - 1, mutants.mean()), "C1", label="Poisson, same mean")
    left.set(xlabel="Mutants in a culture", ylabel="Share with at least as many", xscale="log", yscale="log")
    left.set(ylim=(3e-3, 1.2), xmargin=0)
    left.legend(loc="lower left")

    free = (cultures["Mutant"] == 0).groupby(cultures["mutation"]).agg(["mean", "sem"])
    right.errorbar(free.index * CELLS, free["mean"], 2 * free["sem"], fmt="o", label="Simulated, with two errors")
    mutations = np.linspace(0, 2.2)
    right.plot(mutations, np.exp(-mutations), "k--", linewidth=1, label="exp(-m)")
    right.set(xlabel="Mutations per culture, m", ylabel="Share with no mutant", ylim=(0, 1), xmargin=0)
    right.legend()
    return figure


if __name__ == "__main__":
    cultures = cultures_of(sbmlabm.load(HERE / "luria_delbruck.yaml").simulate())
    table = cultures.groupby("mutation")["Mutant"].agg(["median", "mean", "var", "max"])
    print(table.assign(estimate=-np.log((cultures["Mutant"] == 0).groupby(cultures["mutation"]).mean()) / CELLS))
    draw(cultures).savefig("luria_delbruck.png")
