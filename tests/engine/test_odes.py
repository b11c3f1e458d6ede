"""The ODE solver on what error control alone gets wrong: zeros, poles, narrow windows and very small values."""

import math

import numpy as np
import pytest
from scipy import integrate, special

import sbmlabm


def final(engine, model, until, **options):
    return engine.run({"A": model}, until=until, **options).final["A"].iloc[0]


def states(engine, model, names, until, **options):
    record = {"times": np.linspace(0, until, 401).tolist(), "states": {"A": names}}
    return engine.run({"A": model}, record=record, until=until, **options).states["A"][names]


def steps(engine, model, until, **options):
    record = {"trajectories": {"A": ["X"]}}
    return len(engine.run({"A": model}, record=record, until=until, **options).trajectories["A"])


@pytest.mark.parametrize(
    "law",
    [
        *(f"10 * S / (1e-{decades} + S)" for decades in (3, 7, 12, 20, 40)),
        "10 * S^2 / (1e-14 + S^2)",
        "10 * S^2.5 / (1e-14 + S^2.5)",
        "10 * (1 - exp(-S / 1e-7))",
        "10 * tanh(S / 1e-7)",
        "min(10, 1e9 * S)",
        "piecewise(10, S > 0, 0)",
        "10 * S^0.1",
    ],
)
def test_saturated_uptake_stops_at_zero(compiled, law):
    found = states(compiled, f"S => P; {law}; S = 5; P = 0", ["S", "P"], 10)
    assert found["S"].min() >= 0
    assert found["P"].iloc[-1] == pytest.approx(5, rel=1e-6)
    assert (found["S"] + found["P"]).to_numpy() == pytest.approx(5, rel=1e-8)


@pytest.mark.parametrize("half", [1e-4, 1e-9, 1e-14, 1e-25])
def test_saturated_uptake_keeps_pace_with_a_supply(compiled, half):
    cell = final(compiled, f"=> S; 2 + sin(time); S => P; 10 * S / ({half} + S); S = 5; P = 0", 10)
    supply = 2 + math.sin(10)
    assert cell["S"] / half == pytest.approx(supply / (10 - supply), rel=1e-3)
    assert cell["P"] == pytest.approx(26 - math.cos(10), rel=1e-5)


@pytest.mark.parametrize("half", [1e-3, 1e-6, 1e-9, 1e-12])
def test_a_zero_order_switch_stops_at_its_total(compiled, half):
    model = f"X = 0.2; X' = 2 * (1 - X) / ({half} + 1 - X) - X / ({half} + X)"
    assert final(compiled, model, 10)["X"] == pytest.approx(1 - half, abs=1e-5)
    assert steps(compiled, model, 10) < 2_000


def test_a_variable_crosses_zero_if_its_equation_says_so(compiled):
    cell = final(compiled, "X = 1; y = 0; X' = -1 - X^2 / 100; y' = X^3", 2)
    assert cell["X"] == pytest.approx(10 * math.tan(math.atan(0.1) - 0.2), rel=1e-6)


WIDTH = 1e-3
WINDOWS = {
    "exp(-((s - 2.5) / w)^2)": math.sqrt(math.pi),
    "exp(-(s * s - 5 * s + 6.25) / w^2)": math.sqrt(math.pi),
    "2^(-((s - 2.5) / w)^2)": math.sqrt(math.pi / math.log(2)),
    "exp(-(ln(s / 2.5) * 2.5 / w)^2)": math.sqrt(math.pi),
    "piecewise(1, abs(s - 2.5) < w, 0)": 2,
    "piecewise(1, (s - 2.5) * (s - 2.5 - w) < 0, 0)": 1,
    "piecewise(1, s > 2.5, 0) * piecewise(1, 2 * s < 5 + 2 * w, 0)": 1,
    "piecewise(1, floor(s / w) == 2500, 0)": 1,
    "floor(s / 2.5) - floor(s / (2.5 + w))": 1,
    "max(0, 1 - abs(s - 2.5) / w)": 1,
    "max(0, 1 - ((s - 2.5) / w)^2)": 4 / 3,
    "tanh((s - 2.5) / (w / 10)) - tanh((s - 2.5 - w) / (w / 10))": 2,
    "1 / (1 + exp(-(s - 2.5) / (w / 50))) / (1 + exp((s - 2.5 - w) / (w / 50)))": 1,
    "1 / (1 + (2.5 / s)^5e4) / (1 + (s / (2.5 + w))^5e4)": 1,
    "1 / (1 + ((s - 2.5) / w)^8)": math.pi / 4 / math.sin(math.pi / 8),
    "1 / cosh((s - 2.5) / w)": math.pi,
    "sin(s * pi / 5)^4e6": 5 / math.pi * math.sqrt(2 * math.pi / 4e6) / WIDTH,
}


