"""The result that a job continues."""

from collections.abc import Collection, Mapping
from pathlib import Path

from sbmlabm.errors import Error, ModelError
from sbmlabm.results import continued, storage
from sbmlabm.results.manifest import Manifest
from sbmlabm.results.result_tables import ResultTables
from sbmlabm.results.selection import counted, warn
from sbmlabm.spec import ModelSpec
from sbmlabm.spec.values import shown


class KeptSource(ResultTables):
    """What a stored continuation holds of its source."""


def with_kept_source(spec: ModelSpec, folder: Path, manifest: Manifest) -> ModelSpec:
    """The model of a stored continuation, going on from what that holds of its source."""
    assert manifest.continuation and manifest.continuation.source
    source = KeptSource(continued.kept_tables(storage.load(folder)[0]), manifest.continuation.source)
    return spec.changed(run={"continue_from": source, "start": None})


def open_source(spec: ModelSpec) -> ResultTables:
    """The result that `continue_from` names, with any parts before it joined to it."""
    source = spec.run.continue_from
    if isinstance(source, Path):
        try:
            folder, source = source, ResultTables(*storage.load(source))
        except Error as error:
            raise ModelError(f"{spec.where('run', 'continue_from')}: {error}") from None
        if len(source.missing):
            warn(f"Incomplete: {folder} lacks {counted(len(source.missing), 'run')}, which cannot be continued.")
    if not isinstance(source, ResultTables):
        with spec.blame("run", "continue_from"):
            raise ModelError(f"Expected a result or its folder, found {shown(source)}.")
    return source.whole


def parts_before(manifest: Manifest) -> int:
    return manifest.continuation.part if manifest.continuation else 0


def is_for_continuing(written: ModelSpec, source: Manifest) -> bool:
    """Whether the model's own sweep and replicates are meant for going on from this source, and not for making it."""
    key = written.run.continue_from
    return key is not None and not (isinstance(key, KeptSource) and parts_before(source) > parts_before(key.manifest))


def without_the_sources_own(
    source: ResultTables, spec: ModelSpec, stored: Mapping[str, float], written: ModelSpec, options: Collection[str]
) -> tuple[ModelSpec, dict[str, float]]:
    """If the model was `written` to make the source, takes out its sweep, replicates and `stored` values."""
    if is_for_continuing(written, source.manifest):
        return spec, dict(stored)
    run = spec.run if "replicates" in options else spec.run.model_copy(update={"replicates": 1})
    spec = spec.model_copy(update={"run": run, "sweep": spec.sweep if "sweep" in options else {}})
    return spec, {name: value for name, value in stored.items() if source.manifest.parameters.get(name) != value}
