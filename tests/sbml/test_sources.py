"""Files, archives and objects, as people have them."""

import bz2
import gzip
import lzma
import math
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from pytest import approx

from sbmlabm.cli.starter import model_file
from sbmlabm.errors import ModelError
from sbmlabm.expressions.tree import num, sym
from sbmlabm.sbml import read_equations

DECAY = "# Größe in µm\ndecay: X -> ; k * X\nk = 2; X = 10\n"
MANIFEST = '<omexManifest xmlns="http://identifiers.org/combine.specifications/omex-manifest">{}</omexManifest>'
ENTRY = '<content location="./{}" format="http://identifiers.org/combine.specifications/sbml" master="{}"/>'


def decay_sbml():
    return read_equations(antimony=DECAY).sbml


def including(source):
    return f"""<sbml xmlns="http://www.sbml.org/sbml/level3/version2/core" level="3" version="2"
    xmlns:comp="http://www.sbml.org/sbml/level3/version1/comp/version1" comp:required="true"><model id="top">
    <comp:listOfSubmodels><comp:submodel comp:id="A" comp:modelRef="part"/></comp:listOfSubmodels></model>
    <comp:listOfExternalModelDefinitions><comp:externalModelDefinition comp:id="part" comp:source="{source}"/>
    </comp:listOfExternalModelDefinitions></sbml>"""


def archive(path, contents, masters):
    with zipfile.ZipFile(path, "w") as opened:
        opened.writestr("manifest.xml", MANIFEST.format("".join(ENTRY.format(*x) for x in masters.items())))
        for name, text in contents.items():
            opened.writestr(name, text)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("suffix", ["ant", "xml"])
def test_files_as_people_save_them(tmp_path, encoding, suffix):
    path = tmp_path / f"my modèle.{suffix}"
    text = DECAY if suffix == "ant" else decay_sbml().replace("<model ", '<model name="Größe" ')
    path.write_text(text, encoding=encoding, newline="\r\n")
    assert read_equations(path).reactions == read_equations(antimony=DECAY).reactions


def test_a_changed_file_is_read_again(tmp_path):
    path = tmp_path / "cell.ant"
    for value in (1, 2):
        path.write_text(f"k = {value}")
        assert read_equations(path).initial({}) == {"k": num(value)}
    assert read_equations(str(path)) is read_equations(path)


def test_imports_are_relative_to_their_file(tmp_path):
    parts = tmp_path / "the pärts"
    parts.mkdir()
    (parts / "inner.xml").write_text(decay_sbml().replace("__main", "inner"))
    (parts / "outer.ant").write_text('import "inner.xml"\nmodel outer()\nI: inner()\nend', encoding="utf-8-sig")
    text = '# import "nothing"\nimport "the pärts/outer.ant"\nmodel main()\nO: outer()\nO.I.k = 5\nend'
    (tmp_path / "main.ant").write_text(text, encoding="utf-8")
    for equations in (read_equations(tmp_path / "main.ant"), read_equations(antimony=text, folder=tmp_path)):
        assert equations.initial({})["O_I_k"] is num(5)


def test_external_models(tmp_path):
    (tmp_path / "my part.xml").write_text(decay_sbml(), encoding="utf-8-sig")
    (tmp_path / "top.xml").write_text(including("my%20part.xml"))
    equations = read_equations(tmp_path / "top.xml")
    assert list(equations.reactions) == ["A__decay"]
    assert "comp:" not in equations.sbml


def test_an_archive_gives_its_master_model(tmp_path):
    contents = {"models/top.xml": including("part.xml"), "models/part.xml": decay_sbml()}
    path = archive(tmp_path / "a.omex", contents, {"models/part.xml": "false", "models/top.xml": "true"})
    assert list(read_equations(path).reactions) == ["A__decay"]
    with pytest.raises(ModelError, match="several SBML models"):
        read_equations(archive(path, contents, dict.fromkeys(contents, "false")))


def test_an_archive_stays_in_its_folder(tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "scratch"))
    (tmp_path / "part.xml").write_text(decay_sbml())
    contents = {"top.xml": including("../../part.xml"), "../../stray.txt": "text"}
    with pytest.raises(ModelError, match="outside the archive"):
        read_equations(archive(tmp_path / "a.omex", contents, {"top.xml": "true"}))
    assert not list(tmp_path.rglob("stray.txt"))


