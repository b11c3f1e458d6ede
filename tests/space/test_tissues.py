"""A tissue beside the other features: conditions, pulses, noise, a medium for all, listings and faults."""

import numpy as np
import pandas as pd
import pytest
from engine.checks import assert_first_firings, assert_mean
from scipy import integrate, linalg, sparse
from space.test_fields import EVERYWHERE, SECRETING, both_engines, by_site, laplacian, line, run

import sbmlabm
from sbmlabm.scheduler.tissue import tsitouras

CELLS = [{"type": "Cell", "sites": "all"}]
NEAR = {"u": "mean(Cell.x, near=self)"}


def pair(until, antimony, cell=None, **keys):
    """Two cells, each of which reads the other."""
    agents = {"Cell": {"antimony": f"{antimony}; u = 0", "inputs": NEAR} | (cell or {})}
    return run(until, space=line(2), agents=agents, initial=CELLS, **keys)


@pytest.mark.parametrize(
    ("rate", "wanted"),
    [
        ("exp(-((time - 3) / 1e-4)^2) / 1e-4", np.pi**0.5),
        ("piecewise(1e3, time > 3 && time < 3.001, 0)", 1),
        ("piecewise(1e3, x > 2 && x < 2.001, 0)", 1),
        ("piecewise(1e3, u > 2 && u < 2.001, 0)", 1),
    ],
)
def test_a_narrow_pulse_reaches_the_neighbours(rate, wanted):
    agents = {
        "Cell": {
            "antimony": f"x' = 1 + 1e-9 * u; y' = {rate}; z' = v - z; x = 0; y = 0; z = 0; u = 0; v = 0",
            "inputs": NEAR | {"v": "mean(Cell.y, near=self)"},
        }
    }
    result = run(30, space=line(2), agents=agents, initial=CELLS)
    np.testing.assert_allclose(result.final["Cell"][["y", "z"]], wanted, rtol=1e-4)


@pytest.mark.parametrize("at", [2, 3.7, 11, 23.4])
@pytest.mark.parametrize("others", ["", "; w' = 1e7 * (x - w); w = 0"], ids=["plain", "stiff"])
def test_a_narrow_response_to_the_neighbours_is_not_stepped_over(at, others):
    result = pair(30, f"x' = 1 + 1e-12 * y; y' = exp(-((u - {at}) / 1e-3)^2) / 1e-3; x = 0; y = 0{others}")
    np.testing.assert_allclose(by_site(result, "Cell", "y"), np.pi**0.5, rtol=1e-4)


def test_a_term_with_a_step_is_followed():
    cell = {"inputs": {"u": "sum(Cell.x * (Cell.x > 2), near=self)"}}
    result = pair(1, "x' = x; y' = u; x = 1; y = 0", cell)
    np.testing.assert_allclose(by_site(result, "Cell", "y"), np.e - 2, rtol=1e-4)


@pytest.mark.parametrize("unit", [1e-18, 1])
def test_a_long_chain_rises_from_zero(unit):
    chain = "; ".join(f"a{i + 1}' = a{i} - a{i + 1}; a{i + 1} = 0" for i in range(7))
    result = pair(0.5, f"a0 = {unit}; {chain}; x' = a7 - x + 0 * u; y' = u - y; x = 0; y = 0")
    wanted = linalg.expm(0.5 * (np.eye(10, k=-1) - np.diag([0] + [1] * 9)))[-1, 0]
    np.testing.assert_allclose(by_site(result, "Cell", "y") / unit, wanted, rtol=2e-4)


def test_a_variable_regrows_from_next_to_nothing():
    result = pair(40, "x' = x * (y - 4) + 1e-99 * u * x; y' = 0.2 + 1e-99 * u; x = 1; y = 0")
    np.testing.assert_allclose(by_site(result, "Cell", "x"), 1, rtol=2e-3)


def test_stiff_cells_follow_each_other():
    result = pair(5, "x' = 1e7 * (y - x); y' = -u^2; x = 1; y = 1")
    np.testing.assert_allclose(by_site(result, "Cell", "x"), 1 / 6, rtol=1e-4)


