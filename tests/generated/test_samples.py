"""Samples of random populations whose agents do not interact, against the reference simulator with no sample."""

import math
import random
import re
from dataclasses import replace

import numpy as np
import pytest
from generated.populations import random_population
from generated.variants import PAUSE, UNTIL, Variant
from reference.models import VARIABLES, Interaction

import sbmlabm

REFERENCE_RUNS, RUNS, SIZE, SCALE = 300, 300, 50, 1000
DIVISION = Interaction({"x": "A"}, {"x": "A", "n": "A"}, {"rate": "x.w * (time < 2)"}, "n = copy(x)", 1)
CULLS = {f"cull{name}": Interaction({"x": name}, {}, {"at": [2.3], "probability": "0.8"}) for name in "AB"}


def independent(population):
    """The interactions that have one input and read no count, with births until time 1 in place of a cap."""
    kept = {}
    for name, rule in population.interactions.items():
        trigger = {
            k: re.sub(r"\(count\(\w\) < \d\)", "(time < 1)", x) if isinstance(x, str) else x
            for k, x in rule.trigger.items()
        }
        cascades = "n" in rule.outputs and "when" in trigger
        if list(rule.inputs.values()) in (["A"], ["B"]) and "count" not in str(trigger) and not cascades:
            kept[name] = replace(rule, trigger={key: x for key, x in trigger.items() if key != "sampler"})
    return replace(population, interactions=kept | {"division": DIVISION} | CULLS)


def draw(stream):
    while (population := random_population(stream)).medium or population.diffusing:
        pass
    return independent(population)


@pytest.mark.models(3)
def test_means(seed, tmp_path):
    model = draw(random.Random(seed))
    runs = list(model.reference_runs(REFERENCE_RUNS, random.Random(1)))
    keys = model.keys(Variant())
    keys["initial"] = [entry | {"count": entry["count"] * SCALE} for entry in keys["initial"]]
    keys["record"] = {"times": [PAUSE], "lineage": True}
    print(keys)  # pytest shows this if the test fails
    sampled = sbmlabm.Model(**keys, sample={"of": list(model.types), "size": SIZE}, run={"seed": 1})
    sampled.simulate(until=PAUSE, replicates=RUNS, out=tmp_path, workers=1)
    result = sampled.simulate(continue_from=tmp_path, until=UNTIL, workers=1)

    def compare(what, table, values, expected):
        found = np.bincount(table["run"], table["weight"] * values, RUNS) / SCALE
        allowed = 5 * math.sqrt(np.var(found) / RUNS + np.var(expected) / len(runs)) + 4 / len(runs)
        assert abs(found.mean() - np.mean(expected)) <= allowed, what

    for name in model.types:
        final, living = result.final[name], [[x for x in run.population if x.type == name] for run in runs]
        compare(name, final, 1, [len(agents) for agents in living])
        for variable in (*final.columns.intersection(VARIABLES), "age"):
            compare(
                f"{name}.{variable}", final, final[variable], [sum(getattr(x, variable) for x in a) for a in living]
            )
    for name in model.interactions:
        compare(name, result.whole.events[name], 1, [sum(fired == name for fired, _ in run.firings) for run in runs])
