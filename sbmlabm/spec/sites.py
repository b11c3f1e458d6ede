"""The sites of a space whose tables have been read: their numbers, places, values and edges."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sbmlabm.errors import ModelError, suggestion
from sbmlabm.spec.labels import as_labels, numbers_for, same_kind
from sbmlabm.spec.space import Space
from sbmlabm.spec.values import shown

ROW_HEIGHT = math.sqrt(3) / 2  # of a hexagonal lattice, in spacings


class Sites:
    """A site's index counts from 0. Its number is its label, if that is a whole number. Both rise together."""

    def __init__(self, space: Space) -> None:
        self.kind = space.lattice or ("wells" if space.network is None else "network")
        self.shape, self.spacing, self.periodic = tuple(space.size or ()), space.spacing, space.periodic
        self.directed = bool(space.directed)
        self._network: Any = space.network
        labels = self._labels_of(space)
        self.count = (space.sites or math.prod(self.shape)) if labels is None else len(labels)
        self.values = space.sites.drop(columns="label") if isinstance(space.sites, pd.DataFrame) else pd.DataFrame()
        self.labels: np.ndarray | None = None  # only if some are text
        self.numbers: np.ndarray | None = None  # only if they are not the indexes
        if labels is not None:
            numbers = numbers_for(labels)
            order = np.argsort(numbers)
            self.values = self.values.take(order).reset_index(drop=True) if len(self.values.columns) else pd.DataFrame()
            self.labels = None if labels.dtype.kind == "i" else labels[order]
            self.numbers = None if (numbers.min(), numbers.max()) == (0, self.count - 1) else numbers[order]

    @staticmethod
    def _labels_of(space: Space) -> np.ndarray | None:
        if isinstance(space.sites, pd.DataFrame):
            return space.sites["label"].to_numpy()
        if space.sites is not None or space.network is None:
            return None
        return pd.unique(space.network[["source", "target"]].to_numpy().ravel())

    def number_of(self, indexes: np.ndarray) -> np.ndarray:
        return indexes if self.numbers is None else self.numbers[indexes]

    def name_of(self, index: int) -> str:
        return repr(self.labels[index]) if self.labels is not None else str(self.number_of(np.array(index)))

    def indexes(self, labels: Sequence[Any] | pd.Series, place: str = "Entry") -> np.ndarray:
        """Of the sites with these labels or numbers."""
        cells = labels if isinstance(labels, pd.Series) else pd.Series(labels, range(1, len(labels) + 1), object)
        wanted = as_labels(cells, place)
        if self.labels is not None and wanted.dtype.kind != "i":
            found = pd.Index(self.labels).get_indexer(wanted)
        elif self.numbers is not None or wanted.dtype.kind != "i":
            known, own = same_kind(self.number_of(np.arange(self.count)), wanted)
            found = pd.Index(known).get_indexer(own)
        else:
            found = np.where(wanted < self.count, wanted, -1)
        for row in np.flatnonzero(found < 0)[:1]:
            raise ModelError(f"{place} {cells.index[row]}: {self.no_site(wanted.item(row))}")
        return found

    def numbers_of(self, labels: pd.Series, place: str) -> np.ndarray:
        return self.number_of(self.indexes(labels, place))

    def no_site(self, label: Any) -> str:
        if self.labels is not None:
            return f"there is no site {shown(label)}.{suggestion(str(label), self.labels[:1000])}"
        known = f" They are numbered from 0 to {self.count - 1}." * (self.numbers is None)
        return f"there is no site {shown(label)}.{known}"

    @cached_property
    def edges(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A network's sources and targets as indexes, and its weights. An undirected edge is there once."""
        source, target, weight = (self._network[name] for name in ("source", "target", "weight"))
        return self.indexes(source), self.indexes(target), weight.to_numpy(float)

    def coordinates(self, index: Any, floor: Any) -> dict[str, Any]:
        """Of a lattice's sites, for an array or a formula and the function that rounds it down."""
        nx, ny = (*self.shape, 1)[:2]
        row = floor(index / nx)
        layer = floor(row / ny)
        steps = [index - nx * row, row - ny * layer if self.kind == "cubic" else row, layer]
        if self.kind == "hexagonal":
            steps[:2] = steps[0] + (row / 2 - floor(row / 2)), row * ROW_HEIGHT
        return {axis: self.spacing * x for axis, x in zip("xyz"[: len(self.shape)], steps, strict=False)}

    def value_at(self, number: int, name: str) -> float:
        """A coordinate of the site with this number, or its entry in a column."""
        index = int(number if self.numbers is None else np.searchsorted(self.numbers, number))
        coordinates = self.coordinates(index, math.floor) if self.shape else {}
        return float(coordinates[name] if name in coordinates else self.values[name].iat[index])

    def table(self) -> pd.DataFrame:
        indexes = np.arange(self.count)
        columns = {"site": self.number_of(indexes)} | ({} if self.labels is None else {"label": self.labels})
        return pd.DataFrame(columns | (self.coordinates(indexes, np.floor) if self.shape else {})).join(self.values)

    def edge_table(self) -> pd.DataFrame:
        source, target, weight = self.edges
        return pd.DataFrame({"source": self.number_of(source), "target": self.number_of(target), "weight": weight})
