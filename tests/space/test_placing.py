"""Where agents are put, what formulas say of sites, and what is refused."""

import numpy as np
import pandas as pd
import pytest
from engine.checks import assert_law, assert_mean
from engine.running import traits
from reference.sites import lattice_weights
from scipy import linalg, stats
from space.placing import LINE, model, run, sites_of, star

import sbmlabm

ALONE = LINE | {"exclusive": ["A"]}


def once(rule, do=None, **keys):
    return {"it": {"rule": rule, "at": [0.5], "do": do, **keys}}


@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize(
    ("lattice", "size"), [("line", [2]), ("square", [4, 3]), ("hexagonal", [3, 4]), ("cubic", [3, 1, 4])]
)
def test_neighbours_are_one_spacing_apart(lattice, size, periodic):
    space = {"lattice": lattice, "size": size, "periodic": periodic, "spacing": 2}
    rules = {"pair": {"rule": "A(a) + A(b) -> a + b", "rate": 30}}
    record = {"events": {"pair": ["a.site", "b.site", "weight(a, b)", "distance(a, b)"]}}
    pairs = run(space, "A", rules, {"A": "all"}, record=record).events["pair"]
    near = pairs[pairs["weight(a, b)"] == 1]
    assert set(zip(near["a.site"], near["b.site"], strict=True)) == set(lattice_weights(lattice, size, periodic))
    assert list(np.isclose(pairs["distance(a, b)"], 2)) == list(pairs["weight(a, b)"] == 1)


@pytest.mark.parametrize(
    ("rule", "do", "site"),
    [
        ("A + B -> A + B + C", None, 1),
        ("A + B -> A + C", None, 3),
        ("A + B -> C", None, 1),
        ("A + B -> B + C", "C = copy(B)", 3),
        ("A + B -> A + B + C", "C = copy(B, site=4)", 4),
        ("A + B -> A + B + C", "C = new(site=A.site + 1)", 2),
        ("A + B -> A + B + C", "C.site = 0", 0),
    ],
)
def test_a_newborn_has_a_site_that_its_starting_values_read(rule, do, site):
    agents = {"A": {}, "B": {}, "C": traits(home="site.x")}
    born = run(LINE | {"spacing": 10}, agents, once(rule, do), {"A": [1], "B": [3]}).final["C"]
    assert born[["site", "home"]].to_numpy().tolist() == [[site, 10 * site]]


def test_founders_and_immigrants_find_the_sites_with_room():
    initial = [{"type": "A", "sites": [2]}, {"type": "A", "count": 2}]
    assert sites_of(run(ALONE, "A", once("-> A(a) + A(b)"), initial, replicates=50)) == sorted([*range(5)] * 50)
    assert_law(run({"sites": 7}, initial=[{"type": "A", "count": 3000}]).final["A"]["site"], stats.randint(0, 7))


def test_each_site_draws_its_own_count():
    sites = pd.DataFrame({"well": ["dry", "wet"], "mean": [0, 3]})
    result = run(
        {"sites": sites}, initial=[{"type": "A", "count": "poisson(site.mean)", "sites": "all"}], replicates=2000
    )
    assert set(result.final["A"]["site"]) == {1}
    assert_law(result.counts["A"], stats.poisson(3))


def test_exclusive_agents_swap_and_take_over_sites():
    swap = once("A + B -> A + B", "A.site = B.site; B.site = before(A.site)", where="near")
    result = run(LINE | {"exclusive": ["A", "B"]}, "AB", swap, {"A": [1], "B": [2]})
    assert (sites_of(result), sites_of(result, "B")) == ([2], [1])


def test_a_litter_spreads_over_the_vacancies():
    rules = once(
        "A(m) -> m + A(d)", "d = copy(m, site=random_vacancy(m), seen=vacancies(m))", offspring={"d": "vacancies(m)"}
    )
    cells = run(star(4, exclusive="A"), {"A": traits(seen=4)}, rules, {"A": [0]}).final["A"]
    assert sorted(cells["site"]) == [0, 1, 2, 3, 4] and set(cells["seen"]) == {4}


