"""What generated code calls to read sites and to draw one. Sites are indexes here, and NaN stands for none."""

from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import NAN, exists
from sbmlabm.native.memory import NONE
from sbmlabm.native.primitives import native
from sbmlabm.native.random import below, uniform
from sbmlabm.native.space import Aggregate
from sbmlabm.native.state import Stream
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import agent_at, seek
from sbmlabm.scheduler.space.graph import edge_between, edges_of, first_at_least, weight_of
from sbmlabm.scheduler.space.occupants import count_at, occupant
from sbmlabm.scheduler.space.quantities import draw_site, read


@native
def site_index(run: Run, number: float) -> float:
    graph = run.program.space.graph
    index = first_at_least(graph.numbers, 0, graph.count - 1, number)
    return float(index) if graph.numbers[index] == number else NAN


@native
def site_degree(run: Run, site: float) -> float:
    if not site >= 0:
        return NAN
    first, end = edges_of(run.program.space.graph, run.program.space.graph.neighbours, int(site))
    return float(end - first)


@native
def site_weight(run: Run, site: float, other: float) -> float:
    if not (site >= 0 and other >= 0):
        return NAN
    edge = edge_between(run.program.space.graph, int(site), int(other))
    return 0.0 if edge == NONE else weight_of(run.program.space.graph, edge)


@native
def _gather_at(run: Run, aggregate: Aggregate, agent_type: AgentType, site: int) -> float:
    total = 0.0
    for place in range(count_at(run, agent_type, site)):
        cursor = seek(run, agent_type, agent_at(run, agent_type, occupant(run, agent_type, site, place)))
        if run.fault:
            return NAN
        total += aggregate.term(run, cursor, run.state.now)
        run.work -= 1
    return total


@native
def _gather(run: Run, aggregate: Aggregate, site: int) -> float:
    graph, agent_type, total = run.program.space.graph, run.program.types[aggregate.type], 0.0
    if not aggregate.reading.is_near:
        return _gather_at(run, aggregate, agent_type, site)
    first, end = edges_of(graph, graph.neighbours, site)
    for edge in range(first, end):
        total += _gather_at(run, aggregate, agent_type, site + graph.neighbours.steps[edge])
    return total


@native
def site_aggregate(run: Run, index: float, site: float) -> float:
    if not site >= 0:
        return NAN
    aggregate = run.program.space.aggregates[int(index)]
    if not exists(aggregate.term):
        return read(run, aggregate.reading, int(site))
    recording, run.recording = run.recording, 1  # the caller may be half-way through a row, which a poll must leave
    total = _gather(run, aggregate, int(site))
    run.recording = recording
    return total


@native
def draw_neighbour(run: Run, stream: Stream, site: float) -> float:
    graph = run.program.space.graph
    if not site >= 0:
        return NAN
    first, end = edges_of(graph, graph.neighbours, int(site))
    if first == end:
        return NAN
    if not exists(graph.weights):
        return site + graph.neighbours.steps[first + below(stream, end - first)]
    total = graph.running_weights[end - 1]
    edge = first_at_least(graph.running_weights, first, end - 1, uniform(stream) * total)
    return site + graph.neighbours.steps[edge] if total > 0 else NAN


@native
def draw_vacancy(run: Run, stream: Stream, index: float, site: float) -> float:
    """`index` is that of the aggregate which counts vacancies."""
    state = run[run.program.space.state]
    if site == state.offered_at:
        state.offered_at = NONE
        return float(state.offered)
    reading = run.program.space.aggregates[int(index)].reading
    total = read(run, reading, int(site)) if site >= 0 else 0.0
    return float(draw_site(run, reading, int(site), total, stream)) if total > 0 else NAN
