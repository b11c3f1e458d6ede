"""Random networks of many molecules for `adaptive`, and what their master equation says of their moments."""

from dataclasses import dataclass

import numpy as np
from generated.jumps import JumpNetwork, master_equation
from generated.networks import Event, Reaction, as_python, random_forcing
from generated.variants import TIMES, UNTIL, Undecided
from scipy import linalg

ABUNDANT = 300  # molecules, from which a species is sure to be leapt


@dataclass
class LeapNetwork(JumpNetwork):
    def keys(self, variant):
        keys = super().keys(variant)
        keys["agents"]["Cell"]["mode"] = "adaptive"
        return keys

    def add(self, reactants, products, law, forcing="1"):
        self.jumps.append([(Reaction(reactants, products, law), forcing)])
        self.reactions.append(Reaction(reactants, products, law if forcing == "1" else f"({law}) * {forcing}"))


def random_linear(stream):
    """Of any size and stiffness. The rates are linear, so the equations for the first two moments are closed."""
    species, size = "ABCD"[: stream.randint(2, 4)], 10 ** stream.uniform(2.5, 9)
    network = LeapNetwork({x: stream.choice([0, round(size * stream.random())]) for x in species}, 200)

    def rate(low, high):
        return network.constant(10 ** stream.uniform(low, high), 0, -1)

    for _ in range(stream.randint(2, 5)):
        x, y = stream.sample(species, 2)
        match stream.choice(["in", "out", "over", "pair", "made", "burst", "grow", "messages"]):
            case "in":
                network.add("", x * stream.choice([1, 1, 3]), network.constant(size * stream.uniform(0.1, 3), 1, -1))
            case "out" | "over" as kind:
                network.add(x, y * (kind == "over"), f"{rate(-1, stream.choice([0.5, 4]))} * {x}")
            case "pair":
                speed = stream.uniform(0, 5)
                network.add(x, y, f"{rate(speed - 0.5, speed)} * {x}")
                network.add(y, x, f"{rate(speed - 0.5, speed)} * {y}")
            case "made" | "burst" as kind:
                network.add(x, x + y * (5 if kind == "burst" else 1), f"{rate(-1, 1)} * {x}")
            case "grow":
                network.add(x, x + x, f"{rate(-1, 0.2)} * {x}")
            case "messages" if "M" not in network.start:
                network.start["M"] = 0
                network.add("", "M", network.constant(stream.uniform(1, 10), 1, -1))
                network.add("M", "", f"{rate(-0.5, 0.5)} * M")
                network.add("M", "M" + x, f"{network.constant(size * stream.uniform(0.01, 1), 0, -1)} * M")
    return network


def linear_moments(network):
    """Gives the means and covariances at TIMES."""
    names, size = list(network.start), len(network.start)
    points = [network.values() | dict(zip(names, row, strict=True)) for row in np.eye(size + 1, size)]
    laws = np.array([[eval(as_python(x.law), point) for point in points] for x in network.reactions]).reshape(
        -1, size + 1
    )
    laws[:, :size] -= laws[:, size:]  # each rate's slopes, and its value at 0
    changes = np.array([reaction.change(names) for reaction in network.reactions], float).reshape(-1, size)
    drift, one = changes.T @ laws, np.eye(size)
    generator = np.zeros((size + 1 + size**2,) * 2)
    generator[:size, : size + 1] = drift
    generator[size + 1 :, : size + 1] = np.einsum("ri,rj,rk->ijk", changes, changes, laws).reshape(size**2, -1)
    generator[size + 1 :, size + 1 :] = np.kron(drift[:, :size], one) + np.kron(one, drift[:, :size])
    start = np.concatenate([list(network.start.values()), [1], np.zeros(size**2)])
    grid = [linalg.expm(generator * t) @ start for t in (*TIMES, *np.geomspace(1e-6, UNTIL, 40))]
    if not network.reactions or abs(np.array(grid)[:, :size]).max() > 1e12:
        raise Undecided("nothing happens, or too much")
    exact = [
        (laws @ x[: size + 1] * ((changes < 0) & (x[:size] < ABUNDANT)).any(axis=1)).sum() for x in grid[len(TIMES) :]
    ]
    if np.trapezoid(exact, np.geomspace(1e-6, UNTIL, 40)) > 3000:
        raise Undecided("too many jumps have to be exact")
    return [(x[:size], x[size + 1 :].reshape(size, size)) for x in grid[: len(TIMES)]]


def random_nonlinear(stream):
    """A few hundred molecules of `A`, at which leaps only just pay, and a gene `G` that may switch."""
    level = stream.choice([80, 200, 500])
    network = LeapNetwork({"A": stream.choice([0, level // 2, level]), "G": 1}, 200, most_molecules=4 * level)

    def k(low, high, concentration=0, time=-1):
        return network.constant(stream.uniform(low, high), concentration, time)

    speed, one, half = stream.choice([1, 5]), network.constant(1, 1), k(level / 2, level, 1, 0)
    most, rate = k(speed * level / 2, speed * level, 1), k(speed, 2 * speed)
    births = [most, f"2 * {most} / (1 + (A / {half})^4)", f"{most} * (0.2 + A^2 / ({half}^2 + A^2))"]
    births += [f"{most} * G / {one}", f"{most} * piecewise(1.5, A < {network.constant(level / 2 + 0.5, 1)}, 0.5)"]
    network.add("", "A", stream.choice(births), random_forcing(network, stream) if stream.random() < 0.3 else "1")
    deaths = [
        ("A", f"{rate} * A"),
        ("AA", f"{rate} * A * (A - {one}) / {half}"),
        ("A", f"4 * {most} * A / ({half} + A)"),
    ]
    taken, law = stream.choice(deaths)
    network.add(taken, "", law)
    if stream.random() < 0.6:
        network.add("G", "", f"{k(0.3, 3)} * G * (A / {half})^{stream.choice([0, 1, 2])}")
        network.add("", "G", f"{k(0.3, 3)} * ({one} - G)")
    if stream.random() < 0.3:
        network.events.append(Event(f"A > {network.constant(level + 0.5, 1)}", "A", network.constant(level // 4, 1)))
    return network


def nonlinear_moments(network):
    states, laws = master_equation(network)
    return [(chances @ states, np.cov(states.T, aweights=chances.clip(0), bias=True)) for chances in laws]
