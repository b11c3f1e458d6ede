"""A medium's level as cells see it: its sign, and the volumes that read it."""

import numpy as np
import pytest

import sbmlabm

both_engines = pytest.mark.parametrize("engine", ["compiled", "roadrunner"])
both_media = pytest.mark.parametrize("at_sites", [False, True])
SWELLING = "compartment o = 1; species Xe in o = 1; compartment c; c := 1 + Xe; species X in c = 3"


def cells(medium, cell, at_sites, interaction=None, engine=None, until=2, founder=None, **keys):
    model = sbmlabm.Model(
        agents={"Medium": {"antimony": medium}, "Cell": {"antimony": cell, "shares": {"Xe": "Medium.A"}, **keys}},
        interactions={"change": interaction} if interaction else {},
        initial=[{"type": "Medium"} | ({"sites": "all"} if at_sites else {}), {"type": "Cell", "set": founder or {}}],
        **({"space": {"sites": 2}} if at_sites else {}),
    )
    return model.simulate(until=until, seed=1, workers=1, engine=engine).final["Cell"]


@both_engines
@both_media
@pytest.mark.parametrize(
    ("medium", "integral"), [("species A = 0.5; A' = -1", -1), ("species $A = -2", -4), ("species A; A := -time", -2)]
)
def test_a_level_that_the_medium_dictates_can_be_negative(engine, at_sites, medium, integral):
    final = cells(medium, "species Xe = 0; y' = Xe; y = 0", at_sites, engine=engine)
    assert final["y"].item() == pytest.approx(integral, rel=1e-4)


@both_engines
@both_media
def test_a_root_of_a_level_survives_its_running_out(engine, at_sites):
    final = cells("species A; A := max(1 - time, 0)^2", "species Xe = 0; y' = sqrt(Xe); y = 0", at_sites, engine=engine)
    assert final["y"].item() == pytest.approx(0.5, rel=1e-3)


@both_media
@pytest.mark.parametrize("rate", ["900 * c.Xe", "600 * sqrt(c.Xe)", "c.uptake"])
def test_a_rate_survives_a_level_that_runs_out(at_sites, rate):
    counting = {"rule": "Cell(c) -> c", "rate": rate, "do": "c.n = c.n + 1"}
    cell = "species Xe = 0; n = 0; uptake := 900 * Xe"
    final = cells("species A; A := max(1 - time, 0)^2", cell, at_sites, counting)
    assert abs(final["n"].item() - 300) < 5 * np.sqrt(300)


@both_media
@pytest.mark.parametrize("medium", ["species A = 4", "species A = 4; => A; 1e-12 * A"])
@pytest.mark.parametrize("written", ["", "m.A = 9; "])
@pytest.mark.parametrize("do", ["b = new(X=2)", "b.X = 2", "b = copy(a, X=2)"])
def test_a_newborn_takes_a_concentration_in_the_volume_that_the_medium_gives(at_sites, medium, written, do):
    birth = {"rule": "Cell(a) + Medium(m) -> m + Cell(b)", "at": 1, "do": written + do}
    final = cells(medium, SWELLING, at_sites, birth | ({"where": "here"} if at_sites else {}))
    assert final["X"].item() == pytest.approx(2)


@both_media
def test_a_founder_takes_only_an_amount_in_such_a_volume(at_sites):
    assert cells("species A = 4", SWELLING, at_sites, founder={"X.amount": 10})["X"].item() == pytest.approx(2)
    for keys in ({"founder": {"X": 2}}, {"set": {"X": 2}}):
        with pytest.raises(sbmlabm.ModelError, match=r"Set `X\.amount`"):
            cells("species A = 4", SWELLING, at_sites, **keys)
