"""Fills in a type's struct: its layout, its dynamics, its private triggers and its records."""

from collections.abc import Collection

from sbmlabm.codegen.balances import define_balances
from sbmlabm.codegen.conditions import define_switches, define_watches
from sbmlabm.codegen.context import ModelCode, TypeCode
from sbmlabm.codegen.delays import define_delays
from sbmlabm.codegen.diffusions import define_diffusion
from sbmlabm.codegen.events import define_events
from sbmlabm.codegen.finite import require_still_finite, unsolved
from sbmlabm.codegen.jumps import define_reactions
from sbmlabm.codegen.large_networks import define_jumps
from sbmlabm.codegen.leaps import define_leaps
from sbmlabm.codegen.module import put
from sbmlabm.codegen.odes import define_ode
from sbmlabm.codegen.rates import bad_rate, define_intensity, prepared
from sbmlabm.codegen.words import Place, Pointer
from sbmlabm.expressions.tree import INF, ZERO, Expr, num, symbols_of, where
from sbmlabm.native.agent_types import Stepper
from sbmlabm.native.memory import NONE
from sbmlabm.native.state import Agent, Cursor, Note
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.symbols import GENERATION, ID

# roadrunner's steppers are attached by its engine.
_STEPPERS = {Stepper.JUMPS: define_jumps, Stepper.ODE: define_ode, Stepper.DIFFUSION: define_diffusion}


def rate_of(rule: Interaction) -> str:
    return f"{rule.where('rate')}: the rate"


def _define_rows(code: TypeCode) -> None:
    struct, layout, state, population = code.struct, code.layout, code.module.state, code.population
    put(struct, index=code.plan.index, population=population, survivors=code.survivors)
    put(
        struct,
        **{
            name: getattr(layout, name)
            for name in ("width", "trail_at", "lead_at", "ancestry_at", "cursor_width", "leap_at")
        },
    )
    put(struct, id_at=layout.trail_at + layout.offsets[ID] if ID in layout.offsets else NONE)
    put(struct, generation_at=layout.trail_at + layout.offsets.get(GENERATION, 0))
    put(struct, is_self_contained=code.plan.is_self_contained)
    put(struct, scout=code.module.workspace.floats(max(layout.cursor_width, 1), Cursor))
    put(struct.solved, size=len(layout.solved), values_at=layout.values_at, degree=layout.form.degree)
    for name, width in {"rows": layout.width, "slots": 1, "notes": Note.words(), "pending": 1}.items():
        state.set_width(population.part(name), width)
    state.set_width(population.part("queue").part("nodes"), 2)


def _define_clock(code: TypeCode) -> None:
    if not code.plan.inverted:
        return
    now, signs, agent = code.reader.at(), code.plan.signs, Place(Pointer("agent"), 0, Agent)
    with code.module.define(code.struct, "set_clock") as f:
        first, which = INF, ZERO
        for rule, inversion in code.plan.inverted:
            speed, due = now(prepared(inversion.speed, signs)), now(prepared(inversion.due, signs))
            f.require((speed >= 0) & (speed < INF), speed, bad_rate(rate_of(rule)))
            sooner = due < first
            first, which = where(sooner, due, first), where(sooner, num(rule.index), which)
        f.store({agent.field("clock_due"): first, agent.field("clock_rule"): which})


def _define_private_triggers(code: TypeCode) -> None:
    plan = code.plan
    put(code.struct, watched=bool(plan.inverted or plan.thinned or plan.watches))
    put(code.struct, thinned_rules=code.module.array([rule.index for rule, _ in plan.thinned], int))
    _define_clock(code)
    define_intensity(code, code.struct.thinned, [(rate, rate_of(rule)) for rule, rate in plan.thinned])
    define_watches(code)
    if (dormancy := plan.dormancy) is not ZERO:
        with code.module.define(code.struct, "is_dormant") as f:
            f.finish(code.reader.at()(dormancy))


def _define_record(model: ModelCode, code: TypeCode, table: str, keys: int, entries: Collection[Expr]) -> None:
    now, record = code.reader.at(present=True), getattr(code.struct, table)
    place = model.tables[f"{table}/{code.name}"] = code.module.workspace.buffer(keys + len(entries))
    put(record, table=place)
    with code.module.define(record, "write", cold=True) as f:
        if code.view.leaping:  # so that they share one branch on whether it is in a leap
            f.compute(*map(now, entries))
        f.write(Pointer("entries"), 0, map(now, entries))
        require_still_finite(f, code.view, symbols_of(entries), now)


def _define_records(model: ModelCode, code: TypeCode, totals_at: int) -> None:
    plan = code.plan
    if plan.name in model.plan.spec.record.states:
        _define_record(model, code, "states", 3, plan.states.values())
    if plan.final is not None:
        _define_record(model, code, "final", 2, plan.final.values())
    if plan.trajectories:
        keys = 4 if model.plan.spec.record.lineage else 3  # the fourth, a firing, ends the row
        _define_record(model, code, "trajectories", keys, plan.trajectories.values())
    if plan.totals:
        with code.module.define(code.struct, "tally") as f:
            now = code.reader.at(present=True)
            require_still_finite(f, code.view, symbols_of(plan.totals.values()), now)
            f.write(Pointer("terms"), 0, map(now, plan.totals.values()))
        put(code.struct, totals_at=totals_at, total_count=len(plan.totals))
    if plan.final is None and (names := unsolved(code.view, plan.type.changing)):
        with code.module.define(code.struct, "check_values", cold=True) as f:
            require_still_finite(f, code.view, names, code.reader.at(present=True))


def define_agent_type(model: ModelCode, code: TypeCode, totals_at: int) -> None:
    _define_rows(code)
    put(code.struct, stepper=code.motion.stepper, has_streams=code.plan.has_streams)
    if define_stepper := _STEPPERS.get(code.motion.stepper):
        put(code.struct, stepper_struct=define_stepper(code.between_leaps))
    define_reactions(code.between_leaps)
    define_leaps(code)
    define_delays(code)
    define_balances(code)
    define_switches(code)
    define_events(code)
    _define_private_triggers(code)
    _define_records(model, code, totals_at)
