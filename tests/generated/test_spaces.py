"""Random populations on sites and in continuous space against the reference simulator, in distribution."""

from functools import partial

import pytest
from generated.planes import random_roaming_population
from generated.spaces import random_placed_population
from generated.test_populations import check, reference_statistics, variant_for
from generated.variants import check_variants, draw_decided


@pytest.mark.models(5)
def test_spaces(seed):
    model, expected, stream = draw_decided(seed, random_placed_population, reference_statistics)
    check_variants(model, partial(check, model, expected), variant_for(model, stream))


@pytest.mark.models(4)
def test_continuous_spaces(seed):
    model, expected, stream = draw_decided(seed, random_roaming_population, reference_statistics)
    check_variants(model, partial(check, model, expected), variant_for(model, stream))