@pytest.mark.parametrize(("speed", "until"), [(1e3, 12), (1e7, 0.01)])
def test_tightly_joined_cells_do_not_stand_still(speed, until):
    result = pair(until, f"x' = {speed} * (u - x) + 1 - x; x = 2", {"set": {"x": "1.5 + site"}})
    np.testing.assert_allclose(by_site(result, "Cell", "x"), 1 + np.exp(-until), rtol=2e-5)


def test_a_delay_is_foreseen():
    result = pair(3, "x' = -delay(y, 1); y' = 1e-9 * u - delay(y, 1); z' = u; x = 1; y = 1; z = 0")
    np.testing.assert_allclose(by_site(result, "Cell", "z"), 3 - 3**2 / 2 + 2**3 / 6 - 1 / 24, atol=1e-4)


@both_engines
@pytest.mark.parametrize("owner", ["Cell.Xe", "Medium.A"])
def test_a_condition_on_a_level_fires_once_whatever_its_kernel_does(owner, engine):
    name = owner.partition(".")[0]
    result = run(
        2,
        engine,
        space=line(6),
        agents={"Cell": SECRETING, "Medium": {"antimony": "species A = 0", "diffusion": {"A": 0.3}}},
        interactions={
            "notice": {
                "rule": f"{name} -> {name} + Cell(d)" if name == "Medium" else "Cell -> Cell",
                "when": f"{owner} > 1",
                "do": "d = new()" if name == "Medium" else "Cell.X *= 1.5",
            }
        },
        initial=[EVERYWHERE, {"type": "Cell", "sites": [0, 2, 5]}],
        record={"events": {"notice": []}},
    )
    fired = result.events["notice"][name]
    assert len(fired) >= 3 and fired.is_unique


def test_a_later_rule_sees_the_dose_of_an_earlier_one():
    result = run(
        2,
        space=line(3),
        agents={"Cell": SECRETING | {"traits": {"seen": 0}}, "Medium": {"antimony": "species A = 0"}},
        interactions={
            "dose": {"rule": "Medium -> Medium", "at": [1], "do": "Medium.A = 70"},
            "look": {"rule": "Cell -> Cell", "at": [1], "do": "Cell.seen = Cell.Xe"},
        },
        initial=[EVERYWHERE, *CELLS],
    )
    np.testing.assert_allclose(by_site(result, "Cell", "seen"), 70)


def test_a_kernel_sees_the_level_that_the_one_before_has_left():
    cell = {"antimony": "species Xe = 0", "shares": {"Xe": "Medium.A"}}
    gulp = {"rule": "Cell + Medium -> Cell + Medium", "where": "here", "at": [1], "do": "Medium.A -= Cell.Xe / 2"}
    result = run(
        1,
        space={"sites": 2},
        agents={"Cell": cell, "Medium": {"antimony": "A => ; A; A = 8"}},
        interactions={"gulp": gulp},
        initial=[EVERYWHERE, {"type": "Cell", "sites": [1], "count": 3}],
    )
    np.testing.assert_allclose(by_site(result, "Medium", "A"), np.array([8, 1]) / np.e, rtol=1e-4)


@pytest.mark.parametrize("sampler", [{}, {"method": "first_interaction"}, {"bound": "sampled"}])
@pytest.mark.parametrize("rule", ["Cell ->", "Cell + Medium -> Medium"])
def test_a_rate_reads_a_cell_that_the_tissue_moves(rule, sampler):
    cell = {"antimony": "species Xe; x' = Xe - x; x = 0; Xe = 0; Xe => ; 1e-9 * Xe", "shares": {"Xe": "Medium.A"}}
    loss = {"rule": rule, "rate": "Cell.x", "sampler": sampler} | ({"where": "here"} if "+" in rule else {})
    result = run(
        2,
        space={"sites": 500},
        agents={"Cell": cell, "Medium": {"antimony": "A => ; A; A = 2"}},
        interactions={"loss": loss},
        initial=[EVERYWHERE, *CELLS],
        record={"events": {"loss": []}},
    )
    assert_first_firings(result.events["loss"]["time"], 500, lambda t: 2 * (1 - (1 + t) * np.exp(-t)), 2)


