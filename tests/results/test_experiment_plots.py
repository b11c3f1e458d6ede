"""Plots of sweeps, means, survival and pairs of values, against values that are known or in the tables."""

import re

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import sbmlabm
from sbmlabm.results.plots import scatter

DOSED = """
    parameters: {dose: 1, birth: 1}
    agents:
      Cell: {traits: {x: "lognormal(0, 1)", n: "poisson(3)"}}
      Dead: {}
    interactions:
      division: {rule: Cell(m) -> Cell(a) + Cell(b), rate: birth, do: a = new(); b = new()}
      kill: {rule: Cell -> Dead, rate: dose}
    initial: [{type: Cell, count: 30}]
    record: {every: 0.5, lineage: true, states: {Cell: [x, n]}, events: {division: [m.x, m.n]}}
    run: {until: 1}
"""
DYING = """
    agents: {Cell: {}}
    interactions: {kill: {rule: Cell ->, rate: 2}}
    initial: [{type: Cell, count: 5}]
    run: {until: 2, replicates: 20, stop_when: count(Cell) == 0}
"""


@pytest.fixture(scope="module")
def grid(simulate):
    return simulate(DOSED, sweep={"birth": [0, 1], "dose": [0, 0.01, 0.1, 1]}, replicates=2)


@pytest.fixture(scope="module")
def large(simulate):
    return simulate(DOSED, initial=[{"type": "Cell", "count": 5000}])


def legend_of(ax):
    [box] = [panel.get_legend() for panel in ax.figure.axes if panel.get_legend()]
    return [text.get_text() for text in box.get_texts()], box.get_title().get_text()


def test_two_swept_names_are_told_apart_by_colour_and_panel(grid):
    ax = grid.plot.counts("Cell")
    panels, counts = ax.figure.axes, grid.counts.merge(grid.runs)
    assert [panel.get_title("left").split("\n")[-1] for panel in panels] == ["birth = 0", "birth = 1"]
    assert legend_of(ax)[0] == ["dose = 0", "dose = 0.01", "dose = 0.1", "dose = 1"]
    assert [line.get_color()[0] for line in panels[0].lines] == [line.get_color()[0] for line in panels[1].lines]
    wanted = counts.query("birth == 1 and dose == 0.1").groupby("time")["Cell"].mean()
    assert panels[1].lines[2].get_ydata() == pytest.approx(wanted)
    assert len(grid.plot.counts("Cell", by="birth").figure.axes) == 4


def test_given_axes_are_divided_once(grid):
    figure, (ax, other) = pyplot.subplots(2)
    assert grid.plot.counts("Cell", ax=ax) is grid.plot.counts("Dead", ax=ax) is ax
    assert [len(panel.lines) for panel in figure.axes] == [8, 0, 8]
    assert ax.get_position().y0 > other.get_position().y1


def test_a_table_of_points_has_one_panel_and_its_legend_says_what_it_lacks(simulate):
    points = pd.DataFrame({"dose": np.linspace(0, 1, 30), "birth": np.linspace(1, 0, 30)})
    result = simulate(DOSED, sweep=points)
    names, title = legend_of(result.plot.counts("Cell"))
    assert (len(names), title, names[1]) == (12, "12 of 30 entries", "dose = 0.1034, birth = 0.8966")
    assert len(legend_of(result.plot.counts("Cell", run=range(24)))[0]) == 24
    [dots] = result.plot.sweep("Cell", "dose").lines
    assert dots.get_linestyle() == "None"
    assert list(dots.get_ydata()) == list(result.counts.query("time == 1")["Cell"])


def test_a_dose_response_curve(grid):
    def line(value, **options):
        return grid.plot.sweep(value, **options).lines[1].get_ydata()

    def by_dose(table, column):
        return pytest.approx(table.merge(grid.runs).query("birth == 1").groupby("dose")[column].mean())

    means = grid.final["Cell"].groupby("run")["x"].mean()
    assert line("Dead") == by_dose(grid.counts.query("time == 1"), "Dead")
    assert line("Cell", time=0.5) == by_dose(grid.counts.query("time == 0.5"), "Cell")
    assert line("mean(Cell.x)") == by_dose(means.reset_index(), "x")
    assert line(means) == by_dose(means.reset_index(), "x")
    assert "1 run with no value" in grid.plot.sweep(means.iloc[1:]).get_title("left")
    assert [grid.plot.sweep("Cell", name).get_xscale() for name in ("dose", "birth")] == ["symlog", "linear"]


