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
    bounds: tuple[float, float] = (-np.inf, np.inf)  # outside them an agent is removed
    lowest: float = -7  # where the oracle's grid starts

    def keys(self, variant):
        keys = super().keys(variant)
        if self.molecules:
            keys["agents"]["Cell"] |= {"mode": "langevin", "system_size": self.molecules / variant.substance}
        else:
            keys["agents"]["Cell"]["noise"] = {"X": substitute(self.noise, self.numbers(variant))}
        return keys


def random_diffusion(stream):
    model = Diffusion({"X": 1}, 10_000, inline=stream.random() < 0.4)

    def k(low, high, concentration, time):
        return model.constant(stream.uniform(low, high), concentration, time)

    rate, level, kind = k(0.2, 3, 0, -1), k(0.5, 2, 1, 0), stream.choice(["added", "added", "scaled", "reactions"])
    relaxing = f"{rate} * ({level} - X)"
    if kind == "added":
        well = f"{rate} * X * (1 - (X / {level})^2) / 4"
        model.rules["X"] = stream.choice(["0", k(0.1, 0.5, 1, -1), relaxing, well])
        model.noise = k(0.2, 0.7, 1, -0.5)
    elif kind == "scaled":
        model.rules["X"] = stream.choice([relaxing, f"{rate} * X * (1 - X / {level})"])
        model.noise, model.lowest = (
            stream.choice([f"{k(0.1, 0.5, 0, -0.5)} * X", f"{k(0.1, 0.6, 0.5, -0.5)} * sqrt(X)"]),
            0,
        )
    else:
        model.molecules, model.lowest = stream.choice([20, 50]), 0
        decay = stream.choice([f"{rate} * X", f"{rate} * X^2 / {level}"])
        model.reactions = [Reaction("", "X", f"{rate} * {level}"), Reaction("X", "", decay)]
    peak = f"{k(1, 8, 0, -1)} * exp(-((X - {level}) / {k(0.05, 0.3, 1, 0)})^2)"
    step = f"{k(0.3, 3, 0, -1)} * (X > {model.constant(stream.choice([0.8, 1, 1.4]), 1)})"
    if killing := stream.choice(["", "", f"{k(0.1, 0.7, -2, -1)} * X^2", peak, step]):
        model.interactions["killing"] = {"rule": "Cell ->", "rate": killing}
    model.bounds = (stream.choice([-np.inf, -np.inf, 0.4, 0.8]), stream.choice([np.inf, np.inf, 1.2, 1.6, 2.4]))
    if exits := [f"X {op} {k(at, at, 1, 0)}" for op, at in zip("<>", model.bounds, strict=True) if abs(at) < np.inf]:
        model.interactions["leaving"] = {"rule": "Cell ->", "when": " or ".join(exits)}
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
        scope = {"exp": np.exp, "sqrt": np.sqrt, "X": x} | model.values()
        return eval(as_python(formula), scope) + 0 * x

    if model.molecules:
        birth, death = (values(reaction.law) for reaction in model.reactions)
        drift, variance = birth - death, (birth + death) / model.molecules
    else:
        drift, variance = values(model.rules["X"]), values(model.noise) ** 2
    up, down = ((variance / spacing + sign * drift) / (2 * spacing) for sign in (1, -1))
    rate = model.interactions.get("killing", {"rate": "0"})["rate"]
    killing = (values(rate, x - 1e-9) + values(rate, x + 1e-9)) / 2  # half, at a threshold
    generator = np.diag(up[:-1], -1) + np.diag(down[1:], 1)
    generator -= np.diag(generator.sum(axis=0) + killing)
    inside = (x > model.bounds[0]) & (x < model.bounds[1])
    tick, chances, found = linalg.expm(generator[inside][:, inside] * TICK), np.isclose(x[inside], 1) * 1.0, []
    for ticks in np.diff((0, *TIMES)) / TICK:
        for _ in range(round(ticks)):
            chances = tick @ chances
        found.append(chances)
    return x[inside], np.array(found)
