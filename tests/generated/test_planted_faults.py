"""The generated tests reject wrong answers, and their oracles reject models that have no firm answer."""

from dataclasses import dataclass, replace
from functools import partial

import pytest
from generated import test_diffusions, test_jumps, test_odes, test_populations
from generated.networks import Event, Network, Reaction
from generated.ode_oracle import decided_solution
from generated.variants import Undecided, Variant, check_variants, simulate


@dataclass
class SlowClock:
    """Runs a model in a unit of time that is wrong by the share `error(variant)`."""

    model: object
    error: object

    def keys(self, variant):
        return self.model.keys(replace(variant, time=variant.time * (1 + self.error(variant))))

    def __getattr__(self, name):
        return getattr(self.model, name)


@pytest.mark.parametrize(
    ("draw", "check", "error"),
    [
        pytest.param(test_odes.draw, test_odes.check, 0.001, id="odes"),
        pytest.param(partial(test_odes.draw, shared=True), test_odes.check, 0.01, id="medium"),
        pytest.param(test_jumps.draw, test_jumps.check, 0.2, id="jumps"),
        pytest.param(test_diffusions.draw, test_diffusions.check, 0.2, id="diffusions"),
        pytest.param(test_populations.draw, test_populations.check, 0.4, id="populations"),
    ],
)
def test_each_family_rejects_a_slow_clock(draw, check, error):
    with pytest.raises(AssertionError, match=r"[\d.]+, not -?[\d.]+"):
        for seed in range(4):
            model, answer, _ = draw(seed)
            check(model, answer, simulate(SlowClock(model, lambda _: error), Variant()), Variant())


CONVERSION = Network({"A": 1, "B": 0}, constants={"k": (20, 0, -1)}, reactions=[Reaction("A", "B", "k * A")])


@pytest.mark.parametrize("error", [lambda variant: 1e-9 * variant.until, lambda variant: 1e-9 * variant.recorded])
def test_the_slightest_dependence_on_the_end_or_the_record_is_rejected(error):
    check = partial(test_odes.check, CONVERSION, decided_solution(CONVERSION, 1e-4))
    check_variants(CONVERSION, check, Variant())
    with pytest.raises(AssertionError, match="depends on"):
        check_variants(SlowClock(CONVERSION, error), check, Variant())


@pytest.mark.parametrize(("name", "shift", "message"), [("A", -1e-20, "below zero"), ("B", 1e-6, "drifts")])
def test_a_broken_invariant_is_rejected(name, shift, message):
    tables = simulate(CONVERSION, Variant())
    tables["Cell"][name] += shift
    with pytest.raises(AssertionError, match=message):
        test_odes.check(CONVERSION, decided_solution(CONVERSION, 1e-4), tables, Variant())


LORENZ = {"x": "k * 10 * (y - x)", "y": "k * (x * (28 - z) - y)", "z": "k * (x * y - 2.67 * z)"}
PEAK = {"x": "-k * x", "y": "k * (x - y)"}  # y reaches 1 / e


@pytest.mark.parametrize(
    ("rules", "events"), [(LORENZ, []), (PEAK, [Event("y > 0.36787944", "z", "1")])], ids=["chaos", "grazing"]
)
def test_the_oracle_knows_an_ill_conditioned_model(rules, events):
    network = Network({"x": 1, "y": 0, "z": 0}, constants={"k": (6, 0, -1)}, rules=rules, events=events)
    with pytest.raises(Undecided, match="ill-conditioned"):
        decided_solution(network, 1e-4)
