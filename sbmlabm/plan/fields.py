"""Media that have an agent at every site: what cells and diffusion add to their species, and the hops of molecules."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sbmlabm import spec
from sbmlabm.errors import ModelError
from sbmlabm.expressions.tree import ZERO, Expr, substitution, sym, total
from sbmlabm.native.courses import POWERS, Use
from sbmlabm.plan.courses import Courses, Sum, Term
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.kernels import Kernel
from sbmlabm.plan.pools import Pool, Pools
from sbmlabm.plan.processes import Processes
from sbmlabm.plan.symbols import SITE, of_member
from sbmlabm.plan.types import AgentType


def hop_rate(medium: AgentType, species: str) -> Expr:
    """For each molecule and unit of an edge's weight. On a lattice it gives the stated coefficient."""
    assert medium.scope.geography
    sites = medium.scope.geography.sites
    with medium.blame("diffusion", species):
        medium.scope.geography.require_neighbours("`diffusion`")
        rate = medium.scope.resolve(medium.spec.diffusion[species])
        if rate.op == "num" and not rate.value >= 0:
            raise ModelError(f"It is {rate.value:g}, and cannot be negative.")
    return rate * (2 / 3 if sites.kind == "hexagonal" else 1) / sites.spacing**2 if sites.shape else rate


class Hop(Interaction):
    """One molecule of a discrete species goes to a neighbouring site."""

    recorded = False

    def __init__(self, index: int, medium: AgentType, species: str) -> None:
        self._medium, self._species, name = medium, species, medium.name
        side = f"{name}(leaving) + {name}(arriving)"
        written = spec.Interaction(rule=f"{side} -> {side}", rate="weight(leaving, arriving)", where="near")
        super().__init__(index, f"{name}: diffusion of {species}", {name: medium}, medium.scope, written)
        assert self.rate is not None
        self.rate *= hop_rate(medium, species) * of_member(0, species)

    def path(self, *path: str | int) -> tuple[Any, ...]:
        return "agents", self._medium.name, "diffusion", self._species

    def _kernel(self) -> Kernel:
        kernel = Kernel(self.members, self.scope)
        for member, change in zip(self.members, (-1, 1), strict=True):
            kernel.state_of(member)[self._species] += change
        return kernel


def hops(types: Mapping[str, AgentType], first_index: int) -> Iterator[Interaction]:
    hopping = [(x, species) for x in types.values() for species in x.spec.diffusion if species in x.discrete]
    return (Hop(index, *pair) for index, pair in enumerate(hopping, first_index))


class Field(NamedTuple):
    pool: Pool
    hop_rate: Expr


class Media:
    """A medium receives the slope of the course of what its cells have sent, and is credited when that is renewed."""

    def __init__(self, pools: Pools, courses: Courses, types: Mapping[str, AgentType]) -> None:
        self._courses, self._types = courses, types
        self.fields: list[Field] = []
        self.supplies: dict[Pool, Expr] = {}
        self.fluxes: dict[Pool, Expr] = {}
        self.credits: dict[str, dict[str, Expr]] = {name: {} for name in types}  # the amounts after a renewal
        self._balanced: dict[str, dict[str, Expr]] = {name: {} for name in types}
        self.local_rates: dict[Pool, Expr] = {}
        for pool in pools.all:
            if senders := pool.is_local and [x.name for x in types.values() if pools.sends(x.scope.spec, x.name, pool)]:
                self._add_supply(pool, senders)
            medium = types[pool.medium]
            if pool.unit == "amount" and pool.species in medium.spec.diffusion.keys() - medium.discrete:
                self._add_field(pool, medium)

    def _add_supply(self, pool: Pool, senders: Sequence[str]) -> None:
        courses, sent = self._courses, [Sum(Term(name, Use.SENT, "sent", pool)) for name in senders]
        courses.place(Term(pool.medium, Use.ESTIMATED, "amount", pool))
        departed = courses.coefficient(Sum(Term(pool.medium, Use.GIVEN, "departed", pool)), 0)
        coefficients = [total(courses.coefficient(x, power) for x in sent) for power in range(POWERS)]
        coefficients[0] += departed
        received, self.supplies[pool] = courses.stored(coefficients), courses.stored(coefficients, derivative=True)
        truly_sent = total(map(courses.present, sent)) + departed
        for amounts, owed in ((self.credits, coefficients[0] - received), (self._balanced, truly_sent - received)):
            amounts[pool.medium][pool.species] = amounts[pool.medium].get(pool.species, sym(pool.species)) + owed

    def _add_field(self, pool: Pool, medium: AgentType) -> None:
        assert medium.scope.geography
        self.fields.append(Field(pool, hop_rate(medium, pool.species)))
        if medium.spec.engine == "roadrunner":
            with medium.blame("diffusion", pool.species):
                raise ModelError("roadrunner cannot solve a diffusing field. Give this type `engine: compiled`.")
        if medium.scope.geography.sites.directed:
            with medium.blame("diffusion", pool.species):
                raise ModelError("On a directed network only a discrete species can diffuse. Use `mode: gillespie`.")
        self._courses.place(Term(pool.medium, Use.ESTIMATED, "local rate", pool))
        self._courses.place(Term(pool.medium, Use.FORESEEN, "amount", pool))
        flux = Sum(Term(pool.medium, Use.GIVEN, "flux", pool))
        self.fluxes[pool] = self._courses.stored(
            [self._courses.coefficient(flux, power) for power in range(POWERS - 1)]
        )

    def formulas_of(self, medium: str) -> list[Expr]:
        """That read what it stores."""
        inflows = [x for pool, x in [*self.supplies.items(), *self.fluxes.items()] if pool.medium == medium]
        return [*inflows, *self.credits[medium].values()]

    def add_inflows(self, processes: Mapping[str, Processes]) -> None:
        for inflows in (self.supplies, self.fluxes):
            self.local_rates = {x: processes[x.medium].drift.get(x.species, ZERO) for x in self.fluxes}
            for pool, inflow in inflows.items():
                drift, on_roadrunner = (
                    processes[pool.medium].drift,
                    self._types[pool.medium].spec.engine == "roadrunner",
                )
                for name in (pool.species, pool.name("received")) if on_roadrunner else (pool.species,):
                    drift[name] = drift.get(name, ZERO) + inflow

    def balanced(self, agent_type: str, x: Expr) -> Expr:
        """As records show it, so that the amounts in cells and media add up."""
        return substitution(self._balanced[agent_type])(x) if self._balanced[agent_type] else x


def refuse_moving_media(rules: Sequence[Interaction], pools: Pools) -> None:
    for rule in rules:
        for member, values in zip(rule.inputs, rule.values, strict=False):
            if member.type.name in pools.at_sites and SITE in values:
                with rule.blame("do"):
                    raise ModelError(f"Every site has one {member.type.name}, so it cannot move.")
