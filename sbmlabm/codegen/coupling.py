"""Fills in the structs of signals and pools, and what the scheduler asks of their readers and sources."""

from sbmlabm.codegen.context import ModelCode, TypeCode
from sbmlabm.codegen.module import put
from sbmlabm.codegen.words import Pointer
from sbmlabm.expressions.calculus import Derivative, derivative, is_differentiable
from sbmlabm.expressions.hazards import write_out
from sbmlabm.expressions.tree import INF, ONE, ZERO, Expr, num, substitute, sym, where
from sbmlabm.native import coupling as structs
from sbmlabm.native.coupling import FLOWS, PROBES, READINGS, SAMPLES, CouplingState, Role
from sbmlabm.native.memory import NONE
from sbmlabm.plan.motion import Motion
from sbmlabm.plan.pools import Pool
from sbmlabm.plan.signals import SLOPE, Signal
from sbmlabm.plan.symbols import NOW

_TINY = num(1e-300)


def _define_sum(code: TypeCode, field: str, terms: dict[int, Expr]) -> None:
    now = code.reader.at()
    with code.module.define(code.struct.coupled, field) as f:
        f.store({Pointer("sums")[place]: Pointer("sums")[place] + now(term) for place, term in terms.items()})


def _define_balance(model: ModelCode, code: TypeCode, terms: dict[int, Expr]) -> None:
    pools = len(model.plan.coupling.pools)
    _define_sum(code, "balance", terms)
    with code.module.define(code.struct.coupled, "balances") as f:
        times, sums = [code.reader.at(Pointer("times")[sample]) for sample in range(SAMPLES)], Pointer("sums")
        sampled = {sums[k * pools + i]: at(term) for k, at in enumerate(times) for i, term in terms.items()}
        f.store({place: place + value for place, value in sampled.items()})


def _slope(x: Expr, motion: Motion) -> Expr:
    """The derivative in time along an agent's path. Where there is none, the value counts as moving."""
    if not is_differentiable(x):
        return ZERO if motion.is_steady([x]) else _TINY
    slope = Derivative({NOW: ONE} | motion.drift | {name: sym(SLOPE + name) for name in motion.signals})(x)
    return where(abs(slope) < INF, slope, _TINY)


def _define_source(model: ModelCode, code: TypeCode, signals: dict[int, Signal]) -> None:
    motion = code.motion
    with code.module.define(code.struct.coupled, "signals") as f:
        for index, signal in signals.items():
            value = write_out(model.plan.share(signal.source, motion.type.signals[signal]))
            slope = _slope(value, motion) if signal in model.plan.coupling.followed else ZERO
            mean = sym(signal.mean) if signal.mean in motion.drift else ZERO
            reading = map(code.reader.at(), [value, slope, signal.floor(value), mean])
            f.write(Pointer("readings"), READINGS * index, reading)


def _define_cells(model: ModelCode, code: TypeCode, pools: dict[int, Pool]) -> None:
    weight = code.plan.type.scope.weight(code.name)
    _define_balance(model, code, {index: weight * sym(pool.name("sent")) for index, pool in pools.items()})
    flows: dict[int, Expr] = {}
    for index, pool in pools.items():
        flow, level = code.motion.drift[pool.name("sent")], pool.level.name
        response = substitute(derivative(flow, level), {level: pool.seen + _TINY})  # at a level of 0, as just above it
        flows |= dict(enumerate((weight * x for x in (flow, response, abs(flow))), FLOWS * index))
    _define_sum(code, "flows", flows)


def _define_medium(model: ModelCode, code: TypeCode, pools: dict[int, Pool]) -> None:
    _define_balance(model, code, {index: -sym(pool.name("received")) for index, pool in pools.items()})
    levels = {index: model.plan.share(code.name, code.motion.type.signals[p.level]) for index, p in pools.items()}
    _define_sum(code, "volumes", {index: 1 / derivative(levels[index], p.species) for index, p in pools.items()})


def _define_rebase(code: TypeCode, pools: list[Pool]) -> None:
    now, moving = code.reader.at(present=True), [*code.motion.solved, *code.motion.bound_flows, *code.motion.leaping]
    weight = now(code.plan.type.scope.weight(code.name))
    baselines = {
        p.name(what): Pointer("baselines")[i] / weight for i, p in enumerate(pools) for what in ("sent", "received")
    }
    with code.module.define(code.struct.coupled, "rebase") as f:
        stores = {code.view.stored(x): baselines[x] if x in baselines else now(sym(x)) for x in moving}
        f.store(stores | ({code.view.leap.key: ZERO} if code.motion.leaping else {}))


def _fill_structs(model: ModelCode) -> None:
    plan, module, coupling = model.plan, model.module, model.module.program.coupling
    signals = module.structs(structs.Signal, len(plan.pools.signals))
    for signal, struct in zip(plan.pools.signals, signals, strict=True):
        source = model.types[signal.source]
        put(struct, state=model.signal_states[signal], source=source.plan.index)
        put(struct, is_followed=signal in plan.coupling.followed, mean_at=source.layout.offsets.get(signal.mean, NONE))
    pools = module.structs(structs.Pool, len(plan.coupling.pools))
    for pool, books in zip(plan.coupling.pools, pools, strict=True):
        medium = model.types[pool.medium]
        put(books, state=model.pool_states[pool], level=model.signal_states[pool.level])
        put(books, medium=medium.plan.index, amount_at=medium.layout.offsets[pool.species])
        if pool.rate in plan.coupling.followed:
            put(books, has_rate=True, rate=model.signal_states[pool.rate])
    put(coupling, signals=signals, signal_count=len(signals), pools=pools, pool_count=len(pools))
    put(coupling, state=module.state.struct(CouplingState), credited_in=module.state.floats(len(plan.rules)))
    recorded = [p.type for p in plan.type_plans.values() if p.states or p.totals]
    put(coupling, is_recorded=any(agent_type.shared or agent_type.signals for agent_type in recorded))
    words = max(len(PROBES) * READINGS * len(signals), max(SAMPLES, 4 + FLOWS) * len(pools))
    put(coupling, readings=module.workspace.floats(2 * READINGS * len(signals)), work=module.workspace.floats(words))
    put(coupling, times=module.workspace.floats(SAMPLES))


def define_coupling(model: ModelCode) -> None:
    signals, pools = model.plan.pools.signals, model.plan.coupling.pools
    _fill_structs(model)
    for name, code in model.types.items():
        put(code.struct.coupled, is_single=name in model.plan.scope.single_agents or bool(code.motion.type.signals))
        if own := {i: signal for i, signal in enumerate(signals) if signal.source == name}:
            _define_source(model, code, own)
        if filled := {i: pool for i, pool in enumerate(pools) if pool.medium == name}:
            _define_medium(model, code, filled)
        if moved := {i: pool for i, pool in enumerate(pools) if pool.name("sent") in code.motion.drift}:
            _define_cells(model, code, moved)
        if name in model.plan.coupling.types:
            put(code.struct.coupled, role=Role.SOURCE if own else Role.READER)
            _define_rebase(code, pools)
