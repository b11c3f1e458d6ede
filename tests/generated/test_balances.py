"""Random networks with fast reactions, against SciPy on the same network with those reactions made very fast."""

import numpy as np
import pytest
from engine.running import Engine, with_fast
from generated.networks import Reaction
from generated.variants import Undecided, draw_decided
from scipy.integrate import solve_ivp

SPECIES, TIMES = "ABCDE", [0.5, 2.0]
MASSES = dict(zip(SPECIES, (1, 1, 2, 2, 3), strict=True))  # fast reactions conserve these, so they have an equilibrium
SIDES = [*SPECIES, "AA", "AB", "BB", "AC", "BC", "AD"]


def mass_action(stream, reactants):
    return " * ".join([f"{10 ** stream.uniform(-1, 1):.3f}", *reactants])


def random_reactions(stream):
    fast, slow, count = [], [], stream.randint(1, 4)
    while len(fast) < count:
        left, right = stream.sample(SIDES, 2)
        if sum(map(MASSES.get, left)) == sum(map(MASSES.get, right)) and not set(left) & set(right):
            back = f" - {mass_action(stream, right)}" * (stream.random() < 0.8)
            fast.append(Reaction(left, right, mass_action(stream, left) + back, "->"))
    for _ in range(stream.randint(1, 4)):
        left, right = stream.sample(["", "", *SPECIES], 2)
        slow += [Reaction(left, right, mass_action(stream, left))] * (left != right)
    return fast, slow, [stream.choice([0, *[round(stream.uniform(0.1, 3), 3)] * 2]) for _ in SPECIES]


def solve(fast, slow, start, haste):
    laws = [*(f"{haste} * ({reaction.law})" for reaction in fast), *(reaction.law for reaction in slow)]
    rates = eval(f"lambda {', '.join(SPECIES)}: [{', '.join(laws)}]")
    changes = np.transpose([reaction.change(SPECIES) for reaction in fast + slow])
    solution = solve_ivp(lambda t, y: changes @ rates(*y), (0, TIMES[-1]), start, "LSODA", TIMES, rtol=1e-7, atol=1e-13)
    if not solution.success:
        raise Undecided("it is too stiff")
    return solution.y.T


def limit_of(model):
    """What a law of second order uses up is left at about 1 / sqrt(haste), and some networks are slower still."""
    rough, fine = solve(*model, 1e8), solve(*model, 1e10)
    if abs(rough - fine).max() > 1e-3:
        raise Undecided("it nears its limit too slowly")
    return fine


@pytest.mark.models(10)
def test_fast_reactions(seed):
    (fast, slow, start), limit, _ = draw_decided(seed, random_reactions, limit_of)
    lines = [f"species {name} = {value}" for name, value in zip(SPECIES, start, strict=True)]
    lines += [*(f"fast{i}: {reaction.text(1)}" for i, reaction in enumerate(fast)), *(x.text(1) for x in slow)]
    print(text := "\n".join(lines))
    record = {"times": TIMES, "states": {"Cell": list(SPECIES)}}
    states = Engine("compiled", 1).run({"Cell": with_fast(text)}, record=record, until=TIMES[-1]).states["Cell"]
    np.testing.assert_allclose(states[list(SPECIES)], limit, rtol=3e-4, atol=3e-4)
