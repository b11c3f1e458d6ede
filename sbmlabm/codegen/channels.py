"""Shared channels: the bound on each one's total rate, and the rate and bound of one tuple."""

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate

import numpy as np

from sbmlabm.codegen.agent_types import rate_of
from sbmlabm.codegen.context import ModelCode
from sbmlabm.codegen.continuum import ContinuumCode
from sbmlabm.codegen.features import Features, without_nan
from sbmlabm.codegen.function import SteadyFunction
from sbmlabm.codegen.local_channels import LocalWriter
from sbmlabm.codegen.module import put
from sbmlabm.codegen.pair_channels import PairWriter
from sbmlabm.codegen.rates import prepared, require_rate
from sbmlabm.codegen.space import SpaceCode
from sbmlabm.codegen.words import END, Pointer, T
from sbmlabm.expressions.intervals import NONNEGATIVE, Encloser, Range, Signs, hull
from sbmlabm.expressions.tree import INF, ONE, ZERO, Expr, apply, fold, num, sym, where
from sbmlabm.native import program
from sbmlabm.native.agent_types import SIGN_IN_DOUBT, Combine
from sbmlabm.native.memory import NONE, Struct
from sbmlabm.native.program import Sampler
from sbmlabm.native.space import INVALID, SIGN_UNSETTLED
from sbmlabm.native.state import ChannelState
from sbmlabm.plan.channels import Bond, Channel
from sbmlabm.plan.local_channels import EDGE_WEIGHT
from sbmlabm.plan.symbols import DISTANCE, is_parameter
from sbmlabm.plan.triggers import has_enough, ways_to_draw
from sbmlabm.scheduler.samplers.listing import HANDLES

# Weighing sites costs a firing this many rejected bonds for each edge of a neighbour, up to what a hub's tree costs.
_REJECTIONS_PER_EDGE, _DEGREE_OF_A_TREE = 1.5, 64


