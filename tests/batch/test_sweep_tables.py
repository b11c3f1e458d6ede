"""Sweeps that list their points, and paired runs."""

import pickle

import numpy as np
import pandas as pd
import pytest
from batch.jobs import assert_same
from typer.testing import CliRunner

import sbmlabm
from sbmlabm.cli.commands import app

MODEL = """
parameters: {a: 1, b: 1, c: 0}
agents: {Cell: {traits: {u: "uniform(0, 1)", x: a + b * c}}}
initial: [{type: Cell}]
run: {until: 1, seed: 1, replicates: 2}
"""
POINTS = pd.DataFrame({"b": [2.0, 2, -1], "a": [0.1, 5, 0.1]})


@pytest.fixture
def model_file(tmp_path):
    POINTS.to_csv(tmp_path / "points.csv", index=False)
    (tmp_path / "model.yaml").write_text(f"{MODEL}sweep: points.csv")
    return tmp_path / "model.yaml"


def points_of(result):
    return result.runs.drop(columns=["run", "seed", "end_time", "stopped", "error"])[::2].to_dict("list")


@pytest.mark.parametrize("engine", ["compiled", "roadrunner"])
def test_each_row_gets_all_the_replicates(model_file, engine):
    result = sbmlabm.load(model_file).simulate(parameters={"c": 1}, engine=engine)
    assert points_of(result) == POINTS.to_dict("list")
    assert result.final["Cell"]["x"].tolist() == pytest.approx([2.1, 2.1, 7, 7, -0.9, -0.9])
    assert result.runs["seed"].is_unique


def test_every_form_of_a_table_gives_the_same_runs(model_file, tmp_path):
    POINTS.to_parquet(tmp_path / "points.parquet")
    model = sbmlabm.load(model_file)
    for sweep in (POINTS, POINTS.set_axis([7, 3, 9]), tmp_path / "points.parquet", str(tmp_path / "points.csv")):
        assert_same(model.simulate(sweep=sweep), model.simulate())
    assert_same(pickle.loads(pickle.dumps(model)).simulate(until=1), model.simulate())


def test_a_fixed_name_leaves_the_table(model_file):
    model = sbmlabm.load(model_file)
    assert points_of(model.simulate(parameters={"b": 3})) == {"a": [0.1, 5, 0.1]}
    assert len(model.simulate(parameters={"a": 1, "b": 3}).runs) == 2


def test_paired_runs_share_their_draws_between_points_only(model_file, helped):
    model = sbmlabm.load(model_file)
    for sweep in (None, {"a": [1, 2, 3]}):
        result = model.simulate(sweep=sweep, replicates=4, paired=True, workers=2)
        draws = result.final["Cell"]["u"].to_numpy().reshape(3, 4)
        assert (draws == draws[0]).all()
        assert len(np.unique(draws)) == 4
    again = model.simulate(seed=result.runs["seed"][6], replicates=1, sweep={}, paired=True)
    assert again.final["Cell"]["u"].item() == draws[1, 2]


def test_the_table_is_stored_and_resuming_knows_it(model_file, tmp_path):
    out = tmp_path / "result"
    first = sbmlabm.load(model_file).simulate(paired=True, out=out)
    (tmp_path / "points.csv").unlink()
    model = sbmlabm.load(out)
    assert_same(model.simulate(), first)
    assert_same(model.simulate(out=out, resume=True), first)
    for change in ({"paired": False}, {"sweep": POINTS[::-1]}, {"sweep": POINTS.to_dict("list")}):
        with pytest.raises(sbmlabm.Error, match="Cannot resume"):
            model.simulate(out=out, resume=True, **change)


def test_the_command_line_takes_a_table_and_crosses_it_with_lists(model_file, tmp_path):
    (tmp_path / "other.csv").write_text("a,b\n1,2\n3,4\n")
    options = ["--sweep", "c=7,8", "--sweep", str(tmp_path / "other.csv"), "--paired", "--workers", "1"]
    done = CliRunner().invoke(app, ["run", str(model_file), "--out", str(tmp_path / "result"), *options])
    assert done.exit_code == 0, done.output
    result = sbmlabm.open(tmp_path / "result")
    assert points_of(result) == {"a": [1, 1, 3, 3], "b": [2, 2, 4, 4], "c": [7, 8, 7, 8]}
    assert result.runs["seed"].nunique() == 2


def test_check_explains_the_design(model_file):
    assert "rows of a table of b, a.\n  Points: 3. Replicates at each: 2." in sbmlabm.load(model_file).check()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a,bb\n1,2\n", "no top-level parameter 'bb'"),
        ("a,Cell.y\n1,2\n", "'Cell.y' is neither"),
        ("a,b\n", "no values|no rows"),
        ("a,b\n1,\n", "'b', line 2"),
        ("a,b\n1,high\n", "'b', line 2"),
        (None, "no file"),
    ],
)
def test_a_faulty_table_is_refused_with_its_line(model_file, tmp_path, text, words):
    (tmp_path / "points.csv").unlink()
    if text:
        (tmp_path / "points.csv").write_text(text)
    with pytest.raises(sbmlabm.ModelError, match=f"line 6, sweep.*({words})"):
        sbmlabm.load(model_file)
