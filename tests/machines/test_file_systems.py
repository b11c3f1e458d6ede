"""Results on a file system that has no `flock` and cannot sync a folder, as some of clusters do."""

import errno
import fcntl
import os
import re
import stat

import pytest
from batch.jobs import COLONY, assert_same

import sbmlabm
from sbmlabm import locks
from sbmlabm.batch import outputs
from sbmlabm.results.storage import layout, writing


@pytest.fixture(params=[errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP], ids=errno.errorcode.get, autouse=True)
def plain_file_system(request, monkeypatch):
    def flock(*_):
        raise OSError(request.param, "no such locks")

    def fsync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(errno.EINVAL, "not for folders")

    monkeypatch.setattr(fcntl, "flock", flock)
    monkeypatch.setattr(os, "fsync", fsync)


@pytest.fixture(scope="module")
def colony():
    return sbmlabm.load(COLONY)


def test_a_result_is_stored_and_replaced(colony, tmp_path):
    for seed in (1, 2):
        colony.simulate(seed=seed, out=tmp_path, overwrite=True)
        assert_same(sbmlabm.open(tmp_path), colony.simulate(seed=seed))


@pytest.mark.parametrize("plain_file_system", [errno.ENOLCK], indirect=True)
def test_a_second_job_is_kept_out_until_the_first_has_died_on_another_node(colony, tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "LEASE_SECONDS", 1.0)
    lease = tmp_path / f"{layout.LOCK}.lease"
    with writing.claimed(tmp_path, overwrite=False):
        left_behind = lease.read_text().replace(os.uname().nodename, "elsewhere")
        with pytest.raises(sbmlabm.Error, match="Another job"):
            colony.simulate(out=tmp_path)
    lease.write_text(re.sub(rf"\b{os.getpid()}\b", "1", left_behind))
    assert colony.simulate(out=tmp_path, resume=True).complete


@pytest.mark.parametrize("plain_file_system", [errno.ENOLCK], indirect=True)
def test_a_job_that_has_lost_its_lease_stores_nothing_more(colony, tmp_path, monkeypatch):
    add = outputs.InFolder.add

    def lose_it_and_add(output, records):
        (tmp_path / f"{layout.LOCK}.lease").unlink()
        with monkeypatch.context() as patch:
            patch.setattr(writing, "_PROCESS", "another")
            with writing.claimed(tmp_path, overwrite=False):
                pass
        add(output, records)

    monkeypatch.setattr(outputs.InFolder, "add", lose_it_and_add)
    with pytest.raises(sbmlabm.Error, match="stopped"):
        colony.simulate(out=tmp_path)
    assert not layout.part_numbers(tmp_path)
