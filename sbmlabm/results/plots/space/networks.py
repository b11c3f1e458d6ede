"""Places for a network's sites, if the user has given none."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from sbmlabm.results.extras import require

_MOST_FOR_SPRINGS = 499  # beyond it networkx takes seconds
_PIVOTS = 30


def lay_out(count: int, ends: np.ndarray) -> np.ndarray:
    """A row of x and y for each site. `ends` has a row for each edge. The same network always gets the same places."""
    if count > _MOST_FOR_SPRINGS:
        return _scaled_from_pivots(count, ends)
    networkx = require("networkx")
    graph = networkx.empty_graph(count)
    graph.add_edges_from(ends.tolist())
    start = dict(enumerate(_scaled_from_pivots(count, ends))) if count > 2 else None
    return np.array(list(networkx.spring_layout(graph, pos=start, seed=0).values()))


def _scaled_from_pivots(count: int, ends: np.ndarray) -> np.ndarray:
    """Classical scaling of the distances to a few sites (Brandes and Pich's pivot MDS)."""
    random = np.random.default_rng(0)
    links = sparse.csr_matrix((np.ones(len(ends)), (ends[:, 0], ends[:, 1])), (count, count))
    pivots = random.choice(count, min(count, _PIVOTS), replace=False)
    steps = csgraph.shortest_path(links, directed=False, unweighted=True, indices=pivots).T
    squares = np.where(np.isinf(steps), steps[np.isfinite(steps)].max() + 1, steps) ** 2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1, keepdims=True) + squares.mean()
    places = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -2:][:, ::-1]
    places /= np.abs(places).max() or 1
    return places + random.normal(0, 0.3 / np.sqrt(count), places.shape)  # parts those at equal distances from all
