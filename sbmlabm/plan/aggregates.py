"""Sums and means over a type: their terms, which of those move, and the feedback that agents follow."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain

from sbmlabm.errors import ModelError
from sbmlabm.expressions.factors import largest_parts
from sbmlabm.expressions.hazards import write_out
from sbmlabm.expressions.tree import ONE, Expr, replace_parts, sym, symbols_of, walk
from sbmlabm.plan.continuum import is_near_total
from sbmlabm.plan.fates import Fate
from sbmlabm.plan.geography import is_total
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.motion import Motion
from sbmlabm.plan.scopes import Scope
from sbmlabm.plan.signals import is_from_others, is_signal
from sbmlabm.plan.switches import steps_in
from sbmlabm.plan.symbols import aggregates_in, member_and_variable
from sbmlabm.plan.types import AgentType


class _EachAgent:
    """Inside an aggregate, a type's name stands for each of its agents."""

    def __init__(self, agent_type: AgentType) -> None:
        self._type = agent_type

    def read(self, name: str) -> Expr | None:
        inner = name.partition(".")[2]
        if inner and inner not in self._type.readings:
            raise ModelError(self._type.lacks(inner))
        return self._type.mention(inner) if inner else None

    def known(self) -> Iterable[str]:
        return ()

    def hint(self, name: str) -> str:
        return f" Write `{self._type.name}.{name}`." if name in self._type.readings else ""


def resolve_terms(scope: Scope, types: Mapping[str, AgentType]) -> None:
    """Inputs name aggregates before every type is known. Later ones get their terms at once."""
    scope.each_agent = {name: _EachAgent(agent_type) for name, agent_type in types.items()}
    written = {symbol.value: aggregate for aggregate, symbol in scope.aggregates.items()}
    for agent_type in types.values():
        for key, value in zip(agent_type.spec.inputs, agent_type.inputs.values(), strict=True):
            with agent_type.blame("inputs", key):
                for name in sorted(aggregates_in(scope.feedbacks.true(value))):
                    scope.aggregate(written[name])
    for agent_type in types.values():
        for key, value in zip(agent_type.spec.inputs, agent_type.inputs.values(), strict=True):
            with agent_type.blame("inputs", key):
                _depth(scope, value)


def _depth(scope: Scope, x: Expr, within: Collection[str] = ()) -> int:
    """Through how many sums a formula reads feedback. A medium's signal counts as one."""
    depths = [int(any(map(is_signal, x.symbols)))]
    for name in x.symbols & scope.feedbacks.formulas.keys():
        if name in within:
            raise ModelError("The input is circular: what it sums over depends on it at the same instant.")
        terms = [scope.terms[inner] for inner in aggregates_in(scope.feedbacks.formulas[name])]
        depths.append(1 + max((_depth(scope, term, [*within, name]) for term in terms), default=0))
    return max(depths)


def terms_over(scope: Scope, agent_type: str) -> list[Expr]:
    summed = [x.value for aggregate, x in scope.aggregates.items() if aggregate.type == agent_type]
    return [scope.terms[name] for name in summed if name in scope.terms]


def _terms_behind(scope: Scope, formulas: Iterable[Expr | None]) -> tuple[list[Expr], list[Expr]]:
    """Of the sums that they read, also through inputs: those over a whole type, and the local ones."""
    read = [x for x in formulas if x is not None]
    names = {member_and_variable(name)[1] for name in symbols_of(read)}
    whole, local = [scope.terms[name] for name in names & scope.terms.keys()], []
    behind = [*whole, *(scope.feedbacks.formulas[name] for name in names & scope.feedbacks.formulas.keys())]
    if space := scope.geography or scope.continuum:
        totals = [space.total_in(x) for x in walk(*read) if is_total(x) or is_near_total(x)]
        stored = [space.stored[name] for name in names & space.stored.keys()]
        behind += [x for x in stored if isinstance(x, Expr)]
        totals += [x for x in stored if not isinstance(x, Expr)]
        local = [scope.local_term(x.type, x.term) for x in totals if x.type and x.term is not ONE]
    more_whole, more_local = _terms_behind(scope, behind) if behind else ([], [])
    return whole + more_whole, local + more_local


def sums_inputs(scope: Scope, formulas: Iterable[Expr | None]) -> bool:
    """Whether they read a sum, local or not, whose terms read what other agents give."""
    return any(map(is_from_others, symbols_of(chain(*_terms_behind(scope, formulas)))))


def refuse_unsettled(scope: Scope, motions: Iterable[Motion], rules: Iterable[Interaction]) -> None:
    """Local inputs are written agent by agent, so a local sum over them passes through values that it never has."""

    def refuse(reader: str, formulas: Iterable[Expr]) -> None:
        if any(map(is_from_others, symbols_of(_terms_behind(scope, formulas)[1]))):
            raise ModelError(
                f"{reader} cannot read a local sum over local inputs, since it would act on values that have not "
                f"settled. Read that in a `rate`, which can be a high one, or in a kernel."
            )

    for motion in motions:
        with motion.type.blame(*["inputs"] * bool(motion.type.inputs)):
            for event in motion.events.values():
                refuse(f"An event or a constraint of {motion.type.name}", event.formulas)
    for rule in rules:
        if rule.when is None or rule.owner is None or rule.implied or rule.is_population_condition:
            continue
        # One that surely removes its agent is tested again just before, and has nothing to remember.
        if rule.members[rule.owner].fate is not Fate.REMOVED or rule.probability not in (None, ONE) or rule.spec.where:
            with rule.blame("when"):
                refuse("A `when` that its agent can outlast", [rule.when])


