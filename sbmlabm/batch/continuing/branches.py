"""The runs of a continuation: the whole design, once for each run of the source."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from sbmlabm.batch.design import Design


@dataclass(frozen=True)
class Branches(Design):
    """Runs count through the replicates and the sweep, and then through the source's runs."""

    inherited: Mapping[str, np.ndarray] = field(default_factory=dict)  # parameters, by source run
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)  # for the table of runs, likewise
    changed: Sequence[str] = ()

    @property
    def size(self) -> int:
        return super().size * len(self.columns["source_run"])

    def _varying(self) -> Mapping[str, np.ndarray]:
        return {**super()._varying(), **self.inherited}

    def sources(self, runs: np.ndarray) -> np.ndarray:
        """The place of each run's source among those that are continued."""
        return runs // super().size

    def seeds(self, runs: np.ndarray) -> np.ndarray:
        """Paired runs have one seed only if they have one source."""
        return Design(self.seed).seeds(
            self.sources(runs) * self.replicates + runs % self.replicates if self.paired else runs
        )

    def explain(self) -> str:
        first, last = self.columns["start_time"].min(), self.columns["start_time"].max()
        ended = f"at time {first:g}" if first == last else f"between times {first:g} and {last:g}"
        lines = [
            f"The job continues the runs of a source, which ended {ended}. `initial` acts only on added types.",
            f"  Source runs: {len(self.columns['source_run']):,}. Futures of each: {super().size:,}. "
            f"Changed from then on: {', '.join(self.changed) or 'no parameter'}.",
            super().explain(),
        ]
        return "\n".join(filter(None, lines))

    def swept(self, runs: np.ndarray) -> dict[str, np.ndarray]:
        by_source = {name: values[self.sources(runs)] for name, values in {**self.columns, **self.inherited}.items()}
        return by_source | super().swept(runs % super().size)
