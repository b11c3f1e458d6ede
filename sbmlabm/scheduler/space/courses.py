"""An agent shows each term that moves as a course, and shows a new one when the truth strays from that.

Readers store the sum of the courses around them, and are written to when one changes. So a disturbance concerns only
the sites that it reaches by more than the tolerance, as in a quantised-state solver (Kofman and Junco 2001).
"""

from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import INF, NAN, after, before, larger, smaller
from sbmlabm.native.courses import POWERS, PRESENT, SHOWN_AT, WILL_STRAY, WINDOW, CourseSum, Source, Term, Use
from sbmlabm.native.memory import Floats
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.state import Agent, Cursor
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import agent_at, blame, seek, trail_of
from sbmlabm.scheduler.publishing import aggregation_state
from sbmlabm.scheduler.signals import TINY, TOLERANCE_IN_RTOL, resolution
from sbmlabm.scheduler.space.course_rows import coefficient, course_in, courses_state, row_of, set_course, source_of
from sbmlabm.scheduler.space.graph import edges_of
from sbmlabm.scheduler.space.occupants import count_at, handle_at, occupant, site_of
from sbmlabm.scheduler.space.quantities import note_site, note_watchers
from sbmlabm.scheduler.trees import set_due

_NODES = (0.0, 0.25, 0.75, 1.0)
_NOISE = 1e-12
_FLOOR_OF_SCALE, _FLOOR_OF_SENT = 1e-4, 1e-7  # the first must outweigh the second, or credits would keep a level astray
_SHARE_FOR_SENT = 0.2  # of the tolerance, so that crediting a medium seldom makes its own terms stray
# Misses, in tolerances: at which a stray is acted on, up to which a new course joins the old, and that is a jump.
_LATEST, _WIDEST_GAP, _JUMP = 2.0, 2.5, 3.0
_CHECKS = 3  # in a window


@inlined
def _cursor_of(run: Run, agent_type: AgentType, agent: Agent) -> Cursor:
    return seek(run, agent_type, agent) if source_of(run, agent_type).follows else trail_of(agent_type, agent)


@inlined
def _sum_at(run: Run, wanted: CourseSum, power: int, site: int) -> float:
    agent_type, source, total = run.program.types[wanted.type], run.program.courses.sources[wanted.type], 0.0
    for place in range(count_at(run, agent_type, site)):
        if power == PRESENT:
            cursor = _cursor_of(run, agent_type, agent_at(run, agent_type, occupant(run, agent_type, site, place)))
            source.values(run, cursor, run.state.now, run[source.work])
            total += run[source.work][wanted.term]
        else:
            row = row_of(run, source, handle_at(run, agent_type, site, place))
            total += coefficient(course_in(row, wanted.term), power, run.state.now)
    return total


@native
def site_course(run: Run, index: float, power: float, site: float) -> float:
    """One coefficient of a sum of courses, about the present. Generated code calls it."""
    if not site >= 0:
        return NAN
    wanted, graph, total = run.program.courses.sums[int(index)], run.program.space.graph, 0.0
    if not wanted.is_near:
        return _sum_at(run, wanted, int(power), int(site))
    first, end = edges_of(graph, graph.neighbours, int(site))
    for edge in range(first, end):
        total += _sum_at(run, wanted, int(power), int(site) + graph.neighbours.steps[edge])
    return total


@inlined
def _medium_row(run: Run, term: Term, site: int) -> Floats:
    medium = run.program.types[term.medium]
    return row_of(run, source_of(run, medium), handle_at(run, medium, site, 0))


@inlined
def tell_readers(run: Run, source: Source, site: int) -> None:
    outdated = run[run.program.space.state].outdated
    if source.is_read_here:
        note_site(run, outdated, site)
    if source.is_read_near:
        note_watchers(run, outdated, site)


