"""Curves in rates, conditions, kernels and dynamics, against NumPy's interpolation and exact integrals."""

import math

import numpy as np
import pandas as pd
import pytest

import sbmlabm
from sbmlabm.expressions.curves import Curve
from sbmlabm.expressions.intervals import Encloser, Range
from sbmlabm.expressions.tree import num, substitute, sym

X = np.linspace(0, 10, 2001)
Y = np.where(np.arange(len(X)) == 1234, 400, np.sin(3 * X) ** 2)  # with a spike of one point
CURVES = {
    "light": {"table": pd.DataFrame({"time (h)": X, "lux": Y})},
    "dose": {"points": [[1, 0], [3, 200], [3.002, 0], [7, 0.1]], "between": "steps"},
}
AREAS = {"light": np.trapezoid(Y, X) + 2 * Y[-1], "dose": 0.9}  # from 0 to 12


def model(agent, count=1, curves=CURVES, **keys):
    keys = {"initial": [{"type": "A", "count": count}], "run": {"until": 12}} | keys
    return sbmlabm.Model(curves=curves, agents={"A": agent}, **keys)


def exact(points, steps, x):
    return points[1][max(np.searchsorted(points[0], x, "right") - 1, 0)] if steps else np.interp(x, *points)


@pytest.mark.parametrize("steps", [False, True])
@pytest.mark.parametrize("count", [1, 2, 3, 6, 7, 33])
def test_values_and_bounds(compiled, count, steps):
    rng = np.random.default_rng(count)
    points = np.sort(rng.uniform(0, 1, count)), rng.normal(size=count)
    x = np.concatenate([points[0], np.nextafter(points[0], 0), rng.uniform(-0.5, 1.5, 20), [-1e300, 1e300]])
    expected = [exact(points, steps, value) for value in x]
    curves = {"f": {"points": np.transpose(points), "between": "steps" if steps else "linear"}}
    initial = [{"type": "A", "table": pd.DataFrame({"x": x})}]
    record = {"times": [0], "states": {"A": ["f(x)"]}}
    result = compiled.simulate(model({"traits": {"x": 0}}, curves=curves, initial=initial, record=record))
    assert result.states["A"]["f(x)"].tolist() == pytest.approx(expected, abs=1e-14)
    formula = Curve("f", *points, steps)(sym("x"))
    assert [substitute(formula, {"x": num(value)}).value for value in x] == pytest.approx(expected, abs=1e-14)
    for a, b in np.sort(rng.choice(x, (30, 2))):
        seen = [exact(points, steps, value) for value in (a, b, *points[0]) if a <= value <= b]
        found = Encloser(lambda y, a=a, b=b: Range(num(a), num(b)) if y.op == "sym" else None)(formula)
        assert (found.lo.value, found.hi.value) == pytest.approx((min(seen), max(seen)), abs=1e-14)


@pytest.mark.parametrize("rate", ["light(time) / 8", "light(A.age) / 8", "dose(time)", "light(A.s) * A.s / 8"])
def test_a_rate_follows_a_curve(engine, rate):
    n, death = engine.size(20_000), {"death": {"rule": "A ->", "rate": rate}}
    result = engine.simulate(model({"antimony": "s = 0; s' = 1 + 1e-30 * s^2"}, n, interactions=death))
    weighted = np.trapezoid(X * Y, X) + 22 * Y[-1]
    chance = math.exp(-(0.9 if "dose" in rate else (weighted if "A.s" in rate else AREAS["light"]) / 8))
    assert abs(len(result.final["A"]) - n * chance) < 5 * math.sqrt(n * chance) + 1


@pytest.mark.parametrize(
    ("when", "times"),
    [
        ("light(time) > 200", [X[1233] + 0.005 * (200 - Y[1233]) / (400 - Y[1233])]),
        ("light(A.s) == 200", [X[i] + (6.17 - X[i]) * (200 - Y[i]) / (400 - Y[i]) for i in (1233, 1235)]),
        ("dose(time) > 0", [3, 7]),
        ("dose(2 * A.s) == 200", [1.5]),
    ],
)
def test_a_condition_sees_every_point(engine, when, times):
    keys = {"interactions": {"hit": {"rule": "A -> A", "when": when}}, "record": {"events": {"hit": []}}}
    result = engine.simulate(model({"antimony": "s = 0; s' = 1 + 1e-30 * s^2"}, **keys))
    assert result.events["hit"]["time"].tolist() == pytest.approx(times, rel=1e-6)


