"""Proves, by induction over everything that can set it, that a variable is never negative."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from sbmlabm.expressions.intervals import Signs
from sbmlabm.expressions.tree import TIME, ZERO, Expr, num, substitute, sym
from sbmlabm.plan.founders import Founders
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.motion import Motion
from sbmlabm.plan.processes import assigned_by
from sbmlabm.plan.symbols import BORN, COLUMN, COUNT, FOCUS, is_local_count, member_and_variable

_UNPROVABLE = num(-1)
Key = tuple[str, str]  # a type and its variable


class Invariants:
    """`parameters` are those that are not negative. Only what `wanted` depends on is looked at."""

    def __init__(
        self,
        motions: Mapping[str, Motion],
        founders: Sequence[Founders],
        rules: Sequence[Interaction],
        parameters: Collection[str],
        wanted: Collection[Key],
    ) -> None:
        self._motions, self._founders, self._rules, self._parameters = motions, founders, rules, parameters
        obligations: dict[Key, list[tuple[Expr, Sequence[str]]]] = {}
        fresh = list(wanted)
        while fresh:
            key = fresh.pop()
            if key not in obligations and key[1] in motions[key[0]].type.variables:
                obligations[key] = list(self._obligations(*key))
                fresh += [self._key(name, owners) for x, owners in obligations[key] for name in x.symbols]
        self._proved = set(obligations)
        while failed := {key for key in self._proved if not all(self.signs(o)(x) for x, o in obligations[key])}:
            self._proved -= failed

    @staticmethod
    def _key(name: str, owners: Sequence[str]) -> Key:
        index, variable = member_and_variable(name)
        return owners[index or 0], variable

    def _obligations(self, type_name: str, name: str) -> Iterator[tuple[Expr, Sequence[str]]]:
        """What must not be negative, each with the types of the agents that it reads."""
        motion, own = self._motions[type_name], [type_name]
        if name in motion.type.discrete:
            return
        if name in motion.solved or name == BORN or any(name in group.moved for group in motion.balances):
            yield _UNPROVABLE, own
            return
        yield substitute(motion.drift.get(name, ZERO), {name: ZERO}), own
        yield from ((jump.changes[name], own) for jump in motion.jumps if name in jump.changes)
        yield from ((assigned_by(event)[name], own) for event in motion.events.values() if name in event.updates)
        for entry in self._founders:
            if entry.type is motion.type:
                columns = {
                    f"{COLUMN}{i}": abs(sym(f"{COLUMN}{i}")) for i, x in enumerate(entry.data.T) if (x >= 0).all()
                }
                yield substitute(entry.values[name], columns), own
        for rule in self._rules:
            for member, values in zip(rule.members, rule.values, strict=True):
                if member.type is motion.type and (name in values or rule.function):
                    yield _UNPROVABLE if rule.function else values[name], [m.type.name for m in rule.members]

    def signs(self, owners: Sequence[str]) -> Signs:
        """For formulas that read agents of these types: the members of a rule, or one agent by bare names."""

        def given(x: Expr) -> bool:
            if x.op == "sub":  # an age
                return x.args[0] is TIME and x.args[1].op == "sym" and x.args[1].value.endswith(BORN)
            if x.op != "sym":
                return False
            if x.value.startswith((COUNT, FOCUS)) or is_local_count(member_and_variable(x.value)[1]):
                return True
            if x.value in self._parameters:
                return True
            if not owners:
                return False
            agent_type, variable = key = self._key(x.value, owners)
            return key in self._proved or variable in self._motions[agent_type].type.discrete

        return Signs(given)
