"""Agents coming due, and the order of what is due at one instant: by interaction, then by agent id."""

from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import INF, exists, fail, larger, next_row, row_at, smaller, spend
from sbmlabm.native.memory import NONE, Floats
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.program import Rule, Timing
from sbmlabm.native.random import uniform
from sbmlabm.native.state import CHANGE
from sbmlabm.native.workspace import Fault, Run
from sbmlabm.scheduler.agents import (
    FITS_IN_CACHE,
    agent_at,
    count_of,
    fetch_row,
    forget_lead,
    note_of,
    require_handles,
    seek,
    slot_if_living,
    slot_of,
    trail_of,
)
from sbmlabm.scheduler.continuing import choose_waiting
from sbmlabm.scheduler.continuum.neighbours import find_near_partners
from sbmlabm.scheduler.continuum.settling import settle_continuum
from sbmlabm.scheduler.coupling import attend_coupling, next_step
from sbmlabm.scheduler.ends import record_waiting
from sbmlabm.scheduler.feedback import feedback_has_strayed
from sbmlabm.scheduler.firing import check_ending, fire
from sbmlabm.scheduler.lookahead import extend_reach, look_ahead, look_further, runs_ahead_in_lanes, spend_clock
from sbmlabm.scheduler.ode_lanes import look_further_in_lanes
from sbmlabm.scheduler.picking import HANDLE, ID, inputs_chosen, pick_agents, refer_to, shuffle_due
from sbmlabm.scheduler.publishing import renew_totals
from sbmlabm.scheduler.queues import is_searched, requeue
from sbmlabm.scheduler.signals import coupling_state
from sbmlabm.scheduler.sorting import sort_rows
from sbmlabm.scheduler.space.partners import find_local_partners
from sbmlabm.scheduler.space.settling import refresh_agents
from sbmlabm.scheduler.tissue.stepping import attend_tissue
from sbmlabm.scheduler.trees import fetch_runner_up, first_due, first_handle
from sbmlabm.scheduler.tuples import blame_rule, draw_partners, find_partners, gather, input_agent, set_owner
from sbmlabm.scheduler.windows import renew

# A row of `run.due` refers to an agent by the first two, and a row of `run.chosen` to each input in turn.
_TYPE = 2
MOST_AT_ONE_INSTANT = 1_000_000


@inlined
def _look_up(run: Run, agent_type: AgentType, reference: Floats) -> int:
    return slot_if_living(run, agent_type, int(reference[HANDLE]), reference[ID])


@inlined
def _goes_on(run: Run) -> bool:
    return not (run.fault | run.state.ending)


@native
def _fire_private(run: Run, agent_type: AgentType, slot: int, rule: Rule) -> None:
    handle = agent_at(run, agent_type, slot).handle
    set_owner(run, rule, slot)
    draw_partners(run, rule)
    fire(run, rule)
    if not (run.fault or rule.members[rule.owner].removed or run.effects[rule.owner].written):
        agent = agent_at(run, agent_type, slot_of(run, agent_type, handle))
        look_ahead(run, agent_type, agent)
        requeue(run, agent_type, agent)


@inlined
def attend_to(run: Run, agent_type: AgentType, slot: int) -> None:
    """Does what the agent is due for. A change of a condition is left for `run_instant`."""
    now = run.state.now
    agent = agent_at(run, agent_type, slot)
    if exists(agent_type.set_clock) and agent.clock_due <= now:
        spend_clock(agent_type, agent)
        _fire_private(run, agent_type, slot, run.program.rules[agent.clock_rule])
        return
    if not (is_searched(agent_type) and agent.watch_due <= now):
        note = note_of(run, agent_type, agent.handle)
        renew(run, agent_type, agent, 2 * note.window, note.doubts)
    elif agent.watch_rule == CHANGE and exists(agent_type.coupled.volumes) and coupling_state(run).step_start < now:
        next_step(run)  # a credit after the firing could take a medium back over the threshold
    elif agent.watch_rule == CHANGE:
        entry = next_row(run, run.due)
        refer_to(entry, agent)
        entry[_TYPE], agent.watch_due = agent_type.index, INF
        run.due.count += 1
    elif agent.watch_rule == NONE and runs_ahead_in_lanes(run, agent_type):
        look_further_in_lanes(run, agent_type, agent)
    elif agent.watch_rule == NONE:
        extend_reach(run, agent_type, agent)
        look_further(run, agent_type, agent, agent.reach)
    else:
        _fire_private(run, agent_type, slot, run.program.rules[agent.watch_rule])
        return
    requeue(run, agent_type, agent)


@inlined
def attend(run: Run, agent_type: AgentType) -> None:
    """To the type's first agent."""
    queue = run[agent_type.population].queue
    if queue.leaves > FITS_IN_CACHE:
        fetch_row(run, agent_type, slot_of(run, agent_type, fetch_runner_up(queue)))
    attend_to(run, agent_type, slot_of(run, agent_type, first_handle(queue)))


