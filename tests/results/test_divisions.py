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
    unmarked = {name: table.drop(columns="at_firing", errors="ignore") for name, table in result.tables.items()}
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
