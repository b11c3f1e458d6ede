"""Advances the readers of signals and their sources together, in exchange steps, at a cost linear in their number.

In a step, each medium is solved against a foreseen supply, and the readers against the signals' courses. The step ends
early where either is off by more than the tolerance. Each medium is then credited with what the cells really sent.
"""

from sbmlabm.dynamics.ode_lanes import may_use_lanes
from sbmlabm.dynamics.runge_kutta.memo import forget_steps
from sbmlabm.dynamics.steppers.ode import stepper_of
from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import INF, after, before, defer_fault, exists, fill, larger, smaller
from sbmlabm.native.coupling import FLOW, FLOWS, READINGS, VALUE, Role
from sbmlabm.native.memory import NONE, Floats
from sbmlabm.native.primitives import inlined, native, sqrt
from sbmlabm.native.program import Rule, Timing
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import agent_at, count_of, forget_lead, lead_of
from sbmlabm.scheduler.exchange import (
    credit_medium,
    credit_surpluses,
    inspect_paths,
    needs_inspection,
    open_books,
    surplus_error,
)
from sbmlabm.scheduler.feedback import (
    feedback_has_stepped,
    feedback_has_strayed,
    foresee_feedback,
    reset_feedback,
    settle_feedback,
)
from sbmlabm.scheduler.population import restart_all
from sbmlabm.scheduler.publishing import aggregation_state
from sbmlabm.scheduler.signals import (
    STEPS_SHAKEN,
    TOLERANCE_IN_RTOL,
    begin_course,
    coupling_state,
    has_jumped,
    has_strayed,
    reset_signal,
    resolution,
    set_constant,
    show_exactly,
    signal_state,
    tolerance_among,
)
from sbmlabm.scheduler.sources import find_stray, foresee_signals, read_signals, start_copy
from sbmlabm.scheduler.supply import pool_state, reset_pool
from sbmlabm.scheduler.teams import catch_up_agents

_FIRST_STEP = 0.01  # of the model's time scale
_CLEAR_OF_ROUNDING = 1e-7  # of the clock; among steps of a few floats, rounding looks like error and keeps them short
_MOST_GROWTH, _MOST_SHRINKING = 3.0, 4.0


@native
def _tolerance(run: Run) -> float:
    cells, random = 0, coupling_state(run).shaken > 0
    for index in range(run.program.type_count):
        agent_type = run.program.types[index]
        if exists(agent_type.coupled.flows):
            cells, random = cells + count_of(run, agent_type), random or agent_type.reactions.count > 0
    return tolerance_among(run, cells, random)


@inlined
def _forget_leads_at_present(run: Run, agent_type: AgentType) -> None:
    for slot in range(count_of(run, agent_type)):
        agent = agent_at(run, agent_type, slot)
        if lead_of(agent_type, agent).start <= after(run.state.now):
            forget_lead(agent_type, agent)


@native
def _catch_up(run: Run) -> None:
    """Brings every coupled agent up to the present, after which none needs the signals' old courses."""
    for index in range(run.program.type_count):
        agent_type = run.program.types[index]
        if agent_type.coupled.role and agent_type.stepper:
            catch_up_agents(run, agent_type)
            if run.fault:
                return
            if agent_type.lead_at != NONE:
                _forget_leads_at_present(run, agent_type)
            if may_use_lanes(agent_type):
                forget_steps(run, stepper_of(agent_type))


@native
def _show_changes(run: Run, every_jump: bool) -> None:
    """Shows readers each signal that has strayed, or with `every_jump` has left `present`, and ends the step if any."""
    coupling, signals, now = coupling_state(run), run.program.coupling.signals, run.state.now
    for index in range(run.program.coupling.signal_count):
        signal_state(run, index).seen = signal_state(run, index).present
    readings = read_signals(run)
    for index in range(run.program.coupling.signal_count):
        signal, reading = signal_state(run, index), readings + READINGS * index
        jumped = every_jump and has_jumped(signal.seen, reading, now)
        if signals[index].is_followed and (jumped or has_strayed(run, signal, reading, now)):
            if coupling.caught_up != now:
                _catch_up(run)
            show_exactly(run, signal, reading[VALUE])
            coupling.step_end = coupling.caught_up = now


