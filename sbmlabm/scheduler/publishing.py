"""Sums over all agents of a type, kept in a tree so that one agent's change costs O(log N).

Each agent *publishes* its terms, which hold until they expire: a value if the term stands still or changes in steps,
and a polynomial in time if it moves. Nodes are made anew from their children, so a sum of zeros is exactly zero.
"""

from sbmlabm.dynamics.path import copy_cursor, cross
from sbmlabm.dynamics.search import first_change
from sbmlabm.dynamics.steppers import dispatch
from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.aggregates import (
    COEFFICIENTS,
    EXPIRING,
    EXPIRY,
    FACTS,
    GROSS,
    HIGH,
    LEAST,
    LOW,
    MEMBERS,
    ORIGIN,
    SIZE,
    VALUE,
    WINDOW,
    AggregationState,
    Totals,
)
from sbmlabm.native.basics import INF, after, before, copy, defer_fault, exists, fill, larger, reserve, smaller, span
from sbmlabm.native.memory import NONE, Floats
from sbmlabm.native.primitives import inlined, native, sqrt
from sbmlabm.native.state import Agent, Cursor
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import agent_at, blame, seek, slot_of, trail_of
from sbmlabm.scheduler.polynomials import NODES, interpolate, shift, stretch
from sbmlabm.scheduler.signals import TINY
from sbmlabm.scheduler.trees import empty_node, fetch_way, leaf, make_empty, make_leaf, node
from sbmlabm.scheduler.windows import end_of_window, shortest_window, within_reason

_MOST_SEGMENTS = 64
_FEWEST_FLOATS = 64  # in a window that is fitted


@inlined
def aggregation_state(run: Run) -> AggregationState:
    return run[run.program.aggregation.state]


@inlined
def totals_of(run: Run, agent_type: AgentType) -> Totals:
    return run.program.aggregation.totals[agent_type.index]


@inlined
def polynomial(totals: Totals, words: Floats, term: int) -> Floats:
    return words + (totals.polynomials_at + COEFFICIENTS * term)


@inlined
def _move_origin(totals: Totals, words: Floats, now: float) -> None:
    if words[MEMBERS] and words[ORIGIN] != now:
        for term in range(totals.moving):
            shift(polynomial(totals, words, term), now - words[ORIGIN])
    words[ORIGIN] = now


@native
def _show_root(run: Run, totals: Totals) -> None:
    tree, root, now, state = run[totals.state].tree, run[totals.root], run.state.now, aggregation_state(run)
    copy(root, node(tree, 1), tree.nodes.width)
    if totals.moving:
        length = smaller(root[EXPIRY] - now, span(run, now))
        root[WINDOW] = 1 / length if length > TINY else 0.0
        for term in range(totals.moving):
            stretch(polynomial(totals, root, term), length)
    state.changed, state.due = 1, now


@native
def _set_leaf(run: Run, totals: Totals, handle: int, words: Floats) -> None:
    """`words` are about the present, as is then every node from there to the root."""
    tree, now = run[totals.state].tree, run.state.now
    if not make_leaf(run, tree, handle):
        return
    index, width = tree.leaves + handle, tree.nodes.width
    copy(node(tree, index), words, width)
    node(tree, index)[ORIGIN], node(tree, index)[EXPIRING] = now, handle
    while index > 1:
        own, other, parent = node(tree, index), node(tree, index ^ 1), node(tree, index >> 1)
        copy(parent, other, width)
        _move_origin(totals, parent, now)
        parent[EXPIRY] = smaller(own[EXPIRY], other[EXPIRY])
        parent[EXPIRING] = own[EXPIRING] if own[EXPIRY] < other[EXPIRY] else other[EXPIRING]
        for i in range(MEMBERS, width):
            parent[i] += own[i]
        index >>= 1
    _show_root(run, totals)


@native
def _next_step(run: Run, agent_type: AgentType, totals: Totals, cursor: Cursor, limit: float) -> float:
    """When one of the held steps first changes, or else how far that was looked for."""
    t = after(run.state.now)
    for segment in range(_MOST_SEGMENTS):
        end = smaller(cursor.end, limit) if totals.follows else limit
        change = first_change(run, totals.steps, cursor, t, before(end))
        if change < INF or end == limit:
            return smaller(change, end)
        if segment == 0:
            cursor = copy_cursor(run, agent_type, run[agent_type.scout], cursor)
        t = end
        cross(run, agent_type, cursor)
        if run.fault:
            defer_fault(run)
            break
    return t


@native
def _fit(run: Run, totals: Totals, cursor: Cursor, words: Floats, last: float) -> float:
    """Fits the terms that move from now to `last`. Gives the worst error, in tolerances."""
    now, nodes = run.state.now, words + run[totals.state].tree.nodes.width
    facts, worst = nodes + COEFFICIENTS, 0.0
    samples = COEFFICIENTS if last - now > _FEWEST_FLOATS * (after(abs(last)) - abs(last)) + TINY else 1
    for sample in range(samples):
        t = last if sample == COEFFICIENTS - 1 else now + NODES[sample] * (last - now)
        nodes[sample] = (t - now) / (last - now) if sample else 0.0
        totals.values(run, cursor, t, facts + FACTS * totals.moving * sample)
    if samples > 1:
        totals.enclose(run, cursor, now, last, facts)
    for term in range(totals.moving):
        c, first, sums = polynomial(totals, words, term), facts + FACTS * term, words + (totals.sizes_at + 2 * term)
        size, low, high = TINY, INF, -INF
        fill(c, 0.0, COEFFICIENTS)
        for sample in range(samples):
            found = first + FACTS * totals.moving * sample
            c[sample], size = found[VALUE], larger(size, found[GROSS])
            low, high = smaller(low, c[sample]), larger(high, c[sample])
        sums[SIZE], sums[LEAST] = first[GROSS], 0.0 if low >= 0 else -INF
        if samples > 1:
            error = interpolate(c, nodes, size) / (run.program.rtol * size)
            hides_peak = first[HIGH] > high + size or first[LOW] < low - size
            if not totals.is_rough[term]:
                worst = larger(worst, error) if error < INF and not hides_peak else INF
            stretch(c, 1 / (last - now))
    return worst


