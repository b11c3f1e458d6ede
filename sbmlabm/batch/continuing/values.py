"""Which parameter values a continuation takes over from its source, and which it changes."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from sbmlabm.plan.survivors import earlier
from sbmlabm.results.manifest import Manifest


class Values:
    """`given` has every value that the call fixes or sweeps, and `defaults` are the model's own."""

    def __init__(
        self,
        source: Manifest,
        runs: pd.DataFrame,
        given: Mapping[str, Sequence[float]],
        defaults: Mapping[str, float],
        settable: Collection[str],
    ) -> None:
        swept = {name: runs[name].to_numpy(float) for name in source.swept}
        own = source.model["parameters"]
        before = {name: np.full(len(runs), value) for name, value in (own | source.parameters).items()} | swept
        # A new value in the model file counts as given again.
        given = {name: [value] for name, value in defaults.items() if own.get(name, value) != value} | dict(given)
        same = [name for name in given if name in before and len({*given[name], *np.unique(before[name])}) == 1]
        self.varied = [name for name in (*source.parameters, *swept) if name in settable]
        self.changed = [name for name in given if name not in same]
        kept = [name for name in self.varied if name not in given]
        self.fixed = {name: source.parameters[name] for name in kept if name not in swept}
        self.by_run = {name: swept[name] for name in kept if name in swept}
        self.by_run |= {earlier(name): before[name] for name in self.changed if name in before}
        # What told the source's runs apart still does, so that they are never pooled.
        self.labels: dict[str, np.ndarray] = {}
        for name, values in swept.items():
            label = name
            while label in given or label in self.labels or (label != name and (label in swept or label in settable)):
                label = f"source_{label}"
            self.labels[label] = values
