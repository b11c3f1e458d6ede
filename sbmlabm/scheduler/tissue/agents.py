"""Agents coming to the tissue and leaving it, and those on their own steppers straying from their forecasts."""

from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import INF, after, as_floats, as_ints, before, exists, fail, larger, reserve, smaller
from sbmlabm.native.memory import LANES, NONE
from sbmlabm.native.primitives import inlined, lane, native, spread
from sbmlabm.native.state import Agent, Cursor
from sbmlabm.native.tissue import HANDLES, POWERS, STARTS, Block, Layer
from sbmlabm.native.workspace import Fault, Run
from sbmlabm.scheduler.agents import agent_at, seek, slot_of, trail_of
from sbmlabm.scheduler.space.quantities import value_at
from sbmlabm.scheduler.tissue.courses import add_terms_at, find_courses, fresh_of, shares_of, shown_tile, store_courses
from sbmlabm.scheduler.tissue.patches import disturb, end_at
from sbmlabm.scheduler.tissue.tiles import (
    FLOOR,
    TINY,
    add_block,
    bit_of,
    block_at,
    clear_lanes,
    constants_of,
    layer_of,
    owed_to,
    piece_of,
    place_of,
    site_of_agent,
    term_around,
    tile_at,
    tile_of,
    tissue_state,
    tolerance,
    value_of,
)
from sbmlabm.scheduler.trees import set_due

STRAYING = 3.0  # tolerances of a term
_LATEST = 1.5  # times that, at which a stray is acted on
_SAMPLED_SHARE, _EARLIEST, _EARLIEST_BROWNIAN = 1 / 200, 1e-2, 1e-7
_CHECKS = 3  # in a step
_DEEPEST = 1e-2  # of a store's floor: below it, the errors of the agent's own stepper would count as strays
UNDERSHOOT = 10.0  # absolute tolerances by which a value may be below zero by error


@inlined
def agent_in(run: Run, block: Block, index: int) -> Agent:
    agent_type = run.program.types[block.type]
    return agent_at(run, agent_type, slot_of(run, agent_type, as_ints(block)[HANDLES + index]))


@inlined
def matters(layer: Layer) -> bool:
    """To others, as an agent does not that only reads."""
    return layer.size + layer.term_count > 0


@inlined
def queue_agent(run: Run, layer: Layer, handle: int, due: float) -> None:
    set_due(run, run[layer.state].queue, handle, due)
    aggregation = run[run.program.aggregation.state]
    aggregation.due = smaller(aggregation.due, due)


@native
def hold_still(layer: Layer, block: Block, index: int) -> None:
    for i in range(layer.size, POWERS * layer.size):
        piece_of(layer, block, i)[index] = 0.0


@native
def _load(run: Run, layer: Layer, block: Block, index: int) -> None:
    """The values that the type has just written."""
    values = run[layer.work]
    for i in range(layer.size):
        piece_of(layer, block, i)[index] = values[i]
    for i in range(layer.constant_count):
        constants_of(block)[i * LANES + index] = values[layer.size + i]
    hold_still(layer, block, index)


@native
def _unforeseen(run: Run, layer: Layer, block: Block, index: int, tally: int, t: float) -> float:
    """What the agent's store is owed, by the values that the type has just written."""
    own, share = layer.tallies[tally], shares_of(tile_at(run, block.tile), t)
    forecast = lane(value_of(piece_of(layer, block, own.variable), layer.size * LANES, share), index)
    return own.sign * (forecast - run[layer.work][own.variable])


@inlined
def _between_samples(run: Run, layer: Layer, cursor: Cursor) -> float:
    """Short beside the time in which the agent relaxes, and beside that in which its noise has built up so far."""
    now, guess = run.state.now, run.program.time_scale
    relaxation = layer.relaxation_time(run, cursor, now, guess)
    earliest = _EARLIEST * smaller(relaxation, guess) if relaxation < INF else _EARLIEST_BROWNIAN * guess
    length = _SAMPLED_SHARE * smaller(relaxation, larger(now - run.state.start, earliest))
    return smaller(length, run.program.sde_step) if run.program.sde_step else length


@native
def reload(run: Run, block: Block, index: int) -> None:
    """Takes the true values of an agent that is on its own. Its site then has to be solved anew."""
    agent_type, layer, now = run.program.types[block.type], layer_of(run, block.type), run.state.now
    if layer.tally_count:
        shown_tile(run, block.tile)
    own, cursor = tissue_state(run), seek(run, agent_type, agent_in(run, block, index))
    if exists(layer.relaxation_time):
        own.between_samples = smaller(_between_samples(run, layer, cursor), own.between_samples)
    layer.values(run, cursor, now, run[layer.work])
    for tally in range(layer.tally_count):
        owed = owed_to(tile_at(run, block.tile), layer.tallies[tally].store)
        owed[index] += _unforeseen(run, layer, block, index, tally, now)
    _load(run, layer, block, index)


