"""Lists every tuple of agents with a bound of its own.

This serves bounds that the user declares, and rates that have no useful bound for the population as a whole.
A tuple whose agent has changed stays in the list, and is rejected if it is drawn.
"""

from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import INF, elapsed, fail, larger, next_row, row_at, smaller, span
from sbmlabm.native.memory import NONE, Floats
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.program import Bound, Channel, Sampler
from sbmlabm.native.random import uniform
from sbmlabm.native.workspace import Fault, Run
from sbmlabm.scheduler.agents import agent_at, count_of, note_of, require_handles, slot_of
from sbmlabm.scheduler.continuum.neighbours import charge_inputs, list_near_tuples
from sbmlabm.scheduler.samplers.tuple_bounds import (
    are_apart,
    check_rate,
    horizon_of,
    survey_agent,
    survey_all,
    tuple_bound,
)
from sbmlabm.scheduler.space.occupants import site_of_slot
from sbmlabm.scheduler.space.partners import list_local_tuples
from sbmlabm.scheduler.tuples import has_enough, input_agent, is_taken, rate_now, take_tuple
from sbmlabm.scheduler.windows import COARSEST_FOR_SIGN, SHORTEST_FOR_SIGN, end_of_window

MOST_TUPLES = 20_000_000
SUM, BOUND, STAMP, HANDLES = range(4)
_COARSENING = 1.05
_DEFAULT_LOOKAHEAD = 0.01  # of the time so far


@inlined
def is_listed(run: Run, channel: Channel) -> bool:
    return run[channel.state].sampler == Sampler.LISTING.value


@inlined
def _is_declared(channel: Channel) -> bool:
    return channel.listing.bound != Bound.ENCLOSED.value


@native
def _longest_window(run: Run, channel: Channel) -> float:
    if not _is_declared(channel):
        return span(run, run.state.now)
    if channel.listing.lookahead > 0:
        return channel.listing.lookahead
    return _DEFAULT_LOOKAHEAD * larger(elapsed(run, run.state.now), _DEFAULT_LOOKAHEAD * run.program.time_scale)


@native
def start(run: Run, channel: Channel) -> None:
    own = run[channel.state]
    own.sampler, own.window = Sampler.LISTING.value, _longest_window(run, channel)
    own.listing.outdated, own.listing.unresolved, run.state.listings, run.state.stale = 1, 0, 1, 1
    for index in range(channel.rule.inputs):
        agent_type = channel.rule.members[index].type
        population = run[agent_type.population]
        if not population.listed and require_handles(run, agent_type):
            population.listed = 1
            for slot in range(population.count):
                note_of(run, agent_type, agent_at(run, agent_type, slot).handle).stamp = 0


@native
def _append(run: Run, channel: Channel, bound: float) -> None:
    own = run[channel.state].listing
    entry = next_row(run, own.tuples)
    own.total += bound
    entry[SUM], entry[BOUND], entry[STAMP] = own.total, bound, run.state.stamp
    for index in range(channel.rule.inputs):
        entry[HANDLES + index] = input_agent(run, channel.rule, index).handle
    own.tuples.count += 1


@inlined
def _next_tuple(run: Run, channel: Channel, fixed: int) -> bool:
    """Counts the participants on by one, but for the input `fixed`. Says whether there was another tuple."""
    for index in range(channel.rule.inputs):
        if index != fixed:
            participant = run.participants[index]
            participant.slot += 1
            if participant.slot < count_of(run, channel.rule.members[index].type):
                return True
            participant.slot = 0
    return False


@native
def _list_participants(run: Run, channel: Channel, fixed: int) -> bool:
    rule, space = channel.rule, run.program.space
    if space.is_listed and rule.inputs:
        run[space.focus][0] = site_of_slot(run, rule.members[0].type, run.participants[0].slot)
    bound = tuple_bound(run, channel)
    if bound == INF:
        return False
    _append(run, channel, bound)
    if fixed == NONE and run[channel.state].listing.tuples.count > MOST_TUPLES:
        fail(run, Fault.TOO_MANY_TUPLES.value, MOST_TUPLES, rule.index)
    return True


@native
def _list_local_tuples(run: Run, channel: Channel, fixed: int, slot: int) -> bool:
    """As `_list_tuples`, for a rule with `where`. With `fixed`, it surveys the few agents that it meets."""
    rule, is_continuous = channel.rule, run.program.continuum.grid_count != 0
    tuples = run[run.program.continuum.tuples] if is_continuous else run[run.program.space.tuples]
    for anchor in range(count_of(run, rule.members[0].type) if fixed == NONE else 1):
        known, own = max(fixed, 0), anchor if fixed == NONE else slot
        first, end = (
            list_near_tuples(run, rule, known, own) if is_continuous else list_local_tuples(run, rule, known, own)
        )
        for number in range(first, end):
            take_tuple(run, rule, tuples, number)
            for index in range(0 if fixed == NONE else rule.inputs):
                survey_agent(run, channel, index, run.participants[index].slot)
            if run.fault:
                return True
            if not _list_participants(run, channel, fixed):
                return False
    return True


