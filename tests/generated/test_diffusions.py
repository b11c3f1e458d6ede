"""Random diffusions, with rates and thresholds that read them, against their Fokker-Planck equation."""

from functools import partial

import numpy as np
import pytest
from generated.diffusions import decided_density, random_diffusion
from generated.variants import TIMES, assert_expectation, check_variants, draw_decided, random_variant

BIAS = 0.005  # what the manual allows the default step


def draw(seed):
    return draw_decided(seed, random_diffusion, decided_density)


def check(model, density, tables, variant):
    points, chances = density
    assert model.lowest < 0 or (tables["Cell"]["X"] >= 0).all(), "a value is below zero"
    for time, chance in zip(TIMES, chances, strict=True):
        alive = tables["Cell"].query(f"time == {time}")["X"].to_numpy()
        for power in (0, 1, 2):  # a removed agent counts as 0
            sample = np.pad((alive - 1) ** power, (0, model.cells - len(alive)))
            assert_expectation(f"(X - 1)^{power} at {time}", sample, (points - 1) ** power, chance, BIAS)


@pytest.mark.models(6)
def test_diffusions(seed):
    model, density, stream = draw(seed)
    check_variants(model, partial(check, model, density), random_variant(stream, engine="compiled"))
