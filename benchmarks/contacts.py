"""Contacts in continuous space: beside the cost of the motion alone, and as the population grows."""

import argparse
from typing import Any

from measure import Finding, Findings, Options, at_most, duration, main, timed_run

import sbmlabm

STILL = {"antimony": "x = 0; y = 0"}
DIFFUSING = {"antimony": "x' = 0; y' = 0; x = 0; y = 0", "noise": {"x": 1, "y": 1}}
CRAWLING = {
    "antimony": "x' = cos(heading); y' = sin(heading); heading' = 0; x = 0; y = 0; heading = 0",
    "noise": {"heading": 1},
    "set": {"heading": "uniform(0, 2 * pi)"},
}
TOUCH = {"touch": {"rule": "A(a) + A(b) -> a + b", "where": "near", "rate": 1, "do": "a.n += 1"}}
SENSE = {"touch": {"rule": "A -> A", "rate": "count(A, near=A)", "do": "A.n += 1"}}
INFECTION = {
    "rule": "Infected(source) + Healthy(cell) -> source + Infected(case)",
    "where": "near",
    "rate": "exp(-distance(source, cell)^2 / 0.98)",
    "do": "case = copy(cell)",
}


def _scattered(agent: dict[str, Any], side: float) -> dict[str, Any]:
    return agent | {"set": agent.get("set", {}) | dict.fromkeys("xy", f"uniform(0, {side})")}


def _in_a_box(agent: dict[str, Any], count: int, interactions: dict[str, Any]) -> sbmlabm.Model:
    """There is one agent in a unit of area, so each has about three within reach."""
    side = count**0.5
    return sbmlabm.Model(
        space={"position": ["x", "y"], "reach": 1, "size": [side, side], "periodic": True},
        agents={"A": _scattered(agent, side) | {"traits": {"n": 0}}},
        interactions=interactions,
        initial=[{"type": "A", "count": count}],
    )


def _epidemic(count: int, interactions: dict[str, Any]) -> sbmlabm.Model:
    """The example of an infection in a plane, with as many foci for each cell."""
    cell = _scattered(DIFFUSING, count**0.5) | {"noise": dict.fromkeys("xy", 0.1**0.5)}
    return sbmlabm.Model(
        space={"position": ["x", "y"], "reach": 3},
        agents={"Healthy": cell, "Infected": cell},
        interactions=interactions,
        initial=[{"type": "Healthy", "count": count}, {"type": "Infected", "count": count // 80}],
    )


def walkers(options: Options) -> Findings:
    """A diffusion that nothing reads takes one step for a whole run, so the tracks are recorded, as in the example."""
    count = options.scaled(10_000)
    cases = {
        "an infection among diffusing cells": (_epidemic(count, {"it": INFECTION}), _epidemic(count, {})),
        "diffusing cells that all touch": (_in_a_box(DIFFUSING, count, TOUCH), _in_a_box(DIFFUSING, count, {})),
        "crawling cells that all touch": (_in_a_box(CRAWLING, count, TOUCH), _in_a_box(CRAWLING, count, {})),
    }
    for name, models in cases.items():
        tracks = {"every": 0.1, "states": {agent_type: ["x", "y"] for agent_type in models[0].spec.agents}}
        meeting, alone = (timed_run(model, until=6, record=tracks)[0] for model in models)
        yield at_most(5, meeting / alone, f"{name}: {duration(meeting)}, and {duration(alone)} for the motion alone")
        meeting, alone = (timed_run(model, until=6)[0] for model in models)
        yield Finding(f"    with no tracks: {duration(meeting)} and {duration(alone)}")


def scaling(options: Options) -> Findings:
    cases = {"still": (STILL, TOUCH), "diffusing": (DIFFUSING, TOUCH), "counting their neighbours": (DIFFUSING, SENSE)}
    for name, (agent, interactions) in cases.items():
        small, large = (
            timed_run(_in_a_box(agent, count, interactions), until=2, replicates=runs)[0] / (count * runs)
            for count, runs in ((1000, 20), (options.scaled(100_000), 1))
        )
        text = f"{name}: an agent takes {duration(small)} among 1,000 and {duration(large)} among 100,000"
        yield at_most(3, large / small, text)


if __name__ == "__main__":
    main(argparse.ArgumentParser(description=__doc__), walkers, scaling)
