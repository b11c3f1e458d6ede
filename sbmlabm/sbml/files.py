"""The files that a cell model is in, or refers to."""

from dataclasses import dataclass
from pathlib import Path

from sbmlabm import limits
from sbmlabm.errors import ModelError
from sbmlabm.files import as_text, open_file, read_content


def read_text(path: Path) -> str:
    with open_file(path) as file:
        return as_text(read_content(file, limits.MODEL_BYTES))


@dataclass(frozen=True)
class Folder:
    """Where the files that a model refers to are looked for. Those of an archive stay inside `root`."""

    path: Path
    root: Path | None = None

    def locate(self, reference: str) -> Path:
        if "://" in reference or reference.lower().startswith(("urn:", "//", "\\\\")):
            raise ModelError(f"{reference!r} is not a local file. Download it, and refer to it by its path.")
        path = (self.path / reference).resolve()
        if self.root is not None and not path.is_relative_to(self.root.resolve()):
            raise ModelError(f"{reference!r} lies outside the archive.")
        return path

    def of(self, file: Path) -> "Folder":
        return Folder(file.parent, self.root)
