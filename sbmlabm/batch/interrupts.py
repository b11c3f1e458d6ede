"""Ctrl-C and SIGTERM, put off until the job can stop with every table whole."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any


class Terminated(BaseException):
    """SIGTERM came to a process that has no handler for it."""


def _terminate(number: int, frame: FrameType | None) -> None:
    raise Terminated


class Interrupts:
    """While entered, the first exception from these signals' handlers is raised on leaving, and a second at once.

    With `outlast_sigterm`, a SIGTERM that has no handler likewise ends the process only on leaving.
    """

    def __init__(self, outlast_sigterm: bool = False) -> None:
        self._outlast_sigterm = outlast_sigterm
        self._handlers: dict[int, Any] = {}
        self._put_off: BaseException | None = None
        self._at_once = False

    @property
    def asked(self) -> bool:
        return self._put_off is not None

    def __enter__(self) -> "Interrupts":
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                handler = signal.getsignal(number)
                outlasted = self._outlast_sigterm and (number, handler) == (signal.SIGTERM, signal.SIG_DFL)
                if callable(handler) or outlasted:
                    self._handlers[number] = handler
                    signal.signal(number, self._handle)
        return self

    def _handle(self, number: int, frame: FrameType | None) -> None:
        try:
            (self._handlers[number] or _terminate)(number, frame)
        except BaseException as error:
            second, self._put_off = self.asked, error
            if second or self._at_once:
                raise

    @contextmanager
    def at_once(self) -> Iterator[None]:
        """Leaves the block at the first signal, for work that loses nothing by that."""
        try:
            self._at_once = True
            yield
        except BaseException as error:
            if error is not self._put_off:
                raise
        finally:
            self._at_once = False

    def __exit__(self, raised: Any, *_: Any) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        if isinstance(self._put_off, Terminated):
            signal.raise_signal(signal.SIGTERM)
        if self._put_off is not None and raised is None:
            raise self._put_off