@dataclass
class Totals:
    """The terms of one type. They read its `steps` as held values, each of which is watched along the path."""

    still: list[Expr] = field(default_factory=list)
    moving: list[Expr] = field(default_factory=list)
    rough: set[Expr] = field(default_factory=set)  # those that noise or leaps move
    steps: dict[str, Expr] = field(default_factory=dict)
    follows: bool = False


@dataclass(frozen=True)
class Total:
    """Where an aggregate is among its type's totals."""

    type: str
    is_mean: bool
    moves: bool
    place: int


class Aggregates:
    """`share` puts in the values that all agents of a type have, and `watched` are the names that conditions read."""

    def __init__(
        self,
        scope: Scope,
        motions: Mapping[str, Motion],
        share: Callable[[str, Expr], Expr],
        watched: Collection[str],
    ) -> None:
        self._motions = motions
        self.totals: dict[str, Totals] = {}
        self.all: dict[str, Total] = {}
        for aggregate, symbol in scope.aggregates.items():
            if symbol.value in scope.terms:
                term = write_out(share(aggregate.type, scope.terms[symbol.value]))
                self.all[symbol.value] = self._add(motions[aggregate.type], term, aggregate.function == "mean")
        self.moving = frozenset(name for name, total in self.all.items() if total.moves)
        followed = {name for motion in motions.values() for name in motion.signals}
        self.feedbacks = {name: x for name, x in scope.feedbacks.formulas.items() if name in followed}
        self.watched = self.feedbacks.keys() & watched
        for motion in motions.values():
            self._refuse_following_noise(motion)
        self.depth = max((_depth(scope, sym(name)) for name in self.feedbacks), default=0)

    def _add(self, motion: Motion, term: Expr, is_mean: bool) -> Total:
        totals = self.totals.setdefault(motion.type.name, Totals())
        totals.follows |= motion.follows_path(term.symbols)
        steps = steps_in([term], motion.moving, motion.moving)
        motion.heed_thresholds(steps)
        term = replace_parts(term, {step: self._held(totals, step) for step in steps})
        moves = not motion.is_steady([term])
        if not moves:  # what jumps and events change; a term that moves is published anew for each segment
            steps = largest_parts(
                [term], lambda x: motion.follows_path(x.symbols) and x.symbols.isdisjoint(totals.steps)
            )
            term = replace_parts(term, {step: self._held(totals, step) for step in steps})
        term = motion.snapped(term)
        if not term.symbols.isdisjoint(motion.rough):
            totals.rough.add(term)
        terms = totals.moving if moves else totals.still
        if term not in terms:
            terms.append(term)
        return Total(motion.type.name, is_mean, moves, terms.index(term))

    @staticmethod
    def _held(totals: Totals, step: Expr) -> Expr:
        name = next((name for name, x in totals.steps.items() if x is step), f"@held:{len(totals.steps)}")
        totals.steps[name] = step
        return sym(name)

    def _refuse_following_noise(self, motion: Motion) -> None:
        """No polynomial foresees it."""
        for x in (self.feedbacks[name] for name in motion.signals if name in self.feedbacks):
            total = self.all.get(x.value) if x.op == "sym" else None
            if total and total.moves and self.totals[total.type].moving[total.place] in self.totals[total.type].rough:
                with motion.type.blame(*["inputs"] * bool(motion.type.inputs)):
                    raise ModelError(
                        f"An input or a `when` of {motion.type.name} follows a value of {total.type} that `noise`, "
                        "`langevin` or `adaptive` moves. Only a rate, a kernel or a comparison with a fixed level can "
                        "read that."
                    )

    def moves(self, x: Expr) -> bool:
        return not self.moving.isdisjoint(x.symbols)

    def is_fitted(self, x: Expr) -> bool:
        """Whether it reads a total with the error of a fit. One that only follows steps in feedback has none."""
        for total in (self.all[name] for name in self.moving & x.symbols):
            for name in self.totals[total.type].moving[total.place].symbols & self._motions[total.type].moving:
                if (inner := self.feedbacks.get(name)) is None or (not inner.boolean and self.is_fitted(inner)):
                    return True
        return False

    def follow_paths(self, agent_type: str) -> bool:
        return agent_type in self.totals and self.totals[agent_type].follows

    def refuse_moving_rate(self, rule: Interaction) -> None:
        if rule.spec.sampler.method == "gillespie" and rule.rate is not None and self.moves(rule.rate):
            with rule.blame("sampler"):
                raise ModelError(
                    "The method `gillespie` needs a rate that is constant between jumps, and this one reads an "
                    "aggregate that changes continuously. Leave `sampler` out."
                )
