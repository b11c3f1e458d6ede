"""Random tissues: cells that read their neighbours and exchange with a field, while they fire at random.

Given the firings that a run has recorded, all else is one system of ODEs, which SciPy solves from each to the next.
"""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from generated.spaces import random_space
from generated.variants import PAUSE, TIMES, UNTIL
from reference.sites import Space
from scipy import integrate, sparse

import sbmlabm

INPUTS = (
    "mean(Cell.Y, near=self)",
    "sum(Cell.Y, near=self) / 4",
    "mean(Cell.Y^2, near=self)",
    "mean(Cell.Y, here=self)",
)
# What else a cell's model has. None changes what it does, but each takes it another way through the engine.
EXTRAS = ("", "", "; n = 0; at Y > 0.3: n = n + 1", "; flip: => n; 1 / T; n = 0", "; z' = (delay(Y, T) - z) / T; z = 0")


def sheet(nx, ny):
    """A square lattice that is large enough for a firing to concern only a patch of it."""
    steps = [
        (i + nx * j, i + di + nx * (j + dj))
        for di, dj in ((1, 0), (0, 1))
        for i in range(nx - di)
        for j in range(ny - dj)
    ]
    weights = {pair: 1 for a, b in steps for pair in ((a, b), (b, a))}
    return Space({"lattice": "square", "size": [nx, ny]}, nx * ny, weights, ())


def is_narrow(space):
    """Whether two of a site's neighbours are one, so that diffusion is refused."""
    size, is_hexagonal = space.keys.get("size", ()), space.keys.get("lattice") == "hexagonal"
    return space.keys.get("periodic") and (2 in size or (is_hexagonal and size[0] == 1))


