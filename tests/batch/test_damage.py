"""A stored result gives the numbers that were stored, or an error, and reads nothing outside its folder."""

import json
import shutil

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from batch.jobs import FIXTURES, assert_same

import sbmlabm
from sbmlabm.batch import backlog, outputs
from sbmlabm.results.storage import layout
from sbmlabm.results.storage.manifests import read_manifest, write_manifest


@pytest.fixture
def in_parts(colony, tmp_path, monkeypatch):
    """Runs 0 to 5 in three parts."""
    monkeypatch.setattr(backlog, "MOST_RUNS", 2)
    monkeypatch.setattr(outputs, "PART_SECONDS", (0, 0))
    colony.simulate(replicates=6, out=tmp_path / "result", workers=1)
    return tmp_path / "result"


def flip_a_bit(path, place=0.5):
    content = bytearray(path.read_bytes())
    content[int(place * len(content))] ^= 0x01
    path.write_bytes(content)


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-9])


def swap_with_its_neighbour(path):
    shutil.copy(path.with_stem("part-000000"), path)


def test_a_flipped_bit_anywhere_in_any_file_is_noticed(stored):
    for path in [stored / "manifest.json", *stored.glob("**/part-*")]:
        content = path.read_bytes()
        for place in np.linspace(0, 0.9999, 30 if path.suffix == ".json" else 6):
            flip_a_bit(path, place)
            with pytest.raises(sbmlabm.Error, match=path.stem):
                dict(sbmlabm.open(stored).tables)
            path.write_bytes(content)


def test_other_tools_can_verify_the_pages(stored):
    path = stored / "final/Cell/part-000000.parquet"
    column = pq.read_metadata(path).row_group(0).column(2)
    flip_a_bit(
        path,
        ((column.dictionary_page_offset or column.data_page_offset) + column.total_compressed_size - 2)
        / path.stat().st_size,
    )
    with pytest.raises(OSError, match="checksum"):
        pq.read_table(path, page_checksum_verification=True)


def test_other_line_ends_are_no_damage(colony, stored):
    for path in stored.glob("**/*.json"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert_same(sbmlabm.open(stored), colony.simulate(replicates=5))


def test_a_whole_part_of_another_result_is_noticed(colony, stored, tmp_path):
    colony.simulate(replicates=5, seed=2, out=tmp_path / "other")
    shutil.copy(stored / "manifest.json", tmp_path / "other")
    with pytest.raises(sbmlabm.Error, match="another result"):
        sbmlabm.open(tmp_path / "other")


@pytest.mark.filterwarnings("ignore:.*(is missing or damaged|not a whole result)")
@pytest.mark.parametrize("damage", [flip_a_bit, cut_short, swap_with_its_neighbour, lambda path: path.unlink()])
@pytest.mark.parametrize("name", ["runs/{}.parquet", "states/Cell/{}.parquet", "checksums/{}.json"])
def test_resume_makes_only_a_damaged_part_again(colony, in_parts, damage, name):
    others = {path: path.stat().st_mtime_ns for path in in_parts.glob("**/part-00000[02].*")}
    damage(in_parts / name.format("part-000001"))
    whole = colony.simulate(replicates=6)
    assert_same(colony.simulate(replicates=6, out=in_parts, resume=True), whole)
    assert others == {path: path.stat().st_mtime_ns for path in others}
    assert len(pd.read_parquet(in_parts / "states/Cell")) == len(whole.states["Cell"])


def test_the_runs_of_other_parts_can_still_be_read(colony, in_parts):
    flip_a_bit(in_parts / "counts/part-000001.parquet")
    assert_same(sbmlabm.open(in_parts, runs=[0, 5]), colony.simulate(replicates=6), [0, 5])


def edit_manifest(folder, change):
    """As someone would who also mends the checksum."""
    content = json.loads(read_manifest(folder).model_dump_json())
    change(content)
    write_manifest(type(read_manifest(folder)).model_construct(**content), folder / layout.MANIFEST)


COMP = """<sbml xmlns="http://www.sbml.org/sbml/level3/version1/core" level="3" version="1" c:required="true"
  xmlns:c="http://www.sbml.org/sbml/level3/version1/comp/version1"><model id="m"/><c:listOfExternalModelDefinitions>
  <c:externalModelDefinition c:id="e" c:source="{}"/></c:listOfExternalModelDefinitions></sbml>"""


@pytest.mark.filterwarnings("ignore:Pydantic")
@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda manifest, path: manifest["model"].update(initial=[{"type": "Cell", "table": path}]), "folder alone"),
        (lambda manifest, path: manifest["sbml"].update(Cell=path), "one whole SBML"),
        (lambda manifest, path: manifest["sbml"].update(Cell=COMP.format(path)), "one whole SBML"),
    ],
)
def test_a_manifest_cannot_refer_to_a_file(stored, tmp_path, change, words):
    (tmp_path / "private.csv").write_text("P\n3\n")
    edit_manifest(stored, lambda manifest: change(manifest, str(tmp_path / "private.csv")))
    with pytest.raises(sbmlabm.Error, match=words):
        sbmlabm.load(stored)


def test_no_file_of_a_result_holds_the_users_path(tmp_path):
    (tmp_path / "cell.ant").write_text("x = 1")
    (tmp_path / "model.yaml").write_text(
        "{agents: {A: {model: cell.ant}}, interactions: {x: {rule: A ->, rate: 1 - time}}, "
        "initial: [{type: A, count: 99}], run: {until: 5}}"
    )
    with pytest.raises(sbmlabm.SimulationError) as caught:
        sbmlabm.load(tmp_path / "model.yaml").simulate(out=tmp_path / "result")
    assert caught.value.result.runs["error"].item().startswith("model.yaml, line 1")
    assert tmp_path.name not in (tmp_path / "result/manifest.json").read_text()


def test_only_a_finished_job_of_another_version_is_resumed(colony, in_parts, monkeypatch):
    whole = sbmlabm.open(in_parts)
    monkeypatch.setattr("sbmlabm.batch.request.versions", lambda: {"sbmlabm": "99.0"})
    assert_same(colony.simulate(replicates=6, out=in_parts, resume=True), whole)
    (in_parts / "runs/part-000002.parquet").unlink()
    files = set(in_parts.glob("**/part-*"))
    with pytest.raises(sbmlabm.Error, match=f"another version, sbmlabm {sbmlabm.__version__}.*this is sbmlabm 99.0"):
        colony.simulate(replicates=6, out=in_parts, resume=True)
    assert set(in_parts.glob("**/part-*")) == files


@pytest.mark.filterwarnings("ignore:.*not a whole result")
def test_a_result_of_format_1_is_saved_with_checksums(tmp_path):
    shutil.copytree(FIXTURES / "result-1", tmp_path / "result")
    sbmlabm.open(tmp_path / "result").save(tmp_path / "result", overwrite=True)
    assert_same(sbmlabm.open(tmp_path / "result"), sbmlabm.open(FIXTURES / "result-1"))
    assert (tmp_path / "result/checksums/part-000000.json").exists()
