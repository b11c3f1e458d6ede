"""How names are read in a type's own formulas and records, where its ids stand bare."""

from collections.abc import Iterable

from sbmlabm.errors import ModelError, suggestion
from sbmlabm.expressions.tree import Expr
from sbmlabm.plan.continuum import Whereabouts
from sbmlabm.plan.types import AgentType


class BareNames:
    """A type's own ids."""

    def __init__(self, agent_type: AgentType) -> None:
        self.type = agent_type

    def read(self, name: str) -> Expr | None:
        name = name.removeprefix("self.") if name.startswith("self.site") else name
        return self.type.mention(name) if name in self.type.readings else None

    def whereabouts(self, agent: str) -> Whereabouts:
        if agent != "self":
            raise ModelError(f"Here the agent is called `self`, and there is no {agent!r}.")
        return self.type.whereabouts()

    def known(self) -> Iterable[str]:
        return self.type.readings

    def hint(self, name: str) -> str:
        if name.startswith(f"{self.type.name}."):
            return f" Here ids stand bare, as in {name.partition('.')[2]!r}."
        titles = self.type.equations.names
        return suggestion(name, [*self.known(), *self.type.scope.spec.parameters], titles) if titles else ""
