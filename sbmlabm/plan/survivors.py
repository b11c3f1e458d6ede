"""The agents that a continued run takes over, with their states as formulas in the columns of its source's tables."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter

import numpy as np

from sbmlabm.errors import ModelError
from sbmlabm.expressions.tree import ZERO, Expr, num, substitute, substitution, sym, symbols_of, truth, where
from sbmlabm.plan.constants import BY_KERNEL, FROM_START
from sbmlabm.plan.counts import rounded_at_random
from sbmlabm.plan.founders import Founders
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.origins import sizes_first
from sbmlabm.plan.signals import is_from_others
from sbmlabm.plan.symbols import (
    BORN,
    COLUMN,
    GENERATION,
    NOW,
    PARAMETER,
    SITE,
    Check,
    as_own,
    is_parameter,
    parameter,
)
from sbmlabm.plan.triggers import seen_by
from sbmlabm.plan.type_plans import TypePlan
from sbmlabm.plan.types import AgentType, State, trigger_memory
from sbmlabm.plan.value_checks import check_values
from sbmlabm.plan.varying import trait_value
from sbmlabm.sbml.initial import USUAL

Summary = tuple[float, float, float]  # the least, the median and the greatest
_PAST = (NOW, USUAL.value)  # what a starting value may read, and is not known of an agent later


def earlier(name: str) -> str:
    """The parameter that holds the value which a changed one had in the source run."""
    return f"@earlier {name}"


def _in_outside_volumes(agent_type: AgentType) -> list[str]:
    """The species whose concentration does not tell their amount until other agents are there."""
    return [
        name
        for name in filter(agent_type.is_species, agent_type.own)
        if any(map(is_from_others, agent_type.readings[name].symbols))
    ]


def _traits_first(agent_type: AgentType) -> list[str]:
    """The names that have a starting value, each after the traits and the sizes that it is made from."""
    starts, traits = agent_type.starts, agent_type.traits
    reads = {name: [x for x in traits if trait_value(x).value in starts[name].symbols] for name in traits}
    return [*TopologicalSorter(reads).static_order(), *sizes_first(agent_type, (x for x in starts if x not in traits))]


def hidden_entries(type_plan: TypePlan) -> dict[str, Expr]:
    """What an agent stores and `final` does not show. The names are part of the stored format."""
    shown = {BORN, GENERATION} if type_plan.type.readings["generation"] is sym(GENERATION) else {BORN}
    entries = {name[1:]: sym(name) for name in type_plan.variables if name[0] == "@" and name not in {*shown, SITE}}
    entries |= {f"stored:{x}": sym(x) for x in _in_outside_volumes(type_plan.type) if x in type_plan.variables}
    for watch in type_plan.watches:
        if watch.rule.event:
            entries[f"due:{watch.rule.name}"] = watch.value - sym(watch.memory)
        else:
            entries[watch.memory[1:]] = sym(watch.memory)
    return entries


@dataclass(frozen=True)
class Handover:
    """All that a plan depends on of the runs that it continues."""

    counts: Mapping[str, Summary]  # by type
    columns: Mapping[str, Mapping[str, Summary]]  # by type: those of `final`, and with an @ in front the hidden ones
    has_hidden: bool  # a result of format 1 has none
    varied: Sequence[str]  # what the source had swept or overridden
    changed: Sequence[str]  # top-level parameters and `Type.id`
    assigned: Sequence[str]  # each `Type.id` that is to be set in the living agents
    same_triggers: Sequence[str]  # the interactions whose `when` or `event` is as it was


class Survivors(Founders):
    """`data` holds only a summary of their columns, and `count` is a number only if it is one in all runs."""

    def __init__(self, agent_type: AgentType, handover: Handover, rules: Sequence[Interaction]) -> None:
        self.type, self._handover, self.where = (
            agent_type,
            handover,
            agent_type.scope.spec.where("run", "continue_from"),
        )
        least, _, most = handover.counts[agent_type.name]
        self.count = num(most) if least == most else sym(COLUMN)
        columns = handover.columns[agent_type.name]
        self.data = np.array([*columns.values()], float).reshape(len(columns), 3).T
        self._columns = {name: sym(f"{COLUMN}{i}") for i, name in enumerate(columns)}
        for flag in set(agent_type.constants.values()).intersection(columns):
            if columns[flag][0] == columns[flag][2] != BY_KERNEL.value:
                self._columns[flag] = num(columns[flag][0])
        self._as_it_was = substitution({PARAMETER + name: parameter(earlier(name)) for name in handover.changed})
        self.values, self.checks = dict(agent_type.base), []
        if most:
            self.values = self._restored()
            self.values |= {seen_by(rule.name): self._seen(rule) for rule in rules if self._watches(rule)}
            self._apply_changes()
            self.checks += check_values(agent_type, self.values, self.values, f"{agent_type.name}.")

    def _usual(self) -> State:
        """A fresh agent of the source. What its tables do not hold had this value in all agents."""
        agent_type = self.type
        if any(name.startswith(f"{agent_type.name}.") for name in self._handover.assigned):
            agent_type = AgentType(
                agent_type.name, agent_type.pools, agent_type.scope, self._handover.varied, agent_type.courses
            )
        return {name: self._as_it_was(value) for name, value in agent_type.base.items()}

    def _restored(self) -> State:
        agent_type, usual = self.type, self._usual()
        state = dict(usual)
        unusable = {*agent_type.shared, *_in_outside_volumes(agent_type)}
        shown = [name for name in self._columns if name[0] != "@" and name not in unusable]
        for name in sizes_first(agent_type, shown):
            agent_type.assign(state, name, self._columns[name])
        state |= {name: value for name, value in self._columns.items() if name in state and name[0] == "@"}
        for name in agent_type.own:
            if f"@stored:{name}" in self._columns:
                state[name] = self._columns[f"@stored:{name}"]
            elif name not in shown and (name in agent_type.changing or usual[name].random):
                raise ModelError(f"The source's `final` table of {agent_type.name} lacks {name!r}.")
        return state if self._handover.has_hidden else state | self._inferred(state, usual)

    def _inferred(self, state: State, usual: State) -> State:
        """What a result without hidden tables still shows: true triggers have fired, and unusual values are own."""
        agent_type, found = self.type, {}
        for name, event in agent_type.equations.events.items():
            found[trigger_memory(name)] = self._truth(agent_type.in_counts(event.trigger), state, f"event {name!r}")
        for name, flag in agent_type.constants.items():
            if name in self._columns and usual[flag] is not FROM_START:
                formula = agent_type.derived.get(name)
                value = (
                    agent_type.read(state | {name: usual[name]}, name)
                    if formula is None
                    else substitute(formula, state)
                )
                differs = abs(self._columns[name] - value) > 1e-12 * abs(value)
                found[flag] = ZERO if value.random else where(differs, BY_KERNEL, ZERO)
        return found

    def _truth(self, condition: Expr, state: State, what: str) -> Expr:
        if not all(name in state or is_parameter(name) or name == NOW for name in condition.symbols):
            raise ModelError(
                f"The source has format 1, which lacks the state of the trigger of {what} of {self.type.name}. "
                "Run it again with this version."
            )
        return truth(substitute(self._as_it_was(condition), state))

    def _watches(self, rule: Interaction) -> bool:
        return rule.name in self._handover.same_triggers and rule.members[rule.owner or 0].type is self.type

    def _seen(self, rule: Interaction) -> Expr:
        if rule.when is None:  # the event's count of firings starts again at 0
            return -self._columns.get(f"@due:{rule.name}", ZERO)
        if self._handover.has_hidden:
            return self._columns.get(seen_by(rule.name), ZERO)
        return self._truth(as_own(rule.when), self.values, f"the interaction {rule.name!r}")

    def _apply_changes(self) -> None:
        """As a kernel would, but for constants that are an agent's own."""
        agent_type, state = self.type, self.values
        changed, restored = {PARAMETER + name for name in self._handover.changed}, dict(state)
        for name in _traits_first(agent_type):
            formula, variable, before = agent_type.starts[name], agent_type.variable(name), dict(state)
            flag = agent_type.constants.get(variable)
            if USUAL.value in formula.symbols and flag and variable not in agent_type.equations.initial_assignments:
                formula = substitute(formula, {USUAL.value: agent_type.read(agent_type.equations.as_published(), name)})
            value = self._start_in(state, formula)
            if f"{agent_type.name}.{name}" in self._handover.assigned:
                agent_type.assign(state, name, agent_type.given[name])
                if flag:
                    state[flag] = ZERO
                if variable in agent_type.discrete and agent_type.spec.system_size:
                    state[variable] = rounded_at_random(state[variable])
            elif flag and formula.symbols & changed and not formula.random and formula.symbols.isdisjoint(_PAST):
                self._check_ingredients(name, formula, restored, restored[flag])
                agent_type.assign(state, name, where(state[flag], agent_type.read(state, name), value))
            elif flag:
                self._refuse_lost_factor(name, changed)
            if name in agent_type.traits and state[name] is not before[name]:
                changed.add(trait_value(name).value)
            agent_type.follow(state, before, agent_type.derived)

    def _start_in(self, state: State, formula: Expr) -> Expr:
        """A starting value, from the site and the traits that this state has."""
        return substitute(formula, state | {trait_value(x).value: state[x] for x in self.type.traits})

    def _check_ingredients(self, name: str, formula: Expr, state: State, is_own: Expr) -> None:
        """A starting value can be made anew only from the site and the traits that it was made from."""
        if all(map(is_parameter, formula.symbols)):
            return
        old, found = self._start_in(state, self._as_it_was(formula)), self.type.read(state, name)
        message = (
            f"The change cannot reach {self.type.name}.{name}, which was set from a site or a trait that the agent "
            f"no longer has. To give each agent a new value, use an interaction with `at`."
        )
        self.checks.append(Check(truth(is_own) | (abs(old - found) <= 1e-9 * abs(found)), found, lambda _: message))

    def _refuse_lost_factor(self, name: str, changed: Collection[str]) -> None:
        """An agent keeps only the product of what `set` and `vary` gave it, so no single factor can be changed."""
        factors = self.type.factors.get(self.type.variable(name), ())
        if reached := symbols_of(x for x in factors if not x.random).intersection(changed):
            cause = min(reached).rpartition(":")[2]
            with self.type.blame("vary"):
                raise ModelError(
                    f"A change of {cause!r} would have no effect on the living agents' {name!r}, since their factors "
                    f"from `vary` are not kept. Make the factor a trait, and write `set: {{{name}: ... * factor}}`."
                )


def with_survivors(
    founders: Sequence[Founders], handover: Handover, types: Mapping[str, AgentType], rules: Sequence[Interaction]
) -> list[Founders]:
    """The source's agents, and the entries of `initial` for the types that it did not have."""
    survivors = [Survivors(types[name], handover, rules) for name in types if name in handover.counts]
    return [*survivors, *(entry for entry in founders if entry.type.name not in handover.counts)]
