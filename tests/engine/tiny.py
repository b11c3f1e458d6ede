"""Models so small that the engine can run them as plain Python. Between them they reach nearly all of it."""

import pandas as pd
from engine.running import with_fast

import sbmlabm

SPLIT = {"rule": "Cell(m) -> Cell(a) + Cell(b)", "do": "a, b = split(m, beta(20, 20), divide=[s])"}
RING = "; ".join(f"X{i} => X{(i + 1) % 40}; X{i}; X{i} = 1" for i in range(40))
DENSE = "; ".join(
    f"x{i}' = 1e4 * (({' + '.join(f'x{j}' for j in range(36))}) / 36 - x{i}) - x{i}^2; x{i} = {i}" for i in range(36)
)


def jumping(antimony, **keys):
    return {"antimony": antimony, "mode": "gillespie", **keys}


def mutate(m, a, b, rng):
    sbmlabm.split(m, rng.beta(20, 20), into=(a, b), divide=["s"])
    b.mark = rng.normal()


def keys(agents, interactions=None, count=3, until=2.0, record=None, **run):
    first, *others = agents
    return {
        "agents": {name: {"antimony": x} if isinstance(x, str) else x for name, x in agents.items()},
        "interactions": interactions or {},
        "initial": [{"type": first, "count": count}, *({"type": name} for name in others)],
        "record": {"every": 0.5} | (record or {}),
        "run": {"until": until, "seed": 3} | run,
    }


