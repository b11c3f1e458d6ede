"""`vary`, and starting values that read traits."""

import libsbml
import numpy as np
import pytest
from engine.checks import assert_mean, assert_moments
from engine.running import jumping

import sbmlabm
from sbmlabm.sbml import read_equations

SPREAD = "lognormal(mean=1, cv2=0.04)"
RATES = "x' = total; x = 0; k1 = 2; k2 = 30; k3 = 2 * k1; total = k1 + k2 + c; c = 0"


def test_each_id_draws_its_own_factor_before_what_depends_on_it(engine):
    cell = {"antimony": RATES, "vary": {"k*": SPREAD}}
    cells = engine.run({"Cell": cell}, initial={"Cell": engine.size(20_000)}).final["Cell"]
    assert_moments(cells["k2"], 30, 36)
    assert_mean((cells["k1"] - 2) * (cells["k2"] - 30), 0, unit=2.4)
    assert np.allclose(cells["k3"], 2 * cells["k1"])
    assert np.allclose(cells["x"], cells["k1"] + cells["k2"])


def test_traits_correlate_values(compiled):
    cell = {"antimony": RATES, "traits": {"z": "uniform(1, 2)"}, "set": {"c": "5 * z"}, "vary": {"k[12]": "z", "k2": 3}}
    initial = [{"type": "Cell", "count": 3}, {"type": "Cell", "set": {"z": 7}}]
    cells = compiled.run({"Cell": cell}, initial=initial).final["Cell"]
    assert cells["z"].iloc[-1] == 7
    assert np.allclose(cells["x"], (2 + 90 + 5) * cells["z"])


def test_a_sweep_is_varied_and_a_given_value_is_not(compiled):
    cell, initial = {"antimony": RATES, "vary": {"k1": 3}}, [{"type": "Cell"}, {"type": "Cell", "set": {"k1": 1}}]
    result = compiled.run({"Cell": cell}, initial=initial, sweep={"Cell.k1": [10]})
    assert result.final["Cell"]["k1"].tolist() == [30, 1]


def test_a_parameter_keeps_its_name_beside_a_trait(compiled):
    cell = {"antimony": RATES, "traits": {"r": 100}, "set": {"c": "r"}}
    assert compiled.run({"Cell": cell}, parameters={"r": 1}).final["Cell"]["x"].item() == pytest.approx(33)


@pytest.mark.parametrize("start", ["X = 1.5", "X = 3 / v"])
def test_counts_are_rounded_at_random(compiled, start):
    text = f"compartment v = 2; species X in v, Y in v; X => Y; 0; Y = 5 - X; {start}"
    cells = compiled.run({"Cell": jumping(text, vary={"X": 1.1})}, initial={"Cell": 4000}).final["Cell"]
    assert set(2 * cells["X"]) == {3, 4}
    assert_mean(2 * cells["X"], 3.3)
    assert set(cells["X"] + cells["Y"]) == {5}


def test_a_change_of_type_keeps_what_was_drawn(compiled):
    cell = {"antimony": RATES, "vary": {"k2": SPREAD}}
    rules = {"change": {"rule": "A -> B", "at": [0.5], "do": "B = copy(A)"}}
    result = compiled.run({"A": cell, "B": cell}, rules, {"A": 5}, record={"events": {"change": ["A.k2"]}})
    assert result.final["B"]["k2"].tolist() == result.events["change"]["A.k2"].tolist()


def test_a_dose_reaches_the_living_through_a_trait(compiled):
    cell = {"antimony": "x' = c; x = 0; c = 0", "traits": {"z": "uniform(1, 2)"}, "set": {"c": "dose * z"}}
    model = sbmlabm.Model(parameters={"dose": 0}, agents={"Cell": cell}, initial={"type": "Cell", "count": 3})
    first = compiled.simulate(model, until=1)
    cells = compiled.simulate(model, continue_from=first, until=2, parameters={"dose": 4}).final["Cell"]
    assert np.allclose(cells["x"], 4 * first.final["Cell"]["z"])


def test_an_export_has_the_factors(compiled):
    cell = {"antimony": RATES, "traits": {"z": 2}, "set": {"c": "z"}, "vary": {"k1": "z", "k2": SPREAD}}
    result = compiled.run({"Cell": cell})
    instance = result.to_roadrunner(0)
    assert [instance[name] for name in ("k3", "c", "k2")] == [8, 2, pytest.approx(result.final["Cell"]["k2"].item())]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"vary": {"k4": 2}}, "vary.*has no 'k4'"),
        ({"vary": {"t*": 2}}, "matches no id"),
        ({"vary": {"k 1": 2}}, "neither an id nor a pattern"),
        ({"vary": {"age": 2}}, "no effect"),
        ({"vary": {"k1": "k2"}}, "Unknown name 'k2'"),
        ({"vary": {"k1": "time"}}, "`time` cannot be used"),
        ({"vary": {"z": "z"}, "traits": {"z": 1}}, "'z' depends on itself"),
    ],
)
def test_misuse_is_named(keys, message):
    with pytest.raises(sbmlabm.ModelError, match=message):
        sbmlabm.Model(agents={"Cell": {"antimony": RATES} | keys}).check()


def test_a_pattern_leaves_inputs_out(compiled):
    cell = {"antimony": "x' = k1 + k2; x = 0; k1 = 1; k2 = 1", "inputs": {"k1": "2 * time"}, "vary": {"k*": 3}}
    assert compiled.run({"Cell": cell}).final["Cell"]["x"].item() == pytest.approx(4)


@pytest.mark.parametrize("pattern", ["k*", "make_*", "make.*"])
def test_a_pattern_matches_local_parameters(compiled, pattern):
    document = libsbml.readSBMLFromString(read_equations(antimony="make: => X; k; X = 0; k = 0").sbml)
    law = document.getModel().getReaction("make").getKineticLaw()
    local = law.createLocalParameter()
    local.setId("k")
    local.setValue(2)
    assert compiled.run({"A": {"model": document, "vary": {pattern: 3}}}).final["A"]["X"].item() == pytest.approx(6)
