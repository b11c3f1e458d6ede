"""Runs small models through the public API."""

from dataclasses import dataclass

import antimony
import libsbml
import numpy as np

import sbmlabm

ROADRUNNER_SHARE = 0.05


@dataclass
class Engine:
    name: str
    scale: float

    def size(self, samples):
        return int(samples * self.scale * (ROADRUNNER_SHARE if self.name == "roadrunner" else 1))

    def simulate(self, model, **options):
        return model.simulate(**{"seed": 1, "engine": self.name, "workers": 1, "progress": False} | options)

    def run(self, agents, interactions=None, initial=None, parameters=None, record=None, start=0, until=1, **options):
        """A type may be given as its Antimony text, and `initial` as counts by type: by default one of each."""
        agents = {name: {"antimony": x} if isinstance(x, str) else x for name, x in agents.items()}
        initial = dict.fromkeys(agents, 1) if initial is None else initial
        if isinstance(initial, dict):
            initial = [{"type": name, "count": count} for name, count in initial.items()]
        model = sbmlabm.Model(
            agents=agents,
            interactions=interactions or {},
            initial=initial,
            parameters=parameters or {},
            record={"times": [until]} | (record or {}),
            run={"start": start, "until": until},
        )
        return self.simulate(model, **options)


def jumping(antimony, **keys):
    return {"antimony": antimony, "mode": "gillespie", **keys}


def with_fast(text, **keys):
    """A type in which the reactions whose ids start with `fast` are so."""
    antimony.loadAntimonyString(text)
    document = libsbml.readSBMLFromString(antimony.getSBMLString(antimony.getMainModuleName()))
    assert document.setLevelAndVersion(3, 1, False)
    for reaction in document.getModel().getListOfReactions():
        reaction.setFast(reaction.getId().startswith("fast"))
    return {"model": libsbml.writeSBMLToString(document), **keys}


def traits(**values):
    return {"traits": values}


def per_run(result, table, values=1.0):
    """Sums over the rows of each run, with 0 for a run that has none."""
    weights = np.broadcast_to(np.asarray(values, float), len(table))
    return np.bincount(table["run"].to_numpy(int), weights, len(result.runs))


def count_at(result, kind, time):
    return result.counts.loc[np.isclose(result.counts["time"], time), kind].to_numpy()
