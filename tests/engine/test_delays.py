"""Models with delay(), against solutions by the method of steps."""

from math import e, exp, factorial

import numpy as np
import pandas as pd
import pytest
from engine.checks import assert_first_firings, assert_mean, assert_moments
from engine.running import jumping
from pytest import approx

import sbmlabm

LINEAR = "x' = -delay(x, tau); x = 1; tau = 1"
COPYING = {"rule": "Cell(m) -> Cell(a) + Cell(b)", "do": "a = copy(m); b = copy(m)"}


def linear(t, tau=1.0):
    """The solution of LINEAR."""
    return sum((-(t - (n - 1) * tau)) ** n / factorial(n) for n in range(min(int(t / tau) + 2, 60)))


def course(engine, cell, names, times, **options):
    record = {"times": list(times), "states": {"Cell": names}}
    table = engine.run({"Cell": cell}, record=record, until=times[-1], **options).states["Cell"]
    return table.loc[table["time"].isin(times), names].to_numpy().T.squeeze()


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_a_linear_equation_in_any_unit_of_time(compiled, unit):
    times, text = np.arange(1, 21) / 2, f"x' = -delay(x, {unit:e}) / {unit:e}; x = 1"
    assert course(compiled, text, ["x"], times * unit) == approx(list(map(linear, times)), abs=2e-5)


def test_a_swept_lag_may_be_short_or_none(compiled):
    final = compiled.run({"Cell": LINEAR}, until=3, sweep={"Cell.tau": [0, 1e-3, 0.7, 5]}).final["Cell"]
    assert list(final["x"]) == approx([exp(-3), linear(3, 1e-3), linear(3, 0.7), -2], rel=2e-5)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("y' = delay(y, time / 2); y = 1", sum(3**n / factorial(n) / 2 ** (n * (n - 1) / 2) for n in range(30))),
        ("y' = delay(x, x / 2); y = 0; x' = 1; x = 0", 9 / 4),
        ("y' = delay(x, 2 * time); y = 0; x = 1 + time", 3 - 9 / 2),
        ("y := delay(delay(x, x / 2), 1); x' = 1; x = 0", 1),
        ("y := delay(rateOf(x), 1) + delay(rateOf(x), 4); x' = -x; x = 1", -exp(-2)),
        ("y' = delay(x, 1); y = 0; x = 2 * z; z = time; x' = 0; at time > 1: x = 5", -1 + 5),
        ("y' = delay(x, 1); y = 0; x' = 1; x = 0; at x > 1.5: x = 0", 1.125 + 0.125),
        ("y' = delay(x, tau); y = 0; x' = 1; x = 0; tau = 0; at time > 2: tau = 1.5", 2 + 1),
        ("y' = 1e6 * (delay(x, 1)^2 - y); y = 0; x' = 1; x = 0", 4),
        ("y = 0; x' = x; x = 1; at delay(x, 0.5) > 2: y = time", np.log(2) + 0.5),
        ("y' = delay(x, 1) > 2; y = 0; x' = x; x = 1", 2 - np.log(2)),
        ("y' = delay(x, 2); y = 0; x := exp(-((time - 0.5) / 1e-3)^2)", 1e-3 * np.pi**0.5),
        ("y' = delay(x, 2); y = 0; x' = 1e3 * (exp(-((time - 0.5) / 1e-3)^2) - x); x = 0", 1e-3 * np.pi**0.5),
        ("y' = delay(x, time / 2); y = 0; x = 0; at time > 1: x = 1; at time > 1.001: x = 0", 2e-3),
        ("compartment V = 1; V' = 1; species S in V = 6; y := delay(S, 1)", 2),
    ],
)
def test_known_solutions(compiled, text, expected):
    assert course(compiled, text, ["y"], [3.0]) == approx(expected, rel=3e-5)


