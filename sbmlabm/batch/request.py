"""Turns a model and the options of one call into a job and its manifest."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from sbmlabm.batch.design import Design, draw_seed
from sbmlabm.batch.digests import digest
from sbmlabm.batch.job import Job
from sbmlabm.batch.loaded import LoadedModel
from sbmlabm.batch.provenance import as_json, versions
from sbmlabm.batch.schedules import check_schedules
from sbmlabm.errors import ModelError, suggestion
from sbmlabm.results.manifest import Manifest
from sbmlabm.results.storage.columns import column_type
from sbmlabm.spec import ModelSpec
from sbmlabm.spec.sweeps import SweepTable, without
from sbmlabm.spec.values import number

_UNPLANNED = {"run": ("until", "start", "seed", "replicates", "paired", "max_agents"), "record": ("every", "times")}


def make_job(
    loaded: LoadedModel, spec: ModelSpec, parameters: Mapping[str, Any], spare_seed: int | None = None
) -> tuple[Job, Manifest]:
    """`spec` is the model's with the call's options. If it has no seed, `spare_seed` or else a new one is taken."""
    fixed = {name: _value(loaded, name, value) for name, value in sorted(parameters.items())}
    check_sweep(loaded, spec)
    spec.check_recording_times()
    sweep = without(spec.sweep, fixed)
    seed = next((seed for seed in (spec.run.seed, spare_seed) if seed is not None), None)
    design = Design(draw_seed() if seed is None else seed, spec.run.replicates, fixed, sweep, spec.run.paired)

    functions: dict[str, str] = {}
    model = as_json(spec, functions)
    model["run"], model["sweep"] = dict(sorted({**model["run"], "seed": design.seed}.items())), dict(sweep)
    manifest = Manifest.model_construct(
        seed=design.seed,
        runs_planned=design.size,
        parameters=fixed,
        versions=versions(),
        model=model,
        sweep_is_table=isinstance(sweep, SweepTable),
        sbml=loaded.sbml,
        initial_tables=loaded.tables,
        curve_tables=loaded.curve_tables,
        space_tables=loaded.space_tables,
        functions=functions,
        tables={},
    )
    job = Job(spec, loaded.equations, design, _plan_key(loaded, model), bool(functions))
    if spec.run.continue_from is None:  # or else its values are not all known yet
        check_schedules(job)
    return job, manifest


def with_tables(manifest: Manifest, columns: Mapping[str, Mapping[str, Any]]) -> Manifest:
    tables = {table: {name: column_type(dtype) for name, dtype in own.items()} for table, own in columns.items()}
    swept = dict.fromkeys(manifest.swept, "float64")
    if manifest.continuation:
        swept = {"source_run": "int64", **swept, "start_time": "float64"}
    tables["runs"] = {name: tables["runs"][name] for name in ("run", "seed")} | swept | tables["runs"]
    return manifest.model_copy(update={"tables": tables | manifest.tables})


def check_sweep(loaded: LoadedModel, spec: ModelSpec) -> None:
    for name in spec.sweep:
        with spec.blame("sweep", name):
            _check_name(loaded, name)


def _check_name(loaded: LoadedModel, name: str) -> None:
    if name not in loaded.settable:
        typed = [known for known in sorted(loaded.settable) if known.partition(".")[2] == name]
        hint = f" Did you mean {' or '.join(map(repr, typed))}?" if typed else suggestion(str(name), loaded.settable)
        raise ModelError(f"{name!r} is neither a top-level parameter nor a Type.id.{hint}")


def _value(loaded: LoadedModel, name: str, value: Any) -> float:
    _check_name(loaded, name)
    try:
        return number(value)
    except ModelError as error:
        hint = " Several values go in `sweep`." * (np.ndim(value) > 0)
        raise ModelError(f"Parameter {name!r}: {error}{hint}") from None


def _plan_key(loaded: LoadedModel, model: Mapping[str, Any]) -> str:
    planned = {**model, "sweep": None}
    for section, keys in _UNPLANNED.items():
        planned[section] = {key: value for key, value in model[section].items() if key not in keys}
    return digest(json.dumps([loaded.fingerprint, planned]).encode())
