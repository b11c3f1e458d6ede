"""The runs of a job. A run's seed and parameter values follow from its number alone."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sbmlabm.spec.sweeps import SweepTable, count_points

SEED_BITS = 53  # so that a seed survives as a float, in a row of a table or in JSON
_GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)


def draw_seed() -> int:
    return secrets.randbits(SEED_BITS)


def _scramble(words: np.ndarray) -> np.ndarray:
    """The output function of SplitMix64 (Steele, Lea and Flood, 2014)."""
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))


@dataclass(frozen=True)
class Design:
    """Runs count through the replicates first, then through a table's rows or the lists, the last of them fastest."""

    seed: int
    replicates: int = 1
    fixed: Mapping[str, float] = field(default_factory=dict)
    sweep: Mapping[str, list[float]] = field(default_factory=dict)
    paired: bool = False

    @property
    def size(self) -> int:
        return self.replicates * count_points(self.sweep)

    @cached_property
    def _arrays(self) -> dict[str, np.ndarray]:
        return {name: np.array(values, float) for name, values in self.sweep.items()}

    def _varying(self) -> Mapping[str, np.ndarray]:
        """The values of each name that can differ between runs."""
        return self._arrays

    @property
    def names(self) -> list[str]:
        """Sorted, so that a run is the same whether a value of it was swept or fixed."""
        return sorted([*self.fixed, *self._varying()])

    def seeds(self, runs: np.ndarray) -> np.ndarray:
        """Run 0 has the root seed itself, so that any run can be repeated alone as a run 0."""
        runs = runs % self.replicates if self.paired else runs
        root = np.array([self.seed], np.uint64)
        hashed = _scramble(_scramble(root) + runs.astype(np.uint64) * _GOLDEN_GAMMA) >> np.uint64(64 - SEED_BITS)
        return np.where(runs == 0, root, hashed)

    def swept(self, runs: np.ndarray) -> dict[str, np.ndarray]:
        points = runs // self.replicates
        if not self.sweep or isinstance(self.sweep, SweepTable):
            return {name: values[points] for name, values in self._arrays.items()}
        picks = np.unravel_index(points, [len(values) for values in self.sweep.values()])
        return {name: values[pick] for (name, values), pick in zip(self._arrays.items(), picks, strict=True)}

    def explain(self) -> str:
        """For `check`. Nothing for a job that has no sweep."""
        if not self.sweep:
            return ""
        points = "the rows of a table of" if isinstance(self.sweep, SweepTable) else "every combination of"
        seeds = "A replicate has the same seed at every point." if self.paired else "Every run has a seed of its own."
        return (
            f"The sweep runs through {points} {', '.join(self.sweep)}.\n"
            f"  Points: {count_points(self.sweep):,}. Replicates at each: {self.replicates:,}. {seeds}"
        )

    def values(self, runs: np.ndarray) -> np.ndarray:
        """A row per run and a column per entry of `names`."""
        swept = self.swept(runs)
        table = np.empty((len(runs), len(self.names)))
        for index, name in enumerate(self.names):
            table[:, index] = swept[name] if name in swept else self.fixed[name]
        return table

    def by_signs(self, runs: np.ndarray) -> list[np.ndarray]:
        """Groups of runs whose values have the same signs.

        A plan relies on signs, and a run must get the same plan in a sweep as alone.
        """
        mixed = [name for name, values in self._varying().items() if values.min() < 0 <= values.max()]
        groups = [runs]
        for name in mixed:
            halves = [(group, self.swept(group)[name] < 0) for group in groups]
            groups = [half for group, negative in halves for half in (group[negative], group[~negative])]
        return [group for group in groups if len(group)]
