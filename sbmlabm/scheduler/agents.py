"""Agents as rows, each with its own clock: finding one and its parts, and bringing it up to the present."""

from sbmlabm.dynamics.leaps.reading import mark_as_read
from sbmlabm.dynamics.leaps.sprinting import begin_sprint, reach_candidate, try_candidate
from sbmlabm.dynamics.leaps.structs import leap_of, leaps_of
from sbmlabm.dynamics.path import copy_cursor, cross, follow
from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import (
    INF,
    as_agent,
    as_cursor,
    as_floats,
    as_ints,
    defer_fault,
    exists,
    fetch_words,
    next_row,
    reserve,
    row_at,
    smaller,
)
from sbmlabm.native.memory import NONE, Array
from sbmlabm.native.primitives import inlined, native, reinterpreter
from sbmlabm.native.random import below, rounded_length, uniform, unit, word_at
from sbmlabm.native.state import Agent, Cursor, Note
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.tissue.courses import fetch_piece
from sbmlabm.scheduler.tissue.tiles import may_wait

FITS_IN_CACHE = 2048  # agents
_PICKS_AHEAD = 4
_as_notes = reinterpreter(Array[Note])  # type: ignore[type-abstract]


@inlined
def count_of(run: Run, agent_type: AgentType) -> int:
    return run[agent_type.population].count


@inlined
def agent_at(run: Run, agent_type: AgentType, slot: int) -> Agent:
    """It holds only until an agent of the type is born or removed."""
    return as_agent(run[agent_type.population].rows.rows + slot * agent_type.width)


@native
def give_handles(run: Run, agent_type: AgentType, first: int) -> None:
    """To the rows from `first` on, which have none. From now on the population keeps its handles up."""
    population = run[agent_type.population]
    rows = population.rows.count
    if reserve(run, population.slots, rows) and reserve(run, population.notes, rows):
        for slot in range(first, rows):
            agent_at(run, agent_type, slot).handle = as_ints(population.slots.rows)[slot] = slot
        population.has_handles, population.slots.count, population.notes.count = 1, rows, rows


@inlined
def require_handles(run: Run, agent_type: AgentType) -> bool:
    """Has to come before anything refers to an agent of the type. Says whether there was memory for them."""
    if not run[agent_type.population].has_handles:
        give_handles(run, agent_type, 0)
    return run[agent_type.population].has_handles != 0


@inlined
def slot_of(run: Run, agent_type: AgentType, handle: int) -> int:
    """It is past the living if the handle is free."""
    return as_ints(run[agent_type.population].slots.rows)[handle]


@inlined
def slot_if_living(run: Run, agent_type: AgentType, handle: int, agent_id: float) -> int:
    """NONE if that agent has gone, whether or not another has its handle now."""
    slot = slot_of(run, agent_type, handle)
    return slot if slot < count_of(run, agent_type) and agent_at(run, agent_type, slot).id == agent_id else NONE


@inlined
def note_of(run: Run, agent_type: AgentType, handle: int) -> Note:
    return _as_notes(run[agent_type.population].notes.rows)[handle]


@inlined
def fetch_row(run: Run, agent_type: AgentType, slot: int) -> None:
    fetch_words(as_floats(agent_at(run, agent_type, slot)), agent_type.width)


@inlined
def pick_slot(run: Run, agent_type: AgentType) -> int:
    """Uniformly. In a large population, the row that a later pick will give is fetched meanwhile."""
    population = run[agent_type.population]
    pick, population.pick, count = population.pick, uniform(population.picks), population.count
    if count <= FITS_IN_CACHE:
        return int(pick * count)
    length, later = rounded_length(count), unit(word_at(population.picks.counter, _PICKS_AHEAD - 1))
    fetch_row(run, agent_type, int(later * length))
    return int(pick * length) if pick * length < count else below(run.state.stream, count)


@inlined
def trail_of(agent_type: AgentType, agent: Agent) -> Cursor:
    """The cursor that serves reads. It never passes the present."""
    return as_cursor(as_floats(agent) + agent_type.trail_at)


@inlined
def lead_of(agent_type: AgentType, agent: Agent) -> Cursor:
    """The cursor that runs ahead on the same path, to find the agent's next firing."""
    return as_cursor(as_floats(agent) + agent_type.lead_at)


@inlined
def forget_lead(agent_type: AgentType, agent: Agent) -> None:
    if agent_type.lead_at != NONE:
        lead_of(agent_type, agent).start = INF


