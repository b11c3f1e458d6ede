"""What users call: `load`, `Model` and `open`."""

from __future__ import annotations

import html
import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from sbmlabm.batch.continuing.sources import open_source, with_kept_source, without_the_sources_own
from sbmlabm.batch.job import Job, Simulations
from sbmlabm.batch.loaded import LoadedModel, with_tables_read
from sbmlabm.batch.request import check_sweep, make_job
from sbmlabm.batch.resuming import stored_seed
from sbmlabm.batch.running import Options, run_job
from sbmlabm.results import Result, storage
from sbmlabm.results.manifest import Manifest
from sbmlabm.results.storage import layout
from sbmlabm.results.storage.manifests import read_manifest
from sbmlabm.spec import ModelSpec, build_model, read_model


def load(path: str | PathLike[str]) -> Model:
    """Reads a model file. Given a result's folder, returns the model that made it, with its seed and values."""
    path = Path(path).expanduser()
    if path.is_dir():
        manifest = read_manifest(path)
        loaded, parameters = LoadedModel.restore(manifest), manifest.parameters
        if manifest.continuation:
            loaded = LoadedModel(with_kept_source(loaded.spec, path, manifest), loaded.equations)
            parameters = {name: parameters[name] for name in manifest.continuation.given}
        return Model._of(loaded, parameters)
    return Model._of(LoadedModel.read(read_model(path), path.absolute().parent), {})


def open(folder: str | PathLike[str], *, runs: int | Iterable[int] | None = None) -> Result:
    """Opens a stored result, or only these runs of it. A table is read when it is first used."""
    path = Path(folder).expanduser()
    result = Result(*storage.load(path, runs))
    if (latest := layout.latest_result(path)) != path:
        warnings.warn(
            f"This is the earlier result in {folder}: the job that was to overwrite it has not succeeded. "
            f"Resume that job, or give it up by deleting {latest}.",
            stacklevel=2,
        )
    missing = result.manifest.runs_planned - len(result.runs) if runs is None else 0
    if missing or len(result.failed):
        warnings.warn(
            f"{folder} is not a whole result: of {result.manifest.runs_planned:,} runs, "
            f"{missing:,} are missing and {len(result.failed):,} failed.",
            stacklevel=2,
        )
    return result


