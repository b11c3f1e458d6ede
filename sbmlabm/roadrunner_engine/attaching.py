"""Gives a type's stepper its struct, whose methods call roadrunner."""

from functools import partial
from typing import Any

from sbmlabm.codegen.context import TypeCode
from sbmlabm.codegen.module import put
from sbmlabm.codegen.program import CompiledModel
from sbmlabm.dynamics.futures import Future, Futures, Store
from sbmlabm.dynamics.steppers.roadrunner import VISITED, Roadrunner, RoadrunnerCursor
from sbmlabm.expressions.tree import TIME
from sbmlabm.native.agent_types import Stepper
from sbmlabm.roadrunner_engine.documents import Document
from sbmlabm.roadrunner_engine.jump_documents import JumpDocument
from sbmlabm.roadrunner_engine.jumping import Jumper, Propensities
from sbmlabm.roadrunner_engine.solving import Solver

_WORDS_FOR_FUTURES = 1 << 24  # of each kind, which a type's agents share


def _lay_out(code: TypeCode, futures: Futures, bookmark: str, width: int) -> None:
    state = code.module.state
    store = state.struct(Store)
    state.set_width(store.part("index"), Future.words())
    state.set_width(store.part("contents"), 1)
    put(futures, store=store, width=width, bookmark_at=RoadrunnerCursor.word(bookmark), budget=_WORDS_FOR_FUTURES)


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
        module.callback(struct, *(("visit", solver.visit) if is_visited else ("solve", solver.solve)))
    if motion.jumps:
        propensities = Propensities(code, document)
        if motion.replays_jumps:
            jumper = Jumper(code, JumpDocument(*terms), propensities, is_visited)
            module.callback(struct, *(("visit", jumper.visit) if is_visited else ("draw", jumper.draw)))
        else:
            module.callback(code.struct.reactions, "rates", propensities.rates)