def test_kernels_and_records_read_aggregates_of_moving_values(engine):
    agents = {"A": traits(seen=0), "B": {"antimony": "x' = -x^2; x = 1", "set": {"x": "1 + site"}}}
    record = {"times": [1], "states": {"A": ["sum(B.x, here=self)", "degree(self)"]}}
    result = run(
        LINE,
        agents,
        once("A -> A", "A.seen = mean(B.x, near=A)"),
        {"A": [1], "B": "all"},
        record=record,
        engine=engine.name,
    )
    assert result.final["A"]["seen"].item() == pytest.approx((1 / 1.5 + 3 / 2.5) / 2, rel=1e-5)
    assert result.states["A"].iloc[0, 3:].tolist() == pytest.approx([1, 2 / 3, 2], rel=1e-5)


def test_check_explains_the_space():
    rules = {"meet": {"rule": "A(a) + A(b) -> a + A(c)", "where": "near", "rate": "vacancies(b)"}}
    text = " ".join(model(ALONE, "A", rules).check().split())
    for words in (
        "line lattice of 5",
        "site by site",
        "b at the sites that neighbour",
        "c: at the site of b",
        "stores",
    ):
        assert words in text


@pytest.mark.parametrize(
    ("space", "interactions", "initial", "message"),
    [
        (None, once("A + B -> A", where="here"), None, "`where` needs a `space`"),
        (None, once("A -> A", "A.x = vacancies(A)"), None, "`vacancies` needs a `space`"),
        (None, None, {"A": [1]}, "`sites` needs a `space`"),
        ({"sites": 3}, once("A + B -> A", where="near"), None, "needs neighbours"),
        ({"sites": 3}, once("A + B -> A", "A.x = distance(A, B)"), None, "needs coordinates"),
        ({"sites": 10**9}, None, None, "limit of 100,000,000 sites"),
        ({"lattice": "cubic", "size": [1000] * 3}, None, None, "limit of 100,000,000 sites"),
        ({"lattice": "hexagonal", "size": [4, 3], "periodic": True}, None, None, "even number of rows"),
        ({"lattice": "square", "size": [4]}, None, None, r"such as \[50, 50\]"),
        ({"sites": 3, "periodic": True}, None, None, "goes with a `lattice`"),
        (LINE | {"exclusive": "C"}, None, None, "no type 'C'"),
        (LINE, once("A ->", where="here"), None, "there are none"),
        (LINE, None, {"A": [5]}, "no site 5"),
        (LINE, once("A -> A", "A.site.x = 1"), None, "cannot be assigned"),
        (LINE, once("A -> A", "A.site = 2; A.x = count(A, near=A)"), None, "has just moved"),
        (LINE, {"it": {"rule": "A ->", "rate": "random_neighbour(A)"}}, None, "draws a site"),
        (ALONE, once("A(a) + A(b) -> a", where="here"), None, "never at one site"),
        (ALONE, None, [{"type": "A", "count": 6}], "6 exclusive agents, and there are 5"),
        (ALONE, None, {"A": [1, 1]}, "site 1 has room for only one"),
    ],
)
def test_what_is_refused_before_running(space, interactions, initial, message):
    with pytest.raises(sbmlabm.ModelError, match=message):
        model(space, {"A": traits(x=0), "B": {}}, interactions, initial).check()


@pytest.mark.parametrize(
    ("interactions", "message"),
    [
        (once("A(m) -> m + A(d)"), "'it'.*two exclusive agents would be at the site 0"),
        (once("A -> A", "A.site = random_vacancy(A)"), "A has no site to go to"),
        (once("A -> A", "A.site = A.site - 0.5"), "no site -0.5"),
        (once("-> A"), "A has no site to go to"),
        ({"it": {"rule": "A ->", "rate": "1e-9 * (1 - count(A, near=A))"}}, "negative"),
    ],
)
def test_what_ends_a_run(interactions, message):
    with pytest.raises(sbmlabm.SimulationError, match=message):
        run(ALONE, "A", interactions, {"A": "all"})


