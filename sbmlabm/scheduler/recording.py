"""Rows of counts, states and the final population. Reading an agent never changes its path."""

from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import NAN, copy, exists, fill, next_row, poll_if_put_off, spend
from sbmlabm.native.memory import NONE
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import agent_at, count_of, is_traced, seek, trace, trace_sprint
from sbmlabm.scheduler.exchange import balance_books, take_back
from sbmlabm.scheduler.population import record_life
from sbmlabm.scheduler.sampling import weigh_counts
from sbmlabm.scheduler.teams import catch_up_agents
from sbmlabm.scheduler.totals import KEYS, add_to_row, round_row


@inlined
def _is_recorded(agent_type: AgentType) -> bool:
    return exists(agent_type.states.write) or exists(agent_type.tally) or is_traced(agent_type)


@native
def _catch_up(run: Run, agent_type: AgentType) -> None:
    """Follows every path to the present. Most of a run can be spent here, so it may pause and hand over rows."""
    run.pausable = 1
    catch_up_agents(run, agent_type)
    run.pausable = 0
    if is_traced(agent_type) and not (run.fault | run.paused):
        for slot in range(count_of(run, agent_type)):
            trace_sprint(run, agent_type, agent_at(run, agent_type, slot), run.state.now)


@native
def catch_up_recorded(run: Run) -> None:
    for index in range(run.program.type_count):
        if _is_recorded(run.program.types[index]):
            _catch_up(run, run.program.types[index])


@native
def catch_up_all(run: Run) -> None:
    """Also the paths of which nothing is kept, so that no fault on them goes unseen."""
    for index in range(run.program.type_count):
        _catch_up(run, run.program.types[index])


@native
def _record_agents(run: Run, agent_type: AgentType) -> None:
    table, now = run[agent_type.states.table], run.state.now
    for slot in range(count_of(run, agent_type)):
        agent = agent_at(run, agent_type, slot)
        cursor = seek(run, agent_type, agent)
        if exists(agent_type.states.write):
            row = next_row(run, table)
            row[0], row[1], row[2] = run.state.number, now, agent.id
            agent_type.states.write(run, cursor, now, row + 3)
            table.count += 1
        if exists(agent_type.tally):
            agent_type.tally(run, cursor, now, run.spare)
            for index in range(agent_type.total_count):
                add_to_row(run, run.tallies, agent_type.totals_at + index, run.spare[index])
        if is_traced(agent_type):
            trace(run, agent_type, agent, now)
        spend(run, 1)
        if run.fault:
            return


@native
def record(run: Run) -> None:
    """Records the present, to which the recorded agents have caught up."""
    program, tallies = run.program, run.tallies
    fill(tallies, 0.0, 2 * program.counts_width)
    tallies[0], tallies[1], run.recording = run.state.number, run.state.now, 1
    if program.coupling.is_recorded:
        balance_books(run)
    for index in range(program.type_count):
        tallies[KEYS + index] = count_of(run, program.types[index])
        if _is_recorded(program.types[index]) and not run.fault:
            _record_agents(run, program.types[index])
    if program.coupling.is_recorded:
        take_back(run)
    if program.sample.size:
        weigh_counts(run, tallies)
    run.recording = 0
    if not run.fault:
        round_row(run, tallies)
        copy(next_row(run, run.counts), tallies, run.counts.width)
        run.counts.count += 1
        run.state.recorded = run.state.now
        poll_if_put_off(run)


@native
def _record_final(run: Run, agent_type: AgentType) -> None:
    table, now = run[agent_type.final.table], run.state.now
    rows = table.count
    for slot in range(count_of(run, agent_type)):
        agent = agent_at(run, agent_type, slot)
        cursor = seek(run, agent_type, agent)
        if exists(agent_type.final.write):
            row = next_row(run, table)
            row[0], row[1] = run.state.number, agent.id
            agent_type.final.write(run, cursor, now, row + 2)
            table.count += 1
        if exists(agent_type.check_values):
            agent_type.check_values(run, cursor, now)
        if is_traced(agent_type) and run.state.recorded != now:
            trace(run, agent_type, agent, now)
        spend(run, 1)
        if run.fault:
            table.count = rows
            return


@native
def record_final(run: Run) -> None:
    """Records the living, who have all caught up, as the run leaves them."""
    program, run.recording = run.program, 1
    if program.coupling.signal_count:
        balance_books(run)
    for index in range(program.type_count):
        agent_type = program.types[index]
        is_read = exists(agent_type.final.write) or exists(agent_type.check_values) or is_traced(agent_type)
        if is_read and not run.fault:
            _record_final(run, agent_type)
    if program.coupling.signal_count:
        take_back(run)
    run.recording = 0


@native
def record_living(run: Run) -> None:
    """Gives the lineage its rows for the agents that have not ended."""
    for index in range(run.program.type_count):
        agent_type = run.program.types[index]
        for slot in range(count_of(run, agent_type)):
            record_life(run, agent_type, agent_at(run, agent_type, slot), NAN, NONE)
