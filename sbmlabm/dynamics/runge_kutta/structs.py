"""What the ODE stepper has in the program, in the workspace and in each cursor."""

from sbmlabm.native.memory import Address, Array, Constant, Floats, Ints, InWorkspace, Ref, Struct, generated
from sbmlabm.native.state import Buffer, Cursor


class SparseLU(Constant):
    """The pattern of one factorisation. Its rows, and the entries in each, are in the order of their pivots."""

    entries: int
    columns: Ints  # by entry
    order: Ints  # of the variables
    # By variable: the entries of its row, and whether the next pivot's row has the same columns past that pivot.
    starts: Ints
    diagonal: Ints
    ends: Ints
    has_twin: Ints

    @generated
    def factorise(self, factors: Floats) -> None:
        """The same steps, compiled. It is missing if there are too many."""

    @generated
    def solve(self, factors: Floats, x: Floats) -> None: ...


class Linearisation(Constant):
    """What only the stiff method needs. It is compiled when a model first turns out stiff."""

    lu: SparseLU
    cost: float  # of a stiff step, against one whose linear algebra is free

    @generated
    def jacobian(self, run: Address, cursor: Cursor, times: Floats, y: Floats, in_time: Floats, matrix: Floats) -> None:
        """Writes the derivatives' own derivatives in time, and the entries in LU order."""


class StiffWork(Struct):
    linearisation: Ref[Linearisation]  # none until it is needed
    matrices: Buffer  # the Jacobian, and its factors


class OdeCursor(Cursor):
    step_size: float  # to try next; 0 if unknown
    opening: float  # the most for the first of a new path, while kinks there set off fast transients; else 0
    stiffness: float  # evidence for changing method; positive while the stiff one is in use
    setbacks: int  # steps that had to be shortened, since the last that was not vanishingly short
    rtol: float  # less than the run's for a while after a pole was met
    shrink: float  # of the absolute tolerances, for a state far below the model's own scale
    memo: int  # the place of its step in the memo, or 0


class Trial(Struct):
    """One agent's step, from its first attempt until one is accepted."""

    cursor: Ref[OdeCursor]
    t: float
    end: float  # of this attempt
    limit: float
    wanted: float  # the length; 0 if it is still to be guessed
    shortest: float
    growth: float  # the most that the next step may be longer by
    unstable: float  # h times the fastest rate of relaxation, if an attempt was too long for the explicit method
    slot: int  # in a lane: the agent's
    stretches: int  # in a lane: how many it has run ahead


class Ode(Constant):
    """The equations of one agent, or of LANES agents at once. Then each word that they work on is one for each lane.

    Either way, a vector is `stride` words, and variable i of lane l is its word `i * lanes + l`.
    """

    size: int
    lanes: int
    stride: int
    gap: int  # words before the vector START, which in lanes are the head of the cursors
    vectors: InWorkspace[Floats]
    stiff_work: InWorkspace[StiffWork]
    trials: InWorkspace[Array[Trial]]  # by lane

    # Vectors that the absolute tolerances follow. The words are those of `plan.scales.Scale`.
    scales: Floats
    inverse: Floats  # of the typical size
    fed: Floats
    deepest: Floats
    most: Floats
    shrinking: int  # some of those tolerances shrink with their variables
    links: Ints  # (fed, feeder or NONE)
    link_count: int
    is_tally: Floats  # of exchange with a medium, which has either sign

    @generated
    def derivatives(self, run: Address, cursor: Cursor, times: Floats, y: Floats, slopes: Floats) -> None:
        """At the first of `times`."""

    @generated
    def roughness(self, run: Address, cursor: Cursor, times: Floats, bounds: Floats) -> None:
        """Bounds what each derivative can do between two times, unseen by samples. It is missing if that is nothing."""

    @generated
    def linearise(self) -> int:
        """Python gives the address of the `Linearisation`."""


class LanesWork(Struct):
    ode: Ref[Ode]  # in lanes; none until enough work has been seen
    attempts: int  # made for single agents
    asked_at: int  # the work that was expected when it was last not enough
    moving: int  # a mask of the lanes that go on from the end of their last piece
    slots: Buffer  # of the agents that are to have a lane
    waiting: Buffer  # the handles of those that want to run ahead
    failed: int  # the first slot in which there was a fault, or else the number of agents
    fault: int
    fault_value: float
    fault_detail: float


class OdeStepper(Ode):
    """A type's equations for one agent, and the way to those in lanes."""

    lanes_work: InWorkspace[LanesWork]
    scouts: InWorkspace[Floats]  # room for a passing copy of a cursor for each lane
    memo: InWorkspace[Buffer]

    @generated
    def widen(self, attempts: int) -> int:
        """Python gives the address of the `Ode` in lanes, or 0 if it is not worth compiling for so few attempts.

        It is missing if the equations cannot be worked out in lanes.
        """
