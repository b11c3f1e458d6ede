"""Aggregates as signals, for the inputs and the conditions that read them along an agent's path.

One that stands still or changes in steps is seen exactly. One that moves is seen as the first terms of its Taylor
series, until the total that the agents publish strays from that by the tolerance. Then a new exchange step begins.
"""

from sbmlabm.native.aggregates import COEFFICIENTS, EXPIRY, MEMBERS, ORIGIN, SIZE, Feedback, FeedbackState
from sbmlabm.native.basics import INF, after, before, copy, larger, smaller, spend
from sbmlabm.native.memory import NONE, Floats
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import agent_at, count_of
from sbmlabm.scheduler.polynomials import evaluate, shift
from sbmlabm.scheduler.publishing import polynomial, publish, publish_stored
from sbmlabm.scheduler.signals import (
    LAG,
    TINY,
    coupling_state,
    resolution,
    set_constant,
    slope_at,
    tolerance_among,
    value_at,
)
from sbmlabm.scheduler.trees import node

_CHECKS = 24  # in a step of full length
_BISECTIONS = 10
_WIDEST_GAP = 4  # tolerances; beyond it a course starts with a jump
_FLOOR_OF_SIZE = 0.01


@inlined
def _true_values(run: Run) -> Floats:
    values = run[run.program.aggregation.values]
    run.program.aggregation.evaluate(run, run.state.now, values)
    return values


@inlined
def _root(run: Run, feedback: Feedback) -> Floats:
    return node(run[run.program.aggregation.totals[feedback.source].state].tree, 1)


@inlined
def _scale(run: Run, feedback: Feedback) -> float:
    return 1 / larger(_root(run, feedback)[MEMBERS], 1.0) if feedback.is_mean else 1.0


@inlined
def _total(run: Run, feedback: Feedback) -> Floats:
    return polynomial(run.program.aggregation.totals[feedback.source], _root(run, feedback), feedback.term)


@native
def _is_moving(run: Run, feedback: Feedback) -> bool:
    if feedback.source != NONE:
        for power in range(1, COEFFICIENTS):
            if _total(run, feedback)[power]:
                return True
    return False


@native
def _allowed_miss(run: Run, feedback: Feedback, t: float) -> float:
    own, totals, root = run[feedback.state], run.program.aggregation.totals[feedback.source], _root(run, feedback)
    floor = _FLOOR_OF_SIZE * _scale(run, feedback) * root[totals.sizes_at + 2 * feedback.term + SIZE]
    tolerance = run.program.rtol
    if not feedback.is_watched:
        jumps = run.program.types[feedback.source].reactions.count > 0
        tolerance = tolerance_among(run, int(root[MEMBERS]), jumps or coupling_state(run).shaken > 0)
    lag = own.lag * abs(slope_at(own.foreseen, t))
    return tolerance * (abs(value_at(own.foreseen, t)) + floor) + lag + TINY


@native
def _is_off(run: Run, feedback: Feedback, t: float) -> bool:
    true = _scale(run, feedback) * evaluate(_total(run, feedback), t - _root(run, feedback)[ORIGIN])
    return abs(true - value_at(run[feedback.state].foreseen, t)) > _allowed_miss(run, feedback, t)


@native
def _has_strayed(run: Run, feedback: Feedback, value: float) -> bool:
    own, now = run[feedback.state], run.state.now
    if not own.moves:
        return value != own.course.c0 and (value == value or own.course.c0 == own.course.c0)
    return _is_off(run, feedback, now) or (now > coupling_state(run).step_start and not _is_moving(run, feedback))


@native
def feedback_has_strayed(run: Run) -> bool:
    """Whether readers no longer see some feedback as they should, now."""
    aggregation, values = run.program.aggregation, _true_values(run)
    for index in range(aggregation.feedback_count):
        if _has_strayed(run, aggregation.feedbacks[index], values[index]):
            return True
    return False


@inlined
def _show(run: Run, own: FeedbackState, value: float) -> None:
    own.moves = 0
    set_constant(own.course, run.state.now, value)


@native
def show_feedback(run: Run, only_strayed: bool) -> None:
    """Lets readers see the exact values, until the next step begins."""
    aggregation, values = run.program.aggregation, _true_values(run)
    for index in range(aggregation.feedback_count):
        if not only_strayed or _has_strayed(run, aggregation.feedbacks[index], values[index]):
            _show(run, run[aggregation.feedbacks[index].state], values[index])


