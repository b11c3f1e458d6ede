"""Resuming knows a Python function by its code and by all that it refers to."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import pytest

import sbmlabm
from sbmlabm.batch.digests import function_digest

IMPORTS = """
import collections, dataclasses, decimal, enum, functools, logging, threading, types
import numpy as np, pandas as pd, pydantic
from scipy import interpolate, stats
"""

# Each defines f() with the number K somewhere within its reach.
SOURCES = [
    "f = lambda: K",
    "k = K\nf = lambda: sum(k for _ in range(2))",
    "k = K\ndef g(): return k\nf = lambda: g()",
    "def f(k=K, *, j=1): return k",
    "f = functools.partial(lambda k: k, k=K)",
    "def make(k): return lambda: k\nf = make(K)",
    "def f(): return f.k\nf.k = K",
    "k = K\nf = lambda: globals()['k']",
    "@dataclasses.dataclass\nclass S: k: float\ns = S(K)\nf = lambda: s.k",
    "@dataclasses.dataclass(slots=True, frozen=True)\nclass S: k: float\ns = S(K)\nf = lambda: s.k",
    "class S(pydantic.BaseModel): k: float; j: int\ns = S(k=K, j=1)\nf = lambda: s.k",
    "class S: k = K\nf = lambda: S.k",
    "class B:\n @property\n def k(self): return K\nclass S(B): pass\ns = S()\nf = lambda: s.k",
    "class S:\n @functools.cached_property\n def k(self): return K\ns = S()\nf = lambda: s.k",
    "class S:\n @staticmethod\n def k(): return K\nf = lambda: S.k()",
    "class S:\n def __call__(self): return K\nf = S()",
    "class S:\n def rate(self): return self.k\ns = S(); s.k = K; s.me = s; s.lock = threading.Lock()\nf = s.rate",
    "class S(enum.Enum): A = K\ns = S.A\nf = lambda: s.value",
    "s = types.SimpleNamespace(k=K)\nf = lambda: s.k",
    "s = collections.namedtuple('S', 'k')(K)\nf = lambda: s.k",
    "s = {'a', 'b', 'c', frozenset('xyz'), K}\nf = lambda: len(s)",
    "s = collections.defaultdict(lambda: K)\nf = lambda: s.default_factory()",
    "s = collections.deque([K])\nf = lambda: s[0]",
    "s = types.MappingProxyType({'k': K})\nf = lambda: s['k']",
    "s = {'k': K}.values()\nf = lambda: max(s)",
    "s = [[0] * K, [0] * (9 - K)]\nf = lambda: len(s[0])",
    "s = range(K)\nf = lambda: len(s)",
    "s = decimal.Decimal(K); log = logging.getLogger('a')\nf = lambda: log and s",
    "s = np.zeros(6).reshape(K, -1)\nf = lambda: len(s)",
    "s = np.array([{'k': K}])\nf = lambda: s[0]",
    "s = np.float32(K)\nf = lambda: s",
    "s = pd.DataFrame({'name': ['a'], 'k': [K]}).set_index('name')\nf = lambda: s.loc['a', 'k'] + s['k'].sum()",
    "s = pd.Series({'k': K})\nf = lambda: s['k']",
    "s = stats.gamma(K)\nf = lambda: s.pdf(1)",
    "s = interpolate.CubicSpline([0, 1, 2], [0, K, 1])\nf = lambda: s(0.5)",
    "s = np.vectorize(lambda x: K * x)\nf = lambda: s(1)",
    "@functools.cache\ndef g(): return K\nf = lambda: g()",
    "s = types.ModuleType('settings'); s.k = K\nf = lambda: s.k",
    "s = types.ModuleType('helpers'); exec('k = K\\ndef g(): return k', vars(s)); g = s.g\nf = lambda: g()",
]


def function_of(source, k):
    scope = {"__name__": "__main__"}
    exec(IMPORTS + source.replace("K", str(k)), scope)
    return scope["f"]


def digests():
    return " ".join(function_digest(function_of(source, 2)) for source in SOURCES)


@pytest.mark.parametrize("source", SOURCES)
def test_a_changed_value_shows_and_a_call_or_a_moved_line_does_not(source):
    used = function_of(f"\n{source}", 2)
    used()
    assert function_digest(used) == function_digest(function_of(source, 2)) != function_digest(function_of(source, 3))


def test_another_process_finds_the_same_digests():
    command = [sys.executable, "-c", "import test_digests; print(test_digests.digests())"]
    done = subprocess.run(
        command, cwd=Path(__file__).parent, env=os.environ | {"PYTHONHASHSEED": "7"}, capture_output=True, text=True
    )
    assert dict(zip(SOURCES, done.stdout.split(), strict=True)) == dict(zip(SOURCES, digests().split(), strict=True))


def test_what_a_function_does_not_name_in_a_module_may_change():
    settings = ModuleType("settings")
    settings.k, settings.started_at = 1, 0
    rate = eval("lambda: settings.k", {"settings": settings})
    before, settings.started_at = function_digest(rate), 1
    assert function_digest(rate) == before


def test_resume_refuses_a_function_whose_values_have_changed(tmp_path):
    @dataclass
    class Settings:
        k: float

    def job(settings):
        death = {"rule": "Cell ->", "rate": lambda Cell: settings.k}
        model = sbmlabm.Model(agents={"Cell": {}}, interactions={"death": death}, initial=[{"type": "Cell"}])
        return model.simulate(until=1, out=tmp_path, resume=True)

    assert job(Settings(0.1)).counts.equals(job(Settings(0.1)).counts)
    with pytest.raises(sbmlabm.Error, match=r"function at interactions\.death\.rate, or a value"):
        job(Settings(3))