def test_a_value_that_is_set_has_always_held(compiled):
    cell = {"antimony": "y' = delay(x, 1); y = 0; x = time", "set": {"x": 2}}
    assert course(compiled, cell, ["y"], [1.0]) == approx(2)


def copy_in_python(m, a, b):
    sbmlabm.copy(m, into=a)
    sbmlabm.copy(m, into=b)


@pytest.mark.parametrize(
    "division",
    [
        {**COPYING, "rate": 1},
        {**COPYING, "rate": 1, "do": copy_in_python},
        {**COPYING, "rate": "1 + m.late^2", "do": "a, b = split(m, 0.5)"},
        {"rule": "Cell(m) -> m + Cell(b)", "when": "m.age > 0.7", "do": "b = copy(m)"},
    ],
)
def test_the_past_is_handed_on(compiled, division):
    final = compiled.run({"Cell": f"{LINEAR}; late := delay(x, 2)"}, {"division": division}, {"Cell": 5}, until=4).final
    assert len(final["Cell"]) > 20
    assert final["Cell"][["x", "late"]].to_numpy() == approx(
        np.array([[linear(4), linear(2)]] * len(final["Cell"])), abs=2e-5
    )


def test_another_type_takes_over_the_past_that_its_longer_lag_needs(compiled):
    types = {
        "A": "x' = 1; x = 0; y := delay(x, 0.01); z' = cos(40 * time); z = 0",
        "B": "x' = 1; x = 0; y := delay(x, 30)",
    }
    change = {"rule": "A -> B", "at": [40], "do": "B = copy(A)"}
    assert compiled.run(types, {"change": change}, {"A": 1}, until=41).final["B"]["y"].item() == approx(11)


def test_a_fresh_agent_has_always_been_as_it_starts(compiled):
    birth = {"rule": "Cell(m) -> Cell(a)", "at": [2], "do": "a = new(x=3); a.seen = a.late + m.late"}
    cell = {"antimony": f"{LINEAR}; late := delay(x, 1.5)", "traits": {"seen": 0}}
    final = compiled.run({"Cell": cell}, {"birth": birth}, until=5).final["Cell"]
    assert final[["x", "seen"]].to_numpy()[0] == approx([3 * linear(3), 3.5], rel=2e-5)


def test_a_write_acts_one_lag_later(compiled):
    dose = {"rule": "Cell -> Cell", "at": [1], "do": "Cell.k = 5"}
    result = compiled.run({"Cell": "y' = delay(k, 1.5); y = 0; k = 1"}, {"dose": dose}, until=3)
    assert result.final["Cell"]["y"].item() == approx(2.5 + 2.5)


@pytest.mark.parametrize("keys", [{}, {"system_size": 3}])
def test_a_delayed_propensity(compiled, keys):
    cell, size = jumping("M => ; M; => P; 2 * delay(M, 1.5); M = 1; P = 0", **keys), keys.get("system_size", 1)
    counts = size * compiled.run({"Cell": cell}, initial={"Cell": compiled.size(20_000)}, until=3).final["Cell"]["P"]
    mean, square = 1 - exp(-1.5), 2 - 5 * exp(-1.5)  # of a molecule's life, up to 1.5
    assert_moments(counts, 2 * size * (1.5 + mean), size * (2 * (1.5 + mean) + 4 * (square - mean**2)))


@pytest.mark.parametrize("lag", ["1 + 0.9 * sin(3 * time)", "1 + 0.3 * sin(3 * time)", "time / 2", "2 - s"])
def test_a_moving_lag_reads_every_jump(compiled, lag):
    """The time that the first of them reads turns back now and then."""
    cell = jumping(f"=> M; 9; M => ; 2 * M; M = 3; y' = delay(M, {lag}); y = 0; s' = -s^2; s = 1")
    result = compiled.run({"Cell": cell}, record={"trajectories": {"Cell": ["M"]}}, until=4)
    path, t = result.trajectories["Cell"], (np.arange(400_000) + 0.5) / 1e5
    read = t - eval(lag, {"sin": np.sin, "time": t, "s": 1 / (1 + t)})
    counts = path["M"].to_numpy()[(np.searchsorted(path["time"], read) - 1).clip(0)]
    assert result.final["Cell"]["y"].item() == approx(4 * counts.mean(), rel=2e-5)


