"""Fills in the structs of interactions and of `initial`, whose functions write agents' states."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from sbmlabm.codegen.context import ModelCode
from sbmlabm.codegen.finite import require_finite, unsolved
from sbmlabm.codegen.function import Function
from sbmlabm.codegen.module import put
from sbmlabm.codegen.views import View
from sbmlabm.codegen.words import Pointer, T
from sbmlabm.expressions.tree import ONE, ZERO, Expr, Rewriter, apply, symbols_of
from sbmlabm.native import program
from sbmlabm.native.memory import NONE, Struct
from sbmlabm.native.program import Timing
from sbmlabm.native.space import Where
from sbmlabm.plan.aggregates import sums_inputs
from sbmlabm.plan.counts import nearest_whole
from sbmlabm.plan.courses import SINCE
from sbmlabm.plan.effects import Effect, effects_of, reused_rows
from sbmlabm.plan.fates import Fate
from sbmlabm.plan.founders import Founders
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.kernels import Member
from sbmlabm.plan.signals import is_signal
from sbmlabm.plan.surroundings import Surroundings
from sbmlabm.plan.symbols import SITE, Check, members_in, of_member

Lower = Callable[[Expr], Expr]


def require_all(f: Function, checks: Iterable[Check], now: Lower, where: str) -> None:
    for check in checks:
        f.require(now(check.holds), now(check.value), lambda x, _, c=check: f"{where}: {c.message(x)}")  # type: ignore[misc]


def _birth(view: View, values: Mapping[str, Expr], now: Lower, source: View | None = None) -> dict[Expr, Expr]:
    """A copy's stepper goes on from what its source's had learnt."""
    layout = view.layout
    stores = {view.stored(name): now(values[name]) for name in layout.type_plan.variables}
    stores |= {view.stored(name): now(values.get(name, ZERO)) for name in layout.hidden}
    stores |= {view.field("origin"): T} if view.motion.free_flows else {}
    return stores | {view.field(name): source.field(name) if source else ZERO for name in layout.form.learnt}


def _rewriting(view: View, member: Member, effect: Effect, values: Mapping[str, Expr], now: Lower) -> dict[Expr, Expr]:
    motion = view.motion
    free_flows = motion.free_flows if effect.retimed else []
    moving = [] if effect.keeps_path else [*motion.solved, *motion.bound_flows, *motion.leaping, *free_flows]
    everything = {name: of_member(member.index, name) for name in moving} | dict(values)
    stores = {view.stored(name): now(value) for name, value in everything.items() if name in view.layout.offsets}
    return stores | ({view.field("origin"): T} if free_flows else {})


def kernel_reader(model: ModelCode, rule: Interaction, given: Mapping[str, Expr]) -> Rewriter:
    """Lowers formulas in a rule's inputs as they are when it fires."""
    return model.reader_of(rule).at(T, given, present=True)


def _used_values(rule: Interaction, views: Sequence[View]) -> list[dict[str, Expr]]:
    """By input, the unsolved variables that a firing reads, overwrites or removes."""
    used = []
    for member, view, read in zip(rule.inputs, views, rule.variables_read(rule.kernel_formulas()), strict=False):
        names = member.type.changing if member.fate is Fate.REMOVED else {*read, *rule.values[member.index]}
        used.append({name: of_member(member.index, name) for name in unsolved(view, names)})
    return used


def define_kernel(model: ModelCode, rule: Interaction, struct: program.Rule, given: Mapping[str, Expr]) -> None:
    """Gives the struct its `kernel` and `effects`."""
    views, now, effects = (
        model.views_of(rule),
        kernel_reader(model, rule, given),
        effects_of(rule, model.plan.type_plans),
    )
    stores: dict[Expr, Expr] = {}
    for member, view, effect, values in zip(rule.members, views, effects, rule.values, strict=True):
        if member.born:
            stores |= _birth(view, values, now, views[effect.parent] if effect.inherits else None)
        elif effect.written:
            stores |= _rewriting(view, member, effect, values, now)
    stores |= {model.note(name).word(0): now(value) for name, value in rule.notes.items()}
    put(struct, effects=_effect_structs(model, effects))
    used = _used_values(rule, views)
    if stores or rule.entries or rule.checks or any(used):
        with model.module.define(struct, "kernel", cold=True) as f:
            f.compute(*map(now, rule.draws))
            for view, values in zip(views, used, strict=False):
                require_finite(f, view, {name: now(x) for name, x in values.items()})
            require_all(f, rule.checks, now, rule.where("do"))
            for view, values in zip(views, rule.values, strict=True):
                require_finite(f, view, {name: now(x) for name, x in values.items()})
            f.compute(*stores.values())
            f.write(Pointer("entries"), 0, map(now, rule.entries.values()))
            f.store(stores)


def _effect_structs(model: ModelCode, effects: Sequence[Effect]) -> Sequence[program.Effect]:
    structs = model.module.structs(program.Effect, len(effects))
    for struct, effect in zip(structs, effects, strict=True):
        put(struct, **effect._asdict())
    return structs


