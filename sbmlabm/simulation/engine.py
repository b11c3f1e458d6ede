"""Calls the functions that `scheduler.build` exports, compiled or as plain Python."""

import ctypes
import importlib
import os
from collections.abc import Sequence

import numpy as np

from sbmlabm.native import lean, pointers
from sbmlabm.native.memory import signature_of
from sbmlabm.native.program import Program
from sbmlabm.native.runtime import exported
from sbmlabm.native.workspace import Run
from sbmlabm.simulation.memory import RunMemory


def is_plain_python() -> bool:
    return bool(os.environ.get("SBMLABM_PLAIN_PYTHON"))


def check_bounds_of(memories: Sequence[RunMemory]) -> None:
    """Tells plain Python which memory the next calls may use."""
    if is_plain_python():
        spans = {span for memory in memories for span in memory.spans()}
        growing = [memory.buffer_spans for memory in memories if memory.grows_in_formulas]
        pointers.know_only((pointers.Block(start, start + size) for start, size in spans if size), growing)


def call(name: str, *arguments: Run | int) -> int:
    """`name` is a module of `scheduler` and its function. A number may be an address."""
    module, function = name.split(".")
    words = [ctypes.addressof(x) if isinstance(x, Run) else int(x) for x in arguments]
    if not is_plain_python():
        if function in lean.ENTRIES and Program.from_address(Run.from_address(words[0]).program).is_lean:  # type: ignore[arg-type]
            function = lean.PREFIX + function
        return ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * len(words))(exported(function))(*words)
    plain = getattr(importlib.import_module(f"sbmlabm.scheduler.{module}"), function)
    hints = signature_of(plain).parameters.values()
    with np.errstate(all="ignore"):
        return plain(*(x if hint is int else pointers.Pointer(x, hint) for x, hint in zip(words, hints, strict=True)))
