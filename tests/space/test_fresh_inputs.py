"""What sums and records show of inputs that a firing has just changed."""

import numpy as np
import pytest

import sbmlabm

PLACES = {
    "mixed": (None, ""),
    "well": ({"sites": 1}, ", here=self"),
    "continuum": ({"position": ["x"], "reach": 1}, ", near=self"),
}
everywhere = pytest.mark.parametrize("place", PLACES)


def watched(place, seen, interactions, **run):
    """Two agents have an input that adds up ten others, each with v = exp(-time)."""
    space, around = PLACES[place]
    return sbmlabm.Model(
        **({"space": space} if space else {}),
        agents={
            "A": {"antimony": "y' = c; y = 0; c = 0", "inputs": {"c": seen.format(around)}, "traits": {"x": 0}},
            "B": {"antimony": "v' = -v; v = 1", "traits": {"x": 0}},
        },
        interactions=interactions,
        initial=[{"type": "A", "count": 2}, {"type": "B", "count": 10}],
        record={"states": {"A": ["c"]}},
    ).simulate(until=20, seed=1, workers=1, progress=False, **run)


@everywhere
@pytest.mark.parametrize("trigger", [{"rate": 1}, {"at": [1]}])
@pytest.mark.parametrize("left", [4, 10])
@pytest.mark.parametrize(("seen", "decay"), [("count(B{})", 0), ("sum(B.v{})", 1)])
def test_the_last_records_show_the_firing_that_stopped_the_run(place, trigger, left, seen, decay):
    result = watched(place, seen, {"death": {"rule": "B ->", **trigger}}, stop_when=f"count(B) <= {left}")
    wanted = pytest.approx([left * np.exp(-decay * result.runs["end_time"][0])] * 2, rel=1e-4)
    assert result.final["A"]["c"].tolist() == wanted
    assert result.states["A"]["c"].tolist()[-2:] == wanted


@everywhere
def test_so_do_they_at_max_agents(place):
    result = watched(
        place, "count(B{})", {"birth": {"rule": "A -> A + B", "rate": 1, "do": "B = new()"}}, max_agents=15
    )
    assert result.final["A"]["c"].tolist() == [13, 13]


@everywhere
def test_a_population_condition_on_inputs_sees_its_own_rounds(place):
    result = watched(place, "count(B{})", {"cull": {"rule": "B ->", "when": "mean(A.c) > 4", "pick": 1}})
    assert len(result.final["B"]) == 4


@everywhere
def test_it_sees_the_earlier_interactions_at_its_instant(place):
    rules = {
        "cull": {"rule": "B ->", "at": [1], "pick": 8},
        "alarm": {"rule": "A ->", "when": "mean(A.c) > count(B) + 0.5"},
    }
    assert len(watched(place, "count(B{})", rules).final["A"]) == 2
