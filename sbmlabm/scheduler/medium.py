"""Continuous exchange with a shared medium, window by window, at a cost linear in the number of cells.

Over a window the medium is solved against a foreseen supply, which responds linearly to its level so that a strong
coupling stays stable, and the cells are solved against a cubic through the level that this gives. At the end the
medium is credited with what the cells really sent. A window ends early at the first time that the two differ by more
than the tolerance. That time depends on nothing after it, so discarding the agents' futures there biases nothing.
"""

from sbmlabm.native.basics import INF, after, exists, fill, larger, smaller, span, spend
from sbmlabm.native.medium import READINGS, SAMPLES, Role
from sbmlabm.native.memory import NONE, Floats
from sbmlabm.native.primitives import exp, log, native, sqrt
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import agent_at, count_of, seek
from sbmlabm.scheduler.exchange import AMOUNT, LEVEL, RECEIVED, credit, medium_state, pool_state, read_levels, surplus
from sbmlabm.scheduler.forecast import (
    allowed_surplus,
    foresee_levels,
    foresee_supply,
    forget_forecasts,
    has_strayed,
    set_horizon,
)
from sbmlabm.scheduler.population import restart_agent
from sbmlabm.scheduler.windows import end_of_window, shortest_window

_TOLERANCE_IN_RTOL = 100
_BASELINE = 0.01
_ZOOMS, _MOST_ZOOMS = 3, 14


@native
def _tolerance(run: Run) -> float:
    """While cells change at random it is a few hundredths of their own noise, or each of them would end a window."""
    cells, random, plain = 0, medium_state(run).shaken > 0, _TOLERANCE_IN_RTOL * run.program.rtol
    for index in range(run.program.type_count):
        if run.program.types[index].exchange.role == Role.CELL.value:
            cells, random = (
                cells + count_of(run, run.program.types[index]),
                random or run.program.types[index].reactions.count > 0,
            )
    return larger(smaller(plain * smaller(0.3 * cells, 3000 / sqrt(cells)), 3e-3), plain) if random else plain


@native
def _error(run: Run, surpluses: Floats) -> float:
    """In tolerances."""
    worst = 0.0
    for index in range(run.program.medium.count):
        pool = pool_state(run, index)
        if run.program.medium.pools[index].amount_at != NONE:
            # Solvers' own errors in what passes back and forth are no reason for a shorter window.
            turnover = abs(pool.response * pool.reference) * (
                medium_state(run).window_end - medium_state(run).window_start
            )
            error = abs(surpluses[index]) / (
                allowed_surplus(run, run.program.medium.pools[index]) + run.program.rtol * turnover
            )
            worst = larger(worst, error) if error < INF else INF
    return worst


@native
def _inspect(run: Run) -> None:
    """Looks along every path, and ends the window where the surplus first exceeds the tolerance."""
    medium = medium_state(run)
    medium.looked_from, last, samples = run.state.now, medium.window_end, SAMPLES
    for zoom in range(_MOST_ZOOMS):
        surpluses, sample = surplus(run, last, samples), 0
        while sample < samples - 1 and _error(run, surpluses + sample * run.program.medium.count) <= 1:
            sample += 1
        error, step = _error(run, surpluses + sample * run.program.medium.count), (last - medium.looked_from) / samples
        for index in range(run.program.medium.count):
            pool_state(run, index).expected = surpluses[sample * run.program.medium.count + index]
        last -= step * (samples - 1 - sample)
        medium.looked_from = last - step
        if error <= 1 or (zoom + 1 >= _ZOOMS and error <= 2) or step < shortest_window(run) or run.fault:
            break
    medium.window_end, medium.foreseen_error = larger(last, smaller(after(run.state.now), medium.window_end)), error


