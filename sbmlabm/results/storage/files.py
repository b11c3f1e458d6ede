"""Files that survive a power cut, and their checksums."""

import errno
import os
import zlib
from pathlib import Path

from sbmlabm.locks import UNSUPPORTED

_BLOCK_BYTES = 2**20


def checksum(content: bytes) -> str:
    return f"{zlib.crc32(content):08x}"


def file_checksum(path: Path) -> str:
    crc = 0
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            crc = zlib.crc32(block, crc)
    return f"{crc:08x}"


def sync(path: Path) -> None:
    """Makes a file, or a folder's list of files, survive a power cut, if its file system can."""
    if path.is_dir() and os.name == "nt":
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in UNSUPPORTED and not (error.errno == errno.EBADF and path.is_dir()):
            raise
    finally:
        os.close(descriptor)


def move(source: Path, target: Path) -> None:
    """Whenever the machine stops, the target is as it was or is the whole source."""
    sync(source)
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)
    sync(target.parent)
