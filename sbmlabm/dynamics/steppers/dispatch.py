"""Calls a type's own stepper."""

from sbmlabm.dynamics.steppers import diffusion, jumps, ode, roadrunner
from sbmlabm.native.agent_types import AgentType, Stepper
from sbmlabm.native.primitives import inlined
from sbmlabm.native.state import Cursor
from sbmlabm.native.workspace import Run

_ANY_NUMBER = 1 << 62


@inlined
def makes_jumps(agent_type: AgentType) -> bool:
    """Whether each step is a jump, with nothing else to end a segment."""
    return agent_type.stepper == Stepper.JUMPS.value


@inlined
def start(run: Run, agent_type: AgentType, cursor: Cursor, t: float) -> None:
    stepper = agent_type.stepper
    if stepper == Stepper.ODE.value:
        ode.start(run, agent_type, cursor, t)
    elif stepper == Stepper.DIFFUSION.value:
        diffusion.start(run, agent_type, cursor, t)
    elif stepper >= Stepper.ROADRUNNER.value:
        roadrunner.start(run, agent_type, cursor, t)


@inlined
def step(run: Run, agent_type: AgentType, cursor: Cursor, t: float, limit: float) -> float:
    stepper = agent_type.stepper
    if stepper <= Stepper.CLOSED_FORM.value:
        return limit
    if stepper == Stepper.JUMPS.value:
        return jumps.step(run, agent_type, cursor, t, limit)
    if stepper == Stepper.ODE.value:
        return ode.step(run, agent_type, cursor, t, limit)
    if stepper == Stepper.DIFFUSION.value:
        return diffusion.step(run, agent_type, cursor, t, limit)
    return roadrunner.step(run, agent_type, cursor, t, limit)


@inlined
def advance_directly(run: Run, agent_type: AgentType, cursor: Cursor, t: float) -> bool:
    """Says whether the stepper has an `advance`."""
    if agent_type.stepper == Stepper.JUMPS.value:
        jumps.advance(run, agent_type, cursor, t, _ANY_NUMBER)
    elif agent_type.stepper == Stepper.ROADRUNNER_VISITS.value:
        roadrunner.advance(run, agent_type, cursor, t)
    else:
        return False
    return True