@native
def feedback_has_stepped(run: Run) -> bool:
    """Whether one that rests has strayed."""
    aggregation, values = run.program.aggregation, _true_values(run)
    for index in range(aggregation.feedback_count):
        feedback = aggregation.feedbacks[index]
        if not run[feedback.state].moves and _has_strayed(run, feedback, values[index]):
            return True
    return False


@native
def settle_feedback(run: Run) -> None:
    """Shows what has strayed, and the sums over it in turn, so that no event sees the one without the other.

    Readers have to be at the present, and to start anew before time goes on.
    """
    for _ in range(run.program.aggregation.depth - 1):
        show_feedback(run, True)
        for index in range(run.program.type_count):
            agent_type = run.program.types[index]
            if agent_type.coupled.role and run[agent_type.population].is_summed:
                for slot in range(count_of(run, agent_type)):
                    if run.fault:
                        return
                    publish(run, agent_type, agent_at(run, agent_type, slot))
                    spend(run, 1)
    show_feedback(run, True)


@native
def _first_miss(run: Run, feedback: Feedback, last: float) -> float:
    coupling, good = coupling_state(run), run.state.now
    earliest = coupling.step_start + resolution(run)
    while good < last:
        bad = smaller(larger(good + coupling.step_length / _CHECKS, after(good)), last)
        if _is_off(run, feedback, bad):
            for _ in range(_BISECTIONS):
                middle = good + (bad - good) / 2
                if middle > larger(good, earliest) and _is_off(run, feedback, middle):
                    bad = middle
                else:
                    good = middle
            return bad
        good = bad
    return INF


@native
def next_stray(run: Run) -> float:
    """When a feedback will stray, if nothing else happens: now if it has, or if it rests and is about to move."""
    aggregation, first = run.program.aggregation, INF
    if feedback_has_strayed(run):
        return run.state.now
    for index in range(aggregation.feedback_count):
        feedback = aggregation.feedbacks[index]
        if run[feedback.state].moves:
            last = smaller(before(_root(run, feedback)[EXPIRY]), coupling_state(run).step_end)
            first = smaller(first, _first_miss(run, feedback, last))
        elif _is_moving(run, feedback):
            return run.state.now
    return first


@native
def _foresee(run: Run, feedback: Feedback, value: float, series: Floats) -> None:
    """The course starts from what readers last saw, since a step back would take them over a threshold twice."""
    own, now, length = run[feedback.state], run.state.now, coupling_state(run).step_length
    course, foreseen, gap, scale = own.course, own.foreseen, value_at(own.course, now) - value, _scale(run, feedback)
    copy(series, _total(run, feedback), COEFFICIENTS)
    shift(series, now - _root(run, feedback)[ORIGIN])
    foreseen.start, foreseen.inverse, foreseen.c0, foreseen.c1 = now, 1 / length, value, scale * series[1] * length
    foreseen.c2, foreseen.c3 = scale * series[2] * length * length, scale * series[3] * length * length * length
    own.lag = larger(own.lag / 2, resolution(run) if value else LAG * run.program.time_scale)
    if not (own.moves and abs(gap) <= _WIDEST_GAP * _allowed_miss(run, feedback, now)):
        gap = 0.0
    course.start, course.inverse, own.moves = now, foreseen.inverse, 1
    course.c0, course.c1 = value + gap, foreseen.c1 - 6 * gap  # the gap closes as (1 - 2 s)^3
    course.c2, course.c3 = foreseen.c2 + 12 * gap, foreseen.c3 - 8 * gap


@native
def foresee_feedback(run: Run) -> None:
    """Gives each feedback its course for the exchange step that begins now."""
    aggregation, values = run.program.aggregation, _true_values(run)
    for index in range(aggregation.feedback_count):
        feedback = aggregation.feedbacks[index]
        if _is_moving(run, feedback):
            _foresee(run, feedback, values[index], values + aggregation.feedback_count)
        else:
            _show(run, run[feedback.state], values[index])


@native
def reset_feedback(run: Run) -> None:
    for index in range(run.program.aggregation.feedback_count):
        own = run[run.program.aggregation.feedbacks[index].state]
        own.lag = 0.0
        set_constant(own.foreseen, run.state.now, 0.0)
        _show(run, own, 0.0)


@native
def show_first_feedback(run: Run) -> None:
    """Sums the founders' stored values, so that their paths and events start from the true signals."""
    for _ in range(run.program.aggregation.depth):
        for index in range(run.program.type_count):
            agent_type = run.program.types[index]
            if run[agent_type.population].is_summed:
                for slot in range(count_of(run, agent_type)):
                    publish_stored(run, agent_type, agent_at(run, agent_type, slot))
                    spend(run, 1)
        show_feedback(run, False)
