"""Fills in the structs of interactions and of `initial`, whose functions write agents' states."""

from collections.abc import Callable, Iterable, Mapping

from sbmlabm.codegen.function import Function, T
from sbmlabm.codegen.image import put
from sbmlabm.codegen.target import Target
from sbmlabm.codegen.views import Diffusion, View
from sbmlabm.expressions.tree import ONE, ZERO, Expr, symbols_of
from sbmlabm.native import structs
from sbmlabm.native.structs import NONE, Fate, Timing
from sbmlabm.plan.founders import Founders
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.kernels import Member
from sbmlabm.plan.pools import is_signal
from sbmlabm.plan.symbols import Check, members_in, of_member
from sbmlabm.plan.types import nearest_whole

Lower = Callable[[Expr], Expr]
_HINTS = ("step_size", "stiffness")


def require_all(f: Function, checks: Iterable[Check], now: Lower, where: str) -> None:
    for check in checks:
        f.require(now(check.holds), now(check.value), lambda x, _, c=check: f"{where}: {c.message(x)}")  # type: ignore[misc]


def _birth(view: View, values: Mapping[str, Expr], now: Lower, source: View | None = None) -> dict[Expr, Expr]:
    """A copy's solver goes on from what its source's had learnt."""
    layout = view.layout
    stores = {view.stored(name): now(values[name]) for name in layout.type_plan.variables}
    stores |= {view.stored(name): ZERO for name in layout.hidden}
    stores |= {view.field("origin"): T} if layout.free_flows else {}
    return stores | {view.field(hint): source.field(hint) if source else ZERO for hint in _HINTS if layout.solved}


def is_retimed(view: View, values: Mapping[str, Expr]) -> bool:
    return not view.layout.type_plan.timing_variables.isdisjoint(values)


def _keeps_path(target: Target, view: View, values: Mapping[str, Expr]) -> bool:
    """A write to what only triggers and records read, such as a counter, need not discard the future."""
    moves_origin = view.layout.free_flows and is_retimed(view, values)
    return view.motion.involved.isdisjoint(values) and not moves_origin and not target.plan.has_functions


def _rewriting(target: Target, view: View, member: Member, values: Mapping[str, Expr], now: Lower) -> dict[Expr, Expr]:
    layout, retimed = view.layout, is_retimed(view, values)
    moving = [*layout.motion.solved, *layout.bound_flows, *(layout.free_flows if retimed else ())]
    moving = [] if _keeps_path(target, view, values) else moving
    everything = {name: of_member(member.index, name) for name in moving} | dict(values)
    stores = {view.stored(name): now(value) for name, value in everything.items() if name in layout.offsets}
    return stores | ({view.field("origin"): T} if retimed and layout.free_flows else {})


def _is_sharp(target: Target, rule: Interaction) -> bool:
    if rule.owner is None or rule.spec.rate is not None or rule.spec.at is not None:
        return False
    motion = target.layouts[rule.members[rule.owner].type.name].motion
    if rule.event:
        return not motion.diffusing.isdisjoint(motion.events[rule.event].trigger.symbols)
    return not motion.diffusing.isdisjoint(rule.variables_read(rule.trigger_formulas())[rule.owner])


def define_kernel(target: Target, rule: Interaction) -> None:
    views, reader = target.views_of(rule), target.reader_of(rule)
    sharp = views[rule.owner or 0].motion.diffusing if _is_sharp(target, rule) else ()
    line = {of_member(rule.owner or 0, name).value: views[rule.owner or 0].at(name, T) for name in sharp}
    now = reader.at(T, Diffusion.KEPT, line)
    stores: dict[Expr, Expr] = {}
    for member, view, values in zip(rule.members, views, rule.values, strict=True):
        if member.born:
            stores |= _birth(view, values, now, views[member.parent or 0] if member.inherits else None)
        elif member.fate is Fate.WRITTEN:
            stores |= _rewriting(target, view, member, values, now)
    if stores or rule.entries or rule.checks:
        with target.image.define(target.rules[rule.index], "kernel", cold=True) as f:
            f.compute(*map(now, rule.draws))
            require_all(f, rule.checks, now, rule.where("do"))
            f.compute(*stores.values())
            f.write("out", 0, map(now, rule.entries.values()))
            f.store(stores)


