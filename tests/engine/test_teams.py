"""Threads that share the work on a population whose agents do meet have to give the tables of one."""

import pandas as pd
import pytest
from engine import tiny
from engine.tiny import SPLIT, jumping, keys

import sbmlabm
from sbmlabm.codegen import odes
from sbmlabm.codegen.words import STATE, Place
from sbmlabm.native.state import Buffer
from sbmlabm.simulation import team
from sbmlabm.simulation.memory import rows_of

MEETING = {"swap": {"rule": "Cell(a) + Cell(b) -> a + b", "rate": 1e-4, "do": "a.s = b.s"}}
FAINT = {"fight": {"rule": "Cell(a) + Cell(b) -> a", "rate": 1e-12}}
HALVE = "a, b = split(m, 0.5, divide=[s], species='amounts')"
OWN = {"set": {"s": "uniform(1, 2)"}}
RING = "; ".join(f"X{i} => X{(i + 1) % 70}; s * X{i}; X{i} = 2" for i in range(70))
STATES = {"states": {"Cell": ["s"]}}
FED = "species Se = 0; Se => x; s * Se / (9 + Se); x => ; 400 * x; s' = 200 * x; x = 0; s = 1"
RESET = "=> P; 300 * s; at P > 2: P = 0, s = s + 0.01; at P > 2: n = n + s; P = 0; s = 1; n = 0"
MODELS = {
    "jumps": keys({"Cell": jumping("=> P; 30 * s; P => ; P; P = 0; s = 1") | OWN}, MEETING, 300, record=STATES),
    "many reactions": keys({"Cell": jumping(f"{RING}; s = 1") | OWN}, MEETING, 150, record=STATES),
    "leaps": keys({"Cell": jumping("=> P; 1e5 * s; P => ; P; P = 0; s = 1", mode="adaptive") | OWN}, MEETING, 150),
    "stiff": keys({"Cell": {"antimony": "x' = 1e5 * (s^2 - x); s' = 1 / (1 + x); x = 0; s = 1"} | OWN}, MEETING, 999),
    "noise": keys({"Cell": {"antimony": "s' = -s^3; s = 1", "noise": {"s": 0.3}}}, MEETING, 200, record=STATES),
    "events": keys({"Cell": jumping(RESET) | OWN}, MEETING, 2000, record=STATES),
    "failing": keys({"Cell": {"antimony": "x' = x^2 * (s - 1.5) * 9; x = 1; s = 1"}}, FAINT),
    "medium": keys(
        {"Cell": {"antimony": FED, "shares": {"Se": "Medium.S"}} | OWN, "Medium": "=> S; 300; S => ; S; S = 9"},
        {"division": {**SPLIT, "when": "m.s >= 2", "do": HALVE}, "death": {"rule": "Cell ->", "rate": 0.3}},
        record=STATES,
    )
    | {"initial": [{"type": "Cell", "count": 600}, {"type": "Medium"}]},
}
# Those that fail are in slices that are shared out, not among the first few, which one thread tries alone.
MODELS["failing"]["initial"] = [
    {"type": "Cell", "count": count, "set": {"s": s}} for count, s in [(300, 1), (2, "uniform(1.8, 3)")] * 3
]
CROWDS = {name: x for name, x in tiny.MODELS.items() if "position" in x.get("space", ["position"])} | {
    "events": MODELS["events"]
}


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


@pytest.mark.parametrize("name", CROWDS)
def test_threads_write_to_nothing_in_the_state_but_their_rows(monkeypatch, shared, name):
    """So there can be no race, whether or not this run would have met one."""

    def others(self):
        rows = {code.population.part("rows").offset for code in self._model.types.values()}
        places = [Place(STATE, offset, Buffer) for offset in self._model.module.state.widths if offset not in rows]
        return [rows_of(place.struct_in(self._whole.run)).tobytes() for place in places]

    def checked(self, *task):
        before = others(self)
        work(self, *task)
        assert others(self) == before

    work = team.Team._work
    monkeypatch.setattr(team.Team, "_work", checked)
    first, *rest = CROWDS[name]["initial"]
    model = CROWDS[name] | {"initial": [first | {"count": 100}, *rest]}
    assert tables(sbmlabm.Model(**model), 2)["runs"]["error"].isna().all()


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
