"""A hierarchical SBML model (`comp`) as one flat document."""

import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from sbmlabm import limits
from sbmlabm.converters import apart, flatten_submodels
from sbmlabm.errors import ModelError
from sbmlabm.sbml.documents import declared, parse, without_unused_packages, written
from sbmlabm.sbml.elements import inside
from sbmlabm.sbml.files import Folder, read_text
from sbmlabm.sbml.hierarchy import Extent, extent_of
from sbmlabm.sbml.logical import without_qual


def flat_sbml(text: str, folder: Folder) -> str:
    limits.MODEL_BYTES.check(len(text))
    text = without_unused_packages(without_qual(declared(text)))
    if "/comp/version" not in text:
        return text
    document = parse(text)
    if document.getPlugin("comp") is None:
        return text
    with tempfile.TemporaryDirectory() as scratch:
        stage = _Stage(Path(scratch))
        stage.add_externals(document, folder, depth=1)
        stage.measure(document, "", ())
        return apart(flatten_submodels, written(document), f"file:{Path(scratch, 'main.xml').as_posix()}")


class _Stage:
    """Checked copies of external files, in a folder of their own, so that libsbml opens nothing else."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._names: dict[Path, str] = {}
        self._documents: dict[str, Any] = {}
        self._extents: dict[tuple[int, str], Extent] = {}

    def add_externals(self, document: Any, folder: Folder, depth: int) -> None:
        plugin = document.getPlugin("comp")
        for external in plugin.getListOfExternalModelDefinitions() if plugin else ():
            limits.SUBMODEL_DEPTH.check(depth)
            with inside(f"the external model {external.getId()!r}"):
                external.setSource(self._add(_path(external.getSource()), folder, depth))
            external.unsetMd5()

    def _add(self, reference: str, folder: Folder, depth: int) -> str:
        path = folder.locate(reference)
        if path not in self._names:  # files may refer to each other, as long as no model contains itself
            name = self._names[path] = f"external{len(self._names)}.xml"
            document = self._documents[name] = parse(without_unused_packages(declared(read_text(path))))
            self.add_externals(document, folder.of(path), depth + 1)
            (self._scratch / name).write_text(written(document), encoding="utf-8")
        return self._names[path]

    def measure(self, document: Any, name: str, around: tuple[tuple[int, str], ...]) -> Extent:
        """The extent of a model of the document, by default its main one. Refuses one that is past a limit."""
        plugin, key = document.getPlugin("comp"), (id(document), name)
        if key in around:
            raise ModelError(f"The submodel {name!r} contains itself.")
        if key in self._extents:
            return self._extents[key]
        limits.SUBMODEL_DEPTH.check(len(around) // 2)  # an external model takes two steps
        if plugin and (external := plugin.getExternalModelDefinition(name)):
            return self.measure(self._documents[external.getSource()], external.getModelRef(), (*around, key))
        is_main = name in ("", document.getModel().getId())
        model = document.getModel() if is_main else plugin and plugin.getModelDefinition(name)
        if not model:
            raise ModelError(f"A submodel refers to the model {name!r}, which is not defined.")
        submodels = model.getPlugin("comp").getListOfSubmodels() if model.getPlugin("comp") else ()
        parts = [self.measure(document, submodel.getModelRef(), (*around, key)) for submodel in submodels]
        self._extents[key] = extent_of(len(model.toSBML()), parts, limits.MODEL_BYTES)
        return self._extents[key]


def _path(source: str) -> str:
    """A `source` is a URI."""
    return unquote(source[len("file://") :] if source.startswith("file:///") else source.removeprefix("file:"))
