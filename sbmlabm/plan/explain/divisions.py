"""Notes on divisions that do not fit the model of the cell."""

import re
from collections.abc import Iterator

from sbmlabm.expressions.calculus import derivative
from sbmlabm.expressions.tree import ZERO, Expr, replace_parts, substitute, sym
from sbmlabm.plan.explain.probing import agree, at_start, first_states
from sbmlabm.plan.explain.wording import listed
from sbmlabm.plan.fates import Fate
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.model import Plan
from sbmlabm.plan.origins import Split
from sbmlabm.plan.symbols import of_member
from sbmlabm.plan.type_plans import TypePlan
from sbmlabm.plan.types import AgentType

_GROWTH = sym("@growth")
_NAMES_DILUTION = re.compile(r"dilut|(^|[_.])k?_?dil($|[_\d])", re.IGNORECASE)


def _terms(agent_type: AgentType, name: str) -> dict[str, Expr]:
    """What changes a variable, by the reaction's id or, for a rate rule, by nothing."""
    equations = agent_type.equations
    terms = {id_: r.changes[name] * r.rate for id_, r in equations.reactions.items() if name in r.changes}
    return terms | ({"": equations.rate_rules[name]} if name in equations.rate_rules else {})


def _growth_rates(plan: Plan, agent_type: AgentType) -> dict[str, Expr]:
    """The variables whose rate rule is exponential growth, each with its rate."""
    rates = {}
    for name, rule in agent_type.equations.rate_rules.items():
        if name in rule.symbols and substitute(rule, {name: ZERO}) is ZERO:
            rate = derivative(rule, name)
            if (
                name not in rate.symbols
                and at_start(plan, agent_type.in_counts(rate), first_states(plan, agent_type)[0]) > 0
            ):
                rates[name] = rate
    return rates


def _is_diluted(agent_type: AgentType, name: str, growth_rates: list[Expr]) -> bool:
    # Molecules that are counted may well be used up in step with growth.
    counted = name in agent_type.discrete and not agent_type.spec.system_size
    for reaction, term in _terms(agent_type, name).items():
        if name in term.symbols and any(map(_NAMES_DILUTION.search, [reaction, *(term.symbols - {name})])):
            return True
        for rate in () if counted else growth_rates:
            marked = replace_parts(term, {rate: _GROWTH})
            if rate.symbols and marked is not term and agree(derivative(marked, _GROWTH.value), -sym(name)):
                return True
    return False


def _loses_concentration(split: Split, name: str) -> bool:
    """Whether a cycle of growth and division thins it out, whatever the model's reactions do."""
    variable = split.type.equations.variables.get(name)
    if variable is None or name in split.given or not split.treatments[name].startswith("shared"):
        return False
    return not (variable.stores_concentration and variable.compartment in split.scaled)


def _diluted_twice(plan: Plan, rule: Interaction, split: Split) -> Iterator[str]:
    agent_type, rates = split.type, list(_growth_rates(plan, split.type).values())
    if twice := [
        name for name in split.treatments if _loses_concentration(split, name) and _is_diluted(agent_type, name, rates)
    ]:
        yield (
            f"The interaction {rule.name} shares {listed(twice)} between the daughters, and the model "
            f"of {agent_type.name} "
            "already has a term for dilution by growth, so dilution counts twice. Take the term out (`remove` drops "
            "a reaction), or let division keep concentrations."
        )


def _halved_twice(plan: Plan, rule: Interaction, split: Split) -> Iterator[str]:
    agent_type = split.type
    hooked = {watch.rule.event for watch in plan.type_plans[agent_type.name].watches}
    for name, event in agent_type.equations.events.items():
        halved = [
            x
            for x in event.updates
            if any(agree(2 * value, agent_type.equations.readings[x]) for value in event.values)
        ]
        if name not in hooked and (both := [x for x in halved if split.treatments.get(x, "").startswith("shared")]):
            yield (
                f"The event {name} of {agent_type.name} halves {listed(both)}, and so does the "
                f"interaction {rule.name}. If "
                f"the event is the model's own division, make it the trigger: `event: {rule.inputs[0].name}.{name}`."
            )


def _is_division(rule: Interaction, agent_type: AgentType) -> bool:
    outputs = [member for member in rule.members if member.type is agent_type and member.fate is not Fate.REMOVED]
    return len(outputs) > 1 and any(member.inherits and member.born for member in outputs)


def _is_reset(plan: Plan, type_plan: TypePlan, name: str) -> bool:
    """Whether any event or kernel gives the variable another value than it had."""
    if any(name in event.updates for event in type_plan.motion.events.values()):
        return True
    for rule in plan.rules:
        for member, values in zip(rule.members, rule.values, strict=True):
            if member.type is type_plan.type and member.fate is not Fate.REMOVED:
                source = member.parent if member.born else member.index
                carried = source is not None and (member.inherits or not member.born)
                if rule.function or (carried and name in values and values[name] is not of_member(source or 0, name)):
                    return True
    return False


def _never_shared(plan: Plan, type_plan: TypePlan) -> Iterator[str]:
    agent_type, motion = type_plan.type, type_plan.motion
    divisions = [rule for rule in plan.rules if _is_division(rule, agent_type)]
    if not divisions:
        return
    variables, start = agent_type.equations.variables, first_states(plan, agent_type)[0]
    rising = [name for name, rate in motion.drift.items() if name in variables and at_start(plan, rate, start) > 0]
    sizes = [name for name in rising if variables[name].kind == "compartment"] + list(_growth_rates(plan, agent_type))
    if growing := [name for name in sizes if not _is_reset(plan, type_plan, name)]:
        yield (
            f"In {agent_type.name}, no division shares {listed(growing)}, so what grows is copied to "
            f"the daughters and gets "
            f"larger for ever. Use `split`, with `divide=[{growing[0]}]`."
        )
    for rule in divisions:
        read = rule.variables_read(rule.trigger_formulas())
        watched = {name for member in rule.inputs if member.type is agent_type for name in read[member.index]}
        clocks = [
            name for name in rising if name in watched and name not in sizes and type_plan.signs(motion.drift[name])
        ]
        if stuck := [name for name in clocks if name in motion.flows and not _is_reset(plan, type_plan, name)]:
            yield (
                f"The interaction {rule.name} is timed by {listed(stuck)}, which only rises and which the daughters "
                f"inherit, so they are born as ready to divide as their mother. To start anew, give `{stuck[0]}=0`."
            )


def division_notes(plan: Plan) -> Iterator[str]:
    for rule in plan.rules:
        for split in rule.kernel.splits:
            yield from _diluted_twice(plan, rule, split)
            yield from _halved_twice(plan, rule, split) if rule.inputs else ()
    for type_plan in plan.type_plans.values():
        yield from _never_shared(plan, type_plan)
