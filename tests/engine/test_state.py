"""A run is a value: its state can be saved and go on elsewhere, whatever its end, and it leaves the program alone."""

import io
import os
import pickle
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from engine.tiny import MODELS, tables_of

import sbmlabm
from sbmlabm.simulation import Simulation

LARGER = {
    "dense and stiff": 5,
    "listings": 20,
    "rare contacts": 40,
    "pairs": 200,
    "lanes": 5000,
    "a large network": 2000,
    "a field": 8,
    "a colony": 8,
    "a hub": 9,
    "bonds": 1,
    "walkers": 300,
    "swimmers": 8,
    "courses in a line": 15,
}
LONGER = {
    "a field": 3,
    "a colony": 200,
    "a hub": 300,
    "bonds": 300,
    "walkers": 20,
    "swimmers": 2,
}  # where there is little room


class Pausing:
    """Saves the state at every poll, and notes how many rows there were by then."""

    def __init__(self, rows):
        self.rows, self.saved = rows, []

    def due(self):
        return len(self.saved) < 200

    def keep(self, run, save):
        file = io.BytesIO()
        save(file)
        self.saved.append((file.getvalue(), len(self.rows)))


def simulation_of(name):
    keys = MODELS[name] | {
        "initial": [MODELS[name]["initial"][0] | {"count": LARGER.get(name, 1500)}, *MODELS[name]["initial"][1:]]
    }
    keys["run"] = keys["run"] | {"until": LONGER.get(name, keys["run"]["until"])}
    source = sbmlabm.Model(**keys)._loaded
    return Simulation(source.spec, source.equations, {}), source.spec


def run(simulation, spec, rows, **options):
    one = np.zeros(1, int)
    simulation.run(spec, one, one + 7, np.empty((1, 0)), lambda *chunk: rows.append(chunk), lambda *_: None, **options)
    return rows


def go_on(folder):
    """In a process of its own."""
    for path in Path(folder).glob("*.state"):
        with path.open("rb") as saved:
            path.with_suffix(".rows").write_bytes(pickle.dumps(run(*simulation_of(path.stem), [], saved=saved)))


def assert_same_rows(chunks, wanted):
    found = [defaultdict(list), defaultdict(list)]
    for tables, rows in zip(found, (chunks, wanted), strict=True):
        for name, columns in rows:
            tables[name].append(pd.DataFrame(columns))
    assert found[0].keys() == found[1].keys()
    for name in found[1]:
        frames = (pd.concat(tables[name], ignore_index=True) for tables in found)
        pd.testing.assert_frame_equal(*frames, check_exact=True, obj=name)


def test_a_saved_state_goes_on_in_a_new_process_to_the_same_tables(tmp_path, monkeypatch):
    monkeypatch.setattr("sbmlabm.simulation.batches._SECONDS_BETWEEN_REPORTS", 0)
    before, wanted = {}, {}
    for name in MODELS:
        simulation, spec = simulation_of(name)
        wanted[name], pausing = run(simulation, spec, []), Pausing([])
        assert_same_rows(run(simulation, spec, pausing.rows, checkpoints=pausing), wanted[name])
        assert pausing.saved, f"{name} is too short to pause"
        state, chunks = pausing.saved[len(pausing.saved) // 2]
        before[name] = pausing.rows[:chunks]
        (tmp_path / f"{name}.state").write_bytes(state)
    script = f"from engine.test_state import go_on; go_on({str(tmp_path)!r})"
    path = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
    subprocess.run([sys.executable, "-c", script], check=True, env=os.environ | {"PYTHONPATH": path})
    for name in MODELS:
        assert_same_rows(before[name] + pickle.loads((tmp_path / f"{name}.rows").read_bytes()), wanted[name])


def test_the_state_of_another_model_is_refused(monkeypatch):
    monkeypatch.setattr("sbmlabm.simulation.batches._SECONDS_BETWEEN_REPORTS", 0)
    pausing = Pausing([])
    run(*simulation_of("lanes"), [], checkpoints=pausing)
    with pytest.raises(sbmlabm.Error, match="another model"):
        run(*simulation_of("bursts"), [], saved=io.BytesIO(pausing.saved[0][0]))


@pytest.mark.parametrize("name", MODELS)
def test_a_run_leaves_the_program_unchanged(name):
    source = sbmlabm.Model(**MODELS[name])._loaded
    simulation = Simulation(source.spec, source.equations, {})
    parts = list(simulation.model.module.parts)
    before = list(map(bytes, parts))
    run(simulation, source.spec, [])
    assert list(map(bytes, parts)) == before


@pytest.mark.parametrize("name", MODELS)
def test_nothing_before_the_end_depends_on_it_or_on_the_records(name):
    until = MODELS[name]["run"]["until"]
    record = {"lineage": True, "times": [until / 2]}
    short = tables_of(MODELS[name], until=0.7 * until, record=record | {"final": False}, replicates=5)
    states = {agent_type: ["age"] for agent_type in MODELS[name]["agents"]}
    long = tables_of(MODELS[name], record=record | {"times": np.linspace(0, until, 9), "states": states}, replicates=5)
    for table in short:
        if table.startswith("events/") or table == "counts":
            last = "time < @until * 0.7" if table != "counts" else "time == @until / 2"
            first, second = (
                x[table].query(last, local_dict={"until": until}).reset_index(drop=True) for x in (short, long)
            )
            pd.testing.assert_frame_equal(first, second, check_exact=True, obj=table)
