"""Rates behind a gate. If only a write can move it, they may have a clock, and need no search while it is shut."""

import numpy as np
import pytest
from engine.checks import assert_first_firings
from engine.running import jumping
from scipy import stats

VIRUS = "copy: Q + N => 2 Q; Q * N; eat: N => ; N; N = 5; Q = 0"
LAW = stats.gamma(3, scale=0.4)


def check_deaths(engine, kind, rate, exposure, **others):
    size, interactions = engine.size(10_000), {"death": {"rule": "A ->", "rate": rate}, **others}
    result = engine.run({"A": kind}, interactions, {"A": size}, record={"events": {"death": []}}, until=2)
    assert_first_firings(result.events["death"]["time"], size, exposure, 2)


@pytest.mark.parametrize("extra", ["", " * (1 + 1e-30 * A.N)"], ids=["inverted", "thinned"])
@pytest.mark.parametrize("gate", ["A.Q > 0", "A.Q >= 1", "A.ill == 1"])
def test_writes_open_and_shut_a_gate(engine, gate, extra):
    opens, shuts = 0.5, 1.6
    infect = {"rule": "A -> A", "at": [opens, 0.9, 1.3], "do": "A.Q += 1; A.ill = 1"}
    cure = {"rule": "A -> A", "at": [shuts], "do": "A.Q = 0; A.ill = 0"}
    kind, rate = jumping(VIRUS, traits={"ill": 0}), f"({gate}) * hazard(gamma(3, 0.4), A.age){extra}"

    def exposure(t):
        return LAW.logsf(opens) - LAW.logsf(np.clip(t, opens, shuts))

    check_deaths(engine, kind, rate, exposure, infect=infect, cure=cure)


def until_a_jump(t):
    return -np.log1p(np.expm1(-2 * t) / 2)


def after_a_jump(t):
    return t - np.log1p(t)


@pytest.mark.parametrize(
    ("model", "gate", "exposure"),
    [
        ("Q => ; Q; Q = 1", "A.Q > 0", until_a_jump),
        ("Q => ; Q; Q = 1", "A.Q == 0", after_a_jump),
        ("=> Q; 1; Q = 0", "A.Q == 0", until_a_jump),
        ("=> Q; 1 + Q; Q = 0", "A.Q > 0", after_a_jump),
        ("Q => 2 Q; Q; Q = 1", "A.Q <= 1", until_a_jump),
        ("Q => 2 Q; Q; Q = 1", "A.Q == 1", until_a_jump),
        ("Q => 2 Q; Q; Q = 1", "A.Q > 1", after_a_jump),
        ("Q => 2 Q; Q; Q = 0; at time > 1: Q = 1", "A.Q > 0", lambda t: np.maximum(t - 1, 0)),
    ],
)
def test_gates_that_the_agent_moves_itself(compiled, model, gate, exposure):
    check_deaths(compiled, jumping(model), f"1 * ({gate})", exposure)


def test_one_shut_gate_does_not_silence_another_rate(compiled):
    never = {"rule": "A ->", "rate": "(A.Q > 0) * A.N * A.age"}
    check_deaths(compiled, jumping(VIRUS), "(A.Q == 0) * (A.age + 1e-30 * A.N)", lambda t: t**2 / 2, never=never)


@pytest.mark.parametrize("shape", [0.3, 1, 1.2, 10, 400])
@pytest.mark.parametrize("share", [0.6, 0.3, 1e-3])
def test_a_gamma_clock_that_starts_late(compiled, shape, share):
    """Only this share of its draws would lie past the start."""
    law = stats.gamma(shape, scale=1 / max(shape, 1) ** 0.5)
    start = law.isf(share)
    rate = f"hazard(gamma({shape}, {law.kwds['scale']}), A.age + {start})"
    check_deaths(compiled, {}, rate, lambda t: law.logsf(start) - law.logsf(start + t))
