"""Killer cells that stay with a target need fewer hits for each kill."""

from pathlib import Path

import matplotlib.pyplot as plt

import sbmlabm

HERE = Path(__file__).parent
plt.style.use(HERE.parent / "paper.mplstyle")


def draw(result: sbmlabm.Result) -> plt.Figure:
    figure, (field, survival) = plt.subplots(1, 2, figsize=(7.1, 3.1))
    result.plot.space(time=360, run=result.runs["run"].max(), ax=field)
    result.plot.counts("Target", ax=survival)
    survival.set(xlabel="Time (minutes)", ylabel="Targets", ylim=(0, None))
    return figure


if __name__ == "__main__":
    result = sbmlabm.load(HERE / "killer_cells.yaml").simulate()
    hits, kills = (result.events[name].merge(result.runs).groupby("arrest").size() for name in ("hit", "death"))
    for arrest, needed in (hits / kills).items():
        print(f"arrest {arrest:g}: {kills[arrest] / 4:.0f} kills in a run, at {needed:.1f} hits each")
    draw(result).savefig("killer_cells.png")
