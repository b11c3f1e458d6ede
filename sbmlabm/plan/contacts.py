"""How agents in continuous space learn who is near, and which of them a grid has to keep for that.

A rate reads a local aggregate as it is, and is bounded by a range that the scheduler keeps. A condition, an input or a
rate with a declared bound reads a variable of its agent, which a hidden rule rewrites whenever the aggregate changes.
If that changes continuously, the agent stores the coefficients of its course.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial

from sbmlabm.errors import ModelError
from sbmlabm.expressions.steps import read_smoothly
from sbmlabm.expressions.tree import ONE, TIME, Expr, apply, replace_parts, sym, symbols_of, walk
from sbmlabm.plan.continuum import Continuum, NearTotal, Use, is_near_total
from sbmlabm.plan.courses import SINCE
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.kernels import InputNames
from sbmlabm.plan.local_channels import can_bound_by_site
from sbmlabm.plan.symbols import (
    DISTANCE,
    NOW,
    RANGE,
    STORED,
    as_member,
    member_and_variable,
    members_in,
    of_member,
)
from sbmlabm.plan.type_plans import TypePlan
from sbmlabm.plan.types import AgentType
from sbmlabm.plan.upkeep import Upkeep

Blame = Callable[[], AbstractContextManager[None]]


@dataclass
class Inhabitants:
    """What triggers need to know of one type."""

    ranges: dict[str, NearTotal] = field(default_factory=dict)  # that its rates read, by their names
    stored: dict[str, NearTotal] = field(default_factory=dict)
    terms: dict[NearTotal, Expr] = field(default_factory=dict)  # that it adds to those of others, in bare variables
    memories: dict[str, Expr] = field(default_factory=dict)  # the last values of stored terms that change on a path
    partners: list[str] = field(default_factory=list)  # the types that its enclosures are compared with
    is_scanned: bool = False  # one by one, and not only by a channel of pairs
    is_listed: bool = False
    refresh: Interaction | None = None

    @property
    def courses(self) -> list[NearTotal]:
        """The terms that it shows as such."""
        return [total for total in self.terms if total.use is Use.COURSE and not total.power]

    @property
    def follows_courses(self) -> bool:
        return any(total.use is Use.COURSE for total in self.stored.values())


def distances_in(rule: Interaction) -> list[Expr]:
    """From the first input of a rule with `where` to the others, both ways round."""
    assert rule.scope.continuum
    first, *others = (InputNames(rule.members).whereabouts(member.name).position for member in rule.inputs)
    return [rule.scope.continuum.distance(*ends) for other in others for ends in ((first, other), (other, first))]


def within_reach(rule: Interaction, x: Expr) -> Expr:
    """A formula of the rule's inputs that makes sense also for those that are only about to be near."""
    assert rule.scope.continuum
    reach = rule.scope.continuum.reach
    return replace_parts(x, {y: apply("min", reach, y) for y in distances_in(rule)}) if rule.spec.where else x