def _define_members(model: ModelCode, rule: Interaction) -> None:
    members, reused = model.module.structs(program.Member, len(rule.members)), reused_rows(rule, model.plan.type_plans)
    watched, read = rule.variables_read(rule.trigger_formulas()), rule.variables_read(rule.kernel_formulas())
    for member, struct in zip(rule.members, members, strict=True):
        index, earlier = member.index, [m for m in rule.members[: member.index] if m.type is member.type]
        code, may_change = model.types[member.type.name], member.fate is not Fate.KEPT or rule.function is not None
        put(struct, type=code.struct, rank=len(earlier), removed=member.fate is Fate.REMOVED, may_change=may_change)
        put(struct, replaces=reused.get(index, NONE), replaced=index in reused.values())
        put(struct, offset=sum(m.born and m.index not in reused for m in earlier))
        if not member.born:
            put(struct, is_watched=code.motion.follows_path(watched[index]) or rule.has_functions)
            put(struct, is_read=may_change or code.motion.follows_path(read[index]))
    changes = [rule.growth(agent_type) for agent_type in model.plan.types.values()]
    frees_rows = sum(member.fate is Fate.REMOVED for member in rule.inputs) > len(reused)
    put(model.rules[rule.index], members=members, growth=sum(changes), recounts=any(changes) or frees_rows)


def _define_probability(model: ModelCode, rule: Interaction, probability: Expr) -> None:
    struct = model.rules[rule.index]
    put(struct, weighs_partners=bool(members_in(probability) - {rule.owner}))
    with model.module.define(struct, "probability") as f:
        chance, what = model.reader_of(rule).at()(probability), rule.where("probability")
        f.require((chance >= 0) & (chance <= 1), chance, lambda x, _: f"{what}: {x:g} is not between 0 and 1.")
        f.finish(chance)


def _define_pick(model: ModelCode, rule: Interaction, pick: Expr) -> None:
    with model.module.define(model.rules[rule.index], "pick") as f:
        wanted, what = model.reader_of().at()(pick), rule.where("pick")
        f.require(apply("eq", wanted, wanted), wanted, lambda *_: f"{what}: it is not a number.")
        f.finish(wanted)


def _define_placing(surroundings: Surroundings, rule: Interaction, struct: program.Rule) -> None:
    moved = [
        member.type.name
        for member, values in zip(rule.members, rule.values, strict=True)
        if SITE in values or member.fate is Fate.REMOVED or rule.function
    ]
    put(struct, moves=any(surroundings.residents[name].is_indexed for name in moved))


def define_rule(model: ModelCode, rule: Interaction) -> None:
    struct, record, workspace = model.rules[rule.index], model.plan.spec.record, model.module.workspace
    timing = Timing.RATE if rule.spec.rate is not None else Timing.WHEN if rule.spec.at is None else Timing.AT
    if rule.is_population_condition:
        timing = Timing.POPULATION
        put(struct, persists=rule.persists)
    put(struct, shuffled=rule.follows_feedback or rule.reads_surroundings)
    put(struct, index=rule.index, state=model.rule_states[rule.index], timetable=model.timetables[rule.index])
    put(struct, inputs=len(rule.inputs), size=len(rule.members), timing=timing)
    put(struct, cause=rule.cause, step_count=len(rule.steps), where=Where[(rule.spec.where or "anywhere").upper()])
    if rule.steps:
        put(struct, first_step=rule.steps[0].index)
    if rule.times:
        put(struct, times=model.note(rule.times))
    put(struct, owner=NONE if rule.owner is None else rule.owner)
    put(struct, repeats=len({member.type for member in rule.inputs}) < len(rule.inputs))
    read = set().union(*rule.variables_read(rule.kernel_formulas()), symbols_of(rule.kernel_formulas()))
    put(struct, reads_signals=bool(model.plan.pools.all) and (rule.has_functions or any(map(is_signal, read))))
    put(struct, reads_courses=bool(model.plan.surroundings) and (rule.has_functions or SINCE in read))
    in_kernel = [*rule.read_by_functions(), *(x for step in (rule, *rule.steps) for x in step.kernel_formulas())]
    put(struct, kernel_sums_inputs=sums_inputs(rule.scope, in_kernel))
    put(struct, trigger_sums_inputs=sums_inputs(rule.scope, [rule.when, rule.probability, rule.pick]))
    written = {member.type.name for member in rule.inputs if member.fate is Fate.WRITTEN or rule.function}
    put(struct, writes_source=any(signal.source in written for signal in model.plan.coupling.followed))
    if rule.recorded and (record.lineage or rule.name in record.events):
        table = model.tables[f"events/{rule.name}"] = workspace.buffer(3 + len(rule.members) + len(rule.entries))
        put(struct, recorded=True, table=table)
    _define_members(model, rule)
    if model.plan.surroundings:
        _define_placing(model.plan.surroundings, rule, struct)
    if rule.function is None:
        define_kernel(model, rule, struct, {})
    if rule.pick is not None:
        _define_pick(model, rule, rule.pick)
    if rule.probability is not None and rule.probability is not ONE:
        _define_probability(model, rule, rule.probability)


def define_founders(model: ModelCode, entry: Founders, struct: program.Founders) -> None:
    code = model.types[entry.type.name]
    put(struct, type=code.struct, data=entry.data, data_rows=len(entry.data), data_width=entry.data.shape[1])
    put(struct, is_everywhere=entry.is_everywhere, site_count=NONE if entry.sites is None else len(entry.sites))
    if entry.sites is not None:
        put(struct, sites=model.module.array(entry.sites, int))
    with model.module.define(struct, "count") as f:
        now = model.reader_of().at()
        if entry.simulated is None:
            require_all(f, [entry.count_check], now, entry.where)
        f.finish(now(nearest_whole(entry.count)[0] if entry.simulated is None else entry.simulated))
    define_creation(model, entry, struct)


def define_creation(model: ModelCode, entry: Founders, struct: Struct) -> None:
    code = model.types[entry.type.name]
    with model.module.define(struct, "create", cold=True) as f:
        now = code.reader.at()
        stores = _birth(code.view, entry.values, now)
        f.compute(*stores.values())
        require_all(f, entry.checks, now, entry.where)
        require_finite(f, code.view, {name: now(x) for name, x in entry.values.items()})
        f.store(stores)
