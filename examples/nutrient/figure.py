"""A colony on the food that it has left, and where the mass is over time."""

from pathlib import Path

import matplotlib.pyplot as plt

import sbmlabm

HERE = Path(__file__).parent
plt.style.use(HERE.parent / "paper.mplstyle")


def draw(result: sbmlabm.Result) -> plt.Figure:
    figure, (left, right) = plt.subplots(1, 2, figsize=(7, 3.6), width_ratios=(1.4, 1))
    result.plot.space("mass", ax=left)
    counts = result.counts.set_index("time")
    right.plot(counts["Agar.Food"], label="Food")
    right.plot(counts["Cell.mass"], label="Cells")
    right.plot(counts["Agar.Food"] + counts["Cell.mass"], "k:", label="Both")
    right.set(xlabel="Time (hours)", ylabel="Mass")
    right.legend()
    return figure


if __name__ == "__main__":
    result = sbmlabm.load(HERE / "nutrient.yaml").simulate()
    last = result.counts.iloc[-1]
    print(
        f"{last['Cell']:.0f} cells hold {last['Cell.mass'] / (last['Cell.mass'] + last['Agar.Food']):.0%} of the mass."
    )
    draw(result).savefig("nutrient.png")
