"""The exceptions that users see."""

from collections.abc import Iterable, Mapping
from difflib import SequenceMatcher, get_close_matches
from typing import Any

OUT_OF_MEMORY = "memory safely holds"  # in the message of a run that might succeed on a larger machine
_LISTED, _OFFERED = 12, 5
_COMPARED = 100  # characters


class Error(Exception):
    """Base of every error that sbmlabm raises on purpose."""


class ModelError(Error):
    """A fault in the model, found before it runs."""


class SimulationError(Error):
    """A fault that showed while running. `result` holds what was recorded up to it."""

    result: Any = None


class OutOfMemory(SimulationError):
    """The runs in progress, or their records, do not fit."""


def suggestion(name: str, known: Iterable[str], titles: Mapping[str, str] | None = None) -> str:
    """A sentence to append to a message: near spellings of `name`, or else all that there is, or else the nearest.

    `titles` are other words for some of the known names, such as `glucose` for `species_2`.
    """
    names, wanted, titles = sorted(set(known)), name[:_COMPARED].lower(), titles or {}
    spellings: dict[str, list[str]] = {}
    for other in names:
        for spelling in dict.fromkeys((other.lower(), titles.get(other, other).lower())):
            spellings.setdefault(spelling, []).append(other)

    def title(other: str) -> str:
        return f" ({titles[other]})" if other in titles else ""

    def distance(spelling: str) -> tuple[bool, float]:
        return wanted not in spelling, -SequenceMatcher(None, wanted, spelling).ratio()

    if close := [wanted] if wanted in spellings else get_close_matches(wanted, spellings, n=3):
        near = list(dict.fromkeys(other for spelling in close for other in spellings[spelling]))[:3]
        return f" Did you mean {' or '.join(repr(other) + title(other) for other in near)}?"
    if len(names) <= _LISTED:
        return f" Known: {', '.join(other + title(other) for other in names)}." if names else ""
    nearest = dict.fromkeys(other for spelling in sorted(spellings, key=distance) for other in spellings[spelling])
    offered = ", ".join(other + title(other) for other in list(nearest)[:_OFFERED])
    return f" The nearest of the {len(names):,} known: {offered}."
