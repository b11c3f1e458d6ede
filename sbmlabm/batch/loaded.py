"""A model with all its files read, so that it runs the same after they change or go."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel

from sbmlabm.batch.digests import digest
from sbmlabm.batch.provenance import STORED
from sbmlabm.compiling import compiling
from sbmlabm.errors import ModelError
from sbmlabm.results.manifest import Manifest
from sbmlabm.results.space_tables import SpaceTable
from sbmlabm.sbml import growing, read_equations
from sbmlabm.sbml.equations import Equations
from sbmlabm.spec import Agent, ModelSpec, build_model
from sbmlabm.spec.site_tables import read_space
from sbmlabm.spec.sites import Sites
from sbmlabm.spec.tables import read_placed_table, read_table


@dataclass(frozen=True)
class LoadedModel:
    spec: ModelSpec  # with its initial tables and curves as DataFrames
    equations: Mapping[str, Equations]

    @classmethod
    def read(cls, spec: ModelSpec, folder: Path | None = None) -> LoadedModel:
        """`folder` is where Antimony text finds the files that it imports."""
        equations = {name: _read_type(spec, name, agent, folder) for name, agent in spec.agents.items()}
        agents = {name: _as_read(spec, agent, equations[name]) for name, agent in spec.agents.items()}
        return cls(with_tables_read(spec.model_copy(update={"agents": agents})), equations)

    @classmethod
    def restore(cls, manifest: Manifest) -> LoadedModel:
        if manifest.functions:
            raise ModelError(
                f"This result cannot be run again from its folder: {next(iter(manifest.functions))} was a Python "
                "function, and functions are not stored. Run the script that made it."
            )
        model = copy.deepcopy(manifest.model)
        for index, entry in enumerate(model.get("initial") or ()):
            if index in manifest.initial_tables:
                entry["table"] = pd.DataFrame(manifest.initial_tables[index])
        for name, curve in (model.get("curves") or {}).items():
            if name in manifest.curve_tables:
                curve["table"] = pd.DataFrame(manifest.curve_tables[name])
        for key, table in manifest.space_tables.items():
            model["space"][key] = table.frame()
        if manifest.sweep_is_table:
            model["sweep"] = pd.DataFrame(model["sweep"])
        spec = build_model(model)
        # A type's `model` is only the name that its file had.
        unread = {name: agent.model_copy(update={"model": None}) for name, agent in spec.agents.items()}
        if path := next(_paths_in(spec.model_copy(update={"agents": unread})), None):
            raise ModelError(
                f"The manifest refers to the file {path.name!r}, but a result is read from its folder alone."
            )
        return _with_sbml(with_tables_read(spec), manifest.sbml)

    def __reduce__(self) -> tuple[Any, ...]:
        return _with_sbml, (self.spec, self.sbml)  # equations do not pickle

    @cached_property
    def sbml(self) -> dict[str, str]:
        return {name: equations.sbml for name, equations in self.equations.items() if equations.sbml}

    @cached_property
    def tables(self) -> dict[int, dict[str, list[float]]]:
        frames = {index: entry.table for index, entry in enumerate(self.spec.initial) if entry.table is not None}
        return {index: frame.to_dict("list") for index, frame in frames.items()}

    @cached_property
    def curve_tables(self) -> dict[str, dict[str, list[float]]]:
        return {name: {x: curve.frame[x].tolist() for x in "xy"} for name, curve in self.spec.curves.items()}

    @cached_property
    def space_tables(self) -> dict[str, SpaceTable]:
        frames = {key: getattr(self.spec.space, key, None) for key in ("network", "sites")}
        return {key: SpaceTable.of(frame) for key, frame in frames.items() if isinstance(frame, pd.DataFrame)}

    @cached_property
    def fingerprint(self) -> str:
        """Of what the spec itself does not spell out."""
        curves = [digest(curve.frame.to_numpy().tobytes()) for curve in self.spec.curves.values()]
        return digest(repr((self.sbml, self.tables, curves, *self.space_tables.items())).encode())

    @cached_property
    def settable(self) -> frozenset[str]:
        """The names that `parameters` and `sweep` can give values to."""
        ids = {name: [*self.equations[name].readings, *agent.traits] for name, agent in self.spec.agents.items()}
        return frozenset([*self.spec.parameters, *(f"{name}.{own}" for name in ids for own in ids[name])])


def _paths_in(value: Any) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, BaseModel):
        yield from _paths_in(vars(value))
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _paths_in(item)


def _read_type(spec: ModelSpec, name: str, agent: Agent, folder: Path | None) -> Equations:
    with spec.blame("agents", name), compiling():
        return read_equations(agent.model, agent.antimony, agent.extend, agent.remove, folder, _growth(spec, agent))


def _growth(spec: ModelSpec, agent: Agent) -> growing.Growth | None:
    if agent.growth is None:
        return None
    return growing.Growth(
        rate=agent.growth.rate,
        dilutes=agent.growth.dilution == "added",
        name=agent.growth.name,
        parameters=spec.parameters,
        curves=spec.curves,
        types=spec.agents,
        has_space=spec.space is not None,
        traits=agent.traits,
        given=agent.set,
        inputs=agent.inputs,
        shared=agent.shares,
        mode=agent.mode,
        modes=agent.reactions,
        bursts=agent.bursts,
    )


def _as_read(spec: ModelSpec, agent: Agent, equations: Equations) -> Agent:
    """It no longer holds a model that was an object, and it gives the model what `growth` reads from outside."""
    changes: dict[str, Any] = {} if isinstance(agent.model, Path | None) else {"model": STORED}
    if growth := _growth(spec, agent):
        read = {x: x.removeprefix(growing.PARAMETER) for x in equations.variables if x.startswith(growing.PARAMETER)}
        changes |= {"set": agent.set | read, "inputs": agent.inputs | growth.with_inputs()[1]}
    return agent.model_copy(update=changes)


def with_tables_read(spec: ModelSpec) -> ModelSpec:
    with spec.blame("space"):
        space, initial = spec.space and read_space(spec.space), list(spec.initial)
    for index, entry in enumerate(initial):
        if entry.table is not None:
            with spec.blame("initial", index, "table"):
                sites = Sites(space) if space and not space.position else None
                columns = read_placed_table(entry.table, sites.numbers_of) if sites else read_table(entry.table)
                initial[index] = entry.model_copy(update={"table": pd.DataFrame(columns)})
    curves = {}
    for name, curve in spec.curves.items():
        with spec.blame("curves", name, "table"):
            curves[name] = curve.read()
    return spec.model_copy(update={"initial": initial, "curves": curves, "space": space})


def _from_sbml(text: str) -> Equations:
    with compiling():
        return replace(read_equations(text or None), sbml=text)


def _with_sbml(spec: ModelSpec, sbml: Mapping[str, str]) -> LoadedModel:
    return LoadedModel(spec, {name: _from_sbml(sbml.get(name, "")) for name in spec.agents})
