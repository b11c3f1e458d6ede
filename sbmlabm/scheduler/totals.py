"""Rows of counts, summed in twice the precision so that they do not depend on the order of the agents.

A row's `Program.counts_width` words are followed by as many rounding errors (Knuth's two-sum).
"""

from sbmlabm.native.basics import INF
from sbmlabm.native.memory import Floats
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.workspace import Run

KEYS = 2  # the run and the time


@inlined
def add_to_row(run: Run, row: Floats, column: int, value: float) -> None:
    old = row[column]
    new = row[column] = old + value
    if abs(new) < INF:
        taken = new - old
        row[run.program.counts_width + column] += (old - (new - taken)) + (value - taken)


@native
def round_row(run: Run, row: Floats) -> None:
    """Moves as much of the errors into the sums as they can hold."""
    errors = row + run.program.counts_width
    for column in range(KEYS, run.program.counts_width):
        error, errors[column] = errors[column], 0.0
        add_to_row(run, row, column, error)


@native
def add_rows_of_counts(run: Run, row: Floats, other: Floats) -> None:
    width = run.program.counts_width
    for column in range(KEYS, width):
        add_to_row(run, row, column, other[column])
        row[width + column] += other[width + column]
    round_row(run, row)
