"""Each script runs as it is, and shows what docs/examples.md says. Statistical limits are about 4 errors wide."""

import json
import runpy
from pathlib import Path
from types import SimpleNamespace

import antimony
import jsonschema
import matplotlib.pyplot as plt
import numpy as np
import pytest
import roadrunner
from pytest import approx
from ruamel.yaml import YAML
from scipy import stats
from scipy.spatial.distance import cdist

import sbmlabm

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"


@pytest.fixture
def script(tmp_path, monkeypatch):
    """Runs a script in a scratch folder, and gives its variables."""

    def run(folder, name="figure", image=None):
        variables = runpy.run_path(str(EXAMPLES / folder / f"{name}.py"), run_name="__main__")
        assert plt.imread(tmp_path / f"{image or folder}.png").std() > 0.05
        return SimpleNamespace(**variables)

    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    with plt.rc_context():
        yield run
    plt.close("all")


def load(folder, name=None):
    return sbmlabm.load(EXAMPLES / folder / f"{name or folder}.yaml")


def alone(sbml, until, points, names):
    """One cell's time course from roadrunner, without sbmlabm."""
    runner = roadrunner.RoadRunner(sbml)
    runner.integrator.relative_tolerance, runner.integrator.absolute_tolerance = 1e-10, 1e-12
    return np.array(runner.simulate(0, until, points, names))


def distance(sample, edges, chances):
    """The greatest gap between the cumulative distributions, at the upper edges of the law's bins."""
    return np.abs(stats.ecdf(sample).cdf.evaluate(edges) - np.cumsum(chances)).max()


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*/*.yaml")), ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_model_file_fits_the_schema_that_it_names(path):
    text = path.read_text()
    assert text.startswith("# yaml-language-server: $schema=../../schemas/model.schema.json\n")
    jsonschema.validate(YAML(typ="safe").load(text), json.loads((ROOT / "schemas/model.schema.json").read_text()))


def test_every_figure_is_in_the_manual():
    page = (ROOT / "docs/examples.md").read_text()
    assert not [path for path in EXAMPLES.glob("*/figure.py") if f"images/{path.parent.name}.png" not in page]


def test_births_follow_their_analytical_laws(script):
    example = script("gene_expression")
    births, edges = example.result.events["division"], example.SIZES + 0.0025
    assert len(births) > 40_000
    assert distance(births["a.s"], edges, example.birth_size_law()) < 0.012
    assert distance(births["a.P"], example.PROTEINS, example.birth_protein_law()) < 0.02
    assert distance(births["a.s"], edges, example.birth_size_law(cv2=0.3)) > 0.024
    assert distance(births["a.P"], example.PROTEINS, example.birth_protein_law(b=6.5)) > 0.04


def test_the_tree_holds_a_whole_colony(script):
    result = script("gene_expression", "tree", "lineage").result
    assert len(result.agents) == 2 * len(result.final["Cell"]) - 1 > 50


def test_stages_keep_the_sizes_and_widen_the_proteins(script):
    adder, staged = script("multistage").births.values()
    assert stats.ks_2samp(adder["a.s"], staged["a.s"]).statistic < 0.017
    assert staged["a.P"].std() / adder["a.P"].std() == approx(1.2, abs=0.05)


def test_repressilators_drift_apart_only_if_daughters_differ(script):
    cells = script("repressilator").result.states["Cell"]
    assert cells.groupby("time")["TetR"].agg(np.ptp).max() > cells["TetR"].max() / 2
    alike = load("repressilator").simulate(parameters={"decay_cv2": 1e-16}).states["Cell"]
    course = alone(str(EXAMPLES / "repressilator/repressilator.xml"), 400, 201, ["TetR"])[:, 0]
    assert alike["TetR"].to_numpy() == approx(course[(alike["time"] / 2).round().astype(int)], abs=0.5)


def test_a_delay_oscillator_starts_at_the_critical_lag(script):
    example = script("delay_oscillator")
    assert list(example.swings > 1) == list(example.swings.index > example.critical_lag())
    late = example.colony.states["Cell"].query("time > 1200")
    assert late.groupby("time")["Hes1"].mean().std() < 0.7 * late["Hes1"].std()


