"""The words of Antimony text, and the limits that it must keep to before Antimony sees it."""

import re
from dataclasses import dataclass

from sbmlabm import limits
from sbmlabm.errors import ModelError
from sbmlabm.sbml.hierarchy import Extent, extent_of

PROSE = r'```.*?```|/\*.*?\*/|(?://|\#)[^\n]*|"[^"\n]*"'
NUMBER = r"\d+\.?\d*(?:[eE][-+]?\d+)?"
TOKEN = re.compile(rf"{PROSE}|{NUMBER}|(?P<word>[A-Za-z_]\w*)", re.DOTALL | re.ASCII)
_SIGN = re.compile(r"\\[ \t]*\n|&&|\|\||[<>=!]=|[*/^%()<>!,;\n]|(?<![\d.][eE])[-+]")
_BLOCK = re.compile(r"\b(?P<kind>model|module|function)[ \t*]+(?P<name>\w+)|(?:^|[\s;])end\b(?![ \t]*[=:'])")
_CALL = re.compile(r"\b(\w+)[ \t]*\(")
_SBML_PER_CHARACTER = 20  # roughly


def words(text: str) -> list[str]:
    return list(dict.fromkeys(match["word"] for match in TOKEN.finditer(text) if match["word"]))


def code_of(text: str) -> str:
    """The text with blanks for its comments and quotes, so that all else keeps its place."""
    return re.sub(PROSE, lambda match: re.sub(r"[^\n]", " ", match[0]), text, flags=re.DOTALL)


class Screen:
    """Refuses text that would keep Antimony busy for hours, or crash it. Imported texts come before their users."""

    def __init__(self) -> None:
        self._modules: dict[str, Extent] = {}
        self._call_depths: dict[str, int] = {}

    def add_sbml(self, name: str, sbml: str) -> None:
        self._modules[name] = extent_of(len(sbml) // _SBML_PER_CHARACTER, [], limits.ANTIMONY_CHARACTERS)

    def add_text(self, text: str) -> None:
        limits.ANTIMONY_CHARACTERS.check(len(text))
        code = code_of(text)
        _check_characters(code)
        _check_formulas(code)
        outside, opening, start = "", None, 0
        for mark in _BLOCK.finditer(code):
            if mark["kind"] and opening is None:
                outside, opening, start = outside + code[start : mark.start()], mark, mark.end()
            elif not mark["kind"] and opening is not None:
                self._define(opening["kind"], opening["name"], code[start : mark.start()])
                opening, start = None, mark.end()
        self._extent(outside + code[start:])

    def _define(self, kind: str, name: str, body: str) -> None:
        if kind == "function":
            self._call_depths[name] = 1 + max((self._call_depths.get(x, 0) for x in _CALL.findall(body)), default=0)
            limits.CALL_DEPTH.check(self._call_depths[name])
        else:
            self._modules[name] = self._extent(body)

    def _extent(self, body: str) -> Extent:
        parts = [self._modules[name] for name in _CALL.findall(body) if name in self._modules]
        return extent_of(len(" ".join(body.split())), parts, limits.ANTIMONY_CHARACTERS)


def _at(code: str, position: int) -> str:
    line = code.count("\n", 0, position) + 1
    return f"Antimony, line {line}"


def _check_characters(code: str) -> None:
    if found := re.search(r"[^\t\n -~]", code):
        raise ModelError(
            f"{_at(code, found.start())}: The character {found[0]!r} (U+{ord(found[0]):04X}) can only be in a comment "
            "or in quotes. Type it again in plain ASCII."
        )


@dataclass
class _Bracket:
    """Counts operators as Antimony writes them out. It spells `a % b` with four copies each of a and b."""

    depth: int  # brackets nest, and so do all operators but + and *
    term_depth: int = 0
    finished: int = 0
    term: int = 0
    copies: int = 1

    @property
    def operators(self) -> int:
        return self.finished + self.term * self.copies


def _check_formulas(code: str) -> None:
    brackets = [_Bracket(0)]
    for match in _SIGN.finditer(code):
        sign, inner = match[0], brackets[-1]
        if sign in (";", "\n") or (sign == "," and len(brackets) == 1):
            brackets = [_Bracket(0)]
        elif sign == "(":
            brackets.append(_Bracket(inner.depth + inner.term_depth + 1))
        elif sign == ")" and len(brackets) > 1:
            brackets.pop()
            brackets[-1].term += 1 + inner.operators
        elif sign in ("*", "/", "^", "!", "%"):
            inner.term += 1
            inner.term_depth += sign != "*"
            inner.copies *= 4 if sign == "%" else 1
        elif not sign.startswith("\\"):
            brackets[-1] = _Bracket(inner.depth + (sign == "-"), finished=inner.operators + 1)
        try:
            limits.NESTING.check(brackets[-1].depth + brackets[-1].term_depth)
            limits.ANTIMONY_OPERATORS.check(brackets[-1].operators)
        except ModelError as error:
            raise ModelError(f"{_at(code, match.start())}: {error}") from None
