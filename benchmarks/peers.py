"""sbmlabm beside rebop and beside bare roadrunner loops, on the same work. Needs the `bench` extra."""

import argparse
import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import antimony
import networks
import numpy as np
import pandas as pd
import rebop
import roadrunner
from measure import Finding, Findings, Options, at_most, duration, main, speed_verdicts, timed, timed_run

import sbmlabm

# name: (network, until), for some 50,000 firings in a cell
JUMPS = {
    "dimers": (networks.dimers(), 250),
    "predators": (networks.predators(), 80),
    "toggle": (networks.toggle(), 1000),
    "cascade": (networks.cascade(8), 70),
    "aggregation": (networks.aggregation(20), 50),
    "lattice": (networks.lattice(10), 8),
    "tangle": (networks.tangle(400), 3),
}
# name: (Antimony, until)
ODES = {
    "brusselator": (networks.brusselator().antimony(), 100),
    "3 repressors": (networks.repressors(3), 100),
    "21 repressors": (networks.repressors(21), 100),
    "robertson (stiff)": (networks.robertson().antimony(), 10_000),
    "oregonator (stiff)": (networks.oregonator().antimony(), 300),
    "cascade (stiff)": (networks.cascade(8, binding=1000).antimony(), 100),
    "aggregation": (networks.aggregation(20).antimony(), 100),
    "lattice (stiff)": (networks.lattice(10, hop=100).antimony(), 100),
    "tangle": (networks.tangle(200).antimony(), 100),
}
RTOL, ATOL, CHECKED_CELLS = 1e-6, 1e-12, 3


def sbml_of(text: str) -> str:
    antimony.loadAntimonyString(text)
    return antimony.getSBMLString(antimony.getMainModuleName())


def rebop_seconds(network: networks.Network, until: float) -> float:
    """One long path, so that rebop pays for its call once, in the better of its two layouts."""
    peer, counts = rebop.Gillespie(), {species: int(n) for species, n in network.initial.items()}
    for left, right, constant in network.reactions:
        peer.add_reaction(constant, left, right)

    def seconds(span: float, sparse: bool) -> float:
        return timed(lambda: peer.run(counts, tmax=span, nb_steps=1, rng=1, sparse=sparse))[0]

    return seconds(until, min((False, True), key=lambda sparse: seconds(until / 30, sparse)))


def jumps(options: Options) -> Findings:
    ratios, cells = [], 64
    for name, (network, span) in JUMPS.items():
        until = span * options.scale
        model = sbmlabm.Model(
            parameters={"cells": cells},
            agents={"Cell": {"antimony": network.antimony(molecules=True), "mode": "gillespie"}},
            initial=[{"type": "Cell", "count": "cells"}],
        )
        theirs, (ours, _) = rebop_seconds(network, until * cells), timed_run(model, until=until)
        alone, _ = timed_run(model, until=until * cells, parameters={"cells": 1})
        ratios.append(theirs / ours)
        yield Finding(
            f"{name}, {len(network.reactions)} reactions: {duration(ours)}, rebop {duration(theirs)}, "
            f"{theirs / ours:.1f}x its speed ({theirs / alone:.1f}x as one long path)"
        )
    yield from speed_verdicts(ratios, "rebop", mean=3, least=1)


def instance_of(sbml: str, rtol: float = RTOL, atol: float = ATOL) -> Any:
    instance = roadrunner.RoadRunner(sbml)
    instance.integrator.relative_tolerance, instance.integrator.absolute_tolerance = rtol, atol
    instance.integrator.maximum_num_steps = 10**6
    return instance


def bare_loop(instance: Any, species: str, amounts: np.ndarray, until: float, times: int = 1) -> np.ndarray:
    """The final amounts of cells that differ in one species."""
    rows = []
    for amount in amounts:
        instance.reset()
        instance[species] = amount
        if times == 1 and instance.integrator.getName() == "cvode":
            instance.oneStep(0, until)
        else:
            instance.simulate(0, until, times + 1)
        rows.append(instance.model.getFloatingSpeciesAmounts())
    return np.array(rows)


def population(
    sbml: str, species: str, amounts: np.ndarray, until: float, times: int = 1, **agent: Any
) -> dict[str, Any]:
    """The keys of the model that does the work of `bare_loop`."""
    instance = instance_of(sbml)  # held, since its `model` does not keep it alive
    entries = [f"{name}.amount" for name in instance.model.getFloatingSpeciesIds()]
    return {
        "agents": {"Cell": {"model": sbml, **agent}},
        "initial": [{"type": "Cell", "table": pd.DataFrame({f"{species}.amount": amounts})}],
        "record": {"times": np.linspace(0, until, times + 1)[1:].tolist(), "states": {"Cell": entries}, "final": False},
        "run": {"until": until, "rtol": RTOL, "atol": ATOL},
    }


