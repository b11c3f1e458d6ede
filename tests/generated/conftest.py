import math

import pytest

pytest.register_assert_rewrite("generated.variants")


def pytest_generate_tests(metafunc):
    """Runs a test marked `models(n)` for n seeds, times the scale."""
    if marker := metafunc.definition.get_closest_marker("models"):
        metafunc.parametrize("seed", range(math.ceil(marker.args[0] * metafunc.config.getoption("--scale"))))


def pytest_configure(config):
    config.addinivalue_line("markers", "models(n): runs on n random models, times the scale")