@pytest.mark.parametrize("site", ["2", "origin"])
def test_surroundings_are_read_at_the_firing_wherever_the_site_comes_from(site):
    do = f"B.site = {site}; B.n = count(A, here=B) + 10 * count(A, near=B)"
    result = run(LINE, {"A": {}, "B": traits(n=0)}, once("-> B", do), {"A": [1, 2, 3]}, parameters={"origin": 2})
    assert result.final["B"]["n"].tolist() == [21]


def bud_and_read(m, d):
    sbmlabm.copy(m, into=d)
    d.site = 2
    d.seen = d.u


@pytest.mark.parametrize(
    "reading", [{"inputs": {"u": "sum(M.S, here=self)"}}, {"shares": {"u": "M.S"}}], ids=["input", "shared"]
)
@pytest.mark.parametrize(
    ("rule", "do", "site"),
    [
        ("A(m) -> A(d)", "d = new(); d.seen = d.u", 0),
        ("A(m) -> A(d)", "d = new(site=2); d.seen = d.u", 2),
        ("A(m) -> A(d)", "d = copy(m); d.seen = d.u", 0),
        ("A(m) -> A(d)", "d = copy(m, site=2); d.seen = d.u", 2),
        ("A(m) -> A(d)", bud_and_read, 2),
        ("A(d) -> d", "d.site = 2; d.seen = d.u", 2),
        ("A(d) -> d", "d.site = 2; d.seen = before(d.u)", 0),
    ],
)
def test_a_kernel_reads_what_moves_continuously_at_the_site_that_an_agent_has(reading, rule, do, site):
    agents = {
        "A": {"antimony": "species u = 0; z' = u; z = 0", **traits(seen=0), **reading},
        "M": {"antimony": "S => ; S", "set": {"S": "1 + site"}},
    }
    result = run(LINE, agents, once(rule, do), {"A": [0], "M": "all"})
    assert result.final["A"]["seen"].item() == pytest.approx((1 + site) * np.exp(-0.5), rel=1e-5)


def starting_from(text, **keys):
    return {"A": {"antimony": "z = 2 * u; u = 0; z' = 0", "inputs": {"u": text}, **keys}}


@pytest.mark.parametrize(("text", "values"), [("degree(self)", [4, 2, 2, 2]), ("site.food", [6, 8, 10, 10])])
def test_an_initial_assignment_reads_an_input_that_the_site_gives(text, values):
    space = star(2, sites=pd.DataFrame({"site": range(3), "food": [3, 4, 5]}))
    result = run(space, starting_from(text), once("-> A", "A = new(site=2)"), {"A": "all"})
    assert result.final["A"]["z"].tolist() == values


@pytest.mark.parametrize("text", ["count(A, near=self)", "sum(A.age, near=self)"])
@pytest.mark.parametrize("space", [LINE, {"position": ["x"], "reach": 1}], ids=["sites", "continuous"])
def test_an_initial_assignment_cannot_read_an_input_that_neighbours_give(space, text):
    with pytest.raises(sbmlabm.ModelError, match="initial value of 'z' reads the input 'u'"):
        run(space, starting_from(text, **traits(x=0)), initial=[{"type": "A", "count": 3}])


@pytest.mark.parametrize("do", [None, "C = new()"])
@pytest.mark.parametrize(("space", "place"), [(LINE, "site"), ({"position": ["x"]}, "x")])
def test_a_litter_is_born_where_the_removed_input_was(space, place, do):
    agents = dict.fromkeys("ABC", traits(x=0) if place == "x" else {})
    initial = [{"type": "A", "set": {place: 1}}, {"type": "B", "set": {place: 3}}]
    result = run(space, agents, once("A + B -> A + C", do, offspring={"C": 2}), initial)
    assert result.final["C"][place].tolist() == [3, 3]


@pytest.mark.parametrize("mode", ["deterministic", "gillespie"])
def test_cells_take_fractions_of_a_field_in_jumps(mode):
    cell = {"antimony": "S => X; 0.1 * S; S = 1; X = 0", "shares": {"S": "M.S"}, "mode": "gillespie", "system_size": 10}
    medium = {"antimony": "species S = 100", "mode": mode, "diffusion": {"S": 1}}
    result = run(
        {"lattice": "line", "size": [2]}, {"A": cell, "M": medium}, None, {"A": [0], "M": "all"}, replicates=100
    )
    taken, left = result.final["A"]["X"].to_numpy(), result.final["M"].groupby("run")["S"].sum().to_numpy()
    np.testing.assert_allclose(taken + left, 200, rtol=1e-6)
    assert_mean(taken, 200 - linalg.expm(np.array([[-1.1, 1], [1, -1]])).sum() * 100)


