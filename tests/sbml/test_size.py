"""Models that are long, deep or small until they are written out."""

import gzip
import math
import signal
import zipfile
from dataclasses import replace

import psutil
import pytest
from pytest import approx

from sbmlabm import limits
from sbmlabm.converters import apart
from sbmlabm.errors import ModelError
from sbmlabm.sbml import read_equations

CORE = 'xmlns="http://www.sbml.org/sbml/level3/version2/core" level="3" version="2"'


def modules(levels, copies, leaf="x = 1"):
    parts = ("".join(f"part{n}: m{level}()\n" for n in range(copies)) for level in range(levels))
    return f"model m0()\n{leaf}\nend\n" + "".join(f"model m{i + 1}()\n{text}end\n" for i, text in enumerate(parts))


def functions(levels, body):
    later = "".join(f"function f{level + 1}(x)\n{body.format(level)}\nend\n" for level in range(levels))
    return f"function f0(x)\nsin(x)\nend\n{later}y := f{levels}(time)"


def submodels(levels, copies, leaf=""):
    def parts(level):
        listed = "".join(f'<comp:submodel comp:id="s{n}" comp:modelRef="m{level - 1}"/>' for n in range(copies))
        return f"<comp:listOfSubmodels>{listed}</comp:listOfSubmodels>" if level else leaf

    definitions = "".join(f'<comp:modelDefinition id="m{i}">{parts(i)}</comp:modelDefinition>' for i in range(levels))
    return f"""<sbml {CORE} xmlns:comp="http://www.sbml.org/sbml/level3/version1/comp/version1" comp:required="true">
    <model>{parts(levels)}</model><comp:listOfModelDefinitions>{definitions}</comp:listOfModelDefinitions></sbml>"""


def rule(math):
    return f"""<sbml {CORE}><model><listOfParameters><parameter id="y" constant="false"/></listOfParameters>
    <listOfRules><assignmentRule variable="y"><math xmlns="http://www.w3.org/1998/Math/MathML">{math}</math>
    </assignmentRule></listOfRules></model></sbml>"""


PARAMETERS = "".join(f'<parameter id="k{index}" constant="true"/>' for index in range(1000))
TOO_LARGE = [
    (limits.ANTIMONY_OPERATORS, "y := " + " && ".join(["time"] * 30_000)),
    (limits.ANTIMONY_OPERATORS, "y := " + " \\\n + ".join(["time"] * 6000)),
    (limits.ANTIMONY_OPERATORS, "y := max(" + "1, " * 30_000 + "1)"),
    (limits.ANTIMONY_OPERATORS, "y := time" + " % 3" * 30),
    (limits.NESTING, "y := " + "sin(" * 4000 + "1" + ")" * 4000),
    (limits.NESTING, "y := time" + " - 1" * 4000),
    (limits.NESTING, "y := " + "!" * 4000 + "1"),
    (limits.NESTING, rule("<apply><sin/>" * 4000 + "<pi/>" + "</apply>" * 4000)),
    (limits.MATH_OPERANDS, rule("<apply><and/>" + "<true/>" * 30_000 + "</apply>")),
    (limits.MATH_OPERANDS, rule("<apply><plus/>" * 20 + ("<pi/>" * 1000 + "</apply>") * 20)),
    (limits.SUBMODELS, modules(20, 2)),
    (limits.SUBMODELS, submodels(20, 2)),
    (limits.SUBMODEL_DEPTH, modules(600, 1)),
    (limits.SUBMODEL_DEPTH, submodels(600, 1)),
    (limits.ANTIMONY_CHARACTERS, modules(10, 2, "; ".join(f"k{index} = 1" for index in range(1000)))),
    (limits.MODEL_BYTES, submodels(12, 2, f"<listOfParameters>{PARAMETERS}</listOfParameters>")),
    (limits.CALL_DEPTH, functions(600, "f{0}(x)")),
    (limits.FUNCTION_TERMS, functions(30, "f{0}(f{0}(x))")),
]


def refused(limit):
    return pytest.raises(ModelError, match=f"limit of {limit.most:,} {limit.what}")


@pytest.mark.parametrize(("limit", "text"), TOO_LARGE, ids=range(len(TOO_LARGE)))
def test_a_model_past_a_limit_is_refused(tmp_path, limit, text):
    (tmp_path / "cell.txt").write_text(text)
    with refused(limit):
        read_equations(tmp_path / "cell.txt")


