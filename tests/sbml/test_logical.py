"""Logical models in SBML `qual` run as jump processes, and flux-balance files are refused."""

from math import exp

import libsbml
import numpy as np
import pytest
from engine.checks import assert_mean, expectation, master_equation
from engine.running import Engine

import sbmlabm

COMPILED = Engine("compiled", 1)
CORE = 'xmlns="http://www.sbml.org/sbml/level3/version1/core" level="3" version="1"'


def species(name, most=1, more='qual:constant="false"'):
    return f'<qual:qualitativeSpecies qual:id="{name}" qual:compartment="cell" qual:maxLevel="{most}" {more}/>'


def transition(output, terms, default=0, inputs="", effect="assignmentLevel"):
    """`terms` has a condition for each level."""
    maths = {level: libsbml.writeMathMLToString(libsbml.parseL3Formula(text)) for level, text in terms.items()}
    listed = "".join(
        f'<qual:functionTerm qual:resultLevel="{level}">{math.partition("?>")[2]}</qual:functionTerm>'
        for level, math in maths.items()
    )
    return (
        f"<qual:transition>{inputs and f'<qual:listOfInputs>{inputs}</qual:listOfInputs>'}<qual:listOfOutputs>"
        f'<qual:output qual:qualitativeSpecies="{output}" qual:transitionEffect="{effect}"/></qual:listOfOutputs>'
        f'<qual:listOfFunctionTerms><qual:defaultTerm qual:resultLevel="{default}"/>{listed}'
        "</qual:listOfFunctionTerms></qual:transition>"
    )


def logical(all_species, *transitions):
    return (
        f'<sbml {CORE} xmlns:qual="http://www.sbml.org/sbml/level3/version1/qual/version1" qual:required="true"><model>'
        f"<qual:listOfQualitativeSpecies>{all_species}</qual:listOfQualitativeSpecies>"
        f"<qual:listOfTransitions>{''.join(transitions)}</qual:listOfTransitions></model></sbml>"
    )


THRESHOLD = (
    '<qual:input qual:id="high" qual:qualitativeSpecies="A" qual:thresholdLevel="2" qual:transitionEffect="none"/>'
)
LOOP = logical(
    species("A", 2)
    + species("B", more='qual:constant="false" qual:initialLevel="1"')
    + species("S", more='qual:constant="true"'),
    transition("A", {2: "B == 0 && S == 1", 1: "B == 0 && S == 0"}),
    transition("B", {1: "A >= high"}, inputs=THRESHOLD),
)
SWITCH = logical(species("A"), transition("A", {}, default=1))


@pytest.mark.parametrize("engine", [COMPILED, Engine("roadrunner", 1)], ids=lambda x: x.name)
@pytest.mark.parametrize("signal", [0, 1])
def test_levels_follow_their_master_equation(engine, signal):
    def moves(state):
        a, b = state
        up, made = np.sign((1 + signal) * (b == 0) - a), int(a >= 2)
        return [((a + up, b), abs(up) * (3 if up > 0 else 1)), ((a, made), (1 if made else 0.5) * (made != b))]

    cell, law = {"model": LOOP, "set": {"S": signal, "A_up": 3, "B_down": 0.5}}, master_equation((0, 1), moves, 3)
    cells = engine.run({"A": cell}, initial={"A": 2000}, until=3).final["A"]
    assert_mean(cells["A"], expectation(law, lambda state: state[0]))
    assert_mean(cells["B"], expectation(law, lambda state: state[1]))


def test_division_copies_levels_and_growth_does_not_hasten_them():
    cell = {"model": SWITCH, "growth": {"rate": 2, "dilution": "included"}}
    division = {"rule": "C(m) -> C(a)", "when": "m.size >= 2", "do": "a, _ = split(m, 0.5)"}
    cells = COMPILED.run({"C": cell}, {"division": division}, {"C": 4000}).final["C"]
    assert (cells["generation"] == 2).all()
    assert_mean(cells["A"], 1 - exp(-1))


