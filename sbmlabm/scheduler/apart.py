"""Takes a cohort's agents one at a time, each as far as the next thing that concerns them all. That needs no queue.

Only what is due at once is queued, so that the journal has a firing's consequences right after it.
"""

from sbmlabm.dynamics.ode_lanes import may_use_lanes
from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import INF, before, exists, fail, larger, smaller, spend
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.workspace import Fault, Run
from sbmlabm.scheduler.agents import agent_at, count_of, slot_of
from sbmlabm.scheduler.instants import MOST_AT_ONE_INSTANT, attend_to
from sbmlabm.scheduler.queues import due_time, requeue_all
from sbmlabm.scheduler.trees import clear_queue, first_due, first_handle
from sbmlabm.scheduler.windows import shortest_window

_AGENTS_FOR_A_FIRING = 8  # so many can be taken out of a queue and put back for what one firing saves


@native
def first_credit(run: Run) -> int:
    """How many agents may be gone through in vain. None if they need queues, for conditions or to wait for lanes."""
    for index in range(run.program.type_count):
        if exists(run.program.types[index].watches.margin) or may_use_lanes(run.program.types[index]):
            return 0
    return 4 * run.leg.cohort


@inlined
def _next_at_once(run: Run, agent_type: AgentType, slot: int) -> tuple[AgentType, int, bool]:
    """An agent that is queued if there is one, or else this one. Says which."""
    for index in range(run.program.type_count):
        other = run.program.types[index]
        queue = run[other.population].queue
        if first_due(queue) < INF:
            return other, slot_of(run, other, first_handle(queue)), True
    return agent_type, slot, False


@native
def _go_through(run: Run, agent_type: AgentType, last: float) -> float:
    """Gives the latest time at which anything was due, or minus infinity."""
    state, slot, latest, stuck_at, stuck_for = run.state, 0, -INF, -INF, 0
    while not (run.fault | state.ending):
        chosen_type, chosen, is_at_once = _next_at_once(run, agent_type, slot)
        if not is_at_once:
            if slot >= count_of(run, agent_type):
                break
            due = due_time(run, agent_type, agent_at(run, agent_type, slot))
            if not due <= last:
                slot += 1
                continue
            state.now, latest = due, larger(latest, due)
        if abs(state.now - stuck_at) > shortest_window(run):
            stuck_at, stuck_for = state.now, 0
        attend_to(run, chosen_type, chosen)
        spend(run, 1)
        stuck_for += 1
        if stuck_for > MOST_AT_ONE_INSTANT:
            fail(run, Fault.ENDLESS_INSTANT.value, stuck_for, state.last_rule)
    return latest


@native
def attend_apart(run: Run) -> int:
    """Does all that is due before the next `at`, and up to the next record or the end. Gives the credit gained."""
    program, state = run.program, run.state
    last, reached = smaller(smaller(run.next_recording, run.until), before(run.next_at)), state.now
    firings, is_busy, run.leg.is_apart = state.firings, True, 1
    for index in range(program.type_count):
        clear_queue(run, run[program.types[index].population].queue)
    while is_busy and not (run.fault | state.ending):
        is_busy = False
        for index in range(program.type_count):
            latest = _go_through(run, program.types[index], last)
            is_busy, reached = is_busy or latest > -INF, larger(reached, latest)
    state.now, run.leg.is_apart = reached, 0
    for index in range(program.type_count):
        if run[program.types[index].population].queued:
            requeue_all(run, program.types[index])
    return _AGENTS_FOR_A_FIRING * (state.firings - firings) - state.living