def test_archives_as_people_make_them(tmp_path):
    path = tmp_path / "a.omex"
    for listed, name in (("my%20model.xml", "my model.xml"), ("50%25.xml", "50%25.xml")):
        assert list(read_equations(archive(path, {name: decay_sbml()}, {listed: "true"})).reactions) == ["decay"]
    manifest = MANIFEST.format(ENTRY.format("m.xml", "true"))
    for contents in ({"a/m.xml": decay_sbml(), "a/manifest.xml": manifest}, {"m.xml": decay_sbml(), "._m.xml": "?"}):
        with zipfile.ZipFile(path, "w") as opened:
            for name, text in contents.items():
                opened.writestr(name, text)
        assert list(read_equations(path).reactions) == ["decay"]


@pytest.mark.parametrize(("suffix", "library"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files(tmp_path, suffix, library):
    path, packed = tmp_path / f"cell.xml.{suffix}", library.compress(decay_sbml().encode())
    path.write_bytes(packed)
    assert list(read_equations(path).reactions) == ["decay"]
    path.write_bytes(packed[:-20])
    with pytest.raises(ModelError, match=r"cell\.xml.*damaged"):
        read_equations(path)


def test_a_package_is_refused_only_if_it_is_used():
    declaration = 'xmlns:q="http://www.sbml.org/sbml/level3/version1/multi/version1" q:required="true" level='
    declared = decay_sbml().replace("level=", declaration, 1)
    assert list(read_equations(declared).reactions) == ["decay"]
    assert "multi" not in read_equations(declared).sbml
    for use in ("<q:listOfTransitions/></model>", "<listOfEvents q:extra='1'/></model>"):
        with pytest.raises(ModelError, match="package 'multi'"):
            read_equations(declared.replace("</model>", use))


BAD_FILES = {
    "entity 'a'": '<!DOCTYPE sbml [<!ENTITY a "text">]><sbml>&a;</sbml>',
    "not well-formed.*line 2": "<sbml>\n<model></sbml>",
    "not SBML.*<html>": "<html></html>",
    "empty": "\n",
    "UTF-16": "k = 1".encode("utf-16-le").decode("latin-1"),
    "not a local file": including("https://models.invalid/part.xml"),
    "Download it": 'import "https://models.invalid/part.ant"',
    "contains itself": including("cell.txt"),
    "imports itself": 'import "cell.txt"',
    "no file.*Did you mean 'cell.txt'": 'import "cel.txt"',
    "package 'qual'": including("").replace("comp", "qual"),
    r"line 2 \('y = 3 \*'\)": "x = 1\ny = 3 *\nz = 2",
    "line 2.*U\\+2212": "x = 1\ny = \u22123",
    "'k' stands outside the model 'cell'": "model cell()\nk = 1\nend\nk = 2",
    "'k' stands outside the model 'first'": "k = 2\nmodel *first()\nk = 1\nend",
}


@pytest.mark.parametrize("words", BAD_FILES)
def test_bad_files(tmp_path, words):
    path = tmp_path / "cell.txt"
    path.write_text(BAD_FILES[words], encoding="utf-8")
    with pytest.raises(ModelError, match=words):
        read_equations(path)


def test_unknown_math_is_refused():
    with pytest.raises(ModelError, match="line"):
        read_equations(decay_sbml().replace("<times/>", "<gcd/>"))


@pytest.mark.parametrize("name", ["on", "off", "lambda", "time", "gamma"])
def test_awkward_ids_in_antimony(name):
    assert read_equations(antimony=f"x' = {name} * x; x = 1; {name} = 2").rate_rules["x"] is sym(name) * sym("x")


def test_antimony_from_many_threads():
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda k: read_equations(antimony=f"threaded = {k}").initial({})["threaded"].value, range(24))
    assert list(found) == list(range(24))


def test_a_roadrunner_object_gives_its_current_values(evaluate):
    import roadrunner

    text = """compartment V = 2; V' = 1; species X in V, $B in V, C in V; substanceOnly species M in V
    X -> M; k * X; k = 1; X = 10 * k; B = 3; C = 1; C' = 1; M = 0; q = 3 * k"""
    runner = roadrunner.RoadRunner(read_equations(antimony=text).sbml)
    runner["k"] = 0.25
    runner.simulate(0, 1, 2)
    with pytest.warns(UserWarning, match="q = 3, from before"):
        equations = read_equations(runner)
    for name in ("V", "k", "q"):
        assert evaluate(equations, name) == approx(runner[name])
    for name in "XBCM":
        assert evaluate(equations, f"{name}.amount") == approx(runner[name])


def test_a_roadrunner_object_keeps_the_assignments_that_still_hold():
    import roadrunner

    text = """compartment V = 2 * T; species P in V, Q in V; P => Q; k * P; k = ln(2) / T; T = 1; P = 100 * T; Q = 5 * T
    own = 2 * T; x = normal(10, 2); twice = 2 * x"""
    runner = roadrunner.RoadRunner(read_equations(antimony=text).sbml)
    runner["[P]"], runner["own"] = 80, 7
    start = read_equations(runner).initial({"T": num(2)})
    assert [start[name].value for name in ("V", "k", "Q", "own")] == approx([4, math.log(2) / 2, 40, 7])
    assert start["x"].random and start["twice"] is 2 * start["x"]
    assert read_equations(runner).initial({})["P"] is num(160)


def test_what_may_stand_outside_an_antimony_model():
    text = 'unit uM = 1e-6 mole\nfunction f(x)\n2 * x\nend\nmodel cell()\nk = f(1)\nend\ncell is "A cell"'
    assert read_equations(antimony=text).initial({}) == {"k": num(2)}
    assert read_equations(antimony=f"{text}\nA: cell(); A.k = 5").initial({}) == {"A_k": num(5)}


def test_a_ratio_of_large_whole_numbers():
    assert read_equations(antimony="y := 2 * (5.525e11 / 4) + (-1 / 4000000000)").readings["y"] is num(
        2.7625e11 - 2.5e-10
    )


def test_missing_values_in_antimony_are_pointed_out():
    equations = read_equations(antimony="J: Substrate => B; Substrate; B = 0; substrate = 10", extend="B => C; B")
    with pytest.warns(UserWarning, match="C = 0, Substrate = 0"):
        assert equations.initial({})["Substrate"] is num(0)


def test_the_users_own_antimony_modules_are_left_alone():
    import antimony

    antimony.loadAntimonyString("model mine()\nk = 1\nend")
    loads = antimony.getNumFiles()
    read_equations(antimony="model mine()\nleft_alone = 2\nend")
    assert (antimony.getNumFiles(), antimony.getSymbolNamesOfType("mine", 0)) == (loads, ["k"])


def test_sbml_names_help_to_find_an_id(tmp_path):
    path = tmp_path / "cell.ant"
    path.write_text('species_2 => ; k * species_2; species_2 = 1; k = 1; species_2 is "Glucose"; k is "k"')
    assert read_equations(path).names == {"species_2": "Glucose"}
    assert "# Variables: species_2 (Glucose)\n" in model_file(path, None)
    with pytest.raises(ModelError, match=r"Did you mean 'species_2' \(Glucose\)\?"):
        read_equations(path).initial({"glucose": num(1)})


def test_beside_libsedml_which_tellurium_imports():
    script = """
import libsbml, libsedml
from sbmlabm.sbml import read_equations
equations = read_equations(antimony="function f(x) 2e-7 * x end; species $E in V; E = f(1)", extend="V' = 1")
print(equations.initial({})["E"], equations.variables["E"].stores_concentration)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "2e-07 True\n"


def test_no_model_has_no_equations():
    assert not read_equations().variables


@pytest.mark.parametrize(("model", "words"), [(3, "of type int"), (DECAY, "as `antimony`"), ("x" * 999, "no file")])
def test_what_is_no_model(model, words):
    with pytest.raises(ModelError, match=words):
        read_equations(model)


def test_an_archive_from_windows(tmp_path):
    for name, listed in (("models\\a.xml", "models/a.xml"), ("models/a.xml", "models\\a.xml")):
        path = archive(tmp_path / "a.omex", {name: decay_sbml()}, {listed: "true"})
        assert list(read_equations(path).reactions) == ["decay"]
    with pytest.raises(ModelError, match=r"lacks '.*b\.xml', which its manifest lists"):
        read_equations(archive(path, {"a.xml": decay_sbml()}, {"b.xml": "true"}))


def test_a_zip_file_with_other_xml_beside_the_model(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as opened:
        opened.writestr("a.xml", decay_sbml())
        opened.writestr("metadata.xml", "<RDF/>")
    assert list(read_equations(tmp_path / "a.zip").reactions) == ["decay"]
