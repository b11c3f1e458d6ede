"""A delay oscillator in a dividing colony, and the lag from which it oscillates."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import optimize

import sbmlabm

HERE = Path(__file__).parent
plt.style.use(HERE.parent / "paper.mplstyle")


def critical_lag() -> float:
    """Where the steady state turns unstable: `(s + loss)^2 + gain * exp(-s * lag) = 0` has a root `s = i * omega`."""
    loss = 0.027 + np.log(2) / 240
    level = optimize.brentq(lambda p: 1 / (1 + (p / 100) ** 5) - loss**2 * p, 0, 1e4)
    gain = 5 * loss**2 * (1 - loss**2 * level)
    omega = np.sqrt(gain - loss**2)
    return (np.pi - 2 * np.arctan(omega / loss)) / omega


def swings_without_noise() -> pd.Series:
    """From trough to peak, by lag, along one line of descent."""
    line = sbmlabm.Model(
        agents={"Cell": {"model": HERE / "hes1.ant"}},
        interactions={"division": {"rule": "Cell(m) -> m", "when": "m.cell >= 2", "do": "m, _ = split(m, 0.5)"}},
        initial=[{"type": "Cell"}],
        record={"times": np.arange(39_700, 40_001), "states": {"Cell": ["Hes1"]}},
    )
    result = line.simulate(until=40_000, sweep={"Cell.lag": np.arange(12, 28)})
    return result.states["Cell"].groupby("run")["Hes1"].agg(np.ptp).set_axis(result.runs["Cell.lag"])


def draw(colony: sbmlabm.Result, swings: pd.Series) -> plt.Figure:
    figure, (left, right) = plt.subplots(1, 2, width_ratios=[3, 2])
    cells = colony.states["Cell"]
    for _, cell in cells.groupby("agent"):
        (line,) = left.plot(cell["time"], cell["Hes1"], color="0.75", linewidth=0.5)
    line.set_label("Cells")
    left.plot(cells.groupby("time")["Hes1"].mean(), label="Colony mean")
    left.set(xlabel="Time (min)", ylabel="Hes1 (concentration)", xmargin=0, ylim=(0, 390))
    left.legend(loc="upper left", ncols=2)
    right.plot(swings, "o", label="Simulated")
    right.plot([critical_lag()] * 2, [0, 200], "k--", linewidth=1, label="Onset, in theory")
    right.set(xlabel="Lag (min)", ylabel="Swing without noise", ylim=(-10, 290))
    right.legend(loc="upper left")
    return figure


if __name__ == "__main__":
    colony, swings = sbmlabm.load(HERE / "delay_oscillator.yaml").simulate(), swings_without_noise()
    print(colony.summary(), swings.round(2), f"Theory puts the onset at a lag of {critical_lag():.2f} min.", sep="\n")
    draw(colony, swings).savefig("delay_oscillator.png")