def test_a_mother_machine_shows_an_adder(script):
    example = script("mother_machine")
    assert (example.result.counts["Cell"] == 100).all()
    assert example.fit.slope == approx(1, abs=4 * example.fit.stderr)
    added = example.cycles["division"] - example.cycles["birth"]
    assert stats.kstest(added, stats.gamma(20, scale=0.1).cdf).pvalue > 1e-4


def test_only_asymmetric_division_keeps_the_stem_cells(script):
    example = script("stem_cells")
    assert example.kept[0.5] == approx(example.stem_daughters(0.5), abs=0.11)
    assert example.kept[0.8] == approx(example.stem_daughters(0.8), abs=0.02)
    even, uneven = example.result.counts.query("time == 10")["Stem"]
    assert even < 25 and uneven == approx(200, abs=40)
    neurons = (example.divisions[["a.Numb", "b.Numb"]] >= example.THRESHOLD).to_numpy().sum()
    assert example.result.counts.query("time == 10")["Neuron"].sum() == neurons


def test_persisters_save_a_culture(script):
    example = script("persisters")
    counts = example.result.counts.merge(example.result.runs).set_index(["Cell.k_enter", "time"])["Cell"].sort_index()
    assert (counts[0, 32] == 0).all()
    for enter, time in [(0, 5), (0.1, 5), (0.1, 8), (0.1, 32)]:
        assert counts[enter, time].mean() == approx(example.mean_cells(enter)[time], rel=0.2)


def test_a_sample_follows_the_time_kill_curve(script):
    example = script("time_kill")
    means = example.cells.T.groupby("strength").mean().T
    assert np.abs(np.log(means / example.theory)).max(axis=None) < 0.25
    assert example.theory.loc[24].tolist() == approx([1.56e10, 1.4e5, 6700], rel=0.01)


def test_cells_that_differ_are_killed_in_part(script):
    example = script("fractional_killing")
    doses, times = np.meshgrid(example.shares.columns, example.shares.index)
    assert np.abs(example.shares - example.surviving(doses, times)).max(axis=None) < 0.016
    assert np.abs(example.shares - example.surviving(doses, times, cv2=0.05)).max(axis=None) > 0.04
    alive = example.result.final["Cell"].groupby("run")["agent"].agg(set)
    assert all(alive[run] > alive[run + 1] for run in range(6))


def test_contact_signal_follows_the_mean_field(script):
    example = script("ligand_receptor")
    signal = example.cells.groupby("senders")["signal"].agg(["mean", "sem"])
    assert (abs(signal["mean"] - example.mean_signal(signal.index.to_numpy())) < 4 * signal["sem"]).all()


def test_the_cell_cycle_divides_when_its_own_event_does(script):
    example = script("cell_cycle")
    assert 1 - example.slope == approx(0.28, abs=0.03)
    even = load("cell_cycle").simulate(until=450, parameters={"unevenness": 0}).events["division"]
    antimony.loadAntimonyFile(str(EXAMPLES / "cell_cycle/fission_yeast.ant"))
    time, mass = alone(antimony.getSBMLString(), 450, 45_001, ["time", "mass"]).T
    halvings = time[1:][np.diff(mass) < 0]
    assert even["time"].to_numpy() == approx(np.repeat(halvings, [1, 2, 4, 8]), abs=0.02)


def test_cells_diffuse_and_infect_at_the_stated_rates(script):
    result = script("spatial_infection").result
    healthy, infected = result.states["Healthy"], result.states["Infected"]
    steps = healthy.groupby("agent")[["x", "y"]].diff().dropna().to_numpy()
    assert steps.var() == approx(2 * 0.05 * 0.1, rel=0.03)
    rates = {
        time: np.exp(-cdist(cells[["x", "y"]], infected.query("time == @time")[["x", "y"]], "sqeuclidean") / 0.98).sum()
        for time, cells in healthy.groupby("time")
    }
    expected = np.trapezoid(list(rates.values()), list(rates))
    assert expected > 50
    assert len(result.events["infection"]) == approx(expected, abs=4 * np.sqrt(expected))


