import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import pytest
from batch.jobs import COLONY, assert_same
from typer.testing import CliRunner

import sbmlabm
from sbmlabm.cli.commands import app


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(*arguments, status=0):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.output


def test_run_takes_the_options_of_simulate(colony):
    options = ["--set", "Cell.k=2", "--sweep", "n=1,2", "--until", 0.5, "--seed", 7, "--replicates", 2]
    assert "Stored in [bold]" in command("run", COLONY, "--out", "[bold]", *options)
    expected = colony.simulate(parameters={"Cell.k": 2}, sweep={"n": [1, 2]}, until=0.5, seed=7, replicates=2)
    assert_same(sbmlabm.open("[bold]"), expected)
    assert command("run", "[bold]", "--out", "again", "--quiet") == ""
    assert_same(sbmlabm.open("again"), expected)
    assert "--resume" in command("run", COLONY, "--out", "again", status=1)
    command("run", "[bold]", "--out", "again", "--overwrite", "--sweep", "birth=1,2,3")
    assert len(sbmlabm.open("again").runs) == 12


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "absent.yaml", "--out", "x"], "absent.yaml"),
        (["run", COLONY, "--out", "x", "--set", "[/red]=1"], "'[/red]'"),
        (["run", COLONY, "--out", "x", "--set", "birth"], "--set rate=0.5"),
        (["run", COLONY, "--out", "x", "--set", "birth=0,5"], "point"),
        (["run", COLONY, "--out", "x", "--set", "birth=1", "--set", "birth=2"], "twice"),
        (["run", COLONY, "--out", "x", "--set", "birth=1", "--sweep", "birth=2,3"], "both give"),
        (["run", COLONY, "--out", "x", "--sweep", "birth=100,1,000"], "commas separate"),
        (["run", COLONY, "--out", "x", "--sweep", "brith=1,2"], "'birth'"),
        (["run", COLONY, "--out", "x", "--replicates", 0], "replicates"),
        (["run", COLONY, "--out", "x", "--scheduler", "nonsense://127.0.0.1:1"], "No Dask scheduler"),
        (["check", "."], "manifest.json"),
        (["init", "absent.xml"], "absent.xml"),
        (["report", "absent"], "absent"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(arguments, words):
    said = command(*arguments, status=1)
    assert said.startswith("Error: ")
    assert words in said
    assert not os.listdir()


def test_a_failed_run_is_stored_and_sets_the_status():
    said = command("run", COLONY, "--out", "x", "--sweep", "birth=1,-1,2", status=1)
    assert "1 of 3 runs failed" in said
    with pytest.warns(UserWarning, match="1 failed"):
        assert sbmlabm.open("x").runs["stopped"].tolist() == ["until", "failed", "until"]


def test_a_large_job_is_summed_up_without_its_counts(monkeypatch):
    assert "Cell" in command("run", COLONY, "--out", "small")
    monkeypatch.setattr("sbmlabm.cli.commands.SUMMARY_ROWS", 2)
    assert command("run", COLONY, "--out", "large").startswith("1 run, seed 1\nStored")


def test_check_explains(colony):
    assert command("check", COLONY) == f"{colony.check()}\n"


@pytest.mark.parametrize(
    "antimony",
    ["J: A -> B; k * A; A = 0.5; B = 0; k = 1; E: at time > 1: A = 1", "k = 1", "run' = 1; run = 0; null := 2 * run"],
)
def test_init_gives_a_model_that_runs(antimony):
    Path("my: cell é.ant").write_text(antimony)
    Path("model.yaml").write_text(command("init", "my: cell é.ant"), encoding="utf-8")
    result = sbmlabm.load("model.yaml").simulate()
    assert result.counts["Cell"].iloc[-1] == 1 + len(result.events["division"])
    schema = Path("model.yaml").read_text(encoding="utf-8").splitlines()[0].partition("$schema=")[2]
    assert "agents" in json.loads(Path(url2pathname(urlparse(schema).path)).read_bytes())["properties"]


def test_init_writes_a_file_elsewhere_but_never_over_one():
    Path("cell.ant").write_text("x' = -x; x = 1")
    Path("models").mkdir()
    command("init", "cell.ant", "--out", "models/colony.yaml")
    assert sbmlabm.load("models/colony.yaml").simulate().states["Cell"]["x"].iloc[0] == 1
    assert "exists" in command("init", "cell.ant", "--out", "cell.ant", status=1)


def test_report(colony):
    colony.simulate(out="result")
    command("report", "result")
    assert ".html" in command("report", "result", "--out", "result/manifest.json", status=1)
    assert "division" in Path("result/report.html").read_text(encoding="utf-8")


def test_examples_are_copied_with_their_schemas():
    command("examples", "copy")
    model = Path("copy/examples/inference/model.yaml")
    assert (model.parent / model.read_text().splitlines()[0].partition("$schema=")[2]).is_file()
    assert "exists" in command("examples", "copy", status=1)


def test_the_module_runs():
    said = subprocess.check_output([sys.executable, "-m", "sbmlabm", "--version"], text=True)
    assert said == f"sbmlabm {sbmlabm.__version__}\n"
