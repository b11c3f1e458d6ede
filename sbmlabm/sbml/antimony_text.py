"""Antimony text as flat SBML."""

import json
import re
import tempfile
from collections.abc import Callable, Container
from functools import lru_cache, partial
from importlib.metadata import version
from pathlib import Path

from sbmlabm import cache, converters, limits
from sbmlabm.converters import Translation, apart, reserved_in_antimony, translate_antimony
from sbmlabm.errors import ModelError
from sbmlabm.sbml.antimony_chains import with_stand_ins, without_stand_ins
from sbmlabm.sbml.antimony_code import NUMBER, PROSE, TOKEN, Screen, words
from sbmlabm.sbml.documents import is_xml, parse, written
from sbmlabm.sbml.elements import inside, read_elements
from sbmlabm.sbml.files import Folder, read_text
from sbmlabm.sbml.flattening import flat_sbml

_DISGUISE = "__sbmlabm"  # lets an id pass that Antimony reserves
_IMPORT = re.compile(rf'\bimport\s*"(?P<file>[^"\n]*)"|{PROSE}', re.DOTALL)
_RATIO = re.compile(rf"{PROSE}|\([-\s]*(?P<top>{NUMBER})\s*/[-\s]*(?P<bottom>{NUMBER})\s*\)", re.DOTALL)
_ASSIGNED = re.compile(r"(?:^|[;,])[ \t]*(?:\w+[ \t]+)*\$?([A-Za-z_]\w*)[ \t]*(?:'[ \t]*=|:=|=(?!=))", re.MULTILINE)
_REFERENCE = re.compile(r"Reference: L\dV\d Sections? [\d.]+ ?")
_KEYWORDS = {
    *("compartment", "species", "formula", "reaction", "event", "gene", "operator", "const", "var", "substanceOnly"),
    *("function", "model", "module", "unit", "delete", "at", "after", "in", "is", "has"),
}


