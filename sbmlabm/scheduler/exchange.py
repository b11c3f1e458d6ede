"""Keeps account of what cells have sent to each pool. What that exceeds the foreseen supply by is its *surplus*."""

from sbmlabm.dynamics.path import copy_cursor, cross
from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import INF, as_floats, defer_fault, exists, fill, larger, smaller
from sbmlabm.native.coupling import FLOWS, SAMPLES, Pool
from sbmlabm.native.memory import NONE, Floats
from sbmlabm.native.primitives import bits, from_bits, inlined, native
from sbmlabm.native.program import Member, Rule, Timing
from sbmlabm.native.state import Cursor
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import agent_at, count_of, seek
from sbmlabm.scheduler.population import restart_agent
from sbmlabm.scheduler.signals import ROUNDING, STEPS_SHAKEN, coupling_state, resolution
from sbmlabm.scheduler.sources import MOST_SEGMENTS, first_trail, read_signals
from sbmlabm.scheduler.supply import allowed_surplus, foresee_supply, pool_state

_BASELINE = 0.01
_ZOOMS = 3
_EXPONENT_BITS = 0x7FF << 52


@native
def _add_balances(run: Run, agent_type: AgentType, cursor: Cursor, times: Floats, samples: int, sums: Floats) -> None:
    """Adds an agent's part of the surpluses at each sample's time. If its path stops short, so does the step."""
    segments = 0
    for sample in range(samples):
        t = times[sample]
        while agent_type.stepper and cursor.end <= t:
            if segments == 0:
                cursor = copy_cursor(run, agent_type, run[agent_type.scout], cursor)
            reached, segments = cursor.end, segments + 1
            cross(run, agent_type, cursor)
            if run.fault or (segments >= MOST_SEGMENTS and reached > run.state.now):
                defer_fault(run)
                coupling_state(run).step_end = smaller(coupling_state(run).step_end, reached)
                return
        agent_type.coupled.balance(run, cursor, t, sums + sample * run.program.coupling.pool_count)


@native
def _surpluses(run: Run, first: float, last: float, samples: int) -> Floats:
    """By sample and pool. The samples are evenly spaced, after `first` and up to `last`."""
    work, count, times = (
        run[run.program.coupling.work],
        run.program.coupling.pool_count,
        run[run.program.coupling.times],
    )
    for sample in range(samples):
        times[sample] = last - (last - first) * (samples - 1 - sample) / samples
        for index in range(count):
            work[sample * count + index] = pool_state(run, index).carried
    for index in range(run.program.type_count):
        agent_type = run.program.types[index]
        if exists(agent_type.coupled.balance):
            for slot in range(count_of(run, agent_type)):
                cursor = seek(run, agent_type, agent_at(run, agent_type, slot))
                if run.fault:
                    return work
                if samples == SAMPLES and agent_type.stepper and last < cursor.end:
                    agent_type.coupled.balances(run, cursor, times, work)
                else:
                    _add_balances(run, agent_type, cursor, times, samples, work)
    return work


@native
def surplus_error(run: Run, surpluses: Floats, t: float) -> float:
    """The worst of the pools' surpluses at t, in tolerances."""
    worst = 0.0
    for index in range(run.program.coupling.pool_count):
        error = abs(surpluses[index]) / allowed_surplus(run, run.program.coupling.pools[index], t)
        worst = larger(worst, error) if error < INF else INF
    return worst


