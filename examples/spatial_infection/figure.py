"""An infection spreads outwards among cells that diffuse in a plane."""

from pathlib import Path

import matplotlib.pyplot as plt

import sbmlabm

HERE = Path(__file__).parent
plt.style.use(HERE.parent / "paper.mplstyle")


def draw(result: sbmlabm.Result) -> plt.Figure:
    figure, panels = plt.subplots(1, 3, figsize=(7.1, 3.1), sharey=True)
    for ax, time in zip(panels, (2, 4, 6), strict=True):
        for kind, color in (("Healthy", "0.72"), ("Infected", "C1")):
            cells = result.states[kind].query("time == @time")
            ax.plot(cells["x"], cells["y"], "o", color=color, markersize=2.5, label=kind)
        ax.set(title=f"Time {time}: {len(cells)} infected", xlabel="x", aspect=1, xlim=(-12, 12), ylim=(-12, 12))
    panels[0].set_ylabel("y")
    figure.legend(handles=panels[0].lines, loc="outside lower center", ncols=2)
    return figure


if __name__ == "__main__":
    result = sbmlabm.load(HERE / "spatial_infection.yaml").simulate()
    distance = result.events["infection"]["distance(source, case)"]
    print(f"{len(distance)} infections, over a mean distance of {distance.mean():.2f}")
    draw(result).savefig("spatial_infection.png")
