import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import sbmlabm
from sbmlabm.results import IncompleteWarning


@pytest.fixture(scope="module")
def bare(simulate):
    return simulate("sizer", record={"lineage": False, "states": {}, "trajectories": {}, "final": False})


@pytest.mark.parametrize(
    ("ask", "advice"),
    [
        (lambda result: result.states["Cell"], "states: {Cell: [...]}"),
        (lambda result: result.trajectories["Cell"], "trajectories: {Cell: [...]}"),
        (lambda result: result.events["division"], "events: {division: [...]}"),
        (lambda result: result.final["Cell"], "final: true"),
        (lambda result: result.agents, "lineage: true"),
        (lambda result: result.lineage.cycles("Cell"), "lineage: true"),
        (lambda result: result.lineage.snapshot("Cell"), "states: {Cell: [...]}"),
        (lambda result: result.plot.tree(), "lineage: true"),
        (lambda result: result.plot.trajectories("Cell", "s"), "trajectories: {Cell: [s]}"),
        (lambda result: result.plot.counts("Cell.s"), "totals: {Cell: [s]}"),
        (lambda result: result.states["cell"], "Did you mean 'Cell'?"),
        (lambda result: result.events["divison"], "Did you mean 'division'?"),
    ],
)
def test_what_was_not_recorded_says_what_to_add(bare, ask, advice):
    with pytest.raises(sbmlabm.Error, match=re.escape(advice)):
        ask(bare)


def test_groups_are_mappings(bare, sizer):
    assert bare.states.get("Cell") is None
    assert list(sizer.states) == ["Cell"]


def test_agents_are_sorted(expression):
    pd.testing.assert_frame_equal(expression.agents, expression.agents.sort_values(["run", "agent"], ignore_index=True))


def test_a_whole_result(sizer):
    assert sizer.complete
    assert sizer.failed.empty
    assert repr(sizer) == "<Result of Cell: 1 run, seed 1>"
    assert "1 run reached the end at time 3" in sizer.summary()
    assert re.search(r"Cell\s+16\n", sizer.summary())


def test_failed_runs_show_everywhere(partly_failed):
    assert not partly_failed.complete
    assert partly_failed.failed["run"].tolist() == [0, 1]
    for text in (repr(partly_failed), partly_failed.summary(), partly_failed._repr_html_()):
        assert "INCOMPLETE: 2 failed of 4 runs" in text
    ends = partly_failed.counts.query("run >= 2 and time == 2")["Cell"]
    assert f"{ends.mean():.4g} ({ends.min()} to {ends.max()})" in partly_failed.summary()


def test_samples_leave_out_failed_runs_and_warn(partly_failed):
    with pytest.warns(IncompleteWarning, match="2 failed"):
        assert set(partly_failed.lineage.snapshot("Cell", 0.5)["run"]) == {2, 3}
    with pytest.warns(IncompleteWarning, match="up to the failure"):
        assert set(partly_failed.lineage.cycles("Cell", run=0)["run"]) == {0}


def test_missing_runs(expression, tmp_path):
    expression.save(tmp_path / "out")
    part = sbmlabm.open(tmp_path / "out", runs=[0, 2])
    assert (part.complete, part.missing.tolist()) == (False, [1])
    assert "1 missing of 3 runs" in repr(part)


def test_a_stored_result_answers_alike(budding, tmp_path):
    budding.save(tmp_path / "out")
    opened = sbmlabm.open(tmp_path / "out")
    pd.testing.assert_frame_equal(opened.lineage.cycles("Yeast"), budding.lineage.cycles("Yeast"))
    assert opened.to_newick() == budding.to_newick()


def test_a_final_population_starts_the_next_run(simulate):
    first = simulate("budding", until=1.5)
    second = simulate(
        "budding", initial=[{"type": name, "table": first.final[name]} for name in first.types], start=1.5
    )
    assert np.sort(second.final["Yeast"]["s"]) == pytest.approx([1.5, 1.5, 2.5, 2.5, 2.5])
    assert np.sort(second.final["Yeast"]["age"]) == pytest.approx([0.5, 0.5, 1.5, 2.5, 3.5])
    assert second.final["Env"]["buds"].item() == 4


@pytest.mark.parametrize(
    ("module", "ask", "extra"),
    [
        ("matplotlib.pyplot", lambda result: result.plot.counts(), "plot"),
        ("networkx", lambda result: result.lineage.graph(), "plot"),
        ("anndata", lambda result: result.to_anndata("Cell"), "anndata"),
    ],
)
def test_a_missing_extra_gives_the_install_command(sizer, monkeypatch, module, ask, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(sbmlabm.Error, match=re.escape(f'pip install ".[{extra}]"')):
        ask(sizer)


def test_results_import_no_extra_and_no_engine():
    heavy = "{'matplotlib', 'networkx', 'anndata', 'roadrunner', 'numba'}"
    code = f"import sys, sbmlabm.results.report, sbmlabm.results.plots.plotter; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.fixture(scope="module")
def swept(simulate):
    return simulate("expression", replicates=2, sweep={"speed": [1, 2]}, until=0.5)


def test_a_condition_chooses_runs(swept):
    fast = swept.runs["speed"] == 2
    for condition in (fast, fast.to_numpy(), fast[::-1]):
        assert swept.select(condition).runs["run"].tolist() == [2, 3]
    assert set(swept.lineage.snapshot("Cell", run=fast)["run"]) == {2, 3}
    with pytest.raises(sbmlabm.Error, match="one for each row"):
        swept.select(fast[:2])


def test_the_summary_says_when_its_counts_were_recorded(simulate):
    assert "Counts as last recorded, at time 1:" in simulate("sizer", record={"times": [1]}).summary()
    assert "Counts" not in simulate("sizer", record={"times": []}).summary()


def test_columns_that_were_added_are_saved_and_exported(swept, tmp_path):
    result = swept.select([0, 1])
    result.runs["note"], result.runs["kept"] = ["a", "=b"], True
    result.save(tmp_path / "saved")
    assert sbmlabm.open(tmp_path / "saved", runs=[1]).runs[["note", "kept"]].to_numpy().tolist() == [["=b", True]]
    with pytest.warns(IncompleteWarning):
        result.to_csv(tmp_path)
    assert pd.read_csv(tmp_path / "runs.csv")["note"].tolist() == ["a", "'=b"]


def test_the_final_table_has_inputs_that_read_the_neighbours(simulate):
    model = """
        space: {lattice: line, size: [3]}
        agents:
          Cell: {antimony: "X' = crowding; X = 0; crowding = 0", inputs: {crowding: "count(Cell, near=self)"}}
        initial: [{type: Cell, sites: all}]
    """
    result = simulate(model, until=1)
    assert result.final["Cell"]["crowding"].tolist() == [1, 2, 1]
    assert result.to_roadrunner(1)["crowding"] == 2
