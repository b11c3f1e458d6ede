"""What batches cost: the gain from a second core, the overhead of a run, small runs in lanes, and memory."""

import argparse
from functools import partial
from time import perf_counter

import networks
import numpy as np
from measure import (
    MODELS,
    Finding,
    Findings,
    Options,
    at_least,
    at_most,
    main,
    once,
    peak_megabytes,
    simulate,
    timed_run,
)

import sbmlabm


def workers(options: Options) -> Findings:
    model, runs = sbmlabm.load(MODELS / "phage.yaml"), options.scaled(100_000)
    simulate(model)

    def job(count: int) -> float:
        return once(lambda: simulate(model, replicates=runs, workers=count), perf_counter)[0]

    first, one, two = job(2), min(job(1), job(1)), min(job(2), job(2))
    text = f"phage, {runs:,} runs: {one:.2f} s on 1 worker, {two:.2f} s on 2, a gain of {one / two:.2f}"
    yield at_least(1.8, one / two, text)
    yield Finding(f"the first job, in which the second worker starts: {first:.2f} s, a gain of {one / first:.2f}")


def overhead(options: Options) -> Findings:
    """The whole time of a run that has a few firings, which bounds its overhead."""
    model, runs = sbmlabm.load(MODELS / "yule.yaml"), options.scaled(100_000)
    simulate(model)

    def counts(out: object) -> object:
        return simulate(model, replicates=runs, out=out).counts

    for place, out in (("in memory", None), ("to disk and back", options.scratch / "overhead")):
        seconds, _ = once(partial(counts, out), perf_counter)
        each = 1e6 * seconds / runs
        yield at_most(30, each, f"yule, {runs:,} runs {place}: {each:.1f} us a run")


def small_runs(options: Options) -> Findings:
    """Many runs of one cell, beside one run of as many cells, which fills the vector lanes by itself."""
    cells = options.scaled(2000)
    designs = {"replicates": {"replicates": cells}, "a sweep": {"sweep": {"K": np.linspace(1, 2, cells)}}}
    for label, agent in (
        ("6 ODEs", {"antimony": networks.repressors(3), "set": {"P0": "uniform(1, 20) + K"}}),
        ("jumps", {"antimony": "=> P; k\nP => ; P\nP = 50; k = 1", "mode": "gillespie", "set": {"k": "50 + K"}}),
    ):
        keys = {"agents": {"Cell": agent}, "initial": [{"type": "Cell", "count": "n"}], "run": {"until": 100}}
        model = sbmlabm.Model(**keys, parameters={"n": 1, "K": 1})
        together, _ = timed_run(model, parameters={"n": cells})
        for name, design in designs.items():
            ratio = timed_run(model, **design)[0] / together
            yield at_most(2, ratio, f"{label}, {cells:,} runs as {name}: {ratio:.2f}x the time of one run")


def memory(options: Options) -> Findings:
    peaks = {
        runs: peak_megabytes(MODELS / "yule.yaml", replicates=runs, out=str(options.scratch / str(runs)))
        for runs in map(options.scaled, (1000, 10_000, 100_000))
    }
    growth = max(peaks.values()) / min(peaks.values())
    listed = ", ".join(f"{peak:.0f} MB for {runs:,} runs" for runs, peak in peaks.items())
    yield at_most(1.15, growth, f"yule to disk: {listed}, a growth of {growth:.2f}x")


if __name__ == "__main__":
    main(argparse.ArgumentParser(description=__doc__), workers, overhead, small_runs, memory)
