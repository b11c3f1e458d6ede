import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import sbmlabm
from sbmlabm.results import IncompleteWarning
from sbmlabm.results.lineage.genealogy import Genealogy
from sbmlabm.results.plots.axes import label, legend
from sbmlabm.results.plots.lanes import Lanes
from sbmlabm.results.selection import first_run

PLOTS = [
    ("counts", ()),
    ("counts", ("Cell.P",)),
    ("states", ("Cell", "P")),
    ("events", ("division", "mother.P")),
    ("mean", ("Cell", "P")),
    ("survival", ("Cell",)),
    ("scatter", ("Cell", "s", "P")),
    ("scatter", ("division", "a.P", "b.P")),
    ("trajectories", ("Cell", "P")),
    ("tree", ()),
    ("tree", ("P",)),
    ("tree", ("generation",)),
    ("graph", ()),
]


@pytest.mark.parametrize(("name", "arguments"), PLOTS)
def test_each_plot_takes_and_returns_axes(expression, name, arguments):
    ax = Figure().add_subplot()
    assert getattr(expression.plot, name)(*arguments, ax=ax) is ax
    assert ax.has_data()
    assert not pyplot.get_fignums()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("founders", [0, 1])
def test_plots_of_next_to_nothing(simulate, founders):
    result = simulate("expression", until=0.001, initial=[{"type": "Cell", "count": founders}])
    for name, arguments in PLOTS:
        assert getattr(result.plot, name)(*arguments, ax=Figure().add_subplot()).get_xlabel()


def test_counts_show_the_mean_and_a_band(expression):
    ax = expression.plot.counts(band=1)
    assert ax.lines[0].get_ydata() == pytest.approx(expression.counts.groupby("time")["Cell"].mean())
    assert ax.collections[0].get_paths()[0].vertices[:, 1].max() == expression.counts["Cell"].max()


def test_points_of_a_sweep_are_not_pooled(simulate):
    result = simulate("expression", replicates=2, sweep={"speed": [0, 1]})
    for ax in (result.plot.counts(), result.plot.states("Cell", "P", forward=True)):
        assert [text.get_text() for text in ax.get_legend().get_texts()] == ["speed = 0", "speed = 1"]
    assert set(result.plot.counts().lines[0].get_ydata()) == {2}


def test_failed_runs_are_left_out_and_named(partly_failed):
    with pytest.warns(IncompleteWarning):
        ax = partly_failed.plot.counts()
    assert "2 failed of 4 runs" in ax.get_title("left")
    [line] = ax.lines
    assert line.get_ydata() == pytest.approx(partly_failed.counts.query("run >= 2").groupby("time")["Cell"].mean())


def test_stopped_runs_are_averaged_only_on_request(simulate):
    result = simulate(
        "{agents: {Cell: {}}, interactions: {death: {rule: Cell ->, rate: 1}}, initial: [{type: Cell}]}",
        until=2,
        replicates=40,
        stop_when="count(Cell) == 0",
    )
    assert "end at different times" in result.plot.counts().get_title("left")
    times, held = result.plot.counts(stopped="hold").lines[0].get_data()
    assert len(times) == 101
    assert held[:-1] == pytest.approx([(result.runs["end_time"] > time).mean() for time in times[:-1]])
    assert set(result.plot.counts(stopped="drop").lines[0].get_ydata()) == {1}


def test_whole_numbers_get_whole_bins(expression):
    density, edges, _ = expression.plot.states("Cell", "P").patches[0].get_data()
    assert (edges % 1 == 0.5).all()
    assert density @ np.diff(edges) == pytest.approx(1)


def test_a_misspelt_entry(expression):
    with pytest.raises(sbmlabm.Error, match=r"Did you mean 'P'.*states: \{Cell: \[p\]\}"):
        expression.plot.states("Cell", "p")


def test_the_picked_lineage_is_the_history(sizer):
    assert sizer.plot.trajectories("Cell", "s", 20).lines[1].get_ydata() == pytest.approx(
        sizer.lineage.history(20)["s"]
    )


def test_living_agents_never_share_a_lane(expression, budding):
    for result in (expression, budding):
        genealogy = Genealogy(result, first_run(result, 0))
        y = Lanes(genealogy).y
        for time in result.counts["time"].unique():
            alive = (genealogy.born <= time) & (time < genealogy.last_seen)
            assert (np.diff(np.sort(y[alive])) >= 1).all()


def test_a_small_trees_colours_are_its_values(sizer):
    [lines] = sizer.plot.tree("s").collections
    times = np.array([segment[:, 0].mean() for segment in lines.get_segments()])
    assert np.asarray(lines.get_array()) == pytest.approx(np.exp(times % np.log(2)), rel=2e-3)


def test_a_large_trees_colours_are_means_of_its_values(simulate):
    [image] = simulate("sizer", until=7).plot.tree("s").images
    pixels = image.get_array()
    times = (np.arange(pixels.shape[1]) + 0.5) * 7 / pixels.shape[1]
    assert np.abs(pixels / np.exp(times % np.log(2)) - 1).max() < 2e-3


def test_users_text_is_not_mathematics(sizer):
    ax = pyplot.gca()
    label(ax, r"$\nonsense$", r"$\nonsense$", "")
    legend(ax, {r"_$\nonsense$": ax.plot([0, 1])[0]})
    ax.figure.canvas.draw()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [r"_$\nonsense$"]
