"""Jumps that move a shared species, and the mistakes that can be made with `shares`."""

import numpy as np
import pytest
from scipy import stats

import sbmlabm

QUORUM = """
    synthesis: -> x; s * 2 * x^2 / (x^2 + (s * 0.8)^2) + 0.6
    s' = s; added' = s
    s = 20; added = 0; x = 1
"""
DIVISION = {
    "rule": "Cell(mother) + Cell(washed_out) -> Cell(a) + Cell(b)",
    "rate": "mother.s * hazard(gamma(mean=10, cv2=0.1), mother.added) / (count(Cell) - 1)",
    "do": "a, b = split(mother, beta(100, 100), divide=[s], added=0)",
}


def quorum(shared, transport=0.05, runs=6000, engine="compiled"):
    cell, interactions = {"antimony": QUORUM, "mode": "gillespie"}, {"division": DIVISION}
    if shared:
        cell["antimony"] += f"export: x => y; {transport} * x; intake: y => x; {transport} * y; y = 0"
        cell["shares"] = {"y": "Env.y"}
    else:
        both = "Cell + Env -> Cell + Env"
        interactions["export"] = {"rule": both, "rate": f"{transport} * Cell.x", "do": "Cell.x -= 1; Env.y += 1"}
        interactions["intake"] = {"rule": both, "rate": f"{transport} * Env.y", "do": "Cell.x += 1; Env.y -= 1"}
    model = sbmlabm.Model(
        agents={"Cell": cell, "Env": {"antimony": "species y = 0"}},
        interactions=interactions,
        initial=[{"type": "Cell", "count": 5}, {"type": "Env"}],
        run={"until": 5, "seed": 1 + shared},
    )
    return model.simulate(replicates=runs, engine=engine, workers=1).final["Env"]["y"]


def test_quorum_sensing_has_the_same_law_with_shares_as_with_interactions():
    by_interactions, by_shares = quorum(shared=False), quorum(shared=True)
    assert stats.ks_2samp(by_shares, by_interactions).pvalue > 1e-3
    assert stats.ttest_ind(by_shares, by_interactions).pvalue > 1e-3
    assert stats.ks_2samp(quorum(shared=True, engine="roadrunner", runs=60), by_interactions).pvalue > 1e-3
    assert stats.ttest_ind(quorum(shared=True, transport=0.07), by_interactions).pvalue < 1e-3


@pytest.mark.parametrize("medium_size", [None, 10, 30])
def test_amounts_are_conserved_between_system_sizes_and_volumes(medium_size):
    cell = "compartment c = 2, o = 1; species X in c, Xe in o; eat: Xe => X; 5 * Xe; X = 0; Xe = 0"
    result = sbmlabm.Model(
        agents={
            "Cell": {"antimony": cell, "mode": "gillespie", "system_size": 10, "shares": {"Xe": "Medium.A"}},
            "Medium": {"antimony": "compartment flask = 20; species A in flask; A = 0.15", "system_size": medium_size},
        },
        initial=[{"type": "Cell", "count": 4}, {"type": "Medium"}],
        record={"times": [1, 40], "totals": {"Cell": ["X.amount"], "Medium": ["A.amount"]}},
        run={"until": 40, "seed": 1, "replicates": 2000},
    ).simulate(workers=1)
    left = result.counts["Medium.A.amount"]
    np.testing.assert_allclose(result.counts["Cell.X.amount"] + left, 3, rtol=1e-12)
    assert (left[1::2] == 0).all()
    assert stats.binomtest(round(10 * left[::2].sum()), 30 * 2000, np.exp(-1)).pvalue > 1e-3


def simulate(shares=None, cell="eat: Xe => ; Xe; Xe = 0", media=1, interactions=None, **keys):
    return sbmlabm.Model(
        agents={
            "Cell": {"antimony": cell, "shares": shares or {"Xe": "Medium.A"}, **keys},
            "Medium": {"antimony": "species A = 5"},
        },
        interactions=interactions or {},
        initial=[{"type": "Cell"}, {"type": "Medium", "count": media}],
        run={"until": 1},
    ).simulate()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"shares": {"Xee": "Medium.A"}}, "Cell has no species 'Xee'. Did you mean 'Xe'"),
        ({"shares": {"Xe": "Medum.A"}}, "Did you mean 'Medium'"),
        ({"shares": {"Xe": "Medium.B"}}, "Medium has no species 'B'"),
        ({"cell": "species Xe = 0; Xe' = 1"}, "A rule or event of the model sets 'Xe'"),
        ({"set": {"Xe": 3}}, "Set Medium.A"),
        ({"mode": "langevin"}, "has to be `deterministic` or `gillespie`"),
        ({"media": 2}, "must give one of it, not 2"),
        ({"media": 0}, "must give one of it, not 0"),
        ({"interactions": {"drain": {"rule": "Medium ->", "rate": 1}}}, "has to be on both sides"),
        ({"cell": "eat: Xe => ; 100; Xe = 0", "mode": "gillespie"}, "Medium.A would be negative"),
    ],
)
def test_mistakes_are_named(keys, message):
    with pytest.raises(sbmlabm.Error, match=message):
        simulate(**keys)
