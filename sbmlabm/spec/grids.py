"""The table in a grid of text cells, as people lay it out: under a title, with a margin and with empty rows."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice, zip_longest
from typing import NamedTuple

import pandas as pd

from sbmlabm import limits
from sbmlabm.errors import ModelError
from sbmlabm.expressions.syntax import DOTTED_NAME, excerpt

GAPS = r"\s'\N{RIGHT SINGLE QUOTATION MARK}"  # marks of thousands that are never decimal marks
NO_HEADER = (
    "There is no header: a row of ids, such as `X` or `X.amount`, directly above the numbers. "
    "In a CSV file, a line that starts with `# ` is a comment."
)
ONE_HEADER = "The last row of words above the numbers is the header, so there can be no row of units."
_ROWS_SEARCHED = 100
_NOT_FINITE = re.compile(r"NaN|nan|N/A|n/a|[-+]?[iI]nf|#[A-Z/0]+[!?]?")  # not NA, which may be sodium
_NUMERIC = re.compile(rf"[-+]?[.,]?[0-9][0-9.,{GAPS}]*(e[-+]?[0-9]+)?|true|false", re.IGNORECASE)

Row = tuple[int, list[str]]  # its number, and its cells


class Header(NamedTuple):
    number: int
    columns: int
    all_ids: bool


def plain_cell(text: str) -> str:
    return text.strip().replace("\N{MINUS SIGN}", "-")


def _is_value(cell: str) -> bool:
    return bool(_NOT_FINITE.fullmatch(cell) or _NUMERIC.fullmatch(cell))


def _lacks_corner(row: Row, below: Row) -> bool:
    """Whether it names every column but the first, as pandas and R write a table with labels."""
    return below[0] == row[0] + 1 and bool(below[1][0]) and not row[1][0] and all(row[1][1 : len(below[1])])


def header_of(rows: Iterable[Row], labelled: bool) -> Header | None:
    """The first row of words above a row with numbers, or if the table is `labelled` above any row.

    Its words need not be ids, so that a message can name them.
    """
    filled = list(islice((row for row in rows if any(row[1])), _ROWS_SEARCHED))
    found, reach = [], 0
    for (number, cells), below in zip_longest(filled, filled[1:]):
        words = list(filter(None, cells))
        places = [place for place, cell in enumerate(cells) if cell]
        is_above_numbers = len(filled) == 1 or (below is not None and any(map(_is_value, below[1])))
        # Among text, a row is data if words above it reach past its first column, even if it has more cells filled.
        is_first_text = labelled and below is not None and reach <= places[0]
        if (is_above_numbers or is_first_text) and not any(map(_NUMERIC.fullmatch, words)):
            columns = len(words) + (labelled and below is not None and _lacks_corner((number, cells), below))
            found.append(Header(number, columns, all(re.fullmatch(DOTTED_NAME, word) for word in words)))
            reach = max(reach, places[-1] * (columns > 1))
    # A line such as `Plate 2` above `Date, 2024` is words above a number too, but narrower than the real header.
    return max(found, key=lambda header: header.columns, default=None)


def rows_from(rows: Iterable[Row], header: Header, unit: str) -> Iterator[Row]:
    """The header and what is below it. A title is passed over, but another table is not."""
    numbers = []
    for number, cells in rows:
        if number >= header.number:
            yield number, cells
        elif any(cells) and all(map(_NUMERIC.fullmatch, filter(None, cells))):
            numbers.append(number)
            if len(numbers) > 1:
                raise ModelError(
                    f"There are rows of numbers from {unit} {numbers[0]} on, above the header in {unit} "
                    f"{header.number}. Keep one table, with its header at the top."
                )


def frame_of(rows: Iterator[Row], unit: str) -> pd.DataFrame:
    """The first row is the header. A column to the left of its names has the name "", if it holds anything."""
    header = next(rows)[1]
    named = [i for i, name in enumerate(header) if name]
    kept = [*range(named[0]), *named]
    numbers, records = [], []
    for number, cells in _with_gaps(rows) if len(kept) == 1 else (row for row in rows if any(row[1])):
        cells += [""] * (len(header) - len(cells))
        record = [cells[i] for i in kept]
        if sum(map(bool, cells)) > sum(map(bool, record)):
            raise ModelError(
                f"{unit.title()} {number} has a value in a column with no name: {excerpt(' | '.join(cells))}. Name "
                f"the column or remove it. With decimal commas, separate the columns with semicolons. {ONE_HEADER}"
            )
        numbers.append(number)
        records.append(record)
        limits.TABLE_VALUES.check(len(records) * len(kept))
    frame = pd.DataFrame(records, index=numbers, columns=[header[i] for i in kept], dtype=str)
    return frame.loc[:, [bool(name) or (cells != "").any() for name, cells in frame.items()]]


def _with_gaps(rows: Iterator[Row]) -> Iterator[Row]:
    """In a single column an empty row is a missing value, unless only empty rows follow. `""` always is one."""
    gap = None
    for number, cells in rows:
        if not any(cells) and cells != [""]:
            gap = gap or number
            continue
        if gap:
            yield gap, []
        gap = None
        yield number, cells
