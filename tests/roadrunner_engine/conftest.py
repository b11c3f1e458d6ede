import pytest
from engine.running import Engine


@pytest.fixture
def roadrunner_engine(scale):
    return Engine("roadrunner", scale)


@pytest.fixture
def compiled(scale):
    return Engine("compiled", scale)
