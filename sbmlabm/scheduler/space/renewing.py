"""Renews all courses together, in steps, which costs each reader one write in place of one for each neighbour.

Accuracy does not rest on the steps' length, since a term that strays within one is renewed by itself. They are made as
long as leaves few to do so. Only a field needs them, as its diffusion is solved for a whole step.
"""

from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import INF, after, fail, larger, smaller, span, spend
from sbmlabm.native.courses import WILL_STRAY, WINDOW, Use
from sbmlabm.native.memory import NONE
from sbmlabm.native.primitives import inlined, native, sqrt
from sbmlabm.native.program import Timing
from sbmlabm.native.workspace import Fault, Run
from sbmlabm.scheduler.agents import agent_at, count_of, slot_of
from sbmlabm.scheduler.firing import fire_unseen
from sbmlabm.scheduler.signals import LAG, STEPS_SHAKEN, TINY, TOLERANCE_IN_RTOL, resolution
from sbmlabm.scheduler.space.course_rows import course_in, courses_state, row_of, source_of
from sbmlabm.scheduler.space.courses import check_courses, look_for_stray, show_courses
from sbmlabm.scheduler.space.fields import solve_field
from sbmlabm.scheduler.space.occupants import count_at, residents_of
from sbmlabm.scheduler.space.settling import refresh_agents
from sbmlabm.scheduler.trees import first_due, first_handle

# Shares of the sources that stray in a step: below which it grows, above which it shrinks, and at which it ends.
_FEW, _MANY, _TOO_MANY = 0.04, 0.12, 0.3
_FIELD_TOLERANCE, _SHAKEN_TOLERANCE = 5, 1000  # times that of courses
_COARSEST = 1e-2


@native
def require_media(run: Run) -> None:
    """Each site has to have one agent of each medium that is at sites."""
    for index in range(run.program.type_count):
        if run.program.courses.sources[index].is_medium:
            for site in range(run.program.space.graph.count):
                if count_at(run, run.program.types[index], site) != 1:
                    fail(run, Fault.NOT_ONE_MEDIUM.value, count_at(run, run.program.types[index], site), index)


@inlined
def _sources(run: Run) -> int:
    count = 0
    for index in range(run.program.type_count):
        if run.program.courses.sources[index].term_count:
            count += count_of(run, run.program.types[index])
    return count


@native
def _was_shaken(run: Run) -> bool:
    """Whether something happened in the step that is likely to happen again soon."""
    for index in range(run.program.type_count):
        if run.program.courses.sources[index].term_count and run.program.types[index].reactions.count:
            return True
    has_fired = run.state.firings > courses_state(run).firings
    return has_fired and run.program.rules[run.state.last_rule].timing != Timing.AT.value


@native
def _choose_length(run: Run) -> None:
    own, now = courses_state(run), run.state.now
    share, own.shaken = own.strays / max(_sources(run), 1), max(own.shaken - 1, 0)
    if now < own.step_start + own.step_length:
        own.shaken = STEPS_SHAKEN if _was_shaken(run) else own.shaken
        if now > own.step_start:
            own.step_length = larger(now - own.step_start, own.step_length / 2)
    elif own.worst <= 1:
        own.step_length *= smaller(larger(0.9 / sqrt(sqrt(own.worst + TINY)), 1.05), 2.0)
    else:
        own.step_length *= 1.15 if share < _FEW else 0.85 if share > _MANY else 1.0
    own.step_length = larger(smaller(own.step_length, span(run, now)), 4 * resolution(run))


