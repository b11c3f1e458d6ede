"""How one type's agents are simulated."""

from collections.abc import Iterator

from sbmlabm.expressions.tree import INF
from sbmlabm.native.agent_types import Stepper
from sbmlabm.plan.explain.aggregates import describe_inputs, describe_totals
from sbmlabm.plan.explain.effort import Effort, describe_effort
from sbmlabm.plan.explain.growth import describe_growth
from sbmlabm.plan.explain.wording import Lines, grouped, listed
from sbmlabm.plan.leaps import may_leap
from sbmlabm.plan.model import Plan
from sbmlabm.plan.origins import Split
from sbmlabm.plan.roadrunner import why_not_gillespie
from sbmlabm.plan.symbols import BORN
from sbmlabm.plan.type_plans import TypePlan
from sbmlabm.plan.types import AgentType
from sbmlabm.plan.varying import ids_to_vary
from sbmlabm.sbml.growing import REPLENISHING

_SOLVERS = {
    Stepper.ODE: "explicit Dormand-Prince, with an automatic switch to a Rosenbrock method where the model is stiff",
    Stepper.DIFFUSION: "SDE steps (Ito), whose length `run.sde_step` can set",
    **dict.fromkeys((Stepper.ROADRUNNER, Stepper.ROADRUNNER_VISITS), "roadrunner's CVODE"),
}


def shown(variable: str) -> str:
    return "age" if variable == BORN else variable


def _solver(plan: Plan, type_plan: TypePlan) -> str:
    motion = type_plan.motion
    solver = _SOLVERS[motion.stepper] if motion.solved else "closed form, so no solver is needed"
    layer = plan.surroundings.tissue.layers.get(type_plan.name) if plan.surroundings else None
    if layer and layer.adopts:
        solver = "that of the tissue: explicit Tsitouras 5(4), or Radau IIA where it is stiff"
    parts = [solver] if motion.drift else []
    if motion.replays_jumps:
        parts.append("roadrunner's Gillespie method")
    elif motion.jumps and motion.on_roadrunner:
        parts.append(f"sbmlabm samples the jumps from roadrunner's propensities, since {why_not_gillespie(motion)}")
    elif motion.jumps:
        steady = motion.between_leaps().is_steady(jump.propensity for jump in motion.jumps)
        how = "Gillespie's direct method" if steady else "thinning, since their rates change between jumps"
        parts.append(f"exact jumps by {how}")
    if leapt := [jump.reaction for jump in motion.jumps if may_leap(jump, motion.type)]:
        parts.append(f"leaps over {listed(leapt)} while they involve many molecules")
    elif motion.leaping and not motion.sprints_exactly:
        parts.append("long implicit steps where the model is stiff")
    if motion.on_roadrunner and type_plan.type.equations.events:
        parts.append("sbmlabm locates and executes the events")
    if type_plan.name in plan.coupling.types:
        others = "cells and medium" if type_plan.type.shared or type_plan.type.signals else "all its agents"
        parts.append(f"{others} advance together in exchange steps")
    return "; ".join(parts) or "none is needed: nothing changes it but events and interactions"


def _continuous(type_plan: TypePlan) -> str:
    motion = type_plan.motion
    solved = [name for name in motion.solved if name not in motion.diffusing and name not in motion.tallies]
    noisy = [name for name in motion.solved if name in motion.diffusing]
    return grouped([(motion.flows, "in closed form"), (solved, "by the solver"), (noisy, "with noise")])


def _discrete(agent_type: AgentType) -> str:
    levels = [name for name, variable in agent_type.own.items() if variable.is_level and name in agent_type.discrete]
    molecules = [name for name in agent_type.variables if name in agent_type.discrete and name not in levels]
    scale = f", {agent_type.spec.system_size:g} to a unit of substance" if agent_type.spec.system_size else ""
    return grouped(
        [(levels, "logical levels, which step towards their targets"), (molecules, f"whole molecules{scale}")]
    )


