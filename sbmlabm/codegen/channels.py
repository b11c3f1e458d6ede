"""Shared channels: the bound on each one's total rate, and the rate and bound of one tuple."""

from collections.abc import Callable, Mapping
from itertools import accumulate

from sbmlabm.codegen.features import Features, without_nan
from sbmlabm.codegen.function import T, U, word
from sbmlabm.codegen.image import put
from sbmlabm.codegen.kinds import rate_of
from sbmlabm.codegen.rates import prepared, require_rate
from sbmlabm.codegen.target import Target
from sbmlabm.expressions.intervals import NONNEGATIVE, Encloser, Range, Signs
from sbmlabm.expressions.tree import INF, ONE, ZERO, Expr, fold, where
from sbmlabm.native import structs
from sbmlabm.native.structs import NONE, SIGN_IN_DOUBT, Combine
from sbmlabm.plan.channels import Channel
from sbmlabm.plan.triggers import has_enough, ways_to_draw


class _Writer:
    def __init__(self, target: Target, channel: Channel, struct: structs.Channel, features: Mapping[str, Features]):
        self.target, self.image, self.channel, self.struct, self.rule = (
            target,
            target.image,
            channel,
            struct,
            channel.rule,
        )
        self.features = [features[member.type.name] for member in self.rule.inputs]
        self.reader = target.reader_of(self.rule)
        self.signs = target.plan.invariants.signs([member.type.name for member in self.rule.members])
        self.times_at = self.image.take(2 * len(channel.time_parts))

    def _nonnegative(self, x: Expr) -> bool:
        if x.op == "sym" and x.value in self.channel.agent_parts:
            index, feature = self.channel.agent_parts[x.value]
            type_plan = self.target.plan.type_plans[self.rule.inputs[index].type.name]
            return type_plan.signs.valid(type_plan.features[feature])
        return self.signs.given_range(x) is NONNEGATIVE

    def _time_ranges(self) -> list[Range]:
        over = self.reader.over(T, U, self.signs)
        return [without_nan(over(prepared(part, self.signs))) for part in self.channel.time_parts.values()]

    def _enclosed(self, agent_part: Callable[[int, int], Range], times: list[Range]) -> tuple[Expr, Expr]:
        """The size of what is not drawn by agent, and whether the rate may be negative or not a number."""
        channel, now, signs = self.channel, self.reader.at(), Signs(self._nonnegative)
        ranges = {name: agent_part(*place) for name, place in channel.agent_parts.items()}
        ranges |= dict(zip(channel.time_parts, times, strict=True))
        enclose = Encloser(lambda x: (ranges.get(x.value) or Range(now(x), now(x))) if x.op == "sym" else None, signs)
        rest = enclose(prepared(channel.rest, signs))
        size = rest.hi if signs(channel.rest) else rest.magnitude
        if channel.check is None:
            return size, ZERO
        whole = enclose(prepared(channel.check, signs))
        return size, whole.doubt | ~(whole.lo >= 0)

    def _population_bound(self) -> tuple[Expr, Expr]:
        count = len(self.channel.time_parts)
        times = [Range(*(word("sim", self.times_at + 2 * i + end) for end in (0, 1))) for i in range(count)]
        return self._enclosed(lambda index, feature: self.features[index].range(feature), times)

    def weight(self) -> Expr:
        channel, now = self.channel, self.reader.at()
        listed = self.image.field(self.struct, "listed_total")
        if channel.always_listed:
            return listed
        unit, doubt = self._population_bound()
        sums = {index: self.features[index].summed(feature) for index, feature in channel.factors.items()}
        if channel.pair:
            column, first, second = channel.pair
            sums |= {first: self.features[first].root(column), second: ONE}
        bound = fold("gated", [unit * now(ways_to_draw(self.rule, list(channel.factors))), *sums.values()], 1)
        bound = where(now(has_enough(self.rule)), where(doubt, INF, bound), 0)
        return where(self.image.field(self.struct, "listed"), listed, bound)

    def _define_limit(self) -> None:
        def surveyed(index: int, feature: int) -> Range:
            return Range(word(str(index), 2 * feature), word(str(index), 2 * feature + 1))

        with self.image.define(self.struct, "limit") as f:
            unit, doubt = self._enclosed(surveyed, self._time_ranges())
            f.write("out", 0, [doubt * SIGN_IN_DOUBT])
            f.finish(fold("gated", [unit, *(surveyed(*place).magnitude for place in self.channel.factors.items())], 1))

    def _define_rate(self, field: str, rate: Expr | None, what: str) -> None:
        if rate is not None:
            with self.image.define(self.struct, field) as f:
                value = self.reader.at()(prepared(rate, self.signs))
                require_rate(f, value, what)
                f.finish(value)

    def define(self) -> None:
        channel, struct, image, rule = self.channel, self.struct, self.image, self.rule
        pair = channel.pair or (NONE, NONE, NONE)
        put(struct, rule=self.target.rules[rule.index], pair=pair[0], first=pair[1], second=pair[2])
        put(
            struct,
            **{name: getattr(channel, name) for name in _COPIED},
            timed=bool(channel.time_parts) and not channel.always_listed,
        )
        columns = {
            index: self.features[index].index(feature, Combine.SUM) for index, feature in channel.factors.items()
        }
        featured = {*channel.factors, *(index for index, _ in channel.agent_parts.values())}
        put(struct, columns=image.array([columns.get(member.index, NONE) for member in rule.inputs], int))
        put(struct, featured=image.array([member.index in featured for member in rule.inputs], int))
        layouts = [self.target.layouts[member.type.name] for member in rule.inputs]
        room = [max(channel.samples * layout.cursor_width, 2 * len(layout.type_plan.features)) for layout in layouts]
        put(struct.listing, width=3 + len(rule.inputs))
        put(struct.survey, width=max([1, *room]))
        self._define_rate("rate", channel.rate, rate_of(rule))
        if channel.declared:
            self._define_rate("limit", rule.bound, f"{rule.where('sampler', 'bound')}: the bound")
            return
        self._define_limit()
        if not channel.certain:
            with image.define(struct, "unit") as f:
                f.finish(self._population_bound()[0])
        if channel.time_parts:
            with image.define(struct, "renew") as f:
                f.write("sim", self.times_at, [end for x in self._time_ranges() for end in x[:2]])


_COPIED = ("certain", "always_listed", "declared", "bound", "samples", "lookahead", "reads_counts")


def define_channels(target: Target, features: Mapping[str, Features]) -> None:
    writers = [_Writer(target, *pair, features) for pair in zip(target.plan.channels, target.channels, strict=True)]
    for writer in writers:
        writer.define()
    if writers:
        with target.image.define(target.image.sim, "weigh") as f:
            sums = list(accumulate(writer.weight() for writer in writers))
            f.compute(*sums)
            f.write("out", 0, sums)
            f.finish(sums[-1])
