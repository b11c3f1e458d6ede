"""Survival in time and against the dose, for cells that differ, beside the exact shares."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

import sbmlabm

HERE = Path(__file__).parent
plt.style.use(HERE.parent / "paper.mplstyle")


def surviving(dose: ArrayLike, time: ArrayLike, cv2: float = 0.09) -> np.ndarray:
    """A cell lives while its inhibitor over its activation, which is lognormal, is above what the dose has reached."""
    reached = np.multiply(dose, -np.expm1(-0.5 * np.asarray(time)))
    return stats.lognorm(np.sqrt(2 * np.log1p(cv2))).sf(reached)


def draw(shares: pd.DataFrame) -> plt.Figure:
    figure, (left, right) = plt.subplots(1, 2, sharey=True)
    for dose in (0.7, 1, 2):
        left.plot(shares[dose], label=f"Dose {dose:g}")
        (theory,) = left.plot(shares.index, surviving(dose, shares.index), "k--", linewidth=1)
    theory.set_label("Theory")
    left.set(xlabel="Time (h)", ylabel="Share of cells alive", ylim=(0, 1.02), xmargin=0)
    doses = np.geomspace(0.3, 3.2)
    right.plot(doses, surviving(doses, 12), "k--", linewidth=1)
    right.plot(shares.loc[12], "o", color="0.3")
    right.set(xlabel="Dose", xscale="log", title="After 12 h")
    right.set_xticks([0.5, 1, 2], ["0.5", "1", "2"])
    right.minorticks_off()
    right.legend(*left.get_legend_handles_labels(), loc="upper right")
    return figure


if __name__ == "__main__":
    result = sbmlabm.load(HERE / "fractional_killing.yaml").simulate()
    counts = result.counts.merge(result.runs[["run", "dose"]]).pivot(index="time", columns="dose", values="Cell")
    shares = counts / counts.loc[0]
    print(pd.DataFrame({"alive": shares.loc[12], "theory": surviving(shares.columns, 12)}))
    draw(shares).savefig("fractional_killing.png")
