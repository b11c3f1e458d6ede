import pytest
from batch.jobs import COLONY, JOB, wait_for

import sbmlabm
from sbmlabm.batch import cores


@pytest.fixture(scope="session")
def colony():
    return sbmlabm.load(COLONY)


@pytest.fixture(scope="session")
def undisturbed(colony):
    """The job that the tests of faults disturb."""
    return colony.simulate(**JOB, workers=1)


@pytest.fixture
def stored(colony, tmp_path):
    colony.simulate(replicates=5, out=tmp_path / "result")
    return tmp_path / "result"


@pytest.fixture
def helped(monkeypatch):
    """Makes a job wait for its second worker, however short it is. Yields the backend of each task sent there."""
    ready, submit, backends = cores.Cores.ready, cores.Cores.submit, []

    def wait_once(backend, seconds_of_work):
        if backend.workers() > 1 and backend not in backends:
            return wait_for(lambda: ready(backend, float("inf")))
        return ready(backend, seconds_of_work)

    monkeypatch.setattr(cores.Cores, "ready", wait_once)
    monkeypatch.setattr(cores.Cores, "submit", lambda backend, task: backends.append(backend) or submit(backend, task))
    return backends
