"""What could not take effect, or would be given a wrong value, is refused."""

import pandas as pd
import pytest
from engine.running import jumping

import sbmlabm

CELL = "compartment V = 2; species X in V = 1"


@pytest.mark.parametrize(
    "keys",
    [
        {"agents": {"A": {"antimony": CELL, "set": {"X": 3, "X.amount": 1}}}},
        {"agents": {"A": {"antimony": CELL, "noise": [{"X": 3, "X.amount": 1}]}}},
        {"initial": [{"type": "A", "table": pd.DataFrame({"X": [3], "X.amount": [1]})}]},
        {"interactions": {"it": {"rule": "-> A", "at": 1, "do": "A = new(X=3, X.amount=1)"}}},
        {"interactions": {"it": {"rule": "A -> A(a)", "at": 1, "do": "a = copy(A, X=3, X.concentration=1)"}}},
    ],
    ids=["set", "noise", "table", "new", "copy"],
)
def test_two_spellings_of_one_variable(compiled, keys):
    with pytest.raises(sbmlabm.ModelError, match="set the same value"):
        compiled.run(**{"agents": {"A": CELL}} | keys)


@pytest.mark.parametrize(("option", "value"), [("sweep", [5, 6]), ("parameters", 5)])
def test_two_spellings_in_the_values_of_a_job(option, value):
    model = sbmlabm.Model(agents={"A": {"antimony": CELL}}, initial=[{"type": "A"}])
    with pytest.raises(sbmlabm.ModelError, match=r"'X' and 'X\.amount' set the same value"):
        model.simulate(until=1, workers=1, **{option: dict.fromkeys(["A.X", "A.X.amount"], value)})


def test_an_input_in_another_unit(compiled):
    with pytest.raises(sbmlabm.ModelError, match="Write 'X'"):
        compiled.run({"A": {"antimony": CELL, "inputs": {"X.amount": 2}}})


@pytest.mark.parametrize("entry", ["count(A)", "X / count(A)", "sum(A.X)", "n"])
def test_a_trajectory_that_reads_the_population(compiled, entry):
    """A path is followed later than its times, when the population is another."""
    kind = jumping("=> X; 2; X = 0; n = 0", inputs={"n": "count(A)"})
    with pytest.raises(sbmlabm.ModelError, match="reads the population"):
        compiled.run({"A": kind}, record={"trajectories": {"A": [entry]}})


def test_noise_on_a_shared_species(compiled):
    cell = {"antimony": "S => X; S; S = 1; X = 0", "shares": {"S": "Medium.S"}, "noise": {"S": 1}}
    with pytest.raises(sbmlabm.ModelError, match="cannot have noise"):
        compiled.run({"Cell": cell, "Medium": "species S = 10"})


@pytest.mark.parametrize("kind", [jumping("X => ; X; X = 100"), "substanceOnly species X = 100; X => ; X"])
def test_keeping_concentrations_where_there_are_none(compiled, kind):
    do = 'a, b = split(A, 0.5, species="concentrations")'
    with pytest.raises(sbmlabm.ModelError, match=r"keep=\[X\]"):
        compiled.run({"A": kind}, {"it": {"rule": "A -> A(a) + A(b)", "at": 1, "do": do}})
