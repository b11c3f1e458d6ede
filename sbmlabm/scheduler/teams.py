"""Work that each agent of a type does by itself, shared among threads where there is enough of it.

A thread of the team has a workspace of its own, and a copy of the state's head in which the population is only its
slice of the rows, with a list of its own for the events of an instant. Each path is what it would be alone, so the
threads leave no trace.
"""

from sbmlabm.dynamics.ode_lanes import may_use_lanes
from sbmlabm.dynamics.pending import COMMON_LIST, open_list
from sbmlabm.dynamics.runge_kutta.memo import borrow_memo, forget_steps, return_memo, set_memo_aside
from sbmlabm.dynamics.steppers.ode import stepper_of
from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import exists, work_done
from sbmlabm.native.memory import LANES, NONE
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.workspace import Run, Waiting
from sbmlabm.scheduler.agents import agent_at, count_of, seek, take_up_lead, trail_of
from sbmlabm.scheduler.lockstep import advance_together, gains_from_lanes
from sbmlabm.scheduler.ode_lanes import restart_in_lanes
from sbmlabm.scheduler.tissue.tiles import may_wait

_CATCH_UP, _RESTART = range(2)
_FEWEST, _FEWEST_TRIED, _MOST_TRIED = 64, 16, 512  # agents: that are shared out, and whose work foretells the others'


@native
def _work_on_slice(run: Run, agent_type: AgentType, task: int, first: int, end: int) -> None:
    population = run[agent_type.population]
    rows, count = population.rows.rows, population.count
    population.rows.rows, population.count = rows + first * agent_type.width, end - first
    if task == _RESTART:
        restart_in_lanes(run, agent_type)
    else:
        advance_together(run, agent_type)
        for slot in range(end - first):
            if run.fault | run.paused:
                break
            seek(run, agent_type, agent_at(run, agent_type, slot))
    population.rows.rows, population.count = rows, count


@native
def work_in_team(run: Run, whole: Run, type_index: int, task: int, first: int, end: int) -> int:
    """For a thread of the team. Says whether it has got through these slots."""
    agent_type = run.program.types[type_index]
    run.fault_type, run.pausable = NONE, whole.pausable
    if not open_list(run, agent_type, COMMON_LIST):
        return 0
    if may_use_lanes(agent_type):
        borrow_memo(run, whole, stepper_of(agent_type), first, end)
    _work_on_slice(run, agent_type, task, first, end)
    if may_use_lanes(agent_type):
        return_memo(run, stepper_of(agent_type))
    return int(not (run.fault | run.paused))


@native
def _share_out(run: Run, agent_type: AgentType, task: int) -> None:
    count, first = count_of(run, agent_type), 0
    if exists(run.team.share) and agent_type.is_self_contained and count >= _FEWEST:
        first, before = min(max(count // 32 & -LANES, _FEWEST_TRIED), _MOST_TRIED), work_done(run)
        _work_on_slice(run, agent_type, task, 0, first)
        work = (work_done(run) - before) * (count - first) // first
        if work >= run.team.worthwhile and not (run.fault | run.paused):
            if may_use_lanes(agent_type):
                set_memo_aside(run, agent_type, stepper_of(agent_type), first if task == _RESTART else 0)
            if not run.fault:
                run.team.share(agent_type.index, task, first, work)
            return
    if not (run.fault | run.paused):
        _work_on_slice(run, agent_type, task, first, count)


@native
def _is_better_left_to_lanes(run: Run, agent_type: AgentType) -> bool:
    if run.abreast.served_at != run.state.now and gains_from_lanes(agent_type):
        for slot in range(count_of(run, agent_type)):
            agent = agent_at(run, agent_type, slot)
            take_up_lead(run, agent_type, agent)
            if trail_of(agent_type, agent).end <= run.state.now:
                return True
    return False


@inlined
def catch_up_agents(run: Run, agent_type: AgentType) -> None:
    """Follows every path to the present. A run that is made abreast of others pauses for that."""
    if run.abreast.is_member and _is_better_left_to_lanes(run, agent_type):
        run.abreast.waiting, run.paused = Waiting.TO_CATCH_UP.value, 1
    elif may_wait(run, agent_type):
        for slot in range(count_of(run, agent_type)):
            if not (run.fault | run.paused):
                seek(run, agent_type, agent_at(run, agent_type, slot))
    elif agent_type.stepper:
        _share_out(run, agent_type, _CATCH_UP)


@inlined
def restart_paths(run: Run, agent_type: AgentType) -> None:
    """Begins every path anew for an exchange step. The type has to be one that may use lanes."""
    forget_steps(run, stepper_of(agent_type))
    _share_out(run, agent_type, _RESTART)
