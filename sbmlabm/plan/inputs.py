"""`inputs`: ids of a model that follow an expression."""

from collections.abc import Collection, Iterable
from functools import partial

from sbmlabm.errors import ModelError, suggestion
from sbmlabm.expressions.aggregates import Aggregate
from sbmlabm.expressions.tree import ONE, ZERO, Expr, sym
from sbmlabm.plan.continuum import Whereabouts
from sbmlabm.plan.courses import Courses
from sbmlabm.plan.scopes import Scope
from sbmlabm.sbml import Equations
from sbmlabm.sbml.assigning import refuse_two_spellings
from sbmlabm.sbml.initial import read_later
from sbmlabm.sbml.unbinding import with_outside_rates

_RATE = sym("@outside_rate")


class _SingleAgents:
    """`Medium.S` is the sum over a type that has one agent."""

    def __init__(self, scope: Scope, reader: str, equations: Equations) -> None:
        self._scope, self._reader, self._equations = scope, reader, equations

    def read(self, name: str) -> Expr | None:
        owner, _, inner = name.partition(".")
        if owner == "self" and owner not in self._scope.spec.agents and self._scope.geography:
            return self._scope.geography.readings.get(inner)
        if not inner or owner not in self._scope.spec.agents:
            return None
        if owner == self._reader:
            raise ModelError(
                f"An input cannot read its own agent. For all of them, write `sum({name})` or `mean({name})`; "
                f"for a rule in its own {inner!r}, use `extend`."
            )
        self._scope.single_agents.add(owner)
        return self._scope.aggregate(Aggregate("sum", owner, sym(name), None))

    def whereabouts(self, agent: str) -> Whereabouts:
        """The agent stores the aggregates around it, so its position is not needed yet."""
        assert self._scope.continuum
        if agent != "self":
            raise ModelError(f"An input is about the agent `self`, and cannot know where {agent!r} is.")
        self._scope.continuum.require_position(self._reader)
        return Whereabouts(ZERO, [ZERO] * len(self._scope.continuum.axes))

    def known(self) -> Iterable[str]:
        return ()

    def hint(self, name: str) -> str:
        if name in self._equations.readings:
            return " An input cannot read the model's own ids. For a rule in them, use `extend`."
        return suggestion(name.partition(".")[0], self._scope.spec.agents) if "." in name else ""


def reads_rate_of(equations: Equations, name: str) -> bool:
    return _RATE.value in read_later(with_outside_rates(equations, {name: _RATE}, {}))


def _refuse_unfit(equations: Equations, name: str) -> None:
    if name not in equations.readings:
        raise ModelError(f"The model has no {name!r}.{suggestion(name, equations.variables)}")
    variable, species = equations.variables.get(name), name.partition(".")[0]
    if variable is None and species in equations.variables:
        raise ModelError(f"An input gives a species in the unit in which the model reads it. Write {species!r}.")
    if variable is None or name in equations.rate_rules or any(name in e.updates for e in equations.events.values()):
        raise ModelError(f"The model itself gives {name!r} its value, so it cannot be an input.")
    if variable.kind not in ("parameter", "species"):
        raise ModelError(f"An input is a parameter or a boundary species, and {name!r} is a {variable.kind}.")
    if any(name in reaction.changes for reaction in equations.reactions.values()):
        raise ModelError(f"Reactions change {name!r}. To be an input it has to be a boundary species, as `${name}`.")
    if reads_rate_of(equations, name):
        raise ModelError(f"The model reads the rate of change of {name!r}, which an input does not have.")


def constants_made_from(equations: Equations, name: str, given: Collection[str]) -> list[str]:
    """The parameters and compartments that the dynamics read, and whose initial values depend on this id."""
    if not equations.initial_assignments:
        return []
    values = {x: ONE for x in given if x in equations.readings} | {name: sym(name)}
    start, read = equations.as_published(values), read_later(equations)
    made = [x for x, value in start.items() if x != name and x in read and name in value.symbols]
    return [x for x in made if equations.variables[x].kind != "species"]


def inputs_of(agent_type: str, equations: Equations, scope: Scope, courses: Courses | None) -> dict[str, Expr]:
    """By variable, what its bare id reads as."""
    agent, inputs = scope.spec.agents[agent_type], {}
    blame = partial(scope.spec.blame, "agents", agent_type, "inputs")
    refuse_two_spellings(agent.inputs, lambda name: equations.aliases.get(name, name), blame)
    for written, text in agent.inputs.items():
        name = equations.aliases.get(written, written)
        with blame(written):
            if name in agent.shares or name in agent.traits:
                raise ModelError(f"{name!r} is {'shared' if name in agent.shares else 'a trait'}, so it is no input.")
            _refuse_unfit(equations, name)
            value = scope.resolve(text, _SingleAgents(scope, agent_type, equations), ("time", "count", "local", "site"))
            value = courses.as_stored(value) if courses else value
            value = scope.continuum.as_stored(value) if scope.continuum else value
            inputs[name] = scope.feedbacks.followed(value)
    return inputs
