"""Agents on sites: beside C and EoN, in memory, and where a plain method would cost more with size. Needs `cc`."""

import argparse
from collections.abc import Callable
from typing import Any

import pandas as pd
from measure import MODELS, Findings, Options, at_least, at_most, duration, main, peak_megabytes, timed, timed_run
from studies import Outcome, Study, beside_c

import sbmlabm

FULL = """
space: {{lattice: square, size: [{side}, {side}], exclusive: [Cell]}}
agents: {{Cell: {{}}}}
interactions:
  division: {{rule: Cell(m) -> m + Cell(d), rate: vacancies(m), do: "d = copy(m, site=random_vacancy(m))"}}
  death: {{rule: Cell ->, rate: 0.1}}
initial: [{{type: Cell, sites: all}}]
"""


def colony(options: Options) -> Findings:
    study = Study("colony", 1, 100, options.scaled(1_000_000))
    seconds, result = timed_run(sbmlabm.load(MODELS / "colony.yaml"), max_agents=study.size)
    cells = result.final["Cell"]
    return beside_c(study, seconds, Outcome(len(cells), cells["generation"].mean()), options, 3)


def network(options: Options) -> Findings:
    import EoN
    import networkx

    nodes = 100 * options.scaled(1000)
    graph = networkx.random_regular_graph(6, nodes, seed=1)
    theirs, (*_, recovered) = timed(lambda: EoN.fast_SIR(graph, 0.5, 1, rho=0.01))
    model = sbmlabm.Model(
        space={"network": graph, "exclusive": ["S", "I", "R"]},
        agents={"S": {}, "I": {}, "R": {}},
        interactions={
            "infection": {"rule": "I(a) + S -> a + I(b)", "where": "near", "rate": 0.5},
            "recovery": {"rule": "I -> R", "rate": 1},
        },
        initial=[{"type": "I", "count": nodes // 100}, {"type": "S", "sites": "all"}],
    )
    ours, result = timed_run(model, until=50)
    sizes = f"final sizes {result.counts['R'].iloc[-1] / nodes:.3f} and {recovered[-1] / nodes:.3f}"
    yield at_least(15, theirs / ours, f"{nodes:,} nodes: {duration(ours)}, {theirs / ours:.1f}x EoN's speed ({sizes})")


def memory(options: Options) -> Findings:
    side, path = round(options.scaled(10_000_000) ** 0.5) + 1, options.scratch / "full.yaml"
    path.write_text(FULL.format(side=side))
    peak = peak_megabytes(path, until=0.5) / 1000
    yield at_most(3, peak, f"{side**2:,} sites with a cell each: {peak:.2f} GB")


def _full_colony(size: int) -> dict[str, Any]:
    """One hole wanders through it."""
    return {
        "space": {"lattice": "square", "size": [size // 100, 100], "exclusive": "A"},
        "interactions": {"it": {"rule": "A -> A", "rate": "vacancies(A) / 4", "do": "A.site = random_vacancy(A)"}},
        "initial": [{"type": "B", "sites": [0]}, {"type": "A", "sites": range(1, size)}],
    }


def _hub(size: int) -> dict[str, Any]:
    """A walker keeps passing through it, and all its spokes are exposed to that."""
    return {
        "space": {"network": pd.DataFrame({"from": 0, "to": range(1, size)})},
        "interactions": {
            "it": {"rule": "B -> B", "rate": 1, "do": "B.site = random_neighbour(B)"},
            "meeting": {"rule": "A + B -> A + B", "where": "near", "rate": 0.1 / size},
        },
        "initial": [{"type": "A", "sites": "all"}, {"type": "B", "sites": [0]}],
    }


def _flickering_hub(size: int) -> dict[str, Any]:
    """Its agent comes and goes, and each time every spoke gains or loses a vacancy."""
    return {
        "space": {"network": pd.DataFrame({"from": 0, "to": range(1, size)}), "exclusive": ["A", "B"]},
        "interactions": {
            "coming": {"rule": "-> B", "rate": "count(B) == 0"},
            "going": {"rule": "B ->", "rate": 1},
            "look": {"rule": "A -> A", "rate": f"vacancies(A) * {0.1 / size}"},
        },
        "initial": [{"type": "A", "sites": range(1, size)}],
    }


def _well(size: int) -> dict[str, Any]:
    birth = {"rule": "A(m) -> m + A(d)", "rate": "0.5 * m.x / sum(A.x, here=m)", "do": "d = copy(m)"}
    death = {"rule": "A(a) + A(b) -> a", "where": "here", "rate": 0.5 / size**2}
    return {
        "space": {"sites": 1},
        "interactions": {"it": birth, "death": death},
        "initial": [{"type": "A", "count": size}],
    }


def _cost_of_a_firing(keys: Callable[[int], dict[str, Any]], size: int, firings: int) -> float:
    """In each model about one fires in a unit of time."""
    model = sbmlabm.Model(agents={"A": {"traits": {"x": "uniform(1, 2)"}}, "B": {}}, **keys(size))
    return (timed_run(model, until=firings)[0] - timed_run(model, until=1)[0]) / firings


def crowding(options: Options) -> Findings:
    models = {
        "inside a full colony": _full_colony,
        "on a hub": _hub,
        "on a hub that flickers": _flickering_hub,
        "in a crowded well": _well,
    }
    for name, keys in models.items():
        small, large = (_cost_of_a_firing(keys, size, options.scaled(500_000)) for size in (1000, 100_000))
        text = f"{name}: a firing takes {duration(small)} among 1,000 and {duration(large)} among 100,000"
        yield at_most(3, large / small, text)


if __name__ == "__main__":
    main(argparse.ArgumentParser(description=__doc__), colony, network, memory, crowding)
