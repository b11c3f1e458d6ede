"""What leaps have in the program, in the workspace and in each cursor."""

from sbmlabm.dynamics.runge_kutta.structs import SparseLU
from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import as_floats
from sbmlabm.native.memory import Address, Array, Constant, Floats, Ints, InWorkspace, Struct, generated
from sbmlabm.native.primitives import inlined, reinterpreter
from sbmlabm.native.state import Cursor, Stream

LOWS, HIGHS, ENDS, ROWS = range(4)  # of values, one for each variable, that follow a `Leap`
WEIGHTS, USUAL, SWINGS, SHADOW, KEPT, SLOWING_ROWS = range(6)  # after those, if jumps may be slowed: three by flow


class Entry(Constant):
    """Of a sparse matrix."""

    row: int
    column: int
    value: float


class Matrix(Constant):
    count: int
    entries: Array[Entry]


class Variable(Constant):
    is_count: int
    floor: float  # an error this small never matters
    fall: float  # the most by one jump
    rise: float


class Work(Constant):
    """Vectors in the workspace."""

    # By variable.
    start: InWorkspace[Floats]
    state: InWorkspace[Floats]
    change: InWorkspace[Floats]  # without noise
    kick: InWorkspace[Floats]
    trial: InWorkspace[Floats]
    spread: InWorkspace[Floats]  # the standard deviation of the change
    stiff_variance: InWorkspace[Floats]
    bend: InWorkspace[Floats]
    error: InWorkspace[Floats]
    loops: InWorkspace[Floats]
    read: InWorkspace[Floats]  # the values that were last asked for; then their key, time and run
    # By flow, and then by Wiener process.
    rates: InWorkspace[Floats]
    is_leapt: InWorkspace[Floats]
    firings: InWorkspace[Floats]
    others: InWorkspace[Floats]
    corrections: InWorkspace[Floats]
    ceilings: InWorkspace[Floats]
    normals: InWorkspace[Floats]
    # By entry.
    slopes: InWorkspace[Floats]
    sizes: InWorkspace[Floats]  # of the noise
    other_sizes: InWorkspace[Floats]
    jacobian: InWorkspace[Floats]
    factors: InWorkspace[Floats]


class Course(Struct):
    """How far a sprint has come. A held one keeps only its stream here."""

    stream: Stream
    total: float  # of the rates
    gone: float  # time
    stride: float  # the longest glide
    made: float  # goes up with each jump


class Sprints(Constant):
    are_thinned: int  # so they are exact, and the type takes no leaps
    only_slowed: int  # its own jumps are faster otherwise
    most_jumps: int
    drift: float  # the share by which a rate or a continuous variable may change
    of_forcing: float  # the share of the change in time that a leap allows
    course: InWorkspace[Course]
    order: InWorkspace[Ints]  # of the jumps
    lows: InWorkspace[Floats]  # by variable, of what the jumps have made of it
    highs: InWorkspace[Floats]
    drifted: InWorkspace[Floats]  # by flow
    allowed: InWorkspace[Floats]

    @generated
    def prepare(self, run: Address, cursor: Cursor, t: float, y: Floats, weights: Floats, rates: Floats) -> None:
        """Works out what holds for the whole sprint, and writes the rates: weighted if held, or else their ceilings."""

    @generated
    def react(
        self,
        run: Address,
        cursor: Cursor,
        t: float,
        jump: int,
        chance: float,
        y: Floats,
        weights: Floats,
        rates: Floats,
    ) -> float:
        """Does a jump unless `chance` thins it away, widens the bounds and updates the rates.

        Gives the change in their total; NaN if one is invalid. It is missing if the type makes no sprints.
        """

    @generated
    def glide(self, run: Address, cursor: Cursor, t: float, step: float, y: Floats, rates: Floats) -> bool:
        """Moves the continuous variables of a thinned sprint on, and their rates, if one step does so accurately."""


class Slowing(Constant):
    may_slow: Floats  # by jump; missing if none may
    is_sensitive: Floats  # by variable: rare excursions of it may decide something
    links: Matrix  # variable by jump that changes or reads it; in the order of the values, which are directions
    first_changes: Ints  # by jump, in `changes`
    least: float  # factor that is worth while
    shortest_pilot: int
    patience: int  # how many pilots' worth of jumps are made before one, while none is slowed
    is_fast: InWorkspace[Floats]  # by flow
    is_moved: InWorkspace[Floats]  # by variable: a fast jump changes it
    mean: InWorkspace[Floats]
    samples: InWorkspace[Floats]  # states of the pilot
    residual_noise: InWorkspace[Floats]  # a covariance for each unit of time
    matrices: InWorkspace[Floats]
    parents: InWorkspace[Ints]  # of the variables and then the directions, in the trees that links join them to