@native
def _finish_step(run: Run) -> None:
    """Credits the media, and chooses the next step's length.

    It does so one float early. What happens at this instant, such as an event that empties a medium, then acts on the
    true amounts, and the readers' own events see its outcome.
    """
    coupling, now = coupling_state(run), run.state.now
    if coupling.caught_up != now:
        run.state.now = larger(before(now), coupling.step_start)
        _catch_up(run)
    error = surplus_error(run, credit_surpluses(run, NONE), now)
    read_signals(run)
    run.state.now = coupling.caught_up = now
    _show_changes(run, True)
    if now > coupling.step_start:
        growth = smaller(0.75 / sqrt(sqrt(larger(error, 1e-9))), _MOST_GROWTH) if error <= 1 else 1.0
        coupling.step_length = larger((now - coupling.step_start) * growth, coupling.step_length / _MOST_SHRINKING)


@native
def _restart_agents(run: Run, role: int) -> None:
    for index in range(run.program.type_count):
        agent_type = run.program.types[index]
        if agent_type.coupled.role == role:
            run[agent_type.population].horizon = after(coupling_state(run).step_end)
            if not run.fault:
                restart_all(run, agent_type)


@native
def _check_sources(run: Run) -> None:
    for index in range(run.program.type_count):
        if run.program.types[index].coupled.role == Role.SOURCE.value and not run.fault:
            coupling_state(run).step_end = find_stray(run, run.program.types[index])


@native
def _begin_step(run: Run) -> None:
    coupling, program, now = coupling_state(run), run.program, run.state.now
    coupling.step_start, coupling.steps, coupling.caught_up = now, coupling.steps + 1, -INF
    coupling.step_length = larger(coupling.step_length, resolution(run))
    coupling.tolerance, coupling.shaken = _tolerance(run), max(coupling.shaken - 1, 0)
    open_books(run)
    if run.fault:
        return
    if program.aggregation.feedback_count:
        foresee_feedback(run)
        aggregation_state(run).due = now
    readings = read_signals(run)
    for index in range(program.coupling.signal_count):
        if program.coupling.signals[index].is_followed:
            begin_course(run, signal_state(run, index), readings + READINGS * index)
    coupling.step_end = now + coupling.step_length
    foresee_signals(run)
    _restart_agents(run, Role.SOURCE.value)
    _check_sources(run)
    coupling.step_end = larger(coupling.step_end, after(now))
    coupling.horizon = after(coupling.step_end)
    _restart_agents(run, Role.READER.value)
    for index in range(program.channel_count):
        run[program.channels[index].state].listing.outdated, run.state.stale = 1, 1
    if program.coupling.pool_count:
        inspect_paths(run)


@native
def next_step_with(run: Run, weight: float) -> None:
    """Ends the exchange step now, and begins the next, in which a sample has this weight."""
    _finish_step(run)
    run.state.weight = weight
    if run.program.aggregation.depth > 1 and not run.fault and feedback_has_stepped(run):
        settle_feedback(run)
    if not run.fault:
        _begin_step(run)
    coupling_state(run).due, coupling_state(run).disturbed = coupling_state(run).step_end, 0


@native
def next_step(run: Run) -> None:
    next_step_with(run, run.state.weight)


@native
def attend_coupling(run: Run) -> None:
    """Begins the next step if this one is over, or else sees whether firings have brought its end forward."""
    coupling, now = coupling_state(run), run.state.now
    if coupling.disturbed and now < coupling.step_end:
        _check_sources(run)
    if run.program.coupling.pool_count and now < coupling.step_end and needs_inspection(run):
        if now == coupling.step_start:  # the supply was foreseen before these firings
            coupling.step_end = now
        else:
            inspect_paths(run)
    coupling.due, coupling.disturbed = coupling.step_end, 0
    if now >= coupling.step_end and not run.fault:
        next_step(run)


