from pathlib import Path

import numpy as np
import pytest

import sbmlabm
from sbmlabm.errors import ModelError
from sbmlabm.spec import Agent, Interaction, build_model


def model(**keys):
    return build_model({"agents": {"A": {}}} | keys)


def test_numpy_values_ranges_and_booleans():
    spec = model(
        parameters={"k": np.float32(0.5), "n": np.int64(3)},
        agents={"A": Agent(traits={"on": True, "off": np.False_, "x": np.float64(0.1)}, remove=("r",))},
        initial=({"type": "A", "count": np.int64(5)},),
        record={"times": np.arange(2), "states": {"A": np.array(["x"])}},
        run={"seed": np.uint64(2**63 - 1), "replicates": 1e3},
        sweep={"k": range(2), "A.x": np.linspace(0, 1, 3)},
    )
    assert spec.parameters == {"k": 0.5, "n": 3}
    assert (spec.agents["A"].traits, spec.agents["A"].remove) == ({"on": "1", "off": "0", "x": "0.1"}, ["r"])
    assert (spec.initial[0].count, spec.run.seed, spec.run.replicates) == ("5", 2**63 - 1, 1000)
    assert (spec.record.times, spec.record.states) == ([0, 1], {"A": ["x"]})
    assert spec.sweep == {"k": [0, 1], "A.x": [0, 0.5, 1]}


def test_noise_is_a_mapping_per_wiener_process():
    assert Agent(noise={"x": 1, "y": "y"}).noise == [{"x": "1"}, {"y": "y"}]
    assert Agent(noise=[{"x": 1, "y": "y"}]).noise == [{"x": "1", "y": "y"}]


def test_functions_and_objects_are_kept():
    function, document = (lambda cell: 1), object()
    interaction = Interaction(rule="A ->", rate=function, do=function, sampler={"bound": function, "lookahead": 1})
    assert interaction.rate is interaction.do is interaction.sampler.bound is function
    assert Agent(model=document).model is document
    assert Agent(model="cell.xml").model == Path.cwd() / "cell.xml"


@pytest.mark.parametrize(
    ("build", "start"),
    [
        (lambda: Agent(mdoe="gillespie"), "mdoe: There is no key"),
        (lambda: Agent(model="A -> B; k\nk = 1"), "model: Expected the path"),
        (lambda: Agent(traits={"x": float("nan")}), "traits, x: Expected a finite"),
        (lambda: Interaction(rate=1), "The key 'rule' is missing"),
        (lambda: Interaction(rule="A ->", at=1, do="x = 1\ny ="), "do, line 2: Cannot read"),
        (lambda: Interaction(rule="A ->", at=[1, None]), "at, entry 2: Expected a number"),
        (lambda: model(agents={"A": {1: 2}}), "type 'A', 1: There is no key"),
        (lambda: model(agents={}), "agents: A model needs"),
        (lambda: model(run=5), "run: Expected keys"),
        (lambda: model(sweep={"A.k": range(10**12)}), "sweep, A.k: This is past the limit"),
        (lambda: model().changed(engine="fast"), "engine: Expected"),
        (lambda: model().changed(run={"until": -1}), "run, until: The run would end"),
        (lambda: model().recording_times(), "run: The end of the run is missing"),
    ],
)
def test_mistakes(build, start):
    with pytest.raises(ModelError) as error:
        build()
    assert str(error.value).startswith(start)


def test_changes_replace_only_what_they_name():
    spec = model(run={"until": 2, "seed": 1, "replicates": 3}, record={"every": 1, "lineage": True})
    new = spec.changed(run={"until": 4, "replicates": None}, record={"times": [3]}, engine="compiled")
    assert (new.run.until, new.run.seed, new.run.replicates, new.agents["A"].engine) == (4, 1, 1, "compiled")
    assert (new.recording_times(), new.record.lineage) == ([3], True)
    assert (spec.recording_times(), spec.agents["A"].engine) == ([0, 1, 2], "auto")


@pytest.mark.filterwarnings("error")
def test_a_dumped_model_is_built_again():
    spec = model(
        agents={"A": {"model": "a.xml", "noise": {"x": 1, "y": 2}}},
        interactions={
            "i": {"rule": "A ->", "at": {"every": 1}},
            "j": {"rule": "A ->", "at": [1]},
            "k": {"rule": "A ->", "rate": 1, "do": "x = 1"},
        },
    )
    assert build_model(spec.model_dump(mode="json")).model_dump() == spec.model_dump()


@pytest.mark.parametrize(
    ("record", "run", "expected"),
    [
        ({"every": 0.1}, {"until": 0.4}, [0, 0.1, 0.2, 0.3, 0.4]),
        ({"every": 0.2}, {"start": 0.1, "until": 0.6}, [0.1, 0.3, 0.5, 0.6]),
        ({"every": 1 / 3}, {"until": 1}, [0, 1 / 3, 2 / 3, 1]),
        ({"every": 1e12}, {"until": 1}, [0, 1]),
        ({}, {"until": 3}, [i * 3 / 100 for i in range(101)]),
        ({}, {"start": 2, "until": 2}, [2]),
        ({"times": [3, 1, 9, 1, -1]}, {"until": 5}, [1, 3]),
    ],
)
def test_recording_times(record, run, expected):
    assert model(record=record, run=run).recording_times() == expected


@pytest.mark.parametrize(
    ("at", "start", "until", "expected"),
    [
        ([5, 0, 2, 9], 0, 5, [0, 2, 5]),
        (3, 0, 5, [3]),
        ({"every": 0.1}, 0, 0.3, [0.1, 0.2, 0.3]),
        ({"every": 1 / 3}, 0, 1, [1 / 3, 2 / 3, 1]),
        ({"every": 2, "start": 0, "end": 5}, 0, 9, [0, 2, 4]),
        ({"every": 2, "start": 1}, 4, 9, [5, 7, 9]),
        ({"every": 2, "start": 10}, 0, 9, []),
        ({"every": 1e12, "start": 0.5}, 0, 9, [0.5]),
        ({"every": 1e12, "start": 10}, 0, 9, []),
    ],
)
def test_firing_times(at, start, until, expected):
    assert Interaction(rule="A ->", at=at).at_times(start, until) == expected


def test_a_call_whose_run_has_none_of_the_recording_times_is_refused():
    with pytest.raises(ModelError, match="times: None of these times is in the run, from 0 to 1"):
        sbmlabm.Model(agents={"A": {}}, record={"times": [5, 6]}).simulate(until=1)
