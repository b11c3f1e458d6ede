"""Sums, means and ids, in rates, kernels, records and `stop_when`."""

from math import e, exp, log

import numpy as np
import pytest
from scipy import linalg, stats

import sbmlabm

both_engines = pytest.mark.parametrize("engine", ["compiled", "roadrunner"])
GROWING = {"antimony": "s' = s; s = 1"}
DIVISION = {"rule": "Cell(m) -> Cell(a) + Cell(b)", "rate": "m.s", "do": "a, b = split(m, beta(5, 5), divide=[s])"}


def colony(cell, count=1, probes=0, **keys):
    initial = [{"type": "Cell", "count": count}, {"type": "Probe", "count": probes}]
    return sbmlabm.Model(agents={"Cell": cell, "Probe": {}}, initial=initial, **keys)


def run(model, until, **options):
    return model.simulate(until=until, **{"seed": 1, "workers": 1} | options)


def assert_share(count, of, chance):
    assert stats.binomtest(int(count), of, chance).pvalue > 1e-4


def exposure(cell, rate, until, count=1, engine="compiled", sampler=None, **interactions):
    """How many of 20,000 probes are left that are lost at this rate."""
    loss = {"rule": "Probe ->", "rate": rate, "sampler": sampler or {}}
    model = colony(cell, count, 20_000, interactions={"loss": loss, **interactions})
    return len(run(model, until, engine=engine).final["Probe"])


@both_engines
def test_a_rate_reads_a_total_that_grows_through_divisions(engine):
    left = exposure(GROWING, "sum(Cell.s)^2 / 4000", 1.5, 20, engine, division=DIVISION)
    assert_share(left, 20_000, exp(-0.05 * (e**3 - 1)))


@pytest.mark.parametrize(
    ("rate", "integral"),
    [
        ("1000 * mean(abs(Cell.s - 2) < 0.001)", 1000 * log(2.001 / 1.999)),
        ("1e4 * mean(exp(-((Cell.age - 0.7) / 1e-4)^2))", np.pi**0.5),
        ("mean(max(Cell.s - 2, 0))", e - 2 - 2 * (1 - log(2))),
        ("mean(Cell.s * (Cell.s > 2))", e - 2),
        ("mean(floor(Cell.s) * sin(time)^0)", 2 - log(2)),
        ("3 * (sum(Cell.s) > 6) * count(Cell) / 3", 3 * (1 - log(2))),
    ],
)
def test_a_rate_misses_no_step_kink_or_peak_of_a_term(rate, integral):
    assert_share(exposure(GROWING, rate, 1, 3), 20_000, exp(-integral))


def test_a_rate_reads_a_mean_of_jumping_cells():
    cell = {"antimony": "Off => On; Off; On => Off; 2 * On; Off = 1; On = 0", "mode": "gillespie"}
    model = colony(cell, 3, 1, interactions={"loss": {"rule": "Probe ->", "rate": "6 * mean(Cell.On)^2"}})
    on = np.arange(4)
    rates = np.diag(3.0 - on[:-1], 1) + np.diag(2.0 * on[1:], -1)
    alive = linalg.expm(2 * (rates - np.diag(rates.sum(1) + 6 * (on / 3) ** 2)))[0].sum()
    assert_share(len(run(model, 2, replicates=10_000).final["Probe"]), 10_000, alive)


@both_engines
def test_records_and_kernels_read_the_totals_of_the_agents_there_are(engine):
    cell = {"antimony": "=> P; 3; P => ; P; P = 0; s' = s * P / (1 + P); s = 1", "mode": "gillespie"}
    entries = ["s", "P", "sum(Cell.s)", "mean(Cell.s^2)", "sum(Cell.P > 2)", "mean(Cell.P)"]
    rules = {"division": DIVISION, "death": {"rule": "Cell ->", "rate": 0.3}}
    model = colony(cell, 8, interactions=rules, record={"every": 0.25, "states": {"Cell": entries}})
    for _, rows in run(model, 2, engine=engine).states["Cell"].groupby("time"):
        s, molecules = rows["s"], rows["P"]
        np.testing.assert_allclose(rows[entries[2:4]].iloc[0], [s.sum(), (s**2).mean()], rtol=1e-7)
        assert rows[entries[4:]].iloc[0].tolist() == [(molecules > 2).sum(), molecules.mean()]


def test_a_rate_reads_the_spread_of_a_diffusion():
    walker = {"antimony": "x' = 0; x = 0", "noise": {"x": 1}}
    model = colony(walker, 1, 1, interactions={"loss": {"rule": "Probe ->", "rate": "sum(Cell.x^2)"}})
    assert_share(len(run(model, 1, replicates=3000).final["Probe"]), 3000, np.cosh(2**0.5) ** -0.5)


def test_a_sum_over_nobody_is_exactly_zero():
    rules = {
        "death": {"rule": "Cell ->", "rate": 10},
        "look": {"rule": "Probe -> Probe", "at": [9]},
    }
    record = {"events": {"look": ["sum(Cell.s)", "mean(Cell.s)"]}}
    model = colony(GROWING | {"set": {"s": "10^uniform(-9, 9)"}}, 50, 1, interactions=rules, record=record)
    assert run(model, 9).events["look"].iloc[0, -2:].tolist() == [0, 0]


