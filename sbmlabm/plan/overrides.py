"""Refuses a value that the user gives and that would reach nothing."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from sbmlabm.errors import ModelError
from sbmlabm.expressions.tree import ZERO, symbols_of
from sbmlabm.plan.founders import Founders
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.scopes import Scope
from sbmlabm.plan.survivors import Survivors
from sbmlabm.plan.symbols import PARAMETER
from sbmlabm.plan.types import AgentType, State
from sbmlabm.sbml.antimony_code import code_of
from sbmlabm.sbml.initial import read_later

_SURVIVORS = "the source"


def refuse_shadowed(
    varied: Collection[str],
    scope: Scope,
    types: Mapping[str, AgentType],
    founders: Sequence[Founders],
    rules: Sequence[Interaction],
    shared: Mapping[str, State],
) -> None:
    """To be called once every formula is resolved, and with the rules as they are after sharing."""
    doubtful = [name for name in varied if name not in scope.read_while_running]
    if not doubtful:
        return
    starts = {name: list(_starts(agent_type, founders, rules)) for name, agent_type in types.items()}
    reached = set(symbols_of(entry.count for entry in founders))
    for name, agent_type in types.items():
        ingredients = _ingredients(agent_type, rules)
        for state in [state for _, state in starts[name]] or [agent_type.base]:
            state = state | shared[name]
            reached |= symbols_of(value for variable, value in state.items() if variable not in ingredients)
    for name in doubtful:
        if PARAMETER + name not in reached:
            with scope.spec.blame("sweep" if name in scope.spec.sweep else "parameters", name):
                raise ModelError(f"A value for {name!r} would have no effect: {_cause(name, types, starts)}")


def refuse_unused(varied: Collection[str], scope: Scope, types: Mapping[str, AgentType]) -> None:
    """A top-level name reaches a model only through `set` or `inputs`, which is easy to forget."""
    spec = scope.spec
    for name in (name for name in (*spec.parameters, *spec.curves) if name not in scope.used):
        owner = next((x.name for x in types.values() if name in x.equations.readings), None)
        if name in spec.curves and owner:
            advice = f"For the model's own to follow it, write `inputs: {{{name}: {name}(time)}}` under {owner}."
            with spec.blame("curves", name):
                raise ModelError(f"Nothing uses the curve {name!r}, so it has no effect. {advice}")
        if name in varied or owner:
            advice = f" For the model's own, write `set: {{{name}: {name}}}` under {owner}, or use '{owner}.{name}'."
            with spec.blame("parameters", name):
                raise ModelError(f"Nothing uses the parameter {name!r}, so it has no effect.{advice * bool(owner)}")


def refuse_hidden(agent_type: AgentType, rules: Sequence[Interaction]) -> None:
    """Published models often have a global parameter that a local one hides in the only law that would read it."""
    equations = agent_type.equations
    given = {*map(agent_type.variable, agent_type.starts), *agent_type.inputs}
    given |= set(re.findall(r"(?<![\w.])(\w+)\s*=(?!=)", code_of(agent_type.spec.extend or "")))
    given &= equations.variables.keys()
    hiding = {x.partition(".")[2]: x for x in equations.variables if x.partition(".")[2] in given}
    if not hiding or any(rule.has_functions for rule in rules):
        return
    read = read_later(equations) | agent_type.mentioned | symbols_of(equations.initial_assignments.values())
    for name, local in hiding.items():
        if name not in read and local not in given:
            with agent_type.blame():
                raise ModelError(
                    f"A value for {name!r} would have no effect, since the law of {local.partition('.')[0]} reads its "
                    f"own parameter of that name. Give the value to {local!r}."
                )


def _starts(
    agent_type: AgentType, founders: Sequence[Founders], rules: Sequence[Interaction]
) -> Iterator[tuple[str, State]]:
    """Each way in which an agent comes about, with its first state. If there are survivors, only they count."""
    for entry in founders:
        if isinstance(entry, Survivors) and entry.type is agent_type and entry.count is not ZERO:
            yield _SURVIVORS, entry.values
            return
    for entry in founders:
        if entry.type is agent_type and entry.count is not ZERO:
            yield "`initial`", entry.values
    for rule in rules:
        for member, values in zip(rule.members, rule.values, strict=True):
            if member.born and member.type is agent_type and not member.inherits:
                yield f"the kernel of {rule.name}", values


def _ingredients(agent_type: AgentType, rules: Sequence[Interaction]) -> set[str]:
    """The constants that initial assignments read, and nothing else does."""
    if any(rule.has_functions for rule in rules):
        return set()
    equations = agent_type.equations
    parameters = {name for name in agent_type.constants if not agent_type.is_state(name)}
    read = read_later(equations) | agent_type.mentioned
    return parameters.intersection(symbols_of(equations.initial_assignments.values())) - read


def _cause(name: str, types: Mapping[str, AgentType], starts: Mapping[str, Sequence[tuple[str, State]]]) -> str:
    for agent_type in types.values():
        fed = [variable for variable, value in agent_type.base.items() if PARAMETER + name in value.symbols]
        ways = dict.fromkeys(way for way, _ in starts[agent_type.name])
        kept = {x for x in fed for _, state in starts[agent_type.name] if PARAMETER + name in state[x].symbols}
        lost = [x for x in fed if x not in kept]
        if lost and _SURVIVORS in ways:
            return (
                f"it only gives a fresh {agent_type.name} its {lost[0]!r}, and the living ones have their own. "
                f"To set that in each of them, give '{agent_type.name}.{lost[0]}'."
            )
        if lost and ways:
            return (
                f"every {agent_type.name} gets its {lost[0]!r} from {' or '.join(ways)}. "
                "Take it out there, or vary a top-level parameter that is used there."
            )
        if fed:
            return f"only initial assignments of {agent_type.name} read {fed[0]!r}, and their ids are given values."
    if any(way == _SURVIVORS for ways in starts.values() for way, _ in ways):
        return "it only acts at the start of a run, as through `initial`, and the agents come from the source."
    return "nothing that it sets reaches an agent, since the agents get those values from elsewhere."
