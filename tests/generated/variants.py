"""Ways to write and run one model that must all give the same answer."""

import json
import random
import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

import sbmlabm

# Every model runs to UNTIL in its own unit of time. The other times are odd, so that nothing else happens at them.
UNTIL, TIMES = 4, (0.93, 2.17, 3.05, 4)
DIVISIONS, PAUSE, EARLY_END = (0.61, 2.83), 1.39, 2.47
AWKWARD_IDS = ("lambda", "t", "e", "I", "self", "sum", "size", "site", "id", "_x", "x__y", "sim", "dt", "None_", "u")


class Undecided(Exception):
    """The oracle finds a model ill-conditioned, or cannot solve it."""


def draw_decided(seed, generate, solve):
    """Gives the first model of a seed that the oracle decides, its answer, and the random stream."""
    stream = random.Random(seed)
    for _ in range(50):
        model = generate(stream)
        try:
            return model, solve(model), stream
        except Undecided as reason:
            print(f"passed over a model: {reason}")
    raise AssertionError("the oracle decides no model")


@dataclass(frozen=True)
class Variant:
    time: float = 1  # what each time, amount and volume is multiplied by
    substance: float = 1
    volume: float = 1
    bystander: float = 0  # the size of an unrelated species
    renamed: bool = False
    copied: bool = False  # each agent divides by `copy`, and one daughter is removed
    recorded: bool = False
    paused: bool = False  # the run is made in two parts
    stopped: bool = False  # `stop_when` ends the run at UNTIL
    until: float = UNTIL
    engine: str = "compiled"

    @property
    def concentration(self):
        return self.substance / self.volume


def random_variant(stream, **fixed):
    changes = [
        *({unit: stream.choice([1e-6, 1e6])} for unit in ("time", "substance", "volume")),
        {"bystander": 10.0 ** stream.choice([-200, -30, -12, 12, 30, 100])},
        *({flag: True} for flag in ("renamed", "copied", "recorded", "paused")),
        {"stopped": True, "until": UNTIL * 10 ** stream.choice([3, 6, 9])},
        {"engine": "roadrunner"},
    ]
    chosen = {key: value for change in changes if stream.random() < 0.35 for key, value in change.items()}
    return Variant(**chosen | fixed)


def check_variants(model, check, variant):
    """Checks a model as it stands and as a variant. That must also keep its path with another end and record."""
    check(simulate(model, Variant()), Variant())
    tables = simulate(model, variant)
    check(tables, variant)
    if variant.engine == "compiled":
        assert_same_path(tables, simulate(model, replace(variant, until=EARLY_END, recorded=not variant.recorded)))


def assert_same_path(tables, others):
    for name, table in tables.items():
        ours, theirs = (x[x["time"] < EARLY_END].to_numpy(float) for x in (table, others[name]))
        np.testing.assert_allclose(ours, theirs, rtol=1e-12, err_msg=f"{name} depends on `until` or `record`")


def simulate(model, variant):
    """Gives the states of each type and the firings of each interaction, in the model's own units and ids.

    A model has `keys(variant)`, `units(variant)` for each recorded id, and `replicates(variant)`.
    """
    keys, units = model.keys(variant), model.units(variant)
    types, interactions = list(keys["record"]["states"]), list(keys["interactions"])
    _vary(keys, variant)
    keys["run"] = {
        "until": variant.until * variant.time,
        "stop_when": "count(Timer) == 0" if variant.stopped else None,
        "seed": 1,
        "replicates": model.replicates(variant),
    }
    names = dict(zip(sorted(units, reverse=True), AWKWARD_IDS, strict=False)) if variant.renamed else {}
    space = keys.pop("space", None)  # its tables are not text
    text = substitute(json.dumps(keys), names)
    print(f"{variant}, as a model file:\n{text}\nin the space {space}")  # pytest shows this if the test fails
    results = _run(sbmlabm.Model(**json.loads(text), space=space), variant)

    def joined(tables):
        table = pd.concat(tables).rename(columns={new: old for old, new in names.items()})
        for name, unit in ({"time": variant.time} | units).items():
            if name in table:
                table[name] = table[name] / unit
        assert np.isfinite(table.to_numpy(float)).all(), "a finished run holds NaN or infinity"
        return table.sort_values(["run", "time"], kind="stable")

    states = {name: joined(result.states[name] for result in results) for name in types}
    states = {name: table.assign(time=table["time"].round(9)) for name, table in states.items()}
    firings = {name: joined(result.events[name][["run", "time"]] for result in results) for name in interactions}
    return {name: table[table["time"].isin(TIMES)] for name, table in states.items()} | firings


def substitute(text, names):
    return re.sub(r"\b[A-Za-z_]\w*", lambda word: names.get(word[0], word[0]), text)


def _vary(keys, variant):
    """Adds to a model what must not change it."""
    record, interactions = keys["record"], keys["interactions"]
    name, agent = next(iter(keys["agents"].items()))
    times = {*TIMES, *np.arange(1, 17) / 4 - 0.007} if variant.recorded else TIMES
    record["times"] = [time * variant.time for time in sorted(times)]
    record["events"] = {interaction: [] for interaction in interactions}
    if variant.recorded:
        record["lineage"] = True
        record["totals"] = record["states"]
        record["trajectories"] = {name: record["states"][name][-1:]}
    if variant.bystander:
        law = f"Z * (Z / (Z + {variant.bystander})) / {variant.time}"
        agent["antimony"] += f"; Z = {variant.bystander}; fade: Z => ; {law}"
        agent["reactions"] = agent.get("reactions", {}) | {"fade": "deterministic"}
    if variant.copied:
        at = [time * variant.time for time in DIVISIONS]
        agent["traits"] = {"spare": 0}
        kernel = "one = copy(mother, spare=1); other = copy(mother)"
        interactions["division"] = {"rule": f"{name}(mother) -> {name}(one) + {name}(other)", "at": at, "do": kernel}
        interactions["removal"] = {"rule": f"{name} ->", "at": at, "probability": f"{name}.spare"}
    if variant.stopped:
        keys["agents"]["Timer"] = {}
        keys["initial"].append({"type": "Timer"})
        interactions["stop"] = {"rule": "Timer ->", "at": [UNTIL * variant.time]}


def _run(model, variant):
    options = {"engine": variant.engine, "workers": 1, "progress": False}
    if not variant.paused:
        return [model.simulate(**options)]
    first = model.simulate(until=PAUSE * variant.time, **options)
    return [first, model.simulate(continue_from=first, **options)]


def assert_expectation(what, sample, values, chances, bias=1e-5):
    """Compares a sample's mean with that of a law, to five standard errors and a share `bias` of its size."""
    mean, square = chances @ values, abs(chances @ values**2)
    error = np.sqrt(max(square - mean**2, 0) / len(sample))
    rare = 8 * np.ptp(np.append(sample, mean)) / len(sample)  # where few values differ, the normal law is too narrow
    allowed = 5 * error + rare + bias * np.sqrt(square) + 1e-6
    assert abs(np.mean(sample) - mean) <= allowed, f"{what}: {np.mean(sample):.5g}, not {mean:.5g} +- {allowed:.2g}"
