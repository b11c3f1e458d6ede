"""The tuple of agents at hand: choosing the participants of a rule, and reading its rate for them."""

from sbmlabm.native.basics import INF, as_floats, as_ints, copy, fail, reserve, row_at, spend
from sbmlabm.native.memory import NONE, Ints
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.program import Channel, Rule
from sbmlabm.native.state import Agent, Buffer
from sbmlabm.native.workspace import Fault, Run
from sbmlabm.scheduler.agents import agent_at, blame, count_of, pick_slot, seek, trail_of

ROUNDING = 1 + 1e-9  # by which a rate may exceed its bound


@inlined
def input_agent(run: Run, rule: Rule, index: int) -> Agent:
    return agent_at(run, rule.members[index].type, run.participants[index].slot)


@inlined
def is_taken(run: Run, rule: Rule, index: int) -> bool:
    """Whether another input has the same agent."""
    if rule.repeats:
        for other in range(rule.inputs):
            same_type = rule.members[other].type.index == rule.members[index].type.index
            if other != index and same_type and run.participants[other].slot == run.participants[index].slot:
                return True
    return False


@native
def has_enough(run: Run, rule: Rule) -> bool:
    enough = True
    for index in range(rule.inputs):
        enough = enough and count_of(run, rule.members[index].type) > rule.members[index].rank
    return enough


@inlined
def clear_inputs(run: Run, rule: Rule) -> None:
    for index in range(rule.inputs):
        run.participants[index].slot = NONE


@inlined
def set_owner(run: Run, rule: Rule, slot: int) -> None:
    """Gives the owner this agent, and leaves the other inputs open."""
    clear_inputs(run, rule)
    run.participants[rule.owner].slot = slot


@inlined
def draw_partners(run: Run, rule: Rule) -> None:
    """Fills each open input with an agent drawn uniformly from those not yet in the rule."""
    for index in range(rule.inputs):
        participant = run.participants[index]
        if participant.slot == NONE:
            participant.slot = pick_slot(run, rule.members[index].type)
            while is_taken(run, rule, index):
                participant.slot = pick_slot(run, rule.members[index].type)


@native
def blame_rule(run: Run, rule: Rule) -> None:
    if rule.inputs:
        index = max(rule.owner, 0)
        blame(run, rule.members[index].type, input_agent(run, rule, index), run.state.now)


@native
def find_partners(run: Run, rule: Rule) -> bool:
    """As `draw_partners`, for a trigger that does not wait until there are enough."""
    if not has_enough(run, rule):
        fail(run, Fault.NO_PARTNER.value, 0.0, rule.index)
        blame_rule(run, rule)
        return False
    draw_partners(run, rule)
    return True


@inlined
def slots_in(tuples: Buffer, number: int) -> Ints:
    """Of a tuple in a list that is made one input at a time. An open input has NONE."""
    return as_ints(row_at(tuples, number))


@inlined
def begin_tuples(run: Run, rule: Rule, tuples: Buffer, fixed: int, slot: int) -> bool:
    """Starts such a list with the one that has only the input `fixed`. Says whether there was memory."""
    if not reserve(run, tuples, 1):
        return False
    for index in range(rule.inputs):
        slots_in(tuples, 0)[index] = slot if index == fixed else NONE
    tuples.count = 1
    return True


@inlined
def extend_tuple(rule: Rule, tuples: Buffer, partial: int, index: int, slot: int) -> None:
    """Appends a partial tuple with this agent as the input, unless it has the agent already. There has to be room."""
    agent_type, is_free = rule.members[index].type, True
    for other in range(rule.inputs):
        same_type = rule.members[other].type.index == agent_type.index
        is_free = is_free and not (same_type and slots_in(tuples, partial)[other] == slot)
    copy(row_at(tuples, tuples.count), row_at(tuples, partial), rule.inputs)
    slots_in(tuples, tuples.count)[index] = slot
    tuples.count += int(is_free)


@inlined
def take_tuple(run: Run, rule: Rule, tuples: Buffer, number: int) -> None:
    for index in range(rule.inputs):
        run.participants[index].slot = slots_in(tuples, number)[index]


@inlined
def gather(run: Run, rule: Rule) -> None:
    """Points the party at the inputs as they are now, for a rate or a probability."""
    for index in range(rule.inputs):
        if run.participants[index].slot != NONE:
            member, agent = rule.members[index], input_agent(run, rule, index)
            cursor = seek(run, member.type, agent) if member.is_watched else trail_of(member.type, agent)
            run.party[index] = as_floats(cursor)


@native
def rate_now(run: Run, channel: Channel, bound: float) -> float:
    """The rate of the participants. It is a fault if that is above `bound`."""
    gather(run, channel.rule)
    rate = channel.rate(run, run.party, run.state.now)
    spend(run, 1)
    if rate == INF:
        fail(run, Fault.UNBOUNDED_CHANNEL.value, rate, channel.rule.index)
    elif rate > bound * ROUNDING:
        fail(run, Fault.BOUND_EXCEEDED.value, rate, channel.rule.index)
        run.fault_bound = bound
    if run.fault:
        blame_rule(run, channel.rule)
    return rate
