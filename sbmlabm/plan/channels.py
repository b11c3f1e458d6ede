"""Shared channels: a rate as a sum of terms `rest * f1(agent 1) * f2(agent 2) * ...`, and how each is bounded."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sbmlabm.errors import ModelError
from sbmlabm.expressions.factors import Factor, factors, largest_parts, multiply, terms
from sbmlabm.expressions.intervals import Signs
from sbmlabm.expressions.tree import ONE, Expr, product, replace_parts, substitute, sym, total, where
from sbmlabm.native.agent_types import Combine
from sbmlabm.native.memory import NONE
from sbmlabm.native.program import Bound, Sampler
from sbmlabm.plan.geography import Total
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.symbols import (
    NOW,
    aggregates_in,
    as_own,
    counts_in,
    member_and_variable,
    members_in,
    reads_around,
    reads_population,
)
from sbmlabm.plan.type_plans import Column, TypePlan

_MOST_TERMS = 8
_SAMPLES = 16
_NAMED = {"auto": Bound.NOW, "decreasing": Bound.NOW, "increasing": Bound.LAST, "sampled": Bound.SAMPLED}


class Bond(NamedTuple):
    """A channel's bound as the same for each neighbour of some kind that its first input has."""

    neighbours: Total | None  # None if it needs none, so that the bound is for each agent
    number: str | None  # the name for how many there are, if the input acts alone
    part: Expr  # of the rate at the site, for each


@dataclass
class Channel:
    """`rest` and `check` are in counts, parameters and stand-ins for the parts that are enclosed separately."""

    rule: Interaction
    rate: Expr | None  # None for a Python function
    bound: Bound = Bound.ENCLOSED
    samples: int = 0
    lookahead: float = math.inf
    always_listed: bool = False
    reads_counts: bool = False
    rest: Expr = ONE
    check: Expr | None = None  # the whole rate, unless it is proved never to be negative
    factors: dict[int, int] = field(default_factory=dict)  # input: feature
    agent_parts: dict[str, tuple[int, int]] = field(default_factory=dict)  # stand-in: (input, feature)
    time_parts: dict[str, Expr] = field(default_factory=dict)
    pair: tuple[int, int, int] | None = None  # (column, first input, second input)
    # If it is bounded site by site, `rest` is the product of these two and of the weights of the edges to these inputs.
    global_part: Expr = ONE
    site_part: Expr = ONE
    by_edge: list[int] = field(default_factory=list)
    bond: Bond | None = None

    @property
    def declared(self) -> bool:
        return self.bound is not Bound.ENCLOSED

    @property
    def featured(self) -> set[int]:
        """The inputs of which its bound reads a feature."""
        return {*self.factors, *(index for index, _ in self.agent_parts.values())}

    @property
    def reads_totals(self) -> bool:
        formulas = [*self.rule.trigger_formulas(), *self.rule.read_by_functions()] if self.declared else []
        listed = [self.rate] if self.rate is not None and self.always_listed else []
        return any(map(aggregates_in, [*self.time_parts.values(), *formulas, *listed]))

    @property
    def sampler(self) -> Sampler:
        """The one that it starts with."""
        if self.always_listed or self.rate is None:
            return Sampler.LISTING
        if self.rule.is_local and self.rule.scope.continuum:
            return Sampler.PAIRS
        if self.rule.is_local:
            return Sampler.BONDS if self.bond else Sampler.LOCAL
        return Sampler.PRODUCT if self.time_parts or members_in(self.rate) else Sampler.UNIFORM


def is_own(x: Expr) -> bool:
    return len(members_in(x)) == 1 and not (reads_population(x) or reads_around(x))


def _varies(x: Expr) -> bool:
    """Between firings. Aggregates are bounded over a window, as functions of time are."""
    return NOW in x.symbols or bool(aggregates_in(x))


def _is_timed(x: Expr) -> bool:
    return _varies(x) and not (members_in(x) or counts_in(x) or reads_around(x))


def opens(x: Expr) -> bool:
    """A factor in time alone is taken out of an agent's, so that one window serves it instead of one for each agent."""
    if is_own(x):
        return x.op == "mul" and any(_is_timed(arg) or (arg.op == "mul" and opens(arg)) for arg in x.args)
    return bool(members_in(x) or reads_around(x) or (counts_in(x) and _varies(x)))


def _factors_wholly(term: Expr) -> bool:
    return all(is_own(base) or not members_in(base) for base, _ in factors(term, opens))


def split_terms(rate: Expr) -> list[Expr]:
    split = terms(rate, opens, _MOST_TERMS)
    return split if all(map(_factors_wholly, split)) else [rate]


