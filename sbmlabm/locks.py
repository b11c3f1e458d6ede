"""A lock between processes that ends with its holder, also on a cluster's file system that has no `flock`."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

UNSUPPORTED = (errno.ENOSYS, errno.ENOLCK, errno.EINVAL, errno.ENOTSUP, errno.EOPNOTSUPP)
LEASE_SECONDS = 20.0


class Held(Exception):
    """Another process has the lock."""


@contextmanager
def locked(path: Path, wait: bool) -> Iterator[None]:
    with ExitStack() as stack:
        if not _flock(path, wait, stack):
            _lease(path.with_name(f"{path.name}.lease"), wait, stack)
        yield


def _flock(path: Path, wait: bool, stack: ExitStack) -> bool:
    """Says whether the file system has such locks."""
    if sys.platform == "win32":
        return False
    import fcntl

    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
    stack.callback(os.close, descriptor)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except (BlockingIOError, PermissionError):
        raise Held from None
    except OSError as error:
        if error.errno in UNSUPPORTED:
            return False
        raise
    stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)  # closing is not enough if the process has forked since
    return True


def _lease(path: Path, wait: bool, stack: ExitStack) -> None:
    """A file that its holder keeps touching. Only watching it for a while tells whether one elsewhere has died."""
    from filelock import SoftFileLease, Timeout

    try:
        stack.enter_context(
            SoftFileLease(path, lease_duration=LEASE_SECONDS, timeout=-1 if wait else 1.5 * LEASE_SECONDS)
        )
    except Timeout:
        raise Held from None
