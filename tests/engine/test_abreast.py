"""Small runs that are made abreast, so that their agents share lanes, have to give the tables that they do alone."""

import math

import pandas as pd
import pytest
from engine.tiny import SPLIT, jumping, keys

import sbmlabm
from sbmlabm.codegen import odes
from sbmlabm.native.workspace import Waiting
from sbmlabm.simulation import abreast

VARIED = {"set": {"k": "K^1.3", "s": "uniform(1, 1.5)"}}
GROWING = {"antimony": "x' = 900 * (k * s^2 - x); s' = x / (1 + x); x = 0; s = 1; k = 1"} | VARIED
PULSED = "x' = k * (time % 0.7 < k / 4) - x^2 * s; at x > 0.4 * k: x = k / 9; x = 0; s = 1; k = 1"
GENE = jumping("=> P; 90 * k; P => ; s * P; P = 0; s = 1; k = 1") | VARIED
LEAPING = jumping("=> P; 2e3 * k^3; P => ; 9 * s * P; P = 0; s = 1; k = 1", mode="adaptive") | VARIED
EVERYTHING = {"lineage": True, "states": {"Cell": ["s"]}, "totals": {"Cell": ["s"]}}
DEATH = {"rule": "Cell ->", "rate": 0.3}
MODELS = {
    "one cell's jumps": keys({"Cell": GENE}, count=1),
    "recorded jumps": keys({"Cell": GENE}, {"death": DEATH}, record={"states": {"Cell": ["P"]}}),
    "leaps": keys({"Cell": LEAPING}, {"death": DEATH}, count=1, record={"states": {"Cell": ["P"]}}),
    "jumps with a trigger": keys({"Cell": GENE}, {"end": {"rule": "Cell ->", "when": "Cell.P > 90 * K"}}),
    "one cell's equations": keys({"Cell": GROWING}, count=1),
    "switches and events": keys({"Cell": {"antimony": PULSED} | VARIED}, count=1, record={"states": {"Cell": ["x"]}}),
    "division by size": keys({"Cell": GROWING}, {"division": {**SPLIT, "when": "m.s >= 1 + K"}}, 2, 3, EVERYTHING),
    "meeting": keys(
        {"Cell": GROWING, "Gene": GENE},
        {
            "division": {**SPLIT, "rate": "K * m.s^3 / 4"},
            "kick": {"rule": "Cell(c) + Gene(g) -> c + g", "rate": "g.P / 300", "do": "c.x = 0"},
            "dose": {"rule": "Cell(c) -> c", "at": [0.6, 1], "probability": 0.5, "do": "c.s = c.s / 2"},
        },
        stop_when="count(Cell) >= 9",
    ),
    "some fail": keys({"Cell": {"antimony": "x' = k * x^2 * (s - 1.2); x = 1; s = 1; k = 1"} | VARIED}, count=1),
    "some fail ahead": keys(
        {"Cell": {"antimony": "x' = k * x^2 * (s - 1.2); x = 1; s = 1; k = 1"} | VARIED},
        {"end": {"rule": "Cell ->", "when": "Cell.x < 0.7"}},
        count=1,
    ),
}
DESIGNS = {"replicates": {"replicates": 150}, "a sweep": {"sweep": {"K": [1 + i / 99 for i in range(150)]}}}


def tables(model, **options):
    try:
        return model.simulate(workers=1, progress=False, **options).tables
    except sbmlabm.SimulationError as error:
        return error.result.tables


@pytest.fixture
def members(monkeypatch):
    """Lists how many runs each batch's last members had finished."""
    monkeypatch.setattr(odes, "ATTEMPTS_WORTH_LANES", 0)
    finished, free = [], abreast.Members.free

    def note(self):
        finished.append(sum(x.run.abreast.waiting == Waiting.FINISHED for x in self.memories))
        free(self)

    monkeypatch.setattr(abreast.Members, "free", note)
    return finished


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("name", MODELS)
def test_the_tables_are_those_of_runs_made_alone(members, monkeypatch, name, design):
    model = sbmlabm.Model(**MODELS[name], parameters={"K": 1.7})
    monkeypatch.setattr(abreast, "WORTHWHILE", math.inf)
    alone = tables(model, **DESIGNS[design])
    assert not any(members)
    assert alone["runs"]["error"].notna().any() == name.startswith("some fail")
    monkeypatch.setattr(abreast, "WORTHWHILE", 0)
    together = tables(model, **DESIGNS[design])
    assert sum(members) > 20
    for table, rows in alone.items():
        pd.testing.assert_frame_equal(together[table], rows, check_exact=True, obj=table)


def test_a_run_that_grows_large_is_made_alone(members, monkeypatch):
    model = sbmlabm.Model(**keys({"Cell": GENE}, count="n"), parameters={"K": 0.1, "n": 1})
    sweep = {"n": [*range(1, 30), 50_000, *range(30, 40)]}
    monkeypatch.setattr(abreast, "WORTHWHILE", math.inf)
    alone = tables(model, sweep=sweep)
    monkeypatch.setattr(abreast, "WORTHWHILE", 0)
    pd.testing.assert_frame_equal(tables(model, sweep=sweep)["final/Cell"], alone["final/Cell"], check_exact=True)
    assert members[-1] == 38


def test_windows_that_end_together_are_renewed_in_the_same_order(members, monkeypatch):
    """Running ahead in lanes puts agents back in their queue at other times, which must not decide a tie."""
    meeting = {"rule": "A(a) + B + A(b) -> a + B + b", "do": "a.G = b.G"}
    model = sbmlabm.Model(
        agents={
            "A": jumping("species G = 0; => G; 1 - G; G => ; G; x = 1; x' = -x^2 / (1 + x)"),
            "B": {"traits": {"v": "uniform(0, 0.54)"}},
        },
        interactions={
            "thinned": meeting | {"rate": "0.25 * B.v * exp(-4 * (B.v - 0.2)^2) + 0.0125 * 0.5^b.age"},
            "listed": meeting | {"rate": "B.age / 36", "sampler": {"bound": "increasing", "lookahead": 0.3}},
            "budding": {"rule": "A(a) -> a + A(b)", "at": [0.77], "do": "b = copy(a)"},
            "never": {"rule": "A ->", "when": "A.x > 2"},
        },
        initial=[{"type": "A", "count": 3}, {"type": "B"}],
        record={"events": {"thinned": []}},
        run={"until": 4, "seed": 1, "replicates": 2000},
    )
    monkeypatch.setattr(abreast, "WORTHWHILE", math.inf)
    alone = tables(model)["events/thinned"]
    monkeypatch.setattr(abreast, "WORTHWHILE", 0)
    pd.testing.assert_frame_equal(tables(model)["events/thinned"], alone, check_exact=True)
    assert sum(members) > 20