class Builder:
    def __init__(self, channel: Channel, inputs: Sequence[TypePlan], signs: Signs) -> None:
        self.channel, self.inputs, self.signs = channel, inputs, signs

    @staticmethod
    def terms_of(rate: Expr, signs: Signs) -> list[Expr]:
        return split_terms(rate)

    def add_column(self, index: int, column: Column) -> None:
        self.inputs[index].column(column)

    def rest_of(self, parts: list[Factor]) -> Expr:
        return self.with_stand_ins(multiply(parts))

    def stand_in(self, part: Expr) -> Expr:
        if _is_timed(part):
            name = f"@part:{len(self.channel.time_parts)}"
            self.channel.time_parts[name] = part
            return sym(name)
        (index,) = members_in(part)
        feature = self.inputs[index].feature(as_own(part))
        self.channel.agent_parts[f"@part:{index}:{feature}"] = index, feature
        for combine in (Combine.MIN, Combine.MAX):
            self.add_column(index, Column(feature, combine))
        return sym(f"@part:{index}:{feature}")

    def with_stand_ins(self, x: Expr) -> Expr:
        parts = largest_parts([x], lambda part: is_own(part) or _is_timed(part))
        return replace_parts(x, {part: self.stand_in(part) for part in parts})

    def build(self, term: Expr, whole: Expr) -> None:
        channel = self.channel
        groups: dict[int, list[Factor]] = {}
        for part in factors(term, opens):
            groups.setdefault(min(members_in(part.base)) if is_own(part.base) else NONE, []).append(part)
        channel.rest = self.rest_of(groups.pop(NONE, []))
        own = {index: multiply(parts) for index, parts in sorted(groups.items())}
        for index, factor in own.items():
            channel.factors[index] = self.inputs[index].feature(as_own(factor))
            self.add_column(index, Column(channel.factors[index], Combine.SUM))
        if not self.signs.valid(whole):
            regrouped = channel.rest * product(map(self.stand_in, own.values()))
            channel.check = regrouped if term is whole else self.with_stand_ins(whole)
            for index, factor in own.items():
                self.inputs[index].signed.add(as_own(factor))
        self.pair_up()

    def pair_up(self) -> None:
        """Two weighted inputs of one type are drawn as a pair, or one dominant agent would be drawn twice for ever."""
        weighted = self.channel.factors
        pairs = [(i, j) for i in weighted for j in weighted if i < j and self.inputs[i] is self.inputs[j]]
        if pairs:
            type_plan = self.inputs[pairs[0][0]]
            left, right = (type_plan.column(Column(weighted[index], Combine.SUM)) for index in pairs[0])
            self.channel.pair = (type_plan.column(Column(0, Combine.PAIRS, left, right)), *pairs[0])
            type_plan.always_tracked = True


def enclosed_channels(
    rule: Interaction, rate: Expr, inputs: Sequence[TypePlan], signs: Signs, builder: type[Builder] = Builder
) -> list[Channel]:
    listed = rule.spec.sampler.method == "first_interaction" or bool(rule.spec.where and not rule.is_local)
    split = [rate] if listed else builder.terms_of(rate, signs)
    channels = []
    for term in split:
        independent = len(split) == 1 or all(map(signs.valid, split))
        # Terms of unknown sign share the whole rate out in proportion to their sizes.
        sizes = total(map(abs, split))
        own_rate = term if independent else where(sizes, rate * (abs(term) / sizes), 0)
        own_rate = substitute(own_rate, rule.ranged)
        channels.append(Channel(rule, own_rate, always_listed=listed, reads_counts=bool(counts_in(rate))))
        builder(channels[-1], inputs, signs).build(term, term if independent else rate)
    return channels


def declared_channel(rule: Interaction, inputs: Sequence[TypePlan]) -> Channel:
    """For a bound that the user declares, and for a Python rate, which without one has to hold still between jumps."""
    sampler = rule.spec.sampler
    bound = _NAMED.get(sampler.bound, Bound.STATED) if isinstance(sampler.bound, str) else Bound.STATED
    # A formula is cheap enough to be tried all along the window, where its declared bound may be wrong.
    samples = _SAMPLES if rule.rate is not None or bound is Bound.SAMPLED else int(bound is Bound.LAST)
    reads_counts = "count" in rule.asked_for or rule.weight_power != 0 or any(map(counts_in, rule.trigger_formulas()))
    reads_counts |= any(map(counts_in, rule.read_by_functions()))
    for type_plan in inputs:
        type_plan.read_ahead = True
        if type_plan.motion.jumps or type_plan.motion.events or type_plan.motion.switches:
            type_plan.each_segment = type_plan.always_tracked = True
    lookahead = math.inf if sampler.bound == "auto" else sampler.lookahead or math.nan
    return Channel(rule, rule.rate, bound, samples, lookahead, always_listed=True, reads_counts=reads_counts)


def refuse_moving_rate(rule: Interaction, rate: Expr, inputs: Sequence[TypePlan]) -> None:
    for name in sorted(rate.symbols, key=lambda name: name == NOW):
        index, variable = member_and_variable(name)
        if name == NOW or (index is not None and variable in inputs[index].motion.moving):
            what = "time or an age" if index is None else f"{rule.members[index].name}.{variable}"
            with rule.blame("sampler"):
                raise ModelError(
                    f"The method `gillespie` needs a rate that is constant between jumps, and this one reads {what}, "
                    "which changes continuously. Leave `sampler` out."
                )
