"""A slow, plain simulator of the same process as sbmlabm's, which shares no code with it.

Everything that can happen by chance is listed, tuple by tuple, each with a constant ceiling on its rate. Candidates
arrive at the sum of the ceilings, all agents are moved to each candidate's time, and it is accepted with chance
rate / ceiling. The agents stop on the way at each set time, and wherever a condition turns true.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product


class Agent:
    """A model adds `flow(duration)`, which moves what conditions read. Along it a condition changes at most once."""

    def __init__(self, type_):
        self.type, self.age = type_, 0.0
        self.holding = frozenset()  # the rules whose conditions have not been false since they fired
        self.pending = ()  # (time, rule) of delayed events

    def offspring(self):
        child = copy.copy(self)
        child.age, child.holding = 0.0, frozenset(rule for rule in self.holding if rule.inherited)
        return child


@dataclass(eq=False)
class Rule:
    """An interaction, or one of an agent's own reactions or events. It has a `rate`, `when` or `at`."""

    name: str
    inputs: tuple[str, ...]
    fire: Callable  # (inputs, random) -> the agents that take their place
    rate: Callable | None = None  # (inputs, time, population) -> a number, like `when` and `probability`
    ceiling: float = 0
    when: Callable | None = None
    at: tuple[float, ...] = ()
    probability: Callable = lambda inputs, time, population: 1
    delay: float = 0
    inherited: bool = False  # whether offspring get the state of its condition, as for an SBML event
    population_when: Callable | None = None  # it may change only at firings
    persists: bool = False  # whether it goes on acting while that holds
    pick: Callable | None = None
    shuffled: bool = False


class Simulation:
    """`move(population, duration, random)` moves all agents along."""

    def __init__(self, rules, move, population, random):
        self.rules, self.move, self.population, self.random = rules, move, population, random
        self.time, self.firings, self.tuples = 0.0, [], None
        self.holding = set()  # the population conditions that have not been false since they acted

    def run(self, until):
        self.settle()
        while self.time < until:
            if self.tuples is None:
                self.tuples = [(rule, inputs) for rule in self.rules if rule.rate for inputs in self.choices(rule)]
            ceilings = [rule.ceiling for rule, _ in self.tuples]
            candidate = self.time + self.random.expovariate(sum(ceilings) or 1e-300)
            stop = self.next_stop(min(candidate, until))
            self.move(self.population, stop - self.time, self.random)
            self.time = stop
            self.rearm()
            if stop == candidate:
                ((rule, inputs),) = self.random.choices(self.tuples, ceilings)
                rate = rule.rate(inputs, self.time, self.population)
                assert 0 <= rate <= rule.ceiling * (1 + 1e-12)
                if self.random.random() * rule.ceiling < rate:
                    self.fire(rule, inputs)
            self.settle()

    def choices(self, rule):
        groups = ([agent for agent in self.population if agent.type == type_] for type_ in rule.inputs)
        return [inputs for inputs in product(*groups) if len(set(inputs)) == len(inputs)]

    def next_stop(self, latest):
        times = [time for rule in self.rules for time in rule.at]
        times += [time for agent in self.population for time, _ in agent.pending]
        stop = min([latest, *(time for time in times if time > self.time)])
        for rule in self.rules:
            for (agent,) in self.choices(rule) if rule.when else ():
                if rule not in agent.holding and self.holds_at(rule, agent, stop):
                    before = self.time
                    while stop - before > 1e-7:
                        middle = (before + stop) / 2
                        before, stop = (before, middle) if self.holds_at(rule, agent, middle) else (middle, stop)
        return stop

    def holds_at(self, rule, agent, time):
        later = copy.copy(agent)
        later.flow(time - self.time)
        return rule.when([later], time, self.population)

    def settle(self):
        """Fires what is due at this instant, in the order of the rules and then of the agents."""
        for agent in self.population:
            for time, rule in agent.pending:
                if time == self.time:
                    self.fire(rule, (agent,))
        timed, count = [rule for rule in self.rules if self.time in rule.at], None
        while count != len(self.firings):
            count = len(self.firings)
            for rule in self.rules:
                if rule in timed:
                    self.fire_round(rule)
                elif rule.population_when:
                    self.act_on_population(rule)
                elif rule.when:
                    self.fire_conditions(rule)
            timed = []

    def fire_round(self, rule):
        chosen = self.choices(rule)
        if rule.pick:
            wanted = min(max(int(rule.pick((), self.time, self.population)), 0), len(chosen))
            chosen = [chosen[place] for place in sorted(self.random.sample(range(len(chosen)), wanted))]
        for inputs in [inputs for inputs in chosen if self.lucky(rule, inputs)]:
            self.fire(rule, inputs)

    def act_on_population(self, rule):
        def holds():
            return rule.population_when((), self.time, self.population)

        while rule.persists and holds() and self.choices(rule):
            self.fire_round(rule)
        if not rule.persists and holds() and rule not in self.holding:
            self.fire_round(rule)
        self.holding = self.holding | {rule} if holds() else self.holding - {rule}

    def fire_conditions(self, rule):
        choices = self.choices(rule)
        if rule.shuffled:
            choices = [(agent,) for (agent,) in choices if rule.when([agent], self.time, self.population)]
            self.random.shuffle(choices)
        for (agent,) in choices:
            if rule not in agent.holding and rule.when([agent], self.time, self.population):
                agent.holding |= {rule}
                if rule.delay:
                    agent.pending += ((self.time + rule.delay, rule),)
                elif self.lucky(rule, [agent]):
                    self.fire(rule, (agent,))

    def lucky(self, rule, inputs):
        return self.random.random() < rule.probability(inputs, self.time, self.population)

    def fire(self, rule, inputs):
        outputs = rule.fire(inputs, self.random)
        if set(outputs) != set(inputs):
            kept = [agent for agent in self.population if agent in outputs or agent not in inputs]
            self.population, self.tuples = kept + [agent for agent in outputs if agent not in inputs], None
        self.firings.append((rule.name, self.time))
        self.rearm()

    def rearm(self):
        for agent in self.population:
            if agent.holding:
                agent.holding = frozenset(x for x in agent.holding if x.when([agent], self.time, self.population))
