"""The points of a sweep: every combination of some lists, or the rows of a table."""

import itertools
import math
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any

import pandas as pd
from pydantic import WrapValidator

from sbmlabm import limits
from sbmlabm.spec.faults import Fault, at_path
from sbmlabm.spec.tables import read_table
from sbmlabm.spec.values import Id, SweptValues, numbers


class SweepTable(dict[str, list[float]]):
    """The columns of a sweep that has a row for each point."""

    def __or__(self, lists: Any) -> Any:
        """Each row with every combination of more values. A name that the table has too leaves it."""
        kept = without(self, lists)
        if not kept:
            return dict(lists)
        added = {name: numbers(limits.SWEEP_POINTS, values) for name, values in lists.items()}
        limits.SWEEP_POINTS.check(count_points(kept) * count_points(added))
        rows = [row + more for row in zip(*kept.values(), strict=True) for more in itertools.product(*added.values())]
        return SweepTable({name: [row[place] for row in rows] for place, name in enumerate([*kept, *added])})


def without(sweep: dict[str, list[float]], names: Iterable[str]) -> dict[str, list[float]]:
    kept = {name: values for name, values in sweep.items() if name not in names}
    return type(sweep)(kept) if kept else {}


def count_points(sweep: Mapping[str, list[float]]) -> int:
    sizes = [len(values) for values in sweep.values()]
    return sizes[0] if isinstance(sweep, SweepTable) else math.prod(sizes)


def _lists_or_table(sweep: Any, validate_lists: Callable[[Any], Any]) -> Any:
    if isinstance(sweep, SweepTable):
        return sweep
    if not isinstance(sweep, str | os.PathLike | pd.DataFrame):
        return validate_lists(sweep)
    if isinstance(sweep, str) and not sweep.strip():
        raise Fault("Expected lists of values by name, or the path of a table, found empty text.")
    with at_path():
        columns = read_table(sweep if isinstance(sweep, pd.DataFrame) else os.path.expanduser(sweep))
        limits.SWEEP_POINTS.check(max(map(len, columns.values())))
    return SweepTable({name: column.tolist() for name, column in columns.items()})


_Lists = dict[Id, SweptValues]
Sweep = Annotated[_Lists, WrapValidator(_lists_or_table, json_schema_input_type=_Lists | str)]
