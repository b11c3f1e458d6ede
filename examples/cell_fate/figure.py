"""TNF kills only a fraction of identical cells. Their numbers, beside the exact mean from the network's 32 states."""

from itertools import product
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.linalg import expm

import sbmlabm

HERE = Path(__file__).parent
plt.style.use(HERE.parent / "paper.mplstyle")

STEP, STATES = 0.25, list(product((0, 1), repeat=5))


def rates(tnf: int, nfkb_up: float, birth: float = 0.05, apoptosis: float = 2) -> np.ndarray:
    """The mean numbers of cells in the states obey a linear equation, with this matrix."""
    matrix = np.zeros((len(STATES), len(STATES)))
    for old, state in enumerate(STATES):
        nfkb, flip, xiap, c8, c3 = state
        matrix[old, old] = -apoptosis if c3 else birth
        for node, target in enumerate((tnf and not c3, nfkb, nfkb, tnf and not flip, c8 and not xiap)):
            if state[node] != target:
                rate = nfkb_up if node == 0 and target else 1
                matrix[STATES.index((*state[:node], int(target), *state[node + 1 :])), old] += rate
                matrix[old, old] -= rate
    return matrix


def mean_cells(nfkb_up: float) -> pd.Series:
    times, cells = np.arange(0, 24 + STEP, STEP), [10_000 * np.eye(len(STATES))[0]]
    steps = [expm(STEP * rates(tnf, nfkb_up)) for tnf in (0, 1)]
    for time in times[:-1]:
        cells.append(steps[int(time >= 6)] @ cells[-1])
    return pd.Series(np.sum(cells, axis=1), times)


def draw(counts: pd.DataFrame) -> plt.Figure:
    figure, (left, right) = plt.subplots(1, 2)
    untreated = counts[counts["Cell.NFkB_up"] == 1]
    for name, label in (("NFkB", "NF-kB"), ("C8", "Caspase 8"), ("C3", "Caspase 3")):
        left.plot(untreated["time"], untreated[f"Cell.{name}"] / untreated["Cell"], label=label)
    left.set(xlabel="Time (h)", ylabel="Share of living cells", title="Active nodes, with TNF from 6 h", xmargin=0)
    left.legend()
    for rate, run in counts.groupby("Cell.NFkB_up", sort=False):
        right.plot(run["time"], run["Cell"], label=f"NF-kB at {rate:g} an hour")
        (theory,) = right.plot(mean_cells(rate), "k--", linewidth=0.8)
    theory.set_label("Exact mean")
    right.set(xlabel="Time (h)", ylabel="Cells", title="Slower NF-kB, more deaths", ylim=(0, None), xmargin=0)
    right.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure


if __name__ == "__main__":
    result = sbmlabm.load(HERE / "cell_fate.yaml").simulate()
    counts = result.counts.merge(result.runs[["run", "Cell.NFkB_up"]])
    last = counts.query("time == 24").set_index("Cell.NFkB_up")[["Cell"]]
    last["theory"] = [mean_cells(rate)[24] for rate in last.index]
    print(last)
    draw(counts).savefig("cell_fate.png")
