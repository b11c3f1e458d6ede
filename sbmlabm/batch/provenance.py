"""What a manifest says of a job: its model as JSON, and the versions of what ran it."""

import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel

from sbmlabm.batch.digests import function_digest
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
    functions[place[1:]] = function_digest(value)
    return FUNCTION