@pytest.mark.parametrize("name", CURVES)
@pytest.mark.parametrize("rate", ["u", "u + 1e-30 * x^2"], ids=["closed form", "solved"])
def test_an_input_follows_a_curve(engine, name, rate):
    agent = {"antimony": f"x' = {rate}; x = 0; u = 0", "inputs": {"u": f"{name}(time)"}}
    found = engine.simulate(model(agent, 1 if engine.name == "roadrunner" else 20)).final["A"]["x"]
    assert found.to_numpy() == pytest.approx(AREAS[name], rel=1e-4 if engine.name == "roadrunner" else 1e-11)


@pytest.mark.parametrize("name", CURVES)
def test_jumps_follow_a_curve(compiled, name):
    agent = {"antimony": "=> P; u; P = 0; u = 0", "mode": "gillespie", "inputs": {"u": f"{name}(time)"}}
    made = compiled.simulate(model(agent, 10_000)).final["A"]["P"]
    assert abs(made.mean() - AREAS[name]) < 5 * math.sqrt(AREAS[name] / 10_000)


@pytest.mark.parametrize("name", CURVES)
def test_an_input_follows_a_curve_of_another_agent(compiled, name):
    agents = {
        "A": {"antimony": "x' = u; x = 0; u = 0", "inputs": {"u": f"{name}(Flask.s)"}},
        "Flask": {"antimony": "s = 0; s' = 1 + 1e-30 * s^2"},
    }
    built = sbmlabm.Model(curves=CURVES, agents=agents, initial=[{"type": "A"}, {"type": "Flask"}])
    assert compiled.simulate(built, until=12).final["A"]["x"].item() == pytest.approx(AREAS[name], rel=1e-4)


@pytest.mark.parametrize("name", CURVES)
def test_growth_follows_a_curve(compiled, name):
    agent = {"antimony": "=> P; 1; P = 0", "growth": {"rate": f"{name}(time) / 8", "dilution": "added"}}
    assert compiled.simulate(model(agent)).final["A"]["size"].item() == pytest.approx(math.exp(AREAS[name] / 8), 1e-5)


def test_starting_values_and_kernels(engine):
    agent = {"antimony": "x = 0; x' = 0", "set": {"x": "dose(k)"}, "traits": {"seen": 0}}
    read = {"read": {"rule": "A -> A", "at": [3.001], "do": "A.seen = dose(time) + dose(uniform(8, 9))"}}
    built = model(agent, "10 * dose(100)", interactions=read, parameters={"k": 0})
    result = engine.simulate(built, sweep={"k": [3, 8]})
    assert result.final["A"][["x", "seen"]].to_numpy().tolist() == [[200, 200.1], [0.1, 200.1]]


def test_a_threshold_of_a_diffusion_in_a_curve(compiled):
    curves = {"wall": {"points": [[-9, 1], [-1, 0], [1, 1]], "between": "steps"}}
    keys = {"interactions": {"exit": {"rule": "A ->", "when": "wall(A.x)"}}, "record": {"events": {"exit": []}}}
    built = model({"antimony": "x = 0; x' = 0", "noise": {"x": 1}}, 4000, curves, **keys)
    assert compiled.simulate(built, until=50).events["exit"]["time"].mean() == pytest.approx(1, abs=0.065)


@pytest.mark.parametrize("name", CURVES)
def test_noise_follows_a_curve(compiled, name):
    built = model({"antimony": "x = 0; x' = 0", "noise": {"x": f"sqrt({name}(time))"}}, 1000)
    assert compiled.simulate(built).final["A"]["x"].var() == pytest.approx(AREAS[name], rel=0.22)


