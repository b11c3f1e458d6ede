"""What a model's elements are called in a model file and in messages."""

import html
import re
from typing import Any

import libsbml

from sbmlabm.errors import ModelError

_LONGEST_NAME, _LONGEST_TEXT = 60, 500


def named_events(model: Any) -> dict[str, Any]:
    return _by_id(model.getListOfEvents(), "event")


def named_constraints(model: Any) -> dict[str, Any]:
    return _by_id(model.getListOfConstraints(), "constraint")


def _by_id(listing: Any, kind: str) -> dict[str, Any]:
    """An element without an id is named by its place, as `_event1`, `_event2`, ..."""
    taken = {element.getIdAttribute() for element in listing}
    elements = {}
    for index, element in enumerate(listing):
        name = element.getIdAttribute()
        if not name:
            name = f"_{kind}{index + 1}"
            while name in taken:
                name += "_"
        if name in elements:
            raise ModelError(f"The id {name!r} is given to two {kind}s. Rename one.")
        elements[name] = element
    return elements


def long_names(model: Any) -> dict[str, str]:
    """By id, the names that differ from it."""
    named = (model.getListOfCompartments(), model.getListOfSpecies(), model.getListOfParameters())
    elements = {x.getId(): x for listing in (*named, model.getListOfReactions()) for x in listing} | named_events(model)
    names = {key: _one_line(element.getName(), _LONGEST_NAME) for key, element in elements.items()}
    return {key: name for key, name in names.items() if name not in ("", key)}


def wording(constraint: Any) -> str:
    """Its formula, and its message if it has one."""
    formula = _one_line(libsbml.formulaToL3String(constraint.getMath()), _LONGEST_TEXT)
    message = html.unescape(re.sub(r"<[^>]*>", " ", constraint.getMessageString())).strip()
    return f'{formula} ("{_one_line(message, _LONGEST_TEXT)}")' if message else formula


def _one_line(text: str, longest: int) -> str:
    line = " ".join("".join(x if x.isprintable() else " " for x in text).split())
    return line if len(line) <= longest else f"{line[: longest - 3]}..."
