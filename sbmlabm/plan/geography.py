"""What a model's formulas can say of sites. An agent stores its site's index, and users see the site's number."""

import math
from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sbmlabm import limits
from sbmlabm.errors import ModelError
from sbmlabm.expressions.aggregates import Aggregate
from sbmlabm.expressions.intervals import least
from sbmlabm.expressions.sites import SiteFunction
from sbmlabm.expressions.tree import (
    NAN,
    ONE,
    ZERO,
    Expr,
    Rewriter,
    apply,
    draw,
    node,
    num,
    substitution,
    sym,
    total,
    where,
)
from sbmlabm.plan.symbols import SITE, STORED, Check
from sbmlabm.spec import ModelSpec
from sbmlabm.spec.sites import ROW_HEIGHT, Sites

COUNTED, SUMMED = SiteFunction("aggregate", 0, math.inf), SiteFunction("aggregate", -math.inf, math.inf)
SITE_DRAWS = ("neighbour", "vacancy", "room")
_LATTICE_DEGREES = {"line": 2, "square": 4, "hexagonal": 6, "cubic": 6}


class Total(NamedTuple):
    """A count or a sum over the agents at a site, or at its neighbours."""

    type: str | None  # None for vacancies
    term: Expr  # as written; ONE for a count
    is_near: bool
    is_followed: bool = False  # it is read along paths, and not only at firings and records


def is_total(x: Expr) -> bool:
    """Its arguments are then its place in `Geography.totals`, and a site."""
    return x.op == "site" and x.value in (COUNTED, SUMMED)


def _by_site(name: str, values: np.ndarray) -> SiteFunction:
    return SiteFunction(name, float(values.min()), float(values.max()), np.ascontiguousarray(values, float))


def _floor(x: Expr) -> Expr:
    return apply("floor", x)


