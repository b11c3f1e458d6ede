"""Constants that follow others, and constants that an agent takes along to another type."""

from itertools import permutations

import pandas as pd
import pytest

import sbmlabm

MADE = "a = 4; d = 1; v = a * d; w = 2 * v; r = a * bernoulli(1); X = a; X' = 0; total = a + X; P' = w; P = 0"
NAMES = ["a", "v", "w", "r", "X", "total"]


def after(engine, do, rule="Cell -> Cell", cell=MADE, initial=None, names=NAMES, **options):
    result = engine.run(
        {"Cell": cell},
        {"change": {"rule": rule, "at": [0.5], "do": do}},
        initial,
        record={"states": {"Cell": names}},
        **options,
    )
    return result.states["Cell"][names].to_numpy().tolist()


def induce(Cell):
    Cell.a = 40


@pytest.mark.parametrize("do", ["Cell.a = 40", induce])
def test_constants_follow_a_kernel(engine, do):
    assert after(engine, do, names=[*NAMES, "P"]) == [pytest.approx([40, 40, 80, 4, 4, 8, 44])]


def test_a_later_statement_reads_what_has_followed(compiled):
    assert after(compiled, "Cell.a = 40; Cell.X = Cell.w", names=["X"]) == [[80]]


def pin_and_induce(Cell):
    Cell.v = 4
    Cell.a = 40


@pytest.mark.parametrize("do", ["Cell.v = 4; Cell.a = 40", "Cell.a = 40; Cell.v = 4", pin_and_induce])
def test_a_constant_that_a_kernel_gave_stays(compiled, do):
    assert after(compiled, do, names=["a", "v", "w"]) == [[40, 4, 8]]


@pytest.mark.parametrize("do", ["Cell.a = 40", induce])
def test_a_constant_that_was_given_at_the_start_stays(compiled, do):
    initial = [{"type": "Cell", "set": {"v": 4}}, {"type": "Cell", "table": pd.DataFrame({"v": [3]})}, {"type": "Cell"}]
    assert after(compiled, do, initial=initial, names=["w"]) == [[8], [6], [80]]
    assert after(compiled, do, cell={"antimony": MADE, "set": {"v": 4}}, names=["w"]) == [[8]]


def test_constants_follow_in_newborns(compiled):
    def in_python(m, x, y):
        sbmlabm.copy(m, into=x, a=1)
        sbmlabm.new(y, a=2)

    rule = "Cell(m) -> Cell(x) + Cell(y)"
    for do in ("x = copy(m, a=1); y = new(a=2)", in_python, "x, y = split(m, 0.25, divide=[a]); y.a = 2"):
        assert after(compiled, do, rule, names=["w"]) == [[2], [4]]
    assert after(compiled, "x.a = 1; y.a = 2", rule, "a = 4; w = 2 * a", names=["w"]) == [[2], [4]]


def test_an_event_makes_nothing_follow(engine):
    assert after(engine, "Cell.d = 1", cell=f"{MADE}; at time > 0.2: a = 40", names=["a", "v"]) == [[40, 4]]


def test_a_constant_follows_a_fixed_species_and_a_compartment(compiled):
    cell = "compartment V = 2 * r; r = 1; species $E in V = 3; v = 10 * E"
    assert after(compiled, "Cell.E = 5", cell=cell, names=["v"]) == [[50]]
    assert after(compiled, "Cell.r = 2", cell=cell, names=["V", "E", "v"]) == [[4, 1.5, 15]]


def infect(Healthy, Infected):
    sbmlabm.copy(Healthy, into=Infected)


@pytest.mark.parametrize("do", ["Infected = copy(Healthy)", infect])
def test_a_change_of_type_carries_own_constants(engine, do):
    names = ["given", "drawn", "written", "typed", "preset", "made", "plain", "trait"]
    healthy = "given = 1; drawn = 5 * bernoulli(1); written = 1; typed = 1; preset = 1; made = given; plain = 1"
    infected = "given = 2; drawn = 2; written = 2; typed = 2; preset = 2; made = 10 * given; plain = 2; trait = 2"
    result = engine.run(
        {
            "Healthy": {"antimony": healthy, "set": {"typed": 9}, "traits": {"trait": 1}},
            "Infected": {"antimony": infected, "set": {"preset": 8}},
        },
        {
            "write": {"rule": "Healthy -> Healthy", "when": "Healthy.given == 3", "do": "Healthy.written = 1"},
            "infection": {"rule": "Healthy -> Infected", "at": [0.5], "do": do},
        },
        [{"type": "Healthy", "set": {"given": 3, "preset": 3, "trait": 7}}, {"type": "Healthy"}],
        record={"states": {"Infected": names}},
    )
    assert result.states["Infected"][names].to_numpy().tolist() == [
        [3, 5, 1, 2, 8, 30, 2, 7],
        [2, 5, 2, 2, 8, 20, 2, 2],
    ]


def test_own_constants_survive_two_changes_of_type_and_others_take_no_room(compiled):
    rules = {
        "first": {"rule": "A -> B", "at": [0.3], "do": "B = copy(A)"},
        "second": {"rule": "B -> C", "at": [0.6], "do": "C = copy(B)"},
    }
    result = compiled.run(dict.fromkeys("ABC", "x = 0; k = 1; v = 2 * k"), rules, [{"type": "A", "set": {"x": 3}}])
    assert result.final["C"].drop(columns=["run", "agent", "age", "generation"]).to_dict("list") == {"x": [3]}


@pytest.mark.parametrize(
    "declared", list(permutations(["species $E in cell", "species P in cell", "substanceOnly species B in cell"]))
)
def test_a_split_ignores_the_order_of_declarations(compiled, declared):
    cell = f"compartment cell; {'; '.join(declared)}; cell := B; => B; 0 * B; B = 4; E = 5; P = 3"
    rule, names = "Cell(m) -> Cell(x) + Cell(y)", ["cell", "E", "P"]
    assert after(compiled, "x, y = split(m, 0.25)", rule, cell, names=names) == [[1, 5, 3], [3, 5, 3]]
    assert after(compiled, "x = copy(m, P=7, E=6, B=2); y = new()", rule, cell, names=names)[0] == [2, 6, 7]
