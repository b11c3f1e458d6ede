"""The program's part for one agent type: the layout of its rows, its dynamics, its private triggers and its records.

In a generated method, `run` is the `Run`, and `t` a time within the cursor's segment.
"""

from enum import IntEnum

from sbmlabm.native.balances import BalanceGroup
from sbmlabm.native.coupling import Coupled
from sbmlabm.native.delays import Delays
from sbmlabm.native.memory import Address, Array, Constant, Floats, InState, Ints, InWorkspace, generated
from sbmlabm.native.state import Agent, Buffer, Cursor, Population, Stream

SIGN_IN_DOUBT, UNBOUNDED = 1.0, 2.0  # what may be amiss with a bound


class Stepper(IntEnum):
    """What makes a type's paths: see `dynamics.steppers`."""

    NONE = 0  # closed forms say it all, so a path has no segments
    CLOSED_FORM = 1  # between events, switches and thinned jumps
    JUMPS = 2  # whose propensities hold still in between
    ODE = 3
    DIFFUSION = 4
    ROADRUNNER = 5
    ROADRUNNER_VISITS = 6  # nothing watches the path, so roadrunner goes straight to each time that is read


class Combine(IntEnum):
    SUM = 0
    MAX = 1
    MIN = 2
    PAIRS = 3


class Solved(Constant):
    """Where a cursor has the variables that its stepper moves: `size` values, then as many for each power."""

    size: int
    values_at: int
    degree: int


class Condition(Constant):
    """Truth values that a cursor remembers, for `dynamics.search` to find when one changes."""

    @generated
    def margin(self, run: Address, cursor: Cursor, t: float) -> float:
        """Positive if one has changed by t. Its size is the distance to a threshold."""

    @generated
    def may_change(self, run: Address, cursor: Cursor, t: float, end: float) -> bool:
        """From t to `end`. It is missing if they hold still within a segment."""


class Switches(Condition):
    """Steps and turns of the equations in time, at which a stepper has to stop."""

    are_common: int  # they read only the time and parameters, so one agent's search serves all
    memo: InWorkspace[Floats]  # of searches: see `dynamics.switches`
    setups: InWorkspace[Floats]  # how many runs the workspace has been set up for

    @generated
    def update(self, run: Address, cursor: Cursor, t: float) -> None:
        """Gives them their values from t on."""


class Watches(Condition):
    """The `when` and `event` triggers."""

    @generated
    def notice(self, run: Address, cursor: Cursor, t: float, rule: int) -> bool:
        """Remembers this rule's condition as it is at t, and says whether that fires it."""

    @generated
    def rearm(self, run: Address, cursor: Cursor, t: float) -> None:
        """Lets each condition that is false at t fire again."""


class Events(Constant):
    count: int
    triggers: Condition  # without a `margin` if only jumps change them
    memory_at: int  # in the cursor: each trigger's last value
    persistent: Ints
    ranked: Ints
    delayed: int  # some are, so each cursor has a list of its own
    entry_width: int  # in a list: the time, the event, and its values
    truths: InWorkspace[Floats]

    @generated
    def test(self, run: Address, cursor: Cursor, t: float, truths: Floats) -> None:
        """Writes the value of each trigger."""

    @generated
    def schedule(self, run: Address, cursor: Cursor, t: float, event: int, values: Floats) -> float:
        """When an event that is triggered at t is to be executed. Writes the values that are fixed now."""

    @generated
    def priority(self, run: Address, cursor: Cursor, t: float, event: int) -> float: ...

    @generated
    def execute(self, run: Address, cursor: Cursor, t: float, event: int, values: Floats) -> None: ...


class Intensity(Constant):
    """The rates of several competing firings, for `dynamics.thinning`."""

    count: int
    steady: int  # they do not change within a segment
    work: InWorkspace[Floats]
    floors: InWorkspace[Floats]  # the running sums of their least values, if `bound` finds those worth writing; else 0

    @generated
    def rates(self, run: Address, cursor: Cursor, t: float, sums: Floats) -> float:
        """Writes their running sums, and gives the total."""

    @generated
    def bound(self, run: Address, cursor: Cursor, t: float, end: float, remarks: Floats) -> float:
        """The greatest total from t to `end`. Writes a lower bound, and whether a rate may be invalid."""


class Reactions(Intensity):
    """Jumps that are thinned along the pieces of a stepper."""

    replayed: int  # they are not, but come from roadrunner's Gillespie integrator

    @generated
    def react(self, run: Address, cursor: Cursor, t: float) -> None:
        """Does the cursor's jump."""


class Column(Constant):
    """What the nodes of a population's tree of bounds hold of one feature."""

    feature: int
    combine: int
    left: int  # for sums over pairs, the two columns
    right: int


class Features(Constant):
    """The parts of shared rates that read one agent, which are bounded over a window of its path."""

    count: int
    moving: int
    follows: int  # they depend on the path
    each_segment: int  # a Python rate reads this type, and has to be asked again after every jump
    always_tracked: int
    columns: Array[Column]
    totals: InState[Floats]  # the root of the tree, where generated code reads it
    ceilings: InWorkspace[Floats]  # bounds for all time, by column, which serve until the type is tracked
    work: InWorkspace[Floats]

    @generated
    def enclose(self, run: Address, cursor: Cursor, t: float, end: float, ranges: Floats) -> float:
        """Widens each one's least and greatest value to hold from t to `end`. Gives what is amiss, if anything."""


class Record(Constant):
    """A table with a row for each agent. It is not kept if `write` is missing."""

    table: InWorkspace[Buffer]

    @generated
    def write(self, run: Address, cursor: Cursor, t: float, entries: Floats) -> None: ...


class Trajectories(Record):
    """It has a row for each end of a segment, and for each side of a write."""


class AgentType(Constant):
    index: int
    population: InState[Population]
    # In words, of a row. A part that it lacks is at NONE.
    width: int
    ancestry_at: int
    trail_at: int
    lead_at: int
    generation_at: int
    id_at: int  # a copy in the trail, where formulas can read it
    cursor_width: int
    scout: InWorkspace[Cursor]  # room for a passing copy of a cursor

    has_streams: int  # something is drawn for its agents alone
    stepper: int
    stepper_struct: Address  # each stepper knows the layout of its own
    leaps: Address  # missing if its paths never leap
    leap_at: int  # in the cursor
    solved: Solved
    switches: Switches
    events: Events
    reactions: Reactions
    delays: Delays
    balance_count: int
    balances: Array[BalanceGroup]

    watched: int  # it has private triggers
    thinned: Intensity
    thinned_rules: Ints
    watches: Watches
    features: Features
    coupled: Coupled

    is_self_contained: int  # its path depends on nothing in the state that following it changes, but its row
    survivors: InWorkspace[Buffer]  # the rows of those that a leg has brought to its end

    totals_at: int  # in a row of counts
    total_count: int
    states: Record
    final: Record
    trajectories: Trajectories

    @generated
    def set_clock(self, run: Address, cursor: Cursor, t: float, agent: Agent, stream: Stream) -> None:
        """Draws the agent's first inverted trigger after t."""

    @generated
    def is_dormant(self, run: Address, cursor: Cursor, t: float) -> bool:
        """Whether there is nothing to search its path for until it is written to."""

    @generated
    def tally(self, run: Address, cursor: Cursor, t: float, terms: Floats) -> None:
        """Writes what the agent adds to the totals."""

    @generated
    def check_values(self, run: Address, cursor: Cursor, t: float) -> None:
        """Fails if a variable is NaN or infinite. It is missing if the final record does that."""
