"""The functions of space that a user's function can ask for by name. They mean what they mean in a formula."""

from collections.abc import Callable
from functools import partial
from typing import Any

from sbmlabm.errors import ModelError
from sbmlabm.expressions import sites
from sbmlabm.expressions.aggregates import aggregate
from sbmlabm.expressions.tree import sym
from sbmlabm.functions.agents import AgentView
from sbmlabm.functions.calls import Call


def _names(call: Call, function: str, agents: tuple[Any, ...], wanted: int) -> tuple[str, ...]:
    if len(agents) != wanted or not all(isinstance(agent, AgentView) for agent in agents):
        raise ModelError(f"{call.where}: `{function}` takes {('one', 'two')[wanted - 1]} of the function's agents.")
    return tuple(type(agent).member.name for agent in agents)


def _apply(call: Call, function: str, *agents: Any) -> float:
    names = _names(call, function, agents, sites.AGENTS_TAKEN[function])
    return call.evaluate((function, *names), lambda: sites.written(function, list(names)))


def spatial_functions(call: Call, can_draw: bool) -> dict[str, Callable[..., float]]:
    names = ["distance"] if call.model.plan.contacts else sites.AGENTS_TAKEN
    return {name: partial(_apply, call, name) for name in names if can_draw or "random" not in name}


def local_count(call: Call, agent_type: str, **where: Any) -> float:
    if list(where) not in (["here"], ["near"]):
        raise ModelError(f"{call.where}: Write `count('Cell')`, `count('Cell', here=cell)` or the same with `near`.")
    (place,), (name,) = where, _names(call, "count", tuple(where.values()), 1)
    return call.evaluate((place, agent_type, name), lambda: aggregate("count", sym(agent_type), place, name))
