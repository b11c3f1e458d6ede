"""The structs of what moves continuously between sites: neighbours' values, media at sites, and their diffusion."""

from enum import IntEnum

from sbmlabm.native.memory import Address, Array, Constant, Floats, InState, InWorkspace, Struct, generated
from sbmlabm.native.state import Buffer, Cursor, Tree

# An agent's row of courses: these words, and then for each term its origin and the coefficients in `t - origin`.
SHOWN_AT, WINDOW, WILL_STRAY, FIRST_TERM = range(4)
POWERS = 4
TERM_WORDS = 1 + POWERS
PRESENT = POWERS  # in place of a power: the true value


class Use(IntEnum):
    """What a term's course is for."""

    FOLLOWED = 0  # others read it
    SENT = 1  # all that a cell has sent to a pool
    ESTIMATED = 2  # a medium's amount, or its rate of change but for diffusion
    FORESEEN = 3  # the amount that a field was solved to have
    GIVEN = 4  # the flux into a site by diffusion, or what was sent by cells that have left


class TermState(Struct):
    scale: float  # its greatest size so far; for one that is foreseen, the miss that is allowed
    stiffness: float  # of the field


class Term(Constant):
    state: InState[TermState]
    use: int
    # Of one that is sent: the medium's type and two of its terms.
    medium: int
    amount: int
    departed: int


class SourceState(Struct):
    rows: Buffer  # by handle
    queue: Tree  # when each agent's terms stray, or have to be looked at further


class Source(Constant):
    """What the agents of one type show to their sites. It is nothing if `term_count` is 0."""

    state: InState[SourceState]
    terms: Array[Term]
    term_count: int
    follows: int  # some term depends on the path
    sends: int
    is_read_here: int
    is_read_near: int
    fault: int  # its code for a term that is not finite
    is_reader: int
    is_medium: int  # each site has one of its agents
    work: InWorkspace[Floats]

    @generated
    def values(self, run: Address, cursor: Cursor, t: float, values: Floats) -> None: ...

    @generated
    def first_values(self, run: Address, cursor: Cursor, t: float, values: Floats) -> None:
        """The same for a newborn whose path has not started."""


class CourseSum(Constant):
    """Over the agents of a type at a site, or at its neighbours."""

    type: int
    term: int
    is_near: int


class Field(Constant):
    """A continuous species that diffuses."""

    type: int
    local_rate: int  # these three are terms of that type
    flux: int
    foreseen: int

    @generated
    def hop_rate(self, run: Address, t: float) -> float:
        """For each unit of the amount and of an edge's weight."""

    @generated
    def amount(self, run: Address, cursor: Cursor, t: float) -> float:
        """With all that cells have sent."""


class CoursesState(Struct):
    step_start: float
    step_end: float
    step_length: float
    is_renewing: int  # every course, so that none needs to be checked
    strays: int  # in this step
    worst: float  # miss that was seen in it, in tolerances
    firings: int  # at its start
    shaken: int  # for how many more steps a random firing is felt by the fields
    lag: float  # how late readers may see a term


class Courses(Constant):
    state: InState[CoursesState]
    is_used: int
    fading: float  # of the lag in each step
    sources: Array[Source]  # by type
    sums: Array[CourseSum]
    fields: Array[Field]
    field_count: int
    vectors: InWorkspace[Buffer]
