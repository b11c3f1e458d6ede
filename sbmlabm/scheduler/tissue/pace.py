"""Chooses a group's step: its length, its method, and which sites are left to patches. Work is reckoned, not timed."""

from sbmlabm.dynamics.pieces import shortest_step
from sbmlabm.dynamics.progress import note_progress
from sbmlabm.native.basics import INF, fail, fill, larger, smaller, span
from sbmlabm.native.memory import LANES, NONE
from sbmlabm.native.primitives import exp, exponent_of, inlined, load, log, native, power_of_two
from sbmlabm.native.tissue import ERROR_BINS, Pace
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import blame
from sbmlabm.scheduler.tissue.agents import agent_in
from sbmlabm.scheduler.tissue.errors import HOPELESS
from sbmlabm.scheduler.tissue.explicit import attempt_explicit, stiffness
from sbmlabm.scheduler.tissue.groups import (
    ERRORS,
    STAGES,
    START,
    by_site,
    entry_at,
    greatest_of,
    group_of,
    part_at,
    vector,
)
from sbmlabm.scheduler.tissue.implicit import attempt_implicit
from sbmlabm.scheduler.tissue.rates import find_rates
from sbmlabm.scheduler.tissue.tiles import TINY, block_at, clear_lanes, layer_of, tissue_state

_AIM, _MOST_GROWTH, _LEAST_SHARE = 0.6, 5.0, 0.1  # the error that a step is sized for, and its limits
_STABLE, _STIFF_ABOVE = 3.0, 1.5  # a step's length times the fastest rate of relaxation
_EXPLICIT_COST, _IMPLICIT_COST = 7.0, 90.0  # of a step, in derivatives
_SURE = 3.0  # what a step counts as that diffusion is known to have kept short
_MOST_CREDIT = 20.0  # implicit steps
_COST_OF_A_PATCH, _COST_IN_WELLS = 25.0, 4.0  # in steps of one tile
_WORST_IN_A_FIELD = 1e4  # an error beyond this would spoil the balance of its patch
_CLOSE = 1e3  # an attempt with a smaller error is a good start for the next
_FINEST_BIN = -16
_MOST_STALLS = 50


@inlined
def _factor(error: float) -> float:
    return larger(smaller(exp(log(_AIM / (smaller(error, HOPELESS) + TINY)) / 5), _MOST_GROWTH), _LEAST_SHARE)


@inlined
def explicit_cost(run: Run) -> float:
    return _EXPLICIT_COST * group_of(run).cost + group_of(run).handing + 1.0


@inlined
def _implicit_ratio(run: Run) -> float:
    return (_IMPLICIT_COST * group_of(run).cost + group_of(run).handing + 1.0) / explicit_cost(run)


@native
def _longest_stable(run: Run) -> float:
    """For an explicit step, as far as diffusion goes. It is a bound, so the roughest modes die out."""
    tissue, fastest = run.program.tissue, 0.0
    for index in range(tissue.store_count):
        fastest = larger(fastest, run[tissue.hop_rates][index])
    return _STABLE / (fastest * group_of(run).degree * (1.5 if run.program.space.graph.staggered else 2.0))


@native
def review(run: Run, pace: Pace) -> None:
    """Learns from how long the last step has lasted."""
    lasted = run.state.now - pace.start
    if lasted > 0 and pace.length > 0:
        pace.most = larger(2 * lasted, pace.length / 2) if lasted < 0.999 * pace.length else 1.5 * pace.most
        if pace.is_stiff:
            pace.credit += lasted / pace.stable
        note_progress(run, pace.start, run.state.now)
    pace.length = 0.0


@native
def _cheapest_growth(run: Run, worst: float) -> tuple[float, bool]:
    """The factor that costs least, with patches for the tiles that would fail. Says if those that have are few."""
    group, bins, failed = group_of(run), run[run.program.tissue.bins], 0.0
    each = (_COST_OF_A_PATCH if run.program.tissue.has_edges else _COST_IN_WELLS) / max(group.entries.count, 1)
    fill(bins, 0.0, ERROR_BINS)
    for index in range(group.entries.count):
        error = greatest_of(load(by_site(run, ERRORS) + entry_at(group, index).tile * LANES))
        bins[min(max(int(exponent_of(error + TINY)) - _FINEST_BIN, 0), ERROR_BINS - 1)] += each
        failed += each * (error > 1)
    best, lowest, beyond = _factor(worst), 1 / _factor(worst), 0.0
    for index in range(ERROR_BINS - 1, 0, -1):
        beyond += bins[index]
        if 0 < beyond < 1:
            factor = _factor(power_of_two(float(index + _FINEST_BIN)))
            if (1 + beyond) / factor < lowest:
                best, lowest = factor, (1 + beyond) / factor
    return best, failed < 0.7


