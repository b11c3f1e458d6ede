"""Which types advance together in exchange steps, which signals they follow, and which pools they move."""

from collections.abc import Callable, Collection, Mapping

from sbmlabm.errors import ModelError
from sbmlabm.expressions.steps import turning_true
from sbmlabm.expressions.tree import ZERO, Expr, sym, symbols_of
from sbmlabm.plan.pools import Pools
from sbmlabm.plan.processes import Processes
from sbmlabm.plan.signals import Signal, is_signal
from sbmlabm.plan.symbols import NOW
from sbmlabm.plan.types import AgentType
from sbmlabm.sbml.equations import Event


class Coupling:
    """Adds to the sources' processes what they solve for in a step. `watched` are the names that triggers read."""

    def __init__(
        self,
        pools: Pools,
        types: Mapping[str, AgentType],
        processes: Mapping[str, Processes],
        watched: Mapping[str, Collection[str]],
        share: Callable[[str, Expr], Expr],
    ) -> None:
        self.pools = [
            x for x in pools.all if not x.is_local and any(x.name("sent") in p.drift for p in processes.values())
        ]
        self.followed: set[Signal] = set()
        self.types: set[str] = set()
        for name, agent_type in types.items():
            read = {*symbols_of(processes[name].formulas()), *watched[name]}
            moved = [pool for pool in agent_type.shared.values() if pool.name("sent") in processes[name].drift]
            needed = [signal for signal in pools.signals if signal.name in read]
            needed += [signal for pool in moved for signal in (pool.level, pool.rate) if signal in pools.signals]
            self.followed.update(needed)
            if not read.isdisjoint(agent_type.scope.feedbacks.formulas):
                self.types.add(name)
            self.types.update(x for signal in needed for x in (name, signal.source))
        for pool in self.pools:
            drift = processes[pool.medium].drift
            drift[pool.name("received")] = share(pool.medium, pool.inflow(types[pool.medium].signals[pool.level]))
            drift[pool.species] = drift.get(pool.species, ZERO) + drift[pool.name("received")]
        for signal in filter(self.followed.__contains__, pools.signals):
            source = types[signal.source]
            with source.blame():
                formula = share(source.name, source.signals[signal])
                _add_mean(source, processes[source.name], signal, formula)
                _stop_at_steps(processes[source.name], signal, formula)


def _add_mean(source: AgentType, processes: Processes, signal: Signal, formula: Expr) -> None:
    """Solving for a moving signal's mean also makes the source's solver resolve all that the signal does."""
    if processes.noise:
        raise ModelError("A medium that cells read continuously cannot have `noise` or `langevin` reactions.")
    if "adaptive" in source.modes.values():
        raise ModelError("A medium that cells read continuously cannot have `adaptive` reactions. Use `gillespie`.")
    if any(name == NOW or name in processes.drift or is_signal(name) for name in formula.symbols):
        processes.drift[signal.mean] = formula * sym(signal.weight)


def _stop_at_steps(processes: Processes, signal: Signal, formula: Expr) -> None:
    """A solver would pass over a step that is too small to matter to it. An event that does nothing stops it there."""
    for index, trigger in enumerate(turning_true(formula, processes.drift)):
        processes.events[f"@step:{signal.label}:{index}"] = Event(trigger, False, True, True, None, None, (), {})
