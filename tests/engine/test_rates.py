"""First firings against the integral of the rate, for each way in which the scheduler finds them."""

import numpy as np
import pytest
from engine.checks import assert_first_firings, assert_law, assert_mean, integral
from engine.running import count_at, jumping, per_run, traits
from scipy import special, stats

# `s` has a closed form, `u` is solved, and `added` is driven by `s`.
FLOWING = "s = 1; s' = 0.5 * s; added = 0; added' = 0.5 * s; r = 0; r' = 2 - r; u = 0; u' = 1 / (1 + u)"


def solved(t):
    return np.sqrt(1 + 2 * t) - 1


def bell(centre, width, mass):
    return lambda t: mass * (1 + special.erf((t - centre) / width)) / 2


def exposure_of(law, x=lambda t: t, weight=1):
    return lambda t: weight * (law.logsf(x(0.0)) - law.logsf(x(t)))


def check_deaths(engine, rate, exposure, kind=None, shared=False, until=2, size=20_000):
    """With `shared`, the rate is multiplied by a count that could change, so that no agent can run ahead alone."""
    size = engine.size(size)
    interactions = {"death": {"rule": "A ->", "rate": f"count(B) * ({rate})" if shared else rate}}
    interactions |= {"leave": {"rule": "B ->", "at": [2 * until]}}
    record = {"events": {"death": []}, "final": False}
    result = engine.run({"A": kind or {}, "B": {}}, interactions, {"A": size, "B": 1}, record=record, until=until)
    assert_first_firings(result.events["death"]["time"], size, exposure, until)


IN_TIME = {
    "0.7": lambda t: 0.7 * t,
    "A.age": lambda t: t**2 / 2,
    "exp(-A.age)": lambda t: -np.expm1(-t),
    "0.3 * exp(A.age) / exp(0.5 * time)": lambda t: 0.6 * np.expm1(t / 2),
    "0.3 * 2^A.age": lambda t: 0.3 * (2**t - 1) / np.log(2),
    "0.5^time * (1 + A.generation)": lambda t: (1 - 0.5**t) / np.log(2),
    "exp(1000 * (A.age - 1))": lambda t: np.exp(np.minimum(1000 * (t - 1), 100)) / 1000,
    "1 + sin(20 * A.age)": lambda t: t + (1 - np.cos(20 * t)) / 20,
    "A.age^4 / (1 + A.age^4)": integral(lambda t: t**4 / (1 + t**4), 2),
    "A.age * (2 - A.age)": lambda t: t**2 - t**3 / 3,
    "(A.age - 1)^2": lambda t: ((t - 1) ** 3 + 1) / 3,
    "A.age^2 - 2 * A.age + 1": lambda t: ((t - 1) ** 3 + 1) / 3,
    "floor(2 * A.age) / 2": integral(lambda t: np.floor(2 * t) / 2, 2),
    "4 * (A.age % 0.5 < 0.1)": integral(lambda t: 4 * (t % 0.5 < 0.1), 2),
    "1e8 * (A.age > 1 and A.age < 1 + 1e-8)": lambda t: np.clip(1e8 * (t - 1), 0, 1),
    "1e7 * exp(-((A.age - 1.3) / 1e-7)^2)": bell(1.3, 1e-7, np.pi**0.5),
    "1e7 * exp(-((time - 1.3) / 1e-7)^2)": bell(1.3, 1e-7, np.pi**0.5),
    "piecewise(sqrt(A.age - 1), A.age > 1, 0.2)": lambda t: 0.2 * np.minimum(t, 1) + np.maximum(t - 1, 0) ** 1.5 / 1.5,
    "(A.age > 1) * ln(A.age) * 3": integral(lambda t: 3 * np.maximum(np.log(t), 0), 2),
}


@pytest.mark.parametrize("shared", [False, True], ids=["private", "shared"])
@pytest.mark.parametrize("rate", IN_TIME)
def test_rates_in_age_and_time(compiled, rate, shared):
    check_deaths(compiled, rate, IN_TIME[rate], shared=shared, size=2_000 if shared else 20_000)


