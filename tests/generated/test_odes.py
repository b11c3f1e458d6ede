"""Random ODE models against SciPy, alone and with a species in a medium."""

from functools import partial

import numpy as np
import pytest
from generated.networks import ids_in
from generated.ode_oracle import decided_solution
from generated.odes import random_odes
from generated.variants import TIMES, check_variants, draw_decided, random_variant
from scipy import linalg

# At the default `rtol`, 1,000 times the error of one step, and 100 times that of one exchange step.
TOLERANCES = {False: 1e-4, True: 1e-3}
SIGNALS = 1_000


def draw(seed, shared=False):
    solve = partial(decided_solution, tolerance=TOLERANCES[shared])
    generate = partial(random_odes, shared=shared)
    network, solution, stream = draw_decided(f"medium {seed}" if shared else seed, generate, solve)
    if not shared and "y" in network.rules and "y" not in ids_in(network.rules["y"]):
        add_signal(network, solution[0][-1, list(network.start).index("y")] - network.start["y"])
    return network, solution, stream


def add_signal(network, gain):
    """Where `y` only integrates a rate, an interaction fires at that rate, scaled to SIGNALS firings in all."""
    if gain > 1e-6:
        factor = network.constant(SIGNALS / network.cells / gain, -1)
        network.interactions["signal"] = {"rule": "Cell -> Cell", "rate": f"{factor} * {network.rules['y']}"}


def check(network, solution, tables, variant):
    names, (expected, allowed) = list(network.start), solution
    found = tables["Cell"][names].to_numpy().reshape(len(TIMES), network.cells, len(names))
    wrong = np.argwhere(abs(found - expected[:, None]) > allowed[:, None])
    faults = [f"{names[x]} at {TIMES[t]}: {found[t, cell, x]:.8g}, not {expected[t, x]:.8g}" for t, cell, x in wrong]
    assert not faults, faults[0]
    if network.interactions:
        assert abs(len(tables["signal"]) - SIGNALS) < 5 * SIGNALS**0.5, (
            f"{len(tables['signal'])} signals, not {SIGNALS}"
        )
    species = [name for name in names if name.isupper()]
    assert (tables["Cell"][species].to_numpy() >= 0).all(), "a species is below zero"
    if not network.growth:
        assert_conserved(network, species, tables["Cell"][species].to_numpy())


def assert_conserved(network, species, found):
    changes = [reaction.change(species) for reaction in network.reactions]
    changes += [[name == event.target for name in species] for event in network.events]
    totals, start = linalg.null_space(np.array(changes, float)), np.array([network.start[name] for name in species])
    drift = abs((found - start) @ totals)
    assert (drift <= 1e-8 * max(found.max(), start.max())).all(), "a conserved total drifts"


@pytest.mark.models(20)
def test_odes(seed):
    network, solution, stream = draw(seed)
    check_variants(network, partial(check, network, solution), random_variant(stream))


@pytest.mark.models(8)
def test_odes_in_a_medium(seed):
    network, solution, stream = draw(seed, shared=True)
    check_variants(network, partial(check, network, solution), random_variant(stream))
