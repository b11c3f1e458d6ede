"""Each thing that a Python kernel does, planned once as a statement of a text kernel and compiled.

What a function has given an output so far waits in a draft. Rows change only at the end, in one native kernel.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from sbmlabm.codegen import rules
from sbmlabm.codegen.function import Function
from sbmlabm.errors import ModelError
from sbmlabm.expressions.tree import ZERO, Expr, draws_in, substitution, sym
from sbmlabm.functions.calls import Call, Native
from sbmlabm.native.program import Rule
from sbmlabm.plan.fates import Fate
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.kernels import Kernel, Member, members_of
from sbmlabm.plan.symbols import member_and_variable

Statement = Callable[[Kernel], Expr | None]  # does its work on a kernel, and may give a value


def argument(place: int) -> Expr:
    """How a statement names one of the numbers that it is called with."""
    return sym(f"@argument{place}")


class Standing(NamedTuple):
    """All but the numbers of what has been done to a member."""

    state: frozenset[tuple[str, Expr]] = frozenset()  # what differs from before: drafts, and inputs' own variables
    parent: int | None = None
    inherits: bool = False
    has_origin: bool = False
    was_copied: bool = False
    was_split: bool = False


Standings = tuple[Standing, ...]


class Step(NamedTuple):
    run: Native
    standings: Standings  # afterwards
    assigned: frozenset[tuple[int, str]]  # the variables that it gives to newborns without an origin


class Ending(NamedTuple):
    run: Native  # checks the drafts, records the entries and writes the rows
    effects: Any  # their address


def _draft(member: Member, name: str) -> Expr:
    return sym(f"@draft:{name}:{member.index}")


def _is_handed_on(value: Expr) -> bool:
    """An input's variable needs no draft, and the plan goes by it to tell what a copy still has of its source."""
    return value.op == "sym" and member_and_variable(value.value)[0] is not None


class _Finished(Interaction):
    """The interaction as if its kernel were text that had done the same."""

    def __init__(self, steps: "Steps", standings: Standings) -> None:
        self._restore = lambda: steps.restored(self.members, standings)
        rule = steps.rule
        super().__init__(rule.index, rule.name, steps.model.plan.types, rule.scope, rule.spec)
        self.function = None
        self.rewrite(substitution(steps.call.shared_values() | rule.scope.feedbacks.formulas))

    def _kernel(self) -> Kernel:
        return self._restore()


class Steps:
    def __init__(self, call: Call) -> None:
        self.call, self.model, self.rule = call, call.model, call.rule
        members, workspace = self.rule.members, call.module.workspace
        drafts = [_draft(m, name) for m in members if m.fate is not Fate.REMOVED for name in m.type.variables]
        most = 1 + max((len(member.type.readings) for member in members), default=0)
        self.arguments, place = workspace.floats(most), workspace.floats(len(drafts))
        self._words = {argument(i).value: self.arguments.word(i) for i in range(most)}
        self._words |= {draft.value: place.word(i) for i, draft in enumerate(drafts)}

    def restored(self, members: list[Member], standings: Standings) -> Kernel:
        for member, standing in zip(members, standings, strict=True):
            state, member.parent, member.inherits, member.has_origin, member.was_copied, member.was_split = standing
            if state:
                member.state = member.before | dict(state)
        return Kernel(members, self.rule.scope)

    def step(self, standings: Standings, statement: Statement, arguments: int) -> Step:
        members = members_of(self.rule.spec.rule, self.model.plan.types)
        kernel = self.restored(members, standings)
        kernel.locals = {argument(i).value: argument(i) for i in range(arguments)}
        with self.rule.blame("do"):
            value = statement(kernel)
        reader, after = rules.kernel_reader(self.model, self.rule, self.call.shared_values() | self._words), []

        def now(x: Expr) -> Expr:
            return reader(self.rule.scope.feedbacks.true(x))

        stores: dict[Expr, Expr] = {}
        for member in members:
            drafted = {name: x for name, x in member.changes().items() if not _is_handed_on(x)}
            along = member.type.read_along_path
            state = {name: x for name, x in (member.state or {}).items() if _is_handed_on(x) or name in along}
            state |= {name: _draft(member, name) for name in drafted}
            origin = member.parent, member.inherits, member.has_origin, member.was_copied, member.was_split
            after.append(Standing(frozenset(state.items() - member.before.items()), *origin))
            stores |= {now(_draft(member, name)): now(x) for name, x in drafted.items()}

        def write(f: Function) -> None:
            f.compute(*draws_in(*stores.values()))
            rules.require_all(f, kernel.checks, now, self.call.where)
            result = f.remember(ZERO if value is None else now(value))
            f.store(stores)
            f.finish(result)

        assigned = frozenset((m.index, name) for m in members if m.born and not m.has_origin for name in m.assigned)
        return Step(self.call.compiled(write), tuple(after), assigned)

    def ending(self, standings: Standings) -> Ending:
        struct = Rule()
        rules.define_kernel(self.model, _Finished(self, standings), struct, self._words)
        self.call.module.compile()
        return Ending(self.call.bound(struct, "kernel") if bool(struct.kernel) else lambda: 0.0, struct.effects)

    def refuse_lost_state(self, standings: Standings, assigned: frozenset[tuple[int, str]]) -> None:
        finished = _Finished(self, standings)
        for index, name in assigned:
            finished.members[index].assigned.add(name)
        try:
            finished.refuse_lost_state({name: p.variables for name, p in self.model.plan.type_plans.items()})
        except ModelError as error:
            spelling = "`sbmlabm.new(a)`, `sbmlabm.copy(source, into=a)` and `sbmlabm.split(source, 0.5, into=(a, b))`"
            raise ModelError(f"{error} In a Python function these are {spelling}.") from None