@native
def count_as_departed(run: Run, agent_type: AgentType, agent: Agent, sign: float) -> None:
    """What a cell has sent stays at its site when it goes, and does not come along when it arrives."""
    source = source_of(run, agent_type)
    source.values(run, trail_of(agent_type, agent), run.state.now, run[source.work])
    for index in range(source.term_count):
        term = source.terms[index]
        if term.use == Use.SENT.value:
            row = _medium_row(run, term, site_of(run, agent_type, agent))
            course_in(row, term.departed)[1] += sign * run[source.work][index]


@inlined
def _allowed_miss(
    run: Run, agent_type: AgentType, agent: Agent, term: Term, row: Floats, course: Floats, t: float
) -> float:
    own, state, tolerance = courses_state(run), run[term.state], TOLERANCE_IN_RTOL * run.program.rtol
    if term.use == Use.FORESEEN.value:  # it matters only as far as diffusion would have carried it off
        return state.scale / smaller(state.stiffness * (t - own.step_start) + 1e-3, 1.0) + TINY
    size, slope = abs(coefficient(course, 0, t)), abs(coefficient(course, 1, t))
    if term.use == Use.SENT.value:
        site = site_of(run, agent_type, agent)
        amount = abs(course_in(_medium_row(run, term, site), term.amount)[1])
        size = _SHARE_FOR_SENT * amount / count_at(run, agent_type, site) + _FLOOR_OF_SENT * size
    else:
        size += _FLOOR_OF_SCALE * state.scale
    return tolerance * (size + 0.1 * slope * row[WINDOW]) + own.lag * slope + TINY


@native
def _worst_miss(run: Run, agent_type: AgentType, agent: Agent, cursor: Cursor, t: float, of_field: bool) -> float:
    """In tolerances. With `of_field`, only the terms that were foreseen count."""
    source, worst = source_of(run, agent_type), 0.0
    row, values = row_of(run, source, agent.handle), run[source.work]
    source.values(run, cursor, t, values)
    for index in range(source.term_count):
        term, course = source.terms[index], course_in(row, index)
        if term.use == Use.FORESEEN.value or (term.use <= Use.SENT.value and not of_field):
            miss = abs(values[index] - coefficient(course, 0, t))
            miss /= _allowed_miss(run, agent_type, agent, term, row, course, t)
            worst = larger(worst, miss) if miss < INF else INF
    return worst


@inlined
def _interpolate(course: Floats, values: Floats, stride: int, first: float, length: float, now: float) -> None:
    """Through the values at `_NODES`. Curvature that is only rounding noise is dropped."""
    v0, v1, v2, v3 = values[0], values[stride], values[2 * stride], values[3 * stride]
    d01, d12, d23, noise = 4 * (v1 - v0), 2 * (v2 - v1), 4 * (v3 - v2), _NOISE * larger(abs(v0), abs(v3))
    d2 = (d12 - d01) * (4 / 3)
    d3 = (d23 - d12) * (4 / 3) - d2
    d3 = d3 if abs(d3) > noise else 0.0
    d2 = d2 if d3 != 0 or abs(d2) > noise else 0.0
    inverse = 1 / length
    c1, c2 = (d01 - 0.25 * d2 + 0.1875 * d3) * inverse, (d2 - d3) * inverse * inverse
    set_course(course, first, v0, c1, c2, d3 * inverse * inverse * inverse)
    set_course(course, now, v0, coefficient(course, 1, now), coefficient(course, 2, now), course[4])