@pytest.mark.parametrize("stiffness", ["", "z = 0; z' = 1e7 * (s - z^2)"], ids=["explicit", "stiff"])
@pytest.mark.parametrize("window", WINDOWS)
def test_no_window_in_a_solved_variable_is_stepped_over(compiled, window, stiffness):
    model = f"w = {WIDTH}; s = 1; s' = 0.1 * s / (0.01 + s); X = 0; X' = {window}; {stiffness}"
    assert final(compiled, model, 24)["X"] == pytest.approx(WINDOWS[window] * WIDTH * 2.51 / 0.25, rel=2e-5)


@pytest.mark.parametrize("unit", [1e-15, 1, 1e15])
def test_a_slow_variable_crosses_a_threshold(compiled, unit):
    model = f"s = 1e5; s' = 1e5 / s; X = 0; X' = {unit} * max(0, floor(s - 1e5 - 0.5))"
    crossed = 1.5 + 1.5**2 / 2e5
    assert final(compiled, model, 2)["X"] / unit == pytest.approx(2 - crossed, rel=1e-5)


def test_a_fast_equilibrium_is_disturbed_late(compiled):
    model = "X = 1; y = 1; X' = 1e12 * (y - X); y' = 1e-20 * X^2; at time > 1e9: X = 5"
    assert final(compiled, model, 2e9)["X"] == pytest.approx(1)


def test_a_fast_variable_that_is_below_its_tolerance_is_found_to_be_stiff(compiled):
    """Explicit steps that are too long take it below zero, and those that stand are too short to show why."""
    others = "; ".join(f"Z{i} = 1; Z{i}' = -0.01 * Z{i}^2 * X" for i in range(30))
    model = f"X = 1; X' = -0.1 * X^2; Y = 0; Y' = 1e-13 * X - 300 * Y * X; {others}"
    assert steps(compiled, model, 100, atol=1e-9) < 300


def test_steps_that_events_keep_cutting_short_do_not_overflow(compiled):
    cell = final(compiled, "r' = 1 + 1e-300 * sin(r); r = 0; X = 0; at r >= 0.01: r = 0, X = X + 1", 30.005)
    assert (cell["X"], cell["r"]) == pytest.approx((3000, 0.005))


def test_agents_share_the_switches_of_their_own_run_only(compiled):
    model = "p = 1; X = 0; X' = (time % p < 0.1) + 1e-30 * X^2"
    result = compiled.run({"A": model}, initial={"A": 3}, until=12, sweep={"A.p": [1, 2, 0.5]})
    assert result.final["A"]["X"].tolist() == pytest.approx([1.2] * 3 + [0.6] * 3 + [2.4] * 3)


def test_a_faint_window_on_a_moving_baseline(compiled):
    model = "s = 1; s' = 1 / s; X = 0; X' = (1 + 0.1 * exp(-((s - 2.5) / 0.01)^2)) / s"
    assert final(compiled, model, 12)["X"] == pytest.approx(4 + 1e-3 * math.sqrt(math.pi), rel=1e-6)


def test_a_condition_that_bounds_cannot_decide_is_passed(compiled):
    model = "x = 1; y = 1; x' = -x^2; y' = -y^2; X = 0; X' = piecewise(5, x > y, 1) * min(x, y)"
    assert final(compiled, model, 9)["X"] == pytest.approx(math.log(10), rel=1e-6)


