"""Sums over trees by pointer doubling: log(depth) passes over whole arrays, however deep or wide the trees are."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np


class Forest:
    """Nodes 0, 1, ..., each with a parent or -1. Siblings come in the order of `rank`, and then of their numbers."""

    def __init__(self, parent: np.ndarray, rank: np.ndarray | None = None) -> None:
        self.parent = parent
        self._rank = rank

    def _doublings(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The nodes that have an ancestor 1, 2, 4, ... steps up, and those ancestors."""
        above = self.parent.copy()
        nodes = np.flatnonzero(above >= 0)
        while len(nodes):
            ancestors = above[nodes]
            yield nodes, ancestors
            above[nodes] = above[ancestors]
            nodes = nodes[above[nodes] >= 0]

    def path_sums(self, values: np.ndarray) -> np.ndarray:
        """The sum over each node and its ancestors."""
        sums = values.copy()
        for nodes, ancestors in self._doublings():
            sums[nodes] += sums[ancestors]
        return sums

    def subtree_sums(self, values: np.ndarray) -> np.ndarray:
        """The sum over each node and its descendants."""
        sums = values.copy()
        for nodes, ancestors in self._doublings():
            np.add.at(sums, ancestors, sums[nodes])
        return sums

    @cached_property
    def _by_parent(self) -> np.ndarray:
        return np.lexsort((self.parent,) if self._rank is None else (self._rank, self.parent))

    def starts(self, own: np.ndarray, spans: np.ndarray) -> np.ndarray:
        """Where each subtree starts on a line on which a node takes the room `own`, followed by its children's."""
        order = self._by_parent
        parents = self.parent[order]
        before = np.cumsum(spans[order]) - spans[order]
        offsets = np.empty_like(before)
        offsets[order] = before - before[np.searchsorted(parents, parents)] + np.where(parents >= 0, own[parents], 0)
        return self.path_sums(offsets)

    @cached_property
    def sizes(self) -> np.ndarray:
        return self.subtree_sums(np.ones_like(self.parent))

    @cached_property
    def preorder(self) -> np.ndarray:
        """Each node's place in a depth-first walk."""
        return self.starts(np.ones_like(self.parent), self.sizes)

    def ancestors(self, node: int) -> np.ndarray:
        """From the root down to the parent."""
        place = self.preorder[node]
        found = np.flatnonzero((self.preorder < place) & (place < self.preorder + self.sizes))
        return found[np.argsort(self.preorder[found])]

    def descendants(self, node: int) -> np.ndarray:
        place = self.preorder[node]
        return np.flatnonzero((place < self.preorder) & (self.preorder < place + self.sizes[node]))
