"""What cells see of a medium: its exact level while that rests or steps, and its true value in any units."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate

import sbmlabm

both_engines = pytest.mark.parametrize("engine", ["compiled", "roadrunner"])
BOTH = "Cell + Medium -> Cell + Medium"
EATER = "eat: Xe => X; 0.5 * Xe; X = 0; Xe = 0"
FLASK = "compartment f = 10; species A in f; "


def culture(cell, medium, count=1, mode="deterministic", cell_keys=None, **keys):
    agents = {
        "Cell": {"antimony": cell, "shares": {"Xe": "Medium.A"}, **(cell_keys or {})},
        "Medium": {"antimony": medium, "mode": mode},
    }
    return sbmlabm.Model(agents=agents, initial=[{"type": "Cell", "count": count}, {"type": "Medium"}], **keys)


def final(model, until, **options):
    result = model.simulate(until=until, seed=1, workers=1, **options)
    return result.final["Cell"].iloc[0], result.final["Medium"].iloc[0]


def doses(*levels):
    return {
        f"dose{i}": {"rule": "Medium -> Medium", "at": [t], "do": f"Medium.A = {x}"} for i, (t, x) in enumerate(levels)
    }


@both_engines
@pytest.mark.parametrize(
    ("medium", "interactions"),
    [
        ("species A = 0.1; at time >= 2: A = high; at time >= 2.001: A = 0.1", {}),
        ("species $A; A := piecewise(high, time >= 2 && time < 2.001, 0.1)", {}),
        ("species $A; A := piecewise(high, c >= 4 && c < 2.001^2, 0.1); c' = 2 * time; c = 0", {}),
        ("species A = 0.1", doses((2, "Medium.high"), (2.001, 0.1))),
    ],
)
def test_a_tiny_brief_step_arrives_exactly(engine, medium, interactions):
    cell = """
        compartment outside = 3; species Xe in outside; Xe = 0
        on = 0; off = 0; n = 0; y = 0; y' = piecewise(1, Xe == 0.1, 0)
        at Xe > 0.1: on = time, n = n + 1; at Xe <= 0.1: off = time
    """
    model = culture(cell, f"{medium}; high = 0.1 + 1e-12", interactions=interactions)
    found, _ = final(model, 1000, engine=engine)
    tolerance = 1e-6 if "c'" in medium else 1e-14
    assert found[["on", "off", "n"]].tolist() == pytest.approx([2, 2.001, 1], rel=tolerance)
    assert found["y"] == pytest.approx(1000 - 0.001, rel=1e-8)


def test_cells_see_every_jump_of_a_large_count():
    medium = "=> A; 20; A => ; 2e-5 * A; A = 1e6; z' = A - 1e6; z = 0"
    cell, flask = final(culture("species Xe = 0; y' = Xe - 1e6; y = 0", medium, mode="gillespie"), 10)
    assert abs(flask["z"]) > 1
    assert cell["y"] == pytest.approx(flask["z"], rel=1e-9)


@pytest.mark.parametrize(
    ("medium", "interactions"),
    [
        ("species $A; A := min(max(time - 2, 0), 3)", {}),
        ("=> A; k; A = 0; k = 0; at time >= 2: k = 1; at A >= 3: k = 0, A = 3", {}),
        (
            "=> A; k; A = 0; k = 0; at time >= 2: k = 1",
            {"stop": {"rule": "Medium -> Medium", "when": "Medium.A >= 3", "do": "Medium.k = 0; Medium.A = 3"}},
        ),
    ],
)
def test_a_ramp_leaves_and_reaches_rest_exactly(medium, interactions):
    cell = """
        species Xe = 0; on = 0; n = 0; over = 0
        at Xe > 0: on = time; at Xe >= 3: n = n + 1; at Xe > 3 + 1e-12: over = 1
    """
    found, _ = final(culture(cell, medium, interactions=interactions), 20)
    assert found[["on", "n", "over"]].tolist() == pytest.approx([2, 1, 0], rel=1e-12)


def wash(medium):
    medium.A = 0


@both_engines
@pytest.mark.parametrize(
    ("event", "kernel"),
    [("at time >= 3: A = 0", None), ("", "Medium.A = 0"), ("", wash)],
    ids=["event", "text", "Python"],
)
def test_a_medium_that_is_emptied_stays_empty(engine, event, kernel):
    cell = "eat: Xe => X; Xe * (1 + sin(5 * time)) / (1 + Xe); X = 0; Xe = 0; n = 0; at Xe > 0: n = n + 1"
    rules = {"wash": {"rule": "Medium(medium) -> Medium(medium)", "at": [3], "do": kernel}} if kernel else {}
    if isinstance(kernel, str):
        rules["wash"]["rule"] = "Medium -> Medium"
    model = culture(
        cell, f"{FLASK} A = 5; {event}", 7, interactions=rules, record={"every": 1, "states": {"Medium": ["A"]}}
    )
    result = model.simulate(until=9, engine=engine)
    assert (result.states["Medium"].query("time >= 3")["A"] == 0).all()
    assert (result.final["Cell"]["n"] == 0).all()


@pytest.mark.parametrize("level", [0, 5])
def test_a_level_rests_until_a_cell_first_moves_it(level):
    cell = f"=> Xe; k; k = 0; Xe = 0; on = 0; n = 0; at time >= 61.3: k = 1e-5; at Xe > {level}: on = time, n = n + 1"
    found, _ = final(culture(cell, f"{FLASK} A = {level}", 3), 100)
    assert found[["on", "n"]].tolist() == pytest.approx([61.3, 1], rel=1e-9)


def test_a_level_that_only_rises_passes_each_threshold_once():
    cell = "=> Xe; X; => X; 1; X => ; X; X = 1; Xe = 0; K = 1; n = 0; at Xe > K: n = n + 1"
    model = culture(
        cell,
        "compartment f = 2000; species A in f; A = 1",
        2000,
        cell_keys={"set": {"K": "uniform(1.1, 4)"}},
        interactions={"burst": {"rule": "Cell -> Cell", "rate": 1, "do": "Cell.X = exponential(1)"}},
    )
    assert (model.simulate(until=4, seed=1).final["Cell"]["n"] == 1).all()


@pytest.mark.parametrize("threshold", [0.3, 0.7, 1.1, 1.5])
def test_a_threshold_that_cells_and_medium_both_watch_is_passed_once(threshold):
    cell = f"=> Xe; 1 + sin(3 * time)^2; Xe = 0; n = 0; at Xe >= {threshold}: n = n + 1"
    medium = f"{FLASK} A = 0; n = 0; m = 0; => A; m; at A >= {threshold}: n = n + 1"
    rules = {"add": {"rule": "Medium -> Medium", "when": f"Medium.A >= {threshold}", "do": "Medium.m += 1"}}
    found, flask = final(culture(cell, medium, 3, interactions=rules), 6)
    assert [found["n"], flask["n"], flask["m"]] == [1, 1, 1]


def test_a_kernel_can_start_a_resting_level_moving():
    rules = {"open": {"rule": "Medium -> Medium", "at": [70], "do": "Medium.k = 1"}}
    found, _ = final(culture("species Xe = 0; y' = Xe; y = 0", "=> A; k; A = 0; k = 0", interactions=rules), 72)
    assert found["y"] == pytest.approx(2, rel=1e-6)


def test_a_level_regrows_accurately_from_very_little():
    model = culture("=> Xe; Xe * (1 - Xe); Xe = 0", "species A = 1; at time >= 1: A = A * 1e-12")
    assert final(model, 21)[1]["A"] == pytest.approx(1 / (1 + (1e12 - 1) * np.exp(-20)), rel=1e-4)


@pytest.mark.parametrize(
    ("mole", "second", "litre"),
    [(1e-11, 1, 1), (1e-20, 1, 1e-6), (1e9, 1, 1e6), (1, 1e6, 1), (1, 1e-6, 1), (1e-11, 1e6, 1e6), (1e-11, 1e-6, 1e-6)],
)
def test_units_do_not_matter(mole, second, litre):
    def rates(_, v):
        return [0.1 + 3 * v[1] ** 2 / (0.25 + v[1] ** 2) - 2 * v[0] + v[1], 0.7 * (v[0] - v[1]) - 0.1 * v[1]]

    cell = f"""
        compartment c = {litre}, o = {litre}; species X in c, Xe in o; X = 0; Xe = 0
        u = {mole / litre}; k = {1 / second}
        => X; c * k * u * (0.1 + 3 * Xe^2 / ((u / 2)^2 + Xe^2)); X -> Xe; c * k * (X - Xe); X => ; c * k * X
    """
    medium = f"compartment f = {10 * litre}; species A in f; A = 0; A => ; {0.1 / second} * A * f"
    found, flask = final(culture(cell, medium, 7), 10 * second)
    expected = integrate.solve_ivp(rates, (0, 10), [0, 0], rtol=1e-11, atol=1e-14).y[:, -1]
    np.testing.assert_allclose([found["X"], flask["A"]], expected * mole / litre, rtol=1e-4)


def test_rate_of_a_shared_species_counts_all_cells_and_the_medium():
    cell = f"{EATER}; y' = rateOf(Xe); y = 0; r := rateOf(Xe)"
    model = culture(cell, f"{FLASK} A = 2; A => ; 0.1 * A * f; r := rateOf(A)", 4)
    with pytest.raises(sbmlabm.ModelError, match=r"roadrunner cannot evaluate rateOf\(Xe\)"):
        final(model, 3, engine="roadrunner")
    found, flask = final(model, 3)
    level = 2 * np.exp(-0.9)
    np.testing.assert_allclose([found["y"], found["r"], flask["r"]], [level - 2, -0.3 * level, -0.3 * level], rtol=1e-4)


def test_rate_of_follows_a_flow_that_changes():
    cell = """
        => Xe; k * cos(time); Xe = 0; k = 1; at time >= 1: k = 2
        peak = 0; at rateOf(Xe) < 0: peak = time; r := rateOf(Xe)
    """
    model = culture(cell, f"{FLASK} A = 1000", 5, record={"times": [0.5, 1.001, 2], "states": {"Cell": ["r"]}})
    result = model.simulate(until=3)
    np.testing.assert_allclose(result.states["Cell"]["r"][::5], np.cos([0.5, 1.001, 2]) * [0.5, 1, 1], rtol=1e-4)
    np.testing.assert_allclose(result.final["Cell"]["peak"], np.pi / 2, rtol=1e-4)


def test_an_event_on_rate_of_starts_from_the_true_rate():
    cell = f"{EATER}; n = 0; at rateOf(Xe) < 0: n = n + 1"
    found, flask = final(culture(cell, f"{FLASK} A = 2; n = 0; at rateOf(A) < 0: n = n + 1", 4), 1)
    assert [found["n"], flask["n"]] == [0, 0]


@pytest.mark.parametrize(
    ("cell", "mode", "message"),
    [
        ("eat: $Xe => ; 1 + rateOf(Xe); Xe = 0", "deterministic", "circular"),
        ("eat: Xe => ; Xe; Xe = 0; y := rateOf(Xe)", "gillespie", "rateOf of the shared species 'A'.*jumps"),
    ],
)
def test_a_rate_of_that_has_no_value_is_refused(cell, mode, message):
    with pytest.raises(sbmlabm.Error, match=message):
        culture(cell, "species A = 5", cell_keys={"mode": mode}).simulate(until=1)


def dose_and_look(cell, medium):
    cell.old = cell.Xe
    medium.A = 5
    cell.new = cell.Xe


@pytest.mark.parametrize("kernel", ["medium.A = 5; cell.new = cell.Xe; cell.old = before(cell.Xe)", dose_and_look])
def test_a_kernel_sees_what_it_gave_the_medium(kernel):
    rule = "Cell(cell) + Medium(medium) -> Cell(cell) + Medium(medium)"
    rules = {"dose": {"rule": rule, "at": [1], "do": kernel}}
    found, _ = final(culture(f"{EATER}; old = 0; new = 0", f"{FLASK} A = 2", interactions=rules), 2)
    assert found["new"] == 5
    assert found["old"] == pytest.approx(2 * np.exp(-0.05), rel=1e-6)


def test_what_follows_at_the_same_instant_sees_a_write():
    rules = doses((1, 3)) | {
        "kill": {"rule": "Cell ->", "at": [1], "probability": "Cell.Xe < 3"},
        "take": {"rule": BOTH, "when": "Cell.Xe >= 1", "do": "Medium.A -= 1; Cell.got = 1"},
    }
    result = culture("species Xe = 0; got = 0", "species A = 0", 10, interactions=rules).simulate(until=2)
    assert result.final["Cell"]["got"].tolist() == [1] * 3 + [0] * 7
    assert result.final["Medium"]["A"].item() == 0


def test_a_future_past_the_end_is_not_followed_for_ever():
    cell = "=> Xe; 1; Xe = 0; grow: X => 2 X; k * X; X = 1; k = 0; at time >= 100.5: k = 10"
    _, flask = final(culture(cell, "species A = 0", cell_keys={"reactions": {"grow": "gillespie"}}), 100)
    assert flask["A"] == pytest.approx(100)


def test_firings_depend_on_neither_until_nor_record():
    rules = {
        "birth": {
            "rule": "Cell(m) -> Cell(a) + Cell(b)",
            "rate": "m.X / (1 + m.X)",
            "do": "a, b = split(m, 0.5, species='amounts')",
        },
        "lysis": {"rule": "Cell + Medium -> Medium", "rate": "0.3 / (1 + Cell.Xe)", "do": "Medium.A += Cell.X / 10"},
    }

    def firings(until, birth, **record):
        events = {"birth": birth, "lysis": []}
        model = culture(EATER, f"{FLASK} A = 5", 10, interactions=rules, record={"events": events, **record})
        found = model.simulate(until=until, seed=2).events
        return pd.concat([found[name].query("time <= 3")["time"] for name in rules]).tolist()

    plain = firings(3, [])
    assert len(plain) > 10
    assert firings(7.7, ["m.Xe"], every=0.01, states={"Cell": ["Xe"], "Medium": ["A"]}) == plain
