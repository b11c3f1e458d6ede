"""What SBML cannot say of a model that sbmlabm has changed, as annotations that go with it into a result."""

from typing import Any

import libsbml

from sbmlabm.sbml.nodes import is_fixed

NAMESPACE = "urn:sbmlabm"
_KEEPS, _FAST, _LEVEL, _LOCAL = "keepsConcentration", "fast", "logicalLevel", "wasLocal"


def _has(element: Any, name: str) -> bool:
    return bool(element.isSetAnnotation() and libsbml.XMLNode.hasChild(element.getAnnotation(), name))


def _attribute(element: Any, name: str, attribute: str) -> str:
    return str(libsbml.XMLToken.getAttrValue(libsbml.XMLNode.getChild(element.getAnnotation(), name), attribute))


def keep_concentration(species: Any) -> None:
    """For a constant or boundary species, whose amount SBML would keep as its compartment grows."""
    if not keeps_concentration(species):
        species.appendAnnotation(f'<{_KEEPS} xmlns="{NAMESPACE}"/>')


def keeps_concentration(species: Any) -> bool:
    return is_fixed(species) and _has(species, _KEEPS)


def keep_fast(reaction: Any) -> None:
    """Level 3 Version 2 has no such attribute."""
    if reaction.isSetFast() and reaction.getFast():
        reaction.appendAnnotation(f'<{_FAST} xmlns="{NAMESPACE}"/>')
        reaction.setFast(False)


def is_fast(reaction: Any) -> bool:
    return _has(reaction, _FAST) or bool(reaction.isSetFast() and reaction.getFast())


def mark_as_level(element: Any, highest: float) -> None:
    """The species or parameter comes from a logical model, so it is no number of molecules."""
    element.appendAnnotation(f'<{_LEVEL} xmlns="{NAMESPACE}" highest="{highest}"/>')


def is_level(element: Any) -> bool:
    return _has(element, _LEVEL)


def highest_level(element: Any) -> float | None:
    return float(_attribute(element, _LEVEL, "highest")) if is_level(element) else None


def mark_as_local(parameter: Any, name: str) -> None:
    """It was a reaction's own, and users go on calling it by this name, such as `R1.k`."""
    parameter.appendAnnotation(f'<{_LOCAL} xmlns="{NAMESPACE}" name="{name}"/>')


def local_names(model: Any) -> dict[str, str]:
    """By their ids, of the parameters that are so marked and have not been renamed, as those of a submodel are."""
    names = {x.getId(): _attribute(x, _LOCAL, "name") for x in model.getListOfParameters() if _has(x, _LOCAL)}
    return {own: name for own, name in names.items() if own == name.replace(".", "_")}
