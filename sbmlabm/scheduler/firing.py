"""One firing of an interaction, from its chosen inputs to the population after it."""

from sbmlabm.dynamics.pending import copy_list
from sbmlabm.native.basics import as_cursor, as_floats, exists, fail, next_row, spend
from sbmlabm.native.memory import NONE
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.program import Rule
from sbmlabm.native.random import spawn
from sbmlabm.native.state import Ending
from sbmlabm.native.workspace import Fault, Run
from sbmlabm.scheduler.agents import agent_at, is_traced, seek, trace_change, trail_of
from sbmlabm.scheduler.continuum.newborns import count_neighbours, pin_members
from sbmlabm.scheduler.coupling import after_changing_population, after_writing_sources, before_writing_sources
from sbmlabm.scheduler.exchange import count_in, count_out
from sbmlabm.scheduler.journal import enter_firing
from sbmlabm.scheduler.population import add_rows, apply_write, give_identity, record_life, remove, start_life
from sbmlabm.scheduler.sources import read_signals
from sbmlabm.scheduler.space.occupants import look_around
from sbmlabm.scheduler.space.placing import note_places, place_members
from sbmlabm.scheduler.tuples import blame_rule

_FEWEST_FOR_LEGS = 32


@inlined
def _assign_rows(run: Run, rule: Rule) -> bool:
    """Gives every member its row, which for a newborn may be a removed input's. Says whether there was memory."""
    for index in range(rule.inputs, rule.size):
        member = rule.members[index]
        population = run[member.type.population]
        slot = population.count + member.offset if member.replaces == NONE else run.participants[member.replaces].slot
        run.participants[index].slot = slot
        if slot >= population.rows.count and not add_rows(run, member.type, slot + 1):
            return False
    for index in range(rule.size):
        agent_type, participant = rule.members[index].type, run.participants[index]
        agent = participant.agent = agent_at(run, agent_type, participant.slot)
        run.party[index] = as_floats(trail_of(agent_type, agent))
    return True


@native
def _sync_input(run: Run, rule: Rule, index: int) -> None:
    """Brings an input up to the present, and ends its trajectory and its exchange there if it may change."""
    member, agent = rule.members[index], run.participants[index].agent
    if member.is_read:
        seek(run, member.type, agent)
    if member.may_change and is_traced(member.type):
        trace_change(run, member.type, agent)
    if member.may_change and member.type.coupled.role and not run.fault:
        count_out(run, rule, member, trail_of(member.type, agent))


@inlined
def _sync_inputs(run: Run, rule: Rule) -> None:
    for index in range(rule.inputs):
        agent_type = rule.members[index].type
        if agent_type.stepper or agent_type.coupled.role or is_traced(agent_type):
            _sync_input(run, rule, index)
    if rule.reads_signals:
        read_signals(run)


@inlined
def _run_kernel(run: Run, rule: Rule) -> None:
    lives, entries = run.lineage.count, run.spare
    if rule.recorded:
        entries = next_row(run, run[rule.table]) + (3 + rule.size)
        for index in range(rule.inputs):
            member = rule.members[index]
            run.participants[index].id = run.participants[index].agent.id
            if member.removed and run.program.has_lineage:  # now, since the kernel may overwrite its row
                record_life(run, member.type, run.participants[index].agent, run.state.now, rule.cause)
    spawn(run.firing_stream, run.state.stream if rule.owner == NONE else run.participants[rule.owner].agent.stream)
    run.effects = rule.effects
    if rule.moves:
        note_places(run, rule)
    if exists(rule.kernel):
        rule.kernel(run, run.party, run.state.now, run.firing_stream, entries)
    if rule.moves and not run.fault:
        place_members(run, rule)
    if run.fault:
        run.lineage.count = lives
        blame_rule(run, rule)


@inlined
def _admit_newborns(run: Run, rule: Rule) -> None:
    for index in range(rule.inputs, rule.size):
        member, effect, participant = rule.members[index], run.effects[index], run.participants[index]
        participant.id = run.state.next_id
        parent = run.participants[effect.parent].id if effect.parent != NONE else NONE
        give_identity(run, member.type, participant.agent, run.firing_stream, parent, rule.cause)
        run[member.type.population].count += int(member.replaces == NONE)
        if member.type.events.delayed and effect.inherits and not run.fault:
            copy_list(run, member.type, as_cursor(run.party[index]), as_cursor(run.party[effect.parent]))


@native
def _record_firing(run: Run, rule: Rule) -> None:
    row = next_row(run, run[rule.table])
    row[0], row[1], row[2] = run.state.number, run.state.now, run.state.firings
    for index in range(rule.size):
        row[3 + index] = run.participants[index].id
    run[rule.table].count += 1


@inlined
def _start_outputs(run: Run, rule: Rule) -> None:
    for index in range(rule.size):
        member, agent = rule.members[index], run.participants[index].agent
        if index >= rule.inputs:
            if rule.moves:
                look_around(run, member.type, agent)
            if run.program.continuum.has_stored:
                count_neighbours(run, member.type, agent)
            start_life(run, member.type, agent)
        elif run.effects[index].written:
            apply_write(run, member.type, agent, run.effects[index])
        if member.type.coupled.role and member.may_change and not (member.removed | run.fault):
            count_in(run, member.type, trail_of(member.type, agent))