@native
def inspect_paths(run: Run) -> None:
    """Looks along every path, and ends the step where a surplus first exceeds its tolerance.

    That time depends on nothing after it, so discarding the paths there biases nothing.
    """
    coupling, count, first, zoom = coupling_state(run), run.program.coupling.pool_count, run.state.now, 0
    while not run.fault:
        last = coupling.step_end
        surpluses, spacing = _surpluses(run, first, last, SAMPLES), (last - first) / SAMPLES
        if coupling.step_end < last:
            first, zoom = run.state.now, 0
            continue
        t, error = last, 0.0
        for sample in range(SAMPLES):
            t = run[run.program.coupling.times][sample]
            error = surplus_error(run, surpluses + sample * count, t)
            for index in range(count):
                pool_state(run, index).expected = surpluses[sample * count + index]
            if error > 1:
                break
        coupling.step_end, coupling.inspected_until, coupling.foreseen_error = t, t, error
        first, zoom = t - spacing, zoom + 1
        if error <= 1 or (zoom >= _ZOOMS and error <= 2) or spacing < resolution(run):
            return


@native
def needs_inspection(run: Run) -> bool:
    """Whether firings have changed the step's end, or what is expected there, since the paths were looked at."""
    coupling, expected = coupling_state(run), run[run.program.coupling.work]
    for index in range(run.program.coupling.pool_count):
        expected[index] = pool_state(run, index).expected
    error = surplus_error(run, expected, coupling.step_end)
    return coupling.step_end < coupling.inspected_until or error > larger(1.0, 1.5 * coupling.foreseen_error)


@native
def _balance_at(run: Run, agent_type: AgentType, cursor: Cursor, t: float) -> Floats:
    work, times = run[run.program.coupling.work], run[run.program.coupling.times]
    times[0] = t
    fill(work, 0.0, run.program.coupling.pool_count)
    _add_balances(run, agent_type, cursor, times, 1, work)
    return work


@native
def _expect(run: Run, agent_type: AgentType, cursor: Cursor, sign: float) -> None:
    balance = _balance_at(run, agent_type, cursor, coupling_state(run).step_end)
    for index in range(run.program.coupling.pool_count):
        pool_state(run, index).expected += sign * balance[index]
    coupling_state(run).due = run.state.now


@inlined
def count_in(run: Run, agent_type: AgentType, cursor: Cursor) -> None:
    """Adds an agent's future to the surplus that is expected at the step's end."""
    if exists(agent_type.coupled.balance):
        _expect(run, agent_type, cursor, 1.0)


@native
def count_out(run: Run, rule: Rule, member: Member, cursor: Cursor) -> None:
    """Takes the future of an input that is about to change out of that surplus. What it has sent stays on the books."""
    if not exists(member.type.coupled.balance):
        return
    _expect(run, member.type, cursor, -1.0)
    if rule.timing == Timing.RATE.value:
        coupling_state(run).shaken = STEPS_SHAKEN
    if member.removed:
        balance = _balance_at(run, member.type, cursor, run.state.now)
        for index in range(run.program.coupling.pool_count):
            pool_state(run, index).carried += balance[index]
            pool_state(run, index).expected += balance[index]


@inlined
def _stored_amount(run: Run, pool: Pool) -> Floats:
    return as_floats(first_trail(run, pool.medium)) + pool.amount_at


@native
def balance_books(run: Run) -> None:
    """Makes the amounts in cells and media add up, as records are to show them, until `take_back`."""
    surpluses = _surpluses(run, run.state.now, run.state.now, 1)
    for index in range(run.program.coupling.pool_count):
        amount = _stored_amount(run, run.program.coupling.pools[index])
        pool_state(run, index).uncredited = amount[0]
        amount[0] += surpluses[index]
    read_signals(run)


@native
def take_back(run: Run) -> None:
    """Undoes `balance_books` to the last bit, so that a record leaves no trace."""
    for index in range(run.program.coupling.pool_count - 1, -1, -1):
        _stored_amount(run, run.program.coupling.pools[index])[0] = pool_state(run, index).uncredited


