"""What `growth` does to a type, and notes on growth that does not fit the model of the cell."""

from collections.abc import Iterator, Sequence

from sbmlabm.expressions.calculus import derivative
from sbmlabm.expressions.tree import ZERO, Expr, substitute, sym
from sbmlabm.plan.explain.probing import agree, at_start, first_states
from sbmlabm.plan.explain.wording import listed
from sbmlabm.plan.model import Plan
from sbmlabm.plan.types import AgentType
from sbmlabm.sbml.antimony_code import words
from sbmlabm.sbml.dilution import cancels, common_loss, losses_in
from sbmlabm.sbml.growing import REPLENISHING


def describe_growth(agent_type: AgentType) -> str:
    if not (growth := agent_type.spec.growth):
        return ""
    equations = agent_type.equations
    grown = [x for x in _compartments(agent_type) if growth.name in equations.readings[x].symbols]
    said = f"{growth.name} grows at the relative rate {growth.rate}{f', and scales {listed(grown)}' if grown else ''}"
    if growth.dilution == "added":
        return f"{said}; that dilutes the species"
    kept = {name.removeprefix(REPLENISHING) for name in equations.reactions if name.startswith(REPLENISHING)}
    jumping = {
        x
        for name, mode in agent_type.modes.items()
        if mode != "deterministic"
        for x in equations.reactions[name].changes
    }
    taken = listed(name for name in agent_type.own if name in jumping - kept)
    return f"{said}; " + (f"that replaces the model's dilution of {taken}" if taken else "the model's own terms dilute")


def _compartments(agent_type: AgentType) -> list[str]:
    return list(dict.fromkeys(x.compartment for x in agent_type.own.values() if x.compartment))


def growth_rates(plan: Plan, agent_type: AgentType) -> dict[str, Expr]:
    """The variables whose rate rule is exponential growth, each with its rate."""
    rates, start = {}, first_states(plan, agent_type)[0]
    for name, rule in agent_type.equations.rate_rules.items():
        if name in rule.symbols and substitute(rule, {name: ZERO}) is ZERO:
            rate = derivative(rule, name)
            if name not in rate.symbols and at_start(plan, agent_type.in_counts(rate), start) > 0:
                rates[name] = rate
    if growth := agent_type.spec.growth:
        rates[growth.name] = agent_type.equations.rate_rules[growth.name] / sym(growth.name)
    return rates


def diluted(plan: Plan, agent_type: AgentType, names: Sequence[str]) -> list[str]:
    """Those of the variables that the model loses as growth would: at its rate, or all at the same rate."""
    growth, equations = agent_type.spec.growth, agent_type.equations
    if growth and growth.dilution == "included":
        return []
    # Molecules that are counted may well be used up in step with growth.
    names = [x for x in names if growth or agent_type.spec.system_size or x not in agent_type.discrete]
    names = [x for x in names if not (growth and x in equations.rate_rules)]  # `growth` wrote the term in those
    if common_loss(equations, species := list(filter(agent_type.is_species, names))) is not None:
        return species
    start, rates = first_states(plan, agent_type)[0], growth_rates(plan, agent_type).values()
    constants = {x: value for x in agent_type.constants if (value := at_start(plan, sym(x), start)) == value}
    losses = losses_in(equations)
    return [
        name
        for name in names
        if any(cancels(rate * sym(name), loss, constants) for rate in rates for loss in losses(name))
    ]


def changed_kinetics(agent_type: AgentType) -> Iterator[str]:
    """In twice the volume with twice the molecules, a reaction has to run twice as fast."""
    equations, extended = agent_type.equations, set(words(agent_type.spec.extend or ""))
    sizes = extended & equations.rate_rules.keys()
    doubled = {name: 2 * sym(name) for name in sizes if not agent_type.is_species(name)}
    grown = [
        name
        for name in _compartments(agent_type)
        if agree(substitute(equations.readings[name], doubled), 2 * equations.readings[name])
    ]
    inside = {name: x for name, x in equations.variables.items() if x.compartment in grown}
    doubled = {name: x for name, x in doubled.items() if any(name in equations.readings[c].symbols for c in grown)}
    doubled |= {name: 2 * sym(name) for name, x in inside.items() if not x.stores_concentration}
    slowed = [
        name
        for name, reaction in equations.reactions.items()
        if name not in extended
        and any(x in inside and inside[x].reads_concentration for x in reaction.changes)
        and agree(reaction.rate, reaction.rate)
        and not agree(substitute(reaction.rate, doubled), 2 * reaction.rate)
    ]
    if slowed:
        yield (
            f"`extend` makes {listed(grown)} of {agent_type.name} grow, but the rate of {listed(slowed)} is not in "
            "proportion to that volume. So the kinetics of concentrations are no longer the model's. "
            "`growth` keeps them: use it in place of `extend`."
        )
