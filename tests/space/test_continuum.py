"""Continuous space against known answers: who is near, the walls, and the instants of contact."""

import numpy as np
import pandas as pd
import pytest
from engine.checks import assert_mean, assert_moments
from engine.running import count_at, per_run
from pytest import approx
from scipy.integrate import solve_ivp
from scipy.spatial import KDTree
from space.placing import model, run

import sbmlabm

PLANE, LINE = {"position": ["x", "y"], "reach": 1}, {"position": "x", "reach": 1}
TOUCH = {"rule": "A + B -> A + B", "where": "near"}
ONE_EACH = [{"type": "A"}, {"type": "B"}]


def at(x, **traits):
    return {"traits": {"x": x, **traits}}


def events(*names, **more):
    return {"times": [0], "events": {name: [] for name in names}} | more


@pytest.mark.parametrize(
    ("axes", "length", "periodic", "unit"),
    [
        ("x", 300, True, 1),
        ("xy", 20, False, 1e-9),
        ("xy", 2.5, True, 1),
        ("xyz", 9, True, 1e9),
        ("xyz", None, False, 1),
    ],
)
def test_aggregates_are_over_the_others_within_reach(axes, length, periodic, unit):
    space = {"position": [*axes], "reach": unit, "size": length and [length * unit] * len(axes), "periodic": periodic}
    traits = dict.fromkeys(axes, f"uniform(0, {length * unit})" if length else "normal(-50, 3)") | {
        "w": "uniform(0, 1)"
    }
    agent = {"antimony": "seen = 0", "traits": traits, "inputs": {"seen": "count(A, near=self)"}}
    rules = {
        "hop": {"rule": "A -> A", "rate": 1, "do": f"A.x += normal(0, {unit})"},
        "go": {"rule": "A ->", "rate": 0.1},
    }
    record = {"times": [1], "states": {"A": ["seen", "w", "sum(A.w, near=self)"]}}
    cells = run(space, {"A": agent}, rules, [{"type": "A", "count": 600}], record=record).states["A"]
    tree = KDTree(cells[[*axes]] / unit, boxsize=length if periodic else None)
    near, w = tree.query_ball_point(tree.data, 1), cells["w"].to_numpy()
    assert cells["seen"].tolist() == [len(found) - 1 for found in near]
    assert cells["sum(A.w, near=self)"].to_numpy() == approx([w[found].sum() for found in near] - w)


def test_a_swift_passage_has_the_exposure_of_its_chord(engine):
    agents = {"A": {"antimony": "x' = 1000; x = -777; y = 0.6"}, "B": at(0, y=0)}
    rules = {"hit": {"rule": "A + B -> A", "where": "near", "rate": 500}}
    result = run(PLANE, agents, rules, ONE_EACH, replicates=engine.size(8000), engine=engine.name)
    assert_mean(count_at(result, "B", 1), np.exp(-0.8))


def test_close_contacts_of_diffusions_are_not_overcounted(compiled):
    walker = {"antimony": "x' = 0; y' = 0; x = 0; y = 0", "noise": {"x": 2**0.5, "y": 2**0.5}}
    rules = {"touch": {**TOUCH, "rate": "100 * exp(-distance(A, B)^2 / 0.02)"}}
    runs = compiled.size(4000)
    result = run(PLANE, dict.fromkeys("AB", walker), rules, ONE_EACH, 10, replicates=runs, record=events("touch"))
    assert_mean(per_run(result, result.events["touch"]), 0.25 * np.log(4001))


@pytest.mark.parametrize("periodic", [False, True])
def test_walkers_that_fill_a_box_meet_in_proportion_to_their_reach(compiled, periodic):
    walker = {"antimony": "x' = 0; x = 0", "noise": {"x": 3}, "set": {"x": "uniform(0, 5)"}}
    rules = {"touch": {**TOUCH, "rate": 2}, "sense": {"rule": "A -> A", "rate": "count(B, near=A)"}}
    initial, space = [{"type": "A", "count": 3}, {"type": "B", "count": 4}], LINE | {"size": 5, "periodic": periodic}
    options = {"replicates": compiled.size(1000), "record": events(*rules)}
    result = run(space, dict.fromkeys("AB", walker), rules, initial, 2, **options)
    within = 2 / 5 if periodic else 1 - (4 / 5) ** 2
    assert_mean(per_run(result, result.events["touch"]), 48 * within)
    assert_mean(per_run(result, result.events["sense"]), 24 * within)


