"""SBML text as a libsbml document, and back."""

import re
from dataclasses import dataclass, field
from typing import Any
from xml.parsers import expat

import libsbml

from sbmlabm import limits
from sbmlabm.errors import ModelError

_BLANK = "\ufeff \t\r\n"
_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'
_SIMULATED_PACKAGES = ("comp", "distrib", "l3v2extendedmath")
_KEEPS, _LEVEL = "keepsConcentration", "logicalLevel"
_NAMESPACE = "urn:sbmlabm"
_FAST = "fast"


def is_xml(text: str) -> bool:
    return text.lstrip(_BLANK).startswith("<")


def declared(text: str) -> str:
    """With the XML declaration that libsbml expects of a string."""
    return _DECLARATION + re.sub(r"\A<\?xml\s[^>]*\?>", "", text.lstrip(_BLANK))


def parse(text: str) -> Any:
    text = declared(text)
    if (root := screen(text).root) != "sbml":
        raise ModelError(f"This is XML, but not SBML: its first element is <{root}>.")
    document = libsbml.readSBMLFromString(text)
    raise_errors(document)
    if document.getModel() is None:
        raise ModelError("The SBML document has no model.")
    return document


def written(document: Any) -> str:
    return str(libsbml.writeSBMLToString(document))


def raise_errors(document: Any) -> None:
    for index in range(document.getNumErrors()):
        error = document.getError(index)
        if error.getSeverity() >= libsbml.LIBSBML_SEV_ERROR and not _harmless(error):
            detail = " ".join(re.split(r"Reference:.*\n", error.getMessage())[-1].split())
            raise ModelError(f"The SBML is not valid at line {error.getLine()}: {error.getShortMessage()}. {detail}")


def _harmless(error: Any) -> bool:
    """Faults of notes, annotations and drawings, which cannot change a result."""
    about_prose = re.search("annotation|notes|xhtml|metaid|sbo", error.getShortMessage().lower())
    about_drawings = re.search("package '?(layout|render)", error.getMessage().lower())
    return bool(about_prose or about_drawings) or error.getPackage() in ("layout", "render", "groups", "fbc")


@dataclass
class Outline:
    root: str = ""
    required: list[str] = field(default_factory=list)  # the namespaces of the packages that the root requires
    used: set[str] = field(default_factory=set)  # the namespaces of all other attributes, and of all elements


@dataclass
class _Element:
    is_operator: bool
    children: int = 0
    operands_below: int = 0  # along the longest way down


def screen(text: str) -> Outline:
    """Refuses entities, and what libsbml would overflow its stack on: deep nesting, and sums that it nests itself."""
    parser, outline, around = expat.ParserCreate(namespace_separator=" "), Outline(), [_Element(False)]

    def start(name: str, attributes: dict[str, str]) -> None:
        namespace, _, name = name.rpartition(" ")
        outline.root = outline.root or name
        outline.used.add(namespace)
        for attribute, value in attributes.items():
            namespace, _, key = attribute.rpartition(" ")
            if key != "required" or len(around) > 1:
                outline.used.add(namespace)
            elif value.strip() in ("true", "1"):
                outline.required.append(namespace)
        limits.NESTING.check(len(around))
        around[-1].children += 1
        around.append(_Element(name in ("apply", "piecewise")))

    def end(name: str) -> None:
        element = around.pop()
        operands = element.operands_below + (element.children - 1 if element.is_operator else 0)
        limits.MATH_OPERANDS.check(operands)
        around[-1].operands_below = max(around[-1].operands_below, operands)

    def entity(name: str, *details: object) -> None:
        raise ModelError(f"This declares the XML entity {name!r}. Write its text in place.")

    parser.StartElementHandler, parser.EndElementHandler, parser.EntityDeclHandler = start, end, entity
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        raise ModelError(f"The XML is not well-formed: {error}.") from None
    except ModelError as error:
        raise ModelError(f"Line {parser.CurrentLineNumber}: {error}") from None
    return outline


def without_unused_packages(text: str) -> str:
    """Some tools declare every package that they know as required. One that the model does use is refused."""
    if ":required" not in text:
        return text
    outline = screen(text)
    for namespace in outline.required:
        package = re.sub(r".*/level3/version\d+/([^/]+)/.*", r"\1", namespace)
        if package in _SIMULATED_PACKAGES:
            continue
        if namespace in outline.used:
            raise ModelError(f"The model requires the SBML package {package!r}, which is not supported.")
        for prefix in re.findall(rf"""xmlns:([\w.-]+)\s*=\s*["']{re.escape(namespace)}["']""", text):
            text = re.sub(rf"""(?<=\s)(xmlns:{prefix}|{prefix}:required)\s*=\s*["'][^"']*["']""", "", text)
    return text


def keep_concentration(species: Any) -> None:
    """SBML cannot say this of a constant species, so an annotation does."""
    if not keeps_concentration(species):
        species.appendAnnotation(f'<{_KEEPS} xmlns="{_NAMESPACE}"/>')


def keep_fast(reaction: Any) -> None:
    """Level 3 Version 2 cannot say this, so an annotation does."""
    if reaction.isSetFast() and reaction.getFast():
        reaction.appendAnnotation(f'<{_FAST} xmlns="{_NAMESPACE}"/>')
        reaction.setFast(False)


def is_fast(reaction: Any) -> bool:
    noted = reaction.isSetAnnotation() and libsbml.XMLNode.hasChild(reaction.getAnnotation(), _FAST)
    return bool(noted or (reaction.isSetFast() and reaction.getFast()))


def keeps_concentration(species: Any) -> bool:
    fixed = species.getConstant() or species.getBoundaryCondition()
    return bool(fixed and species.isSetAnnotation() and libsbml.XMLNode.hasChild(species.getAnnotation(), _KEEPS))


def mark_as_level(species: Any) -> None:
    """It comes from a logical model, so it is no number of molecules."""
    species.appendAnnotation(f'<{_LEVEL} xmlns="{_NAMESPACE}"/>')


def is_level(species: Any) -> bool:
    return bool(species.isSetAnnotation() and libsbml.XMLNode.hasChild(species.getAnnotation(), _LEVEL))
