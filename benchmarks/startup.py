"""The waits before a first result. These are times on the wall clock, as users feel them."""

import argparse
import json
import shutil
import tempfile
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any
from unittest.mock import patch

import networks
import roadrunner
from measure import (
    EXAMPLES,
    MODELS,
    Finding,
    Findings,
    Options,
    at_most,
    command_line,
    main,
    once,
    peak_megabytes,
    run_command,
    simulate,
)

import sbmlabm
from sbmlabm import cache

CELL_MODELS = {
    "stiff, 3 species": (networks.robertson().antimony(), "deterministic"),
    "stiff, 34 species": (networks.cascade(8, binding=1000).antimony(), "deterministic"),
    "16 jumps": (networks.toggle().antimony(molecules=True), "gillespie"),
    "48 jumps": (networks.cascade(8).antimony(molecules=True), "gillespie"),
    "langevin": (networks.dimers().antimony(), "langevin"),
}
MODES = ("gillespie", "adaptive", "langevin", "deterministic")


def dividing(folder: Path, name: str, text: str, mode: str, cells: int = 10) -> Path:
    """The cell model is Antimony or SBML."""
    path, cell_model = folder / f"{name}.yaml", folder / f"{name}.txt"
    cell_model.write_text(text)
    division = {"rule": "Cell(m) -> Cell(a) + Cell(b)", "rate": 0.2, "do": "a, b = split(m, 0.5, species='amounts')"}
    keys = {"agents": {"Cell": {"model": cell_model.name, "mode": mode}}, "interactions": {"division": division}}
    path.write_text(json.dumps(keys | {"initial": [{"type": "Cell", "count": cells}], "run": {"until": 1}}))
    return path


def without_kept_models(options: Options) -> Any:
    """A context in which the cache holds only the engine."""
    folder = tempfile.mkdtemp(dir=options.scratch)
    for engine in cache.folder().glob("engine-*.o"):
        shutil.copy(engine, folder)
    return patch.dict("os.environ", SBMLABM_CACHE=folder)


def first_result(path: Path) -> object:
    return simulate(sbmlabm.load(path), until=1, replicates=1, sweep={}).counts


def new_model(options: Options) -> Findings:
    """From `load` to the result of a short run. Another model has gone first, and imported everything."""
    simulate(sbmlabm.load(dividing(options.scratch, "first", networks.brusselator().antimony(), "deterministic")))
    paths = [MODELS / f"{name}.yaml" for name in ("gene_expression", "multistage", "quorum", "phage", "sir", "medium")]
    paths += [EXAMPLES / name / f"{name}.yaml" for name in ("repressilator", "cell_cycle")]
    paths += [dividing(options.scratch, name, *cell) for name, cell in CELL_MODELS.items()]
    for path in paths:
        with without_kept_models(options):
            seconds, _ = once(partial(first_result, path), perf_counter)
        yield at_most(0.5, seconds, f"{path.stem}: {seconds:.2f} s")


def large_models(options: Options) -> Findings:
    """From the file to a first result, in CPU time, beside roadrunner's loading and simulating."""
    works = {
        "cascade": (networks.cascade(50, binding=1000), "deterministic"),
        "lattice": (networks.lattice(15, hop=100), "deterministic"),
        "receptor": (networks.receptor(5), "deterministic"),
        "tangle": (networks.tangle(400), "gillespie"),
        "ring": (networks.ring(1500), "gillespie"),
    }
    first_result(dividing(options.scratch, "first", networks.robertson().sbml(), "deterministic"))
    for name, (network, mode) in works.items():
        path = dividing(options.scratch, name, network.sbml(), mode, cells=1)
        theirs, _ = once(lambda path=path: roadrunner.RoadRunner(str(path.with_suffix(".txt"))).simulate(0, 1, 2))
        with without_kept_models(options):
            ours, _ = once(partial(first_result, path))
        figures = f"{ours:.2f} s, roadrunner {theirs:.2f} s, {ours / theirs:.1f}x its time"
        yield at_most(2, ours / theirs, f"{name}, {len(network.initial)} species, {mode}: {figures}")


def large_networks(options: Options) -> Findings:
    """Whole processes. In a rule-based network, a few species take part in most reactions."""
    for name, network in (("receptor", networks.receptor(6)), ("ring", networks.ring(2000))):
        yield Finding(f"{name}, {len(network.initial):,} species and {len(network.reactions):,} reactions")
        for mode in MODES:
            path = dividing(options.scratch, name, network.sbml(), mode, cells=1)
            with without_kept_models(options):
                seconds, megabytes = once(partial(peak_megabytes, path), perf_counter)
            is_met = seconds <= 15 and megabytes <= 1000
            yield Finding(f"  {mode}: {seconds:.1f} s, {megabytes:.0f} MB", "at most 15 s and 1,000 MB", is_met)
        with without_kept_models(options):
            path = dividing(options.scratch, name, network.sbml(), "gillespie")
            seconds, _ = once(partial(command_line, "check", path), perf_counter)
        yield at_most(15, seconds, f"  sbmlabm check: {seconds:.1f} s")


def command(options: Options) -> Findings:
    """The whole process. The first of the three tries warms the caches."""
    path, out = EXAMPLES / "gene_expression" / "gene_expression.yaml", options.scratch / "result"
    for engine, limit in (("compiled", 0.7), ("roadrunner", 2)):
        words = ("--until", 4, "--engine", engine)
        seconds = min(once(partial(run_command, path, out, *words), perf_counter)[0] for _ in range(3))
        yield at_most(limit, seconds, f"sbmlabm run, gene_expression to t = 4, {engine}: {seconds:.2f} s")


def second_command(options: Options) -> Findings:
    """A large model, whose translation and compiled code the first command leaves in the cache."""
    network, out = networks.receptor(5), options.scratch / "result"
    for language, text in (("Antimony", network.antimony()), ("SBML", network.sbml())):
        path = dividing(options.scratch, "receptor", text, "gillespie", cells=1000)
        with without_kept_models(options):
            first, second = (once(partial(run_command, path, out), perf_counter)[0] for _ in range(2))
        figures = f"{first:.1f} s, and {second:.1f} s the second time"
        yield at_most(0.7, second / first, f"sbmlabm run, {len(network.reactions):,} jumps in {language}: {figures}")


def first_compile(options: Options) -> Findings:
    path, out, cache = MODELS / "yule.yaml", options.scratch / "result", options.scratch / "cache"
    seconds, _ = once(lambda: run_command(path, out, SBMLABM_CACHE=str(cache)), perf_counter)
    yield at_most(60, seconds, f"sbmlabm run with an empty cache: {seconds:.0f} s")


if __name__ == "__main__":
    parts = (new_model, large_models, large_networks, command, second_command, first_compile)
    main(argparse.ArgumentParser(description=__doc__), *parts)