class Explanation(str):
    """Text that a notebook or the prompt shows as it is laid out."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return f'<pre style="white-space: pre-wrap">{html.escape(self)}</pre>'


class Model:
    """Agent types and their interactions.

    The keywords are the keys of a model file: `parameters`, `curves`, `space`, `agents`, `interactions`, `initial`,
    `sample`, `record`, `run` and `sweep`. Files are read here, once.
    """

    partial_result: Result | None = None
    """What the last call of `simulate` had recorded, if it failed or was interrupted."""

    def __init__(self, **keys: Any) -> None:
        self._hold(LoadedModel.read(build_model(keys)), {})

    @classmethod
    def _of(cls, loaded: LoadedModel, parameters: Mapping[str, float]) -> Model:
        model = cls.__new__(cls)
        model._hold(loaded, parameters)
        return model

    def _hold(self, loaded: LoadedModel, parameters: Mapping[str, float]) -> None:
        check_sweep(loaded, loaded.spec)
        self._loaded, self._parameters, self._simulations = loaded, parameters, Simulations()

    def __reduce__(self) -> tuple[Any, ...]:
        return Model._of, (self._loaded, self._parameters)

    @property
    def spec(self) -> ModelSpec:
        """The model's keys, validated and with their defaults."""
        return self._loaded.spec

    def simulate(
        self,
        *,
        until: float | None = None,
        continue_from: Result | str | PathLike[str] | None = None,
        seed: int | None = None,
        replicates: int | None = None,
        paired: bool | None = None,
        parameters: Mapping[str, float] | None = None,
        sweep: Mapping[str, Collection[float]] | pd.DataFrame | str | PathLike[str] | None = None,
        record: Mapping[str, Any] | None = None,
        initial: Sequence[Mapping[str, Any]] | None = None,
        engine: str | None = None,
        start: float | None = None,
        stop_when: str | None = None,
        max_agents: int | None = None,
        rtol: float | None = None,
        atol: float | None = None,
        sde_step: float | None = None,
        workers: int | None = None,
        executor: Any = None,
        scheduler: str | None = None,
        out: str | PathLike[str] | None = None,
        resume: bool = False,
        overwrite: bool = False,
        progress: bool = True,
    ) -> Result:
        """Runs the model. Each option overrides the model's own key of that name.

        Args:
            continue_from: A result or its folder. Each of its runs goes on from its end, at every point of `sweep`.
            parameters: Values by top-level parameter or `Type.id`. A name given here leaves the sweep.
            sweep: Lists of values by such names, of which every combination gets all the replicates. Or a DataFrame,
                CSV or Parquet file with a column for each name and a row for each point.
            paired: Give a replicate the same seed at every point of the sweep.
            engine: `auto`, `compiled` or `roadrunner`, for all types.
            workers: The most cores to use; by default all. The tables never depend on it.
            executor: A Dask client or a `concurrent.futures` executor, to make the runs instead.
            scheduler: The address of a Dask scheduler, likewise.
            out: A folder to stream the records to, so that they need not fit in memory.
            resume: Go on with the job in `out`, from its finished runs and checkpoints.
            overwrite: Replace the result that `out` holds.
            progress: Show a bar in a terminal or notebook.

        Raises:
            SimulationError: A run failed. The error's `result` holds all runs, the failed ones too.
        """
        options = Options(workers, executor, scheduler, _folder(out), resume, overwrite, progress)
        run = _given(until=until, seed=seed, replicates=replicates, paired=paired, start=start, stop_when=stop_when)
        run |= _given(max_agents=max_agents, rtol=rtol, atol=atol, sde_step=sde_step, continue_from=continue_from)
        changes = _given(run=run or None, sweep=sweep, record=record, initial=initial, engine=engine)
        spare_seed = stored_seed(options.out) if resume and options.out else None
        job, manifest = self._job(changes, parameters, spare_seed)
        self.partial_result = None
        return run_job(job, manifest, self._simulations, options, partial(setattr, self, "partial_result"))

    def check(
        self,
        *,
        parameters: Mapping[str, float] | None = None,
        engine: str | None = None,
        variables: bool = False,
        continue_from: Result | str | PathLike[str] | None = None,
    ) -> Explanation:
        """Finds every fault that shows without running, and explains how each part will be simulated.

        `variables` adds a table of each type's variables, with what each division does to them.
        """
        from sbmlabm.plan.explain import explain

        run = _given(continue_from=continue_from)
        if run and self.spec.run.continue_from is None:  # the model's own end is that of the source
            run["until"] = None
        job, _ = self._job(_given(engine=engine, run=run or None), parameters, None)
        parts = [explain(self._simulations.get(job).plan, variables), job.design.explain()]
        return Explanation("\n\n".join(filter(None, parts)))

    def _job(
        self, changes: dict[str, Any], parameters: Mapping[str, float] | None, seed: int | None
    ) -> tuple[Job, Manifest]:
        loaded = self._loaded
        spec = loaded.spec.changed(**changes) if changes else loaded.spec
        if "initial" in changes:
            spec = with_tables_read(spec)
            loaded = LoadedModel(spec, loaded.equations)
        given = {} if parameters is None else parameters
        stored = {name: value for name, value in self._parameters.items() if name not in spec.sweep}
        if spec.run.continue_from is None:
            return make_job(loaded, spec, {**stored, **given}, seed)
        from sbmlabm.batch.continuing.request import make_continuation

        source, options = open_source(spec), {*changes, *changes.get("run", ())}
        spec, stored = without_the_sources_own(source, spec, stored, self.spec, options)
        return make_continuation(loaded, spec, {**stored, **given}, seed, source, options)

    def __repr__(self) -> str:
        return f"<Model with types {list(self.spec.agents)} and interactions {list(self.spec.interactions)}>"

    def _repr_html_(self) -> str:
        from sbmlabm.batch.overview import as_html

        return as_html(self._loaded, self._parameters)


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _folder(out: str | PathLike[str] | None) -> Path | None:
    return None if out is None else Path(out).expanduser()
