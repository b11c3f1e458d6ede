"""Runs a kernel symbolically, so that each output's state is a formula in the inputs' states before the firing."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import cast

from sbmlabm.errors import ModelError, suggestion
from sbmlabm.expressions.tree import (
    TIME,
    Expr,
    apply,
    draws_in,
    replace_parts,
    substitute,
    sym,
    symbols_of,
    walk,
    where,
)
from sbmlabm.plan.continuum import Whereabouts
from sbmlabm.plan.courses import SINCE
from sbmlabm.plan.fates import Fate
from sbmlabm.plan.geography import is_total
from sbmlabm.plan.origins import Split, copied, sizes_first
from sbmlabm.plan.scopes import BEFORE, Scope
from sbmlabm.plan.symbols import BORN, GENERATION, ID, NEXT_ID, SITE, STORED, Check, member_and_variable, of_member
from sbmlabm.plan.types import AgentType, State
from sbmlabm.plan.value_checks import check_values
from sbmlabm.sbml.assigning import refuse_two_spellings
from sbmlabm.sbml.balances import balances_of, groups_of
from sbmlabm.spec.kernels import Assignment, Origin
from sbmlabm.spec.rules import parse_rule

_IN_KERNELS = ("time", "draw", "count", "before", "local")


@dataclass
class Member:
    """A name in a rule. Inputs come first."""

    index: int
    name: str
    type: AgentType
    fate: Fate
    before: State = field(default_factory=dict)
    state: State | None = None  # None for a newborn until it is first used
    parent: int | None = None
    has_origin: bool = False
    inherits: bool = False
    was_copied: bool = False  # a newborn that has its parent's state, whatever its type
    was_split: bool = False  # an input, itself or as a copy
    split: Split | None = None  # that it is a part of
    placed_at: int | None = None  # the member whose position a newborn starts from, in continuous space
    assigned: set[str] = field(default_factory=set)

    @property
    def born(self) -> bool:
        return self.fate is Fate.BORN

    def changes(self) -> State:
        state = self.state or {}
        return {
            name: state[name]
            for name in self.type.variables
            if name in state and state[name] is not self.before.get(name)
        }


def members_of(rule_text: str, types: Mapping[str, AgentType]) -> list[Member]:
    rule = parse_rule(rule_text)
    members = []
    for index, (name, type_name) in enumerate((m.name, m.type) for m in rule.inputs):
        agent_type, persists = types[type_name], any(output.name == name for output in rule.outputs)
        before = {
            variable: of_member(index, variable) for variable in (*agent_type.variables, *agent_type.read_along_path)
        }
        members.append(Member(index, name, agent_type, Fate.KEPT if persists else Fate.REMOVED, before, dict(before)))
    for output in rule.outputs:
        if output not in rule.inputs:
            members.append(Member(len(members), output.name, types[output.type], Fate.BORN))
    return members


def _has_courses_of_its_site(state: State) -> bool:
    """A fresh agent has none yet, and one that is put elsewhere has those of the input that its state comes from."""
    index = member_and_variable(state[SINCE].value)[0] if SINCE in state else None
    return index is not None and state[SITE] is of_member(index, SITE)


class InputNames:
    """The inputs as they are before a firing."""

    def __init__(self, members: Iterable[Member]) -> None:
        self.members = {member.name: member for member in members}

    def _state(self, member: Member, before: bool) -> State:
        if member.born:
            raise ModelError(f"{member.name!r} is born in this interaction, so it has no state before it.")
        return member.before

    def read(self, name: str) -> Expr | None:
        owner, _, inner = name.replace(BEFORE, "").partition(".")
        member = self.members.get(owner)
        if member is None or not inner:
            return None
        if inner not in member.type.readings:
            raise ModelError(member.type.lacks(inner))
        return self._of(member, member.type.mention(inner), name.startswith(BEFORE))

    def _of(self, member: Member, x: Expr, before: bool) -> Expr:
        """A formula in the member's bare variables."""
        state = self._state(member, before) | self.signals_from_members(member, before)
        reading = member.type.as_it_is(replace_parts(x, self._written_levels(member, before)))
        if member.type.courses and not _has_courses_of_its_site(state):
            reading = member.type.courses.as_it_is(reading)
        return substitute(reading, state | {ID: self._id(member)})

    def member(self, name: str) -> Member:
        if name not in self.members:
            raise ModelError(f"The rule has no agent {name!r}.{suggestion(name, self.members)}")
        return self.members[name]

    def whereabouts(self, agent: str) -> Whereabouts:
        member = self.member(agent.replace(BEFORE, ""))
        member.type.whereabouts()
        axes = member.type.position.axes if member.type.position else []
        return Whereabouts(self._id(member), [cast(Expr, self.read(f"{agent}.{axis.name}")) for axis in axes])

    def _id(self, member: Member) -> Expr:
        """Newborns get theirs after the kernel, in order."""
        earlier = sum(other.born and other.index < member.index for other in self.members.values())
        return sym(NEXT_ID) + earlier if member.born else of_member(member.index, ID)

    def signals_from_members(self, reader: Member, before: bool) -> State:
        """A signal whose source is in the rule is read from there, so it follows what the kernel has assigned."""
        return {
            signal.name: substitute(source.type.signals[signal], self._state(source, before))
            for signal in reader.type.pools.read_by(reader.type.name)
            for source in self.members.values()
            if source.type.name == signal.source and not source.born
        }

    def _written_levels(self, reader: Member, before: bool) -> dict[Expr, Expr]:
        """Likewise for a medium at every site, if the one that was assigned is at the reader's."""
        levels: dict[Expr, Expr] = {}
        for pool, level in reader.type.levels.items():
            media = [m for m in self.members.values() if m.type.name == pool.medium and not m.born]
            for source in media if pool.is_local else ():
                new, old = (source.type.read(self._state(source, x), pool.level.reading) for x in (before, True))
                if new is not old:
                    is_there = apply("eq", sym(SITE), source.before[SITE])
                    levels[level] = where(is_there, pool.as_seen(new), levels.get(level, level))
        return levels

    def known(self) -> Iterable[str]:
        return ()

    def hint(self, name: str) -> str:
        if "." in name:
            return (
                f" The rule has no agent {name.partition('.')[0]!r}.{suggestion(name.partition('.')[0], self.members)}"
            )
        if name in self.members:
            return f" It is an agent; read one of its values, as in `{name}.age`."
        owner = next((member for member in self.members.values() if name in member.type.readings), None)
        return f" Say whose it is, as in `{owner.name}.{name}`." if owner else ""


