"""Checks the times of `at` with every value that a job gives to the parameters in them."""

from collections.abc import Collection, Iterator

import numpy as np

from sbmlabm.batch.job import Job
from sbmlabm.errors import ModelError
from sbmlabm.spec.interactions import Interaction, Repeat


def _scheduled(job: Job, rule: Interaction) -> Iterator[Interaction]:
    design = job.design
    varied = [name for name in design.names if name in rule.parameters_in_times]
    points = np.arange(0, design.size if varied else 1, design.replicates)
    values = design.values(points)[:, [design.names.index(name) for name in varied]]
    for row in dict.fromkeys(map(tuple, values.tolist())):
        yield rule.scheduled(job.spec.parameters | dict(zip(varied, row, strict=True)))


def check_schedules(job: Job, added: Collection[str] = ()) -> None:
    """`added` are the interactions that the source of a continuation did not have."""
    run = job.spec.run
    for name, rule in job.spec.interactions.items():
        with job.spec.blame("interactions", name, "at"):
            for at in (x.at for x in _scheduled(job, rule) if x.at is not None):
                if isinstance(at, Repeat) and run.until is not None:
                    at.within(run.start, run.until)
                last = at.end if isinstance(at, Repeat) else max(map(float, at), default=None)
                if name in added and last is not None and float(last) < run.start:
                    raise ModelError(
                        f"The source ended at time {run.start:g}, after all these times, so {name} would never fire. "
                        "The clock goes on, and does not start again."
                    )
