"""The bound of a channel at one site, from the ranges of what sites keep."""

from collections.abc import Sequence
from typing import NamedTuple

from sbmlabm.codegen.context import ModelCode
from sbmlabm.codegen.module import put
from sbmlabm.codegen.rates import Enclose
from sbmlabm.codegen.space import SpaceCode
from sbmlabm.codegen.words import Place, Pointer
from sbmlabm.expressions.intervals import Range
from sbmlabm.expressions.tree import Expr, fold, where
from sbmlabm.native.agent_types import Combine
from sbmlabm.native.memory import NONE
from sbmlabm.native.space import CHANNEL_BITS, NEXT_SITES, Bin, Local, LocalState, Quantity, Reading
from sbmlabm.plan.channels import Channel
from sbmlabm.plan.type_plans import Column


class _Read(NamedTuple):
    quantity: Quantity
    is_near: bool
    weighted: bool = False


class LocalWriter:
    def __init__(self, model: ModelCode, space: SpaceCode, channel: Channel) -> None:
        self._model, self._module, self._space, self._channel = model, model.module, space, channel
        self._inputs, self._reads = channel.rule.inputs, list[_Read]()
        self.state: Place = self._module.state.struct(LocalState)

    def _is_near(self, index: int) -> bool:
        return index > 0 and self._channel.rule.spec.where == "near"

    def _range(self, read: _Read) -> Range:
        if read not in self._reads:
            self._reads.append(read)
        place = 2 * self._reads.index(read)
        return Range(Pointer("ranges")[place], Pointer("ranges")[place + 1])

    def _count(self, index: int) -> _Read:
        return _Read(self._space.counts[self._inputs[index].type.name], self._is_near(index))

    def _column(self, index: int, feature: int, combine: Combine) -> _Read:
        return _Read(self._space.column(self._inputs[index].type.name, Column(feature, combine)), self._is_near(index))

    def _drawn_by(self, index: int) -> _Read:
        feature = self._channel.factors.get(index)
        read = self._count(index) if feature is None else self._column(index, feature, Combine.SUM)
        return read._replace(weighted=index in self._channel.by_edge)

    def _stand_ins(self) -> dict[str, Range]:
        geography = self._model.plan.scope.geography
        assert geography
        totals = {name: geography.total_in(x) for name, x in self._channel.rule.around.items()}
        ranges = {name: self._range(_Read(self._space.quantity_of(x), x.is_near)) for name, x in totals.items()}
        for name, (index, feature) in self._channel.agent_parts.items():
            least, most = (self._range(self._column(index, feature, combine)) for combine in (Combine.MIN, Combine.MAX))
            ranges[name] = Range(least.lo, most.hi)
        return ranges

    def _has_enough(self) -> Expr:
        """A sum of bounds is 0 where there is no agent, but a range is not, and one agent cannot be two inputs."""
        wanted = [self._count(index) for index in range(len(self._inputs))]
        ranged = [self._count(index) for index, _ in self._channel.agent_parts.values() if index]
        needed = [read for read in wanted if read in ranged or wanted.count(read) > 1]
        return fold("and", [self._range(read).hi >= wanted.count(read) for read in needed], 1)

    def define(self, struct: Local, enclose: Enclose) -> None:
        module, drawn_by = self._module, [self._drawn_by(index) for index in range(len(self._inputs))]
        size, doubt = enclose(self._stand_ins())
        enough = self._has_enough()
        bound = where(enough, fold("gated", [size, *(self._range(read).hi for read in drawn_by)], 1), 0)
        with module.define(struct, "weigh") as f:
            f.write(Pointer("remarks"), 0, [enough & doubt])
            f.finish(bound)
        bit = 1 << ([*map(id, self._model.plan.channels)].index(id(self._channel)) % CHANNEL_BITS)
        self._count(0).quantity.weighs_here |= bit
        for read in self._reads:
            lo, hi, _ = (x.symbols <= bound.symbols | doubt.symbols for x in self._range(read))
            read.quantity.weighs_here |= bit * (not read.is_near)
            read.quantity.weighs_near_if_lower |= bit * (read.is_near and lo)
            read.quantity.weighs_near_if_higher |= bit * (read.is_near and hi)
        put(struct, state=self.state, bit=bit, ranges=module.workspace.floats(2 * len(self._reads)))
        put(struct, next_sites=module.workspace.floats(NEXT_SITES))
        for index, feature in self._channel.factors.items():
            self._space.extremes(self._inputs[index].type.name, feature)  # a crowd is drawn from with their help
        put(struct, readings=self._readings(self._reads), reading_count=len(self._reads))
        put(
            struct,
            drawn_by=self._readings(drawn_by),
            columns=module.array(list(map(self._drawing_column, range(len(drawn_by)))), int),
        )
        module.state.set_width(self.state.part("bins"), Bin.words())
        module.state.set_width(self.state.part("entries"), 1)
        if self._channel.check is not None:
            put(struct, counts=self._readings([self._count(index) for index in range(len(self._inputs))]))

    def _drawing_column(self, index: int) -> int:
        columns = self._model.plan.type_plans[self._inputs[index].type.name].site_columns
        return (
            columns.index(Column(self._channel.factors[index], Combine.SUM)) if index in self._channel.factors else NONE
        )

    def _readings(self, reads: list[_Read]) -> Sequence[Reading]:
        structs = self._module.structs(Reading, len(reads))
        for struct, read in zip(structs, reads, strict=True):
            self._space.put_reading(struct, *read)
        return structs
