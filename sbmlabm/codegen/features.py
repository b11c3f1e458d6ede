"""A type's parts of shared rates: their ranges over a window, and for all time."""

from collections.abc import Sequence

from sbmlabm.codegen.context import ModelCode, TypeCode
from sbmlabm.codegen.module import put
from sbmlabm.codegen.rates import enclosed, prepared
from sbmlabm.codegen.words import Pointer
from sbmlabm.expressions.intervals import Encloser, Range, Signs, greatest, least
from sbmlabm.expressions.tree import INF, ZERO, Expr, fold, where
from sbmlabm.native import agent_types
from sbmlabm.native.agent_types import SIGN_IN_DOUBT, UNBOUNDED, Combine
from sbmlabm.plan.symbols import is_parameter
from sbmlabm.plan.type_plans import Column


def without_nan(x: Range) -> Range:
    """A value that may be NaN gets no lower bound, so that it is treated as one that may be negative."""
    return Range(where(x.doubt, -INF, greatest(x.lo, -INF)), least(x.hi, INF))


def _for_all_time(x: Expr, signs: Signs) -> Range:
    def known(part: Expr) -> Range | None:
        return Range(part, part) if part.op == "sym" and is_parameter(part.value) else signs.given_range(part)

    return without_nan(Encloser(known, signs)(x))


class Features:
    """Gives the channels each column's value for a whole type, whether or not its agents are tracked."""

    def __init__(self, model: ModelCode, code: TypeCode) -> None:
        module, struct, type_plan = code.module, code.struct.features, code.plan
        self._columns = columns = type_plan.columns
        formulas = [prepared(x, type_plan.signs) for x in type_plan.features]
        self._static = [_for_all_time(x, type_plan.signs) for x in formulas]
        self._totals, ceilings = module.state.floats(len(columns)), module.workspace.floats(len(columns))
        self._tracked, self._count = code.population.field("tracked"), code.population.field("count")
        module.state.set_width(code.population.part("bounds").part("nodes"), len(columns))
        array = module.structs(agent_types.Column, len(columns))
        for index, column in enumerate(columns):
            put(array[index], **column._asdict())
            model.at_setup[ceilings.word(index)] = self._static[column.feature].magnitude
        put(struct, count=len(formulas), columns=array, work=module.workspace.floats(2 * len(formulas) + len(columns)))
        put(struct, totals=self._totals, ceilings=ceilings)
        put(struct, moving=not code.motion.is_steady(formulas), follows=type_plan.features_follow)
        put(struct, always_tracked=type_plan.always_tracked, each_segment=type_plan.each_segment)
        if formulas or type_plan.always_tracked:
            self._define_enclosure(code, formulas)

    @staticmethod
    def _define_enclosure(code: TypeCode, formulas: list[Expr]) -> None:
        type_plan = code.plan
        with code.module.define(code.struct.features, "enclose") as f:
            ranges = list(map(without_nan, enclosed(code, formulas)))
            stores: dict[Expr, Expr] = {}
            crossing = []
            for index, (feature, formula, x) in enumerate(zip(type_plan.features, formulas, ranges, strict=True)):
                low, high = Pointer("ranges")[2 * index], Pointer("ranges")[2 * index + 1]
                stores |= {low: least(low, x.lo), high: greatest(high, x.hi)}
                if feature in type_plan.signed and not code.motion.is_steady([formula]):
                    crossing.append((x.lo < 0) & (code.reader.at()(formula) >= 0))
            unbounded = fold("or", [x.hi >= INF for x in ranges], 0)
            amiss = f.remember(where(unbounded, UNBOUNDED, where(fold("or", crossing, 0), SIGN_IN_DOUBT, ZERO)))
            f.store(stores)
            f.finish(amiss)

    def index(self, feature: int, combine: Combine) -> int:
        return self._columns.index(Column(feature, combine))

    def root(self, column: int) -> Expr:
        return self._totals.word(column)

    def summed(self, feature: int) -> Expr:
        untracked = self._count * self._static[feature].magnitude
        return where(self._tracked, self.root(self.index(feature, Combine.SUM)), untracked)

    def range(self, feature: int) -> Range:
        return self.once_tracked(feature, [self.root(self.index(feature, x)) for x in (Combine.MIN, Combine.MAX)])

    def once_tracked(self, feature: int, tracked: Sequence[Expr]) -> Range:
        """These two ends, and until the type is tracked those for all time."""
        return Range(*(where(self._tracked, a, b) for a, b in zip(tracked, self._static[feature][:2], strict=True)))
