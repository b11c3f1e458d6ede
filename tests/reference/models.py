"""Populations, each written out both as the keys of a model file and for the reference simulator.

Every cell has a switch `G`, a relaxing `v`, a logistic `s`, a trait `w` and a store `u`, all between 0 and 1, and a
`d` that may diffuse. `X` is the level `L` of the medium, if there is one.
"""

import math
import re
from dataclasses import dataclass, field

from generated.variants import UNTIL
from reference.simulator import Agent, Rule, Simulation

VARIABLES = ("G", "v", "s", "w", "u", "d")
EXCHANGE, FLASK, NOISE = 2, 3, 0.7
RIPE, RESET = "x.v > 0.57", "x.s > 0.63"  # the triggers of the SBML events

# What formulas can name. A distribution is its hazard here, and the shape of each is 2.
NAMES = {"A": "A", "B": "B", "s": "s", "exp": math.exp, "sin": math.sin, "cos": math.cos}
NAMES["mean"] = lambda values: sum(values) / max(len(values), 1)
NAMES["hazard"] = lambda distribution, x: distribution(x)
NAMES["gamma"] = lambda shape, scale: lambda x: x / scale / (scale + x)
NAMES["weibull"] = lambda shape, scale: lambda x: 2 * x / scale**2


def formula(text, inputs="x"):
    """An aggregate is written with brackets around its term, as `sum((A.s))`."""
    text = re.sub(r"(sum|mean)\(\((([AB])\..*?)\)\)", r"\1([\2 for \3 in every('\3')])", text)
    function = eval(f"lambda time, every, count, {', '.join(inputs)}: {text}", NAMES)

    def evaluate(agents, time, population):
        def every(type_):
            return [agent for agent in population if agent.type == type_]

        return function(time, every, lambda type_: len(every(type_)), *agents)

    return evaluate


def kernel(text, inputs="x", outputs="x", new=None):
    code = compile(text, "kernel", "exec")

    def fire(agents, random):
        def split(source, share, divide, species):
            """The source itself becomes the first share."""
            child = source.offspring()
            child.s, child.u, child.G = (
                (1 - share) * source.s,
                (1 - share) * source.u,
                source.G * (random.random() > share),
            )
            source.s, source.u, source.G = source.s - child.s, source.u - child.u, source.G - child.G
            return source, child

        scope = NAMES | {"uniform": random.uniform, "copy": Agent.offspring, "split": split, "new": new}
        scope.update(zip(inputs, agents, strict=True))
        exec(code, scope)
        return [scope[name] for name in outputs]

    return fire


def in_unit(text, unit):
    """A formula that has the same value when times are multiplied by `unit`."""
    return text if unit == 1 else re.sub(r"\btime\b|\w\.age", rf"(\g<0> / {unit})", text)


