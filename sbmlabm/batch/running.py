"""Runs a job to its end, and keeps the finished runs whatever stops it."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

from sbmlabm.batch import cluster
from sbmlabm.batch.cores import Cores, default_workers
from sbmlabm.batch.dispatch import Backend, Dispatcher
from sbmlabm.batch.job import Job, Simulations
from sbmlabm.batch.outputs import InMemory, Output, in_folder
from sbmlabm.batch.progress import Meter
from sbmlabm.batch.request import with_tables
from sbmlabm.errors import Error, ModelError, SimulationError
from sbmlabm.results import Result
from sbmlabm.results.manifest import Manifest
from sbmlabm.results.selection import counted
from sbmlabm.results.weights import warn_of_lost_samples


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a job. `result` holds the runs that had finished."""

    result: Result


@dataclass(frozen=True)
class Options:
    """How a job is run. None of this affects its tables."""

    workers: int | None
    executor: Any
    scheduler: str | None
    out: Path | None
    resume: bool
    overwrite: bool
    progress: bool

    def __post_init__(self) -> None:
        if self.workers is not None and not (isinstance(self.workers, Integral) and self.workers >= 1):
            raise Error(
                f"`workers` must be a whole number from 1 up, but is {self.workers!r}. By default all cores work."
            )
        if self.executor is not None and self.scheduler is not None:
            raise Error("Give `executor` or `scheduler`, not both.")
        if self.resume and self.overwrite:
            raise Error("Give `resume` or `overwrite`, not both.")
        if (self.resume or self.overwrite) and self.out is None:
            raise Error("`resume` and `overwrite` need `out`, the folder of the result.")


def run_job(
    job: Job, manifest: Manifest, simulations: Simulations, options: Options, rescue: Callable[[Result], None]
) -> Result:
    """`rescue` is given the finished runs if the job raises, whatever the cause."""
    start, until = job.spec.run.start, job.spec.run.until
    if until is None:
        raise ModelError(
            f"{job.spec.where('run')}: the end of the run is missing. Give `until` there, or as an option."
        )
    manifest = with_tables(manifest, simulations.get(job).columns)
    with ExitStack() as stack:
        backend = _backend(job, options, stack)
        output: Output = InMemory(manifest, job)
        if options.out is not None:
            output = stack.enter_context(in_folder(manifest, job, options.out, options.resume, options.overwrite))
        try:
            with Meter(options.progress, job.design.size, output.finished, start, until) as meter:
                Dispatcher(job, simulations, backend, output, meter).run()
        except BaseException as error:
            rescue(result := Result(output.tables(), output.manifest))
            if isinstance(error, KeyboardInterrupt):
                raise _stopped(Interrupted, "Interrupted", result, output, options.out) from None
            if isinstance(error, SimulationError):
                error.result = result
            elif isinstance(error, backend.failures):
                cause = f"The job stopped ({type(error).__name__}: {error})"
                raise _stopped(SimulationError, cause, result, output, options.out) from error
            raise
        output.finish()
    result = Result(output.tables(), output.manifest)
    if output.failed:
        rescue(result)
        raise _failure(result, output, options.out)
    warn_of_lost_samples(result)
    return result


def _backend(job: Job, options: Options, stack: ExitStack) -> Backend:
    if options.scheduler is not None:
        return cluster.backend_of(job, stack.enter_context(cluster.connected(options.scheduler)), options.workers)
    if options.executor is not None:
        return cluster.backend_of(job, options.executor, options.workers)
    return Cores(job, options.workers or default_workers())


def _stopped(
    error_class: type[Interrupted | SimulationError], cause: str, result: Result, output: Output, out: Path | None
) -> BaseException:
    message = f"{cause}. {len(result.runs):,} of {output.manifest.runs_planned:,} runs are"
    if out is None or output.disk is None:
        error = error_class(f"{message} in model.partial_result.")
    else:
        saved = len(output.disk.checkpoints.runs())
        going_on = f" It takes up {counted(saved, 'more run')} in mid-course." if saved else ""
        error = error_class(f"{message} {_place(output, out)}. Complete the job with --resume (resume=True).{going_on}")
    error.result = result
    return error


def _place(output: Output, out: Path) -> str:
    return f"in {out}" if output.folder == out else f"in {output.folder}, and {out} still holds the earlier result"


def _failure(result: Result, output: Output, out: Path | None) -> SimulationError:
    message, planned = result.failed["error"].iloc[0], result.manifest.runs_planned
    if len(result.runs) < planned:
        message += f"\nThe first runs all failed, so {planned - len(result.runs):,} of {planned:,} were not made."
    elif planned > 1:
        message += f"\n{len(result.failed):,} of {planned:,} runs failed. The table of runs has their seeds and causes."
    error = SimulationError(message if out is None else f"{message}\nWhat was recorded is {_place(output, out)}.")
    error.result = result
    return error
