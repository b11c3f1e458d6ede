"""What is recorded of a type's agents."""

from collections.abc import Callable, Collection

from sbmlabm.errors import ModelError
from sbmlabm.expressions.tree import Expr
from sbmlabm.lineage_columns import WEIGHT
from sbmlabm.plan.bare_names import BareNames
from sbmlabm.plan.signals import is_from_others, is_signal
from sbmlabm.plan.symbols import NOW, reads_population
from sbmlabm.plan.types import AgentType


def with_weight(columns: dict[str, Expr], weight: Expr | None) -> dict[str, Expr]:
    """The columns of a model that has a `sample`. An entry with the weight's name is spelt in brackets."""
    columns = {f"({name})" if name == WEIGHT else name: value for name, value in columns.items()}
    return columns if weight is None else columns | {WEIGHT: weight}


def _place(agent_type: AgentType, share: Callable[[Expr], Expr]) -> dict[str, Expr]:
    if agent_type.position:
        true = agent_type.scope.feedbacks.true
        return {axis.name: true(share(agent_type.readings[axis.name])) for axis in agent_type.position.axes}
    return {"site": agent_type.readings["site"]} if agent_type.scope.geography else {}


def entries(agent_type: AgentType, section: str, share: Callable[[Expr], Expr]) -> dict[str, Expr]:
    spec, feedbacks = agent_type.scope.spec, agent_type.scope.feedbacks
    with spec.blame("record", section, agent_type.name):
        texts = getattr(spec.record, section).get(agent_type.name, ())
        allow = ("time", "count", *["local"] * (section != "trajectories"))
        found = {text: share(agent_type.scope.resolve(text, BareNames(agent_type), allow)) for text in texts}
        for text, x in found.items():
            if section == "trajectories" and reads_population(feedbacks.true(x)):
                raise ModelError(f"{text!r} reads the population, which has no trajectory. Record it in `states`.")
            if section == "trajectories" and any(map(is_signal, x.symbols)):
                raise ModelError(f"{text!r} reads a shared species. Record the trajectory of the medium instead.")
    found = {text: feedbacks.true(x) for text, x in found.items()}
    if section == "states" and agent_type.name in spec.record.states:
        found = _place(agent_type, share) | found
    if not spec.sample or agent_type.name not in getattr(spec.record, section):
        return found
    weight = agent_type.scope.weight(agent_type.name)
    if section == "totals":
        return {text: value * weight for text, value in found.items()}
    return with_weight(found, weight if section == "states" else None)


def final_entries(agent_type: AgentType, varying: Collection[str], share: Callable[[Expr], Expr]) -> dict[str, Expr]:
    """Every species and trait, and all else that can differ between agents or times."""
    equations, changes, columns = agent_type.equations, {*varying, NOW}, _place(agent_type, share)
    for name, reading in agent_type.readings.items():
        spelling = name in equations.aliases or name.endswith((".amount", ".concentration")) or name.startswith("site.")
        always = f"{name}.amount" in agent_type.readings or name in agent_type.traits
        if (
            not spelling
            and name not in agent_type.shared
            and name not in equations.reactions
            and (always or any(x in changes or is_from_others(x) for x in reading.symbols))
        ):
            columns[f"({name})" if name in ("run", "agent") else name] = agent_type.scope.feedbacks.true(share(reading))
    built_in = [
        name for name in ("age", "generation") if name not in equations.readings and name not in agent_type.traits
    ]
    columns = {name: columns[name] for name in sorted(columns, key=built_in.__contains__)}
    return with_weight(columns, agent_type.scope.weight(agent_type.name)) if agent_type.scope.spec.sample else columns
