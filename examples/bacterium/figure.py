"""Growth rate and cycle times of a line of bacteria that meets an antibiotic, beside the deterministic model."""

from pathlib import Path

import matplotlib.pyplot as plt

import sbmlabm

HERE = Path(__file__).parent
plt.style.use(HERE.parent / "paper.mplstyle")

DOSED_AT = 60


def draw(results: dict[str, sbmlabm.Result]) -> plt.Figure:
    figure, (growth, cycles) = plt.subplots(2, sharex=True)
    for (name, result), color in zip(results.items(), ("C0", "k"), strict=True):
        states, divisions = result.states["Cell"], result.events["division"]
        growth.plot(states["time"], 60 * states["lam"], color=color, linewidth=1, label=name)
        cycles.plot(divisions["time"], divisions["mother.age"], "o-", color=color, linewidth=1, markersize=3)
    for ax in (growth, cycles):
        dose = ax.axvspan(DOSED_AT, states["time"].max(), color="0.92", zorder=0)
    dose.set_label("Chloramphenicol")
    growth.set(ylabel="Growth rate (1/h)", xmargin=0)
    cycles.set(xlabel="Time (min)", ylabel="Cycle time (min)")
    growth.legend(loc="lower left")
    cycles.legend(loc="upper left")
    return figure


if __name__ == "__main__":
    files = {"Adaptive": "bacterium.yaml", "Deterministic": "deterministic.yaml"}
    results = {name: sbmlabm.load(HERE / file).simulate() for name, file in files.items()}
    for name, result in results.items():
        print(name, "cycle times:", result.events["division"]["mother.age"].round(1).tolist())
    draw(results).savefig("bacterium.png")
