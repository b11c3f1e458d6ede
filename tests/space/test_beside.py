"""Sites beside the other features."""

import numpy as np
import pandas as pd
import pytest
from engine.checks import assert_law, assert_mean, expectation, master_equation
from engine.running import count_at, jumping, per_run, traits
from scipy import stats
from space.placing import LINE, model, run, sites_of, star

import sbmlabm

ALONE = LINE | {"exclusive": ["A"]}
DIVISION = {"rule": "A(m) -> m + A(d)", "do": "d = copy(m, site=random_vacancy(m))"}
LONG_LINE = {"lattice": "line", "size": [99], "exclusive": "A"}
QUIETLY = {"workers": 1, "progress": False}


@pytest.mark.parametrize("rule", ["A + B -> A", "B + A -> A"])
@pytest.mark.parametrize(("where", "eaten"), [("near", {0: 1 / 3, 2: 2 / 3}), ("here", {1: 1})])
def test_an_event_takes_a_partner_where_there_is_one(engine, rule, where, eaten):
    agents = {"A": {"antimony": "x' = 1; x = 0; ripe: at x > 0.5: x = -9"}, "B": {}}
    rules = {"meal": {"rule": rule, "where": where, "event": "A.ripe"}}
    space, record = {"lattice": "line", "size": [9]}, {"events": {"meal": ["B.site"]}}
    options = {"replicates": engine.size(6000), "engine": engine.name, "record": record}
    meals = run(space, agents, rules, {"A": [1, 7], "B": [0, 1, 2, 2, 4]}, **options).events["meal"]
    assert len(meals) == options["replicates"] and np.allclose(meals["time"], 0.5)
    assert set(meals["B.site"]) == set(eaten)
    assert_mean(meals["B.site"] == max(eaten), eaten[max(eaten)])


@pytest.mark.parametrize("owner", "abc")
@pytest.mark.parametrize(("where", "sites", "firings"), [("here", [0, 0, 0, 2, 2], 3), ("near", [0, 1, 2, 4], None)])
def test_three_inputs_of_one_type_are_different_agents(owner, where, sites, firings):
    rules = {"it": {"rule": "A(a) + A(b) + A(c) -> a + b + c", "where": where, "when": f"{owner}.age > 0.5"}}
    found = run(LINE, "A", rules, {"A": sites}, replicates=20, record={"events": {"it": ["a.site"]}}).events["it"]
    assert len(found) == 20 * (firings or (1 if owner == "a" else 2))
    assert (found[list("abc")].nunique(axis=1) == 3).all() and set(found["a.site"]) == {int(where == "near")}


def test_an_owner_that_comes_second_follows_the_direction_of_the_edges():
    space = {"network": pd.DataFrame({"from": [0, 1], "to": [1, 2]}), "directed": True}
    rules = {"meal": {"rule": "B + A -> A", "where": "near", "when": "A.age > 0.5"}}
    assert sites_of(run(space, "AB", rules, {"A": [1], "B": [0, 2]}, replicates=20), "B") == [2] * 20


def test_three_inputs_meet_at_a_rate():
    rules = {"it": {"rule": "B + A(a) + A(b) -> B + a", "where": "near", "rate": 0.1}}
    result = run(star(5, exclusive=["A", "B"]), "AB", rules, {"B": [0], "A": "all"}, replicates=5000)
    assert_mean(count_at(result, "A", 1), expectation(master_equation(5, lambda n: [(n - 1, 0.1 * n * (n - 1))], 1)))


@pytest.mark.parametrize(
    "room", ["vacancies(m)", "(2 - count(A, near=m))", "vacancies(m) * (sum(B.x) - 1)", "vacancies(m) * count(B) / 2"]
)
def test_a_colony_follows_a_curve_and_a_sweep(room):
    keys = {"curves": {"food": {"points": [[0, 0], [1, 4], [2, 0]]}}, "parameters": {"k": 1}}
    rules = {"division": DIVISION | {"rate": f"k * food(time) * {room}"}}
    colony = model(LONG_LINE, {"A": {}, "B": traits(x=1)}, rules, {"A": [49], "B": [0, 1]}, until=3, **keys)
    sizes = colony.simulate(sweep={"k": [0, 0.5, 1]}, replicates=1000, **QUIETLY).counts["A"].to_numpy().reshape(3, -1)
    assert (sizes[0] == 1).all()
    assert_law(sizes[1] - 1, stats.poisson(4))
    assert_law(sizes[2] - 1, stats.poisson(8))


def test_a_colony_goes_on_with_another_rate():
    colony = model(
        LONG_LINE,
        "A",
        {"division": DIVISION | {"rate": "k * vacancies(m)"}},
        {"A": [49]},
        parameters={"k": 1},
        record={},
    )
    first = colony.simulate(replicates=2000, **QUIETLY)
    later = colony.simulate(continue_from=first, until=2, parameters={"k": 3}, **QUIETLY)
    assert_law(count_at(later, "A", 2) - 1, stats.poisson(8))


