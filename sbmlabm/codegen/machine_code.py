"""Turns LLVM text into code that can be called. That of a large model is kept for later processes."""

import hashlib
import os
import re
from pathlib import Path

from llvmlite import binding as llvm

from sbmlabm import cache
from sbmlabm.native.runtime import load_object, target, target_machine
from sbmlabm.waiting import interruptibly

KEPT_FROM = 100_000  # characters, which take about 0.1 s to compile
_ADDRESS = re.compile(r"inttoptr \(i64 (\d+) to ptr\)")


def _with_symbols(text: str) -> tuple[str, dict[str, int]]:
    """Puts names in the place of this process's addresses, so that the same model is always the same text."""
    names: dict[str, str] = {}
    text = _ADDRESS.sub(lambda found: "@" + names.setdefault(found[1], f"address.{len(names)}"), text)
    declarations = "".join(f"@{name} = external global [0 x i8]\n" for name in names.values())
    return declarations + text, {name: int(address) for address, name in names.items()}


class Assembly:
    def __init__(self, text: str) -> None:
        self._text, self._addresses = _with_symbols(text)
        self._digest = hashlib.sha256(self._text.encode()).hexdigest() if len(text) >= KEPT_FROM else None

    def _path(self, optimisation: int) -> Path:
        return cache.path_of("model", self._digest, optimisation, target())

    def is_kept(self, optimisation: int) -> bool:
        return self._digest is not None and os.path.exists(self._path(optimisation))

    def compiled(self, optimisation: int) -> llvm.ExecutionEngine:
        def emit() -> bytes:
            machine, module = target_machine(optimisation), llvm.parse_assembly(self._text)
            module.data_layout = str(machine.target_data)
            return interruptibly(lambda: machine.emit_object(module))

        return load_object(cache.kept(self._path(optimisation), emit) if self._digest else emit(), self._addresses)