@native
def _follow_move(run: Run, rule: Rule, removed: int) -> None:
    """A later input may be the agent that has moved into the gap."""
    agent_type = rule.members[removed].type
    for index in range(removed + 1, rule.inputs):
        was_last = run.participants[index].slot == run[agent_type.population].count
        if was_last and rule.members[index].type.index == agent_type.index:
            run.participants[index].slot = run.participants[removed].slot


@inlined
def _remove_inputs(run: Run, rule: Rule) -> None:
    for index in range(rule.inputs):
        member, participant = rule.members[index], run.participants[index]
        if member.removed and not member.replaced:
            remove(run, member.type, participant.slot)
            if rule.repeats:
                _follow_move(run, rule, index)


@inlined
def check_ending(run: Run, is_shown: bool) -> None:
    """`is_shown` says that all agents' inputs are up to date. A `stop_when` that sums them is left until they are."""
    can_tell = exists(run.program.should_stop) and (is_shown or not run.program.stop_sums_inputs)
    if can_tell and run.program.should_stop(run, run.state.now):
        run.state.ending = Ending.STOP_WHEN.value
    elif run.state.living >= run.batch.max_agents:
        run.state.ending = Ending.MAX_AGENTS.value
    elif run.state.living + run.state.firings >= run.legs_from and run.state.living >= _FEWEST_FOR_LEGS:
        run.pause_wanted = 1


@inlined
def _fire_any_shape(run: Run, rule: Rule) -> None:
    if rule.writes_source:
        before_writing_sources(run, rule)
    if not _assign_rows(run, rule):
        return
    run.in_firing = 1
    _sync_inputs(run, rule)
    if not run.fault:
        _run_kernel(run, rule)
    if run.fault:
        run.in_firing = 0
        return
    if run.leg.cohort and (rule.recorded or rule.size > rule.inputs):
        enter_firing(run, rule)
    _admit_newborns(run, rule)
    if rule.recorded:
        _record_firing(run, rule)
    if run.program.continuum.has_stored:
        pin_members(run, rule)
    _start_outputs(run, rule)
    run.in_firing = 0
    state = run.state
    run[rule.state].firings += 1
    state.firings, state.last_rule, state.living = state.firings + 1, rule.index, state.living + rule.growth
    if rule.recounts:
        _remove_inputs(run, rule)
        state.stale, state.recounted = 1, 1
    if run.program.space.is_listed & state.listings:
        state.stale, state.recounted = 1, 1
    if rule.writes_source and not run.fault:
        after_writing_sources(run, rule)
    check_ending(run, False)


@native
def _fire(run: Run, rule: Rule) -> None:
    """Each common shape of rule gets a copy of the same code, in which LLVM unrolls the loops over members."""
    if rule.inputs == 1 and rule.size == 1:  # noqa: SIM114
        _fire_any_shape(run, rule)
    elif rule.inputs == 1 and rule.size == 2:  # noqa: SIM114
        _fire_any_shape(run, rule)
    elif rule.inputs == 1 and rule.size == 3:  # noqa: SIM114
        _fire_any_shape(run, rule)
    elif rule.inputs == 2 and rule.size == 2:  # noqa: SIM114
        _fire_any_shape(run, rule)
    elif rule.inputs == 2 and rule.size == 3:  # noqa: SIM114
        _fire_any_shape(run, rule)
    elif rule.inputs == 0 and rule.size == 1:
        _fire_any_shape(run, rule)
    else:
        _fire_any_shape(run, rule)


@native
def fire_unseen(run: Run, rule: Rule) -> None:
    """Fires an implied rule, which does not count as a firing and cannot end the run."""
    state = run.state
    firings, ending, last_rule = state.firings, state.ending, state.last_rule
    for index in range(rule.inputs):
        run.participants[index].id = agent_at(run, rule.members[index].type, run.participants[index].slot).id
    _fire(run, rule)
    state.firings, state.ending, state.last_rule = firings, ending, last_rule


@native
def _bear_offspring(run: Run, rule: Rule) -> None:
    fire_unseen(run, run.program.rules[rule.first_step])
    for index in range(rule.first_step + 1, rule.first_step + rule.step_count):
        birth = run.program.rules[index]
        litter = run[birth.times][0]
        if run.state.living + litter > run.batch.memory_limit:
            fail(run, Fault.TOO_MANY_AGENTS.value, run.state.living + litter, 0.0)
        while litter > 0 and not run.fault:
            fire_unseen(run, birth)
            litter -= 1
            spend(run, 1)


@inlined
def fire(run: Run, rule: Rule) -> None:
    """Fires the rule for the inputs in `run.participants`: runs its kernel, and updates the population to match."""
    if rule.step_count:
        _bear_offspring(run, rule)
        if run.fault:
            return
    _fire(run, rule)
    if run.program.aggregation.is_used and not run.fault:
        after_changing_population(run, rule)
