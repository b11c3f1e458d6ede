"""A space's edges and hubs, as the arrays that `scheduler.space` goes through."""

from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from sbmlabm.codegen.module import NativeModule, put
from sbmlabm.native.agent_types import Combine
from sbmlabm.native.memory import NONE
from sbmlabm.native.space import BESIDE_HUB, Edges, Graph, Hubs
from sbmlabm.spec.sites import Sites

_LEAST_HUB_DEGREE, _HUB_DEGREE_IN_MEANS = 32, 8


class EdgeArrays(NamedTuple):
    """Ordered by source, and then by target."""

    first: np.ndarray
    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray

    @classmethod
    def of(cls, count: int, source: np.ndarray, target: np.ndarray, weight: np.ndarray) -> "EdgeArrays":
        order = np.argsort(source * count + target)
        first = np.concatenate([[0], np.cumsum(np.bincount(source, minlength=count))])
        return cls(first, source[order], target[order], weight[order])


def _lattice_steps(sites: Sites, walls: tuple[int, int, int]) -> list[int]:
    """From a site that touches these walls: 1 is the lower and 2 the upper. A hexagon's last is its row's parity."""
    shape = (*sites.shape, 1, 1)[:3]
    moves = [tuple(way * (axis == along) for axis in range(3)) for along in range(len(sites.shape)) for way in (-1, 1)]
    if sites.kind == "hexagonal":
        moves += [(1 if walls[2] else -1, way, 0) for way in (-1, 1)]
    steps = set()
    for move in moves:
        wraps = [way != 0 and bool(wall & (1 if way < 0 else 2)) for way, wall in zip(move, walls, strict=True)]
        if sites.periodic or not any(wraps):
            i, j, k = (way * (1 - length * wrap) for way, length, wrap in zip(move, shape, wraps, strict=True))
            steps.add(i + shape[0] * (j + shape[1] * k))
    return sorted(steps - {0})


def _put_edges(module: NativeModule, edges: Edges, first: np.ndarray, steps: np.ndarray) -> None:
    put(edges, first=module.array(first, int), steps=module.array(steps, int))


def _define_lattice(module: NativeModule, graph: Graph, sites: Sites) -> None:
    nx, ny, nz = (*sites.shape, 1, 1)[:3]
    put(graph, nx=nx, ny=ny, nz=nz, per_row=1 / nx, per_layer=1 / ny, staggered=sites.kind == "hexagonal")
    patterns = [_lattice_steps(sites, (i, j, k)) for k, j, i in product(range(4), repeat=3)]
    for edges in (graph.neighbours, graph.watchers):
        _put_edges(module, edges, np.cumsum([0, *map(len, patterns)]), np.concatenate(patterns))


def define_graph(module: NativeModule, graph: Graph, sites: Sites, is_weighted: bool) -> EdgeArrays | None:
    """Gives a network's edges."""
    put(graph, count=sites.count)
    if sites.numbers is not None:
        put(graph, numbers=module.array(sites.numbers))
    if sites.kind != "network":
        if sites.shape:
            _define_lattice(module, graph, sites)
        return None
    source, target, weight = sites.edges
    if not sites.directed:
        source, target, weight = np.append(source, target), np.append(target, source), np.tile(weight, 2)
    forward = EdgeArrays.of(sites.count, source, target, weight)
    _put_edges(module, graph.neighbours, forward.first, forward.target - forward.source)
    graph.watchers = graph.neighbours
    if sites.directed:
        backward = EdgeArrays.of(sites.count, target, source, weight)
        _put_edges(module, graph.watchers, backward.first, backward.target - backward.source)
    if is_weighted:
        running = pd.Series(forward.weight).groupby(forward.source).cumsum()
        put(graph, weights=module.array(forward.weight), running_weights=module.array(running))
    return forward


def usual_degree(edges: EdgeArrays | None) -> int:
    """The most that a site can have without being a hub."""
    mean = 0 if edges is None else len(edges.source) / (len(edges.first) - 1)
    return max(_LEAST_HUB_DEGREE, int(_HUB_DEGREE_IN_MEANS * mean))


def hub_sites(edges: EdgeArrays) -> np.ndarray:
    degrees = np.maximum(np.diff(edges.first), np.bincount(edges.target, minlength=len(edges.first) - 1))
    return np.flatnonzero(degrees > usual_degree(edges))


def define_hubs(
    module: NativeModule, hubs: Hubs, edges: EdgeArrays, blanks: list[float], combines: list[Combine]
) -> None:
    """Each quantity that is read near has its value at an empty site, and its way of being combined."""
    sites, count, copies = hub_sites(edges), len(edges.first) - 1, 1 + bool((edges.weight != 1).any())
    if not (len(sites) and blanks):
        return
    of_site = np.full(count, NONE)
    of_site[edges.source[np.isin(edges.target, sites)]] = BESIDE_HUB
    of_site[sites] = np.arange(len(sites))
    own = np.flatnonzero(of_site[edges.source] >= 0)
    own = own[np.argsort(edges.target[own], kind="stable")]
    links = np.column_stack([of_site[edges.source[own]], own - edges.first[edges.source[own]]])
    beside = np.concatenate([[0], np.cumsum(np.bincount(edges.target[own], minlength=count))])
    trees = [_blank_tree(edges.weight[edges.first[x] : edges.first[x + 1]], blanks, combines, copies) for x in sites]
    words = [np.concatenate([[0.0], np.repeat(blanks, 2), tree.ravel()]) for tree in trees]
    arrays = {"of_site": of_site, "sites": sites, "beside": beside, "links": links}
    arrays |= {"starts": np.cumsum([0, *map(len, words)]), "leaves": np.array([len(tree) // 2 for tree in trees])}
    put(hubs, **{name: module.array(values, int) for name, values in arrays.items()})
    put(hubs, count=len(sites), blank=module.array(np.concatenate(words)))
    put(hubs, quantities=len(blanks), width=copies * len(combines))


def _blank_tree(weights: np.ndarray, blanks: list[float], combines: list[Combine], copies: int) -> np.ndarray:
    """Only vacancies add up to anything while the sites are empty."""
    leaves = 1 << max(len(weights) - 1, 0).bit_length()
    tree = np.tile(
        [0.0 if x is Combine.SUM else blank for x, blank in zip(combines, blanks, strict=True)], (2 * leaves, copies)
    )
    for column in (i for i, blank in enumerate(blanks) if blank == 1):
        level: np.ndarray = np.arange(leaves) < len(weights)
        while len(level):
            tree[len(level) : 2 * len(level), column] = level
            level = level[: len(level) // 2 * 2].reshape(-1, 2).sum(1)
    return tree