IN_STATE = {
    "0.4 * A.s^2": lambda t: 0.4 * np.expm1(t),
    "A.r": lambda t: 2 * (t + np.expm1(-t)),
    "2 - A.r": lambda t: -2 * np.expm1(-t),
    "A.added": lambda t: 2 * np.expm1(t / 2) - t,
    "0.3 * 2^A.s": integral(lambda t: 0.3 * 2 ** np.exp(t / 2), 2),
    "A.u": integral(solved, 2),
    "A.u * A.s / (1 + A.r)": integral(lambda t: solved(t) * np.exp(t / 2) / (3 - 2 * np.exp(-t)), 2),
    "500 / (1 + A.u) * (abs(A.u - 0.7) < 0.001)": lambda t: 500 * np.clip(solved(t) - 0.699, 0, 0.002),
}


@pytest.mark.parametrize("shared", [False, True], ids=["private", "shared"])
@pytest.mark.parametrize("rate", IN_STATE)
def test_rates_in_flowing_states(engine, rate, shared):
    check_deaths(engine, rate, IN_STATE[rate], FLOWING, shared, size=8_000)


@pytest.mark.parametrize("shared", [False, True], ids=["private", "shared"])
def test_a_rate_in_a_solved_variable_below_zero(engine, shared):
    check_deaths(engine, "A.x^2", lambda t: 3 - 3 / (1 + t), "x = -sqrt(3); x' = x^2 / sqrt(3)", shared, size=20_000)


LAWS = {
    "uniform(0.5, 2.5)": stats.uniform(0.5, 2),
    "normal(1, 0.5)": stats.norm(1, 0.5),
    "lognormal(0, 0.7)": stats.lognorm(0.7),
    "lognormal(mean=1, cv2=0.5)": stats.lognorm(np.log(1.5) ** 0.5, scale=1.5**-0.5),
    "exponential(1.5)": stats.expon(scale=1 / 1.5),
    "gamma(3, 0.4)": stats.gamma(3, scale=0.4),
    "gamma(mean=1, cv2=0.3)": stats.gamma(1 / 0.3, scale=0.3),
    "gamma(2000.5, 0.0005)": stats.gamma(2000.5, scale=0.0005),
    "gamma(0.5, 2)": stats.gamma(0.5, scale=2),
    "gamma(0.15, 2)": stats.gamma(0.15, scale=2),
    "weibull(3, 1.2)": stats.weibull_min(3, scale=1.2),
    "weibull(0.4, 1)": stats.weibull_min(0.4),
    "beta(2, 3)": stats.beta(2, 3),
    "beta(0.5, 2)": stats.beta(0.5, 2),
}
SINGULAR = ["gamma(0.5, 2)", "weibull(0.4, 1)"]


@pytest.mark.parametrize("name", LAWS)
def test_hazard_of_age(compiled, name):
    check_deaths(compiled, f"hazard({name}, A.age)", exposure_of(LAWS[name]))


@pytest.mark.parametrize("name", LAWS)
def test_weighted_hazard_with_a_shifted_support(compiled, name):
    check_deaths(compiled, f"0.6 * hazard({name}, A.age - 0.25)", exposure_of(LAWS[name], lambda t: t - 0.25, 0.6))


@pytest.mark.parametrize("name", LAWS)
def test_hazard_in_a_sum(compiled, name):
    exposure = exposure_of(LAWS[name])
    check_deaths(compiled, f"0.2 + hazard({name}, A.age)", lambda t: 0.2 * t + exposure(t), size=5_000)


def test_thinned_hazards_of_many_shapes(compiled):
    """Their remembered bounds take each other's places."""
    shapes, kind = 0.5 + 0.75 * np.arange(40), {"traits": {"shape": "0.5 + 0.75 * floor(uniform(0, 40))"}}

    def exposure(t):
        return 0.2 * t - np.log(np.mean([stats.gamma(x, scale=1 / x).sf(t) for x in shapes], axis=0))

    check_deaths(compiled, "0.2 + hazard(gamma(A.shape, 1 / A.shape), A.age)", exposure, kind)