class _Writer:
    def __init__(
        self,
        model: ModelCode,
        channel: Channel,
        struct: program.Channel,
        features: Mapping[str, Features],
        space: SpaceCode | None,
    ):
        self.model, self.module, self.channel, self.struct = model, model.module, channel, struct
        self.rule = channel.rule
        self.features = [features[member.type.name] for member in self.rule.inputs]
        self.reader = model.reader_of(self.rule)
        self.signs = model.plan.invariants.signs([member.type.name for member in self.rule.members])
        self.state = self.module.state.struct(ChannelState)
        self.times = self.module.state.floats(2 * len(channel.time_parts))  # their ranges over the window
        self.space, is_local = space, channel.sampler in (Sampler.LOCAL, Sampler.BONDS)
        self.local = LocalWriter(model, space, channel) if space and is_local else None
        self.pairs = PairWriter(model, channel, self.features) if channel.sampler is Sampler.PAIRS else None
        self.bond_weight = ZERO

    def _nonnegative(self, x: Expr) -> bool:
        if x.op == "sym" and x.value in self.channel.agent_parts:
            index, feature = self.channel.agent_parts[x.value]
            type_plan = self.model.plan.type_plans[self.rule.inputs[index].type.name]
            return type_plan.signs.valid(type_plan.features[feature])
        return x.value in (EDGE_WEIGHT, DISTANCE) or self.signs.given_range(x) is NONNEGATIVE

    def _time_ranges(self) -> list[Range]:
        over = self.reader.over(T, END, self.signs)
        return [without_nan(over(prepared(part, self.signs))) for part in self.channel.time_parts.values()]

    def _agent_ranges(self, agent_part: Callable[[int, int], Range]) -> dict[str, Range]:
        return {name: agent_part(*place) for name, place in self.channel.agent_parts.items()}

    def _window_ranges(self) -> list[Range]:
        return [Range(self.times.word(2 * i), self.times.word(2 * i + 1)) for i in range(len(self.channel.time_parts))]

    def _encloser(self, ranges: dict[str, Range], times: list[Range]) -> Callable[[Expr], Range]:
        now, signs = self.reader.at(), Signs(self._nonnegative)
        ranges = ranges | dict(zip(self.channel.time_parts, times, strict=True))
        if geography := self.model.plan.scope.geography:
            ranges[EDGE_WEIGHT] = Range(ZERO, num(geography.weight.most))
        enclose = Encloser(lambda x: (ranges.get(x.value) or Range(now(x), now(x))) if x.op == "sym" else None, signs)
        return lambda x: enclose(prepared(x, signs))

    def _enclosed(self, part: Expr, ranges: dict[str, Range], times: list[Range]) -> tuple[Expr, Expr]:
        """The size of a part that is not drawn by agent, and whether the rate may be negative or not a number."""
        enclose = self._encloser(ranges, times)
        size = enclose(part).hi if Signs(self._nonnegative)(part) else enclose(part).magnitude
        if self.channel.check is None:
            return size, ZERO
        whole = enclose(self.channel.check)
        return size, whole.doubt | ~(whole.lo >= 0)

    def _population_bound(self) -> tuple[Expr, Expr]:
        if self.local or self.pairs:
            return self._enclosed(self.channel.global_part, {}, self._window_ranges())[0], ZERO
        ranges = self._agent_ranges(lambda index, feature: self.features[index].range(feature))
        return self._enclosed(self.channel.rest, ranges, self._window_ranges())

    def weight(self) -> Expr:
        listed = self.state.part("listing").field("total")
        if self.channel.sampler is Sampler.LISTING:
            return listed
        unit, doubt = self._population_bound()
        if self.pairs:
            return apply("gated", unit, self.pairs.state.field("total"))
        bound = apply("gated", unit, self.local.state.field("total")) if self.local else self._product(unit, doubt)
        if self.channel.bond:
            bound = where(apply("eq", self.state.field("sampler"), Sampler.BONDS), self.bond_weight, bound)
        return where(apply("eq", self.state.field("sampler"), Sampler.LISTING), listed, bound)

    def _product(self, unit: Expr, doubt: Expr) -> Expr:
        channel, now = self.channel, self.reader.at()
        sums = {index: self.features[index].summed(feature) for index, feature in channel.factors.items()}
        if channel.pair:
            column, first, second = channel.pair
            sums |= {first: self.features[first].root(column), second: ONE}
        bound = fold("gated", [unit * now(ways_to_draw(self.rule, list(channel.factors))), *sums.values()], 1)
        return where(now(has_enough(self.rule)), where(doubt, INF, bound), 0)

    def _define_rate(self, struct: Struct, field: str, rate: Expr | None, what: str) -> None:
        if rate is not None:
            with self.module.define(struct, field) as f:
                value = self.reader.at()(prepared(rate, self.signs))
                require_rate(f, value, what)
                f.finish(value)

    def _define_product(self) -> None:
        channel, struct, module, inputs = self.channel, self.struct.product, self.module, self.rule.inputs
        pair, first, second = channel.pair or (NONE, NONE, NONE)
        drawn = {} if self.local or self.pairs else channel.factors
        columns = {i: self.features[i].index(feature, Combine.SUM) for i, feature in drawn.items()}
        put(struct, pair=pair, first=first, second=second)
        put(struct, columns=module.array([columns.get(member.index, NONE) for member in inputs], int))
        put(struct, featured=module.array([member.index in channel.featured for member in inputs], int))
        if channel.sampler is not Sampler.UNIFORM:
            with module.define(struct, "unit", writer=SteadyFunction) as f:
                f.finish(self._population_bound()[0])
        if channel.time_parts:
            with module.define(struct, "enclose_time") as f:
                f.write(self.times.pointer, self.times.offset, [end for x in self._time_ranges() for end in x[:2]])

    def _define_listing(self) -> None:
        def surveyed(index: int, feature: int) -> Range:
            return Range(Pointer("party", index)[2 * feature], Pointer("party", index)[2 * feature + 1])

        channel, struct, module, rule = self.channel, self.struct.listing, self.module, self.rule
        layouts = [self.model.types[member.type.name].layout for member in rule.inputs]
        room = [max(channel.samples * layout.cursor_width, 2 * len(layout.type_plan.features)) for layout in layouts]
        put(struct, bound=channel.bound, samples=channel.samples, lookahead=channel.lookahead)
        put(struct, reads_counts=channel.reads_counts, surveys=module.workspace.buffer(max([1, *room])))
        module.state.set_width(self.state.part("listing").part("tuples"), HANDLES + len(rule.inputs))
        if channel.declared:
            self._define_rate(struct, "stated", rule.bound, f"{rule.where('sampler', 'bound')}: the bound")
        if channel.declared or self.pairs:
            return
        with module.define(struct, "enclose") as f:
            around = {name: hull(x.value(x.args[0], self.model.focus.word(0))) for name, x in rule.around.items()}
            unit, doubt = self._enclosed(channel.rest, self._agent_ranges(surveyed) | around, self._time_ranges())
            f.write(Pointer("remarks"), 0, [doubt * SIGN_IN_DOUBT])
            f.finish(fold("gated", [unit, *(surveyed(*place).magnitude for place in channel.factors.items())], 1))

    def _define_bonds(self, space: SpaceCode, bond: Bond) -> None:
        channel, struct, geography = self.channel, self.struct.local.bonded, self.model.plan.scope.geography
        assert geography

        def extremes(index: int, feature: int) -> Range:
            return self.features[index].once_tracked(
                feature, space.extremes(self.rule.inputs[index].type.name, feature)
            )

        most, times = num(max(int(geography.degrees.max()), 1)), self._window_ranges()
        ranges = self._agent_ranges(extremes) | dict.fromkeys(self.rule.around, Range(ZERO, most))
        part = channel.global_part * bond.part * sym(EDGE_WEIGHT) ** len(channel.by_edge)
        size = self._enclosed(part, ranges | ({bond.number: Range(ONE, most)} if bond.number else {}), times)[0]
        bound = fold("gated", [size, *(extremes(*place).magnitude for place in channel.factors.items())], 1)
        name, degrees = self.rule.inputs[0].type.name, np.minimum(geography.degrees, _DEGREE_OF_A_TREE)
        intact = agents = self.model.types[name].population.field("count")
        if bond.neighbours:
            intact = space.put_bonds(struct, name, bond.neighbours).field("intact")
        put(struct, borne=int(_REJECTIONS_PER_EDGE * max(degrees @ degrees / max(degrees.sum(), 1), 2)))
        has_tuples = (agents if len(self.rule.inputs) == 1 else intact) > 0  # one with no bond may have the rate 0 / 0
        self.bond_weight = where(
            has_tuples & self._enclosed(part, ranges, times)[1], INF, apply("gated", intact, bound)
        )
        varies = channel.factors or channel.by_edge or channel.time_parts
        put(struct, is_exact=bond.part is ONE and channel.check is None and not varies)
        with self.module.define(struct, "bound") as f:
            f.finish(bound)

    def _define_doubt(self) -> None:
        part = self.channel.global_part
        if self.channel.check is not None and not all(map(is_parameter, part.symbols)):
            shared = self._encloser({}, self._window_ranges())(part)
            put(self.module.program.space, has_doubts=True)
            with self.module.define(self.struct.local, "doubt") as f:
                f.finish(where(shared.hi < 0, INVALID, where(shared.doubt | ~(shared.lo >= 0), SIGN_UNSETTLED, 0)))

    def _enclose_locally(self, ranges: dict[str, Range]) -> tuple[Expr, Expr]:
        return self._enclosed(self.channel.site_part, ranges, self._window_ranges())

    def define(self, index: int, continuum: ContinuumCode | None) -> None:
        put(self.struct, rule=self.model.rules[self.rule.index], state=self.state, sampler=self.channel.sampler)
        put(self.struct, reads_totals=self.channel.reads_totals)
        self._define_rate(self.struct, "rate", self.channel.rate, rate_of(self.rule))
        if continuum and self.pairs:
            continuum.define_pairs(self.pairs, self.struct.pairs, index, self._enclose_locally)
        self._define_listing()  # any channel but one of pairs may come to need it
        if self.channel.sampler is not Sampler.LISTING:
            self._define_product()
        if self.local:
            self.local.define(self.struct.local, self._enclose_locally)
            self._define_doubt()
        if self.space and self.channel.bond:
            self._define_bonds(self.space, self.channel.bond)


def define_channels(
    model: ModelCode, features: Mapping[str, Features], space: SpaceCode | None, continuum: ContinuumCode | None
) -> Sequence[program.Channel]:
    module, channels = model.module, model.plan.channels
    structs = module.structs(program.Channel, len(channels))
    put(module.program, channels=structs, channel_count=len(channels), weights=module.state.floats(len(channels)))
    writers = [_Writer(model, *pair, features, space) for pair in zip(channels, structs, strict=True)]
    for index, writer in enumerate(writers):
        writer.define(index, continuum)
    if writers:
        with module.define(module.program, "weigh", writer=SteadyFunction) as f:
            sums = list(accumulate(writer.weight() for writer in writers))
            f.compute(*sums)
            f.write(Pointer("sums"), 0, sums)
            f.finish(sums[-1])
    return structs
