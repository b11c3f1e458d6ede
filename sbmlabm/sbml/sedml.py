"""The changes that an archive's SED-ML makes to its model."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, fromstring

from sbmlabm.errors import ModelError
from sbmlabm.sbml.archives import Contents, member
from sbmlabm.sbml.documents import declared, parse, screen, written
from sbmlabm.sbml.elements import inside
from sbmlabm.sbml.files import Folder, read_text

_ADVICE = "Unpack the archive, give its SBML file as `model`, and write the values that you want under `set`."
_ID = re.compile(r"\[\s*@id\s*=\s*['\"](\w+)['\"]\s*\]")
_TARGET = re.compile(rf"(?:/+(?:[\w:]+|\*)(?:{_ID.pattern})?)+(?:/@(?P<attribute>\w+))?")
_ATTRIBUTES = {
    "parameter": ("value",),
    "localParameter": ("value",),
    "compartment": ("size",),
    "species": ("initialConcentration", "initialAmount"),
    "speciesReference": ("stoichiometry",),
}

Values = dict[str, str]  # new values by their XPath


def with_changes(sbml: str, contents: Contents, root: Path) -> str:
    """The model as the archive simulates it. Refused unless that is one model, with only new values in it."""
    versions: dict[str, Values] = {}
    for path in contents.experiments:
        with inside(path.name):
            uses = _Experiment(path, Folder(path.parent, root), contents.model).versions()
            versions |= {f"{name!r} in {path.name}": values for name, values in uses}
    if not any(versions.values()):
        return sbml
    (first, values), *others = versions.items()
    if rival := next((name for name, other in others if other != values), None):
        raise ModelError(f"The SED-ML changes the model in more than one way, as {first} and {rival}. {_ADVICE}")
    document = parse(sbml)
    for target, value in values.items():
        _set_value(document.getModel(), target, value)
    return written(document)


def _kind(element: Element) -> str:
    return element.tag.rpartition("}")[2]


class _Experiment:
    def __init__(self, path: Path, folder: Folder, model: Path) -> None:
        text = declared(read_text(path))
        screen(text)
        self._root, self._folder, self._file = fromstring(text), folder, model
        self._models = {x.get("id", ""): x for x in self._root.iterfind("{*}listOfModels/{*}model")}

    def versions(self) -> Iterator[tuple[str, Values]]:
        """The SED-ML models that come from the archive's model and that a task runs, or all if there is no task."""
        run = {task.get("modelReference") for task in self._root.iterfind("{*}listOfTasks/*")}
        for name in self._models:
            lineage = self._lineage(name)
            if (name in run or not run) and self._is_own(lineage[0].get("source", "")):
                changes = [change for model in lineage for change in model.iterfind("{*}listOfChanges/*")]
                changes += [x for x in self._root.iterfind(".//{*}setValue") if x.get("modelReference") == name]
                values: Values = {}
                for target, value in map(_new_value, changes):
                    values.pop(target, None)  # it has to come after any other path to the same element
                    values[target] = value
                yield name, values

    def _lineage(self, name: str) -> list[Element]:
        """The model, after those that it is derived from."""
        lineage: dict[str, Element] = {}
        while name in self._models and name not in lineage:
            lineage[name] = self._models[name]
            name = lineage[name].get("source", "").removeprefix("#")
        return [*reversed(lineage.values())]

    def _is_own(self, source: str) -> bool:
        """A source that is no other file of the archive, such as a BioModels URN, stands for its model."""
        try:
            path = member(self._folder, source)
        except ModelError:
            return True
        return path == self._file or not path.is_file()


def _new_value(change: Element) -> tuple[str, str]:
    target = change.get("target") or change.get("symbol", "")
    if _kind(change) != "changeAttribute":
        raise ModelError(f"The SED-ML change {_kind(change)} of {target!r} cannot be applied. {_ADVICE}")
    return target.strip(), change.get("newValue", "")


def _set_value(model: Any, target: str, value: str) -> None:
    path, element = _TARGET.fullmatch(target), _element(model, target)
    attributes = _ATTRIBUTES.get(element.getElementName(), ()) if element is not None else ()
    if path and attributes:
        given = [name for name in attributes if getattr(element, _accessor("isSet", name))()]
        attribute = path["attribute"] or [*given, *attributes][0]
        if attribute in attributes and re.fullmatch(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*", value):
            getattr(element, _accessor("set", attribute))(float(value))
            return
    raise ModelError(f"The SED-ML change of {target!r} to {value!r} cannot be applied. {_ADVICE}")


def _accessor(verb: str, attribute: str) -> str:
    return verb + attribute[0].upper() + attribute[1:]


def _element(model: Any, target: str) -> Any:
    """The ids of a submodel or a rate law are its own, so no element of the main model stands in for them."""
    ids, steps = _ID.findall(target), {*re.findall(r"/(?:\w+:)?(\w+)", target)}
    if not ids or steps & {"listOfModelDefinitions", "modelDefinition"}:
        return None
    reaction = model.getReaction(ids[-2]) if len(ids) > 1 else None
    if reaction is not None and reaction.isSetKineticLaw() and reaction.getKineticLaw().getParameter(ids[-1]):
        law = reaction.getKineticLaw()
        return law.getLocalParameter(ids[-1]) if model.getLevel() > 2 else law.getParameter(ids[-1])
    if steps & {"kineticLaw", "localParameter"}:
        return None
    own = (model.getParameter, model.getSpecies, model.getCompartment, model.getSpeciesReference)
    return next((element for find in own if (element := find(ids[-1])) is not None), None)
