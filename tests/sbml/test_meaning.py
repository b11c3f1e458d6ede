"""Equations mean what SBML says."""

import math

import libsbml
import pytest
from pytest import approx

from sbmlabm.errors import ModelError
from sbmlabm.expressions.tree import TIME, ZERO, num, substitute, sym, walk
from sbmlabm.sbml import read_equations, stored_value
from sbmlabm.sbml.equations import event_value

CELL = """
compartment V = 2
species A in V, $E in V
substanceOnly species M in V
make: 2 A + E -> 3 M; V * k * A * E
A = 5; E = 3; M = 4; k = 0.1
twice := 2 * A
"""


def start(equations, **given):
    given = {name.replace("__", "."): num(value) for name, value in given.items()}
    return {name: value.value for name, value in equations.initial(given).items()}


def draws(*formulas):
    return [x for x in walk(*formulas) if x.op == "draw"]


def test_species_are_stored_as_amounts_and_read_as_the_model_reads_them(evaluate):
    cell = read_equations(antimony=CELL)
    assert start(cell) == {"V": 2, "A": 10, "E": 6, "M": 4, "k": 0.1}
    names = ["A", "A.amount", "A.concentration", "M", "M.concentration", "twice", "make"]
    assert [evaluate(cell, name) for name in names] == approx([5, 10, 5, 4, 2, 10, 3])
    assert cell.reactions["make"].changes == {"A": num(-2), "M": num(3)}


def test_given_values_come_before_initial_assignments():
    cell = read_equations(antimony=CELL + "M = 100 * k + A")
    assert start(cell, k=1)["M"] == 105
    assert start(cell, k=1, M=7)["M"] == 7
    assert start(cell, V=10)["A"] == 50
    assert start(cell, V=10, A__amount=20, M__concentration=3) == {"V": 10, "A": 20, "E": 30, "M": 30, "k": 0.1}


def test_initial_assignments_read_time_rules_and_concentrations(document):
    edited = document("compartment V; species S in V; S = 3; V = 1 + 1; y := 2 * V; x = y + time")
    edited.getModel().getInitialAssignment("V").setMath(libsbml.parseL3Formula("S"))
    state = read_equations(edited).initial({})
    assert state["S"] is num(9)
    assert state["x"] is 6 + TIME


def test_a_species_with_a_rate_rule_stores_what_the_rule_moves():
    equations = read_equations(antimony="compartment V = 2; species S in V; S = 3; S' = 1")
    assert equations.variables["S"].stores_concentration
    assert start(equations)["S"] == 3
    assert equations.readings["S.amount"] is sym("S") * sym("V")


def test_rate_of_a_concentration_includes_dilution(document, evaluate):
    edited = document(CELL + "V' = 0.5; slope := rateOf(A); both := A")
    edited.getModel().getRuleByVariable("both").setMath(libsbml.parseL3Formula("rateOf(twice)"))
    equations = read_equations(edited)
    assert evaluate(equations, "slope") == approx(-2 * 3 / 2 - 5 * 0.5 / 2)
    assert evaluate(equations, "both") == approx(2 * evaluate(equations, "slope"))


def test_conversion_factors_and_named_stoichiometry(document, evaluate):
    edited = document(CELL + "general = 10; own = 7")
    model = edited.getModel()
    model.setConversionFactor("general")
    model.getSpecies("M").setConversionFactor("own")
    model.getReaction(0).getProduct(0).setId("yield")
    equations = read_equations(edited)
    changes = equations.reactions["make"].changes
    assert (evaluate(equations, changes["A"]), evaluate(equations, changes["M"], **{"yield": 2})) == (-20, 14)
    assert start(equations)["yield"] == 3


def test_stoichiometry_math(document):
    edited = document(CELL, (2, 4))
    edited.getModel().getReaction(0).getProduct(0).createStoichiometryMath().setMath(libsbml.parseL3Formula("2 * k"))
    assert read_equations(edited).reactions["make"].changes["M"] is 2 * sym("k")
    assert read_equations(edited, extend="z = 1").reactions["make"].changes["M"] is 2 * sym("k")


def test_level_1(evaluate):
    equations = read_equations("""<sbml xmlns="http://www.sbml.org/sbml/level1" level="1" version="2"><model name="m">
    <listOfCompartments><compartment name="c"/></listOfCompartments>
    <listOfSpecies><species name="S" compartment="c" initialAmount="8"/></listOfSpecies>
    <listOfParameters><parameter name="p" value="0"/></listOfParameters>
    <listOfRules><parameterRule name="p" type="rate" formula="log(S)"/></listOfRules>
    <listOfReactions><reaction name="R"><listOfReactants><speciesReference species="S" stoichiometry="3"
    denominator="2"/></listOfReactants><kineticLaw formula="k * pow(S, 2)"><listOfParameters>
    <parameter name="k" value="0.5"/></listOfParameters></kineticLaw></reaction></listOfReactions></model></sbml>""")
    assert evaluate(equations, "R") == 32
    assert evaluate(equations, equations.rate_rules["p"]) == approx(math.log(8))
    assert equations.reactions["R"].changes == {"S": num(-1.5)}


