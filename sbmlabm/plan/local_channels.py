"""Channels that are bounded site by site: a rate as `global part * part at the site * each agent's own factor`."""

from collections.abc import Sequence

from sbmlabm.expressions.factors import Factor, factors, multiply
from sbmlabm.expressions.intervals import Signs
from sbmlabm.expressions.tree import ONE, ZERO, Expr, substitute, sym, walk
from sbmlabm.native.agent_types import Combine
from sbmlabm.plan.channels import Bond, Builder, Channel, enclosed_channels, is_own, opens, split_terms
from sbmlabm.plan.geography import Total
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.symbols import (
    AROUND,
    DISTANCE,
    DISTANCE_NOTE,
    SITE,
    is_parameter,
    members_in,
    of_member,
    reads_around,
)
from sbmlabm.plan.type_plans import Column, TypePlan

EDGE_WEIGHT = f"{AROUND}weight"


def _is_at_site(x: Expr) -> bool:
    return bool(members_in(x)) or reads_around(x)


def _is_separable(term: Expr) -> bool:
    """Whether what concerns all sites, such as a count or the time, is in factors of its own."""
    bases = [base for base, _ in factors(term, opens) if _is_at_site(base)]
    loose = [x.value for x in walk(*bases, leaf=is_own) if x.op == "sym" and not is_own(x)]
    return all(is_parameter(name) or name.startswith(AROUND) for name in loose)


def can_bound_by_site(rule: Interaction, rate: Expr) -> bool:
    if rule.spec.sampler.bound != "auto" or rule.spec.sampler.method == "first_interaction":
        return False
    return all(map(_is_separable, split_terms(rate)))


def _set_apart(builder: Builder, parts: list[Factor]) -> Expr:
    channel = builder.channel
    channel.site_part = builder.with_stand_ins(multiply(part for part in parts if _is_at_site(part.base)))
    channel.global_part = builder.with_stand_ins(multiply(part for part in parts if not _is_at_site(part.base)))
    return channel.global_part * channel.site_part


class _SiteBuilder(Builder):
    @staticmethod
    def terms_of(rate: Expr, signs: Signs) -> list[Expr]:
        """A difference such as `1 - count(Cell, near=m) / 6` stays whole, or its bound would not vanish with it."""
        split = split_terms(rate)
        return [rate] if reads_around(rate) and _is_separable(rate) and not all(map(signs.valid, split)) else split

    def add_column(self, index: int, column: Column) -> None:
        type_plan = self.inputs[index]
        if column not in type_plan.site_columns:
            type_plan.site_columns.append(column)

    def rest_of(self, parts: list[Factor]) -> Expr:
        channel, geography = self.channel, self.channel.rule.scope.geography
        assert geography
        for member in channel.rule.inputs[1:] if channel.rule.spec.where == "near" else ():
            edge = Factor(geography.weight(of_member(0, SITE), of_member(member.index, SITE)), False)
            if edge in parts:
                parts.remove(edge)
                channel.by_edge.append(member.index)
        return _set_apart(self, parts) * sym(EDGE_WEIGHT) ** len(channel.by_edge)

    def pair_up(self) -> None:
        """An agent that is drawn twice is rejected."""


class _PairBuilder(Builder):
    """In continuous space. Each pair has its own bound, so a sum is split only to take the global parts out."""

    @staticmethod
    def terms_of(rate: Expr, signs: Signs) -> list[Expr]:
        return [rate] if _is_separable(rate) else split_terms(rate)

    def add_column(self, index: int, column: Column) -> None:
        self.inputs[index].always_tracked = True
        for combine in (Combine.MIN, Combine.MAX):
            self.inputs[index].column(Column(column.feature, combine))

    def rest_of(self, parts: list[Factor]) -> Expr:
        return _set_apart(self, parts)

    def pair_up(self) -> None:
        """An agent is never listed with itself."""


def pair_channels(rule: Interaction, rate: Expr, inputs: Sequence[TypePlan], signs: Signs) -> list[Channel]:
    channels = enclosed_channels(rule, rate, inputs, signs, _PairBuilder)
    for channel in channels:
        channel.rate = None if channel.rate is None else substitute(channel.rate, {DISTANCE: sym(DISTANCE_NOTE)})
    return channels


def _bond_of(channel: Channel) -> Bond | None:
    """There is one if the rate reads only exclusive agents, and at most counts those around."""
    rule, geography = channel.rule, channel.rule.scope.geography
    assert geography
    totals = {name: geography.total_in(x) for name, x in rule.around.items()}
    types = {member.type.name for member in rule.inputs} | {total.type for total in totals.values() if total.type}
    if len(rule.inputs) > 2 or not types <= {*geography.exclusive} or any(x.term is not ONE for x in totals.values()):
        return None
    if len(rule.inputs) == 2:
        return Bond(Total(rule.inputs[1].type.name, ONE, is_near=True), None, channel.site_part)
    parts, near = factors(channel.site_part), [name for name, total in totals.items() if total.is_near]
    for name in near:
        if Factor(sym(name), False) in parts:
            parts.remove(Factor(sym(name), False))
            return Bond(totals[name], name, multiply(parts))
    for name in near:
        if any(substitute(base, {name: ZERO}) is ZERO for base, divides in parts if not divides):
            return Bond(totals[name], name, channel.site_part / sym(name))
    return Bond(None, None, channel.site_part)


def local_channels(rule: Interaction, rate: Expr, inputs: Sequence[TypePlan], signs: Signs) -> list[Channel]:
    channels = enclosed_channels(rule, rate, inputs, signs, _SiteBuilder)
    for channel in channels:
        channel.rate = None if channel.rate is None else substitute(channel.rate, rule.around)
        channel.reads_counts |= bool(rule.around)
        channel.bond = _bond_of(channel)
    return channels
