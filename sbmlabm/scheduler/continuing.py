"""Starts a run from the tables in which another ended. Every path begins anew, since the process is Markov."""

from sbmlabm.dynamics.pending import entry_of, list_of, make_room
from sbmlabm.native import continuing
from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import before, copy, exists, next_row, reserve, row_at
from sbmlabm.native.continuing import TypeContinuity
from sbmlabm.native.history import link
from sbmlabm.native.memory import NONE, Floats
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.state import Agent
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import agent_at, trail_of
from sbmlabm.scheduler.ends import record_waiting
from sbmlabm.scheduler.founding import add_first_rows, admit_first
from sbmlabm.scheduler.population import give_identity


@inlined
def _head(run: Run) -> Floats:
    return run.batch.starts.heads + run.batch.finished * run.batch.starts.head_width


@inlined
def is_continued(run: Run) -> bool:
    return exists(run.batch.starts.heads)


@inlined
def start_time(run: Run) -> float:
    return _head(run)[continuing.TIME] if is_continued(run) else run.batch.start


@native
def _add_pending(run: Run, agent_type: AgentType, agent: Agent, entries: Floats, count: int) -> None:
    trail, width = trail_of(agent_type, agent), agent_type.events.entry_width
    for index in range(count):
        if not make_room(run, agent_type, trail):
            return
        pending = list_of(run, agent_type, trail)
        copy(entry_of(agent_type, pending, index), entries + index * width, width)
        pending[0] += 1


@native
def _add_survivors(run: Run, agent_type: AgentType, own: TypeContinuity, places: Floats) -> None:
    state, population, count = run.state, run[agent_type.population], int(places[0])
    population.has_handles |= int(state.waiting_rule != NONE)  # the waiting firings refer to agents by their places
    row, entries = run.batch.starts.rows + int(places[1]), run.batch.starts.rows + int(places[2])
    if not add_first_rows(run, agent_type, float(count)):
        return
    for slot in range(count):
        agent, state.next_id = agent_at(run, agent_type, slot), row[continuing.ID]
        give_identity(run, agent_type, agent, state.stream, NONE, NONE)
        own.create(run, trail_of(agent_type, agent), state.now, agent.stream, row + continuing.COLUMNS_AT)
        _add_pending(run, agent_type, agent, entries, int(row[continuing.PENDING_COUNT]))
        entries = entries + int(row[continuing.PENDING_COUNT]) * agent_type.events.entry_width
        row = row + continuing.COLUMNS_AT + own.columns
        if not admit_first(run, agent_type, agent):
            return


@native
def _restore_history(run: Run, entries: Floats, count: int) -> None:
    history = run.state.history
    if reserve(run, history, count):
        for number in range(count):
            copy(row_at(history, number), entries + number * continuing.HISTORY_WORDS, continuing.HISTORY_WORDS)
            link(run, number)
        history.count, run.state.history_kept = count, count


@native
def restore(run: Run) -> None:
    """Gives an empty state the source's agents and counters."""
    state, program, head = run.state, run.program, _head(run)
    state.waiting_rule, state.recorded = int(head[continuing.WAITING_RULE]), before(state.now)
    _restore_history(run, run.batch.starts.rows + int(head[continuing.HISTORY_AT]), int(head[continuing.HISTORY_COUNT]))
    state.weight, rest = head[continuing.WEIGHT], head + continuing.HEAD_WORDS
    for index in range(program.continuity.interactions):
        rule_state = run[program.rules[index].state]
        rule_state.firings, rule_state.last_at, rule_state.holds = int(rest[0]), rest[1], rest[2]
        rest = rest + 3
    for index in range(program.type_count):
        _add_survivors(run, program.types[index], program.continuity.types[index], rest + 3 * index)
    state.next_id, state.firings = head[continuing.NEXT_ID], int(head[continuing.FIRINGS])


@native
def choose_waiting(run: Run) -> None:
    """Takes up the round of an `at` that the source ended in, in place of choosing anew."""
    head, chosen = _head(run), run.chosen
    references = run.batch.starts.rows + int(head[continuing.WAITING_AT])
    chosen.count, run.state.waiting_rule = 0, NONE
    for index in range(int(head[continuing.WAITING_COUNT])):
        copy(next_row(run, chosen), references + index * chosen.width, chosen.width)
        chosen.count += 1


@native
def keep_waiting(run: Run) -> None:
    """Records that round again, if this run has ended before it could take it up."""
    if run.state.waiting_rule == NONE:
        return
    rule = run.program.rules[run.state.waiting_rule]
    choose_waiting(run)
    for index in range(run.chosen.count):
        record_waiting(run, rule, row_at(run.chosen, index))
