"""Rates and triggers on sites, against known laws."""

import numpy as np
import pandas as pd
import pytest
from engine.checks import assert_law, assert_mean, assert_moments, expectation, master_equation
from engine.running import count_at, jumping, per_run, traits
from scipy import integrate, special, stats
from space.placing import LINE, model, run, sites_of, star

import sbmlabm

INFECTION = {"rule": "I(a) + S(b) -> a + I(c)", "where": "near"}


@pytest.mark.parametrize("directed", [False, True])
def test_an_epidemic_on_a_weighted_network(directed):
    edges = {(0, 1): 2, (0, 2): 0.5, (3, 0): 1, (1, 2): 1, (2, 3): 3}
    weights = edges if directed else edges | {(b, a): x for (a, b), x in edges.items()}

    def moves(state):
        for i, letter in enumerate(state):
            pressure = sum(x for (a, b), x in weights.items() if b == i and state[a] == "I")
            to, rate = ("I", pressure) if letter == "S" else ("R", letter == "I")
            yield state[:i] + to + state[i + 1 :], rate

    table = pd.DataFrame([(*ends, x) for ends, x in edges.items()], columns=["from", "to", "weight"])
    space = {"network": table, "directed": directed, "exclusive": list("SIR")}
    rules = {"infection": INFECTION | {"rate": "weight(a, b)"}, "recovery": {"rule": "I -> R", "rate": 1}}
    result = run(space, "SIR", rules, {"I": [0], "S": "all"}, replicates=10_000)
    assert_mean(count_at(result, "S", 1), expectation(master_equation("ISSS", moves, 1), lambda x: x.count("S")))


def test_a_rate_reads_the_states_of_both_agents(engine):
    agents = {"I": {"antimony": "V' = -V * V; V = 3"}, "S": jumping("=> G; 1 - G; G = 0")}
    rules = {"infection": {"rule": "I(a) + S(b) -> a", "where": "near", "rate": "a.V * b.G / (1 + a.V * b.G)"}}
    size = engine.size(6000)
    space = {"network": pd.DataFrame({"a": range(size), "b": range(size, 2 * size)})}
    result = run(space, agents, rules, {"I": range(size), "S": range(size, 2 * size)}, until=2, engine=engine.name)
    spared = np.exp(-2) + integrate.quad(lambda t: np.exp(-t) * (4 + 3 * t) / 10, 0, 2)[0]
    assert_mean(np.arange(size) < len(result.final["S"]), spared)


@pytest.mark.parametrize("rate", ["0.3 * a.power", "0.3 * min(a.power, b.power)", "0.3 / (1 + (a.power - b.power)^2)"])
def test_pairs_in_wells(rate):
    rules = {"fight": {"rule": "A(a) + A(b) -> a", "where": "here", "rate": rate}}
    result = run({"sites": 4000}, {"A": traits(power=1)}, rules, [{"type": "A", "count": 5, "sites": "all"}])
    law = master_equation(5, lambda n: [(n - 1, 0.3 * n * (n - 1))], 1)
    assert_mean(np.bincount(result.final["A"]["site"]), expectation(law))


def test_a_crowd_is_drawn_from_by_its_rates():
    agents = {"A": traits(w="10^uniform(-3, 1)", n=0), "B": {}}
    rules = {"touch": {"rule": "B + A -> B + A", "where": "here", "rate": "A.w", "do": "A.n += 1"}}
    cells = run({"sites": 1}, agents, rules, [{"type": "A", "count": 5000}, {"type": "B", "count": 2}]).final["A"]
    assert_moments(cells["n"] - 2 * cells["w"], 0, 2 * cells["w"].mean())


def test_a_hub_that_flickers_acts_on_all_its_spokes():
    rules = {
        "off": {"rule": "On -> Off", "rate": 4},
        "on": {"rule": "Off -> On", "rate": 2},
        "death": {"rule": "A ->", "rate": "count(On, near=A)"},
    }
    result = run(star(60), {"A": {}, "On": {}, "Off": {}}, rules, {"On": [0], "A": range(1, 61)}, replicates=2000)
    moves = {"on": [("off", 4), ("dead", 1)], "off": [("on", 2)], "dead": []}
    assert_mean(count_at(result, "A", 1) / 60, 1 - master_equation("on", moves.get, 1)["dead"])


