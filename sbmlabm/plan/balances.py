"""How a type keeps its fast reactions at equilibrium, and its implicit algebraic rules true."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace

from sbmlabm.errors import ModelError
from sbmlabm.expressions.steps import turning_true
from sbmlabm.expressions.tree import ONE, ZERO, Expr, sym
from sbmlabm.plan.signals import SLOPE, is_signal
from sbmlabm.plan.symbols import NOW
from sbmlabm.plan.types import AgentType
from sbmlabm.sbml.balances import Group, balances_of, groups_of
from sbmlabm.sbml.equations import Event


def balance_groups(agent_type: AgentType, own: Callable[[Expr], Expr], rough: Collection[str]) -> list[Group]:
    """`own` puts a formula of the model in the type's variables, and the `rough` ones have no derivative."""
    equations = agent_type.equations
    groups = groups_of(
        replace(balance, residual=own(balance.residual), changes={x: own(n) for x, n in balance.changes.items()})
        for balance in balances_of(equations.reactions, equations.algebraic_rules)
    )
    for group in groups:
        if reason := _obstacle(agent_type, group, rough):
            raise ModelError(f"In {group.label}: {reason}")
    return groups


def _obstacle(agent_type: AgentType, group: Group, rough: Collection[str]) -> str:
    if agent_type.spec.engine == "roadrunner":
        return "roadrunner cannot run it. Use the engine `compiled` or `auto`."
    for balance in group.members:
        if balance.is_reaction and (mode := agent_type.modes[balance.name]) != "deterministic":
            return (
                f"A reaction that is always at equilibrium has no `{mode}` firings. Make it `deterministic` under "
                f"`reactions`, as in `{{{balance.name}: deterministic}}`, or set fast to false in the model."
            )
    if noisy := sorted(group.symbols.intersection(rough)):
        return f"It cannot follow {noisy[0]!r}, which has `noise`, or a `langevin` or `adaptive` reaction."
    pooled = {pool.species for pool in agent_type.pools.all if pool.medium == agent_type.name}
    if shared := sorted(group.symbols & pooled | agent_type.shared.keys() & {*group.moved}):
        return f"It cannot act on the shared species {shared[0]!r}. Write it as a reaction that is not fast."
    if any(signal.is_rate for signal in agent_type.signals):
        return "A medium cannot have it if cells read `rateOf` of the medium's species."
    return ""


def with_fluxes(drift: Mapping[str, Expr], groups: Collection[Group]) -> dict[str, Expr]:
    result = dict(drift)
    for group in groups:
        signals = {name: sym(SLOPE + name) for name in filter(is_signal, group.symbols)}
        for balance, flux in zip(group.balances, group.fluxes({NOW: ONE, **drift, **signals}), strict=True):
            result |= {name: result.get(name, ZERO) + change * flux for name, change in balance.changes.items()}
    return {name: rate for name, rate in result.items() if rate is not ZERO or drift.get(name) is ZERO}


def _turning_points(group: Group, moving: Collection[str]) -> Iterator[Expr]:
    """Conditions that turn true where a balance may jump: at a step of its formula, or as a reaction sets in."""
    outside = {name for name in group.symbols if name in moving or name == NOW or is_signal(name)} - {*group.moved}
    for i, balance in enumerate(group.balances):
        yield from turning_true(balance.residual, outside)
        if balance.is_reaction and group.slopes[i][i].symbols & outside:
            yield group.slopes[i][i] < 0


def stopping_events(groups: Collection[Group], moving: Collection[str]) -> dict[str, Event]:
    """They do nothing but end a segment, at whose end the balances are restored."""
    triggers = dict.fromkeys(x for group in groups for x in _turning_points(group, moving))
    return {f"@balance:{i}": Event(x, False, True, True, None, None, (), {}) for i, x in enumerate(triggers)}
