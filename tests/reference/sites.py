"""Populations on sites, for the reference simulator. It finds an agent's neighbours by looking at everyone."""

import math
import re
from dataclasses import dataclass, field
from itertools import permutations

import pandas as pd
from generated.variants import UNTIL
from reference.models import NAMES, Cell, Population
from reference.simulator import Agent, Rule, Simulation


class Site(int):
    @property
    def food(self):
        return (1 + self % 3) / 3


@dataclass(frozen=True)
class Space:
    keys: dict  # of a model file, but for the tables
    count: int
    weights: dict  # by (site, neighbour)
    exclusive: tuple

    def with_tables(self):
        keys = self.keys | {"exclusive": list(self.exclusive)}
        keys["sites"] = pd.DataFrame({"site": range(self.count), "food": [Site(i).food for i in range(self.count)]})
        if "directed" in keys:
            keys["network"] = pd.DataFrame(
                [(*ends, x) for ends, x in self.weights.items()], columns=["a", "b", "weight"]
            )
        return keys


def lattice_weights(kind, size, periodic):
    """Sites are neighbours if they are one apart, when the lattice is repeated as often as it wraps."""
    (nx, ny, nz), height = (*size, 1, 1)[:3], math.sqrt(3) / 2 if kind == "hexagonal" else 1
    shift = 0.5 * (kind == "hexagonal")
    places = [(i + shift * (j % 2), j * height, k) for k in range(nz) for j in range(ny) for i in range(nx)]

    def gap(a, b, length):
        return min(abs(a - b), length - abs(a - b)) if periodic else a - b

    def are_neighbours(a, b):
        return math.isclose(math.hypot(*map(gap, places[a], places[b], (nx, ny * height, nz))), 1)

    return {pair: 1 for pair in permutations(range(len(places)), 2) if are_neighbours(*pair)}


class World:
    """The functions that formulas and kernels can call."""

    def __init__(self, space, random):
        self.space, self.random, self.population = space, random, []
        self.neighbours = {i: [b for a, b in space.weights if a == i] for i in range(space.count)}

    def around(self, type_, here=None, near=None):
        sites = [here.site] if here else self.neighbours[near.site] if near else range(self.space.count)
        return [agent for agent in self.population if agent.type == type_ and agent.site in sites]

    def vacant(self, sites):
        taken = {agent.site for agent in self.population if agent.type in self.space.exclusive}
        return [Site(site) for site in sites if site not in taken]

    def site_with_room(self, type_):
        everywhere = range(self.space.count)
        return Site(self.random.choice(self.vacant(everywhere) if type_ in self.space.exclusive else everywhere))

    def names(self):
        def neighbour(x):
            sites = self.neighbours[x.site]
            return Site(self.random.choices(sites, [self.space.weights[x.site, other] for other in sites])[0])

        def total(type_, term, **where):
            return sum(map(term, self.around(type_, **where)))

        return NAMES | {
            "count": lambda type_, **where: len(self.around(type_, **where)),
            "sum": total,
            "mean": lambda type_, term, **where: total(type_, term, **where) / max(len(self.around(type_, **where)), 1),
            "degree": lambda x: len(self.neighbours[x.site]),
            "vacancies": lambda x: len(self.vacant(self.neighbours[x.site])),
            "weight": lambda x, y: self.space.weights.get((x.site, y.site), 0),
            "random_neighbour": neighbour,
            "random_vacancy": lambda x: self.random.choice(self.vacant(self.neighbours[x.site])),
            "uniform": self.random.uniform,
            "copy": Agent.offspring,
        }

    def together(self, where, agents):
        sites = [agents[0].site] if where == "here" else self.neighbours[agents[0].site]
        return all(agent.site in sites for agent in agents[1:])


def as_python(text):
    return re.sub(r"\b(sum|mean)\(([AB])\b", r"\1(\2, lambda \2: \2", text)


@dataclass(eq=False)
class LocalRule(Rule):
    where: str | None = None
    partners: tuple = ()  # the types of all inputs, for a trigger that belongs to one of them
    owner: int = 0
    shuffled: bool = False