def test_growing_cells_wait_for_room(engine):
    cell = {"antimony": "=> P; 1; P = 0", "growth": {"rate": "ln(2)", "dilution": "added"}}
    do = "m, d = split(m, 0.5); d.site = random_vacancy(m)"
    rules = {"division": DIVISION | {"when": "m.size >= 2 and vacancies(m) > 0", "do": do}}
    cells = run(ALONE, {"A": cell}, rules, {"A": [0]}, until=4.5, engine=engine.name).final["A"].sort_values("site")
    assert cells["size"].tolist() == pytest.approx(2 ** np.array([3.5, 2.5, 1.5, 0.5, 0.5]), rel=1e-4)


def test_litters_fill_a_hub():
    rules = {"division": DIVISION | {"rate": "vacancies(m) > 1", "offspring": {"d": 2}}}
    result = run(star(60, exclusive="A"), "A", rules, {"A": [0]}, until=4, replicates=2000)
    assert_law((count_at(result, "A", 4) - 1) / 2, stats.poisson(4))


def test_immigrants_find_the_few_sites_with_room():
    rules = {
        "death": {"rule": "A ->", "rate": "A.site < 3"},
        "immigration": {"rule": "-> A", "rate": "2 * (200 - count(A))"},
    }
    result = run({"sites": 200, "exclusive": "A"}, "A", rules, [{"type": "A", "count": 200}], until=5, replicates=1500)
    for site in range(3):
        assert_mean(per_run(result, result.final["A"].query(f"site == {site}")), 2 / 3)


def test_a_large_crowd_is_drawn_from_by_its_rates_as_it_shrinks():
    rules = {"meal": {"rule": "B + A -> B", "where": "here", "rate": "A.x"}}
    initial = [{"type": "A", "count": 20_000, "sites": "all"}, {"type": "B", "sites": "all"}]
    left = run({"sites": 2}, {"A": traits(x="uniform(0, 3)"), "B": {}}, rules, initial).final["A"]
    assert_law(left["x"], stats.truncexpon(3))
    assert_mean(np.arange(40_000) < len(left), (1 - np.exp(-3)) / 3)


@pytest.mark.parametrize("exclusive", [[], ["A"]])
@pytest.mark.parametrize(
    ("rule", "rate"),
    [
        ("A -> A", "(0.6 - time) * count(A, near=A)"),
        ("A -> A", "((time - 0.6)^2 - 0.001) * count(A, near=A)"),
        ("A -> A", "(0.5 - count(B)) * count(A, near=A)"),
        ("A -> A", "(0.6 - A.age) * count(A, near=A)"),
        ("A -> A", "count(A, near=A) - 3 * time"),
        ("A -> A", "0.5 - count(B, near=A)"),
        ("A(a) + A(b) -> a + b", "(0.6 - time)"),
        ("A(a) + A(b) -> a + b", "(b.site - a.site + 0.5) if a.site == 2 else 1"),
        ("A(a) + A(b) -> a + b", "b.x"),
    ],
)
def test_a_tiny_negative_rate_is_reported(rule, rate, exclusive):
    tiny = {"rule": rule, "rate": f"1e-12 * ({rate})"} | ({"where": "near"} if "+" in rule else {})
    rules = {"it": tiny, "change": {"rule": "A -> A + B", "at": [0.6], "do": "A.x = -1e-6 if A.site == 2 else 1"}}
    with pytest.raises(sbmlabm.SimulationError, match=r"'it'.*negative"):
        run(LINE | {"exclusive": exclusive}, {"A": traits(x=1), "B": {}}, rules, {"A": "all"})


def test_two_negative_factors_make_a_valid_rate():
    rules = {"death": {"rule": "A ->", "rate": "(-1 - time) * (count(B, near=A) - 2)"}}
    result = run(LINE, "AB", rules, [{"type": "A", "count": 4000, "sites": [1]}, {"type": "B", "sites": [0]}])
    assert_mean(np.arange(4000) < len(result.final["A"]), np.exp(-1.5))


def test_a_rate_reads_what_jumps_in_a_crowd_of_neighbours(engine):
    agents = {"A": {}, "B": jumping("L => ; L; L = 1")}
    rules = {"hit": {"rule": "B + A -> B", "where": "near", "rate": "B.L"}}
    result = run(
        LINE, agents, rules, {"A": [1], "B": [0, 0, 2]}, until=30, replicates=engine.size(40_000), engine=engine.name
    )
    assert_mean(count_at(result, "A", 30), 1 / 8)


def test_a_firing_keeps_its_row_while_its_kernel_follows_the_neighbours(monkeypatch):
    monkeypatch.setattr("sbmlabm.simulation.batches._CHUNK_WORDS", 1)
    agents = {"A": traits(seen=0), "B": jumping("=> P; 30000; P = 0")}
    rules = {"look": {"rule": "A -> A", "rate": 2, "do": "A.seen = sum(B.P, near=A)"}}
    record = {"events": {"look": ["time + 0", "A.seen"]}}
    looks = run(LINE, agents, rules, {"A": [1], "B": [0]}, until=30, record=record).events["look"]
    assert len(looks) > 30 and (looks["time + 0"] == looks["time"]).all() and looks["A.seen"].is_monotonic_increasing
