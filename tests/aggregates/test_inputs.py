"""Ids that follow an expression: of time, of the population, or of a single agent."""

from math import exp

import numpy as np
import pytest
from scipy import integrate, stats

import sbmlabm

both_engines = pytest.mark.parametrize("engine", ["compiled", "roadrunner"])
ADDING = "x' = u; x = 0; u = 0"


def model_of(cell, inputs, count=1, others=None, **keys):
    agents = {"Cell": ({"antimony": cell} if isinstance(cell, str) else cell) | {"inputs": inputs}, **(others or {})}
    initial = [{"type": "Cell", "count": count}, *({"type": name} for name in others or ())]
    return sbmlabm.Model(agents=agents, **{"initial": initial} | keys)


def run(model, until, **options):
    return model.simulate(until=until, **{"seed": 1, "workers": 1} | options)


@both_engines
def test_a_parameter_and_a_boundary_species_follow_time(engine):
    cell = "compartment c = 3; species $S in c, X in c; S => X; c * k * S; X = 0; S = 7; k = 9; y = 2 + S; y' = 0"
    model = model_of(cell, {"S": "1 + time", "k": "a * (time > 1)"}, parameters={"a": 2})
    found = run(model, 2, engine=engine).final["Cell"].iloc[0]
    np.testing.assert_allclose(found[["X", "S", "k", "y"]], [5, 3, 2, 3], rtol=1e-6)


@both_engines
@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_growth_that_reads_the_biomass_is_logistic(engine, unit):
    division = {"rule": "Cell(m) -> Cell(a) + Cell(b)", "when": f"m.s >= {2 * unit}"}
    division["do"] = "a, b = split(m, beta(20, 20), divide=[s])"
    model = model_of(
        f"s' = g * s / {unit}; s = {unit}; g = 0",
        {"g": f"1 - sum(Cell.s) / {12 * unit}"},
        2,
        interactions={"division": division},
        record={"every": unit, "totals": {"Cell": ["s"]}},
    )
    found = run(model, 5 * unit, engine=engine).counts["Cell.s"] / unit
    np.testing.assert_allclose(found, 12 / (1 + 5 * np.exp(-np.arange(6))), rtol=3e-5)


def test_a_stiff_feedback_stays_accurate():
    found = run(model_of("x' = 500 * (sin(time) - u); x = 0; u = 0", {"u": "mean(Cell.x)"}, 3), 2).final["Cell"]["x"]
    np.testing.assert_allclose(found, 500 * (500 * np.sin(2) - np.cos(2)) / (1 + 500**2), rtol=3e-5)


def test_jumps_follow_a_count():
    cell = {"antimony": "=> P; 3 * u; u = 0; P = 0", "mode": "gillespie"}
    model = model_of(cell, {"u": "count(S)"}, others={"S": {}}, interactions={"loss": {"rule": "S ->", "rate": 1}})
    made = run(model, 50, replicates=4000).final["Cell"]["P"]
    assert stats.binomtest(int((made == 0).sum()), 4000, 1 / 4).pvalue > 1e-3
    assert stats.ttest_1samp(made, 3).pvalue > 1e-3


@both_engines
def test_steps_of_another_agent_arrive_exactly(engine):
    cell = f"{ADDING}; n = 0; at u > 1e6: n = n + 1"
    other = {"antimony": "=> A; 3; A => ; 3e-6 * A; A = 1e6; z' = A - 1e6; z = 0", "mode": "gillespie"}
    result = run(
        model_of(cell.replace("x' = u", "x' = u - 1e6"), {"u": "Source.A"}, 2, {"Source": other}), 4, engine=engine
    )
    assert abs(result.final["Source"]["z"].item()) > 0.1
    np.testing.assert_allclose(result.final["Cell"]["x"], result.final["Source"]["z"].item(), rtol=1e-6)


