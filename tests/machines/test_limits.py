"""The limits of control groups, as SLURM and containers set them."""

import os

import pytest

from sbmlabm import machine
from sbmlabm.batch.cores import default_workers


@pytest.fixture
def system(tmp_path, monkeypatch):
    def forget():
        machine._process_memory.cache_clear()
        machine._cpu_quota.cache_clear()

    def lay_out(membership, files):
        files = {"proc/self/cgroup": membership} | {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        forget()

    monkeypatch.setattr(machine, "_ROOT", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    yield lay_out
    forget()


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/job/step", {"job/memory.max": 123, "job/step/memory.max": "max", "other/memory.max": 1}),
        ("0::/job", {"job/memory.max": 999, "job/memory.high": 123}),
        ("5:pids:/\n4:memory:/job/step", {"memory/job/memory.limit_in_bytes": 123}),
        ("4:memory:/the/hosts/path", {"memory/memory.limit_in_bytes": 123}),
    ],
)
def test_a_limit_on_memory(system, membership, files):
    system(membership, files)
    assert machine.total_memory() == 123


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/job/step", {"job/cpu.max": "250000 100000", "job/step/cpu.max": "max 100000"}, 3),
        ("0::/", {"cpu.max": "10000 100000"}, 1),
        ("3:cpu,cpuacct:/", {"cpu,cpuacct/cpu.cfs_quota_us": 400000, "cpu,cpuacct/cpu.cfs_period_us": 100000}, 4),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, 64),
    ],
)
def test_a_quota_of_processor_time(system, membership, files, cores):
    system(membership, files)
    assert default_workers() == cores
