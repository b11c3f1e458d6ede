"""One agent between interactions: ODEs, jumps, events and their mixtures, with the cases that roadrunner gets wrong."""

import math

import numpy as np
import pytest
from engine.checks import assert_first_firings, assert_law, assert_mean, assert_moments, expectation, master_equation
from engine.running import jumping
from scipy import integrate, linalg, stats

import sbmlabm

# Whether something follows the path decides how roadrunner is asked for it.
WATCHES = pytest.mark.parametrize(
    "watch", [{}, {"watch": {"rule": "A ->", "when": "A.X < -1e300"}}], ids=["free", "watched"]
)


def final(engine, kind, size=1, watch=None, **options):
    return engine.run({"A": kind}, watch, {"A": size}, **options).final["A"]


def recorded(engine, kind, times, names=("X",), watch=None, size=1, **options):
    record = {"times": list(times), "states": {"A": list(names)}}
    return engine.run({"A": kind}, watch, {"A": size}, record=record, until=times[-1], **options).states["A"]


@WATCHES
@pytest.mark.parametrize(
    ("model", "solution"),
    [
        ("X = 2; X' = 0.5 - 3 * X", lambda t: 1 / 6 + 11 / 6 * np.exp(-3 * t)),
        ("X = 2; X' = 1 + 1e-13 * X", lambda t: 2 + t),
        (
            "X = 0; y = 1; X' = 2 * y + time; y' = 1 - 0.01 * y",
            lambda t: 200 * t + 19800 * np.expm1(-t / 100) + t**2 / 2,
        ),
        ("X = 0; X' = 500 * X", lambda t: 0 * t),
        ("X = 1; X' = 500 * (X - 1)", lambda t: 1 + 0 * t),
        ("X = 0.1; X' = X * (1 - X)", lambda t: 1 / (1 + 9 * np.exp(-t))),
        ("X = 0; X' = 2^time", lambda t: (2**t - 1) / np.log(2)),
        ("X = 0; X' = floor(time)", lambda t: np.floor(t) * (t - (np.floor(t) + 1) / 2)),
        ("X = 1; X' = -sqrt(X)", lambda t: np.maximum(1 - t / 2, 0) ** 2),
        ("X = 0; X' = piecewise(1, X < 2, 0.5)", lambda t: np.minimum(t, 1 + t / 2)),
        ("X = 1; X' = -1e6 * (X - cos(time)) - sin(time)", np.cos),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_flows_follow_their_solutions(engine, model, solution, watch):
    times = np.linspace(0, 5, 18)
    assert recorded(engine, model, times, watch=watch)["X"].to_numpy() == pytest.approx(
        solution(times), rel=2e-5, abs=2e-5
    )


PULSES = {
    "1e4 * exp(-((time - 3.3) / 1e-4)^2)": math.sqrt(math.pi),
    "piecewise(1e6, time > 3.3 && time < 3.3 + 1e-6, 0)": 1,
    "piecewise(1e4, abs(clock - 6.6) < 1e-4, 0)": 1,
    "1e4 * (tanh((time - 3.3) / 1e-5) - tanh((time - 3.3001) / 1e-5))": 2,
    "1e4 * max(0, 1 - abs(time - 3.3) / 1e-4)": 1,
    "piecewise(1e3, time - floor(time) < 1e-4, 0)": 1,
    "1e4 * exp(-((clock - 6.6) / 2e-4)^2)": math.sqrt(math.pi),
    "1e4 * exp(-((time - 3.3) / 1e-4)^2) + 1e4 * exp(-((time - 7) / 1e-4)^2)": 2 * math.sqrt(math.pi),
}


@WATCHES
@pytest.mark.parametrize("pulse", PULSES)
def test_no_pulse_in_an_ode_is_stepped_over(engine, pulse, watch):
    model = f"X = 1; clock = 0; clock' = 2; drug := {pulse}; X' = -drug * X^2"
    assert final(engine, model, watch=watch, until=10)["X"].item() == pytest.approx(1 / (1 + PULSES[pulse]), rel=1e-4)


def test_a_narrow_gate_on_a_growing_size_is_not_stepped_over(engine):
    model = "X = 1; s = 1; s' = 0.1 * s; X' = piecewise(-100 * X^2, s > 2 && s < 2.002, 0)"
    assert final(engine, model, until=10)["X"].item() == pytest.approx(1 / (1 + 1000 * math.log(1.001)), rel=1e-3)


VAN_DER_POL = "X = 2; y = 0; X' = y; y' = {0} * (1 - X^2) * y - X"


@WATCHES
@pytest.mark.parametrize(("stiffness", "until"), [(1, 10), (1000, 1200)], ids=["mild", "stiff"])
def test_the_error_follows_the_tolerance(engine, stiffness, until, watch):
    times = np.linspace(0, until, 12)
    exact = integrate.solve_ivp(
        lambda _, v: (v[1], stiffness * (1 - v[0] ** 2) * v[1] - v[0]),
        (0, until),
        (2, 0),
        "LSODA",
        times,
        rtol=1e-12,
        atol=1e-14,
    ).y[0]
    for rtol in (1e-5, 1e-7, 1e-9):
        found = recorded(engine, VAN_DER_POL.format(stiffness), times, watch=watch, rtol=rtol)["X"]
        assert abs(found - exact).max() < 300 * rtol


@pytest.mark.parametrize("stiffness", [1, 1e7], ids=["explicit", "stiff"])
def test_the_steppers_converge_at_high_order(compiled, stiffness):
    """The slope of the error against the number of steps, which trajectories show."""
    model = f"X = 0; y = 1; z = 0; X' = y; y' = -X; z' = {stiffness} * (X - z) + y"
    steps, errors = [], []
    for rtol in (1e-6, 1e-10):
        path = compiled.run({"A": model}, record={"trajectories": {"A": ["X"]}}, until=50, rtol=rtol).trajectories["A"]
        steps.append(len(path))
        errors.append(abs(path["X"] - np.sin(path["time"])).max())
    assert math.log(errors[0] / errors[1]) / math.log(steps[1] / steps[0]) > 3.8
    assert steps[0] < 2_000


def test_robertsons_stiff_problem(engine):
    model = "X = 1; Y = 0; Z = 0; X => Y; 0.04 * X; 2 Y => Y + Z; 3e7 * Y^2; Y + Z => X + Z; 1e4 * Y * Z"
    exact = integrate.solve_ivp(
        lambda _, v: np.array([[-1, 0, 1], [1, -1, -1], [0, 1, 0]]) @ [0.04 * v[0], 3e7 * v[1] ** 2, 1e4 * v[1] * v[2]],
        (0, 1e7), (1, 0, 0), "LSODA", rtol=1e-11, atol=1e-20,
    ).y[:, -1]  # fmt: skip
    assert final(engine, model, until=1e7)[["X", "Y", "Z"]].to_numpy()[0] == pytest.approx(exact, rel=1e-4)


@WATCHES
@pytest.mark.parametrize(("volume", "unit"), [(1e-15, 1e-9), (1e-15, 1), (1, 1e-15), (1e6, 1e9)])
def test_units_do_not_matter(engine, volume, unit, watch):
    model = f"""compartment c = {volume}; species S in c = {unit}, X in c = 0, P in c = 0
        S => X; c * S^2 / {unit}; X => P; c * X * S / {unit}"""
    cell = final(engine, model, watch=watch, until=3).iloc[0]
    assert (cell[["S", "X", "P"]] / unit).tolist() == pytest.approx(
        [1 / 4, np.log(4) / 4, (3 - np.log(4)) / 4], rel=1e-5
    )


@pytest.mark.parametrize(
    "model",
    [
        "X = 0; X' = piecewise(1e-15, time > 1, 0) - 1e15 * X^2",
        "X = 0; k = 0; X' = k - 1e15 * X^2; at time > 1: k = 1e-15",
        "compartment c = 1e-15; species X in c = 0; => X; c * piecewise(1e-15, time > 1, 0); X => ; c * 1e15 * X^2",
    ],
    ids=["by a rule", "by an event", "in a femtolitre"],
)
def test_a_tiny_variable_that_is_switched_on_later(engine, model):
    assert final(engine, model, until=3)["X"].item() * 1e15 == pytest.approx(math.tanh(2), rel=1e-4)


def test_a_tiny_value_given_by_a_kernel(engine):
    dose = {"dose": {"rule": "A -> A", "at": [1], "do": "A.X = 1e-15"}}
    cell = final(engine, "X = 0; V = 1; V' = 0.1 * V^2; X' = -1e15 * X^2", watch=dose, until=4)
    assert cell["X"].item() * 1e15 == pytest.approx(1 / 4, rel=1e-4)


@WATCHES
@pytest.mark.parametrize(
    ("model", "law"),
    [
        ("=> X; 10; X => ; X; X = 0", stats.poisson(10 * (1 - math.exp(-2)))),
        ("X => ; 0.5 * X; X = 20", stats.binom(20, math.exp(-1))),
        ("=> X; 0.5; X = 0", stats.poisson(1)),
        ("X => 2 X; X; X = 1", stats.geom(math.exp(-2))),
        ("=> X; 3 * (1 + sin(5 * time)); X = 0", stats.poisson(6 + 0.6 * (1 - math.cos(10)))),
        ("=> X; piecewise(3e6, time > 1 && time < 1 + 1e-6, 0); X = 0", stats.poisson(3)),
        ("Y -> X; 2 * Y - X; Y = 30; X = 0", stats.binom(30, 2 / 3 * (1 - math.exp(-6)))),
        ("=> X; 3 * s; s' = -s^2; s = 1; X = 0", stats.poisson(3 * math.log(3))),
        ("=> X; k; k = 0; X = 0; at time >= 0.5: k = 2", stats.poisson(3)),
        ("=> X; k; k = 0; X = 0; at time == 0.5: k = 2", stats.poisson(3)),
        ("=> X; k; k = 0; X = 0; s = 1; s' = s; at s >= 2: k = 2", stats.poisson(2 * (2 - math.log(2)))),
        ("=> X; 1e-9; X = poisson(4)", stats.poisson(4)),
        ("=> X; 1e-9; X = 0; at time > 1: X = poisson(4)", stats.poisson(4)),
        ("=> X; 1e-9; X = 7; at time > 1: X = X / 4", stats.bernoulli(0.75, loc=1)),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_jumps_follow_their_laws(engine, model, law, watch):
    assert_law(final(engine, jumping(model), engine.size(10_000), watch, until=2)["X"], law)


@WATCHES
def test_recorded_jumps_lie_on_one_path(engine, watch):
    size = engine.size(30_000)
    states = recorded(engine, jumping("=> X; 2; X = 0"), [0, 0.5, 1, 2], watch=watch, size=size)
    steps = np.diff(states.pivot(index="agent", columns="time", values="X").to_numpy())
    assert_law(steps[:, 1], stats.poisson(1))
    assert_law(steps[:, 2], stats.poisson(2))
    assert_mean(steps[:, 0] * steps[:, 1], 1)


@WATCHES
def test_paths_of_very_many_jumps_are_not_cut_short(engine, watch):
    assert final(engine, jumping("=> X; 250000; X = 0"), watch=watch)["X"].item() == pytest.approx(250_000, abs=2_500)


def test_sisters_and_runs_have_streams_of_their_own(engine):
    division = {"division": {"rule": "A(m) -> A(a) + A(b)", "at": [0], "do": "a = copy(m); b = copy(m)"}}
    sisters = final(engine, jumping("=> X; 5; X = 0"), watch=division, replicates=engine.size(10_000))["X"].to_numpy()
    assert_law(sisters[::2] - sisters[1::2], stats.skellam(5, 5))


def test_a_draw_in_an_initial_assignment_is_made_once(engine):
    cells = final(engine, "k = uniform(1, 2); X = k; Y = 2 * k; X' = 0 * X; Y' = 0 * Y", 100)
    assert (cells["Y"] == 2 * cells["X"]).all() and cells["X"].nunique() == 100


@WATCHES
def test_dimerisation_follows_its_master_equation(engine, watch):
    law = master_equation(9, lambda n: [(n - 2, 0.2 * n * (n - 1)), (n + 2, 0.25 * (9 - n))], 1)
    cells = final(
        engine, jumping("2 X => D; 0.2 * X * (X - 1); D => 2 X; 0.5 * D; X = 9; D = 0"), engine.size(20_000), watch
    )
    assert_moments(cells["X"], expectation(law), expectation(law, lambda n: n * n) - expectation(law) ** 2)


@WATCHES
@pytest.mark.parametrize("length", [16, 17, 45])
def test_large_networks(engine, length, watch):
    """Molecules hop along a ring, each on its own."""
    names = ["X", *(f"X{i}" for i in range(1, length))]
    rates = {(i, (i + way) % length): 1 + i % 3 + (way > 0) for i in range(length) for way in (1, -1)}
    model = "\n".join(f"{names[i]} => {names[j]}; {rate} * {names[i]}" for (i, j), rate in rates.items())
    model += "\n" + "; ".join(f"{name} = {6 * (name == 'X')}" for name in names)
    size = engine.size(8_000)
    states = recorded(engine, jumping(model), [0.25, 0.5, 1], names, watch, size).query("time == 1")
    law = master_equation(0, lambda i: [(j, rate) for (source, j), rate in rates.items() if source == i], 1)
    assert (states[names].sum(axis=1) == 6).all()
    for i in (0, 1, length - 1):
        assert_law(states[names[i]], stats.binom(6, law[i]))


@pytest.mark.parametrize("mode", ["gillespie", "adaptive"])
def test_agents_that_take_turns_in_a_large_network_keep_their_paths(compiled, mode):
    model = "\n".join(f"X{i} => X{(i + 1) % 70}; {1 + i % 3} * X{i}; X{i} = {i % 2 * 9}" for i in range(70))
    kinds, traced = {"A": {"antimony": model, "mode": mode}}, {"trajectories": {"A": ["X0"]}}
    in_turns, alone = (compiled.run(kinds, None, {"A": 11}, record=x, until=2).final["A"] for x in ({}, traced))
    assert in_turns.equals(alone)


def test_bursts(engine):
    kind = jumping("make: => X; 3; X => ; X; X = 0", bursts={"make": "geometric(mean=2)"})
    assert_law(final(engine, kind, engine.size(10_000), until=14)["X"], stats.nbinom(3, 1 / 3))


def test_system_size_in_tiny_units(engine):
    model = "compartment c = 1e-15; species X in c = 0; => X; c * 2e-8; X => ; c * X"
    cells = final(engine, jumping(model, system_size=6e23), engine.size(10_000))
    assert_law(np.round(cells["X"] * 6e8, 6), stats.poisson(12 * (1 - math.exp(-1))))


@pytest.mark.parametrize(
    "drift",
    ["G - X", "(G - X) * (1 + 1e-30 * X^2)", "G - y; y = 0; y' = 1e7 * (X - y)"],
    ids=["closed", "solved", "stiff"],
)
def test_a_flow_driven_by_a_telegraph(engine, drift):
    kind = jumping(f"=> G; 2 * (1 - G); G => ; 3 * G; G = 0; X = 0; X' = {drift}")
    # The moments 1, G, X, G X and X^2 obey linear equations.
    moments = [[0, 0, 0, 0, 0], [2, -5, 0, 0, 0], [0, 1, -1, 0, 0], [0, 1, 2, -6, 0], [0, 0, 0, 2, -2]]
    _, _, mean, _, square = linalg.expm(np.array(moments, float))[:, 0]
    assert_moments(final(engine, kind, engine.size(12_000))["X"], mean, square - mean**2)


def test_jumps_into_a_continuous_species(engine):
    kind = {"antimony": "make: => X; 4; X => ; X; X = 0", "reactions": {"make": "gillespie"}}
    assert_moments(final(engine, kind, engine.size(20_000))["X"], 4 * (1 - math.exp(-1)), 2 * (1 - math.exp(-2)))


def test_an_event_fires_on_time_among_slow_jumps(engine):
    model = "=> X; 0.1; X = 0; s = 1; s' = s; noted = 0; at s >= 2: noted = time"
    assert final(engine, jumping(model), 20, until=2)["noted"].to_numpy() == pytest.approx(math.log(2), rel=1e-5)


def test_an_event_on_a_count_fires_at_the_jump(engine):
    size = engine.size(10_000)
    noted = final(engine, jumping("=> X; 2; X = 0; noted = 0; at X >= 3: noted = time"), size, until=2)["noted"]
    assert_first_firings(noted[noted > 0], size, lambda t: -stats.gamma.logsf(2 * t, 3), 2)


def test_a_rate_on_a_jumping_state_follows_the_master_equation(engine):
    size = engine.size(20_000)
    law = master_equation(0, lambda n: [] if n < 0 else [(n + 1, 6 * (n < 40)), (n - 1, 2 * n), (-1, 0.2 * n)], 2)
    interactions = {
        "death": {"rule": "A ->", "rate": "0.2 * A.X"},
        "touch": {"rule": "A -> A", "rate": "A.X", "do": "A.n += 1"},
    }
    cells = final(engine, jumping("=> X; 6; X => ; 2 * X; X = 0", traits={"n": 0}), size, interactions, until=2)
    assert_mean(np.arange(size) < len(cells), 1 - law[-1])
    assert_mean(cells["X"], expectation(law, lambda n: max(n, 0)) / (1 - law[-1]))


@pytest.mark.parametrize(
    ("model", "message"),
    [("X => ; 1 - 2 * X; X = 1", "negative"), ("X => ; 50; X = 1", "negative"), ("=> 0.5 X; 50; X = 0", "whole")],
)
def test_impossible_jumps_are_errors(engine, model, message):
    with pytest.raises(sbmlabm.Error, match=message):
        final(engine, jumping(model))


def test_many_founders_may_have_an_event_just_after_the_start(compiled):
    result = compiled.run(
        {"A": "X = 0; at time > 0: X = 1"}, initial={"A": 1_050_000}, record={"final": False, "totals": {"A": ["X"]}}
    )
    assert result.counts["A.X"].iloc[-1] == 1_050_000


def test_a_variable_that_leaves_zero_steeply_late_in_a_run(engine):
    # Beside the tiny u, the first step that meets x's absolute tolerance is too short to advance time.
    kind = "u = 1e-20; u' = -u * x; x = 0; k = 0; x' = k * (1 - x^2); at time >= 34: k = 1000"
    result = engine.run({"A": kind}, until=34.001)
    assert result.final["A"]["x"].item() == pytest.approx(math.tanh(1), rel=1e-4)
