"""Fills in a type's struct: its layout, its dynamics, its private triggers and its records."""

from collections.abc import Iterable

import numpy as np

from sbmlabm.codegen.conditions import define_switches, define_watches
from sbmlabm.codegen.diffusions import define_diffusion
from sbmlabm.codegen.events import define_events
from sbmlabm.codegen.function import T, word
from sbmlabm.codegen.image import put
from sbmlabm.codegen.jumps import define_jumps
from sbmlabm.codegen.odes import define_ode
from sbmlabm.codegen.rates import bad_rate, define_intensity, prepared
from sbmlabm.codegen.target import Subject
from sbmlabm.codegen.views import Diffusion
from sbmlabm.expressions.tree import INF, ZERO, Expr, num, where
from sbmlabm.native.structs import LANES, Method, Table
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.symbols import GENERATION


def rate_of(rule: Interaction) -> str:
    return f"{rule.where('rate')}: the rate"


def _define_solver(subject: Subject) -> None:
    image, solver, layout, motion = subject.image, subject.kind.solver, subject.layout, subject.motion
    method = Method.ROWS if motion.replayed else motion.method
    put(solver, method=method, size=len(layout.solved), values_at=layout.values_at, degree=layout.degree)
    put(solver, stride=-(-solver.size // LANES) * LANES)
    put(solver, scales=image.array(np.ones(solver.stride)))
    if method is Method.ODE:
        define_ode(subject)
    elif method is Method.SDE:
        define_diffusion(subject)
    elif method is Method.ROWS:
        put(solver, work=image.work(layout.degree))


def _define_clock(subject: Subject) -> None:
    if not subject.type_plan.inverted:
        return
    now, signs = subject.reader.at(), subject.type_plan.signs
    with subject.image.define(subject.kind, "clock") as f:
        first, which = INF, ZERO
        for rule, inversion in subject.type_plan.inverted:
            speed, due = now(prepared(inversion.speed, signs)), now(prepared(inversion.due, signs))
            f.require((speed >= 0) & (speed < INF), speed, bad_rate(rate_of(rule)))
            sooner = due < first
            first, which = where(sooner, due, first), where(sooner, num(rule.index), which)
        f.compute(first, which)
        f.write("out", 0, [which])
        f.finish(first)


def _define_table(subject: Subject, table: Table, field: str, keys: int, entries: Iterable[Expr]) -> None:
    values = list(map(subject.reader.at(T, Diffusion.KEPT), entries))
    put(table, width=keys + len(values))
    with subject.image.define(subject.kind, field, cold=True) as f:
        f.write("out", 0, values)


def _define_records(subject: Subject, totals_at: int) -> None:
    kind, type_plan = subject.kind, subject.type_plan
    if type_plan.name in type_plan.type.scope.spec.record.states:
        _define_table(subject, kind.states, "observe", 3, type_plan.states.values())
    if type_plan.final is not None:
        _define_table(subject, kind.final, "conclude", 2, type_plan.final.values())
    if type_plan.trajectories:
        _define_table(subject, kind.trajectories, "trace", 3, type_plan.trajectories.values())
    if type_plan.totals:
        with subject.image.define(kind, "tally") as f:
            values = enumerate(map(subject.reader.at(T, Diffusion.KEPT), type_plan.totals.values()), totals_at)
            f.store({word("out", place): word("out", place) + value for place, value in values})


def define_kind(subject: Subject, totals_at: int) -> None:
    image, kind, layout, type_plan = subject.image, subject.kind, subject.layout, subject.type_plan
    put(
        kind,
        **{name: getattr(layout, name) for name in ("width", "trail_at", "lead_at", "ancestry_at", "cursor_width")},
    )
    put(kind, index=type_plan.index, stepping=subject.motion.stepping, scout=image.work(layout.cursor_width))
    put(kind, generation_at=layout.trail_at + layout.offsets.get(GENERATION, 0))
    put(kind, watched=bool(type_plan.inverted or type_plan.thinned or type_plan.watches))
    put(kind, trigger_rules=image.array([rule.index for rule, _ in type_plan.thinned], int))
    _define_solver(subject)
    define_jumps(subject)
    define_switches(subject)
    define_events(subject)
    _define_clock(subject)
    define_intensity(subject, kind.triggers, [(rate, rate_of(rule)) for rule, rate in type_plan.thinned])
    define_watches(subject)
    _define_records(subject, totals_at)
