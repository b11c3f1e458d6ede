"""Which types may leap, and their dynamics as flows: see `dynamics.leaps`."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from sbmlabm.expressions.calculus import is_differentiable
from sbmlabm.expressions.elasticities import elasticity
from sbmlabm.expressions.hazards import write_out
from sbmlabm.expressions.tree import Expr, symbols_of
from sbmlabm.plan.processes import Jump, consumed
from sbmlabm.plan.types import AgentType

_MOST_UPDATES = 10_000  # of a rate after a jump, for each of which a sprint has code


class Flow(NamedTuple):
    rate: Expr
    changes: dict[str, float]  # none if it is never leapt


def _is_plain(jump: Jump, agent_type: AgentType) -> bool:
    """A burst of random size stays exact, and so does a jump that leaves a fraction, which is an error.

    So does one that changes what `delay()` reads: a history of leaps would lack the noise within each.
    """
    if not symbols_of(agent_type.histories.pasts).isdisjoint(jump.changes):
        return False
    steps = [(name in agent_type.discrete, change) for name, change in jump.changes.items()]
    is_fixed = all(change.op == "num" and not (is_count and change.value % 1) for is_count, change in steps)
    return is_fixed and is_differentiable(write_out(jump.propensity))


def may_leap(jump: Jump, agent_type: AgentType) -> bool:
    return agent_type.modes[jump.reaction] == "adaptive" and _is_plain(jump, agent_type)


def may_sprint(jumps: Sequence[Jump], agent_type: AgentType) -> bool:
    """A sprint makes all jumps, in one mode, and does not look for negative counts."""
    readers = Counter(name for jump in jumps for name in jump.propensity.symbols)
    if sum(readers[name] for jump in jumps for name in jump.changes) > _MOST_UPDATES:
        return False
    are_plain = all(_is_plain(jump, agent_type) and consumed(jump, agent_type.discrete) is not None for jump in jumps)
    return are_plain and len({agent_type.modes[jump.reaction] for jump in jumps}) == 1


def rates_are_formulas(agent_type: AgentType) -> bool:
    """Those of all interactions, with our own bounds. Others are asked for after each jump, and may read anything."""
    rules = agent_type.scope.spec.interactions.values()
    return all(rule.sampler.bound == "auto" and not callable(rule.rate) for rule in rules)


def grows_unfollowed(agent_type: AgentType) -> bool:
    """Whether it has `growth`, and no medium, aggregate or neighbour follows it from jump to jump."""
    scope = agent_type.scope
    is_followed = agent_type.pools.all or scope.geography or any(x.type == agent_type.name for x in scope.aggregates)
    return agent_type.spec.growth is not None and not is_followed and rates_are_formulas(agent_type)


def flows_of(
    jumps: Sequence[Jump], drifts: Iterable[tuple[str, Expr]], agent_type: AgentType, all_jumps: bool
) -> list[Flow]:
    flows = []
    for jump in jumps:
        changes = {name: x.value for name, x in jump.changes.items()} if all_jumps or may_leap(jump, agent_type) else {}
        flows.append(Flow(write_out(jump.propensity), changes))
    return flows + [Flow(rate, {name: 1.0}) for name, rate in drifts]


def is_steep(rate: Expr, names: Collection[str]) -> bool:
    """Whether it may change faster than a cube of one of these variables, by its form."""
    return any(max(map(abs, elasticity(rate, name, lambda x: True))) > 3 for name in rate.symbols if name in names)
