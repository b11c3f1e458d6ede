"""All that is decided about one agent type."""

from dataclasses import dataclass, field
from typing import NamedTuple

from sbmlabm.expressions.factors import factors
from sbmlabm.expressions.intervals import Signs
from sbmlabm.expressions.tree import ZERO, Expr, fold, symbols_of
from sbmlabm.native.agent_types import Combine
from sbmlabm.native.memory import NONE
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.inversion import Inversion
from sbmlabm.plan.motion import Motion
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
    site_columns: list[Column] = field(default_factory=list)  # those that each site keeps of its own agents
    hidden: list[str] = field(default_factory=list)  # variables that the scheduler gives a newborn
    always_tracked: bool = False
    each_segment: bool = False
    keeps_id: bool = False  # where formulas can read it
    scheduled: bool = False  # an `at` fires for its agents
    read_ahead: bool = False  # something looks at its future: a declared bound, or what follows it for other agents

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
    def is_self_contained(self) -> bool:
        """Whether following an agent's path changes nothing but its row."""
        motion = self.motion
        return not (motion.on_roadrunner or self.trajectories or motion.has_delayed_events or motion.delays.pasts)

    @property
    def has_lead(self) -> bool:
        searched = [*(rate for _, rate in self.thinned), *(watch.value for watch in self.watches)]
        return self.motion.follows_path(symbols_of(searched))

    @property
    def dormancy(self) -> Expr:
        """The condition that each thinned rate is shut off by a gate which only a write can open."""
        gates = [[base for base, divides in factors(rate) if base.boolean and not divides] for _, rate in self.thinned]
        lasting = [[gate for gate in own if self.motion.is_lasting(gate)] for own in gates]
        if self.watches or not (lasting and all(lasting)):
            return ZERO
        return ~fold("or", [fold("and", own, 1) for own in lasting], 0)

    @property
    def features_follow(self) -> bool:
        return self.each_segment or self.motion.follows_path(symbols_of(self.features))

    @property
    def timing_variables(self) -> set[str]:
        """Writing to any of these moves the free closed forms' origin, and draws the inverted triggers anew."""
        motion = self.motion
        return motion.sources([*motion.free_flows, *symbols_of(inversion.due for _, inversion in self.inverted)])