@native
def _stall(run: Run) -> None:
    """Holds the group still, since its equations may end only just before the run does. In the end it is a fault."""
    group, own, worst, fastest = group_of(run), tissue_state(run), NONE, -1.0
    y, slopes, own.stalls = vector(group, START), vector(group, STAGES), own.stalls + 1
    group.is_kept = 0
    find_rates(run, run.state.now, y, slopes)
    for at in range(group.width if own.stalls > _MOST_STALLS else 0):
        speed = abs(slopes[at]) / (abs(y[at]) + TINY) if abs(slopes[at]) < INF else INF
        if speed > fastest and (y[at] != 0 or speed == INF):
            worst, fastest = at, speed
    for place in range(group.parts.count if own.stalls > _MOST_STALLS else 0):
        part, worst = part_at(group, place), max(worst, 0)
        if 0 <= worst - part.at < layer_of(run, part.type).size * LANES:
            fail(run, layer_of(run, part.type).fault, y[worst], (worst - part.at) // LANES)
            agent = agent_in(run, block_at(run, part.block), worst % LANES)
            blame(run, run.program.types[part.type], agent, run.state.now)
    clear_lanes(slopes, 4 * (group.width // LANES + 1))
    for index in range(group.entries.count):
        clear_lanes(by_site(run, ERRORS) + entry_at(group, index).tile * LANES, 1)


@native
def _attempt(run: Run, pace: Pace, h: float, missed: float) -> tuple[float, bool]:
    """Gives the worst error, and whether the other method is worth trying next."""
    group, ratio = group_of(run), _implicit_ratio(run)
    group.is_kept = group.is_lifted = group.leaks = group.has_doubts = 0
    if not pace.is_stiff:
        is_bound = h > 0.9 * _longest_stable(run)
        pace.credit += _SURE if is_bound else 1.0
        is_due = pace.credit >= 2 * ratio * pace.patience
        worst = attempt_explicit(run, h, is_due)
        if is_due and worst <= 1:
            pace.credit -= ratio / 2
            return worst, is_bound or stiffness(run) > _STIFF_ABOVE
        return worst, False
    spent, worst = group.spent, attempt_implicit(run, h, missed)
    if pace.credit > _MOST_CREDIT * ratio:
        pace.credit, pace.patience = _MOST_CREDIT * ratio, 0.25
    pace.credit -= (group.spent - spent + group.handing) / explicit_cost(run)
    return worst, pace.credit + (h / pace.stable if worst <= 1 else 0.0) < 0


@native
def _change_method(run: Run, pace: Pace, h: float) -> None:
    """Implicit steps start with the credit for two, and one that has to be given up is tried later next time."""
    ratio = _implicit_ratio(run)
    if pace.is_stiff:
        pace.is_stiff, pace.credit, pace.patience, pace.size = 0, 0.0, 4 * pace.patience, smaller(pace.stable, h)
    else:
        pace.is_stiff, pace.credit, pace.stable, pace.size = 1, 1.5 * ratio, h, 2 * ratio * h


@native
def take_step(run: Run, pace: Pace, limit: float, may_refine: bool, budget: float) -> tuple[float, bool]:
    """Gives its end, or the present if that would take more work than the budget. Says whether it was implicit."""
    tissue, group, now = run.program.tissue, group_of(run), run.state.now
    shortest, growth, missed = shortest_step(run, now), _MOST_GROWTH, 0.0
    while not run.fault and group.spent + explicit_cost(run) * (_implicit_ratio(run) if pace.is_stiff else 1) <= budget:
        is_stiff = pace.is_stiff != 0
        size = smaller(smaller(pace.size, pace.most), span(run, now) if is_stiff else _longest_stable(run))
        size = larger(smaller(size, span(run, now)), shortest)
        end = limit if now + 1.05 * size >= limit else now + size
        h = end - now
        worst, changes = _attempt(run, pace, h, missed)
        missed, group.worst = h if is_stiff and worst < _CLOSE else 0.0, worst
        factor, stands = _factor(worst), worst <= 1
        if may_refine and not group.is_rising and worst <= (_WORST_IN_A_FIELD if tissue.has_fields else HOPELESS):
            factor, stands = _cheapest_growth(run, worst)
        if not stands and size <= shortest:
            _stall(run)
            return end, False
        if not stands:
            pace.size, growth = h * smaller(factor, 0.8), 1.0
        elif h >= 0.9 * pace.size or factor < _MOST_GROWTH:  # or else it was cut short, and says little
            pace.size = h * smaller(factor, growth)
        if changes:
            _change_method(run, pace, h)
        if stands:
            tissue_state(run).stalls = 0
            return end, is_stiff
    return now, False
