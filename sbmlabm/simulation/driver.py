"""Plans and compiles a model once, and runs it as often as asked."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import BinaryIO

import numpy as np

from sbmlabm.codegen.program import CompiledModel
from sbmlabm.plan.model import Plan
from sbmlabm.plan.survivors import Handover
from sbmlabm.roadrunner_engine import attach_roadrunner
from sbmlabm.sbml import Equations
from sbmlabm.simulation.batches import Batch, Checkpoints, Progress, Sink
from sbmlabm.simulation.continuing import end_outlets
from sbmlabm.simulation.starts import Starts
from sbmlabm.simulation.tables import RUN_COLUMNS, Columns, outlets
from sbmlabm.spec import ModelSpec


class Simulation:
    """`varied` gives every value that each overridden or swept name will take."""

    def __init__(
        self,
        spec: ModelSpec,
        equations: Mapping[str, Equations],
        varied: Mapping[str, Sequence[float]],
        handover: Handover | None = None,
    ):
        self.plan = Plan(spec, equations, varied, handover)
        self.model = CompiledModel(self.plan)
        attach_roadrunner(self.model)
        if self.plan.has_functions:
            from sbmlabm.functions import attach_functions

            attach_functions(self.model)
        self.model.finish()
        self._outlets = [*outlets(self.model), *end_outlets(self.model)]
        self.columns: dict[str, Columns] = {"runs": RUN_COLUMNS} | {x.name: x.columns for x in self._outlets}

    def run(
        self,
        spec: ModelSpec,
        runs: np.ndarray,
        seeds: np.ndarray,
        values: np.ndarray,
        sink: Sink,
        progress: Progress,
        checkpoints: Checkpoints | None = None,
        saved: BinaryIO | None = None,
        starts: Starts | None = None,
        threads: int = 1,
    ) -> None:
        """Rows go to `sink` in chunks, a run's row of "runs" last. A run that fails does not stop the rest.

        `saved` is a checkpoint of the first run, which then goes on from there and gives only the rows after it.
        """
        fixed = [spec.parameters[name] for name in self.plan.parameters[values.shape[1] :]]
        parameters = np.hstack([values, np.broadcast_to(np.array(fixed, float), (len(runs), len(fixed)))])
        timing = {name for rule in spec.interactions.values() for name in rule.parameters_in_times}
        changes = np.diff(parameters[:, [name in timing for name in self.plan.parameters]], axis=0).any(axis=1)
        for first, stop in pairwise([0, *(np.flatnonzero(changes) + 1).tolist(), len(runs)]):
            own, told = slice(first, stop), partial(_progress_after, progress, first)
            if first:
                told(0, spec.run.start, 0)
            batch = Batch(self.model, self._outlets, sink, told, checkpoints, threads)
            batch.make(spec, runs[own], seeds[own], parameters[own], None if first else saved, starts)


def _progress_after(progress: Progress, earlier: int, finished: int, time: float, agents: int) -> None:
    progress(earlier + finished, time, agents)