@pytest.mark.parametrize("rate", [0.03, 0.05, 0.1, 0.25])
def test_walkers_that_seldom_touch_have_wide_enclosures(compiled, rate):
    """Most are then wider than the finest tiles, and tiles of the next sizes are crowded."""
    walker = {"antimony": "x' = 0; y' = 0; x = 0; y = 0", "noise": {"x": 1, "y": 1}}
    space = {"position": ["x", "y"], "reach": 1, "size": [50, 50], "periodic": True}
    initial = [{"type": "A", "count": 2500, "set": dict.fromkeys("xy", "uniform(0, 50)")}]
    rules = {"touch": {"rule": "A(a) + A(b) -> a + b", "where": "near", "rate": rate}}
    result = run(space, {"A": walker}, rules, initial, 6, replicates=30, record=events("touch"))
    assert_mean(per_run(result, result.events["touch"]), 6 * rate * 2499 * np.pi)


@pytest.mark.parametrize("strong", [1e3, 1e12, 1e100])
def test_weak_pairs_keep_their_rates_when_strong_ones_have_gone(compiled, strong):
    places = pd.DataFrame({"x": np.repeat(3.0 * np.arange(200), 2), "k": np.repeat([strong, 1e-9, 0.5, 2] * 50, 2)})
    rules = {"touch": {"rule": "A(a) + A(b) ->", "where": "near", "rate": "a.k / 2"}}
    options = {"replicates": compiled.size(2000), "record": events("touch")}
    result = run(LINE, {"A": at(0, k=0)}, rules, [{"type": "A", "table": places}], **options)
    chances = 1 - np.exp(-np.array([strong, 1e-9, 0.5, 2]))
    assert_moments(per_run(result, result.events["touch"]), 50 * chances.sum(), 50 * chances @ (1 - chances))


def test_a_crowd_has_the_rate_of_all_its_pairs(compiled):
    initial = [{"type": "A", "count": 300}, {"type": "A", "count": 200, "set": {"x": 1.5}}]
    rules = {"touch": {"rule": "A(a) + A(b) -> a + b", "where": "near", "rate": 1e-4}}
    result = run(LINE, {"A": at(0)}, rules, initial, replicates=compiled.size(1000), record=events("touch"))
    assert_moments(per_run(result, result.events["touch"]), *[1e-4 * (300 * 299 + 200 * 199)] * 2)


def test_conditions_and_inputs_change_at_the_instant_of_contact(engine):
    target = {"antimony": "dose' = seen; dose = 0; seen = 0", "inputs": {"seen": "count(A, near=self)"}} | at(7, y=0)
    agents = {"A": {"antimony": "x' = 100; x = 0; y = 0.6"}, "B": target}
    rules = {"meet": {**TOUCH, "when": "count(B, near=A) > 0"}}
    space = PLANE | {"size": [40, 40], "periodic": True}
    result = run(space, agents, rules, ONE_EACH, engine=engine.name, record=events("meet"))
    assert result.events["meet"]["time"].tolist() == approx([0.062, 0.462, 0.862])
    assert result.final["B"]["dose"].item() == approx(3 * 0.016, rel=1e-5)


@pytest.mark.parametrize(
    ("text", "periodic", "wanted"),
    [
        ("x' = v; v = 7", True, {"x": 2, "v": 7}),
        ("x' = v; v = -5; at time > 0.5: x = 0", True, {"x": 0.5}),
        ("x' = v; v = 7", False, {"x": 2, "v": 7}),
        ("x' = v; v = 4", False, {"x": 1, "v": -4}),
        ("x' = 8 * time", False, {"x": 1, "x.direction": -1}),
        ("x' = 8 * cos(a); a = pi / 3", False, {"x": 1, "a": 2 * np.pi / 3}),
        ("x' = 9 * x", False, {"x": 3}),
        ("x' = 4 * u; u' = -u + u^2; u = 1; w' = u; w = 0", False, {"x": 1, "w": 1}),
    ],
)
def test_walls_wrap_turn_or_stop_an_equation(engine, text, periodic, wanted):
    space = {"position": "x", "size": 3, "periodic": periodic}
    record = {"times": [1], "states": {"A": list(wanted)}}
    result = run(space, {"A": {"antimony": f"{text}; x = 1"}}, {}, [{"type": "A"}], engine=engine.name, record=record)
    assert result.states["A"][list(wanted)].iloc[0].to_dict() == approx(wanted, rel=1e-5)


def test_a_diffusion_with_a_drift_settles_against_a_wall(compiled):
    agent = {"antimony": "x' = -1; x = 1", "noise": {"x": 1}}
    result = run({"position": "x", "size": 2}, {"A": agent}, {}, [{"type": "A", "count": compiled.size(5000)}], 5)
    assert_mean(result.final["A"]["x"], 0.5 - 2 / np.expm1(4), bias=0.01)


