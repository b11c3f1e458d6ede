"""Fills in the structs of shared species, and what the scheduler asks of the cells and media about them."""

from sbmlabm.codegen.function import T, word
from sbmlabm.codegen.image import put
from sbmlabm.codegen.target import Subject, Target
from sbmlabm.codegen.views import Diffusion
from sbmlabm.expressions.calculus import derivative
from sbmlabm.expressions.tree import ZERO, Expr, substitute, sym
from sbmlabm.native.structs import NONE, READINGS, SAMPLES, Role
from sbmlabm.plan.pools import Pool
from sbmlabm.plan.scales import typical_size


def _define_sum(subject: Subject, field: str, terms: dict[int, Expr]) -> None:
    now = subject.reader.at()
    with subject.image.define(subject.kind, field) as f:
        f.store({word("out", place): word("out", place) + now(term) for place, term in terms.items()})


def _define_cells(subject: Subject, pools: list[Pool]) -> None:
    drift = subject.motion.drift
    moved = [pool for pool in pools if pool.name("sent") in drift]
    _define_sum(subject, "balance", {pool.index: sym(pool.name("sent")) for pool in moved})
    flows = {2 * pool.index: drift[pool.name("sent")] for pool in moved}
    for pool in moved:  # at a level of 0, as just above it
        slope = derivative(drift[pool.name("sent")], pool.level)
        flows[2 * pool.index + 1] = substitute(slope, {pool.level: pool.seen + 1e-300})
    _define_sum(subject, "flows", flows)


def _define_medium(target: Target, subject: Subject, pools: list[Pool]) -> None:
    layout, motion, kind = subject.layout, subject.motion, subject.motion.type
    _define_sum(
        subject, "balance", {p.index: -sym(p.name("received")) for p in pools if p.name("received") in motion.drift}
    )
    readings = {pool: target.plan.share(kind.name, kind.readings[pool.reading]) for pool in pools}
    with subject.image.define(subject.kind, "levels") as f:
        for pool, level in readings.items():
            tallies = [sym(x) if x in motion.drift else ZERO for x in map(pool.name, ("exposure", "received"))]
            amount = target.plan.share(kind.name, kind.readings[f"{pool.species}.amount"])
            f.write("out", READINGS * pool.index, map(subject.reader.at(), [level, amount, *tallies]))
    for pool in pools:
        struct, moved = target.pools[pool.index], pool.name("received") in motion.drift
        put(struct, medium=subject.kind, exposure_at=layout.offsets.get(pool.name("exposure"), NONE))
        put(
            struct,
            amount_at=layout.offsets[pool.species] if moved else NONE,
            scale=motion.scales[pool.species].typical if moved else 0,
        )
        put(struct, level_scale=typical_size(kind, readings[pool], motion.scales))


def define_medium(target: Target) -> None:
    plan, image, medium = target.plan, target.image, target.image.sim.medium
    pools = plan.pools.all
    put(medium, pools=target.pools, count=len(pools), coupled=bool(plan.coupled))
    recorded = [p for p in plan.type_plans.values() if p.states or p.totals]
    put(medium, is_recorded=any(p.type.shared or any(pool.medium == p.name for pool in pools) for p in recorded))
    put(medium, work=image.work(READINGS * len(pools) * (SAMPLES + 1)), levels=image.work(READINGS * len(pools)))
    for name, kind in plan.types.items():
        subject, own = target.subject(name), [pool for pool in pools if pool.medium == name]
        if own:
            _define_medium(target, subject, own)
        elif name in plan.coupled:
            _define_cells(subject, list(dict.fromkeys(kind.shared.values())))
        if name in plan.coupled:
            put(subject.kind, role=Role.MEDIUM if own else Role.CELL)
            with image.define(subject.kind, "rebase") as f:
                now, moving = (
                    subject.reader.at(T, Diffusion.KEPT),
                    [*subject.motion.solved, *subject.layout.bound_flows],
                )
                baselines = {
                    pool.name(what): word("out", pool.index) for pool in pools for what in ("sent", "received")
                }
                f.store({subject.view.stored(x): baselines[x] if x in baselines else now(sym(x)) for x in moving})
