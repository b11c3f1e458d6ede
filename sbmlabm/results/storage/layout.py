"""Where things are in a result's folder.

Runs are stored in parts. A part has one file in every table's folder and one of checksums. The checksums are written
first, and the part exists once its file in `runs` does.
"""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

MANIFEST = "manifest.json"
REPORT = "report.html"
REPORT_MARK = '<meta name="generator" content="sbmlabm">'  # tells our report from a user's own page
CHECKSUMS = "checksums"
SPACE = "space"
SOURCE = "source/"  # begins the names of the tables that a continuation keeps of its source, in one of its parts
PARTS = "part-[0-9][0-9][0-9][0-9][0-9][0-9]"

WORK = Path(".sbmlabm")
LOCK = WORK / "lock"
PENDING = WORK / "pending"  # files that are being written
CHECKPOINTS = WORK / "checkpoints"
REPLACEMENT = WORK / "replacement"  # a result that takes this one's place once it is whole
REPLACED = WORK / "replaced"  # the manifest of a result whose files are being removed

_WINDOWS_DEVICES = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)


def part_name(number: int) -> str:
    return f"part-{number:06}.parquet"


def checksums_path(folder: Path, number: int) -> Path:
    return folder / CHECKSUMS / f"part-{number:06}.json"


def space_path(folder: Path, table: str) -> Path:
    return folder / SPACE / f"{table}.parquet"


def part_number(path: Path) -> int:
    return int(path.stem.removeprefix("part-"))


def part_numbers(folder: Path) -> list[int]:
    return sorted(map(part_number, (folder / "runs").glob(f"{PARTS}.parquet")))


def part_files(folder: Path, tables: Iterable[str]) -> list[Path]:
    """Every file that is named as a part's, whoever wrote it. The table of runs comes first, and checksums last."""
    folders = table_folders(folder, tables)
    ordered = sorted(folders, key=lambda table: table != "runs")
    files = [path for table in ordered for path in folders[table].glob(f"{PARTS}.parquet")]
    return [*files, *(folder / CHECKSUMS).glob(f"{PARTS}.json")]


def latest_result(folder: Path) -> Path:
    """Where the last job that was begun in the folder stores its runs."""
    return folder / REPLACEMENT if (folder / REPLACEMENT / MANIFEST).exists() else folder


def table_folders(folder: Path, tables: Iterable[str]) -> dict[str, Path]:
    """A folder for each table, inside `folder` and apart from the others on any file system."""
    paths = {}
    for table in tables:
        *group, name = (re.sub(r"\W", "_", piece)[:60] or "_" for piece in table.split("/", 1))
        paths[table] = "/".join([*group, name])
    return {table: folder / path for table, path in kept_apart(paths).items()}


def kept_apart(paths: Mapping[str, str]) -> dict[str, str]:
    """Adds a number to each path that would clash where case is ignored, or that names a device on Windows."""
    taken: set[str] = set()
    apart: dict[str, str] = {}
    for key, path in paths.items():
        if path.casefold() in taken or _WINDOWS_DEVICES.fullmatch(path.rpartition("/")[2]):
            path += f"-{len(apart)}"
        taken.add(path.casefold())
        apart[key] = path
    return apart
