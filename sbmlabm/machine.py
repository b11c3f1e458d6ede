"""What this computer has, within the limits of a container, a cluster's job or a Dask worker."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path, PurePosixPath

import psutil

_ROOT = Path("/")
_allowance = ContextVar("allowance", default=math.inf)


def total_memory() -> int:
    """In bytes."""
    return int(min(_process_memory(), _allowance.get()))


@contextmanager
def memory_limited_to(size: float) -> Iterator[None]:
    """Lowers `total_memory` for this thread."""
    token = _allowance.set(size)
    try:
        yield
    finally:
        _allowance.reset(token)


@cache
def _process_memory() -> int:
    total = min([psutil.virtual_memory().total, *_memory_limits()])
    with suppress(AttributeError):  # only some systems have such limits
        limit = psutil.Process().rlimit(psutil.RLIMIT_AS)[0]
        total = total if limit == psutil.RLIM_INFINITY else min(total, limit - psutil.Process().memory_info().vms)
    return total


def used_memory() -> int:
    """By this process, in bytes."""
    return psutil.Process().memory_info().rss


def cores() -> int:
    """Those that this process may run on, or as many as its quota of their time keeps busy."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min(allowed, _cpu_quota()))


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders of this process's control group on Linux, in version 2 or 1, and of those around it."""
    own = _ROOT / "proc/self/cgroup"
    for line in own.read_text().splitlines() if own.exists() else ():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            inner = PurePosixPath(group.lstrip("/"))
            yield from (_ROOT / "sys/fs/cgroup" / controllers / folder for folder in (inner, *inner.parents))


def _memory_limits() -> Iterator[int]:
    for folder in _control_groups("memory"):
        for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
            with suppress(OSError, ValueError):  # no such file, or "max"
                yield int((folder / name).read_text())


@cache
def _cpu_quota() -> float:
    quotas = [math.inf]
    for folder in _control_groups("cpu"):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):
                quota, period = map(int, " ".join((folder / name).read_text() for name in names).split())
                if quota > 0:
                    quotas.append(quota / period)
    return min(quotas)
