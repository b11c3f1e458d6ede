import pickle

import pytest

from sbmlabm.errors import ModelError
from sbmlabm.spec import read_model

GOOD = """\
parameters: {speed: 1}  # per hour, at 37 °C
agents:
  Cell:
    antimony: |
      size' = size
      size = 1
    mode: gillespie
interactions:
  division:
    rule: Cell(mother) -> Cell(a) + Cell(b)
    rate: speed * mother.size
    do: |
      a, b = split(mother, 0.5, divide=[size])
      a.size += 1
initial: [{type: Cell, count: 20}]
record: {every: 1}
run: {until: 2, seed: 1}
"""
RATE, MODE, RECORD = "rate: speed * mother.size", "mode: gillespie", "record: {every: 1}"


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "model.yaml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_model(path)

    return read


@pytest.mark.parametrize(
    "content",
    [
        GOOD.encode("utf-8-sig"),
        GOOD.encode("utf-16"),
        GOOD.replace("\n", "\r\n"),
        GOOD.rstrip(),
        f"%YAML 1.2\n---\n{GOOD}...\n",
        f"{GOOD}---\n",
        f"{GOOD}sweep:\n",
        GOOD.replace("[{type: Cell, count: 20}]", "{type: Cell, count: 20}"),
    ],
    ids=range(8),
)
def test_saved_forms_give_the_same_model(read, content):
    assert read(content).model_dump() == read(GOOD).model_dump()


def test_yaml_1_2_scalars(read):
    spec = read("parameters: {y: 1e-3, NO: 010, null: 2}\nagents: {on: {traits: {off: true, n: no}}, R: }")
    assert spec.parameters == {"y": 0.001, "NO": 10, "null": 2}
    assert spec.agents["on"].traits == {"off": "1", "n": "no"}
    assert spec.agents["R"].model is None


def test_anchors_and_merges(read):
    spec = read("agents:\n  A: &a {mode: gillespie, traits: {x: 1}}\n  B: *a\n  C: {<<: *a, mode: langevin}")
    assert spec.agents["B"] == spec.agents["A"]
    assert (spec.agents["C"].mode, spec.agents["C"].traits) == ("langevin", {"x": "1"})


def test_paths_are_relative_to_the_file(read, tmp_path):
    spec = read("agents: {A: {model: my cells/é.xml}}\ninitial: [{type: A, table: data\\a.csv}]")
    assert spec.agents["A"].model == tmp_path / "my cells" / "é.xml"
    assert spec.initial[0].table == tmp_path / "data" / "a.csv"


def test_places_survive_changes_and_pickling(read):
    spec = pickle.loads(pickle.dumps(read(GOOD).changed(run={"until": 3}, engine="compiled")))
    assert spec.where("interactions", "division", "rate").endswith("model.yaml, line 11, interaction 'division', rate")
    assert spec.where("interactions", "division", "do", 1).endswith("line 14, interaction 'division', do")
    assert spec.where("agents", "Cell", "set", "x").endswith("line 3, type 'Cell', set, x")
    assert spec.where("initial", 0, "count").endswith("line 15, initial, entry 1, count")
    assert spec.where("run", "until").endswith("model.yaml, run, until")


