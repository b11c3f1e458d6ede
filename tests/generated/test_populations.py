"""Random populations against the reference simulator, in distribution."""

import math
import random
from functools import partial

import numpy as np
import pandas as pd
import pytest
from generated.populations import random_population, with_aggregates
from generated.variants import UNTIL, check_variants, draw_decided, random_variant
from reference.models import VARIABLES

REFERENCE_RUNS = 400


def draw(seed):
    return draw_decided(seed, random_population, reference_statistics)


def reference_statistics(model):
    rows = []
    for run in model.reference_runs(REFERENCE_RUNS, random.Random(1)):
        row = {}
        for type_ in model.types:
            agents = [agent for agent in run.population if agent.type == type_]
            row[type_] = len(agents)
            row |= {f"{type_}.{name}": sum(getattr(agent, name) for agent in agents) for name in VARIABLES}
        for name in model.interactions:
            times = [time for fired, time in run.firings if fired == name]
            row |= {f"firings of {name}": len(times), f"times of {name}": sum(times)}
        rows.append(row)
    return pd.DataFrame(rows)


def statistics(model, tables, runs):
    def sums(table, column=None):
        return np.bincount(table["run"], column and table[column], runs)

    found = {}
    for type_ in model.types:
        final = tables[type_].query(f"time == {UNTIL}")
        found |= {type_: sums(final)} | {f"{type_}.{name}": sums(final, name) for name in VARIABLES}
    for name in model.interactions:
        found |= {f"firings of {name}": sums(tables[name]), f"times of {name}": sums(tables[name], "time")}
    return found


def check(model, expected, tables, variant):
    """Each statistic is compared in its mean and in the shares above its quartiles."""
    runs = model.replicates(variant)
    inverse = 1 / runs + 1 / len(expected)
    for name, found in statistics(model, tables, runs).items():
        both = np.concatenate([found, expected[name]]).astype(float)
        # The offset keeps a solver's error from deciding on which side of a quartile a fixed value falls.
        shares = {f"share above {q:.4g}": 1.0 * (both > q + 0.00123) for q in np.quantile(both, [0.25, 0.5, 0.75])}
        for view, x in ({"mean": both} | shares).items():
            ours, theirs = x[:runs].mean(), x[runs:].mean()
            rare = 4 * np.ptp(x) * inverse  # where few runs differ from the rest, the normal law is too narrow
            allowed = 5 * x.std() * math.sqrt(inverse) + rare + 1e-4
            assert abs(ours - theirs) <= allowed, f"{name}, {view}: {ours:.5g}, not {theirs:.5g} +- {allowed:.2g}"


def variant_for(model, stream):
    engine = {"engine": "compiled"} if model.diffusing else {}
    return random_variant(stream, substance=1, volume=1, copied=False, **engine)  # a copy would meet `when` anew


@pytest.mark.models(8)
def test_populations(seed):
    model, expected, stream = draw(seed)
    check_variants(model, partial(check, model, expected), variant_for(model, stream))


@pytest.mark.models(2)
def test_populations_with_aggregates(seed):
    model, expected, stream = draw_decided(f"aggregates {seed}", with_aggregates, reference_statistics)
    check_variants(model, partial(check, model, expected), variant_for(model, stream))
