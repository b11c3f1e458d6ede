"""SBML text as a libsbml document, and back."""

import re
from dataclasses import dataclass, field
from typing import Any
from xml.parsers import expat

import libsbml

from sbmlabm import limits
from sbmlabm.errors import ModelError
from sbmlabm.sbml.annotations import NAMESPACE

_BLANK = "\ufeff \t\r\n"
_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'
_SIMULATED_PACKAGES = ("comp", "distrib", "l3v2extendedmath")
_OPERATORS, _PROSE = ("apply", "piecewise"), ("notes", "annotation")
_MEANINGFUL = (NAMESPACE, "http://sbml.org/annotations", "http://projects.eml.org")  # the last can give ids


def is_xml(text: str) -> bool:
    return text.lstrip(_BLANK).startswith("<")


def declared(text: str) -> str:
    """With the XML declaration that libsbml expects of a string."""
    return _DECLARATION + re.sub(r"\A<\?xml\s[^>]*\?>", "", text.lstrip(_BLANK))


def parse(text: str, prose: bool = True) -> Any:
    """The `prose` is the notes and annotations that change no result, which are most of a published model."""
    text = declared(text)
    if (outline := screen(text)).root != "sbml":
        raise ModelError(f"This is XML, but not SBML: its first element is <{outline.root}>.")
    document = libsbml.readSBMLFromString(text if prose else _without(text, outline.prose))
    raise_errors(document)
    if document.getModel() is None:
        raise ModelError("The SBML document has no model.")
    return document


def _without(text: str, elements: list[tuple[int, int]]) -> str:
    """What is left keeps its line numbers."""
    content, parts, done = text.encode(), [], 0
    for start, closing in elements:
        end = content.index(b">", closing) + 1
        parts += [content[done:start], b"\n" * content.count(b"\n", start, end)]
        done = end
    return b"".join([*parts, content[done:]]).decode()


def written(document: Any) -> str:
    return str(libsbml.writeSBMLToString(document))


def to_latest_level(document: Any, purpose: str) -> None:
    if (document.getLevel(), document.getVersion()) != (3, 2) and not document.setLevelAndVersion(3, 2, False):
        raise_errors(document)
        raise ModelError(f"The model cannot be converted to SBML Level 3, which {purpose}.")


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
    prose: list[tuple[int, int]] = field(default_factory=list)  # the bytes at which the two tags of each start


def screen(text: str) -> Outline:
    """Refuses entities, and what libsbml would overflow its stack on: deep nesting, and sums that it nests itself."""
    parser, outline, names = expat.ParserCreate(namespace_separator=" "), Outline(), set[str]()
    around = [[0, 0, 0]]  # of each open element: its first byte, its children, and the most operands on a way down
    last_meaningful = 0

    def start_root(name: str, attributes: dict[str, str]) -> None:
        outline.root, parser.StartElementHandler = name.rpartition(" ")[2], start
        flags = [key for key in attributes if key.rpartition(" ")[2] == "required"]
        outline.required = [key.rpartition(" ")[0] for key in flags if attributes[key].strip() in ("true", "1")]
        start(name, {key: value for key, value in attributes.items() if key not in flags})

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal last_meaningful
        if name.startswith(_MEANINGFUL):
            last_meaningful = parser.CurrentByteIndex
        names.add(name)
        names.update(attributes)
        limits.NESTING.check(len(around))
        around[-1][1] += 1
        around.append([parser.CurrentByteIndex, 0, 0])

    def end(name: str) -> None:
        first_byte, children, operands = around.pop()
        if not children:
            return
        if (name := name.rpartition(" ")[2]) in _OPERATORS:
            limits.MATH_OPERANDS.check(operands := operands + children - 1)
        elif name in _PROSE and last_meaningful < first_byte:
            while outline.prose and outline.prose[-1][0] > first_byte:
                outline.prose.pop()
            outline.prose.append((first_byte, parser.CurrentByteIndex))
        around[-1][2] = max(around[-1][2], operands)

    def entity(name: str, *details: object) -> None:
        raise ModelError(f"This declares the XML entity {name!r}. Write its text in place.")

    parser.StartElementHandler, parser.EndElementHandler, parser.EntityDeclHandler = start_root, end, entity
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        raise ModelError(f"The XML is not well-formed: {error}.") from None
    except ModelError as error:
        raise ModelError(f"Line {parser.CurrentLineNumber}: {error}") from None
    outline.used = {name.rpartition(" ")[0] for name in names}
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
