"""Checks that the names in one part of a model exist in another, and that no two columns of a result share one."""

from collections.abc import Container, Iterable
from typing import Protocol

from sbmlabm.errors import suggestion
from sbmlabm.expressions.parse import BUILT_IN_FUNCTIONS
from sbmlabm.lineage_columns import SAMPLE, WEIGHT
from sbmlabm.spec.agents import Agent, Initial
from sbmlabm.spec.curves import Curve
from sbmlabm.spec.faults import Fault, at_path
from sbmlabm.spec.interactions import Interaction
from sbmlabm.spec.rules import Rule, parse_rule
from sbmlabm.spec.running import Record, Run
from sbmlabm.spec.sampling import Sample
from sbmlabm.spec.section import require
from sbmlabm.spec.space import Space

FIXED_COLUMNS = ("run", "time", "agent", "firing")
_AGENT_COLUMNS = ("run", "time", "agent")
_EVENT_COLUMNS = ("run", "time", "firing")
_RUN_COLUMNS = ("run", "seed", "end_time", "stopped", "error")


class Sections(Protocol):
    """The parts of a model that name each other."""

    parameters: dict[str, float]
    curves: dict[str, Curve]
    space: Space | None
    agents: dict[str, Agent]
    interactions: dict[str, Interaction]
    initial: list[Initial]
    sample: Sample | None
    record: Record
    run: Run
    sweep: dict[str, list[float]]


def check_references(spec: Sections) -> None:
    if "time" in spec.parameters:
        raise Fault("`time` is the clock. Give the parameter another name.", "parameters", "time")
    for name in spec.curves:
        if name in BUILT_IN_FUNCTIONS:
            raise Fault(f"{name!r} is a built-in function. Give the curve another name.", "curves", name)
    _check_types(spec)
    rules = {name: parse_rule(interaction.rule) for name, interaction in spec.interactions.items()}
    for name, rule in rules.items():
        with at_path("interactions", name, "rule"):
            _check_rule(rule, spec)
        for parameter in sorted(spec.interactions[name].parameters_in_times):
            require(parameter, spec.parameters, "top-level parameter", "interactions", name, "at")
    for i, initial in enumerate(spec.initial):
        require(initial.type, spec.agents, "type", "initial", i, "type")
    _check_space(spec)
    _check_record(spec, rules)
    if spec.sample is not None:
        _check_sample(spec.sample, spec, rules)
    for name in spec.sweep:
        with at_path("sweep", name):
            _check_swept(name, spec)


def _check_free(name: str, columns: Container[str], kind: str) -> None:
    if name in columns:
        raise Fault(f"{name!r} is a fixed column of the results. Give the {kind} another name.")


def _check_types(spec: Sections) -> None:
    for name, agent in spec.agents.items():
        with at_path("agents", name):
            _check_free(name, FIXED_COLUMNS, "type")
            for species, pool in agent.shares.items():
                medium = pool.partition(".")[0]
                require(medium, spec.agents, "type", "shares", species)
                if medium == name:
                    raise Fault("The medium must be another type.", "shares", species)


def _check_space(spec: Sections) -> None:
    if spec.space is None:
        for name in (name for name, interaction in spec.interactions.items() if interaction.where):
            raise Fault("`where` needs a `space`, and the model has none.", "interactions", name, "where")
        for i in (i for i, entry in enumerate(spec.initial) if entry.sites is not None):
            raise Fault("`sites` needs a `space`, and the model has none.", "initial", i, "sites")
        return
    if spec.sample:
        raise Fault("A `sample` cannot go with a `space`, in which every agent matters to its neighbours.", "sample")
    if spec.space.position:
        _refuse_sites(spec)
        return
    for name in spec.space.exclusive:
        require(name, spec.agents, "type", "space", "exclusive")
    if "site" in spec.parameters:
        raise Fault("In a space, `site` is where an agent is. Give the parameter another name.", "parameters", "site")
    for name in (name for name, agent in spec.agents.items() if "site" in agent.set):
        raise Fault("A type has no site. Place its agents in `initial` and in kernels.", "agents", name, "set", "site")


def _refuse_sites(spec: Sections) -> None:
    for name in (name for name, interaction in spec.interactions.items() if interaction.where == "here"):
        raise Fault("`here` is about sites, and this space is continuous. Use `near`.", "interactions", name, "where")
    for i in (i for i, entry in enumerate(spec.initial) if entry.sites is not None):
        raise Fault("This space is continuous, so it has no `sites`. Give positions with `set`.", "initial", i, "sites")


def _check_rule(rule: Rule, spec: Sections) -> None:
    input_names = [member.name for member in rule.inputs]
    for member in rule.inputs:
        require(member.type, spec.agents, "type")
    for member in rule.outputs:
        if member.name != member.type:
            require(member.type, spec.agents, "type")
        elif member.name not in input_names:
            require(member.type, {*spec.agents, *input_names}, "type or input")
    for member in (*rule.inputs, *rule.outputs):
        _check_free(member.name, FIXED_COLUMNS, "agent")
        if member.name in spec.agents and member.name != member.type:
            raise Fault(f"{member.name!r} is a type, so it cannot name a {member.type}. Give the agent another name.")


def _check_sample(sample: Sample, spec: Sections, rules: dict[str, Rule]) -> None:
    for i, name in enumerate(sample.of):
        require(name, spec.agents, "type", "sample", "of", i)
    if SAMPLE in rules:
        raise Fault("The lineage has this name for thinning. Give the interaction another.", "interactions", SAMPLE)
    born = {x.type for rule in rules.values() for x in rule.outputs if x not in rule.inputs}
    if (spec.run.max_agents or 0) > sample.size and born and born.issubset(sample.of):
        raise Fault(
            "`max_agents` counts simulated agents, and the `sample` keeps them below it. "
            f"For the real number, write `stop_when: count({sample.of[0]}) >= {spec.run.max_agents}`.",
            *("run", "max_agents"),
        )
    with at_path("sample"):
        for name in (*spec.agents, *(x.name for rule in rules.values() for x in (*rule.inputs, *rule.outputs))):
            _check_free(name, (WEIGHT,), "type or agent")


def _check_record(spec: Sections, rules: dict[str, Rule]) -> None:
    for key in ("states", "totals", "trajectories"):
        for name, entries in getattr(spec.record, key).items():
            with at_path("record", key, name):
                require(name, spec.agents, "type")
                _check_entries(entries, () if key == "totals" else _AGENT_COLUMNS)
    for name, entries in spec.record.events.items():
        with at_path("record", "events", name):
            require(name, rules, "interaction")
            _check_entries(entries, _EVENT_COLUMNS)
            for member in (*rules[name].inputs, *rules[name].outputs):
                if member.name in entries:
                    raise Fault(f"The id of {member.name!r} is always recorded. List values, as `{member.name}.age`.")


def _check_entries(entries: Iterable[str], columns: Container[str]) -> None:
    seen = set()
    for i, entry in enumerate(entries):
        if entry in columns:
            raise Fault(f"The table has a column {entry!r} already. To record this as well, write `({entry})`.", i)
        if entry in seen:
            raise Fault(f"{entry!r} is listed twice.", i)
        seen.add(entry)


def _check_swept(name: str, spec: Sections) -> None:
    kind, dot, _ = name.partition(".")
    if dot:
        require(kind, spec.agents, "type")
    elif name not in spec.parameters:
        near = suggestion(name, spec.parameters)
        example = f"{next(iter(spec.agents))}.{name}"
        raise Fault(f"There is no top-level parameter {name!r}.{near} An id of a type is written `{example}`.")
    _check_free(name, _RUN_COLUMNS, "parameter")