@native
def _list_tuples(run: Run, channel: Channel, fixed: int, slot: int) -> bool:
    """Appends every tuple, or those with this slot as the input `fixed`. Fails if the window is too long."""
    rule = channel.rule
    if rule.where:
        return _list_local_tuples(run, channel, fixed, slot)
    for index in range(rule.inputs):
        run.participants[index].slot = slot if index == fixed else 0
    more = has_enough(run, rule)
    while more and not run.fault:
        distinct = True
        for index in range(rule.inputs):
            distinct = distinct and not is_taken(run, rule, index)
        if distinct and not _list_participants(run, channel, fixed):
            return False
        more = _next_tuple(run, channel, fixed)
    return True


@native
def _list_all(run: Run, channel: Channel) -> None:
    """All tuples share the window, so a sign that stays in doubt is looked into less and less closely."""
    state, own = run[channel.state], run[channel.state].listing
    coarser = smaller(_COARSENING * own.resolution, COARSEST_FOR_SIGN)
    own.resolution, own.unresolved = coarser if own.unresolved else SHORTEST_FOR_SIGN, 0
    while True:
        state.window_end = end_of_window(run, state.window, horizon_of(run, channel))
        own.tuples.count, own.total, own.suspect_at = 0, 0.0, INF
        survey_all(run, channel)
        if run.fault or _list_tuples(run, channel, NONE, NONE):
            break
        state.window /= 2
    own.outdated, own.misses, own.live_size = 0, 0, own.tuples.count


@native
def _list_again(run: Run, channel: Channel, agent_type: AgentType, slot: int) -> None:
    """Appends the tuples of one agent."""
    rule, own = channel.rule, run[channel.state].listing
    for index in range(rule.inputs):
        if own.outdated or rule.members[index].type.index != agent_type.index:
            continue
        surveys = run[channel.listing.surveys]
        if rule.inputs == 1:
            survey_agent(run, channel, index, slot)
        elif not (surveys.count or rule.where):
            survey_all(run, channel)
            surveys.count = 1  # once serves all the changes of this update
        fits = run.fault or _list_tuples(run, channel, index, slot)
        own.outdated = int(not fits or own.tuples.count > 2 * own.live_size + 64)


@native
def update_listings(run: Run) -> None:
    """Brings every listing up to date with the agents that have changed."""
    state, program = run.state, run.program
    for i in range(program.channel_count):
        channel = program.channels[i]
        run[channel.state].listing.outdated |= channel.listing.reads_counts & state.recounted
        run[channel.listing.surveys].count = 0
    for change in range(state.changed.count):
        entry = row_at(state.changed, change)
        agent_type, handle = program.types[int(entry[0])], int(entry[1])
        slot = slot_of(run, agent_type, handle)
        if slot < count_of(run, agent_type):
            state.stamp += 1
            note_of(run, agent_type, handle).stamp = state.stamp
            for i in range(program.channel_count):
                if is_listed(run, program.channels[i]):
                    _list_again(run, program.channels[i], agent_type, slot)
    state.changed.count, state.recounted = 0, 0
    for i in range(program.channel_count):
        channel = program.channels[i]
        if is_listed(run, channel) and run[channel.state].listing.outdated:
            _list_all(run, channel)


@native
def _take(run: Run, channel: Channel, entry: Floats) -> bool:
    """Makes a tuple the participants, and says whether it is still the one that was listed."""
    for index in range(channel.rule.inputs):
        agent_type, handle = channel.rule.members[index].type, int(entry[HANDLES + index])
        slot = run.participants[index].slot = slot_of(run, agent_type, handle)
        if slot >= count_of(run, agent_type) or note_of(run, agent_type, handle).stamp > entry[STAMP]:
            return False
    return True


@native
def propose(run: Run, channel: Channel) -> bool:
    own, stream = run[channel.state].listing, run.state.stream
    low, high, position = 0, own.tuples.count - 1, uniform(stream) * own.total
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if row_at(own.tuples, middle)[SUM] < position else (low, middle)
    entry = row_at(own.tuples, low)
    current = _take(run, channel, entry)
    if current and are_apart(run, channel.rule):
        charge_inputs(run, channel.rule)
        return False
    if current and uniform(stream) * entry[BOUND] < rate_now(run, channel, entry[BOUND]):
        return not run.fault
    own.misses += int(not current or not _is_declared(channel))
    if own.misses > own.live_size + 16:  # the rejections have cost as much as listing anew
        own.outdated, run.state.stale = 1, 1
        if not _is_declared(channel):
            run[channel.state].window /= 2
    return False


@native
def audit(run: Run, channel: Channel) -> None:
    """Checks declared bounds at the end of their window, since one that is too low may draw no candidate at all."""
    if _is_declared(channel) and channel.listing.lookahead != INF:
        tuples = run[channel.state].listing.tuples
        for i in range(tuples.count):
            if not run.fault and _take(run, channel, row_at(tuples, i)):
                check_rate(run, channel, row_at(tuples, i)[BOUND])


@native
def expire(run: Run, channel: Channel) -> None:
    audit(run, channel)
    own = run[channel.state]
    own.listing.outdated, own.window = 1, smaller(2 * own.window, _longest_window(run, channel))
