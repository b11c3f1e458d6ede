"""Time-kill curves of 10^8 bacteria under a measured dose, beside their exact means."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp

import sbmlabm

HERE = Path(__file__).parent
plt.style.use(HERE.parent / "paper.mplstyle")

DOSE = pd.read_csv(HERE / "dose.csv")
TIMES = np.arange(0, 24.25, 0.25)


def mean_cells(strength: float, birth: float, kill: float, half: float, enter: float, wake: float) -> pd.Series:
    """The mean numbers of growing and dormant cells obey a linear equation."""

    def change(time: float, cells: np.ndarray) -> np.ndarray:
        drug = strength * np.interp(time, DOSE["hours"], DOSE["mg_per_litre"])
        net = birth - kill * drug**2 / (half**2 + drug**2)
        return np.array([[net - enter, wake], [enter, -wake]]) @ cells

    solution = solve_ivp(change, (0, 24), [99e6, 1e6], t_eval=TIMES, max_step=0.05, rtol=1e-8)
    return pd.Series(solution.y.sum(axis=0), TIMES)


def draw(cells: pd.DataFrame, theory: pd.DataFrame) -> plt.Figure:
    figure, (top, ax) = plt.subplots(2, sharex=True, height_ratios=[1, 3])
    top.plot(DOSE["hours"], DOSE["mg_per_litre"], "o-", color="0.4", markersize=3)
    top.set(ylabel="mg/L", title="Dose")
    for index, strength in enumerate(theory):
        ax.plot(cells[strength], color=f"C{index}", linewidth=1)[0].set_label(f"Dose times {strength:g}")
    ax.plot(theory, "k--", linewidth=1)[0].set_label("Exact mean")
    ax.set(xlabel="Time (h)", ylabel="Cells", yscale="log", xmargin=0)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure


if __name__ == "__main__":
    model = sbmlabm.load(HERE / "time_kill.yaml")
    result = model.simulate()
    counts = result.counts.merge(result.runs[["run", "strength"]]).eval("cells = Growing + Dormant")
    cells = counts.pivot(index="time", columns=["strength", "run"], values="cells")
    theory = pd.DataFrame(
        {x: mean_cells(**model.spec.parameters | {"strength": x}) for x in model.spec.sweep["strength"]}
    )
    print(pd.DataFrame({"simulated": cells.loc[24].groupby("strength").mean(), "theory": theory.loc[24]}))
    draw(cells, theory).savefig("time_kill.png")
