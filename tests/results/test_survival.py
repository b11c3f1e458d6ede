"""Which firings are deaths, and from when they count."""

import numpy as np
import pytest

import sbmlabm
from sbmlabm.results import IncompleteWarning

Figure = pytest.importorskip("matplotlib.figure").Figure
HALVING = {"dose": {"rule": "Cell ->", "at": [0, 1, 2], "pick": "count(Cell) / 2"}}


def simulate(interactions, count=16, record=None, run=None, **keys):
    keys = {"agents": {"Cell": {}}, "initial": [{"type": "Cell", "count": count}], **keys}
    record = {"lineage": True, "every": 1, **(record or {})}
    model = sbmlabm.Model(interactions=interactions, record=record, run={"until": 3, "seed": 1, **(run or {})}, **keys)
    return model.simulate(workers=1)


def plot(result, *others, **options):
    return result.plot.survival("Cell", *others, ax=Figure().add_subplot(), **options)


def curve(result, *others, **options):
    return plot(result, *others, **options).lines[0].get_xydata().tolist()


def test_a_mother_that_leaves_no_offspring_has_died():
    birth = {"rule": "Cell(m) -> Cell(d)", "at": [1], "offspring": {"d": "2 if m.id else 0"}}
    result = simulate({"birth": birth}, 4, run={"replicates": 2})
    assert curve(result)[-1] == [3, pytest.approx(0.75)]
    assert curve(result, since="birth")[1] == [1, pytest.approx(0.9)]  # the six newborns reach that age too
    assert "Deaths by birth with no offspring" in plot(result).get_title("left")


def test_named_deaths_leave_empty_litters_out():
    birth = {"rule": "Cell(m) -> Cell(d)", "at": [1], "offspring": {"d": "2 if m.id else 0"}}
    result = simulate({"birth": birth, "dose": {"rule": "Cell ->", "at": [2], "pick": 3}}, 4)
    assert curve(result, deaths="dose") == [[0, 1], [2, 0.5], [3, 0.5]]


def test_a_branching_process_dies_at_the_rate_of_its_empty_litters():
    birth = {"rule": "Cell(m) -> Cell(d)", "rate": 1, "offspring": {"d": "2 * bernoulli(0.75)"}}
    result = simulate({"birth": birth}, 1e6, sample={"of": ["Cell"], "size": 4000})
    times, alive = np.transpose(curve(result))
    assert np.abs(alive - np.exp(-times / 4)).max() < 0.04


@pytest.mark.parametrize("lineage", [True, False])
def test_since_begins_after_the_deaths_at_that_time(lineage):
    result = simulate(HALVING, record={"lineage": lineage})
    assert curve(result) == [[0, 1], [0, 0.5], [1, 0.25], [2, 0.125], [3, 0.125]]
    assert curve(result, since=0) == [[0, 1], [1, 0.5], [2, 0.25], [3, 0.25]]
    assert curve(result, since=1) == [[1, 1], [2, 0.5], [3, 0.5]]


@pytest.mark.parametrize("lineage", [True, False])
def test_runs_that_stopped_before_since_are_left_out(lineage):
    loss = {"dose": {"rule": "Cell ->", "at": [0.5, 2], "pick": 4}}
    run = {"stop_when": "count(Cell) == 12 and n > 0", "replicates": 1}
    result = simulate(loss, record={"lineage": lineage}, run=run, parameters={"n": 0}, sweep={"n": [0, 1]})
    with pytest.warns(IncompleteWarning, match="1 run stopped before"):
        ax = plot(result, since=1)
    assert [line.get_ydata()[-1] for line in ax.lines] == [pytest.approx(2 / 3)]
    assert "left out" in ax.get_title("left")


def test_the_lineage_of_a_sample_is_not_pooled_with_other_agents():
    keys = {"agents": {"Cell": {}, "Other": {}}, "sample": {"of": ["Cell"], "size": 100}}
    result = simulate(HALVING, initial=[{"type": "Cell", "count": 1e6}, {"type": "Other", "count": 100}], **keys)
    with pytest.raises(sbmlabm.Error, match="Plot them apart"):
        plot(result, "Other")


def test_counts_of_a_sample_do_not_show_the_deaths_at_the_start():
    result = simulate(HALVING, 1e6, {"lineage": False}, sample={"of": ["Cell"], "size": 1000})
    with pytest.raises(sbmlabm.Error, match="very start"):
        plot(result)
    assert curve(result, since=0)[-1] == [3, pytest.approx(0.25, rel=0.02)]


def test_counts_of_a_failed_run_do_not_show_the_deaths_at_the_start():
    fault = {"rule": "Cell -> Cell", "at": [1.5], "probability": "time"}
    with pytest.raises(sbmlabm.SimulationError) as caught:
        simulate(HALVING | {"fault": fault}, record={"lineage": False})
    with pytest.warns(IncompleteWarning), pytest.raises(sbmlabm.Error, match="very start"):
        plot(caught.value.result)