@inlined
def _has_partners(run: Run, rule: Rule) -> bool:
    if not rule.where:
        return find_partners(run, rule)
    return find_near_partners(run, rule) if run.program.continuum.grid_count else find_local_partners(run, rule)


@native
def _happens(run: Run, rule: Rule) -> bool:
    """Decides by the rule's probability. If that reads the partners, it draws them."""
    if not exists(rule.probability):
        return True
    if rule.weighs_partners and not _has_partners(run, rule):
        return False
    gather(run, rule)
    stream = input_agent(run, rule, rule.owner).stream if rule.inputs else run.state.stream
    chance = rule.probability(run, run.party, run.state.now, stream)
    if run.fault:
        blame_rule(run, rule)
    run.had_chance |= int(chance > 0)
    return not run.fault and uniform(stream) < chance


@native
def _slot_of_due(run: Run, agent_type: AgentType, index: int) -> int:
    """NONE if that row is of another type, of an agent that has gone, or the same as the one before."""
    entry = row_at(run.due, index)
    if entry[_TYPE] != agent_type.index or (index > 0 and row_at(run.due, index - 1)[ID] == entry[ID]):
        return NONE
    return _look_up(run, agent_type, entry)


@inlined
def _refresh_stored(run: Run) -> None:
    if run.program.space.graph.count:
        refresh_agents(run)
    if run.program.continuum.has_stored:
        settle_continuum(run)


@native
def _show_changes(run: Run) -> None:
    """Has agents see what the firings at this instant have done to their surroundings."""
    _refresh_stored(run)
    if run.program.tissue.is_used:
        attend_tissue(run)


@inlined
def _renew_signals(run: Run) -> None:
    """Begins the next exchange step, if a firing at this instant has ended the last."""
    coupling = coupling_state(run)
    if larger(coupling.step_end, coupling.due) <= run.state.now and not run.fault:
        _refresh_stored(run)  # or an event would see new signals beside old local inputs
        if not run.fault:
            attend_coupling(run)


@native
def show_inputs(run: Run) -> None:
    """Brings all inputs, and the sums over them, up to the firings at this instant. An input may read such a sum."""
    for remaining in range(run.program.aggregation.feedback_count, -1, -1):
        _renew_signals(run)
        if not run.fault:
            _show_changes(run)
        renew_totals(run)
        if run.fault or not (remaining and feedback_has_strayed(run)):
            return
        next_step(run)


@inlined
def _prepare_kernel(run: Run, rule: Rule) -> None:
    """Shows it the earlier firings at this instant, where it would not see them by itself."""
    if rule.kernel_sums_inputs and _goes_on(run):
        show_inputs(run)
    elif run.program.tissue.is_used and rule.reads_courses and _goes_on(run):
        _show_changes(run)


@inlined
def _fire_in_round(run: Run, rule: Rule) -> None:
    """Any other firing is followed by `attend_aggregates`, which asks `stop_when` in time."""
    fire(run, rule)
    if run.program.stop_sums_inputs and not run.fault:
        show_inputs(run)
        if not run.fault:
            check_ending(run, True)


@native
def _run_when(run: Run, rule: Rule) -> None:
    agent_type = rule.members[rule.owner].type
    if rule.shuffled:
        shuffle_due(run)
    for turn in range(run.due.count):
        if rule.trigger_sums_inputs:
            show_inputs(run)
        elif rule.shuffled:
            _show_changes(run)
        _prepare_kernel(run, rule)
        if not _goes_on(run):
            return
        slot = _slot_of_due(run, agent_type, int(row_at(run.chosen, turn)[0]) if rule.shuffled else turn)
        if slot == NONE:
            continue
        agent = agent_at(run, agent_type, slot)
        trail = trail_of(agent_type, agent) if agent_type.lead_at == NONE else seek(run, agent_type, agent)
        forget_lead(agent_type, agent)
        if not run.fault and agent_type.watches.notice(run, trail, run.state.now, rule.index):
            set_owner(run, rule, slot)
            if _happens(run, rule) and _has_partners(run, rule):
                _fire_in_round(run, rule)
        spend(run, 2)


@native
def _choose_for_at(run: Run, rule: Rule) -> None:
    """Lists by id the agents that an `at` is to fire for, with the partners that its probability has read."""
    agent_type, chosen, kept = rule.members[0].type, run.chosen, 0
    chosen.count, run.had_chance = 0, 0
    for member in range(inputs_chosen(rule)):
        if not require_handles(run, rule.members[member].type):
            return
    pick_agents(run, rule)
    run.had_chance = int(
        chosen.count > 0 and (chosen.count < count_of(run, agent_type) or not exists(rule.probability))
    )
    for index in range(chosen.count):
        set_owner(run, rule, _look_up(run, agent_type, row_at(chosen, index)))
        if not run.fault and _happens(run, rule):
            for member in range(inputs_chosen(rule)):
                refer_to(row_at(chosen, kept) + 2 * member, input_agent(run, rule, member))
            kept += 1
        spend(run, 1)
    chosen.count = kept