@native
def _fit_window(run: Run, totals: Totals, cursor: Cursor, words: Floats, limit: float) -> float:
    """Finds a window, no further than `limit`, on which the fit is good. Gives its end."""
    now, window = run.state.now, within_reason(run, words[WINDOW])
    while True:
        end = end_of_window(run, window, limit)
        error = _fit(run, totals, cursor, words, larger(before(end), now))
        if run.fault and end > after(now):  # a term is not finite at a time that may never come
            defer_fault(run)
            error = INF
        if run.fault:
            return end
        factor = smaller(larger(0.9 / sqrt(sqrt(sqrt(error + TINY))), 0.25), 4.0)
        if error <= 1:
            words[WINDOW] = run[totals.state].window = larger(factor * (end - now), window if end == limit else 0.0)
            return end
        if end - now <= 2 * shortest_window(run) or end == after(now):  # a step that nothing holds
            _fit(run, totals, cursor, words, now)
            words[WINDOW] = window
            return end
        window = smaller(factor, 0.7) * (end - now)


@inlined
def fetch_terms(run: Run, agent_type: AgentType, handle: int) -> None:
    fetch_way(run[totals_of(run, agent_type).state].tree, handle)


@inlined
def _empty_words(run: Run, totals: Totals) -> Floats:
    tree, words = run[totals.state].tree, run[totals.work]
    copy(words, empty_node(tree), tree.nodes.width)
    words[MEMBERS] = 1.0
    return words


@native
def publish(run: Run, agent_type: AgentType, agent: Agent) -> None:
    """Gives the totals this agent's terms from now on. Its path stays as it is."""
    totals, now = totals_of(run, agent_type), run.state.now
    own, words = run[totals.state], _empty_words(run, totals)
    cursor = seek(run, agent_type, agent) if totals.follows else trail_of(agent_type, agent)
    if not run.fault:
        totals.terms(run, cursor, now, words)
    limit = smaller(run[agent_type.population].horizon, now + span(run, now))
    if totals.moving and not run.fault:
        is_known = agent.handle < own.tree.leaves and leaf(own.tree, agent.handle)[WINDOW] > 0
        words[WINDOW] = leaf(own.tree, agent.handle)[WINDOW] if is_known else own.window
        limit = smaller(limit, now + within_reason(run, words[WINDOW]))
        limit = larger(smaller(limit, cursor.end) if totals.follows else limit, after(now))
    if exists(totals.steps.margin) and not run.fault:
        limit = words[EXPIRY] = _next_step(run, agent_type, totals, cursor, larger(limit, after(now)))
    if totals.moving and not run.fault:
        words[EXPIRY] = _fit_window(run, totals, cursor, words, limit)
    if run.fault:
        blame(run, agent_type, agent, now)
    else:
        _set_leaf(run, totals, agent.handle, words)


@native
def publish_stored(run: Run, agent_type: AgentType, agent: Agent) -> None:
    """The same for this instant alone, for an agent whose path has not begun."""
    totals, now = totals_of(run, agent_type), run.state.now
    words, cursor = _empty_words(run, totals), trail_of(agent_type, agent)
    if agent_type.stepper:
        cursor = copy_cursor(run, agent_type, run[agent_type.scout], cursor)
        cursor.anchor, cursor.start, cursor.end, cursor.jump = now, now, now, NONE
        dispatch.start(run, agent_type, cursor, now)
    totals.terms(run, cursor, now, words)
    if totals.moving:
        _fit(run, totals, cursor, words, now)
    if run.fault:  # it may read a signal that has no value yet
        defer_fault(run)
    else:
        _set_leaf(run, totals, agent.handle, words)


@native
def withdraw(run: Run, agent_type: AgentType, handle: int) -> None:
    totals = totals_of(run, agent_type)
    words = _empty_words(run, totals)
    words[MEMBERS] = 0.0
    _set_leaf(run, totals, handle, words)


@native
def renew_totals(run: Run) -> float:
    """Has each agent whose terms have expired publish them anew. Gives the time at which the next do."""
    first = INF
    for index in range(run.program.type_count):
        agent_type, totals = run.program.types[index], run.program.aggregation.totals[index]
        if exists(totals.terms):
            while run[totals.root][EXPIRY] <= run.state.now and not run.fault:
                handle = int(run[totals.root][EXPIRING])
                fetch_terms(run, agent_type, handle)
                publish(run, agent_type, agent_at(run, agent_type, slot_of(run, agent_type, handle)))
            first = smaller(first, run[totals.root][EXPIRY])
    return first


@native
def reset_totals(run: Run) -> None:
    """For a run with no agents yet."""
    aggregation = run.program.aggregation
    aggregation_state(run).due, aggregation_state(run).changed = run.state.now if aggregation.is_used else INF, 0
    for index in range(run.program.type_count):
        totals, population = aggregation.totals[index], run[run.program.types[index].population]
        population.is_summed = int(exists(totals.terms))
        if population.is_summed and reserve(run, run[totals.state].tree.nodes, 2):
            tree, population.has_handles, run[totals.state].window = run[totals.state].tree, 1, INF
            fill(empty_node(tree), 0.0, tree.nodes.width)
            empty_node(tree)[EXPIRY] = INF
            make_empty(tree)
            _show_root(run, totals)