def test_jumps_that_set_the_secretion_keep_their_law():
    cell = {
        "antimony": "species Xe; on: => G; 1 - G; off: G => ; G; => Xe; G; n' = G; G = 0; n = 0; Xe = 0",
        "reactions": {"on": "gillespie", "off": "gillespie"},
        "shares": {"Xe": "Medium.A"},
    }
    agents = {"Cell": cell, "Medium": {"antimony": "species A = 0", "diffusion": {"A": 1}}}
    result = run(1, space={"lattice": "square", "size": [60, 50]}, agents=agents, initial=[EVERYWHERE, *CELLS])
    assert_mean(result.final["Cell"]["G"], (1 - np.exp(-2)) / 2)
    assert_mean(result.final["Cell"]["n"], 1 / 2 - (1 - np.exp(-2)) / 4)
    assert result.final["Medium"]["A"].sum() == pytest.approx(result.final["Cell"]["n"].sum(), rel=1e-9)


def test_a_noisy_cell_secretes():
    cell = {"antimony": "species Xe; => Xe; x^2; n' = x^2; x' = 0; x = 1; n = 0; Xe = 0", "noise": {"x": 0.5}}
    agents = {"Cell": cell | {"shares": {"Xe": "Medium.A"}}, "Medium": {"antimony": "species A = 1"}}
    result = run(0.5, space={"sites": 100}, agents=agents, initial=[EVERYWHERE, *CELLS], run={"rtol": 1e-5})
    assert_mean(result.final["Cell"]["n"], 0.5 + 0.25 / 8)
    np.testing.assert_allclose(by_site(result, "Medium", "A"), 1 + by_site(result, "Cell", "n"), rtol=1e-9)


def pairs(count):
    return {"network": pd.DataFrame({"a": range(0, 2 * count, 2), "b": range(1, 2 * count, 2)})}


def test_noisy_neighbours_have_their_covariance(scale):
    unit = 1e-6
    cell = {"antimony": f"x' = (0.8 * u - x) / {unit}; x = 0; u = 0", "inputs": NEAR, "noise": {"x": unit**-0.5}}
    result = run(unit, space=pairs(round(600 * scale)), agents={"Cell": cell}, initial=CELLS)
    first, second = by_site(result, "Cell", "x").reshape(-1, 2).T
    for mode, rate in ((first + second, 0.2), (first - second, 1.8)):
        assert_mean(mode**2, (1 - np.exp(-2 * rate)) / rate)


def test_a_reader_gathers_a_brownian_neighbour_and_a_write_to_it(scale):
    reader = {"antimony": "y' = u; y = 0; u = 0", "inputs": {"u": "sum(Source.x, here=self)"}}
    result = run(
        1,
        space={"sites": round(700 * scale)},
        agents={"Source": {"antimony": "x' = 0; x = 0", "noise": {"x": 1}}, "Cell": reader},
        interactions={"kick": {"rule": "Source -> Source", "at": [0.5], "do": "Source.x += 1000"}},
        initial=[{"type": "Source", "sites": "all"}, *CELLS],
    )
    gathered = by_site(result, "Cell", "y") - 500
    assert_mean(gathered**2, 1 / 3)
    assert_mean(gathered * (by_site(result, "Source", "x") - 1000), 1 / 2)


def test_a_langevin_neighbour_sets_a_rate(scale):
    count, cell = round(1200 * scale), {"antimony": "=> x; 100; x => ; x; x = 0", "mode": "langevin"}
    result = run(
        1,
        space={"sites": count},
        agents={"Cell": cell, "Probe": {}},
        interactions={"loss": {"rule": "Probe ->", "rate": "sum(Cell.x, here=Probe) / 100"}},
        initial=[*CELLS, {"type": "Probe", "sites": "all"}],
        record={"events": {"loss": []}},
    )
    assert_first_firings(result.events["loss"]["time"], count, lambda t: t - 1 + np.exp(-t), 1)


