"""Constants follow what they are made from, also where `growth` scales them."""

import pytest

import sbmlabm

CELL = "compartment c = 2; substanceOnly species $B in c; k = 1; B = 3 * k; q = 2 * B; y' = B + q; y = 0"


@pytest.mark.parametrize("engine", ["compiled", "roadrunner"])
@pytest.mark.parametrize(
    ("outputs", "do", "later"),
    [
        ("a", "a.k = 2", 18),
        ("a", "a.size = 5", 9),
        ("Cell(b)", "b = copy(a, k=2, size=5)", 18),
        ("Cell(b) + Cell(d)", "b, d = split(a, 0.3, k=2)", 18),
        ("Cell(b) + Cell(d)", "b, d = split(a, 0.3)", 9),
    ],
)
def test_a_fixed_amount_and_what_reads_it_follow_a_kernel(engine, outputs, do, later):
    model = sbmlabm.Model(
        agents={"Cell": {"antimony": CELL, "growth": {"rate": 0.5, "dilution": "added"}}},
        interactions={"change": {"rule": f"Cell(a) -> {outputs}", "at": 1, "do": do}},
        initial=[{"type": "Cell"}],
    )
    final = model.simulate(until=2, workers=1, engine=engine).final["Cell"]
    assert final["y"].to_numpy() == pytest.approx(9 + later, rel=1e-5)
