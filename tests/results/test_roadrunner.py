"""An agent that is taken out and run on must go where the simulation takes it."""

import subprocess
import sys
from importlib.util import find_spec

import libsbml
import pytest

import sbmlabm
from sbmlabm.sbml import read_equations

GROWING = """
    parameters: {supply: 1}
    agents:
      Cell:
        antimony: |
          compartment V = 2
          species X in V
          make: -> X; k * (1 + sin(time))
          decay: X -> ; d * X * V
          V' = g * V
          X = 3; k = 1; g = 0.1; h = 1; d = h / 2; early = 0; late = 0
          at time > 1: early = early + 1
          at X > 0, t0=false: early = early + 10
          at time > 3: late = late + 1
        set: {k: 2 * supply, g: "uniform(0.1, 0.3)"}
    initial: [{type: Cell, count: 2}]
    record: {every: 0.5, trajectories: {Cell: [X, V, g, early, late]}}
    sweep: {supply: [1, 3]}
"""


@pytest.fixture(scope="module")
def longer(simulate):
    return simulate(GROWING, until=4, parameters={"Cell.h": 0.5})


def assert_goes_on(instance, longer):
    assert (instance["time"], instance["k"], instance["d"]) == (2, 6, 0.25)
    instance.simulate(instance["time"], 4, 11)
    expected = longer.final["Cell"].query("run == 1 and agent == 1")[["X", "V", "early", "late"]]
    assert [instance[name] for name in ("[X]", "V", "early", "late")] == pytest.approx(expected.iloc[0].tolist(), 1e-4)


def test_from_the_final_state(simulate, longer):
    assert_goes_on(simulate(GROWING, until=2, parameters={"Cell.h": 0.5}).to_roadrunner(1, run=1), longer)


def test_from_a_trajectory(longer):
    assert_goes_on(longer.to_roadrunner(1, 2, run=1), longer)
    with pytest.warns(UserWarning, match="interpolated"):
        longer.to_roadrunner(1, 2.01, run=1)


def test_an_agent_that_has_ended(sizer, simulate):
    instance = sizer.to_roadrunner(0)
    assert (instance["s"], instance["time"]) == pytest.approx((2, sizer.agents["ended"][0]))
    with pytest.raises(sbmlabm.Error, match=r"trajectories: \{Cell: \[s\]\}"):
        simulate("sizer", record={"trajectories": {}, "states": {}}).to_roadrunner(0)


@pytest.mark.parametrize("boundary", ["species $B", "const species B", "substanceOnly species $B"])
def test_a_boundary_species_keeps_its_concentration_in_extended_growth(simulate, boundary):
    model = f"""
        agents:
          Cell:
            antimony: "compartment V = 2; species X in V; {boundary} in V; X -> ; k * X * B; X = 3; B = 4; k = 1"
            extend: "V' = V"
        initial: [{{type: Cell, set: {{k: 0.05}}}}]
    """
    instance = simulate(model, until=1).to_roadrunner(0)
    instance.simulate(1, 2, 5)
    assert instance["[X]"] == pytest.approx(simulate(model, until=2).final["Cell"]["X"].item(), rel=1e-4)


@pytest.mark.parametrize("dilution", ["added", "included"])
@pytest.mark.parametrize("species", ["species $B", "substanceOnly species $B", "species B"])
def test_a_growing_cell_goes_on_as_it_would_have(dilution, species):
    text = f"compartment V = 2; species X in V = 3; {species} in V = 4; X -> ; X * B / 20"
    text += "; B' = X; at time > 1.5: B = B / 2" * ("$" not in species)
    cell = {"antimony": text, "growth": {"rate": "1 / (1 + B)", "dilution": dilution}}
    model = sbmlabm.Model(agents={"Cell": cell}, initial=[{"type": "Cell"}])
    instance = model.simulate(until=1).to_roadrunner(0)
    instance.simulate(1, 2, 5)
    later = model.simulate(until=2).final["Cell"]
    assert [instance["[X]"], instance["size"]] == pytest.approx(later[["X", "size"]].iloc[0].tolist(), rel=1e-4)