def test_a_result_holds_its_curves(tmp_path):
    (tmp_path / "light.csv").write_text("Plate 2\nt (h),lux\n0,0\n4,2\n")
    (tmp_path / "model.yaml").write_text(
        """
        curves: {light: {table: light.csv}}
        agents: {A: {antimony: "x = 0; x' = 0", set: {x: light(1)}}}
        initial: [{type: A}]
        run: {until: 1}
        """
    )
    built = sbmlabm.load(tmp_path / "model.yaml")
    said = " ".join(built.check().split())
    assert "Curve light points 2 joined by lines, with values from 0 to 2 beyond it is 0 before 0" in said
    built.simulate(out=tmp_path / "out", progress=False)
    (tmp_path / "light.csv").write_text("t,lux\n0,0\n4,3\n")
    assert sbmlabm.load(tmp_path / "out").simulate(progress=False).final["A"]["x"].item() == 0.5
    assert sbmlabm.open(tmp_path / "out").to_roadrunner(0)["x"] == 0.5
    with pytest.raises(sbmlabm.Error, match=r"differs|another|changed"):
        sbmlabm.load(tmp_path / "model.yaml").simulate(out=tmp_path / "out", resume=True, progress=False)


@pytest.mark.parametrize(
    ("curve", "table", "rate", "words"),
    [
        ("f: {}", "", "1", "line 2.*either `table` or `points`"),
        ("f: {points: [1, 2]}", "", "1", "line 2.*pairs of finite numbers"),
        ("f: {points: [[0, 1], [1, .nan]]}", "", "1", "line 2.*pairs of finite numbers"),
        ("f: {points: [[0, 1], [0, 2]]}", "", "1", "line 2.*point 2 has 0 after 0.*steps"),
        ("f: {points: [[0, 1], [1e-320, 2]]}", "", "1", "line 2.*overflow"),
        ("f: {points: [[0, 1]], between: spline}", "", "1", "line 2.*linear"),
        ("exp: {points: [[0, 1]]}", "", "1", "line 2.*built-in function"),
        ("f: {table: f.csv}", "t,y\n0,1\n2,1\n1,1\n", "1", "line 2.*line 4 has 1 after 2. Sort"),
        ("f: {table: f.csv}", "t,y,z\n0,1,2\n", "1", "line 2.*two columns"),
        ("f: {table: f.csv}", "OD,Time (h)\n0.1,0\n0.2,1\n", "1", "line 2.*Swap the columns"),
        ("f: {table: f.csv}", "0,1\n1,2\n", "1", "line 2.*no header"),
        ("f: {table: f.csv}", "t,y\n0,1\n1,\n", "1", "line 2.*line 3.*empty cell"),
        ("f: {table: f.csv}", "t,y\n", "1", "line 2.*at least one point"),
        ("dose: {points: [[0, 1]]}", "", "dose", "line 4.*needs an argument"),
        ("dose: {points: [[0, 1]]}", "", "'dose(1, 2)'", "line 4.*takes one argument"),
        ("dose: {points: [[0, 1]]}", "", "doze(time)", "line 4.*no function 'doze'.*'dose'"),
        ("dose: {points: [[0, 1]]}", "", "1, do: x = sqr(2)", "line 4.*no function 'sqr'.*'sqrt'"),
    ],
)
def test_misuse_is_refused_with_its_line(tmp_path, curve, table, rate, words):
    (tmp_path / "f.csv").write_text(table)
    lines = ["curves:", f"  {curve}", "agents: {A: }", f"interactions: {{end: {{rule: A ->, rate: {rate}}}}}"]
    (tmp_path / "model.yaml").write_text("\n".join([*lines, "run: {until: 1}"]))
    with pytest.raises(sbmlabm.ModelError, match=words):
        sbmlabm.load(tmp_path / "model.yaml").check()


def test_a_python_function_gets_a_curve_by_its_name(compiled):
    def expose(Cell, dose, light, time):
        Cell.x = dose(time) + light(time)

    points = [[0, 1], [4, 9]]
    model = sbmlabm.Model(
        curves={"dose": {"points": points, "between": "steps"}, "light": {"points": points}},
        agents={"Cell": {"traits": {"x": 0}}},
        interactions={"exposure": {"rule": "Cell -> Cell", "at": [1], "do": expose}},
        initial=[{"type": "Cell"}],
    )
    assert compiled.simulate(model, until=2).final["Cell"]["x"].item() == 4
