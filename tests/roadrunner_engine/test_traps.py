"""What roadrunner gets wrong, or would do to the user's own work with it."""

import math
import signal
import threading
import time

import numpy as np
import pandas as pd
import pytest
import roadrunner
from engine.checks import assert_mean
from engine.running import jumping
from roadrunner import Config, Logger

import sbmlabm
from sbmlabm.roadrunner_engine.instances import Cvode, Gillespie
from sbmlabm.roadrunner_engine.loading import load

WATCH = {"watch": {"rule": "A ->", "when": "A.X > 1e300"}}
however_followed = pytest.mark.parametrize(
    "keys",
    [{}, {"record": {"times": list(np.linspace(0, 1, 21)), "states": {"A": ["X"]}}}, {"interactions": WATCH}],
    ids=["to the end", "recorded", "watched"],
)


@pytest.fixture
def contrary_settings():
    """Turns every switch of `Config`, and gives the numbers that could matter other values."""
    numbers = {"RANDOM_SEED": 5, "CVODE_MIN_ABSOLUTE": 1.0, "CVODE_MIN_RELATIVE": 0.1}
    numbers |= {"SIMULATEOPTIONS_MAXIMUM_NUM_STEPS": 2, "SIMULATEOPTIONS_MAXIMUM_TIMESTEP": 1e-3}
    numbers |= {"LLJIT_OPTIMIZATION_LEVEL": 3, "SIMULATEOPTIONS_INTEGRATOR": "rk4"}
    usual = {name: Config.getValue(getattr(Config, name)) for name in Config.getKeyList()}
    changed = {name: not value for name, value in usual.items() if isinstance(value, bool)} | numbers

    def change():
        for name, value in changed.items():
            Config.setValue(getattr(Config, name), value)

    yield change
    Config.resetToDefaults()


@however_followed
@pytest.mark.parametrize("mode", ["deterministic", "gillespie"])
def test_global_settings_do_not_change_results(roadrunner_engine, contrary_settings, mode, keys):
    text = "Off => On; Off; On => Off; On; => X; 50 * On; X => ; X; Off = 1; On = 0; X = 0"

    def final():
        return roadrunner_engine.run({"A": {"antimony": text, "mode": mode}}, initial={"A": 10}, **keys).final["A"]

    usual = final()
    contrary_settings()
    pd.testing.assert_frame_equal(final(), usual, check_exact=True)


def test_a_setting_that_breaks_roadrunner_is_named_as_the_cause(roadrunner_engine, contrary_settings):
    Config.setValue(Config.SIMULATEOPTIONS_STEPS, 10)
    with pytest.raises(sbmlabm.Error, match="resetToDefaults"):
        roadrunner_engine.run({"A": "X' = -X; X = 1"})


def test_the_log_level_is_left_alone_and_failures_are_not_logged(roadrunner_engine, capfd):
    levels, before = [], Logger.getLevel()
    look = {"look": {"rule": "A -> A", "at": [0.5], "do": lambda A: levels.append(Logger.getLevel())}}
    Logger.setLevel(Logger.LOG_WARNING)
    try:
        with pytest.raises(sbmlabm.SimulationError, match="cannot go on"):
            roadrunner_engine.run({"A": "X' = X^2; X = 1"}, look, until=2)
        assert [*levels, Logger.getLevel()] == [Logger.LOG_WARNING] * 2
    finally:
        Logger.setLevel(before)
    assert capfd.readouterr().err == ""


@however_followed
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("=> X; 100; Y => ; 50 * Y; use: => X; Y / Y; Y = 2", "'use' of A is not a number"),
        ("Y => ; 50 * Y; use: => X; 1 / Y; Y = 2", "'use' of A is infinite"),
        ("Y => ; 50 * Y; use: => X; Y - 0.5; Y = 2", "'use' of A is negative"),
        ("=> X; 1; use: Y => ; 50; Y = 2", "'use' of A makes the count of Y negative"),
    ],
)
def test_jumps_that_go_wrong_are_errors(roadrunner_engine, text, message, keys):
    with pytest.raises(sbmlabm.SimulationError, match=message):
        roadrunner_engine.run({"A": jumping(f"{text}; X = 0")}, **keys)


@however_followed
def test_a_fault_in_a_future_that_never_comes_is_none(roadrunner_engine, keys):
    rescue = {"rescue": {"rule": "A -> A", "at": [0.12], "do": "A.X = 10000"}}
    keys = keys | {"interactions": keys.get("interactions", {}) | rescue}
    result = roadrunner_engine.run({"A": jumping("X => ; 400; X = 100")}, initial={"A": 50}, **keys)
    assert_mean(10_000 - result.final["A"]["X"], 400 * 0.88)


