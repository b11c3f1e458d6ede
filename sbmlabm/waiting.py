"""Waiting for a long call into a library without going deaf to Ctrl-C."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")

_LISTEN_SECONDS = 0.1  # on Windows no signal ends a wait


def interruptibly(call: Callable[[], T]) -> T:
    """Makes the call in another thread, which is left to finish alone if a signal's handler raises.

    Python runs handlers only between its own instructions. The call has to release the interpreter, as ctypes does.
    """
    outcome: Future[T] = Future()

    def make() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=make, daemon=True)
    thread.start()
    while not outcome.done():
        thread.join(_LISTEN_SECONDS)
    return outcome.result()
