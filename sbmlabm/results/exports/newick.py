"""Lineage trees as Newick text."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sbmlabm.results.lineage.forest import Forest
from sbmlabm.results.lineage.genealogy import Genealogy, Pieces


def _turns(times: np.ndarray, firings: np.ndarray) -> np.ndarray:
    """Numbers that put births in order. A clone's has no firing, and comes after all those at its time."""
    firings = np.where(firings < 0, firings.max(initial=0) + 1, firings)
    order, turns = np.lexsort((firings, times)), np.zeros(len(times), int)
    turns[order[1:]] = np.cumsum((np.diff(times[order]) != 0) | (np.diff(firings[order]) != 0))
    return turns


def _branches(genealogy: Genealogy) -> tuple[Pieces, Forest]:
    """A branch ends at each birth, so the life of a mother that lives on has several."""
    children = np.flatnonzero(genealogy.parent >= 0)
    mothers, times = genealogy.parent[children], genealogy.born[children]
    turns = _turns(times, genealogy.birth_firing[children])
    births = pd.DataFrame({"row": mothers, "firing": turns, "time": times})
    pieces = Pieces(genealogy, births[~genealogy.succeeds_parent[children]])
    parent = np.where(pieces.is_first, -1, np.arange(len(pieces)) - 1)
    parent[pieces.first[children]] = pieces.before(mothers, turns)
    return pieces, Forest(parent)


def _joined(*parts: object) -> pa.Array:
    """Row by row, from texts and arrays."""
    texts = [pa.scalar(part) if isinstance(part, str) else pa.array(part) for part in (*parts, "")]
    return pc.binary_join_element_wise(*(text.cast(pa.large_string()) for text in texts))


def newick(genealogy: Genealogy) -> str:
    """A line for each founder. An agent's last branch has its label, 'Type_id', and lengths are times."""
    if not len(genealogy):
        return ""
    pieces, forest = _branches(genealogy)
    agents = genealogy.agents.take(pieces.row)
    labels = _joined("'", agents["type"], "_", agents["agent"], "'")  # unquoted, `_` would mean a space
    # Each branch has two places in a walk around the tree: on entering it, and on leaving it.
    enter = 2 * forest.preorder - forest.path_sums((forest.parent >= 0).astype(int))
    leave = enter + 2 * forest.sizes - 1
    inner, has_next = forest.sizes > 1, leave + 1 != leave[forest.parent]
    closings = _joined(
        pc.if_else(inner, ")", ""),
        pc.if_else(pieces.is_last, labels, ""),
        ":",
        pieces.end - pieces.start,
        pc.if_else(forest.parent < 0, ";\n", pc.if_else(has_next, ",", "")),
    )
    tokens = pa.concat_arrays([_joined(pc.if_else(inner, "(", "")), closings])
    return "".join(tokens.take(np.argsort(np.concatenate([enter, leave]))).to_pylist())