@pytest.mark.parametrize(
    "formula",
    [
        *(f"factorial({x} * one)" for x in (0, 5, 20, 2.5, 0.01, -0.5, -1.5, -7.3, 150.5)),
        *(f"piecewise(1, nan_ {op} one, 2)" for op in ("<", "<=", ">", ">=", "==", "!=")),
        *("piecewise(1, 0 < one < 2, 2)", "piecewise(1, 0 < one < nan_, 2)", "piecewise(1, !(nan_ > one), 2)"),
        *("quotient(1e12 * one, 7)", "quotient(-7 * one, 2)", "rem(-7 * one, 2)", "root(3, -8 * one)"),
    ],
)
def test_the_engines_agree_on_mathematics(roadrunner_engine, compiled, formula):
    agents = {
        "A": f"function f(one, nan_) {formula} end; X' = f(one, ln(-one)) + {formula}; nan_ := ln(-one); one = 1; X = 0"
    }
    wanted = compiled.run(agents).final["A"]["X"].item()
    assert roadrunner_engine.run(agents).final["A"]["X"].item() == pytest.approx(wanted, rel=1e-11)


@however_followed
def test_many_jumps_between_two_readings_are_all_made(roadrunner_engine, monkeypatch, keys):
    monkeypatch.setattr("sbmlabm.roadrunner_engine.instances._WORK_OF_A_CALL", 100)
    result = roadrunner_engine.run({"A": jumping("=> X; 300; X = 0")}, initial={"A": 200}, **keys)
    assert_mean(result.final["A"]["X"], 300)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs timers")
@however_followed
@pytest.mark.parametrize(
    "agent",
    [jumping("X => 2 X; 60 * X; X = 1"), "X' = 1e9 * y; y' = -1e9 * X; X = 1; y = 0"],
    ids=["an explosion", "a fast oscillator"],
)
def test_ctrl_c_is_heard(roadrunner_engine, agent, keys):
    """The timer counts this process's own time, as does the limit."""
    roadrunner_engine.run({"A": "X' = -X; X = 1"})
    sent = []

    def interrupt(*_):
        sent.append(time.process_time())
        signal.raise_signal(signal.SIGINT)

    usual, start = signal.signal(signal.SIGVTALRM, interrupt), time.process_time()
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.3)
    try:
        with pytest.raises((KeyboardInterrupt, sbmlabm.SimulationError)):
            roadrunner_engine.run({"A": agent}, **keys)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, usual)
    assert time.process_time() - start < 20, "only a hang takes this long"


def test_a_switch_on_the_state_is_passed(roadrunner_engine):
    text = "y' = 0.01 * (1 + y^2); y = 0; X' = piecewise(1e4, y > 0.5, 0) - 0.01 * X^2; X = 0; Z' = -Z * y; Z = 1"
    assert roadrunner_engine.run({"A": text}, until=60).final["A"]["X"].item() == pytest.approx(1000)


@however_followed
def test_runs_that_share_one_of_roadrunners_seeds_still_differ(roadrunner_engine, monkeypatch, keys):
    """It has only 2^32, so among 100,000 runs some do."""
    seed, calls = Gillespie.seed, []

    def colliding(self, value):
        calls.append(value)
        seed(self, 7 if len(calls) == 1 else value)

    monkeypatch.setattr(Gillespie, "seed", colliding)
    agents, finals = {"A": jumping("=> X; 500; => Y; 500; X = 0; Y = 0")}, set()
    for run_seed in range(4):
        calls.clear()
        finals.add(tuple(roadrunner_engine.run(agents, seed=run_seed, **keys).final["A"].iloc[0][["X", "Y"]]))
    assert len(finals) == 4


@however_followed
def test_each_variable_has_its_own_tolerance(roadrunner_engine, keys):
    """roadrunner lists rate rules before species in some places, and after them in others."""
    final = roadrunner_engine.run({"A": "X => ; 9 * X; X = 1e-20; y' = 1e-9; y = 1"}, **keys).final["A"]
    assert final["X"].item() == pytest.approx(1e-20 * math.exp(-9), rel=1e-4, abs=0)


def test_ids_that_are_roadrunners_own_names(roadrunner_engine, recwarn):
    final = roadrunner_engine.run({"A": "reset' = -simulate * reset; reset = 1; simulate = 1"}).final["A"]
    assert final["reset"].item() == pytest.approx(math.exp(-1), rel=1e-5)
    assert not recwarn.list
    assert callable(roadrunner.RoadRunner.reset)