def test_a_propensity_reads_a_count_at_a_moving_lag(compiled):
    cell = jumping("=> M; 3; M = 0; => P; 2 * delay(M, 1 + sin(time) / 2); P = 0")
    final = compiled.run({"Cell": cell}, initial={"Cell": compiled.size(10_000)}, until=4).final["Cell"]
    t = (np.arange(40_000) + 0.5) / 1e4
    assert_mean(final["P"], 24 * (t - 1 - np.sin(t) / 2).clip(0).mean())


def test_jumps_that_read_a_solved_variable(compiled):
    cell = jumping("=> P; 3 * delay(x, 1); P = 0; x' = x; x = 1")
    final = compiled.run({"Cell": cell}, initial={"Cell": compiled.size(10_000)}, until=2).final["Cell"]
    assert_moments(final["P"], 3 * e, 3 * e)


def test_a_delayed_count_is_the_count_as_it_was(compiled):
    cell = jumping("=> M; 40; M => ; M; M = 0; late := delay(M, 2)")
    record = {"every": 1, "times": None, "states": {"Cell": ["M", "late"]}}
    death = {"rule": "Cell -> Cell", "rate": "Cell.late / 40"}
    states = compiled.run({"Cell": cell}, {"look": death}, {"Cell": 20}, record=record, until=60).states["Cell"]
    now, late = (states.pivot(index="time", columns="agent", values=name).to_numpy() for name in ("M", "late"))
    assert np.array_equal(late[2:], now[:-2])


@pytest.mark.parametrize("pairs", [False, True])
def test_a_rate_reads_the_past(compiled, pairs):
    size, rule = compiled.size(5000), "Cell + Host -> Host" if pairs else "Cell ->"
    death = {"rule": rule, "rate": "Cell.late / 2" + " * Host.k" * pairs}
    types = {"Cell": "x' = x; x = 1; late := delay(x, 1)", "Host": {"traits": {"k": "uniform(1, 1)"}}}
    result = compiled.run(types, {"death": death}, {"Cell": size, "Host": 1}, record={"events": {"death": []}}, until=2)
    assert_first_firings(result.events["death"]["time"], size, lambda t: np.where(t < 1, t, np.exp(t - 1)) / 2, 2)


def test_a_condition_sees_a_brief_past(compiled):
    cell = "x = 0; late := delay(x, 5); at time > 1: x = 1; at time > 1.000001: x = 0"
    death = {"rule": "Cell ->", "when": "Cell.late > 0.5"}
    result = compiled.run({"Cell": cell}, {"death": death}, record={"events": {"death": []}}, until=100)
    assert result.events["death"]["time"].item() == approx(6)


def test_a_diffusion(compiled):
    """Each increment of the noise goes on as LINEAR does, after a lag in which it stands still."""
    cell = {"antimony": f"{LINEAR}; late := delay(x, 0.99)", "noise": [{"x": 1}]}
    final = compiled.run({"Cell": cell}, initial={"Cell": compiled.size(10_000)}, until=2).final["Cell"]
    assert_moments(final["x"], linear(2), 1 + 1 / 3, bias=2e-3)
    assert_moments(final["late"], linear(1.01), 1.01, bias=5e-3)


def test_langevin_reactions(compiled):
    cell = {"antimony": "M => ; M; => P; 2 * delay(M, 1.5); M = 300; P = 0", "mode": "langevin"}
    final = compiled.run({"Cell": cell}, initial={"Cell": compiled.size(3000)}, until=3).final["Cell"]
    mean, square = 1 - exp(-1.5), 2 - 5 * exp(-1.5)
    assert_moments(final["P"], 600 * (1.5 + mean), 300 * (2 * (1.5 + mean) + 4 * (square - mean**2)), bias=2e-3)


