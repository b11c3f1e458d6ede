"""Python functions beside spaces and algebraic rules mean what text does."""

import pandas as pd
import pytest
from engine.checks import assert_mean
from engine.running import per_run, traits
from space.placing import LINE, run

from sbmlabm import ModelError, copy, new

IMPLICIT = {"antimony": "0 = y^3 + y - k; var y; const k; y = 1; k = 2", **traits(seen=0)}


def fire(space, cell, rule, do, initial):
    return run(space, {"A": cell}, {"it": {"rule": rule, "at": 0.5, "pick": 1, "do": do}}, initial).final["A"]


@pytest.mark.parametrize("start", [lambda m, d: copy(m, into=d, k=10), lambda m, d: new(d, k=10)], ids=["copy", "new"])
def test_a_variable_is_not_read_before_its_rule_is_solved(start):
    def kernel(m, d):
        start(m, d)
        d.seen = d.y

    with pytest.raises(ModelError, match="solved only after the kernel"):
        fire(None, IMPLICIT, "A(m) -> A(d)", kernel, [{"type": "A"}])


def test_a_copy_has_its_sources_solution():
    def kernel(m, d):
        copy(m, into=d)
        d.seen = d.y

    cells = fire(None, IMPLICIT, "A(m) -> A(d)", kernel, [{"type": "A", "set": {"k": 10}}])
    assert cells["seen"].item() == pytest.approx(2)


def test_a_copy_takes_a_concentration_in_a_volume_that_neighbours_give():
    def kernel(m, d):
        copy(m, into=d)
        d.X = 5

    text = "compartment V; V := 1 + u; species X in V; u = 0"
    cell = {"antimony": text, "inputs": {"u": "count(A, near=self)"}, "set": {"X.amount": 6}}
    assert sorted(fire(LINE, cell, "A(m) -> A(d)", kernel, {"A": [1, 2]})["X"]) == [3, 5]


@pytest.mark.parametrize(
    ("space", "value"),
    [(LINE | {"spacing": 2}, 8), ({"sites": pd.DataFrame({"site": [9, 4, 3], "x": [0.1, 0.2, 0.3]})}, 0.2)],
    ids=["lattice", "wells"],
)
def test_a_site_keeps_its_values_when_the_agent_leaves(space, value):
    def kernel(A):
        old = A.site
        A.site = 3
        A.seen = old.x
        assert not hasattr(old, "food")

    assert fire(space, traits(seen=0), "A -> A", kernel, {"A": [4]})["seen"].item() == value


def test_a_rate_between_near_agents_sees_no_distance_beyond_the_reach():
    touch = {"rule": "A + B -> A + B", "where": "near", "sampler": {"bound": 9, "lookahead": 1}}
    touch["rate"] = lambda A, B, distance: 9 * (1 - distance(A, B))
    agents, initial = {"A": traits(x=0), "B": {"antimony": "x' = -3; x = 2"}}, [{"type": "A"}, {"type": "B"}]
    options = {"replicates": 400, "record": {"events": {"touch": []}}}
    result = run({"position": ["x"], "reach": 1}, agents, {"touch": touch}, initial, **options)
    assert_mean(per_run(result, result.events["touch"]), 3)
