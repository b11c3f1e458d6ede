"""An agent's variables as formulas in the words of its cursor: at a time, and over a stretch of one segment."""

from collections.abc import Callable, Mapping
from functools import cache, cached_property
from typing import NamedTuple, Protocol

from sbmlabm.codegen.bridges import Bridges
from sbmlabm.codegen.layout import Layout
from sbmlabm.codegen.leap_views import LeapView
from sbmlabm.codegen.pasts import past_at, past_over
from sbmlabm.codegen.polynomials import Polynomial
from sbmlabm.codegen.words import CURSOR, Place, Pointer, T
from sbmlabm.expressions.hazards import write_out
from sbmlabm.expressions.intervals import Encloser, Range, Signs, hull
from sbmlabm.expressions.tree import (
    ZERO,
    Expr,
    Rewriter,
    substitute,
    sym,
    total,
)
from sbmlabm.plan.delays import DUE
from sbmlabm.plan.flows import SINCE
from sbmlabm.plan.symbols import NOW, member_and_variable

EARLIER = "@earlier:"  # before a name: its value one float earlier in time


class Course(Protocol):
    def at(self, t: Expr) -> Expr: ...
    def over(self, a: Expr, b: Expr) -> Range: ...


class Signal(NamedTuple):
    """What the scheduler gives as a function of time. Kernels and records read a level as it is at `present`."""

    course: Course
    present: Expr | None = None


class View:
    """One that is `between_leaps` reads a leap's variables as they were at its start."""

    def __init__(self, layout: Layout, base: Pointer = CURSOR, between_leaps: bool = False) -> None:
        self.layout, self.base, self.leap = layout, base, LeapView(layout, base)
        self.motion = layout.motion.between_leaps() if between_leaps else layout.motion
        self.leaping = () if between_leaps else layout.motion.leaping
        self._places = {name: i for i, name in enumerate(layout.solved)}

    def stored(self, name: str) -> Expr:
        return self.base[self.layout.offsets[name]]

    def field(self, name: str) -> Expr:
        return Place(self.base, 0, self.layout.form.struct).field(name)

    def coefficient(self, name: str, power: int) -> Expr:
        return self.base[self.layout.values_at + power * len(self._places) + self._places[name]]

    def polynomial(self, name: str) -> Polynomial:
        coefficients = [self.coefficient(name, power) for power in range(self.layout.form.degree + 1)]
        return Polynomial(self.field("step_start"), self.field("step_inverse"), coefficients)

    def _pieces(self, name: str, t: Expr) -> list[Expr]:
        flows, bound = self.motion.flows, self.motion.bound_to_path
        since = self.field("anchor" if name in bound else "origin")
        starts = {SINCE.value: since, NOW: t}
        for other in {other for piece in flows[name].pieces for other in piece.symbols} & self.layout.offsets.keys():
            on_other_clock = name in bound and other in flows and other not in bound
            starts[other] = self.at(other, since) if on_other_clock else self.stored(other)
        return [Rewriter(past_at)(substitute(piece, starts)) for piece in flows[name].pieces]

    def at(self, name: str, t: Expr) -> Expr:
        """Of a diffusion, this is the smooth part."""
        if name in self.motion.flows:
            return self.leap.choose(name, self.stored(name), total(self._pieces(name, t)))
        if name not in self._places:
            return self.stored(name)
        return self.polynomial(name).at(t)

    @cached_property
    def bridges(self) -> Bridges:
        length = self.field("step_end") - self.field("step_start")
        return Bridges(self.motion, {x: self.polynomial(x) for x in self._places}, length, self.field("key"))

    def over(self, name: str, a: Expr, b: Expr) -> Range:
        if name in self.motion.flows:
            ranges = list(map(hull, self._pieces(name, a), self._pieces(name, b)))
            moving = Range(total(x.lo for x in ranges), total(x.hi for x in ranges))
            return self.leap.choose_range(name, hull(self.stored(name)), moving)
        return self.polynomial(name).over(a, b) if name in self._places else hull(self.stored(name))

    def holding(self, t: Expr, values: Mapping[str, Expr]) -> dict[Expr, Expr]:
        """The stores that start the path anew at t, from these values of all the variables of its leaps."""
        stores = self.settled(t, lambda x: values[x.value], set(), always=True)
        return stores | {self.stored(name): value for name, value in values.items()}

    def settled(
        self, t: Expr, values: Callable[[Expr], Expr], changed: set[str], always: bool = False
    ) -> dict[Expr, Expr]:
        """The stores that let these variables be changed at t: what depends on them starts anew from there."""
        motion = self.motion
        stores = {self.stored(name): values(sym(name)) for name in self.leaping}
        stores |= {self.leap.key: ZERO} if self.leaping else {}
        disturbs = always or bool(self.leaping) or not motion.feeds_solver.isdisjoint(changed)
        if motion.bound_flows and (disturbs or not motion.sources(motion.bound_flows).isdisjoint(changed)):
            stores |= {self.stored(name): values(sym(name)) for name in motion.bound_flows}
            stores[self.field("anchor")] = t
        if disturbs and motion.solved:
            stores |= {self.stored(name): values(sym(name)) for name in motion.solved}
            stores |= {self.field("step_start"): t, self.field("step_end"): t, self.field("step_inverse"): ZERO}
        if disturbs and motion.switches:
            stores[self.field("switch_due")] = t
        if not motion.delays.lag_symbols.isdisjoint(changed):
            stores[self.stored(DUE)] = t
        return stores


