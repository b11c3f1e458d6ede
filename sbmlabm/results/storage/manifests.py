"""The manifest as a file, which holds a checksum of its own content."""

import json
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from sbmlabm.errors import Error
from sbmlabm.results.manifest import Manifest
from sbmlabm.results.storage import files, layout


def write_manifest(manifest: Manifest, path: Path) -> Manifest:
    """Returns the manifest with its checksum."""
    text = manifest.model_dump_json(indent=1)
    checksum = _checksum(json.loads(text))
    path.write_text(text.replace("{", f'{{\n "checksum": "{checksum}",', 1), encoding="utf-8")
    return manifest.model_copy(update={"checksum": checksum})


def read_manifest(folder: Path) -> Manifest:
    manifest, checksum = read_unverified(folder)
    if manifest.checksum != checksum and (manifest.format_version > 1 or manifest.checksum):
        raise Error(
            f"{folder / layout.MANIFEST} is damaged, or has been edited: it does not match its checksum. "
            "Restore it from a copy, or run the job again in another folder."
        )
    source = manifest.continuation and manifest.continuation.source  # it has the same space
    for name, table in (*manifest.space_tables.items(), *(source.space_tables.items() if source else ())):
        table.find_at(layout.space_path(folder, name))
    return manifest


def read_unverified(folder: Path) -> tuple[Manifest, str]:
    """The manifest, and the checksum that its content has now."""
    path = folder / layout.MANIFEST
    try:
        content = json.loads(path.read_bytes())
        return Manifest.model_validate(content), _checksum(content)
    except (FileNotFoundError, NotADirectoryError):
        cut_short = (folder / layout.REPLACEMENT / layout.MANIFEST).exists()
        hint = " A job was cut short as it replaced the result there. Complete it with --resume." * cut_short
        raise Error(f"{folder} is not the folder of a result: it has no {layout.MANIFEST}.{hint}") from None
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"] == ("format_version",):
            raise Error(f"{path} has format version {first['input']!r}. Upgrade sbmlabm to read it.") from None
        problem = ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))
        raise Error(f"{path} is damaged, or is not a manifest of sbmlabm. {problem}.") from None
    except (OSError, ValueError, RecursionError) as error:
        raise Error(f"Cannot read {path}: {error}.") from None


def _checksum(content: dict[str, Any]) -> str:
    """Of the values and not of their layout, so that other line ends do no harm."""
    return files.checksum(json.dumps({key: value for key, value in content.items() if key != "checksum"}).encode())
