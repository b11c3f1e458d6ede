"""Every variable of a type, and what each division does to it."""

from sbmlabm.plan.explain.types import shown
from sbmlabm.plan.fates import Fate
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.kernels import Member
from sbmlabm.plan.model import Plan
from sbmlabm.plan.symbols import BORN, of_member
from sbmlabm.plan.types import AgentType


def _nature(agent_type: AgentType, name: str) -> str:
    if name == BORN:
        return "built in"
    if name in agent_type.traits:
        return "trait"
    if name in agent_type.shared:
        return "shared species"
    if name in agent_type.inputs:
        return "input"
    kind = agent_type.own[name].kind
    if name in agent_type.discrete:
        return f"discrete {kind}"
    if name in agent_type.derived:
        return f"derived {kind}"
    return f"constant {kind}" if name in agent_type.constants else kind


def _treatment(rule: Interaction, member: Member, name: str) -> str:
    agent_type, state = member.type, member.state or {}
    if name in agent_type.shared:
        return "the medium's"
    if name in agent_type.inputs:
        return "follows its expression"
    if rule.function:
        return "set by the function"
    if name in member.assigned:
        return "assigned"
    if member.split and name in member.split.treatments:
        return member.split.treatments[name]
    if name == BORN:
        return "0" if member.born else "kept"
    source = member.parent if member.born else member.index
    if member.born and not member.inherits:
        return "the initial value"
    if state[name] is of_member(source or 0, name):
        return "copied" if member.born else "kept"
    return "follows what it is made from" if name in agent_type.derived else "changed"


def _daughters(rule: Interaction, agent_type: AgentType) -> list[Member]:
    """The outputs of this type, if the rule splits one of its agents or makes one from another."""
    outputs = [member for member in rule.members if member.type is agent_type and member.fate is not Fate.REMOVED]
    from_own_type = any(member.type is agent_type for member in rule.inputs)
    return outputs if from_own_type and any(member.born or member.split for member in outputs) else []


def variable_table(plan: Plan, agent_type: AgentType) -> str:
    """A row for each variable. Daughters that are treated alike have one column."""
    names = [*agent_type.equations.variables, *agent_type.traits, BORN]
    columns = [
        ["variable", *map(agent_type.equations.label, map(shown, names))],
        ["is", *(_nature(agent_type, name) for name in names)],
    ]
    for rule in (rule for rule in plan.rules if rule.cause < len(plan.spec.interactions)):
        alike: dict[tuple[str, ...], list[str]] = {}
        for member in _daughters(rule, agent_type):
            if member.born or not rule.implied:
                alike.setdefault(tuple(_treatment(rule, member, name) for name in names), []).append(member.name)
        columns += [
            [f"{plan.rules[rule.cause].name}: {', '.join(members)}", *cells] for cells, members in alike.items()
        ]
    widths = [max(map(len, column)) for column in columns]
    padded = [[cell.ljust(width) for cell in column] for column, width in zip(columns, widths, strict=True)]
    rows = ("  " + "  ".join(row).rstrip() for row in zip(*padded, strict=True))
    return "\n".join([f"Variables of {agent_type.name}", *rows])
