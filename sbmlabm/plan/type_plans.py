"""All that is decided about one agent type."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from sbmlabm.expressions.calculus import derivative
from sbmlabm.expressions.intervals import NONNEGATIVE, Encloser, Signs, hull
from sbmlabm.expressions.tree import ONE, Expr, substitute, sym, symbols_of
from sbmlabm.native.agent_types import Combine, Stepper
from sbmlabm.native.memory import NONE
from sbmlabm.plan.flows import is_smooth
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.inversion import Inversion
from sbmlabm.plan.motion import Motion
from sbmlabm.plan.processes import Jump, consumed
from sbmlabm.plan.types import AgentType


class Watch(NamedTuple):
    """A `when` or `event` trigger. `memory` holds the condition's last truth value, or the firings dealt with."""

    rule: Interaction
    value: Expr
    memory: str


class Column(NamedTuple):
    feature: int
    combine: Combine
    left: int = NONE
    right: int = NONE


@dataclass
class TypePlan:
    index: int
    type: AgentType
    motion: Motion
    signs: Signs
    variables: list[str]  # those that each agent stores
    states: dict[str, Expr]
    totals: dict[str, Expr]
    final: dict[str, Expr] | None
    trajectories: dict[str, Expr]
    inverted: list[tuple[Interaction, Inversion]] = field(default_factory=list)
    thinned: list[tuple[Interaction, Expr]] = field(default_factory=list)
    watches: list[Watch] = field(default_factory=list)
    features: list[Expr] = field(default_factory=list)
    signed: set[Expr] = field(default_factory=set)  # features whose change of sign may make a rate negative
    columns: list[Column] = field(default_factory=list)
    always_tracked: bool = False
    each_segment: bool = False
    scheduled: bool = False  # an `at` fires for its agents
    read_ahead: bool = False  # a declared bound looks at its future

    @property
    def name(self) -> str:
        return self.type.name

    def feature(self, x: Expr) -> int:
        if x not in self.features:
            self.features.append(x)
        return self.features.index(x)

    def column(self, column: Column) -> int:
        if column not in self.columns:
            self.columns.append(column)
        return self.columns.index(column)

    @property
    def has_streams(self) -> bool:
        """Whether anything is drawn for one of its agents alone."""
        return bool(self.motion.stepper or self.inverted or self.thinned or self.watches or self.scheduled)

    @property
    def has_lead(self) -> bool:
        searched = [*(rate for _, rate in self.thinned), *(watch.value for watch in self.watches)]
        return self.motion.follows_path(symbols_of(searched))

    @property
    def features_follow(self) -> bool:
        return self.each_segment or self.motion.follows_path(symbols_of(self.features))

    @property
    def timing_variables(self) -> set[str]:
        """Writing to any of these moves the free closed forms' origin, and draws the inverted triggers anew."""
        motion = self.motion
        return motion.sources([*motion.free_flows, *symbols_of(inversion.due for _, inversion in self.inverted)])

    def choose_stepper(self) -> None:
        """Hands roadrunner the jumps that its Gillespie integrator gets right, and lets it skip what nobody reads."""
        motion = self.motion
        if not motion.on_roadrunner:
            return
        plain = motion.stepper is Stepper.JUMPS and not motion.follows_path(motion.flows)
        if plain and all(map(self._is_safe, motion.jumps)):
            motion.stepper = Stepper.ROADRUNNER_JUMPS
            motion.replayed = [name for name in self.variables if name in motion.bound_to_path]
        unwatched = not (self.has_lead or self.features_follow or self.read_ahead or self.trajectories)
        unbroken = motion.replayed or (motion.solved and not (motion.jumps or motion.events or motion.switches))
        if unwatched and unbroken and not self._may_never_return():
            motion.stepper = Stepper.ROADRUNNER_VISITS

    def _may_never_return(self) -> bool:
        """A switch that chatters, or jumps that explode, would hold roadrunner in one call for ever."""
        motion = self.motion
        if not all(is_smooth(motion.drift[name], motion.solved) for name in motion.solved):
            return True
        enclose = Encloser(
            lambda x: (NONNEGATIVE if x.value in motion.replayed else hull(ONE)) if x.op == "sym" else None
        )

        def is_bounded(x: Expr) -> bool:
            return enclose(x).magnitude.value < math.inf

        def is_tame(rate: Expr) -> bool:
            return is_bounded(rate) or all(is_bounded(derivative(rate, name)) for name in motion.replayed)

        return not all(is_tame(j.propensity) for j in motion.jumps if sum(x.value for x in j.changes.values()) > 0)

    def _is_safe(self, jump: Jump) -> bool:
        """Whether it can never have a negative rate or make a count negative, neither of which roadrunner notices."""
        needs = consumed(jump, self.type.discrete)
        if needs is None or not self.type.discrete.issuperset(jump.changes):
            return False
        return self.signs(substitute(jump.propensity, {name: sym(name) + count for name, count in needs.items()}))
