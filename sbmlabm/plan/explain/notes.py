"""Notes on rates, jumps and types that are probably not as they were meant."""

import math
from collections.abc import Iterator
from itertools import combinations

from sbmlabm.expressions.factors import factors
from sbmlabm.expressions.tree import ONE, ZERO, Expr, substitute
from sbmlabm.plan.explain.interactions import unfactored_inputs
from sbmlabm.plan.explain.newborns import events_before_the_start, missed_events
from sbmlabm.plan.explain.probing import agree, at_start, first_states
from sbmlabm.plan.explain.wording import listed
from sbmlabm.plan.fates import Fate
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.kernels import Member
from sbmlabm.plan.model import Plan
from sbmlabm.plan.processes import Jump
from sbmlabm.plan.symbols import of_member
from sbmlabm.plan.type_plans import TypePlan
from sbmlabm.plan.types import AgentType


def _are_alike(rate: Expr, a: Member, b: Member) -> bool:
    if a.type is not b.type or (a.fate is Fate.REMOVED) != (b.fate is Fate.REMOVED):
        return False
    swap = {of_member(x.index, v).value: of_member(y.index, v) for x, y in ((a, b), (b, a)) for v in a.type.variables}
    return agree(rate, substitute(rate, swap))


def _counted_repeatedly(rule: Interaction) -> Iterator[str]:
    if rule.rate is None:
        return
    pairs = [(a, b) for a, b in combinations(rule.inputs, 2) if _are_alike(rule.rate, a, b)]
    if not pairs:
        return
    alike = [pairs[0][0], *(b for a, b in pairs if a is pairs[0][0])]
    times = math.factorial(len(alike))
    # Dividing by a number is folded into the rate, so the text has to tell.
    if not "".join(str(rule.spec.rate).split()).endswith(f"/{times}"):
        yield (
            f"The interaction {rule.name} treats {listed(member.name for member in alike)} alike, and fires for every "
            f"order of them, so each set of {len(alike)} {alike[0].type.name} meets at {times} times the rate. "
            f"If the rate is meant for a set, end it with `/ {times}`."
        )


def _is_single(plan: Plan, agent_type: AgentType) -> bool:
    counts = [entry.count for entry in plan.founders if entry.type is agent_type]
    return counts == [ONE] and not any(rule.growth(agent_type) > 0 for rule in plan.rules)


def _costly_pairs(plan: Plan, rule: Interaction) -> Iterator[str]:
    many = [member for member in rule.inputs if not _is_single(plan, member.type)]
    channels = [channel for channel in plan.channels if channel.rule is rule]
    growth = f"The cost of the interaction {rule.name} grows as N^{len(many)} with the number of agents"
    if len(many) > 1 and any(channel.always_listed for channel in channels):
        yield (
            f"{growth}, since a Python rate or a `sampler` has every choice of {listed(m.name for m in many)} listed. "
            "A rate in text with no `sampler` avoids the list."
        )
    elif any(sum(member.index in unfactored_inputs(channel) for member in many) > 1 for channel in channels):
        yield (
            f"{growth}, however few of them are close enough to meet, since its rate is not a product of one factor "
            "for each agent. Try it with few agents first."
        )


def _may_run_backward(type_plan: TypePlan, jump: Jump) -> bool:
    differences = [base for base, _ in factors(jump.propensity) if base.op == "sub"]
    reversible = type_plan.type.equations.reactions[jump.reaction].reversible
    return reversible and any(x.args[1].symbols and not type_plan.signs(x) for x in differences)


def _net_rates(type_plan: TypePlan) -> Iterator[str]:
    jumps = type_plan.motion.jumps
    split = {jump.reaction for jump in jumps if jump.backward}
    if whole := [jump.reaction for jump in jumps if jump.reaction not in split and _may_run_backward(type_plan, jump)]:
        yield (
            f"In {type_plan.name}, the law of {listed(whole)} is a difference that cannot be split into a forward and "
            "a backward rate. It runs as one jump, and a negative value ends the run. If it is a net rate, write "
            "the two directions as two reactions."
        )


def _counts(plan: Plan, type_plan: TypePlan) -> Iterator[str]:
    agent_type, jumps = type_plan.type, type_plan.motion.jumps
    start = first_states(plan, agent_type)[0]
    for jump in jumps:
        used = [
            x for x, change in jump.changes.items() if x in agent_type.discrete and at_start(plan, change, start) < 0
        ]
        if lacking := [x for x in used if at_start(plan, substitute(jump.propensity, {x: ZERO}), start) > 0]:
            yield (
                f"In {agent_type.name}, {jump.label} uses up {listed(lacking)}, but its rate is "
                f"not 0 when there is none. "
                f"A negative count ends the run; multiply the law by `({lacking[0]} > 0)`."
            )


def _idle_mode(type_plan: TypePlan) -> Iterator[str]:
    agent_type = type_plan.type
    if agent_type.spec.mode != "deterministic" and not (agent_type.equations.reactions or agent_type.discrete):
        yield (
            f"{agent_type.name} has the mode `{agent_type.spec.mode}` but no reactions, so the mode "
            f"adds no randomness: rate rules "
            "stay deterministic. Write them as reactions, or add `noise`."
        )


def _unreachable(plan: Plan) -> Iterator[str]:
    present = {entry.type for entry in plan.founders if entry.count is not ZERO}
    waiting = list(plan.rules)
    while ready := [rule for rule in waiting if all(member.type in present for member in rule.inputs)]:
        present |= {member.type for rule in ready for member in rule.members}
        waiting = [rule for rule in waiting if rule not in ready]
    for agent_type in plan.types.values():
        if agent_type not in present:
            idle = listed(
                rule.name for rule in waiting if not rule.implied and any(m.type is agent_type for m in rule.inputs)
            )
            yield (
                f"There will never be an agent of type {agent_type.name}: `initial` has none, and no "
                f"interaction that can "
                f"fire makes one.{f' So {idle} can never fire.' if idle else ''}"
            )


def general_notes(plan: Plan) -> Iterator[str]:
    yield from _unreachable(plan)
    for type_plan in plan.type_plans.values():
        yield from _idle_mode(type_plan)
        yield from events_before_the_start(plan, type_plan.type)
        yield from _net_rates(type_plan)
        yield from _counts(plan, type_plan)
    for rule in plan.rules:
        yield from _counted_repeatedly(rule)
        yield from _costly_pairs(plan, rule)
        yield from missed_events(plan, rule) if rule.cause < len(plan.spec.interactions) else ()
