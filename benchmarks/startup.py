"""The waits before a first result. These are times on the wall clock, as users feel them."""

import argparse
import json
from functools import partial
from pathlib import Path
from random import random
from time import perf_counter
from unittest.mock import patch

import networks
from measure import EXAMPLES, MODELS, Findings, Options, at_most, main, once, run_command, simulate

import sbmlabm

CELL_MODELS = {
    "stiff, 3 species": (networks.robertson().antimony(), "deterministic"),
    "stiff, 34 species": (networks.cascade(8, binding=1000).antimony(), "deterministic"),
    "16 jumps": (networks.toggle().antimony(molecules=True), "gillespie"),
    "48 jumps": (networks.cascade(8).antimony(molecules=True), "gillespie"),
    "langevin": (networks.dimers().antimony(), "langevin"),
}


def dividing(folder: Path, name: str, text: str, mode: str) -> Path:
    path = folder / f"{name}.yaml"
    division = {"rule": "Cell(m) -> Cell(a) + Cell(b)", "rate": 0.2, "do": "a = copy(m); b = copy(m)"}
    keys = {"agents": {"Cell": {"antimony": text, "mode": mode}}, "interactions": {"division": division}}
    path.write_text(json.dumps(keys | {"initial": [{"type": "Cell", "count": 10}], "run": {"until": 1}}))
    return path


def first_result(path: Path) -> object:
    return simulate(sbmlabm.load(path), until=1, replicates=1, sweep={}).counts


def new_model(options: Options) -> Findings:
    """From `load` to the result of a short run. Another model has gone first, and imported everything."""
    simulate(sbmlabm.load(dividing(options.scratch, "first", networks.brusselator().antimony(), "deterministic")))
    paths = [MODELS / f"{name}.yaml" for name in ("gene_expression", "multistage", "quorum", "phage", "sir", "medium")]
    paths += [EXAMPLES / name / f"{name}.yaml" for name in ("repressilator", "cell_cycle")]
    paths += [dividing(options.scratch, name, *cell) for name, cell in CELL_MODELS.items()]
    for path in paths:
        with patch.dict("os.environ", SBMLABM_CACHE=str(options.scratch / "no models")):  # the engine is loaded
            seconds, _ = once(partial(first_result, path), perf_counter)
        yield at_most(0.5, seconds, f"{path.stem}: {seconds:.2f} s")


def command(options: Options) -> Findings:
    """The whole process. The first of the three tries warms the caches."""
    path, out = EXAMPLES / "gene_expression" / "gene_expression.yaml", options.scratch / "result"
    for engine, limit in (("compiled", 0.7), ("roadrunner", 2)):
        words = ("--until", 4, "--engine", engine)
        seconds = min(once(partial(run_command, path, out, *words), perf_counter)[0] for _ in range(3))
        yield at_most(limit, seconds, f"sbmlabm run, gene_expression to t = 4, {engine}: {seconds:.2f} s")


def second_command(options: Options) -> Findings:
    """A large model, whose compiled code the first command leaves in the cache. Its rates are new to this machine."""
    text = "\n".join(f"X{i} => X{(i + 1) % 500}; {1 + random():.12f} * X{i}; X{i} = 10" for i in range(500))
    path, out = dividing(options.scratch, "ring", text, "gillespie"), options.scratch / "result"
    first, second = (once(partial(run_command, path, out), perf_counter)[0] for _ in range(2))
    yield at_most(0.7, second / first, f"sbmlabm run, 500 jumps: {first:.1f} s, and {second:.1f} s the second time")


def first_compile(options: Options) -> Findings:
    path, out, cache = MODELS / "yule.yaml", options.scratch / "result", options.scratch / "cache"
    seconds, _ = once(lambda: run_command(path, out, SBMLABM_CACHE=str(cache)), perf_counter)
    yield at_most(60, seconds, f"sbmlabm run with an empty cache: {seconds:.0f} s")


if __name__ == "__main__":
    main(argparse.ArgumentParser(description=__doc__), new_model, command, second_command, first_compile)
