"""A cell's jumps that read or move a shared species, as interactions between it and its media."""

from collections.abc import Iterator, Mapping
from typing import Any

from sbmlabm import spec
from sbmlabm.errors import ModelError
from sbmlabm.expressions.orders import as_propensity
from sbmlabm.expressions.tree import ONE, Expr, replace_parts, substitute, sym, walk, where
from sbmlabm.plan.fates import Fate
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.kernels import InputNames, Kernel, Member
from sbmlabm.plan.processes import Jump, exchange_jumps
from sbmlabm.plan.symbols import Check
from sbmlabm.plan.types import AgentType


class Exchange(Interaction):
    recorded = False

    def __init__(self, index: int, agent_type: AgentType, jump: Jump, types: Mapping[str, AgentType]) -> None:
        self._type, self._jump = agent_type, jump
        touched = {*walk(jump.propensity, *jump.changes.values()), *map(sym, jump.changes)}
        self._pools = [pool for pool, level in agent_type.levels.items() if {level, sym(pool.name("sent"))} & touched]
        are_local = {pool.is_local for pool in self._pools}
        if len(are_local) > 1:
            with agent_type.blame("shares"):
                raise ModelError(f"The {jump.label} cannot involve both a medium at every site and one for all.")
        side = " + ".join([agent_type.name, *dict.fromkeys(pool.medium for pool in self._pools)])
        written = spec.Interaction(rule=f"{side} -> {side}", rate="0", where="here" if True in are_local else None)
        super().__init__(index, f"{agent_type.name}: {jump.label}", types, agent_type.scope, written)
        self.rate = self._counting_molecules(self._in_members(jump.propensity))

    def path(self, *path: str | int) -> tuple[Any, ...]:
        return "agents", self._type.name

    def where(self, *path: str | int) -> str:
        return f"{super().where()}, {self._jump.label}"

    def _medium(self, name: str) -> Member:
        return next(member for member in self.members if member.name == name)

    def _in_members(self, x: Expr) -> Expr:
        cell, names = self.members[0], InputNames(self.members)
        media = {pool: self._medium(pool.medium) for pool in self._pools if pool.is_local}
        levels = {pool: m.type.read(m.before, pool.level.reading) for pool, m in media.items()}
        x = replace_parts(x, {self._type.levels[pool]: pool.as_seen(value) for pool, value in levels.items()})
        return substitute(x, cell.before | names.signals_from_members(cell, before=True))

    def _counting_molecules(self, law: Expr) -> Expr:
        """`X^n` stands for `X (X - 1) ...` in the medium's molecules too."""
        for pool, taken in self._jump.takes.items():
            if pool.name("sent") in self._jump.changes:
                medium = self._medium(pool.medium)
                molecule = medium.type.to_stored(pool.species, ONE) / self._type.size
                law = as_propensity(law, medium.before[pool.species].value, molecule, *taken)
        return law

    def _kernel(self) -> Kernel:
        kernel, cell = Kernel(self.members, self.scope), self.members[0]
        sent = {pool.name("sent"): pool for pool in self._pools}
        for name, change in self._jump.changes.items():
            member, step = self._medium(sent[name].medium) if name in sent else cell, self._in_members(change)
            state = kernel.state_of(member)
            if name not in sent:
                state[name] += step
                continue
            species = sent[name].species
            step = member.type.to_stored(species, step)
            left = state[species] + step
            left = state[species] = where(abs(left) < 1e-6 * abs(step), 0, left)
            label = f"{member.name}.{species}"
            kernel.checks.append(Check(left >= 0, left, lambda x, label=label: f"{label} would be negative ({x:g})."))  # type: ignore[misc]
        return kernel


def exchanges(types: Mapping[str, AgentType], first_index: int) -> Iterator[Interaction]:
    jumps = [
        (agent_type, jump) for agent_type in types.values() if agent_type.shared for jump in exchange_jumps(agent_type)
    ]
    for index, (agent_type, jump) in enumerate(jumps, first_index):
        yield Exchange(index, agent_type, jump, types)


def refuse_changing_single_agents(rules: list[Interaction], media: set[str], read: set[str]) -> None:
    """For media, and for the types whose one agent an input reads."""
    for rule in rules:
        for member in rule.members:
            if member.type.name in media | read and member.fate in (Fate.BORN, Fate.REMOVED):
                what = "is a shared medium" if member.type.name in media else "is read by an input as a single agent"
                with rule.blame("rule"):
                    raise ModelError(f"{member.type.name} {what}, so it has to be on both sides of a rule.")
