"""The hidden rules that keep up what an agent stores of its surroundings, and of what it adds to those of others."""

from collections.abc import Mapping
from typing import Any

from sbmlabm import spec
from sbmlabm.expressions.tree import Expr, apply, fold
from sbmlabm.plan.fates import Fate
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.symbols import as_member, of_member
from sbmlabm.plan.types import AgentType


class Upkeep(Interaction):
    """Gives hidden variables of one agent their values, as formulas in its bare variables."""

    recorded, implied = False, True

    def __init__(self, index: int, agent_type: AgentType, values: Mapping[str, Expr], when_changed: bool) -> None:
        self._type, name = agent_type, agent_type.name
        trigger: dict[str, Any] = {"when": "1"} if when_changed else {"at": []}
        written = spec.Interaction(rule=f"{name} -> {name}", **trigger)
        label = "what it adds to local aggregates" if when_changed else "its surroundings"
        super().__init__(index, f"{name}: {label}", {name: agent_type}, agent_type.scope, written)
        self.values, self.members[0].fate = [{name: as_member(0, x) for name, x in values.items()}], Fate.WRITTEN
        changed = fold("or", [apply("ne", x, of_member(0, variable)) for variable, x in self.values[0].items()], 0)
        self.owner, self.when = (0, changed) if when_changed else (None, None)

    def path(self, *path: str | int) -> tuple[Any, ...]:
        return "agents", self._type.name
