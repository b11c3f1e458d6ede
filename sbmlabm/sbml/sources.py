"""Whatever a user gives as a model, as the text of one flat SBML document."""

import os
import tempfile
import zipfile
from pathlib import Path
from typing import Any, BinaryIO

from sbmlabm import limits
from sbmlabm.errors import ModelError
from sbmlabm.files import as_text, open_file, read_content
from sbmlabm.sbml.antimony_text import antimony_sbml
from sbmlabm.sbml.archives import unpack
from sbmlabm.sbml.documents import is_xml
from sbmlabm.sbml.elements import inside
from sbmlabm.sbml.files import Folder, read_text
from sbmlabm.sbml.flattening import flat_sbml
from sbmlabm.sbml.instances import instance_sbml
from sbmlabm.sbml.sedml import with_changes


def is_path(model: Any) -> bool:
    return isinstance(model, os.PathLike) or (isinstance(model, str) and not is_xml(model) and "\n" not in model)


def model_sbml(model: Any, folder: Folder) -> str:
    if is_path(model):
        return _file_sbml(folder.path / model)
    if isinstance(model, str) and is_xml(model):
        return flat_sbml(model, folder)
    if isinstance(model, str):
        raise ModelError("`model` is a file or SBML text. Give Antimony text as `antimony`.")
    # Other libraries bundle classes of the same names, so objects are known by their methods.
    if hasattr(model, "getCurrentSBML"):
        return instance_sbml(model, folder)
    if hasattr(model, "getSBMLDocument") and (document := model.getSBMLDocument()) is not None:
        location = document.getLocationURI().removeprefix("file:")
        return flat_sbml(document.toSBML(), folder.of(folder.path / location) if location else folder)
    raise ModelError(
        f"A model cannot be of type {type(model).__name__}. Give a path, SBML text, a libsbml document, "
        "or a roadrunner or tellurium object."
    )


def _file_sbml(path: Path) -> str:
    with open_file(path) as file, inside(path.name):
        if zipfile.is_zipfile(path) or path.suffix.lower() in (".omex", ".zip"):
            return _archive_sbml(file)
        return _text_sbml(as_text(read_content(file, limits.MODEL_BYTES)), Folder(path.parent))


def _archive_sbml(file: BinaryIO) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        contents = unpack(file, Path(scratch))
        with inside(contents.model.name):
            sbml = _text_sbml(read_text(contents.model), Folder(contents.model.parent, Path(scratch)))
        return with_changes(sbml, contents, Path(scratch))


def _text_sbml(text: str, folder: Folder) -> str:
    if not text.strip():
        raise ModelError("The file is empty.")
    return flat_sbml(text, folder) if is_xml(text) else antimony_sbml(text, folder)
