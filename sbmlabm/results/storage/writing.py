"""Writes a result's folder, so that it holds only whole runs of one job whenever the process dies.

A result that is to replace another is made beside it, and takes its place once it is whole.
"""

import os
import shutil
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd

from sbmlabm.errors import Error
from sbmlabm.locks import Held, locked
from sbmlabm.results.manifest import FORMAT_VERSION, Manifest
from sbmlabm.results.storage import files, layout
from sbmlabm.results.storage.columns import column_type
from sbmlabm.results.storage.manifests import read_manifest, write_manifest
from sbmlabm.results.storage.parts import NewPart

_PROCESS = uuid.uuid4().hex


def save(tables: Mapping[str, pd.DataFrame], manifest: Manifest, folder: Path, overwrite: bool = False) -> None:
    frames = dict(tables)
    types = {table: {name: column_type(frame[name].dtype) for name in frame} for table, frame in frames.items()}
    manifest = manifest.model_copy(update={"format_version": FORMAT_VERSION, "tables": types})
    with claimed(folder, overwrite) as occupied:
        if occupied and not overwrite:
            raise Error(f"{folder} already holds a result. Choose another folder, or pass overwrite=True.")
        replacement = folder / layout.REPLACEMENT
        try:
            part = NewPart(replacement, begin(folder, manifest, replacement), pending(folder))
            for table, frame in frames.items():
                part.add(table, {name: frame[name].values for name in frame})
            part.commit()
        except BaseException:
            shutil.rmtree(replacement, ignore_errors=True)
            raise
        replace(folder)


def pending(folder: Path) -> Path:
    """Where this process drafts its files.

    One that is suspended for long can lose a lease. The next holder removes this place, so it then stores nothing more.
    """
    return folder / layout.PENDING / _PROCESS


@contextmanager
def claimed(folder: Path, overwrite: bool) -> Iterator[bool]:
    """Locks the folder, and tells whether it holds a result. The lock ends with the process."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        others = sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))
        if others and not overwrite and not (layout.latest_result(folder) / layout.MANIFEST).exists():
            raise Error(f"{folder} is not empty: it holds {others[0]!r}. Choose a new folder for the result.")
        work = (layout.PENDING, layout.CHECKPOINTS, layout.REPLACED, layout.REPLACEMENT / layout.CHECKPOINTS)
        _check_folders(folder, [folder / path for path in work])
        (folder / layout.WORK).mkdir(exist_ok=True)
        with locked(folder / layout.LOCK, wait=False):
            shutil.rmtree(folder / layout.PENDING, ignore_errors=True)
            pending(folder).mkdir(parents=True)
            try:
                if (folder / layout.REPLACED).exists():
                    _move_in(folder)
                yield (folder / layout.MANIFEST).exists()
            finally:
                shutil.rmtree(pending(folder), ignore_errors=True)
                with suppress(OSError):
                    (folder / layout.PENDING).rmdir()
    except Held:
        raise Error(f"Another job is writing to {folder}. Wait for it, or choose another folder.") from None
    except OSError as error:
        raise Error(f"Cannot write to {folder}: {os.strerror(error.errno) if error.errno else error}.") from error


def begin(folder: Path, manifest: Manifest, target: Path) -> Manifest:
    """Starts a result with no runs, in the claimed folder or as its replacement. Returns the stored manifest."""
    check_nothing_in_the_way(folder, manifest)
    for table in manifest.space_tables.values():
        table.frame()  # its file may be among those that go
    draft = pending(folder) / layout.MANIFEST
    manifest = write_manifest(manifest, draft)
    shutil.rmtree(folder / layout.REPLACEMENT, ignore_errors=True)
    shutil.rmtree(target / layout.CHECKPOINTS, ignore_errors=True)
    files.move(draft, target / layout.MANIFEST)
    store_space(folder, manifest, target)
    return manifest


def store_space(folder: Path, manifest: Manifest, target: Path) -> None:
    for name, table in manifest.space_tables.items():
        draft = pending(folder) / f"{name}.parquet"
        table.frame().to_parquet(draft, index=False, write_page_checksum=True)
        files.move(draft, layout.space_path(target, name))


def _space_files(folder: Path, manifest: Manifest) -> list[Path]:
    paths = (layout.space_path(folder, name) for name in manifest.space_tables)
    return [path for path in paths if os.path.lexists(path)]


def check_nothing_in_the_way(folder: Path, manifest: Manifest) -> None:
    """Refuses a file that would be overwritten or read as a part, and is not of the folder's result."""
    earlier = [read_manifest(folder)] if (folder / layout.MANIFEST).exists() else []
    own = {path for stored in earlier for path in (*_own_files(folder, stored.tables), *_space_files(folder, stored))}
    for one in (*earlier, manifest):
        _check_folders(folder, _folders_of(folder, one))
        for path in (*layout.part_files(folder, one.tables), *_space_files(folder, one)):
            if path not in own:
                raise Error(f"{path} is in the way, and is not of a result there. Move it, or choose another folder.")


