"""What leaps have in the program, in the workspace and in each cursor."""

from sbmlabm.dynamics.runge_kutta.structs import SparseLU
from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import as_floats
from sbmlabm.native.memory import Address, Array, Constant, Floats, Ints, InWorkspace, Struct, generated
from sbmlabm.native.primitives import inlined, reinterpreter
from sbmlabm.native.state import Cursor, Stream

LOWS, HIGHS, ENDS, ROWS = range(4)  # of values, one for each variable, that follow a `Leap`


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
    ceilings: InWorkspace[Floats]
    normals: InWorkspace[Floats]
    # By entry.
    slopes: InWorkspace[Floats]
    sizes: InWorkspace[Floats]  # of the noise
    other_sizes: InWorkspace[Floats]
    jacobian: InWorkspace[Floats]
    factors: InWorkspace[Floats]


class Sprints(Constant):
    order: InWorkspace[Ints]  # of the jumps
    stream: InWorkspace[Stream]

    @generated
    def react(
        self, run: Address, cursor: Cursor, t: float, jump: int, y: Floats, lows: Floats, highs: Floats, rates: Floats
    ) -> float:
        """Does a jump, widens the bounds and updates the rates. Gives the change in their total; NaN if one is invalid.

        It is missing if the type makes no sprints.
        """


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
    def enclose(self, run: Address, cursor: Cursor, t: float, end: float, ceilings: Floats) -> None:
        """Bounds each jump's rate between the leap's lows and highs."""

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
    jump: int  # which one happens at its end
    jumps: int  # the most that it makes as a sprint; 0 for a leap
    sprints_left: int  # until a leap is tried again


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
