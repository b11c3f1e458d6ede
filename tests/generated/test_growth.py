"""Random ODE models keep their concentrations while `growth` and division change the size of the cell."""

from dataclasses import dataclass, replace
from functools import partial

import pytest
from generated.networks import Network
from generated.ode_oracle import decided_solution
from generated.odes import random_odes
from generated.test_odes import TOLERANCES, check
from generated.variants import Undecided, check_variants, draw_decided, random_variant


@dataclass
class Growing:
    network: Network

    def __getattr__(self, name):
        return getattr(self.network, name)

    def keys(self, variant):
        keys, first = self.network.keys(variant), next(iter(self.network.start))
        level = f"({first} / {variant.concentration * (self.network.start[first] or 1)})^2"
        rate = f"(0.3 + {level} / (1 + {level})) / {variant.time}"
        keys["agents"]["Cell"]["growth"] = {"rate": rate, "dilution": "included", "name": "mass"}
        keys["interactions"]["sizer"] = {
            "rule": "Cell(mother) -> Cell(one)",
            "when": "mother.mass >= 2",
            "do": "one, _ = split(mother, 0.4)",
        }
        return keys


def solve(network):
    if network.growth:
        raise Undecided("it grows by itself")
    return decided_solution(network, tolerance=TOLERANCES[False])


@pytest.mark.models(6)
def test_growing_odes(seed):
    network, solution, stream = draw_decided(f"growth {seed}", random_odes, solve)
    # Totals of concentrations now hold only to the solver's tolerance, as in a model that grows by itself.
    check_variants(Growing(network), partial(check, replace(network, growth="rate"), solution), random_variant(stream))
