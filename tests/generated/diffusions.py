"""Random diffusions of one variable that can be removed, and their Fokker-Planck equation."""

from dataclasses import dataclass

import numpy as np
from generated.networks import Network, Reaction, as_python
from generated.variants import TIMES, Undecided, substitute
from scipy import linalg

TICK = 0.01  # all of TIMES are multiples of it


@dataclass
class Diffusion(Network):
    """It starts at 1. It has the Ito term `noise`, or else the noise of reactions with `molecules` in one unit."""

    noise: str = ""
    molecules: float = 0
    killing: str = "0"
    bounds: tuple[float, float] = (-np.inf, np.inf)  # outside them an agent is removed
    lowest: float = -7  # where the oracle's grid starts

    def keys(self, variant):
        keys, size = super().keys(variant), variant.concentration
        numbers = {
            name: repr(value * size**concentration * variant.time**time)
            for name, (value, concentration, time) in self.constants.items()
        }
        cell, interactions = keys["agents"]["Cell"], keys["interactions"]
        if self.molecules:
            cell |= {"mode": "langevin", "system_size": self.molecules / variant.substance}
        else:
            cell["noise"] = {"x": substitute(self.noise, numbers)}
        name = f"Cell.{next(iter(self.start))}"
        if self.killing != "0":
            interactions["killing"] = {"rule": "Cell ->", "rate": substitute(self.killing, numbers | {"x": name})}
        exits = [
            f"{name} {op} {bound * size}" for op, bound in zip("<>", self.bounds, strict=True) if abs(bound) < np.inf
        ]
        if exits:
            interactions["leaving"] = {"rule": "Cell ->", "when": " or ".join(exits)}
        return keys


def random_diffusion(stream):
    model = Diffusion({"x": 1}, 10_000, inline=stream.random() < 0.4)

    def k(low, high, concentration, time):
        return model.constant(stream.uniform(low, high), concentration, time)

    rate, level, kind = k(0.2, 3, 0, -1), k(0.5, 2, 1, 0), stream.choice(["added", "added", "scaled", "reactions"])
    relaxing = f"{rate} * ({level} - x)"
    if kind == "added":
        well = f"{rate} * x * (1 - (x / {level})^2) / 4"
        model.rules["x"] = stream.choice(["0", k(0.1, 0.5, 1, -1), relaxing, well])
        model.noise = k(0.2, 0.7, 1, -0.5)
    elif kind == "scaled":
        model.rules["x"] = stream.choice([relaxing, f"{rate} * x * (1 - x / {level})"])
        model.noise, model.lowest = (
            stream.choice([f"{k(0.1, 0.5, 0, -0.5)} * x", f"{k(0.1, 0.6, 0.5, -0.5)} * sqrt(x)"]),
            0,
        )
    else:
        model.start, model.molecules, model.lowest = {"X": 1}, stream.choice([20, 50]), 0
        decay = stream.choice([f"{rate} * X", f"{rate} * X^2 / {level}"])
        model.reactions = [Reaction("", "X", f"{rate} * {level}"), Reaction("X", "", decay)]
    peak = f"{k(1, 8, 0, -1)} * exp(-((x - {level}) / {k(0.05, 0.3, 1, 0)})^2)"
    step = f"{k(0.3, 3, 0, -1)} * (x > {model.constant(stream.choice([0.8, 1, 1.4]), 1)})"
    model.killing = stream.choice(["0", "0", f"{k(0.1, 0.7, -2, -1)} * x^2", peak, step])
    model.bounds = (stream.choice([-np.inf, -np.inf, 0.4, 0.8]), stream.choice([np.inf, np.inf, 1.2, 1.6, 2.4]))
    return model


def decided_density(model):
    """Gives points, and the chance of being alive at each at TIMES, if a grid twice as coarse agrees."""
    (points, chances), (coarse_points, coarse) = density(model, 0.02), density(model, 0.04)
    for power in (0, 1, 2):
        if not np.allclose(chances @ points**power, coarse @ coarse_points**power, rtol=3e-3, atol=1e-4):
            raise Undecided("its grid is too coarse")
    if chances[:, abs(points) > 6].sum() > 1e-5:
        raise Undecided("it leaves the grid")
    return points, chances


def density(model, spacing):
    low, high = max(model.bounds[0], model.lowest), min(model.bounds[1], 7)
    x = np.linspace(low, high, round((high - low) / spacing) + 1)

    def values(formula, x=x):
        scope = {"exp": np.exp, "sqrt": np.sqrt, "x": x, "X": x} | model.values()
        return eval(as_python(formula), scope) + 0 * x

    if model.molecules:
        birth, death = (values(reaction.law) for reaction in model.reactions)
        drift, variance = birth - death, (birth + death) / model.molecules
    else:
        drift, variance = values(model.rules["x"]), values(model.noise) ** 2
    up, down = ((variance / spacing + sign * drift) / (2 * spacing) for sign in (1, -1))
    killing = (values(model.killing, x - 1e-9) + values(model.killing, x + 1e-9)) / 2  # half, at a threshold
    generator = np.diag(up[:-1], -1) + np.diag(down[1:], 1)
    generator -= np.diag(generator.sum(axis=0) + killing)
    inside = (x > model.bounds[0]) & (x < model.bounds[1])
    tick, chances, found = linalg.expm(generator[inside][:, inside] * TICK), np.isclose(x[inside], 1) * 1.0, []
    for ticks in np.diff((0, *TIMES)) / TICK:
        for _ in range(round(ticks)):
            chances = tick @ chances
        found.append(chances)
    return x[inside], np.array(found)
