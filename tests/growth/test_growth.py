"""`growth`: a model that was written for a fixed volume keeps the kinetics of its concentrations."""

from math import exp

import libsbml
import numpy as np
import pytest
from engine.checks import assert_mean, assert_moments
from engine.running import Engine

import sbmlabm
from sbmlabm.cli.starter import model_file
from sbmlabm.sbml import read_equations

COMPILED = Engine("compiled", 1)
both_engines = pytest.mark.parametrize("engine", [COMPILED, Engine("roadrunner", 1)], ids=lambda x: x.name)
SIZER = {"division": {"rule": "A(m) -> A(a) + A(b)", "when": "m.size >= 2", "do": "a, b = split(m, 0.4)"}}
PLACES = "compartment c = 2, n = 0.3; "
PUBLISHED = {
    "no compartment factor": "species X in c = 3, Y in c = 0; 2 X => Y; 0.4 * X^2; Y => ; Y",
    "two compartments": "species X in c = 3, Y in n = 0; X -> Y; c * X - n * Y; => X; c",
    "amounts": "substanceOnly species X in c = 3, Y in n = 0; X => Y; X^2 / (1 + X); Y => ; Y / c",
    "fixed species": "species X in c = 0, $E in c = 2; substanceOnly species $Y in n = 3; => X; E * Y; X => ; X",
    "rate rules": "species X in c = 1; substanceOnly species Y in n = 2, $Z in n = 1; X' = Y; Y' = Z - X * Y; Z' = 1",
    "rules and fluxes": "species X in c = 1; substanceOnly species Y in c; Y := 2 * X * c; J: X => ; Y; Z' = J; Z = 0",
    "a volume by a rule": "compartment m; m := c / 4; species X in m = 2, Y in m = 0; X => Y; X",
    "events": "species X in c = 1; substanceOnly species Y in n = 1; X => Y; X; "
    "at Y > 1.5: Y = 0.2, X = Y; at time > 1: c = 3",
    "rateOf": "substanceOnly species X in c = 1; species Y in c = 0; X => ; X; Y' = rateOf(X)",
}


def growing(text, rate=0.7, dilution="included", name="size", **keys):
    return {"antimony": text, "growth": {"rate": rate, "dilution": dilution, "name": name}, **keys}


def concentrations(engine, cell, interactions=None, **options):
    record = {"states": {"A": ["X.concentration", "Y.concentration"]}}
    return engine.run({"A": cell}, interactions, record=record, until=2, **options).states["A"].iloc[:, -2:].to_numpy()


@both_engines
@pytest.mark.parametrize("name", PUBLISHED)
def test_concentrations_follow_the_published_equations(engine, name):
    text = PLACES + PUBLISHED[name]
    found = concentrations(engine, growing(text, "0.5 + X.concentration / 9", set={"size": 1.3}), SIZER)
    assert len(found) > 2
    assert np.allclose(found, concentrations(COMPILED, text), rtol=2e-5)


@both_engines
def test_added_dilution_is_a_loss_at_the_rate_of_growth(engine):
    text = "species X in c = 3, $E in c = 1; substanceOnly species Y in n = 1; => X; E%s; Y' = X%s; Z' = -Z; Z = 1"
    found = concentrations(engine, growing(PLACES + text % ("", ""), dilution="added"), SIZER)
    assert np.allclose(found, concentrations(COMPILED, PLACES + text % (" - 0.7 * c * X", " - 0.7 * Y")), rtol=2e-5)


def test_a_formula_for_a_stoichiometry_in_level_2():
    document = libsbml.readSBMLFromString(read_equations(antimony="make: => X; 1; X = 0").sbml)
    assert document.setLevelAndVersion(2, 4, False)
    product = document.getModel().getReaction("make").getProduct(0)
    product.createStoichiometryMath().setMath(libsbml.parseL3Formula("2 * time"))
    cell = {"model": document, "growth": {"rate": 1, "dilution": "included"}}
    assert COMPILED.run({"A": cell}).final["A"]["X"].item() == pytest.approx(1)


def test_a_model_with_its_own_size_needs_another_name():
    with pytest.raises(sbmlabm.ModelError, match="key `name`"):
        COMPILED.run({"A": growing("size = 3")})
    cell = COMPILED.run({"A": growing("size = 3", "size / 6", name="mass")}).final["A"]
    assert cell["mass"].item() == pytest.approx(exp(0.5))


@both_engines
def test_the_rate_follows_a_parameter_through_sweeps_storage_and_continuing(engine, tmp_path):
    cell = growing("species X = 1", "mu * k", "added") | {"extend": "k = 2"}
    result = engine.run({"A": cell}, parameters={"mu": 1}, sweep={"mu": [0.1, 0.3]}, out=tmp_path / "out")
    assert np.allclose(result.final["A"]["size"], np.exp([0.2, 0.6]))
    assert result.to_roadrunner(0, run=1)["size_rate"] == pytest.approx(0.6)
    model = sbmlabm.Model(agents={"A": cell}, initial=[{"type": "A"}], parameters={"mu": 1})
    later = engine.simulate(model, continue_from=tmp_path / "out", until=2, parameters={"mu": 0.5, "A.k": 2})
    assert np.allclose(later.final["A"]["X"], np.exp([-1.2, -1.6]))


