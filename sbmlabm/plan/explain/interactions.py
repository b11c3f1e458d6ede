"""How one interaction's firings are found, and what they do."""

import math
from collections import Counter
from collections.abc import Sequence

from sbmlabm.native.program import Sampler
from sbmlabm.plan.channels import Channel
from sbmlabm.plan.explain.aggregates import describe_population_condition, following
from sbmlabm.plan.explain.continuum import pair_sampler, positions_in, within_reach_of
from sbmlabm.plan.explain.space import local_sampler, placing_of, where_of
from sbmlabm.plan.explain.wording import Lines, grouped, listed
from sbmlabm.plan.fates import Fate
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.kernels import Member
from sbmlabm.plan.model import Plan
from sbmlabm.spec.interactions import time_text


def _text(formula: object) -> str:
    if callable(formula):
        return f"the Python function {getattr(formula, '__name__', type(formula).__name__)}"
    return " ".join(str(formula).split())


def _trigger(rule: Interaction) -> tuple[str, str]:
    spec = rule.spec
    if isinstance(spec.at, list):
        return "at", listed(map(time_text, spec.at))
    if spec.at is not None:
        ends = [
            f" {word} {time_text(x)}" for word, x in (("from", spec.at.start), ("to", spec.at.end)) if x is not None
        ]
        return "at", f"every {time_text(spec.at.every)}{''.join(ends)}"
    key = next(key for key in ("rate", "when", "event") if getattr(spec, key) is not None)
    return key, _text(getattr(spec, key))


def _private(plan: Plan, rule: Interaction, owner: Member) -> str:
    type_plan, agent = plan.type_plans[owner.type.name], f"each {owner.type.name}"
    if rule.spec.at is not None:
        return f"exact: it is due for {agent} that {'exists' if rule.pick is None else 'is picked'} then"
    if rule.event:
        return f"exact: {agent} follows its own path to the event"
    if rule.when is not None and rule.follows_feedback:
        return (
            f"{agent} watches it on its own path, and sees the population {following(plan, rule.when, True)}. "
            "Those that are due together fire in random order, and each is tested again first"
        )
    if rule.when is not None:
        return f"exact: {agent} follows its own path to the instant at which the condition turns true"
    if any(other is rule for other, _ in type_plan.inverted):
        return f"private, by inversion (exact): {agent} draws its own firing time from a formula, with no rejections"
    return (
        f"private, by thinning (exact): {agent} draws candidate times along its own path from a proven bound on "
        "the rate, and accepts each with the chance rate / bound"
    )


def unfactored_inputs(channel: Channel) -> list[int]:
    return sorted({channel.agent_parts[name][0] for name in channel.rest.symbols if name in channel.agent_parts})


def _factoring(channel: Channel) -> str:
    inputs, joint = channel.rule.inputs, unfactored_inputs(channel)
    weighted = [inputs[index].name for index in channel.factors]
    uniform = [member.name for member in inputs if member.index not in channel.factors]
    drawn = grouped([(weighted, "drawn in proportion to its own factor of the rate"), (uniform, "drawn uniformly")])
    if not joint:
        return drawn
    return (
        f"{drawn}. The part that reads {listed(inputs[index].name for index in joint)} does not factor, so it is "
        "bounded over the whole population; if that bound proves useless, every tuple of agents is listed instead"
    )


def _shared(channels: Sequence[Channel]) -> Lines:
    if all(channel.sampler is Sampler.UNIFORM for channel in channels):
        yield "sampler", "shared channel (exact): the total rate is known, so no candidate is rejected"
    else:
        yield (
            "sampler",
            (
                "shared channel, by thinning (exact): candidates arrive at a proven bound on the total rate of the "
                "population, and each is accepted with the chance rate / bound"
            ),
        )
    for number, channel in enumerate(channels, 1):
        yield f"term {number}" if len(channels) > 1 else "inputs", _factoring(channel)