MODELS = {
    "bursts": keys(
        {"Cell": jumping("J: => P; 3 * s; s' = s; s = 1; P = 0", bursts={"J": "geometric(mean=2)"})},
        {"division": {**SPLIT, "rate": "m.s * hazard(gamma(3, 0.3), m.age)"}},
        record={"lineage": True, "trajectories": {"Cell": ["P"]}, "events": {"division": ["m.P"]}},
    ),
    "gates": keys(
        {"Cell": jumping("Q + N => 2 Q; Q * N; N => ; N; N = 5; Q = 0")},
        {
            "infection": {"rule": "Cell -> Cell", "rate": 4, "do": "Cell.Q += 1"},
            "death": {"rule": "Cell ->", "rate": "(Cell.Q == 0) * Cell.N * Cell.age"},
            "lysis": {"rule": "Cell ->", "rate": "(Cell.Q > 0) * hazard(gamma(3, 0.2), Cell.age)"},
        },
        count=6,
    ),
    "aggregates": keys(
        {"Cell": jumping("=> P; 2; P = 0; s' = s; s = 1"), "Probe": {"traits": {"seen": 0}}},
        {
            "division": {**SPLIT, "rate": "m.s^2 / mean(Cell.s * (1 + (Cell.s > 1)))"},
            "cull": {"rule": "Cell ->", "when": "sum(Cell.s) > 9", "pick": 1},
            "look": {"rule": "Probe -> Probe", "when": "sum(Cell.P) > 4", "do": "Probe.seen = Probe.id"},
        },
        until=1.5,
    ),
    "feedback": keys(
        {"Cell": {"antimony": "x' = u; x = 1; u = 0", "inputs": {"u": "count(Cell) - mean(Cell.x)"}}},
        {
            "leave": {"rule": "Cell ->", "when": "Cell.age > 0.1 and count(Cell) > 8"},
            "take": {"rule": "Cell ->", "at": [0.2], "pick": 1},
        },
        count=10,
        until=0.3,
        rtol=1e-5,
    ),
    "histories": keys(
        {"Cell": jumping("=> M; 3 * delay(s, 0.3); s' = delay(M, 0.4) / 3 + delay(s, time / 2); s = 1; M = 1")},
        {"division": {**SPLIT, "when": "m.s >= 2"}},
        count=1,
        until=1.0,
    ),
    "balances": keys(
        {"Cell": with_fast("fast: A + B -> C; A * B - C; A = 2; B = 1; C = 0; at time > 1: A = 3")},
        count=1,
    ),
    "a rule": keys({"Cell": "x' = 1; x = 1; 0 = y^2 - x; y = 0"}, count=1),
    "lanes": keys({"Cell": jumping("=> P; 5; P => ; P; P = 0")}, count=9, record={"totals": {"Cell": ["P"]}}),
    "turns": keys({"Cell": jumping(RING)}, count=6, until=0.5),
    "a large network": keys({"Cell": jumping(RING)}, {"death": {"rule": "Cell ->", "rate": "Cell.X0 / 4"}}, until=0.5),
    "stiff": keys(
        {"Cell": "x' = y; y' = 300 * (1 - x^2) * y - x + sin(3 * time); x = 2; y = 0"},
        {"death": {"rule": "Cell ->", "when": "Cell.x < 1.999"}},
        count=1,
        record={"states": {"Cell": ["x"]}},
    ),
    "zeros, windows and poles": keys(
        {
            "Cell": """
                S => P; 10 * S / (1e-20 + S); S = 5; P = 0
                w' = exp(-((P - 2) / 0.01)^2); w = 0
                x' = 2 * (1 - x) / (1e-6 + 1 - x) - 1; x = 0.2
                y' = sqrt(1 - time) - 2; y = 1
            """
        },
        count=1,
        until=1,
        rtol=1e-4,
    ),
    "ODEs in lanes": keys(
        {"Cell": {"antimony": "x => y; 30 * x / (1e-3 + x); y => ; y^2; x = 1; y = 0", "set": {"x": "uniform(1, 2)"}}},
        count=17,
        until=0.2,
        rtol=1e-3,
    ),
    "ODEs that run ahead in lanes": keys(
        {"Cell": {"antimony": "x' = x^2; x = 1", "set": {"x": "uniform(1, 2)"}}},
        {"end": {"rule": "Cell ->", "when": "Cell.x > 3"}},
        count=70,
        until=0.2,
        rtol=1e-3,
    ),
    "dense and stiff": keys({"Cell": DENSE}, count=1, until=0.02, rtol=1e-3),
    "delays": keys(
        {
            "Cell": """
                s' = s; s = 1; n = 0; m = 0; k = 0
                at 1.5 after (time > m + 0.1): n = n + 1
                at time > m + 0.15, priority = 1: m = m + 0.15
                at time > m + 0.15, priority = 1: k = 2 * k + 1
                at 0.5 after (time > m + 0.05), persistent = false: k = 0
            """
        },
        {"division": {**SPLIT, "when": "m.s >= 2 and m.n >= 0"}},
        count=1,
        until=1.9,
    ),
    "diffusion": keys(
        {"Cell": {"antimony": "s' = s; s = 1", "noise": {"s": "0.1 * s"}}},
        {"division": {**SPLIT, "when": "m.s >= 1.5"}, "death": {"rule": "Cell ->", "rate": "0.1 * Cell.s"}},
        count=1,
        until=1,
        record={"states": {"Cell": ["s"]}},
    ),
    "leaps": keys(
        {
            "Cell": jumping(
                "=> M; 3; M => ; M; => P; 2e3 * (M + sin(time)^2); P => ; P; M = 1; P = 500", mode="adaptive"
            )
        },
        count=9,
        until=0.6,
    ),
    "sprints": keys(
        {
            "Cell": jumping(
                "=> X; 2e4 * s * (2 + sin(time)); X => ; 4e3 * X; X = 5; s' = X / 10; s = 1", mode="adaptive"
            )
        },
        {"death": {"rule": "Cell ->", "when": "Cell.s > 1.02"}},
        count=1,
        until=0.015,
        record={"every": 0.005, "states": {"Cell": ["X"]}},
    ),
    "exact sprints": keys(
        {"Cell": jumping("=> X; 2e4; X => ; 4e3 * X; X = 5", growth={"rate": "X / 5", "dilution": "added"})},
        {"death": {"rule": "Cell ->", "when": "Cell.size > 1.01"}},
        count=1,
        until=0.008,
        record={"every": 0.003, "trajectories": {"Cell": ["X"]}},
    ),
    "slowing": keys(
        {"Cell": jumping("=> X; 1e5 * s; X => ; 1e5 * X; X = 1; => Y; 90 * X; Y = 9; s' = s; s = 1", mode="adaptive")},
        count=1,
        until=0.12,
    ),
    "a moving lag": keys(
        {"Cell": jumping("=> M; 9; M = 1; y' = delay(M, 0.3 + sin(time) / 9) + delay(M, sin(2 * time)^2); y = 0")},
        count=1,
    ),
    "stiff leaps": keys(
        {
            "Cell": jumping(
                "A -> B; 300 * (A - B); A = 4000; B = 4000; s' = s * A / 4000; s = 1; z' = 300 * (1 - z); z = 1",
                mode="adaptive",
                noise={"z": "0.1 * z"},
            )
        },
        {"division": {**SPLIT, "when": "m.s >= 1.3"}, "death": {"rule": "Cell ->", "rate": "Cell.A / 1e4"}},
        count=1,
        until=0.3,
    ),
    "pairs": keys(
        {"Cell": jumping("=> P; 3; P => ; P; P = 1; s' = 0.5; s = 1"), "Hunter": {"traits": {"fed": 0}}},
        {
            "fight": {"rule": "Cell(a) + Cell(b) -> a", "rate": "0.01 * a.s * b.s * (1 + sin(5 * time))"},
            "hunt": {"rule": "Cell + Hunter -> Hunter", "rate": "0.1 * Cell.P", "do": "Hunter.fed += 1"},
            "arrival": {"rule": "-> Cell", "rate": 2, "do": "Cell = new()"},
            "clash": {"rule": "Cell(a) + Cell(b) ->", "rate": 0.02},
        },
        count=6,
        record={"lineage": True},
    ),
    "rare contacts": keys(
        {"A": {"antimony": "x' = v; x = 0; v = 0", "set": {"x": "uniform(0, 9)", "v": "normal(0, 1)"}}},
        {"touch": {"rule": "A(a) + A(b) -> a", "rate": "30 * exp(-(a.x - b.x)^2 * 50)"}},
        count=4,
        until=1,
    ),
    "listings": keys(
        {"A": {"antimony": "x' = 1; x = 0", "set": {"x": "uniform(1, 9)"}}, "B": jumping("=> P; 1; P = 1")},
        {
            "near": {"rule": "A(a) + A(b) -> a", "rate": "0.1 / abs(a.x - b.x)"},
            "rising": {
                "rule": "A + B -> B",
                "rate": "0.02 * A.x * B.P",
                "sampler": {"bound": "increasing", "lookahead": 1},
            },
            "stated": {
                "rule": "A(a) -> a + A(b)",
                "rate": "0.5",
                "do": "b = new(x=uniform(1, 9))",
                "sampler": {"bound": "1", "lookahead": 1},
            },
            "sampled": {"rule": "B -> B", "rate": "1 + sin(time)", "sampler": {"bound": "sampled", "lookahead": 1}},
        },
        count=4,
        until=1.5,
    ),
    "instants": keys(
        {"Cell": {"antimony": "n = 0; beat: at sin(9 * time) > 0.5: n = n + 1", "traits": {"w": "uniform(0, 1)"}}},
        {
            "beat": {"rule": "Cell -> Cell", "event": "Cell.beat", "do": "Cell.w *= 0.9"},
            "meal": {"rule": "Cell(a) + Cell(b) -> a", "at": [0.5, 1], "probability": "b.w / 2"},
            "arrival": {"rule": "-> Cell", "at": {"every": 0.4}, "do": "Cell = new()"},
            "old": {"rule": "Cell -> Cell", "when": "Cell.age > 0.7", "probability": 0.5},
            "pole": {"rule": "Cell -> Cell", "rate": "0.1 / sqrt(Cell.age)"},
            "tick": {"rule": "Cell -> Cell", "rate": "Cell.w"},
        },
        count=9,
        stop_when="firings(arrival) >= 4",
    ),
    "medium": keys(
        {
            "Cell": {"antimony": "=> X; s; X -> Xe; X - Xe; X = 0; Xe = 0; s' = s; s = 1", "shares": {"Xe": "Flask.A"}},
            "Flask": "compartment f = 9; species A in f; A = 1; A => ; A; at time >= 0.4: A = 0",
        },
        {"division": {**SPLIT, "rate": "2 * m.s", "do": SPLIT["do"][:-1] + ", species='amounts')"}},
        count=1,
        until=0.7,
        record={"states": {"Flask": ["A"]}},
        rtol=1e-5,
    ),
    "a sample with litters": keys(
        {"Cell": jumping("=> P; 5; P = 0; s' = s; s = 1", vary={"s": "uniform(1, 2)"})},
        {
            "fission": {
                "rule": "Cell(m) -> Cell(d)",
                "when": "m.s >= 2",
                "offspring": {"d": 3},
                "do": "d = split(m, divide=[s])",
            },
            "kill": {"rule": "Cell ->", "at": [1], "probability": 0.8},
        },
        count=30,
        until=1.2,
        record={"lineage": True},
    )
    | {"sample": {"of": "Cell", "size": 20}},
    "python": keys(
        {"Cell": {"antimony": "s' = s; s = 1", "traits": {"mark": 0}}},
        {
            "division": {"rule": SPLIT["rule"], "rate": "m.s", "do": mutate},
            "death": {"rule": "Cell ->", "rate": lambda Cell, count: 0.1 * count("Cell")},
        },
    ),
}
IN_LEGS = keys(
    {"Cell": "s' = s * s / (1 + s); s = 1.8"},
    {"division": {**SPLIT, "when": "m.s >= 2"}, "death": {"rule": "Cell ->", "rate": "Cell.s / 4"}},
    count=32,
    until=0.5,
    record={"lineage": True, "totals": {"Cell": ["s"]}},
)
ON_ROADRUNNER = {
    "a window": keys({"Cell": "s' = 1 / s; s = 1; P' = abs(s - 1.2) < 0.01; P = 0; Q' = -99 * Q; Q = 1"}, count=1),
    "thinned": keys({"Cell": jumping("=> P; 1 + time; P = 0")}, count=1),
    "watched": keys({"Cell": "s' = s * s / (1 + s); s = 1"}, {"division": {**SPLIT, "when": "m.s >= 2"}}, count=1),
    "visited": keys({"Cell": "s' = s * s / (1 + s); s = 1"}, count=1, record={"states": {"Cell": ["s"]}}),
    "jumps": keys({"Cell": jumping("=> P; 5; P = 0")}, {"death": {"rule": "Cell ->", "when": "Cell.P > 6"}}),
}
FAILING = {
    "blowing up": keys({"Cell": "x' = x^2; x = 1"}, count=1, rtol=1e-2),
    "a negative rate": keys({"Cell": {}}, {"death": {"rule": "Cell -> Cell", "rate": "1 - Cell.age^3"}}),
    "no partner": keys({"Cell": {}}, {"meal": {"rule": "Cell(a) + Cell(b) -> a", "at": [1]}}, count=1),
    "a low bound": keys(
        {"A": {}}, {"x": {"rule": "A -> A", "rate": "time", "sampler": {"bound": "1", "lookahead": 9}}}
    ),
    "a bad kernel": keys({"A": {"traits": {"x": 0}}}, {"x": {"rule": "A -> A", "rate": 9, "do": "A.x = ln(-1 - A.x)"}}),
}


