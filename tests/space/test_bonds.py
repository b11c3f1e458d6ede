"""Exclusive agents whose firings are drawn from lists of edges, and the cases in which that is given up."""

import numpy as np
import pandas as pd
import pytest
from engine.checks import assert_law, assert_mean, expectation, master_equation
from engine.running import count_at, jumping, per_run, traits
from engine.test_plain_python import assert_same_in_python
from engine.tiny import MODELS
from reference.sites import lattice_weights
from scipy import integrate, stats
from space.placing import model, run, star

import sbmlabm
from sbmlabm.scheduler.space import bonds, occupants

RULES = {
    "hop": {"rule": "A -> A", "rate": "vacancies(A)", "do": "A.site = random_vacancy(A)"},
    "conversion": {"rule": "A(a) + B(b) -> a + A(c)", "where": "near", "rate": "0.7 * weight(a, b)"},
    "revenge": {"rule": "B + A -> B", "where": "near", "rate": 0.4},
    "crowding": {"rule": "A ->", "rate": "0.3 * count(A, near=A)^2"},
    "loneliness": {"rule": "B ->", "rate": "0.5 / (1 + count(B, near=B))"},
    "division": {"rule": "B(m) -> m + B(d)", "rate": "1.5 * (vacancies(m) > 0)", "do": "d.site = random_vacancy(m)"},
}
EDGES = {(0, 1): 2, (0, 2): 0.5, (3, 0): 1, (1, 2): 1, (2, 3): 3}


def lattice(kind, size, periodic):
    return {"lattice": kind, "size": size, "periodic": periodic}, lattice_weights(kind, size, periodic), np.prod(size)


def network(directed):
    """Its last site has no edge."""
    table = pd.DataFrame([(*ends, x) for ends, x in EDGES.items()], columns=["from", "to", "weight"])
    weights = EDGES if directed else EDGES | {(b, a): x for (a, b), x in EDGES.items()}
    return {"network": table, "directed": directed, "sites": 5}, weights, 5


SPACES = {
    "a ring of two": lattice("line", [2], True),
    "one column": lattice("square", [1, 4], True),
    "four hexagons": lattice("hexagonal", [2, 2], True),
    "a column of hexagons": lattice("hexagonal", [1, 4], False),
    "a slab": lattice("cubic", [2, 1, 2], True),
    "a network": network(False),
    "a directed network": network(True),
}


def moves_on(weights):
    def moves(state):
        def but(changes):
            return "".join(changes.get(i, letter) for i, letter in enumerate(state))

        for i, letter in enumerate(state):
            yield but({i: "."}), (letter == "B") * 0.5 / (1 + sum(state[b] == "B" for a, b in weights if a == i))
        for i, j in weights:
            around, pair = [state[b] for a, b in weights if a == i], state[i] + state[j]
            yield but({i: ".", j: "A"}), pair == "A."
            yield but({j: "A"}), 0.7 * weights[i, j] * (pair == "AB")
            yield but({j: "."}), 0.4 * (pair == "BA")
            yield but({i: "."}), 0.3 * around.count("A") * (pair == "AA")
            yield but({j: "B"}), 1.5 / around.count(".") if pair == "B." else 0

    return moves


@pytest.mark.parametrize("name", SPACES)
def test_each_site_is_held_as_the_master_equation_says(name):
    space, weights, count = SPACES[name]
    start = "AB..A"[:count]
    initial = {letter: [i for i, x in enumerate(start) if x == letter] for letter in "AB"}
    result = run(space | {"exclusive": ["A", "B"]}, "AB", RULES, initial, until=1.5, replicates=20_000)
    law = master_equation(start, moves_on(weights), 1.5)
    for letter in "AB":
        for site in range(count):
            held = per_run(result, result.final[letter].query(f"site == {site}"))
            assert_mean(held, expectation(law, lambda x, at=(site, letter): x[at[0]] == at[1]), unit=1)


def test_one_site_has_no_neighbour():
    result = run(
        {"lattice": "cubic", "size": [1, 1, 1], "periodic": True, "exclusive": ["A", "B"]}, "AB", RULES, {"A": [0]}
    )
    assert result.final["A"]["site"].tolist() == [0]


def test_a_broken_bond_does_not_come_back_when_a_version_does(monkeypatch):
    """As plain Python, which compares the list with the sites before each firing."""
    monkeypatch.setenv("SBMLABM_PLAIN_PYTHON", "1")
    for module in (bonds, occupants):
        monkeypatch.setattr(module, "VERSIONS", 4)
    space = {"lattice": "line", "size": [3], "exclusive": ["A"]}
    result = run(space, "A", {"hop": RULES["hop"]}, {"A": [0]}, until=30, record={"events": {"hop": []}})
    assert len(result.events["hop"]) > 20


