"""The engine that has libroadrunner simulate each agent: CVODE for its ODEs, or its Gillespie integrator."""

from typing import TYPE_CHECKING

from sbmlabm.codegen.program import CompiledModel
from sbmlabm.native.agent_types import Stepper

if TYPE_CHECKING:
    from sbmlabm.roadrunner_engine.paths import Paths


def attach_roadrunner(model: CompiledModel) -> list["Paths"]:
    codes = [code for code in model.types.values() if code.motion.stepper >= Stepper.ROADRUNNER_ODE]
    if not codes:
        return []
    from sbmlabm.roadrunner_engine.paths import paths_for  # roadrunner is slow to import

    return [paths_for(code) for code in codes]
