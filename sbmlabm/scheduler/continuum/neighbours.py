"""Who is within reach now: for local aggregates, and as the partners in a rule.

No answer depends on the order in which a grid finds agents, since that depends on what else it has been asked.
"""

from sbmlabm.native.basics import INF, NAN, copy, exists, fill, larger, reserve, row_at
from sbmlabm.native.continuum import PACE, Grid
from sbmlabm.native.memory import NEVER, NONE, Floats
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.program import Rule
from sbmlabm.native.random import next_word, word_at
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import agent_at, count_of, require_handles, seek, slot_of
from sbmlabm.scheduler.continuum.courses import coefficient
from sbmlabm.scheduler.continuum.enclosures import renew_enclosure
from sbmlabm.scheduler.continuum.grids import found_of, review, search
from sbmlabm.scheduler.continuum.spots import (
    POINT_WORDS,
    agent_of,
    box_of,
    charge,
    distances,
    grid_at,
    locate,
    make_spot,
    placed,
    spot_of,
)
from sbmlabm.scheduler.trees import first_due, first_handle, set_due
from sbmlabm.scheduler.tuples import begin_tuples, extend_tuple, input_agent, slots_in, take_tuple

_COST_OF_LOCATING = 0.5  # in rejected candidates
_ASKED, _LOCATED = 0, 1  # points of the workspace
_ALL = 0  # in place of a lot


@native
def _catch_up(run: Run, grid: Grid) -> None:
    """Brings a quiet grid up to the present. The first question builds it."""
    state, count, now = run[grid.state], count_of(run, grid.type), run.state.now
    if not state.is_built and require_handles(run, grid.type):
        state.is_built, run[grid.type.population].is_placed, state.questions = 1, 1, count
        for slot in range(count):
            if make_spot(run, grid, agent_at(run, grid.type, slot).handle):
                set_due(run, state.queue, agent_at(run, grid.type, slot).handle, now)
    if state.asked_at != now:
        state.asked_at, state.in_rounds, state.questions = now, int(4 * state.questions >= count), 0
    state.questions += 1
    review(run, grid)
    while first_due(state.queue) <= now and not run.fault:
        renew_enclosure(run, grid, first_handle(state.queue))


@native
def _find_near(run: Run, grid: Grid, point: Floats, waste: float) -> int:
    """As `search`, but finds just those that are within reach. Each that has to be located is charged the waste."""
    if not grid.is_live:
        _catch_up(run, grid)
    limit, count = run.program.continuum.limit, 0
    for i in range(0 if run.fault else search(run, grid, point, NEVER)):
        handle, is_near = found_of(run)[i].handle, found_of(run)[i].farthest <= limit
        if not is_near and not run.fault:
            is_near = distances(run, point, locate(run, grid.type, agent_of(run, grid, handle), _LOCATED))[0] <= limit
            if waste:
                charge(run, grid, handle, waste)
        found_of(run)[count].handle = handle
        count += int(is_near)
    return count


@native
def site_near(run: Run, index: float, own_id: float, x: float, y: float, z: float) -> float:
    """A local count or sum around a position, but for the agent with that id. Generated code calls it."""
    gathering, point = run.program.continuum.gatherings[int(index)], run[run.program.continuum.points]
    if not abs(x) + abs(y) + abs(z) < INF:
        return NAN
    fill(point, 0.0, POINT_WORDS)
    point[0], point[2], point[4] = x, y, z
    grid, total, lost = grid_at(run, gathering.grid), 0.0, 0.0
    recording, run.recording = run.recording, 1  # a kernel may have begun a row
    for i in range(_find_near(run, grid, point, 0.0 if gathering.is_stored else _COST_OF_LOCATING)):
        agent, term = agent_of(run, grid, found_of(run)[i].handle), 1.0
        if agent.id == own_id or run.fault:
            continue
        if gathering.held_at != NONE:
            term = box_of(spot_of(run, grid, agent.handle))[gathering.held_at]
        elif gathering.course != NONE:
            term = coefficient(run, grid, agent.handle, gathering.course, gathering.power)
        elif exists(gathering.term):
            term = gathering.term(run, seek(run, grid.type, agent), run.state.now)
        if gathering.power == PACE:
            total = larger(total, term)
            continue
        rounded = total + term
        lost += (total - (rounded - (rounded - total))) + (term - (rounded - total))  # Knuth's two-sum
        total = rounded
    run.recording = recording
    return NAN if run.fault else total + lost if abs(total) < INF else total


