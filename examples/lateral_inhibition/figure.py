"""The pattern of Delta, and the growth of two waves in Notch beside what linear stability predicts."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import sbmlabm

HERE = Path(__file__).parent
plt.style.use(HERE.parent / "paper.mplstyle")
A, B, NOTCH, DELTA = 0.01, 100, 0.3538, 0.074
WAVELENGTHS = (1.5, 2)  # along the rows; the first is the fastest on a hexagonal lattice


def growth_rate(wavelength: float) -> float:
    """Over its neighbours, a wave's mean is a multiple of its value at the cell."""
    multiple = (np.cos(2 * np.pi / wavelength) + 2 * np.cos(np.pi / wavelength)) / 3
    gain = 2 * A * DELTA / (A + DELTA**2) ** 2 * -2 * B * NOTCH * DELTA**2
    return float(np.sqrt(gain * multiple) - 1)


def amplitude(result: sbmlabm.Result, wavelength: float) -> pd.Series:
    cells = result.states["Cell"].merge(result.sites)
    return (cells["Notch"] * np.exp(2j * np.pi * cells["x"] / wavelength)).groupby(cells["time"]).mean().abs()


def draw(result: sbmlabm.Result) -> plt.Figure:
    figure, (left, right) = plt.subplots(1, 2, figsize=(7, 3))
    result.plot.space("Delta", ax=left)
    for wavelength in WAVELENGTHS:
        found = amplitude(result, wavelength)
        right.semilogy(found, label=f"Wavelength {wavelength:g}")
        early = found.index[found.index <= 40]
        right.plot(early, found[4] * np.exp(growth_rate(wavelength) * (early - 4)), "k:")
    right.plot([], "k:", label="Linear stability")
    right.set(xlabel="Time", ylabel="Amplitude in Notch")
    right.legend()
    return figure


if __name__ == "__main__":
    result = sbmlabm.load(HERE / "lateral_inhibition.yaml").simulate()
    rates = {x: np.log(amplitude(result, x)[10] / amplitude(result, x)[4]) / 6 for x in WAVELENGTHS}
    for wavelength, rate in rates.items():
        print(f"The wavelength {wavelength:g} grows at {rate:.3f}, and in theory at {growth_rate(wavelength):.3f}.")
    senders = result.final["Cell"]["Delta"] > 0.5
    print(f"{senders.mean():.0%} of the cells end high in Delta.")
    draw(result).savefig("lateral_inhibition.png")
