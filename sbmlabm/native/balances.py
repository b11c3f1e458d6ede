"""The program's part for fast reactions and implicit algebraic rules: see `sbml.balances`."""

from sbmlabm.native.memory import Address, Constant, Floats, Ints, InWorkspace, generated
from sbmlabm.native.state import Cursor


class BalanceGroup(Constant):
    size: int  # balances
    reactions: int  # the first so many are fast reactions, and the others rules
    moved: int  # variables
    is_species: Ints
    slack: Floats  # how far each variable may stray, besides its relative error, as a share of the largest
    longest_step: float  # in the time that the fastest reaction takes
    longest_move: float  # as a share of the largest variable, if the way to the equilibrium matters
    work: InWorkspace[Floats]

    @generated
    def read(self, run: Address, cursor: Cursor, t: float, values: Floats) -> None:
        """Writes the variables."""

    @generated
    def linearise(self, run: Address, cursor: Cursor, t: float, y: Floats, values: Floats) -> None:
        """For the variables `y`, writes the residuals, their slopes by rows, and how the balances change each."""

    @generated
    def write(self, run: Address, cursor: Cursor, t: float, y: Floats) -> None:
        """Gives the cursor these variables."""