@native
def _draw_one(run: Run, rule: Rule, first: int, lot: int) -> None:
    """Keeps one of the tuples from `first` on: that whose ids have the least hash."""
    tuples, least = run[run.program.continuum.tuples], 0
    for number in range(first, tuples.count):
        key = lot
        for index in range(rule.inputs):
            if slots_in(tuples, number)[index] != NONE:
                key = word_at(key, int(agent_at(run, rule.members[index].type, slots_in(tuples, number)[index]).id))
        if number == first or key < least:
            least = key
            copy(row_at(tuples, first), row_at(tuples, number), rule.inputs)
    tuples.count = min(tuples.count, first + 1)


@native
def _extend(run: Run, rule: Rule, partial: int, index: int, known: int, lot: int) -> None:
    """Appends a partial tuple once for each agent near the input `known` that can be this input."""
    tuples, agent_type, centre = run[run.program.continuum.tuples], rule.members[index].type, rule.members[known].type
    agent = agent_at(run, centre, slots_in(tuples, partial)[known])
    if lot == _ALL:
        box = box_of(spot_of(run, grid_at(run, placed(run, centre).live), agent.handle))
        count = search(run, grid_at(run, placed(run, agent_type).live), box, NEVER)
    else:
        point = locate(run, centre, agent, _ASKED)
        count = _find_near(run, grid_at(run, placed(run, agent_type).quiet), point, _COST_OF_LOCATING)
    for i in range(count if reserve(run, tuples, tuples.count + count) else 0):
        extend_tuple(rule, tuples, partial, index, slot_of(run, agent_type, found_of(run)[i].handle))


@native
def _list_tuples(run: Run, rule: Rule, fixed: int, slot: int, lot: int) -> tuple[int, int]:
    """With a lot, it takes only agents that are within reach now, and draws each at once if the first is given."""
    tuples, first = run[run.program.continuum.tuples], 0
    if not begin_tuples(run, rule, tuples, fixed, slot):
        return 0, 0
    for index in range(rule.inputs):
        end = tuples.count
        for partial in range(first, end):
            if index != fixed and not run.fault:
                _extend(run, rule, partial, index, fixed if index == 0 else 0, lot)
        first = first if index == fixed else end
        if lot != _ALL and (fixed == 0 or index == rule.inputs - 1):
            _draw_one(run, rule, first, lot)
    return first, tuples.count


@inlined
def list_near_tuples(run: Run, rule: Rule, fixed: int, slot: int) -> tuple[int, int]:
    """Finds those with this slot as the input `fixed` whose enclosures are within reach. Gives their numbers' ends."""
    return _list_tuples(run, rule, fixed, slot, _ALL)


@native
def are_near(run: Run, rule: Rule) -> bool:
    """Whether the other participants are within reach of the first."""
    point, near = locate(run, rule.members[0].type, input_agent(run, rule, 0), _ASKED), True
    for index in range(1, rule.inputs):
        other = locate(run, rule.members[index].type, input_agent(run, rule, index), _LOCATED)
        near = near and distances(run, point, other)[0] <= run.program.continuum.limit
    return near and not run.fault


@native
def charge_inputs(run: Run, rule: Rule) -> None:
    """For a listed tuple that has turned out to be apart."""
    for index in range(rule.inputs):
        grid = grid_at(run, placed(run, rule.members[index].type).live)
        charge(run, grid, input_agent(run, rule, index).handle, 1 / rule.inputs)


@native
def find_near_partners(run: Run, rule: Rule) -> bool:
    """Draws the owner's partners uniformly, or sees that those it has are still near. Says whether it may fire."""
    if run.participants[1 if rule.owner == 0 else 0].slot != NONE:
        return are_near(run, rule)
    lot = next_word(run.state.stream) | 1
    first, end = _list_tuples(run, rule, rule.owner, run.participants[rule.owner].slot, lot)
    if first < end:
        take_tuple(run, rule, run[run.program.continuum.tuples], first)
    return first < end and not run.fault