def test_a_fresh_agent_takes_no_concentration_in_a_volume_that_neighbours_give():
    cell = {
        "antimony": "compartment V; V := 1 + u; species X in V; u = 0",
        "inputs": {"u": "count(A, near=self)"},
        "set": {"X.amount": 6},
    }
    with pytest.raises(sbmlabm.ModelError, match=r"Assign `A\.X\.amount`"):
        run(LINE, {"A": cell}, once("-> A", "A.X = 1"))
    assert run(LINE, {"A": cell}, once("-> A", "A.X.amount = 2")).final["A"]["X"].item() == 2


@pytest.mark.parametrize("do", ["D.site = D.id - 4", "s = random_neighbour(A); D.site = s - 3 + (D.id > 4)"])
def test_each_of_a_litter_reads_the_surroundings_of_its_own_site(do):
    rule = once("A -> A + D", f"{do}; D.n = count(B, here=D)", offspring={"D": 2})
    result = run(LINE, {"A": {}, "B": {}, "D": traits(n=0)}, rule, {"A": [4], "B": [0, 1, 1]})
    assert result.final["D"]["n"].tolist() == [1, 2]


def test_a_litter_is_not_counted_around_a_place_that_was_drawn():
    do = "s = random_neighbour(A); D.site = s; D.n = count(D, here=D); E.site = s; E.n = count(D, here=E)"
    agents = {"A": {}, "D": traits(n=0), "E": traits(n=0)}
    result = run(LINE, agents, once("A -> A + D + E", do, offspring={"D": 3}), {"A": [0], "D": [1]})
    assert [*result.final["D"]["n"], *result.final["E"]["n"]] == [0, 1, 1, 1, 1]


def test_a_newborn_beside_a_litter_counts_everyone_near():
    agents = dict.fromkeys("ABD", traits(x=0)) | {"E": traits(x=0, n=0)}
    rule = once("A -> A + D + E", "E.n = count(B, near=E)", offspring={"D": 2})
    result = run({"position": ["x"], "reach": 1}, agents, rule, [{"type": "A"}, {"type": "B", "count": 5}])
    assert result.final["E"]["n"].item() == 5


@pytest.mark.parametrize(
    ("space", "do"),
    [
        (LINE, "D.site = random_neighbour(A); D.n = count(D, here=D)"),
        (LINE | {"exclusive": ["D"]}, "D.site = random_vacancy(A); D.n = vacancies(D)"),
        ({"position": ["x"], "reach": 1}, "D.x = uniform(0, 1); D.n = count(D, near=D)"),
    ],
)
def test_siblings_with_places_of_their_own_cannot_count_each_other(space, do):
    with pytest.raises(sbmlabm.ModelError, match="would count the 'D' that are born before it"):
        run(
            space, {"A": traits(x=0), "D": traits(x=0, n=0)}, once("A -> A + D", f"D = new(); {do}", offspring={"D": 2})
        )


@pytest.mark.parametrize(("periodic", "inside"), [(True, 3), (False, 7)])
@pytest.mark.parametrize(
    ("agent", "do"),
    [
        ({"traits": {"x": 13, "z": 0}, "set": {"z": "x"}}, None),
        ({"antimony": "x = 13; z = x; z' = 0"}, None),
        ({"antimony": "x = 0; z = x; z' = 0"}, "A = new(x=13)"),
    ],
)
def test_starting_values_read_the_position_that_the_walls_leave(periodic, inside, agent, do):
    result = run({"position": ["x"], "size": [10], "periodic": periodic}, {"A": agent}, once("-> A", do))
    assert result.final["A"][["x", "z"]].to_numpy().tolist() == [[inside, inside]]


def in_volume(**keys):
    return {"antimony": "compartment V; V := 1 + u; species X in V; species $u = 0", "set": {"X.amount": 6}, **keys}


