"""Agents that never meet, followed a few families at a time. `simulation.legs` calls these from its threads.

`whole` is the run itself, and `run` one thread's part of it, with a state and a workspace of its own. A cohort of
agents is copied into that state and advanced by the main loop, so its queue and its rows stay in the cache. The whole
is not changed until all cohorts have come through.
"""

from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import INF, NAN, as_floats, as_ints, copy, exists, next_row, reserve, row_at
from sbmlabm.native.columns import piece_of
from sbmlabm.native.memory import NONE, Floats, Ints
from sbmlabm.native.primitives import inlined, native, prefetch, reinterpreter
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import agent_at, count_of
from sbmlabm.scheduler.ends import record_ends_of_agents
from sbmlabm.scheduler.founding import empty_population
from sbmlabm.scheduler.journal import FIRST_NEWBORN, WIDTH
from sbmlabm.scheduler.population import add_rows, ancestry_of
from sbmlabm.scheduler.queues import due_time, requeue_all
from sbmlabm.scheduler.recording import catch_up_all, record_final, record_living
from sbmlabm.scheduler.runs import advance, rewind_timetables
from sbmlabm.scheduler.totals import add_rows_of_counts
from sbmlabm.scheduler.trees import fill_queue, set_leaf, size_queue

_AHEAD = 24  # rows of the journal, which are fetched meanwhile
_as_run = reinterpreter(Run)


@native
def _take_cohort(run: Run, whole: Run, agent_type: AgentType, first: int, last: int) -> None:
    program, state = run.program, run.state
    state.now, state.recorded, state.living, run.leg.round_at = whole.state.now, whole.state.recorded, last - first, NAN
    for index in range(program.rule_count):
        run[program.rules[index].state].last_at = whole[program.rules[index].state].last_at
    for index in range(program.type_count):
        reach = run[program.types[index].population].reach
        empty_population(run, program.types[index])
        run[program.types[index].population].reach = reach
    if run.fault or not add_rows(run, agent_type, last - first):
        return
    population = run[agent_type.population]
    population.count = last - first
    copy(population.rows.rows, as_floats(agent_at(whole, agent_type, first)), population.count * agent_type.width)
    for slot in range(population.count):
        agent_at(run, agent_type, slot).handle = slot
    if population.queued:
        requeue_all(run, agent_type)


@native
def _keep_survivors(run: Run) -> None:
    for index in range(run.program.type_count):
        agent_type = run.program.types[index]
        survivors, population = run[agent_type.survivors], run[agent_type.population]
        if reserve(run, survivors, survivors.count + population.count):
            copy(row_at(survivors, survivors.count), population.rows.rows, population.count * agent_type.width)
            survivors.count += population.count


@native
def _record_survivors(run: Run) -> None:
    record_final(run)
    if run.program.continuity.is_recorded:
        record_ends_of_agents(run)
    if run.program.has_lineage:
        record_living(run)


@native
def add_counts(run: Run, other: Run, first: int) -> int:
    """Adds the other's rows of counts from `first` on to those of this run, and takes them away."""
    for index in range(other.counts.count - first):
        add_rows_of_counts(run, row_at(run.counts, index), row_at(other.counts, first + index))
    other.counts.count = first
    return 0


@native
def follow_families(run: Run, whole: Run, type_index: int, first: int, last: int) -> int:
    """Advances the agents in these slots, and their descendants, to `run.until`. Says whether all got there."""
    for start in range(first, last, run.leg.cohort):
        counted = run.counts.count
        _take_cohort(run, whole, run.program.types[type_index], start, min(start + run.leg.cohort, last))
        rewind_timetables(run)
        advance(run)
        if not (run.fault | run.state.ending):
            catch_up_all(run)
            if run.leg.is_last:
                _record_survivors(run)
            else:
                _keep_survivors(run)
        if run.fault | run.state.ending:
            return 0
        run.leg.survivors += run.state.living
        if counted:
            add_counts(run, run, counted)
    return 1


