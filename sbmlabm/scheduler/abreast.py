"""Small runs, made abreast so that their agents can fill vector lanes together.

Each is made by a *member*, which has a state and a workspace of its own, and pauses whenever its agents have paths to
follow. Their rows are then gathered in the idle state of the batch, stepped in lanes, and put back. That leaves no
trace, so a run that meets any trouble here is simply left to be made alone.
"""

from sbmlabm.dynamics.ode_lanes import may_use_lanes
from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import (
    INF,
    as_floats,
    as_ints,
    copy,
    defer_fault,
    exists,
    reserve,
    row_at,
    smaller,
    work_done,
)
from sbmlabm.native.memory import LANES, NEVER, NONE
from sbmlabm.native.primitives import inlined, native, reinterpreter
from sbmlabm.native.state import Agent
from sbmlabm.native.workspace import MOST_ABREAST, Run, Waiting
from sbmlabm.scheduler.agents import agent_at, count_of, take_up_lead, trail_of
from sbmlabm.scheduler.founding import empty_state
from sbmlabm.scheduler.lockstep import gains_from_lanes, jump_in_lanes
from sbmlabm.scheduler.lookahead import extend_reach
from sbmlabm.scheduler.ode_lanes import can_run_ahead, step_gathered
from sbmlabm.scheduler.queues import requeue
from sbmlabm.scheduler.stages import begin_run, close_run, reach_end

_LEAST_FOR_A_PAUSE = 4  # work in lanes that makes up for a member's pause, in the units of `spend`
_as_run = reinterpreter(Run)


@inlined
def _member(run: Run, position: int) -> Run:
    return _as_run(run.abreast.members[position - run.abreast.first])


@native
def _let_go_on(member: Run) -> None:
    own = member.abreast
    own.waiting, member.paused, member.pause_wanted = Waiting.NOT.value, 0, 0
    has_ended = reach_end(member)
    if member.fault:
        own.waiting = Waiting.GIVEN_UP.value
    elif has_ended:
        close_run(member)
        own.waiting = Waiting.FINISHED.value


@inlined
def _is_served(member: Run, waiting: int, now: float) -> bool:
    return member.abreast.waiting == waiting and (waiting == Waiting.TO_RUN_AHEAD.value or member.state.now == now)


@inlined
def _has_path_to_follow(member: Run, agent_type: AgentType, agent: Agent, ahead: bool) -> bool:
    if not ahead:
        take_up_lead(member, agent_type, agent)
        return trail_of(agent_type, agent).end <= member.state.now
    if agent.watch_due > member.until or not can_run_ahead(member, agent_type, agent):
        return False
    extend_reach(member, agent_type, agent)
    return True


@native
def _gather(run: Run, agent_type: AgentType, waiting: int, now: float) -> None:
    """A row of `gathered` is the position of an agent's run, and its slot there."""
    population, gathered = run[agent_type.population], run.abreast.gathered
    population.count = 0
    for position in range(run.abreast.first, run.abreast.end):
        member = _member(run, position)
        if not _is_served(member, waiting, now):
            continue
        most = population.count + count_of(member, agent_type)
        if not (reserve(run, population.rows, most) and reserve(run, gathered, most)):
            return
        for slot in range(count_of(member, agent_type)):
            agent = agent_at(member, agent_type, slot)
            if _has_path_to_follow(member, agent_type, agent, waiting == Waiting.TO_RUN_AHEAD.value):
                copy(row_at(population.rows, population.count), as_floats(agent), agent_type.width)
                reference = as_ints(row_at(gathered, population.count))
                reference[0], reference[1], population.count = position, slot, population.count + 1


@native
def _serve(run: Run, agent_type: AgentType, waiting: int, now: float) -> None:
    """What the lanes leave undone, or fail in, the members do themselves."""
    ahead = waiting == Waiting.TO_RUN_AHEAD.value
    _gather(run, agent_type, waiting, now)
    if run.fault:
        return
    run.state.now, run.pausable = now, 1
    stepped = step_gathered(run, agent_type, ahead) if may_use_lanes(agent_type) else jump_in_lanes(run, agent_type)
    stepped, run.pausable = stepped and not run.fault, 0
    defer_fault(run)
    for index in range(count_of(run, agent_type)):
        reference = as_ints(row_at(run.abreast.gathered, index))
        member = _member(run, reference[0])
        agent = agent_at(member, agent_type, reference[1])
        if stepped:
            copy(as_floats(agent), as_floats(agent_at(run, agent_type, index)), agent_type.width)
        if stepped and ahead:
            requeue(member, agent_type, agent)
        member.abreast.is_turned_away = int(ahead and not stepped)


