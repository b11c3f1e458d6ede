"""`adaptive` and stiff noise against known laws, at sizes that no exact run could reach."""

import math

import numpy as np
import pytest
from engine.checks import assert_law, assert_mean, assert_moments, master_equation
from scipy import linalg, special, stats

import sbmlabm

MEAN, VARIANCE = 0.01, 0.03  # the errors that are promised
STIFF = "=> A; 1e4; A => B; 1e5 * A; B => A; 1e5 * B; B => ; 0.2 * B; A = 100; B = 100"


def adaptive(antimony, **keys):
    return {"antimony": antimony, "mode": "adaptive", **keys}


def run(engine, kind, size, interactions=None, **options):
    return engine.run({"C": kind}, interactions, {"C": engine.size(size)}, **options)


def final(engine, kind, size, interactions=None, **options):
    return run(engine, kind, size, interactions, **options).final["C"]


def paths(engine, kind, size, times, name, interactions=None):
    record = {"times": list(times), "states": {"C": [name]}}
    states = run(engine, kind, size, interactions, record=record, until=max(times)).states["C"]
    return states.pivot(index="agent", columns="time", values=name).to_numpy()


def assert_promised(samples, mean, variance):
    x = np.asarray(samples, float)
    assert_mean(x, mean, MEAN)
    assert_mean((x - x.mean()) ** 2, variance, VARIANCE)


@pytest.mark.parametrize("level", [1, 60, 300, 1e4, 1e9])
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_birth_and_death_at_any_size(compiled, level, unit):
    times = np.array([0.01, 0.7, 3, 1000 if level > 100 else 10]) * unit
    counts = paths(compiled, adaptive(f"=> X; {level / unit}; X => ; X / {unit}; X = 0"), 4000, times, "X")
    assert (counts % 1 == 0).all()
    for x, mean in zip(counts.T[level < 100 :], (level * -np.expm1(-times / unit))[level < 100 :], strict=True):
        assert_promised(x, mean, mean)


def test_random_cuts_add_no_variance_to_a_huge_count(compiled):
    model = "=> M; 5; M => ; M; M = 0; => X; 1e9; X => ; X; X = 0"
    assert_promised(final(compiled, adaptive(model), 4000)["X"], *[1e9 * (1 - 1 / math.e)] * 2)


def test_few_messages_and_many_proteins(compiled):
    cells = final(
        compiled, adaptive("=> M; 2; M => ; M; M => M + P; 5e4 * M; P => ; P / 2; M = 0; P = 0"), 3000, until=25
    )
    assert_law(cells["M"], stats.poisson(2))
    assert_promised(cells["P"], 2e5, 2e5 * (1 + 5e4 / 1.5))


def test_from_one_to_many(compiled):
    assert_law(final(compiled, adaptive("X => 2 X; X; X = 1"), 2000, until=14)["X"] / math.exp(14), stats.expon())


@pytest.mark.parametrize("level", [0, 1000, 900_000])
def test_a_condition_fires_at_its_very_count(compiled, level):
    end = {"end": {"rule": "C ->", "when": f"C.X == {level}"}}
    result = run(compiled, adaptive("X => ; X; X = 1e6"), 3000, end, record={"events": {"end": ["C.X"]}}, until=1e9)
    rates = np.arange(level + 1, 1e6 + 1)
    assert (result.events["end"]["C.X"] == level).all()
    assert_promised(result.events["end"]["time"], (1 / rates).sum(), (1 / rates**2).sum())


@pytest.mark.parametrize(
    ("kind", "count"),
    [
        (adaptive("X => ; X; X = 1e6; low = 0"), "c.X"),
        (
            adaptive("X => ; X; X = 1e4; low = 0", mode="gillespie", growth={"rate": 1, "dilution": "added"}),
            "c.X.amount",
        ),
    ],
)
def test_a_kernel_moves_a_threshold_into_a_leap(compiled, kind, count):
    rules = {
        "move": {"rule": "C(c) -> C(c)", "rate": 5, "do": f"c.low = {count} - 20.5"},
        "end": {"rule": "C(c) ->", "when": f"{count} <= c.low"},
    }
    gaps = run(compiled, kind, 100, rules, record={"events": {"end": [f"c.low - {count}"]}}).events["end"].iloc[:, -1]
    assert len(gaps) > 50 and gaps.to_numpy() == pytest.approx(0.5)