def test_a_hub_draws_among_the_spokes_that_are_left():
    rules = {"eat": {"rule": "B + A -> B", "where": "near", "rate": "A.site / 100"}}
    result = run(star(100, exclusive=["A"]), "AB", rules, {"B": [0], "A": range(1, 101)}, until=2, replicates=300)
    assert_mean(
        per_run(result, result.final["A"], result.final["A"]["site"]), sum(i * np.exp(-i / 50) for i in range(101))
    )


def test_a_hub_fills_its_vacancies():
    rules = {"bud": {"rule": "B -> B + A", "rate": "vacancies(B)", "do": "A.site = random_vacancy(B)"}}
    result = run(star(50, exclusive=["A"]), "AB", rules, {"B": [0]}, replicates=2000)
    assert_law(count_at(result, "A", 1), stats.binom(50, 1 - np.exp(-1)))


@pytest.mark.parametrize(("lattice", "size"), [("line", [30]), ("square", [30, 30]), ("cubic", [30, 30, 30])])
def test_walkers_return_home_as_on_an_endless_lattice(lattice, size):
    rules = {"hop": {"rule": "A -> A", "rate": "degree(A)", "do": "A.site = random_neighbour(A)"}}
    initial = [{"type": "A", "count": 20_000, "sites": [0]}]
    result = run({"lattice": lattice, "size": size, "periodic": True}, "A", rules, initial)
    assert_mean(result.final["A"]["site"] == 0, special.ive(0, 2) ** len(size))


def test_a_colony_grows_at_its_edges():
    rules = {
        "division": {"rule": "A(m) -> m + A(d)", "rate": "vacancies(m)", "do": "d = copy(m, site=random_vacancy(m))"}
    }
    result = run({"lattice": "line", "size": [99], "exclusive": "A"}, "A", rules, {"A": [49]}, until=5, replicates=3000)
    assert_law(count_at(result, "A", 5) - 1, stats.poisson(10))


def test_a_rate_follows_the_jumps_of_its_neighbours(engine):
    agents = {"A": {}, "B": jumping("L => ; L; L = 2")}
    rules = {"death": {"rule": "A ->", "rate": "sum(B.L, near=A)"}}
    options = {"until": 30, "replicates": engine.size(16_000), "engine": engine.name}
    result = run(LINE, agents, rules, {"A": [1], "B": [0, 1, 3]}, **options)
    assert_mean(count_at(result, "A", 30), 1 / 4)


def test_a_rate_with_no_useful_bound_at_a_site_is_listed():
    rules = {"hit": {"rule": "A(a) + B(b) -> a", "where": "near", "rate": "count(A, here=a) / abs(a.x - b.x)"}}
    agents = {"A": traits(x=1), "B": traits(x="site")}
    result = run(LINE, agents, rules, {"A": [1], "B": [0, 2]}, replicates=3000)
    assert_law(count_at(result, "B", 1), stats.binom(2, np.exp(-1)))


def test_those_made_due_together_fire_in_random_order_and_are_tested_again():
    rules = {
        "clearing": {"rule": "B ->", "at": [0.5]},
        "division": {
            "rule": "A(m) -> m + A(d)",
            "when": "vacancies(m) > 0",
            "do": "d = copy(m, site=random_vacancy(m))",
        },
    }
    space = {"lattice": "line", "size": [3], "exclusive": ["A", "B"]}
    result = run(space, {"A": traits(home="site"), "B": {}}, rules, {"A": [0, 2], "B": [1]}, replicates=1000)
    born = result.final["A"].query("site == 1")
    assert len(result.final["A"]) == 3000 and (born["age"] == 0.5).all()
    assert_mean(born["home"], 1)


