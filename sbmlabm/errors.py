"""The exceptions that users see."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

OUT_OF_MEMORY = "memory safely holds"  # in the message of a run that might succeed on a larger machine


class Error(Exception):
    """Base of every error that sbmlabm raises on purpose."""


class ModelError(Error):
    """A fault in the model, found before it runs."""


class SimulationError(Error):
    """A fault that showed while running. `result` holds what was recorded up to it."""

    result: Any = None


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence to append to a message: near spellings of `name`, or else what there is."""
    names = sorted(set(known))
    near = [other for other in names if other.lower() == name.lower()] or get_close_matches(name, names, n=3)
    if near:
        return f" Did you mean {' or '.join(map(repr, near))}?"
    if not names:
        return ""
    return f" Known: {', '.join(names[:12])}{', ...' * (len(names) > 12)}."
