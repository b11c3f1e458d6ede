"""A diffusion's steps come from the model, and all that reads it within a step reads one Brownian path."""

import math

import numpy as np
import pytest
from engine.checks import assert_law, assert_mean, assert_moments
from engine.running import per_run
from scipy import integrate, special, stats

import sbmlabm

BIAS = 0.005
KILLED_AT = integrate.quad(lambda t: np.cosh(math.sqrt(2) * t) ** -0.5, 0, 200)[0]


def noisy(antimony, **noise):
    return {"antimony": antimony, "noise": noise or {"x": 1}}


def final(engine, kind, size, interactions=None, **options):
    return engine.run({"A": kind}, interactions, {"A": engine.size(size)}, **options).final["A"]


def removals(engine, kind, size, until=1e9, more=None, **trigger):
    interactions, record = {"end": {"rule": "A ->", **trigger}} | (more or {}), {"events": {"end": ["A.x"]}}
    options = {"record": record, "until": until, "stop_when": "count(A) == 0"}
    return engine.run({"A": kind}, interactions, {"A": engine.size(size)}, **options).events["end"]


def paths(engine, kind, size, times, interactions=None, name="x"):
    record = {"times": list(times), "states": {"A": [name]}}
    result = engine.run({"A": kind}, interactions, {"A": engine.size(size)}, record=record, until=max(times))
    return result.states["A"].pivot(index="agent", columns="time", values=name).to_numpy()


@pytest.mark.parametrize(("time", "length"), [(1, 1), (1e-6, 1e6), (1e6, 1e-6), (1e-9, 1e-9)])
class TestAnyUnits:
    def test_leaving_an_interval(self, compiled, time, length):
        walker = noisy("x = 0", x=length / math.sqrt(time))
        assert_mean(removals(compiled, walker, 5000, when=f"abs(A.x) > {length}")["time"] / time, 1, BIAS)

    def test_killing(self, compiled, time, length):
        walker = noisy("x = 0", x=length / math.sqrt(time))
        times = removals(compiled, walker, 5000, rate=f"(A.x / {length})^2 / {time}")["time"]
        assert_mean(times / time, KILLED_AT, BIAS)

    def test_a_sizer(self, compiled, time, length):
        cell = noisy(f"x = {length}; x' = {length / time}", x=0.5 * length / math.sqrt(time))
        times = removals(compiled, cell, 5000, when=f"A.x > {2 * length}")["time"]
        assert_law(times / time, stats.invgauss(0.25, 0, 4))

    def test_absorption(self, compiled, time, length):
        kind = noisy(f"x = {length / 2}", x=f"sqrt(x * {length / time})")
        assert_mean(final(compiled, kind, 3000, until=time)["x"] == 0, math.exp(-1), BIAS)

    def test_an_integral_of_noise(self, compiled, time, length):
        kind = noisy(f"x = 0; y = {5 * length}; y' = x / {time}", x=length / math.sqrt(time))
        assert_moments(final(compiled, kind, 5000, until=time)["y"] / length, 5, 1 / 3, BIAS)


@pytest.mark.parametrize(
    ("start", "when", "mean"),
    [
        (0, "sqrt(A.x^2 + A.y^2) > 1", 0.5),
        (0, "tanh(A.x)^2 > tanh(2)^2", 4),
        (0, "A.x == 1 or A.x == -1", 1),
        (0.5, "floor(A.x) != 0", 0.25),
    ],
)
def test_thresholds_that_a_slope_does_not_find(compiled, start, when, mean):
    assert_mean(removals(compiled, noisy(f"x = {start}; y = 0", x=1, y=1), 3000, when=when)["time"], mean, BIAS)


def test_a_drift_into_a_threshold_keeps_the_little_noise(compiled):
    assert_moments(removals(compiled, noisy("x = 1; x' = 1", x=1e-3), 5000, when="A.x > 2")["time"] - 1, 0, 1e-6, BIAS)


def test_a_threshold_that_a_kernel_moves_close(compiled):
    kind = noisy("x = 0") | {"traits": {"edge": 1e3}}
    narrow = {"narrow": {"rule": "A -> A", "at": [0.3], "do": "A.edge = A.x + 0.01"}}
    times = removals(compiled, kind, 3000, until=0.31, more=narrow, when="A.x > A.edge")["time"]
    assert_mean(np.arange(compiled.size(3000)) < len(times), 2 * stats.norm.sf(0.1), BIAS)


def test_no_record_lies_beyond_a_threshold_that_removes(compiled):
    absorb = {"absorb": {"rule": "A ->", "when": "A.x >= 0.3"}}
    assert np.nanmax(paths(compiled, noisy("x = 0"), 2000, np.linspace(0, 0.2, 200), absorb)) < 0.3


def test_an_event_reflects(compiled):
    assert_law(final(compiled, noisy("x = 0; at x < 0: x = -x"), 500)["x"], stats.halfnorm())


def test_types_that_change_back_and_forth_at_a_threshold(compiled):
    interactions = {
        "up": {"rule": "A -> B", "when": "A.x > 0", "do": "B = copy(A)"},
        "down": {"rule": "B -> A", "when": "B.x < 0", "do": "A = copy(B)"},
    }
    kinds = dict.fromkeys("AB", noisy("x = -0.2"))
    cells = compiled.run(kinds, interactions, {"A": compiled.size(1000)}).final
    assert cells["A"]["x"].max() <= 0 <= cells["B"]["x"].min()
    assert_law([*cells["A"]["x"], *cells["B"]["x"]], stats.norm(-0.2))


