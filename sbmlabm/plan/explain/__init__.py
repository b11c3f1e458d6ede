"""A plan in words: the text of `sbmlabm check`."""

from sbmlabm.plan.explain.continuum import describe_continuum
from sbmlabm.plan.explain.curves import describe_curve
from sbmlabm.plan.explain.divisions import division_notes
from sbmlabm.plan.explain.effort import Effort, effort_notes, effort_of
from sbmlabm.plan.explain.inputs import input_notes
from sbmlabm.plan.explain.interactions import describe_interaction
from sbmlabm.plan.explain.notes import general_notes
from sbmlabm.plan.explain.sample import describe_sample
from sbmlabm.plan.explain.space import describe_space
from sbmlabm.plan.explain.types import describe_type
from sbmlabm.plan.explain.variables import variable_table
from sbmlabm.plan.explain.wording import bullets, section
from sbmlabm.plan.model import Plan

__all__ = ["explain"]


def _notes(plan: Plan, efforts: dict[str, Effort | None]) -> list[str]:
    """What is allowed, but probably not meant."""
    slow = [note for name, effort in efforts.items() for note in effort_notes(plan, plan.type_plans[name], effort)]
    return list(dict.fromkeys([*division_notes(plan), *general_notes(plan), *input_notes(plan), *slow]))


def explain(plan: Plan, variables: bool = False) -> str:
    efforts = {name: effort_of(plan, type_plan) for name, type_plan in plan.type_plans.items()}
    parts = [section(f"Type {name}", describe_type(plan, x, efforts[name])) for name, x in plan.type_plans.items()]
    parts += map(describe_curve, plan.scope.curves.values())
    if plan.sample:
        parts.append(section("Sample", describe_sample(plan, plan.sample)))
    if plan.surroundings:
        parts.insert(0, section("Space", describe_space(plan.surroundings)))
    if plan.contacts:
        parts.insert(0, section("Space", describe_continuum(plan.contacts, plan.types)))
    for rule in (rule for rule in plan.rules if not rule.implied):
        title = "Interaction" if rule.recorded else "Exchange"
        parts.append(section(f"{title} {rule.name}: {rule.spec.rule.strip()}", describe_interaction(plan, rule)))
    if variables:
        parts += [variable_table(plan, agent_type) for agent_type in plan.types.values()]
    if plan.legs_from:
        parts.append("Agents never meet, so one large run can use several cores.")
    found = _notes(plan, efforts)
    return "\n\n".join([*parts, bullets("Notes", found) if found else "No notes: nothing looks unintended."])
