"""The engine's own variates against their distributions, in bins that reach far into both tails."""

import numpy as np
import pytest
from scipy import stats

import sbmlabm

TAIL = np.logspace(-5, -1.5, 8)
SHARES = np.concatenate([TAIL, np.linspace(0.04, 0.96, 200), 1 - TAIL[::-1]])
LAWS = {
    "normal(0, 1)": stats.norm(),
    **{f"gamma({shape}, 1)": stats.gamma(shape) for shape in (0.4, 1, 1.3, 5, 100, 1e9)},
    **{f"beta({a}, {b})": stats.beta(a, b) for a, b in ((1, 1), (100, 100), (1.5, 400), (0.5, 3))},
    **{
        f"binomial({n}, {p})": stats.binom(n, p)
        for n, p in ((1, 0.3), (7, 0.5), (63, 0.47), (64, 0.9), (65, 0.25), (128, 1e-4), (512, 0.999), (513, 0.4))
    },
}


def drawn(compiled, formula, count):
    return compiled.run({"A": {"traits": {"x": formula}}}, initial={"A": count}).final["A"]["x"].to_numpy()


@pytest.mark.parametrize("formula", LAWS)
def test_draws_follow_their_law(compiled, formula):
    law, samples = LAWS[formula], drawn(compiled, formula, 1_000_000)
    edges = np.unique(law.ppf(SHARES))
    expected = len(samples) * np.diff([0, *law.cdf(edges), 1])
    found = np.diff([0, *np.sort(samples).searchsorted(edges, "right"), len(samples)])
    assert not found[expected == 0].any()
    assert np.minimum(stats.poisson.cdf(found, expected), stats.poisson.sf(found - 1, expected)).min() > 1e-7
    large = expected > 5
    assert stats.chi2.sf(((found - expected)[large] ** 2 / expected[large]).sum(), large.sum()) > 1e-5


def test_the_normal_tail_beyond_the_ziggurat_has_its_shape(compiled):
    sizes = np.abs(drawn(compiled, "normal(0, 1)", 4_000_000))
    assert stats.kstest(sizes[sizes > 3.7], stats.truncnorm(3.7, np.inf).cdf).pvalue > 1e-5


@pytest.mark.parametrize(
    ("formula", "value"), [("binomial(0, 0.3)", 0), ("binomial(99, 0)", 0), ("binomial(99, 1)", 99)]
)
def test_certain_outcomes(compiled, formula, value):
    assert (drawn(compiled, formula, 1000) == value).all()


def after(engine, do, **parameters):
    act = {"rule": "A -> A", "at": [1], "do": do}
    return engine.run({"A": {"traits": {"w": 0}}}, {"act": act}, parameters=parameters).final["A"]["w"].item()


@pytest.mark.parametrize("name", ["gamma", "lognormal"])
@pytest.mark.parametrize("cv2", ["0", "v"])
def test_no_variance_gives_the_mean(compiled, name, cv2):
    assert after(compiled, f"A.w = {name}(mean=5, cv2={cv2})", v=0) == pytest.approx(5)


def test_no_variance_has_no_hazard(compiled):
    with pytest.raises(sbmlabm.ModelError, match="no spread"):
        compiled.run({"A": {}}, {"die": {"rule": "A ->", "rate": "hazard(gamma(mean=1, cv2=0), A.age)"}})


@pytest.mark.parametrize(
    "do",
    [
        "A.w = 1 if bernoulli(v) else 0",
        "A.w = max(normal(5, v), 0)",
        "A.w = min(1 + poisson(v), 3)",
        "A.w = binomial(3, v) > 0",
        "r = gamma(v, 1); A.w = time > 0 and not r",
    ],
)
def test_no_test_of_a_variate_hides_a_parameter_out_of_range(compiled, do):
    with pytest.raises(sbmlabm.SimulationError, match="out of range"):
        after(compiled, do, v=-0.1)


def test_nor_does_one_in_a_cell_model(compiled):
    with pytest.raises(sbmlabm.SimulationError, match="not a number"):
        compiled.run({"A": "x = 0; v = -1; at time > 0.5: x = piecewise(1, normal(0, v) > 0, 2)"})


@pytest.mark.parametrize("do", ["A.w = max(poisson(v), 1) if v > 0 else 0", "A.w = v > 0 and poisson(v) > 1"])
def test_a_variate_that_is_not_used_may_be_out_of_range(compiled, do):
    assert after(compiled, do, v=-1) == 0