@both_engines
@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_stop_when_sees_a_total_move_between_firings(engine, unit):
    cell = {"antimony": f"s' = s * s / (s + 0) / {unit}; s = {unit}"}
    result = run(colony(cell, 4, run={"stop_when": f"sum(Cell.s) >= {10 * unit}"}), 100 * unit, engine=engine)
    assert result.runs["end_time"].item() == pytest.approx(log(2.5) * unit, rel=1e-5)


def test_stop_when_sees_the_jump_of_one_cell():
    cell = {"antimony": "=> P; 1; P = 0", "mode": "gillespie"}
    result = run(colony(cell, 5, run={"stop_when": "sum(Cell.P) >= 3"}), 1e6, replicates=2000)
    assert (result.final["Cell"].groupby("run")["P"].sum() == 3).all()
    assert stats.kstest(result.runs["end_time"], stats.gamma(3, scale=0.2).cdf).pvalue > 1e-3


def test_a_term_that_is_not_finite_ends_the_run_only_when_it_is():
    model = colony({"antimony": "x' = -1; x = 2"}, record={"every": 1, "states": {"Cell": ["sum(sqrt(Cell.x))"]}})
    assert run(model, 1).states["Cell"].iloc[-1, -1] == pytest.approx(1)
    with pytest.raises(sbmlabm.SimulationError, match="term of a `sum` or `mean` over Cell is nan"):
        run(model, 3)


def test_firings_do_not_depend_on_until():
    rules = {"division": DIVISION | {"rate": "m.s^3 / mean(Cell.s)"}}
    model = colony(GROWING, 5, interactions=rules, record={"events": {"division": []}})
    short, long = (run(model, until).events["division"].query("time < 2")["time"].tolist() for until in (2, 4.3))
    assert len(short) > 10
    assert short == long


def name_after(m, a, b):
    sbmlabm.split(m, 0.5, into=(a, b), divide=["s"], mother=m.id)
    a.own, b.own = a.id, b.id


@pytest.mark.parametrize(
    "kernel", ["a, b = split(m, 0.5, divide=[s], mother=m.id); a.own = a.id; b.own = b.id", name_after]
)
def test_id_is_that_of_the_tables(kernel):
    cell = GROWING | {"traits": {"mother": -1, "own": -1}}
    rules = {"division": DIVISION | {"do": kernel}, "death": {"rule": "Cell ->", "when": "Cell.id == 7"}}
    result = run(colony(cell, 3, interactions=rules, record={"lineage": True}), 3)
    cells = result.final["Cell"].merge(result.agents, on="agent").query("agent >= 3")
    assert len(cells) > 20
    assert (cells["own"] == cells["agent"]).all()
    assert (cells["mother"] == cells["parent"]).all()
    assert result.agents.query("ended_by == 'death'")["agent"].tolist() == [7]


def test_a_model_keeps_its_own_id():
    model = colony({"antimony": "id = 5"}, record={"states": {"Cell": ["id"]}})
    assert (run(model, 1).states["Cell"]["id"] == 5).all()


def test_python_functions_ask_for_aggregates_by_defaults():
    def look(Cell, mass="sum(Cell.s)", label="text"):
        Cell.seen = mass

    def rate(on="sum(Cell.s > 2)"):
        return on

    model = colony(
        GROWING | {"traits": {"seen": 0}}, 3, interactions={"x": {"rule": "Cell -> Cell", "at": [1], "do": look}}
    )
    np.testing.assert_allclose(run(model, 2).final["Cell"]["seen"], 3 * e, rtol=1e-7)
    model = colony(GROWING, 3, 2000, interactions={"loss": {"rule": "Probe ->", "rate": rate}})
    assert_share(len(run(model, 1).final["Probe"]), 2000, exp(-3 * (1 - log(2))))
    with pytest.raises(sbmlabm.Error, match=r"reads sum\(Cell.s\), which changes continuously"):
        exposure(GROWING, lambda mass="sum(Cell.s)": mass, 1)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"rate": "sum(Cell.z)"}, r"x., rate.*Cell has no 'z'"),
        ({"rate": "sum(c.s)"}, "no type 'c'"),
        ({"rate": "sum(Cell.s * s)"}, r"Write `Cell\.s`"),
        ({"rate": "sum(Cell.s)", "sampler": {"method": "gillespie"}}, "aggregate that changes continuously"),
        ({"rate": 1, "do": "c.id = 3"}, "`id`.*cannot be assigned"),
        ({"rate": 1, "pick": 2}, r"x., pick.*goes with `at`"),
        ({"when": "c.s > count(Cell)", "pick": 2}, "none of the rule's agents"),
        ({"at": [1], "pick": "c.s"}, r"x., pick.*Unknown name"),
        ({"rule": "-> Cell", "at": [1], "pick": 2}, "this rule has none"),
    ],
)
def test_misuse_is_refused(keys, message):
    with pytest.raises(sbmlabm.Error, match=message):
        run(colony(GROWING, interactions={"x": {"rule": "Cell(c) -> c"} | keys}), 1)


def test_an_aggregate_is_no_starting_value():
    with pytest.raises(sbmlabm.Error, match=r"set, s.*cannot be used here"):
        run(colony(GROWING | {"set": {"s": "mean(Cell.s)"}}), 1)