@pytest.mark.parametrize(
    ("antimony", "cell", "interactions", "message"),
    [
        ("x' = -x; n = 0; at u > 1: n = 1", {"noise": {"x": 1}}, {}, "A condition cannot follow"),
        ("x' = -x", {"noise": {"x": 1}}, {"x": {"rule": "Cell ->", "when": "Cell.u > 1"}}, "A condition cannot follow"),
        ("=> x; 9 + u", {"mode": "adaptive"}, {}, "in place of `adaptive`"),
    ],
)
def test_what_samples_would_get_wrong_is_refused(antimony, cell, interactions, message):
    with pytest.raises(sbmlabm.Error, match=message):
        pair(1, f"{antimony}; x = 0", cell, interactions=interactions)


def test_a_cell_shares_with_a_field_and_with_a_medium_for_all():
    cell = {"antimony": "S -> Xe; S - Xe; S = 0; Xe = 0", "shares": {"S": "Blood.S", "Xe": "Medium.A"}}
    agents = {"Cell": cell, "Blood": {"antimony": "species S = 4"}}
    agents["Medium"] = {"antimony": "species A = 0", "diffusion": {"A": 1}}
    result = run(
        1, space=line(3), agents=agents, initial=[EVERYWHERE, {"type": "Blood"}, {"type": "Cell", "sites": [2]}]
    )
    wanted = linalg.expm(laplacian(4)) @ [0, 0, 0, 4]
    np.testing.assert_allclose([*by_site(result, "Medium", "A"), *result.final["Blood"]["S"]], wanted, rtol=2e-4)


def test_an_input_reads_the_neighbours_and_the_whole_sheet():
    cell = {"inputs": NEAR | {"v": "mean(Cell.x)"}, "set": {"x": "1 + site"}}
    result = pair(1, "x' = u - 2 * v; x = 0; v = 0", cell)
    np.testing.assert_allclose(by_site(result, "Cell", "x"), np.array([1, 2]) / np.e, rtol=2e-4)


def test_two_fields_react_fast():
    medium = {"antimony": "A + B => ; 1e3 * A * B; A = 0; B = 0", "diffusion": {"A": 50, "B": 2}}
    medium["set"] = {"A": "site < 4", "B": "site >= 4"}
    result = run(1, space=line(10), agents={"Medium": medium}, initial=[EVERYWHERE])

    def rates(_, y):
        return np.concatenate([50 * laplacian(10) @ y[:10], 2 * laplacian(10) @ y[10:]]) - 1e3 * np.tile(
            y[:10] * y[10:], 2
        )

    start = np.concatenate([np.arange(10) < 4, np.arange(10) >= 4]) * 1.0
    wanted = integrate.solve_ivp(rates, (0, 1), start, "Radau", rtol=1e-9, atol=1e-12).y[:, -1]
    np.testing.assert_allclose(by_site(result, "Medium", "B"), wanted[10:], rtol=1e-4, atol=1e-7)
    assert by_site(result, "Medium", "A").min() >= 0


@pytest.mark.parametrize("speed", [1e2, 1e7])
@pytest.mark.parametrize(("first", "second"), [(1e3, 1e3), (1e4, 0.1), (1, 2)])
def test_two_fields_are_in_balance(speed, first, second):
    medium = {"antimony": f"A -> B; {speed} * (A - B); A => ; 0.1 * A; A = 0; B = 0", "set": {"A": "site < 9"}}
    medium["diffusion"] = {"A": first, "B": second}
    result = run(3, space=line(60), agents={"Medium": medium}, initial=[EVERYWHERE])
    system = np.kron(np.diag([first, second]), laplacian(60))
    system += np.kron([[-speed - 0.1, speed], [speed, -speed]], np.eye(60))
    wanted = linalg.expm(3 * system)[:60, :9].sum(1)
    np.testing.assert_allclose(by_site(result, "Medium", "A"), wanted, rtol=1e-4, atol=1e-7)


