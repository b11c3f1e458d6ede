"""A tumour's cells by their number of mutations, and the mutants' share over time."""

from pathlib import Path

import matplotlib.pyplot as plt

import sbmlabm

HERE = Path(__file__).parent
plt.style.use(HERE.parent / "paper.mplstyle")


def draw(result: sbmlabm.Result) -> plt.Figure:
    figure, (left, right) = plt.subplots(1, 2, figsize=(7, 3))
    result.plot.space("mutations", ax=left)
    states = result.states["Cell"]
    right.plot((states["mutations"] > 0).groupby(states["time"]).mean())
    right.set(xlabel="Time (days)", ylabel="Share of mutants")
    return figure


if __name__ == "__main__":
    result = sbmlabm.load(HERE / "tumour.yaml").simulate()
    mutants, deaths = result.final["Cell"]["mutations"] > 0, result.events["apoptosis"]["Cell.mutations"]
    print(f"{len(mutants)} cells live, and {mutants.mean():.0%} of them are mutants.")
    print(f"{len(deaths)} cells died, and {deaths.gt(0).sum()} of them were mutants.")
    draw(result).savefig("tumour.png")
