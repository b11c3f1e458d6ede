"""What moves continuously between sites: neighbours' values, a medium at every site, and diffusion."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, linalg, stats

import sbmlabm

both_engines = pytest.mark.parametrize("engine", ["compiled", "roadrunner"])
EVERYWHERE = {"type": "Medium", "sites": "all"}
SECRETING = {"antimony": "species Xe; => X; 5; X -> Xe; 2 * X - Xe; X = 0; Xe = 0", "shares": {"Xe": "Medium.A"}}


def line(size, **keys):
    return {"lattice": "line", "size": [size], **keys}


def laplacian(size):
    near = np.eye(size, k=1) + np.eye(size, k=-1)
    return near - np.diag(near.sum(1))


def run(until, engine=None, **keys):
    return sbmlabm.Model(**keys).simulate(until=until, seed=1, workers=1, engine=engine)


def by_site(result, agent_type, name):
    return result.final[agent_type].sort_values("site")[name].to_numpy()


@both_engines
def test_lateral_inhibition_follows_the_whole_system(engine):
    cell = {
        "antimony": "N' = Dn^2 / (0.01 + Dn^2) - N; D' = 1 / (1 + 100 * N^2) - D; N = 1; D = 0.1; Dn = 0",
        "inputs": {"Dn": "mean(Cell.D, near=self)"},
        "set": {"N": "0.4 + 0.3 * sin(7 * site)"},
    }
    result = run(6, engine, space=line(5), agents={"Cell": cell}, initial=[{"type": "Cell", "sites": "all"}])
    near = np.eye(5, k=1) + np.eye(5, k=-1)

    def rates(_, y):
        seen = near @ y[5:] / near.sum(1)
        return np.concatenate([seen**2 / (0.01 + seen**2) - y[:5], 1 / (1 + 100 * y[:5] ** 2) - y[5:]])

    start = np.concatenate([0.4 + 0.3 * np.sin(7 * np.arange(5)), np.full(5, 0.1)])
    wanted = integrate.solve_ivp(rates, (0, 6), start, rtol=1e-10, atol=1e-12).y[:5, -1]
    np.testing.assert_allclose(by_site(result, "Cell", "N"), wanted, atol=2e-4)


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_a_neighbour_is_followed_through_its_events_moves_and_death(unit):
    source = {"antimony": f"s' = s / {unit}; s = {unit}; at time >= {unit}: s = {unit}"}
    reader = {"antimony": f"x' = u / {unit}^2; x = 0; u = 0", "inputs": {"u": "sum(Source.s, near=self)"}}
    result = run(
        5 * unit,
        space=line(4),
        agents={"Source": source, "Reader": reader},
        interactions={
            "move": {"rule": "Source -> Source", "at": [1.5 * unit], "do": "Source.site = 2"},
            "death": {"rule": "Source ->", "at": [3 * unit]},
        },
        initial=[{"type": "Source", "sites": [1]}, {"type": "Reader", "sites": [0, 3]}],
    )
    wanted = [np.e + np.e**0.5 - 2, np.e**2 - np.e**0.5]
    np.testing.assert_allclose(by_site(result, "Reader", "x"), wanted, rtol=3e-5)


def test_rates_and_conditions_read_a_moving_neighbour():
    result = run(
        1,
        space={"sites": 1},
        agents={"Source": {"antimony": "s' = s; s = 1"}, "Probe": {}, "Watcher": {}},
        interactions={
            "loss": {"rule": "Probe ->", "rate": "sum(Source.s, here=Probe) / 2"},
            "notice": {"rule": "Watcher -> Watcher", "when": "sum(Source.s, here=Watcher) > 2"},
        },
        initial=[{"type": "Source"}, {"type": "Probe", "count": 2000}, {"type": "Watcher"}],
        record={"events": {"notice": []}},
    )
    assert stats.binomtest(len(result.final["Probe"]), 2000, np.exp((1 - np.e) / 2)).pvalue > 1e-3
    assert result.events["notice"]["time"].tolist() == pytest.approx([np.log(2)], rel=5e-5)


@both_engines
@pytest.mark.parametrize("coefficient", [0, 1, 1e6])
def test_a_cell_secretes_into_a_field_however_stiff(coefficient, engine):
    medium = {
        "antimony": "compartment v = 2; species A in v; A => ; v * 0.3 * A; A = 0",
        "diffusion": {"A": coefficient},
    }
    initial = [EVERYWHERE, {"type": "Cell", "sites": [1]}]
    result = run(2, engine, space=line(5, spacing=2), agents={"Cell": SECRETING, "Medium": medium}, initial=initial)
    system = linalg.block_diag(coefficient / 4 * laplacian(5) - 0.3 * np.eye(5), np.zeros((2, 2)))
    system[5, [5, 1, 6]] = -2, 1, 5
    system[1, [5, 1]] += 1, -0.5
    wanted = linalg.expm(2 * system)[:5, 6]
    np.testing.assert_allclose(by_site(result, "Medium", "A"), wanted, atol=1e-4 * wanted.max())


@pytest.mark.parametrize("amount", [1e-15, 1e9])
def test_a_dose_at_one_site_spreads(amount):
    dose = {"rule": "Medium -> Medium", "at": [1], "probability": "Medium.site == 2", "do": f"Medium.A = {amount}"}
    result = run(
        1.01,
        space=line(9),
        agents={"Medium": {"antimony": "species A = 0", "diffusion": {"A": 300}}},
        interactions={"dose": dose},
        initial=[EVERYWHERE],
    )
    found, wanted = by_site(result, "Medium", "A") / amount, linalg.expm(3 * laplacian(9))[2]
    np.testing.assert_allclose(found, wanted, atol=1e-4 * wanted.max())
    assert found.sum() == pytest.approx(1, rel=1e-9)


def test_a_network_has_a_rate_for_each_edge():
    edges = pd.DataFrame({"a": [0, 1], "b": [1, 2], "weight": [1, 5]})
    medium = {"antimony": "species A = 0", "set": {"A": "site == 0"}, "diffusion": {"A": 0.5}}
    result = run(1, space={"network": edges}, agents={"Medium": medium}, initial=[EVERYWHERE])
    wanted = linalg.expm(0.5 * np.array([[-1, 1, 0], [1, -6, 5], [0, 5, -5]]))[0]
    np.testing.assert_allclose(by_site(result, "Medium", "A"), wanted, atol=1e-4)


@pytest.mark.parametrize("mode", ["deterministic", "gillespie"])
def test_the_coefficient_is_that_of_diffusion_on_a_hexagonal_lattice(mode):
    medium = {"antimony": "species A = 0", "mode": mode, "set": {"A": "20000 * (site == 112)"}, "diffusion": {"A": 0.1}}
    space = {"lattice": "hexagonal", "size": [15, 15], "spacing": 0.5}
    result = run(1, space=space, agents={"Medium": medium}, initial=[EVERYWHERE])
    places, amounts = result.sites[["x", "y"]].to_numpy(), by_site(result, "Medium", "A")
    spread = amounts @ ((places - places[112]) ** 2).sum(1) / 20000
    assert spread == pytest.approx(4 * 0.1, rel=0.04 if mode == "gillespie" else 1e-3)


@pytest.mark.parametrize(
    ("mode", "diffusion"), [("deterministic", {}), ("deterministic", {"A": 3}), ("gillespie", {"A": 3})]
)
def test_amounts_are_conserved_as_cells_divide_and_move(mode, diffusion):
    cell = {"antimony": "eat: Xe -> X; Xe - 0.3 * X; X = 0; Xe = 0", "mode": mode, "shares": {"Xe": "Medium.A"}}
    model = sbmlabm.Model(
        space=line(4),
        agents={"Cell": cell, "Medium": {"antimony": "species A = 30", "diffusion": diffusion}},
        interactions={
            "division": {
                "rule": "Cell(m) -> m + Cell(d)",
                "rate": 0.4,
                "do": "m, d = split(m, 0.5, species='amounts')",
            },
            "move": {"rule": "Cell -> Cell", "rate": 1, "do": "Cell.site = random_neighbour(Cell)"},
        },
        initial=[EVERYWHERE, {"type": "Cell", "count": 3}],
        record={"every": 0.3, "totals": {"Cell": ["X"], "Medium": ["A"]}},
    )
    first = model.simulate(until=2, seed=1)
    for counts in (first.counts, model.simulate(continue_from=first, until=3, seed=1).counts):
        assert counts["Cell.X"].iloc[-1] > 30
        np.testing.assert_allclose(counts["Cell.X"] + counts["Medium.A"], 120, rtol=1e-11)


def test_a_cell_on_roadrunner_exchanges_with_a_field():
    cell = {"antimony": "Xe -> X; Xe - X; X = 0.5; Xe = 0", "shares": {"Xe": "Medium.A"}, "engine": "roadrunner"}
    agents = {"Cell": cell, "Medium": {"antimony": "species A = 2", "diffusion": {"A": 1}}}
    result = run(1, space=line(3), agents=agents, initial=[EVERYWHERE, {"type": "Cell", "sites": [2]}])
    wanted = linalg.expm(laplacian(4)) @ [2, 2, 2, 0.5]
    np.testing.assert_allclose(by_site(result, "Medium", "A"), wanted[:3], rtol=1e-4)


@pytest.mark.parametrize("unit", [1, 1e-6])
def test_cells_on_roadrunner_conserve_a_trace_as_they_move(unit):
    cell = f"species X, Xe; X => Xe; 0.002 * X; Xe => X; 100 * Xe; X = {unit}; Xe = 0"
    result = run(
        1,
        "roadrunner",
        space={"sites": 2},
        agents={
            "Cell": {"antimony": cell, "shares": {"Xe": "Medium.A"}},
            "Medium": {"antimony": "A => lost; 300 * A; A = 0; lost = 0"},
        },
        interactions={
            "move": {"rule": "Cell -> Cell", "at": {"every": 0.2}, "pick": 1, "do": "Cell.site = 1 - Cell.site"}
        },
        initial=[EVERYWHERE, {"type": "Cell", "count": 5}],
    )
    total = result.final["Medium"][["A", "lost"]].to_numpy().sum() + result.final["Cell"]["X"].sum()
    assert total / unit == pytest.approx(5, rel=1e-12)


def test_droplets_run_out_of_food_at_their_own_times():
    cell = {
        "antimony": "eat: S => ; s * S / (0.1 + S); s' = s * S / (0.1 + S); s = 1; S = 0",
        "shares": {"S": "Medium.A"},
    }
    initial = [EVERYWHERE, {"type": "Cell", "sites": [1, 2]}, {"type": "Cell", "sites": [2], "count": 7}]
    result = run(
        2, space={"sites": 3}, agents={"Cell": cell, "Medium": {"antimony": "species A = 20"}}, initial=initial
    )
    start = np.array([0, 1, 8])
    wanted = integrate.solve_ivp(lambda _, m: m * (1 - 0.1 / (20.1 + start - m)), (0, 2), start, "Radau", rtol=1e-10)
    np.testing.assert_allclose(by_site(result, "Medium", "A"), 20 + start - wanted.y[:, -1], atol=3e-4)


def starving(half, until, cell=None, medium=None):
    """One site has no cell, one has a cell, and one has eight."""
    uptake = f"s * S / ({half} + S)"
    own = {"antimony": f"eat: S => ; {uptake}; s' = {uptake}; s = 1; S = 0", "shares": {"S": "Medium.A"}}
    return run(
        until,
        space=line(3),
        agents={"Cell": own | (cell or {}), "Medium": {"antimony": "species A = 20", **(medium or {})}},
        initial=[EVERYWHERE, {"type": "Cell", "sites": [1, 2]}, {"type": "Cell", "sites": [2], "count": 7}],
        record={"states": {"Medium": ["A"]}},
    )


@pytest.mark.parametrize("half", [0.1, 0.001])
@pytest.mark.parametrize("cell", [{"engine": "roadrunner"}, {"extend": "z' = delay(s, 0.3) - z; z = 0"}])
def test_a_dry_well_gives_nothing_to_cells_on_their_own_solvers(half, cell):
    result = starving(half, 60, cell=cell)
    np.testing.assert_allclose(by_site(result, "Medium", "A"), [20, 0, 0], atol=1e-11)
    np.testing.assert_allclose(by_site(result, "Cell", "s"), [21] + [3.5] * 8, rtol=2e-8)


@pytest.mark.parametrize("half", [1, 0.1, 0.03, 0.001])
def test_a_field_that_cells_drain_stays_above_zero(half):
    result = starving(half, 60, medium={"diffusion": {"A": 1e-3}})
    assert result.states["Medium"]["A"].min() >= 0
    assert result.final["Medium"]["A"].sum() + result.final["Cell"]["s"].sum() == pytest.approx(69, rel=1e-12)


def test_a_python_kernel_and_a_rate_read_the_medium_where_the_cell_is():
    def look(Cell):
        Cell.seen = Cell.Xe

    cell = {"antimony": "species Xe = 0", "shares": {"Xe": "Medium.A"}, "traits": {"seen": 0}}
    result = run(
        2,
        space={"sites": 3},
        agents={"Cell": cell, "Medium": {"antimony": "A => ; A; A = 0", "set": {"A": "site"}}},
        interactions={
            "look": {"rule": "Cell -> Cell", "at": [1], "do": look},
            "starve": {"rule": "Cell ->", "rate": "1e3 * (Cell.Xe == 0)"},
        },
        initial=[EVERYWHERE, {"type": "Cell", "sites": "all"}],
    )
    np.testing.assert_allclose(by_site(result, "Cell", "seen"), np.array([1, 2]) / np.e, rtol=5e-5)


@pytest.mark.parametrize(
    ("medium", "keys", "message"),
    [
        ({"diffusion": {"B": 1}}, {}, "diffusion, B.*no species 'B'"),
        ({"diffusion": {"A": -1}}, {}, "cannot be negative"),
        ({"antimony": "species $A = 1"}, {}, "cannot diffuse"),
        ({"antimony": "species A = 1; r := rateOf(A)"}, {}, "rateOf of 'A'"),
        ({"noise": {"A": 1}}, {}, "cannot while `noise`"),
        ({}, {"space": None, "initial": [{"type": "Medium"}]}, "every site of a `space`"),
        ({}, {"space": line(2, periodic=True)}, "so narrow"),
        ({}, {"space": {"sites": 3}}, "needs neighbours"),
        ({}, {"initial": [{"type": "Medium", "sites": [0, 1]}]}, "gives one site 0"),
        ({}, {"space": {"network": pd.DataFrame({"a": [0], "b": [1]}), "directed": True}}, "directed"),
        ({}, {"interactions": {"x": {"rule": "Medium -> Medium", "at": [1], "do": "Medium.site = 0"}}}, "cannot move"),
        ({}, {"interactions": {"x": {"rule": "Medium ->", "at": [1]}}}, "both sides"),
    ],
)
def test_misuse_is_refused(medium, keys, message):
    agents = {"Medium": {"antimony": "species A = 1", "diffusion": {"A": 1}} | medium}
    with pytest.raises(sbmlabm.Error, match=message):
        run(1, **{"space": line(3), "agents": agents, "initial": [EVERYWHERE]} | keys)
