"""Finds the term by which a model dilutes a species. It is known by what it comes to, whatever it is called."""

import math
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

from sbmlabm.expressions.tree import ZERO, Expr, Rewriter, num, replace_parts, substitute, substitution, sym, walk
from sbmlabm.sbml.equations import Equations
from sbmlabm.sbml.mathml import Translator
from sbmlabm.sbml.names import VALUE, value_of
from sbmlabm.sbml.nodes import Node, formula, inlined, names_in, parts, putting_in, rewritten

_SCALES = (1.0, 0.013, 170.0)  # of the points at which formulas are compared
_DEEPEST_RULE, _MOST_NODES = 4, 300  # how far a law is written out in search of the term
_FEWEST_ALIKE = 3


def _points(constants: Mapping[str, float]) -> list[Rewriter]:
    """Each puts in these constants, and for all other symbols numbers with nothing special about them."""

    def at(scale: float) -> Rewriter:
        def value(x: Expr) -> Expr | None:
            if x.op != "sym":
                return None
            return num(constants.get(x.value, scale * (1 + zlib.crc32(f"{x.value}{scale}".encode()) / 2**32)))

        return Rewriter(value)

    return list(map(at, _SCALES))


def cancels(a: Expr, b: Expr, constants: Mapping[str, float]) -> bool:
    """Whether two formulas are not zero, and add up to zero whatever the symbols that are not given may be."""
    values = [[x.value if x.op == "num" else math.nan for x in (at(a), at(b))] for at in _points(constants)]
    return any(x for x, _ in values) and all(math.isclose(x, -y, rel_tol=1e-7) for x, y in values)


class Term(NamedTuple):
    reaction: str
    rest: Node  # the rate law without it
    change: float  # of the species, by the reaction
    relies_on: list[str]  # the constants whose values make it equal to the dilution


def _zeroed(law: Node, place: int) -> Node:
    """With 0 for the node that comes at this place in a rewriting."""
    places = count()
    return rewritten(law, lambda _: formula("0") if next(places) == place else None)


class DilutionTerms:
    """`rate` is the relative rate of growth, and `constants` the values that the model's constants will have."""

    def __init__(self, model: Any, equations: Equations, rate: Expr, constants: Mapping[str, float]) -> None:
        self._model, self._equations, self._rate, self._constants = model, equations, rate, constants
        self._translate = Translator(model)
        self._resolve = substitution({VALUE + name: x for name, x in equations.readings.items()})
        self._rules = {x.getVariable(): x.getMath() for x in model.getListOfRules() if x.isAssignment()}

    def _rests(self, law: Node, local: Collection[str]) -> Iterator[Node]:
        """The law without each of its parts, and then without each part of the rules that it reads."""
        for _ in range(_DEEPEST_RULE):
            law = inlined(self._model, law)
            if (size := len(list(parts(law)))) > _MOST_NODES:
                return
            yield from (_zeroed(law, place) for place in reversed(range(size)))
            rules = {x: self._rules[x] for x in names_in(law) - set(local) if self._rules.get(x) is not None}
            if not (rules := {x: rule for x, rule in rules.items() if names_in(rule).isdisjoint(local)}):
                return
            law = rewritten(law, putting_in(rules))

    def _terms(self, species: str, reactions: Collection[str]) -> Iterator[tuple[Term, Expr]]:
        """All that could be taken out, each with what it does to the amount."""
        for name in reactions:
            reaction = self._equations.reactions[name]
            if list(reaction.changes) != [species]:
                continue
            change = substitute(reaction.changes[species], {x: num(value) for x, value in self._constants.items()})
            law = self._model.getReaction(name).getKineticLaw()
            if change.op == "num" and law.isSetMath():
                local = {x.getId(): value_of(f"{name}.{x.getId()}") for x in law.getListOfLocalParameters()}
                for rest in self._rests(law.getMath(), local):
                    taken = reaction.rate - self._resolve(self._translate(rest, local))
                    yield Term(name, rest, change.value, []), reaction.changes[species] * taken

    def find(self, species: str, reactions: Collection[str]) -> Term | None:
        """In one of these reactions. Of several, the one that relies on the fewest constants."""
        dilution, constants, found = self._rate * self._equations.readings[f"{species}.amount"], self._constants, []
        for term, effect in self._terms(species, reactions):
            if cancels(dilution, effect, {}):
                return term
            if cancels(dilution, effect, constants):
                read = sorted((dilution.symbols | effect.symbols) & constants.keys())
                needed = [x for x in read if not cancels(dilution, effect, {**constants, x: 1.7 * constants[x] or 1})]
                found.append(term._replace(relies_on=needed))
        return min(found, key=lambda term: len(term.relies_on), default=None)


def losses_in(equations: Equations) -> Callable[[str], list[Expr]]:
    """What each part of a rate rule, or of a reaction that changes nothing else, does to a stored variable."""
    rates = defaultdict(list)
    for reaction in (x for x in equations.reactions.values() if len(x.changes) == 1):
        ((name, change),) = reaction.changes.items()
        rates[name].append(change * reaction.rate)
    for name, rule in equations.rate_rules.items():
        rates[name].append(rule)
    return lambda name: [x - replace_parts(x, {y: ZERO}) for x in rates[name] for y in list(walk(x))[-_MOST_NODES:]]


def common_loss(equations: Equations, names: Sequence[str]) -> Expr | None:
    """A relative rate at which all of these variables are lost, as dilution would have it. Few may agree by chance."""
    if len(names) < _FEWEST_ALIKE:
        return None
    at, losses = _points({})[0], losses_in(equations)
    rates = {x: at(x).value for x in (-loss / sym(names[0]) for loss in losses(names[0])) if at(x).op == "num"}
    for name in names[1:]:
        own = [x.value for loss in losses(name) if (x := at(-loss / sym(name))).op == "num"]
        rates = {x: rate for x, rate in rates.items() if rate > 0 and any(math.isclose(rate, y) for y in own)}
        if not rates:
            return None
    return max(rates, key=rates.__getitem__)  # the others are parts of it
