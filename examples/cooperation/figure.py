"""The share of cooperators in 200 wells, with rare and with frequent migration."""

from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

import sbmlabm

HERE = Path(__file__).parent
plt.style.use(HERE.parent / "paper.mplstyle")


def shares_of(result: sbmlabm.Result) -> pd.DataFrame:
    counts = result.counts.merge(result.runs[["run", "migration"]])
    counts["share"] = counts["Cell.helps"] / counts["Cell"]
    return counts.pivot(index="time", columns=["migration", "run"], values="share")


def draw(shares: pd.DataFrame) -> plt.Figure:
    figure, ax = plt.subplots()
    for migration, color in zip(shares.columns.unique("migration"), ("C0", "C1"), strict=True):
        ax.plot(shares[migration], color=color, linewidth=1)[0].set_label(f"Migration at {migration:g}")
    ax.set(xlabel="Time", ylabel="Share of cooperators", ylim=(0, 1), xmargin=0)
    ax.legend()
    return figure


if __name__ == "__main__":
    shares = shares_of(sbmlabm.load(HERE / "cooperation.yaml").simulate())
    last = shares.iloc[-1].groupby("migration").mean()
    print(last.rename("share of cooperators at the end").to_frame())
    draw(shares).savefig("cooperation.png")
