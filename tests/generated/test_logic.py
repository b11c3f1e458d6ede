"""Random logical models against their master equation."""

import random

import numpy as np
import pytest
from engine.checks import master_equation
from generated.networks import as_python
from generated.variants import assert_expectation
from sbml.test_logical import logical, species, transition

import sbmlabm


def random_condition(stream, levels):
    def test(name):
        return f"({name} {stream.choice(['==', '!=', '<', '>='])} {stream.randint(1, levels[name])})"

    return f" {stream.choice(['&&', '||'])} ".join(map(test, stream.sample(list(levels), 2)))


@pytest.mark.models(4)
def test_logical_models(seed):
    stream = random.Random(seed)
    levels = {name: stream.choice([1, 1, 2, 3]) for name in "ABCD"}
    terms = {x: {level: random_condition(stream, levels) for level in range(1, most + 1)} for x, most in levels.items()}
    rates = {f"{name}_{way}": round(10 ** stream.uniform(-0.5, 0.7), 3) for name in levels for way in ("up", "down")}
    start = {name: stream.randint(0, most) for name, most in levels.items()}

    def moves(state):
        values = dict(zip(levels, state, strict=True))
        for name, value in values.items():
            met = (
                level for level, text in terms[name].items() if eval(as_python(text).replace("||", "or"), {}, values)
            )
            if step := np.sign(next(met, 0) - value):
                yield tuple((values | {name: value + step}).values()), rates[f"{name}_{'up' if step > 0 else 'down'}"]

    text = logical("".join(map(species, levels, levels.values())), *map(transition, terms, terms.values()))
    model = sbmlabm.Model(
        agents={"Cell": {"model": text, "set": rates | start}}, initial=[{"type": "Cell", "count": 3000}]
    )
    engine = stream.choice(["compiled", "roadrunner"])
    cells = model.simulate(until=2, seed=1, engine=engine, progress=False).final["Cell"][list(levels)].to_numpy()
    law = master_equation(tuple(start.values()), lambda state: list(moves(state)), 2)
    assert set(map(tuple, cells.tolist())) <= set(law), "a state cannot be reached"
    for state in law:
        is_it = 1.0 * np.array([other == state for other in law])
        assert_expectation(f"P{state}", 1.0 * (cells == state).all(axis=1), is_it, np.array(list(law.values())))