@pytest.mark.parametrize(
    ("model", "log_of_x"),
    [
        ("X = 1; X' = r * X - 1e-30 * X^2", -20),
        ("X = 1; X' = r * X - 1e-30 * X^2 + 1e-90", -20),
        ("X = -1; X' = r * X - 1e-30 * X^3", -20),
        ("X = 1; y = 1; X' = (2 + r) * y - 2 * X - 1e-30 * X^2; y' = (2 + r) * X - 2 * y", -20),
        ("X = 1; y = 0; X' = r * X - y - 1e-30 * X^3; y' = r * y + X", -20 + math.log(abs(math.cos(100)))),
        (
            "N = 1e40; X = 1; y = 1; R = 0; S := N - X - y - R; "
            "y' = (2 + r) * S * X / N - 2 * y; X' = (2 + r) * y - 2 * X; R' = X",
            -20,
        ),
        (
            "S = 1e40; X = 1; y = 1; R = 0; S => y; (2 + r) * S * X / 1e40; y => X; 2 * y; => X; r * y; "
            "X => R; 2 * X; R => S; R",
            -20,
        ),
        ("d = 1; d' = -2 * d * (1 + 1e-30 * d); X = 0; X' = piecewise(0, time < 40, d + X)", -20 - math.log(3)),
    ],
    ids=["alone", "immigration", "negative", "two stages", "a spiral", "SEIR", "SEIRS", "from a dormant stage"],
)
def test_regrowth_from_very_little(compiled, model, log_of_x):
    cell = final(compiled, f"r := piecewise(-2, time < 40, 1); Z = 1e9; Z' = -Z^2 / 1e12; {model}", 100)
    assert math.log(abs(cell["X"])) == pytest.approx(log_of_x, abs=1e-3)


@pytest.mark.parametrize(
    ("reader", "expected"),
    [
        ("X' = d / (1e-25 + d)", 25 * math.log(10)),
        ("X' = piecewise(1, d > 1e-25, 0)", 25 * math.log(10)),
        ("X' = 0; at d < 1e-25: X = time", 25 * math.log(10)),
        ("e = 1; e' = -1.01 * e * (1 + 1e-30 * e); X' = d / (d + e)", 100 * math.log((1 + math.e) / 2)),
        ("X' = -ln(d)", 5000),
    ],
)
def test_what_reads_a_vanishing_variable_sees_its_true_value(compiled, reader, expected):
    model = f"d = 1; d' = -d * (1 + 1e-30 * d); X = 0; {reader}"
    assert final(compiled, model, 100)["X"] == pytest.approx(expected, rel=1e-5)


NETWORK = """compartment c = {volume}; species A in c = {unit}, B in c = {unit} / 2, C in c = 0, D in c = 0, X in c = 0
    A + B -> C; c * {speed} * (5 * A * B / {unit} - C); C => D + B; c * {speed} * 2 * C
    2 D => X; c * {speed} * 3 * D^2 / (1e-6 * {unit} + D); X => ; c * {speed} * X * (1 + sin({speed} * time))
"""


@pytest.mark.parametrize(
    ("change", "other"),
    [
        *(({key: 10.0**power}, "") for key in ("speed", "unit", "volume") for power in (-15, -6, 6, 15)),
        *(({}, f"Z = {size}; Z' = -Z * A") for size in (1e-200, 1e100)),
    ],
)
def test_units_and_unrelated_species_change_nothing(compiled, change, other):
    def solved(other="", speed=1, unit=1, volume=1):
        model = NETWORK.format(speed=speed, unit=unit, volume=volume) + other
        return final(compiled, model, 10 / speed)["X"] / unit, steps(compiled, model, 10 / speed)

    (plain, plain_steps), (changed, changed_steps) = solved(), solved(other, **change)
    assert changed == pytest.approx(plain, rel=1e-5)
    assert changed_steps < 1.5 * plain_steps


def test_a_sweep_may_span_many_decades(compiled):
    sizes = [1e-15, 1e-9, 1, 1e9]
    result = compiled.run({"A": "k = 1; X = 0; X' = k - X^2 / k"}, until=2, sweep={"A.k": sizes})
    assert (result.final["A"]["X"] / sizes).tolist() == pytest.approx([math.tanh(2)] * 4, rel=1e-5)


