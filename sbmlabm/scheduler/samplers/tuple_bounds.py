"""The bound on one tuple's rate over a listing's window: enclosed, or as the user has declared it."""

from sbmlabm.native.agent_types import UNBOUNDED
from sbmlabm.native.basics import (
    INF,
    as_floats,
    before,
    copy,
    defer_fault,
    fail,
    larger,
    reserve,
    row_at,
    smaller,
    spend,
)
from sbmlabm.native.memory import Floats
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.program import Bound, Channel, Rule
from sbmlabm.native.workspace import Fault, Run
from sbmlabm.scheduler.agents import agent_at, count_of, peek, seek
from sbmlabm.scheduler.continuum.neighbours import are_near
from sbmlabm.scheduler.tuples import ROUNDING, blame_rule, gather, rate_now
from sbmlabm.scheduler.windows import is_worth_halving, survey

_ALL_SEGMENTS = 1 << 60


@native
def horizon_of(run: Run, channel: Channel) -> float:
    """No input's path goes further."""
    horizon = run[run.program.coupling.state].horizon
    for index in range(channel.rule.inputs):
        horizon = smaller(run[channel.rule.members[index].type.population].horizon, horizon)
    return horizon


@inlined
def _sample_time(run: Run, channel: Channel, sample: int) -> float:
    end = smaller(run[channel.state].window_end, before(horizon_of(run, channel)))
    return end - (end - run.state.now) * (channel.listing.samples - 1 - sample) / channel.listing.samples


@inlined
def _survey_of(run: Run, channel: Channel, index: int, slot: int) -> Floats:
    return row_at(run[channel.listing.surveys], slot * channel.rule.inputs + index)


@native
def survey_agent(run: Run, channel: Channel, index: int, slot: int) -> None:
    """Notes what the bounds need of an agent's future: its features' ranges, or cursors at the sample times."""
    agent_type = channel.rule.members[index].type
    if not reserve(run, run[channel.listing.surveys], (slot + 1) * channel.rule.inputs):
        return
    out, agent = _survey_of(run, channel, index, slot), agent_at(run, agent_type, slot)
    if channel.listing.bound == Bound.ENCLOSED.value:
        if agent_type.features.count:
            survey(run, agent_type, agent, out, run[channel.state].window_end, _ALL_SEGMENTS)
        return
    cursor = seek(run, agent_type, agent)
    if not run.fault:
        for sample in range(channel.listing.samples):
            cursor = peek(run, agent_type, cursor, _sample_time(run, channel, sample))
            copy(out + sample * agent_type.cursor_width, as_floats(cursor), agent_type.cursor_width)


@native
def survey_all(run: Run, channel: Channel) -> None:
    for index in range(channel.rule.inputs):
        for slot in range(count_of(run, channel.rule.members[index].type)):
            survey_agent(run, channel, index, slot)


@native
def _rate_at_sample(run: Run, channel: Channel, sample: int) -> float:
    """NaN if it will go wrong."""
    for index in range(channel.rule.inputs):
        cursors = _survey_of(run, channel, index, run.participants[index].slot)
        run.party[index] = cursors + sample * channel.rule.members[index].type.cursor_width
    rate = channel.rate(run, run.party, _sample_time(run, channel, sample))
    defer_fault(run)
    return rate


@inlined
def are_apart(run: Run, rule: Rule) -> bool:
    """In continuous space, a listed tuple may be out of reach for now."""
    return rule.where != 0 and run.program.continuum.grid_count != 0 and not are_near(run, rule)


@native
def check_rate(run: Run, channel: Channel, bound: float) -> None:
    """It is a fault if the participants' rate is invalid or above the bound, unless they cannot fire."""
    if not are_apart(run, channel.rule):
        rate_now(run, channel, bound)


@native
def _declared_bound(run: Run, channel: Channel) -> float:
    listing, samples = channel.listing, channel.listing.samples
    if listing.bound == Bound.STATED.value:
        gather(run, channel.rule)
        bound = listing.stated(run, run.party, run.state.now)
        check_rate(run, channel, bound)
    elif listing.bound == Bound.LAST.value:
        samples -= 1
        bound = larger(_rate_at_sample(run, channel, samples), 0.0)
        check_rate(run, channel, bound)
    else:
        bound = rate_now(run, channel, INF)
    if run.fault:
        return bound
    for sample in range(samples):
        rate, t = _rate_at_sample(run, channel, sample), _sample_time(run, channel, sample)
        if listing.bound == Bound.SAMPLED.value:
            bound = larger(rate, bound)
        if not rate <= bound * ROUNDING and t > run.state.now:
            own = run[channel.state].listing
            own.suspect_at = smaller(own.suspect_at, t)
            break
    return bound


@native
def tuple_bound(run: Run, channel: Channel) -> float:
    """Of the participants, who have been surveyed. It is infinite if the window has to be shorter."""
    rule, own = channel.rule, run[channel.state]
    if channel.listing.bound != Bound.ENCLOSED.value:
        bound, amiss = _declared_bound(run, channel), 0.0
    else:
        for index in range(rule.inputs):
            run.party[index] = _survey_of(run, channel, index, run.participants[index].slot)
        bound = channel.listing.enclose(run, run.party, run.state.now, before(own.window_end), run.spare)
        amiss = run.spare[0] if bound < INF else UNBOUNDED
        spend(run, 1)
    if amiss:
        check_rate(run, channel, INF)
        if is_worth_halving(run, amiss, own.window, own.listing.resolution):
            return INF
        own.listing.unresolved = 1
    if not bound < INF:
        gather(run, rule)
        if own.window_end < INF:
            channel.rate(run, run.party, own.window_end)  # it may be about to turn NaN, and say so
        fail(run, Fault.UNBOUNDED_CHANNEL.value, bound, rule.index)
        blame_rule(run, rule)
    return bound
