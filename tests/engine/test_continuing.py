"""A run in several parts against the same run unbroken, and what a continuation may change."""

import numpy as np
import pandas as pd
import pytest
from engine.checks import assert_moments
from engine.running import jumping
from engine.tiny import MODELS

import sbmlabm

DIVISION = {
    "rule": "Cell(m) -> Cell(a) + Cell(b)",
    "when": "m.s >= 2",
    "do": "a, b = split(m, 0.4 + time / 50, divide=[s])",
}
REMEMBERING = """
    s' = 0.6 * s; s = 1; n = 0; late = 0; lost = 0; k = 1; v = 2 * k; y' = v; y = 0
    at time >= 1, t0=false: n = n + 1
    at 1.5 after (s > 1.4): late = late + s
    at 0.9 after (time > 0.5 && time < 1.25), persistent=false: lost = 1
"""


def tally(Cell):
    Cell.marks += Cell.k


CERTAIN = {
    "events": {
        "agents": {"Cell": {"antimony": REMEMBERING, "traits": {"marks": 0}}},
        "interactions": {
            "division": DIVISION,
            "old": {"rule": "Cell -> Cell", "when": "Cell.age >= 1", "do": "Cell.marks += 1; Cell.k += 1"},
            "round": {"rule": "Cell -> Cell", "at": {"every": 0.5}, "do": tally},
        },
    },
    "hooks": {
        "agents": {"Cell": {"antimony": "s' = s; s = 1; n = 0; ripe: at 0.4 after (s > 1.5): n = 1"}},
        "interactions": {"division": {**DIVISION, "when": None, "event": "m.ripe"}},
    },
    "ids that hide the built-in ones": {
        "agents": {"Cell": {"antimony": "s' = s; s = 1; age' = 2; age = 5; generation = 7; run' = 1; run = 0"}},
        "interactions": {"division": DIVISION},
    },
    "a medium": {
        "agents": {
            "Cell": {
                "antimony": "compartment s = 1; s' = X / 3; species X in s = 1; species Xe; Xe => X; s * Xe; Xe = 0",
                "shares": {"Xe": "Flask.A"},
            },
            "Flask": {"antimony": "compartment f = 9; species A in f; A = 1; at time >= 1: A = A + 2"},
        },
        "interactions": {"division": DIVISION},
    },
}


def model_of(agents, interactions=None, **keys):
    agents = {name: {"antimony": x} if isinstance(x, str) else x for name, x in agents.items()}
    keys = {"initial": [{"type": name} for name in agents]} | keys
    return sbmlabm.Model(agents=agents, interactions=interactions or {}, **keys)


def assert_same_end(result, unbroken, rtol=1e-5):
    for name in unbroken.types:
        pd.testing.assert_frame_equal(result.final[name], unbroken.final[name], rtol=rtol)
    pd.testing.assert_frame_equal(result.tables["counters"], unbroken.tables["counters"])


@pytest.mark.parametrize("name", CERTAIN)
def test_parts_make_up_the_unbroken_run(engine, name):
    model, result = model_of(**CERTAIN[name], record={"lineage": True, "every": 0.4}), None
    unbroken = engine.simulate(model, until=3)
    for until in (1, 1.3, 3):
        result = engine.simulate(model, continue_from=result, until=until)
    assert_same_end(result, unbroken, rtol=2e-4 if name == "a medium" else 1e-5)
    pd.testing.assert_frame_equal(result.agents, unbroken.agents, rtol=2e-4)
    pd.testing.assert_frame_equal(result.lineage.cycles("Cell"), unbroken.lineage.cycles("Cell"), rtol=2e-4)
    assert result.counts["time"].tolist() == [1.3, 1.6, 2, 2.4, 2.8, 3]


@pytest.mark.parametrize("firings", [1, 3, 4, 6, 9])
def test_an_instant_that_was_cut_short_is_finished(compiled, firings):
    rules = {
        "first": {"rule": "Cell(m) -> m + Cell(d)", "at": [1, 2], "do": "d = copy(m); d.x += 1"},
        "second": {"rule": "Cell -> Cell", "when": "time >= 1", "do": "Cell.x *= 3"},
    }
    model = model_of({"Cell": {"traits": {"x": 1}}}, rules, initial=[{"type": "Cell", "count": 4}])
    stop = f"firings(first) + firings(second) >= {firings}"
    result = compiled.simulate(model, until=3, stop_when=stop)
    result = compiled.simulate(model, continue_from=result, until=3, stop_when=stop)
    assert result.runs["end_time"].item() == 1
    assert_same_end(compiled.simulate(model, continue_from=result, until=3), compiled.simulate(model, until=3))


