"""Formulas that are too deep for recursion, or too large unless their parts are shared."""

import pytest
from pytest import approx


@pytest.mark.parametrize("link", ["{0} + 0.001 * x", "piecewise(sin({0}), x > 0.01, x)", "({0} + {0}) / 2"])
def test_a_long_chain_of_rules_runs(compiled, link):
    chain = "\n".join(f"a{i + 1} := {link.format(f'a{i}')}" for i in range(400))
    cell = f"x' = -x^2; x = 1; a0 := x; n = 0; at (a400 < 0.9 * start): n = time; start = a400\n{chain}"
    first = compiled.run({"Cell": cell}, until=200).final["Cell"]["n"][0]
    assert first == approx(1 / 9, rel=1e-4) if "sin" not in link else 1 < first < 99
