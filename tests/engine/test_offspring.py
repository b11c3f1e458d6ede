"""Interactions whose number of newborns is an expression."""

import numpy as np
import pytest
from engine.checks import assert_law, assert_mean, assert_moments
from engine.running import count_at, jumping, per_run, traits
from scipy import stats

import sbmlabm

CELL = jumping("P = 60; s' = 0; s = 6; P => ; 0")


def fission(do, rule="Cell(m) -> Cell(d)", size=6, **keys):
    return {"fission": {"rule": rule, "at": [0.5], "offspring": {"d": size}, "do": do} | keys}


def test_a_split_deals_molecules_out_multinomially(engine):
    result = engine.run({"Cell": CELL}, fission("d = split(m, divide=[s])"), replicates=engine.size(6000))
    counts = result.final["Cell"]["P"].to_numpy().reshape(-1, 6)
    assert (counts.sum(axis=1) == 60).all()
    assert np.allclose(result.final["Cell"]["s"], 1)
    for place in (0, 3, 5):
        assert_law(counts[:, place], stats.binom(60, 1 / 6))


def test_a_mother_keeps_a_share_and_a_litter_gets_the_rest(compiled):
    rules = fission("m, d = split(m, uniform(0.2, 0.8), divide=[s])", "Cell(m) -> m + Cell(d)", "1 + poisson(2)")
    result = compiled.run({"Cell": CELL}, rules, replicates=3000)
    cells = result.final["Cell"]
    assert (per_run(result, cells, cells["P"]) == 60).all()
    assert np.allclose(per_run(result, cells, cells["s"]), 6)
    assert (cells.query("agent > 0").groupby("run")["s"].nunique() == 1).all()
    assert_mean(cells.query("agent == 0")["P"], 30)


def test_siblings_share_the_draws_of_other_statements_and_make_their_own(compiled):
    do = "common = uniform(0, 1); m.x = common; d = new(x=common, y=uniform(0, 1)); d.z = d.y + count(V) + m.x"
    rules = fission(do, "Cell(m) -> m + V(d)", 3)
    result = compiled.run({"Cell": traits(x=0), "V": traits(x=0, y=0, z=0)}, rules, {"Cell": 1})
    litter, common = result.final["V"], result.final["Cell"]["x"].item()
    assert litter["x"].tolist() == [common] * 3
    assert litter["y"].is_unique
    assert np.allclose(litter["z"], litter["y"] + common)


def test_a_branching_process_with_litters_that_may_be_empty(compiled):
    rules = {"burst": {"rule": "V(m) -> V(d)", "rate": 1, "offspring": {"d": "poisson(1.5)"}}}
    result = compiled.run({"V": {}}, rules, replicates=compiled.size(20_000), until=2)
    assert_moments(count_at(result, "V", 2), np.e, 3.5 * (np.e**2 - np.e))


def test_a_firing_has_one_row_and_counts_once(compiled):
    rule = {"rule": "A(m) -> A(e) + A(d) + B", "at": [0.5], "offspring": {"d": "2 * m.n", "B": 1}}
    rules = {"bear": rule | {"do": "d = copy(m); e = copy(m)"}}
    initial = [{"type": "A", "set": {"n": n}} for n in (0, 1, 1)]
    record = {"lineage": True, "events": {"bear": ["count(A)"]}}
    result = compiled.run({"A": traits(n=0), "B": {}}, rules, initial, record=record, stop_when="firings(bear) >= 2")
    columns = ["firing", "m", "d", "offspring(d)", "B", "e", "count(A)"]
    assert result.events["bear"][columns].to_numpy().tolist() == [[0, 0, -1, 0, 3, 4, 3], [1, 1, 5, 2, 7, 8, 3]]
    assert result.agents["parent"].tolist() == [-1, -1, -1, 0, 0, 1, 1, 1, 1]
    assert set(result.agents["born_by"].dropna()) == {"bear"}