def test_each_run_goes_on_from_its_own_end(compiled):
    model = model_of({"Cell": jumping("=> P; 5; P = 0"), "Timer": {}}, {"end": {"rule": "Timer ->", "rate": 9}})
    first = compiled.simulate(model, until=3, stop_when="count(Timer) == 0", replicates=compiled.size(4000))
    result = compiled.simulate(model, continue_from=first, until=3)
    assert_moments(result.final["Cell"]["P"], 15, 15)
    assert result.counts.groupby("run")["time"].first().tolist() == first.runs["end_time"].tolist()


@pytest.mark.parametrize("name", ["delays", "instants", "medium", "pairs", "diffusion", "python"])
def test_plain_python_goes_on_alike(monkeypatch, compiled, name):
    model = sbmlabm.Model(**MODELS[name])
    stop = {"stop_when": "firings(meal) >= 1"} if name == "instants" else {}
    first = compiled.simulate(model, until=0.6, **stop)
    native = compiled.simulate(model, continue_from=first, until=0.7)
    monkeypatch.setenv("SBMLABM_PLAIN_PYTHON", "1")
    plain = compiled.simulate(model, continue_from=compiled.simulate(model, until=0.6, **stop), until=0.7)
    for table in native.tables:
        pd.testing.assert_frame_equal(plain.tables[table], native.tables[table], check_exact=True, obj=table)


TUNED = {
    "agents": {
        "Cell": {
            "antimony": "x' = v + w; x = 0; a = 1; v = 2 * a; w = 0",
            "set": {"a": "p", "x": "x0", "w": "spread * uniform(0, 1)"},
        }
    },
    "parameters": {"p": 1, "x0": 0, "spread": 0, "n": 1},
    "interactions": {"mutation": {"rule": "Cell -> Cell", "at": [0], "probability": "Cell.x == 1", "do": "Cell.a = 3"}},
    "initial": [{"type": "Cell", "count": "n"}, {"type": "Cell", "set": {"x": 1}}, {"type": "Cell", "set": {"a": 4}}],
}


@pytest.mark.parametrize(
    ("changes", "speeds"),
    [
        ([{}], [2, 6, 8]),
        ([{"p": 5}], [10, 6, 8]),
        ([{"p": 5}, {}], [10, 6, 8]),
        ([{"p": 5}, {"p": 1}], [2, 6, 8]),
        ([{"Cell.a": 5}], [10, 10, 10]),
        ([{"Cell.v": 7}, {}], [7, 7, 7]),
        ([{"Cell.w": 1}, {"n": 1}], [3, 7, 9]),
    ],
)
def test_a_changed_value_acts_on_the_living(engine, changes, speeds):
    model = model_of(**TUNED)
    result = engine.simulate(model, until=1)
    for until, parameters in enumerate(changes, 2):
        before, result = result, engine.simulate(model, continue_from=result, until=until, parameters=parameters)
    assert (result.final["Cell"]["x"] - before.final["Cell"]["x"]).tolist() == pytest.approx(speeds)


def test_a_value_that_was_set_in_the_living_is_not_set_again(compiled):
    model = model_of(**TUNED)
    result = compiled.simulate(model, until=1, parameters={"Cell.x": 5})
    result = compiled.simulate(model, continue_from=result, until=2)
    assert result.final["Cell"]["x"][0] == pytest.approx(9)
    result = compiled.simulate(model, continue_from=result, until=3, parameters={"Cell.x": 5})
    assert result.final["Cell"]["x"][0] == pytest.approx(7)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"parameters": {name: 2}}, f"'{name}' would have no effect") for name in ("x0", "spread", "n")),
        ({"sweep": {"n": [1, 2]}}, "'n' would have no effect"),
        ({"start": 1}, "takes no `start`"),
        ({"until": 0.5}, "give a later `until`"),
        ({"initial": [{"type": "Cell"}]}, "`initial` would have no effect"),
        ({"continue_from": pd.DataFrame()}, "Expected a result or its folder"),
        ({"continue_from": "nowhere"}, "not the folder of a result"),
    ],
)
def test_a_request_that_cannot_take_effect_is_refused(compiled, options, message):
    model = model_of(**TUNED)
    with pytest.raises(sbmlabm.Error, match=message):
        compiled.simulate(model, **{"continue_from": compiled.simulate(model, until=1), "until": 2} | options)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"agents": {"Other": {}}}, "The source has the type 'Cell'"),
        ({"agents": {"Cell": "x' = 2; x = 0"}}, "not the one that the source ran"),
        ({"agents": {"Cell": {"antimony": "x' = 1; x = 0", "traits": {"t": 1}}}}, "`traits` of Cell"),
        ({"interactions": {"dose": {"rule": "Cell ->", "at": [0.5]}}}, "would never fire"),
    ],
)
def test_another_model_is_refused(compiled, keys, message):
    agents = {"Cell": "x' = 1; x = 0"}
    first = compiled.simulate(model_of(agents), until=1)
    with pytest.raises(sbmlabm.ModelError, match=message):
        compiled.simulate(model_of(**{"agents": agents} | keys), continue_from=first, until=2)