def test_killers_that_stay_with_a_target_need_fewer_hits(script):
    example = script("killer_cells")
    assert (example.kills / 4).tolist() == approx([35, 300], abs=20)
    assert (example.hits / example.kills).tolist() == approx([21, 4], rel=0.35)
    harmless = load("killer_cells").simulate(sweep={"arrest": [0]}, parameters={"lethal": 1e9}, workers=1)
    expected = 4 * 720 * 0.2 * 15 * 400 * np.pi * 10**2 / 600**2
    assert len(harmless.events["hit"]) == approx(expected, rel=0.08)


def test_five_cells_switch_together_and_twenty_are_off_less(script):
    example = script("quorum")
    five = example.time_course(example.result, 0)
    for values in (five["medium"], example.result.states["Cell"].query("run == 0")["x"]):
        low, valley, high = (values.between(start, start + 2).mean() for start in (0, 6, 18))
        assert min(low, high) > 2 * valley
    assert five["cells"].corr(five["medium"]) > 0.65
    # One run has too few switches to measure the time spent off.
    counts = load("quorum").simulate(replicates=5, record={"every": 5, "states": {}, "totals": {"Cell": ["x"]}}).counts
    off = (counts["Cell.x"] / counts["Cell"] <= example.INDUCED).groupby(counts["Cell"]).mean()
    assert off[5] == approx(0.154, abs=0.06) and off[20] == approx(0.052, abs=0.04)


def test_a_shared_medium_has_the_law_of_the_interactions():
    options = {"until": 20, "replicates": 2000, "parameters": {"cells": 5}, "record": {"every": 20}}
    listed, shared = load("quorum").simulate(**options), load("quorum", "shared_medium").simulate(**options, seed=2)
    for kind, entry in (("Cell", "x"), ("Medium", "y")):
        totals = [result.final[kind].groupby("run")[entry].sum() for result in (listed, shared)]
        assert stats.ks_2samp(*totals, method="asymp").pvalue > 1e-4


def test_phage_kill_early_with_large_bursts_or_late_with_small_ones(script):
    example = script("phage")
    ends = example.result.runs["end_time"]
    assert len(ends) == 1500 and (example.result.runs["stopped"] == "stop_when").all()
    early, valley, late = (ends.between(start, start + 0.5).mean() for start in (0.6, 1.5, 3.6))
    assert min(early, late) > 3 * valley
    assert (ends < example.EARLY).mean() == approx(0.187, abs=0.04)
    bursts = example.bursts(example.result).groupby("early")["Cell.Q"].mean()
    assert bursts[True] > 7 * bursts[False]


def test_an_epidemic_fails_at_once_or_ends_after_its_first_or_second_wave(script):
    example = script("sir")
    structured, unstructured = example.outcomes(example.structured), example.outcomes(example.unstructured)
    assert structured["no outbreak"] == approx(0.020, abs=0.006)
    assert unstructured["no outbreak"] == approx((0.5 / (3 * 997 / 1000)) ** 3, abs=0.003)  # three branching processes
    ends = example.structured.runs.query("stopped == 'stop_when'")["end_time"]
    early, gap, first, valley, second, later = (ends.between(t - 5, t + 5).sum() for t in (0, 10, 24, 49, 66, 84))
    assert min(early, first) > 10 * gap
    assert second > 3 * valley and second > 1.4 * later
    assert 35 < example.structured.counts.query("time > 25").groupby("time")["I"].sum().idxmax() < 50  # the second wave


def test_repressilators_synchronise_at_high_density(script):
    orders = script("synchrony").orders
    assert orders[0.1] < 0.1 and orders[5] > 0.8


def test_a_chemostat_reaches_its_steady_state(script):
    example = script("chemostat")
    winners = []
    for run, dilution in enumerate(example.result.runs["dilution"]):
        winner, glucose, biomass = example.steady_state(dilution)
        late = example.late.loc[run]
        assert late[f"{winner}.mass"] == approx(biomass, rel=0.06)
        assert late["Vessel.glucose"] == approx(glucose, rel=0.1)
        assert late["Fast.mass"] + late["Frugal.mass"] < 1.01 * late[f"{winner}.mass"]
        winners.append(winner)
    assert winners == ["Frugal", "Fast"]