def test_a_condition_on_a_hazard_is_found_at_once(compiled):
    law = LAWS["gamma(3, 0.4)"]
    death = {"rule": "A ->", "rate": f"1e30 * (hazard(gamma(3, 0.4), A.age) > {law.pdf(1.01) / law.sf(1.01)})"}
    result = compiled.run({"A": {}}, {"death": death}, {"A": 3}, record={"events": {"death": []}}, until=2)
    assert list(result.events["death"]["time"]) == pytest.approx([1.01] * 3, abs=1e-9)


@pytest.mark.parametrize("name", ["gamma(3, 0.4)", "lognormal(0, 0.7)", "uniform(0.5, 2.5)", "beta(2, 3)", *SINGULAR])
def test_hazard_in_a_shared_rate(compiled, name):
    check_deaths(compiled, f"hazard({name}, A.age)", exposure_of(LAWS[name]), shared=True, size=2_000)


@pytest.mark.parametrize("name", ["gamma(3, 0.4)", *SINGULAR])
@pytest.mark.parametrize(
    ("speed", "variable", "path"),
    [
        ("0.5 * A.s", "A.added", lambda t: np.expm1(t / 2)),
        ("(2 - A.r)", "A.r", lambda t: -2 * np.expm1(-t)),
        ("1 / (1 + A.u)", "A.u", solved),
        ("1 / (1 + A.u)", "A.u - 0.25", lambda t: solved(t) - 0.25),
        ("ln(2) * 2^A.age", "2^A.age - 1", lambda t: 2**t - 1),
    ],
    ids=["added", "relaxing", "solved", "solved and shifted", "doubling"],
)
def test_hazard_of_a_variable(engine, name, speed, variable, path):
    check_deaths(
        engine, f"{speed} * hazard({name}, {variable})", exposure_of(LAWS[name], path), FLOWING, until=3, size=10_000
    )