@pytest.mark.parametrize(
    ("antimony", "when"),
    [("x = 0; E: at 0.2 after x > 0.3 || time > 0.001: y = 1; y = 0", None), ("x = 0", "A.x > -9 and time > 0.2")],
    ids=["delayed event", "time"],
)
def test_a_firing_away_from_the_threshold_reads_the_bridge(compiled, antimony, when):
    hits = removals(compiled, noisy(antimony), 5000, **{"when": when} if when else {"event": "A.E"})
    assert_law(hits["A.x"] / np.sqrt(hits["time"]), stats.norm())


def test_records_at_any_spacing_are_brownian(compiled):
    times = np.array([1e-9, 2e-9, 1e-4, 0.3, 0.300001, 0.7, 1e3, 1e3 + 0.01])
    steps = np.diff(paths(compiled, noisy("x = 0"), 10_000, times), prepend=0) / np.sqrt(np.diff(times, prepend=0))
    for column in steps.T:
        assert_law(column, stats.norm())
    assert abs(np.corrcoef(steps.T) - np.eye(len(times))).max() < 5 / math.sqrt(len(steps))


def test_a_seed_gives_one_path_whatever_is_recorded_and_however_long(compiled):
    kind = noisy("x = 0; x' = -x")
    interactions = {
        "kick": {"rule": "A -> A", "rate": "A.x^2", "do": "A.x += 0.1"},
        "meet": {"rule": "A(a) + A(b) -> a + b", "rate": "exp(-(a.x - b.x)^2) / 20", "do": "a.x = -a.x"},
        "reset": {"rule": "A -> A", "when": "A.x > 1.5", "do": "A.x = 0"},
    }
    short = paths(compiled, kind, 20, [2], interactions)
    assert (paths(compiled, kind, 20, np.arange(1, 41) / 8, interactions)[:, 15] == short[:, 0]).all()


def test_contacts_of_walkers_that_start_close(compiled):
    walker = noisy("x = 0; y = 0", x="sqrt(2)", y="sqrt(2)") | {"traits": {"n": 0}}
    rate = "100 * exp(-((A.x - B.x)^2 + (A.y - B.y)^2) / 0.02)"
    touch = {"touch": {"rule": "A + B -> A + B", "rate": rate, "do": "A.n += 1"}}
    result = compiled.run({"A": walker, "B": walker}, touch, until=5, replicates=compiled.size(2000))
    assert_mean(per_run(result, result.final["A"], result.final["A"]["n"]), math.log(2001) / 4, BIAS)


@pytest.mark.parametrize(
    ("drift", "observed", "mean"),
    [
        ("-x^3", np.square, math.sqrt(2) * math.gamma(0.75) / math.gamma(0.25)),
        ("piecewise(-1, x > 0, 1)", abs, 0.5),
        ("-sin(x)", np.cos, special.i1(2) / special.i0(2)),
    ],
)
def test_the_stationary_law_of_a_drift_that_is_flat_in_places(compiled, drift, observed, mean):
    assert_mean(observed(paths(compiled, noisy(f"x = 0; x' = {drift}"), 50, range(10, 1000, 5))).ravel(), mean, BIAS)


def test_time_spent_in_a_narrow_window(compiled):
    time = integrate.quad(lambda t: 0.02 / math.sqrt(t + 4e-4) * math.exp(-0.125 / (t + 4e-4)), 0, 1)[0]
    assert_mean(final(compiled, noisy("x = 0.5; y = 0; y' = exp(-(x / 0.02)^2 / 2)"), 4000)["y"], time, BIAS)


def test_a_run_that_is_a_small_part_of_one_step(compiled):
    x = final(compiled, noisy("x = 1000; x' = -1e-3 * x", x=0.01), 10_000)["x"]
    assert_moments(x - 1000 * math.exp(-1e-3), 0, 1e-4, BIAS)


def test_a_forcing_that_is_small_beside_the_variable(compiled):
    assert_mean(final(compiled, noisy("x = 1e6; x' = cos(time)", x=1e-3), 100)["x"] - 1e6, math.sin(1), BIAS)


@pytest.mark.parametrize(("noise", "top"), [("sqrt(x * (1 - x))", 1), ("sqrt(x) * sqrt(K - x)", 2)])
def test_a_diffusion_stays_between_two_zeros_of_its_noise(compiled, noise, top):
    x = paths(compiled, noisy(f"K = {top}; x = K / 2; x' = -x * (1 - x / K)", x=noise), 1000, range(1, 21)) / top
    assert 0 <= x.min() < x.max() <= 1
    assert_mean(x[:, -1] == 1, 1 / (1 + math.e), BIAS, 1)


def test_langevin_with_no_net_drift(compiled):
    kind = {"antimony": "X => 2 X; X; X => ; X; X = 100", "mode": "langevin"}
    assert_moments(final(compiled, kind, 10_000, until=10)["X"], 100, 2000, BIAS)


@pytest.mark.parametrize(
    ("antimony", "noise"),
    [
        ("x = -1", "sqrt(x)"),
        ("x = 0.1; x' = -1", "sqrt(x)"),
        ("x = 0; x' = sqrt(x)", "1"),
        ("x = 0.1; x' = log(x)", "1"),
        ("x = 1; x' = x^2", "0.1"),
        ("x = 0", "1 / x"),
        ("x = 0", "sqrt(0.5 - time)"),
    ],
)
def test_a_diffusion_that_is_no_number_is_an_error(compiled, antimony, noise):
    with pytest.raises(sbmlabm.SimulationError, match=r"'x' of A is no longer a finite number"):
        final(compiled, noisy(antimony, x=noise), 20, until=5)


@pytest.mark.parametrize("step", [None, 0.03])
def test_equations_that_end_with_the_run(compiled, step):
    assert_moments(final(compiled, noisy("x = 0", x="sqrt(1 - time)"), 5000, sde_step=step)["x"], 0, 0.5, BIAS)
