"""`extend` and `remove`."""

import pytest

from sbmlabm.errors import ModelError
from sbmlabm.expressions.tree import TIME, ZERO, num, sym
from sbmlabm.sbml import read_equations

CELL = """
function double(x) 2 * x end
compartment cell = 2
species A in cell, $E in cell
decay: A -> ; cell * k * A * E
-> A; 1
reset: at A > 9: A = 0
A = 5; E = 3; k = 0.1
flux := decay
"""


def test_growth_keeps_the_concentration_of_boundary_species(evaluate):
    grown = read_equations(antimony=CELL, extend="cell' = 0.1 * cell")
    assert not grown.variables["cell"].constant
    assert [evaluate(grown, name, cell=4) for name in ("E", "E.amount", "A")] == [3, 12, 2.5]
    assert evaluate(read_equations(antimony=CELL + "cell' = 1"), "E", cell=4) == 1.5


def test_growth_through_a_rule_of_the_model():
    grown = read_equations(antimony=CELL + "cell := r^3; r = 1", extend="r' = 1")
    assert grown.variables["E"].stores_concentration


@pytest.mark.parametrize("level", [None, (2, 4)])
def test_the_sbml_gives_the_same_equations(document, level):
    first = read_equations(document(CELL, level), extend="cell' = 1; at time > 1: k = 2", remove=["decay"])
    again = read_equations(first.sbml + "\n")
    assert again is not first
    for field in ("variables", "readings", "rate_rules", "reactions", "events"):
        assert list(getattr(again, field).items()) == list(getattr(first, field).items())
    assert again.initial({}) == first.initial({})


def test_additions_read_the_model(evaluate):
    extended = read_equations(antimony=CELL, extend="A -> B; double(A) + decay; k := time; A = 1")
    assert extended.readings["k"] is TIME
    assert len(extended.reactions) == 3
    assert evaluate(extended, list(extended.reactions.values())[-1].rate, time=1) == 2 + 6
    assert extended.initial({})["B"] is ZERO


def test_an_extension_may_draw(document):
    extended = read_equations(document(CELL, (2, 4)), extend="kick: at time > 1: k = normal(0, 1)")
    assert extended.events["kick"].values[0].random
    assert not extended.variables["k"].constant


@pytest.mark.parametrize("name", ["compartment", "gamma", "time", "at", "pi"])
def test_ids_that_antimony_reserves(name):
    sbml = read_equations(antimony=CELL.replace("cell", "PLACE")).sbml.replace("PLACE", name)
    extended = read_equations(sbml, extend=f"{name}' = 2 * {name}\ncompartment other = 1\nat A > 1: k = 1")
    assert extended.rate_rules == {name: 2 * sym(name)}


def test_a_removed_reaction_reads_as_zero():
    reduced = read_equations(antimony=CELL, remove=["decay", "reset"])
    assert (list(reduced.reactions), reduced.events) == (["_J0"], {})
    assert reduced.readings["flux"] is reduced.readings["decay"] is ZERO


def test_a_removed_reaction_can_be_replaced():
    assert read_equations(antimony=CELL, remove=["decay"], extend="decay: A -> ; 7").readings["flux"] is num(7)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"remove": ["decoy"]}, "'decoy'.*'decay'"),
        ({"extend": "decay: A -> ; 1"}, "'decay'.*remove"),
        ({"extend": "k -> A; 1"}, "'k' is a parameter"),
        ({"extend": "flux = 3"}, "'flux' is determined by a rule"),
        ({"extend": "k is flux"}, "cannot replace the model's 'k'"),
        ({"extend": "substanceOnly species A"}, "'A' as a concentration"),
        ({"extend": "A = 1\nk = 2 *\nE = 1"}, r"extend.*line 2 \('k = 2 \*'\)"),
    ],
)
def test_refusals(changes, words):
    with pytest.raises(ModelError, match=words):
        read_equations(antimony=CELL, **changes)


@pytest.mark.parametrize("name", ["V", "N"])
def test_a_value_for_what_a_rule_determines_is_refused(name):
    with pytest.raises(ModelError, match=f"'{name}' is determined by a rule"):
        read_equations(antimony="compartment V := 1 + time; substanceOnly species N in V; N := 3", extend=f"{name} = 5")
