"""Checks the times of `at` with every value that a job gives to the parameters in them."""

from collections.abc import Collection, Iterator

import numpy as np

from sbmlabm.batch.job import Job
from sbmlabm.errors import ModelError
from sbmlabm.spec.interactions import Interaction, Repeat


def _scheduled(job: Job, rule: Interaction, is_new: bool) -> Iterator[tuple[Interaction, float]]:
    """Each with the time that it has to last until: if it is new, the latest start of a run that has it."""
    design = job.design
    varied = [name for name in design.names if name in rule.parameters_in_times]
    points = np.arange(0, design.size if varied or is_new else 1, design.replicates)
    values = design.values(points)[:, [design.names.index(name) for name in varied]]
    starts = design.swept(points)["start_time"] if is_new else np.full(len(points), -np.inf)
    order = np.argsort(starts, kind="stable")
    for row, start in dict(zip(map(tuple, values[order].tolist()), starts[order], strict=True)).items():
        yield rule.scheduled(job.spec.parameters | dict(zip(varied, row, strict=True))), start


def check_schedules(job: Job, new: Collection[str] = ()) -> None:
    """`new` are the interactions that a continuation gives other times than they had in its source."""
    run = job.spec.run
    for name, rule in job.spec.interactions.items():
        with job.spec.blame("interactions", name, "at"):
            for at, start in ((x.at, t) for x, t in _scheduled(job, rule, name in new) if x.at is not None):
                if isinstance(at, Repeat) and run.until is not None:
                    at.within(run.start, run.until)
                last = at.end if isinstance(at, Repeat) else max(map(float, at), default=None)
                if last is not None and float(last) < start:
                    raise ModelError(
                        f"A run of the source ended at time {start:g}, after all these times, so {name} would never "
                        "fire in it. The clock goes on, and does not start again."
                    )