@both_engines
def test_two_agents_read_each_other(engine):
    other = {"antimony": "v' = -y; v = 1; y = 0", "inputs": {"y": "Cell.x"}}
    result = run(model_of(ADDING, {"u": "Other.v"}, others={"Other": other}), 5, engine=engine)
    found = [result.final["Cell"]["x"].item(), result.final["Other"]["v"].item()]
    np.testing.assert_allclose(found, [np.sin(5), np.cos(5)], atol=3e-5)


def test_an_input_reads_a_medium_that_others_deplete():
    eater = {"antimony": "S => ; S / (1 + S); S = 0", "shares": {"S": "Medium.S"}}
    model = model_of(ADDING, {"u": "Medium.S"}, others={"Eater": eater, "Medium": {"antimony": "species S = 3"}})
    wanted = integrate.solve_ivp(lambda _, y: [-y[0] / (1 + y[0]), y[0]], (0, 6), [3, 0], rtol=1e-10).y[1, -1]
    assert run(model, 6).final["Cell"]["x"].item() == pytest.approx(wanted, rel=3e-5)


def test_events_start_from_the_true_input_and_pass_each_threshold_once():
    cell = "x' = 1 + u / 9; x = 1; u = 0; K = 0; n = 0; low = 0; at u > K: n = n + 1; at u < 0.5, t0=false: low = 1"
    model = model_of({"antimony": cell, "set": {"K": "uniform(1.1, 4)"}}, {"u": "mean(Cell.x)^1.1"}, 300)
    assert run(model, 3).final["Cell"][["n", "low"]].drop_duplicates().to_numpy().tolist() == [[1, 0]]


def test_an_input_rests_and_starts_exactly():
    other = {"antimony": "a' = k; a = 0; k = 0; at time >= 2: k = 1; at a >= 3: k = 0, a = 3"}
    cell = f"{ADDING}; on = 0; over = 0; at u > 0: on = time; at u > 3 + 1e-12: over = 1"
    found = run(model_of(cell, {"u": "Other.a"}, others={"Other": other}), 10).final["Cell"].iloc[0]
    np.testing.assert_allclose(found[["on", "over", "x"]], [2, 0, 19.5], rtol=1e-9)


def test_rates_kernels_and_other_inputs_read_an_input():
    rules = {
        "loss": {"rule": "Cell ->", "rate": "Cell.w / 10"},
        "look": {"rule": "Cell -> Cell", "at": [1], "pick": 1},
    }
    inputs = {"u": "Clock.t", "w": "10 * mean(Cell.u)"}
    clock = {"Clock": {"antimony": "t' = 1; t = 0"}}
    record = {"events": {"look": ["Cell.w"]}}
    result = run(model_of("u = 0; w = 0", inputs, 5000, clock, interactions=rules, record=record), 1.5)
    assert result.events["look"]["Cell.w"].item() == pytest.approx(10, rel=1e-5)
    assert stats.binomtest(len(result.final["Cell"]), 5000, exp(-1.125)).pvalue > 1e-3


def test_a_continuation_can_add_and_drop_an_input():
    plain, fed = model_of("x' = u; x = 0; u = 1", {}, 2), model_of("x' = u; x = 0; u = 1", {"u": "mean(Cell.x)"}, 2)
    second = run(fed, 2, continue_from=run(plain, 1))
    np.testing.assert_allclose(second.final["Cell"]["x"], np.e, rtol=3e-5)
    np.testing.assert_allclose(run(fed, 3, continue_from=second).final["Cell"]["x"], np.e**2, rtol=3e-5)
    np.testing.assert_allclose(run(plain, 3, continue_from=second).final["Cell"]["x"], np.e + 1, rtol=3e-5)


def test_check_explains_inputs_and_sums():
    said = " ".join(str(model_of(ADDING, {"u": "mean(Cell.x)"}).check()).split())
    assert "u follows mean(Cell.x) to the tolerance of a medium" in said
    assert "as a polynomial in time" in said


