import json
import shutil
from pathlib import Path

import duckdb
import pandas as pd
import pytest
from batch.jobs import COLONY, FIXTURES, assert_same

import sbmlabm
from sbmlabm.results.manifest import Manifest
from sbmlabm.results.storage.layout import table_folders


def test_the_schema_is_current():
    path = Path(__file__).parents[2] / "schemas/manifest.schema.json"
    assert json.loads(path.read_text()) == Manifest.model_json_schema(), f"write Manifest.model_json_schema() to {path}"


def test_saved_and_streamed_results_equal_the_one_in_memory(colony, stored, tmp_path):
    result = colony.simulate(replicates=5)
    result.save(tmp_path / "saved")
    for folder in (stored, tmp_path / "saved"):
        assert_same(sbmlabm.open(folder), result)
        assert sbmlabm.open(folder).manifest.model_dump() == result.manifest.model_dump()


def test_empty_tables_keep_their_columns(colony, tmp_path):
    result = colony.simulate(parameters={"n": 0})
    assert result.events["division"].empty
    assert_same(colony.simulate(parameters={"n": 0}, out=tmp_path), result)


def test_runs_are_selected(stored):
    assert_same(sbmlabm.open(stored, runs=[3, 1]), sbmlabm.open(stored), [1, 3])
    assert_same(sbmlabm.open(stored, runs=2), sbmlabm.open(stored), [2])
    with pytest.raises(sbmlabm.Error, match="no run 5"):
        sbmlabm.open(stored, runs=range(6))
    with pytest.raises(sbmlabm.Error, match="run numbers"):
        sbmlabm.open(stored, runs=[True, False])


def test_a_table_is_read_when_used_and_a_missing_file_is_noticed(stored):
    next(stored.glob("states/Cell/*")).unlink()
    result = sbmlabm.open(stored)
    assert len(result.counts) == 15
    with pytest.raises(sbmlabm.Error, match="missing or damaged"):
        result.states["Cell"]


def test_many_runs_make_few_files_that_pandas_and_duckdb_read(colony, tmp_path):
    result = colony.simulate(replicates=3000, out=tmp_path)
    assert len(list(tmp_path.glob("counts/*"))) < 30
    assert pd.read_parquet(tmp_path / "states/Cell")["P"].sum() == result.states["Cell"]["P"].sum()
    query = f"select count(*) from '{tmp_path}/agents/*.parquet' where ended_by = 'division'"
    assert duckdb.sql(query).fetchall()[0][0] == len(result.events["division"])


def test_a_result_runs_again_with_its_files_gone(tmp_path):
    files = tmp_path / "files"
    files.mkdir()
    (files / "cell.ant").write_text("compartment c = 2; species S in c, $B in c; S = 1; B = 3; J: => S; k * B; k = 1")
    (files / "cells.csv").write_text("S\n0.1\n0.30000000000000004\n")
    (files / "model.yaml").write_text("""
        parameters: {rate: 1}
        agents: {Cell: {model: cell.ant, extend: "c' = c"}}
        interactions: {death: {rule: Cell ->, rate: rate * Cell.S}}
        initial: [{type: Cell, table: cells.csv}]
        record: {states: {Cell: [S, B]}}
        sweep: {rate: [0.1, 0.2]}
    """)
    first = sbmlabm.load(files / "model.yaml").simulate(until=1, parameters={"Cell.k": 2}, out=tmp_path / "result")
    shutil.rmtree(files)
    model = sbmlabm.load(tmp_path / "result")
    assert_same(model.simulate(), first)
    assert_same(model.simulate(out=tmp_path / "result", resume=True), first)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("until: 1", "until: 2", "run.until was 1.0 and is now 2.0"),
        ("seed: 1", "seed: 2", "seed was 1 and is now 2"),
        ("k = 5", "k = 6", "Cell"),
        ("birth * mother.size", "birth", "interactions.division.rate"),
        ("[P, size]", "[size, P]", "record.states.Cell"),
    ],
)
def test_resume_refuses_a_changed_model(stored, tmp_path, old, new, words):
    (tmp_path / "model.yaml").write_text(COLONY.read_text().replace(old, new))
    with pytest.raises(sbmlabm.Error, match=f"Cannot resume.*{words}"):
        sbmlabm.load(tmp_path / "model.yaml").simulate(replicates=5, out=stored, resume=True)


def test_resume_takes_the_drawn_seed_and_ignores_comments(tmp_path):
    results = []
    for comment in ("", "# a remark\n"):
        (tmp_path / "model.yaml").write_text(comment + COLONY.read_text().replace(", seed: 1", ""))
        results.append(sbmlabm.load(tmp_path / "model.yaml").simulate(out=tmp_path / "result", resume=True))
    assert_same(*results)
    with pytest.raises(sbmlabm.Error, match=r"parameters\.n was not set"):
        sbmlabm.load(tmp_path / "model.yaml").simulate(out=tmp_path / "result", resume=True, parameters={"n": 3})


def test_table_folders_are_apart_on_any_file_system_and_stay_inside():
    folders = table_folders(Path("out"), ["final/Cell", "final/cell", "final/Aux", "../../x", "/etc"]).values()
    names = ["final/Cell", "final/cell-1", "final/Aux-2", "__/___x", "_/etc"]
    assert list(folders) == [Path("out", name) for name in names]


@pytest.mark.parametrize(
    ("content", "words"),
    [(None, "no manifest.json"), ("{", "Cannot read"), ("[]", "not a manifest"), ('{"format_version": 99}', "Upgrade")],
)
def test_other_folders_are_refused(tmp_path, content, words):
    if content:
        (tmp_path / "manifest.json").write_text(content)
    with pytest.raises(sbmlabm.Error, match=words):
        sbmlabm.open(tmp_path)


def test_a_result_of_format_1_opens_with_its_stored_values():
    """The folder stays as it is: every later version must read it."""
    with pytest.warns(UserWarning, match="0 are missing and 2 failed"):
        result = sbmlabm.open(FIXTURES / "result-1")
    assert {name: table.shape for name, table in result.tables.items()} == {
        "runs": (4, 6),
        "counts": (6, 3),
        "states/Cell": (20, 5),
        "final/Cell": (10, 6),
        "trajectories/Cell": (92, 4),
        "events/division": (6, 7),
        "agents": (20, 9),
    }
    assert result.runs.iloc[1].tolist() == [1, 6753131800803418, 1, 1, "until", None]
    assert "negative" in result.runs["error"][2]
    assert result.counts["Cell"].tolist() == [2, 2, 6, 2, 4, 4]
    assert result.states["Cell"].iloc[3].tolist() == pytest.approx([0, 0.5, 1, 3, 1.419068])
    assert result.events["division"]["mother.P"].tolist() == [2, 3, 3, 5, 1, 1]
    assert result.agents["born_by"].isna().tolist()[:3] == [True, True, False]
    assert (result.manifest.seed, result.manifest.parameters) == (1, {"Cell.k": 4})
    assert sbmlabm.load(FIXTURES / "result-1").spec.sweep == {"birth": [1, -1]}
