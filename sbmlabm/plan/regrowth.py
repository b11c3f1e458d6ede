"""Which variable feeds which, and which can grow in proportion to themselves, alone or in a cycle."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from sbmlabm.expressions.tree import Expr
from sbmlabm.plan.terms import Term, Terms

Graph = Mapping[str, Collection[str]]


def reachable(graph: Graph, names: Collection[str]) -> set[str]:
    found, fresh = set(names), list(names)
    while fresh:
        new = [name for name in graph[fresh.pop()] if name not in found]
        found.update(new)
        fresh += new
    return found


def _reversed(graph: Graph) -> Graph:
    reverse: dict[str, list[str]] = {name: [] for name in graph}
    for name, targets in graph.items():
        for target in targets:
            reverse[target].append(name)
    return reverse


def cycles_of(graph: Graph) -> list[list[str]]:
    """The strongly connected components, each after those that it has edges to (Kosaraju's method)."""
    reverse = _reversed(graph)
    finished, seen, stack = [], set(), [(name, False) for name in graph]
    while stack:
        name, done = stack.pop()
        if done:
            finished.append(name)
        elif name not in seen:
            seen.add(name)
            stack += [(name, True), *((other, False) for other in reverse[name])]
    components = []
    for name in reversed(finished):
        if name in seen:
            seen.remove(name)
            components.append(members := [name])
            for member in members:
                new = [other for other in graph[member] if other in seen]
                seen.difference_update(new)
                members += new
    return components


def _process(term: Term) -> frozenset[tuple[Expr, int]]:
    """What the terms that one reaction gives to different variables have in common."""
    return frozenset(Counter(term.factors).items())


class Feeding:
    """Each term of an inflow is put down to one variable that it needs: its feeder."""

    def __init__(self, terms: Terms) -> None:
        self._terms = terms
        needs = {name: sorted({x for term in inflow for x in term.needs}) for name, inflow in terms.inflow.items()}
        self._cycle = {name: index for index, members in enumerate(cycles_of(needs)) for name in members}
        self.supplied = {name for name, inflow in terms.inflow.items() if any(not term.needs for term in inflow)}
        self._used_up = {name: set(map(_process, filter(terms.subtracts, own))) for name, own in terms.own.items()}
        self._inflow = {name: self._choose_feeders(name) for name in terms.drift}
        self.feeders = {name: sorted({feeder for feeder, _ in fed}) for name, fed in self._inflow.items()}
        self.fed, self.cycles = _reversed(self.feeders), cycles_of(self.feeders)

    def _choose_feeders(self, name: str) -> list[tuple[str, Term]]:
        """Prefers what dies out together with the variable, as the infected do in `S * I`, to what is left."""
        inflow = self._terms.inflow[name]
        counts = Counter(source for term in inflow for source in term.needs)

        def merit(source: str, term: Term) -> tuple[bool, bool, int, bool, str]:
            catalyses = _process(term) not in self._used_up[source]
            return (
                source not in self.supplied,
                self._cycle[source] == self._cycle[name],
                counts[source],
                catalyses,
                source,
            )

        return [(max(merit(source, term) for source in term.needs)[-1], term) for term in inflow if term.needs]

    def regrowing(self) -> list[str]:
        return [name for members in self.cycles if self._gains(set(members)) for name in members]

    def _gains(self, members: Collection[str]) -> bool:
        """Whether some process that a member drives makes more of the members than it uses up."""
        terms, net = self._terms, defaultdict[frozenset[tuple[Expr, int]], float](float)
        for name in sorted(members):
            for term in terms.own[name]:
                # The variable's own sign says nothing of whether it grows.
                rate = term._replace(factors=tuple(x for x in term.factors if x.symbols != {name} or x.args))
                net[_process(term)] += term.coefficient if terms.subtracts(rate) else abs(term.coefficient)
            for feeder, term in self._inflow[name]:
                net[_process(term)] += abs(term.coefficient) * (1 - 1e-9) if feeder in members else 0.0
        return any(gain > 0 for gain in net.values())