@native
def _serve_most_wanted(run: Run) -> int:
    """Serves the members that want to run ahead, or else those that catch up to the earliest time. Counts them."""
    ahead, behind, now = 0, 0, INF
    for position in range(run.abreast.first, run.abreast.end):
        member = _member(run, position)
        ahead += int(member.abreast.waiting == Waiting.TO_RUN_AHEAD.value)
        if member.abreast.waiting == Waiting.TO_CATCH_UP.value:
            behind = (behind if member.state.now >= now else 0) + int(member.state.now <= now)
            now = smaller(now, member.state.now)
    waiting = Waiting.TO_RUN_AHEAD.value if ahead >= behind else Waiting.TO_CATCH_UP.value
    for index in range(run.program.type_count):
        agent_type = run.program.types[index]
        has_leads = may_use_lanes(agent_type) and agent_type.lead_at != NONE
        if gains_from_lanes(agent_type) and (has_leads or ahead < behind) and not run.fault:
            _serve(run, agent_type, waiting, now if ahead < behind else run.batch.start)
    for position in range(run.abreast.first, run.abreast.end):
        member = _member(run, position)
        if _is_served(member, waiting, now) and not (run.fault | run.paused):
            member.abreast.served_at = now if ahead < behind else -INF
            _let_go_on(member)
    return max(ahead, behind)


@native
def _begin_members(run: Run) -> None:
    own, batch, count = run.abreast, run.batch, run.program.parameter_count
    left = batch.count - batch.finished
    own.first = batch.finished
    own.end = own.first + (left if left <= MOST_ABREAST else min(MOST_ABREAST, left // 2))
    parameters = batch.parameters + own.first * count
    empty_state(run, 0, batch.start, 0, parameters)
    run.program.setup(run)
    for index in range(count, count * (own.end - own.first)):
        own.is_varied |= int(parameters[index] != parameters[index - count])
    for position in range(own.first, own.end):
        member = _member(run, position)
        member.batch.finished, member.stopped, member.worked = position, run.stopped, member.work
        member.abreast.served_at = -INF
        for index in range(own.table_count):
            member[own.tables[index]].count = 0
        begin_run(member)
        member.legs_from = NEVER
        _let_go_on(member)


@native
def _make_group(run: Run) -> None:
    """Makes the next runs abreast, and sees whether that has been worth while."""
    own, before, pauses, finished = run.abreast, work_done(run), 0, 0
    run.fault = 0
    _begin_members(run)
    while not (run.fault | run.paused):
        served = _serve_most_wanted(run)
        if not served:
            break
        pauses += served
    for position in range(own.first, own.end):
        finished += int(_member(run, position).abreast.waiting == Waiting.FINISHED.value)
    own.is_wanted = int(2 * finished > own.end - own.first and work_done(run) - before > _LEAST_FOR_A_PAUSE * pauses)
    own.is_varied = 0


@native
def take_run_made_abreast(run: Run) -> bool:
    """Gives the batch the rows of its next run, unless that has to be made alone. Says whether it has."""
    own, batch = run.abreast, run.batch
    if not exists(own.members) and batch.finished > 0 and batch.finished & (batch.finished - 1) == 0:
        own.offer(work_done(run) // batch.finished)
    if batch.finished >= own.end and own.is_wanted and batch.count - batch.finished >= LANES:
        _make_group(run)
    if run.stopped or batch.finished >= own.end:
        return False
    member = _member(run, batch.finished)
    if member.abreast.waiting != Waiting.FINISHED.value:
        return False
    for index in range(own.table_count):
        table, rows = run[own.tables[index]], member[own.tables[index]]
        if not reserve(run, table, table.count + rows.count):
            return False
        copy(row_at(table, table.count), rows.rows, rows.count * rows.width)
        table.count += rows.count
    batch.finished += 1
    return True
