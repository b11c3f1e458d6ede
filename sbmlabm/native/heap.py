"""Memory that native code grows, as Python reads, fills and frees it."""

import ctypes
import sys
from typing import Any

import numpy as np

C_RUNTIME = ctypes.cdll.ucrtbase if sys.platform == "win32" else ctypes.CDLL(None)
realloc = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)(("realloc", C_RUNTIME))
release = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(("free", C_RUNTIME))


def floats_at(address: Any, count: int) -> np.ndarray:
    """A view of native memory."""
    words: Any = (ctypes.c_double * count).from_address(address or 0)
    return np.frombuffer(words) if count else np.empty(0)
