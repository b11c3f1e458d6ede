"""Species that agents share with a medium: who shares what, and the names by which formulas refer to it."""

from collections.abc import Mapping
from dataclasses import dataclass

from sbmlabm.errors import ModelError, suggestion
from sbmlabm.expressions.calculus import Derivative
from sbmlabm.expressions.parse import parse
from sbmlabm.expressions.roots import radicands
from sbmlabm.expressions.tree import ONE, ZERO, Expr, apply, substitute, sym, symbols_of, total
from sbmlabm.plan.modes import reaction_modes
from sbmlabm.plan.signals import SUPPLY, Signal
from sbmlabm.plan.symbols import NOW
from sbmlabm.sbml import Equations
from sbmlabm.sbml.unbinding import unbound, with_outside_rates
from sbmlabm.spec import ModelSpec
from sbmlabm.spec.agents import JUMP_MODES


@dataclass(frozen=True)
class Pool:
    """A species of a medium, in the unit in which cells read it."""

    index: int
    medium: str
    species: str
    unit: str
    is_local: bool = False  # the medium has an agent at every site
    is_moved: bool = True  # cells' reactions change it, unless the medium holds it fixed or gives it a rule
    is_signed: bool = False  # cells see it below zero too

    @property
    def level(self) -> Signal:
        return Signal(self.medium, f"{self.species}.{self.unit}")

    @property
    def rate(self) -> Signal:
        return Signal(self.medium, self.level.reading, is_rate=True)

    @property
    def seen(self) -> Expr:
        return self.as_seen(sym(self.level.name))

    def as_seen(self, level: Expr) -> Expr:
        return level if self.is_signed else apply("max", level, 0)

    @property
    def supply(self) -> str:
        """The flow into it that is foreseen at the level that it started the exchange step with."""
        return f"{SUPPLY}{self.index}"

    def inflow(self, level: Expr) -> Expr:
        """The flow into it that is foreseen at this level."""
        return sym(self.supply) + sym(self.name("response")) * (level - sym(self.name("reference")))

    def name(self, what: str) -> str:
        """A cell has `sent`, and the medium `received`. The medium reads the others from the pool's struct."""
        return f"@{what}:{self.index}"


def _formulas(equations: Equations) -> list[Expr]:
    """The reactions' rates are among its readings."""
    events = [x for event in equations.events.values() for x in event.formulas]
    return [*equations.readings.values(), *equations.rate_rules.values(), *events]


def _species(equations: Equations, owner: str, name: str) -> None:
    species = [other for other in equations.readings if f"{other}.amount" in equations.readings]
    if name not in species:
        raise ModelError(f"{owner} has no species {name!r}.{suggestion(name, species, equations.names)}")


def _refuse_own_control(equations: Equations, name: str) -> None:
    by_event = any(name in event.updates for event in equations.events.values())
    if name not in equations.variables or name in equations.rate_rules or by_event:
        raise ModelError(f"A rule or event of the model sets {name!r}, so it cannot be shared. Let reactions move it.")


def _has_sites(spec: ModelSpec) -> bool:
    return spec.space is not None and not spec.space.position


def _has_many(spec: ModelSpec, medium: str) -> bool:
    """Whether `initial` spreads it over the sites of a space, as opposed to giving one agent for all."""
    entries = [entry for entry in spec.initial if entry.type == medium]
    is_spread = [x.table is not None or x.sites == "all" or len(x.sites or ()) > 1 for x in entries]
    return _has_sites(spec) and (len(entries) > 1 or any(is_spread))


