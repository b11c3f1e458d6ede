"""What the absolute tolerances of a type's variables are shares of.

By default that is `Scale.least`, which is too coarse for a variable that still matters when it is far smaller. Its
tolerance shrinks with it, but no faster than what feeds it does, and no further than to `Scale.depth` of that size.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from sbmlabm.expressions.functions import COMPARISONS
from sbmlabm.expressions.intervals import Signs
from sbmlabm.expressions.tree import ZERO, Expr, walk
from sbmlabm.plan.regrowth import Feeding, reachable
from sbmlabm.plan.sizes import Given, Magnitudes, Sizes, is_size
from sbmlabm.plan.terms import Terms
from sbmlabm.plan.types import AgentType, State
from sbmlabm.sbml.equations import Variable

_UNSURE = 1e-9  # the depth of a variable whose size may be far less than the plan can tell
_PLAIN = ("num", "sym", "add", "mul", "div", "pow")  # operators whose value at typical sizes is itself typical
_WELL_ABOVE_TOLERANCE = 1e3  # a threshold this much below a variable's size needs no finer tolerance


class Scale(NamedTuple):
    typical: float  # the least size that it is given, or else the level that its inflow would fill it to
    least: float  # the lesser of those two
    most: float  # the most that it is given, or that its inflow could bring
    stated: float  # its initial size, or else its volume: what roadrunner multiplies an `atol` by
    depth: float = 1.0
    fed: float = 1.0  # the share of `least` that it is sure to have while its feeders have their typical sizes
    is_noisy: bool = False  # its inflow may be all rounding error


class Link(NamedTuple):
    fed: str
    feeder: str | None  # none for an inflow that never fades


class Scales(NamedTuple):
    sizes: dict[str, Scale]
    links: list[Link]  # in such an order that one pass reaches each variable from all that feed it, however indirectly
    nonnegative: Signs  # expects signs from the values that the model gives, and so proves nothing


def _sensitive_part(x: Expr) -> Expr | None:
    """The argument whose sign or relative error matters to an operator, however small it is."""
    if x.op in COMPARISONS:
        is_guard = ZERO in x.args and any(arg.op == "sym" for arg in x.args)
        return None if is_guard else x.args[0] - x.args[1]
    if x.op in ("log", "log10", "sqrt") or (x.op == "pow" and x.args[1].op == "num" and x.args[1].value < 1):
        return x.args[0]
    return x.args[1] if x.op == "div" else None


class _Analysis:
    def __init__(self, drift: Mapping[str, Expr], moving: Collection[str], given: Given) -> None:
        self.given, self.moving, self.terms = given, moving, Terms(drift, given.negative)
        self.sizes, self.feeding = Sizes(self.terms, given, moving), Feeding(self.terms)
        # An inflow with terms of both signs may be all rounding error, and so may whatever it feeds.
        self.cancelling = {
            name
            for name, inflow in self.terms.inflow.items()
            if not (all(map(self.terms.adds, inflow)) or all(map(self.terms.subtracts, inflow)))
        }
        self.noisy = reachable(self.feeding.fed, self.cancelling)
        self.unsure = reachable(self.feeding.fed, set(filter(self._is_unsure, drift)))

    def _is_unsure(self, name: str) -> bool:
        """Whether its size rests on a guess, or on something that differs between agents or runs."""
        factors = [x for term in self.terms.inflow[name] for x in term.factors]
        return (
            name in self.sizes.guessed
            or name in self.given.varying
            or not is_size(self.sizes.values[name])
            or not self.terms.drift[name].symbols <= self.terms.drift.keys()
            or any(x.op not in _PLAIN for x in walk(*factors))
        )

    def scale(self, name: str, agent_type: AgentType) -> Scale:
        variable, start, volume = agent_type.own.get(name, Variable("parameter")), self.given.start, math.nan
        if variable.compartment and not variable.stores_concentration:
            volume = Magnitudes(start, ())(agent_type.readings[variable.compartment])
        stated = next((abs(x) for x in (start.get(name, 0.0), volume) if is_size(x)), 1.0)
        found = list(filter(is_size, (self.sizes.given[name], self.sizes.filled[name]))) or [stated]
        depth = _UNSURE if name in self.unsure else 1.0
        most = max(*found, self.sizes.carried[name])
        is_noisy = name in self.noisy
        return Scale(found[0], min(found), most, stated, depth, 1.0 if is_noisy else depth, is_noisy)

    def depths(self, scales: Mapping[str, Scale], formulas: Iterable[Expr]) -> dict[str, float]:
        """None for what can regrow, and below each threshold that a variable is set against."""
        unsized = [name for name in scales if not is_size(self.sizes.values[name])]
        depths = dict.fromkeys(scales, 1.0) | dict.fromkeys([*self.feeding.regrowing(), *unsized], 0.0)
        typical = self.sizes.values | {name: scale.typical for name, scale in scales.items()}
        full, empty = Magnitudes(typical, self.moving), Magnitudes(typical | dict.fromkeys(scales, 0.0), self.moving)
        for x in walk(*formulas, leaf=lambda x: depths.keys().isdisjoint(x.symbols)):
            if (part := _sensitive_part(x)) is not None:
                share = _WELL_ABOVE_TOLERANCE * abs(empty(part)) / max(abs(full(part)), abs(empty(part)), 1e-300)
                for name in part.symbols & depths.keys():
                    depths[name] = min(depths[name], share * scales[name].typical / scales[name].least)
        # What feeds a variable has to be as accurate as that is.
        for members in reversed(self.feeding.cycles):
            depth = min(depths[name] for name in members)
            for feeder in (feeder for name in members for feeder in self.feeding.feeders[name]):
                depths[feeder] = min(depths[feeder], depth)
        return depths

    def links(self, solved: Collection[str], deep: Collection[str]) -> Iterator[Link]:
        """The members of a cycle all feed each other, so they meet in its first."""
        feeders, needed = self.feeding.feeders, reachable(self.feeding.feeders, deep)
        for cycle in self.feeding.cycles:
            members = [name for name in cycle if name in solved and name in needed]
            for name in members:
                own = [feeder for feeder in feeders[name] if feeder in solved]
                yield from (Link(members[0], feeder) for feeder in own if feeder != members[0])
                if name in self.cancelling and (name in self.feeding.supplied or own != feeders[name]):
                    yield Link(members[0], None)
            yield from (Link(name, members[0]) for name in members[1:])


def scales_of(
    agent_type: AgentType,
    drift: Mapping[str, Expr],
    solved: Collection[str],
    moving: Collection[str],
    later: Iterable[State],
    readers: Iterable[Expr],
) -> Scales:
    """`later` are values that replace the initial ones, and `readers` the other formulas that read the variables."""
    analysis = _Analysis(drift, moving, Given(agent_type, later))
    scales = {name: analysis.scale(name, agent_type) for name in drift}
    depths = analysis.depths(scales, [*drift.values(), *readers])
    sizes = {name: scales[name]._replace(depth=min(scales[name].depth, depths[name])) for name in solved}
    links = analysis.links(sizes, [name for name, scale in sizes.items() if scale.depth < 1])
    return Scales(sizes, list(dict.fromkeys(links)), analysis.terms.nonnegative)
