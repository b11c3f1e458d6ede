"""Which of a type's variables are the same in all its agents, and so need no room in a row."""

from collections.abc import Mapping, Sequence

from sbmlabm.expressions.tree import Expr, substitution
from sbmlabm.plan.constants import is_own_flag
from sbmlabm.plan.fates import Fate
from sbmlabm.plan.founders import Founders
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.symbols import is_parameter, member_and_variable, of_member
from sbmlabm.plan.types import AgentType, State


def shared_values(
    types: Mapping[str, AgentType], founders: Sequence[Founders], rules: Sequence[Interaction]
) -> dict[str, State]:
    """By type, those variables, with their values in the parameters."""
    shared = {name: _shared_at_start(agent_type, founders) for name, agent_type in types.items()}
    # What a kernel writes depends on flags, which other kernels may set.
    while sum(_drop_written(rule, shared) for rule in rules):
        pass
    return shared


def _shared_at_start(agent_type: AgentType, founders: Sequence[Founders]) -> State:
    starts = [entry.values for entry in founders if entry.type is agent_type]
    return {
        name: value
        for name, value in agent_type.base.items()
        if name not in agent_type.changing
        and (name[0] != "@" or is_own_flag(name))
        and not value.random
        and all(map(is_parameter, value.symbols))
        and all(start[name] is value for start in starts)
    }


def _drop_written(rule: Interaction, shared: Mapping[str, State]) -> bool:
    """Takes out what the rule can give another value. Says whether there was any."""
    flags: dict[str, Expr] = {
        of_member(member.index, name).value: value
        for member in rule.inputs
        for name, value in shared[member.type.name].items()
        if is_own_flag(name)
    }
    with_flags, dropped = substitution(flags), False
    for member, values in zip(rule.members, rule.values, strict=True):
        own = shared[member.type.name]
        if rule.function and member.fate is not Fate.REMOVED:
            written = list(own)
        else:
            written = [
                name
                for name, value in values.items()
                if name in own and not _keeps(rule, member.type, name, with_flags(value), own[name])
            ]
        for name in written:
            del own[name]
        dropped |= bool(written)
    return dropped


def _keeps(rule: Interaction, agent_type: AgentType, name: str, value: Expr, common: Expr) -> bool:
    index, variable = member_and_variable(value.value) if value.op == "sym" else (None, "")
    handed_on = index is not None and rule.members[index].type is agent_type and variable == name
    return handed_on or value is common