class Contacts:
    """Rewrites the rules' triggers, and adds the hidden rules to the list."""

    def __init__(self, continuum: Continuum, types: Mapping[str, AgentType], rules: list[Interaction]) -> None:
        self.continuum, self._types, self._rules = continuum, types, rules
        self.inhabitants = {name: Inhabitants() for name, agent_type in types.items() if agent_type.position}
        self._type_plans: Mapping[str, TypePlan] = {}
        self._stored_in: dict[tuple[str, NearTotal], Blame] = {}  # by the reader's type
        self._refuse_lacking_positions()
        for name, agent_type in types.items():
            for variable in sorted(symbols_of(agent_type.inputs.values()) & continuum.stored.keys()):
                self._store(name, variable, partial(agent_type.blame, "inputs"))
        for rule in rules:
            self._place_reads(rule)
        for name, own in self.inhabitants.items():
            if own.memories:
                rules.append(Upkeep(len(rules), types[name], own.memories, when_changed=True))
            if own.stored:
                own.refresh = Upkeep(len(rules), types[name], self.stored_values(name), when_changed=False)
                rules.append(own.refresh)

    def _refuse_lacking_positions(self) -> None:
        spec = next(iter(self._types.values())).scope.spec
        with spec.blame("space", "position"):
            if not self.inhabitants:
                raise ModelError(f"No type has an id or a trait {self.continuum.axes[0]!r}, so none is in the space.")
        for agent_type in self._types.values():
            with agent_type.blame("inputs"):
                if any(name.startswith(STORED) for name in symbols_of(agent_type.unfolded)):
                    raise ModelError("The position reads a local aggregate, which depends on it in turn.")

    def stored_values(self, name: str) -> dict[str, Expr]:
        own, around = self.inhabitants[name], self._types[name].whereabouts()
        values = {variable: self.continuum.total(x, around) for variable, x in own.stored.items()}
        return values | ({SINCE: TIME} if own.follows_courses else {})

    def term_of(self, total: NearTotal) -> Expr:
        return self._types[total.type].scope.local_term(total.type, total.term)

    def _link(self, one: str, other: str, is_scanned: bool = True) -> None:
        for name, partner in ((one, other), (other, one)):
            self._types[name].whereabouts()
            own = self.inhabitants[name]
            own.partners += [partner] * (partner not in own.partners)
            own.is_scanned |= is_scanned

    def _add_source(self, reader: str, total: NearTotal) -> None:
        self._link(reader, total.type)
        source = self.inhabitants[total.type]
        if total.term is not ONE and total not in source.terms:
            term = source.terms[total] = self.term_of(total)
            if total.use is Use.STORED and not term.symbols.isdisjoint({NOW, *self._types[total.type].changing}):
                source.memories[f"@term:{len(source.memories)}"] = term

    def _store(self, reader: str, variable: str, blame: Blame) -> None:
        total = self.continuum.stored[variable]
        with blame():
            self._add_source(reader, total)
        self.inhabitants[reader].stored[variable] = total
        self._types[reader].has_crossings = self._types[total.type].has_crossings = True
        self._types[reader].as_it_is(sym(variable))  # a Python kernel may read it
        self._stored_in.setdefault((reader, total), blame)

    def _stand_in(self, rule: Interaction, x: Expr, use: Use, *path: str) -> Expr:
        """What a trigger has in place of a total: a variable of the input that it is around, or else a range."""
        index = member_and_variable(x.args[1].value)[0] or 0
        reader = rule.inputs[index].type.name
        if use is Use.STORED:
            rule.reads_surroundings = True
            stored = self.continuum.as_stored(x)
            for variable in sorted(stored.symbols & self.continuum.stored.keys()):
                self._store(reader, variable, partial(rule.blame, *path))
            return as_member(index, stored)
        x = self.continuum.used_as(use, x)
        name, total = self.continuum.name_for(RANGE, x), self.continuum.total_in(x)
        with rule.blame(*path):
            self._add_source(reader, total)
        self.inhabitants[reader].ranges[name], rule.ranged[of_member(index, name).value] = total, x
        return of_member(index, name)

    def _with_stand_ins(self, rule: Interaction, x: Expr | None, use: Use, *path: str) -> Expr | None:
        if x is None or use is Use.PRESENT:
            return x
        return replace_parts(x, {y: self._stand_in(rule, y, use, *path) for y in walk(x) if is_near_total(y)})

    def _place_reads(self, rule: Interaction) -> None:
        bound = rule.spec.sampler.bound
        use = Use.RATE if bound == "auto" else Use.PRESENT if rule.bound is not None or callable(bound) else Use.STORED
        rule.rate = self._with_stand_ins(rule, rule.rate, use, "rate")
        rule.bound = self._with_stand_ins(rule, rule.bound, Use.STORED, "sampler", "bound")
        rule.when = self._with_stand_ins(rule, rule.when, Use.STORED, "when")
        if rule.spec.where:
            with rule.blame("where"):
                self._use_where(rule)

    def _use_where(self, rule: Interaction) -> None:
        self.continuum.require_reach("`where: near`")
        distances, (first, *others) = distances_in(rule), (member.type.name for member in rule.inputs)
        if rule.spec.rate is None:
            return
        if rule.rate is not None and len(others) == 1:
            rate = replace_parts(rule.rate, dict.fromkeys(distances, sym(DISTANCE)))
            if can_bound_by_site(rule, rate):
                rule.rate, rule.is_local = rate, True
                self._link(first, others[0], is_scanned=False)
                return
        rule.rate, rule.bound = (x if x is None else within_reach(rule, x) for x in (rule.rate, rule.bound))
        for other in others:
            self._link(first, other)
            self.inhabitants[first].is_listed = self.inhabitants[other].is_listed = True

    def watched(self, name: str) -> list[Expr]:
        """What the scheduler follows along the paths of a type."""
        own = self.inhabitants.get(name)
        return [*self._types[name].unfolded, *(own.terms.values() if own else ())]

    def read_of(self, name: str) -> list[Expr]:
        """That, and what it adds up when it is asked."""
        summed = [x for x in self.continuum.totals if x.type == name and x.term is not ONE]
        return [*self.watched(name), *map(self.term_of, summed)]

    def changes(self, name: str, formulas: list[Expr]) -> bool:
        """Whether these formulas of a type do between firings."""
        motion = self._type_plans[name].motion
        return not motion.is_steady(formulas) or motion.follows_path(symbols_of(formulas))

    def moves(self, name: str) -> bool:
        return self.changes(name, self._types[name].unfolded)

    @property
    def live(self) -> list[str]:
        """The types whose enclosures triggers depend on."""
        return [name for name, own in self.inhabitants.items() if own.partners]

    @property
    def quiet(self) -> list[str]:
        """Those that a kernel, a record or the drawing of partners may ask for."""
        drawn = [m.type.name for x in self._rules if x.spec.where and x.spec.rate is None for m in x.inputs]
        asked = {*drawn, *(total.type for total in self.continuum.totals if total.use is Use.PRESENT)}
        return [name for name in self.inhabitants if name in asked]

    @property
    def has_grids(self) -> bool:
        return bool(self.live or self.quiet)

    @property
    def are_felt(self) -> bool:
        """Whether what happens to an agent depends on who is near it. What is only recorded does not count."""
        formulas = [x for rule in self._rules for x in (*rule.trigger_formulas(), *rule.effect_formulas())]
        return bool(self.live) or any(map(is_near_total, walk(*formulas)))

    def finish(self, type_plans: Mapping[str, TypePlan]) -> None:
        """Comes once every formula is resolved."""
        self._type_plans = type_plans
        if any("count" in rule.asked_for for rule in self._rules) and self.continuum.reach:
            for name in self.inhabitants:  # what a Python function reads shows only while it runs
                self.continuum.total(NearTotal(name, ONE), self._types[name].whereabouts())
        for (reader, total), blame in self._stored_in.items():
            with blame():
                self._refuse_unfollowable(reader, total)
        for rule in self._rules:
            if rule.spec.sampler.method == "gillespie" and (moving := next(self._unsteady_in(rule), None)):
                with rule.blame("sampler"):
                    raise ModelError(
                        "The method `gillespie` needs a rate that is constant between jumps, and this one changes as "
                        f"each {moving} moves or changes. Leave `sampler` out."
                    )
        for name, own in self.inhabitants.items():
            type_plan = type_plans[name]
            type_plan.hidden += [*own.memories, *own.stored, *[SINCE] * own.follows_courses]
            type_plan.always_tracked |= bool(own.ranges)
            is_asked = name in (*self.live, *self.quiet)
            type_plan.read_ahead |= is_asked and type_plan.motion.follows_path(symbols_of(self.watched(name)))

    def _unsteady_in(self, rule: Interaction) -> Iterator[str]:
        totals = list(map(self.continuum.total_in, rule.ranged.values()))
        read = [*(m.type.name for m in rule.inputs if rule.spec.where or rule.ranged), *(x.type for x in totals)]
        for name in (name for name in read if name in self.inhabitants):
            terms = [term for total, term in self.inhabitants[name].terms.items() if total in totals]
            if not self._type_plans[name].motion.is_steady([*self._types[name].unfolded, *terms]):
                yield name

    def moving_in(self, rule: Interaction, x: Expr) -> Iterator[str]:
        """The types whose motion changes this distance or local count between the jumps of the rule's inputs."""
        for index in sorted(members_in(x)):
            agent_type = rule.inputs[index].type
            if not self._type_plans[agent_type.name].motion.is_steady(agent_type.unfolded):
                yield agent_type.name
        yield from filter(self.moves, (self.continuum.total_in(y).type for y in walk(x) if is_near_total(y)))

    def _refuse_unfollowable(self, reader: str, total: NearTotal) -> None:
        for name in (reader, total.type):
            motion = self._type_plans[name].motion
            if not symbols_of(self._types[name].unfolded).isdisjoint(motion.rough):
                raise ModelError(
                    f"A local aggregate cannot be followed here while `noise`, `langevin` or `adaptive` moves each "
                    f"{name}, since a rough path crosses the reach endlessly often. Read it in a `rate`, which can "
                    "be a high one, or in a kernel."
                )
        term, motion = self.inhabitants[total.type].terms.get(total, ONE), self._type_plans[total.type].motion
        if SINCE in term.symbols or (total.use is Use.STORED and not motion.moving.isdisjoint(read_smoothly(term))):
            raise ModelError(
                f"A local aggregate reads an input of {total.type} that changes continuously. "
                "Sum the value that it comes from instead."
            )
        if total.use is Use.COURSE and (rough := sorted(term.symbols & motion.rough)):
            raise ModelError(
                f"A local sum cannot follow {total.type}.{rough[0]} here while `noise`, `langevin` or `adaptive` moves "
                "it. Read it in a `rate`, or sum a comparison with it."
            )