@native
def blame(run: Run, agent_type: AgentType, agent: Agent, t: float) -> None:
    """Notes whose fault it is, unless that is known."""
    if run.fault_type == NONE:
        run.fault_type, run.fault_agent, run.fault_time = agent_type.index, agent.id, t


@inlined
def is_traced(agent_type: AgentType) -> bool:
    return exists(agent_type.trajectories.write)


@native
def _add_row(run: Run, agent_type: AgentType, agent: Agent, t: float) -> None:
    table = run[agent_type.trajectories.table]
    row = next_row(run, table)
    row[0], row[1], row[2] = run.state.number, t, agent.id
    agent_type.trajectories.write(run, trail_of(agent_type, agent), t, row + 3)
    if run.program.has_lineage:
        row[table.width - 1] = NONE
    table.count += 1


@native
def trace_sprint(run: Run, agent_type: AgentType, agent: Agent, t: float) -> None:
    """Makes an exact sprint again, to add the rows of its jumps up to t."""
    if not exists(agent_type.leaps):
        return
    trail, leaps = trail_of(agent_type, agent), leaps_of(agent_type)
    leap, y = leap_of(agent_type, trail), run[leaps.work.read]
    if not (leaps.sprints.are_thinned and leap.key):
        return
    course, length = run[leaps.sprints.course], (t if t < leap.end else leap.latest) - leap.start
    leaps.load(run, trail, leap.start, run[leaps.work.start])
    begin_sprint(run, leaps, trail, leap, y)
    for candidate in range(leap.jumps):
        if not reach_candidate(run, leaps, trail, leap, length, y):
            break
        time, made, is_new = smaller(leap.start + course.gone, t), course.made, candidate >= leap.traced
        mark_as_read(run, leaps, leap.key, time)
        if is_new:
            _add_row(run, agent_type, agent, time)
        try_candidate(run, leaps, trail, leap, y)
        if is_new and course.made > made:
            _add_row(run, agent_type, agent, time)
        elif is_new:
            run[agent_type.trajectories.table].count -= 1
        leap.traced += int(is_new)
    mark_as_read(run, leaps, 0.0, t)


@inlined
def trace(run: Run, agent_type: AgentType, agent: Agent, t: float) -> None:
    """Adds a row to the agent's trajectory."""
    trace_sprint(run, agent_type, agent, t)
    _add_row(run, agent_type, agent, t)


@native
def trace_change(run: Run, agent_type: AgentType, agent: Agent) -> None:
    """Adds the row on one side of a change from outside, which with a lineage names the firing that made it."""
    trace(run, agent_type, agent, run.state.now)
    if run.program.has_lineage and run.in_firing:
        table = run[agent_type.trajectories.table]
        row_at(table, table.count - 1)[table.width - 1] = run.state.firings


@inlined
def take_up_lead(run: Run, agent_type: AgentType, agent: Agent) -> None:
    """Moves the trail to the lead's segment, if the present has reached that."""
    trail = trail_of(agent_type, agent)
    if agent_type.lead_at != NONE and trail.start < lead_of(agent_type, agent).start <= run.state.now:
        copy_cursor(run, agent_type, trail, lead_of(agent_type, agent))


@native
def _catch_up(run: Run, agent_type: AgentType, agent: Agent) -> None:
    trail, now = trail_of(agent_type, agent), run.state.now
    if may_wait(run, agent_type) and fetch_piece(run, agent_type, agent):
        return
    if is_traced(agent_type):
        while trail.end <= now and not (run.fault | run.paused):
            t = trail.end
            trace(run, agent_type, agent, t)
            if cross(run, agent_type, trail) and not run.fault:
                trace(run, agent_type, agent, t)
    else:
        take_up_lead(run, agent_type, agent)
        if trail.end <= now:
            follow(run, agent_type, trail, now)
    if run.fault:
        blame(run, agent_type, agent, trail.start)


@inlined
def seek(run: Run, agent_type: AgentType, agent: Agent) -> Cursor:
    """The trail, on the segment that holds the present."""
    trail = trail_of(agent_type, agent)
    if agent_type.stepper and trail.end <= run.state.now:
        _catch_up(run, agent_type, agent)
    return trail


@native
def peek(run: Run, agent_type: AgentType, cursor: Cursor, t: float) -> Cursor:
    """A cursor on the same path whose segment holds t: this one, or else the scout."""
    if agent_type.stepper and cursor.end <= t:
        cursor = copy_cursor(run, agent_type, run[agent_type.scout], cursor)
        follow(run, agent_type, cursor, t)
        defer_fault(run)
    return cursor
