"""How a continuation's model may differ from that of its source."""

import warnings
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from sbmlabm.batch.provenance import as_json, versions
from sbmlabm.errors import ModelError
from sbmlabm.expressions.delays import pasts_in
from sbmlabm.expressions.parse import parse
from sbmlabm.expressions.tree import walk
from sbmlabm.plan.inputs import constants_made_from
from sbmlabm.results.manifest import Manifest
from sbmlabm.sbml import Equations
from sbmlabm.spec import ModelSpec

_CELL_MODEL = ("model", "antimony", "extend", "remove")
_FREE = ("engine", "inputs")
_ALLOWED = "A continuation may change parameters, interactions, `inputs` and `record`, and add types."


def refuse_other_types(spec: ModelSpec, sbml: Mapping[str, str], source: Manifest) -> None:
    is_old = source.versions != versions() or "counters" not in source.tables
    for name, old in source.model["agents"].items():
        if name not in spec.agents:
            with spec.blame("agents"):
                raise ModelError(f"The source has the type {name!r}, and this model has not. {_ALLOWED}")
        new = as_json(spec.agents[name], {})
        with spec.blame("agents", name):
            # Another release may write the same Antimony as other SBML.
            same_text = "antimony" in old and all(old.get(key) == new.get(key) for key in _CELL_MODEL)
            if sbml.get(name) != source.sbml.get(name) and not (same_text and is_old):
                raise ModelError(f"The model of {name} is not the one that the source ran. {_ALLOWED}")
            for key in new | old:
                if key not in (*_CELL_MODEL, *_FREE) and (new.get(key) or None) != (old.get(key) or None):
                    raise ModelError(f"`{key}` of {name} was {old.get(key)!r} in the source. {_ALLOWED}")


def _course(of: Manifest, curve: str) -> Any:
    return of.curve_tables.get(curve), of.model.get("curves", {}).get(curve, {}).get("between")


def _changed_inputs(
    spec: ModelSpec, agent_type: str, manifest: Manifest, source: Manifest, changed: Collection[str]
) -> Iterator[str]:
    """The ids that are an input in either part, and do not follow the same course in both."""
    agents = source.model["agents"][agent_type], as_json(spec.agents[agent_type], {})
    before, now = (agent.get("inputs") or {} for agent in agents)
    for key in sorted({*before, *now}):
        formula = parse(now.get(key, "0"))
        same = all(_course(manifest, x.value) == _course(source, x.value) for x in walk(formula) if x.op == "call")
        if before.get(key) != now.get(key) or not (same and formula.symbols.isdisjoint(changed)):
            yield key


def refuse_other_inputs(
    spec: ModelSpec, equations: Mapping[str, Equations], manifest: Manifest, source: Manifest, changed: Collection[str]
) -> None:
    """An input's past, and constants that all agents made from it, are worked out from its expression.

    So a change would reach back before the boundary.
    """
    for name in source.model["agents"]:
        agent, own = spec.agents[name], equations[name]
        delayed = {x.value for x in pasts_in(*own.delays)}
        given = [*agent.set, *agent.inputs]
        for key in _changed_inputs(spec, name, manifest, source, changed):
            variable = own.aliases.get(key, key)
            made = constants_made_from(own, variable, given) if variable in own.variables else []
            with spec.blame("agents", name):
                if variable in delayed:
                    raise ModelError(
                        f"delay() reads the input {key!r}, so that cannot change in a continuation. "
                        "Give the source the whole course of it, as a curve or a `piecewise` in time."
                    )
                for constant in (x for x in made if x not in source.tables[f"final/{name}"]):
                    raise ModelError(
                        f"The living agents have made their {constant!r} from {key!r}, by an initial assignment, so "
                        f"a change of that input would not reach it. Make {constant!r} an input too."
                    )


def refuse_other_curves(spec: ModelSpec, manifest: Manifest, source: Manifest) -> None:
    """A curve may change, unless the living agents have starting values from it."""
    for name in source.model["agents"]:
        agent = spec.agents[name]
        for x in walk(*map(parse, [*agent.traits.values(), *agent.set.values(), *agent.vary.values()])):
            if x.op == "call" and _course(manifest, x.value) != _course(source, x.value):
                with spec.blame("curves", x.value):
                    raise ModelError(
                        f"It gave the source's {name} a starting value, so it cannot change. Use `inputs`."
                    )


def refuse_other_sample(spec: ModelSpec, source: Manifest) -> None:
    """A sample can be begun, or change its size, and added types can join it."""
    now = {name for name in (spec.sample.of if spec.sample else ()) if name in source.model["agents"]}
    if source.sampled and now != set(source.sampled):
        with spec.blame("sample"):
            raise ModelError(f"The source has a `sample` of {', '.join(source.sampled)}, so this model needs the same.")


def refuse_other_space(spec: ModelSpec, tables: Mapping[str, Any], source: Manifest) -> None:
    """Added types can be exclusive."""

    def for_its_types(space: Mapping[str, Any] | None) -> Mapping[str, Any] | None:
        return space and {**space, "exclusive": {*space.get("exclusive", ())} & {*source.model["agents"]}}

    now = for_its_types(as_json(spec.space, {}) if spec.space else None)
    before = for_its_types(source.model.get("space"))
    if (now, tables) != (before, source.space_tables):
        with spec.blame("space"):
            raise ModelError(f"This is not the space that the source ran in. {_ALLOWED}")


def refuse_other_founders(spec: ModelSpec, source: Manifest, options: Collection[str]) -> None:
    """`initial` acts only on added types. For the others it may stay as it was."""
    for name in source.model["agents"]:
        new = [as_json(entry, {}) for entry in spec.initial if entry.type == name]
        old = [entry for entry in source.model["initial"] if entry["type"] == name]
        if not new or (new == old and "initial" not in options):
            continue
        message = (
            f"The agents of type {name} come from the source, so `initial` would have no effect on them. "
            f"To add some, use an interaction such as `{{rule: -> {name}, at: [...]}}`."
        )
        # This may be the very model that began the run: with the option `initial`, or some parts ago.
        may_be_the_first = "continue_from" in options if old else source.continuation is not None
        if "initial" in options or not may_be_the_first:
            with spec.blame("initial"):
                raise ModelError(message)
        warnings.warn(message, stacklevel=5)


def with_new_times(spec: ModelSpec, source: Manifest, changed: Collection[str]) -> Iterator[str]:
    """The interactions whose `at` is added, is written otherwise or reads a changed parameter."""
    for name, rule in spec.interactions.items():
        before = source.model["interactions"].get(name, {}).get("at")
        if rule.at is not None and (as_json(rule.at, {}) != before or not rule.parameters_in_times.isdisjoint(changed)):
            yield name


def has_same_trigger(spec: ModelSpec, name: str, source: Manifest) -> bool:
    """Whether the source had this `when` or `event` for the same inputs."""

    def trigger(keys: Mapping[str, Any]) -> list[str]:
        texts = keys.get("when", ""), keys.get("event", ""), keys.get("rule", "").partition("->")[0]
        return ["".join(text.split()) for text in texts]

    new = trigger(as_json(spec.interactions[name], {}))
    return any(new[:2]) and new == trigger(source.model["interactions"].get(name, {}))
