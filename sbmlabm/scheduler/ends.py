"""Records what continuing a run needs besides its final population."""

from sbmlabm.dynamics.forgetting import forget
from sbmlabm.dynamics.pending import EVENT, VALUES, entry_of, list_of
from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import copy, exists, fill, next_row, row_at, spend
from sbmlabm.native.continuing import HISTORY_WORDS, TypeContinuity
from sbmlabm.native.memory import NONE, Floats
from sbmlabm.native.primitives import native
from sbmlabm.native.program import Rule, Timing
from sbmlabm.native.state import Agent
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import agent_at, count_of, trail_of
from sbmlabm.scheduler.picking import inputs_chosen


@native
def record_waiting(run: Run, rule: Rule, references: Floats) -> None:
    """Notes a firing of an `at` that the run's end has come before. `references` is its row of `run.chosen`."""
    if not run.program.continuity.is_recorded:
        return
    table = run[run.program.continuity.waiting]
    row = next_row(run, table)
    fill(row, NONE, table.width)
    row[0], row[1] = run.state.number, rule.index
    for member in range(inputs_chosen(rule)):
        row[2 + member] = references[2 * member]
    table.count += 1


@native
def _record_hidden(run: Run, agent_type: AgentType, own: TypeContinuity, agent: Agent) -> None:
    table, all_zero = run[own.hidden.table], True
    row = next_row(run, table)
    row[0], row[1] = run.state.number, agent.id
    own.hidden.write(run, trail_of(agent_type, agent), run.state.now, row + 2)
    for column in range(2, table.width):
        all_zero = all_zero and row[column] == 0
    if not all_zero:
        table.count += 1


@native
def _record_pending(run: Run, agent_type: AgentType, own: TypeContinuity, agent: Agent) -> None:
    table, pending = run[own.pending], list_of(run, agent_type, trail_of(agent_type, agent))
    for index in range(int(pending[0])):
        row, entry = next_row(run, table), entry_of(agent_type, pending, index)
        fill(row, 0.0, table.width)
        row[0], row[1] = run.state.number, agent.id
        copy(row + 2, entry, VALUES + own.value_counts[int(entry[EVENT])])
        table.count += 1


@native
def _record_counters(run: Run) -> None:
    continuity, state = run.program.continuity, run.state
    row, column = next_row(run, run[continuity.counters]), 3
    row[0], row[1], row[2] = state.number, state.next_id, state.firings
    for index in range(continuity.interactions):
        rule = run.program.rules[index]
        row[column] = run[rule.state].firings
        column += 1
        if rule.timing == Timing.AT.value:
            row[column] = run[rule.state].last_at
            column += 1
        if rule.timing == Timing.POPULATION.value:
            row[column] = run[rule.state].holds
            column += 1
    run[continuity.counters].count += 1


@native
def _record_history(run: Run) -> None:
    """Only what the living can still read. Their hidden tables give the newest entry of each history."""
    table, history = run[run.program.continuity.history], run.state.history
    forget(run, True)
    for number in range(history.count):
        row = next_row(run, table)
        row[0] = run.state.number
        copy(row + 1, row_at(history, number), HISTORY_WORDS)
        table.count += 1
        spend(run, 1)


@native
def record_ends_of_agents(run: Run) -> None:
    run.recording = 1
    for index in range(run.program.type_count):
        agent_type, own = run.program.types[index], run.program.continuity.types[index]
        if not (exists(own.hidden.write) or agent_type.events.delayed):
            continue
        for slot in range(count_of(run, agent_type)):
            if exists(own.hidden.write):
                _record_hidden(run, agent_type, own, agent_at(run, agent_type, slot))
            if agent_type.events.delayed:
                _record_pending(run, agent_type, own, agent_at(run, agent_type, slot))
            spend(run, 1)
    run.recording = 0


@native
def record_end_state(run: Run) -> None:
    """For a run whose agents have all caught up."""
    if run.state.history.count:
        _record_history(run)
    record_ends_of_agents(run)
    _record_counters(run)
