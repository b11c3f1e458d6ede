"""What is kept between processes is checked, made once, and removed when long unused."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from llvmlite import binding as llvm

import sbmlabm
from sbmlabm import cache
from sbmlabm.native import runtime

SPECIAL = """
import sys, sbmlabm
from llvmlite import binding
from sbmlabm.codegen import machine_code
from sbmlabm.sbml import antimony_text
machine_code.KEPT_FROM = 0
if sys.argv[1] == "again":
    binding.TargetMachine.emit_object = antimony_text.apart = None
model = sbmlabm.Model(
    curves={"dose": {"points": [[0, 1], [1, 3]]}},
    agents={"Cell": {"antimony": "=> P; 9; P => ; P; P = 0", "mode": "gillespie", "traits": {"x": "gamma(2, 1)"}}},
    interactions={"death": {"rule": "Cell(c) ->", "rate": "dose(time) * hazard(lognormal(0, 1), c.age + c.x)"}},
    initial=[{"type": "Cell", "count": 50}],
)
print(model.simulate(until=1, seed=1).final["Cell"].to_csv())
"""


@pytest.fixture
def engine_code():
    return runtime.object_code()


@pytest.fixture
def builds(engine_code, tmp_path, monkeypatch):
    """An empty cache, by a relative path, and a list that grows at each build of the engine."""
    made = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SBMLABM_CACHE", "cache")
    monkeypatch.setattr(runtime, "_build", lambda: made.append(1) or time.sleep(0.05) or engine_code)
    return made


@pytest.mark.parametrize("damage", [lambda x: b"", lambda x: x[: len(x) // 2], lambda x: x[:999] + b"??" + x[1001:]])
def test_a_damaged_engine_is_built_again(builds, engine_code, damage):
    runtime.object_code()
    [path] = cache.folder().iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert runtime.object_code() == runtime.object_code() == engine_code
    assert len(builds) == 2


def test_those_that_start_together_build_once(builds, engine_code):
    with ThreadPoolExecutor(6) as pool:  # each opens the lock for itself, as a process does
        assert set(pool.map(lambda _: runtime.object_code(), range(6))) == {engine_code}
    assert len(builds) == 1


def test_a_folder_that_cannot_be_made_is_named_before_the_build(builds, tmp_path):
    (tmp_path / "cache").write_text("a file")
    with pytest.raises(sbmlabm.Error, match="SBMLABM_CACHE"):
        runtime.object_code()
    assert not builds
    assert cache.kept(cache.path_of("model", 1), lambda: b"code") == b"code"


@pytest.mark.parametrize(("room", "left"), [(10**6, [0, 0.5, 2, 40]), (1, [0, 0.5, 40])])
def test_only_our_own_unused_files_go(builds, monkeypatch, room, left):
    paths = {days: cache.path_of("model", days) for days in (0, 0.5, 2, 31, 40)}
    for path in paths.values():
        cache.kept(path, lambda: b"code")
    (other := cache.folder() / "engine-notes.o").touch()
    for days, path in [*paths.items(), (99, other)]:
        os.utime(path, (time.time() - days * cache.DAY,) * 2)
    cache.kept(paths[40], None)  # old, but in use
    monkeypatch.setattr(cache, "MOST_BYTES", room)
    cache._prune.cache_clear()  # as in a new process
    runtime.object_code()
    assert [days for days, path in paths.items() if path.exists()] == left
    assert other.exists()


def test_a_second_process_neither_translates_nor_compiles(builds):
    runtime.object_code()
    first, again = (subprocess.check_output([sys.executable, "-c", SPECIAL, word]) for word in ("first", "again"))
    assert first == again
    assert first.count(b"\n") > 3


def test_the_engine_allocates_with_the_runtime_that_python_frees_with(engine_code):
    names = set(engine_code.split(b"\0"))
    assert any(name.endswith(b"heap_realloc") for name in names)
    assert not names & {b"malloc", b"calloc", b"realloc", b"free"}
    assert not llvm.address_of_symbol("heap_realloc")  # so it has the address that it was given