def test_a_treatment_is_added(engine):
    cell, record = {"antimony": "s' = s; s = 1; hits = 0"}, {"lineage": True}
    first = engine.simulate(model_of({"Cell": cell}, {"division": DIVISION}, record=record), until=1)
    rules = {
        "hit": {"rule": "Cell + Drug -> Cell + Drug", "at": [1], "do": "Cell.hits += Drug.dose"},
        "large": {"rule": "Cell ->", "when": "Cell.s > 1.4"},
    }
    model = model_of({"Drug": {"traits": {"dose": 3}}, "Cell": cell}, rules, record=record)
    result = engine.simulate(model, continue_from=first, until=1.1)
    assert result.final["Cell"][["agent", "hits"]].to_numpy().tolist() == [[1, 3]]
    assert result.agents["type"].tolist() == ["Cell", "Cell", "Cell", "Drug"]
    assert result.agents["ended"].tolist() == pytest.approx([np.log(2), np.nan, 1, np.nan], 1e-5, nan_ok=True)
    assert result.lineage.cycles("Cell")["outcome"].tolist() == ["divided", "alive", "removed"]


def test_runs_with_no_agents_go_on(compiled):
    rules = {"death": {"rule": "Cell ->", "at": [0.5]}, "arrival": {"rule": "-> Cell", "at": [1.5]}}
    model = model_of(
        {"Cell": {"antimony": "x' = k; x = 0; k = 1; at 1 after time > 0: k = k", "set": {"k": "p"}}},
        rules,
        parameters={"p": 1},
    )
    result = compiled.simulate(model, continue_from=compiled.simulate(model, until=1), until=2, parameters={"p": 4})
    assert result.final["Cell"][["agent", "x"]].to_numpy().tolist() == [[1, pytest.approx(2)]]


def test_counts_of_a_system_size_are_kept(compiled):
    cell = jumping("compartment c = 0.3; species X in c = 7.1; X => ; 0 * X", system_size=1e7 / 3)
    model = model_of({"Cell": cell}, initial=[{"type": "Cell", "count": 20}])
    first = compiled.simulate(model, until=1)
    result = compiled.simulate(model, continue_from=first, until=2)
    assert result.final["Cell"]["X"].tolist() == first.final["Cell"]["X"].tolist()


@pytest.mark.parametrize(("condition", "firings"), [("count(Cell) > 0", 1), ("count(Cell) < 5", 2)])
def test_a_population_condition_fires_again_only_if_it_is_new(compiled, condition, firings):
    def model(when):
        return model_of(
            {"Cell": {"traits": {"n": 0}}}, {"it": {"rule": "Cell -> Cell", "when": when, "do": "Cell.n += 1"}}
        )

    first = compiled.simulate(model("count(Cell) > 0"), until=1)
    assert compiled.simulate(model(condition), continue_from=first, until=2).final["Cell"]["n"].item() == firings


def test_an_input_takes_the_place_of_a_value(engine):
    cell = {"antimony": "x' = u; x = 0; u = 1"}
    first = engine.simulate(model_of({"Cell": cell}), until=1, parameters={"Cell.u": 2})
    result = engine.simulate(model_of({"Cell": cell | {"inputs": {"u": "2 * time"}}}), continue_from=first, until=2)
    assert result.final["Cell"]["x"].item() == pytest.approx(5, 1e-5)


def test_a_curve_that_gave_a_starting_value_cannot_change(compiled, tmp_path):
    def model(level):
        return model_of({"Cell": {"traits": {"x": "f(1)"}}}, curves={"f": {"points": [[0, level], [2, level]]}})

    first = compiled.simulate(model(1), until=1)
    compiled.simulate(model(1), continue_from=first, until=2, out=tmp_path)
    assert compiled.simulate(sbmlabm.load(tmp_path)).complete
    with pytest.raises(sbmlabm.ModelError, match="so it cannot change"):
        compiled.simulate(model(5), continue_from=first, until=2)