@dataclass(frozen=True)
class Tissue:
    space: Space
    cells: int
    input: str = INPUTS[0]
    extra: str = ""
    diffusion: float = 1
    decay: float = 1
    leak: float = 1
    uptake: float = 1
    half: float = 1  # the level at which uptake is half its most
    start: float = 0  # of the medium
    firings: float = 12  # about so many in a run

    def keys(self, variant):
        t, s = variant.time, variant.substance
        cell = (
            f"species X, Xe, made; make: => X + made; S / T * (0.2 + u^2 / (0.1 + u^2)); "
            f"leak: X -> Xe; {self.leak} / T * (2 * X - Xe); "
            f"eat: Xe => X; {self.uptake} * S / T * Xe / ({self.half} * S + Xe); "
            f"Y' = (S / (S + 5 * X) - Y) / T; X = 0; Xe = 0; made = 0; Y = 0; u = 0; T = {t}; S = {s}{self.extra}"
        )
        cell = {"antimony": cell, "shares": {"Xe": "Medium.A"}, "inputs": {"u": self.input}}
        cell |= {"reactions": {"flip": "gillespie"}} if "flip" in self.extra else {}
        cell |= {"engine": "compiled" if "delay" in self.extra else variant.engine}
        medium = {"antimony": f"A => lost; {self.decay / t} * A; A = 0; lost = 0", "engine": variant.engine}
        medium["set"] = {"A": f"{self.start * s} * (1 + sin(3 * site))"}
        medium |= {"diffusion": {"A": self.diffusion / t}} if self.diffusion else {}
        rate, elsewhere = self.firings / (4 * UNTIL * self.cells * t), f"floor({self.space.count} * uniform(0, 1))"
        interactions = {
            "death": {"rule": "Cell(c) ->", "rate": f"{2 * rate} * c.Y"},
            "birth": {"rule": "Cell(c) -> c + Cell(d)", "rate": rate, "do": f"d = new(site={elsewhere})"},
            "move": {"rule": "Cell(c) -> c", "rate": rate, "do": f"c.site = {elsewhere}"},
            "kick": {"rule": "Cell(c) -> c", "rate": rate, "do": "c.Y = uniform(0, 1)"},
        }
        events = {"death": ["c.X - c.made"], "birth": ["d.site"], "move": ["c.site"], "kick": ["c.Y"]}
        times = np.union1d([0, *TIMES], np.linspace(0, UNTIL, 23 * variant.recorded))
        return {
            "space": self.space.with_tables(),
            "agents": {"Cell": cell, "Medium": medium},
            "interactions": interactions,
            "initial": [
                {"type": "Medium", "sites": "all"},
                {"type": "Cell", "count": self.cells, "set": {"Y": "uniform(0, 1)"}},
            ],
            "record": {
                "times": times * t,
                "events": events,
                "states": {"Cell": ["X", "Y", "made"], "Medium": ["A", "lost"]},
            },
        }

    def simulate(self, variant, **run):
        """Gives the cells, the media and the firings, in the model's own units."""
        model = sbmlabm.Model(**self.keys(variant), run=run)
        ends = [PAUSE] * variant.paused + [min(variant.until, UNTIL)]
        parts = [model.simulate(until=ends[0] * variant.time, seed=1, workers=1)]
        parts += [
            model.simulate(continue_from=parts[0], until=end * variant.time, seed=1, workers=1) for end in ends[1:]
        ]
        firings = [
            table.assign(rule=name, value=table.iloc[:, -1]) for part in parts for name, table in part.events.items()
        ]
        tables = [pd.concat(part.states[name] for part in parts) for name in ("Cell", "Medium")]
        tables = [table.drop_duplicates(["time", "agent"]) for table in tables] + [
            pd.concat(firings).sort_values("time")
        ]
        for table in tables:
            table["time"] /= variant.time
            table[table.columns.intersection(["X", "made", "A", "lost"])] /= variant.substance
        tables[2].loc[tables[2]["rule"] == "death", "value"] /= variant.substance
        return tables

    def _rates(self, sites):
        count, edges = self.space.count, np.array(list(self.space.weights), int).reshape(-1, 2).T
        weights = sparse.csr_array((list(self.space.weights.values()), tuple(edges)), (count, count), float)
        hops = self.diffusion * (2 / 3 if self.space.keys.get("lattice") == "hexagonal" else 1)
        degrees, near = weights.sum(1), (weights > 0) * 1.0 if "near" in self.input else sparse.eye_array(count)
        crowds = np.maximum(near @ np.bincount(sites, minlength=count), 1)[sites] if "mean" in self.input else 4

        def rates(_, state):
            a, (x, y) = state[:count], state[count:].reshape(2, -1)
            u = (near @ np.bincount(sites, y**2 if "^" in self.input else y, count))[sites] / crowds
            level = np.maximum(a[sites], 0)
            sent = self.leak * (2 * x - level) - self.uptake * level / (self.half + level)
            inflow = hops * (weights @ a - degrees * a) + np.bincount(sites, sent, count) - self.decay * a
            return np.concatenate([inflow, 0.2 + u**2 / (0.1 + u**2) - sent, 1 / (1 + 5 * x) - y])

        return rates

    def replay(self, cells, media, firings):
        """By time, the amounts at the sites and the cells' values."""
        cells = cells[cells["time"] == 0].set_index("agent")[["site", "X", "Y"]].astype(float)
        amounts, now, found = media[media["time"] == 0].sort_values("site")["A"].to_numpy(), 0.0, {}
        method = "BDF" if self.diffusion > 1e5 else "LSODA" if self.space.count < 200 else "DOP853"
        stops = [*((time, None) for time in TIMES), *((row.time, row) for row in firings.itertuples())]
        for time, firing in sorted(stops, key=lambda stop: stop[0]):
            state = np.concatenate([amounts, cells["X"], cells["Y"]])
            rates = self._rates(cells["site"].to_numpy(int))
            state = integrate.solve_ivp(rates, (now, time), state, method, rtol=1e-10, atol=1e-13).y[:, -1]
            now, (amounts, cells["X"], cells["Y"]) = time, np.split(state, [len(amounts), len(amounts) + len(cells)])
            if firing is None:
                found[time] = amounts, cells.copy()
            elif firing.rule == "death":
                cells = cells.drop(firing.c)
            elif firing.rule == "birth":
                cells.loc[firing.d] = firing.value, 0, 0
            else:
                cells.loc[firing.c, "site" if firing.rule == "move" else "Y"] = firing.value
        return found

    def check(self, tables, allowed):
        cells, media, firings = tables
        assert media["A"].min() >= 0
        first = media.loc[media["time"] == 0, "A"].sum()
        for time, (amounts, wanted) in self.replay(*tables).items():
            own, medium = cells[np.isclose(cells["time"], time)], media[np.isclose(media["time"], time)]
            np.testing.assert_allclose(medium.sort_values("site")["A"], amounts, allowed, allowed * amounts.max() / 10)
            found = own.set_index("agent").loc[wanted.index]
            np.testing.assert_allclose(found[["site", "X", "Y"]], wanted, allowed, allowed / 10)
            dead = firings.loc[(firings["rule"] == "death") & (firings["time"] < time), "value"].sum()
            total = math.fsum([*medium["A"], *medium["lost"], *own["X"], *-own["made"], dead])
            assert abs(total - first) <= 1e-11 * (first + self.cells), (time, total - first)


def random_tissue(stream):
    def magnitude(low, high):
        return 10 ** stream.uniform(low, high)

    if stream.random() < 0.25:
        rates = {"diffusion": stream.choice([0, magnitude(-1, 1)]), "start": stream.choice([0, 1])}
        return Tissue(sheet(45, 31), 400, stream.choice(INPUTS), stream.choice(EXTRAS), firings=40, **rates)
    space = random_space(stream)
    diffuses = space.weights and not (space.keys.get("directed") or is_narrow(space)) and stream.random() < 0.8
    return Tissue(
        Space(space.keys, space.count, space.weights, ()),
        stream.randint(2, 12),
        stream.choice(INPUTS if space.weights else INPUTS[-1:]),
        stream.choice(EXTRAS),
        diffusion=magnitude(-2, 6) if diffuses else 0,
        decay=stream.choice([0, 1, magnitude(-1, 3)]),
        leak=stream.choice([1e-3, 1, magnitude(0, 4)]),
        uptake=stream.choice([0, 1, 10]),
        half=magnitude(-4, 1),
        start=stream.choice([0, 1]),
    )
