"""Files that took long to make, kept between processes in the user's cache folder or in `SBMLABM_CACHE`."""

import hashlib
import os
import re
import time
import uuid
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Literal

from sbmlabm.locks import locked

DAY = 86_400
KEPT_SECONDS, MOST_BYTES = 30 * DAY, 500 * 2**20
_SUFFIXES = {"engine": "o", "model": "o", "antimony": "json"}
_OWN = re.compile(r"(engine|model|antimony)-[0-9a-f]{24}\.(o|json)(\..+)?")  # the folder may hold other files
_SEAL_BYTES = 32


def folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("SBMLABM_CACHE") or user_cache_path("sbmlabm")).expanduser().absolute()


def path_of(kind: Literal["engine", "model", "antimony"], *inputs: object) -> Path:
    """`inputs` are all that the content depends on."""
    return folder() / f"{kind}-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:24]}.{_SUFFIXES[kind]}"


def kept(path: Path, make: Callable[[], bytes], required: bool = False) -> bytes:
    """The file's content, which is made if it is missing or damaged. Of processes that start together, one makes it.

    Unless it is `required` to be kept, a folder that cannot be written to only costs time.
    """
    if (content := _read(path)) is not None:
        return content
    tolerated, lock = () if required else (OSError,), path.with_name(f"{path.name}.lock")
    with ExitStack() as stack:
        with suppress(*tolerated):
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(locked(lock, wait=True))
        if (content := _read(path)) is None:
            content = make()
            with suppress(*tolerated):
                _write(path, content)
                _prune(path.parent)
        with suppress(OSError):
            lock.unlink()  # whoever comes next finds the content
    return content


def _seal(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + content).digest()


def _read(path: Path) -> bytes | None:
    try:
        sealed = path.read_bytes()
    except OSError:
        return None
    content = sealed[:-_SEAL_BYTES]
    if sealed[-_SEAL_BYTES:] != _seal(path, content):
        return None
    with suppress(OSError):
        os.utime(path)  # marks it as in use
    return content


def _write(path: Path, content: bytes) -> None:
    draft = path.with_name(f"{path.name}.{uuid.uuid4().hex}")
    try:
        draft.write_bytes(content + _seal(path, content))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@cache
def _prune(place: Path) -> None:
    """Removes what has long been unused, and the least recently used beyond a size. What was used today stays."""
    entries = []
    for path in place.iterdir():
        with suppress(OSError):  # another process is pruning too
            if _OWN.fullmatch(path.name):
                entries.append((time.time() - (status := path.stat()).st_mtime, status.st_size, path))
    total = 0
    for unused, size, path in sorted(entries):
        total += size
        if unused > (DAY if total > MOST_BYTES else KEPT_SECONDS):
            with suppress(OSError):
                path.unlink()
