"""A swept or overridden value takes effect, or is refused."""

from math import exp

import libsbml
import pandas as pd
import pytest

import sbmlabm
from sbmlabm.sbml import read_equations

CELL = {"antimony": "x' = v; x = 0; v = 2 * a; a = 1; unused = 0; species S = 0"}
CHANGE = {"rule": "Old -> Cell", "at": [0]}


@pytest.mark.parametrize(
    ("names", "cell", "initial", "do"),
    [
        (["Cell.v"], {}, [{"set": {"v": 2}}], None),
        (["Cell.v"], {}, [{"table": pd.DataFrame({"v": [2]})}, {"set": {"v": 1}}, {"count": 0}], None),
        (["Cell.a"], {"set": {"v": 2}}, [{}], None),
        (["Cell.a"], {}, [{"set": {"v": 2}}], None),
        (["p"], {"set": {"a": "p"}}, [{"set": {"a": 2}}], None),
        (["p"], {"traits": {"t": "p"}, "set": {"t": 1}}, [{}], None),
        (["p", "Cell.a"], {"set": {"a": "p"}}, [{}], None),
        (["Cell.v"], {}, [], "Cell = new(v=1)"),
        (["Cell.x"], {}, [], "Cell = copy(Old)"),
    ],
)
def test_a_value_that_is_shadowed_is_refused(compiled, names, cell, initial, do):
    agents, rules = {"Cell": CELL | cell, "Old": CELL}, {"change": CHANGE | {"do": do}} if do else {}
    initial = [{"type": "Old"}, *({"type": "Cell"} | entry for entry in initial)]
    for option in ({"sweep": {name: [5, 6] for name in names}}, {"parameters": dict.fromkeys(names, 5)}):
        model = sbmlabm.Model(parameters={"p": 1}, agents=agents, interactions=rules, initial=initial)
        with pytest.raises(sbmlabm.ModelError, match=f"'{names[0]}'.* no effect"):
            compiled.simulate(model, until=1, **option)


@pytest.mark.parametrize(
    ("name", "initial", "rule", "wanted"),
    [
        ("Cell.a", [{}], None, [10]),
        ("Cell.unused", [{}], None, [2]),
        ("Cell.v", [{"set": {"v": 3}}, {}], None, [3, 5]),
        ("Cell.v", [{"set": {"v": 3}}], {"rule": "-> Cell", "at": [0]}, [3, 5]),
        ("Cell.a", [{"set": {"v": 3}}], {"rule": "Cell -> Cell", "at": [0], "do": "Cell.x = Cell.a"}, [8]),
    ],
)
def test_a_value_that_reaches_some_agent_is_not(compiled, name, initial, rule, wanted):
    initial = [{"type": "Cell"} | entry for entry in initial]
    result = compiled.run({"Cell": CELL}, rule and {"rule": rule}, initial, sweep={name: [5]})
    assert result.final["Cell"]["x"].tolist() == pytest.approx(wanted)


@pytest.mark.filterwarnings("error")
def test_a_value_that_the_model_lacks_can_be_given(engine):
    cell = {"antimony": "species X; X => ; k * v * X; v = 2 * a", "set": {"k": 1, "X": 3}}
    result = engine.run({"Cell": cell}, sweep={"Cell.a": [0.5, 1]})
    assert result.final["Cell"]["X"].tolist() == pytest.approx([3 * exp(-1), 3 * exp(-2)], 1e-5)


@pytest.mark.parametrize("keys", [{"set": {"k": 3}}, {"vary": {"k": 3}}, {"inputs": {"k": "time"}}, {}])
def test_a_parameter_that_a_local_one_hides_is_refused(compiled, keys):
    document = libsbml.readSBMLFromString(read_equations(antimony="make: => X; k; X = 0; k = 1").sbml)
    local = document.getModel().getReaction("make").getKineticLaw().createLocalParameter()
    local.setId("k")
    local.setValue(2)
    with pytest.raises(sbmlabm.ModelError, match=r"no effect.*'make\.k'"):
        compiled.run({"A": {"model": document, **keys}}, sweep={} if keys else {"A.k": [3]})


@pytest.mark.parametrize(
    ("text", "words"), [("x' = dose; dose = 0", "inputs: {dose: dose"), ("x' = dose(time)", "`inputs`")]
)
def test_a_curve_reaches_a_model_only_as_an_input(text, words):
    with pytest.raises(sbmlabm.ModelError, match=words):
        sbmlabm.Model(agents={"A": {"antimony": f"{text}; x = 0"}}, curves={"dose": {"points": [[0, 1]]}}).check()