def test_kernels_and_starting_values_are_put_in_the_box():
    rules = {"hop": {"rule": "A -> A", "at": [0.5], "do": "A.x -= 3"}}
    for periodic, wanted in ((False, [2, 1]), (True, [0, 1])):
        agents = {"A": {"antimony": "x = 7"}, "B": at(-1 - 2 * periodic)}
        result = run({"position": "x", "size": 4, "periodic": periodic}, agents, rules, ONE_EACH)
        assert [result.final[name]["x"].item() for name in "AB"] == wanted


@pytest.mark.parametrize(
    ("rule", "kernel", "wanted"),
    [
        ("A + B -> A + B + C", None, 1),
        ("A + B -> A + C", "C = new()", 5),
        ("A + B -> A + C", "C = copy(A)", 1),
        ("A + B -> A + C", "C = new(x=3)", 3),
        ("-> C", None, 9),
    ],
)
def test_a_newborn_is_where_its_source_or_an_input_is(rule, kernel, wanted):
    agents = {"A": at(1), "B": at(5), "C": {"antimony": "x = 0", "set": {"x": 9}}}
    result = run(LINE, agents, {"birth": {"rule": rule, "at": [0.5], "do": kernel}}, ONE_EACH)
    assert result.final["C"]["x"].item() == wanted


def test_partners_are_drawn_uniformly_from_those_within_reach(compiled):
    initial = [
        {"type": "A"},
        {"type": "A", "set": {"x": 50}},
        {"type": "B", "table": pd.DataFrame({"x": [-1, 0.5, 2]})},
    ]
    rules = {"meet": {**TOUCH, "at": [0.5]}}
    options = {"replicates": compiled.size(2000), "record": {"times": [0], "events": {"meet": ["B.x"]}}}
    met = run(LINE, dict.fromkeys("AB", at(0)), rules, initial, **options).events["meet"]
    assert len(met) == options["replicates"] and set(met["B.x"]) == {-1, 0.5}
    assert_mean(met["B.x"] > 0, 0.5)


def test_python_functions_measure_and_count(compiled):
    def rate(A, B, distance, count):
        return distance(A, B) * count("B", near=A)

    def kernel(A, B, distance, count):
        A.n += distance(A, B) + count("B", near=B)

    initial = [{"type": "A"}, {"type": "B", "table": pd.DataFrame({"x": [-0.75, 0.75, 3]})}]
    rules = {"touch": {**TOUCH, "rate": rate, "do": kernel}}
    result = run(LINE, {"A": at(0, n=0), "B": at(0)}, rules, initial, replicates=compiled.size(500))
    assert_mean(result.final["A"]["n"], 3 * 0.75)
    with pytest.raises(sbmlabm.Error, match="position of B"):
        run(LINE, {"A": at(0, n=0), "B": {"antimony": "x' = 1; x = 0"}}, rules, initial)


def test_a_stored_run_goes_on_with_its_directions(tmp_path):
    bouncing = model({"position": "x", "size": 3}, {"A": {"antimony": "x' = 4; x = 1"}}, {}, [{"type": "A"}])
    bouncing.simulate(until=0.75, out=tmp_path / "first", record={"times": [0]}, workers=1, progress=False)
    assert bouncing.simulate(continue_from=tmp_path / "first", workers=1).final["A"]["x"].item() == approx(1)


def test_a_medium_and_growth_go_with_contacts(compiled):
    cell = {
        "antimony": "species S; S => ; S; S = 0; x' = S; x = 0",
        "shares": {"S": "M.S"},
        "set": {"x": "uniform(0, 4)"},
    }
    grower = {"antimony": "=> P; 9; P = 0", "mode": "gillespie", "growth": {"rate": 1, "dilution": "added"}}
    agents = {"A": cell, "B": grower | at("uniform(0, 4)"), "M": {"antimony": "species S = 9"}}
    rules, space = (
        {"sense": {"rule": "A -> A", "rate": "sum(B.P.amount, near=A)"}},
        LINE | {"size": 4, "periodic": True},
    )
    options = {"replicates": compiled.size(400), "record": events("sense")}
    result = run(space, agents, rules, [*ONE_EACH, {"type": "M"}], **options)
    assert_mean(per_run(result, result.events["sense"]), 9 * (np.e - 2) / 2)


def test_check_explains_it():
    agents = {"A": {"antimony": "x' = v; x = 0; v = 1"}, "B": at(0), "C": {}}
    text = model(LINE | {"size": 5}, agents, {"touch": {**TOUCH, "rate": 1}}, ONE_EACH).check()
    for part in ("in a box of 5", "the walls turn v round", "outside the space", "pair by pair"):
        assert part in " ".join(str(text).split())