@native
def _run_at(run: Run, rule: Rule) -> None:
    if rule.trigger_sums_inputs:
        show_inputs(run)
    if not rule.inputs:
        _prepare_kernel(run, rule)
        if not run.fault and _happens(run, rule):
            _fire_in_round(run, rule)
        return
    if run.state.waiting_rule == rule.index:
        choose_waiting(run)
    else:
        _choose_for_at(run, rule)
    for index in range(run.chosen.count):
        _prepare_kernel(run, rule)
        set_owner(run, rule, NONE)
        all_there = True
        for member in range(inputs_chosen(rule)):
            slot = _look_up(run, rule.members[member].type, row_at(run.chosen, index) + 2 * member)
            run.participants[member].slot, all_there = slot, all_there and slot != NONE
        if all_there and run.state.ending:
            record_waiting(run, rule, row_at(run.chosen, index))
        elif all_there and not run.fault and _has_partners(run, rule):
            _fire_in_round(run, rule)
        spend(run, 2)


@native
def _holds(run: Run, rule: Rule) -> bool:
    """Its population condition."""
    if rule.trigger_sums_inputs:
        show_inputs(run)
    renew_totals(run)
    return not run.fault and run.program.aggregation.holds(run, run.state.now, rule.index)


@native
def _act_while_true(run: Run, rule: Rule) -> None:
    """Runs rounds of a rule that removes its input, until its condition fails or there is nobody left to act on."""
    own, first, most = run[rule.state], run.state.firings, MOST_AT_ONE_INSTANT + 20 * run.state.living
    for rounds in range(most):
        _run_at(run, rule)
        if not (_goes_on(run) and _holds(run, rule)):
            return
        if not run.had_chance:
            own.holds, own.idle_at = 1.0, run.state.firings
            return
        if rounds + run.state.firings - first >= most:
            break
    fail(run, Fault.ENDLESS_INSTANT.value, most, rule.index)


@native
def _run_population_condition(run: Run, rule: Rule) -> None:
    own = run[rule.state]
    if run.state.waiting_rule == rule.index:
        _run_at(run, rule)
    if not _goes_on(run):
        return
    if not _holds(run, rule):
        own.holds = 0.0
    elif rule.persists and not own.holds:
        _act_while_true(run, rule)
    elif not own.holds:
        own.holds = 1.0
        _run_at(run, rule)
        own.holds = 1.0 if _holds(run, rule) else 0.0


@inlined
def _next_time(run: Run, rule: Rule) -> float:
    return run[rule.timetable].times[run[rule.timetable].next]


@native
def find_next_at(run: Run) -> None:
    run.next_at = INF
    for index in range(run.program.rule_count):
        rule = run.program.rules[index]
        if rule.timing == Timing.AT.value:
            while _next_time(run, rule) <= run[rule.state].last_at:
                run[rule.timetable].next += 1
            run.next_at = smaller(run.next_at, _next_time(run, rule))


@native
def _attend_all_due(run: Run) -> None:
    for index in range(run.program.type_count):
        agent_type = run.program.types[index]
        while first_due(run[agent_type.population].queue) <= run.state.now and _goes_on(run):
            attend(run, agent_type)
            spend(run, 1)
    sort_rows(run, run.due)


@native
def _look_past_changes(run: Run) -> None:
    """Finds the next trigger of each agent whose condition has changed, unless a write has seen to that."""
    for index in range(run.due.count):
        agent_type = run.program.types[int(row_at(run.due, index)[_TYPE])]
        slot = _slot_of_due(run, agent_type, index)
        if slot != NONE and not run.fault:
            agent = agent_at(run, agent_type, slot)
            if agent.watch_rule == CHANGE and agent.watch_due == INF:
                look_ahead(run, agent_type, agent)
                requeue(run, agent_type, agent)
    run.due.count = 0


@native
def run_instant(run: Run) -> None:
    """One round of the interactions in file order. What it makes due for an earlier one comes back by the queues."""
    for index in range(run.program.rule_count):
        rule = run.program.rules[index]
        if not run.state.ending:
            _renew_signals(run)
        if run.program.tissue.is_used and _goes_on(run):
            _show_changes(run)
        if rule.timing == Timing.WHEN.value:
            if rule.shuffled:
                _show_changes(run)
            _attend_all_due(run)
            _run_when(run, rule)
        elif rule.timing == Timing.POPULATION.value and _goes_on(run):
            _run_population_condition(run, rule)
        elif rule.timing == Timing.AT.value and _next_time(run, rule) <= run.state.now and _goes_on(run):
            run[rule.state].last_at = run.state.now
            _run_at(run, rule)
            find_next_at(run)
    _look_past_changes(run)
