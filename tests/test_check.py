import pytest

import sbmlabm

GENE = """
    expression: -> P; k
    s' = alpha * s; added' = alpha * s
    alpha = 1; k = 10; s = 0.5; added = 0; P = 0
"""
MANY_PROTEINS = "=> M; 2; M => ; M; => P; 1e9 * M; P => ; P; M = 0; P = 0"
HALVING = "a, b = split(m, 0.5)"


def check(cell, *interactions, engine=None, others=None, **keys):
    """The explanation on one line."""
    agent = {"antimony": cell} if isinstance(cell, str) else cell
    model = sbmlabm.Model(
        agents={"Cell": agent, **(others or {})},
        interactions={f"i{number}": interaction for number, interaction in enumerate(interactions)},
        **{"initial": [{"type": "Cell"}], "run": {"until": 1}, **keys},
    )
    text = model.check(engine=engine)
    assert max(map(len, text.splitlines())) <= 100 and "@" not in text
    return " ".join(text.split())


def jumps(antimony, **keys):
    return {"antimony": antimony, "mode": "gillespie", **keys}


def division(do, **trigger):
    return {"rule": "Cell(m) -> Cell(a) + Cell(b)", "do": do, **(trigger or {"rate": 1})}


def death(rate, **sampler):
    return {"rule": "Cell ->", "rate": rate, "sampler": sampler}


def meeting(rate, rule="Cell(p) + Cell(q) ->", **sampler):
    return {"rule": rule, "rate": rate, "sampler": sampler}


@pytest.mark.parametrize(
    ("cell", "engine", "said"),
    [
        ("s' = s; s = 1", "compiled", "engine compiled solver closed form"),
        ("x' = -x^2; x = 1", "compiled", "automatic switch to a Rosenbrock method"),
        ("x' = -x^2; x = 1", "roadrunner", "engine roadrunner solver roadrunner's CVODE"),
        ({"antimony": "x' = 0; x = 0", "noise": {"x": 1}}, None, "SDE steps"),
        (jumps("X -> ; X; X = 5"), "compiled", "Gillespie's direct method discrete X: whole molecules"),
        (jumps(MANY_PROTEINS), None, "jumps about 9e+08 firings"),
        (jumps("J: => X; 1; X = 0", mode="adaptive"), None, "direct method; leaps over J while"),
        (jumps("X -> ; X; X = 5"), "roadrunner", "roadrunner's Gillespie method"),
        (jumps("-> X; s; s' = s; s = 1; X = 0"), "roadrunner", "CVODE; sbmlabm samples the jumps from roadrunner's"),
        (jumps("-> X; 1; X = 0; at X > 3: X = 0"), "roadrunner", "Gillespie method; sbmlabm locates and executes"),
        (jumps("flip: A -> B; 2 * A - B; A = 3; B = 0"), None, "flip: split into a forward and a backward jump"),
        ("x = 0; tick: at time > 1: x = 1", None, "events tick: as the model defines"),
        ("\n".join(f"x{i}' = 1; x{i} = 0" for i in range(30)), "compiled", "x7 and 22 more: in closed form"),
    ],
)
def test_a_type_is_described(cell, engine, said):
    assert said in check(cell, engine=engine)


def test_a_split_is_described():
    text = check(jumps(GENE + "species G = 1"), division("a, b = split(m, 0.5, divide=[s], keep=[G], added=0)"))
    for said in ("P: shared binomially", "G: copied as an amount", "s: shared in proportion", "added: given"):
        assert said in text
    assert "No notes" in text


def test_every_variable_is_listed_with_what_division_does_to_it():
    constants = "; ".join(f"c{i} = 1" for i in range(20))
    cell = jumps(f"{GENE}half = k / 2; {constants}", traits={"mark": 0}, inputs={"c0": "time"})
    rules = {"fission": division("a, b = split(m, 0.5, divide=[s, k], added=0); b.mark = 1")}
    model = sbmlabm.Model(agents={"Cell": cell}, interactions=rules, initial=[{"type": "Cell"}])
    rows = {" ".join(line.split()) for line in model.check(variables=True).splitlines()}
    assert rows >= {
        "variable is fission: a fission: b",
        "P discrete species shared binomially shared binomially",
        "s parameter shared in proportion shared in proportion",
        "added parameter assigned assigned",
        "half derived parameter follows what it is made from follows what it is made from",
        "c19 constant parameter copied copied",
        "c0 input follows its expression follows its expression",
        "mark trait copied assigned",
        "age built in 0 0",
    }
    assert "c19" not in model.check()