@native
def _collect(run: Run) -> Floats:
    """Takes every agent's present state as its stored one. Gives the cells' flow into each pool, and its response.

    What is sent and received is counted from a baseline, so that solvers keep it as accurate as the pool needs.
    """
    flows = run[run.program.medium.work] + run.program.medium.count  # past the surpluses
    baselines, balance = flows + 2 * run.program.medium.count, flows + 3 * run.program.medium.count
    fill(flows, 0.0, 4 * run.program.medium.count)
    for index in range(run.program.medium.count):
        pool = pool_state(run, index)
        baselines[index] = pool.baseline = (
            _BASELINE * allowed_surplus(run, run.program.medium.pools[index]) / (run.program.rtol * run.state.living)
        )
    for index in range(run.program.type_count):
        agent_type = run.program.types[index]
        for slot in range(count_of(run, agent_type) if agent_type.exchange.role and not run.fault else 0):
            cursor = seek(run, agent_type, agent_at(run, agent_type, slot))
            if exists(agent_type.exchange.flows):
                agent_type.exchange.flows(run, cursor, run.state.now, flows)
            agent_type.exchange.rebase(run, cursor, run.state.now, baselines)
            if agent_type.solved.size:
                cursor.step_inverse = 0.0
            if agent_type.stepper:
                cursor.anchor = run.state.now
            agent_type.exchange.balance(run, cursor, run.state.now, balance)
    for index in range(run.program.medium.count):
        pool_state(run, index).carried = -balance[index]
    return flows


@native
def _next_window(run: Run, error: float) -> float:
    medium = medium_state(run)
    factor = smaller(0.75 * exp(-0.25 * log(error)), 3.0) if error <= 1 else 1.0
    return larger((run.state.now - medium.window_start) * factor, smaller(medium.window / 4, span(run, run.state.now)))


@native
def _settle(run: Run) -> None:
    medium = medium_state(run)
    surpluses = surplus(run, run.state.now, 1)
    medium.window = _next_window(run, _error(run, surpluses))
    medium.window_start = run.state.now
    medium.tolerance, medium.shaken = _tolerance(run), max(medium.shaken - 1, 0)
    levels = read_levels(run)
    for index in range(run.program.medium.count):
        pool_state(run, index).received = levels[READINGS * index + RECEIVED] - pool_state(run, index).baseline
    flows = _collect(run)
    if run.fault:
        return
    credit(run, surpluses)
    levels = read_levels(run)
    for index in range(run.program.medium.count):
        pool, level = pool_state(run, index), levels[READINGS * index + LEVEL]
        pool.amount = levels[READINGS * index + AMOUNT]
        pool.peak, pool.peak_level = larger(pool.peak, abs(pool.amount)), larger(pool.peak_level, abs(level))
        if run.program.medium.pools[index].amount_at != NONE:
            foresee_supply(run, pool, flows[2 * index], flows[2 * index + 1], pool.received + surpluses[index], level)
    foresee_levels(run, end_of_window(run, medium.window, INF))
    for index in range(run.program.type_count):
        agent_type = run.program.types[index]
        for slot in range(count_of(run, agent_type) if agent_type.exchange.role and not run.fault else 0):
            restart_agent(run, agent_type, agent_at(run, agent_type, slot))
            spend(run, 1)
    for index in range(run.program.channel_count):
        run[run.program.channels[index].state].listing.outdated, run.state.stale = 1, 1
    _inspect(run)


@native
def attend_medium(run: Run) -> None:
    medium = medium_state(run)
    if run.state.now >= medium.window_end or (medium.disturbed and has_strayed(run)):
        _settle(run)
    else:
        for index in range(run.program.medium.count):
            run[run.program.medium.work][index] = pool_state(run, index).expected
        if _error(run, run[run.program.medium.work]) > larger(1.0, 1.5 * medium.foreseen_error):
            _inspect(run)
    medium.due, medium.disturbed = medium.window_end, 0
    for index in range(0 if run.fault else run.program.type_count):
        agent_type = run.program.types[index]
        if agent_type.exchange.role == Role.MEDIUM.value and (agent_type.reactions.count or agent_type.events.count):
            medium.due, medium.disturbed = (
                smaller(medium.due, seek(run, agent_type, agent_at(run, agent_type, 0)).end),
                1,
            )


@native
def reset_medium(run: Run) -> None:
    """Agents start on a window of no length, in which they see the levels as they are."""
    medium = medium_state(run)
    medium.due, medium.horizon = run.state.now if run.program.medium.coupled else INF, INF
    medium.window_start, medium.window, medium.shaken = run.state.now, run.program.time_scale / 25, 0
    medium.tolerance = _TOLERANCE_IN_RTOL * run.program.rtol
    for index in range(run.program.medium.count):
        pool = pool_state(run, index)
        pool.carried = pool.baseline = pool.amount = pool.peak = pool.peak_level = 0.0
        forget_forecasts(run, pool)
    if run.program.medium.coupled:
        set_horizon(run, run.state.now)


@native
def show_levels(run: Run) -> None:
    levels = read_levels(run)
    for index in range(run.program.medium.count):
        pool_state(run, index).level.c0 = levels[READINGS * index + LEVEL]
