"""A reaction network under construction, and its Antimony text in any units.

Formulas are written in what Antimony and Python have in common, so that an oracle needs only `eval` to read them.
"""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from generated.variants import UNTIL, substitute

FUNCTIONS = {"exp": np.exp, "sin": np.sin, "piecewise": lambda value, condition, other: value if condition else other}


def as_python(formula):
    return formula.replace("^", "**").replace("&&", "and")


def ids_in(formula):
    return set(re.findall(r"\b[A-Za-z_]\w*", formula))


@dataclass
class Reaction:
    reactants: str  # a letter for each molecule
    products: str
    law: str  # in concentration per time
    arrow: str = "=>"

    def change(self, species):
        return [self.products.count(name) - self.reactants.count(name) for name in species]

    def ids(self):
        return ids_in(self.law) | set(self.reactants + self.products)

    def text(self, compartment):
        sides = (" + ".join(f"{n} {x}" for x, n in Counter(side).items()) for side in (self.reactants, self.products))
        return f"{f' {self.arrow} '.join(sides)}; {compartment} * ({self.law})"


@dataclass
class Event:
    trigger: str
    target: str
    value: str
    delay: str = ""

    def ids(self):
        return ids_in(f"{self.trigger} {self.target} {self.value}")

    def text(self, compartment):
        return f"at {self.delay and f'{self.delay} after '}({self.trigger}): {self.target} = {self.value}"


@dataclass
class Network:
    start: dict[str, float]  # of each species, and of each id with a rate rule
    cells: int = 1
    constants: dict[str, tuple[float, int, int]] = field(default_factory=dict)  # with powers of concentration and time
    reactions: list[Reaction] = field(default_factory=list)
    rules: dict[str, str] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    interactions: dict[str, dict[str, str]] = field(default_factory=dict)  # in the cell's ids and constants
    landmarks: list[str] = field(default_factory=list)  # conditions at which an oracle stops, to see narrow features
    growth: str = ""  # the relative rate of the compartment
    shared: bool = False  # whether `A` lives in a medium that is as large as all cells together
    inline: bool = False  # whether formulas hold numbers in place of the constants' names

    def constant(self, value, concentration=0, time=0):
        name = f"k{len(self.constants)}"
        self.constants[name] = (float(f"{value:.4g}"), concentration, time)
        return name

    def values(self):
        return {name: value for name, (value, _, _) in self.constants.items()}

    def numbers(self, variant):
        """The constants as text, in a variant's units."""
        return {
            name: f"{value * variant.concentration**concentration * variant.time**time:.15g}"
            for name, (value, concentration, time) in self.constants.items()
        }

    def units(self, variant):
        return dict.fromkeys(self.start, variant.concentration)

    def replicates(self, variant):
        return 1

    def keys(self, variant):
        parts = self.reactions + self.events
        outside = [part for part in parts if self.shared and part.ids() & set(self.start) == {"A"}]
        lines = [part.text("cell") for part in parts if part not in outside]
        lines += [f"{name}' = {rate}" for name, rate in self.rules.items()]
        lines += [f"cell' = {self.growth} * cell"] if self.growth else []
        agents = {"Cell": {"antimony": self._antimony("cell", 1, self.start, lines, variant)}}
        initial = [{"type": "Cell", "count": self.cells}]
        if self.shared:
            lines = [part.text("flask") for part in outside]
            agents["Medium"] = {"antimony": self._antimony("flask", self.cells, ["A"], lines, variant)}
            agents["Cell"]["shares"] = {"A": "Medium.A"}
            initial.append({"type": "Medium"})
        names = self.numbers(variant) | {name: f"Cell.{name}" for name in self.start}
        interactions = {
            name: {key: substitute(text, names) for key, text in keys.items()}
            for name, keys in self.interactions.items()
        }
        record = {"states": {"Cell": list(self.start)}}
        return {"agents": agents, "interactions": interactions, "initial": initial, "record": record}

    def _antimony(self, compartment, size, variables, lines, variant):
        head = [f"compartment {compartment} = {size * variant.volume}"]
        head += [f"species {name} in {compartment}" for name in variables if name.isupper()]
        head += [f"{name} = {self.start[name] * variant.concentration:.15g}" for name in variables]
        text = "; ".join(head + lines)
        numbers = {name: number for name, number in self.numbers(variant).items() if name in ids_in(text)}
        if self.inline:
            return substitute(text, numbers)
        return "; ".join([text, *(f"{name} = {number}" for name, number in numbers.items())])


def random_forcing(network, stream):
    """A factor between 0 and 1 that depends on time alone."""
    moment, width = stream.uniform(0.1, 0.9) * UNTIL, 10 ** stream.uniform(-3, -0.3)
    start, span = network.constant(moment, time=1), network.constant(width, time=1)
    period = network.constant(stream.uniform(0.6, 2), time=1)
    network.landmarks += [f"time > {start} + {widths} * {span}" for widths in (-4, -1, 0, 1)]
    network.landmarks.append(f"time % {period} < {period} / 2")
    return stream.choice(
        [
            f"(1 + sin(6.28 * time / {period})) / 2",
            f"max(0, sin(6.28 * time / {period}))",
            f"exp(-time / {period})",
            f"piecewise(1, time > {start}, 0)",
            f"piecewise(0, time >= {start}, 1)",
            f"piecewise(1, time > {start} && time < {start} + {span}, 0)",
            f"piecewise(1, time % {period} < {span}, 0)",
            f"exp(-((time - {start}) / {span})^2)",
            f"1 / (1 + exp(({start} - time) / ({period} / 20)))",
        ]
    )