def _reactions(agent_type: AgentType) -> str:
    own = {name: mode for name, mode in agent_type.modes.items() if not name.startswith(REPLENISHING)}
    return grouped(([name for name in own if own[name] == mode], mode) for mode in dict.fromkeys(own.values()))


def _events(type_plan: TypePlan) -> str:
    agent_type = type_plan.type
    hooks = [(watch.rule.event, watch.rule.name) for watch in type_plan.watches if watch.rule.event]
    own = [name for name in agent_type.equations.events if name not in dict(hooks)]
    constraints = list(agent_type.equations.constraints)
    replaced = [([event], f"fires the interaction {rule} in place of its assignments") for event, rule in hooks]
    return grouped(
        [(own, "as the model defines"), *replaced, (constraints, "a constraint, whose failure ends the run")]
    )


def _delays(type_plan: TypePlan) -> str:
    delays = type_plan.motion.delays
    kept = "is kept for as long as a lag can reach it"
    if delays.longest is INF:
        kept = "is all kept, since a lag has no known bound"
    names = listed(name.rpartition(":")[2] for name in delays.values)
    return names and f"the past of {names} {kept}; `copy` and `split` hand it on, undivided"


def _treatments(split: Split) -> str:
    agent_type = split.type
    groups: dict[str, list[str]] = {}
    for name in agent_type.variables:
        if name in split.treatments and shown(name) not in split.given:
            groups.setdefault(split.treatments[name], []).append(shown(name))
    rest = [
        name
        for name in agent_type.variables
        if agent_type.is_state(name) and name not in {*split.treatments, *split.given}
    ]
    said = grouped(
        [*((names, what) for what, names in groups.items()), (sorted(split.given), "given"), (rest, "copied")]
    )
    return f"{said}; any other value is copied" if said else "every value is copied"


def _splits(plan: Plan, agent_type: AgentType) -> Iterator[tuple[str, str]]:
    for rule in plan.rules:
        for split in rule.kernel.splits:
            if split.type is agent_type:
                yield "split", f"in {rule.name}, {_treatments(split)}"


def _varied(agent_type: AgentType) -> str:
    from_outside = {*agent_type.shared, *agent_type.inputs}
    return grouped(
        (
            ids_to_vary(key, agent_type.equations, agent_type.traits, from_outside),
            f"in a fresh agent, times {text}",
        )
        for key, text in agent_type.spec.vary.items()
    )


def describe_type(plan: Plan, type_plan: TypePlan, effort: Effort | None) -> Lines:
    agent_type, motion = type_plan.type, type_plan.motion
    if not agent_type.equations.variables and not agent_type.equations.events:
        return [
            ("model", "none: only interactions change its agents"),
            ("traits", listed(agent_type.traits)),
            ("varies", _varied(agent_type)),
            ("sums", describe_totals(plan, agent_type)),
            *_splits(plan, agent_type),
        ]
    net = listed(jump.reaction for jump in motion.jumps if jump.backward)
    return [
        ("engine", "roadrunner" if motion.on_roadrunner else "compiled"),
        ("solver", _solver(plan, type_plan)),
        ("growth", describe_growth(agent_type)),
        ("discrete", _discrete(agent_type)),
        ("continuous", _continuous(type_plan)),
        ("reactions", _reactions(agent_type)),
        ("jumps", describe_effort(plan, effort)),
        ("net rates", net and f"{net}: split into a forward and a backward jump"),
        ("bursts", grouped(([name], f"each firing times {size}") for name, size in agent_type.spec.bursts.items())),
        ("events", _events(type_plan)),
        ("balances", grouped(([group.label], "held at all times") for group in motion.balances)),
        ("delays", _delays(type_plan)),
        ("shares", grouped(([name], f"the same pool as {pool}") for name, pool in agent_type.spec.shares.items())),
        *describe_inputs(plan, agent_type),
        ("sums", describe_totals(plan, agent_type)),
        ("traits", listed(agent_type.traits)),
        ("varies", _varied(agent_type)),
        *_splits(plan, agent_type),
    ]
