"""Continuous space, and what it means for each type and interaction."""

from sbmlabm.plan.contacts import Contacts
from sbmlabm.plan.explain.wording import Lines, grouped, listed
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.kernels import Member
from sbmlabm.plan.positions import Axis, Rebound
from sbmlabm.plan.types import AgentType


def _rebound(axis: Axis) -> str:
    if axis.rebound is Rebound.STOPPED:
        return "stays at a wall while its equation, which reads the position, pushes it outwards"
    if axis.turned == axis.direction:
        return f"bounces: its equation counts with the sign of {axis.direction}, which the walls reverse"
    if axis.turned:
        return f"bounces, and the walls turn {axis.turned} round"
    is_rough = axis.rebound is Rebound.FOLDED and axis.variable is not None
    return "is a reflected diffusion" if is_rough else "is mirrored back into the box"


def describe_continuum(contacts: Contacts, types: dict[str, AgentType]) -> Lines:
    continuum, inhabitants = contacts.continuum, contacts.inhabitants
    walls = "whose walls wrap round" if continuum.periodic else "whose walls reflect"
    box = f"in a box of {' x '.join(f'{x:g}' for x in continuum.lengths)} {walls}"
    yield "position", f"{listed(continuum.axes)}, {box if any(continuum.lengths) else 'with no walls'}"
    yield "reach", f"agents at most {continuum.reach:g} apart are near each other" * bool(continuum.reach)
    moving = [name for name in inhabitants if contacts.moves(name)]
    still, outside = [x for x in inhabitants if x not in moving], [x for x in types if x not in inhabitants]
    groups = [(moving, "moving"), (still, "still between firings"), (outside, "outside the space")]
    yield "agents", grouped(groups)
    for name in moving if any(continuum.lengths) and not continuum.periodic else ():
        position = types[name].position
        rebounds = {axis.name: _rebound(axis) for axis in (position.axes if position else ())}
        ways = dict.fromkeys(rebounds.values())
        yield "walls", f"for {name}, {grouped(([x for x in rebounds if rebounds[x] == way], way) for way in ways)}"
    if readers := [name for name, own in inhabitants.items() if own.ranges]:
        how = "are bounded by all that may be within reach, and added up at each candidate (exact)"
        yield "rates", f"the local aggregates around each {listed(readers)} {how}"
    if readers := [name for name, own in inhabitants.items() if own.stored]:
        how = "and is written to when one changes, as at the instant at which another crosses the reach (exact)"
        yield "told", f"each {listed(readers)} stores its local aggregates, {how}"
    if readers := [name for name, own in inhabitants.items() if own.follows_courses]:
        how = "as cubics in time, which are renewed where they stray by 100 times `rtol`"
        yield "courses", f"each {listed(readers)} sees what changes continuously around it {how}"


def within_reach_of(rule: Interaction) -> str:
    first, *others = (member.name for member in rule.inputs)
    return (
        f"{listed(others)} within reach of {first}{'; without such partners it is skipped' * (rule.spec.rate is None)}"
    )


def pair_sampler() -> Lines:
    yield (
        "sampler",
        "pair by pair, by thinning (exact): each agent's path is enclosed in a box for a while, the pairs whose boxes "
        "are within reach have a proven bound on their rate, and each candidate is tested where the two then are",
    )


def _place_of(rule: Interaction, member: Member) -> str:
    if member.placed_at is not None:
        return f"where {rule.members[member.placed_at].name} is"
    return "at its type's own starting position" if member.born else ""


def positions_in(rule: Interaction) -> str:
    """Where a text kernel puts the agents that it creates or moves."""
    places: dict[str, list[str]] = {}
    for member in rule.members if not rule.function else ():
        if position := member.type.position:
            is_moved = not member.assigned.isdisjoint(position.of_variable)
            if place := "where the kernel says" if is_moved else _place_of(rule, member):
                places.setdefault(place, []).append(member.name)
    return grouped((names, place) for place, names in places.items())
