"""The edges of a site, on a lattice or a network."""

from sbmlabm.native.basics import exists
from sbmlabm.native.memory import NONE, Floats
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.space import Edges, Graph


@inlined
def _walls(position: int, length: int) -> int:
    return int(position == 0) + 2 * int(position == length - 1)


@inlined
def edges_of(graph: Graph, edges: Edges, site: int) -> tuple[int, int]:
    """The first of a site's edges, and the one after its last."""
    pattern = site
    if graph.nx:
        row = int((site + 0.5) * graph.per_row)
        layer = int((row + 0.5) * graph.per_layer)
        across = row & 1 if graph.staggered else _walls(layer, graph.nz)
        pattern = _walls(site - row * graph.nx, graph.nx) + 4 * _walls(row - layer * graph.ny, graph.ny) + 16 * across
    return edges.first[pattern], edges.first[pattern + 1]


@inlined
def weight_of(graph: Graph, edge: int) -> float:
    return graph.weights[edge] if exists(graph.weights) else 1.0


@native
def edge_between(graph: Graph, site: int, other: int) -> int:
    """NONE unless the other is a neighbour."""
    low, end = edges_of(graph, graph.neighbours, site)
    high = end
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if graph.neighbours.steps[middle] < other - site else (low, middle)
    return low if low < end and graph.neighbours.steps[low] == other - site else NONE


@inlined
def first_at_least(rising: Floats, low: int, high: int, value: float) -> int:
    """From `low` to `high`, which is the answer if none before it is."""
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if rising[middle] < value else (low, middle)
    return low