@pytest.mark.parametrize(
    ("cell", "inputs", "message"),
    [
        (ADDING, {"v": "1"}, r"inputs, v.*no 'v'"),
        (ADDING, {"x": "1"}, "itself gives 'x' its value"),
        ("A => ; A; A = 1", {"A": "1"}, "boundary species"),
        ("compartment c = 1", {"c": "1"}, "is a compartment"),
        (ADDING, {"u": "x"}, "model's own ids"),
        (ADDING, {"u": "Cell.x"}, "its own agent"),
        (ADDING, {"u": "Other.z"}, r"inputs, u.*Other has no 'z'"),
        (ADDING, {"u": "1 + mean(Cell.u)"}, r"inputs, u.*circular"),
        (ADDING, {"u": "normal(0, 1)"}, "draws a random value"),
        ("u = 0; x' = 0; x = 2 * u", {"u": "count(Other)"}, "initial value of 'x' reads the input 'u'"),
        ("u = 0; x' = rateOf(u); x = 0", {"u": "time"}, "rate of change of 'u'"),
        ({"antimony": ADDING, "noise": {"x": 1}}, {"u": "mean(Cell.x)"}, "value of Cell that `noise`"),
        ({"antimony": ADDING, "set": {"u": 1}}, {"u": "time"}, "follows its expression"),
    ],
)
def test_misuse_is_refused(cell, inputs, message):
    with pytest.raises(sbmlabm.Error, match=message):
        run(model_of(cell, inputs, others={"Other": {"traits": {"a": 1}}}), 1)


def test_a_type_that_is_read_by_name_has_one_agent():
    others = {"Other": {"traits": {"a": 1}}}
    with pytest.raises(sbmlabm.Error, match="single agent, and `initial` gives 2"):
        run(model_of(ADDING, {"u": "Other.a"}, others=others, initial=[{"type": "Other", "count": 2}]), 1)
    with pytest.raises(sbmlabm.Error, match="single agent, so it has to be on both sides"):
        run(model_of(ADDING, {"u": "Other.a"}, others=others, interactions={"x": {"rule": "Other ->", "rate": 1}}), 1)


@both_engines
def test_a_volume_can_follow_an_input(engine):
    text = "compartment c; c := v; v = 1; species X in c = 6, $B in c = 0; y' = B; y = 0"
    model = sbmlabm.Model(
        agents={"Cell": {"antimony": text, "inputs": {"v": "1 + time", "B": 2}}},
        interactions={"dose": {"rule": "Cell -> Cell", "at": [1], "do": "Cell.X += Cell.B.amount"}},
        initial=[{"type": "Cell"}],
    )
    result = model.simulate(continue_from=model.simulate(until=2, engine=engine), until=3, engine=engine)
    assert result.final["Cell"][["X", "y"]].iloc[0].tolist() == pytest.approx([(6 + 8) / 4, 6], 1e-5)


@both_engines
def test_an_input_that_no_rate_reads(engine):
    def replace(old, young):
        sbmlabm.new(young)
        young.seen = young.twice + old.u

    cell = {"antimony": "x' = -x^2; x = 1; u = 0; twice := 2 * u; seen = 0", "inputs": {"u": "time * count(Cell)"}}
    model = sbmlabm.Model(
        agents={"Cell": cell},
        interactions={"renewal": {"rule": "Cell(old) -> Cell(young)", "at": [1], "do": replace}},
        initial=[{"type": "Cell", "count": 2}],
    )
    cells = model.simulate(until=2, engine=engine).final["Cell"]
    assert np.allclose(cells[["x", "u", "seen"]], [0.5, 4, 6], rtol=1e-5)


@both_engines
def test_a_sum_that_rises_from_next_to_nothing_at_a_late_start(engine):
    cell = {"antimony": "x' = 1e-6 * (1 + x^2); x = 1e-22; u = 0; y' = 1e-6 * u; y = 0", "inputs": {"u": "sum(Cell.x)"}}
    model = sbmlabm.Model(agents={"Cell": cell}, initial=[{"type": "Cell", "count": 2}])
    cells = model.simulate(start=5e5, until=1e6, engine=engine).final["Cell"]
    assert np.allclose(cells["y"], -2 * np.log(np.cos(0.5)), rtol=1e-4)