def test_a_condition_sees_a_neighbour_cross_a_threshold(engine):
    agents = {"A": traits(seen=0), "B": {"antimony": "x' = x * (1 - x); x = 0.1"}}
    rules = {"look": {"rule": "A -> A", "when": "sum(B.x > 0.5, near=A) > 0", "do": "A.seen = time"}}
    result = run(LINE, agents, rules, {"A": [1, 4], "B": [0]}, until=5, engine=engine.name)
    assert list(result.final["A"]["seen"]) == pytest.approx([np.log(9), 0], rel=1e-5)


@pytest.mark.parametrize("trigger", [{"at": [0.5]}, {"when": "A.age > 0.5"}, {"when": "B.age > 0.5 and B.site == 0"}])
def test_an_agent_with_no_partner_is_skipped(trigger):
    rules = {"eat": {"rule": "A + B -> A", "where": "near", **trigger}}
    assert sites_of(run(LINE, "AB", rules, {"A": [1, 3], "B": [0, 3]}), "B") == [3]


def test_partners_are_drawn_uniformly():
    rules = {"eat": {"rule": "A + B -> A", "where": "near", "at": [0.5]}}
    result = run(LINE, "AB", rules, {"A": [1], "B": [0, 2, 2, 4]}, replicates=3000)
    assert_mean(per_run(result, result.final["B"].query("site == 0")), 2 / 3)


def test_python_functions_ask_for_what_formulas_have():
    def divide(m, d, random_vacancy, count):
        sbmlabm.copy(m, into=d, site=random_vacancy(m), crowd=count("A", near=m) + m.site.x)

    def touch(a, b, distance, weight):
        return distance(a, b) * weight(a, b)

    rules = {
        "division": {"rule": "A(m) -> m + A(d)", "rate": lambda m, vacancies: vacancies(m), "do": divide},
        "touch": {"rule": "B(a) + B(b) -> a", "where": "near", "rate": touch},
    }
    space = {"lattice": "line", "size": [30], "spacing": 0.5, "exclusive": "A"}
    result = run(space, {"A": traits(crowd=0), "B": {}}, rules, {"A": [0], "B": [3, 4, 9]}, until=2, replicates=500)
    assert_law(count_at(result, "A", 2) - 1, stats.poisson(2))
    assert_mean(count_at(result, "B", 2), 2 + np.exp(-2))
    assert set(result.final["A"].query("site == 3")["crowd"]) == {2}


def test_a_continued_run_goes_on_at_its_sites(tmp_path):
    space = {"network": pd.DataFrame({"a": [10, 20], "b": [20, 40]}), "exclusive": ["S", "I"]}
    whole = model(space, "SI", {"infection": INFECTION | {"rate": 1}}, {"I": [10], "S": "all"}, record={})
    whole.simulate(replicates=3000, workers=1, progress=False, out=tmp_path / "first")
    result = sbmlabm.load(tmp_path / "first").simulate(
        continue_from=tmp_path / "first", until=2, workers=1, progress=False
    )
    assert_mean(per_run(result, result.final["I"].query("site == 40")), stats.gamma(2).cdf(2))
    with pytest.raises(sbmlabm.ModelError, match="not the space"):
        model(LINE, "SI").simulate(continue_from=tmp_path / "first", until=2)


def test_an_input_follows_the_neighbours_and_the_site(engine):
    inputs = {"seen": "count(B, near=self) * self.site.food"}
    agents = {"A": {"antimony": "x' = seen * (1 - x^2); x = 0; seen = 9", "inputs": inputs} | traits(t=0, n=0), "B": {}}
    rules = {
        "move": {"rule": "A -> A", "at": [0.25], "do": "A.n = A.seen; A.site += 1"},
        "clearing": {"rule": "B ->", "at": [0.5]},
        "alone": {"rule": "A -> A", "when": "A.seen == 0", "do": "A.t = time"},
    }
    space = LINE | {"sites": pd.DataFrame({"site": range(5), "food": [0, 1, 3, 0, 0]})}
    cell = run(space, agents, rules, {"A": [1], "B": [0, 2, 3]}, engine=engine.name).final["A"]
    assert cell[["x", "t", "n"]].iloc[0].tolist() == pytest.approx([np.tanh(1.25), 0.5, 2], rel=1e-5)
