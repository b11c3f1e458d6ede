"""The mode in which each of a type's reactions runs."""

from functools import partial

from sbmlabm.errors import ModelError, suggestion
from sbmlabm.sbml import Equations
from sbmlabm.sbml.growing import REPLENISHING
from sbmlabm.spec import ModelSpec
from sbmlabm.spec.agents import JUMP_MODES


def reaction_modes(spec: ModelSpec, agent_type: str, equations: Equations) -> dict[str, str]:
    agent, reactions, blame = spec.agents[agent_type], equations.reactions, partial(spec.blame, "agents", agent_type)
    for key, named in (("reactions", agent.reactions), ("bursts", agent.bursts)):
        for name in named:
            with blame(key, name):
                if name not in reactions:
                    near = suggestion(name, reactions, equations.names)
                    raise ModelError(f"The model has no reaction {name!r}.{near}")
    modes: dict[str, str] = {name: agent.reactions.get(name, agent.mode) for name in reactions}
    modes |= {name: "deterministic" for name in reactions if name.startswith(REPLENISHING)}
    modes |= dict.fromkeys(_logical_steps(spec, agent_type, equations), "gillespie")
    for name in agent.bursts:
        with blame("bursts", name):
            if modes[name] not in JUMP_MODES:
                raise ModelError(f"Bursts need a `gillespie` or `adaptive` reaction, and {name!r} is {modes[name]}.")
    return modes


def _logical_steps(spec: ModelSpec, agent_type: str, equations: Equations) -> list[str]:
    """The reactions that change a logical model's levels."""
    agent, blame = spec.agents[agent_type], partial(spec.blame, "agents", agent_type)
    levels = {name for name, variable in equations.variables.items() if variable.is_level and name not in agent.shares}
    steps = [name for name, reaction in equations.reactions.items() if levels & reaction.changes.keys()]
    if steps and agent.system_size:
        with blame("system_size"):
            raise ModelError("A logical model has levels, not molecules, so it takes no `system_size`.")
    for name in steps:
        if agent.reactions.get(name, "gillespie") != "gillespie":
            with blame("reactions", name):
                raise ModelError(f"{name!r} is a step of a logical model, so it is always a jump.")
    if steps == list(equations.reactions) != [] and agent.mode not in ("deterministic", "gillespie"):
        with blame("mode"):
            raise ModelError(f"A logical model always runs as jumps, so `{agent.mode}` would have no effect.")
    return steps
