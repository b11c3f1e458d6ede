"""Interactions with `offspring`, where one name of the rule stands for a litter of newborns.

A firing has three steps. A preparation works out the litters' sizes and all that siblings share, and keeps it in notes.
A birth is then fired once for each newborn. The interaction itself comes last, since it may change its inputs.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

from sbmlabm.errors import ModelError
from sbmlabm.expressions.tree import (
    ONE,
    Expr,
    Rewriter,
    apply,
    draw,
    draws_in,
    replace_parts,
    substitution,
    sym,
    symbols_of,
    total,
    walk,
    where,
)
from sbmlabm.lineage_columns import litter_size
from sbmlabm.plan.continuum import is_near_total
from sbmlabm.plan.counts import nearest_whole, rounded_at_random
from sbmlabm.plan.geography import is_total
from sbmlabm.plan.implied import Implied, side_of
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.kernels import InputNames, Kernel, Member
from sbmlabm.plan.origins import Split
from sbmlabm.plan.scopes import Scope
from sbmlabm.plan.symbols import NEXT_ID, NOTE, NOW, Check, is_parameter, member_and_variable
from sbmlabm.plan.types import AgentType, State
from sbmlabm.spec.interactions import Interaction as Written
from sbmlabm.spec.kernels import Assignment, Origin

_IN_SIZES = ("time", "count", "draw", "local")
_FIRST_ID = sym(f"{NOTE}first id")  # that a firing gives out


@dataclass
class Litter:
    member: Member
    size: Expr  # in the real population
    births: Expr  # how many of those are simulated
    checks: list[Check] = field(default_factory=list)
    computed: list[Expr] = field(default_factory=list)
    first: dict[str, Expr] = field(default_factory=dict)  # the notes that change from birth to birth, at the first
    then: dict[str, Expr] = field(default_factory=dict)  # and after each

    def carry(self, what: str, first: Expr) -> Expr:
        name = f"{NOTE}{self.member.name}:{what}"
        self.first[name] = first
        return sym(name)


class BearingKernel(Kernel):
    """What a statement works out for a litter is set aside, to be done for each of its newborns."""

    def __init__(self, members: list[Member], scope: Scope, litters: dict[str, Litter]) -> None:
        super().__init__(members, scope)
        self.litters = litters
        self._assigning: Litter | None = None
        self._origin: Origin | None = None

    @contextmanager
    def _for(self, name: str) -> Iterator[None]:
        before = self._assigning, self.checks, self._computed
        if litter := self.litters.get(name):
            self._assigning, self.checks, self._computed = litter, litter.checks, litter.computed
        try:
            yield
        finally:
            self._assigning, self.checks, self._computed = before

    def _refuse_reading(self, name: str) -> None:
        if name in self.litters and self._assigning is not self.litters[name]:
            raise ModelError(
                f"{name!r} stands for any number of newborns, so only a statement that assigns it can read it."
            )

    def read(self, name: str) -> Expr | None:
        if "." in name:
            self._refuse_reading(name.partition(".")[0])
        return super().read(name)

    def run(self, statement: Assignment | Origin) -> None:
        if isinstance(statement, Assignment):
            with self._for(statement.target.partition(".")[0]):
                super().run(statement)
        else:
            self._origin = statement
            self._refuse_reading(statement.source or "")
            super().run(statement)
        # Siblings share the draws in another's state, even one that a later statement overwrites.
        self.keep_for_draws(
            x for m in self.members.values() if m.name not in self.litters for x in m.changes().values()
        )

    def start_litters(self) -> None:
        """Those that no statement has. A birth removes no input, so it could not tell whose place they get."""
        for name, litter in self.litters.items():
            with self._for(name):
                self.state_of(litter.member)

    def _id(self, member: Member) -> Expr:
        """Litters are born first, one newborn at a time."""
        if member.name in self.litters:
            return sym(NEXT_ID)
        if not member.born:
            return super()._id(member)
        return total([_FIRST_ID, *(x.births for x in self.litters.values())]) + member.index - len(self.inputs)

    def stands_for_many(self, name: str) -> bool:
        return name in self.litters

    def _given(self, target: Member, origin: Origin) -> dict[str, Expr]:
        with self._for(target.name):
            return super()._given(target, origin)

    def _start(self, target: Member, source: Member | None, part: State, given: dict[str, Expr]) -> None:
        with self._for(target.name):
            if self._assigning and source and self._origin and self._origin.kind == "split":
                target.split = target.split or self.splitter(source, self._origin)
                part = _dealt(self._assigning, target.split, part)
            super()._start(target, source, part, given)


def _dealt(litter: Litter, split: Split, state: State) -> State:
    """One of a litter's equal shares. Each newborn draws its molecules from those that the earlier ones have left."""
    part, draws = split(state, 1 / apply("max", litter.size, 1))[0], {}
    waiting = litter.carry("waiting", litter.size)
    litter.then[waiting.value] = waiting - 1
    for name, (molecules, drawn) in split.dealt.items():
        left = litter.carry(f"left {name}", molecules)
        draws[drawn] = draw("binomial", left, 1 / waiting)
        litter.then[left.value] = left - draws[drawn]
    return {name: replace_parts(value, draws) for name, value in part.items()}