def test_a_variable_that_is_only_rounding_error_costs_little(compiled):
    model = "a = 1; b = 3; a' = -a^2; b' = -b^2 / 3; y = 0; y' = 3 * a - b - y; X = 0; X' = y + 0.1 * X"
    assert steps(compiled, model, 20) < 300


@pytest.mark.parametrize(
    ("rate", "expected"),
    [
        ("sqrt(10 - time)", 2 / 3 * 10**1.5),
        ("1 / sqrt(10 - time)", 2 * math.sqrt(10)),
        ("ln(10 - time)", 10 * math.log(10) - 10),
        ("piecewise(time^3, time <= 10)", 2500),
        ("sqrt(1 - X)", 1),
    ],
)
def test_equations_need_only_hold_until_the_end(compiled, rate, expected):
    assert final(compiled, f"X = 0; X' = {rate}", 10)["X"] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    "rate", ["sqrt(10 - time)", "1 + X^2", "1 / (time - 5)", "1 / (time - 5)^2", "1 / (1 - X)", "-1 / (1 + X)"]
)
def test_equations_that_end_too_soon_are_an_error(compiled, rate):
    with pytest.raises(sbmlabm.Error, match="'X'"):
        final(compiled, f"X = 0; X' = {rate}", 10.001)


def test_ion_channel_rates_pass_their_removable_poles(compiled):
    def slopes(t, v):
        u = 30 * math.sin(t) - 10
        return [0.1 * u / -math.expm1(-u / 10) * (1 - v[0]) - v[0] * math.sin(u) / u]

    model = "V = -10; V' = 30 * cos(time); X = 0; X' = 0.1 * V / (1 - exp(-V / 10)) * (1 - X) - X * sin(V) / V"
    exact = integrate.solve_ivp(slopes, (0, 30), [0], rtol=1e-11, atol=1e-13).y[0, -1]
    assert final(compiled, model, 30)["X"] == pytest.approx(exact, rel=1e-4)


@pytest.mark.parametrize("direction", [1, -1])
def test_a_variable_crosses_zero_where_its_equation_is_zero_over_zero(engine, direction):
    result = engine.run({"Cell": f"v' = {direction} * 20 * v / (exp(0.117 * v) - 1) / 9; v = {-10 * direction}"})

    def slope(_, v):
        return direction * 20 / 9 / 0.117 / special.exprel(0.117 * v)

    expected = integrate.solve_ivp(slope, (0, 1), [-10 * direction], rtol=1e-11).y[0, -1]
    assert expected * direction > 1
    np.testing.assert_allclose(result.final["Cell"]["v"], expected, rtol=1e-4)


@pytest.mark.parametrize("start", [0, 1e-30])
def test_a_loss_that_is_tiny_at_first_does_not_make_its_variable_huge(engine, start):
    def hill(x):
        return x**8 / (0.5**8 + x**8)

    def rates(_, y):
        c, p, a = y
        return [0.1 - 3 * c * hill(a), 3 * (1 - p) * hill(c) - p, 3 * (1 - a) * hill(p) - a]

    text = "c' = 0.1 - 3*c*H(a); p' = 3*(1 - p)*H(c) - p; a' = 3*(1 - a)*H(p) - a"
    text = f"function H(x) x^8 / (0.5^8 + x^8) end; {text}; c = 0; p = {start}; a = {start}"
    expected = integrate.solve_ivp(rates, (0, 30), [0, 0, 0], rtol=1e-11, atol=1e-14, max_step=0.1).y[:, -1]
    np.testing.assert_allclose(
        engine.run({"Cell": text}, until=30).final["Cell"][[*"cpa"]].iloc[0], expected, rtol=1e-4
    )


def test_what_is_left_of_a_species_that_nearly_runs_out_is_right_by_default(engine):
    model = "A => B; 0.7392 * B * A / (1.965 + A); B => A; 0.812 * A * B / (0.0002212 + B) * A / (0.1142 + A + B)"
    left = engine.run({"Cell": f"{model}; A = 2.641; B = 1.295"}, until=0.7769).final["Cell"]["B"][0]
    assert abs(left - 1.721453e-4) < 7e-7  # by SciPy's Radau at 1e-12
