"""Checks that the counts, levels and volumes that an agent is given are possible ones."""

from collections.abc import Collection, Iterator
from functools import partial

from sbmlabm.expressions.tree import truth, where
from sbmlabm.plan.counts import nearest_whole
from sbmlabm.plan.symbols import Check
from sbmlabm.plan.types import AgentType, State


def check_values(
    agent_type: AgentType, state: State, variables: Collection[str], label: str, advice: str = ""
) -> list[Check]:
    """Makes sure that these values are possible ones, and takes rounding errors out of counts."""
    levels = {name: x.highest_level for name, x in agent_type.own.items() if x.highest_level is not None}
    checks = list(_volume_checks(agent_type, state, variables, label))
    for name in sorted(agent_type.discrete.union(levels).intersection(variables)):
        count = state[name]
        nearest, whole = nearest_whole(count)
        fits = whole & (nearest >= 0)
        if name in levels:
            message = partial(_not_a_level, label + name, levels[name])
            checks.append(Check(truth(fits & (nearest <= levels[name])), count, message))
        else:
            checks.append(Check(truth(fits), count, partial(_not_a_count, label + name, advice)))
        if name in agent_type.discrete:
            state[name] = nearest
    return checks


def _volume_checks(agent_type: AgentType, state: State, variables: Collection[str], label: str) -> Iterator[Check]:
    for name in filter(agent_type.own.__contains__, variables):
        if agent_type.spec.growth and name == agent_type.spec.growth.name:
            yield Check(state[name] > 0, state[name], partial(_not_a_volume, label + name))
        elif agent_type.own[name].kind == "compartment":
            yield Check(where(state[name] < 0, 0, 1), state[name], partial(_not_a_volume, label + name))


def _not_a_volume(name: str, size: float) -> str:
    return f"{name} would be {size:g}, and a size has to be above 0."


def _not_a_level(name: str, highest: float, level: float) -> str:
    return f"{name} would be {level:.12g}, and its logical levels are whole, from 0 to {highest:g}."


def _not_a_count(name: str, advice: str, count: float) -> str:
    if count < 0:
        return f"{name} would be a negative number of molecules ({count:g})."
    return f"{name} would be {count:.12g} molecules, which is not a whole number.{advice}"
