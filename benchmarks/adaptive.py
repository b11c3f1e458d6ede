"""`mode: adaptive` beside exact jumps, COPASI and GillesPy2, in speed and in error. Needs the `bench` extra."""

import argparse
import json
import statistics
import sys
from collections.abc import Sequence
from functools import cache
from itertools import count
from typing import NamedTuple

import networks
import numpy as np
from adaptive_peers import sample_for
from measure import HERE, Finding, Findings, Options, at_least, at_most, duration, main, output_of, simulate
from networks import Network, network

import sbmlabm

SECONDS = 1.5  # for each method on each model
MEAN, VARIANCE, ERRORS = 0.01, 0.03, 3  # what counts as accurate, beyond so many standard errors
PEERS = {"adaptivesa": "COPASI adaptive", "tauleap": "COPASI tau-leaping", "TauHybridCSolver": "GillesPy2 hybrid"}


class Case(NamedTuple):
    network: Network
    until: float
    species: str
    known: tuple[float, float] | None = None  # its mean and variance; else exact jumps are the reference


CASES = {
    "gene": Case(network(["> M > 2", "M > > 1", "M > M P > 5e4", "P > > 0.5"]), 25, "P", (2e5, 2e5 * (1 + 5e4 / 1.5))),
    "dimers": Case(network(["A > > 1", "A A > B > 0.001", "B > A A > 0.5", "B > C > 0.04"], A=1e5), 10, "B"),
    "predators": Case(network(["X > X X > 1", "X Y > Y Y > 1e-4", "Y > > 1"], X=1e4, Y=2e4), 10, "X"),
    "enzyme": Case(network(["E S > C > 0.01", "C > E S > 100", "C > E P > 1"], E=1e3, S=1e4), 10, "P"),
    "stiff pair": Case(network(["> A > 1e3", "A > B > 100", "B > A > 100", "B > > 0.2"]), 10, "B", (3158.7, 3158.7)),
    "toggle": Case(networks.toggle(), 100, "Pa"),
}


@cache
def ours(name: str, mode: str, seconds: float) -> tuple[float, list[float]]:
    case, seeds = CASES[name], count(1)
    cell = {"antimony": case.network.antimony(molecules=True), "mode": mode}
    model = sbmlabm.Model(agents={"Cell": cell}, initial=[{"type": "Cell", "count": "cells"}], parameters={"cells": 1})

    def sample(cells: int) -> list[float]:
        result = simulate(model, until=case.until, parameters={"cells": cells}, seed=next(seeds))
        return list(result.final["Cell"][case.species])

    sample(1)
    return sample_for(seconds, sample)


def moments(counts: Sequence[float]) -> np.ndarray:
    """The mean and the variance, each with its standard error."""
    x = np.array(counts)
    squares = (x - x.mean()) ** 2 * len(x) / max(len(x) - 1, 1)
    return np.array([[y.mean(), y.std() / np.sqrt(len(y)) if len(y) > 20 else np.inf] for y in (x, squares)])


def errors(name: str, counts: Sequence[float], seconds: float) -> tuple[str, bool]:
    """In words, and whether they could be within the limits."""
    known = CASES[name].known
    truth = np.column_stack([known, [0, 0]]) if known else moments(ours(name, "gillespie", seconds)[1])
    found = moments(counts)
    off, unsure = found[:, 0] / truth[:, 0] - 1, np.hypot(found[:, 1], truth[:, 1]) / truth[:, 0]
    words = f"mean {off[0]:+.2%} +- {unsure[0]:.2%}, variance {off[1]:+.1%} +- {unsure[1]:.1%} in {len(counts)} cells"
    return words, bool((abs(off) <= np.array([MEAN, VARIANCE]) + ERRORS * unsure).all())


def exact(options: Options) -> Findings:
    seconds = SECONDS * options.scale
    for name in CASES:
        (time, counts), (exact_time, _) = ours(name, "adaptive", seconds), ours(name, "gillespie", seconds)
        yield at_most(
            1.5, time / exact_time, f"{name}: {duration(time)} a cell, {time / exact_time:.2g} of exact jumps"
        )
        words, is_accurate = errors(name, counts, seconds)
        yield Finding(f"{name}: {words}", f"{MEAN:.0%} and {VARIANCE:.0%}", is_accurate)


def peers(options: Options) -> Findings:
    seconds, ratios = SECONDS * options.scale, []
    for name, case in CASES.items():
        time, accurate = ours(name, "adaptive", seconds)[0], []
        for method, title in PEERS.items():
            work = json.dumps([method, seconds, *case.network, case.until, case.species])
            peer_time, counts = json.loads(output_of(options.python, HERE / "adaptive_peers.py", work).splitlines()[-1])
            words, is_accurate = errors(name, counts, seconds)
            accurate += [peer_time / time] * is_accurate
            yield Finding(
                f"{name}, {title}: {peer_time / time:.3g}x our time; {words}{'' if is_accurate else ': too far'}"
            )
        ratios += sorted(accurate)[:1]
    mean = statistics.geometric_mean(ratios)
    yield at_least(5, mean, f"geometric mean: {mean:.1f}x the speed of the fastest that is as accurate")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable, help="the Python that has copasi-basico and GillesPy2")
    main(parser, exact, peers)
