"""What holds while a model is read or compiled."""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_lock = threading.RLock()


@contextmanager
def compiling() -> Iterator[None]:
    """One thread at a time, since libsbml, antimony and LLVM keep global state.

    The search for cyclic garbage waits. Expression trees have none, and it took a third of the time for large models.
    """
    with _lock:
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            if was_enabled:
                gc.enable()