class Leaps(Constant):
    size: int  # of the state
    jumps: int  # the first flows, numbered as the cursor's jumps are
    flows: int
    processes: int
    is_forced: int  # some formula reads the time
    variables: Array[Variable]
    may_leap: Floats  # by flow
    changes: Matrix  # variable by flow, in the order of the flows
    noise: Matrix  # variable by process, in the order of the processes
    slopes: Matrix  # flow by variable
    terms: Matrix  # entry of the Jacobian by slope
    couplings: Matrix  # the Jacobian's entries in LU order; the value is the entry across the diagonal, or NONE
    lu: SparseLU
    # In the type's own steps: the cost of a leap, of each further stage, and of a time of fastest relaxation.
    cost: float
    stage_cost: float
    relaxation_cost: float
    patience: int  # how many of its own steps a path takes before its first leap
    work: Work
    sprints: Sprints
    slowing: Slowing

    @generated
    def load(self, run: Address, cursor: Cursor, t: float, y: Floats) -> None:
        """Writes the state at t. In a leap, that is the state at its start."""

    @generated
    def save(self, run: Address, cursor: Cursor, t: float, y: Floats) -> None:
        """Makes this the cursor's state from t on."""

    @generated
    def rates(self, run: Address, cursor: Cursor, t: float, y: Floats, rates: Floats) -> None: ...

    @generated
    def linearise(self, run: Address, cursor: Cursor, t: float, y: Floats, rates: Floats, slopes: Floats) -> None: ...

    @generated
    def noise_sizes(self, run: Address, cursor: Cursor, t: float, y: Floats, sizes: Floats) -> None: ...

    @generated
    def forcing(self, run: Address, cursor: Cursor, t: float, end: float, y: Floats) -> float:
        """By what factor the time until `end` could change, for the formulas to change little with time alone."""

    @generated
    def enclose(self, run: Address, cursor: Cursor, t: float, end: float, y: Floats, ceilings: Floats) -> bool:
        """Bounds each jump's rate between the leap's lows and highs.

        Says whether an interaction's bound would be too far above its rate at y, for thinning.
        """

    @generated
    def is_decided(self, run: Address, cursor: Cursor, t: float, end: float) -> bool:
        """Whether no condition can change between the leap's lows and highs."""


class Leap(Struct):
    """The last part of a cursor."""

    countdown: int  # of the type's own steps, until a leap is tried
    patience: int  # what that last started from
    key: float  # of the leap's random numbers; 0 between leaps
    start: float
    end: float
    size: float  # that it was planned for
    next_size: float  # 0 if unknown
    fastest: float  # rate of relaxation
    is_drifting: int  # some count moves further by its drift than by its noise
    jump: int  # which one happens at its end
    jumps: int  # the most that it makes as a sprint; 0 for a leap
    next_jumps: int
    latest: float  # end that the sprint was planned for
    traced: int  # of its candidates, those that a trajectory has had
    sprints_left: int  # until a leap is tried again
    slowing: float  # the factor by which the fast jumps are slowed; 0 if they are not
    lag: float  # the time that they then take to relax; 0 once the slowing has to end
    since: float  # when the state was last set from outside
    pilot: int  # its number of jumps
    jumps_between_reviews: int
    jumps_to_review: int


_as_leaps, _as_leap = reinterpreter(Leaps), reinterpreter(Leap)
_LEAP_WORDS = Leap.words()


@inlined
def leaps_of(agent_type: AgentType) -> Leaps:
    return _as_leaps(agent_type.leaps)


@inlined
def leap_of(agent_type: AgentType, cursor: Cursor) -> Leap:
    return _as_leap(as_floats(cursor) + agent_type.leap_at)


@inlined
def row_of(leaps: Leaps, leap: Leap, row: int) -> Floats:
    return as_floats(leap) + (_LEAP_WORDS + row * leaps.size)


@inlined
def slowing_row(leaps: Leaps, leap: Leap, row: int) -> Floats:
    return row_of(leaps, leap, ROWS) + row * max(leaps.flows, leaps.size)


@inlined
def drifting_variable(leaps: Leaps, flow: int) -> int:
    """Of a flow that is no jump."""
    return leaps.changes.entries[leaps.changes.count - (leaps.flows - flow)].row
