"""What changes an agent between interactions: drift, noise, jumps and events, in its stored variables."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace

from sbmlabm.errors import ModelError
from sbmlabm.expressions.delays import pasts_in
from sbmlabm.expressions.factors import Factor, factors
from sbmlabm.expressions.orders import as_propensity
from sbmlabm.expressions.tree import ONE, ZERO, Expr, apply, num, redraw, substitute, substitution, sym, total, truth
from sbmlabm.plan.balances import balance_groups, stopping_events, with_fluxes
from sbmlabm.plan.bare_names import BareNames
from sbmlabm.plan.counts import rounded_at_random
from sbmlabm.plan.pools import Pool
from sbmlabm.plan.symbols import PARAMETER
from sbmlabm.plan.types import AgentType
from sbmlabm.sbml import directions, stored_value
from sbmlabm.sbml.balances import Group
from sbmlabm.sbml.equations import Constraint, Event, event_value
from sbmlabm.spec.agents import JUMP_MODES

Changes = dict[str, Expr]


@dataclass(frozen=True)
class Jump:
    reaction: str
    propensity: Expr
    changes: Changes
    backward: bool = False
    takes: dict[Pool, tuple[Expr, bool]] = field(default_factory=dict)  # of media: how many, and if some go back

    @property
    def label(self) -> str:
        return f"reaction {self.reaction!r}{' (backward)' * self.backward}"


@dataclass
class Processes:
    drift: Changes = field(default_factory=dict)
    noise: list[Changes] = field(default_factory=list)  # one for each Wiener process
    jumps: list[Jump] = field(default_factory=list)
    events: dict[str, Event] = field(default_factory=dict)
    constraints: dict[str, Constraint] = field(default_factory=dict)
    balances: list[Group] = field(default_factory=list)
    pasts: list[Expr] = field(default_factory=list)  # all that `delay()` reads, which has to be kept as it happens

    def formulas(self) -> Iterator[Expr]:
        for changes in (self.drift, *self.noise, *(jump.changes for jump in self.jumps)):
            yield from changes.values()
        yield from (jump.propensity for jump in self.jumps)
        yield from (*self.pasts, *(x for group in self.balances for x in group.formulas))
        yield from (constraint.condition for constraint in self.constraints.values())
        for event in self.events.values():
            yield from event.formulas
            yield from event.updates.values()


def only_multiplies(jump: Jump, name: str) -> bool:
    """Whether it adds to that count, and cannot happen while there is none."""
    change = jump.changes[name]
    return change.op == "num" and change.value > 0 and Factor(sym(name), False) in factors(jump.propensity)


def firing_count(event: str) -> str:
    return f"@fired:{event}"


def assigned_by(event: Event) -> Changes:
    """Its updates, if its values are worked out as it is executed."""
    values = {event_value(i).value: value for i, value in enumerate(event.values)}
    return {name: substitute(update, values) for name, update in event.updates.items()}


def _nonzero(changes: Changes) -> Changes:
    return {name: change for name, change in changes.items() if change is not ZERO}


class _Builder:
    def __init__(self, agent_type: AgentType, share: Callable[[Expr], Expr]) -> None:
        self.type, self.share = agent_type, share
        self.keeps_idle = agent_type.spec.engine == "roadrunner"  # which is to find for itself that a rate is 0
        defaults = substitution({PARAMETER + name: num(x) for name, x in agent_type.scope.spec.parameters.items()})
        self.constants = {name: defaults(agent_type.base[name]) for name in agent_type.constants}

    def own(self, x: Expr) -> Expr:
        return self.share(self.type.in_counts(x))

    def written(self, text: str, *allow: str) -> Expr:
        return self.share(self.type.scope.resolve(text, BareNames(self.type), ("time", *allow)))

    def changes(self, name: str) -> Changes:
        """What goes to a shared species is counted as sent."""
        agent_type, changes = self.type, {}
        for x, change in agent_type.equations.reactions[name].changes.items():
            if x not in agent_type.shared:
                changes[x] = self.own(change)
            elif agent_type.shared[x].is_moved:
                sent = agent_type.shared[x].name("sent")
                changes[sent] = changes.get(sent, ZERO) + self.own(change)
        return _nonzero(changes)

    def is_exchange(self, name: str) -> bool:
        """Whether a jump is an interaction with a medium. An adaptive one that only reads it stays free to leap."""
        reaction, shared = self.type.equations.reactions[name], self.type.shared
        if self.type.modes[name] == "adaptive":
            return any(x[0] == "@" for x in self.changes(name))
        return not (reaction.rate.symbols.isdisjoint(shared) and shared.keys().isdisjoint(reaction.changes))

    def directions(self, name: str) -> tuple[Expr, Expr | None]:
        return directions(self.type.equations, name, self.constants, 1 / self.type.size.value)

    def takes(self, name: str, sign: int) -> dict[str, tuple[Expr, bool]]:
        """For each species: how many molecules one direction of a reaction uses up, and whether it gives some back."""
        reaction = self.type.equations.reactions[name]
        return {
            x: (-sign * self.own(change), x in reaction.reactants and x in reaction.products)
            for x, change in reaction.changes.items()
        }

    def jumps(self, name: str) -> list[Jump]:
        agent_type, burst, changes = self.type, ONE, self.changes(name)
        if name in agent_type.spec.bursts:
            with agent_type.blame("bursts", name):
                burst = self.written(agent_type.spec.bursts[name], "draw")
        jumps = []
        for sign, rate in zip((1, -1), self.directions(name), strict=True):
            if rate is not None:
                step = sign * redraw(burst)
                steps = {
                    x: change * step / (ONE if x in agent_type.discrete else agent_type.size)
                    for x, change in changes.items()
                }
                takes, law = self.takes(name, sign), self.own(rate) * agent_type.size
                for x, taken in takes.items():
                    law = as_propensity(law, x, ONE if x in agent_type.discrete else ONE / agent_type.size, *taken)
                shared = {agent_type.shared[x]: taken for x, taken in takes.items() if x in agent_type.shared}
                jumps.append(Jump(name, law, steps, sign < 0, shared))
        return [jump for jump in jumps if changes and (jump.propensity is not ZERO or self.keeps_idle)]

    def langevin_noise(self, name: str, changes: Changes) -> Changes:
        intensity = total(abs(self.own(rate)) for rate in self.directions(name) if rate is not None)
        return {x: change * apply("sqrt", intensity / self.type.size) for x, change in changes.items()}

    def stated_noise(self, process: dict[str, str]) -> Changes:
        noise, equations = {}, self.type.equations
        for name, text in process.items():
            with self.type.blame("noise"):
                variable, per_unit = stored_value(equations, name, ONE, {})
                noise[variable] = self.written(text) * self.own(per_unit)
        return noise

    def event(self, name: str, event: Event, hooked: bool) -> Event:
        updates = {x: self.type.to_stored(x, self.own(value)) for x, value in event.updates.items()}
        updates |= {x: rounded_at_random(updates[x]) for x in updates if x in self.type.discrete}
        return replace(
            event,
            trigger=truth(self.own(event.trigger)),
            delay=None if event.delay is None else self.own(event.delay),
            priority=None if event.priority is None else self.own(event.priority),
            values=() if hooked else tuple(map(self.own, event.values)),
            updates={firing_count(name): sym(firing_count(name)) + 1} if hooked else updates,
        )


def processes_of(agent_type: AgentType, share: Callable[[Expr], Expr], hooked: Collection[str]) -> Processes:
    """`share` puts in the shared values. A `hooked` event only counts its firings, for an interaction to act on."""
    build, equations, processes = _Builder(agent_type, share), agent_type.equations, Processes()
    terms = defaultdict(list, {name: [build.own(rule)] for name, rule in equations.rate_rules.items()})
    for name, reaction in equations.reactions.items():
        if reaction.fast:
            continue
        if agent_type.modes[name] in JUMP_MODES:
            processes.jumps += [] if build.is_exchange(name) else build.jumps(name)
            continue
        changes = build.changes(name)
        if agent_type.modes[name] == "langevin" and any(x[0] == "@" for x in changes):
            raise ModelError(f"{name!r} moves a shared species, so it has to be `deterministic` or `gillespie`.")
        for x, change in changes.items():
            terms[x].append(change * build.own(reaction.rate))
        if agent_type.modes[name] == "langevin":
            processes.noise.append(build.langevin_noise(name, changes))
    drift = {name: total(terms[name]) for name in (*agent_type.variables, *terms) if name in terms}
    processes.drift = drift if build.keeps_idle else _nonzero(drift)
    processes.noise += map(build.stated_noise, agent_type.spec.noise)
    processes.noise = [noise for noise in map(_nonzero, processes.noise) if noise]
    processes.events = {name: build.event(name, event, name in hooked) for name, event in equations.events.items()}
    processes.balances = balance_groups(agent_type, build.own, _rough_variables(processes, agent_type))
    processes.drift = with_fluxes(processes.drift, processes.balances)
    processes.events |= stopping_events(processes.balances, processes.drift)
    processes.constraints = {
        name: replace(x, condition=condition)
        for name, x in equations.constraints.items()
        if (condition := truth(build.own(x.condition))) is not ONE
    }
    processes.pasts = pasts_in(*map(share, agent_type.histories.pasts))
    return processes


def _rough_variables(processes: Processes, agent_type: AgentType) -> set[str]:
    leaps = [jump.changes for jump in processes.jumps if agent_type.modes[jump.reaction] == "adaptive"]
    return {name for changes in (*processes.noise, *leaps) for name in changes}


def exchange_jumps(agent_type: AgentType) -> list[Jump]:
    """Those that involve a medium, and so are not the agent's own."""
    build = _Builder(agent_type, lambda x: x)
    names = [name for name, mode in agent_type.modes.items() if mode in JUMP_MODES and build.is_exchange(name)]
    return [jump for name in names for jump in build.jumps(name)]


def consumed(jump: Jump, discrete: Collection[str]) -> dict[str, int] | None:
    """How many molecules of each species a jump takes, if its propensity is 0 whenever there are too few."""
    needs = {}
    for name, change in jump.changes.items():
        if name not in discrete:
            continue
        if change.op != "num" or change.value % 1 or change.value < -16:
            return None
        if change.value < 0:
            needs[name] = -int(change.value)
            if any(substitute(jump.propensity, {name: num(n)}) is not ZERO for n in range(needs[name])):
                return None
    return needs