def with_local_k(document, text=CELL):
    edited = document(text)
    local = edited.getModel().getReaction(0).getKineticLaw().createLocalParameter()
    local.setId("k")
    local.setValue(1)
    return edited


def test_a_local_parameter_shadows_and_can_be_set(document, evaluate):
    equations = read_equations(with_local_k(document))
    assert evaluate(equations, "make") == 30
    assert start(equations, make_k=4)["make.k"] == start(equations, make__k=4)["make.k"] == 4
    assert "make_k" not in read_equations(with_local_k(document, CELL + "make_k = 1")).aliases


def test_extend_reaches_a_local_parameter(document, evaluate):
    for name in ("make.k", "make_k"):
        assert evaluate(read_equations(with_local_k(document), extend=f"{name} := time"), "make", time=2) == 60


def test_a_compartment_without_dimensions_holds_amounts(document):
    edited = document("compartment V; species S in V; S = 1")
    edited.getModel().getCompartment(0).setSpatialDimensions(0)
    assert read_equations(edited).readings["S"] is sym("S")


def test_event_updates(evaluate):
    text = CELL + "species C in V; C = 1; C' = 0; e: at 3 after time > 1, priority = k, t0 = false: A = 7, V = 8"
    equations = read_equations(antimony=text)
    event = equations.events["e"]
    values = {event_value(index).value: value for index, value in enumerate(event.values)}
    after = {name: evaluate(equations, substitute(x, values)) for name, x in event.updates.items()}
    assert after == {"A": 14, "V": 8, "C": 0.25}
    assert (event.delay, event.priority, event.initial_value, event.persistent) == (num(3), sym("k"), False, True)


def test_missing_math_has_no_effect(document):
    edited = document(CELL + "e: at time > 1: k = 2")
    model = edited.getModel()
    for element in (model.getReaction(0).getKineticLaw(), model.getEvent(0).getTrigger()):
        element.setMath(None)
    model.getEvent(0).getEventAssignment(0).setMath(None)
    equations = read_equations(edited)
    assert (equations.readings["make"], equations.events["e"].trigger) == (ZERO, ZERO)
    assert equations.events["e"].updates == {}


def test_stored_value():
    cell, state = read_equations(antimony=CELL), {"V": num(4)}
    assert stored_value(cell, "A", num(3), state) == ("A", num(12))
    assert stored_value(cell, "A.amount", num(3), state) == ("A", num(3))
    assert stored_value(cell, "M.concentration", num(3), state) == ("M", num(12))
    assert stored_value(cell, "k", num(3), state) == ("k", num(3))
    for name, words in {"twice": "rule", "make": "reaction", "twise": "'twice'"}.items():
        with pytest.raises(ModelError, match=words):
            stored_value(cell, name, num(3), state)


def test_a_draw_at_the_start_is_made_once_for_each_agent():
    equations = read_equations(antimony="x = normal(0, 1); y = x + 1")
    first, second = equations.initial({}), equations.initial({})
    assert len(draws(*first.values())) == 1
    assert len(draws(*first.values(), *second.values())) == 2


def test_each_call_of_a_function_draws_anew_but_an_argument_is_drawn_once():
    text = "function noisy(x) x * x + normal(0, 1) end; a = noisy(1) - noisy(1); b = noisy(uniform(0, 1))"
    state = read_equations(antimony=text).initial({})
    assert len(draws(state["a"])) == len(draws(state["b"])) == 2


@pytest.mark.parametrize(
    ("element", "address", "expected"),
    [
        ("distribution", "http://www.uncertml.org/distributions/poisson", lambda x: x.value[0] == "poisson"),
        ("distribution", "http://en.wikipedia.org/wiki/Poisson_distribution", lambda x: x.value[0] == "poisson"),
        ("symbols", "http://en.wikipedia.org/wiki/Derivative", lambda x: x is num(7)),
    ],
)
def test_annotated_function(document, element, address, expected):
    edited = document("function f(a) a end; y' = 7; y = 2; x = f(y)")
    annotation = f'<{element} xmlns="http://sbml.org/annotations/{element}" definition="{address}"/>'
    edited.getModel().getFunctionDefinition(0).appendAnnotation(annotation)
    assert expected(read_equations(edited).initial({})["x"])


