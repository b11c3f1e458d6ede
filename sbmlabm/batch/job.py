"""A job: a model, the runs to make of it, and the compiled simulations that make them."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from sbmlabm.batch.design import Design
from sbmlabm.compiling import compiling

if TYPE_CHECKING:
    import pandas as pd

    from sbmlabm.plan.survivors import Handover
    from sbmlabm.sbml.equations import Equations
    from sbmlabm.simulation import Simulation
    from sbmlabm.simulation.starts import Starts
    from sbmlabm.spec import ModelSpec

KEPT_SIMULATIONS = 16


@dataclass(frozen=True)
class Job:
    spec: ModelSpec
    equations: Mapping[str, Equations]
    design: Design
    plan_key: str  # equal for jobs that one plan serves, if they vary the same names
    calls_python: bool
    handover: Handover | None = None  # this and the rest are for a job that continues another
    starts: Starts | None = None
    source_tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)


class Simulations(threading.local):
    """The simulations last used. Each thread has its own, since a simulation has working memory."""

    def __init__(self) -> None:
        self._kept: OrderedDict[tuple, Simulation] = OrderedDict()

    def get(self, job: Job, run: int = 0) -> Simulation:
        """The simulation for `run`, and for every other run whose values have the same signs."""
        from sbmlabm.simulation import Simulation

        values = dict(zip(job.design.names, job.design.values(np.array([run]))[0].tolist(), strict=True))
        key = (job.plan_key, *((name, value < 0) for name, value in values.items()))
        if key not in self._kept:
            varied = {name: [value] for name, value in values.items()}
            with compiling():
                self._kept[key] = Simulation(job.spec, job.equations, varied, job.handover)
            if len(self._kept) > KEPT_SIMULATIONS:
                self._kept.popitem(last=False)
        self._kept.move_to_end(key)
        return self._kept[key]