def test_a_mean_over_cells_and_its_spread(expression):
    ax, values = expression.plot.mean("Cell", "P", band=1), expression.states["Cell"].groupby("time")["P"]
    assert ax.lines[0].get_ydata() == pytest.approx(values.mean())
    assert ax.collections[0].get_paths()[0].vertices[:, 1].max() == values.max().max()


def test_a_mean_is_not_that_of_one_run_where_it_stops(simulate):
    result = simulate(DOSED, replicates=6, stop_when="count(Dead) >= 22")
    assert result.runs["end_time"].nunique() > 2
    assert set(result.plot.mean("Cell", "x").lines[0].get_xdata()) == {0, 0.5, result.runs["end_time"].max()}


def test_the_rows_of_a_sample_count_by_their_weights(simulate, tmp_path):
    text = DOSED.replace("count: 30", "count: 100000").replace("rate: dose", "rate: 20 * dose * (time < 0.1)")
    text = text.replace("Cell -> Dead", "Cell ->") + "    sample: {of: [Cell], size: 400}"
    result = simulate(text, replicates=6, parameters={"birth": 3})
    states = result.states["Cell"].query("time == 1")
    assert states["weight"].nunique() > 1 and {"sample"} < set(result.agents["born_by"]) & set(
        result.agents["ended_by"]
    )
    mean = np.average(states["x"], weights=states["weight"])
    assert result.plot.mean("Cell", "x").lines[0].get_ydata()[-1] == pytest.approx(mean)
    density = result.plot.states("Cell", "n", bins=[-0.5, 0.5]).patches[0].get_data()[0]
    assert density == pytest.approx(np.average(states["n"] == 0, weights=states["weight"]))
    assert result.plot.survival("Cell").lines[0].get_ydata()[-1] == pytest.approx(np.exp(-2), rel=0.15)
    assert not re.search('alt="[^"]*weight', result.report(tmp_path / "page").read_text())


def test_clones_are_as_old_as_their_originals(simulate):
    text = DYING.replace("count: 5", "count: 1e6").replace("rate: 2", "rate: 3 * Cell.age")
    result = simulate(text + "    sample: {of: [Cell], size: 2000}", replicates=1, record={"lineage": True})
    ages, alive = result.plot.survival("Cell", since="birth").lines[0].get_data()
    assert np.abs(np.log(alive) + 1.5 * ages**2).max() < 0.3


@pytest.mark.parametrize(("since", "start"), [(None, 0), (0.5, 0.5), ("birth", 0)])
def test_survival_follows_lines_through_divisions(large, since, start):
    times, alive = large.plot.survival("Cell", since=since).lines[0].get_data()
    assert np.abs(alive - np.exp(start - times)).max() < 0.03


def test_a_change_between_the_chosen_types_is_no_death(large):
    assert set(large.plot.survival("Cell", "Dead").lines[0].get_ydata()) == {1}


@pytest.mark.parametrize("order", [("division", "kill"), ("kill", "division")])
def test_survival_of_deaths_at_the_instant_of_births(order):
    rules = {
        "division": {"rule": "Cell(m) -> Cell(a) + Cell(b)", "at": [1], "do": "a = copy(m); b = copy(m)"},
        "kill": {"rule": "Cell(c) ->", "at": [1], "probability": "c.x"},
    }
    initial = [{"type": "Cell", "count": 3}, {"type": "Cell", "set": {"x": 1}}]
    model = sbmlabm.Model(
        agents={"Cell": {"traits": {"x": 0}}}, interactions={x: rules[x] for x in order}, initial=initial
    )
    result = model.simulate(until=2, replicates=2, record={"lineage": True})
    line = result.plot.survival("Cell").lines[0].get_xydata()
    assert line == pytest.approx(np.array([[0, 1], [1, 0.75], [2, 0.75]]))


def test_with_no_births_the_counts_give_the_same_survival(simulate):
    steps = simulate(DYING, record={"lineage": True}).plot.survival("Cell").lines[0].get_data()
    times, alive = simulate(DYING).plot.survival("Cell").lines[0].get_data()
    assert len(times) > 50
    assert alive == pytest.approx(steps[1][np.searchsorted(steps[0], times, "right") - 1])


