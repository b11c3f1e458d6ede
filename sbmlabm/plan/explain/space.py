"""A model's space, and what it means for each interaction."""

from sbmlabm.plan.channels import Channel
from sbmlabm.plan.explain.wording import Lines, grouped, listed
from sbmlabm.plan.geography import Geography
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.surroundings import Surroundings
from sbmlabm.plan.symbols import SITE, member_and_variable


def _sites(geography: Geography) -> str:
    sites = geography.sites
    if sites.shape:
        walls = "periodic" if sites.periodic else "with walls"
        return f"a {sites.kind} lattice of {' x '.join(map(str, sites.shape))}, {sites.spacing:g} apart, {walls}"
    if sites.kind == "wells":
        return f"{sites.count:,}, with no neighbours"
    source, degrees = sites.edges[0], geography.degrees
    kind = f"{'directed' if sites.directed else 'undirected'}{', weighted' * geography.is_weighted}"
    return f"{sites.count:,}, with {len(source):,} {kind} edges, and degrees of {degrees.min():,} to {degrees.max():,}"


def describe_space(surroundings: Surroundings) -> Lines:
    geography, residents = surroundings.geography, surroundings.residents
    yield "sites", _sites(geography)
    yield "values", listed(name for name in geography.readings if name != "site")
    yield (
        "exclusive",
        listed(geography.exclusive) and f"a site holds at most one agent of {listed(geography.exclusive)}",
    )
    if readers := [name for name, own in residents.items() if own.stored]:
        yield "told", f"each {listed(readers)} stores its local aggregates, and is written to when one changes (exact)"
    if sources := [name for name, own in residents.items() if own.memories]:
        yield "followed", f"each {listed(sources)} is followed to every step in what it adds to a local aggregate"
    yield from _tissue(surroundings)


def _tissue(surroundings: Surroundings) -> Lines:
    layers, tolerance = surroundings.tissue.layers, "to 100 times `rtol`"
    if layers:
        yield "tissue", f"what {listed(layers)} read of each other is solved for all sites at once, {tolerance}"
    if own := [name for name, layer in layers.items() if layer.rates and not layer.adopts]:
        yield "forecast", f"each {listed(own)} keeps its own solver, and its sites are solved again when it strays"
    if noisy := [name for name, layer in layers.items() if layer.sampled]:
        yield (
            "sampled",
            f"others learn what noise does to each {listed(noisy)} 200 times in its relaxation time",
        )
    if fields := [f"{medium}.{species}" for medium, species in surroundings.media.fields]:
        yield "diffusion", f"{listed(fields)}, as part of that, by implicit steps where those are faster"


def where_of(rule: Interaction) -> str:
    if rule.spec.where is None:
        return ""
    first, *others = (member.name for member in rule.inputs)
    place = f"at the site of {first}" if rule.spec.where == "here" else f"at the sites that neighbour that of {first}"
    return f"{listed(others)} {place}{'; without such partners it is skipped' * (rule.spec.rate is None)}"


def _drawn(channel: Channel) -> str:
    inputs = channel.rule.inputs
    weighted = [member.name for member in inputs if member.index in (*channel.factors, *channel.by_edge)]
    uniform = [member.name for member in inputs if member.name not in weighted]
    by_site = grouped([(weighted, "drawn in proportion to its own factor of the rate"), (uniform, "drawn uniformly")])
    if not channel.bond:
        return by_site
    needed = channel.bond.neighbours
    among = f"the edges between {inputs[0].type.name} and any {needed.type or 'vacancy'}" if needed else "all sites"
    return f"drawn from {among} under one bound; if that proves wasteful, {by_site}"


def local_sampler(channels: list[Channel]) -> Lines:
    yield (
        "sampler",
        "site by site, by thinning (exact): each site has a proven bound on the rate of the tuples that start there, "
        "and each candidate is accepted with the chance rate / bound",
    )
    for number, channel in enumerate(channels, 1):
        yield f"term {number}" if len(channels) > 1 else "inputs", _drawn(channel)


def placing_of(rule: Interaction) -> str:
    """Where a text kernel puts the agents that it creates or moves."""
    places: dict[str, list[str]] = {}
    for member, values in zip(rule.members, rule.values, strict=True):
        if SITE in values and not rule.function:
            index = member_and_variable(values[SITE].value)[0] if values[SITE].op == "sym" else None
            usual = "at a random site with room" if index is None else f"at the site of {rule.members[index].name}"
            places.setdefault("where the kernel says" if SITE in member.assigned else usual, []).append(member.name)
    return grouped((names, place) for place, names in places.items())
