"""Sheets and fields beside the same systems vectorised in NumPy under SciPy, at equal measured accuracy."""

import argparse
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from measure import Finding, Findings, Options, at_least, at_most, duration, main, timed, timed_run
from scipy import integrate, sparse, spatial

import sbmlabm

NOTCH = {
    "antimony": "N' = Dn^2 / (0.01 + Dn^2) - N; D' = 1 / (1 + 100 * N^2) - D; N = 1; D = 0.1; Dn = 0",
    "inputs": {"Dn": "mean(Cell.D, near=self)"},
    "set": {"N": "0.4 + 0.3 * sin(site^2)"},
}
SECRETING = {"antimony": "species Xe; => X; 5; X -> Xe; 2 * X - Xe; X = 0; Xe = 0", "shares": {"Xe": "Medium.A"}}
Solver = Callable[[str, float], np.ndarray]


def _adjacency(result: sbmlabm.Result) -> sparse.csr_array:
    places = result.sites.sort_values("site")[["x", "y"]].to_numpy()
    pairs = spatial.KDTree(places).query_pairs(1.01, output_type="ndarray").astype(np.int32)
    upper = sparse.csr_array((np.ones(len(pairs)), tuple(pairs.T)), (len(places), len(places)))
    return sparse.csr_array(upper + upper.T)


def _solver(rates: Callable[..., np.ndarray], start: np.ndarray, until: float, count: int, **options: Any) -> Solver:
    """It gives the first `count` values at the end, and keeps no others."""

    def solve(method: str, rtol: float) -> np.ndarray:
        extra = options if method in ("BDF", "Radau") else {}
        stepper = getattr(integrate, method)(rates, 0, start, until, rtol=rtol, atol=rtol / 100, **extra)
        while stepper.status == "running":
            stepper.step()
        return stepper.y[:count]

    return solve


def _beside(
    label: str, ours: float, found: np.ndarray, exact: np.ndarray, solve: Solver, methods: Sequence[str]
) -> Finding:
    """Each method gets the loosest tolerance, in half decades, at which its greatest error is no more than ours."""
    error, times = abs(found - exact).max(), {}
    for method in methods:
        rtol = 1e-3
        while abs(solve(method, rtol) - exact).max() > error and rtol > 1e-10:
            rtol /= 10**0.5
        times[method] = timed(lambda: solve(method, rtol))[0]  # noqa: B023
    best = min(times, key=times.__getitem__)
    text = (
        f"{label}: {duration(ours)} at an error of {error / exact.max():.1g}, {times[best] / ours:.1f}x {best}'s speed"
    )
    return at_least(2, times[best] / ours, text)


def _sheet(size: list[int], **keys: Any) -> sbmlabm.Model:
    space, initial = {"lattice": "hexagonal", "size": size}, [{"type": "Cell", "sites": "all"}]
    return sbmlabm.Model(space=space, agents={"Cell": NOTCH}, initial=initial, **keys)


def sheets(options: Options) -> Findings:
    """Delta and Notch, until the pattern stands."""
    for size in ([50, 50], [400, options.scaled(250)]):
        ours, result = timed_run(_sheet(size), until=20)
        near, count = _adjacency(result), size[0] * size[1]
        mean = sparse.csr_array(sparse.diags_array(1 / near.sum(1)) @ near)

        def rates(_: float, state: np.ndarray, mean: Any = mean) -> np.ndarray:
            notch, delta = state.reshape(2, -1)
            seen = (mean @ delta) ** 2
            return np.concatenate([seen / (0.01 + seen) - notch, 1 / (1 + 100 * notch**2) - delta])

        start = np.concatenate([0.4 + 0.3 * np.sin(np.arange(count) ** 2.0), np.full(count, 0.1)])
        solve, found = _solver(rates, start, 20, count), result.final["Cell"].sort_values("site")["N"].to_numpy()
        yield _beside(f"{count:,} cells", ours, found, solve("DOP853", 1e-11), solve, ["RK45", "DOP853"])


def _field(side: int, coefficient: float, cells: dict[str, Any], **keys: Any) -> sbmlabm.Model:
    return sbmlabm.Model(
        space={"lattice": "square", "size": [side, side]},
        agents={"Cell": SECRETING, "Medium": {"antimony": "A => ; A; A = 0", "diffusion": {"A": coefficient}}},
        initial=[{"type": "Medium", "sites": "all"}, {"type": "Cell", **cells}],
        **keys,
    )


def fields(options: Options) -> Findings:
    """A cell at every fourth site, at random. SciPy is given the Jacobian."""
    side = round(options.scaled(3600) ** 0.5)
    for coefficient in (100, 10_000):
        ours, result = timed_run(_field(side, coefficient, {"count": side**2 // 4}), until=4)
        near, sites = _adjacency(result), result.final["Cell"]["site"].to_numpy(int)
        at = sparse.csr_array((np.ones(len(sites)), (sites, np.arange(len(sites)))), (side**2, len(sites)))
        medium = coefficient * near - sparse.diags_array(coefficient * near.sum(1) + at.sum(1) + 1)
        system = sparse.block_array([[medium, 2 * at], [at.T, -2 * sparse.eye_array(len(sites))]], format="csr")
        made = np.concatenate([np.zeros(side**2), np.full(len(sites), 5.0)])
        solve = _solver(lambda _, y, a=system, b=made: a @ y + b, 0 * made, 4, side**2, jac=system.tocsc())
        found = result.final["Medium"].sort_values("site")["A"].to_numpy()
        label = f"{side**2:,} sites, D = {coefficient:,}"
        yield _beside(label, ours, found, solve("Radau", 1e-10), solve, ["BDF", "Radau"])


def _droplets(side: int) -> sbmlabm.Model:
    """In one in a thousand, the cells are a hundred times as quick."""
    cell = {
        "antimony": "eat: S => ; k * s * S / (1 + S); s' = k * s * (S / (1 + S) - 0.2); s = 1; S = 0; k = 1",
        "shares": {"S": "Drop.G"},
        "set": {"k": "1 + 99 * (site % 1000 == 0)"},
    }
    division = {"rule": "Cell(m) -> Cell(a) + Cell(b)", "when": "m.s >= 2", "do": "a, b = split(m, 0.5, divide=[s])"}
    return sbmlabm.Model(
        space={"sites": side**2},
        agents={"Cell": cell, "Drop": {"antimony": "species G = 1", "set": {"G": "uniform(2, 6)"}}},
        interactions={"division": division},
        initial=[{"type": "Drop", "sites": "all"}, {"type": "Cell", "count": side**2}],
    )


def scaling(options: Options) -> Findings:
    """While cells fire at random."""
    renewal = {"rule": "Cell(old) -> Cell(young)", "rate": 0.05, "do": "young = new()"}
    death = {"rule": "Cell ->", "rate": "0.05 * Cell.X"}
    models: dict[str, Callable[[int], sbmlabm.Model]] = {
        "a sheet": lambda side: _sheet([side, side], interactions={"renewal": renewal}),
        "a field": lambda side: _field(side, 100, {"count": side**2 // 4}, interactions={"death": death}),
        "droplets": _droplets,
    }
    side = round(options.scaled(102_400) ** 0.5)
    for name, model in models.items():
        small = timed_run(model(32), until=4, replicates=5)[0] / (5 * 32**2)
        large = timed_run(model(side), until=4)[0] / side**2
        yield at_most(
            3, large / small, f"{name}: a site takes {duration(small)} of 1,024, {duration(large)} of {side**2:,}"
        )


if __name__ == "__main__":
    main(argparse.ArgumentParser(description=__doc__), sheets, fields, scaling)
