"""Fills in the structs of shared species, and what the scheduler asks of the cells and media about them."""

from collections.abc import Sequence

from sbmlabm.codegen.context import ModelCode, TypeCode
from sbmlabm.codegen.module import put
from sbmlabm.codegen.words import Pointer
from sbmlabm.expressions.calculus import derivative
from sbmlabm.expressions.tree import ZERO, Expr, substitute, sym
from sbmlabm.native import medium as structs
from sbmlabm.native.medium import READINGS, SAMPLES, MediumState, Role
from sbmlabm.native.memory import NONE
from sbmlabm.plan.pools import Pool
from sbmlabm.plan.scales import typical_size


def _define_sum(code: TypeCode, field: str, terms: dict[int, Expr]) -> None:
    now = code.reader.at()
    with code.module.define(code.struct.exchange, field) as f:
        f.store({Pointer("sums")[place]: Pointer("sums")[place] + now(term) for place, term in terms.items()})


def _define_cells(code: TypeCode, pools: list[Pool]) -> None:
    drift = code.motion.drift
    moved = [pool for pool in pools if pool.name("sent") in drift]
    _define_sum(code, "balance", {pool.index: sym(pool.name("sent")) for pool in moved})
    flows = {2 * pool.index: drift[pool.name("sent")] for pool in moved}
    for pool in moved:  # at a level of 0, as just above it
        slope = derivative(drift[pool.name("sent")], pool.level)
        flows[2 * pool.index + 1] = substitute(slope, {pool.level: pool.seen + 1e-300})
    _define_sum(code, "flows", flows)


def _define_medium(model: ModelCode, code: TypeCode, pools: list[Pool], pool_structs: Sequence[structs.Pool]) -> None:
    layout, motion, kind = code.layout, code.motion, code.motion.type
    _define_sum(
        code, "balance", {p.index: -sym(p.name("received")) for p in pools if p.name("received") in motion.drift}
    )
    readings = {pool: model.plan.share(kind.name, kind.readings[pool.reading]) for pool in pools}
    with code.module.define(code.struct.exchange, "levels") as f:
        for pool, level in readings.items():
            tallies = [sym(x) if x in motion.drift else ZERO for x in map(pool.name, ("exposure", "received"))]
            amount = model.plan.share(kind.name, kind.readings[f"{pool.species}.amount"])
            f.write(Pointer("readings"), READINGS * pool.index, map(code.reader.at(), [level, amount, *tallies]))
    for pool in pools:
        struct, moved = pool_structs[pool.index], pool.name("received") in motion.drift
        put(
            struct,
            state=model.pool_states[pool.index],
            medium=code.plan.index,
            exposure_at=layout.offsets.get(pool.name("exposure"), NONE),
        )
        put(
            struct,
            amount_at=layout.offsets[pool.species] if moved else NONE,
            scale=motion.scales[pool.species].typical if moved else 0,
        )
        put(struct, level_scale=typical_size(kind, readings[pool], motion.scales))


def define_medium(model: ModelCode) -> None:
    plan, module, medium = model.plan, model.module, model.module.program.medium
    pools = plan.pools.all
    pool_structs = module.structs(structs.Pool, len(pools))
    put(
        medium, state=module.state.struct(MediumState), pools=pool_structs, count=len(pools), coupled=bool(plan.coupled)
    )
    recorded = [p for p in plan.type_plans.values() if p.states or p.totals]
    put(medium, is_recorded=any(p.type.shared or any(pool.medium == p.name for pool in pools) for p in recorded))
    put(
        medium,
        work=module.workspace.floats(READINGS * len(pools) * (SAMPLES + 1)),
        levels=module.workspace.floats(READINGS * len(pools)),
    )
    for name, kind in plan.types.items():
        code, own = model.types[name], [pool for pool in pools if pool.medium == name]
        if own:
            _define_medium(model, code, own, pool_structs)
        elif name in plan.coupled:
            _define_cells(code, list(dict.fromkeys(kind.shared.values())))
        if name in plan.coupled:
            put(code.struct.exchange, role=Role.MEDIUM if own else Role.CELL)
            with module.define(code.struct.exchange, "rebase") as f:
                now, moving = (
                    code.reader.at(present=True),
                    [*code.motion.solved, *code.motion.bound_flows],
                )
                baselines = {
                    pool.name(what): Pointer("baselines")[pool.index] for pool in pools for what in ("sent", "received")
                }
                f.store({code.view.stored(x): baselines[x] if x in baselines else now(sym(x)) for x in moving})