class Geography:
    def __init__(self, spec: ModelSpec) -> None:
        assert spec.space
        self.sites = sites = Sites(spec.space)
        self.exclusive: Collection[str] = spec.space.exclusive
        with spec.blame("agents"):
            limits.PLACED_TYPES.check(len(spec.agents))
        self.totals: list[Total] = []  # that formulas read
        self.stored: dict[str, Expr] = {}  # by the hidden variables that can hold them
        self._named: dict[Expr, int] = {}
        self._number = None if sites.numbers is None else _by_site("number", sites.numbers)
        self._index, self._degree = SiteFunction("index", 0, sites.count - 1), SiteFunction("degree", 0, sites.count)
        weights = sites.edges[2] if sites.kind == "network" else np.ones(1)
        self.is_weighted = bool((weights != 1).any())
        self.weight = SiteFunction("weight", 0, float(weights.max(initial=1)))
        own = sym(SITE)
        values = {name: _by_site(name, x.to_numpy())(own) for name, x in sites.values.select_dtypes("number").items()}
        values |= sites.coordinates(own, _floor) if sites.shape else {}
        self.readings = {"site": self.number(own)} | {f"site.{name}": x for name, x in values.items()}

    def number(self, site: Expr) -> Expr:
        return site if self._number is None else self._number(site)

    def known_index(self, number: Expr) -> Expr:
        """Undoes `number`."""
        return number if self._number is None else number.args[0]

    def index(self, number: Expr) -> Expr:
        """NaN unless there is such a site."""
        if self._number is not None:
            return number.args[0] if number.op == "site" and number.value is self._number else self._index(number)
        if (number.op == "sym" and number.value.endswith(SITE)) or (
            number.op == "draw" and number.value[0] in SITE_DRAWS
        ):
            return number
        return where((number >= 0) & (number < self.sites.count) & apply("eq", _floor(number), number), number, NAN)

    def check(self, number: Expr, label: str) -> Check:
        def message(found: float) -> str:
            if math.isnan(found):
                return f"{label} has no site to go to. Is there no neighbour, no vacancy or no room left to draw?"
            return f"{label} cannot be placed: {self.sites.no_site(int(found) if found.is_integer() else found)}"

        return Check(self.index(number) >= 0, number, message)

    def any_site(self, agent_type: str) -> Expr:
        """A random one with room."""
        return draw("room") if agent_type in self.exclusive else _floor(draw("uniform") * self.sites.count)

    def placed(self, state: dict[str, Expr], site: Expr) -> dict[str, Expr]:
        """A fresh state at this site, unless it was given another. Its values may have read the site."""
        put_in = substitution({SITE: substitution({SITE: site})(state[SITE])})
        return {name: put_in(sym(SITE) if name == SITE else x) for name, x in state.items()}

    def total(self, wanted: Total, site: Expr) -> Expr:
        if wanted not in self.totals:
            self.totals.append(wanted)
        return (COUNTED if wanted.term is ONE else SUMMED)(self.totals.index(wanted), site)

    def total_in(self, x: Expr) -> Total:
        return self.totals[int(x.args[0].value)]

    def followed(self, x: Expr) -> Expr:
        """The same total, for what reads it along a path."""
        return x if x.value is not SUMMED else self.total(self.total_in(x)._replace(is_followed=True), x.args[1])

    def name_for(self, prefix: str, x: Expr) -> str:
        return f"{prefix}{'count' if x.value is COUNTED else 'value'}:{self._named.setdefault(x, len(self._named))}"

    def as_stored(self, x: Expr) -> Expr:
        """A formula in an agent's bare variables, with a hidden one for each value that the engine works out."""

        def store(part: Expr) -> Expr | None:
            if part.op != "site":
                return None
            name = self.name_for(STORED, self.followed(part))
            self.stored[name] = self.followed(part)
            return sym(name)

        return Rewriter(store)(x)

    def require_neighbours(self, what: str) -> None:
        if self.sites.kind == "wells":
            raise ModelError(f"{what} needs neighbours, and these sites have none. Use a `lattice` or a `network`.")

    def aggregate(self, written: Aggregate, number: Expr) -> Expr:
        site, is_near = self.known_index(number), written.where == "near"
        if is_near:
            self.require_neighbours("`near`")
        value = self.total(Total(written.type, written.term, is_near), site)
        if written.function != "mean":
            return value
        count = self.total(Total(written.type, ONE, is_near), site)
        return where(count > 0, value / count, 0)

    def function(self, name: str, args: tuple[Expr, ...]) -> Expr:
        """Of a `spatial` node whose arguments are resolved."""
        site = self.known_index(args[0])
        if name == "distance":
            return self.distance(site, self.known_index(args[1]))
        self.require_neighbours(f"`{name}`")
        if name == "weight":
            return self.weight(site, self.known_index(args[1]))
        if name == "degree" or (name == "vacancies" and not self.exclusive):
            return self._degree_of(site)
        if name == "vacancies":
            return self.total(Total(None, ONE, True), site)
        serial = args[1].value[1]
        if name == "random_neighbour" or not self.exclusive:
            return self.number(node("draw", (site,), ("neighbour", serial)))
        return self.number(node("draw", self.total(Total(None, ONE, True), site).args, ("vacancy", serial)))

    @cached_property
    def degrees(self) -> np.ndarray:
        """Of a network's sites. For a lattice, only the greatest that one can have."""
        if self.sites.kind != "network":
            return np.array([_LATTICE_DEGREES.get(self.sites.kind, 0)])
        source, target, _ = self.sites.edges
        return np.bincount(source if self.sites.directed else np.append(source, target), minlength=self.sites.count)

    def _degree_of(self, site: Expr) -> Expr:
        is_regular = self.sites.periodic and min(self.sites.shape) > 2
        return num(_LATTICE_DEGREES[self.sites.kind]) if is_regular else self._degree(site)

    def distance(self, site: Expr, other: Expr) -> Expr:
        sites, axes = (
            self.sites,
            [self.readings[name] for name in ("site.x", "site.y", "site.z") if name in self.readings],
        )
        if not axes:
            raise ModelError("`distance` needs coordinates. Give the table of `sites` the columns `x` and `y`.")
        gaps = [abs(substitution({SITE: site})(x) - substitution({SITE: other})(x)) for x in axes]
        if sites.shape:
            heights = (1, ROW_HEIGHT if sites.kind == "hexagonal" else 1, 1)
            lengths = [n * height * sites.spacing for n, height in zip(sites.shape, heights, strict=False)]
            gaps = [least(x, length - x) if sites.periodic else x for x, length in zip(gaps, lengths, strict=False)]
        return ZERO if site is other else apply("sqrt", total(gap * gap for gap in gaps))
