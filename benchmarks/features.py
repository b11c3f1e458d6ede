"""Every other feature, small and large, as CPU time per unit of work. These have no targets."""

import argparse
import json
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import libsbml
import networks
import numpy as np
from measure import (
    EXAMPLES,
    INSTANT,
    Finding,
    Findings,
    Options,
    command_line,
    duration,
    main,
    once,
    run_command,
    simulate,
    timed_run,
)

import sbmlabm
from sbmlabm.sbml import read_equations

Keys = dict[str, Any]
GENE_EXPRESSION = EXAMPLES / "gene_expression" / "gene_expression.yaml"
GROWING = {"antimony": "s' = s; s = 1", "set": {"s": "uniform(1, 2)"}}
MOVING = {"antimony": "x' = v; x = 0; v = 0", "set": {"x": "uniform(0, 10)", "v": "normal(0, 1)"}}
EXPRESSING = {"antimony": "make: => P; 50\nP => ; P\nP = 50", "mode": "gillespie"}
OSCILLATING = {"antimony": networks.repressors(3), "set": {"P0": "uniform(1, 20)"}}
WHOLE_RECORD = {"lineage": True, "trajectories": {"Cell": ["P", "s"]}, "states": {"Cell": ["P"]}}


def cells(agent: Keys, until: float, record: Keys | None = None, **interactions: Keys) -> Keys:
    """A model of `n` cells, each with a trait `hits` for kernels to count in."""
    return {
        "parameters": {"n": 10},
        "agents": {"Cell": agent | {"traits": {"hits": 0}}},
        "interactions": interactions,
        "initial": [{"type": "Cell", "count": "n"}],
        "record": record or {"every": until},
        "run": {"until": until},
    }


def alone(**trigger: Any) -> Keys:
    return {"rule": "Cell(c) -> c", "do": "c.hits += 1"} | trigger


def in_pairs(rate: str, **more: Any) -> Keys:
    return {"rule": "Cell(c) + Cell(d) -> c + d", "rate": f"{rate} / n", "do": "c.hits += 1"} | more


def firings(result: sbmlabm.Result) -> float:
    return result.final["Cell"]["hits"].sum()


def agents(result: sbmlabm.Result) -> float:
    return len(result.final["Cell"])


