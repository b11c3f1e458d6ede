"""Each thing that a Python kernel does, planned once as a statement of a text kernel and compiled.

What a function has given an output so far waits in a draft. Rows change only at the end, in one native kernel.
"""

from collections.abc import Callable, Iterable
from copy import copy
from typing import NamedTuple

from sbmlabm.codegen import rules
from sbmlabm.codegen.function import Function, T, word
from sbmlabm.codegen.views import Diffusion
from sbmlabm.errors import ModelError
from sbmlabm.expressions.tree import ZERO, Expr, Rewriter, is_drawn_whole, substitution, sym, walk
from sbmlabm.functions.calls import Call, Native
from sbmlabm.native.structs import Fate, Rule
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.kernels import Kernel, Member, members_of
from sbmlabm.plan.symbols import of_member

Statement = Callable[[Kernel], Expr | None]  # does its work on a kernel, and may give a value


def argument(place: int) -> Expr:
    """How a statement names one of the numbers that it is called with."""
    return sym(f"@argument{place}")


class Standing(NamedTuple):
    """All but the numbers of what has been done to a member."""

    drafted: bool = False
    parent: int | None = None
    inherits: bool = False
    has_origin: bool = False


Standings = tuple[Standing, ...]


class Step(NamedTuple):
    run: Native
    arguments_at: int
    standings: Standings  # afterwards
    assigned: frozenset[tuple[int, str]]  # the variables that it gives to newborns without an origin


class _Finished(Interaction):
    """The interaction as if its kernel were text that had done the same."""

    def __init__(self, steps: "Steps", standings: Standings) -> None:
        self._restore = lambda: steps.restored(self.members, standings)
        rule = steps.rule
        super().__init__(rule.index, rule.name, steps.program.plan.types, rule.scope, rule.spec)
        self.function = None
        self.rewrite(substitution(steps.call.shared_values()))

    def _kernel(self) -> Kernel:
        return self._restore()


class Steps:
    def __init__(self, call: Call) -> None:
        self.call, self.program, self.rule = call, call.program, call.rule
        self._drafts = [self._draft(member) for member in self.rule.members]

    def _draft(self, member: Member) -> dict[str, Expr]:
        variables = () if member.fate is Fate.REMOVED else member.type.variables
        return {name: word("sim", i) for i, name in enumerate(variables, self.call.image.take(len(variables)))}

    def restored(self, members: list[Member], standings: Standings) -> Kernel:
        for member, draft, standing in zip(members, self._drafts, standings, strict=True):
            drafted, member.parent, member.inherits, member.has_origin = standing
            if drafted:
                member.state = dict(draft)
        return Kernel(members, self.rule.scope)

    def _lowering(self) -> Rewriter:
        """Reads the inputs as the native kernel does."""
        rule, given = self.rule, self.call.shared_values()
        if self.program.rules[rule.index].sharp:
            view = self.program.views_of(rule)[rule.owner or 0]
            given |= {of_member(rule.owner or 0, name).value: view.at(name, T) for name in view.motion.diffusing}
        return self.program.reader_of(rule).at(T, Diffusion.KEPT, given)

    def step(self, standings: Standings, statement: Statement, arguments: int) -> Step:
        members, at = members_of(self.rule.spec.rule, self.program.plan.types), self.call.image.take(arguments)
        kernel = self.restored(members, standings)
        kernel.locals = {argument(i).value: word("sim", at + i) for i in range(arguments)}
        with self.rule.blame("do"):
            value = statement(kernel)
        now, after = self._lowering(), []
        stores: dict[Expr, Expr] = {}
        for member, draft in zip(members, self._drafts, strict=True):
            drafted = bool(member.changes())
            after.append(Standing(drafted, member.parent, member.inherits, member.has_origin))
            if drafted and member.state:
                stores |= {place: now(member.state[name]) for name, place in draft.items()}

        def write(f: Function) -> None:
            f.compute(*(x for x in walk(*stores.values(), leaf=is_drawn_whole) if x.op in ("draw", "truncated")))
            rules.require_all(f, kernel.checks, now, self.call.where)
            result = f.remember(ZERO if value is None else now(value))
            f.store(stores)
            f.finish(result)

        assigned = frozenset((m.index, name) for m in members if m.born and not m.has_origin for name in m.assigned)
        return Step(self.call.compiled(write), at, tuple(after), assigned)

    def ending(self, standings: Standings, written: Iterable[int]) -> tuple[Native, list[Member]]:
        """The code that checks the drafts, records the entries and writes the rows; and what became of the members.

        The members `written` count as written to in any case.
        """
        finished, struct, target = _Finished(self, standings), Rule(), copy(self.program)
        for index in written:
            finished.members[index].fate = Fate.WRITTEN
        target.rules = [struct] * len(self.program.rules)  # the rule's own struct has to keep its callback
        rules.define_kernel(target, finished)
        self.call.image.compile()
        return self.call.bound(struct.kernel) if struct.kernel else lambda: 0.0, finished.members

    def refuse_lost_state(self, standings: Standings, assigned: frozenset[tuple[int, str]]) -> None:
        finished = _Finished(self, standings)
        for index, name in assigned:
            finished.members[index].assigned.add(name)
        try:
            finished.refuse_lost_state({name: p.variables for name, p in self.program.plan.type_plans.items()})
        except ModelError as error:
            spelling = "`sbmlabm.new(a)`, `sbmlabm.copy(source, into=a)` and `sbmlabm.split(source, 0.5, into=(a, b))`"
            raise ModelError(f"{error} In a Python function these are {spelling}.") from None
