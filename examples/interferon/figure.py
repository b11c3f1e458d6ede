"""A plaque where interferon stays put, and one where it diffuses."""

from pathlib import Path

import matplotlib.pyplot as plt

import sbmlabm

HERE = Path(__file__).parent
plt.style.use(HERE.parent / "paper.mplstyle")


def draw(result: sbmlabm.Result) -> plt.Figure:
    figure, axes = plt.subplots(1, 2, figsize=(7, 3.6))
    for run, ax in zip(result.runs.itertuples(), axes, strict=True):
        result.plot.space(run=run.run, exclude="Healthy", ax=ax)
        ax.set_title(f"D = {run.D:g}")
    return figure


if __name__ == "__main__":
    result = sbmlabm.load(HERE / "interferon.yaml").simulate()
    infections = result.events["infection"].groupby("run").size()
    for run in result.runs.itertuples():
        print(f"With D = {run.D:g}, the virus infects {infections[run.run]} cells.")
    draw(result).savefig("interferon.png")
