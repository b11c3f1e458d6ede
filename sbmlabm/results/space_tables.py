"""A table of a space's edges or sites. A manifest holds only its digest, since it can have millions of rows."""

import hashlib
import json
from pathlib import Path
from typing import Self

import pandas as pd
import pyarrow as pa
from pydantic import BaseModel, Field, PrivateAttr

from sbmlabm.errors import Error


def _digest(frame: pd.DataFrame) -> str:
    found = hashlib.sha256(json.dumps([len(frame), *frame]).encode())
    for _, column in frame.items():
        kind = column.dtype.kind if len(column) else "O"
        found.update(column.to_numpy(f"<{kind}8").tobytes() if kind in "if" else json.dumps(column.tolist()).encode())
    return found.hexdigest()[:32]


class SpaceTable(BaseModel):
    """A table of edges or of sites."""

    digest: str = Field(description="Of its column names and values.")
    _frame: pd.DataFrame | None = PrivateAttr(None)
    _path: Path | None = PrivateAttr(None)

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Self:
        table = cls(digest=_digest(frame))
        table._frame = frame
        return table

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SpaceTable) and self.digest == other.digest

    def find_at(self, path: Path) -> None:
        """It is read when it is first used."""
        self._path = path.absolute()

    def frame(self) -> pd.DataFrame:
        if self._frame is None:
            try:
                frame = pd.read_parquet(self._path)
                if _digest(frame) != self.digest:
                    raise ValueError("it does not match the manifest")
            except (OSError, ValueError, TypeError, pa.ArrowException) as error:
                raise Error(
                    f"{self._path} is missing or damaged ({getattr(error, 'strerror', None) or error}). "
                    "Resuming the job from its model stores it again: --resume, or resume=True."
                ) from None
            self._frame = frame
        return self._frame

    def __getstate__(self) -> dict[str, object]:
        """A pickled result does not depend on its folder."""
        if self._path:
            self.frame()
        return super().__getstate__()