@native
def start_part(run: Run) -> int:
    run.program.setup(run)
    return 0


@native
def number_newborns(whole: Run, parts: Ints, part_count: int, starts: Ints, order: Ints) -> int:
    """`order` lists the rows of the parts' journals in the order of the run. Those of part i begin at `starts[i]`."""
    next_id = whole.state.next_id
    for rank in range(starts[part_count]):
        if rank + _AHEAD < starts[part_count]:
            index = piece_of(starts, part_count, order[rank + _AHEAD])
            coming = row_at(_as_run(parts[index]).leg.journal, order[rank + _AHEAD] - starts[index])
            prefetch(coming + FIRST_NEWBORN)
            prefetch(coming + (WIDTH + FIRST_NEWBORN))
        index = piece_of(starts, part_count, order[rank])
        run, place = _as_run(parts[index]), order[rank] - starts[index]
        journal = run.leg.journal
        end = row_at(journal, place + 1)[FIRST_NEWBORN] if place + 1 < journal.count else run.state.next_id
        for newborn in range(int(row_at(journal, place)[FIRST_NEWBORN]), int(end)):
            run.leg.ids[newborn - int(whole.state.next_id)] = next_id
            next_id += 1
    return 0


@inlined
def _true_id(run: Run, whole: Run, agent_id: float) -> float:
    """A part numbers its newborns as if it were alone."""
    return agent_id if agent_id < whole.state.next_id else run.leg.ids[int(agent_id - whole.state.next_id)]


@native
def renumber(run: Run, whole: Run, column: Floats, rows: int, width: int) -> int:
    for index in range(rows):
        column[index * width] = _true_id(run, whole, column[index * width])
    return 0


@native
def make_room(whole: Run, type_index: int, count: int) -> int:
    """Readies a population for this many survivors. Says whether there was memory."""
    population = whole[whole.program.types[type_index].population]
    population.count = population.rows.count = population.slots.count = population.notes.count = count
    population.has_handles = 1
    buffers = reserve(whole, population.rows, count) and reserve(whole, population.slots, count)
    return int(buffers and reserve(whole, population.notes, count) and size_queue(whole, population.queue, count))


@native
def admit_survivors(run: Run, whole: Run, type_index: int, rows: Floats, first: int, count: int) -> int:
    """Gives some of a part's survivors the slots from `first` on, where their rows may be already."""
    agent_type = run.program.types[type_index]
    population = whole[agent_type.population]
    for slot in range(first, first + count):
        agent = agent_at(whole, agent_type, slot)
        if exists(rows):
            copy(as_floats(agent), rows + (slot - first) * agent_type.width, agent_type.width)
        agent.id = _true_id(run, whole, agent.id)
        agent.handle = as_ints(population.slots.rows)[slot] = slot
        if agent_type.ancestry_at != NONE:
            ancestry_of(agent_type, agent).parent = _true_id(run, whole, ancestry_of(agent_type, agent).parent)
        set_leaf(population.queue, slot, due_time(whole, agent_type, agent) if population.queued else INF)
    return 0


@native
def close_leg(whole: Run, run: Run) -> int:
    """Gives the whole its queues, and the time and the counts of a part that has all the counts."""
    program, state = whole.program, whole.state
    state.now, state.recorded, state.living = run.state.now, run.state.recorded, 0
    for index in range(program.rule_count):
        whole[program.rules[index].state].last_at = run[program.rules[index].state].last_at
    for index in range(program.type_count):
        state.living += count_of(whole, program.types[index])
        fill_queue(whole[program.types[index].population].queue, count_of(whole, program.types[index]))
    for index in range(run.counts.count):
        copy(next_row(whole, whole.counts), row_at(run.counts, index), whole.counts.width)
        whole.counts.count += 1
    return 0


EXPORTS = (start_part, follow_families, number_newborns, renumber, make_room, admit_survivors, add_counts, close_leg)
