"""The engine as plain Python, with bounds checks and its invariants verified, against the same engine compiled."""

import subprocess
import sys

import pandas as pd
import pytest
from engine.tiny import FAILING, IN_LEGS, MODELS, ON_ROADRUNNER, SPLIT, jumping, keys, tables_of

from sbmlabm.codegen import odes
from sbmlabm.native import pointers
from sbmlabm.plan import model as planning
from sbmlabm.scheduler import indexes, population
from sbmlabm.simulation import abreast


def assert_same_in_python(monkeypatch, model, **options):
    native = tables_of(model, **options)
    monkeypatch.setenv("SBMLABM_PLAIN_PYTHON", "1")
    plain = tables_of(model, **options)
    assert list(plain) == list(native)
    for name, table in native.items():
        pd.testing.assert_frame_equal(plain[name], table, check_exact=True, obj=name)
    return native["runs"]


@pytest.mark.parametrize("name", MODELS)
def test_the_tables_are_the_same(monkeypatch, name):
    assert assert_same_in_python(monkeypatch, MODELS[name])["error"].isna().all()


@pytest.mark.parametrize("name", ON_ROADRUNNER)
def test_the_tables_are_the_same_on_roadrunner(monkeypatch, name):
    assert assert_same_in_python(monkeypatch, ON_ROADRUNNER[name], engine="roadrunner")["error"].isna().all()


APART = {
    "division": {**SPLIT, "rate": "m.s"},
    "shedding": {"rule": "Cell(m) -> m + Flake", "rate": "1e30 * (m.generation == 1) * (m.s < 9)", "do": "m.s = 9"},
    "decay": {"rule": "Flake ->", "rate": "9 * Flake.age"},
}


@pytest.mark.parametrize("model", [IN_LEGS, keys({"Cell": "s' = 1; s = 1", "Flake": {}}, APART, count=32, until=0.6)])
def test_the_tables_are_the_same_in_legs(monkeypatch, model):
    monkeypatch.setattr(planning, "legs_from", lambda _: 1)
    assert assert_same_in_python(monkeypatch, model)["error"].isna().all()


ABREAST = {
    "jumps": keys({"Cell": jumping("=> P; k; P => ; P; P = 0; k = 1", set={"k": "K^2"})}, count=1),
    "equations": keys(
        {"Cell": {"antimony": "s' = k * s / (1 + s); s = 1.7; k = 1", "set": {"k": "K^0.3"}}},
        {"division": {**SPLIT, "when": "m.s >= 2"}},
        count=1,
        until=0.6,
        record={"states": {"Cell": ["s"]}},
        rtol=1e-5,
    ),
}


@pytest.mark.parametrize("name", ABREAST)
def test_the_tables_are_the_same_abreast(monkeypatch, name):
    monkeypatch.setattr(abreast, "WORTHWHILE", 0)
    monkeypatch.setattr(odes, "ATTEMPTS_WORTH_LANES", 0)
    model = ABREAST[name] | {"parameters": {"K": 1}}
    assert assert_same_in_python(monkeypatch, model, sweep={"K": list(range(2, 13))})["error"].isna().all()


@pytest.mark.parametrize("name", FAILING)
def test_the_faults_are_the_same(monkeypatch, name):
    assert assert_same_in_python(monkeypatch, FAILING[name])["error"].notna().all()


def test_an_index_that_misses_a_removal_is_found(monkeypatch):
    monkeypatch.setenv("SBMLABM_PLAIN_PYTHON", "1")
    monkeypatch.setattr(indexes, "set_due", lambda *_: None)
    with pytest.raises(AssertionError, match="the queue is behind"):
        tables_of(MODELS["pairs"])


def test_a_row_that_was_not_made_room_for_is_found(monkeypatch):
    monkeypatch.setenv("SBMLABM_PLAIN_PYTHON", "1")
    reserve = population.reserve
    monkeypatch.setattr(population, "reserve", lambda run, buffer, rows: reserve(run, buffer, 1))
    with pytest.raises(IndexError, match="outside its block"):
        tables_of(MODELS["lanes"])
    pointers.know_only([])


def test_numba_works_after_importing_every_module():
    script = """
import importlib, pkgutil, sbmlabm
for module in pkgutil.walk_packages(sbmlabm.__path__, "sbmlabm."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
import numba, numpy
assert numba.njit(lambda x: (x + 1).sum() + x[0])(numpy.ones(3)) == 7
"""
    subprocess.run([sys.executable, "-c", script], check=True)