def test_a_steep_rate_keeps_leaps_short(compiled):
    end = {"end": {"rule": "C ->", "rate": "0.02 * exp((C.X - 3000) / 25)"}}
    kind = adaptive("=> X; 3000; X => ; X; X = 3000")
    times = run(compiled, kind, 4000, end, record={"events": {"end": []}}, until=1e4).events["end"]["time"]
    x = np.arange(2600.0, 3401)
    up, down = 3000.0 * (x < x[-1]), x * (x > x[0])
    leaving = np.diag(up + down + 0.02 * np.exp((x - 3000) / 25)) - np.diag(up[:-1], 1) - np.diag(down[1:], -1)
    assert_mean(times, linalg.solve(leaving, np.ones_like(x))[400], MEAN)


def test_an_oscillator_keeps_its_phase(compiled):
    model = "X => 2 X; X; X + Y => 2 Y; 1e-6 * X * Y; Y => ; Y; X = 1e6; Y = 2e6"
    mean = final(compiled, adaptive(model, mode="deterministic"), 1, until=60)["X"].item()
    assert_mean(final(compiled, adaptive(model), 2000, until=60)["X"], mean, 0.0015)


def test_an_event_and_a_delayed_one(compiled):
    model = "=> X; 1e6; X = 0; n = 0; seen = 0; at X >= 4e5: X = 0, n = n + 1; at 0.1 after n > 0: seen = X"
    cells = final(compiled, adaptive(model.replace("after n > 0", "after n > 0, fromTrigger=false")), 3000)
    assert (cells["n"] == 2).all()
    assert_promised(cells["X"], 2e5, 1e6)
    assert_promised(cells["seen"], 1e5, 1e5)


@pytest.mark.parametrize("mode", ["adaptive", "langevin"])
def test_stiff_reactions_keep_their_noise(compiled, mode):
    cells = final(compiled, adaptive(STIFF, mode=mode), 3000, until=10)
    a, b, _ = linalg.expm(10 * np.array([[-1e5, 1e5, 1e4], [1e5, -1e5 - 0.2, 0], [0, 0, 0]])) @ [100, 100, 1]
    assert_promised(cells["A"] + cells["B"], a + b, a + b)
    assert_mean((cells["A"] - cells["B"]) ** 2, a + b, VARIANCE)


@pytest.mark.parametrize(
    "kind",
    [
        adaptive("=> x; 1e10; x => ; 1e6 * x; x = 1e4"),
        {"antimony": "x = 1e4; x' = 1e10 - 1e6 * x", "noise": {"x": 2e10**0.5}},
    ],
    ids=["adaptive", "noise"],
)
def test_records_within_a_leap_lie_on_one_path(compiled, kind):
    x = (paths(compiled, kind, 4000, [5, 5 + 1e-8, 5 + 1e-6, 5.01], "x") - 1e4) / 100
    for column in x.T:
        assert_moments(column, 0, 1, VARIANCE)
    assert np.corrcoef(x.T)[0, 1:] == pytest.approx([0.99, 1 / math.e, 0], abs=0.1)


@pytest.mark.parametrize("centre", [0, 100])
def test_noise_in_a_row_of_wells_crosses_them_at_its_own_pace(compiled, centre):
    """Within a well the law is von Mises. Over many wells, diffusion is slowed by the square of a Bessel function."""
    kind = {"antimony": f"x' = -3 * sin(2 * pi * x); x = {centre}", "noise": {"x": 1}}
    x = paths(compiled, kind, 6000, [0.5, 3], "x")
    depth = 3 / math.pi
    assert_mean(np.cos(2 * math.pi * x[:, 1]), special.i1(depth) / special.i0(depth), MEAN)
    assert_mean((x[:, 1] - x[:, 0]) ** 2, 2.5 / special.i0(depth) ** 2, VARIANCE)


