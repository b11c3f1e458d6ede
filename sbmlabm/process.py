"""A Python process that calls functions for this one, and the program that it runs.

The pools of multiprocessing and loky do not fit. Their workers import the user's script again or hear the terminal's
Ctrl-C, they outlive a parent that is killed, and they delay its exit while they start.
"""

import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any


class WorkerLost(Exception):
    """A worker ended without an answer."""


class Process:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )

    @property
    def alive(self) -> bool:
        return self._child.poll() is None

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        assert self._child.stdin and self._child.stdout
        with self._lock:
            try:
                pickle.dump(pickle.dumps((function, arguments)), self._child.stdin)
                self._child.stdin.flush()
                answer = pickle.load(self._child.stdout)
            except (OSError, EOFError, ValueError, pickle.UnpicklingError):
                self._child.kill()
                raise WorkerLost(f"one ended with status {self._child.wait()}") from None
        value, error = pickle.loads(answer)
        if error is not None:
            raise error
        return value

    def terminate(self) -> None:
        """Sends SIGTERM. On Windows that ends the process at once."""
        self._child.terminate()

    def kill(self) -> None:
        self._child.kill()
        self._child.wait()
        for pipe in filter(None, (self._child.stdin, self._child.stdout)):
            with suppress(OSError):
                pipe.close()


def _serve() -> None:
    import cloudpickle

    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a user's function prints must not mix with the answers
    requests: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    while True:
        try:
            function, arguments = pickle.loads(requests.get())
            answer = cloudpickle.dumps((function(*arguments), None))
        except Exception as error:
            error.add_note(f"In a worker:\n{traceback.format_exc()}")
            answer = cloudpickle.dumps((None, error))
        with suppress(OSError):  # the parent is gone, as `_listen` is about to find
            pickle.dump(answer, answers)
            answers.flush()


def _listen(requests: SimpleQueue[bytes]) -> None:
    """The pipe closes when the parent ends, however it ends. So does this process, even in mid-run."""
    try:
        with open(0, "rb") as pipe:
            while True:
                requests.put(pickle.load(pipe))
    finally:
        os._exit(0)


if __name__ == "__main__":
    _serve()