class Bearing(Interaction):
    """Its own members are those that are no litter."""

    kernel: BearingKernel

    def __init__(self, index: int, name: str, types: Mapping[str, AgentType], scope: Scope, spec: Written) -> None:
        self.types = types
        self._size_checks: list[Check] = []
        super().__init__(index, name, types, scope, spec)

    def _new_kernel(self) -> Kernel:
        everyone, sizes = self.members, self.spec.offspring
        self.members = [member for member in everyone if member.name not in sizes]
        for index, member in enumerate(self.members):
            member.index = index
        litters = {member.name: self._litter(member, everyone) for member in everyone if member.name in sizes}
        kernel = BearingKernel(everyone, self.scope, litters)
        kernel.keep_for_draws(litter.births for litter in litters.values())
        return kernel

    def _litter(self, member: Member, everyone: list[Member]) -> Litter:
        """Sampled newborns of a firing that stands only for itself are thinned at once."""
        with self.blame("offspring", member.name):
            asked = self.scope.resolve(self.spec.offspring[member.name], InputNames(everyone), _IN_SIZES)
        size, is_whole = nearest_whole(asked)
        self._size_checks.append(Check(is_whole & (size >= 0), asked, partial(_not_a_size, member.name)))
        weight = self.scope.weight(member.type.name)
        return Litter(member, size, size if weight in (ONE, self.weight) else rounded_at_random(size / weight))

    def _kernel(self) -> Kernel:
        kernel = super()._kernel()
        assert isinstance(kernel, BearingKernel)
        kernel.start_litters()
        kernel.members = {member.name: member for member in self.members}
        return kernel

    def _entries(self) -> dict[str, Expr]:
        """A litter's ids follow each other, so the first and their number tell them all."""
        entries, first = dict[str, Expr](), _FIRST_ID
        for name, litter in self.kernel.litters.items():
            entries |= {name: where(litter.births, first, -1), litter_size(name): litter.births}
            first += litter.births
        self.whole_entries = set(entries)
        return entries | super()._entries()

    def add_steps(self, index: int) -> Sequence[Interaction]:
        """Gives the rules that come before it in each firing, from this index on."""
        litters = list(self.kernel.litters.values())
        preparation = _Preparation(index, self)
        births = [_Birth(index + 1 + i, self, litter) for i, litter in enumerate(litters)]
        formulas = [x for rule in (self, *births) for x in rule.kernel_formulas()]
        shared = [*self.draws, *map(sym, sorted(filter(_is_of_population, symbols_of(formulas))))]
        shared += [x for x in walk(*formulas) if (is_total(x) or is_near_total(x)) and self._can_come_first(x)]
        notes = {x: sym(f"{NOTE}{i}") for i, x in enumerate(shared)}
        preparation.draws, preparation.checks = self.draws, self._size_checks
        preparation.notes = {note.value: x for x, note in notes.items()} | {_FIRST_ID.value: sym(NEXT_ID)}
        for litter, birth in zip(litters, births, strict=True):
            preparation.notes |= litter.first | {birth.times: litter.births}
        preparation.rewrite_kernel(substitution({_FIRST_ID.value: sym(NEXT_ID)}))  # that note is not written yet
        for rule in (self, *births):
            rule.rewrite_kernel(Rewriter(lambda _: None, notes))
        self.steps = [preparation, *births]
        return self.steps

    def _can_come_first(self, x: Expr) -> bool:
        """Whether a local aggregate is around a place that siblings share. Any other would see those born earlier."""
        place = x.args[1:] if is_total(x) else x.args[2:]
        by_birth = any(y == NEXT_ID or (y.startswith(NOTE) and y != _FIRST_ID.value) for y in symbols_of(place))
        if not by_birth and {*draws_in(*place)} <= {*self.draws}:
            return True
        space = self.scope.geography or self.scope.continuum
        assert space and self.scope.spec.space
        counted = space.total_in(x).type
        for name, litter in self.kernel.litters.items():
            if litter.member.type.name in ([counted] if counted else self.scope.spec.space.exclusive):
                with self.blame("do"):
                    raise ModelError(
                        f"A local aggregate around a newborn's own place would count the {name!r} that are born before "
                        "it. Read it around an input, or in `inputs`."
                    )
        return False


def _is_of_population(name: str) -> bool:
    """As counts and aggregates are, which every statement sees as they were before the first birth."""
    is_of_member = member_and_variable(name)[0] is not None
    return not (is_of_member or is_parameter(name) or name.startswith(NOTE) or name in (NOW, NEXT_ID))


def _not_a_size(name: str, size: float) -> str:
    return f"{name!r} would be {size:.12g} newborns, which is not a whole number from 0 up."


class _Preparation(Implied):
    def __init__(self, index: int, rule: Bearing) -> None:
        side, path = side_of(rule.inputs), rule.path("offspring")
        super().__init__(index, f"{rule.name}: offspring", rule.types, rule.scope, f"{side} -> {side}", path)


class _Birth(Implied):
    def __init__(self, index: int, rule: Bearing, litter: Litter) -> None:
        self._litter, name = litter, litter.member.name
        text = f"{side_of(rule.inputs)} -> {side_of([*rule.inputs, litter.member])}"
        super().__init__(index, f"{rule.name}: {name}", rule.types, rule.scope, text, rule.path("do"))
        self.cause, self.notes, self.times = rule.index, litter.then, f"{NOTE}{name}:births"

    def _kernel(self) -> Kernel:
        self.members[-1] = replace(self._litter.member, index=len(self.inputs))
        kernel = Kernel(self.members, self.scope)
        kernel.checks = self._litter.checks
        kernel.keep_for_draws([*self._litter.computed, *self._litter.then.values()])
        return kernel