@dataclass(frozen=True)
class CellType:
    switching: float = 0
    driven: bool = False  # whether the switch's rate reads `s`
    relaxation: float = 0
    growth: float = 0
    reset: float | None = None  # the delay of an event that sets `v` to 0
    diffusing: bool = False
    varied: bool = False  # whether a fresh cell's `v` depends on its `w`

    def keys(self, medium, unit):
        lines = ["species G = 0, u = 0.5, X = 0; v = 0.3; s = 0.2; d = 0; q = 0", f"ripe: at {RIPE[2:]}: q = 1"]
        keys = {"mode": "gillespie", "traits": {"w": "uniform(0, 1)"}}
        if self.switching:
            rate = self.switching / unit
            lines += [f"=> G; {rate} * (1 - G) * {'s' if self.driven else 1}", f"G => ; {rate} * G"]
        lines += [f"v' = {self.relaxation / unit} * (G - v)"] * bool(self.relaxation)
        lines += [f"s' = {self.growth / unit} * s * (1 - s)"] * bool(self.growth)
        if self.reset is not None:
            lines.append(f"at {f'{self.reset * unit} after' if self.reset else ''} ({RESET[2:]}): v = 0")
        if self.diffusing:
            lines.append(f"d' = -d / {unit}")
            keys["noise"] = {"d": NOISE / math.sqrt(unit)}
        if medium == "jumps":
            lines.append(f"X => G; (1 - G) * X / (1 + X) / {unit}")
        if medium == "flow":
            lines.append(f"exchange: X -> u; {EXCHANGE / unit} * (X - u)")
        else:
            lines.append(f"exchange: u => ; u / {unit}")
        keys |= {"vary": {"v": "1.8 * w"}} if self.varied else {}
        keys |= {"shares": {"X": "M.L"}} if medium else {}
        return keys | {"antimony": "; ".join(lines), "reactions": {"exchange": "deterministic"}}

    def rules(self, name, medium):
        rules = []
        if self.switching:
            rate = formula(f"{self.switching} * (x.s if {self.driven} and not x.G else 1)")
            rules.append(Rule("flip", (name,), kernel("x.G = 1 - x.G"), rate, self.switching))
        if self.reset is not None:
            rules.append(
                Rule("reset", (name,), kernel("x.v = 0"), when=formula(RESET), delay=self.reset, inherited=True)
            )
        if medium == "jumps":
            rules.append(
                Rule("take", (name,), kernel("x.G = 1; x.medium.L -= 1"), formula("(1 - x.G) * x.X / (1 + x.X)"), 1)
            )
        return rules


class Cell(Agent):
    def __init__(self, name, type_, medium, random):
        super().__init__(name)
        self.constants, self.medium = type_, medium
        self.G, self.v, self.s, self.w, self.u, self.d = 0, 0.3, 0.2, random.random(), 0.5, 0
        self.v *= 1.8 * self.w if type_.varied else 1

    @property
    def X(self):
        return self.medium.L

    def flow(self, duration):
        self.age += duration
        self.v = self.G + (self.v - self.G) * math.exp(-self.constants.relaxation * duration)
        self.s = 1 / (1 + (1 / self.s - 1) * math.exp(-self.constants.growth * duration))


@dataclass(frozen=True)
class Interaction:
    inputs: dict[str, str]  # types by name
    outputs: dict[str, str]
    trigger: dict  # keys of a model file
    kernel: str = ""
    ceiling: float = 0
    litter: str = ""  # how many newborns `n` stands for. Its origin is the last statement

    def keys(self, unit):
        sides = (" + ".join(f"{type_}({name})" for name, type_ in side.items()) for side in (self.inputs, self.outputs))
        keys = {key: in_unit(value, unit) if isinstance(value, str) else value for key, value in self.trigger.items()}
        if "rate" in keys and unit != 1:
            keys["rate"] = f"({keys['rate']}) / {unit}"
        if "at" in keys:
            keys["at"] = [time * unit for time in keys["at"]]
        if bound := keys.get("sampler", {}).get("bound"):
            bound = self.ceiling / unit if bound == "ceiling" else bound
            keys["sampler"] = keys["sampler"] | {"bound": bound, "lookahead": 0.3 * unit}
        keys |= {"offspring": {"n": self.litter}} if self.litter else {}
        return keys | {"rule": " -> ".join(sides), "do": self.kernel or None}

    def _bearing(self, new):
        writes, _, origin = self.kernel.rpartition("; ")
        size, write = (
            formula(self.litter, self.inputs),
            kernel(writes, self.inputs, [x for x in self.outputs if x != "n"]),
        )
        bear = kernel(origin, self.inputs, "n", new)

        def fire(agents, random):
            newborns = range(size(agents, 0, ()))
            return write(agents, random) + [bear(agents, random)[0] for _ in newborns]

        return fire

    def rule(self, name, new):
        fire = kernel(self.kernel, self.inputs, self.outputs, lambda: new(self.outputs["n"]))
        if self.litter:
            fire = self._bearing(lambda: new(self.outputs["n"]))
        texts = self.trigger | ({"when": RIPE} if "event" in self.trigger else {})
        formulas = {key: formula(texts[key], self.inputs) for key in ("rate", "when", "probability") if key in texts}
        options = {"ceiling": self.ceiling, "at": texts.get("at", ()), "inherited": "event" in texts}
        if "pick" in texts:
            options["pick"] = formula(texts["pick"], "")
        if "when" in texts and "x." not in texts["when"] and "time" not in texts["when"]:
            del formulas["when"]
            options |= {"population_when": formula(texts["when"], ""), "persists": "x" not in self.outputs}
        options["shuffled"] = bool(re.search(r"count|sum|mean", texts.get("when", "")))
        return Rule(name, tuple(self.inputs.values()), fire, **formulas, **options)