def test_limits_hold_across_imported_files(tmp_path):
    for copies, limit in ((1, limits.SUBMODEL_DEPTH), (3, limits.SUBMODELS)):
        levels = 600 if copies == 1 else 12
        for level, text in enumerate(modules(levels, copies).split("end\n")[:-1]):
            (tmp_path / f"{level}.ant").write_text(f'import "{level - 1}.ant"\n' * (level > 0) + f"{text}end\n")
        with refused(limit):
            read_equations(tmp_path / f"{levels}.ant")


def test_many_calls_of_a_large_function_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "CALLED_TERMS", replace(limits.CALLED_TERMS, most=1000))
    with refused(limits.CALLED_TERMS):
        read_equations(antimony=functions(7, "f{0}(f{0}(x))") + "".join(f" + f7({n} * time)" for n in range(9)))


def test_files_that_unpack_past_a_limit_are_refused(tmp_path, monkeypatch):
    (tmp_path / "cell.xml.gz").write_bytes(gzip.compress(b" " * 10**7) * 1000)
    with refused(limits.MODEL_BYTES):
        read_equations(tmp_path / "cell.xml.gz")
    monkeypatch.setattr(limits, "ARCHIVE_BYTES", replace(limits.ARCHIVE_BYTES, most=10**5))
    with zipfile.ZipFile(tmp_path / "cell.omex", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("cell.xml", " " * 10**6)
    with refused(limits.ARCHIVE_BYTES):
        read_equations(tmp_path / "cell.omex")


CHAINS = {
    "rules": "a{1} := sin(a{0})  # a{0}",
    "initial assignments": "a{1} = sin(a{0})",
    "reactions": "a{1}: => X; sin(a{0})",
    "doubling": "a{1} := (sin(a{0}) + sin(a{0})) / 2",
}


@pytest.mark.parametrize("kind", CHAINS)
def test_long_chains_are_read(evaluate, kind):
    chain, expected = "\n".join(CHAINS[kind].format(index, index + 1) for index in range(300)), 0.5
    for _ in range(300):
        expected = math.sin(expected)
    equations = read_equations(antimony=f"model chain(a0)\nspecies X = 0\n{chain}\nend\nA: chain(k); k = 0.5")
    assert evaluate(equations, "A_a300") == approx(expected, rel=1e-14)
    assert not [name for name in equations.readings if not name.startswith(("A_a", "A_X", "k", "default_"))]
    assert "standin" not in equations.sbml and "onstraint" not in equations.sbml


def test_faults_in_a_long_chain_keep_their_names_and_lines():
    chain = "\n".join(f"a{index + 1} := a{index}" for index in range(100))
    with pytest.raises(ModelError, match=r"circle: .*a50"):
        read_equations(antimony=f"{chain}\na0 := a100")
    with pytest.raises(ModelError, match=r"line 101 \('b := a7 \*'\)"):
        read_equations(antimony=f"{chain}\nb := a7 *")


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer's signal")
def test_ctrl_c_ends_a_long_call_of_antimony():
    slow = "".join(f"J{index}: S{index} => S{index + 1}; S{index}\n" for index in range(50_000))  # minutes of work
    before, started = psutil.Process().children(), []

    def interrupt(*_):
        started.extend(child for child in psutil.Process().children() if child not in before)
        if started:
            raise KeyboardInterrupt

    handler, timer = signal.signal(signal.SIGALRM, interrupt), signal.setitimer(signal.ITIMER_REAL, 0.5, 0.5)
    try:
        with pytest.raises(KeyboardInterrupt):
            read_equations(antimony=slow)
    finally:
        signal.signal(signal.SIGALRM, handler)
        signal.setitimer(signal.ITIMER_REAL, *timer)
    assert not any(child.is_running() for child in started)


def test_a_crash_of_a_library_is_an_error():
    with pytest.raises(ModelError, match="crashed on this model"):
        apart(signal.raise_signal, signal.SIGTERM)


def test_notes_that_are_passed_over_keep_the_lines_of_faults():
    notes = '<notes>\n<p xmlns="http://www.w3.org/1999/xhtml">é > <notes><b/></notes>\n</p></notes >'
    text = rule("<pi/>").replace("<model>", f"<model><!-- <notes> -->{notes}")
    assert read_equations(text).readings["y"].value == math.pi
    with pytest.raises(ModelError, match="at line 3"):
        read_equations(text.replace('"false"', '"maybe"'))