def test_the_innermost_blame_wins(read):
    spec = read(GOOD)
    with pytest.raises(ModelError) as error, spec.blame("agents", "Cell"), spec.blame("run", "seed"):
        raise ModelError("Wrong.")
    assert str(error.value) == f"{spec.where('run', 'seed')}: Wrong."


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))
MISTAKES = {
    "misspelt key": ("mode:", "mdoe:", 7, "'mode'"),
    "misplaced key": (f"    {MODE}", MODE, 7, "under `agents`"),
    "misspelt value": ("gillespie", "gilespie", 7, "Did you mean 'gillespie'"),
    "missing key": ("type: Cell, ", "", 15, "'type' is missing"),
    "empty value": ("count: 20", "count: ", 15, "found nothing"),
    "repeated key": (RATE, f"{RATE}\n    rate: 2", 12, "on line 11 already"),
    "bare tag": (RATE, "when: ! mother.size", 11, "quotes"),
    "named tag": (RATE, "when: !mother.size", 11, "quotes"),
    "tag with brackets": (RATE, "when: !(mother.size > 1)", 11, "quotes"),
    "python tag": (RATE, "rate: !!python/name:math.pi", 11, "tag"),
    "cut in a mapping": ("count: 20", "count: max(1, 2)", 15, "'max(1'"),
    "cut in a list": (RECORD, "record: {states: {Cell: [max(size, 2)]}}", 16, "quotes"),
    "decimal comma": ("speed: 1", "speed: 1,5", 1, "point"),
    "decimal comma in a block": (MODE, "system_size: 1,5", 7, "point"),
    "no space after a colon": ("speed: 1", "speed:1", 1, "space after the colon"),
    "tab": (f"    {MODE}", f"\t{MODE}", 7, "spaces"),
    "indentation": (f"    {MODE}", f"   {MODE}", 7, "indentation"),
    "spaces at the start of a block": ("do: |", "do: |\n    ", 14, "line of spaces"),
    "no-break space": (MODE, "mode:\N{NO-BREAK SPACE}gillespie", 8, "no-break"),
    "backslash": (MODE, 'model: "C:\\models"', 7, "single quotes"),
    "unknown alias": (RATE, "rate: *k", 11, "anchor"),
    "recursive alias": (RECORD, "record: &r {states: *r}", 16, "anchor"),
    "alias expansion": (RECORD, BOMB, 30, "limit"),
    "nesting": (RECORD, "record: " + "[" * 100, 16, "limit of 20"),
    "second document": (RECORD, f"---\n{RECORD}", 16, "second"),
    "list for a mapping": ("{speed: 1}", "[speed]", 1, "name: value"),
    "expression for a number": ("speed: 1", "speed: 1/3", 1, "'1/3'"),
    "infinite": ("until: 2", "until: .inf", 17, "finite"),
    "not a name": ("division:", "cell division:", 9, "not a name"),
    "parameter named time": ("speed: 1", "time: 1", 1, "clock"),
    "type named like a column": ("agents:\n", "agents:\n  run: {}\n", 3, "fixed column"),
    "agent named like a column": ("Cell(b)", "Cell(firing)", 10, "fixed column"),
    "type in a rule": ("Cell(a)", "Clel(a)", 10, "'Cell'"),
    "name in a rule": ("Cell(a)", "mohter", 10, "'mother'"),
    "type in initial": ("type: Cell", "type: cell", 15, "'Cell'"),
    "type in record": (RECORD, "record: {totals: {Cel: [size]}}", 16, "'Cell'"),
    "type in shares": (MODE, "shares: {X: Medium.A}", 7, "no type 'Medium'"),
    "pool without a type": (MODE, "shares: {X: A}", 7, "Type.species"),
    "interaction in record": (RECORD, "record: {events: {divison: [a.size]}}", 16, "'division'"),
    "entry named like a column": (RECORD, "record: {states: {Cell: [time]}}", 16, "`(time)`"),
    "entry named like an agent": (RECORD, "record: {events: {division: [a]}}", 16, "always recorded"),
    "repeated entry": (RECORD, "record: {states: {Cell: [size, size]}}", 16, "twice"),
    "every and times": (RECORD, "record: {every: 1, times: [1]}", 16, "not both"),
    "times outside the run": (RECORD, "record: {times: [5, 6]}", 16, "from 0 to 2"),
    "too many times": ("every: 1", "every: 1e-300", 16, "limit"),
    "zero interval": ("every: 1", "every: 0", 16, "above 0"),
    "two models": (MODE, "model: cell.xml", 4, "not both"),
    "time in set": (MODE, "set: {k: 2 * time}", 7, "extend"),
    "fractional count": ("count: 20", "count: 2.5", 15, "2.5"),
    "table and count": ("count: 20", "count: 20, table: a.csv", 15, "no `count`"),
    "no trigger": (RATE, "", 9, "needs a trigger"),
    "two triggers": (RATE, f"{RATE}\n    at: 1", 12, "`rate` and `at`"),
    "probability with a rate": (RATE, f"{RATE}\n    probability: 0.5", 12, "Multiply"),
    "probability above one": (RATE, "at: 1\n    probability: 75", 12, "75"),
    "draw in a rate": (RATE, "rate: uniform(0, 1)", 11, "uniform"),
    "event of no input": (RATE, "event: divide", 11, "mother.divide"),
    "repeated time": (RATE, "at: [1, 1]", 11, "twice"),
    "key in at": (RATE, "at: {evry: 1}", 11, "'every'"),
    "too many firing times": (RATE, "at: {every: 1e-30}", 11, "limit"),
    "only a lookahead": (RATE, f"{RATE}\n    sampler: {{lookahead: 1}}", 12, "there is none"),
    "no lookahead": (RATE, f"{RATE}\n    sampler: {{bound: increasing}}", 12, "lookahead"),
    "misspelt bound": (RATE, f"{RATE}\n    sampler: {{bound: sampeld}}", 12, "'sampled'"),
    "unused bound": (RATE, f"{RATE}\n    sampler: {{method: gillespie, bound: 1}}", 12, "no bound"),
    "sampler with no rate": (RATE, "at: 1\n    sampler: {method: extrande}", 12, "goes with `rate`"),
    "kernel syntax": ("a.size += 1", "a.size += ", 14, "missing"),
    "ends before it starts": ("seed: 1", "start: 5", 17, "before it starts"),
    "negative seed": ("seed: 1", "seed: -1", 17, "-1"),
    "fractional replicates": ("seed: 1", "replicates: 1.5", 17, "1.5"),
    "too many replicates": ("seed: 1", "replicates: 1e12", 17, "limit"),
    "swept name": (RECORD, "sweep: {sped: [1]}", 16, "'speed'"),
    "swept type": (RECORD, "sweep: {Cel.k: [1]}", 16, "'Cell'"),
    "empty sweep": (RECORD, "sweep: {speed: []}", 16, "no values"),
    "huge sweep": (RECORD, f"sweep: {{speed: &v {list(range(101))}, Cell.a: *v, Cell.b: *v}}", 16, "limit"),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_mistakes_give_their_line_and_remedy(read, name):
    old, new, line, words = MISTAKES[name]
    assert old in GOOD
    with pytest.raises(ModelError) as error:
        read(GOOD.replace(old, new))
    assert error.match(rf"model\.yaml, line {line}\b")
    assert words in str(error.value)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "found nothing"),
        (GOOD.encode("utf-16-le"), "UTF-8"),
        (b"a: 1\nb: \x07", "line 2.*U\\+0007"),
        (b"#" * 2_000_001, "limit"),
        (b"- 1", "Expected a model"),
    ],
    ids=range(5),
)
def test_files_that_hold_no_model(read, content, words):
    with pytest.raises(ModelError, match=words):
        read(content)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(read, encoding):
    assert read("parameters: {größe: 2}\r\nagents: {A: {}}".encode(encoding)).parameters == {"größe": 2}


def test_wrong_files(read, tmp_path):
    read(GOOD)
    (tmp_path / "cell.xml").write_text("<sbml/>")
    for name, words in {"modle.yaml": r"Did you mean 'model\.yaml'", "": "Cannot read", "cell.xml": "init"}.items():
        with pytest.raises(ModelError, match=words):
            read_model(tmp_path / name)


@pytest.mark.parametrize(
    "rate", ["rate: >\n      speed  # basal \n      + mother.size", "rate:\n      speed // 2\n      + mother.size"]
)
def test_a_comment_cannot_take_in_the_next_line(read, rate):
    with pytest.raises(ModelError, match="line 12: YAML joins the next line to the comment"):
        read(GOOD.replace(RATE, rate))
    with_last_comment = "rate: >  # per hour\n      speed\n      + mother.size  # basal"
    assert read(GOOD.replace(RATE, with_last_comment)).interactions["division"].rate.startswith("speed + mother.size")