@dataclass(frozen=True)
class Population:
    types: dict[str, CellType]
    founders: dict[str, int]
    interactions: dict[str, Interaction] = field(default_factory=dict)
    medium: str = ""  # or "jumps" or "flow"

    def units(self, variant):
        return dict.fromkeys(VARIABLES, 1)

    def replicates(self, variant):
        if variant.engine == "roadrunner":
            return 20 if self.medium == "flow" else 80
        return 200 if self.diffusing else 1_000

    @property
    def diffusing(self):
        return any(type_.diffusing for type_ in self.types.values())

    def keys(self, variant):
        unit = variant.time
        agents = {name: type_.keys(self.medium, unit) for name, type_ in self.types.items()}
        if self.medium == "jumps":
            text = f"L = 0; => L; 2 / (1 + L) / {unit}; L => ; L / (1 + L) / {unit}"
            agents["M"] = {"antimony": text, "mode": "gillespie"}
        if self.medium == "flow":
            agents["M"] = {"antimony": f"compartment flask = {FLASK}; species L in flask = 0"}
        return {
            "agents": agents,
            "interactions": {name: interaction.keys(unit) for name, interaction in self.interactions.items()},
            "initial": [{"type": name, "count": self.founders.get(name, 1)} for name in agents],
            "record": {"states": {name: list(VARIABLES) for name in self.types}},
        }

    def reference_runs(self, replicates, random):
        medium = Agent("M")

        def new(name):
            return Cell(name, self.types[name], medium, random)

        rules = [rule for name, type_ in self.types.items() for rule in type_.rules(name, self.medium)]
        rules += [interaction.rule(name, new) for name, interaction in self.interactions.items()]
        if self.medium == "jumps":
            rules.append(Rule("make", ("M",), kernel("x.L += 1"), formula("2 / (1 + x.L)"), 2))
            rules.append(Rule("lose", ("M",), kernel("x.L -= 1"), formula("x.L / (1 + x.L)"), 1))
        for _ in range(replicates):
            medium.L = 0
            founders = [new(name) for name, count in self.founders.items() for _ in range(count)]
            simulation = Simulation(rules, self.move, [medium, *founders], random)
            simulation.run(UNTIL)
            yield simulation

    def move(self, population, duration, random):
        medium, *cells = population
        fading = math.exp(-duration)
        for cell in cells:
            cell.flow(duration)
            if cell.constants.diffusing:
                cell.d = random.gauss(cell.d * fading, NOISE * math.sqrt((1 - fading**2) / 2))
            if self.medium != "flow":
                cell.u *= fading
        if self.medium == "flow" and cells:
            # The cells near their mean, and that nears the level that the whole amount would have everywhere.
            mean, share = sum(cell.u for cell in cells) / len(cells), len(cells) / FLASK
            level = (medium.L + share * mean) / (1 + share)
            left = math.exp(-EXCHANGE * (1 + share) * duration)
            medium.L = level + (medium.L - level) * left
            for cell in cells:
                cell.u = level + (mean - level) * left + (cell.u - mean) * math.exp(-EXCHANGE * duration)