@however_followed
@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("X' = 100 * piecewise(1, abs(s - 1.5) < 1e-3, 0)", 0.2 / 1.5**2),
        ("X' = 100 * exp(-((s - 1.5) / 1e-3)^2)", 0.1 * math.sqrt(math.pi) / 1.5**2),
        ("S => X; 10 * S / (1e-7 + S); S = 2", 2),
        ("X' = piecewise(100, s > 1.25, 0)", 80),
    ],
    ids=["a window", "a peak", "a pole", "a switch from zero"],
)
def test_cvode_steps_over_nothing(roadrunner_engine, text, wanted, keys):
    final = roadrunner_engine.run({"A": f"s' = s^2 * (1 - (s / 3)^60); s = 1; X = 0; {text}"}, **keys).final["A"]
    assert final["X"].item() == pytest.approx(wanted, rel=1e-3)


@however_followed
def test_a_species_goes_below_zero_only_by_its_own_equation(roadrunner_engine, keys):
    cell = {"antimony": "X => ; 900 * X / (1 + X); X = 1; Y => ; k; Y = 0.5; k = 1", "set": {"k": "uniform(1, 2)"}}
    final = roadrunner_engine.run({"A": cell}, initial={"A": 5}, **keys).final["A"]
    assert (final["X"] >= 0).all()
    assert np.allclose(final["Y"], 0.5 - final["k"])


def test_a_second_model_of_the_same_text_takes_the_same_steps():
    """roadrunner's cache gives a model that does not stop at a `piecewise`."""
    keys = {"agents": {"A": {"antimony": "X' = piecewise(-X^2, X > 0.7, -X / 3); X = 1"}}, "initial": [{"type": "A"}]}
    models = [sbmlabm.Model(**keys), sbmlabm.Model(**keys)]
    first, second = (x.simulate(until=3, engine="roadrunner", progress=False).final["A"]["X"].item() for x in models)
    assert first == second


@pytest.mark.parametrize("absorption", [12, 30, 100])
def test_doses_of_a_species_with_a_rate_rule_that_runs_out_in_between(absorption):
    text = f"""
        species G = 0, X = 0, P = 0; n = 0; k = {absorption}
        G' = -k * G; X' = k * G - 2 * X + P; P' = 1.5 * X - P
        at time >= 2 * n + 0.15: n = n + 1, G = G + 1.125
    """
    model = sbmlabm.Model(agents={"A": {"antimony": text}}, initial=[{"type": "A"}], record={"states": {"A": ["X"]}})
    found, expected = (model.simulate(until=100, engine=x).states["A"]["X"] for x in ("roadrunner", "compiled"))
    np.testing.assert_allclose(found, expected, rtol=1e-4)


def test_a_call_that_fails_at_a_dip_below_zero_is_made_again_from_its_start(monkeypatch):
    slopes, original = [], Cvode.slopes

    def failing_once(*arguments):
        slopes.append(original(*arguments))
        if len(slopes) == 1:
            raise RuntimeError
        return slopes[-1]

    monkeypatch.setattr(Cvode, "slopes", failing_once)
    text = "species G = 1; G' = -G / (1e-9 + G); X' = G; X = 0"
    model = sbmlabm.Model(agents={"A": {"antimony": text}}, initial=[{"type": "A"}], interactions=WATCH)
    assert model.simulate(until=9, engine="roadrunner").final["A"]["X"].item() == pytest.approx(0.5, rel=1e-5)
    assert slopes


def test_a_switch_that_turns_on_a_variable_from_next_to_nothing():
    text = "x' = 1 - x^2 / 1e9; x = 0; y' = piecewise(100 * (1 - y), x > 50, -y / 2); y = 1e-190"
    model = sbmlabm.Model(agents={"A": {"antimony": text}}, initial=[{"type": "A"}])
    found, expected = (model.simulate(until=50.02, engine=x).final["A"]["y"].item() for x in ("roadrunner", "compiled"))
    assert found == pytest.approx(expected, rel=1e-2) and 0.8 < found < 0.9


def test_ctrl_c_is_heard_while_a_model_loads():
    released, returned = threading.Event(), []

    class Slow:
        def _load(self, text, options):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            returned.append(released.wait(20))

    with pytest.raises(KeyboardInterrupt):
        load("", Slow)
    assert not returned
    released.set()
