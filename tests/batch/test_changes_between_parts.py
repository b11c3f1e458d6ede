"""Continuations that differ from their sources in times, traits, kernels or records, and the tools that span both."""

import numpy as np
import pytest
from typer.testing import CliRunner

import sbmlabm
from sbmlabm.cli.commands import app
from sbmlabm.results import IncompleteWarning

DIVISION = {"rule": "Cell(m) -> Cell(a) + Cell(b)", "when": "m.s >= 2", "do": "a, b = split(m, 0.5, divide=[s])"}
GROWING = {"antimony": "s' = s; s = 1"}
NO_LINEAGE = {"lineage": False}


def model_of(cell, count=1, parameters=None, record=None, **interactions):
    return sbmlabm.Model(
        parameters=parameters or {},
        agents={"Cell": cell},
        interactions=interactions,
        initial=[{"type": "Cell", "count": count}],
        record={"lineage": True, **(record or {})},
        run={"seed": 1},
    )


def run(model, until, source=None, **options):
    return model.simulate(until=until, continue_from=source, workers=1, **options)


def survival(result, **options):
    figure = pytest.importorskip("matplotlib.figure").Figure()
    return result.plot.survival("Cell", ax=figure.add_subplot(), **options).lines[0].get_xydata()


@pytest.fixture(scope="module")
def halving():
    return model_of({}, 16, {"n": 0}, loss={"rule": "Cell ->", "at": {"every": 1}, "pick": "count(Cell) / 2 + 0 * n"})


@pytest.fixture(scope="module")
def ragged(halving):
    """Its runs end at time 1 with 8 cells, and at time 2 with 4."""
    return run(halving, 9, stop_when="count(Cell) <= n", sweep={"n": [8, 4]}, record=NO_LINEAGE)


@pytest.mark.parametrize(
    ("keys", "change"),
    [
        ({"set": {"k": "3 * own"}}, "Cell.own"),
        ({"vary": {"k": "3 * own"}}, "Cell.own"),
        ({"set": {"k": "thrice", "thrice": "3 * own", "own": "p"}}, "p"),
    ],
)
def test_what_is_set_from_a_trait_follows_it(keys, change):
    cell = {"antimony": "y' = v; y = 0; k = 1; v = 2 * k", "traits": {"thrice": 0, "own": 1}, **keys}
    model = model_of(cell, parameters={"p": 1})
    assert run(model, 2, run(model, 1), parameters={change: 2}).final["Cell"]["y"].item() == pytest.approx(6 + 12)


def test_times_that_are_moved_into_the_past_are_refused():
    model = model_of({}, parameters={"onset": 100}, dose={"rule": "Cell ->", "at": ["onset"]})
    source = run(model, 3)
    assert run(model, 6, source, sweep={"onset": [3, 7]}).final["Cell"]["run"].tolist() == [1]
    with pytest.raises(sbmlabm.ModelError, match="would never fire"):
        run(model, 6, source, sweep={"onset": [4, 2]})
    with pytest.raises(sbmlabm.ModelError, match="would never fire"):
        run(model_of({}, dose={"rule": "Cell ->", "at": [2]}), 6, source)


def test_times_that_some_runs_have_passed_are_refused(ragged):
    model = model_of({}, 16, dose={"rule": "Cell ->", "at": [1.5]})
    assert run(model, 3, ragged.select(0)).final["Cell"].empty
    with pytest.raises(sbmlabm.ModelError, match="ended at time 2"):
        run(model, 3, ragged)


def test_a_round_that_was_cut_short_does_not_replace_a_later_one():
    model = model_of({"traits": {"n": 0}}, 4, {"t": 1}, dose={"rule": "Cell -> Cell", "at": ["t"], "do": "Cell.n += 1"})
    source = run(model, 3, stop_when="firings(dose) >= 2")
    assert run(model, 3, source, sweep={"t": [1, 2]}).final["Cell"]["n"].tolist() == [1, 1, 1, 1, 2, 2, 1, 1]


def test_failures_at_one_point_of_the_sources_sweep_do_not_end_the_job():
    model = model_of(
        {"traits": {"k": "p"}}, parameters={"p": 1}, loss={"rule": "Cell ->", "rate": "(time > 1) * Cell.k"}
    )
    with pytest.raises(sbmlabm.SimulationError) as raised:
        run(model, 2, run(model, 0.5, sweep={"p": [-1, 1]}, replicates=10))
    assert (len(raised.value.result.runs), len(raised.value.result.failed)) == (20, 10)


@pytest.mark.parametrize("until", [1, 2])
def test_a_stored_continuation_runs_again_whatever_founded_its_source(tmp_path, until):
    model = model_of({})
    with pytest.warns(UserWarning, match="`initial` would have no effect"):
        result = run(model, until, run(model, 1, initial=[{"type": "Cell", "count": 3}]), out=tmp_path)
    assert sbmlabm.load(tmp_path).simulate(workers=1).counts.equals(result.counts)


def test_the_command_does_not_sweep_again_what_a_stored_continuation_swept(tmp_path):
    model, second = model_of({"traits": {"x": "p", "y": 0}}, parameters={"p": 1}), str(tmp_path / "second")
    run(model, 2, run(model, 1), sweep={"p": [2, 3]}, out=second)
    options = ["--until", "3", "--sweep", "Cell.y=1,2", "--workers", "1", "--out", str(tmp_path / "third")]
    assert CliRunner().invoke(app, ["run", second, "--continue-from", second, *options]).exit_code == 0
    assert sbmlabm.open(tmp_path / "third").final["Cell"]["x"].tolist() == [2, 2, 3, 3]