def test_a_walker_reads_the_field_where_it_is():
    walker = {"antimony": "species Xe; n' = Xe; n = 0; Xe = 0", "shares": {"Xe": "Medium.A"}}
    result = run(
        2,
        space=line(2),
        agents={
            "Walker": walker,
            "Medium": {"antimony": "species A = 0", "set": {"A": "2 * site"}, "diffusion": {"A": 0.5}},
        },
        interactions={"step": {"rule": "Walker -> Walker", "at": [1], "do": "Walker.site = 1"}},
        initial=[EVERYWHERE, {"type": "Walker", "sites": [0]}],
        record={"trajectories": {"Medium": ["A"]}},
    )
    assert result.final["Walker"]["n"].item() == pytest.approx(1 + 2 / np.e - np.exp(-2), rel=1e-5)
    path = result.trajectories["Medium"].query("agent == 0")
    np.testing.assert_allclose(path["A"], 1 - np.exp(-path["time"]), atol=1e-5)


def test_equations_need_only_be_defined_until_the_end():
    result = pair(1, "x' = sqrt(1 - time) + 1e-9 * u; x = 0")
    np.testing.assert_allclose(by_site(result, "Cell", "x"), 2 / 3, rtol=1e-4)


def test_a_blow_up_is_named():
    with pytest.raises(sbmlabm.Error, match="cannot go on with Cell: 'x'"):
        pair(2, "x' = u^2; x = 1")


def test_a_sum_of_what_reads_a_moving_input_is_refused():
    with pytest.raises(sbmlabm.Error, match="Sum the value that it comes from"):
        pair(1, "x' = -u; x = 1; v = 0; y' = v; y = 0", {"inputs": NEAR | {"v": "sum(Cell.x * Cell.u, near=self)"}})


def test_the_explicit_pair_has_its_orders():
    a = np.array([np.pad(row, (0, 7 - len(row))) for row in [(), *(getattr(tsitouras, f"A{i}") for i in range(2, 8))]])
    c = a.sum(1)
    np.testing.assert_allclose(c, tsitouras.NODES, atol=1e-13)
    low = np.array([c**0, 2 * c, 3 * c**2, 6 * a @ c, 4 * c**3, 8 * c * (a @ c), 12 * a @ c**2, 24 * a @ a @ c])
    fifth = np.array([5 * c**4, 20 * (a @ c) ** 2, *(5 / 4 * c * low[5:]), *(5 * low[4:] @ a.T)])
    np.testing.assert_allclose(np.vstack([low, fifth]) @ a[6], 1, atol=1e-12)
    np.testing.assert_allclose(low @ tsitouras.ERROR, 0, atol=1e-12)
    np.testing.assert_allclose(low @ tsitouras.DENSE, [0, 0, 0, 0, 1, 1, 1, 1], atol=1e-11)


@pytest.mark.parametrize(("size", "periodic"), [([300, 9], False), ([7, 400], False), ([60, 40], True)])
def test_a_sheet_of_many_bands_is_one_system(size, periodic):
    cell = {"antimony": "x' = u - x; x = 0; u = 0", "inputs": NEAR, "set": {"x": "2 + sin(site^2)"}}
    result = run(
        2, space={"lattice": "square", "size": size, "periodic": periodic}, agents={"Cell": cell}, initial=CELLS
    )
    columns, rows = (
        sparse.diags_array([1.0] * 4, offsets=[-1, 1, n - 1, 1 - n], shape=(n, n))
        if periodic
        else sparse.diags_array([1.0] * 2, offsets=[-1, 1], shape=(n, n))
        for n in size
    )
    near = sparse.kronsum(columns, rows)
    rates = sparse.diags_array(1 / near.sum(1)) @ near - sparse.eye_array(near.shape[0])
    wanted = sparse.linalg.expm_multiply(2 * rates, 2 + np.sin(np.arange(near.shape[0]) ** 2.0))
    np.testing.assert_allclose(by_site(result, "Cell", "x"), wanted, rtol=2e-5)
