"""Where the courses of an agent's terms are kept: cubics in time, which its site and those near it add up."""

from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import INF, fill, reserve, row_at
from sbmlabm.native.courses import FIRST_TERM, SHOWN_AT, TERM_WORDS, WINDOW, CoursesState, Source
from sbmlabm.native.memory import Floats
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.state import Agent
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import trail_of
from sbmlabm.scheduler.trees import clear_queue

_FIRST_STEP = 1e-3  # of the model's time scale


@inlined
def courses_state(run: Run) -> CoursesState:
    return run[run.program.courses.state]


@inlined
def source_of(run: Run, agent_type: AgentType) -> Source:
    return run.program.courses.sources[agent_type.index]


@inlined
def row_of(run: Run, source: Source, handle: int) -> Floats:
    return row_at(run[source.state].rows, handle)


@inlined
def course_in(row: Floats, term: int) -> Floats:
    return row + (FIRST_TERM + TERM_WORDS * term)


@inlined
def coefficient(course: Floats, power: int, t: float) -> float:
    """Of its Taylor series about t."""
    x = t - course[0]
    if power == 0:
        return course[1] + x * (course[2] + x * (course[3] + x * course[4]))
    if power == 1:
        return course[2] + x * (2 * course[3] + x * 3 * course[4])
    return course[3] + x * 3 * course[4] if power == 2 else course[4]


@inlined
def set_course(course: Floats, origin: float, c0: float, c1: float, c2: float, c3: float) -> None:
    course[0], course[1], course[2], course[3], course[4] = origin, c0, c1, c2, c3


@native
def start_courses(run: Run, agent_type: AgentType, agent: Agent) -> None:
    """Shows a newborn's stored values, until its path has started."""
    source = source_of(run, agent_type)
    rows, values = run[source.state].rows, run[source.work]
    if reserve(run, rows, agent.handle + 1):
        rows.count, row = max(rows.count, agent.handle + 1), row_of(run, source, agent.handle)
        fill(row, 0.0, rows.width)
        row[SHOWN_AT], row[WINDOW] = -INF, courses_state(run).step_length
        source.first_values(run, trail_of(agent_type, agent), run.state.now, values)
        for term in range(source.term_count):
            set_course(course_in(row, term), run.state.now, values[term], 0.0, 0.0, 0.0)


@native
def reset_courses(run: Run) -> None:
    """Agents start on a step of no length."""
    own, now = courses_state(run), run.state.now
    own.step_start, own.step_end, own.step_length = now, now, _FIRST_STEP * run.program.time_scale
    own.is_renewing, own.strays, own.worst, own.firings, own.shaken, own.lag = 1, 0, 0.0, 0, 0, 0.0
    for index in range(run.program.type_count):
        source = run.program.courses.sources[index]
        if source.term_count:
            run[run.program.types[index].population].has_courses, run[source.state].rows.count = 1, 0
            clear_queue(run, run[source.state].queue)
        for term in range(source.term_count):
            run[source.terms[term].state].scale = run[source.terms[term].state].stiffness = 0.0