@native
def credit_surpluses(run: Run, medium: int) -> Floats:
    """Adds the surpluses to the pools of one medium, or with NONE of all, whose paths then have to start anew."""
    now = run.state.now
    surpluses = _surpluses(run, now, now, 1)
    for index in range(run.program.coupling.pool_count):
        pool, state, surplus = run.program.coupling.pools[index], pool_state(run, index), surpluses[index]
        if state.credited_at == now or (medium != NONE and pool.medium != medium):
            continue
        state.credited_at, amount = now, _stored_amount(run, pool)
        if abs(surplus) > ROUNDING * abs(amount[0]):  # rounding errors could keep it short of a threshold for ever
            amount[0] += surplus
            state.carried, state.expected = state.carried - surplus, state.expected - surplus
            state.credited += surplus
    return surpluses


@inlined
def _baseline(run: Run, pool: Pool) -> float:
    """Tallies start from this, so that solvers keep them just as accurate as the pool needs.

    It is a power of two, whose sums are exact: where nothing is sent, the surplus is exactly zero.
    """
    allowed = coupling_state(run).tolerance * abs(run[pool.level].present) * run[pool.state].volume
    return from_bits(bits(_BASELINE * allowed / (run.program.rtol * run.state.living)) & _EXPONENT_BITS)


@native
def _rebase_agents(run: Run, agent_type: AgentType, baselines: Floats, flows: Floats) -> None:
    """Takes each agent's present state as its stored one, and adds up their flows."""
    coupled, now = agent_type.coupled, run.state.now
    for slot in range(count_of(run, agent_type)):
        cursor = seek(run, agent_type, agent_at(run, agent_type, slot))
        if run.fault:
            return
        if exists(coupled.flows):
            coupled.flows(run, cursor, now, flows)
        coupled.rebase(run, cursor, now, baselines)
        if agent_type.solved.size:
            cursor.step_inverse = 0.0
        if agent_type.stepper:
            cursor.anchor = now


@native
def credit_medium(run: Run, medium: AgentType) -> None:
    """Credits one medium in the middle of a step, and starts its path anew from there."""
    credit_surpluses(run, medium.index)
    if run.fault:
        return
    trail, count = first_trail(run, medium.index), run.program.coupling.pool_count
    _expect(run, medium, trail, -1.0)
    received = _balance_at(run, medium, trail, run.state.now)
    for index in range(count):
        received[index] = -received[index]
    _rebase_agents(run, medium, received, received + count)
    restart_agent(run, medium, agent_at(run, medium, 0))
    if not run.fault:
        _expect(run, medium, trail, 1.0)


@native
def open_books(run: Run) -> None:
    """Starts the tallies of a step, and foresees each pool's supply. The coupled paths then have to start anew."""
    program, count, now = run.program, run.program.coupling.pool_count, run.state.now
    baselines = run[program.coupling.work]
    volumes, sent, balance, flows = (
        baselines + count,
        baselines + 2 * count,
        baselines + 3 * count,
        baselines + 4 * count,
    )
    fill(baselines, 0.0, (4 + FLOWS) * count)
    for index in range(program.type_count):
        if exists(program.types[index].coupled.volumes):
            program.types[index].coupled.volumes(run, first_trail(run, index), now, volumes)
            program.types[index].coupled.balance(run, first_trail(run, index), now, balance)
    for index in range(count):
        pool = pool_state(run, index)
        sent[index] = pool.credited - balance[index] - pool.baseline
        pool.volume, pool.credited, pool.carried = abs(volumes[index]), 0.0, 0.0
        baselines[index] = pool.baseline = _baseline(run, program.coupling.pools[index])
    for index in range(program.type_count):
        agent_type = program.types[index]
        if agent_type.coupled.role:
            _rebase_agents(run, agent_type, baselines, flows)
        if exists(agent_type.coupled.balance) and count_of(run, agent_type):
            fill(balance, 0.0, count)
            agent_type.coupled.balance(run, first_trail(run, index), now, balance)  # all its agents have the same
            for other in range(count):
                pool_state(run, other).carried -= count_of(run, agent_type) * balance[other]
    for index in range(count):
        level = run[program.coupling.pools[index].level]
        foresee_supply(run, pool_state(run, index), level, flows + FLOWS * index, sent[index])