WALKER = {"antimony": "x' = 0; x = 0", "noise": {"x": 1}}
NOISY = {"antimony": "u' = 0; u = 0", "noise": {"u": 1}} | at(0)
GROWING = {"antimony": "=> x; 1; x = 1", "growth": {"rate": 1, "dilution": "added"}}


@pytest.mark.parametrize(
    ("space", "agents", "rule", "message"),
    [
        (LINE | {"exclusive": "A"}, {}, {}, "`exclusive` is about sites"),
        (LINE | {"periodic": True}, {}, {}, "needs a `size`"),
        (LINE | {"size": [1, 2]}, {}, {}, "a length for each of x"),
        (LINE | {"reach": 1e-200}, {}, {}, "A length has to be"),
        ({"position": [*"wxyz"]}, {}, {}, "one to three"),
        ({"sites": 3, "reach": 1}, {}, {}, "`reach` goes with a `position`"),
        ({"lattice": "line", "size": [2.5]}, {}, {}, "whole number"),
        ({"position": "x"}, {}, {}, "needs a `reach`"),
        ({"position": "q", "reach": 1}, {}, {}, "No type has"),
        (PLANE, {}, {}, "but no 'y'"),
        (LINE, {"B": {}}, {}, "outside the space"),
        (LINE, {"B": {}}, {"rate": None, "at": [1]}, "outside the space"),
        (LINE, {}, {"where": "here"}, "`here` is about sites"),
        (LINE, {}, {"rate": "vacancies(A)"}, "`vacancies` is about sites"),
        (LINE, {"B": WALKER}, {"rate": None, "when": "count(B, near=A) > 0"}, "rough path"),
        (LINE, {"B": NOISY}, {"rate": None, "when": "sum(B.u, near=A) > 1"}, "cannot follow B.u"),
        (LINE, {"B": GROWING}, {}, "dilute the position"),
        (LINE, {"B": WALKER}, {"sampler": {"method": "gillespie"}}, "constant between jumps"),
    ],
)
def test_what_cannot_be_simulated_is_refused(space, agents, rule, message):
    with pytest.raises(sbmlabm.ModelError, match=message):
        run(space, dict.fromkeys("AB", at(0)) | agents, {"touch": TOUCH | {"rate": 1} | rule}, ONE_EACH)


@pytest.mark.parametrize(
    ("other", "rate", "message"),
    [
        (at(0), "1 / distance(A, B)", "infinite"),
        (at(0.5), "distance(A, B) - 1", "negative"),
        ({"antimony": "x := 1 / (0.5 - time)"}, "1", "infinite"),
    ],
)
def test_a_rate_or_a_position_that_is_none_is_an_error(other, rate, message):
    with pytest.raises(sbmlabm.SimulationError, match=message):
        run(LINE, {"A": at(0), "B": other}, {"touch": {**TOUCH, "rate": rate}}, ONE_EACH)


def test_an_agent_that_turns_back_at_each_crossing_is_an_error():
    repelled = {"antimony": "x' = 1 - 2 * seen; x = -3; seen = 0", "inputs": {"seen": "count(B, near=self)"}}
    with pytest.raises(sbmlabm.SimulationError, match="back and forth at the edge"):
        run(LINE, {"A": repelled, "B": at(0)}, {}, ONE_EACH, 5)


@pytest.mark.parametrize(("unit", "pace"), [(1, 1), (1e-12, 1e6)])
def test_cells_follow_the_equations_of_their_neighbours(engine, unit, pace):
    places = np.random.default_rng(1).uniform(0, [4, 4, 1], (4 if engine.name == "roadrunner" else 30, 3))
    places[:, :2] *= (len(places) / 30) ** 0.5
    near = KDTree(places[:, :2]).sparse_distance_matrix(KDTree(places[:, :2]), 1).toarray() > 0

    def rates(_, state):
        notch, delta = state.reshape(2, -1)
        seen = near @ delta / np.maximum(near.sum(1), 1)
        return np.append(seen**2 / (0.01 + seen**2) - notch, 1 / (1 + 100 * notch**2) - delta)

    wanted = solve_ivp(rates, (0, 4), np.append(places[:, 2], 0 * places[:, 2]), rtol=1e-10, atol=1e-12).y[:, -1]
    text = f"N' = {pace} * (Dn^2 / ({0.01 * unit**2} + Dn^2) - N); D' = {pace} * ({unit} / (1 + 100 * N^2) - D)"
    cell = {"antimony": f"{text}; N = 0; D = 0; Dn = 0", "inputs": {"Dn": "mean(A.D, near=self)"}} | at(0, y=0)
    initial = [{"type": "A", "table": pd.DataFrame(places, columns=[*"xyN"])}]
    cells = run(PLANE, {"A": cell}, {}, initial, 4 / pace, engine=engine.name).final["A"]
    assert np.append(cells["N"], cells["D"] / unit) == approx(wanted, rel=1e-4)


