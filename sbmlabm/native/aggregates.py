"""The structs of aggregates, of the conditions on them, and of the signals through which agents follow them."""

from sbmlabm.native.agent_types import Condition
from sbmlabm.native.coupling import Cubic
from sbmlabm.native.memory import Address, Array, Constant, Floats, InState, Ints, InWorkspace, Struct, generated
from sbmlabm.native.state import Cursor, Tree

# A node of a tree of totals: these words, the rest of the plain sums, and then the polynomials in `t - ORIGIN`.
EXPIRY, EXPIRING, ORIGIN, WINDOW, MEMBERS = range(5)  # `EXPIRING` is the handle whose terms expire first
# A term that moves has two plain sums: its size, and 0 if it is nowhere negative or else minus infinity.
SIZE, LEAST = range(2)
COEFFICIENTS = 7
VALUE, GROSS, LOW, HIGH = range(4)  # what is found out about a term that moves
FACTS = 4


class TotalsState(Struct):
    tree: Tree
    window: float  # what newborns start with


class Totals(Constant):
    """The sums over the agents of one type. It has none if `terms` is missing."""

    state: InState[TotalsState]
    # The root, where generated code reads it. `WINDOW` is one over its length, and polynomials are in shares of that.
    root: InState[Floats]
    sizes_at: int  # in a node: the plain sums of the terms that move
    polynomials_at: int
    moving: int  # how many terms do
    is_rough: Ints  # by such a term: it has noise, so no shorter window would make its fit better
    follows: int  # some term depends on the path
    steps: Condition  # the parts of terms that change in steps along the path
    work: InWorkspace[Floats]

    @generated
    def terms(self, run: Address, cursor: Cursor, t: float, node: Floats) -> None:
        """Holds the steps at their values at t, and writes the terms that then stand still."""

    @generated
    def values(self, run: Address, cursor: Cursor, t: float, facts: Floats) -> None:
        """Writes the `VALUE` of each term that moves, and its `GROSS`: what that would be if nothing cancelled."""

    @generated
    def enclose(self, run: Address, cursor: Cursor, t: float, end: float, facts: Floats) -> None:
        """Writes their `LOW` and `HIGH`."""


class FeedbackState(Struct):
    course: Cubic  # what readers see
    foreseen: Cubic  # the same, but for closing the gap to what they saw before
    moves: int
    lag: float  # how late readers may see it


class Feedback(Constant):
    """A signal that is an aggregate, or a formula in aggregates that changes in steps."""

    state: InState[FeedbackState]
    source: int  # the index of the type that it sums over; NONE unless it can move continuously
    term: int  # which of the terms that move
    is_mean: int
    is_watched: int  # by a condition, which is as accurate as one on a single agent


class AggregationState(Struct):
    due: float  # when `attend_aggregates` is next needed
    changed: int  # some total has, since the channels were told


class Aggregation(Constant):
    state: InState[AggregationState]
    is_used: int
    totals: Array[Totals]  # by type
    conditions: Condition  # all that is watched for the population as a whole
    feedbacks: Array[Feedback]
    feedback_count: int
    depth: int  # of feedbacks that read each other through the terms of their sums
    values: InWorkspace[Floats]

    @generated
    def evaluate(self, run: Address, t: float, values: Floats) -> None:
        """Writes the true value of each feedback."""

    @generated
    def holds(self, run: Address, t: float, rule: int) -> bool:
        """Whether this rule's population condition does."""
