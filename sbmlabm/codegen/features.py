"""A type's parts of shared rates: their ranges over a window, and for all time."""

import math

from sbmlabm.codegen.function import word
from sbmlabm.codegen.image import put
from sbmlabm.codegen.rates import enclosed, prepared
from sbmlabm.codegen.target import Subject, Target
from sbmlabm.expressions.intervals import Encloser, Range, Signs, greatest, least
from sbmlabm.expressions.tree import INF, ZERO, Expr, fold, where
from sbmlabm.native import structs
from sbmlabm.native.structs import SIGN_IN_DOUBT, UNBOUNDED, Combine
from sbmlabm.plan.symbols import is_parameter
from sbmlabm.plan.type_plans import Column

EMPTY = {Combine.SUM: 0.0, Combine.PAIRS: 0.0, Combine.MAX: -math.inf, Combine.MIN: math.inf}


def without_nan(x: Range) -> Range:
    """A value that may be NaN gets no lower bound, so that it is treated as one that may be negative."""
    return Range(where(x.doubt, -INF, greatest(x.lo, -INF)), least(x.hi, INF))


def _for_all_time(x: Expr, signs: Signs) -> Range:
    def known(part: Expr) -> Range | None:
        return Range(part, part) if part.op == "sym" and is_parameter(part.value) else signs.given_range(part)

    return without_nan(Encloser(known, signs)(x))


class Features:
    """Gives the channels each column's value for a whole type, whether or not its agents are tracked."""

    def __init__(self, target: Target, subject: Subject) -> None:
        image, struct, type_plan = subject.image, subject.kind.features, subject.type_plan
        self._columns, columns = type_plan.columns, type_plan.columns
        formulas = [prepared(x, type_plan.signs) for x in type_plan.features]
        self._static = [_for_all_time(x, type_plan.signs) for x in formulas]
        self._totals_at, ceilings_at = image.take(len(columns)), image.take(len(columns))
        self._tracked, self._count = image.field(struct, "tracked"), image.field(subject.kind, "count")
        array = image.structs(structs.Column, len(columns))
        for index, column in enumerate(columns):
            put(array[index], **column._asdict())
            target.at_setup[word("sim", ceilings_at + index)] = self._static[column.feature].magnitude
        put(struct, count=len(formulas), columns=array, work=image.work(2 * len(formulas) + len(columns)))
        put(struct, totals=image.address(self._totals_at), ceilings=image.address(ceilings_at))
        put(struct, moving=not subject.motion.is_steady(formulas), follows=type_plan.features_follow)
        put(struct, always=type_plan.always_tracked, each_segment=type_plan.each_segment)
        if formulas or type_plan.each_segment:
            self._define_enclosure(subject, formulas)

    @staticmethod
    def _define_enclosure(subject: Subject, formulas: list[Expr]) -> None:
        type_plan = subject.type_plan
        with subject.image.define(subject.kind.features, "enclose") as f:
            ranges = list(map(without_nan, enclosed(subject, formulas)))
            stores: dict[Expr, Expr] = {}
            crossing = []
            for index, (feature, formula, x) in enumerate(zip(type_plan.features, formulas, ranges, strict=True)):
                low, high = word("out", 2 * index), word("out", 2 * index + 1)
                stores |= {low: least(low, x.lo), high: greatest(high, x.hi)}
                if feature in type_plan.signed and not subject.motion.is_steady([formula]):
                    crossing.append((x.lo < 0) & (subject.reader.at()(formula) >= 0))
            unbounded = fold("or", [x.hi >= INF for x in ranges], 0)
            amiss = f.remember(where(unbounded, UNBOUNDED, where(fold("or", crossing, 0), SIGN_IN_DOUBT, ZERO)))
            f.store(stores)
            f.finish(amiss)

    def index(self, feature: int, combine: Combine) -> int:
        return self._columns.index(Column(feature, combine))

    def root(self, column: int) -> Expr:
        return word("sim", self._totals_at + column)

    def summed(self, feature: int) -> Expr:
        untracked = self._count * self._static[feature].magnitude
        return where(self._tracked, self.root(self.index(feature, Combine.SUM)), untracked)

    def range(self, feature: int) -> Range:
        tracked = (self.root(self.index(feature, combine)) for combine in (Combine.MIN, Combine.MAX))
        return Range(*(where(self._tracked, a, b) for a, b in zip(tracked, self._static[feature][:2], strict=True)))
