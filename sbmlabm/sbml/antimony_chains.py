"""Hides long chains of formulas from Antimony, whose checks for circles follow every path through them.

600 chained rules take it 20 s, and 40 that each read the last one twice would take days. So a formula reads a
stand-in in place of each id that has a formula itself. A constraint pairs the two, which lets Antimony rename the id
as submodels demand; it has `!=`, since Antimony takes other comparisons with a reaction for flux bounds. The stand-ins
are taken out of the SBML again, and circles are found when that is read.
"""

import re
from graphlib import CycleError, TopologicalSorter

from sbmlabm.sbml.antimony_code import code_of

_STAND_IN = "__standin"
_MOST_PATHS = 2000  # that Antimony is left to follow
_DEFINITION = re.compile(
    r"(?:^|(?<=;))(?:[ \t]*\$?(?P<name>\w+)[ \t]*:?=(?![=>])|[ \t]*(?P<reaction>\w+)[ \t]*:[^;\n]*[-=]>[^;\n]*;)"
    r"(?P<formula>[^;\n]*)",
    re.MULTILINE,
)
_ID = re.compile(r"(?<![\w.])[A-Za-z_]\w*(?![\w.]|[ \t]*\()")
_PAIR = re.compile(
    rf"\s*<constraint>\s*<math[^>]*>\s*<apply>\s*<neq/>\s*<ci> (\w+{_STAND_IN}) </ci>\s*(.*?)\s*</apply>\s*</math>"
    r"\s*</constraint>",
    re.DOTALL,
)


def with_stand_ins(text: str) -> str:
    """Lines keep their numbers. Text whose chains are short stays as it is."""
    code = code_of(text)
    definitions = list(_DEFINITION.finditer(code))
    reads: dict[str, list[str]] = {}
    for found in definitions:
        reads.setdefault(found["name"] or found["reaction"], []).extend(_ID.findall(found["formula"]))
    if _paths(reads) <= _MOST_PATHS or re.search(r"\bdelete\b", code):  # a deletion takes its readers with it
        return text
    pieces, start = [], 0
    for found in definitions:
        formula = found["formula"]
        pairs = [f"constraint: {x}{_STAND_IN} != {x}; " for x in dict.fromkeys(_ID.findall(formula)) if x in reads]
        hidden = _ID.sub(lambda x: x[0] + _STAND_IN if x[0] in reads else x[0], formula)
        if pairs and _is_plain(text, found):
            pieces += [text[start : found.start()], *pairs, code[found.start() : found.start("formula")], hidden]
            start = found.end()
    return "".join([*pieces, text[start:]])


def _is_plain(text: str, definition: re.Match[str]) -> bool:
    """Not the rest of a longer statement, and with no place (`in cell`) or long comment in it."""
    is_continued = text[max(definition.start() - 80, 0) : definition.start()].rstrip().endswith(("\\", ","))
    return not is_continued and not re.search(r"\bin\b|/\*|\*/|```", text[definition.start() : definition.end()])


def _paths(reads: dict[str, list[str]]) -> int:
    counts: dict[str, int] = {}
    try:
        for name in TopologicalSorter(reads).static_order():
            counts[name] = sum(1 + counts[other] for other in reads.get(name, ()) if other in reads)
    except CycleError:
        return len(reads) ** 2
    return sum(counts.values())


def without_stand_ins(answer: str) -> str:
    """Of Antimony's SBML, or of its message."""
    if _STAND_IN not in answer:
        return answer
    meanings = dict(_PAIR.findall(answer))
    answer = re.sub(rf'\s*<parameter id="\w+{_STAND_IN}"[^>]*/>', "", _PAIR.sub("", answer))
    answer = re.sub(r"\s*<listOfConstraints>\s*</listOfConstraints>", "", answer)
    return re.sub(rf"<ci> (\w+{_STAND_IN}) </ci>", lambda x: meanings[x[1]], answer).replace(_STAND_IN, "")