def test_a_medium_is_described():
    cell = {"antimony": "species X = 5, Xe = 0; out: X => Xe; X", "shares": {"Xe": "Medium.A"}}
    keys = {"others": {"Medium": {"antimony": "species A = 0"}}, "initial": [{"type": "Cell"}, {"type": "Medium"}]}
    assert "in exchange steps" in check(cell, **keys)
    text = check(cell | {"mode": "gillespie"}, **keys)
    assert "Xe: the same pool as Medium.A" in text and "Exchange Cell: reaction 'out'" in text


@pytest.mark.parametrize(
    ("interaction", "said"),
    [
        (death("hazard(gamma(2, 1), Cell.age)"), "private, by inversion"),
        (death("Cell.P / (1 + Cell.s)"), "private, by thinning"),
        (death("count(Cell)"), "no candidate is rejected"),
        (meeting("p.s"), "p: drawn in proportion to its own factor of the rate; q: drawn uniformly"),
        (meeting("p.s + q.P"), "term 2 q: drawn in proportion"),
        (meeting("exp(-(p.s - q.P)^2)"), "reads p and q does not factor"),
        (meeting("p.s", method="first_interaction"), "count(Cell) x count(Cell) tuples"),
        (death("Cell.s", bound="sampled"), "APPROXIMATE"),
        (death("Cell.s", bound="increasing", lookahead=0.5), "if the declared bound holds"),
        (death(lambda Cell: Cell.P), "the Python function <lambda>"),
        ({"rule": "Cell ->", "when": "Cell.s > 2", "probability": 0.5}, "when Cell.s > 2 probability 0.5"),
        ({"rule": "-> Cell", "at": {"every": 0.5, "end": 1}}, "at every 0.5 to 1 sampler exact"),
    ],
)
def test_a_sampler_is_described(interaction, said):
    text = check(jumps(GENE), interaction)
    assert said in text
    assert ("APPROXIMATE" in text) == (said == "APPROXIMATE")