class WatchedNames(InputNames):
    """For `when`, which watches one input, and so sees signals as that agent does."""

    def __init__(self, members: Iterable[Member]) -> None:
        super().__init__(members)
        self.named: set[int] = set()

    def read(self, name: str) -> Expr | None:
        if (value := super().read(name)) is not None:
            self.named.add(self.members[name.partition(".")[0]].index)
        return value

    def signals_from_members(self, reader: Member, before: bool) -> State:
        return {name: of_member(reader.index, name) for name in reader.type.scope.feedbacks.formulas}


class Kernel(InputNames):
    """The members as the statements so far have left them."""

    def __init__(self, members: list[Member], scope: Scope) -> None:
        super().__init__(members)
        self.scope, self.inputs = scope, [member for member in members if not member.born]
        self.locals: dict[str, Expr] = {}
        self._unread: set[str] = set()  # of the locals
        self.checks: list[Check] = []
        self.splits: list[Split] = []
        self._computed: list[Expr] = []

    def _state(self, member: Member, before: bool) -> State:
        return super()._state(member, before) if before else self.state_of(member)

    def state_of(self, member: Member) -> State:
        if member.state is None:
            self._start_afresh(member, {})
        assert member.state is not None
        return member.state

    def _start_afresh(self, member: Member, given: dict[str, Expr]) -> None:
        state = member.type.fresh(self._position(member) | given)
        self._give(member, self._placed(member, state, None), self.inputs[0] if self.inputs else None)

    def _position(self, member: Member, source: Member | None = None, part: State | None = None) -> dict[str, Expr]:
        """In continuous space: that of its part of the source, unless that is outside, or else the usual one."""
        if not (source and source.type.position):
            source, part = _host([other for other in self.inputs if other.type.position]), None
        if not (source and member.type.position):
            return {}
        member.placed_at = source.index
        return member.type.position_of(source.type, part or source.before)

    def _placed(self, member: Member, state: State, site: Expr | None) -> State:
        """A newborn's state at the site that it was given, or else this one, or else the usual one."""
        if (geography := self.scope.geography) is None:
            return state
        if site is None and (host := _host(self.inputs)):
            site = host.before[SITE]
        state = geography.placed(state, geography.any_site(member.type.name) if site is None else site)
        if site is None:
            self.checks.append(geography.check(geography.number(state[SITE]), member.name))
        return state

    def read(self, name: str) -> Expr | None:
        local = self.locals.get(name.replace(BEFORE, ""))
        self._unread.discard(name.replace(BEFORE, ""))
        if local is None and not name.startswith(BEFORE):
            self._refuse_unsolved(*name.partition(".")[::2])
        return super().read(name) if local is None else local

    def _refuse_unsolved(self, owner: str, inner: str) -> None:
        """A rule with no closed form is solved anew only after the kernel."""
        member = self.members.get(owner)
        if member is None or inner not in member.type.readings or not member.type.equations.algebraic_rules:
            return
        rules, state = member.type.equations.algebraic_rules, self.state_of(member)
        for group in groups_of(balances_of({}, rules)):
            read, kin = group.symbols & {*state}, [m for m in self.inputs if m.type is member.type]
            untouched = any(all(state[x] is m.before[x] for x in read) for m in kin)
            if not (untouched or member.type.readings[inner].symbols.isdisjoint(group.moved)):
                raise ModelError(
                    f"{owner}.{inner} follows from {group.label}, which is solved only after the kernel has run. "
                    "Read it before changing what it depends on, or record the agent's states."
                )

    def known(self) -> Iterable[str]:
        return self.locals

    def value(self, written: Expr) -> Expr:
        self._computed.append(self.scope.resolve(written, self, _IN_KERNELS))
        self.refuse_stale_surroundings(self._computed[-1])
        return self._computed[-1]

    def keep_for_draws(self, values: Iterable[Expr]) -> None:
        """Has the kernel make the draws in these values too."""
        self._computed += values

    def refuse_stale_surroundings(self, value: Expr) -> None:
        """Local aggregates see everyone where they were before the firing, so a moved agent would count itself."""
        moved = [m for m in self.inputs if m.state and m.state.get(SITE) is not m.before.get(SITE)]
        if not (moved and self.scope.geography):
            return
        arrived, left = {m.changes()[SITE]: m.name for m in moved}, {m.before[SITE] for m in self.inputs}
        stale = {None, *(member.type.name for member in moved)}
        for x in filter(is_total, walk(value)):
            if x.args[1] in arrived.keys() - left and self.scope.geography.total_in(x).type in stale:
                name = arrived[x.args[1]]
                raise ModelError(f"{name!r} has just moved, so its surroundings are not known yet. Use `before(...)`.")

    def run(self, statement: Assignment | Origin) -> None:
        if isinstance(statement, Origin):
            self._originate(statement)
            return
        owner, _, inner = statement.target.partition(".")
        if inner:
            self.assign(self.member(owner), inner, self.value(statement.value))
        elif owner in self.members:
            raise ModelError(f"{owner!r} is an agent. It starts from `new(...)`, `copy(...)` or `split(...)`.")
        elif owner in self.scope.spec.parameters or owner == "time":
            raise ModelError(f"{owner!r} cannot be assigned. Keep what changes in a trait of some agent.")
        else:
            self.locals[owner] = self.value(statement.value)
            self._unread.add(owner)

    def refuse_bare_ids(self) -> None:
        """To be called once the records have read the locals."""
        for name in sorted(self._unread):
            for member in self.members.values():
                if member.fate is not Fate.REMOVED and name in member.type.readings:
                    raise ModelError(
                        f"`{name} = ...` makes a local name that nothing reads, so it has no effect. "
                        f"Say whose value it is, as in `{member.name}.{name}`."
                    )

    def assign(self, member: Member, name: str, value: Expr) -> None:
        if member.fate is Fate.REMOVED:
            raise ModelError(
                f"{member.name!r} is removed by this interaction, so it can only be read. "
                "To keep it, name it on both sides of the rule."
            )
        self._note(member, name, value)
        if member.state is None and member.type.variable(name) == SITE:  # so that its starting values read this site
            self._start_afresh(member, {name: value})
        agent_type, state = member.type, self.state_of(member)
        given = state | {x: sym(x) for x in agent_type.read_by_volumes}
        agent_type.give(given, name, value)
        variable = agent_type.variable(name)
        lacking = symbols_of(agent_type.inputs.values()) - state.keys()
        if any(x.startswith(STORED) for x in given[variable].symbols & lacking):
            raise ModelError(
                f"The volume that {name!r} is in reads an input that the fresh {member.name!r} does not have yet. "
                f"Assign `{member.name}.{variable}.amount`."
            )
        state |= {x: new for x, new in given.items() if x not in agent_type.read_by_volumes}
        self._fill_in_volumes(member)
        self.refuse_stale_surroundings(state[variable])

    def _fill_in_volumes(self, member: Member) -> None:
        """What they read of others is left open while values are given: it may have moved, or its medium changed."""
        state, outside = self.state_of(member), member.type.read_by_volumes
        for name in member.type.own if outside else ():
            if not state[name].symbols.isdisjoint(outside):
                state[name] = self._of(member, state[name], False)

    def _with_present_volumes(self, member: Member) -> State:
        """Its state, with what its volumes read of others renewed: it may have moved, or its medium been assigned."""
        state = self.state_of(member)
        state |= {name: self._of(member, sym(name), False) for name in member.type.read_by_volumes if name in state}
        return state

    def _note(self, member: Member, name: str, value: Expr) -> None:
        variable, label = member.type.variable(name), f"{member.name}.{name}"
        if variable == GENERATION:
            raise ModelError("`generation` counts an agent's ancestors, and cannot be assigned.")
        member.assigned.add(variable)
        if variable == SITE and member.type.name in member.type.pools.at_sites:
            raise ModelError(f"Every site has one {member.type.name}, so it cannot move.")
        if variable == SITE and self.scope.geography:
            self.checks.append(self.scope.geography.check(value, member.name))
        self.checks.append(Check(apply("eq", value, value), value, lambda _: _not_a_number(label)))
        if variable == BORN:
            self.checks.append(Check(value >= 0, value, lambda age: f"{label} would be negative ({age:g})."))

    def _give(self, member: Member, state: State, source: Member | None) -> None:
        member.state = state
        self._fill_in_volumes(member)
        if member.born:
            state[BORN] = state[BORN] if BORN in member.assigned else TIME
            member.parent = None if source is None else source.parent if source.born else source.index
            if member.parent is not None:
                state[GENERATION] = self.inputs[member.parent].before[GENERATION] + 1

    def _target(self, name: str, origin: Origin) -> Member:
        member = self.member(name)
        if not member.born and not (origin.kind == "split" and name == origin.source and member.fate is Fate.KEPT):
            raise ModelError(f"{name!r} is an input, so it cannot start from `{origin.kind}`. Give the newborn a name.")
        if member.born and member.state is not None and name != origin.source:
            raise ModelError(f"{name!r} is used before it gets its origin. Move `{origin.kind}` up.")
        member.has_origin = True
        return member

    def _originate(self, origin: Origin) -> None:
        source = self.member(origin.source) if origin.source else None
        state = dict(self._with_present_volumes(source)) if source else {}
        targets = [None if name == "_" else self._target(name, origin) for name in origin.targets]
        if origin.kind == "split" and origin.share is None and not self.stands_for_many(origin.targets[0]):
            raise ModelError("`split` is written `a, b = split(source, share)`, unless its one target has `offspring`.")
        if source and source.fate is Fate.KEPT and origin.kind == "split" and origin.share is None:
            raise ModelError(
                f"{source.name!r} persists, so it would keep all that its newborns get too. Remove it, or say what "
                f"share it keeps, as in `{source.name}, {origin.targets[0]} = split({source.name}, 0.5)`."
            )
        values = [self._given(target, origin) if target else {} for target in targets]
        parts: tuple[State, ...] = (state,) * len(targets)
        if source and origin.share is not None:
            parts = self._split(source, state, self.value(origin.share), origin)
            if not source.born or source.was_copied:
                self.inputs[source.index if source.parent is None else source.parent].was_split = True
        for target, part, given in zip(targets, parts, values, strict=True):
            if target is not None:
                if source and target is not source and target.state is not None:
                    raise ModelError(f"{target.name!r} is read in its own origin. Read {source.name!r} instead.")
                target.split = None if origin.share is None else self.splits[-1]
                self._start(target, source, part, given)

    def stands_for_many(self, name: str) -> bool:
        return False

    def _given(self, target: Member, origin: Origin) -> dict[str, Expr]:
        refuse_two_spellings(origin.values, target.type.variable)
        return {name: self.value(value) for name, value in origin.values.items()}

    def splitter(self, source: Member, origin: Origin) -> Split:
        given = {name.removesuffix(".amount").removesuffix(".concentration") for name in origin.values}
        self.splits.append(Split(source.type, origin.divide, origin.keep, origin.species, given))
        return self.splits[-1]

    def _split(self, source: Member, state: State, share: Expr, origin: Origin) -> tuple[State, State]:
        within = (share >= 0) & (share <= 1)
        self.checks.append(Check(within, share, lambda f: f"The share of `split` is {f:g}, not between 0 and 1."))
        parts = self.splitter(source, origin)(state, share)
        self._computed += parts[0].values()
        return parts

    def _start(self, target: Member, source: Member | None, part: State, given: dict[str, Expr]) -> None:
        agent_type = target.type
        if source is None:
            for name, value in given.items():
                self._note(target, name, value)
            self._start_afresh(target, given)
            return
        target.was_copied = target.born and (source.was_copied or not source.born)
        target.inherits = source.type is agent_type and (source.inherits or not source.born)
        state = copied(source.type, part, agent_type, self._position(target, source, part)) if target.born else part
        if self.scope.geography and source.type is not agent_type:
            state = self._placed(
                target, state, self.scope.geography.index(given["site"]) if "site" in given else part[SITE]
            )
        self._give(target, state, source)
        for name in sizes_first(agent_type, given):
            self.assign(target, name, given[name])

    def finish(self) -> list[Expr]:
        """Completes the outputs. Gives the draws in the order in which they are made, whatever else is asked for."""
        for member in self.members.values():
            state, changes = self.state_of(member), member.changes()
            self.checks += check_values(member.type, state, changes, f"{member.name}.")
            self._computed += changes.values()
            if changes and member.fate is Fate.KEPT:
                member.fate = Fate.WRITTEN
        return draws_in(*self._computed)


def _host(inputs: list[Member]) -> Member | None:
    """Whose place a newborn with no source gets."""
    removed = [member for member in inputs if member.fate is Fate.REMOVED]
    return next(iter(removed if len(removed) == 1 else inputs), None)


def _not_a_number(label: str) -> str:
    return f"{label} would be not a number. Is a distribution's parameter out of range, or is there a 0 / 0?"
