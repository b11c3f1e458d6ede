"""Runs small models in a space."""

import pandas as pd

import sbmlabm

LINE = {"lattice": "line", "size": [5]}


def model(space, agents="A", interactions=None, initial=None, until=1, **keys):
    """`agents` can be letters, for types with no dynamics, and `initial` the sites of each type."""
    agents = {name: {} for name in agents} if isinstance(agents, str) else agents
    if isinstance(initial, dict):
        initial = [{"type": name, "sites": sites} for name, sites in initial.items()]
    keys = {"record": {"times": [until]}, "run": {"until": until, "seed": 1}} | keys
    return sbmlabm.Model(space=space, agents=agents, interactions=interactions or {}, initial=initial or [], **keys)


def run(*arguments, replicates=1, engine=None, **keys):
    return model(*arguments, **keys).simulate(replicates=replicates, engine=engine, workers=1, progress=False)


def star(spokes, **keys):
    return {"network": pd.DataFrame({"from": 0, "to": range(1, spokes + 1)}), **keys}


def sites_of(result, name="A"):
    return sorted(result.final[name]["site"])