def test_a_moving_sum_heeds_crossings_events_writes_and_removals(engine):
    reader = {"antimony": "dose' = seen; dose = 0; seen = 0", "inputs": {"seen": "sum(B.u, near=self)"}} | at(0)
    source = {"antimony": "x' = 1; x = -2; u' = u; u = 1; at time > 1.5: u = 1"}
    rules = {
        "double": {"rule": "B -> B", "at": [2], "do": "B.u *= 2"},
        "notice": {"rule": "A -> A", "when": "sum(B.u, near=A) > 5"},
        "leave": {"rule": "B ->", "at": [2.5]},
    }
    result = run(LINE, {"A": reader, "B": source}, rules, ONE_EACH, 4, engine=engine.name, record=events("notice"))
    dose = np.exp(1.5) - np.e + np.expm1(0.5) + 2 * (np.e - np.exp(0.5))
    assert result.final["A"]["dose"].item() == approx(dose, rel=1e-5)
    assert result.events["notice"]["time"].tolist() == approx([1.5 + np.log(2.5)], rel=1e-5)


def test_cells_that_pass_each_other_exchange_while_they_touch(engine):
    cell = {"antimony": "x' = v; u' = seen - n * u; x = 0; v = 0; u = 0; seen = 0; n = 0"}
    cell["inputs"] = {"seen": "sum(A.u, near=self)", "n": "count(A, near=self)"}
    initial = [{"type": "A", "table": pd.DataFrame({"x": [0, 3], "v": [1, -1], "u": [1, 0]})}]
    cells = run(LINE, {"A": cell}, {}, initial, 3, engine=engine.name).final["A"]
    assert cells["u"].tolist() == approx([(1 + np.exp(-2)) / 2, (1 - np.exp(-2)) / 2], rel=2e-5)


def test_a_moving_sum_heeds_jumps(compiled):
    reader = {"antimony": "dose' = seen; dose = 0; seen = 0", "inputs": {"seen": "sum(B.P * B.age, near=self)"}} | at(0)
    source = {"antimony": "=> P; 9; P = 0; own' = P * time; own = 0", "mode": "gillespie"} | at(0)
    final = run(LINE, {"A": reader, "B": source}, {}, ONE_EACH, 2, replicates=20).final
    assert final["A"]["dose"].to_numpy() == approx(final["B"]["own"].to_numpy(), rel=1e-5)


@pytest.mark.parametrize("term", ["B.u", "B.age * (B.age > 1)"])
def test_a_moving_sum_heeds_a_swift_change(compiled, term):
    reader = {"antimony": "dose' = seen^2; dose = 0; seen = 0", "inputs": {"seen": f"sum({term}, near=self)"}} | at(0)
    source = {"antimony": "u' = 1e7 * (time * (time > 1) - u); u = 0"} | at(0)
    assert run(LINE, {"A": reader, "B": source}, {}, ONE_EACH, 2).final["A"]["dose"].item() == approx(7 / 3, rel=2e-5)


def test_split_copies_a_position_that_is_a_species():
    cell = {"antimony": "compartment c = 1; c' = c; species x in c = 2"}
    rules = {"division": {"rule": "A(m) -> A(a) + A(b)", "at": [0], "do": "a, b = split(m, 0.25)"}}
    assert run(LINE, {"A": cell}, rules, [{"type": "A"}], 1e-9).final["A"]["x"].tolist() == approx([2, 2])


def test_a_table_outside_the_box_is_refused():
    with pytest.raises(sbmlabm.ModelError, match="x = 250, outside the box"):
        run(LINE | {"size": 1}, {"A": at(0)}, {}, [{"type": "A", "table": pd.DataFrame({"x": [1, 250]})}])


@pytest.mark.parametrize("x", [1e-25, 3e-21, 6.8e-21, 8e-21, 1.1e-20, 1.5e-20, 2.7e-20])
def test_a_first_window_below_the_spacing_of_times_grows(x):
    agents, times = {"A": {"antimony": f"x' = 1e-10; x = {x}"}, "B": at(0)}, {"start": 5e5, "until": 1e6}
    assert len(run(LINE, agents, {"touch": {**TOUCH, "rate": 1e-5}}, ONE_EACH, 1e6, run=times).final["A"]) == 1
