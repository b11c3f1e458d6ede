"""Notes on divisions that do not fit the model of the cell."""

from collections.abc import Iterator

from sbmlabm.expressions.tree import ZERO
from sbmlabm.plan.explain.growth import changed_kinetics, diluted, growth_rates
from sbmlabm.plan.explain.probing import agree, at_start, first_states
from sbmlabm.plan.explain.wording import listed
from sbmlabm.plan.fates import Fate
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.model import Plan
from sbmlabm.plan.origins import Split
from sbmlabm.plan.symbols import of_member
from sbmlabm.plan.type_plans import TypePlan
from sbmlabm.plan.types import AgentType


def _loses_concentration(split: Split, name: str) -> bool:
    """Whether a cycle of growth and division thins it out, whatever the model's reactions do."""
    variable = split.type.equations.variables.get(name)
    if variable is None or name in split.given or not split.treatments[name].startswith("shared"):
        return False
    volume = split.type.equations.readings.get(variable.compartment or "", ZERO)
    return not (variable.stores_concentration and volume.symbols.intersection(split.scaled))


def _diluted_twice(plan: Plan, rule: Interaction, split: Split) -> Iterator[str]:
    agent_type = split.type
    if twice := diluted(plan, agent_type, [name for name in split.treatments if _loses_concentration(split, name)]):
        advice = (
            "Write `dilution: included`, with the model's own rate of dilution as `rate`."
            if agent_type.spec.growth
            else "Use `growth` with `dilution: included`, take the term out, or let division keep concentrations."
        )
        yield (
            f"The interaction {rule.name} shares {listed(twice)} between the daughters, and the model of "
            f"{agent_type.name} already has a term like dilution by growth, so dilution counts twice. {advice}"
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
    is_written = rule.cause < len(rule.scope.spec.interactions)  # as the cloning of a sample is not
    return is_written and len(outputs) > 1 and any(member.inherits and member.born for member in outputs)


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
    sizes = [name for name in rising if variables[name].kind == "compartment"] + list(growth_rates(plan, agent_type))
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


def _left_whole(rule: Interaction) -> Iterator[str]:
    for member in rule.inputs:
        if member.was_split and member.fate is Fate.KEPT and not member.split:
            yield (
                f"In {rule.name}, {member.name} persists and is no target of `split`, so it keeps all that the "
                f"newborns get too. For budding, write `{member.name}, bud = split({member.name}, share)`."
            )


def division_notes(plan: Plan) -> Iterator[str]:
    for rule in plan.rules:
        yield from _left_whole(rule)
        for split in rule.kernel.splits:
            yield from _diluted_twice(plan, rule, split)
            yield from _halved_twice(plan, rule, split) if rule.inputs else ()
    for type_plan in plan.type_plans.values():
        yield from _never_shared(plan, type_plan)
        yield from changed_kinetics(type_plan.type)