@native
def show_courses(run: Run, agent_type: AgentType, agent: Agent) -> None:
    """Fits each term on the present segment. One that is followed starts from what readers saw, if that was close."""
    source, now, cursor = source_of(run, agent_type), run.state.now, _cursor_of(run, agent_type, agent)
    row, values, count = row_of(run, source, agent.handle), run[source.work], source.term_count
    window = row[WINDOW]
    first, last = now, now + window
    if source.follows:
        last = larger(smaller(last, before(cursor.end)), now)
        first = larger(smaller(now, last - window), cursor.start)
    is_fitted = last - first > resolution(run)
    source.values(run, cursor, now, values + POWERS * count)
    if is_fitted:
        for node in range(POWERS):
            source.values(run, cursor, smaller(first + _NODES[node] * (last - first), last), values + node * count)
    for index in range(count):
        term, course, value = source.terms[index], course_in(row, index), values[POWERS * count + index]
        if term.use > Use.ESTIMATED.value:
            continue
        if not abs(value) < INF:
            run.fault = source.fault
        gap = coefficient(course, 0, now) - value
        joins = term.use == Use.FOLLOWED.value
        joins = joins and abs(gap) <= _WIDEST_GAP * _allowed_miss(run, agent_type, agent, term, row, course, now)
        if is_fitted:
            _interpolate(course, values + index, count, first, last - first, now)
        if not (is_fitted and abs(course[2] + course[3] + course[4]) < INF):
            set_course(course, now, value, 0.0, 0.0, 0.0)
        course[1] = value
        if joins and course[2] != 0:  # the gap closes as (1 - s)^3
            share = gap / window
            course[1], course[2] = value + gap, course[2] - 3 * share
            course[3], course[4] = course[3] + 3 * share / window, course[4] - share / (window * window)
    row[SHOWN_AT] = now
    if run.fault:
        blame(run, agent_type, agent, now)


@native
def _first_stray(run: Run, agent_type: AgentType, agent: Agent, cursor: Cursor, last: float) -> float:
    own, good = courses_state(run), run.state.now
    spacing = row_of(run, source_of(run, agent_type), agent.handle)[WINDOW] / _CHECKS
    while good < last:
        bad = smaller(larger(good + larger(spacing, (good - run.state.now) / 2), after(good)), last)
        miss = _worst_miss(run, agent_type, agent, cursor, bad, False)
        own.worst = larger(own.worst, miss)
        if miss <= 1:
            good = bad
            continue
        while miss > _LATEST and bad - good > resolution(run):
            middle = good + (bad - good) / 2
            found = _worst_miss(run, agent_type, agent, cursor, middle, False)
            good, bad, miss = (good, middle, found) if found > 1 else (middle, bad, miss)
        return bad
    return INF


@native
def look_for_stray(run: Run, agent_type: AgentType, agent: Agent) -> None:
    """Queues the agent for its first stray on this segment, or else for the segment's end."""
    source, cursor, end = source_of(run, agent_type), _cursor_of(run, agent_type, agent), INF
    if run.fault:
        return
    if source.follows:
        end = cursor.end
    due = _first_stray(run, agent_type, agent, cursor, smaller(courses_state(run).step_end, before(end)))
    row_of(run, source, agent.handle)[WILL_STRAY] = 1.0 if due < INF else 0.0
    due = smaller(due, end) if smaller(due, end) < courses_state(run).step_end else INF
    set_due(run, run[source.state].queue, agent.handle, due)
    aggregation_state(run).due = smaller(aggregation_state(run).due, due)


@native
def check_courses(run: Run, agent_type: AgentType, agent: Agent, has_strayed: bool) -> None:
    """For an agent that is new, has been written to, or is due in the queue."""
    own, source, now = courses_state(run), source_of(run, agent_type), run.state.now
    if own.is_renewing:
        return
    row, cursor = row_of(run, source, agent.handle), _cursor_of(run, agent_type, agent)
    if run.fault:
        return
    if has_strayed or row[SHOWN_AT] == -INF or _worst_miss(run, agent_type, agent, cursor, now, False) > _JUMP:
        if source.is_medium and _worst_miss(run, agent_type, agent, cursor, now, True) > 1:
            own.step_end = aggregation_state(run).due = now
        if has_strayed:
            window = larger(2 * (now - row[SHOWN_AT]), row[WINDOW] / 4)
            own.strays, row[WINDOW] = own.strays + 1, larger(smaller(window, own.step_length), 4 * resolution(run))
        show_courses(run, agent_type, agent)
        tell_readers(run, source, site_of(run, agent_type, agent))
    look_for_stray(run, agent_type, agent)


@inlined
def drop_courses(run: Run, agent_type: AgentType, handle: int) -> None:
    set_due(run, run[source_of(run, agent_type).state].queue, handle, INF)
