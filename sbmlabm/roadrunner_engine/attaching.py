"""Gives a type's stepper its struct, whose methods call roadrunner."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from sbmlabm.codegen.context import TypeCode
from sbmlabm.codegen.module import put
from sbmlabm.codegen.program import CompiledModel
from sbmlabm.codegen.words import END, T
from sbmlabm.dynamics.futures import Future, Futures, Store
from sbmlabm.dynamics.steppers.roadrunner import VISITED, Roadrunner, RoadrunnerCursor
from sbmlabm.expressions.roughness import Roughness
from sbmlabm.expressions.tree import TIME, ZERO, Expr, fold, sym, where
from sbmlabm.native.agent_types import Stepper
from sbmlabm.plan.roadrunner import narrow_readings
from sbmlabm.roadrunner_engine.documents import Document
from sbmlabm.roadrunner_engine.jump_documents import JumpDocument
from sbmlabm.roadrunner_engine.jumping import Jumper, Propensities
from sbmlabm.roadrunner_engine.solving import Solver

_WORDS_FOR_FUTURES = 1 << 24  # of each kind, which a type's agents share
_ERROR = 100  # tolerances that CVODE's errors add up to


def _lay_out(code: TypeCode, futures: Futures, bookmark: str, width: int) -> None:
    state = code.module.state
    store = state.struct(Store)
    state.set_width(store.part("index"), Future.words())
    state.set_width(store.part("contents"), 1)
    put(futures, store=store, width=width, bookmark_at=RoadrunnerCursor.word(bookmark), budget=_WORDS_FOR_FUTURES)


def _define_roughness(code: TypeCode, struct: Roadrunner, noise: Mapping[str, float]) -> None:
    """A feature counts if it could change a variable by more than the solver's error, and is wider than that error."""
    motion, enclose, now = code.motion, code.reader.over(T, END, code.plan.signs), code.reader.at()
    roughness, tests = Roughness(enclose, motion.moving, motion.expected_signs), []

    def error(name: str) -> Expr:
        return _ERROR * motion.settings.rtol * abs(now(sym(name))) + noise[name]

    for name in motion.solved:
        moves = [enclose(sym(x)).hi - enclose(sym(x)).lo > error(x) for x in narrow_readings(motion, name)]
        if moves:
            tests.append(fold("or", moves, 0) & (roughness(motion.drift[name]) * (END - T) > error(name)))
    if (is_rough := fold("or", tests, 0)) is not ZERO:
        with code.module.define(struct, "is_rough") as f:
            f.finish(where(is_rough, 1, 0))


def attach(model: CompiledModel, code: TypeCode) -> None:
    module, motion, is_visited = code.module, code.motion, code.motion.stepper is Stepper.ROADRUNNER_VISITS
    struct = module.struct(Roadrunner)
    put(code.struct, stepper_struct=struct)
    put(struct, basis=module.workspace.floats(code.layout.form.degree + 1))
    _lay_out(code, struct.steps, "steps", len(code.layout.solved) + (VISITED if is_visited else 1))
    _lay_out(code, struct.jumps, "jumps", 2)

    terms: Any = (code.plan, partial(model.plan.share, code.name), code.reader.at(TIME))
    document = Document(*terms)
    if motion.solved:
        solver = Solver(code, document)
        noise = dict(zip(motion.solved, (_ERROR * solver.tolerances.usual).tolist(), strict=True))
        # A tally has no sign to keep, and has to add up with the amounts all along its piece.
        put(struct, noise=module.array([0.0 if name in motion.tallies else x for name, x in noise.items()]))
        _define_roughness(code, struct, noise)
        module.callback(struct, *(("visit", solver.visit) if is_visited else ("solve", solver.solve)))
    if motion.jumps:
        propensities = Propensities(code, document)
        if motion.replays_jumps:
            jumper = Jumper(code, JumpDocument(*terms), propensities, is_visited)
            module.callback(struct, *(("visit", jumper.visit) if is_visited else ("draw", jumper.draw)))
        else:
            module.callback(code.struct.reactions, "rates", propensities.rates)