def test_mutants_follow_the_law_of_lea_and_coulson(script):
    example = script("luria_delbruck")
    for rate, mutants in example.cultures.groupby("mutation")["Mutant"]:
        counts, mutations = np.arange(example.MOST + 1), rate * example.CELLS
        assert distance(mutants, counts, example.lea_coulson(mutations)) < 0.065
        assert distance(mutants, counts, example.lea_coulson(1.5 * mutations)) > 0.075
        assert mutants.var() > 20 * mutants.mean()


def test_tnf_kills_the_fraction_that_the_master_equation_gives(script):
    last = script("cell_fate").last
    assert (abs(last["Cell"] - last["theory"]) < 8 * np.sqrt(last["theory"])).all()
    assert 1 - last["theory"][[1, 0.1]].to_numpy() / (10_000 * np.exp(0.05 * 24)) == approx([0.42, 0.87], abs=0.005)


def test_the_growth_rate_evolves_as_fishers_theorem_says(script):
    example = script("serial_passage")
    assert example.result.counts["Cell"].between(500, 3999).all()
    assert example.mean.iloc[-1].mean() == approx(1.9, abs=0.2)
    assert (example.mean - example.expected).iloc[-1].mean() == approx(0, abs=0.06)


def test_an_epidemic_on_a_network_has_the_size_of_a_percolation(script):
    example = script("contact_network")
    allowed = 4 * example.sizes.std() / len(example.recovered) ** 0.5
    assert example.recovered.mean() == approx(example.sizes.mean(), abs=allowed)
    assert example.percolation_sizes(example.result.edges, transmission=0.4).mean() < example.recovered.mean() - allowed


def test_only_a_tumours_mutants_have_a_safe_steady_state(script):
    example = script("tumour")
    caspase = np.linspace(0, 1.5, 1000)
    activation = 0.3 + 2.5 * caspase**2 / (1 + caspase**2)
    assert (activation > caspase).all() and (activation < 2 * caspase).any()
    assert len(example.deaths) > 1000 and not example.deaths.any() and example.mutants.any()


def test_rare_migration_favours_cooperators(script):
    last = script("cooperation").last
    assert last[0.05] > 0.75 and last[5] < 0.6


def test_waves_in_a_sheet_grow_as_linear_stability_says(script):
    example = script("lateral_inhibition")
    assert example.rates == approx({x: example.growth_rate(x) for x in example.rates}, abs=1e-3)
    assert 0.28 < example.senders.mean() <= 1 / 3


def test_interferon_that_diffuses_stops_a_plaque(script):
    example = script("interferon")
    assert example.infections[0] > 2.5 * example.infections[1]
    for run, found in example.result.counts.groupby("run")["Medium.Interferon"].last().items():
        ages = 30 - np.append(0, example.result.events["infection"].query(f"run == {run}")["time"])
        assert found == approx(5 * np.sum(np.exp(-0.2 * (ages - 10).clip(0)) - np.exp(-0.2 * ages)), rel=1e-5)


def test_a_colony_and_its_food_keep_their_mass(script):
    counts = script("nutrient").result.counts
    assert (counts["Cell.mass"] + counts["Agar.Food"]).to_numpy() == approx(1 + 0.8 * 64 * 74, rel=1e-9)
    assert counts["Cell"].iloc[-1] > 500


def test_the_bacterium_grows_as_published_until_the_antibiotic(script):
    results = script("bacterium").results
    noisy, smooth = (results[name].events["division"]["mother.age"] for name in ("Adaptive", "Deterministic"))
    assert np.log(2) / smooth[1] == approx(0.0241, rel=0.005)
    assert smooth[4] > 1.2 * smooth[1]
    assert noisy[:5].to_numpy() == approx(smooth[:5].to_numpy(), rel=0.1)
