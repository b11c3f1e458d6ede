"""`growth` beside media, delays, algebraic rules, changing volumes and local parameters."""

from math import exp, log

import libsbml
import pytest
from engine.checks import assert_mean
from engine.running import Engine, jumping

from sbmlabm import ModelError
from sbmlabm.sbml import read_equations

COMPILED = Engine("compiled", 1)
both_engines = pytest.mark.parametrize("engine", [COMPILED, Engine("roadrunner", 1)], ids=lambda x: x.name)


def included(rate):
    return {"growth": {"rate": rate, "dilution": "included"}}


def final(engine, name, **cell):
    return engine.run({"A": cell}).final["A"][name].item()


def test_secretion_at_the_rate_of_growth_is_no_dilution():
    text = "species X = 100, $E = 0; out: X => E; k * X; lost: X => ; k * X; k = 1"
    agents = {"A": jumping(text, shares={"E": "M.S"}, **included("k")), "M": jumping("species S = 0")}
    assert_mean(COMPILED.run(agents, replicates=100).final["M"]["S"], 100 * (1 - exp(-1)))


@pytest.mark.parametrize("volume", ["c := 1 + time", "c = 1; at time > 0.5: c = 2", "c := 1 + m; m' = 1; m = 0"])
def test_a_fixed_species_that_the_model_itself_dilutes_is_refused(volume):
    text = f"compartment c; species $B in c = 1; w' = B; w = 0; {volume}"
    with pytest.raises(ModelError, match="fixed species 'B'"):
        final(COMPILED, "w", antimony=text, **included(1))
    found = final(COMPILED, "w", antimony=text, extend="B := 1 / c", **included(1))
    assert found == pytest.approx(0.75 if "at" in volume else log(2), rel=1e-5)


def test_a_volume_that_extend_changes_keeps_a_fixed_concentration():
    text = "compartment c = 1; species $B in c = 1; w' = B; w = 0"
    assert final(COMPILED, "w", antimony=text, extend="c := 1 + time", **included(1)) == pytest.approx(1)


def test_the_rate_of_an_amount_is_zero_before_the_start():
    text = "substanceOnly species X = 3; X => ; X; w' = delay(rateOf(X), 0.5); w = 0"
    assert final(COMPILED, "w", antimony=text, **included(0.7)) == pytest.approx(3 * exp(-0.5) - 3, rel=1e-5)


@both_engines
@pytest.mark.parametrize("rate", [0, 0.7])
def test_the_rate_of_an_amount_is_as_published(engine, rate):
    text = "substanceOnly species X = 3; X => ; X; w' = rateOf(X); w = 0"
    assert final(engine, "w", antimony=text, **included(rate)) == pytest.approx(3 * exp(-1) - 3, rel=1e-5)


def test_a_species_can_follow_a_rule_with_no_closed_form():
    text = "species X = 0, Y; var Y; => X; 10; 0 = Y^3 + Y - X"
    assert final(COMPILED, "Y", antimony=text, **included(0.7)) == pytest.approx(2, rel=1e-5)


def with_local_parameter():
    document = libsbml.readSBMLFromString(read_equations(antimony="R: X => ; k * kb * X; X = 1; k = 1; kb = 1").sbml)
    document.getModel().removeParameter("k")
    local = document.getModel().getReaction("R").getKineticLaw().createLocalParameter()
    local.setId("k")
    local.setValue(1)
    return libsbml.writeSBMLToString(document)


@both_engines
@pytest.mark.parametrize(
    "edit",
    [{"extend": "z := R.k"}, included("R.k"), {"extend": "at time > 2: R_k = 0", **included("R.k")}],
    ids=["extend", "growth", "both"],
)
@pytest.mark.parametrize("change", [{"vary": {"k*": 2}}, {"set": {"R.k": 4}}, {"set": {"R_k": 4}}], ids=str)
def test_a_local_parameter_keeps_its_names_when_an_edit_reads_it(engine, edit, change):
    assert final(engine, "X", model=with_local_parameter(), **edit, **change) == pytest.approx(exp(-4), rel=1e-5)


def test_such_a_parameter_is_exported():
    result = COMPILED.run({"A": {"model": with_local_parameter(), "extend": "R.k = 2 * kb", "set": {"R.k": 4}}})
    assert result.to_roadrunner(0)["R_k"] == 4


@pytest.mark.parametrize("text", ["k = 2", "k = 1; at time > 0.5: k = 2"])
def test_an_edit_cannot_give_a_value_that_a_local_parameter_hides(text):
    with pytest.raises(ModelError, match=r"Give the value to 'R\.k'"):
        final(COMPILED, "X", model=with_local_parameter(), extend=text)
