"""Gives each interaction's trigger to the part of the scheduler that can find its firings most cheaply."""

from collections.abc import Collection, Mapping, Sequence

from sbmlabm.expressions.intervals import Signs
from sbmlabm.expressions.tree import ONE, Expr, fold, product, substitute, sym, truth, walk, where
from sbmlabm.plan.channels import Channel, declared_channel, enclosed_channels, refuse_moving_rate
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.inversion import invert
from sbmlabm.plan.local_channels import local_channels, pair_channels
from sbmlabm.plan.processes import firing_count
from sbmlabm.plan.symbols import (
    NOW,
    aggregates_in,
    as_own,
    count_of,
    counts_in,
    is_parameter,
    member_and_variable,
    members_in,
)
from sbmlabm.plan.type_plans import TypePlan, Watch


def seen_by(interaction: str) -> str:
    """The variable in which an agent remembers a `when` or `event` trigger."""
    return f"@seen:{interaction}"


def ways_to_draw(rule: Interaction, taken: Collection[int]) -> Expr:
    """In how many ways the other inputs can be filled, once these are."""
    ways, before = [], [rule.inputs[index].type for index in taken]
    for member in rule.inputs:
        if member.index not in taken:
            ways.append(count_of(member.type.name) - before.count(member.type))
            before.append(member.type)
    return product(ways)


def has_enough(rule: Interaction) -> Expr:
    agent_types = [member.type for member in rule.inputs]
    return fold(
        "and",
        [count_of(agent_type.name) >= agent_types.count(agent_type) for agent_type in dict.fromkeys(agent_types)],
        1,
    )


def without_undershoot(rate: Expr, inputs: Sequence[TypePlan]) -> Expr:
    snapped = {}
    for name in rate.symbols:
        index, variable = member_and_variable(name)
        if index is not None:
            snapped[name] = inputs[index].motion.without_undershoot(variable, sym(name))
    return substitute(rate, snapped)


def _heed_parts(rate: Expr, inputs: Sequence[TypePlan]) -> None:
    """Tells each input's motion of the largest parts of the rate that read it alone."""

    def readers(x: Expr) -> set[int | None]:
        return {member_and_variable(name)[0] for name in x.symbols if name != NOW and not is_parameter(name)}

    for x in walk(rate, leaf=lambda x: len(readers(x)) < 2):
        match list(readers(x)):
            case [int(index)]:
                inputs[index].motion.heed_rate(as_own(x), is_whole=x is rate and len(inputs) == 1)


def _make_private(rule: Interaction, rate: Expr, owner: TypePlan, changing_counts: Collection[str]) -> bool:
    index = min(members_in(rate), default=0)
    whole = as_own(rate) * ways_to_draw(rule, [index])
    if aggregates_in(whole) or not counts_in(whole).isdisjoint(changing_counts):
        return False
    rule.owner, enough = index, has_enough(rule) if len(rule.inputs) > 1 else ONE
    if inversion := invert(whole, enough, owner.motion, owner.signs):
        owner.inverted.append((rule, inversion))
    else:
        owner.thinned.append((rule, where(enough, whole, 0)))
    return True


def place_trigger(
    rule: Interaction, type_plans: Mapping[str, TypePlan], signs: Signs, changing_counts: Collection[str], apart: bool
) -> list[Channel]:
    """A trigger that reads one agent alone goes to that agent's type. Any other rate makes channels.

    Where agents live `apart`, each also has its own clock for a rate that is the same for all.
    """
    inputs = [type_plans[member.type.name] for member in rule.inputs]
    if rule.spec.rate is None:
        if rule.owner is not None and rule.spec.at is None and not rule.is_population_condition:
            value = sym(firing_count(rule.event or "")) if rule.when is None else truth(as_own(rule.when))
            inputs[rule.owner].watches.append(Watch(rule, value, seen_by(rule.name)))
            inputs[rule.owner].motion.heed_thresholds([value])
        elif rule.owner is not None:
            inputs[rule.owner].scheduled = True
        return []
    if rule.rate is None:
        return [declared_channel(rule, inputs)]
    rate = rule.rate = without_undershoot(rule.rate, inputs)
    if rule.spec.sampler.bound != "auto":
        return [declared_channel(rule, inputs)]
    _heed_parts(rate, inputs)
    if rule.spec.sampler.method == "gillespie":
        refuse_moving_rate(rule, rate, inputs)
    if rule.is_local:
        return (pair_channels if rule.scope.continuum else local_channels)(rule, rate, inputs, signs)
    read = members_in(rate)
    is_private = (len(read) == 1 or apart) and not (rule.spec.where or rule.ranged)
    if is_private and _make_private(rule, rate, inputs[min(read, default=0)], changing_counts):
        return []
    return enclosed_channels(rule, rate, inputs, signs)
