"""How agents learn of their surroundings: which local aggregates are kept by site, and which are stored in agents.

A rate that is bounded site by site reads them there. A condition, an input or any other rate reads a variable of its
agent, which a hidden rule rewrites whenever the aggregate changes. Kernels and records read the present values.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sbmlabm.errors import ModelError
from sbmlabm.expressions.steps import read_smoothly
from sbmlabm.expressions.tree import (
    ONE,
    ZERO,
    Expr,
    num,
    replace_parts,
    substitute,
    sym,
    symbols_of,
    walk,
)
from sbmlabm.plan.courses import HANDED, Courses, names_of
from sbmlabm.plan.fields import Media
from sbmlabm.plan.geography import Geography, Total, is_total
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.local_channels import can_bound_by_site
from sbmlabm.plan.motion import Motion
from sbmlabm.plan.pools import Pools
from sbmlabm.plan.symbols import AROUND, NOW, SITE, as_member, member_and_variable, of_member
from sbmlabm.plan.tissue import Tissue, moving_input
from sbmlabm.plan.type_plans import TypePlan
from sbmlabm.plan.types import AgentType
from sbmlabm.plan.upkeep import Upkeep


@dataclass
class Residents:
    """What sites and hidden variables keep of one type."""

    is_indexed: bool = False
    terms: dict[Expr, Expr] = field(default_factory=dict)  # that sites add up: as written, and in bare variables
    memories: dict[str, Expr] = field(default_factory=dict)  # the last values of those that change along a path
    stored: dict[str, Expr] = field(default_factory=dict)
    refresh: Interaction | None = None
    courses: list[int] = field(default_factory=list)
    following: Interaction | None = None  # hands an agent its new courses


class Surroundings:
    """Rewrites the rules' triggers, and adds the hidden rules to the list."""

    def __init__(
        self,
        geography: Geography,
        courses: Courses,
        pools: Pools,
        types: Mapping[str, AgentType],
        rules: list[Interaction],
    ) -> None:
        self.courses, self.media, self._pools = courses, Media(pools, courses, types), pools
        self.geography, self._types, self._rules = geography, types, rules
        self.residents = {name: Residents() for name in types}
        self._followed_in: dict[Total, Callable[[], Any]] = {}  # with where to put the blame
        for name, agent_type in types.items():
            inflows = [self.media.inflows[store] for store in self.media.stores_of(name).values()]
            self.residents[name].courses = courses.read_in(symbols_of([*agent_type.readings.values(), *inflows]))
            for x in agent_type.readings.values():
                self.residents[name].stored |= {
                    y: geography.stored[y] for y in sorted(x.symbols) if y in geography.stored
                }
            for x in self.residents[name].stored.values():
                self._follow(x, lambda agent_type=agent_type: agent_type.blame("inputs"))  # type: ignore[misc]
        for rule in rules:
            self._place_reads(rule)
        for total, blame in self._followed_in.items():
            with blame():
                self._keep(total)
        for name, own in self.residents.items():
            if own.memories:
                rules.append(Upkeep(len(rules), types[name], own.memories, when_changed=True))
            if own.stored:
                own.refresh = Upkeep(len(rules), types[name], own.stored, when_changed=False)
                rules.append(own.refresh)
            if own.courses:
                own.following = Upkeep(len(rules), types[name], self._handed(name), when_changed=False)
                rules.append(own.following)

    def _handed(self, name: str) -> dict[str, Expr]:
        """A medium's amounts include what it was owed, and tallies start anew."""
        names = [*names_of(self.residents[name].courses), *(x.species for x in self.media.stores_of(name).values())]
        return {x: HANDED(index) for index, x in enumerate(names)} | dict.fromkeys(self.media.tallies[name], ZERO)

    def term_of(self, total: Total) -> Expr:
        """In the bare variables of its type."""
        name = total.type or ""
        return self._types[name].scope.local_term(name, total.term)

    def _follow(self, x: Expr, blame: Callable[[], Any]) -> None:
        if is_total(x) and self.geography.total_in(x).term is not ONE:
            self._followed_in.setdefault(self.geography.total_in(x), blame)

    def _keep(self, total: Total) -> None:
        own, term = self.residents[total.type or ""], self.term_of(total)
        if total.term not in own.terms:
            own.terms[total.term] = term
            if not self._holds_still(total):
                own.memories[f"@term:{len(own.memories)}"] = term

    def _holds_still(self, total: Total) -> bool:
        """Between firings."""
        return self.term_of(total).symbols.isdisjoint({NOW, *self._types[total.type or ""].changing})

    def is_gathered(self, total: Total) -> bool:
        """Whether it is added up from the agents when it is read."""
        return total.term is not ONE and not total.is_followed and not self._holds_still(total)

    def _place_reads(self, rule: Interaction) -> None:
        if rule.spec.where:
            self._use_where(rule)
        if (
            any(map(callable, (rule.spec.rate, rule.spec.sampler.bound)))
            and "vacancies" in rule.asked_for
            and self.geography.exclusive
        ):
            for member in rule.inputs:  # so that a change is a write, after which the function is asked again
                self._stored(rule, self.geography.total(Total(None, ONE, True), of_member(member.index, SITE)))
        self._follow_courses(rule)
        triggers = [x for x in (rule.rate, rule.bound, rule.when) if x is not None]
        reads = {x: self.geography.followed(x) for x in walk(*triggers) if is_total(x)}
        for x in reads.values():
            self._follow(x, lambda: rule.blame("rate" if rule.when is None else "when"))
        rule.reads_surroundings |= bool(reads)
        at_first = {
            x: sym(self.geography.name_for(AROUND, y)) for x, y in reads.items() if x.args[1] is of_member(0, SITE)
        }
        if rule.rate is not None and (rule.spec.where or (at_first and len(rule.inputs) == 1)):
            rule.is_local = can_bound_by_site(rule, replace_parts(rule.rate, at_first))
        parts = {x: at_first[x] if rule.is_local and x in at_first else self._stored(rule, y) for x, y in reads.items()}
        rule.around = {parts[x].value: reads[x] for x in at_first if rule.is_local}
        rule.rate, rule.bound, rule.when = (
            x if x is None else replace_parts(x, parts) for x in (rule.rate, rule.bound, rule.when)
        )

    def _follow_courses(self, rule: Interaction) -> None:
        """A trigger reads a sum that moves from the course that its input stores."""
        parts = {}
        for x in filter(self.courses.moves, walk(*(x for x in (rule.rate, rule.bound, rule.when) if x is not None))):
            index = member_and_variable(x.args[1].value)[0] or 0
            course = self.courses.as_stored(x.value(x.args[0], sym(SITE)))
            own = self.residents[rule.inputs[index].type.name]
            own.courses = sorted({*own.courses, *self.courses.read_in(course.symbols)})
            parts[x] = as_member(index, course)
        rule.reads_surroundings = bool(parts)
        rule.rate, rule.bound, rule.when = (
            x if x is None else replace_parts(x, parts) for x in (rule.rate, rule.bound, rule.when)
        )

    def _stored(self, rule: Interaction, x: Expr) -> Expr:
        """The variable of an input that holds this aggregate around it."""
        index = member_and_variable(x.args[1].value)[0] or 0
        name = self.geography.as_stored(x.value(x.args[0], sym(SITE))).value
        self.residents[rule.inputs[index].type.name].stored[name] = self.geography.stored[name]
        return of_member(index, name)

    def _use_where(self, rule: Interaction) -> None:
        """Puts in what `where` says of the inputs' sites."""
        geography, (first, *others) = self.geography, (of_member(member.index, SITE) for member in rule.inputs)
        with rule.blame("where"):
            if rule.spec.where == "near":
                geography.require_neighbours("`where: near`")
            elif len(alone := [m.name for m in rule.inputs if m.type.name in geography.exclusive]) > 1:
                raise ModelError(
                    f"{alone[0]!r} and {alone[1]!r} are exclusive, so they are never at one site. Use `near`."
                )
        if rule.rate is None:
            return
        if rule.spec.where == "here":
            rule.rate = substitute(rule.rate, {x.value: first for x in others})
            return
        known = (
            {} if geography.sites.directed else {geography.weight(x, first): geography.weight(first, x) for x in others}
        )
        rule.rate = replace_parts(rule.rate, known)
        known = {} if geography.is_weighted else {geography.weight(first, x): ONE for x in others}
        for x in others if geography.sites.shape else ():
            known |= dict.fromkeys(
                (geography.distance(first, x), geography.distance(x, first)), num(geography.sites.spacing)
            )
        rule.rate = replace_parts(rule.rate, known)

    def finish(self, type_plans: Mapping[str, TypePlan], share: Callable[[str, Expr], Expr]) -> None:
        """Comes once every formula is resolved."""
        for total, blame in self._followed_in.items():
            with blame():
                _refuse_moving(total, self.term_of(total), type_plans[total.type or ""].motion)
        self.tissue = Tissue(
            self.courses,
            self.media,
            {name: type_plan.motion for name, type_plan in type_plans.items()},
            {name: own.courses for name, own in self.residents.items()},
            lambda total: share(total.type or "", self.term_of(total)),
        )
        for rule in self._rules:
            self._offer_to_functions(rule)
            if rule.when is not None:
                with rule.blame("when"):
                    self.tissue.refuse_sampled([member_and_variable(name)[1] for name in rule.when.symbols])
        for total in self.geography.totals:
            if total.term is not ONE and not self.is_gathered(total):
                self._keep(total)
        for name in self._looked_for():
            self.residents[name].is_indexed = True
        for name, own in self.residents.items():
            type_plans[name].hidden += [*own.memories, *own.stored, *(names_of(own.courses) if own.courses else ())]
            type_plans[name].always_tracked |= bool(own.terms)  # renewing an agent is what tells its site
            type_plans[name].read_ahead |= name in self.tissue.layers

    def _offer_to_functions(self, rule: Interaction) -> None:
        """What a Python function reads shows only while it runs, so all that it can ask for is kept."""
        totals = [Total(name, ONE, is_near) for name in self._types for is_near in (False, True)] * (
            "count" in rule.asked_for
        )
        totals += [Total(None, ONE, True)] * bool(
            self.geography.exclusive and {"vacancies", "random_vacancy"} & rule.asked_for
        )
        for total in totals:
            self.geography.total(total, ZERO)

    def _looked_for(self) -> Iterator[str]:
        yield from self.geography.exclusive
        yield from (*self.tissue.layers, *sorted(self._pools.at_sites))
        yield from (total.type for total in self.geography.totals if total.type)
        yield from (name for name, own in self.residents.items() if own.stored)
        yield from (m.type.name for rule in self._rules if rule.spec.where or rule.is_local for m in rule.inputs)

    @property
    def has_index(self) -> bool:
        """Whether anything depends on who else is at a site."""
        return any(own.is_indexed for own in self.residents.values())

    def terms_over(self, name: str) -> Sequence[Expr]:
        return [self.term_of(total) for total in self.geography.totals if total.type == name and total.term is not ONE]


def _refuse_moving(total: Total, term: Expr, motion: Motion) -> None:
    if not motion.moving.isdisjoint(read_smoothly(term)):
        raise moving_input(total.type or "")
