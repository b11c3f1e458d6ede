"""Python functions that native code calls. ctypes would swallow their exceptions, so these stop the run instead."""

import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from sbmlabm.compiling import compiling
from sbmlabm.native.memory import Signature

Stop = Callable[[BaseException], None]
_running = threading.local()


def callback(signature: Signature, function: Callable[..., Any]) -> Any:
    """It gets addresses as numbers. It may only be called inside `stopping_on_errors`."""

    def guarded(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except BaseException as error:
            _running.stop(error)
            return 0

    return signature.c_function()(guarded)


def once(compile_more: Callable[[], int]) -> Callable[[], int]:
    """For code that is added to a program when a run first needs it, which several threads may at the same time."""
    cached = cache(compile_more)

    def locked() -> int:
        with compiling():
            return cached()

    return locked


def _is_from_a_signal(error: BaseException) -> bool:
    handlers = {getattr(signal.getsignal(number), "__code__", None) for number in signal.valid_signals()}
    frames = traceback.walk_tb(error.__traceback__)
    return isinstance(error, KeyboardInterrupt) or any(frame.f_code in handlers for frame, _ in frames)


@contextmanager
def stopping_on_errors(stop: Stop) -> Iterator[None]:
    outer_stop, outer_hook = getattr(_running, "stop", None), sys.unraisablehook
    in_main_thread = threading.current_thread() is threading.main_thread()

    def catch(lost: Any) -> None:
        """A signal's handler can raise as a callback is entered, before its `try` is, or inside any finalizer."""
        is_ours = "ctypes callback" in (lost.err_msg or "") or _is_from_a_signal(lost.exc_value)
        if is_ours and threading.current_thread() is threading.main_thread():
            stop(lost.exc_value)
        else:
            outer_hook(lost)

    try:
        _running.stop = stop
        if in_main_thread:
            sys.unraisablehook = catch
        yield
    finally:
        _running.stop = outer_stop
        if in_main_thread:
            sys.unraisablehook = outer_hook
