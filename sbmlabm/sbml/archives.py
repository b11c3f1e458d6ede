"""The model in a COMBINE archive, or in a plain zip file."""

from pathlib import Path
from typing import BinaryIO, NamedTuple
from urllib.parse import unquote

from sbmlabm import limits
from sbmlabm.errors import ModelError
from sbmlabm.files import open_zip
from sbmlabm.sbml.documents import declared, screen
from sbmlabm.sbml.files import Folder, read_text


class Contents(NamedTuple):
    model: Path  # the master SBML file, or else the only one
    experiments: list[Path]  # SED-ML files: the masters, or else all


class _Entry(NamedTuple):
    location: str
    format: str
    master: bool


def unpack(archive: BinaryIO, scratch: Path) -> Contents:
    """libcombine sets no limits on what it unpacks. zipfile keeps every path inside the folder, and makes no links."""
    with open_zip(archive, limits.ARCHIVE_BYTES) as opened:
        for entry in opened.infolist():
            entry.filename = _with_slashes(entry.filename)
            opened.extract(entry, scratch)
    # An archive that was unpacked and zipped again by hand has its files in a folder.
    manifest = min(scratch.rglob("manifest.xml"), key=lambda path: (len(path.parts), path), default=None)
    entries = _unlisted(scratch) if manifest is None else _listed(manifest)
    folder = Folder(scratch if manifest is None else manifest.parent, scratch)
    models = _chosen(entries, "sbml")
    if len(models) != 1:
        found = f"several SBML models ({', '.join(models)})" if models else "no SBML model"
        raise ModelError(f"The archive has {found}. Unpack it, and give the model's own file.")
    locations = [*models, *_chosen(entries, "sed-ml", "sedml")]
    if lacking := [location for location in locations if not member(folder, location).is_file()]:
        raise ModelError(f"The archive lacks {lacking[0]!r}, which its manifest lists.")
    model, *experiments = (member(folder, location) for location in locations)
    return Contents(model, experiments)


def _with_slashes(name: str) -> str:
    """Some programs on Windows write their own separator."""
    return name.replace("\\", "/")


def member(folder: Folder, location: str) -> Path:
    """A location is a URI, though many tools write the file's name as it is."""
    location = _with_slashes(location).lstrip("/")
    return decoded if (decoded := folder.locate(unquote(location))).exists() else folder.locate(location)


def _chosen(entries: list[_Entry], *formats: str) -> list[str]:
    fitting = [entry for entry in entries if any(name in entry.format for name in formats)]
    return list(dict.fromkeys(entry.location for entry in [x for x in fitting if x.master] or fitting))


def _listed(manifest: Path) -> list[_Entry]:
    import libcombine

    text = declared(read_text(manifest))
    screen(text)
    listing = libcombine.readOMEXFromString(text)
    entries = [listing.getContent(index) for index in range(listing.getNumContents())]
    return [_Entry(entry.getLocation(), entry.getFormat().lower(), entry.getMaster()) for entry in entries]


def _unlisted(scratch: Path) -> list[_Entry]:
    """The format of each is its first element."""
    files = sorted(path for path in scratch.rglob("*") if not path.name.startswith("._"))  # macOS adds those
    return [
        _Entry(path.relative_to(scratch).as_posix(), screen(declared(read_text(path))).root.lower(), False)
        for path in files
        if path.suffix.lower() in (".xml", ".sbml", ".sedml") and path.is_file()
    ]
