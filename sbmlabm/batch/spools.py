"""Rows that wait in a file until their runs have finished."""

import json
import os
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from sbmlabm.results.storage.columns import Columns, column_type, from_arrow, to_arrow

Chunk = tuple[str, Columns]  # some rows, and the name of their table


@dataclass
class Spool:
    """A series of Arrow streams. Unlike a pickle, one from someone else's folder cannot run code."""

    path: Path
    chunks: int = 0
    size: int = 0
    crc: int = 0
    kept: bool = False  # whether a checkpoint has taken the file over

    def append(self, chunks: Iterable[Chunk]) -> None:
        with self.path.open("ab") as file:
            for chunk in chunks:
                content = _encoded(*chunk)
                file.write(content)
                self.chunks, self.size = self.chunks + 1, self.size + len(content)
                self.crc = zlib.crc32(content, self.crc)

    def read(self, chunks: int) -> Iterator[Chunk]:
        """The first so many."""
        if chunks:
            with pa.OSFile(os.fspath(self.path)) as file:
                for _ in range(chunks):
                    rows = pa.ipc.open_stream(file).read_all()
                    table, types = json.loads(rows.schema.metadata[b"table"])
                    yield table, from_arrow(rows, types)

    def discard(self) -> None:
        if self.chunks and not self.kept:
            self.path.unlink()


def _encoded(table: str, columns: Columns) -> pa.Buffer:
    types = {name: column_type(column.dtype) for name, column in columns.items()}
    rows = to_arrow([columns], types).replace_schema_metadata({"table": json.dumps([table, types])})
    stream = pa.BufferOutputStream()
    with pa.ipc.new_stream(stream, rows.schema) as writer:
        writer.write_table(rows)
    return stream.getvalue()
