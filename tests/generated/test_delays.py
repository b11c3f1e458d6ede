"""Random networks with delays, against the method of steps on SciPy's solver."""

import bisect
import itertools
import re
from functools import partial

import numpy as np
import pytest
from generated.networks import Event, Network, Reaction, as_python
from generated.variants import TIMES, UNTIL, Undecided, check_variants, draw_decided, random_variant
from scipy.integrate import solve_ivp

TOLERANCE = 1e-4


def random_delays(stream):
    species = "ABC"[: stream.randint(1, 3)]
    network = Network({x: stream.choice([0, round(stream.uniform(0.2, 3), 3)]) for x in species}, stream.choice([1, 9]))
    network.inline = stream.random() < 0.4
    network.lags = [network.constant(10 ** stream.uniform(-1.3, 0.5), time=1) for _ in range(stream.randint(1, 2))]

    def rate(order, most=1):
        return network.constant(10 ** stream.uniform(-0.5, most), 1 - order, -1)

    def late():
        return f"delay({stream.choice(species)}, {stream.choice(network.lags)})"

    for x in species:
        level = network.constant(stream.uniform(0.2, 2), 1)
        making = [f"{rate(0)} / (1 + ({late()} / {level})^{stream.choice([1, 2.5, 9])})", f"{rate(1, 0.3)} * {late()}"]
        losing = [f"{rate(1, 4)} * {x}", f"{rate(1)} * {x}", f"{rate(2)} * {x} * {late()}"]
        network.reactions += [Reaction("", x, stream.choice(making)), Reaction(x, "", stream.choice(losing))]
    if stream.random() < 0.5:
        network.moment = network.constant(stream.uniform(0.1, 3), time=1)
        network.events.append(Event(f"time > {network.moment}", "A", network.constant(stream.uniform(0, 3), 1)))
    if stream.random() < 0.3:
        network.growth = network.constant(stream.uniform(0.1, 1), time=-1)
    return network


def solve(network):
    names, values, y = list(network.start), network.values(), np.array(list(network.start.values()), float)
    lags, dose = [values[lag] for lag in network.lags], values[network.moment] if network.events else 0
    starts, pieces = [-np.inf], [lambda t, first=y: first]

    def delay(name, lag):
        """The piece is the one that the middle of the step reads, so that its ends see no jump."""
        time, piece = now - lag, bisect.bisect(starts, np.clip(now, start + 1e-12, end - 1e-12) - lag) - 1
        return max(pieces[piece](time)[names.index(name)], 0)

    laws = [re.sub(r"delay\((\w)", r"delay('\1'", as_python(reaction.law)) for reaction in network.reactions]
    rates = eval(f"lambda {', '.join(names)}: [{', '.join(laws)}]", values | {"delay": delay})
    changes = np.transpose([reaction.change(names) for reaction in network.reactions])

    def derivatives(t, x):
        nonlocal now
        now = t
        return changes @ rates(*x) - values.get(network.growth, 0) * x

    echoes = {sum(some) for n in range(4) for some in itertools.combinations_with_replacement(lags, n)}
    stops = {*(first + echo for first in (0, dose) for echo in echoes), *np.arange(0, UNTIL, min(lags))}
    now, stops = 0.0, sorted({*(round(stop, 9) for stop in stops if stop < UNTIL), *TIMES})
    for start, end in itertools.pairwise(stops):
        if network.events and start == round(dose, 9):
            y = np.array([values[network.events[0].value], *y[1:]])
        solution = solve_ivp(derivatives, (start, end), y, "LSODA", rtol=1e-9, atol=1e-13, dense_output=True)
        y = solution.y[:, -1]
        if not solution.success or y.max() > 1e6:
            raise Undecided("it blows up")
        starts.append(start)
        pieces.append(solution.sol)
    return np.array([pieces[bisect.bisect(starts, time) - 1](time) for time in TIMES])


def check(network, expected, tables, variant):
    found = tables["Cell"][list(network.start)].to_numpy().reshape(len(TIMES), network.cells, -1)
    allowed = TOLERANCE * (abs(expected) + abs(expected).max(axis=0) / 100) + 1e-11
    assert (abs(found - expected[:, None]) <= allowed[:, None]).all(), f"{found[:, 0]}, not {expected}"


@pytest.mark.models(10)
def test_delays(seed):
    network, solution, stream = draw_decided(f"delays {seed}", random_delays, solve)
    check_variants(network, partial(check, network, solution), random_variant(stream, engine="compiled"))
