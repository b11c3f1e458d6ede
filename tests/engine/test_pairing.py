"""In paired runs, a small change of a parameter changes a run little."""

import pytest
from engine.running import jumping

DIVISION = {"rule": "Cell(m) -> Cell(a) + Cell(b)", "rate": "hazard(gamma(3, 0.3), m.age)"}


@pytest.mark.parametrize(
    ("cell", "interactions", "greatest"),
    [
        ({}, {"division": DIVISION | {"rate": 1}, "death": {"rule": "Cell ->", "rate": "q / 2"}}, 0.15),
        ({}, {"division": DIVISION, "death": {"rule": "Cell ->", "rate": "q / 2"}}, 0.15),
        (
            jumping("=> P; k; P = 0; k = 0", set={"k": "5 * q"}),
            {"death": {"rule": "Cell ->", "rate": "Cell.P / 20"}},
            0.15,
        ),
        ({}, {"division": DIVISION, "death": {"rule": "Cell ->", "rate": "q * count(Cell) / 100"}}, 0.4),
    ],
)
def test_differences_have_little_noise(compiled, cell, interactions, greatest):
    design = {"sweep": {"q": [1, 1.001]}, "replicates": 400, "paired": True}
    result = compiled.run({"Cell": cell}, interactions, {"Cell": 20}, {"q": 1}, until=3, **design)
    first, second = result.counts["Cell"].to_numpy().reshape(2, -1)
    assert (second - first).std() < greatest * 2**0.5 * first.std()
