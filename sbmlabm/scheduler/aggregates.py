"""Keeps all that reads aggregates up to date: rates, feedback, and the conditions on the population as a whole."""

from sbmlabm.dynamics.search import first_change
from sbmlabm.native.basics import INF, before, exists, larger, smaller, span
from sbmlabm.native.memory import NONE
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.program import Timing
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.coupling import next_step
from sbmlabm.scheduler.feedback import next_stray
from sbmlabm.scheduler.firing import check_ending
from sbmlabm.scheduler.publishing import aggregation_state, renew_totals
from sbmlabm.scheduler.samplers import listing
from sbmlabm.scheduler.tissue.stepping import attend_tissue


@inlined
def _tell_channels(run: Run) -> None:
    """Their bounds on aggregates held only until a total changed."""
    now = run.state.now
    for index in range(run.program.channel_count):
        channel = run.program.channels[index]
        if channel.reads_totals:
            run.state.stale = 1
            if listing.is_listed(run, channel):
                run[channel.state].listing.outdated = 1
            else:
                channel.product.enclose_time(run, now, larger(before(run[channel.state].window_end), now))


@inlined
def _wake_idle_rules(run: Run) -> None:
    """A rule that goes on acting while its condition holds, and had nobody left to act on, tries after each firing."""
    for index in range(run.program.rule_count):
        rule, own = run.program.rules[index], run[run.program.rules[index].state]
        if rule.timing == Timing.POPULATION.value and rule.persists and own.idle_at != run.state.firings:
            own.holds = 0.0


@native
def attend_aggregates(run: Run) -> bool:
    """Renews the totals, and finds when they next matter. Says whether a population condition has changed now."""
    aggregation, own, now = run.program.aggregation, aggregation_state(run), run.state.now
    due = attend_tissue(run) if run.program.tissue.is_used else INF
    due = smaller(due, renew_totals(run))
    if run.fault:
        return False
    if own.changed:
        own.changed = 0
        _tell_channels(run)
    if aggregation.feedback_count:
        due = smaller(due, next_stray(run))
        if due == now:
            next_step(run)
            return False
    if exists(aggregation.conditions.margin):
        _wake_idle_rules(run)
        end = smaller(due, now + span(run, now)) if exists(aggregation.conditions.may_change) else due
        last = before(end) if end < INF else now
        due = smaller(end, first_change(run, aggregation.conditions, run[run.program.types[0].scout], now, last))
    if due == now or run.state.waiting_rule != NONE:
        check_ending(run, True)
        return True
    own.due = due
    return False
