"""Populations in continuous space, for the reference simulator. It measures the distance of every pair."""

import math
from dataclasses import dataclass, field

from generated.variants import UNTIL
from reference.models import NAMES, Cell, Population
from reference.simulator import Agent, Rule
from reference.sites import PlacedPopulation, SiteSimulation

AXES = ("px", "py", "pz")
SPREAD, SPEED, NOISE = 2.5, 1.5, 0.8  # of the starting positions; the greatest along an axis; of a diffusion


@dataclass(frozen=True)
class Box:
    dimensions: int
    length: float | None
    periodic: bool
    reach: float

    @property
    def axes(self):
        return AXES[: self.dimensions]

    def keys(self):
        size = self.length and [self.length] * self.dimensions
        return {"position": self.axes, "reach": self.reach, "size": size, "periodic": self.periodic}

    def put_back(self, cell, turns):
        for axis in self.axes if self.length else ():
            laps, rest = divmod(getattr(cell, axis), self.length)
            is_mirrored = laps % 2 and not self.periodic
            setattr(cell, axis, self.length - rest if is_mirrored else rest)
            if is_mirrored and turns:
                setattr(cell, f"v{axis}", -getattr(cell, f"v{axis}"))

    def distance(self, one, other):
        gaps = [abs(getattr(one, axis) - getattr(other, axis)) for axis in self.axes]
        return math.hypot(*(min(gap, self.length - gap) if self.periodic else gap for gap in gaps))


class Roamer(Cell):
    @property
    def site(self):
        """What a newborn takes its place from."""
        return self


class World:
    def __init__(self, box, random):
        self.box, self.random, self.population = box, random, []

    def around(self, type_, near=None):
        agents = [agent for agent in self.population if agent.type == type_]
        return [x for x in agents if near is None or (x is not near and self.together("near", (near, x)))]

    def together(self, where, agents):
        return all(self.box.distance(agents[0], other) <= self.box.reach for other in agents[1:])

    def names(self):
        def total(type_, term, **where):
            return sum(map(term, self.around(type_, **where)))

        return NAMES | {
            "count": lambda type_, **where: len(self.around(type_, **where)),
            "sum": total,
            "mean": lambda type_, term, **where: total(type_, term, **where) / max(len(self.around(type_, **where)), 1),
            "distance": self.box.distance,
            "uniform": self.random.uniform,
            "copy": Agent.offspring,
        }


class BoxSimulation(SiteSimulation):
    def choices(self, rule):
        """Agents move, so a rate's tuples are all listed, and tested when they are drawn."""
        if rule.rate is None:
            return super().choices(rule)
        return super().choices(Rule(rule.name, rule.inputs, rule.fire))

    def holds_at(self, rule, agent, time):
        """The agent itself goes ahead, since it would count a copy among its neighbours."""
        present = dict(vars(agent))
        agent.flow(time - self.time)
        holds = rule.when([agent], time, self.population)
        vars(agent).update(present)
        return holds

    def fire(self, rule, inputs):
        if not (rule.rate and getattr(rule, "where", None)) or self.world.together(rule.where, inputs):
            super().fire(rule, inputs)

    def rearm(self):
        for cell in self.population[1:]:
            self.world.box.put_back(cell, turns=False)
        super().rearm()


@dataclass(frozen=True)
class RoamingPopulation(PlacedPopulation):
    motions: dict = field(default_factory=dict)  # by type: "still", "straight" or "diffusing"

    @property
    def diffusing(self):
        return "diffusing" in self.motions.values()

    def keys(self, variant):
        keys = Population.keys(self, variant)
        for name, motion in self.motions.items():
            agent = keys["agents"][name]
            for axis in self.space.axes:
                agent["antimony"] += f"; {axis} = 0; v{axis} = 0"
                agent["antimony"] += f"; {axis}' = v{axis} / {variant.time}" * (motion == "straight")
                starts = {axis: f"uniform(0, {SPREAD})", f"v{axis}": f"uniform(-{SPEED}, {SPEED})"}
                agent["set"] = agent.get("set", {}) | starts
            if motion == "diffusing":
                agent["noise"] = dict.fromkeys(self.space.axes, NOISE / math.sqrt(variant.time))
        return self.with_sensing(keys, variant) | {"space": self.space.keys()}

    def move(self, population, duration, random):
        super().move(population, duration, random)
        for cell in population[1:]:
            motion = self.motions[cell.type]
            for axis in self.space.axes if motion != "still" else ():
                drift, spread = getattr(cell, f"v{axis}") * duration, NOISE * math.sqrt(duration)
                setattr(cell, axis, getattr(cell, axis) + (drift if motion == "straight" else random.gauss(0, spread)))
            self.space.put_back(cell, turns=motion == "straight")

    def reference_runs(self, replicates, random):
        medium, world = Agent("M"), World(self.space, random)

        def new(name, host=None):
            cell = Roamer(name, self.types[name], medium, random)
            for axis in self.space.axes:
                setattr(cell, axis, getattr(host, axis) if host else random.uniform(0, SPREAD))
                setattr(cell, f"v{axis}", random.uniform(-SPEED, SPEED))
            self.space.put_back(cell, turns=False)
            return cell

        rules = self.all_rules(world, new)
        for _ in range(replicates):
            founders = [new(name) for name, count in self.founders.items() for _ in range(count)]
            simulation = BoxSimulation(world, rules, self.move, [medium, *founders], random)
            simulation.run(UNTIL)
            yield simulation