def test_a_steep_switch_far_out_in_the_noise_is_still_crossed(compiled):
    """The cells that are left above it, by the slowest decay of the master equation."""
    made = "5000 + 5000 / (1 + (9600 / x)^400)"
    cells = final(compiled, adaptive(f"=> x; {made}; x => ; x; x = 1e4"), 400, until=200)
    x = np.arange(9200, 10_700.0)
    births = 5000 + 5000 / (1 + (9600 / x) ** 400)
    (rate,) = linalg.eigvalsh_tridiagonal(births + x, np.sqrt(births[:-1] * x[1:]), select="i", select_range=(0, 0))
    assert_mean(cells["x"] > 9200, math.exp(-rate * 200), MEAN)


def test_fast_binding_conserves_molecules(compiled):
    cells = final(
        compiled, adaptive("A + B -> AB; 1e3 * A * B - 2e6 * AB; A = 3000; B = 5000; AB = 0"), 2000, until=0.1
    )
    bound = np.arange(3000)
    chances = np.cumsum(np.log((3000 - bound) * (5000 - bound) / (2e3 * (bound + 1))))
    law = stats.rv_discrete(values=(bound + 1, np.exp(chances - chances.max()) / np.exp(chances - chances.max()).sum()))
    assert (cells["A"] + cells["AB"] == 3000).all() and (cells["B"] + cells["AB"] == 5000).all()
    assert_promised(cells["AB"], law.mean(), law.var())


def test_an_undamped_oscillation_gathers_all_its_noise(compiled):
    model = "=> X; 1e6; X => ; Y; => Y; X; Y => ; 1e6; X = 1e6; Y = 1e6"
    cells = final(compiled, adaptive(model), 3000, until=30)
    assert_mean((cells["X"] - 1e6) ** 2 + (cells["Y"] - 1e6) ** 2, 4e6 * 30, VARIANCE)


@pytest.mark.parametrize(
    ("law", "total"),
    [
        ("1e9 * exp(-((time - 0.3) / 1e-3)^2)", 1e6 * math.pi**0.5),
        ("piecewise(1e8, time > 0.6 && time < 0.61, 0)", 1e6),
    ],
)
def test_a_pulse_is_not_leapt_over(compiled, law, total):
    assert_promised(final(compiled, adaptive(f"=> X; 1e7 + {law}; X = 0"), 1500)["X"] - 1e7, total, total + 1e7)


def test_a_rate_reads_a_leaping_count(compiled):
    model = "Off => On; Off; On => Off; On; On => On + P; 1e9 * On; P => ; 1000 * P; Off = 1; On = 0; P = 0"
    moves = {"off": [("on", 1)], "on": [("off", 1), ("dead", 1)], "dead": []}
    alive = len(final(compiled, adaptive(model), 3000, {"death": {"rule": "C ->", "rate": "C.P / 1e6"}}, until=2))
    assert_mean(np.arange(compiled.size(3000)) < alive, 1 - master_equation("off", moves.get, 2)["dead"], MEAN)


def test_a_shared_rate_reads_a_leaping_count(compiled):
    kinds = {"C": adaptive("=> P; 1e7; P = 0"), "T": {"traits": {"n": 0}}}
    meet = {"meet": {"rule": "C + T -> C + T", "rate": "C.P / 1e7 * (1 + T.n * 0)", "do": "T.n += 1"}}
    result = compiled.run(kinds, meet | {"end": {"rule": "T ->", "at": [9]}}, until=2, replicates=compiled.size(3000))
    assert_law(result.final["T"]["n"], stats.poisson(2))


def test_a_rare_jump_reads_a_leaping_count(compiled):
    cells = final(compiled, adaptive("=> P; 1e7; P = 0; => M; 3 * (P / 1e7)^2; M = 0"), 5000, until=2)
    assert_law(cells["M"], stats.poisson(8))


def test_bursts_beside_leaps(compiled):
    kind = adaptive("make: => P; 5; P => ; P; P = 0", bursts={"make": "poisson(1e5)"})
    assert_promised(final(compiled, kind, 3000, until=8)["P"], 5e5, 5e5 * (1 + 1e5 / 2))