def _bound(rule: Interaction) -> tuple[str, str]:
    """How exact a listed channel is, and what bounds each tuple."""
    sampler = rule.spec.sampler
    span = f"{sampler.lookahead:g}" if sampler.lookahead else "a hundredth of the run"
    if sampler.bound == "sampled":
        return "APPROXIMATE", f"the greatest rate at sample points over the next {span}, which can miss a narrow peak"
    if sampler.bound == "auto":
        return "exact", "the rate itself, which must hold still between jumps" if rule.rate is None else "proven"
    named = {"increasing": f"the rate {span} ahead", "decreasing": f"the present rate, for {span}"}
    stated = named.get(sampler.bound) if isinstance(sampler.bound, str) else None
    return "exact if the declared bound holds", stated or f"{_text(sampler.bound)}, for {span}"


def _listed(channel: Channel) -> Lines:
    rule = channel.rule
    exactness, bound = _bound(rule)
    yield "sampler", f"listed tuples ({exactness}): each choice of inputs is thinned against a bound of its own"
    yield "bound", bound
    if rule.inputs:
        tuples = " x ".join(f"count({member.type.name})" for member in rule.inputs)
        tuples = "all local" if rule.spec.where else tuples
        renewals = ["every lookahead"] * (channel.declared and channel.lookahead != math.inf)
        renewals += ["whenever a count changes"] * channel.reads_counts
        yield "cost", f"memory and time for {tuples} tuples{', again ' * bool(renewals)}{listed(renewals)}"


def _sampler(plan: Plan, rule: Interaction) -> Lines:
    channels = [channel for channel in plan.channels if channel.rule is rule]
    if rule.is_local:
        yield from pair_sampler() if plan.contacts else local_sampler(channels)
    elif channels:
        yield from _listed(channels[0]) if channels[0].always_listed else _shared(channels)
    elif rule.is_population_condition:
        yield "sampler", describe_population_condition(rule)
    elif rule.owner is None:
        yield "sampler", "exact: it is due once at each time"
    else:
        yield "sampler", _private(plan, rule, rule.inputs[rule.owner])
        others = [member.name for member in rule.inputs if member.index != rule.owner]
        yield "inputs", grouped([(others, "drawn uniformly at each firing")])


def _ordering(rule: Interaction) -> str:
    repeated = [(name, k) for name, k in Counter(member.type.name for member in rule.inputs).items() if k > 1]
    ways = [
        f"n {name} fill its {k} names in n {' '.join(f'(n-{i})' for i in range(1, k))} ways" for name, k in repeated
    ]
    return f"the rate applies to each ordered choice: {listed(ways)}" if ways and rule.spec.rate is not None else ""


def _fate(rule: Interaction, member: Member) -> str:
    if member.fate is Fate.REMOVED:
        return "removed"
    if rule.function:
        return "born" if member.born else "persists"
    if not member.born:
        return "persists, changed" if member.fate is Fate.WRITTEN else "persists"
    return f"born, with the parent {rule.members[member.parent].name}" if member.parent is not None else "born"


def describe_interaction(plan: Plan, rule: Interaction) -> Lines:
    if not rule.recorded:  # a reaction that involves a shared medium
        return _sampler(plan, rule)
    fates: dict[str, list[str]] = {}
    for member in [*rule.members, *(member for step in rule.steps for member in step.members if member.born)]:
        fates.setdefault(_fate(rule, member), []).append(member.name)
    return [
        _trigger(rule),
        ("probability", "" if rule.spec.probability == "1" else _text(rule.spec.probability)),
        ("pick", "" if rule.pick is None else f"{_text(rule.spec.pick)}, drawn uniformly without replacement"),
        ("where", within_reach_of(rule) if plan.contacts and rule.spec.where else where_of(rule)),
        *_sampler(plan, rule),
        ("order", _ordering(rule)),
        ("offspring", grouped(([name], f"{_text(size)} newborns") for name, size in rule.spec.offspring.items())),
        ("kernel", _text(rule.function) if rule.function else ""),
        ("effect", grouped((names, fate) for fate, names in fates.items())),
        ("sites", placing_of(rule)),
        ("position", positions_in(rule)),
    ]
