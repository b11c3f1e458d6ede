"""`cell.roadrunner` in Python kernels."""

import numpy as np
import pytest
import roadrunner
from functions.building import both_engines, model, run

import sbmlabm

DECAY = {"antimony": "decay: X => ; k * X; X = 10; k = 0", "set": {"k": "uniform(0.1, 1)"}, "traits": {"seen": 0}}
MAKING = {"antimony": "=> X; v; X => ; k * X; X = 0; v = 2 * a; a = 3; k = 1", "traits": {"seen": 0}}


def final(cell, kernel, count=3, rule="Cell -> Cell", **options):
    return run(model(cell, {"rule": rule, "at": [1], "do": kernel}, count), **options).final["Cell"]


@both_engines
def test_it_is_in_the_agents_state_and_what_is_set_stays(engine):
    def dose(Cell):
        assert isinstance(Cell.roadrunner, roadrunner.RoadRunner)
        assert Cell.roadrunner["time"] == 1
        Cell.seen = Cell.roadrunner["decay"]
        Cell.roadrunner.k = 2 * Cell.roadrunner["k"]

    cells = final(DECAY, dose, until=2, engine=engine)
    k = cells["k"] / 2
    assert np.allclose(cells["seen"], 10 * k * np.exp(-k), rtol=1e-5)
    assert np.allclose(cells["X"], 10 * np.exp(-3 * k), rtol=1e-5)


def test_the_agent_and_its_instance_are_one():
    def kernel(Cell):
        instance = Cell.roadrunner
        Cell.X = 4
        assert instance["X"] == 4
        instance["X"] = 5
        assert Cell.X == 5
        instance["a"] = 10
        assert Cell.roadrunner["v"] == 20
        Cell.X = 6

    assert final(MAKING, kernel)["X"].tolist() == [6] * 3


def test_a_steady_state_moves_the_agent_unless_it_is_put_back():
    def settle(Cell):
        Cell.roadrunner.steadyState()

    def ask(Cell):
        before = Cell.X
        Cell.seen = Cell.roadrunner.getSteadyStateValues()[0]
        Cell.X = before

    assert np.allclose(final(MAKING, settle)["X"], 6)
    assert np.allclose(final(MAKING, ask)[["seen", "X"]], [6, 6 * (1 - np.exp(-1))])


def test_no_agent_sees_what_another_did_to_its_instance():
    def meddle(Cell):
        instance = Cell.roadrunner
        assert (instance.integrator.getName(), instance.selections) == ("cvode", ["time", "[X]"])
        assert not instance.conservedMoietyAnalysis
        instance.conservedMoietyAnalysis = True
        instance.selections = ["k"]
        instance.setIntegrator("rk4")
        Cell.seen = 1

    assert final(MAKING, meddle)["seen"].sum() == 3


def test_its_draws_follow_from_the_seed():
    def foresee(Cell):
        Cell.roadrunner.setIntegrator("gillespie")
        Cell.roadrunner.simulate(1, 500, 2)

    cell = {"antimony": "=> X; 5; X = 0", "mode": "gillespie"}
    counts = final(cell, foresee, 5)["X"].tolist()
    assert counts == final(cell, foresee, 5)["X"].tolist()
    assert len(set(counts)) > 3


def test_units_local_parameters_and_newborns():
    sbml = sbmlabm.sbml.read_equations(antimony="compartment c = 2; species X in c; J: X => ; 1e-9 * X; X = 3").sbml
    local = '<listOfLocalParameters><localParameter id="q" value="7"/></listOfLocalParameters></kineticLaw>'
    cell = {"model": sbml.replace("</kineticLaw>", local), "mode": "gillespie", "system_size": 10}

    def divide(m, a):
        assert [m.roadrunner[key] for key in ("X", "[X]", "J_q")] == [6, 3, 7]
        sbmlabm.copy(m, into=a)
        a.roadrunner["c"] = 4
        a.roadrunner["[X]"] += 1
        a.roadrunner["J_q"] = 8

    cells = final(cell, divide, 1, "Cell(m) -> Cell(a)")
    assert cells[["X", "c", "J.q"]].to_numpy().tolist() == [[2.5, 4, 8]]