@native
def settle_account(run: Run, agent_type: AgentType, agent: Agent) -> None:
    """Comes before a kernel that may remove or move the agent."""
    layer, site = layer_of(run, agent_type.index), site_of_agent(run, agent_type, agent)
    block, index = block_at(run, place_of(run, layer, agent.handle)), site % LANES
    if block.own & bit_of(site) and layer.tally_count:
        tile = shown_tile(run, block.tile)
        layer.values(run, trail_of(agent_type, agent), run.state.now, run[layer.work])
        for tally in range(layer.tally_count):
            own, owed = layer.tallies[tally], _unforeseen(run, layer, block, index, tally, run.state.now)
            owed_to(tile, own.store)[index] += owed
            piece_of(layer, block, own.variable)[index] -= own.sign * owed


@native
def join_tissue(run: Run, agent_type: AgentType, agent: Agent, is_newborn: bool) -> None:
    layer, site = layer_of(run, agent_type.index), site_of_agent(run, agent_type, agent)
    places, place, bit = run[layer.state].places, tile_of(run, site).first, bit_of(site)
    if matters(layer):
        disturb(run, site)
    while place != NONE and (block_at(run, place).type != agent_type.index or block_at(run, place).taken & bit):
        place = block_at(run, place).next
    place = add_block(run, agent_type.index, site // LANES) if place == NONE else place
    if place == NONE or not reserve(run, places, agent.handle + 1):
        return
    places.count, as_ints(places.rows)[agent.handle] = max(places.count, agent.handle + 1), place
    block = block_at(run, place)
    block.taken, block.own, block.current = block.taken | bit, block.own | bit, block.current | bit
    as_ints(block)[HANDLES + site % LANES], tissue_state(run).is_rearranged = agent.handle, 1
    tissue_state(run).has_current = 1
    if is_newborn:
        layer.first_values(run, trail_of(agent_type, agent), run.state.now, run[layer.work])
    else:
        layer.values(run, trail_of(agent_type, agent), run.state.now, run[layer.work])
    _load(run, layer, block, site % LANES)


@native
def leave_tissue(run: Run, agent_type: AgentType, site: int, handle: int) -> None:
    layer = layer_of(run, agent_type.index)
    if matters(layer):
        disturb(run, site)
    tissue_state(run).fired_at, tissue_state(run).is_rearranged = run.state.now, 1
    block_at(run, place_of(run, layer, handle)).taken &= ~bit_of(site)
    as_ints(run[layer.state].places.rows)[handle] = NONE
    set_due(run, run[layer.state].queue, handle, INF)


@native
def show_newborn(run: Run, agent_type: AgentType, agent: Agent) -> None:
    """Gives it its courses, before its path starts."""
    layer = layer_of(run, agent_type.index)
    if layer.course_count and not run.fault:
        block = block_at(run, place_of(run, layer, agent.handle))
        find_courses(run, layer, block, site_of_agent(run, agent_type, agent), run.state.now, False)
        store_courses(run, layer, trail_of(agent_type, agent))


@native
def _miss(run: Run, block: Block, site: int, cursor: Cursor, t: float) -> float:
    """Of the agent's forecast, as a share of what is allowed."""
    tissue, layer, tile, index = run.program.tissue, layer_of(run, block.type), tile_of(run, site), site % LANES
    scales, share, worst = run[tissue.scales], shares_of(tile, t), 0.0
    clear_lanes(term_around(run, 0), tissue.term_count)
    add_terms_at(run, block, spread(t), share)
    layer.values(run, cursor, t, run[layer.work])
    for i in range(layer.term_count):
        term, value = layer.terms[i], run[layer.work][layer.size + layer.constant_count + i]
        forecast = term_around(run, term)[index]
        miss = abs(value - forecast) / (STRAYING * (abs(forecast) + FLOOR * scales[term]) + TINY)
        if not tissue.terms[term].is_sampled:
            worst = larger(worst, miss) if miss < INF else INF
    for i in range(layer.tally_count):
        term = tissue.stores[layer.tallies[i].store].term
        floor = FLOOR * larger(tissue.terms[term].depth, _DEEPEST) * scales[term]
        amount = abs(lane(value_of(fresh_of(run, tile, term), LANES, share), index)) + floor
        crowd = value_at(run, run.program.space.types[block.type].count, site)
        worst = larger(worst, abs(_unforeseen(run, layer, block, index, i, t)) * crowd / (amount + TINY))
    return worst / tolerance(run)


@native
def _first_stray(run: Run, block: Block, site: int, cursor: Cursor, end: float) -> float:
    """The path is redrawn from then on, so the time must not depend on what chance brings later."""
    agent_type, is_rough, good = run.program.types[block.type], layer_of(run, block.type).is_rough, run.state.now
    start, last = as_floats(tile_of(run, site))[STARTS + site % LANES], end
    if is_rough:
        last = smaller(end, before(cursor.end))
    elif agent_type.solved.size:  # as if no jump were to come
        last = smaller(end, before(cursor.step_end))
    for check in range(1, _CHECKS + 1):
        bad = smaller(start + (end - start) * (check / _CHECKS), last)
        miss = _miss(run, block, site, cursor, bad) if bad > good else 0.0
        while miss > _LATEST and not is_rough and after(after(good)) < bad:
            middle = good + (bad - good) / 2
            found = _miss(run, block, site, cursor, middle)
            good, bad, miss = (good, middle, found) if found > 1 else (middle, bad, miss)
        if miss > 1:
            return after(bad) if is_rough and bad == last else bad
        good = larger(good, bad)
    return INF


@native
def look_for_stray(run: Run, agent_type: AgentType, agent: Agent, is_fresh: bool) -> None:
    """Queues the agent for its first stray on this segment, or else for the segment's end."""
    layer, site, now = layer_of(run, agent_type.index), site_of_agent(run, agent_type, agent), run.state.now
    block, end, due = block_at(run, place_of(run, layer, agent.handle)), end_at(run, site), INF
    if end > now:
        shown_tile(run, block.tile)
        cursor = seek(run, agent_type, agent)
        if run.fault:
            return
        if not is_fresh and _miss(run, block, site, cursor, now) > 1:
            disturb(run, site)
            reload(run, block, site % LANES)
        else:
            due = smaller(_first_stray(run, block, site, cursor, end), cursor.end if agent_type.stepper else INF)
    if due < end or agent.handle < run[layer.state].queue.leaves:
        queue_agent(run, layer, agent.handle, due if due < end else INF)


@native
def tell_tissue(run: Run, agent_type: AgentType, agent: Agent) -> None:
    """The agent is new, or has been written to."""
    own, layer = tissue_state(run), layer_of(run, agent_type.index)
    if own.is_handing:
        return
    own.fired_at, own.is_rearranged = run.state.now, 1
    if place_of(run, layer, agent.handle) == NONE:
        join_tissue(run, agent_type, agent, False)
        queue_agent(run, layer, agent.handle, run.state.now)
    elif matters(layer):
        block, site = block_at(run, place_of(run, layer, agent.handle)), site_of_agent(run, agent_type, agent)
        block.own |= bit_of(site)
        if exists(layer.relaxation_time):  # no check could tell the write from noise
            disturb(run, site)
            reload(run, block, site % LANES)
        else:
            look_for_stray(run, agent_type, agent, False)


@native
def site_amount(run: Run, which: float, site: float, amount: float) -> float:
    """A store's amount with all that it is owed, so that totals add up. Generated code calls it."""
    tissue, index, tile = run.program.tissue, int(site) % LANES, shown_tile(run, int(site) // LANES)
    amount, place = amount + owed_to(tile, int(which))[index], tile.first
    while place != NONE:
        block = block_at(run, place)
        layer, place = layer_of(run, block.type), block.next
        for tally in range(layer.tally_count if (block.taken & block.own) >> index & 1 else 0):
            if layer.tallies[tally].store == int(which):
                cursor = seek(run, run.program.types[block.type], agent_in(run, block, index))
                layer.values(run, cursor, run.state.now, run[layer.work])
                amount += _unforeseen(run, layer, block, index, tally, run.state.now)
    least = -UNDERSHOOT * tolerance(run) * FLOOR * run[tissue.scales][tissue.stores[int(which)].term]
    return 0.0 if least <= amount < 0 else amount


@native
def require_media(run: Run) -> None:
    """Each site has to have one agent of each medium that is at sites."""
    space = run.program.space
    for index in range(run.program.type_count):
        for site in range(space.graph.count if layer_of(run, index).is_medium else 0):
            if value_at(run, space.types[index].count, site) != 1:
                fail(run, Fault.NOT_ONE_MEDIUM.value, value_at(run, space.types[index].count, site), index)