def test_a_value_at_the_boundary_is_not_taken_for_that_at_birth():
    model = model_of(GROWING, division=DIVISION)
    result = run(model, 2.2, run(model, 1), record={"trajectories": {"Cell": ["s"]}})
    cycles = result.lineage.tree("Cell")
    np.testing.assert_allclose(cycles["s_birth"], [np.nan] * 2 + [1] * 4)
    np.testing.assert_allclose(cycles["s_division"], 2)
    with pytest.raises(sbmlabm.Error, match="no row of agent 0"):
        result.lineage.state_at(0, 0.2)


@pytest.mark.parametrize("litters", [(3, None), (None, 3)])
def test_offspring_in_one_part_alone(litters):
    fission = {"rule": "Cell(m) -> Cell(d)", "when": "m.age >= 1", "do": "d = copy(m)"}
    first, second = (model_of({}, fission=fission | ({"offspring": {"d": n}} if n else {})) for n in litters)
    result = run(second, 2.5, run(first, 1.5))
    assert result.lineage.forward("Cell")["weight"].tolist() == pytest.approx([1 / 3] * 3)
    assert len(result.lineage.stretches()) == len(result.agents)


def test_each_part_divides_by_its_own_kernel():
    first, second = (
        model_of(GROWING, renewal={"rule": "Cell(m) -> Cell(a)", "when": "m.age >= 1", "do": kernel})
        for kernel in ("a, _ = split(m, 0.5, divide=[s])", "a = copy(m)")
    )
    outcomes = run(second, 3.5, run(first, 2.5)).lineage.cycles("Cell")["outcome"]
    assert outcomes.tolist() == ["divided", "divided", "removed", "alive"]


def test_a_named_division_is_one_in_both_parts():
    reworded = DIVISION | {"rule": "Cell(m) -> Cell(b) + Cell(a)"}
    result = run(model_of(GROWING, division=reworded), 2.2, run(model_of(GROWING, division=DIVISION), 1.5))
    assert len(result.lineage.tree("Cell", divisions="division")) == 2 + 4


def test_a_snapshot_leaves_out_runs_that_start_later(halving, ragged):
    second = run(halving, 2.5, ragged, record={"states": {"Cell": ["age"]}, "every": 0.5})
    for result in (second, run(halving, 3, second, record={"states": {"Cell": ["age"]}})):
        with pytest.warns(IncompleteWarning, match="1 run started after time 1.5"):
            assert result.lineage.snapshot("Cell", 1.5)["age"].tolist() == [1.5] * 8


def test_survival_starts_after_the_sources_last_instant(halving):
    assert survival(run(halving, 2.5, run(halving, 1))).tolist() == [[1, 1], [2, 0.5], [2.5, 0.5]]


def test_a_run_is_not_at_risk_before_it_starts():
    model = model_of({}, 4, loss={"rule": "Cell ->", "at": [5], "pick": 2}, end={"rule": "-> Cell", "rate": 0.2})
    source = run(model, 9, stop_when="firings(end) >= 1", replicates=8, record=NO_LINEAGE)
    early = source.runs["end_time"] < 5
    assert 0 < early.sum() < 8
    result = run(model, 10, source)
    assert survival(result)[-1, 1] == pytest.approx(survival(result, run=early)[-1, 1])


def test_survival_by_age_needs_the_birth():
    loss, arrival = {"rule": "Cell ->", "when": "Cell.age >= 2"}, {"rule": "-> Cell", "at": {"every": 0.5}}
    model = model_of({}, loss=loss, arrival=arrival)
    source = run(model, 3.25, record=NO_LINEAGE)
    assert survival(run(model, 6, source), since="birth").tolist() == [[0, 1], [2, 0], [2, 0]]
    with pytest.raises(sbmlabm.Error, match="No birth"):
        survival(run(model, 3.4, source), since="birth")


def test_an_exported_agent_has_the_parameters_of_its_time():
    cell = {"antimony": "y' = k; y = 0; k = 0", "set": {"k": "p"}}
    loss = {"rule": "Cell ->", "when": "time >= 0.5 and Cell.id == 1"}
    model = model_of(cell, 2, {"p": 1}, {"trajectories": {"Cell": ["y"]}, "every": 0.5}, loss=loss)
    second = run(model, 2, run(model, 1), parameters={"p": 5})
    third = run(model, 3, second, parameters={"p": 7})
    asked = [(second, 0, None), (second, 0, 0.5), (second, 1, None), (third, 0, 1.5), (third, 0, 2.5)]
    assert [result.to_roadrunner(agent, time)["k"] for result, agent, time in asked] == [5, 1, 1, 5, 7]
    with pytest.raises(sbmlabm.Error, match="not in this part"):
        third.to_roadrunner(0, 0.5)


def test_survival_from_counts_has_the_deaths_at_the_start():
    def dosed(*times):
        dose = {"rule": "Cell ->", "at": times, "pick": "count(Cell) / 2"}
        return model_of({}, 16, record={"lineage": False, "every": 1}, dose=dose)

    source = run(dosed(0), 1)
    assert survival(source).tolist() == [[0, 1], [0, 0.5], [1, 0.5]]
    assert survival(run(dosed(1, 2), 2, source, replicates=2)).tolist() == [[1, 1], [1, 0.5], [2, 0.25]]
    with pytest.raises(sbmlabm.Error, match="very start"):
        survival(run(dosed(0), 1, record={"final": False}))


def test_founders_for_a_type_that_the_source_left_empty_are_refused():
    first, second = (
        sbmlabm.Model(agents={"Cell": {}, "Phage": {}}, initial=[{"type": name} for name in names])
        for names in (["Cell"], ["Cell", "Phage"])
    )
    with pytest.raises(sbmlabm.ModelError, match="type Phage come from the source"):
        run(second, 2, run(first, 1))