def cost(
    label: str, keys: Keys, sizes: Sequence[int], options: Options, count: Callable = firings, unit: str = "a firing"
) -> Finding:
    """Small populations are replicated, so that the call's own cost does not show."""
    model, figures = sbmlabm.Model(**keys), []
    small, large = sizes[0], max(sizes[0], options.scaled(sizes[1]))
    for size, replicates in ((small, min(200, max(1, large // small))), (large, 1)):
        seconds, result = timed_run(model, parameters={"n": size}, replicates=replicates)
        figures.append(f"{duration(seconds / count(result))} {unit} among {size:,}")
    return Finding(f"{label}: {', '.join(figures)}")


def cost_of_a_cell(label: str, keys: Keys, large: int, options: Options) -> Finding:
    return cost(f"{label}, to t = {keys['run']['until']}", keys, (10, large), options, agents, "a cell")


def loading(options: Options) -> Findings:
    for species in (80, options.scaled(800)):
        for mode in ("deterministic", "gillespie"):
            # A text of its own for each, since a model that was read before is remembered.
            keys = cells({"antimony": f"{networks.tangle(species).antimony()}\n{mode} = 1", "mode": mode}, 1)
            reading, model = once(partial(sbmlabm.Model, **keys))
            first, again = (once(partial(simulate, model))[0] for _ in range(2))
            steps = f"read in {duration(reading)}, compiled in {duration(first - again)}"
            yield Finding(f"{species} species, {mode}: {steps}, 10 cells to t = 1 in {duration(again)}")


def cultures(options: Options) -> Findings:
    division = {
        "rule": "Cell(m) -> Cell(a) + Cell(b)",
        "when": "m.s >= 2",
        "do": "a, b = split(m, beta(50, 50), divide=[s])",
    }
    yield cost_of_a_cell("dividing, with no sample", cells(GROWING, 2, division=division), 20_000, options)
    for size in (100, max(100, options.scaled(50_000))):
        keys = cells(GROWING, 20, division=division) | {"sample": {"of": "Cell", "size": size}}
        seconds, result = timed_run(sbmlabm.Model(**keys), parameters={"n": 1e9}, replicates=max(1, 10_000 // size))
        divisions = result.tables["counters"]["firings"].sum()
        yield Finding(f"a sample of {size:,} for 10^9 cells: {duration(seconds / divisions)} a division")
    for litter in (2, 1000):
        burst = {
            "rule": "Cell(m) -> Cell(d)",
            "at": [0.5],
            "offspring": {"d": litter},
            "do": "d = split(m, divide=[s])",
        }
        yield cost_of_a_cell(f"litters of {litter:,}", cells(GROWING, 1, burst=burst), 400_000 // litter, options)
    varied = {
        "antimony": "x = 0; k1 = 1; k2 = 1; k3 = 1; x' = k1 + k2 + k3",
        "vary": {"k*": "lognormal(mean=1, cv2=0.1)"},
    }
    yield cost_of_a_cell("three varied constants", cells(varied, 1), 300_000, options)
    model, figures = sbmlabm.Model(**cells(GROWING, 1)), []
    for size, replicates in ((10, 1000), (max(10, options.scaled(500_000)), 1)):
        first = simulate(model, parameters={"n": size}, replicates=replicates)
        seconds, result = timed_run(model, continue_from=first, until=2)
        figures.append(f"{duration(seconds / agents(result))} a cell among {size:,}")
    yield Finding(f"continuing: {', '.join(figures)}")


def diffusions(options: Options) -> Findings:
    reverting = {"antimony": "x' = -x; x = 0", "noise": {"x": 1}}
    yield cost_of_a_cell("additive noise", cells(reverting, 10), 1000, options)
    geometric = {"antimony": "x' = 0.1 * x; x = 1", "noise": {"x": "0.3 * x"}}
    yield cost_of_a_cell("multiplicative noise", cells(geometric, 10), 1000, options)
    langevin = {"antimony": networks.dimers().antimony(), "mode": "langevin"}
    yield cost_of_a_cell("langevin, 5 reactions", cells(langevin, 10), 200, options)
    yield cost("a rate on a diffusion", cells(reverting, 10, hit=alone(rate="c.x^2")), (10, 500), options)
    yield cost("a `when` on a diffusion", cells(reverting, 10, hit=alone(when="c.x > 1")), (10, 200), options)


def pairs(options: Options) -> Findings:
    jumping = EXPRESSING | {"antimony": "=> P; 2\nP => ; P\nP = 2"}
    for label, agent, rate, large in (
        ("a product", MOVING, "c.x^2 * d.x^2 / 1000", 10_000),
        ("a Gaussian of distance", MOVING, "5 * exp(-(c.x - d.x)^2)", 10_000),
        ("a step in distance", MOVING, "10 * (abs(c.x - d.x) < 0.5)", 10_000),
        ("a share of jumping counts", jumping, "c.P / (1 + c.P + d.P)", 10_000),
        ("1 / (0.01 + distance)", MOVING, "1 / (0.01 + abs(c.x - d.x))", 1000),
        ("1 / distance, at rest", {"antimony": "x = 0", "set": {"x": "uniform(0, 10)"}}, "1 / abs(c.x - d.x)", 300),
    ):
        yield cost(label, cells(agent, 2, hit=in_pairs(rate)), (10, large), options)


def samplers(options: Options) -> Findings:
    declared = {
        "auto": {},
        "extrande, increasing": {"method": "extrande", "bound": "increasing", "lookahead": 0.3},
        "first_interaction, an expression": {"method": "first_interaction", "bound": "2 * c.s", "lookahead": 0.5},
        "sampled": {"bound": "sampled", "lookahead": 0.3},
    }
    for label, sampler in declared.items():
        yield cost(label, cells(GROWING, 1, hit=alone(rate="c.s", sampler=sampler)), (10, 5000), options)
    pair = in_pairs("c.s * d.s", sampler=declared["extrande, increasing"])
    yield cost("extrande, increasing, on pairs", cells(GROWING, 1, hit=pair), (10, 200), options)


def hybrids(options: Options) -> Findings:
    text = (
        "up: => G; 1 - G\ndown: G => ; G * P / 20\n=> M; 10 * G\nM => ; M\n=> P; M\nP => ; 0.2 * P\nG = 0; M = 0; P = 0"
    )
    for label, agent in (
        ("a gene, as ODEs", {"antimony": text}),
        ("as jumps", {"antimony": text, "mode": "gillespie"}),
        ("only its promoter as jumps", {"antimony": text, "reactions": {"up": "gillespie", "down": "gillespie"}}),
    ):
        yield cost_of_a_cell(label, cells(agent, 20), 3000, options)
    yield cost_of_a_cell("1,000 jumps at steady rates", cells(EXPRESSING, 10), 1000, options)
    driven = EXPRESSING | {"antimony": "=> P; 50 + 25 * sin(time)\nP => ; P\nP = 50"}
    yield cost_of_a_cell("1,000 jumps, half at a rate that follows time", cells(driven, 10), 1000, options)


def growth(options: Options) -> Findings:
    """The same concentrations, in a fixed volume and in one that grows."""
    text = "=> M; 10\nM => ; (1 + mu) * M\n=> P; 5 * M\nP => ; mu * P + P^2 / 100\nM = 0; P = 0; mu = 0.1"
    for mode in ("deterministic", "gillespie"):
        fixed = {"antimony": text, "mode": mode}
        yield cost_of_a_cell(f"{mode}, fixed", cells(fixed, 7), 3000, options)
        growing = fixed | {"growth": {"rate": "mu", "dilution": "included"}}
        yield cost_of_a_cell(f"{mode}, growing", cells(growing, 7), 3000, options)


def logic(options: Options) -> Findings:
    fate = {"model": EXAMPLES / "cell_fate" / "fate.sbml", "set": {"TNF": 1}}
    yield cost_of_a_cell("a Boolean network of five nodes", cells(fate, 20), 100_000, options)


def delays(options: Options) -> Findings:
    text = "=> M; 20 / (1 + ({} / 20)^5)\nM => ; M\n=> P; 3 * M\nP => ; P\nM = 3; P = 10"
    for mode in ("deterministic", "gillespie", "langevin"):
        for label, read in (("no lag", "P"), ("a lag", "delay(P, 1)"), ("a moving lag", "delay(P, 1 + sin(time) / 2)")):
            agent = {"antimony": text.format(read), "mode": mode}
            yield cost_of_a_cell(f"a repressor with {label}, {mode}", cells(agent, 20), 500, options)


def balances(options: Options) -> Findings:
    binding = "bind: A + B -> C; {} * (A * B - C)\n=> A; 1 + sin(time)\nC => B; C\nA = 3; B = 2; C = 0"
    document = libsbml.readSBMLFromString(read_equations(antimony=binding.format(1)).sbml)
    document.setLevelAndVersion(3, 1, False)
    document.getModel().getReaction("bind").setFast(True)
    for label, agent in (
        ("a stiff binding", {"antimony": binding.format(1e6)}),
        ("a fast one", {"model": document}),
        ("an implicit rule", {"antimony": "x' = sin(time) - y; x = 1; 0 = y^3 + y - x"}),
    ):
        yield cost_of_a_cell(label, cells(agent, 20), 1000, options)


def triggers(options: Options) -> Findings:
    sizes = (10, 10_000)
    halving = GROWING | {"antimony": "s' = s; s = 1; k = 0\nhalve: at s > 2: s = s / 2, k = k + 1"}
    delayed = GROWING | {"antimony": "s' = s; s = 1; k = 0\nat 0.1 after s > 2: s = s / 2, k = k + 1"}
    for label, agent in (("an SBML event", halving), ("a delayed SBML event", delayed)):
        yield cost(label, cells(agent, 5), sizes, options, lambda result: result.final["Cell"]["k"].sum())
    halve = "c.hits += 1; c.s /= 2"
    yield cost("`event`", cells(halving, 5, hit=alone(event="c.halve", do=halve)), sizes, options)
    yield cost("`when` on growth", cells(GROWING, 5, hit=alone(when="c.s > 2", do=halve)), sizes, options)
    yield cost("`when` on 6 ODEs", cells(OSCILLATING, 100, hit=alone(when="c.P1 > 20")), (10, 500), options)
    yield cost("`when` on jumps", cells(EXPRESSING, 10, hit=alone(when="c.P > 55")), (10, 1000), options)
    yield cost("`at`", cells(GROWING, 5, hit=alone(at=[1, 2, 3, 4, 5])), (10, 200_000), options)


def aggregates(options: Options) -> Findings:
    sizes, halve = (10, 100_000), "c.hits += 1; c.s /= 2"
    yield cost("a rate on a mean of traits", cells({}, 3, hit=alone(rate="2 / (1 + mean(Cell.hits))")), sizes, options)
    yield cost("on a growing mean", cells(GROWING, 3, hit=alone(rate="c.s^3 / mean(Cell.s)", do=halve)), sizes, options)
    yield cost("on a mean of jumps", cells(EXPRESSING, 1, hit=alone(rate="mean(Cell.P)")), (10, 5000), options)
    watch = alone(when="sum(Cell.hits) % 2 == 1", pick=1)
    yield cost("a population condition", cells({}, 3, hit=alone(rate=1), even=watch), sizes, options)
    logistic = {"antimony": "s' = g * s; s = 1; g = 0", "inputs": {"g": "1 - mean(Cell.s) / 9"}}
    yield cost_of_a_cell("an input that follows a mean", cells(logistic, 5), 10_000, options)
    ahead = alone(when="c.s > 1.2 * mean(Cell.s)")
    yield cost_of_a_cell("a `when` against a mean", cells(GROWING, 5, hit=ahead), 10_000, options)


def curves(options: Options) -> Findings:
    def with_light(keys: Keys, points: int, between: str = "linear") -> Keys:
        times = np.linspace(0, 10, points)
        return keys | {"curves": {"light": {"points": np.transpose([times, 1 + np.sin(times)]), "between": between}}}

    def start(keys: Keys) -> None:
        simulate(sbmlabm.Model(**keys))

    rated = cells({}, 10, hit=alone(rate="light(time)"))
    few, many = [once(partial(start, with_light(rated, points)))[0] for points in (10, 10, 100_000)][1:]
    yield Finding(f"starting: {duration(few)} with 10 points, and {duration(many)} with 100,000")
    driven = cells({"antimony": "x' = u - x^2; x = 1; u = 0", "inputs": {"u": "light(time)"}}, 10)
    for points in (100, 10_000):
        yield cost(f"a rate, {points:,} points", with_light(rated, points), (10, 10_000), options)
        for between in ("linear", "steps"):
            keys, passed = with_light(driven, points, between), lambda result, points=points: points * agents(result)
            yield cost(f"an ODE's input, {points:,} points, {between}", keys, (10, 100), options, passed, "a point")


def tissues(options: Options) -> Findings:
    notch = "N' = Dn^2 / (0.01 + Dn^2) - N; D' = 1 / (1 + 100 * N^2) - D; N = 1; D = 0.1; Dn = 0"
    sheet = {
        "Cell": {"antimony": notch, "inputs": {"Dn": "mean(Cell.D, near=self)"}, "set": {"N": "uniform(0.2, 0.5)"}}
    }
    field = {
        "Cell": {"antimony": "species Xe; => X; 5; X -> Xe; 2 * X - Xe; X = 0; Xe = 0", "shares": {"Xe": "Medium.A"}},
        "Medium": {"antimony": "A => ; A; A = 0", "diffusion": {"A": 100}},
    }
    for label, types in (("lateral inhibition", sheet), ("cells in a diffusing field", field)):
        figures = []
        for side in (10, math.isqrt(options.scaled(10_000))):
            initial = [{"type": name, "sites": "all"} for name in types]
            space = {"lattice": "hexagonal", "size": [side, side]}
            seconds, _ = timed_run(sbmlabm.Model(space=space, agents=types, initial=initial, run={"until": 3}))
            figures.append(f"{duration(seconds / side**2)} a site among {side**2:,}")
        yield Finding(f"{label}, to t = 3: {', '.join(figures)}")


def recording(options: Options) -> Findings:
    for name, agent, entry, large in (("jumps", EXPRESSING, "P", 500), ("6 ODEs", OSCILLATING, "P1", 500)):
        yield cost_of_a_cell(f"{name}, no records", cells(agent, 10), large, options)
        for key, record, count in (
            ("states", {"every": 0.01}, lambda result: len(result.states["Cell"])),
            ("totals", {"every": 0.01}, lambda result: result.counts["Cell"].sum()),
            ("trajectories", {"every": 10}, lambda result: len(result.trajectories["Cell"])),
        ):
            keys = cells(agent, 10, record | {key: {"Cell": [entry]}})
            yield cost(f"{name}, {key}", keys, (10, large), options, count, "a value")


def functions(options: Options) -> Findings:
    def hit(c: Any) -> None:
        c.hits += 1

    def renew(c: Any, d: Any, rng: Any) -> None:
        sbmlabm.split(c, rng.beta(100, 100), into=(d, None), divide=["s"], hits=c.hits + 1)

    bound = {"bound": "increasing", "lookahead": 0.3}
    for label, interaction in (
        ("all text", alone(rate="c.s")),
        ("a Python kernel", alone(rate="c.s", do=hit)),
        ("a Python split", alone(rate="c.s", rule="Cell(c) -> Cell(d)", do=renew)),
        ("a Python rate of a trait", alone(rate=lambda c: 3 / (1 + c.hits))),
        ("a Python rate with a bound", alone(rate=lambda c: c.s, sampler=bound)),
    ):
        yield cost(label, cells(GROWING, 1, hit=interaction), (10, 2000), options)


def on_colonies(options: Options, **uses: Callable[[sbmlabm.Result], Any]) -> Findings:
    """Times each use of a result, once, on two gene-expression colonies that have everything recorded."""
    model = sbmlabm.load(GENE_EXPRESSION)
    ends = (3, 6, 10.5 + math.log(options.scale))
    first, *colonies = (simulate(model, until=until, record=WHOLE_RECORD) for until in ends)
    sizes = " and ".join(f"{len(r.agents):,} agents ({len(r.trajectories['Cell']):,} rows)" for r in colonies)
    yield Finding(f"colonies of {sizes}")
    for name, use in uses.items():
        use(first)  # for the imports
        small, large = (once(partial(use, result))[0] for result in colonies)
        each = duration(large / len(colonies[1].agents))
        yield Finding(f"{name}: {duration(small)} and {duration(large)}, {each} an agent")


def youngest(result: sbmlabm.Result) -> int:
    return int(result.final["Cell"]["agent"].max())


def lineage(options: Options) -> Findings:
    return on_colonies(
        options,
        ancestors=lambda result: result.lineage.ancestors(youngest(result)),
        descendants=lambda result: result.lineage.descendants(0),
        history=lambda result: result.lineage.history(youngest(result)),
        state_at=lambda result: result.lineage.state_at(0, [0.01]),
        cycles=lambda result: result.lineage.cycles("Cell"),
        snapshot=lambda result: result.lineage.snapshot("Cell"),
        forward=lambda result: result.lineage.forward("Cell"),
        stretches=lambda result: result.lineage.stretches(),
        graph=lambda result: result.lineage.graph(),
    )


def plots(options: Options) -> Findings:
    from matplotlib import pyplot

    def save(axes: Any) -> None:
        axes.figure.savefig(options.scratch / "plot.png")
        pyplot.close(axes.figure)

    pyplot.switch_backend("agg")
    return on_colonies(
        options,
        counts=lambda result: save(result.plot.counts()),
        states=lambda result: save(result.plot.states("Cell", "P")),
        events=lambda result: save(result.plot.events("division", "a.P")),
        trajectories=lambda result: save(result.plot.trajectories("Cell", "P", youngest(result))),
        tree=lambda result: save(result.plot.tree("P")),
        report=lambda result: result.report(options.scratch / "report.html"),
    )


def storage(options: Options) -> Findings:
    def folder(result: sbmlabm.Result, kind: str = "stored") -> Any:
        return options.scratch / f"{kind} {len(result.agents)}"

    return on_colonies(
        options,
        save=lambda result: result.save(folder(result)),
        open=lambda result: sbmlabm.open(folder(result)),
        open_and_read=lambda result: sbmlabm.open(folder(result)).trajectories["Cell"],
        to_csv=lambda result: result.to_csv(folder(result, "csv")),
        to_newick=lambda result: result.to_newick(options.scratch / "tree.nwk"),
        to_graphml=lambda result: result.to_graphml(options.scratch / "graph.graphml"),
    )


def commands(options: Options) -> Findings:
    """Whole processes."""
    out, species = options.scratch / "result", options.scaled(800)
    large, dense = options.scratch / "large.yaml", options.scratch / "dense.yaml"
    large.write_text(json.dumps(cells({"antimony": networks.tangle(species).antimony()}, 1)))
    dense.write_text(json.dumps(cells(EXPRESSING, 10, {"every": 0.01, "states": {"Cell": ["P"]}})))
    many = options.scaled(5000)
    run_command(GENE_EXPRESSION, out, "--until", INSTANT)
    for label, work in {
        "--version": lambda: command_line("--version"),
        "init": lambda: command_line("init", GENE_EXPRESSION.parent / "cell.ant"),
        "check": lambda: command_line("check", GENE_EXPRESSION),
        "run, small": lambda: run_command(GENE_EXPRESSION, out, "--until", 4),
        "report on that": lambda: command_line("report", out),
        f"run, {species} species": lambda: run_command(large, out),
        f"run, {1001 * many:,} rows of states": lambda: run_command(dense, out, "--set", f"n={many}"),
        "report on those": lambda: command_line("report", out),
    }.items():
        yield Finding(f"{label}: {duration(once(work)[0])}")


if __name__ == "__main__":
    simulating = (
        loading,
        cultures,
        diffusions,
        pairs,
        samplers,
        hybrids,
        delays,
        balances,
        growth,
        logic,
        triggers,
        aggregates,
        tissues,
        curves,
        recording,
        functions,
    )
    main(argparse.ArgumentParser(description=__doc__), *simulating, lineage, plots, storage, commands)