def _folders_of(folder: Path, manifest: Manifest) -> list[Path]:
    space = [folder / layout.SPACE] if manifest.space_tables else []
    return [folder / layout.CHECKSUMS, *layout.table_folders(folder, manifest.tables).values(), *space]


def _own_files(folder: Path, tables: Mapping[str, object]) -> set[Path]:
    """Those of the parts that have checksums, or else a file in every table."""
    paths = layout.part_files(folder, tables) if tables else []
    found = Counter(map(layout.part_number, paths))
    own = {n for n in found if found[n] >= len(tables) or layout.checksums_path(folder, n).exists()}
    return {path for path in paths if layout.part_number(path) in own}


def _check_folders(folder: Path, inner: Iterable[Path]) -> None:
    for path in inner:
        for step in [folder / step for step in (path / "part").relative_to(folder).parents[:-1]]:
            if step.is_symlink() or step.is_file():
                raise Error(f"{step} is a file or link where a folder has to go. Move it, or choose another folder.")


def keep_only(folder: Path, tables: Iterable[str], parts: Iterable[int]) -> None:
    """Removes the files of all other parts."""
    kept = set(parts)
    for path in layout.part_files(folder, tables):
        if layout.part_number(path) not in kept:
            path.unlink()


def replace(folder: Path) -> None:
    """Puts the replacement in the place of the folder's result."""
    check_nothing_in_the_way(folder, read_manifest(folder / layout.REPLACEMENT))
    (folder / layout.REPLACED).mkdir()
    _move_in(folder)


def _move_in(folder: Path) -> None:
    """Goes on from wherever an earlier call was cut short. The folder has no manifest while its files are mixed."""
    replacement, replaced = folder / layout.REPLACEMENT, folder / layout.REPLACED
    if (replacement / layout.MANIFEST).exists():
        if (folder / layout.MANIFEST).exists():
            files.move(folder / layout.MANIFEST, replaced / layout.MANIFEST)
        if (replaced / layout.MANIFEST).exists():
            _remove_result(folder, read_manifest(replaced))
            (replaced / layout.MANIFEST).unlink()
        manifest = read_manifest(replacement)
        tables = [*layout.part_files(replacement, manifest.tables), *_space_files(replacement, manifest)]
        for path in [*tables, replacement / layout.MANIFEST]:
            files.move(path, folder / path.relative_to(replacement))
    shutil.rmtree(replacement, ignore_errors=True)
    replaced.rmdir()


def _remove_result(folder: Path, manifest: Manifest) -> None:
    folders = _folders_of(folder, manifest)
    _check_folders(folder, folders)
    keep_only(folder, manifest.tables, ())
    for path in _space_files(folder, manifest):
        path.unlink()
    shutil.rmtree(folder / layout.CHECKPOINTS, ignore_errors=True)
    for table_folder in folders:
        with suppress(OSError):  # it holds other files
            os.removedirs(table_folder)
    report = folder / layout.REPORT
    if report.is_file() and layout.REPORT_MARK.encode() in report.read_bytes():
        report.unlink()
