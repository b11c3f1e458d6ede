"""Media that have an agent at every site: what cells and diffusion add to their species, and the hops of molecules."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from sbmlabm import spec
from sbmlabm.errors import ModelError
from sbmlabm.expressions.sites import SiteFunction
from sbmlabm.expressions.tree import ZERO, Expr, substitution, sym
from sbmlabm.plan.courses import Courses, Store
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.kernels import Kernel
from sbmlabm.plan.pools import Pools
from sbmlabm.plan.processes import Processes
from sbmlabm.plan.symbols import SITE, of_member
from sbmlabm.plan.types import AgentType

_WITH_OWED = SiteFunction("amount", -math.inf, math.inf)


def hop_rate(medium: AgentType, species: str) -> Expr:
    """For each molecule and unit of an edge's weight. On a lattice it gives the stated coefficient."""
    assert medium.scope.geography
    sites = medium.scope.geography.sites
    with medium.blame("diffusion", species):
        medium.scope.geography.require_neighbours("`diffusion`")
        if sites.periodic and (2 in sites.shape or (sites.kind == "hexagonal" and sites.shape[0] == 1)):
            raise ModelError("This periodic lattice is so narrow that two of a site's neighbours are one. Widen it.")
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


class Media:
    """Each store's inflow is a course. A medium counts what it has received, and a cell what it has sent."""

    def __init__(self, pools: Pools, courses: Courses, types: Mapping[str, AgentType]) -> None:
        self.inflows: dict[Store, Expr] = {}
        self.fields: dict[Store, Expr] = {}  # with their hop rates
        self.tallies: dict[str, dict[str, Store]] = {name: {} for name in types}
        for pool in (pool for pool in pools.all if pool.is_local):
            store, medium = Store(pool.medium, pool.species), types[pool.medium]
            senders = [name for name in types if pools.sends(name, pool)]
            for name in senders:
                self.tallies[name][pool.name("sent")] = store
            if pool.species in medium.spec.diffusion.keys() - medium.discrete:
                self._add_field(store, medium)
            if (senders or store in self.fields) and store not in self.inflows:
                self.inflows[store], self.tallies[pool.medium][pool.name("received")] = courses.stored(store), store

    def _add_field(self, store: Store, medium: AgentType) -> None:
        assert medium.scope.geography
        self.fields[store] = hop_rate(medium, store.species)
        if medium.scope.geography.sites.directed:
            with medium.blame("diffusion", store.species):
                raise ModelError("On a directed network only a discrete species can diffuse. Use `mode: gillespie`.")

    def stores_of(self, medium: str) -> dict[str, Store]:
        """By the name of its tally."""
        return {name: store for name, store in self.tallies[medium].items() if store.medium == medium}

    def add_inflows(self, processes: Mapping[str, Processes]) -> None:
        for medium, own in processes.items():
            for tally, store in self.stores_of(medium).items():
                own.drift[store.species] = own.drift.get(store.species, ZERO) + self.inflows[store]
                own.drift[tally] = self.inflows[store]

    def balanced(self, agent_type: str, x: Expr) -> Expr:
        """As records show it, so that the amounts in cells and media add up."""
        amounts = {
            species: _WITH_OWED(index, sym(SITE), sym(species))
            for index, (medium, species) in enumerate(self.inflows)
            if medium == agent_type
        }
        return substitution(amounts)(x) if amounts else x
