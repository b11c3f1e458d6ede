"""The states from which continued runs start, as arrays that native code reads."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np


class Rows(NamedTuple):
    """Those of source i are `values[offsets[i] : offsets[i + 1]]`."""

    values: np.ndarray
    offsets: np.ndarray

    def of(self, first: int, stop: int) -> "Rows":
        offsets = self.offsets[first : stop + 1]
        return Rows(self.values[offsets[0] : offsets[-1]], offsets - offsets[0])


@dataclass(frozen=True)
class Starts:
    part: int  # how many came before it; the same seed gives each part other numbers
    branches: int  # run r starts from source r // branches
    heads: np.ndarray  # by source: the time, the next id, the number of firings and the weight
    rules: np.ndarray  # by source and interaction: its firings, and the time up to which its `at` is dealt with
    agents: Mapping[str, Rows]  # by type: the id, the number of pending events, and the columns of the plan's survivors
    pending: Mapping[str, Rows]  # by type, in the agents' order: the time, the event and its values
    waiting: Rows  # what is left of a round of an `at`: the interaction, then each input's id and place in its type
    history: Rows  # the entries that `delay()` reads
    first: int = 0  # the source that the arrays begin with

    def for_runs(self, runs: np.ndarray) -> "Starts":
        """Only what these runs need, which are in rising order."""
        first, stop = int(runs[0]) // self.branches - self.first, int(runs[-1]) // self.branches - self.first + 1
        return replace(
            self,
            heads=self.heads[first:stop],
            rules=self.rules[first:stop],
            agents={name: rows.of(first, stop) for name, rows in self.agents.items()},
            pending={name: rows.of(first, stop) for name, rows in self.pending.items()},
            waiting=self.waiting.of(first, stop),
            history=self.history.of(first, stop),
            first=self.first + first,
        )

    def arrays(self) -> list[np.ndarray]:
        tables = [*self.agents.values(), *self.pending.values(), self.waiting, self.history]
        return [self.heads, self.rules, *(array for rows in tables for array in rows)]
