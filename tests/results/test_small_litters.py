"""A firing with `offspring` is a division only if it splits an agent or leaves two."""

import pytest

import sbmlabm


def lineage_of(rule, number, kernel="d = copy(m)"):
    birth = {"rule": rule, "at": [1, 2, 3], "offspring": {"d": number}, "do": kernel}
    keys = {"initial": [{"type": "Cell"}], "record": {"lineage": True}}
    return (
        sbmlabm.Model(agents={"Cell": {}}, interactions={"birth": birth}, **keys).simulate(until=4, workers=1).lineage
    )


@pytest.mark.parametrize(("kernel", "single"), [("d = copy(m)", "removed"), ("d = split(m)", "divided")])
def test_a_mother_with_no_offspring_has_died(kernel, single):
    cycles = lineage_of("Cell(m) -> Cell(d)", "3 - time", kernel).cycles("Cell")
    assert cycles["outcome"].tolist() == ["divided", single, single, "removed", "removed"]


def test_a_cycle_goes_on_through_a_firing_with_no_bud():
    lineage = lineage_of("Cell(m) -> m + Cell(d)", "time != 2")
    assert lineage.tree("Cell")["duration"].tolist() == [2, 2]
    assert lineage.forward("Cell")["weight"].tolist() == [0.25] * 4


def test_single_offspring_alone_need_no_names_of_divisions():
    assert lineage_of("Cell(m) -> Cell(d)", "time > 0").tree("Cell").empty