def test_leaps_beside_a_delayed_count(compiled):
    cell = {"antimony": "M => ; M; => P; 2e6 * delay(M, 1.5); M = 3; P = 0", "mode": "adaptive"}
    final = compiled.run({"Cell": cell}, initial={"Cell": compiled.size(4000)}, until=3).final["Cell"]
    mean, square = 1 - exp(-1.5), 2 - 5 * exp(-1.5)
    assert_moments(final["P"] / 2e6, 3 * (1.5 + mean), 3 * (square - mean**2))


def test_leaps_that_read_the_past_of_a_solved_variable(compiled):
    cell = {"antimony": "=> P; 1e7 * delay(x, 1); P = 0; x' = x; x = 1; late := delay(x, 0.5)", "mode": "adaptive"}
    final = compiled.run({"Cell": cell}, initial={"Cell": compiled.size(1000)}, until=2).final["Cell"]
    assert list(final["late"]) == approx([exp(1.5)] * len(final), rel=1e-3)
    assert_mean(final["P"], 1e7 * e, bias=1e-3)
    assert final["P"].var() == approx(1e7 * e, rel=0.25)


@pytest.mark.parametrize("dilution", ["added", "included"])
def test_growth_keeps_the_published_kinetics(compiled, dilution):
    text = "compartment V = 2; species P in V = 1; => P; 3 / (1 + delay(P, 1)^4); P => ; V * %s * P"
    cell = {"antimony": text % (1 if dilution == "included" else 0.5), "growth": {"rate": 0.5, "dilution": dilution}}
    division = {"rule": COPYING["rule"], "when": "m.size >= 2", "do": "a, b = split(m, 0.3)"}
    final = compiled.run({"Cell": cell}, {"division": division}, until=6).final["Cell"]
    assert len(final) > 8
    assert list(final["P"]) == approx([course(compiled, text % 1, ["P"], [6.0]).item()] * len(final), rel=2e-5)


def test_regrowth_from_very_little(compiled):
    """In the end it is the mode exp(t), with the weight that the decay before the switch gives that."""
    text = "x' = piecewise(-3 * x, time < 20, 2 * exp(1) * delay(x, 1) - x); x = 1"
    ratio = course(compiled, text, ["x"], [60.0]) / exp(-60 + 40)
    assert ratio == approx((1 + 2 * (exp(4) - 1) / 4) / 3, rel=1e-4)


def test_the_past_of_a_medium(compiled):
    cell = {"antimony": "species S = 0; y' = delay(S, 1); y = 0; late := delay(S, 2)", "shares": {"S": "Flask.S"}}
    final = compiled.run({"Cell": cell, "Flask": "species S = 1; S => ; S"}, until=3).final["Cell"]
    assert final[["y", "late"]].to_numpy()[0] == approx([2 - exp(-2), exp(-1)], rel=1e-3)


def test_a_long_run_keeps_only_what_its_lags_reach(compiled):
    cell = {"antimony": "x' = -(pi / 2 / tau) * delay(x, tau); x = cos(pi / 2 * time / tau); tau = 1"}
    result = compiled.run({"Cell": cell | {"set": {"tau": "uniform(1, 2)"}}}, initial={"Cell": 20}, until=400)
    final = result.final["Cell"]
    assert list(final["x"]) == approx(list(np.cos(200 * np.pi / final["tau"])), abs=2e-3)
    assert len(result.tables["history"]) < 20 * 30


def colony():
    return sbmlabm.Model(
        agents={"Cell": {"antimony": "x' = -delay(k * x, tau); x = 1; tau = 1; k = 1"}},
        interactions={"division": {**COPYING, "when": "m.age > 0.8"}},
        initial=[{"type": "Cell", "count": 2}],
        run={"seed": 1, "until": 1},
    )


