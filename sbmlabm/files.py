"""Opening the files that a user names, unpacking them, and turning them into text."""

import lzma
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import BinaryIO

from bs4 import UnicodeDammit

from sbmlabm import limits
from sbmlabm.errors import ModelError, suggestion

_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
_PIECE = 2**22  # bytes that are unpacked between two chances for Ctrl-C
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError)


def open_file(path: Path) -> BinaryIO:
    if not os.path.exists(path):
        beside = [other.name for other in path.parent.glob("*")] if os.path.isdir(path.parent) else []
        raise ModelError(f"There is no file {str(path)!r}.{suggestion(path.name, beside)}")
    try:
        return path.open("rb")
    except OSError as error:
        raise ModelError(f"Cannot read {path}: {error.strerror}.") from None


def format_suffix(path: Path) -> str:
    """The suffix in lower case, without that of a compression: `.csv` for `cells.CSV.gz`."""
    return (path.with_suffix("") if path.suffix.lower() in _COMPRESSIONS else path).suffix.lower()


def read_content(file: BinaryIO, limit: limits.Limit) -> bytes:
    """The file's bytes, unpacked if its suffix is that of a compression."""
    limit.check(os.fstat(file.fileno()).st_size)
    if compression := _COMPRESSIONS.get(Path(file.name).suffix.lower()):
        file = import_module(compression).open(file)
    pieces: list[bytes] = []
    try:
        while piece := file.read(_PIECE):
            limit.check(len(pieces) * _PIECE + len(piece))
            pieces.append(piece)
    except _DAMAGE as error:
        raise ModelError(f"The file is damaged, or is not what its suffix says: {error}.") from None
    return b"".join(pieces)


@contextmanager
def open_zip(file: BinaryIO, limit: limits.Limit) -> Iterator[zipfile.ZipFile]:
    """zipfile never unpacks more than an entry declares, so the limit is checked before anything is unpacked."""
    try:
        with zipfile.ZipFile(file) as opened:
            limits.ARCHIVE_FILES.check(len(opened.infolist()))
            limit.check(sum(entry.file_size for entry in opened.infolist()))
            yield opened
    except _DAMAGE as error:
        raise ModelError(f"The file cannot be unpacked: {error}.") from None


def as_text(content: bytes) -> str:
    """In the encoding that a byte order mark names, or else the first of these that fits. Lines end in `\\n`."""
    text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup or ""
    if "\0" in text:
        raise ModelError("This is not text, or it is UTF-16 with no byte order mark. Save it as UTF-8.")
    # Python's csv module writes \r\r\n on Windows, unless it is told not to.
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