@native
def _show_all(run: Run, agent_type: AgentType) -> None:
    own, source = courses_state(run), source_of(run, agent_type)
    for slot in range(count_of(run, agent_type)):
        agent = agent_at(run, agent_type, slot)
        row = row_of(run, source, agent.handle)
        row[WINDOW] = smaller(4 * row[WINDOW], own.step_length)
        show_courses(run, agent_type, agent)
        spend(run, 1)
        if run.fault:
            return
        for term in range(source.term_count):
            state = run[source.terms[term].state]
            if source.terms[term].use == Use.FOLLOWED.value:
                state.scale = larger(abs(course_in(row, term)[1]), state.scale)
    for term in range(source.term_count):
        if source.terms[term].use == Use.FOLLOWED.value and run[source.terms[term].state].scale == 0:
            own.lag = LAG * run.program.time_scale  # no relative tolerance can hold as it rises from there


@native
def _solve_fields(run: Run) -> None:
    """Shortens the step until every field is accurate on it."""
    own, courses, plain = courses_state(run), run.program.courses, TOLERANCE_IN_RTOL * run.program.rtol
    tolerance = smaller(plain * (_SHAKEN_TOLERANCE if own.shaken else _FIELD_TOLERANCE), _COARSEST)
    while not run.fault:
        error = 0.0
        for index in range(courses.field_count):
            error = larger(solve_field(run, courses.fields[index], own.step_length, tolerance), error)
        if error <= 1 or own.step_length <= 4 * resolution(run):
            own.worst = error
            return
        own.step_length *= larger(0.8 / sqrt(sqrt(error)), 0.1)


@native
def _write_readers(run: Run, are_media: bool) -> None:
    own = courses_state(run)
    for index in range(run.program.type_count):
        agent_type, source = run.program.types[index], run.program.courses.sources[index]
        if source.is_reader and (source.is_medium != 0) == are_media:
            if not agent_type.coupled.role:  # paths go one step further, for the next fit, and cubics hold no longer
                run[agent_type.population].horizon = after(own.step_end + own.step_length)
            for slot in range(count_of(run, agent_type)):
                if run.fault:
                    return
                run.participants[0].slot = slot
                fire_unseen(run, run.program.rules[residents_of(run, agent_type).refresh])
                spend(run, 1)
            if are_media:  # cells follow the paths that the media have just started
                _show_all(run, agent_type)


@native
def _begin_step(run: Run) -> None:
    own, program, now = courses_state(run), run.program, run.state.now
    _choose_length(run)
    own.is_renewing, own.strays, own.worst, own.firings = 1, 0, 0.0, run.state.firings
    own.step_start, own.lag = now, larger(own.lag * program.courses.fading, resolution(run))
    for index in range(program.type_count):
        if program.courses.sources[index].term_count:
            _show_all(run, program.types[index])
    _solve_fields(run)
    own.step_end = larger(now + own.step_length, after(now))
    _write_readers(run, True)
    _write_readers(run, False)
    own.is_renewing = 0
    for index in range(program.type_count):
        if program.courses.sources[index].term_count:
            for slot in range(count_of(run, program.types[index])):
                look_for_stray(run, program.types[index], agent_at(run, program.types[index], slot))


@inlined
def _first_in_queues(run: Run) -> tuple[int, float]:
    first, due = NONE, INF
    for index in range(run.program.type_count):
        source = run.program.courses.sources[index]
        if source.term_count and first_due(run[source.state].queue) < due:
            first, due = index, first_due(run[source.state].queue)
    return first, due


@native
def attend_courses(run: Run) -> float:
    """Renews the courses that are due, and writes to their readers. Gives the time at which the next are."""
    own, now = courses_state(run), run.state.now
    while not run.fault:
        first, due = _first_in_queues(run)
        if now >= own.step_end or own.strays > 2 + _TOO_MANY * _sources(run):
            _begin_step(run)
        elif due <= now:
            agent_type, source = run.program.types[first], run.program.courses.sources[first]
            agent = agent_at(run, agent_type, slot_of(run, agent_type, first_handle(run[source.state].queue)))
            check_courses(run, agent_type, agent, row_of(run, source, agent.handle)[WILL_STRAY] != 0)
        elif run[run.program.space.state].outdated.count:
            refresh_agents(run)
        else:
            return smaller(due, own.step_end)
        spend(run, 1)
    return now
