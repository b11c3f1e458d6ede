"""Frees the entries of histories that no cursor can read any more, by marking the others and moving them together.

That gives the entries new numbers, so every cursor that is in use has to be visited, wherever it is kept.
"""

from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import INF, as_cursor, as_floats, copy, row_at, smaller, spend
from sbmlabm.native.history import entry_at, link
from sbmlabm.native.memory import NONE
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.program import Channel
from sbmlabm.native.state import Cursor
from sbmlabm.native.workspace import Run

_FEWEST_FREED = 1024
_SPARE = 1e-6  # of a lag, for rounding


@native
def _visit(run: Run, agent_type: AgentType, cursor: Cursor, marking: bool) -> None:
    """While marking, an entry's `depth` is the earliest time that is read through it. Then `skip` is its new number.

    A cursor that is not in use may hold anything, which at worst keeps too much.
    """
    delays, words = agent_type.delays, as_floats(cursor)
    earliest = smaller(cursor.start, run.state.now) - (1 + _SPARE) * delays.longest(run, cursor) if marking else INF
    for index in range(delays.reference_count):
        word = delays.references[index]
        if 0 <= words[word] < run.state.history.count:
            entry = entry_at(run, words[word])
            if marking:
                entry.depth = smaller(entry.depth, earliest if earliest < INF else -INF)
            else:
                words[word] = entry.skip


@native
def _visit_surveys(run: Run, channel: Channel, marking: bool) -> None:
    """The cursors at which a listing samples a declared bound."""
    rule, surveys = channel.rule, run[channel.listing.surveys]
    for index in range(rule.inputs):
        agent_type = rule.members[index].type
        if not agent_type.delays.count:
            continue
        for slot in range(min(run[agent_type.population].count, surveys.capacity // rule.inputs)):
            cursors = row_at(surveys, slot * rule.inputs + index)
            for sample in range(channel.listing.samples):
                _visit(run, agent_type, as_cursor(cursors + sample * agent_type.cursor_width), marking)


@native
def _visit_copies(run: Run, marking: bool) -> None:
    """Those in the workspace, besides each type's own scout."""
    program, grids = run.program, run.program.continuum.grids
    for index in range(program.continuum.grid_count):
        for number in range(grids[index].crossing_count):
            crossing = grids[index].crossings[number]
            if grids[crossing.partners].type.delays.count:
                _visit(run, grids[crossing.partners].type, run[crossing.scout], marking)
    for index in range(program.channel_count):
        if program.channels[index].listing.samples:
            _visit_surveys(run, program.channels[index], marking)


@native
def _visit_cursors(run: Run, marking: bool, trails_only: bool) -> None:
    for index in range(run.program.type_count):
        agent_type = run.program.types[index]
        if not agent_type.delays.count:
            continue
        population = run[agent_type.population]
        for slot in range(population.count):
            row = row_at(population.rows, slot)
            _visit(run, agent_type, as_cursor(row + agent_type.trail_at), marking)
            if agent_type.lead_at != NONE and not trails_only and as_cursor(row + agent_type.lead_at).start < INF:
                _visit(run, agent_type, as_cursor(row + agent_type.lead_at), marking)
        if not trails_only:
            _visit(run, agent_type, run[agent_type.scout], marking)
    if not trails_only:
        _visit_copies(run, marking)


@native
def _mark(run: Run, trails_only: bool) -> None:
    """Leaves an infinite `depth` in the entries that are not needed, and no link to them in the others."""
    count = run.state.history.count
    for number in range(count):
        entry_at(run, float(number)).depth = INF
    _visit_cursors(run, True, trails_only)
    for number in range(count - 1, -1, -1):
        entry = entry_at(run, float(number))
        if entry.start <= entry.depth:
            entry.previous = NONE
        elif entry.previous != NONE:
            previous = entry_at(run, entry.previous)
            previous.depth = smaller(previous.depth, entry.depth)


@native
def forget(run: Run, trails_only: bool) -> None:
    """With `trails_only`, which is for a run's end, the futures that were looked at go too."""
    history, kept = run.state.history, 0
    _mark(run, trails_only)
    for number in range(history.count):
        entry = entry_at(run, float(number))
        if entry.previous != NONE:
            entry.previous = entry_at(run, entry.previous).skip
        entry.skip = kept if entry.depth < INF else NONE
        kept += int(entry.depth < INF)
    _visit_cursors(run, False, trails_only)
    for number in range(history.count):
        place = int(entry_at(run, float(number)).skip)
        if place != NONE:
            copy(row_at(history, place), row_at(history, number), history.width)
            link(run, place)
    history.count, run.state.history_kept = kept, kept
    spend(run, kept)


@inlined
def forget_if_crowded(run: Run) -> None:
    """Seldom enough that the cost for each entry is constant.

    Never for a neighbour that a formula is gathering, since that formula may have read the number of an entry already.
    """
    if run.state.history.count > 2 * (run.state.history_kept + run.state.living) + _FEWEST_FREED and not run.recording:
        forget(run, False)