def antimony_sbml(text: str, folder: Folder, preamble: str = "") -> str:
    """The SBML of the text exactly as Antimony gives it. Line numbers in errors leave out the preamble."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if not any(match["file"] is not None for match in _IMPORT.finditer(text)):
        return _translate_alone(text, preamble)
    with tempfile.TemporaryDirectory() as scratch:
        stage = _Stage(Path(scratch))
        try:
            return _translate(stage.with_imports(text, folder), preamble, partial(apart, translate_antimony))
        except ModelError as error:
            raise ModelError(stage.with_own_names(str(error))) from None


def disguised(text: str, ids: Container[str]) -> str:
    """Renames the ids, but not a function or keyword of the same spelling. Translating takes the disguise off."""

    def rename(match: re.Match[str]) -> str:
        word, rest = match["word"], text[match.end() : match.end() + 80]
        if word is None or word not in ids or re.match(r"[ \t]*\(", rest):
            return match[0]
        return word if word in _KEYWORDS and re.match(r"[ \t]+(?!in\b)[\w$]", rest) else disguise(word)

    return TOKEN.sub(rename, text)


def disguise(name: str) -> str:
    return name + _DISGUISE


@lru_cache(maxsize=64)
def _translate_alone(text: str, preamble: str) -> str:
    Screen().add_text(text)
    return _translate(text, preamble, _kept_translation)


def _kept_translation(text: str) -> Translation:
    """For a text that imports no file."""
    path = cache.path_of("antimony", text, version("antimony"), Path(converters.__file__).read_bytes())
    return Translation(*json.loads(cache.kept(path, lambda: json.dumps(apart(translate_antimony, text)).encode())))


def _translate(text: str, preamble: str, translate: Callable[[str], Translation]) -> str:
    found = translate(preamble + _prepared(text))
    if found.error and (reserved := apart(reserved_in_antimony, set(_ASSIGNED.findall(text)))):
        found = translate(preamble + _prepared(disguised(text, reserved)))
    if not found.sbml:
        raise _syntax_error(_restored(found.error), text, preamble.count("\n"))
    declared = words(preamble)
    if strays := [_restored(name) for name in found.strays if name not in declared]:
        raise ModelError(
            f"Antimony: A statement about {strays[0]!r} stands outside the model {found.module!r}, so Antimony would "
            f"leave out one of the two. Move it between `model {found.module}` and its `end`."
        )
    return re.sub(r"<!-- Created by libAntimony.*?-->\n", "", _restored(found.sbml), count=1)


def _prepared(text: str) -> str:
    """Antimony writes `(a / b)` as a rational number, which libsbml cannot read past 32 bits. `(1 * a / b)` is none."""

    def unpaired(match: re.Match[str]) -> str:
        is_large = match["top"] is not None and max(float(match["top"]), float(match["bottom"])) >= 2**31
        return f"(1 * {match[0][1:]}" if is_large else match[0]

    return with_stand_ins(_RATIO.sub(unpaired, text))


def _restored(answer: str) -> str:
    return without_stand_ins(answer).replace(_DISGUISE, "")


def _syntax_error(message: str, text: str, skipped: int) -> ModelError:
    message = " ".join(message.split())
    _, invalid, faults = message.partition("Error message(s) from libSBML: ")
    if invalid:  # the line that comes with these is only where the model ends
        if unknown := re.search(r"uses '(\w+)' which is not a function definition", faults):
            return ModelError(
                f"Antimony: There is no function {_restored(unknown[1])!r}. "
                "A curve or an aggregate reaches a model through `inputs`."
            )
        first = re.split(r"The interpretation the Hierarchical", faults)[0]
        return ModelError(f"Antimony: The model is not valid SBML. {_REFERENCE.sub('', first).strip()}")
    found = re.match(r"Error in model string, line (\d+): (.*)", message)
    if found is None:
        return ModelError(f"Antimony: {message}")
    lines = text.replace(_DISGUISE, "").split("\n")
    line = min(max(int(found[1]) - skipped, 1), len(lines))
    return ModelError(f"Antimony, line {line} ({lines[line - 1].strip()[:80]!r}): {found[2]}")


class _Stage:
    """Clean copies of imported files, in a folder of their own, so that Antimony opens nothing else."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._copies: dict[Path, Path | None] = {}  # None while it is being made
        self._screen = Screen()

    def with_imports(self, text: str, folder: Folder) -> str:
        def redirect(match: re.Match[str]) -> str:
            if match["file"] is None:
                return match[0]
            with inside(f"the import of {match['file']!r}"):
                return f'import "{self._copy(folder.locate(match["file"]), folder).as_posix()}"'

        redirected = _IMPORT.sub(redirect, text)
        self._screen.add_text(text)
        return redirected

    def with_own_names(self, message: str) -> str:
        for path, copy in self._copies.items():
            message = message.replace(copy.as_posix(), path.name) if copy else message
        return message

    def _copy(self, path: Path, folder: Folder) -> Path:
        if path not in self._copies:
            self._copies[path] = None
            limits.SUBMODEL_DEPTH.check(list(self._copies.values()).count(None))
            copy = self._scratch / f"{len(self._copies)}{path.suffix if path.suffix.isascii() else ''}"
            text = read_text(path)
            if is_xml(text):
                text = self._importable(flat_sbml(text, folder.of(path)))
            else:
                text = _prepared(self.with_imports(text, folder.of(path))) + "\n"
            copy.write_text(text, encoding="utf-8")
            self._copies[path] = copy
        done = self._copies[path]
        if done is None:
            raise ModelError(f"{path.name} imports itself.")
        return done

    def _importable(self, sbml: str) -> str:
        document = parse(sbml)
        read_elements(document.getModel())  # refuses what Antimony would drop in silence
        self._screen.add_sbml(document.getModel().getId(), sbml)
        for compartment in document.getModel().getListOfCompartments():
            compartment.unsetSBOTerm()  # Antimony loses a compartment that is marked as its own default one
        return written(document)