def ode_models(folder: Path | None) -> Iterator[tuple[str, str, float]]:
    if folder is None:
        return ((name, sbml_of(text), until) for name, (text, until) in ODES.items())
    return ((path.stem, path.read_text(encoding="utf-8"), 100) for path in sorted(folder.glob("*.xml")))


def species_to_vary(instance: Any) -> str:
    for species in instance.model.getFloatingSpeciesIds():
        if instance[species] > 0 and species not in instance.getAssignmentRuleIds():
            return species
    raise RuntimeError("it has no species to vary")


def error(found: np.ndarray, reference: np.ndarray) -> float:
    """The greatest relative error. Species far below the largest are judged against a floor."""
    scale = np.abs(reference) + 1e-6 * np.abs(reference).max() + ATOL
    return max(float(np.max(np.abs(found[: len(reference)] - reference) / scale)), 1e-10)


def race(sbml: str, until: float, options: Options) -> tuple[str, float, float, float]:
    """A description, our speed over roadrunner's, our error and its error."""
    instance = instance_of(sbml)
    species = species_to_vary(instance)
    start = instance[species]
    one_cell, _ = timed(lambda: bare_loop(instance, species, np.array([start]), until))
    cells = max(CHECKED_CELLS, options.scaled(np.clip(0.5 / one_cell, 20, 1000)))
    amounts = start * np.linspace(0.9, 1.1, cells)
    theirs, their_rows = timed(lambda: bare_loop(instance, species, amounts, until))
    reference = bare_loop(instance_of(sbml, 1e-11, 1e-17), species, amounts[:CHECKED_CELLS], until)
    ours, result = timed_run(sbmlabm.Model(**population(sbml, species, amounts, until)))
    our_rows = result.states["Cell"].drop(columns=["run", "time", "agent"]).to_numpy()
    text = f"{reference.shape[1]} species: {duration(ours / cells)} a cell, roadrunner {duration(theirs / cells)}"
    return text, theirs / ours, error(our_rows, reference), error(their_rows, reference)


def odes(options: Options) -> Findings:
    speeds, errors = [], []
    for name, sbml, until in ode_models(options.models):
        try:
            text, speed, ours, theirs = race(sbml, until, options)
        except RuntimeError as fault:
            yield Finding(f"{name} is left out of the bare loop: {str(fault).splitlines()[0]}")
        except sbmlabm.Error as fault:
            yield Finding(f"{name}: {fault}", "runs where roadrunner does", False)
        else:
            speeds.append(speed)
            errors.append(ours / theirs)
            yield Finding(f"{name}, {text}, {speed:.1f}x its speed; errors {ours:.0e} and {theirs:.0e}")
    yield from speed_verdicts(speeds, "roadrunner", mean=8, least=1)
    mean = statistics.geometric_mean(errors)
    yield at_most(1, mean, f"geometric mean: {mean:.2g}x its error")


def engine(options: Options) -> Findings:
    """The triggers count their firings in a trait. The bare loop has none to watch."""
    works = (
        ("deterministic", networks.repressors(3), "P0", 50, "Cell.P1 > 20"),
        ("gillespie", networks.toggle().antimony(molecules=True), "Pa", 100, "Cell.Pb > 40"),
    )
    for mode, text, species, until, condition in works:
        sbml, amounts = sbml_of(text), 1.0 + np.arange(options.scaled(200)) % 20
        instance = instance_of(sbml)
        if mode == "gillespie":
            instance.setIntegrator("gillespie")
            instance.integrator.variable_step_size = False
        for label, times, trigger in (
            ("1 recording time", 1, None),
            ("100 recording times", 100, None),
            ("a `when` on the state", 1, {"when": condition}),
            ("a rate on the state", 1, {"rate": f"0.1 * Cell.{species} / (20 + Cell.{species})"}),
        ):
            keys = population(sbml, species, amounts, until, times, mode=mode, engine="roadrunner", traits={"n": 0})
            counting = {"count": {"rule": "Cell -> Cell", "do": "Cell.n += 1", **trigger}} if trigger else {}
            ours, _ = timed_run(sbmlabm.Model(**keys, interactions=counting))
            theirs, _ = timed(partial(bare_loop, instance, species, amounts, until, times))
            figures = f"{duration(ours)}, bare loop {duration(theirs)}, {ours / theirs:.1f}x its time"
            yield at_most(4 if trigger else 2, ours / theirs, f"{mode}, {label}: {figures}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=Path, metavar="FOLDER", help="SBML files (*.xml) for odes, run to t = 100")
    main(parser, jumps, odes, engine)
