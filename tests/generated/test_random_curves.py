"""Random curves that drive a cell's ODEs through `inputs`, and fire an interaction, against SciPy."""

import random
from itertools import pairwise

import numpy as np
import pytest
from scipy import integrate

import sbmlabm

UNTIL, CELLS, FIRINGS = 4, 20, 2000
# In the model's unit of time T: the text, its values, and the times at which it is a given value or jumps.
ARGUMENTS = [
    ("time / T", lambda t: t, lambda x: [x]),
    ("4 - time / T", lambda t: 4 - t, lambda x: [4 - x]),
    ("(time / T)^2 / 3", lambda t: t**2 / 3, lambda x: [np.sqrt(3 * abs(x))]),
    ("3 * ((time / T) % 1.5)", lambda t: 3 * (t % 1.5), lambda x: [1.5, 3, *(x / 3 + 1.5 * np.arange(3))]),
]
LAWS = {"u": lambda u, y: u, "u - y": lambda u, y: u - y, "u / (1 + u) - u * y^2": lambda u, y: u / (1 + u) - u * y**2}


def random_points(stream):
    """Some lie very close together, and some values are zero or far above the rest."""
    gaps = [
        10 ** stream.choice([stream.uniform(-1.3, 0), stream.uniform(-5, -2)]) for _ in range(stream.randint(2, 30))
    ]
    values = [stream.choice([0, stream.uniform(0, 2), stream.uniform(0, 2), 30]) for _ in gaps]
    return np.cumsum(gaps) - 0.3, np.array([stream.uniform(0.5, 2), *values[1:]])


def solve(level, law, edges):
    """Gives y and the integral of u at the end. No step crosses an edge."""
    state = [1.0, 0.0]
    for a, b in pairwise(np.unique(np.clip([0, UNTIL, *edges], 0, UNTIL))):

        def slopes(t, state, a=a, b=b):
            u = level(np.clip(t, a + 1e-9 * (b - a), b - 1e-9 * (b - a)))
            return law(u, state[0]), u

        state = integrate.solve_ivp(slopes, (a, b), state, "DOP853", rtol=1e-9, atol=1e-12).y[:, -1]
    return state


@pytest.mark.models(10)
def test_curves(seed):
    stream = random.Random(seed)
    (x, values), steps, law = random_points(stream), stream.random() < 0.5, stream.choice(list(LAWS))
    text, argument, times_at = stream.choice(ARGUMENTS)
    unit, size = (stream.choice([1, 1, 1e-6, 1e6]) for _ in range(2))

    def level(t):
        return values[max(np.sum(x <= argument(t)) - 1, 0)] if steps else np.interp(argument(t), x, values)

    y, area = solve(level, LAWS[law], [t for point in x for t in times_at(point)])
    dose = f"f({text}) / {size}"
    model = sbmlabm.Model(
        parameters={"T": unit},
        curves={"f": {"points": np.transpose([x, values * size]), "between": "steps" if steps else "linear"}},
        agents={"Cell": {"antimony": f"y = 1; u = 0; y' = ({law}) / {unit}", "inputs": {"u": dose}}},
        interactions={"hit": {"rule": "Cell -> Cell", "rate": f"{FIRINGS / CELLS / (area or 1)} * Cell.u / T"}},
        initial=[{"type": "Cell", "count": CELLS}],
        record={"times": [0], "events": {"hit": []}},
    )
    engine = stream.choice(["compiled", "compiled", "roadrunner"])
    result = model.simulate(until=UNTIL * unit, seed=1, engine=engine, workers=1, progress=False)
    assert result.final["Cell"]["y"].to_numpy() == pytest.approx(y, rel=1e-4)
    assert abs(len(result.events["hit"]) - FIRINGS * (area > 0)) < 5 * FIRINGS**0.5
