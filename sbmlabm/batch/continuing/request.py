"""Turns a job into one that goes on from the end of each of a source's runs."""

import json
from collections.abc import Collection, Mapping
from dataclasses import asdict, fields, replace
from typing import Any

import pandas as pd

from sbmlabm import limits
from sbmlabm.batch.continuing import differences
from sbmlabm.batch.continuing.branches import Branches
from sbmlabm.batch.continuing.ends import Ends
from sbmlabm.batch.continuing.sources import KeptSource, parts_before
from sbmlabm.batch.continuing.values import Values
from sbmlabm.batch.digests import digest
from sbmlabm.batch.job import Job
from sbmlabm.batch.loaded import LoadedModel
from sbmlabm.batch.provenance import STORED
from sbmlabm.batch.request import make_job
from sbmlabm.batch.schedules import check_schedules
from sbmlabm.errors import Error, ModelError
from sbmlabm.plan.survivors import Handover
from sbmlabm.results import continued
from sbmlabm.results.manifest import Continuation, Manifest
from sbmlabm.results.result_tables import ResultTables
from sbmlabm.results.selection import counted, finished_runs, warn
from sbmlabm.results.storage.columns import column_type
from sbmlabm.spec import ModelSpec


def make_continuation(
    loaded: LoadedModel,
    spec: ModelSpec,
    parameters: Mapping[str, Any],
    spare_seed: int | None,
    source: ResultTables,
    options: Collection[str],
) -> tuple[Job, Manifest]:
    """As `make_job`. `options` names those that the call gave."""
    runs, before = _runs_to_continue(source), source.manifest
    is_rerun = isinstance(source, KeptSource)  # then the model has as keys what the first call had as options
    origin = before.continuation.origin if before.continuation else before.model["run"]["start"]
    differences.refuse_other_types(spec, loaded.sbml, before)
    differences.refuse_other_sample(spec, before)
    differences.refuse_other_space(spec, loaded.space_tables, before)
    if "initial" in options or not is_rerun:
        differences.refuse_other_founders(spec, before, options)
    _check_times(spec, runs, {*options, "until"} if is_rerun else options, loaded.spec)
    run = spec.run.model_copy(update={"continue_from": STORED})
    spec = spec.model_copy(update={"run": run}).continuing(float(runs["end_time"].min()), origin)

    job, manifest = make_job(loaded, spec, parameters, spare_seed)
    differences.refuse_other_curves(spec, manifest, before)
    design = job.design
    given = {name: [value] for name, value in design.fixed.items()} | dict(design.sweep)
    inputs = {f"{name}.{key}" for name, agent in spec.agents.items() for key in agent.inputs}
    values = Values(before, runs, given, spec.parameters, loaded.settable - inputs)
    differences.refuse_other_inputs(spec, loaded.equations, manifest, before, values.changed)
    if taken := {"source_run", "start_time"} & {*design.sweep, *values.labels, *values.by_run}:
        raise ModelError(f"{min(taken)!r} is a fixed column of a continuation's runs. Give the parameter another name.")
    columns = {"source_run": runs["run"].to_numpy(), "start_time": runs["end_time"].to_numpy(), **values.labels}
    own = {field.name: getattr(design, field.name) for field in fields(design)}
    own["fixed"] = values.fixed | own["fixed"]
    branches = Branches(**own, inherited=values.by_run, columns=columns, changed=values.changed)
    limits.RUNS.check(branches.size)
    check_schedules(replace(job, design=branches), {*differences.with_new_times(spec, before, values.changed)})

    ends = Ends(source, runs, spec, loaded.equations)
    handover = Handover(
        ends.counts,
        ends.columns,
        ends.has_hidden,
        values.varied,
        values.changed,
        assigned=[name for name in given if "." in name],
        same_triggers=[name for name in spec.interactions if differences.has_same_trigger(spec, name, before)],
    )
    starts = ends.starts(parts_before(before) + 1, design.size)
    tables = continued.tables_to_keep(source.tables, spec.record.lineage)
    continuation = Continuation(
        part=starts.part,
        origin=origin,
        given=list(design.fixed),
        swept=list(values.labels),
        digest=digest(b"".join(digest(array.tobytes()).encode() for array in starts.arrays())),
        source=_to_keep(before),
    )
    changes = {"runs_planned": branches.size, "parameters": dict(sorted(branches.fixed.items()))}
    types = {name: {column: column_type(table[column].dtype) for column in table} for name, table in tables.items()}
    plan_key = digest(json.dumps([job.plan_key, asdict(handover)]).encode())
    return (
        replace(job, design=branches, plan_key=plan_key, handover=handover, starts=starts, source_tables=tables),
        manifest.model_copy(update=changes | {"continuation": continuation, "tables": types}),
    )


def _runs_to_continue(source: ResultTables) -> pd.DataFrame:
    if not source.final:
        raise Error("The source has no final population to go on from. Set `final: true` in its `record`.")
    runs = finished_runs(source)
    if runs.empty:
        raise Error("No run of the source has finished, so there is nothing to continue.")
    if len(source.failed):
        warn(f"Incomplete: {counted(len(source.failed), 'failed run')} of the source cannot be continued, left out.")
    return runs


def _check_times(spec: ModelSpec, runs: pd.DataFrame, options: Collection[str], written: ModelSpec) -> None:
    if "start" in options or (written.run.continue_from is not None and "start" in written.run.given()):
        with spec.blame("run", "start"):
            raise ModelError("A continuation starts where its source ended, so it takes no `start`.")
    until, latest = spec.run.until, runs.loc[runs["end_time"].idxmax()]
    idle = until == runs["end_time"].min() and "until" not in options
    if until is not None and (until < latest["end_time"] or idle):
        with spec.blame("run", "until"):
            raise ModelError(
                f"Run {latest['run']} of the source ended at time {latest['end_time']:g}, and `until` is {until:g}. "
                "The clock goes on, so give a later `until`."
            )


def _to_keep(source: Manifest) -> Manifest:
    """Without what only a rerun of the source would need, or what depends on whether it was stored."""
    nested = source.continuation and source.continuation.model_copy(update={"source": None})
    return source.model_copy(update={"checksum": None, "initial_tables": {}, "continuation": nested})
