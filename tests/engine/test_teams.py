"""Threads that share the work on a population whose agents do meet have to give the tables of one."""

import pandas as pd
import pytest
from engine.tiny import SPLIT, jumping, keys

import sbmlabm
from sbmlabm.codegen import odes
from sbmlabm.simulation import team

MEETING = {"swap": {"rule": "Cell(a) + Cell(b) -> a + b", "rate": 1e-4, "do": "a.s = b.s"}}
FAINT = {"fight": {"rule": "Cell(a) + Cell(b) -> a", "rate": 1e-12}}
HALVE = "a, b = split(m, 0.5, divide=[s], species='amounts')"
OWN = {"set": {"s": "uniform(1, 2)"}}
RING = "; ".join(f"X{i} => X{(i + 1) % 70}; s * X{i}; X{i} = 2" for i in range(70))
STATES = {"states": {"Cell": ["s"]}}
FED = "species Se = 0; Se => x; s * Se / (9 + Se); x => ; 400 * x; s' = 200 * x; x = 0; s = 1"
MODELS = {
    "jumps": keys({"Cell": jumping("=> P; 30 * s; P => ; P; P = 0; s = 1") | OWN}, MEETING, 300, record=STATES),
    "many reactions": keys({"Cell": jumping(f"{RING}; s = 1") | OWN}, MEETING, 150, record=STATES),
    "leaps": keys({"Cell": jumping("=> P; 1e5 * s; P => ; P; P = 0; s = 1", mode="adaptive") | OWN}, MEETING, 150),
    "stiff": keys({"Cell": {"antimony": "x' = 1e5 * (s^2 - x); s' = 1 / (1 + x); x = 0; s = 1"} | OWN}, MEETING, 999),
    "noise": keys({"Cell": {"antimony": "s' = -s^3; s = 1", "noise": {"s": 0.3}}}, MEETING, 200, record=STATES),
    "failing": keys({"Cell": {"antimony": "x' = x^2 * (s - 1.5) * 9; x = 1; s = 1"} | OWN}, MEETING, 900),
    "medium": keys(
        {"Cell": {"antimony": FED, "shares": {"Se": "Medium.S"}} | OWN, "Medium": "=> S; 300; S => ; S; S = 9"},
        {"division": {**SPLIT, "when": "m.s >= 2", "do": HALVE}, "death": {"rule": "Cell ->", "rate": 0.3}},
        record=STATES,
    )
    | {"initial": [{"type": "Cell", "count": 600}, {"type": "Medium"}]},
}
MODELS["failing"]["agents"]["Cell"]["set"] = {"s": "1 + (uniform(0, 1) < 0.01) * uniform(0.8, 2)"}


@pytest.fixture
def shared(monkeypatch):
    """Has any work shared out, and lists each time that it is."""
    monkeypatch.setattr(team, "WORTHWHILE", 1)
    monkeypatch.setattr(team, "_SLICE", 16)
    monkeypatch.setattr(odes, "ATTEMPTS_WORTH_LANES", 0)
    times, work = [], team.Team._work
    monkeypatch.setattr(team.Team, "_work", lambda self, *task: times.append(work(self, *task)))
    return times


def tables(model, workers):
    try:
        return model.simulate(seed=3, workers=workers, progress=False).tables
    except sbmlabm.SimulationError as error:
        return error.result.tables


@pytest.mark.parametrize("name", MODELS)
def test_the_tables_do_not_depend_on_the_threads(shared, name):
    model = sbmlabm.Model(**MODELS[name])
    alone = tables(model, 1)
    assert not shared
    assert alone["runs"]["error"].notna().item() == (name == "failing")
    for workers in (2, 5):
        together = tables(model, workers)
        for table, rows in alone.items():
            pd.testing.assert_frame_equal(together[table], rows, check_exact=True, obj=table)
    assert shared


def test_an_interrupt_stops_every_thread(shared, monkeypatch):
    def heed(self, address):
        monkeypatch.setattr(self, "_interrupted", interrupt)
        plain(self, address)

    def interrupt():
        raise KeyboardInterrupt

    plain = team.Team._heed
    monkeypatch.setattr(team.Team, "_heed", heed)
    initial = [{"type": "Cell", "count": 300}, {"type": "Cell", "count": 100, "set": {"s": 1e8}}]
    model = sbmlabm.Model(**keys({"Cell": jumping("=> P; s; P => ; P; P = 0; s = 1")}, FAINT) | {"initial": initial})
    with pytest.raises(KeyboardInterrupt):
        model.simulate(seed=3, workers=3, progress=False, record={"every": 2})
