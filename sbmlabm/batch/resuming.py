"""What a job that is resumed may keep of its folder."""

import json
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from sbmlabm.errors import OUT_OF_MEMORY, Error
from sbmlabm.results.manifest import Manifest
from sbmlabm.results.storage import layout, writing
from sbmlabm.results.storage.manifests import read_manifest, read_unverified
from sbmlabm.results.storage.parts import DamagedPart, StoredPart, stored_parts


def stored_seed(folder: Path) -> int | None:
    target = layout.latest_result(folder)
    return read_unverified(target)[0].seed if (target / layout.MANIFEST).exists() else None


def resume(folder: Path, target: Path, now: Manifest) -> tuple[Manifest, list[StoredPart]]:
    """Removes the parts of `target` that have to be made again. Returns its manifest and the other parts."""
    stored = read_unverified(target)[0]
    if _release(stored) != _release(now):
        return _finished_by_another_release(target, stored, now)
    stored = read_manifest(target)
    _check_same_job(stored, now, folder, target)
    _warn_of_other_libraries(stored, now, folder)
    writing.check_nothing_in_the_way(target, stored)
    stored = stored.model_copy(update={"space_tables": now.space_tables})
    writing.store_space(folder, stored, target)  # in case its files are damaged
    parts = [part for part in stored_parts(target, stored) if _is_intact(part) and not _ran_out_of_memory(part)]
    writing.keep_only(target, stored.tables, [part.number for part in parts])
    return stored, parts


def _release(manifest: Manifest) -> str:
    return f"sbmlabm {manifest.versions.get('sbmlabm')} (format {manifest.format_version})"


def _finished_by_another_release(target: Path, stored: Manifest, now: Manifest) -> tuple[Manifest, list[StoredPart]]:
    parts = stored_parts(target, stored)
    if sum(len(part.runs["run"]) for part in parts if _is_intact(part)) < stored.runs_planned:
        raise Error(
            f"Cannot resume {target}: another version, {_release(stored)}, began it, and this is {_release(now)}. "
            "Their runs would differ. Complete the job with that version, or begin it again with --overwrite."
        )
    stored = read_manifest(target)
    _check_same_job(stored, now, target, target)
    return stored, parts


def _is_intact(part: StoredPart) -> bool:
    try:
        for table in part.paths:
            part.verify(table)
    except DamagedPart as error:
        warnings.warn(f"{error.path} is missing or damaged, so its part is not kept.", stacklevel=2)
        return False
    return True


def _ran_out_of_memory(part: StoredPart) -> bool:
    """Any other failure would only come again, but this machine may have more memory."""
    return any(OUT_OF_MEMORY in error for error in part.runs["error"] if error)


def _check_same_job(stored: Manifest, now: Manifest, folder: Path, target: Path) -> None:
    """Refuses to add runs of one job to the result of another."""
    ignored = {"versions"} if _release(stored) == _release(now) else {"versions", "format_version", "tables"}
    before, after = (json.loads(manifest.model_dump_json(exclude=ignored)) for manifest in (stored, now))
    if difference := next(_differences(before, after, ()), None):
        advice = f" `sbmlabm run {target} --out {folder} --resume` goes on with the stored model."
        raise Error(
            f"Cannot resume {target}: {difference}. Use the model and options that began it, or another folder."
            + ("" if stored.functions else advice)
        )


def _warn_of_other_libraries(stored: Manifest, now: Manifest, folder: Path) -> None:
    for name, old in stored.versions.items():
        if (new := now.versions.get(name)) != old:
            warnings.warn(f"{folder} was begun with {name} {old} and goes on with {new}.", stacklevel=2)


def _differences(old: Any, new: Any, path: tuple[str, ...]) -> Iterator[str]:
    place = ".".join(path).removeprefix("model.")
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new) and old != new:
        old, new = ({str(index): item for index, item in enumerate(items)} for items in (old, new))
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        for key in sorted({**old, **new}, key=lambda key: key != "model"):
            yield from _differences(old.get(key), new.get(key), (*path, key))
        if [key for key in old if key in new] != [key for key in new if key in old] and path != ("parameters",):
            yield f"the order of {place} has changed"
    elif path[0] == "functions" and old != new:
        yield f"the Python function at {path[1]}, or a value that it refers to, has changed"
    elif old != new and not (old is None and _is_off(new)):
        short = len(f"{old}{new}") < 160
        yield f"{place} was {_shown(old)} and is now {_shown(new)}" if short else f"{place} has changed"


def _is_off(value: Any) -> bool:
    """As a key is that an earlier release did not have."""
    return value is False or value in ([], {})


def _shown(value: Any) -> str:
    return "not set" if value is None else repr(value)
