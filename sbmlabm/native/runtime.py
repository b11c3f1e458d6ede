"""Loads the compiled scheduler from the user's cache, and builds it first if it is not there."""

import ctypes
import hashlib
import os
import subprocess
import sys
import tempfile
import threading
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numpy as np
from llvmlite import binding as llvm

from sbmlabm.errors import Error

PREFIX = "sbmlabm_"
_PACKAGE = Path(__file__).parent.parent
_FROM_NUMPY = ("standard_normal", "standard_gamma", "beta", "binomial", "poisson")
_loading = threading.Lock()


def target_machine(optimisation: int) -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_default_triple().create_target_machine(
        cpu=llvm.get_host_cpu_name(), features=llvm.get_host_cpu_features().flatten(), opt=optimisation, jit=True
    )


def _cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("SBMLABM_CACHE") or user_cache_path("sbmlabm"))


@cache
def source_fingerprint() -> str:
    digest = hashlib.sha256()
    for folder in ("native", "dynamics", "scheduler"):
        for path in sorted((_PACKAGE / folder).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def fingerprint() -> str:
    """Of all that the engine's machine code depends on."""
    host = (llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())
    return hashlib.sha256(repr((source_fingerprint(), llvmlite.__version__, host)).encode()).hexdigest()[:24]


def _build(path: Path) -> None:
    print("sbmlabm: compiling its engine for this computer. This happens once, in under a minute.", file=sys.stderr)
    settings = {"NUMBA_OPT": "0", "NUMBA_DISABLE_JIT": "0", "NUMBA_BOUNDSCHECK": "0"}
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        fresh = Path(folder, path.name)
        done = subprocess.run(
            [sys.executable, "-m", "sbmlabm.scheduler.build", fresh],
            cwd=_PACKAGE.parent,
            env=os.environ | settings,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise Error(f"The engine did not compile:\n{done.stderr}")
        fresh.replace(path)


def _object_code() -> bytes:
    path = _cache_folder() / f"engine-{fingerprint()}.o"
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            _build(path)
        return path.read_bytes()
    except OSError as error:
        raise Error(f"Cannot keep the compiled engine: {error}. Set SBMLABM_CACHE to a writable folder.") from None


def address_of(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


@cache
def _engine() -> llvm.ExecutionEngine:
    distributions = ctypes.CDLL(np.random._generator.__file__)
    for name in _FROM_NUMPY:
        llvm.add_symbol(f"random_{name}", address_of(distributions[f"random_{name}"]))
    machine = target_machine(0)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(_object_code()))
    engine.finalize_object()
    return engine


@cache
def exported(name: str) -> int:
    """The address of one of `scheduler.build.EXPORTS`."""
    with _loading:
        return _engine().get_function_address(PREFIX + name)


def call(name: str, *values: float) -> float:
    return ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_double] * len(values))(exported(name))(*values)