@pytest.mark.parametrize("name", ["bonds", "a colony", "a hub"])
def test_fetching_ahead_stays_within_bounds_and_changes_nothing(monkeypatch, name):
    monkeypatch.setattr("sbmlabm.scheduler.samplers.bonds.FITS_IN_CACHE", 0)
    monkeypatch.setattr("sbmlabm.scheduler.samplers.local.FITS_IN_CACHE", 0)
    assert assert_same_in_python(monkeypatch, MODELS[name])["error"].isna().all()


def test_a_share_of_no_neighbours_is_reported():
    rules = {"death": {"rule": "A ->", "rate": "count(B, near=A) / (count(A, near=A) + count(B, near=A))"}}
    with pytest.raises(sbmlabm.SimulationError, match="not a number"):
        run(star(3, exclusive=["A", "B"]), "AB", rules, {"A": [0]})


def test_two_vacancies_are_drawn_independently():
    rules = {
        "look": {"rule": "A -> A", "rate": "vacancies(A)", "do": "A.x = random_vacancy(A); A.y = random_vacancy(A)"}
    }
    record = {"events": {"look": ["A.x", "A.y"]}}
    looks = run(star(3, exclusive="A"), {"A": traits(x=0, y=0)}, rules, {"A": [0]}, until=2000, record=record).events[
        "look"
    ]
    assert_law(3 * looks["A.x"] + looks["A.y"], stats.randint(4, 13))


def pairs(size):
    edges = pd.DataFrame({"a": range(size), "b": range(size, 2 * size)})
    return {"network": edges, "exclusive": ["A", "B"]}, {"A": range(size), "B": range(size, 2 * size)}


@pytest.mark.parametrize(
    ("rate", "exposure"),
    [
        ("A.x * B.x / (1 + A.x * B.x)", lambda x: x / (1 + x)),
        ("A.x * B.x", lambda x: x),
        ("A.x^-3", lambda x: x**-3),
        ("1 / abs(A.x - B.x)", lambda x: 1 / (1 - x)),
        ("A.x * (1 + cos(2 * pi * time))", lambda x: x),
        ("3 * A.age^2 * A.x", lambda x: x),
        ("A.x * (1 - count(A) / 60000) * 1.5", lambda x: x),
    ],
)
def test_agents_that_differ_meet_at_their_own_rates(rate, exposure):
    space, initial = pairs(20_000)
    agents = {"A": traits(x="uniform(0, 1)"), "B": traits(x="1 + 0 * uniform(0, 1)")}
    result = run(space, agents, {"meal": {"rule": "A + B -> A", "where": "near", "rate": rate}}, initial)
    assert_mean(np.arange(20_000) < len(result.final["B"]), integrate.quad(lambda x: np.exp(-exposure(x)), 0, 1)[0])


def test_a_cell_divides_only_while_its_gene_is_on(engine):
    size = engine.size(8000)
    agents = {"A": jumping("=> G; 1 - G; G = 0"), "B": {}}
    rules = {"bud": {"rule": "A -> A + B", "rate": "2 * A.G * vacancies(A)", "do": "B.site = random_vacancy(A)"}}
    result = run(pairs(size)[0], agents, rules, {"A": range(size)}, engine=engine.name)
    assert_mean(np.arange(size) < len(result.final["B"]), (1 - np.exp(-1)) ** 2)


def test_an_exclusive_hub_that_flickers_acts_on_all_its_spokes():
    rules = {
        "off": {"rule": "On -> Off", "rate": 40},
        "on": {"rule": "Off -> On", "rate": 20},
        "death": {"rule": "A ->", "rate": "3 * count(On, near=A)"},
    }
    space, agents = star(200, exclusive=["A", "On", "Off"]), {"A": {}, "On": {}, "Off": {}}
    result = run(space, agents, rules, {"On": [0], "A": range(1, 201)}, replicates=1000)
    moves = {"on": [("off", 40), ("dead", 3)], "off": [("on", 20)], "dead": []}
    assert_mean(count_at(result, "A", 1) / 200, 1 - master_equation("on", moves.get, 1)["dead"])


def test_a_colony_that_rejects_most_of_its_cells_goes_on_site_by_site():
    rules = {"division": RULES["division"] | {"rate": "20 * (2 - count(B, near=m))^2 * (count(B, near=m) < 2)"}}
    result = run(
        {"lattice": "line", "size": [400], "exclusive": "B"}, "B", rules, {"B": [200, 201]}, until=3, replicates=1000
    )
    assert_law(count_at(result, "B", 3) - 2, stats.poisson(120))


def test_check_names_the_edges():
    text = " ".join(model(SPACES["a slab"][0] | {"exclusive": ["A", "B"]}, "AB", RULES).check().split())
    assert "edges between A and any vacancy" in text and "edges between B and any A" in text