def move_and_fill(d):
    d.site = 2
    d.X = 1


@pytest.mark.parametrize(
    ("reading", "volume"),
    [
        ({"inputs": {"u": "degree(self)"}}, 3),
        ({"inputs": {"u": "count(M, near=self)"}}, 3),
        ({"inputs": {"u": "sum(M.S, here=self)"}}, 1 + 3 * np.exp(-0.5)),
        ({"shares": {"u": "M.S"}}, 1 + 3 * np.exp(-0.5)),
    ],
)
@pytest.mark.parametrize(
    ("rule", "do"),
    [("A -> A", "A.site = 2; A.X = 1"), ("A(m) -> A(d)", "d = copy(m, X=1, site=2)"), ("A(d) -> d", move_and_fill)],
)
def test_a_concentration_is_assigned_in_the_volume_at_the_new_site(reading, volume, rule, do):
    agents = {"A": in_volume(**reading), "M": {"antimony": "S => ; S", "set": {"S": "1 + site"}}}
    record = {"times": [1], "states": {"A": ["X.amount"]}}
    result = run(LINE, agents, once(rule, do), {"A": [0], "M": "all"}, record=record)
    assert result.states["A"]["X.amount"].iloc[-1] == pytest.approx(volume, rel=1e-5)


def test_a_concentration_is_assigned_in_the_volume_at_the_new_position():
    agents = {"A": in_volume(inputs={"u": "count(B, near=self)"}, **traits(x=0)), "B": traits(x=5)}
    initial = [{"type": "A"}, {"type": "B", "count": 3}]
    result = run({"position": ["x"], "reach": 1}, agents, once("A -> A", "A.x = 5; A.X = 1"), initial)
    assert result.final["A"]["X"].item() == 1


def test_a_concentration_is_assigned_in_the_volume_that_a_written_medium_gives():
    agents = {"A": in_volume(shares={"u": "M.S"}), "M": {"antimony": "species S = 1"}}
    result = run(None, agents, once("A + M -> A + M", "M.S = 4; A.X = 1"), [{"type": "A"}, {"type": "M"}])
    assert result.final["A"]["X"].item() == 1


@pytest.mark.parametrize(
    ("where", "do", "seen"),
    [
        ("here", "A.seen = A.u", 7),
        ("here", "A.seen = before(A.u)", 1),
        ("near", "A.seen = A.u", 1),
        ("near", "A.site = M.site; A.seen = A.u", 7),
    ],
)
def test_a_kernel_reads_what_it_gave_the_medium_at_a_site(where, do, seen):
    agents = {
        "A": {"antimony": "species u = 0", "shares": {"u": "M.S"}, **traits(seen=0)},
        "M": {"antimony": "species S = 1"},
    }
    result = run(LINE, agents, once("A + M -> A + M", f"M.S = 7; {do}", where=where), {"A": [0], "M": "all"})
    assert result.final["A"]["seen"].item() == seen


def test_a_function_cannot_move_a_medium():
    def move(m):
        m.site = 2

    agents = {"M": {"antimony": "species S = 1", "diffusion": {"S": 1}}}
    with pytest.raises(sbmlabm.ModelError, match="cannot move"):
        run(LINE, agents, once("M(m) -> m", move), {"M": "all"})


def test_a_copy_of_an_agent_outside_the_space_is_where_the_removed_input_was():
    agents = {"A": traits(x=3), "M": traits(t=1), "B": traits(x=0, t=0)}
    result = run({"position": ["x"]}, agents, once("A + M -> M + B", "B = copy(M)"), [{"type": "A"}, {"type": "M"}])
    assert result.final["B"][["x", "t"]].to_numpy().tolist() == [[3, 1]]


@pytest.mark.parametrize(("do", "inside"), [("A.x.amount = 17", 3), ("A.c = 0.25", 4), ("A.x = 17", 3)])
def test_a_species_that_is_a_coordinate_stays_in_the_box(do, inside):
    agents = {"A": {"antimony": "compartment c = 1; species $x in c = 6"}}
    result = run({"position": ["x"], "size": [10]}, agents, once("A -> A", do), [{"type": "A"}])
    assert result.final["A"]["x"].item() == inside