def test_a_continued_run_has_its_past(tmp_path):
    colony().simulate(until=2.5, replicates=2, out=tmp_path / "first", progress=False)
    final = colony().simulate(continue_from=tmp_path / "first", until=5, progress=False).final["Cell"]
    assert list(final["x"]) == approx([linear(5)] * 256, abs=2e-5)


def test_a_change_at_the_boundary_acts_one_lag_later():
    first = colony().simulate(until=2.5, progress=False)
    final = colony().simulate(continue_from=first, until=5, parameters={"Cell.k": 0}, progress=False).final["Cell"]
    assert list(final["x"]) == approx([linear(3.5)] * 128, abs=2e-5)
    with pytest.raises(sbmlabm.SimulationError, match="did not keep"):
        colony().simulate(continue_from=first, until=5, parameters={"Cell.tau": 2}, progress=False)


def test_a_delayed_input_cannot_change_at_the_boundary():
    cell = {"antimony": "y' = delay(drug, 1); y = 0; drug = 0", "inputs": {"drug": "dose * time"}}
    model = sbmlabm.Model(agents={"Cell": cell}, initial=[{"type": "Cell"}], parameters={"dose": 1})
    first = model.simulate(until=2, progress=False)
    assert model.simulate(continue_from=first, until=4, progress=False).final["Cell"]["y"].item() == approx(4)
    with pytest.raises(sbmlabm.ModelError, match="reads the input 'drug'"):
        model.simulate(continue_from=first, until=4, parameters={"dose": 2}, progress=False)


def test_histories_do_not_depend_on_the_runs_made_before():
    whole, last = (colony().simulate(until=4, replicates=n, workers=1, progress=False) for n in (3, 1))
    table = whole.tables["history"]
    for run in range(3):
        own = table[table["run"] == run].assign(run=0).reset_index(drop=True)
        pd.testing.assert_frame_equal(own, last.tables["history"])


def test_what_cannot_be_simulated_is_named(compiled):
    with pytest.raises(sbmlabm.SimulationError, match="lag by which Cell delays 'x' is -1"):
        compiled.run({"Cell": {"antimony": LINEAR, "set": {"tau": -1}}})
    with pytest.raises(sbmlabm.SimulationError, match="not a number"):
        compiled.run({"Cell": "x' = -delay(x, 0.5 - time); x = 1"})
    with pytest.raises(sbmlabm.ModelError, match=r"roadrunner cannot run `delay\(\)`"):
        compiled.run({"Cell": {"antimony": LINEAR, "engine": "roadrunner"}}, engine="roadrunner")


def test_check_explains_the_past():
    assert "the past of k and x is kept" in " ".join(str(colony().check()).split())


def test_the_past_of_inputs(compiled):
    cell = {"antimony": "y' = delay(n, 1); y = 0; n = 0; z := delay(dose, 2); dose = 0"}
    cell["inputs"] = {"n": "count(Other)", "dose": "time^2"}
    arrival = {"arrival": {"rule": "-> Other", "at": [0.5]}}
    final = compiled.run({"Cell": cell, "Other": {}}, arrival, until=5).final["Cell"]
    assert final[["y", "z"]].to_numpy()[0] == approx([1.5 + 2 * 3.5, 9], rel=1e-4)


def test_clones_in_a_sample_have_their_past():
    model = sbmlabm.Model(
        agents={"Cell": {"antimony": LINEAR}},
        interactions={"death": {"rule": "Cell ->", "rate": 2}},
        initial=[{"type": "Cell", "count": 10**6}],
        sample={"of": ["Cell"], "size": 100},
    )
    final = model.simulate(until=4, seed=1, progress=False).final["Cell"]
    assert len(final) > 20 and list(final["x"]) == approx([linear(4)] * len(final), abs=2e-5)