GROWING = "compartment V = 1; V' = mu * V; mu = 0.5; species X in V = 1; "
SIZED = "s' = g * s; g = 1; s = 1; "
HALVED = "species X = 4; -> X; 1; E: at X > 8: X = X / 2"
ALL_LOST = "X -> ; k * X; Y -> ; (1 + k) * Y; -> Z; 1 - k * Z; X = 1; Y = 1; Z = 1; k = 0.2"
AMOUNTS = "a, b = split(m, 0.5, species='amounts')"
DOSED = "drug = 0; t1 = 0.5; dose: at time > t1: drug = 1"
ARRIVAL = {"rule": "-> Cell", "rate": 1}
NOTED = {
    "dilution counts twice": [
        (
            (GROWING + "X -> ; V * (mu + 0.1) * X", division(HALVING)),
            (GROWING + "X -> ; V * 0.1 * X", division(HALVING)),
        ),
        (
            (ALL_LOST, division(AMOUNTS)),
            (ALL_LOST, division("a, b = split(m, 0.5, species='concentrations')")),
        ),
        (
            (GROWING + "X -> ; V * k * X; k = 0.5", division(HALVING)),
            (GROWING + "dilution: X -> ; V * k_dil * X; k_dil = 0.1", division(HALVING)),
        ),
        (
            ({"antimony": ALL_LOST, "growth": {"rate": 1, "dilution": "added"}}, division(HALVING)),
            ({"antimony": ALL_LOST, "growth": {"rate": "k", "dilution": "included"}}, division(HALVING)),
        ),
        (
            (SIZED + "c' = 1 - g * c; c = 0", division("a, b = split(m, 0.5, divide=[s, c])")),
            (SIZED + "c' = 1 - g * c; c = 0", division("a, b = split(m, 0.5, divide=[s])")),
        ),
    ],
    "the kinetics of concentrations are no longer the model's": [
        (
            ({"antimony": "compartment V = 1; species X in V = 1; X -> ; X", "extend": "V' = V"}, division(HALVING)),
            (
                {"antimony": "compartment V = 1; species X in V = 1; X -> ; V * X^2", "extend": "V' = V"},
                division(HALVING),
            ),
        ),
    ],
    "no division shares": [
        ((GROWING, division("a = copy(m); b = copy(m)")), (GROWING, division(HALVING))),
        ((SIZED, division(HALVING)), (SIZED, division("a = copy(m, s=m.s / 2); b = copy(m, s=m.s / 2)"))),
        ((SIZED, division(HALVING)), (SIZED.replace("g = 1", "g = -1"), division(HALVING))),
    ],
    "is timed by added": [
        tuple(
            (jumps(GENE), division(f"a, b = split(m, 0.5, divide=[s]{x})", when="m.added > 1"))
            for x in ("", ", added=0")
        )
    ],
    "halves X, and so does": [((HALVED, division(AMOUNTS)), (HALVED, division(AMOUNTS, event="m.E")))],
    "meets at 2 times the rate": [
        ((SIZED, meeting("p.s * q.s")), (SIZED, meeting("p.s * q.s / 2"))),
        ((SIZED, meeting(1)), (SIZED, meeting("p.s"))),
        ((SIZED, meeting(1)), (SIZED, meeting(1, "Cell(p) + Cell(q) -> p"))),
    ],
    "meets at 6 times the rate": [tuple(({}, meeting(k, "Cell(p) + Cell(q) + Cell(r) ->")) for k in ("1", "1 / 6"))],
    "runs as one jump": [
        ((jumps("A -> C; A * (2 - B); -> B; 1; A = 1; B = 0; C = 0"),), (jumps("2 A -> ; A * (A - 1); A = 4"),)),
    ],
    "the mode `adaptive`": [
        ((jumps("X -> ; X; X = 2", system_size=1e9),), (jumps("X -> ; X; X = 2000"),)),
        ((jumps(MANY_PROTEINS),), (jumps(MANY_PROTEINS, mode="adaptive"),)),
    ],
    "`deterministic`: make and use": [
        tuple((jumps("make: => X; 1e9; use: X => ; 1e8 * X; X = 10", mode=x),) for x in ("adaptive", "langevin")),
    ],
    "uses up X": [((jumps("X -> ; 1; X = 2"),), (jumps("X -> ; X / (1 + X); X = 2"),))],
    "misses the event dose": [
        ((DOSED, division("a = new(); b = copy(m)")), (DOSED, division("a = copy(m); b = copy(m)"))),
        ((DOSED, ARRIVAL), (DOSED.replace("t1:", "t1, t0=false:"), ARRIVAL)),
        ((DOSED.replace("> t1:", "== t1, t0=false:"), ARRIVAL), (DOSED.replace("t1 = 0.5", "t1 = time + 1"), ARRIVAL)),
        ((DOSED, {"rule": "-> Cell", "at": [0.7]}), (DOSED, {"rule": "-> Cell", "at": [0.2]})),
        ((DOSED, division("a = new(); b = new()")), (DOSED, division("a.drug = m.drug; b = copy(m)"))),
    ],
    "is true from the start": [
        tuple((f"x = 0; next = 0; at time >= next{key}: x = x + 1, next = next + 1",) for key in ("", ", t0=false"))
    ],
    "grows as N^2": [
        tuple(
            (SIZED, meeting(rate, "Cell(p) + Cell(q) -> p"), ARRIVAL) for rate in ("exp(-(p.s - q.s)^2)", "p.s * q.s")
        ),
        tuple((SIZED, meeting("p.s", **sampler), ARRIVAL) for sampler in ({"bound": "increasing", "lookahead": 1}, {})),
    ],
    "reads it only when a fresh agent is made": [
        tuple(({"antimony": f"x' = v; x = 0; u = 1; v {is_} 2 * u", "inputs": {"u": "time"}},) for is_ in ("=", ":="))
    ],
    "adds no randomness": [((jumps(SIZED),), (SIZED,))],
}


@pytest.mark.parametrize(("said", "doubtful", "sound"), [(said, *pair) for said in NOTED for pair in NOTED[said]])
def test_a_likely_mistake_is_noted_and_its_repair_is_not(said, doubtful, sound):
    assert said in check(*doubtful).partition("Notes")[2]
    assert "No notes" in check(*sound)


def test_a_type_that_never_has_an_agent_is_noted():
    others = {"Phage": {}, "Lysogen": {}}
    infection = {"rule": "Cell + Phage -> Lysogen", "rate": 1}
    text = check({}, infection, others=others)
    assert "never be an agent of type Phage" in text and "type Lysogen" in text and "i0 can never fire" in text
    assert "No notes" in check({}, infection, {"rule": "-> Phage", "rate": 1}, others=others)
