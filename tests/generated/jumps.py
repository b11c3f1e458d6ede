"""Random networks of a few molecules, and their master equation."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from generated.networks import FUNCTIONS, Event, Network, Reaction, as_python, random_forcing
from generated.variants import TIMES, UNTIL, Undecided
from scipy import sparse
from scipy.integrate import solve_ivp

MOST_MOLECULES = 26


@dataclass
class JumpNetwork(Network):
    """In its own units a concentration is a count. `jumps` says what its reactions mean."""

    jumps: list[list[tuple[Reaction, str]]] = field(default_factory=list)  # for each, propensities and their forcings
    most_molecules: int = MOST_MOLECULES  # in a state that the oracle keeps

    def replicates(self, variant):
        samples = 4_000 if variant.engine == "compiled" else 200
        return samples // self.cells // (4 if self.shared else 1)

    def keys(self, variant):
        keys = super().keys(variant)
        for agent in keys["agents"].values():
            agent["mode"] = "gillespie"
            if variant.substance != 1:
                agent["system_size"] = 1 / variant.substance
        return keys


def random_jumps(stream):
    species, shared = "ABC"[: stream.randint(2, 3)], stream.random() < 0.25
    start = {name: stream.choice([0, 1, 2, 3, 6]) for name in species}
    network = JumpNetwork(start, 1 if shared else 200, shared=shared, inline=stream.random() < 0.4)
    for _ in range(stream.randint(2, 5)):
        written, *meant = _reaction(network, stream, species)
        forcing = random_forcing(network, stream) if stream.random() < 0.25 else "1"
        network.jumps.append([(reaction, forcing) for reaction in meant or [written]])
        law = written.law if forcing == "1" else f"({written.law}) * {forcing}"
        network.reactions.append(Reaction(written.reactants, written.products, law, written.arrow))
    if stream.random() < 0.4:
        x, moment = stream.choice(species), network.constant(stream.uniform(0.1, 0.9) * UNTIL, time=1)
        dose = Event(f"time >= {moment}", x, f"{x} + {network.constant(stream.randint(1, 3), 1)}")
        reset = Event(f"{x} > {network.constant(start[x] + stream.choice([0.5, 2.5]), 1)}", x, "0")
        network.events.append(stream.choice([dose, reset]))
    return network


def _reaction(network, stream, species):
    """Gives a reaction as it is written, and then the jumps that it stands for if they differ from it."""
    (x, y), z = stream.sample(species, 2), stream.choice(species)
    third = species.replace(x, "").replace(y, "")
    k0, k1, back, k2 = (network.constant(10 ** stream.uniform(-0.7, 0.4), 1 - order, -1) for order in (0, 1, 1, 2))
    one, half = network.constant(1, 1), network.constant(stream.choice([1e-6, 0.5, 1.5, 2.5]), 1)
    pairs, binding = f"{k2} * {x} * ({x} - {one})", f"{k2} * {x} * {y}"

    def net(reactants, products, forward, backward, arrow="->"):
        written = Reaction(reactants, products, f"{forward} - {backward}", arrow)
        return written, Reaction(reactants, products, forward), Reaction(products, reactants, backward)

    return stream.choice(
        [
            [Reaction("", x, k0)],
            [Reaction("", x * 3, f"{k0} / 3")],
            [Reaction("", x, f"{k0} * {y}^2 / ({half}^2 + {y}^2)")],
            [Reaction("", x, f"{k0} / (1 + ({z} / {half})^2.5)")],
            [Reaction("", x, f"piecewise({k0}, {z} < {half}, 0)")],
            [Reaction(x, "", f"{k1} * {x}")],
            [Reaction(x, y, f"{k1} * {x}")],
            [Reaction(x, y, f"{k0} * {x} / ({half} + {x})")],
            [Reaction(x + y, y + y, binding)],
            [Reaction(x + y, y, binding)],
            [Reaction(x + x, y, pairs)],
            [Reaction(x + x, y, f"{k2} * {x}{stream.choice(['^2', f' * {x}'])}"), Reaction(x + x, y, pairs)],
            net(x, y, f"{k1} * {x}", f"{back} * {y}", stream.choice(["->", "=>"])),
            net("", x, k0, f"{back} * {x}"),
            net(x + x, y, pairs, f"{back} * {y}"),
            net(x + y, third, binding, f"{back} * {third}" if third else k0),
        ]
    )


def master_equation(network):
    """Gives the states, a row of counts each, and their chances at TIMES."""
    names, scope = list(network.start), FUNCTIONS | network.values()

    def function(formula, arguments=names):
        return eval(f"lambda {', '.join(arguments)}: {as_python(formula)}", scope)

    def assign(event, state):
        value = round(function(event.value)(*state))
        return tuple(value if name == event.target else n for name, n in zip(names, state, strict=True))

    doses = {scope[event.trigger.split()[-1]]: event for event in network.events if "time" in event.trigger}
    resets = [(function(event.trigger), event) for event in network.events if "time" not in event.trigger]
    jumps = [(function(jump.law), jump.change(names), forcing) for group in network.jumps for jump, forcing in group]
    index, states, flows = {}, [], defaultdict(list)  # by forcing or dose: (rate, to, from)

    def number(state):
        if index.setdefault(state, len(states)) == len(states):
            states.append(state)
        return index[state]

    number(tuple(network.start.values()))
    for source, state in enumerate(states):
        for propensity, change, forcing in jumps:
            if (rate := propensity(*state)) > 0:
                to = tuple(n + step for n, step in zip(state, change, strict=True))
                to = next((assign(event, to) for trigger, event in resets if trigger(*to)), to)
                flows[forcing].append((-rate, source, source))
                if sum(to) <= network.most_molecules:
                    flows[forcing].append((rate, number(to), source))
        for moment, event in doses.items():
            if sum(to := assign(event, state)) <= network.most_molecules:
                flows[moment].append((1, number(to), source))

    def matrix(entries):
        rates, rows, columns = zip(*entries, strict=True)
        return sparse.csr_array((rates, (rows, columns)), (len(states), len(states)))

    terms = [(function(key, ["time"]), matrix(entries)) for key, entries in flows.items() if key not in doses]
    if not terms:
        raise Undecided("nothing happens")
    grid = np.arange(0, UNTIL, 2e-4)
    switches = [grid[1:][np.diff(function(landmark, ["time"])(grid))] for landmark in network.landmarks]
    chances, found = np.eye(1, len(states))[0], []
    for span in pairwise(sorted({0, *TIMES, *doses, *np.concatenate([[], *switches])})):
        solution = solve_ivp(lambda t, p: sum(f(t) * (q @ p) for f, q in terms), span, chances, rtol=1e-5, atol=1e-9)
        chances = matrix(flows[span[1]]) @ solution.y[:, -1] if span[1] in doses else solution.y[:, -1]
        if chances.sum() < 1 - 1e-5:
            raise Undecided("it has too many molecules")
        found += [chances] * (span[1] in TIMES)
    return np.array(states), found