def test_a_delay_that_changes_nothing(evaluate):
    equations = read_equations(antimony="x' = 1; x = 2; k = 5; y := delay(x, 0) + delay(5, 3)")
    assert evaluate(equations, "y") == 7


def test_a_long_chain_of_rules(document, evaluate):
    edited = document("x0 = 0")
    for index in range(1100, 0, -1):
        parameter, rule = edited.getModel().createParameter(), edited.getModel().createAssignmentRule()
        parameter.setId(f"x{index}")
        parameter.setConstant(False)
        rule.setVariable(f"x{index}")
        rule.setMath(libsbml.parseL3Formula(f"x{index - 1} + 1"))
    assert evaluate(read_equations(edited), "x1100") == 1100


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("0 = k * x + x - 8", {"x": 2}),
        ("0 = x + y - 10; 0 = x - y - k + 1", {"x": 6, "y": 4}),
        ("0 = x + y - 10; 0 = x - k", {"x": 3, "y": 7}),
        ("0 = exp(2 * x + 1) - k", {"x": (math.log(3) - 1) / 2}),
        ("0 = x / (k + x) - 0.25", {"x": 1}),
        ("0 = (x + k)^3 + 8", {"x": -5}),
        ("species x; 0 = x^2 - 3 * k", {"x": 3}),
        ("y := 2 * x; 0 = x + y - k", {"x": 1, "y": 2}),
    ],
)
def test_algebraic_rules(evaluate, rules, expected):
    equations = read_equations(antimony=f"const k = 3; {rules}")
    assert {name: evaluate(equations, name) for name in expected} == approx(expected)
    assert not expected.keys() & equations.variables.keys()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x = 1; x' = -delay(x, -2)", "rule for 'x'.*delay.*negative"),
        ("J: -> S; normal(1, 1)", "reaction 'J'.*draw"),
        ("x = 0; e: at uniform(0, 1) > 0.5: x = 1", "event 'e'.*draw"),
        ("x = 1; x' = k", "value for 'k'"),
        ("x = 2 * k", "value for 'k'"),
        ("J: A -> B;", "'J'.*kinetic law"),
        ("J: A -> B; 1; A' = 1", "'A'.*rule.*'J'"),
        ("0 = x + y - 1", "'x' or 'y'"),
        ("0 = x + y - 1; 0 = 2 * x + 2 * y", "contradicts"),
        ("x' = 1; x = 0; 0 = x - 1", "not valid SBML.*overdetermined"),
    ],
)
def test_refusals(text, words):
    with pytest.raises(ModelError, match=words):
        read_equations(antimony=text).initial({})


def test_a_reaction_stays_fast_in_an_edited_model(document):
    edited = document(CELL, (2, 4))
    edited.getModel().getReaction(0).setFast(True)
    for extend in (None, "z = 1"):
        assert read_equations(edited, extend=extend).reactions["make"].fast
    assert not read_equations(edited, remove=["make"]).reactions


def test_an_algebraic_rule_needs_a_variable_of_its_own():
    with pytest.raises(ModelError, match="determined by something else"):
        read_equations(antimony="x' = 1; x = 0", extend="0 = x - 1")


def test_circular_rules_are_refused(document):
    edited = document("x := y; y := 1")
    edited.getModel().getRuleByVariable("y").setMath(libsbml.parseL3Formula("2 * x"))
    with pytest.raises(ModelError, match="circle"):
        read_equations(edited)


def test_missing_values(document):
    assert start(read_equations(antimony="x = 1; x' = k"), k=2) == {"x": 1, "k": 2}
    edited = document(CELL)
    edited.getModel().getCompartment(0).unsetSize()
    edited.getModel().getSpecies("A").unsetInitialConcentration()
    with pytest.warns(UserWarning, match="A = 0, V = 1"):
        assert start(read_equations(edited))["E"] == 3


@pytest.mark.parametrize(
    ("count", "body", "words"),
    [(1, "f1(x)", "calls itself"), (150, "f{0}(x)", "50 levels of functions"), (30, "f{0}(f{0}(x))", "terms")],
)
def test_runaway_functions_are_refused(document, count, body, words):
    edited = document("function f0(x) sin(x) end; y := time")
    for index in range(1, count + 1):
        function = edited.getModel().createFunctionDefinition()
        function.setId(f"f{index}")
        function.setMath(libsbml.parseL3Formula(f"lambda(x, {body.format(index - 1)})"))
    edited.getModel().getRule(0).setMath(libsbml.parseL3Formula(f"f{count}(time)"))
    with pytest.raises(ModelError, match=words):
        read_equations(edited)