def _seating(rule: Interaction) -> dict[int, int]:
    """Which newborn takes which removed input's row. A source's goes to its own child, so it is there to copy from."""
    seats: dict[int, int] = {}
    for own_only in (True, False):
        for member in rule.members:
            for old in rule.inputs if member.born else ():
                free = old.fate is Fate.REMOVED and old.type is member.type and old.index not in seats.values()
                if (
                    free
                    and member.index not in seats
                    and (not own_only or (member.inherits and member.parent == old.index))
                ):
                    seats[member.index] = old.index
    return seats


def _define_members(target: Target, rule: Interaction) -> None:
    members, seats = target.image.structs(structs.Member, len(rule.members)), _seating(rule)
    watched, read = rule.variables_read(rule.trigger_formulas()), rule.variables_read(rule.kernel_formulas())
    for member, struct, view in zip(rule.members, members, target.views_of(rule), strict=True):
        index, earlier = member.index, [m for m in rule.members[: member.index] if m.type is member.type]
        put(struct, kind=target.kind(member.type.name), fate=member.fate, rank=len(earlier))
        put(struct, replaces=seats.get(index, NONE), replaced=index in seats.values(), inherits=member.inherits)
        put(
            struct,
            parent=NONE if member.parent is None else member.parent,
            retimed=is_retimed(view, rule.values[index]),
        )
        put(struct, keeps_path=_keeps_path(target, view, rule.values[index]))
        put(struct, offset=sum(m.born and m.index not in seats for m in earlier))
        if not member.born:
            put(struct, is_watched=view.motion.follows_path(watched[index]) or rule.has_functions)
            put(
                struct,
                is_read=member.fate is not Fate.KEPT or view.motion.follows_path(read[index]) or rule.has_functions,
            )
    changes = [rule.growth(kind) for kind in target.plan.types.values()]
    put(target.rules[rule.index], members=members, growth=sum(changes), recounts=any(changes))


def define_rule(target: Target, rule: Interaction) -> None:
    struct, record = target.rules[rule.index], target.plan.spec.record
    timing = Timing.RATE if rule.spec.rate is not None else Timing.WHEN if rule.spec.at is None else Timing.AT
    put(struct, index=rule.index, inputs=len(rule.inputs), size=len(rule.members), timing=timing)
    put(struct, owner=NONE if rule.owner is None else rule.owner, sharp=_is_sharp(target, rule))
    put(struct, repeats=len({member.type for member in rule.inputs}) < len(rule.inputs))
    read = rule.variables_read(rule.kernel_formulas())
    put(
        struct,
        reads_levels=rule.has_functions
        or any(is_signal(name) for names in (*read, symbols_of(rule.kernel_formulas())) for name in names),
    )
    if rule.recorded and (record.lineage or rule.name in record.events):
        put(struct.table, width=3 + len(rule.members) + len(rule.entries))
    _define_members(target, rule)
    if rule.function is None:
        define_kernel(target, rule)
    if rule.probability is not None and rule.probability is not ONE:
        put(struct, weighs_partners=bool(members_in(rule.probability) - {rule.owner}))
        with target.image.define(struct, "probability") as f:
            chance, what = target.reader_of(rule).at()(rule.probability), rule.where("probability")
            f.require((chance >= 0) & (chance <= 1), chance, lambda x, _: f"{what}: {x:g} is not between 0 and 1.")
            f.finish(chance)


def define_founders(target: Target, entry: Founders, struct: structs.Founders) -> None:
    subject = target.subject(entry.type.name)
    put(struct, kind=subject.kind, data=entry.data, data_width=entry.data.shape[1])
    with target.image.define(struct, "count") as f:
        count = target.reader_of().at()(entry.count)
        whole, is_whole = nearest_whole(count)
        holds = (whole >= 0) & is_whole
        f.require(
            holds, count, lambda n, _: f"{entry.where}: the count is {n:.12g}, which is not a whole number of agents."
        )
        f.finish(whole)
    with target.image.define(struct, "create", cold=True) as f:
        now = subject.reader.at()
        stores = _birth(subject.view, entry.values, now)
        f.compute(*stores.values())
        require_all(f, entry.checks, now, entry.where)
        f.store(stores)
