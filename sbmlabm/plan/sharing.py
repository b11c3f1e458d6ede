"""Which of a type's variables are the same in all its agents, and so need no room in a row."""

from collections.abc import Sequence

from sbmlabm.expressions.tree import Expr
from sbmlabm.native.structs import Fate
from sbmlabm.plan.founders import Founders
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.symbols import is_parameter, member_and_variable
from sbmlabm.plan.types import AgentType


def shared_values(agent_type: AgentType, founders: Sequence[Founders], rules: Sequence[Interaction]) -> dict[str, Expr]:
    """Those variables, with their values in the parameters."""
    shared = {
        name: value
        for name, value in agent_type.base.items()
        if name not in agent_type.changing
        and name[0] != "@"
        and not value.random
        and all(map(is_parameter, value.symbols))
    }
    for entry in founders:
        if entry.type is agent_type:
            shared = {name: value for name, value in shared.items() if entry.values[name] is value}
    for rule in rules:
        for member, values in zip(rule.members, rule.values, strict=True):
            if member.type is not agent_type:
                continue
            if rule.function and member.fate is not Fate.REMOVED:
                return {}
            for name, value in values.items():
                index, variable = member_and_variable(value.value) if value.op == "sym" else (None, "")
                handed_on = index is not None and rule.members[index].type is agent_type and variable == name
                if name in shared and value is not shared[name] and not handed_on:
                    del shared[name]
    return shared
