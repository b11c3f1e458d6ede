"""What this computer has."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

import psutil


@cache
def total_memory() -> int:
    """In bytes, within the limits of a container, of a cluster's job and of the process."""
    total = min([psutil.virtual_memory().total, *_cgroup_limits(Path("/"))])
    with suppress(AttributeError):  # only some systems have such limits
        limit = psutil.Process().rlimit(psutil.RLIMIT_AS)[0]
        total = total if limit == psutil.RLIM_INFINITY else min(total, limit - psutil.Process().memory_info().vms)
    return total


def used_memory() -> int:
    """By this process, in bytes."""
    return psutil.Process().memory_info().rss


def _cgroup_limits(root: Path) -> Iterator[int]:
    """Linux's limits on memory, in version 2 or 1, for this process's control group and those around it."""
    own = root / "proc/self/cgroup"
    for line in own.read_text().splitlines() if own.exists() else ():
        _, controllers, group = line.split(":", 2)
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        inner = PurePosixPath(group.lstrip("/"))
        for folder in (inner, *inner.parents):
            with suppress(OSError, ValueError):  # no such file, or "max"
                yield int((root / "sys/fs/cgroup" / controllers / folder / name).read_text())
