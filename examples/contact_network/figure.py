"""Epidemics among 200 made-up households, and their sizes beside those of bond percolation."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import optimize, sparse

import sbmlabm

HERE = Path(__file__).parent
plt.style.use(HERE.parent / "paper.mplstyle")


def percolation_sizes(edges: pd.DataFrame, transmission: float = 0.5, seeds: int = 10) -> np.ndarray:
    """All cases shed the same, so each edge passes the infection with a fixed chance."""
    shed = optimize.brentq(lambda total: total - 0.0025 - (1 - np.exp(-4 * total)), 0.1, 2)  # the integral of V
    rng, people, sizes = np.random.default_rng(0), edges["target"].max() + 1, []
    for _ in range(500):
        passing = edges[rng.random(len(edges)) < -np.expm1(-transmission * edges["weight"] * shed)]
        graph = sparse.coo_array((np.ones(len(passing)), (passing["source"], passing["target"])), (people, people))
        clusters = sparse.csgraph.connected_components(graph, directed=False)[1]
        sizes.append(np.isin(clusters, rng.choice(clusters, seeds, replace=False)).sum())
    return np.array(sizes)


def draw(result: sbmlabm.Result, sizes: np.ndarray) -> plt.Figure:
    figure, ax = plt.subplots()
    for name, color, label in (("I", "C1", "Infected"), ("R", "C0", "Recovered")):
        runs = result.counts.pivot(index="time", columns="run", values=name)
        ax.plot(runs, color=color, linewidth=0.7, alpha=0.6)[0].set_label(label)
    ax.axhline(sizes.mean(), color="k", linestyle="--", linewidth=1, label="Percolation")
    ax.set(xlabel="Time (days)", ylabel="People", xlim=(0, 60))
    ax.legend(loc="center right")
    return figure


if __name__ == "__main__":
    result = sbmlabm.load(HERE / "contact_network.yaml").simulate()
    sizes, recovered = percolation_sizes(result.edges), result.counts.query("time == 100")["R"]
    print(f"{recovered.mean():.0f} of {len(result.sites)} people are infected. Percolation gives {sizes.mean():.0f}.")
    draw(result, sizes).savefig("contact_network.png")