class Pools:
    def __init__(self, spec: ModelSpec, equations: Mapping[str, Equations]) -> None:
        self.all: list[Pool] = []
        self._spec, self.equations = spec, dict(equations)
        self.modes = {name: reaction_modes(spec, name, equations[name]) for name in spec.agents}
        media = {pool.partition(".")[0] for agent in spec.agents.values() for pool in agent.shares.values()}
        self.at_sites = {
            x for x, agent in spec.agents.items() if agent.diffusion or (x in media and _has_many(spec, x))
        }
        self.shared: dict[str, dict[str, Pool]] = {name: {} for name in spec.agents}  # by type and its own id
        for agent_type, agent in spec.agents.items():
            for name, target in agent.shares.items():
                with spec.blame("agents", agent_type, "shares", name):
                    self.shared[agent_type][name] = self._pool(agent_type, name, *target.split("."))
            if agent.shares:  # a boundary species is one that the modeller left the medium of unmodelled
                self.equations[agent_type] = unbound(equations[agent_type], agent.shares)
        for agent_type, agent in spec.agents.items():
            for name in agent.diffusion:
                with spec.blame("agents", agent_type, "diffusion", name):
                    self._add_diffusing(agent_type, name)
        self._inflows = {pool.medium: self._inflows_of(pool.medium) for pool in self.all}
        self.signals = [pool.level for pool in self.all if not pool.is_local]
        for agent_type in spec.agents:
            with spec.blame("agents", agent_type):
                self._share_rates(agent_type)

    def _add_diffusing(self, medium: str, species: str) -> None:
        if not _has_sites(self._spec) or self._spec.agents[medium].shares:
            raise ModelError("Only a medium that is at every site of a `space` can have `diffusion`.")
        _species(self.equations[medium], medium, species)
        if not self._pool_of(medium, species, "amount").is_moved:
            raise ModelError(f"The model holds {species!r} fixed or gives it a rule, so it cannot diffuse.")

    def _inflows_of(self, medium: str) -> dict[str, Expr]:
        """By species, what cells add to its amount in a unit of time. Their jumps are only named, to be refused."""
        inflows: dict[str, Expr] = {}
        flowing, jumping = self.movers(medium, jumps=False), self.movers(medium, jumps=True)
        for pool in (pool for pool in self.all if pool.medium == medium):
            terms = [pool.inflow(self.equations[medium].readings[pool.level.reading])] * (pool.species in flowing)
            terms += [sym(pool.name("jumps"))] * (pool.species in jumping)
            terms += [sym(pool.supply)] * (pool.species in self._spec.agents[medium].diffusion)
            inflows[pool.species] = total([inflows.get(pool.species, ZERO), *terms])
        return inflows

    def _share_rates(self, agent_type: str) -> None:
        """Makes `rateOf` of a shared species the rate of change in the medium, to which all cells add."""
        rates = {name: sym(pool.rate.name) for name, pool in self.shared[agent_type].items()}
        equations = with_outside_rates(self.equations[agent_type], rates, self._inflows.get(agent_type, {}))
        self.equations[agent_type], read = equations, symbols_of(_formulas(equations) if self.all else ())
        for pool in self.all:
            if read.isdisjoint((pool.rate.name, pool.supply, pool.name("jumps"))):
                continue
            if pool.is_local:
                raise ModelError(f"rateOf of {pool.species!r} has no value, since it is in a medium at every site.")
            if any(name.startswith("@jumps:") for name in self.formula(pool.rate).symbols):
                raise ModelError(
                    f"rateOf of the shared species {pool.species!r} has no value, since cells move it in jumps."
                )
            self.signals += [pool.rate] * (pool.rate not in self.signals)

    def formula(self, signal: Signal) -> Expr:
        """A signal's true value, in the stored values of its source's equations."""
        equations = self.equations[signal.source]
        if not signal.is_rate:
            return equations.readings[signal.reading]
        rates = {NOW: ONE, **equations.rate_rules}
        for name, inflow in self._inflows[signal.source].items():
            rates[name] = rates.get(name, ZERO) + inflow
        for reaction in equations.reactions.values():
            rates |= {x: rates.get(x, ZERO) + change * reaction.rate for x, change in reaction.changes.items()}
        return Derivative(rates)(equations.readings[signal.reading])

    def read_by(self, agent_type: str) -> list[Signal]:
        """The signals that a type's formulas can read."""
        own = self.shared[agent_type].values()
        return [signal for signal in self.signals if any(signal in (pool.level, pool.rate) for pool in own)]

    def _pool(self, agent_type: str, name: str, medium: str, species: str) -> Pool:
        if medium not in self._spec.agents:
            raise ModelError(f"There is no type {medium!r}.{suggestion(medium, self._spec.agents)}")
        if self._spec.agents[medium].shares:
            raise ModelError(f"{medium} shares species itself, so it cannot be a medium.")
        _species(self.equations[agent_type], agent_type, name)
        _species(self.equations[medium], medium, species)
        _refuse_own_control(self.equations[agent_type], name)
        unit = self.equations[agent_type].variables[name].bare_unit
        if f"{species}.{unit}" not in self.equations[medium].readings:
            raise ModelError(
                f"{agent_type} reads {name!r} as a concentration, and {medium}'s {species!r} has no volume."
            )
        return self._pool_of(medium, species, unit)

    def _pool_of(self, medium: str, species: str, unit: str) -> Pool:
        for pool in self.all:
            if (pool.medium, pool.species, pool.unit) == (medium, species, unit):
                return pool
        variable, ruled = self.equations[medium].variables.get(species), self.equations[medium].rate_rules
        is_moved = not (variable is None or variable.constant or variable.boundary or species in ruled)
        is_signed = not (is_moved or any(self._fails_below_zero(x, f"{medium}.{species}") for x in self._spec.agents))
        self.all.append(Pool(len(self.all), medium, species, unit, medium in self.at_sites, is_moved, is_signed))
        return self.all[-1]

    def _fails_below_zero(self, agent_type: str, target: str) -> bool:
        """Whether a root or a random rate vanishes with the level, which can dip below zero by the tolerance."""
        equations, modes = self.equations[agent_type], self.modes[agent_type]
        empty = {name: ZERO for name, shared in self._spec.agents[agent_type].shares.items() if shared == target}
        if not empty:
            return False
        rates = [x.rate for name, x in equations.reactions.items() if modes[name] != "deterministic"]
        for rate in (parse(x.rate) for x in self._spec.interactions.values() if isinstance(x.rate, str)):
            read = {name: equations.readings.get(name.partition(".")[2], sym(name)) for name in rate.symbols}
            rates.append(substitute(rate, read))
        bases = [*rates, *radicands(*rates, *_formulas(equations))]
        return any(not x.symbols.isdisjoint(empty) and substitute(x, empty) is ZERO for x in bases)

    def movers(self, medium: str, jumps: bool) -> dict[str, list[float]]:
        """The species of a medium that cells' jumps, or their other reactions, move: with those cells' system sizes."""
        found: dict[str, list[float]] = {}
        for agent_type, shared in self.shared.items():
            for name, reaction in self.equations[agent_type].reactions.items() if shared else ():
                pools = [shared[x] for x in reaction.changes if x in shared and shared[x].medium == medium]
                for pool in (pool for pool in pools if pool.is_moved):
                    if (self.modes[agent_type][name] in JUMP_MODES) == jumps:
                        found.setdefault(pool.species, []).append(self._spec.agents[agent_type].system_size or 1)
        return found

    def changed_by(self, agent_type: str, jumps: bool) -> set[str]:
        """The variables that jumps move by whole molecules, or else those that any other reaction moves."""
        modes, size = self.modes[agent_type], self._spec.agents[agent_type].system_size or 1
        own = [x for name, x in self.equations[agent_type].reactions.items() if (modes[name] in JUMP_MODES) == jumps]
        changed = {name for reaction in own for name, change in reaction.changes.items() if change is not ZERO}
        by_cells = self.movers(agent_type, jumps=True)
        whole = {name for name, sizes in by_cells.items() if all((size / other) % 1 == 0 for other in sizes)}
        from_outside = whole if jumps else {*self.movers(agent_type, jumps=False), *by_cells.keys() - whole}
        return changed.difference(self.shared[agent_type]) | from_outside

    def sends(self, agent_type: str, pool: Pool) -> bool:
        """Whether the type's agents move the pool continuously."""
        names = {x for x, own in self.shared[agent_type].items() if own == pool}
        return pool.is_moved and any(
            self.modes[agent_type][name] not in JUMP_MODES and not names.isdisjoint(reaction.changes)
            for name, reaction in self.equations[agent_type].reactions.items()
        )

    def continuous(self, agent_type: str) -> set[str]:
        """The variables of a type that may change other than in jumps."""
        agent, equations = self._spec.agents[agent_type], self.equations[agent_type]
        flowing = [x for name, x in equations.reactions.items() if self.modes[agent_type][name] != "gillespie"]
        counted = set(agent.diffusion) if agent.mode in JUMP_MODES else self.changed_by(agent_type, jumps=True)
        diffusing = agent.diffusion.keys() - (counted - self.changed_by(agent_type, jumps=False))  # the others hop
        noisy = [name.partition(".")[0] for process in agent.noise for name in process]
        ruled = [*equations.rate_rules, *equations.algebraic_rules, *noisy]
        return {*ruled, *diffusing, *self.movers(agent_type, False), *(x for r in flowing for x in r.changes)}
