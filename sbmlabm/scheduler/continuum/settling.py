"""Renews what has expired, and sees to the duties that changes have left, before time goes on."""

from sbmlabm.native.basics import INF, as_ints, fail, row_at, smaller, spend
from sbmlabm.native.continuum import CHECK, IN_HAND, RECOUNT, REFRESH, RELIST, SEARCH, Grid
from sbmlabm.native.memory import NONE
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.program import Sampler
from sbmlabm.native.workspace import Fault, Run
from sbmlabm.scheduler.agents import agent_at, count_of, seek, slot_of
from sbmlabm.scheduler.continuum.courses import renew_courses
from sbmlabm.scheduler.continuum.crossings import end_at_crossing
from sbmlabm.scheduler.continuum.enclosures import renew_enclosure
from sbmlabm.scheduler.continuum.grids import FEW, review
from sbmlabm.scheduler.continuum.ranges import has_left_range, recount
from sbmlabm.scheduler.continuum.spots import agent_of, grid_at, spot_of, unsettle
from sbmlabm.scheduler.firing import fire_unseen
from sbmlabm.scheduler.queues import requeue
from sbmlabm.scheduler.samplers.pair_bins import clear_for_listing
from sbmlabm.scheduler.samplers.pairs import list_pairs, side_of
from sbmlabm.scheduler.trees import first_due, first_handle
from sbmlabm.scheduler.windows import outdate_tuples, renew

_MOST_WRITES, _MOST_WRITES_PER_AGENT = 1_000_000, 100


@inlined
def next_renewal(run: Run) -> float:
    due = INF
    for index in range(run.program.continuum.live_count):
        state = run[grid_at(run, index).state]
        due = smaller(due, smaller(first_due(state.queue), first_due(state.courses)))
    return due


@native
def renew_enclosures(run: Run) -> None:
    for index in range(run.program.continuum.live_count):
        grid = grid_at(run, index)
        queue, courses = run[grid.state].queue, run[grid.state].courses
        while first_due(queue) <= run.state.now and not run.fault:
            renew_enclosure(run, grid, first_handle(queue))
            spend(run, 4)
        while first_due(courses) <= run.state.now and not run.fault:
            renew_courses(run, grid, agent_of(run, grid, first_handle(courses)))
            spend(run, 16)


@inlined
def _refresh(run: Run, grid: Grid, handle: int) -> bool:
    """Writes to the agent if its stored aggregates have changed, and says whether they have."""
    if not grid.is_outdated(run, seek(run, grid.type, agent_of(run, grid, handle)), run.state.now) or run.fault:
        return False
    run.participants[0].slot = slot_of(run, grid.type, handle)
    fire_unseen(run, run.program.rules[grid.refresh])
    return True


@inlined
def _show_anew(run: Run, grid: Grid, handle: int) -> None:
    agent, population = agent_of(run, grid, handle), run[grid.type.population]
    if recount(run, grid, handle, False):
        renew(run, grid.type, agent, population.window, doubts=0)
        if population.queued:
            requeue(run, grid.type, agent)
        if population.listed:
            outdate_tuples(run, grid.type, agent)


@inlined
def _see_to(run: Run, grid: Grid, handle: int) -> int:
    """Does one agent's duties, each before those that it can bring about. Gives how often it was written to."""
    spot, writes = spot_of(run, grid, handle), 0
    spot.duties = spot.duties & RELIST | IN_HAND if spot.bucket == NONE else spot.duties | IN_HAND
    while spot.duties != IN_HAND and writes < _MOST_WRITES and not run.fault:
        duty = spot.duties & -spot.duties
        spot.duties ^= duty
        if duty == RELIST:
            list_pairs(run, grid, handle)
        elif duty == REFRESH:
            writes += int(_refresh(run, grid, handle))
        elif duty == SEARCH:
            end_at_crossing(run, grid, handle)
        elif duty == RECOUNT or (duty == CHECK and has_left_range(run, grid, handle)):
            _show_anew(run, grid, handle)
        spend(run, 1)
    spot.duties = 0
    return writes


@native
def _regroup(run: Run, partners: Grid) -> None:
    """Has every pair listed anew that may name a bucket of the grid."""
    run[partners.state].lost_groups = run[partners.state].has_groups = 0
    for index in range(partners.side_count):
        grid = grid_at(run, side_of(run, partners, index).partners)
        for slot in range(count_of(run, grid.type)):
            unsettle(run, grid, agent_at(run, grid.type, slot).handle, RELIST)


@native
def _clear_pairs(run: Run) -> None:
    for index in range(run.program.channel_count):
        channel = run.program.channels[index]
        if channel.sampler == Sampler.PAIRS.value:
            clear_for_listing(run, channel.pairs)


@native
def settle_continuum(run: Run) -> None:
    continuum, unsettled = run.program.continuum, run[run.program.continuum.state].unsettled
    if run.fault:
        return
    for index in range(continuum.live_count):
        review(run, grid_at(run, index))
        if run[grid_at(run, index).state].lost_groups:
            _regroup(run, grid_at(run, index))
    if unsettled.count > FEW + run.state.living // 4:
        _clear_pairs(run)
    done, writes = 0, 0
    while done < unsettled.count and not run.fault:
        entry, done = as_ints(row_at(unsettled, done)), done + 1
        writes += _see_to(run, grid_at(run, entry[0]), entry[1])
        if writes >= _MOST_WRITES + _MOST_WRITES_PER_AGENT * run.state.living or (writes >= _MOST_WRITES * done):
            fail(run, Fault.ENDLESS_INSTANT.value, writes, run.state.last_rule)
    unsettled.count = 0