@pytest.mark.parametrize(
    "loss",
    [
        "X => ; c * (1 + mu) * X",
        "X => ; 2 * X; X => ; X * 0.7 * 2",
        "X => ; c * k * X; k := 1 + mu",
        "function f(a, b) a * b end; X => ; f(1 + mu, c * X)",
    ],
)
def test_a_dilution_term_is_taken_out_of_the_jumps(loss):
    """With the term left in and made up for, the count would not be Poisson."""
    text = f"{loss}; compartment c = 2; species X in c = 0; => X; 40; mu = 0.7"
    cells = COMPILED.run({"A": growing(text, "mu", mode="gillespie")}, initial={"A": 3000}).final["A"]
    mean = 40 / 1.7 * (exp(0.7) - exp(-1))
    assert_moments(cells["X"] * 2 * cells["size"], mean, mean)


def test_each_species_is_treated_by_its_own_mode():
    text = "make: => X; 30; X => ; mu * X; feed: => Y; X; wash: Y => ; Y; X = 0; Y = 0; mu = 0.7"
    cell = growing(text, "mu", mode="gillespie", reactions=dict.fromkeys(["feed", "wash"], "deterministic"))
    found = concentrations(COMPILED, cell, initial={"A": 1000})
    for column, wanted in zip(found.T, concentrations(COMPILED, text)[0], strict=True):
        assert_mean(column, wanted)


@pytest.mark.parametrize("law", ["X * (X - 1)", "X^2"])
def test_two_molecules_meet_more_rarely_in_a_larger_cell(law):
    cell = growing(f"2 X => ; 0.5 * {law}; X = 2", 1, "added", mode="gillespie")
    assert_mean(COMPILED.run({"A": cell}, initial={"A": 4000}).final["A"]["X"] > 0, exp(exp(-1) - 1))


def test_a_constant_that_the_term_relied_on_cannot_change_unnoticed():
    cell = growing("=> X; 5; X => ; k * X; X = 0; k = 0.7", mode="gillespie")
    with pytest.raises(sbmlabm.SimulationError, match=r"_growth_needs_k.*not the dilution"):
        COMPILED.run({"A": cell}, sweep={"A.k": [0.7, 1]})


@both_engines
@pytest.mark.parametrize("places", ["compartment out = 1, c = 1; species $S in out, B in c", "species $S, B"])
def test_exchange_is_in_proportion_to_size(engine, places):
    cell = growing(f"{places}; S => B; 0.1 * S; S = 0; B = 0", 0.5, "added", shares={"S": "Flask.S"})
    final = engine.run({"A": cell, "Flask": "species S = 4"}, SIZER, until=2).final
    left = 4 * exp(-0.2 * (exp(1) - 1))
    assert final["Flask"]["S"].item() == pytest.approx(left, rel=1e-4)
    assert (final["A"]["B"] * final["A"]["size"]).sum() == pytest.approx(4 - left, rel=1e-4)


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (growing("x' = 1; x = 0", dilution="added"), "has none"),
        (growing("X => ; 0.5 * X; X = 3", mode="gillespie"), "loses X at the rate `0.7`"),
        (growing("X => Y; 0.7 * X; Y => ; 0.7 * Y; X = 3; Y = 0", mode="langevin"), "loses X at"),
        (growing("species G = 1", mode="gillespie"), "loses G at"),
        (growing("compartment c = 1; c' = c; species X in c = 1"), "grows by itself"),
        (growing("lam = 1", "lamb"), "Unknown name 'lamb'.*Did you mean 'lam'"),
        (growing("x = 1", "g", traits={"g": 1}), 'cannot read the trait .* `extend: "g = 0"`'),
        (growing("compartment c = 1; species X in c = 1", set={"c": 2}), "rule reads: 'c_per_size'"),
        (growing("lam = 1", "light(time)"), "cannot use `light`"),
        (growing("substanceOnly species X = 1; at 1 after time > 0: X = 2"), "delayed event"),
        ({"antimony": "species X = 1", "growth": {"rate": 1}}, "dilution"),
    ],
)
def test_what_cannot_grow_rightly_is_refused(cell, message):
    with pytest.raises(sbmlabm.ModelError, match=message):
        COMPILED.run({"A": cell})


