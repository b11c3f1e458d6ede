"""Species that agents share with a medium: who shares what, and the names by which formulas refer to it."""

from collections.abc import Mapping
from dataclasses import dataclass

from sbmlabm.errors import ModelError, suggestion
from sbmlabm.expressions.tree import Expr, apply, sym
from sbmlabm.sbml import Equations
from sbmlabm.sbml.unbinding import unbound
from sbmlabm.spec import ModelSpec

LEVEL, SUPPLY = "@level:", "@supply:"


@dataclass(frozen=True)
class Pool:
    """A species of a medium, as cells read it. Over a window, they see its level as a given polynomial in time."""

    index: int
    medium: str
    species: str
    unit: str

    @property
    def reading(self) -> str:
        return f"{self.species}.{self.unit}"

    @property
    def level(self) -> str:
        return f"{LEVEL}{self.index}"

    @property
    def seen(self) -> Expr:
        return apply("max", sym(self.level), 0)

    @property
    def supply(self) -> str:
        """The flow into it that is foreseen at the level that it started the window with."""
        return f"{SUPPLY}{self.index}"

    def name(self, what: str) -> str:
        """A cell has `sent`. The medium has `received` and `exposure`, and reads the others from its struct."""
        return f"@{what}:{self.index}"


def is_signal(name: str) -> bool:
    return name.startswith((LEVEL, SUPPLY))


def _species(equations: Equations, owner: str, name: str) -> None:
    species = [other for other in equations.readings if f"{other}.amount" in equations.readings]
    if name not in species:
        raise ModelError(f"{owner} has no species {name!r}.{suggestion(name, species)}")


def _refuse_own_control(equations: Equations, name: str) -> None:
    by_event = any(name in event.updates for event in equations.events.values())
    if name not in equations.variables or name in equations.rate_rules or by_event:
        raise ModelError(f"A rule or event of the model sets {name!r}, so it cannot be shared. Let reactions move it.")


class Pools:
    def __init__(self, spec: ModelSpec, equations: Mapping[str, Equations]) -> None:
        self.all: list[Pool] = []
        self.equations = dict(equations)
        self.shared: dict[str, dict[str, Pool]] = {name: {} for name in spec.agents}  # by type and its own id
        for agent_type, agent in spec.agents.items():
            for name, target in agent.shares.items():
                with spec.blame("agents", agent_type, "shares", name):
                    self.shared[agent_type][name] = self._pool(spec, agent_type, name, *target.split("."))
            if agent.shares:  # a boundary species is one that the modeller left the medium of unmodelled
                self.equations[agent_type] = unbound(equations[agent_type], agent.shares)

    def _pool(self, spec: ModelSpec, agent_type: str, name: str, medium: str, species: str) -> Pool:
        if medium not in spec.agents:
            raise ModelError(f"There is no type {medium!r}.{suggestion(medium, spec.agents)}")
        if spec.agents[medium].shares:
            raise ModelError(f"{medium} shares species itself, so it cannot be a medium.")
        _species(self.equations[agent_type], agent_type, name)
        _species(self.equations[medium], medium, species)
        _refuse_own_control(self.equations[agent_type], name)
        unit = self.equations[agent_type].variables[name].bare_unit
        if f"{species}.{unit}" not in self.equations[medium].readings:
            raise ModelError(
                f"{agent_type} reads {name!r} as a concentration, and {medium}'s {species!r} has no volume."
            )
        for pool in self.all:
            if (pool.medium, pool.species, pool.unit) == (medium, species, unit):
                return pool
        self.all.append(Pool(len(self.all), medium, species, unit))
        return self.all[-1]

    def is_moved(self, pool: Pool) -> bool:
        """Whether cells' reactions change it, which they do not if the medium holds it fixed or gives it a rule."""
        medium = self.equations[pool.medium]
        variable = medium.variables.get(pool.species)
        return not (variable is None or variable.constant or variable.boundary or pool.species in medium.rate_rules)

    def movers(self, spec: ModelSpec, medium: str, jumps: bool) -> dict[str, list[float]]:
        """The species of a medium that cells' jumps, or their other reactions, move: with those cells' system sizes."""
        found: dict[str, list[float]] = {}
        for agent_type, shared in self.shared.items():
            agent = spec.agents[agent_type]
            for name, reaction in self.equations[agent_type].reactions.items() if shared else ():
                pools = [shared[x] for x in reaction.changes if x in shared and shared[x].medium == medium]
                for pool in filter(self.is_moved, pools):
                    if (agent.reactions.get(name, agent.mode) == "gillespie") == jumps:
                        found.setdefault(pool.species, []).append(agent.system_size or 1)
        return found
