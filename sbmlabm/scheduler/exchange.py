"""Keeps account of what cells have sent to a shared medium, against what the medium was foreseen to receive."""

from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import as_floats, exists, fill
from sbmlabm.native.medium import READINGS, MediumState, PoolState, Role
from sbmlabm.native.memory import NONE, Floats
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.program import Member, Rule, Timing
from sbmlabm.native.state import Cursor
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import agent_at, count_of, peek, seek, trail_of

LEVEL, AMOUNT, EXPOSURE, RECEIVED = range(READINGS)
_WINDOWS_SHAKEN = 8


@inlined
def medium_state(run: Run) -> MediumState:
    return run[run.program.medium.state]


@inlined
def pool_state(run: Run, index: int) -> PoolState:
    return run[run.program.medium.pools[index].state]


@native
def read_levels(run: Run) -> Floats:
    """The readings of each pool, now."""
    medium, levels = run.program.medium, run[run.program.medium.levels]
    for index in range(run.program.type_count):
        agent_type = run.program.types[index]
        if exists(agent_type.exchange.levels) and count_of(run, agent_type):
            agent_type.exchange.levels(run, seek(run, agent_type, agent_at(run, agent_type, 0)), run.state.now, levels)
    for index in range(medium.count):
        pool_state(run, index).present = levels[READINGS * index + LEVEL]
    return levels


@native
def surplus(run: Run, last: float, samples: int) -> Floats:
    """What each pool has been sent but has not received, at evenly spaced times that end with `last`."""
    medium, now, work, first = (
        run.program.medium,
        run.state.now,
        run[run.program.medium.work],
        medium_state(run).looked_from,
    )
    for sample in range(samples):
        for index in range(medium.count):
            work[sample * medium.count + index] = pool_state(run, index).carried
    for index in range(run.program.type_count):
        agent_type = run.program.types[index]
        if not agent_type.exchange.role:
            continue
        for slot in range(count_of(run, agent_type)):
            cursor = seek(run, agent_type, agent_at(run, agent_type, slot))
            if run.fault:
                return work
            for sample in range(samples):
                t = last - (last - first) * (samples - 1 - sample) / samples if last > now else now
                cursor = peek(run, agent_type, cursor, t)
                agent_type.exchange.balance(run, cursor, t, work + sample * medium.count)
    return work


@inlined
def _balance(run: Run, agent_type: AgentType, cursor: Cursor, t: float) -> Floats:
    work = run[run.program.medium.work]
    fill(work, 0.0, run.program.medium.count)
    agent_type.exchange.balance(run, peek(run, agent_type, cursor, t), t, work)
    return work


@native
def _expect(run: Run, agent_type: AgentType, cursor: Cursor, sign: float) -> None:
    medium = medium_state(run)
    balance = _balance(run, agent_type, cursor, medium.window_end)
    for index in range(run.program.medium.count):
        pool_state(run, index).expected += sign * balance[index]
    medium.due = run.state.now
    medium.disturbed |= int(agent_type.exchange.role == Role.MEDIUM.value)


@inlined
def count_in(run: Run, agent_type: AgentType, cursor: Cursor) -> None:
    """Adds an agent's future to the surplus that is expected at the window's end."""
    _expect(run, agent_type, cursor, 1.0)


@native
def count_out(run: Run, rule: Rule, member: Member, cursor: Cursor) -> None:
    """Takes the future of an input that is about to change out of that surplus."""
    _expect(run, member.type, cursor, -1.0)
    if rule.timing == Timing.RATE.value:
        medium_state(run).shaken = _WINDOWS_SHAKEN
    if member.removed:
        balance = _balance(run, member.type, cursor, run.state.now)
        for index in range(run.program.medium.count):
            pool_state(run, index).carried += balance[index]
            pool_state(run, index).expected += balance[index]


@inlined
def _stored_amount(run: Run, index: int) -> Floats:
    pool = run.program.medium.pools[index]
    agent_type = run.program.types[pool.medium]
    return as_floats(trail_of(agent_type, agent_at(run, agent_type, 0))) + pool.amount_at


@native
def credit(run: Run, amounts: Floats) -> None:
    """Adds to each pool's stored amount, and notes what that was."""
    for index in range(run.program.medium.count):
        if run.program.medium.pools[index].amount_at != NONE:
            pool_state(run, index).uncredited = _stored_amount(run, index)[0]
            _stored_amount(run, index)[0] += amounts[index]


@native
def balance_books(run: Run) -> None:
    """Makes the amounts in cells and media add up, as records are to show them."""
    credit(run, surplus(run, run.state.now, 1))
    read_levels(run)


@native
def take_back(run: Run) -> None:
    """Undoes `credit` to the last bit, so that a record leaves no trace."""
    for index in range(run.program.medium.count - 1, -1, -1):
        if run.program.medium.pools[index].amount_at != NONE:
            _stored_amount(run, index)[0] = pool_state(run, index).uncredited
