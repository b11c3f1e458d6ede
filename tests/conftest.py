import signal

import pytest

from sbmlabm.native.runtime import exported


def pytest_addoption(parser):
    parser.addoption("--scale", type=float, default=1.0, help="multiplies sample sizes and the number of random models")


def pytest_configure(config):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with Ctrl-C ignored
    exported("run_batch")  # the one-time compile happens here, before any worker or timeout starts


@pytest.fixture(scope="session")
def scale(request):
    return request.config.getoption("--scale")
