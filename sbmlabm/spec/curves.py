"""A curve: a function of one argument, given by its points."""

from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import ConfigDict, Field, PlainValidator

from sbmlabm import limits
from sbmlabm.errors import ModelError
from sbmlabm.spec.faults import Fault, at_path
from sbmlabm.spec.section import Section
from sbmlabm.spec.tables import read_pairs
from sbmlabm.spec.values import FileOrObject, shown


def _as_table(pairs: pd.DataFrame) -> pd.DataFrame:
    """Checks the points of a frame whose index is named for what it counts."""
    x, y = pairs.to_numpy().T
    if not len(x):
        raise ModelError("A curve needs at least one point.")
    limits.CURVE_POINTS.check(len(x))
    if (bad := np.flatnonzero(x[1:] <= x[:-1])).size:
        place, before, after = pairs.index[bad[0] + 1], x[bad[0]], x[bad[0] + 1]
        advice = "Sort the points, and put the argument before the value."
        if after == before:
            advice = "For jumps, use `between: steps`; of repeats, take the mean."
        raise ModelError(
            f"The first values must rise, but {pairs.index.name} {place} has {after:g} after {before:g}. {advice}"
        )
    with np.errstate(all="ignore"):
        if not np.isfinite([np.diff(x), np.diff(y) * (1 / np.diff(x))]).all():
            raise ModelError("The distances or slopes between these points overflow. Use other units.")
    return pd.DataFrame({"x": x, "y": y})


def _points(points: Any) -> pd.DataFrame:
    try:
        pairs = np.array(points, float)
    except (TypeError, ValueError):
        pairs = np.zeros(0)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or not np.isfinite(pairs).all():
        raise Fault(f"Expected pairs of finite numbers, such as [[0, 0], [6, 1]], found {shown(points)}.")
    with at_path():
        return _as_table(pd.DataFrame(pairs, pd.RangeIndex(1, len(pairs) + 1, name="point")))


class Curve(Section):
    """A function of one argument, through the points of `table` or `points`. It is constant beyond its ends."""

    model_config = ConfigDict(title="a curve under `curves`")

    table: FileOrObject | None = Field(
        default=None, description="A CSV, Excel or Parquet file with two columns: the argument, and the value."
    )
    points: Annotated[Any, PlainValidator(_points, json_schema_input_type=list[tuple[float, float]])] | None = Field(
        default=None, description="Pairs of argument and value, in place of `table`."
    )
    between: Literal["linear", "steps"] = Field(
        default="linear", description="Whether points are joined by lines, or each value holds until the next point."
    )

    def _check(self) -> None:
        if (self.table is None) == (self.points is None):
            raise Fault("A curve has either `table` or `points`.")

    @property
    def frame(self) -> pd.DataFrame:
        """The points of a curve that has been read."""
        assert isinstance(self.table, pd.DataFrame)
        return self.table

    def read(self) -> "Curve":
        """The same curve with its points in `table`, as a DataFrame of `x` and `y`."""
        table = self.points if self.table is None else _as_table(read_pairs(self.table))
        return Curve(table=table, between=self.between)