@pytest.mark.parametrize("extra", ["", " + 1e-30 * A.age"], ids=["inverted", "thinned"])
@pytest.mark.parametrize(
    ("name", "start", "log_survival"),
    [
        ("normal(0, 30)", 1500, lambda x: special.log_ndtr(-x / 30)),
        ("lognormal(0, 0.1)", 200, lambda x: special.log_ndtr(-np.log(x) / 0.1)),
        ("gamma(2, 1)", 2000, lambda x: np.log1p(x) - x),
        ("gamma(1.5, 1)", 2000, lambda x: np.log(special.erfcx(np.sqrt(x)) + 2 * np.sqrt(x / np.pi)) - x),
        ("weibull(2, 50)", 2000, lambda x: -((x / 50) ** 2)),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_hazard_where_the_survival_underflows(compiled, name, start, log_survival, extra):
    rate = f"hazard({name}, A.age + {start}){extra}"
    check_deaths(compiled, rate, lambda t: log_survival(start) - log_survival(start + t))


@pytest.mark.parametrize("extra", ["", " + 1e-30 * A.age"], ids=["inverted", "thinned"])
def test_nobody_outlives_a_bounded_support(compiled, extra):
    death = {"rule": "A ->", "rate": f"0.1 * hazard(uniform(0, 1), A.age){extra}"}
    result = compiled.run({"A": {}}, {"death": death}, {"A": 2000}, record={"events": {"death": []}}, until=2)
    assert len(result.events["death"]) == 2000
    assert_mean(result.events["death"]["time"], 1 / 1.1)


@pytest.mark.parametrize(
    ("rate", "mean"),
    [("3", 6), ("exp(A.age)", np.e**2 - 1), ("3 * A.age", 6), ("hazard(weibull(0.5, 0.1), A.age)", 20**0.5)],
)
@pytest.mark.parametrize("kernel", [None, "A.n += 1"], ids=["kept", "written"])
def test_firings_of_a_persisting_agent_are_a_poisson_process(compiled, rate, mean, kernel):
    size, tick = compiled.size(5_000), {"rule": "A -> A", "rate": rate, "do": kernel}
    result = compiled.run({"A": traits(n=0)}, {"tick": tick}, {"A": size}, record={"events": {"tick": []}}, until=2)
    assert_law(np.bincount(result.events["tick"]["A"], minlength=size), stats.poisson(mean))


@pytest.mark.parametrize("kernel", ["A.n += 1", "A.s = A.s + 0 * A.n + 1e-12", "A.age += 1e-12"])
def test_frequent_writes_do_not_bias_a_trigger(engine, kernel):
    size = engine.size(8_000)
    interactions = {
        "death": {"rule": "A ->", "rate": "0.5 * A.s * hazard(gamma(3, 0.4), A.added)"},
        "decay": {"rule": "A ->", "rate": "0.3 * A.u"},
        "touch": {"rule": "A -> A", "rate": 3, "do": kernel},
    }
    kind = {"antimony": FLOWING, "traits": {"n": 0}}
    result = engine.run({"A": kind}, interactions, {"A": size}, record={"events": {"death": [], "decay": []}}, until=2)
    by_size, by_u = exposure_of(LAWS["gamma(3, 0.4)"], lambda t: np.expm1(t / 2)), integral(solved, 2)
    times = np.concatenate([result.events[name]["time"] for name in ("death", "decay")])
    assert_first_firings(times, size, lambda t: by_size(t) + 0.3 * by_u(t), 2)


def test_a_hazard_follows_its_parameters_when_they_jump(engine):
    size = engine.size(10_000)
    death = {"rule": "A ->", "rate": "A.weight * hazard(weibull(2, A.width), A.age)"}
    kind = "weight = 1; width = 2; at time >= 1: weight = 0.5, width = 1"
    result = engine.run({"A": kind}, {"death": death}, {"A": size}, record={"events": {"death": []}}, until=2)
    exposure = integral(lambda t: np.where(t < 1, t / 2, t), 2)
    assert_first_firings(result.events["death"]["time"], size, exposure, 2)


@pytest.mark.parametrize("start", [-3.0, 1e6])
def test_runs_may_start_at_any_time(engine, start):
    size, kinds = engine.size(8_000), {"A": FLOWING, "B": jumping("make: -> X; 2; X = 0")}
    interactions = {"death": {"rule": "A ->", "rate": "A.u"}, "loss": {"rule": "B ->", "when": "B.X > 100"}}
    record = {"events": {"death": []}}
    result = engine.run(kinds, interactions, {"A": size, "B": size}, record=record, start=start, until=start + 2)
    assert_first_firings(result.events["death"]["time"] - start, size, integral(solved, 2), 2)
    assert_law(result.final["B"]["X"], stats.poisson(4))


def test_arrivals_without_an_input(compiled):
    arrive = {"rule": "-> A", "rate": "2^time + 1e6 * (abs(time - 0.5) < 1e-6)"}
    result = compiled.run({"A": {}}, {"arrive": arrive}, {}, replicates=compiled.size(3_000))
    assert_law(count_at(result, "A", 1), stats.poisson(1 / np.log(2) + 2))


def test_competing_triggers_share_the_firings(engine):
    size = engine.size(20_000)
    rates = {"clock": "A.s", "other_clock": "2 * A.s", "thinned": "A.s * (1 + 1e-30 * A.u)"}
    interactions = {name: {"rule": "A ->", "rate": rate} for name, rate in rates.items()}
    record = {"events": {name: [] for name in rates}}
    result = engine.run({"A": FLOWING}, interactions, {"A": size}, record=record, until=4)
    for name, share in zip(rates, (0.25, 0.5, 0.25), strict=True):
        assert_mean(np.arange(size) < per_run(result, result.events[name]).item(), share)


def test_each_agent_of_a_large_population_is_picked_as_often(compiled):
    """There, a place is drawn from a length that is rounded up."""
    count = {"count": {"rule": "A(a) -> a", "rate": 1, "do": "a.n += 1"}}
    picks = compiled.run({"A": {"traits": {"n": 0}}}, count, {"A": 2049}, until=1000).final["A"]["n"]
    assert stats.chisquare(picks).pvalue > 1e-4 and abs(picks - 1000).max() < 6 * 1000**0.5
