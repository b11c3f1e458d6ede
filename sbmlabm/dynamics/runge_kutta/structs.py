"""What the ODE stepper has in the program, in the workspace and in each cursor."""

from sbmlabm.native.memory import Address, Array, Constant, Floats, Ints, InWorkspace, Ref, Struct, generated
from sbmlabm.native.state import Buffer, Cursor


class SparseLU(Constant):
    """The steps of one factorisation, as lists of indices."""

    entries: int
    pivots: Ints  # per pivot: its entry; the ends of its row and column, which follow it; the end of its updates
    updates: Ints  # (target, left, right)
    lower: Ints  # (row, entry, column), in the order of forward substitution
    upper: Ints
    lower_count: int
    upper_count: int
    diagonal: Ints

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
    def jacobian(self, run: Address, cursor: Cursor, t: float, y: Floats, matrix: Floats) -> None:
        """Writes its entries in LU order, then the derivatives in time."""


class StiffWork(Struct):
    linearisation: Ref[Linearisation]  # none until it is needed
    matrices: Buffer  # the Jacobian, and its factors


class Size(Constant):
    """What a variable's absolute tolerance follows. The words are those of `plan.scales.Scale`."""

    inverse: float  # of the typical size
    fed: float
    deepest: float
    most: float


class Ode(Constant):
    size: int
    stride: int  # the size, in whole lanes
    scales: Floats  # of the absolute tolerances
    sizes: Array[Size]
    shrinking: int  # some of those tolerances shrink with their variables
    links: Ints  # (fed, feeder or NONE)
    link_count: int
    vectors: InWorkspace[Floats]
    stiff_work: InWorkspace[StiffWork]

    @generated
    def derivatives(self, run: Address, cursor: Cursor, t: float, y: Floats, slopes: Floats) -> None: ...

    @generated
    def roughness(self, run: Address, cursor: Cursor, t: float, end: float, bounds: Floats) -> None:
        """Bounds what each derivative can do along the piece unseen by samples. It is missing if that is nothing."""

    @generated
    def linearise(self) -> int:
        """Python gives the address of the `Linearisation`."""


class OdeCursor(Cursor):
    step_size: float  # to try next; 0 if unknown
    stiffness: float  # evidence for changing method; positive while the stiff one is in use
    setbacks: int  # steps that had to be shortened, since the last that was not vanishingly short
    rtol: float  # less than the run's for a while after a pole was met
    shrink: float  # of the absolute tolerances, for a state far below the model's own scale
