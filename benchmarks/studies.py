"""The five case studies beside C programs that are each written for one of them. Needs `cc`.

One run's size is a matter of luck, so times are compared for equal work: per final cell, run or unit of simulated time.
"""

import argparse
import math
from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import NamedTuple

from measure import (
    EXAMPLES,
    HERE,
    INSTANT,
    MODELS,
    Findings,
    Options,
    at_least,
    at_most,
    main,
    once,
    output_of,
    run_command,
    simulate,
    timed,
    timed_run,
)

import sbmlabm


class Outcome(NamedTuple):
    """What the C programs print."""

    work: float
    mean: float


def colony(result: sbmlabm.Result) -> Outcome:
    return Outcome(len(result.final["Cell"]), result.final["Cell"]["P"].mean())


def turbidostat(result: sbmlabm.Result) -> Outcome:
    return Outcome(result.runs["end_time"].sum(), result.final["Cell"]["x"].mean())


def lyses(result: sbmlabm.Result) -> Outcome:
    return Outcome(len(result.runs), result.events["lysis"]["Cell.Q"].mean())


def epidemic(result: sbmlabm.Result) -> Outcome:
    return Outcome(result.runs["end_time"].sum(), result.counts.groupby("run")["R"].last().mean())


class Study(NamedTuple):
    name: str
    replicates: int
    until: float
    size: int = 0


def beside_c(
    study: Study, seconds: float, ours: Outcome, options: Options, limit: float = 2, label: str = ""
) -> Findings:
    program = options.scratch / study.name
    output_of("cc", "-O2", "-o", program, HERE / "c" / f"{study.name}.c", "-lm")
    c_seconds, printed = timed(lambda: output_of(program, study.replicates, study.until, study.size, 1))
    theirs = Outcome(*map(float, printed.split()))
    c_seconds *= ours.work / theirs.work
    label += f"{study.replicates:,} x t = {study.until:.4g}" + f", n = {study.size:,}" * bool(study.size)
    text = f"{label}: {seconds:.2f} s, C {c_seconds:.3f} s, {seconds / c_seconds:.1f}x its time"
    yield at_most(limit, seconds / c_seconds, f"{text} (means {ours.mean:.4g} and {theirs.mean:.4g})")


def compare(study: Study, outcome: Callable[[sbmlabm.Result], Outcome], options: Options) -> Findings:
    model, parameters = sbmlabm.load(MODELS / f"{study.name}.yaml"), {"n": study.size} if study.size else {}
    seconds, result = timed_run(model, until=study.until, replicates=study.replicates, parameters=parameters)
    return beside_c(study, seconds, outcome(result), options)


def grown(name: str, options: Options) -> Study:
    return Study(name, 1, 13 + math.log(options.scale))


def gene_expression(options: Options) -> Findings:
    return compare(grown("gene_expression", options), colony, options)


def multistage(options: Options) -> Findings:
    return compare(grown("multistage", options), colony, options)


def quorum(options: Options) -> Findings:
    yield from compare(Study("quorum", 3, options.scaled(2000), 20), turbidostat, options)
    yield from compare(Study("quorum", 1, 20, options.scaled(10_000)), turbidostat, options)


def phage(options: Options) -> Findings:
    return compare(Study("phage", options.scaled(5000), 20), lyses, options)


def sir(options: Options) -> Findings:
    yield from compare(Study("sir", options.scaled(500), 100, 1500), epidemic, options)
    yield from compare(Study("sir", 1, 100, options.scaled(1_000_000)), epidemic, options)


def threads(options: Options) -> Findings:
    """One large colony on two cores, in wall time."""
    model, until = sbmlabm.load(MODELS / "gene_expression.yaml"), 15 + math.log(options.scale)
    model.check()
    tries = [
        once(lambda n=n: simulate(model, until=until, workers=n).final["Cell"], perf_counter)  # type: ignore[misc]
        for n in (1, 2, 1, 2)
    ]
    one, two = (min(seconds for seconds, _ in tries[first::2]) for first in (0, 1))
    assert tries[0][1].equals(tries[1][1]), "the table depends on the number of workers"
    yield at_least(
        1.6, one / two, f"{len(tries[0][1]):,} cells: {one:.2f} s, on two cores {two:.2f} s, {one / two:.2f}x"
    )


def command(options: Options) -> Findings:
    """`sbmlabm run` with its files written, less the time of a run in which nothing happens."""
    study, out = grown("gene_expression", options), options.scratch / "result"
    path = EXAMPLES / "gene_expression" / "gene_expression.yaml"
    run_command(path, out, "--until", INSTANT)
    start_up, whole = (timed(partial(run_command, path, out, "--until", t))[0] for t in (INSTANT, study.until))
    return beside_c(study, whole - start_up, colony(sbmlabm.open(out)), options, 10, "sbmlabm run, gene_expression, ")


if __name__ == "__main__":
    parts = gene_expression, multistage, quorum, phage, sir, threads, command
    main(argparse.ArgumentParser(description=__doc__), *parts)