def test_the_lineage_tools_see_each_newborn(compiled):
    rule = {"rule": "Cell(m) -> Cell(d)", "when": "m.age >= 1", "offspring": {"d": "2 + (m.generation > 0)"}}
    rules, record = {"fission": rule | {"do": "d = split(m, divide=[s])"}}, {"lineage": True}
    result = compiled.run({"Cell": CELL}, rules, record=record | {"trajectories": {"Cell": ["s"]}}, until=2.5)
    cycles = result.lineage.cycles("Cell")
    assert cycles["mother"].tolist() == [-1, 0, 0, 1, 1, 1, 2, 2, 2]
    assert cycles["sister"].tolist() == [-1, 2, 1] + [-1] * 6
    assert cycles["s_birth"].tolist() == pytest.approx([6, 3, 3] + [1] * 6)
    assert result.lineage.forward("Cell")["weight"].tolist() == pytest.approx([1 / 6] * 6)
    assert len(result.lineage.stretches()) == 9
    assert result.to_newick().count("Cell_") == 9


def test_each_newborn_inherits_pending_events_and_its_share_of_a_medium(engine):
    cell = {"antimony": "n = 0; at 0.6 after time > 0.1: n = 1; => Xe; 1; Xe = 0", "shares": {"Xe": "Flask.A"}}
    result = engine.run({"Cell": cell, "Flask": "species A = 0"}, fission("d = copy(m)", size=4))
    assert result.final["Cell"]["n"].tolist() == [1] * 4
    assert result.final["Flask"]["A"].item() == pytest.approx(2.5, 1e-4)


def test_arrivals_need_no_input(compiled):
    rules = {"arrive": {"rule": "-> V", "at": [0.5], "offspring": {"V": "n"}}}
    result = compiled.run({"V": {}}, rules, {}, {"n": 1}, sweep={"n": [0, 3, 20_000]})
    assert result.counts["V"].tolist() == [0, 3, 20_000]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"offspring": {"m": 2}}, "There is no newborn 'm'"),
        ({"size": 1.5}, "Expected a whole number of newborns"),
        ({"size": "m.s / 4"}, "offspring.*would be 1.5 newborns"),
        ({"size": "-m.s"}, "would be -6 newborns"),
        ({"size": 1e15}, "memory safely holds"),
        ({"size": "d.s"}, "born in this interaction"),
        ({"do": None}, "does not say what the newborn 'd' gets"),
        ({"do": "d = copy(m); x = d.s"}, "only a statement that assigns it can read it"),
        ({"do": "d = copy(m); e = copy(d)", "rule": "Cell(m) -> Cell(d) + Cell(e)"}, "only a statement"),
        ({"do": "d = split(m)", "offspring": {}}, "unless its one target has `offspring`"),
        ({"do": lambda m, d: None}, "needs a kernel that is text"),
    ],
)
def test_misuse_is_named(compiled, keys, message):
    with pytest.raises(sbmlabm.Error, match=message):
        compiled.run({"Cell": CELL}, fission(**{"do": "d = copy(m)"} | keys))


def test_each_newborn_knows_its_id_and_sees_aggregates_as_they_were(compiled):
    do = "d = copy(m); d.me = d.id; d.x = sum(Cell.x) + e.id; e.me = e.id"
    rules = fission("e = new(); " + do, "Cell(m) -> Cell(e) + Cell(d)", "2 + sum(Cell.x)")
    cells = compiled.run({"Cell": traits(x=1, me=0)}, rules).final["Cell"]
    assert cells[["agent", "me", "x"]].to_numpy().tolist() == [[1, 1, 5], [2, 2, 5], [3, 3, 5], [4, 4, 1]]


def test_check_tells_of_the_litter():
    text = sbmlabm.Model(agents={"Cell": CELL}, interactions=fission("d = split(m, divide=[s])")).check(variables=True)
    assert "d: 6 newborns" in text
    assert "m: removed; d: born, with the parent m" in text
    assert "fission: d\n" in text


@pytest.mark.parametrize("do", ["a = new(); d = copy(a); a.t = 2", "d.t = a.t; a.t = 2"])
def test_siblings_share_a_draw_that_is_overwritten_later(compiled, do):
    rule = {"rule": "-> A(a) + A(d)", "at": 0.5, "offspring": {"d": 3}, "do": do}
    values = compiled.run({"A": {"traits": {"t": "uniform(0, 1)"}}}, {"it": rule}, {"A": 0}).final["A"]["t"]
    assert values.value_counts().tolist() == [3, 1]


def test_a_mother_that_persists_cannot_also_deal_out_all_that_she_has(compiled):
    with pytest.raises(sbmlabm.ModelError, match=r"`m, d = split\(m, 0.5\)`"):
        compiled.run({"Cell": CELL}, fission("d = split(m)", "Cell(m) -> m + Cell(d)"))
