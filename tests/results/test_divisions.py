"""Cycles, histories and stretches of agents that live through their divisions, and of mother machines."""

import numpy as np
import pytest

import sbmlabm
from sbmlabm.results import Result

COUNTING = {"antimony": "=> P; 10; P = 0", "mode": "gillespie"}
GROWING = {"antimony": "s' = s; s = 1"}


def simulate(cell, interactions, followed, until=5, **others):
    record = {"lineage": True, "trajectories": {"Cell": [followed]}, "every": 1}
    model = sbmlabm.Model(agents={"Cell": cell, **others}, interactions=interactions, initial=[{"type": "Cell"}])
    return model.simulate(until=until, seed=1, record=record)


def budding(do):
    return simulate(COUNTING, {"bud": {"rule": "Cell(m) -> m + Cell(b)", "when": "m.P >= 20", "do": do}}, "P")


def divided(result, **options):
    return result.lineage.cycles("Cell", **options).query("outcome == 'divided'")


def bud_in_python(m, b):
    sbmlabm.split(m, 0.5, into=(m, b))


@pytest.mark.parametrize("do", ["m, b = split(m, 0.5)", bud_in_python])
def test_a_mother_buds_in_the_state_after_the_jump_that_set_it_off(do):
    result = budding(do)
    cycles = result.lineage.cycles("Cell")
    assert len(divided(result)) > 5
    assert set(divided(result)["P_division"]) == {20}
    assert set(cycles.query("mother >= 0").groupby("start")["P_birth"].sum()) == {20}
    assert result.lineage.history(1).query("agent == 0")["P"].iloc[-1] == 20
    for *_, target, edge in result.lineage.graph().edges(data=True):
        path = edge["trajectory"]()["P"]
        assert path.is_monotonic_increasing
        assert (path.iloc[-1] == 20) == (not str(target).startswith("end"))


def test_so_does_one_whose_rows_have_no_marks_as_in_format_1():
    result = budding("m, b = split(m, 0.5)")
    unmarked = {name: table.drop(columns="#firing", errors="ignore") for name, table in result.tables.items()}
    assert Result(unmarked, result.manifest).lineage.cycles("Cell").equals(result.lineage.cycles("Cell"))


def test_a_bud_leaves_its_mothers_line_even_if_she_dies_at_that_instant():
    interactions = {
        "bud": {"rule": "Cell(m) -> m + Cell(b)", "when": "m.s >= 2", "do": "m, b = split(m, 0.25, divide=[s])"},
        "death": {"rule": "Cell(m) ->", "when": "m.s < 0.75"},
    }
    history = simulate(GROWING, interactions, "s", until=0.8).lineage.history(1)
    assert history.query("agent == 0")["s"].iloc[-1] == pytest.approx(2)


def test_a_mother_machine_that_halves_by_hand_has_to_be_named():
    trap = {"rule": "Cell(m) -> Cell(a)", "when": "m.s >= 2", "do": "a = copy(m, s=m.s / 2)"}
    result = simulate(GROWING, {"trap": trap}, "s")
    with pytest.raises(sbmlabm.Error, match="divisions="):
        result.lineage.cycles("Cell")
    assert divided(result, divisions="trap")["duration"].dropna().to_numpy() == pytest.approx([np.log(2)] * 6)


def test_a_mother_that_a_bud_leaves_unchanged_has_the_state_after_her_jump():
    bud = {"rule": "Cell(m) -> m + Cell(b)", "when": "m.P >= 20", "do": "b = copy(m, P=0)"}
    result = simulate(COUNTING, {"bud": bud}, "P")
    cycles, buds = result.lineage.cycles("Cell"), len(result.events["bud"])
    assert buds > 1
    assert cycles["P_division"].dropna().tolist() == cycles.query("cycle == 1")["P_birth"].tolist() == [20] * buds


def test_each_of_several_firings_at_one_instant_has_its_own_values():
    def at_one(rule, do):
        return {"rule": rule, "at": [1], "do": do}

    interactions = {
        "feed": at_one("Cell(m) -> m", "m.s = 8"),
        "bud": {"rule": "Cell(m) -> m + Cell(b)", "when": "m.s > 7", "do": "m, b = split(m, 0.75, divide=[s])"},
        "again": {"rule": "Cell(m) -> m + Cell(b)", "when": "m.s == 6", "do": "m, b = split(m, 0.5, divide=[s])"},
        "shrink": {"rule": "Cell(m) -> m", "when": "m.s == 3", "do": "m.s = 0.5"},
    }
    result = simulate({"traits": {"s": 1}}, interactions, "s", until=2)
    mother = result.lineage.cycles("Cell").query("agent == 0")
    assert (mother["s_birth"].tolist(), mother["s_division"].tolist()[:2]) == ([1, 6, 3], [8, 6])
    assert [result.lineage.history(bud).query("agent == 0")["s"].iloc[-1] for bud in (1, 2)] == [8, 6]
    edges = [edge for *_, edge in result.lineage.graph().edges(data=True) if edge["agent"] == 0]
    assert sorted(edge["trajectory"]()["s"].unique().item() for edge in edges) == [0.5, 1, 3, 6, 8]


def trap(m, a):
    sbmlabm.split(m, 0.5, into=(a, None), divide=["s"])


def trap_in_place(m):
    sbmlabm.split(m, 0.5, into=(m, None), divide=["s"])


def differentiate(m, a, b):
    sbmlabm.copy(m, into=a, s=1)
    sbmlabm.copy(m, into=b)


@pytest.mark.parametrize(
    ("rule", "text", "function"),
    [
        ("Cell(m) -> Cell(a)", "a, _ = split(m, 0.5, divide=[s])", trap),
        ("Cell(m) -> m", "m, _ = split(m, 0.5, divide=[s])", trap_in_place),
        ("Cell(m) -> Cell(a) + Neuron(b)", "a = copy(m, s=1); b = copy(m)", differentiate),
    ],
)
def test_a_python_kernel_gives_the_cycles_of_its_text(rule, text, function):
    results = [
        simulate(GROWING, {"division": {"rule": rule, "when": "m.s >= 2", "do": do}}, "s", Neuron={})
        for do in (text, function)
    ]
    assert len(divided(results[0])) == 7
    assert results[1].lineage.cycles("Cell").equals(results[0].lineage.cycles("Cell"))
    assert results[1].lineage.forward_cycles("Cell", 3).equals(results[0].lineage.forward_cycles("Cell", 3))


def test_a_python_kernel_may_divide_in_some_firings_only():
    def sometimes(m, a):
        if m.generation % 2:
            trap(m, a)
        else:
            sbmlabm.copy(m, into=a, s=1)

    result = simulate(GROWING, {"step": {"rule": "Cell(m) -> Cell(a)", "when": "m.s >= 2", "do": sometimes}}, "s")
    assert divided(result)["agent"].tolist() == [1, 3, 5]
