"""Notes on inputs that do not reach what they are probably meant for."""

from collections.abc import Iterator

from sbmlabm.plan.explain.wording import listed
from sbmlabm.plan.inputs import constants_made_from
from sbmlabm.plan.model import Plan
from sbmlabm.plan.symbols import is_parameter


def input_notes(plan: Plan) -> Iterator[str]:
    for agent_type in plan.types.values():
        for name, formula in agent_type.inputs.items():
            if all(map(is_parameter, formula.symbols)):
                continue
            made = constants_made_from(agent_type.equations, name, agent_type.preset)
            if frozen := [x for x in made if x in agent_type.constants]:
                yield (
                    f"In {agent_type.name}, the input {name} changes, but the initial assignment of {listed(frozen)} "
                    f"reads it only when a fresh agent is made. If {frozen[0]} is to follow, make it an input too."
                )
