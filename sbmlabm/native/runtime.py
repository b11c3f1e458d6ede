"""Loads the compiled scheduler from the user's cache, and builds it first if it is not there."""

import ctypes
import hashlib
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numpy as np
from llvmlite import binding as llvm

from sbmlabm.cache import kept, path_of
from sbmlabm.errors import Error
from sbmlabm.native import heap

PREFIX = "sbmlabm_"
_PACKAGE = Path(__file__).parent.parent
_FROM_NUMPY = ("standard_gamma", "beta", "binomial", "poisson")
_loading = threading.Lock()


def target_machine(optimisation: int) -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_default_triple().create_target_machine(
        cpu=llvm.get_host_cpu_name(), features=llvm.get_host_cpu_features().flatten(), opt=optimisation, jit=True
    )


def target() -> tuple[str, ...]:
    """All that machine code depends on, besides its source."""
    host = llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    return llvmlite.__version__, *host


def load_object(code: bytes, addresses: Mapping[str, int]) -> llvm.ExecutionEngine:
    """Links an object file into this process. No other code sees the names that it is given addresses for."""
    names = llvm.parse_assembly("\n".join(f"@{name} = external global i8" for name in addresses))
    engine = llvm.create_mcjit_compiler(names, target_machine(0))
    for name, address in addresses.items():
        engine.add_global_mapping(names.get_global_variable(name), address)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine


@cache
def source_fingerprint() -> str:
    digest = hashlib.sha256()
    for folder in ("native", "dynamics", "scheduler"):
        for path in sorted((_PACKAGE / folder).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def _build() -> bytes:
    print("sbmlabm: compiling its engine for this computer. This happens once, in about a minute.", file=sys.stderr)
    settings = {"NUMBA_OPT": "0", "NUMBA_DISABLE_JIT": "0", "NUMBA_BOUNDSCHECK": "0"}
    with tempfile.TemporaryDirectory() as folder:
        fresh = Path(folder, "engine.o")
        done = subprocess.run(
            [sys.executable, "-m", "sbmlabm.scheduler.build", fresh],
            cwd=_PACKAGE.parent,
            env=os.environ | settings,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise Error(f"The engine did not compile:\n{done.stderr}")
        return fresh.read_bytes()


def object_code() -> bytes:
    try:
        return kept(path_of("engine", source_fingerprint(), target()), _build, required=True)
    except OSError as error:
        raise Error(f"Cannot keep the compiled engine: {error}. Set SBMLABM_CACHE to a writable folder.") from None


def address_of(function: Any) -> int:
    """`ctypes.cast` would make the function refer to itself, and so keep a callback's whole job from being freed."""
    return ctypes.c_void_p.from_buffer(function).value or 0


@cache
def _engine() -> llvm.ExecutionEngine:
    distributions = ctypes.CDLL(np.random._generator.__file__)
    functions: dict[str, Any] = {f"random_{name}": distributions[f"random_{name}"] for name in _FROM_NUMPY}
    # Python frees what the engine allocates, and on Windows a process can have several C runtimes.
    functions["heap_realloc"] = heap.realloc
    return load_object(object_code(), {name: address_of(function) for name, function in functions.items()})


@cache
def exported(name: str) -> int:
    """The address of one of `scheduler.build.EXPORTS`."""
    with _loading:
        return _engine().get_function_address(PREFIX + name)


def call(name: str, *values: float) -> float:
    return ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_double] * len(values))(exported(name))(*values)