def test_division_and_a_size_that_follows_a_count(compiled):
    kind = adaptive("species P = 1e6; => P; 1e6 * s; s' = P / 1e6; s = 1")
    division = {"rule": "C(m) -> C(a)", "when": "m.s >= 2", "do": "a, _ = split(m, 0.5, divide=[s], species='amounts')"}
    record = {"events": {"division": ["m.s", "m.P", "a.P"]}}
    firings = run(compiled, kind, 1000, {"division": division}, record=record, until=1.5).events["division"]
    assert firings["m.s"].to_numpy() == pytest.approx(2, rel=1e-9)
    assert firings["time"].to_numpy() == pytest.approx(
        np.repeat([math.log(2), math.log(4)], len(firings) // 2), rel=5e-3
    )
    assert_mean((firings["a.P"] - firings["m.P"] / 2) ** 2, 2e6 / 4, VARIANCE)


@pytest.mark.parametrize("growth", ["s' = s", "s' = X / 5"])
def test_few_molecules_that_turn_over_fast_in_a_growing_cell(compiled, growth):
    kind = adaptive(f"=> X; 1e4 * s; X => ; 2e3 * X * s; X = 5; {growth}; s = 1; X => X + Y; X; Y = 0")
    end = {"end": {"rule": "C ->", "when": "C.s >= 1.2"}}
    record = {"events": {"end": ["C.s", "C.Y"]}, "times": [0.1], "states": {"C": ["X"]}}
    result = run(compiled, kind, 2000, end, record=record)
    time = math.log(1.2) if growth == "s' = s" else 0.2
    assert_law(result.states["C"]["X"], stats.poisson(5))
    assert result.events["end"]["C.s"].to_numpy() == pytest.approx(1.2, rel=1e-9)
    assert_mean(result.events["end"]["time"], time, 2e-3)
    assert_mean(result.events["end"]["C.Y"], 5 * time, MEAN)


def test_an_integral_of_a_count_has_its_noise(compiled):
    cells = final(compiled, adaptive("=> X; 1e6; X => ; X; X = 1e6; y' = X - 1e6; y = 0"), 4000, until=20)
    assert_moments(cells["y"], 0, 1e6 * (2 * 20 - 3), VARIANCE)


def test_a_medium_drives_leaps_and_gives_whole_molecules(compiled):
    cell = adaptive(
        "species S = 0; => P; 1e8 * S; P = 0; species T = 0; T => U; T / 1000; U = 0", shares={"S": "M.S", "T": "M.T"}
    )
    kinds = {"C": cell, "M": "S => ; S; S = 1; species T = 2000"}
    cells = compiled.run(kinds, None, {"C": compiled.size(1000), "M": 1}).final
    assert_promised(cells["C"]["P"], *[1e8 * (1 - 1 / math.e)] * 2)
    assert cells["C"]["U"].sum() + cells["M"]["T"].item() == 2000
    assert cells["M"]["T"].item() < 1000


def test_a_switch_with_feedback_through_many_molecules(compiled):
    model = "G => H; G * P / 400; H => G; H; => P; 800 * G; P => ; P; G = 1; H = 0; P = 0"
    exact = final(compiled, adaptive(model, mode="gillespie"), 4000, until=4)["P"]
    assert stats.ks_2samp(final(compiled, adaptive(model), 4000, until=4)["P"], exact).pvalue > 1e-6


@pytest.mark.parametrize("cells", [1, 9])
def test_a_seed_gives_one_path_whatever_is_recorded_and_however_long(compiled, cells):
    kind = adaptive("=> M; 2; M => ; M; => P; 3e3 * M; P => ; 3 * P; M = 0; P = 0")
    short = paths(compiled, kind, cells, [2], "P")
    assert (paths(compiled, kind, cells, np.arange(1, 41) / 8, "P")[:, 15] == short[:, 0]).all()


def test_a_negative_count_is_still_an_error(compiled):
    with pytest.raises(sbmlabm.SimulationError, match="makes the count of X negative"):
        final(compiled, adaptive("X => ; 1e7; X = 1e6"), 5)


def test_a_count_too_large_to_be_whole_is_an_error(compiled):
    with pytest.raises(sbmlabm.SimulationError, match="A count of C has passed 9e"):
        final(compiled, adaptive("X => 2 X; X; X = 100"), 2, until=100)


def test_roadrunner_refuses_it(compiled):
    with pytest.raises(sbmlabm.ModelError, match="roadrunner cannot run `adaptive`"):
        compiled.run({"C": adaptive("=> X; 1; X = 0")}, engine="roadrunner")
