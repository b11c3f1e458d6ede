"""A note on newborns that come too late for an event of their model."""

from collections.abc import Iterator

from sbmlabm.expressions.tree import Expr, num, substitute
from sbmlabm.plan.explain.probing import at_start
from sbmlabm.plan.explain.wording import listed
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.kernels import Member
from sbmlabm.plan.model import Plan
from sbmlabm.plan.symbols import NOW, members_in
from sbmlabm.sbml.equations import Event

_LONG_AFTER = 1e15


def _in_time_alone(member: Member, event: Event) -> Expr | None:
    """The trigger, if the clock decides it, and at the same time whenever the agent is born."""
    agent_type, trigger = member.type, event.trigger
    read = trigger.symbols - {NOW}
    if NOW not in trigger.symbols or not read.issubset(agent_type.constants):
        return None
    values = {name: agent_type.base[name] for name in read}
    return None if any(NOW in value.symbols for value in values.values()) else substitute(trigger, values)


def _misses(plan: Plan, rule: Interaction, member: Member, event: Event) -> bool:
    trigger, state = _in_time_alone(member, event), member.state or {}
    if trigger is None:
        return False
    if event.updates and all(name in member.assigned or members_in(state[name]) for name in event.updates):
        return False
    if at_start(plan, substitute(trigger, {NOW: num(_LONG_AFTER)}), {}) != 1:
        return True
    if not event.initial_value:  # it fires at birth
        return False
    last_birth = max(rule.spec.at, default=None) if isinstance(rule.spec.at, list) else plan.spec.run.until
    return last_birth is None or at_start(plan, substitute(trigger, {NOW: num(last_birth)}), {}) != 0


def missed_events(plan: Plan, rule: Interaction) -> Iterator[str]:
    if rule.function:
        return
    for member in rule.members:
        events = member.type.equations.events if member.born and not member.inherits else {}
        if missed := [name for name, event in events.items() if _misses(plan, rule, member, event)]:
            yield (
                f"The interaction {rule.name} makes a fresh {member.type.name}, which misses the event "
                f"{listed(missed)} if it is born after the event's time. For a value that holds from some time on, "
                "write a rule such as `drug := piecewise(1, time > 5, 0)`, or give the event `t0=false`."
            )