def test_a_histogram_on_a_log_axis(large):
    ax = large.plot.states("Cell", "x", log=True)
    density, edges, _ = ax.patches[0].get_data()
    assert ax.get_xscale() == "log"
    assert density.max() == pytest.approx(np.log(10) / np.sqrt(2 * np.pi), rel=0.1)
    ax = large.plot.states("Cell", "n", log=True)
    density, edges, _ = ax.patches[0].get_data()
    zeros = large.final["Cell"]["n"] == 0
    assert (edges % 1 == 0.5).all()
    assert density @ np.diff(np.log10(edges)) == pytest.approx(1 - zeros.mean())
    assert f"{zeros.sum():,} at or below 0" in ax.get_title("left")


def test_histograms_at_several_times(expression):
    bins = np.arange(0, 200, 5)
    ax = expression.plot.states("Cell", "P", [2, 0.5], bins=bins)
    assert legend_of(ax)[0] == ["time = 0.5", "time = 2"]
    for steps, time in zip(ax.patches, (0.5, 2), strict=True):
        alone = expression.plot.states("Cell", "P", time, bins=bins).patches[0]
        assert steps.get_data()[0] == pytest.approx(alone.get_data()[0])


def test_one_value_against_another(large, monkeypatch):
    dots = large.plot.scatter("division", "m.x", "m.n").lines[0].get_xydata()
    assert dots == pytest.approx(large.events["division"][["m.x", "m.n"]].to_numpy())
    monkeypatch.setattr(scatter, "DOTS_SHOWN", 100)
    ax = large.plot.scatter("Cell", "x", "n", log="y")
    assert (ax.get_xscale(), ax.get_yscale()) == ("linear", "log")
    assert f"off the axes; {len(ax.lines[0].get_xdata())} drawn at random" in ax.get_title("left")


def test_a_tree_of_the_survivors_ancestors(simulate):
    result = simulate(DOSED, until=2)
    survivors = result.final["Cell"]["agent"]
    kept = {*survivors, *(one for agent in survivors for one in result.lineage.ancestors(agent)["agent"])}
    ax = result.plot.tree(survivors="Cell")
    starts = ax.lines[1].get_xdata()[::3]
    assert list(starts) == list(result.agents.query("agent in @kept")["born"])
    assert f"{len(kept)} of {len(result.agents)} agents" in ax.get_title("left")


@pytest.mark.parametrize(
    ("draw", "words"),
    [
        (lambda plot: plot.sweep("Cell", "dos"), "Did you mean 'dose'"),
        (lambda plot: plot.sweep("Cell", time=0.3), "record.times"),
        (lambda plot: plot.sweep("Cell", "dose", by="dose"), "horizontal"),
        (lambda plot: plot.sweep(pd.Series([1], [99])), "run numbers"),
        (lambda plot: plot.sweep("end_time", time=1), "takes no `time`"),
        (lambda plot: plot.counts(by="k"), "no sweep of 'k'"),
        (lambda plot: plot.survival("Cell", deaths="death"), "no interaction 'death'"),
        (lambda plot: plot.survival("Dead", deaths="kill"), "removes no Dead"),
        (lambda plot: plot.states("Cell", "x", log=True, bins=[0, 1]), "above 0"),
        (lambda plot: plot.scatter("division", "m.x", "m.n", 1), "takes no `time`"),
    ],
)
def test_a_request_that_cannot_take_effect_is_refused(grid, draw, words):
    with pytest.raises(sbmlabm.Error, match=words):
        draw(grid.plot)


def test_survival_among_births_needs_the_lineage(simulate):
    with pytest.raises(sbmlabm.Error, match="lineage: true"):
        simulate(DOSED, record={"lineage": False}).plot.survival("Cell")


def test_a_mean_of_counts_has_only_times_that_all_runs_have(simulate):
    halved = simulate(DYING, stop_when="count(Cell) <= 3")
    later = simulate(DYING, continue_from=halved, until=4, stop_when="0", record={"every": 0.5})
    assert "start or end at different times" in later.plot.counts().get_title("left")
    common = later.counts[later.counts["time"] > later.runs["start_time"].max()].groupby("time")["Cell"].mean()
    assert np.array_equal(later.plot.counts(stopped="hold").lines[0].get_xydata(), common.reset_index())
    sparse = simulate(DYING, until=1, record={"times": [0, 0.01]})
    assert sparse.runs["end_time"].nunique() > 1
    assert sparse.plot.counts(stopped="hold").lines[0].get_xdata().tolist() == [0, 0.01]
