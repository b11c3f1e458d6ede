"""Random tissues against SciPy, and molecules that hop against their law."""

import random
from dataclasses import replace

import numpy as np
import pytest
from generated.spaces import random_space
from generated.tissues import Tissue, is_narrow, random_tissue, sheet
from generated.variants import EARLY_END, Variant, random_variant
from scipy import linalg, stats

import sbmlabm


@pytest.mark.models(8)
def test_tissues(seed):
    stream = random.Random(seed)
    tissue = random_tissue(stream)
    variant = random_variant(stream, **{"engine": "compiled"} if tissue.space.count > 12 else {})
    if variant.engine == "roadrunner":  # which is called for every agent in every step
        tissue = replace(tissue, cells=min(tissue.cells, 3), diffusion=min(tissue.diffusion, 10), firings=4)
    tables = tissue.simulate(variant)
    tissue.check(tables, 1e-4)
    if variant.engine == "compiled":
        others = tissue.simulate(replace(variant, until=EARLY_END, recorded=not variant.recorded))
        ours, theirs = (x.loc[x["time"] < EARLY_END, ["time", "value"]].to_numpy() for x in (tables[2], others[2]))
        np.testing.assert_array_equal(ours, theirs, "the firings depend on `until` or `record`")


@pytest.mark.parametrize("tissue", [Tissue(sheet(45, 31), 300, diffusion=5), Tissue(sheet(5, 4), 6, diffusion=1e5)])
def test_the_error_follows_rtol(tissue):
    tissue.check(tissue.simulate(Variant(), rtol=1e-9), 1e-6)


@pytest.mark.models(3)
def test_hops(seed):
    stream = random.Random(seed)
    while not (space := random_space(stream)).weights or is_narrow(space):
        pass
    rate, molecules, generator = stream.uniform(0.3, 2), 20_000, np.zeros((space.count, space.count))
    generator[tuple(np.transpose(list(space.weights)))] = list(space.weights.values())
    generator *= rate * (2 / 3 if space.keys.get("lattice") == "hexagonal" else 1)
    medium = {"antimony": "species A = 0", "mode": "gillespie", "set": {"A": f"{molecules} * (site == 0)"}}
    result = sbmlabm.Model(
        space=replace(space, exclusive=()).with_tables(),
        agents={"Medium": medium | {"diffusion": {"A": rate}}},
        initial=[{"type": "Medium", "sites": "all"}],
    ).simulate(until=0.7, seed=seed)
    found = result.final["Medium"].sort_values("site")["A"].to_numpy()
    law = stats.binom(molecules, linalg.expm(0.7 * (generator - np.diag(generator.sum(1))))[0].clip(0, 1))
    assert found.sum() == molecules
    assert np.minimum(law.cdf(found), law.sf(found - 1)).min() > 1e-7
