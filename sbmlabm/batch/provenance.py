"""From a job to its manifest, and back."""

import hashlib
import inspect
import json
import platform
import warnings
from collections.abc import Iterator, Mapping
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from sbmlabm.errors import Error
from sbmlabm.results.manifest import Manifest
from sbmlabm.version import VERSION

LIBRARIES = ("antimony", "libroadrunner", "llvmlite", "numba", "numpy", "pandas", "pyarrow", "python-libsbml", "scipy")
FUNCTION, STORED = "<Python function>", "<stored in the manifest>"


@cache
def versions() -> dict[str, str]:
    own = {"sbmlabm": VERSION, "python": platform.python_version()}
    return own | {name: version(name) for name in LIBRARIES}


def as_json(value: Any, functions: dict[str, str], place: str = "") -> Any:
    """A spec as JSON values. Its functions are noted in `functions`."""
    if isinstance(value, str | float | int):
        return value
    if isinstance(value, BaseModel):
        value = {key: item for key, item in vars(value).items() if item is not None}
    if isinstance(value, dict):
        return {key: as_json(item, functions, f"{place}.{key}") for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item, functions, place) for item in value]
    if isinstance(value, Path):
        return value.name  # the same wherever the model's folder is
    if isinstance(value, pd.DataFrame):
        return STORED
    functions[place[1:]] = digest(repr(list(_ingredients(value, set()))).encode())
    return FUNCTION


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _ingredients(value: Any, seen: set[int]) -> Iterator[Any]:
    """What tells one function from another in any process: its code, and the plain values that it refers to."""
    if isinstance(value, int | float | str | bytes | np.generic | None):
        yield value
    elif isinstance(value, np.ndarray):
        yield digest(value.tobytes())
    elif isinstance(value, list | tuple | dict):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _ingredients(item, seen)
    elif isinstance(value, CodeType):
        yield from _ingredients((value.co_code, value.co_names, value.co_consts), seen)
    elif isinstance(value, partial):
        yield from _ingredients((value.func, value.args, value.keywords), seen)
    elif inspect.isfunction(value) and id(value) not in seen:
        outer = inspect.getclosurevars(value)
        own = {name: item for name, item in outer.globals.items() if not _is_foreign_function(item, value)}
        parts = (value.__code__, value.__defaults__, value.__kwdefaults__, outer.nonlocals, sorted(own.items()))
        yield from _ingredients(parts, seen | {id(value)})
    else:
        yield getattr(value, "__name__", type(value).__name__)


def _is_foreign_function(item: Any, user: Any) -> bool:
    return inspect.isfunction(item) and item.__module__ != user.__module__


def check_same_job(stored: Manifest, now: Manifest, folder: Path) -> None:
    """Refuses to add runs of one job to the result of another."""
    before, after = (json.loads(manifest.model_dump_json(exclude={"versions"})) for manifest in (stored, now))
    for manifest, content in ((stored, before), (now, after)):
        content["version of sbmlabm"] = manifest.versions.get("sbmlabm")
    for difference in _differences(before, after, ()):
        raise Error(
            f"Cannot resume {folder}: {difference}. Use the model and options that began it, or another folder. "
            f"`sbmlabm run {folder} --out {folder} --resume` goes on with the stored model."
        )
    for name, old in stored.versions.items():
        if now.versions.get(name) != old:
            new = now.versions.get(name)
            warnings.warn(f"{folder} was begun with {name} {old} and goes on with {new}.", stacklevel=2)


def _differences(old: Any, new: Any, path: tuple[str, ...]) -> Iterator[str]:
    place = ".".join(path).removeprefix("model.")
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new) and old != new:
        old, new = ({str(index): item for index, item in enumerate(items)} for items in (old, new))
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        for key in sorted({**old, **new}, key=lambda key: key != "model"):
            yield from _differences(old.get(key), new.get(key), (*path, key))
        if list(old) != list(new) and path != ("parameters",):
            yield f"the order of {place} has changed"
    elif old != new:
        short = path[0] != "functions" and len(f"{old}{new}") < 160
        yield f"{place} was {_shown(old)} and is now {_shown(new)}" if short else f"{place} has changed"


def _shown(value: Any) -> str:
    return "not set" if value is None else repr(value)
