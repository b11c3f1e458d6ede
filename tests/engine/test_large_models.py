"""The ways in which a large model starts sooner leave its results as they are."""

import pytest
from engine.running import jumping

import sbmlabm
from sbmlabm.codegen import jump_updates, module, sparse

# An enzyme and a cofactor take part in most reactions, as in a rule-based model.
HUBS = "\n".join(
    f"X{i} + E => X{(i + 1) % 30} + E; 0.1 * X{i} * E; X{i} + C => Y{i}; 0.02 * X{i} * C; Y{i} => X{i} + C; Y{i}\n"
    f"X{i} = {5 + i % 4}; Y{i} = 0"
    for i in range(30)
)
HUBS += "\nE = 8; C = 60"
OTHERS = {
    "plain": {},
    "bursts": {"extend": "make: => C; 2", "bursts": {"make": "geometric(mean=2)"}},
    "a checked count": {"extend": "C => ; 3 * (C > 0)"},
    "a closed form": {"extend": "spent' = C; spent = 0"},
    "leaps": {"mode": "adaptive"},
}


@pytest.mark.parametrize("keys", OTHERS.values(), ids=OTHERS)
def test_jumps_that_share_their_code_take_the_same_paths(compiled, monkeypatch, keys):
    finals = []
    for most in (0, 32, 1000):
        monkeypatch.setattr(jump_updates, "_MOST_OF_ONE", most)
        finals.append(compiled.run({"A": jumping(HUBS, **keys)}, None, {"A": 9}, until=3).final["A"])
    assert finals[0]["C"].nunique() > 3
    assert finals[0].equals(finals[1]) and finals[0].equals(finals[2])


def test_shared_code_names_the_reaction_whose_rate_is_negative(compiled):
    with pytest.raises(sbmlabm.SimulationError, match="rate of reaction 'leak' of A is negative"):
        compiled.run({"A": jumping(f"{HUBS}\nleak: => E; exp(C / 99) - exp(0.4)")}, until=50)


@pytest.mark.parametrize("mode", ["deterministic", "gillespie", "langevin"])
def test_a_draft_of_the_code_is_replaced_in_a_long_run_and_gives_the_same_bits(compiled, monkeypatch, tmp_path, mode):
    agent = {"antimony": HUBS + "\nC => ; 1e3 * C^2 / (C - 0.5) * (C > 50)" * (mode == "deterministic"), "mode": mode}
    compiled.run({"A": {}})  # the engine is loaded, so the cache may be an empty one
    monkeypatch.setenv("SBMLABM_CACHE", str(tmp_path))
    monkeypatch.setattr(module, "_DRAFTED_FROM", 0)
    optimise, calls, finals = module.NativeModule.optimise, [], []
    monkeypatch.setattr(module.NativeModule, "optimise", lambda self: calls.append(1) or optimise(self))
    for patience in (1.0, 0.0):
        assert not calls
        monkeypatch.setattr(module, "_PATIENCE_PER_LINE", patience)
        finals.append(compiled.run({"A": agent}, None, {"A": 2}, until=2).final["A"])
    assert calls
    assert finals[0].equals(finals[1])


@pytest.mark.parametrize("mode", ["deterministic", "adaptive"])
def test_a_factorisation_gives_the_same_bits_compiled_and_in_loops(compiled, monkeypatch, mode):
    agent, finals = {"antimony": HUBS.replace(" = ", " = 2000 * "), "mode": mode}, []
    for most in (0, 100_000):
        monkeypatch.setattr(sparse, "MOST_COMPILED_STEPS", most)
        finals.append(compiled.run({"A": agent}, None, {"A": 2}, until=0.1).final["A"])
    assert finals[0].equals(finals[1])
