"""NaN and infinity in a changing variable are an error that names it, however they come about and whatever is kept."""

import pytest
from engine.running import jumping

import sbmlabm

NOTHING = {"final": False}
GOES_WRONG = {
    "overflow": "X' = 900 * X; X = 1",
    "a constant's root": {"antimony": "X' = -k * X; X = 1; k = sqrt(j); j = 1", "set": {"j": "-1"}},
    "a drawn constant's root": {"antimony": "X' = -k * X; X = 1; k = sqrt(j); j = 1", "set": {"j": "uniform(-2, -1)"}},
    "driven by a closed form": "y' = 1; y = 0; X' = y / k; X = 0; k = 0",
    "after an event": "X' = 1 / k; X = 0; k = 1; at time > 0.5: k = 0",
    "after a jump": jumping("n => ; 100 * n; n = 1; X' = 1 / n; X = 0"),
    "set by an event": "X = 1; k = 0; at time > 0.5: X = ln(k)",
    "set by an event, then put right": "X = 1; k = 0; at time > 0.3: X = k / k * ln(k - 1); at time > 0.6: X = 1",
    "solved, set by an event": "X' = sin(time); X = 1; k = 0; at time > 0.5: X = 1 / k",
    "solved, from the start": "X' = sin(time); X = 1 / k; k = 0",
    "solved, by a constant": "X' = -k * X^2; X = 1; k = ln(j); j = -1",
    "by a burst": {
        "antimony": "J: => X; 100; X => ; 0 * X^2 + X; X = 0; k = 0",
        "reactions": {"J": "gillespie"},
        "bursts": {"J": "1 / k"},
    },
}


@pytest.mark.parametrize("record", [{}, NOTHING], ids=["final", "nothing"])
@pytest.mark.parametrize("name", GOES_WRONG)
def test_a_variable_that_is_not_finite_is_an_error(engine, name, record):
    with pytest.raises(sbmlabm.Error, match=r"A\.X|'X'"):
        engine.run({"A": GOES_WRONG[name]}, record=record)


@pytest.mark.parametrize(
    "rule",
    [
        {"rule": "A ->"},
        {"rule": "A -> A", "do": "A.X = 0"},
        {"rule": "A(m) -> A(a) + A(b)", "do": "a = new(); b = new()"},
    ],
    ids=["removed", "overwritten", "replaced"],
)
def test_a_firing_does_not_hide_it(compiled, rule):
    with pytest.raises(sbmlabm.Error, match=r"A\.X is infinite"):
        compiled.run({"A": "y' = 1; y = 0; X' = 900 * X; X = 1"}, {"end": {**rule, "at": [0.9]}}, record=NOTHING)


@pytest.mark.parametrize("table", ["states", "totals", "trajectories"])
def test_no_record_holds_it(compiled, table):
    with pytest.raises(sbmlabm.Error, match=r"A\.X is infinite"):
        model = "X' = 900 * X; X = 1; at time > 0.95: X = 0"
        compiled.run({"A": model}, record={"times": [0.9], table: {"A": ["X"]}})


@pytest.mark.parametrize("do", ["A.X = 1 / A.k", lambda A: setattr(A, "X", float("inf"))], ids=["text", "Python"])
def test_a_kernel_cannot_store_it(compiled, do):
    with pytest.raises(sbmlabm.Error, match="X"):
        compiled.run({"A": "X' = sin(time); X = 1; k = 0"}, {"set": {"rule": "A -> A", "at": [0.5], "do": do}})


def test_a_constant_or_trait_that_moves_nothing_may_be_infinite(compiled):
    kind = {"antimony": "X' = 1; X = 0; k = 1 / j; j = 0", "traits": {"due": 1}}
    result = compiled.run({"A": kind}, {"never": {"rule": "A -> A", "at": [0.5], "do": "A.due = 1 / A.j"}})
    assert result.final["A"]["X"].item() == 1
