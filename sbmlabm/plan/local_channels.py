"""Channels that are bounded site by site: a rate as `global part * part at the site * each agent's own factor`."""

from collections.abc import Sequence

from sbmlabm.expressions.factors import Factor, factors, multiply
from sbmlabm.expressions.intervals import Signs
from sbmlabm.expressions.tree import Expr, substitute, sym, walk
from sbmlabm.plan.channels import Builder, Channel, enclosed_channels, is_own, opens, split_terms
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.symbols import AROUND, SITE, is_parameter, members_in, of_member, reads_around
from sbmlabm.plan.type_plans import Column, TypePlan

EDGE_WEIGHT = f"{AROUND}weight"


def _is_at_site(x: Expr) -> bool:
    return bool(members_in(x)) or reads_around(x)


def can_bound_by_site(rule: Interaction, rate: Expr) -> bool:
    """Whether what concerns all sites, such as a count or the time, is in factors of its own."""
    if rule.spec.sampler.bound != "auto" or rule.spec.sampler.method == "first_interaction":
        return False
    bases = [base for term in split_terms(rate) for base, _ in factors(term, opens) if _is_at_site(base)]
    loose = [x.value for x in walk(*bases, leaf=is_own) if x.op == "sym" and not is_own(x)]
    return all(is_parameter(name) or name.startswith(AROUND) for name in loose)


class _SiteBuilder(Builder):
    def add_column(self, index: int, column: Column) -> None:
        type_plan = self.inputs[index]
        type_plan.always_tracked = True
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
        channel.site_part = self.with_stand_ins(multiply(part for part in parts if _is_at_site(part.base)))
        channel.global_part = self.with_stand_ins(multiply(part for part in parts if not _is_at_site(part.base)))
        return channel.global_part * channel.site_part * sym(EDGE_WEIGHT) ** len(channel.by_edge)

    def pair_up(self) -> None:
        """An agent that is drawn twice is rejected."""


def local_channels(rule: Interaction, rate: Expr, inputs: Sequence[TypePlan], signs: Signs) -> list[Channel]:
    channels = enclosed_channels(rule, rate, inputs, signs, _SiteBuilder)
    for channel in channels:
        channel.rate = None if channel.rate is None else substitute(channel.rate, rule.around)
        channel.reads_counts |= bool(rule.around)
    return channels
