"""How large a model is once its submodels are written out, which is known before any library tries that."""

from collections.abc import Sequence
from typing import NamedTuple

from sbmlabm import limits


class Extent(NamedTuple):
    size: int
    submodels: int
    depth: int


def extent_of(own_size: int, parts: Sequence[Extent], size_limit: limits.Limit) -> Extent:
    """The extent of a model with these submodels. Refuses one that is past a limit."""
    whole = Extent(
        size=own_size + sum(part.size for part in parts),
        submodels=sum(1 + part.submodels for part in parts),
        depth=max((1 + part.depth for part in parts), default=0),
    )
    limits.SUBMODEL_DEPTH.check(whole.depth)
    limits.SUBMODELS.check(whole.submodels)
    size_limit.check(whole.size)
    return whole