class SiteSimulation(Simulation):
    def __init__(self, world, *arguments):
        super().__init__(*arguments)
        self.world, world.population = world, self.population

    def choices(self, rule):
        found = super().choices(rule)
        if getattr(rule, "shuffled", False):
            self.random.shuffle(found)
        return [x for x in found if self.world.together(rule.where, x)] if getattr(rule, "where", None) else found

    def fire(self, rule, inputs):
        if getattr(rule, "partners", ()):
            tuples = self.choices(LocalRule(rule.name, rule.partners, rule.fire, where=rule.where))
            if not (tuples := [x for x in tuples if x[rule.owner] is inputs[0]]):
                return
            inputs = self.random.choice(tuples)
        super().fire(rule, inputs)
        self.tuples = None

    def rearm(self):
        self.world.population = self.population
        super().rearm()

    def fire_conditions(self, rule):
        """Those whom a firing makes due wait for the next round."""
        for (agent,) in [x for x in self.choices(rule) if self.is_due(rule, *x)]:
            if agent in self.population and self.is_due(rule, agent):
                agent.holding |= {rule}
                if self.lucky(rule, [agent]):
                    self.fire(rule, (agent,))

    def is_due(self, rule, agent):
        return rule not in agent.holding and rule.when([agent], self.time, self.population)


@dataclass(frozen=True)
class PlacedPopulation(Population):
    """A kernel names the site of every newborn that it does not leave where the model would put it."""

    space: Space | None = None
    starts: dict = field(default_factory=dict)  # by type, the sites of some further founders
    sensing: str = ""  # what the switches of B need to turn on, as a formula in `self`

    def keys(self, variant):
        keys = super().keys(variant)
        keys["initial"][:0] = [{"type": name, "sites": sites} for name, sites in self.starts.items()]
        return self.with_sensing(keys, variant) | {"space": self.space.with_tables()}

    def with_sensing(self, keys, variant):
        if self.sensing:
            cell = keys["agents"]["B"]
            cell["antimony"] += f"; seen = 0; => G; 2 * (1 - G) * seen / {variant.time}"
            cell["inputs"] = {"seen": self.sensing}
        return keys

    def _rule(self, name, interaction, world, new):
        names, inputs, trigger = world.names(), interaction.inputs, interaction.trigger
        code = compile(as_python(interaction.kernel), "kernel", "exec")

        def fire(agents, random):
            removed = [agent for key, agent in zip(inputs, agents, strict=True) if key not in interaction.outputs]
            home = (removed if len(removed) == 1 else agents)[0].site if agents else None
            scope = names | dict(zip(inputs, agents, strict=True))
            exec(code, scope := scope | {"new": lambda: new(interaction.outputs["n"], home)})
            return [scope[key] for key in interaction.outputs]

        def formula(text, arguments):
            function = eval(f"lambda time, {', '.join(arguments)}: {as_python(text)}", names)
            return lambda agents, time, population: function(time, *agents)

        if "rate" in trigger:
            rate = formula(trigger["rate"], inputs)
            return LocalRule(name, tuple(inputs.values()), fire, rate, interaction.ceiling, where=trigger.get("where"))
        owner = "y" if re.search(r"\by\b", trigger.get("when", "")) else "x"
        rule = LocalRule(name, (inputs[owner],), fire, at=trigger.get("at", ()), where=trigger.get("where"))
        rule.probability, rule.owner = formula(trigger.get("probability", "1"), owner), list(inputs).index(owner)
        rule.partners = tuple(inputs.values()) if len(inputs) > 1 else ()
        if "when" in trigger:
            rule.when, rule.shuffled = formula(trigger["when"], owner), "(" in trigger["when"]
        return rule

    def all_rules(self, world, new):
        rules = [rule for name, type_ in self.types.items() for rule in type_.rules(name, "")]
        rules += [self._rule(name, interaction, world, new) for name, interaction in self.interactions.items()]
        if self.sensing:
            seen = eval(f"lambda self: 2 * (1 - self.G) * ({as_python(self.sensing)})", world.names())
            rules.append(Rule("sense", ("B",), _turn_on, lambda agents, *_: seen(*agents), 2))
        return rules

    def reference_runs(self, replicates, random):
        medium, world = Agent("M"), World(self.space, random)
        medium.site = None

        def new(name, site=None):
            cell = Cell(name, self.types[name], medium, random)
            cell.site = world.site_with_room(name) if site is None else Site(site)
            return cell

        rules = self.all_rules(world, new)
        placed = [(name, site) for name, sites in self.starts.items() for site in sites]
        for _ in range(replicates):
            world.population = [medium]
            for name, site in [*placed, *((name, None) for name, n in self.founders.items() for _ in range(n))]:
                world.population.append(new(name, site))
            simulation = SiteSimulation(world, rules, self.move, world.population, random)
            simulation.run(UNTIL)
            yield simulation


def _turn_on(agents, random):
    agents[0].G = 1
    return agents
