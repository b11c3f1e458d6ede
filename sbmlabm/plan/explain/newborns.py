"""Notes on agents that come too late for an event of their model."""

from collections.abc import Iterator

from sbmlabm.expressions.tree import Expr, num, substitute
from sbmlabm.plan.explain.probing import at_start, first_states
from sbmlabm.plan.explain.wording import listed
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.kernels import Member
from sbmlabm.plan.model import Plan
from sbmlabm.plan.survivors import Survivors
from sbmlabm.plan.symbols import NOW, members_in
from sbmlabm.plan.types import AgentType
from sbmlabm.sbml.equations import Event

_LONG_AFTER = 1e15


def _in_time_alone(agent_type: AgentType, event: Event) -> Expr | None:
    """The trigger, if the clock decides it, and at the same time whenever the agent is born."""
    trigger = event.trigger
    read = trigger.symbols - {NOW}
    if NOW not in trigger.symbols or not read.issubset(agent_type.constants):
        return None
    values = {name: agent_type.base[name] for name in read}
    return None if any(NOW in value.symbols for value in values.values()) else substitute(trigger, values)


def _misses(plan: Plan, rule: Interaction, member: Member, event: Event) -> bool:
    trigger, state = _in_time_alone(member.type, event), member.state or {}
    if trigger is None:
        return False
    if event.updates and all(name in member.assigned or members_in(state[name]) for name in event.updates):
        return False
    if at_start(plan, substitute(trigger, {NOW: num(_LONG_AFTER)}), {}) != 1:
        return True
    if not event.initial_value:  # it fires at birth
        return False
    at = None if rule.spec.parameters_in_times else rule.spec.at
    last_birth = max(map(float, at), default=None) if isinstance(at, list) else plan.spec.run.until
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


def events_before_the_start(plan: Plan, agent_type: AgentType) -> Iterator[str]:
    def is_past(trigger: Expr) -> bool:
        """It reads only the clock and what stands still until it fires, and is true now and for ever."""
        is_timed = NOW in trigger.symbols and trigger.symbols.isdisjoint(plan.type_plans[agent_type.name].motion.drift)
        later = substitute(trigger, {NOW: num(_LONG_AFTER)})
        return is_timed and all(at_start(plan, x, state) == 1 for x in (trigger, later) for state in states)

    if any(isinstance(entry, Survivors) for entry in plan.founders):
        return
    states, events = first_states(plan, agent_type), agent_type.equations.events
    if missed := [name for name, event in events.items() if event.initial_value and is_past(event.trigger)]:
        yield (
            f"In {agent_type.name}, the trigger of the event {listed(missed)} is true from the start, and an event "
            "fires only when its trigger turns true. If it is to fire at the start, give it `t0=false`."
        )
