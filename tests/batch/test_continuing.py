"""Continuations as jobs: their designs, their folders, the command line and old results."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from batch.jobs import COLONY, assert_same
from typer.testing import CliRunner

import sbmlabm
from sbmlabm.cli.commands import app
from sbmlabm.results import IncompleteWarning

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "result-1"
FORMAT_2 = FORMAT_1.with_name("result-2")
LATER = {"until": 1.5, "seed": 4, "replicates": 2, "workers": 1}


@pytest.fixture(scope="module")
def first(colony):
    return colony.simulate(replicates=2, sweep={"birth": [1, 2]}, parameters={"Cell.k": 4})


def test_each_source_run_gets_the_whole_design(colony, first):
    runs = colony.simulate(continue_from=first, sweep={"Cell.k": [0, 9]}, **LATER).runs
    assert runs["source_run"].tolist() == [run for run in range(4) for _ in range(4)]
    assert runs["birth"].tolist() == [1] * 8 + [2] * 8
    assert runs["Cell.k"].tolist() == [0, 0, 9, 9] * 4
    assert runs["seed"].is_unique


def test_what_the_source_swept_still_tells_runs_apart(colony, first):
    result = colony.simulate(continue_from=first, parameters={"birth": 0}, **LATER)
    assert result.runs["source_birth"].tolist() == [1] * 4 + [2] * 4
    assert result.manifest.parameters == {"Cell.k": 4, "birth": 0}
    assert "source_birth" in result.summary()
    assert result.events["division"].empty


def test_paired_futures_share_seeds_within_one_source_run(colony, first):
    runs = colony.simulate(continue_from=first, sweep={"Cell.k": [0, 9]}, paired=True, **LATER).runs
    assert runs.groupby("seed")["source_run"].agg(["size", "nunique"]).to_numpy().tolist() == [[2, 1]] * 8


def test_selected_runs_keep_their_numbers(colony, first):
    assert colony.simulate(continue_from=first.select([1, 3]), **LATER).runs["source_run"].tolist() == [1, 1, 3, 3]


def test_a_stored_continuation_needs_its_source_no_more(colony, first, tmp_path):
    first.save(tmp_path / "first")
    in_memory = colony.simulate(continue_from=first, **LATER)
    colony.simulate(continue_from=tmp_path / "first", out=tmp_path / "later", **LATER)
    shutil.rmtree(tmp_path / "first")
    assert_same(sbmlabm.open(tmp_path / "later"), in_memory)
    assert_same(sbmlabm.load(tmp_path / "later").simulate(), in_memory)
    one = sbmlabm.open(tmp_path / "later", runs=5)
    pd.testing.assert_frame_equal(one.agents, in_memory.agents.query("run == 5").reset_index(drop=True))
    third = sbmlabm.load(tmp_path / "later").simulate(continue_from=tmp_path / "later", until=2)
    assert len(third.runs) == len(in_memory.runs)
    assert third.agents["born"].min() == 0


@pytest.mark.filterwarnings("ignore:.*missing or damaged")
def test_resuming_stores_the_source_once(colony, first, tmp_path):
    whole = colony.simulate(continue_from=first, **LATER)
    colony.simulate(continue_from=first, out=tmp_path, **LATER)
    assert_same(colony.simulate(continue_from=first, out=tmp_path, resume=True, **LATER), whole)
    next(tmp_path.glob("source/final_Cell/*")).unlink()
    assert_same(colony.simulate(continue_from=first, out=tmp_path, resume=True, **LATER), whole)
    with pytest.raises(sbmlabm.Error, match="Cannot resume"):
        colony.simulate(continue_from=first.select([0, 1]), out=tmp_path, resume=True, **LATER)


def test_workers_make_the_same_tables(colony, first, helped):
    job = LATER | {"continue_from": first, "replicates": 300}
    assert_same(colony.simulate(**job | {"workers": 2}), colony.simulate(**job))
    assert helped


def test_a_files_own_design_applies_only_with_the_key(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "{parameters: {p: 1}, agents: {A: {traits: {x: p}}}, initial: {type: A}, sweep: {p: [1, 2]}, run: {%s}}"
    Path("first.yaml").write_text(text % "until: 1, replicates: 3")
    Path("later.yaml").write_text(text % "until: 2, replicates: 5, continue_from: first")
    for command, runs in [
        ("first.yaml -o first", 6),
        ("first.yaml -o once --continue-from first --until 2", 6),
        ("first.yaml -o swept --continue-from first --until 2 --sweep A.x=3,4,5", 18),
        ("later.yaml -o later", 60),
    ]:
        done = CliRunner().invoke(app, ["run", *command.split()])
        assert done.exit_code == 0, done.output
        assert len(sbmlabm.open(command.split()[2]).runs) == runs
    assert "Source runs: 6. Futures of each: 10." in CliRunner().invoke(app, ["check", "later.yaml"]).output


def test_a_source_needs_its_final_record(colony):
    with pytest.raises(sbmlabm.Error, match="final: true"):
        colony.simulate(continue_from=colony.simulate(record={"final": False}), until=2)


def test_format_1_goes_on():
    with pytest.warns(IncompleteWarning, match="2 failed runs"):
        result = sbmlabm.load(COLONY).simulate(continue_from=FORMAT_1, until=2)
    assert result.runs["source_run"].tolist() == [0, 1]
    assert result.counts.groupby("run")["Cell"].first().tolist() == [6, 4]
    assert not result.agents.duplicated(["run", "agent"]).any()
    assert result.lineage.cycles("Cell")["start"].min() == 0


def as_format_1(result):
    kept = {name: table for name, table in result.tables.items() if name.startswith(("runs", "counts", "final"))}
    return sbmlabm.Result(kept, result.manifest)


def test_format_1_is_refused_only_for_state_that_it_lacks():
    def continued(delay):
        cell = {"antimony": f"n = 0; bolus: at {delay} time >= 1, t0=false: n = n + 1", "traits": {"m": 0}}
        rules = {"old": {"rule": "Cell -> Cell", "when": "Cell.age > 1", "do": "Cell.m += 1"}}
        model = sbmlabm.Model(agents={"Cell": cell}, interactions=rules, initial=[{"type": "Cell"}])
        return model.simulate(continue_from=as_format_1(model.simulate(until=2)), until=3)

    assert continued("").final["Cell"][["n", "m"]].to_numpy().tolist() == [[1, 1]]
    with pytest.raises(sbmlabm.Error, match="lacks what is pending of the delayed event 'bolus'"):
        continued("1.5 after")


def test_format_2_opens_and_goes_on():
    """The folder stays as it is: every later version must read it. It is the second part of a run."""
    stored = sbmlabm.open(FORMAT_2)
    assert stored.runs[["source_run", "dose", "start_time", "end_time"]].to_numpy().tolist() == [[0, 2, 1, 1.5]]
    assert stored.agents["born"].round(6).tolist() == [0, 0.693147, 0.693147, 1.386294, 1.386294, 1.386294, 1.386294]
    cells = sbmlabm.load(FORMAT_2).simulate(continue_from=FORMAT_2, until=2).final["Cell"]
    assert cells["agent"].tolist() == [3, 4, 5, 6]
    for name, value in {"early": 1, "late": 1, "marks": 2, "damage": 2, "k": 5}.items():
        assert cells[name].tolist() == pytest.approx([value] * 4)


def test_format_2_with_a_space_and_a_past_opens_and_goes_on():
    folder = FORMAT_2.with_name("result-2-space")
    stored = sbmlabm.open(folder)
    assert stored.sites[["label", "supply"]].to_numpy().tolist() == [["left", 1], ["middle", 2], ["right", 3]]
    assert stored.final["Medium"]["A"].sum() == pytest.approx(6 * 1.5)
    later = sbmlabm.load(folder).simulate(continue_from=folder, until=3)
    assert later.final["Cell"]["y"].tolist() == pytest.approx([2**3 / 6] * 3, rel=1e-4)
    assert later.final["Medium"]["A"].sum() == pytest.approx(6 * 3)


def test_a_key_that_only_the_source_has_is_a_change():
    cell = {"antimony": "=> X; 1; X = 1", "mode": "gillespie"}
    first = sbmlabm.Model(agents={"Cell": cell | {"system_size": 10}}, initial={"type": "Cell"}).simulate(until=0)
    with pytest.raises(sbmlabm.ModelError, match="`system_size` of Cell was 10"):
        sbmlabm.Model(agents={"Cell": cell}).simulate(continue_from=first, until=1)


def test_before_time_zero(colony, tmp_path):
    first = colony.simulate(start=-3, until=-2, seed=1, replicates=1)
    later = colony.simulate(continue_from=first, until=-1.5, out=tmp_path)
    assert later.runs[["start_time", "end_time"]].to_numpy().tolist() == [[-2, -1.5]]
    assert_same(sbmlabm.load(tmp_path).simulate(), later)