def test_agents_keep_their_sites_and_a_changed_value_reads_them(compiled):
    cell = {"antimony": "x' = k; x = 0; k = 0", "set": {"k": "p * site"}}
    keys = {"space": {"sites": 9}, "parameters": {"p": 1}, "initial": {"type": "Cell", "sites": [3, 7]}}
    model = model_of({"Cell": cell}, **keys)
    result = compiled.simulate(model, continue_from=compiled.simulate(model, until=1), until=2, parameters={"p": 10})
    assert result.final["Cell"][["site", "x"]].to_numpy().tolist() == [[3, 33], [7, 77]]


def test_an_added_type_can_be_exclusive(compiled):
    def model(initial):
        agents = {entry["type"]: {} for entry in initial}
        return model_of(agents, space={"sites": 4, "exclusive": list(agents)}, initial=initial)

    first = compiled.simulate(model([cells := {"type": "Cell", "sites": [0, 2]}]), until=1)
    result = compiled.simulate(model([cells, {"type": "Other", "sites": "all"}]), continue_from=first, until=2)
    assert result.final["Other"]["site"].tolist() == [1, 3]


def test_check_needs_no_later_end(compiled):
    model = model_of({"Cell": {}}, run={"until": 1})
    assert "which ended at time 1" in model.check(continue_from=compiled.simulate(model))


def test_a_changed_factor_of_vary_acts_or_is_refused(compiled):
    def treated(**keys):
        rules = {"death": {"rule": "Cell ->", "rate": "p * (time > 9)"}}
        model = model_of({"Cell": {"antimony": "x' = k; x = 0; k = 3", **keys}}, rules, parameters={"p": 1})
        first = compiled.simulate(model, until=1)
        result = compiled.simulate(model, continue_from=first, until=2, parameters={"p": 5})
        return result.final["Cell"]["x"].item() / first.final["Cell"]["x"].item()

    assert treated(vary={"k": "p"}) == pytest.approx(6)
    assert treated(set={"k": "p * factor"}, traits={"factor": "uniform(1, 2)"}) == pytest.approx(6)
    with pytest.raises(sbmlabm.ModelError, match="Make the factor a trait"):
        treated(set={"k": "p"}, vary={"k": "uniform(1, 2)"})


def test_an_input_that_a_constant_was_made_from_cannot_change_alone(compiled):
    cell = {"antimony": "x' = v; x = 0; u = 1; v = 2 * u"}
    first = compiled.simulate(model_of({"Cell": cell}), until=2)
    with pytest.raises(sbmlabm.ModelError, match="Make 'v' an input too"):
        compiled.simulate(model_of({"Cell": cell | {"inputs": {"u": "time"}}}), continue_from=first, until=3)
    model = model_of({"Cell": cell | {"inputs": {"u": "time", "v": "2 * time"}}})
    assert compiled.simulate(model, continue_from=first, until=3).final["Cell"]["x"].item() == pytest.approx(9)


def test_a_value_is_not_made_anew_from_a_trait_that_has_changed(compiled):
    cell = {"antimony": "x' = k; x = 0; k = 0", "traits": {"g": 1}, "set": {"k": "p * g"}}
    model = model_of(
        {"Cell": cell}, {"it": {"rule": "Cell -> Cell", "at": [0], "do": "Cell.g = 9"}}, parameters={"p": 1}
    )
    with pytest.raises(sbmlabm.Error, match="trait that the agent no longer has"):
        compiled.simulate(model, continue_from=compiled.simulate(model, until=1), until=2, parameters={"p": 2})


@pytest.mark.parametrize("keys", [{"shares": {"E": "Flask.A"}}, {"inputs": {"E": "Flask.A"}}])
def test_amounts_are_kept_in_a_volume_that_other_agents_determine(engine, keys):
    cell = {"antimony": "compartment c, o = 1; c := 1 + E; species $E in o = 0, X in c; X = 6 / c", **keys}
    rules = {"dose": {"rule": "Cell -> Cell", "at": [1], "do": "Cell.X += 1"}}
    model = model_of({"Cell": cell, "Flask": "species A = 1; A' = 1"}, rules)
    result = engine.simulate(model, continue_from=engine.simulate(model, until=2), until=3)
    assert result.final["Cell"]["X"].item() == pytest.approx((6 + 3) / 5, 1e-4)