def tables_of(model_keys, **options):
    """The records, also of a run that fails."""
    try:
        result = sbmlabm.Model(**model_keys).simulate(**{"workers": 1, "progress": False} | options)
    except sbmlabm.SimulationError as error:
        result = error.result
    return dict(result.tables)


def placed(space, agents, interactions, initial, until=1.0, **run):
    return keys(agents, interactions, until=until, **run) | {"space": space, "initial": initial}


HOP = {"rule": "A -> A", "rate": 2, "do": "A.site = random_neighbour(A)"}
MODELS |= {
    "a colony": placed(
        {"lattice": "hexagonal", "size": [3, 4], "exclusive": "A"},
        {"A": jumping("=> P; 1 + seen; P = 0; seen = 0", inputs={"seen": "sum(A.P > 1, near=self)"})},
        {
            "division": {
                "rule": "A(m) -> m + A(d)",
                "rate": "vacancies(m) * (1 + m.age)",
                "do": "d = copy(m, site=random_vacancy(m))",
            },
            "death": {"rule": "A(a) + A(b) -> b", "where": "near", "when": "b.P > 1 and vacancies(b) < 3"},
            "move": {"rule": "A -> A", "at": [0.2], "do": "A.site = random_vacancy(A) if vacancies(A) else A.site"},
        },
        [{"type": "A", "count": 2}],
    ),
    "bonds": placed(
        {
            "network": pd.DataFrame({"from": [*range(1, 40), 0], "to": [*[0] * 39, 1]}),
            "directed": True,
            "exclusive": ["A", "B"],
        },
        {"A": {"traits": {"x": "uniform(1, 2)"}}, "B": {}},
        {
            "hop": {"rule": "A -> A", "rate": "9 * vacancies(A)", "do": "A.site = random_vacancy(A)"},
            "meeting": {"rule": "A + B -> A + B", "where": "near", "rate": "A.x^9 * (2 + cos(9 * time)) / 50"},
            "pole": {"rule": "A(a) + A(b) -> a + b", "where": "near", "rate": "(9 - count(B)) / (9 + a.x - b.x)^99"},
            "death": {"rule": "A ->", "rate": "1 + 20 * (A.site == 0)"},
            "immigration": {"rule": "-> A", "rate": "20 * (40 - count(A) - count(B))"},
        },
        [{"type": "B", "sites": [1]}, {"type": "A", "count": 38}],
        until=0.5,
    ),
    "a hub": placed(
        {"network": pd.DataFrame({"from": 0, "to": range(1, 35), "weight": range(1, 35)})},
        {"A": {"traits": {"x": "uniform(1, 2)"}}, "B": {}},
        {
            "hop": HOP,
            "meeting": {"rule": "B(b) + A(a) -> b + a", "where": "near", "rate": "weight(b, a) * a.x / 10"},
            "pole": {"rule": "A(a) + A(b) -> a + b", "where": "near", "rate": "0.01 / abs(a.x - b.x)"},
            "look": {"rule": "B + A -> B + A", "where": "near", "at": [0.5], "do": "A.x += mean(A.age, near=B)"},
        },
        [{"type": "A", "count": 9, "sites": [0]}, {"type": "B", "sites": [0, 30]}],
    ),
}
SECRETING = {
    "antimony": "species Xe; X -> Xe; X - Xe + u; X = 2; Xe = 0; u = 0; y' = exp(-(X - 1.9)^2); y = 0",
    "shares": {"Xe": "Medium.A"},
    "inputs": {"u": "mean(A.X^2, near=self) / 9"},
}
EVERYWHERE = {"type": "Medium", "sites": "all"}
MODELS |= {
    "a field": placed(
        {"lattice": "line", "size": [3]},
        {
            "A": SECRETING | {"antimony": SECRETING["antimony"] + "; n = 0; at X < 1.9: X = 2.2"},
            "Medium": {"antimony": "species A = 0", "diffusion": {"A": 5}, "set": {"A": "site == 0"}},
            "B": {"antimony": "x' = u; x = 0; u = 0", "inputs": {"u": "sum(A.X, here=self)"}},
        },
        {
            "hop": HOP | {"rate": 4},
            "walk": {"rule": "B -> B", "at": [0.1], "do": "B.site = 1"},
            "notice": {"rule": "A -> A", "when": "A.Xe > 0.6"},
        },
        [{"type": "A", "sites": [0, 1]}, {"type": "B", "sites": [0]}, EVERYWHERE],
        until=0.3,
        record={"totals": {"Medium": ["A"]}, "every": 0.1},
        rtol=1e-4,
    ),
    "a stiff field": placed(
        {"lattice": "line", "size": [2]},
        {"A": SECRETING, "Medium": {"antimony": "species A = 1", "diffusion": {"A": 1e5}}},
        {},
        [{"type": "A", "sites": [0]}, EVERYWHERE],
        until=0.02,
        rtol=1e-4,
    ),
    "noisy neighbours": placed(
        {"lattice": "line", "size": [2]},
        {"A": {"antimony": "x' = u - x; x = 1; u = 0", "inputs": {"u": "sum(A.x, near=self)"}, "noise": {"x": 1}}},
        {"kick": {"rule": "A -> A", "at": [2e-4], "do": "A.x = 3"}},
        [{"type": "A", "sites": "all"}],
        until=4e-4,
    ),
    "patches": placed(
        {"lattice": "line", "size": [200]},
        {
            "A": {
                "antimony": "x' = k * (u - x); x = 1; u = 0; k = 1",
                "inputs": {"u": "mean(A.x, near=self)"},
                "set": {"k": "1 + 30 * (site == 9)", "x": "1 + (site == 9)"},
            }
        },
        {"kick": {"rule": "A -> A", "at": [0.05], "probability": "A.site == 100 or A.site == 103", "do": "A.x = 3"}},
        [{"type": "A", "sites": "all"}],
        until=0.1,
        rtol=1e-4,
    ),
}
SCATTERED = {"x": "uniform(0, 4)", "y": "uniform(0, 4)"}
WALKER = {"antimony": "x' = 0; y' = 0; x = 0; y = 0", "noise": {"x": 1, "y": 1}, "set": SCATTERED, "traits": {"n": 0}}
SWIMMER = {"antimony": "x' = v; y' = 1; x = 0; y = 0; v = 3", "set": SCATTERED}
NEAR = {"rule": "A(a) + B(b) -> a + b", "where": "near"}
MODELS |= {
    "walkers": placed(
        {"position": ["x", "y"], "reach": 1, "size": [4, 4], "periodic": True},
        {"A": WALKER, "B": {"traits": SCATTERED}},
        {
            "touch": {**NEAR, "rate": "9 * exp(-9 * distance(a, b)) * (1 + a.n)^0.1", "do": "a.n += 1"},
            "meal": {"rule": "A(a) + A(b) -> a", "where": "near", "rate": "1 + cos(9 * time)"},
            "birth": {"rule": "B(b) -> b + A", "rate": "9 / (1 + sum(A.n + A.age, near=b) + count(A, near=b))"},
            "look": {**NEAR, "at": [0.2, 0.3], "probability": "b.x / 4", "do": "a.n = sum(A.n, near=b)"},
        },
        [{"type": "A", "count": 5}, {"type": "B", "count": 2}],
        until=0.5,
    ),
    "swimmers": placed(
        {"position": ["x", "y"], "reach": 1, "size": [4, 4]},
        {
            "A": SWIMMER,
            "B": jumping("=> P; 9 * seen; P = 0; seen = 0", inputs={"seen": "count(A, near=self)"}, traits=SCATTERED),
        },
        {
            "division": {"rule": "B(b) -> B(c) + B(d)", "when": "b.P > 1", "do": "c = new(); d = new(x=b.x + 1)"},
            "turn": {**NEAR, "when": "sum(B.P > 0, near=a) > 0", "do": "a.v = -a.v"},
            "crowd": {"rule": "B(b) + A(a) + A(c) -> b + c", "where": "near", "rate": "distance(b, a)"},
        },
        [{"type": "A", "count": 4}, {"type": "B", "count": 3}],
        until=0.6,
    ),
    "courses in a line": placed(
        {"position": "x", "reach": 1},
        {
            "A": {
                "antimony": "u' = 3 * seen - u^2; u = 1; seen = 0; at u > 1.2: u = 0.5",
                "inputs": {"seen": "mean(A.u, near=self)"},
                "traits": {"x": "uniform(0, 1)"},
            }
        },
        {"death": {"rule": "A ->", "at": [0.3], "pick": 1}},
        [{"type": "A", "count": 3}],
        until=0.5,
    ),
    "a crowd": placed(
        {"position": "x", "reach": 1},
        {"A": {"traits": {"x": "uniform(0, 1) if uniform(0, 1) < 0.7 else uniform(0, 900)"}}},
        {
            "meal": {"rule": "A(a) + A(b) -> a", "where": "near", "rate": "0.1 * (distance(a, b) < 0.5)"},
            "hop": {"rule": "A -> A", "rate": 0.3, "do": "A.x += count(A, near=A) / 30"},
        },
        [{"type": "A", "count": 20}],
        until=0.6,
    ),
}