@both_engines
def test_the_rate_can_follow_a_curve_and_the_population(engine):
    def total_size(rate):
        model = sbmlabm.Model(
            agents={"A": growing("species X = 1", rate, "added")},
            curves={"light": {"points": [[0, 0], [1, 2]]}},
            interactions=SIZER,
            initial=[{"type": "A"}],
        )
        return engine.simulate(model, until=2).final["A"]["size"].sum()

    assert total_size("0.5 * light((time))") == pytest.approx(exp(1.5), rel=1e-5)
    assert total_size("1 - sum(A.size) / 5") == pytest.approx(5 / (1 + 4 * exp(-2)), rel=1e-3)
    with pytest.raises(sbmlabm.ModelError, match="cannot read the cell's own 'X'"):
        total_size("light(X)")


@pytest.mark.parametrize(
    ("rate", "exponents"),
    [("Flask.S", [1.5, 1.5]), ("site.x + self.site", [0, 2]), ("vacancies(self) / degree(self)", [0, 0.5])],
)
def test_the_rate_can_follow_a_single_agent_and_the_site(rate, exponents):
    model = sbmlabm.Model(
        space={"lattice": "line", "size": [3], "exclusive": ["A"]},
        agents={"A": growing("species X = 1", rate, "added"), "Flask": {"antimony": "S' = 1; S = 1"}},
        initial=[{"type": "A", "sites": [0, 1]}, {"type": "Flask"}],
    )
    assert np.allclose(COMPILED.simulate(model, until=1).final["A"]["size"], np.exp(exponents))


@both_engines
def test_an_input_of_an_amount_is_not_diluted(engine):
    cell = growing(
        "compartment c = 2; substanceOnly species $B in c = 1; species X in c = 0; => X; B", inputs={"B": "8 * time"}
    )
    assert engine.run({"A": cell}).final["A"]["X"].item() == pytest.approx(2, rel=1e-5)


def test_founders_of_any_size_have_the_published_mean():
    cell = growing("species X = 3; X => ; 0 * X", 0, "added", mode="gillespie", set={"size": "uniform(1, 2)"})
    assert_mean(COMPILED.run({"A": cell}, initial={"A": 2000}).final["A"]["X"], 3)


def test_a_pattern_in_vary_leaves_a_top_level_parameter_alone():
    cell = growing("species X = 1", "mu", "added", vary={"*": 2})
    assert COMPILED.run({"A": cell}, parameters={"mu": 1}).final["A"]["size"].item() == pytest.approx(exp(1))


def test_a_copy_to_another_volume_keeps_amounts_and_fixed_concentrations():
    text = "compartment c = 1; species X in c = 3, $E in c = 5"
    rules = {"rest": {"rule": "A -> B", "at": [1], "do": "B = copy(A)"}}
    cell = COMPILED.run({"A": growing(text), "B": text}, rules, {"A": 1}).final["B"]
    assert cell[["X", "E"]].iloc[0].tolist() == pytest.approx([3 * exp(0.7), 5])


def test_roadrunner_instances_keep_the_concentration_of_a_fixed_amount():
    def run_on(A):
        A.roadrunner.simulate(0, 1, 2)

    cell = growing("compartment c = 2; substanceOnly species $E in c = 3")
    result = COMPILED.run({"A": cell}, {"ahead": {"rule": "A -> A", "at": [0.5], "do": run_on}})
    instance = result.to_roadrunner(0)
    instance.simulate(1, 2, 2)
    assert (instance["size"], instance["[E]"]) == pytest.approx((exp(2.1), 1.5), rel=1e-4)


def test_a_type_needs_no_model_to_grow():
    result = COMPILED.run({"A": {"growth": {"rate": 1, "dilution": "included"}}}, SIZER, until=3)
    assert result.final["A"]["size"].sum() == pytest.approx(exp(3))


def test_check_explains_it():
    cell = growing("compartment c = 1; species X in c = 0; => X; 5; X => ; c * mu * X; mu = 1", "mu", mode="gillespie")
    said = " ".join(
        sbmlabm.Model(agents={"A": cell}, interactions=SIZER, initial=[{"type": "A"}], run={"until": 1}).check().split()
    )
    assert "size grows at the relative rate mu, and scales c; that replaces the model's dilution of X" in said
    assert "twice" not in said


@pytest.mark.parametrize(
    ("text", "offered"),
    [
        (
            "X => ; g * X; Y => ; (g + 1) * Y; Z => ; Z * g; g := (X + Y) / 9; X = 1; Y = 1; Z = 1",
            'rate: "g", dilution: included',
        ),
        ("X => ; X; X = 1; size = 2", "rate: 0.1, dilution: added, name: cell_size"),
    ],
)
def test_init_offers_it(tmp_path, text, offered):
    (tmp_path / "cell.ant").write_text(text)
    written = model_file(tmp_path / "cell.ant", None)
    assert f"# growth: {{{offered}}}" in written
    (tmp_path / "model.yaml").write_text(written.replace("# growth:", "growth:"))
    assert "relative rate" in sbmlabm.load(tmp_path / "model.yaml").check()
