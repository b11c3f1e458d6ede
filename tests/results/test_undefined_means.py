"""One undefined value leaves a run's mean undefined, whichever record it comes from."""

import pytest

import sbmlabm


@pytest.mark.parametrize("record", ["states", "totals"])
def test_a_sweep_says_which_runs_have_no_mean(record):
    ax = pytest.importorskip("matplotlib.figure").Figure().add_subplot()
    model = sbmlabm.Model(
        parameters={"k": 0},
        agents={"Cell": {"traits": {"x": 1, "y": 1}}},
        initial=[{"type": "Cell"}, {"type": "Cell", "set": {"x": "3 * k", "y": "k"}}],
        record={record: {"Cell": ["x / y"]}},
    )
    model.simulate(until=1, sweep={"k": [0, 1]}, workers=1).plot.sweep("mean(Cell.x / y)", ax=ax)
    assert ax.lines[0].get_xydata().tolist() == [[1, 2]]
    assert "1 run with no value" in ax.get_title("left")
