"""Functions of agents' sites: as they are written, and as nodes that the engine works out."""

from dataclasses import dataclass

import numpy as np

from sbmlabm.expressions.tree import Expr, Operand, draw, node, num, sym

AGENTS_TAKEN = {"degree": 1, "vacancies": 1, "weight": 2, "distance": 2, "random_neighbour": 1, "random_vacancy": 1}


def written(name: str, agents: list[str]) -> Expr:
    """A `spatial` node. One that draws has a variate as its last argument, which gives it its identity."""
    variate = [draw("uniform")] if name.startswith("random_") else []
    return node("spatial", (*(sym(f"{agent}.site") for agent in agents), *variate), name)


@dataclass(frozen=True, eq=False)
class SiteFunction:
    """The value of a `site` node: a native function of the run, or else an array by site, with its range."""

    name: str
    least: float
    most: float
    values: np.ndarray | None = None

    def __call__(self, *operands: Operand) -> Expr:
        return node("site", tuple(map(num, operands)), self)

    @property
    def typical(self) -> float:
        return self.most if self.most < np.inf else 1.0