def test_two_agents_of_a_type_have_an_instance_each():
    def swap(a, b):
        first, second = a.roadrunner, b.roadrunner
        first["k"], second["k"] = second["k"] + 1, first["k"] + 1

    built = model(DECAY, {"rule": "Cell(a) + Cell(b) -> a + b", "at": [1], "do": swap}, 2)
    before = run(built, until=0.5).final["Cell"]["k"]
    assert np.allclose(sorted(run(built).final["Cell"]["k"] % 1), sorted(before))


def test_a_shared_species_has_the_mediums_level():
    def look(Cell):
        Cell.seen = Cell.roadrunner["[S]"]

    cell = {"antimony": "compartment c = 2; species S in c = 0", "shares": {"S": "Flask.A"}, "traits": {"seen": 0}}
    initial = [{"type": "Cell"}, {"type": "Flask"}]
    flask = {"Flask": {"antimony": "compartment f = 5; species A in f = 3"}}
    built = model(cell, {"rule": "Cell -> Cell", "at": [1], "do": look}, others=flask, initial=initial)
    assert run(built).final["Cell"]["seen"].item() == pytest.approx(3)


@pytest.mark.parametrize(
    ("cell", "rule", "kernel", "message"),
    [
        (DECAY, "Cell -> Cell", lambda Cell: Cell.roadrunner.removeReaction("decay"), "but not its model"),
        (DECAY, "Cell -> Cell", lambda Cell: Cell.roadrunner.setValue("init(X)", 1), "but not its model"),
        (DECAY, "Cell ->", lambda Cell: Cell.roadrunner.setValue("X", 1), "can only be read"),
        (DECAY | {"mode": "gillespie"}, "Cell -> Cell", lambda Cell: Cell.roadrunner.setValue("X", 0.5), "whole"),
        ({"traits": {"n": 0}}, "Cell -> Cell", lambda Cell: Cell.roadrunner, "needs a model"),
        (DECAY, "Cell -> Cell", lambda Cell: setattr(Cell, "roadrunner", 1), "has no 'roadrunner'"),
    ],
)
def test_what_cannot_take_effect_is_refused(cell, rule, kernel, message):
    with pytest.raises(sbmlabm.Error, match=message):
        final(cell, kernel, rule=rule)


def test_it_is_valid_only_during_the_call():
    kept = []
    final(DECAY, lambda Cell: kept.append(Cell.roadrunner))
    with pytest.raises(sbmlabm.ModelError, match="after the function has returned"):
        kept[0]["k"] = 1


def test_a_rate_has_none():
    with pytest.raises(sbmlabm.ModelError, match="only in `do`"):
        run(model(DECAY, {"rule": "Cell ->", "rate": lambda Cell: Cell.roadrunner["k"]}))


def test_an_id_of_that_name_keeps_its_meaning():
    def kernel(Cell):
        Cell.roadrunner += 1

    assert final({"antimony": "roadrunner = 1"}, kernel)["roadrunner"].tolist() == [2] * 3


def test_the_instance_follows_a_constant_at_once():
    def kernel(Cell):
        instance = Cell.roadrunner
        instance["a"] = 10
        instance.steadyState()

    assert np.allclose(final(MAKING, kernel)["X"], 20)


def test_the_instance_keeps_a_fixed_concentration_in_a_resized_cell():
    def kernel(Cell):
        instance = Cell.roadrunner
        instance["size"] = 4
        Cell.seen = instance["[B]"]

    cell = {"antimony": "species $B = 2", "growth": {"rate": 0, "dilution": "added"}, "traits": {"seen": 0}}
    assert np.allclose(final(cell, kernel)["seen"], 2)