@native
def before_writing_sources(run: Run, rule: Rule) -> None:
    """Credits the media that a kernel is about to write to, so that one which it empties stays empty.

    That takes a look at every cell, so only a rule's first firing in a step does it. A large write ends the step.
    """
    credited_in = run[run.program.coupling.credited_in]
    if credited_in[rule.index] != coupling_state(run).steps:
        credited_in[rule.index] = coupling_state(run).steps
        for index in range(rule.inputs):
            if rule.members[index].may_change and exists(rule.members[index].type.coupled.volumes):
                credit_medium(run, rule.members[index].type)
    read_signals(run)


@native
def after_writing_sources(run: Run, rule: Rule) -> None:
    _show_changes(run, rule.timing == Timing.AT.value)
    coupling_state(run).due, coupling_state(run).disturbed = run.state.now, 1


@native
def after_changing_population(run: Run, rule: Rule) -> None:
    """Shows readers the feedback that a firing has changed, for whatever else happens at this instant."""
    coupling, now = coupling_state(run), run.state.now
    aggregation_state(run).due = now
    if not run.program.aggregation.feedback_count:
        return
    if rule.timing == Timing.RATE.value and aggregation_state(run).changed:
        coupling.shaken = STEPS_SHAKEN
    if feedback_has_strayed(run):
        if coupling.caught_up != now:
            _catch_up(run)
        settle_feedback(run)
        coupling.step_end = coupling.caught_up = coupling.due = now


@native
def reset_coupling(run: Run) -> None:
    """Agents start on a step of no length, in which they see the signals as they are."""
    coupling, program, now = coupling_state(run), run.program, run.state.now
    coupling.due = coupling.horizon = INF
    coupling.step_start = coupling.step_end = coupling.caught_up = coupling.inspected_until = now
    coupling.step_length = larger(_FIRST_STEP * program.time_scale, _CLEAR_OF_ROUNDING * abs(now))
    coupling.tolerance = TOLERANCE_IN_RTOL * program.rtol
    coupling.steps, coupling.shaken, coupling.disturbed, coupling.foreseen_error = 0, 0, 0, 0.0
    reset_feedback(run)
    for index in range(program.rule_count):
        run[program.coupling.credited_in][index] = 0
    for index in range(program.coupling.pool_count):
        reset_pool(run, pool_state(run, index))
    for index in range(program.coupling.signal_count):
        reset_signal(run, signal_state(run, index))
    for index in range(program.type_count):
        if program.types[index].coupled.role:
            coupling.due = now
            run[program.types[index].population].horizon = coupling.horizon = after(now)


@native
def _show_values(run: Run, readings: Floats) -> None:
    for index in range(run.program.coupling.signal_count):
        set_constant(signal_state(run, index).course, run.state.now, readings[READINGS * index + VALUE])


@native
def show_first_values(run: Run) -> None:
    """For when the sources have started, and their readers are about to."""
    _show_values(run, read_signals(run))


@native
def find_first_supply(run: Run) -> None:
    """Tries copies of the founders for their flows, so that an event on `rateOf` starts from its true value."""
    program, now, needed = run.program, run.state.now, False
    readings, flows = run[program.coupling.readings], run[program.coupling.work]
    for index in range(program.coupling.pool_count):
        needed = needed or program.coupling.pools[index].has_rate != 0
    if not needed:
        return
    run.without_jumps = 1
    for index in range(program.type_count):
        source = program.types[index]
        if exists(source.coupled.signals):
            source.coupled.signals(run, start_copy(run, source, agent_at(run, source, 0)), now, readings)
    _show_values(run, readings)
    fill(flows, 0.0, FLOWS * program.coupling.pool_count)
    for index in range(program.type_count):
        cells = program.types[index]
        if exists(cells.coupled.flows):
            for slot in range(count_of(run, cells)):
                cells.coupled.flows(run, start_copy(run, cells, agent_at(run, cells, slot)), now, flows)
    for index in range(program.coupling.pool_count):
        set_constant(pool_state(run, index).supply, now, flows[FLOWS * index + FLOW])
    run.without_jumps = 0
    defer_fault(run)