class Reader:
    """Lowers a plan's formulas. `views` are by member of a rule, or under None for bare names."""

    def __init__(
        self,
        views: Mapping[int | None, View],
        others: Callable[[str], Expr | None],
        signals: Mapping[str, Signal],
        bridged: bool = True,
    ) -> None:
        self._views, self._others, self._signals, self._bridged = views, others, signals, bridged

    def _find(self, name: str) -> tuple[View | None, str]:
        index, variable = member_and_variable(name)
        view = self._views.get(index)
        return view if view and variable in view.layout.offsets else None, variable

    def _smooth_parts_of(self, view: View) -> "Reader":
        return Reader({None: view}, self._others, self._signals, bridged=False)

    @property
    def without_bridges(self) -> "Reader":
        """Reads the smooth part of each diffusion, on which conditions have the same values and cost less."""
        return Reader(self._views, self._others, self._signals, bridged=False)

    def with_view(self, view: View) -> "Reader":
        return Reader({None: view}, self._others, self._signals)

    def course(self, name: str) -> Polynomial:
        """Of a signal or a solved variable, within the present segment."""
        course = self._signals[name].course if name in self._signals else self._views[None].polynomial(name)
        assert isinstance(course, Polynomial), "only rates read the totals of an aggregate"
        return course

    def at(self, t: Expr = T, given: Mapping[str, Expr] | None = None, present: bool = False) -> Rewriter:
        """With `present`, shared species are read as kernels and records do."""

        @cache
        def smooth(view: View, time: Expr) -> Rewriter:
            return self._smooth_parts_of(view).at(time, view.bridges.at(time))

        def rule(x: Expr) -> Expr | None:
            if x.op == "hazard":
                return write_out(x)
            if x.op != "sym":
                return past_at(x)
            name, time = (x.value.removeprefix(EARLIER), _earlier(t)) if x.value.startswith(EARLIER) else (x.value, t)
            view, variable = self._find(name)
            if signal := self._signals.get(variable):
                return signal.present if present and signal.present is not None else signal.course.at(time)
            if view and self._bridged:
                is_rough = variable in view.motion.diffusing
                own = smooth(view, time)(view.bridges.paths[variable]) if is_rough else view.at(variable, time)
                return view.leap.at(variable, time, own) if variable in view.leaping else own
            return time if name == NOW else view.at(variable, time) if view else self._others(name)

        return Rewriter(rule, {sym(name): value for name, value in (given or {}).items()})

    def over(self, a: Expr, b: Expr, signs: Signs | None, given: Mapping[str, Range] | None = None) -> Encloser:
        @cache
        def smooth(view: View, a: Expr, b: Expr) -> Encloser:
            return self._smooth_parts_of(view).over(a, b, None, view.bridges.over(a, b))

        def known(x: Expr) -> Range | None:
            if x.op in ("past", "past_value"):
                return past_over(x, enclose)
            if x.op != "sym":
                return Range(x, x) if x.op == "native" else None
            if given and x.value in given:
                return given[x.value]
            name, ends = x.value, (a, b)
            if name.startswith(EARLIER):
                name, ends = name.removeprefix(EARLIER), (_earlier(a), _earlier(b))
            view, variable = self._find(name)
            if signal := self._signals.get(variable):
                return signal.course.over(*ends)
            if view and self._bridged:
                is_rough = variable in view.motion.diffusing
                own = smooth(view, *ends)(view.bridges.paths[variable]) if is_rough else view.over(variable, *ends)
                own = own._replace(doubt=ZERO)
                return (
                    view.leap.choose_range(variable, view.leap.range(variable), own)
                    if variable in view.leaping
                    else own
                )
            if name == NOW or view:
                return view.over(variable, *ends) if view else Range(*ends)
            value = self._others(name)
            return Range(x, x) if value is None else Range(value, value)

        enclose = Encloser(known, signs)
        return enclose


def _earlier(t: Expr) -> Expr:
    return t - abs(t) * 2.0**-52