def test_values_that_rules_determine_follow_from_the_rest(simulate):
    model = """
        agents: {Cell: {antimony: "s' = s; s = 1; area := s^2"}}
        initial: [{type: Cell}]
        record: {trajectories: {Cell: [s]}}
    """
    result = simulate(model, until=1)
    assert result.to_roadrunner(0, 0.5)["area"] == pytest.approx(2.718282)
    assert simulate(model, initial=[{"type": "Cell", "table": result.final["Cell"]}], until=1).final["Cell"][
        "area"
    ].item() == pytest.approx(54.59815)


def test_a_type_without_a_model(budding):
    with pytest.raises(sbmlabm.Error, match="'Env', which has no SBML model"):
        budding.to_roadrunner(1)


def test_a_shared_species_reads_as_the_medium(simulate):
    result = simulate("""
        agents:
          Cell:
            antimony: "compartment out = 1; species Xe in out; intake: Xe -> X; 0.4 * Xe; X = 0; Xe = 0"
            shares: {Xe: Medium.A}
          Medium: {antimony: "compartment flask = 4; species A in flask; A = 5"}
        initial: [{type: Cell}, {type: Medium}]
        run: {until: 1}
    """)
    assert result.to_roadrunner(0)["intake"] == pytest.approx(0.4 * result.final["Medium"]["A"].item())


@pytest.mark.extras
@pytest.mark.skipif(not find_spec("tellurium"), reason="needs the tellurium extra")
def test_from_tellurium_and_back():
    """In its own process, since importing tellurium patches roadrunner and libsbml."""
    code = """
import math, sbmlabm, tellurium
cell = tellurium.loada("decay: X -> ; k * X; X = 1; k = 1")
cell.X, cell.k = 10, 2
model = sbmlabm.Model(agents={"Cell": {"model": cell}}, initial=[{"type": "Cell"}])
back = model.simulate(until=1, progress=False).to_roadrunner(0)
assert math.isclose(back.X, 10 * math.exp(-2), rel_tol=1e-4) and "decay" in back.getAntimony()
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_inputs_and_ids_that_are_named_as_columns(simulate):
    model = """
        parameters: {dose: 3}
        agents:
          Cell:
            antimony: "X' = steady + pulse + run; X = 0; steady = 0; pulse = 0; run = 1"
            inputs: {steady: 2 * dose, pulse: dose * (time > 1)}
        initial: [{type: Cell, set: {run: 7}}]
        record: {times: [0.5], states: {Cell: [X, pulse, (run)]}}
    """
    result = simulate(model, until=2)
    for time, pulse in ((None, 3), (0.5, 0)):
        assert [result.to_roadrunner(0, time)[name] for name in ("steady", "pulse", "run")] == [6, pulse, 7]


def test_a_shared_species_has_the_level_at_the_agents_site(simulate):
    model = """
        space: {sites: 3}
        agents:
          Cell: {antimony: "species A = 0; X' = A; X = 0", shares: {A: Medium.A}}
          Medium: {antimony: species A = 1}
        initial:
          - {type: Cell, sites: [2]}
          - {type: Medium, sites: [0, 1]}
          - {type: Medium, sites: [2], set: {A: 30}}
        record: {every: 0.5, states: {Cell: [X], Medium: [A]}}
    """
    result = simulate(model, until=1)
    assert [result.to_roadrunner(0, time)["[A]"] for time in (None, 0.5)] == [30, 30]


def test_what_roadrunner_cannot_run_is_refused(simulate):
    delayed = simulate("""{agents: {Cell: {antimony: "X' = -delay(X, 1); X = 1"}}, initial: {type: Cell}}""", until=1)
    with pytest.raises(sbmlabm.Error, match="delay"):
        delayed.to_roadrunner(0)
    document = libsbml.readSBMLFromString(read_equations(antimony="bind: A -> B; A - B; A = 1; B = 0").sbml)
    document.setLevelAndVersion(3, 1, False)
    document.getModel().getReaction("bind").setFast(True)
    fast = sbmlabm.Model(agents={"Cell": {"model": document, "extend": "k = 1"}}, initial={"type": "Cell"})
    with pytest.raises(sbmlabm.Error, match="fast reaction 'bind'"):
        fast.simulate(until=1).to_roadrunner(0)
