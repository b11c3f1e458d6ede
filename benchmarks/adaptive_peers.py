"""Runs one network in COPASI or GillesPy2 for `adaptive.py`. It needs no sbmlabm in its environment."""

import json
import resource
import sys
from collections.abc import Callable

Sampler = Callable[[int], list[float]]  # the final count in so many cells


def cpu_clock() -> float:
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def copasi(method: str, reactions: list, initial: dict, until: float, species: str) -> Sampler:
    import basico

    model = basico.new_model(name="network", quantity_unit="#")
    for name, count in initial.items():
        basico.add_species(name, initial_concentration=count)
    for index, (left, right, constant) in enumerate(reactions):
        basico.add_reaction(f"r{index}", f"{' + '.join(left)} -> {' + '.join(right)}")
        basico.set_reaction_parameters(f"(r{index}).{'k1' if left else 'v'}", value=constant)
    basico.run_time_course(duration=until, intervals=1, automatic=False, method=method, max_steps=2 * 10**9)
    task = model.getTask("Time-Course")
    column = list(task.getTimeSeries().getTitles()).index(species)

    def sample(cells: int) -> list[float]:
        # The task itself, since basico would make a DataFrame of each run.
        return [task.getTimeSeries().getData(1, column) for _ in range(cells) if task.process(True)]

    return sample


def gillespy(method: str, reactions: list, initial: dict, until: float, species: str) -> Sampler:
    import gillespy2

    model = gillespy2.Model(name="network")
    model.add_species([gillespy2.Species(name=f"n{x}", initial_value=n, mode="dynamic") for x, n in initial.items()])
    for index, (left, right, constant) in enumerate(reactions):
        law = " * ".join([repr(constant), *(f"(n{x} - {left[:i].count(x)})" for i, x in enumerate(left))])
        reactants, products = ({f"n{x}": side.count(x) for x in side} for side in (left, right))
        model.add_reaction(gillespy2.Reaction(f"r{index}", reactants, products, propensity_function=law))
    model.timespan([0, until / 2, until])
    solver = getattr(gillespy2, method)(model=model)
    return lambda cells: [float(run[f"n{species}"][-1]) for run in solver.run(number_of_trajectories=cells)]


PEERS = {"adaptivesa": copasi, "tauleap": copasi, "TauHybridCSolver": gillespy}


def sample_for(seconds: float, sample: Sampler) -> tuple[float, list[float]]:
    """The time for one cell, and the counts of as many as fit in about so many seconds."""
    counts: list[float] = []
    cells, spent = 1, 0.0
    while True:
        start = cpu_clock()
        counts += sample(cells)
        last = cpu_clock() - start
        spent += last
        if spent > seconds / 2:
            return last / cells, counts
        cells = min(16 * cells, int(cells * seconds / last) + 1)


if __name__ == "__main__":
    method, seconds, *model = json.loads(sys.argv[1])
    print(json.dumps(sample_for(seconds, PEERS[method](method, *model))))
