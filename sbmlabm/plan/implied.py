"""Rules that no trigger fires: the scheduler does, as a step of an interaction or of keeping a sample."""

from collections.abc import Mapping, Sequence
from typing import Any

from sbmlabm import spec
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.kernels import Member
from sbmlabm.plan.scopes import Scope
from sbmlabm.plan.types import AgentType


def side_of(members: Sequence[Member]) -> str:
    return " + ".join(f"{member.type.name}({member.name})" for member in members)


class Implied(Interaction):
    """`path` leads to the key that it stems from."""

    recorded, implied = False, True

    def __init__(
        self, index: int, name: str, types: Mapping[str, AgentType], scope: Scope, rule: str, path: tuple[Any, ...]
    ) -> None:
        self._path = path
        super().__init__(index, name, types, scope, spec.Interaction(rule=rule, at=[]))

    def path(self, *path: str | int) -> tuple[Any, ...]:
        return self._path
