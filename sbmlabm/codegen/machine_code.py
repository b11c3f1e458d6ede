"""Turns LLVM text into code that can be called. That of a large model is kept for later processes."""

import re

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


def compiled(text: str, optimisation: int) -> llvm.ExecutionEngine:
    text, addresses = _with_symbols(text)

    def emit() -> bytes:
        machine, module = target_machine(optimisation), llvm.parse_assembly(text)
        module.data_layout = str(machine.target_data)
        return interruptibly(lambda: machine.emit_object(module))

    if len(text) < KEPT_FROM:
        return load_object(emit(), addresses)
    return load_object(cache.kept(cache.path_of("model", text, optimisation, target()), emit), addresses)