def test_neighbours_see_a_level_in_exact_steps():
    model = sbmlabm.Model(
        space={"lattice": "line", "size": [3]},
        agents={"C": {"model": SWITCH}, "B": {}},
        interactions={"both": {"rule": "C -> C + B", "when": "sum(C.A, near=C) >= 2"}},
        initial=[{"type": "C", "sites": "all"}],
        run={"until": 1},
    )
    assert "tissue" not in model.check()
    counts = COMPILED.simulate(model, replicates=2000).counts
    assert_mean(counts.loc[counts["time"] == 1, "B"], (1 - exp(-1)) ** 2)


def test_levels_drive_odes_that_extend_adds_and_last_through_storage(tmp_path):
    cell = {"model": SWITCH, "extend": "=> P; A; P = 0"}
    COMPILED.run({"C": cell}, initial={"C": 2000}, out=tmp_path / "out")
    model = sbmlabm.Model(agents={"C": cell}, initial=[{"type": "C"}], run={"until": 1})
    assert "A: logical levels" in model.check()
    cells = COMPILED.simulate(model, continue_from=tmp_path / "out", until=2).final["C"]
    assert set(cells["A"]) == {0, 1}
    assert_mean(cells["P"], 1 + exp(-2))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"model": logical(species("A"), transition("A", {}, effect="production"))}, "Petri net"),
        ({"model": logical(species("A"), transition("A", {}, default=2))}, "level 2 is not one that 'A' can have"),
        ({"model": logical(species("A"), transition("A", {}), transition("A", {}))}, "sets 'A' too"),
        ({"model": logical(species("A"), transition("B", {}))}, "'B' is not a species"),
        ({"model": logical(species("A"), transition("A", {1: "Z > 0"}))}, "'Z' is not defined"),
        ({"model": logical(species("A") + species("A_up"), transition("A", {}))}, "'A_up' is needed"),
        ({"model": SWITCH, "set": {"A": 2}}, "C.A would be 2, and its logical levels are whole, from 0 to 1"),
        ({"model": LOOP, "set": {"S": 0.5}}, "C.S would be 0.5"),
        ({"model": SWITCH, "system_size": 10}, "no `system_size`"),
        ({"model": SWITCH, "mode": "langevin"}, "always runs as jumps"),
        ({"model": SWITCH, "reactions": {"A_rises": "deterministic"}}, "always a jump"),
    ],
)
def test_what_is_no_logical_jump_process_is_refused(keys, message):
    with pytest.raises(sbmlabm.ModelError, match=message):
        COMPILED.run({"C": keys})


def test_a_pattern_in_vary_leaves_levels_alone():
    record = {"times": [0], "states": {"C": ["B", "S", "B_up"]}}
    result = COMPILED.run({"C": {"model": LOOP, "set": {"S": 1}, "vary": {"*": 3}}}, record=record)
    assert result.states["C"][["B", "S", "B_up"]].iloc[0].tolist() == [1, 1, 3]


FBC = f"""<sbml {CORE} xmlns:fbc="http://www.sbml.org/sbml/level3/version1/fbc/version2" fbc:required="false">
<model fbc:strict="false"><listOfParameters><parameter id="low" value="0" constant="true"/></listOfParameters>
<listOfReactions><reaction id="R" reversible="false" fast="false" fbc:lowerFluxBound="low"/></listOfReactions>
</model></sbml>"""
COBRA = """<sbml xmlns="http://www.sbml.org/sbml/level2" level="2" version="1"><model>
<listOfCompartments><compartment id="c" size="1"/></listOfCompartments>
<listOfSpecies><species id="X" compartment="c" initialAmount="0"/></listOfSpecies>
<listOfReactions><reaction id="R"><listOfProducts><speciesReference species="X"/></listOfProducts><kineticLaw>
<math xmlns="http://www.w3.org/1998/Math/MathML"><ci>FLUX_VALUE</ci></math>
<listOfParameters><parameter id="LOWER_BOUND" value="0"/><parameter id="FLUX_VALUE" value="0"/></listOfParameters>
</kineticLaw></reaction></listOfReactions></model></sbml>"""


@pytest.mark.parametrize("more", [{}, {"extend": "k = 1"}])
@pytest.mark.parametrize("text", [FBC, COBRA], ids=["fbc", "cobra"])
def test_a_flux_balance_model_is_refused_as_one(text, more):
    with pytest.raises(sbmlabm.ModelError, match="flux-balance model"):
        COMPILED.run({"C": {"model": text, **more}})
