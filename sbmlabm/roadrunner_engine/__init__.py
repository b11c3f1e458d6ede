"""The engine that has libroadrunner simulate each agent: CVODE for its ODEs, and its Gillespie integrator for jumps."""

from sbmlabm.codegen.program import CompiledModel
from sbmlabm.native.agent_types import Stepper


def attach_roadrunner(model: CompiledModel) -> None:
    for code in model.types.values():
        if code.motion.stepper >= Stepper.ROADRUNNER:
            from sbmlabm.roadrunner_engine.attaching import attach  # roadrunner is slow to import

            with code.motion.type.blame("engine"):
                attach(model, code)
