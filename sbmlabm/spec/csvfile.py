"""A CSV file as spreadsheets save it: with any usual separator, a title, empty rows and decimal commas."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain

import numpy as np
import pandas as pd

from sbmlabm import limits
from sbmlabm.errors import ModelError
from sbmlabm.spec.grids import GAPS, NO_HEADER, Header, Row, frame_of, header_of, plain_cell, rows_from

_SEPARATORS = "\t;|,"  # the comma is last, because it may be a decimal mark beside any of the others
# A number with each decimal mark. 1,234 fits both; 0,234 and 1,23 fit only one.
_SPELLINGS = {
    mark: re.compile(rf"[-+]?([1-9][0-9]{{0,2}}([{other}{GAPS}][0-9]{{3}})+|[0-9]*)([{mark}][0-9]*)?([eE][-+]?[0-9]+)?")
    for mark, other in (".,", ",.")
}


def read_csv(text: str, labelled: bool = False) -> pd.DataFrame:
    """The cells as numbers, or as text with decimal points, indexed by their lines."""
    try:
        separator, found = _layout(text, labelled)
        rows = rows_from(_rows(text, separator), found, "line")
        header = next(rows)
        if (plain := _plain_numbers(text, separator, header)) is not None:
            return plain
        frame = frame_of(chain([header], rows), "line")
    except csv.Error as error:
        raise ModelError(f"This is not a readable CSV file: {error}.") from None
    return with_decimal_points(frame, separator)


def _plain_numbers(text: str, separator: str, header: Row) -> pd.DataFrame | None:
    """Reads a full block of plain, finite numbers, as programs write them, far faster than cell by cell."""
    import pyarrow.csv

    line, names = header
    body = text.encode().split(b"\n", line)[-1]
    if separator == ";" or not all(names) or body.translate(None, f"0123456789+-.eE{separator}\n".encode()):
        return None
    limits.TABLE_VALUES.check(body.count(b"\n") * len(names))
    reading = pyarrow.csv.ReadOptions(use_threads=False, autogenerate_column_names=True)
    parsing = pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False)
    try:
        table = pyarrow.csv.read_csv(pyarrow.BufferReader(body), reading, parsing)
    except pyarrow.ArrowInvalid:
        return None
    columns = [column.to_numpy() for column in table.columns]
    if len(columns) != len(names) or not all(x.dtype.kind in "if" and np.isfinite(x).all() for x in columns):
        return None
    return pd.DataFrame(dict(enumerate(columns)), range(line + 1, line + 1 + len(table))).set_axis(names, axis=1)


def _rows(text: str, separator: str) -> Iterator[Row]:
    """The rows that are not comments. An empty line has no cells."""
    lines = io.StringIO(text)
    reader = csv.reader(
        (line if line.strip(" \n") else "" for line in lines), delimiter=separator, skipinitialspace=True
    )
    for row in reader:
        cells = list(map(plain_cell, row))
        if not (cells and cells[0].startswith("# ")):  # not #N/A
            yield reader.line_num, cells


def _layout(text: str, labelled: bool) -> tuple[str, Header]:
    """The separator and the header: those that give the most columns, and then a header of ids."""
    headers = [(header, mark) for mark in _SEPARATORS if (header := header_of(_rows(text, mark), labelled))]
    if not headers:
        raise ModelError(NO_HEADER)
    header, separator = max(headers, key=lambda found: (found[0].columns, found[0].all_ids, -found[0].number))
    return separator, header


def with_decimal_points(frame: pd.DataFrame, separator: str = "") -> pd.DataFrame:
    cells = frame.to_numpy()
    if separator != ";" and not re.search(rf"[,{GAPS}]", "".join(cells.flat)):
        return frame
    mark = _decimal_mark((line, cell) for line, row in zip(frame.index, cells, strict=True) for cell in row)

    def plain(cell: str) -> str:
        fits = _SPELLINGS[mark].fullmatch(cell)
        return re.sub(rf"[^-+0-9eE{mark}]", "", cell).replace(mark, ".") if fits else cell

    return frame.map(plain)


def _decimal_mark(cells: Iterator[tuple[int, str]]) -> str:
    """The one mark that fits every number in the file."""
    evidence: dict[str, str] = {}
    for line, cell in cells:
        if "," in cell or "." in cell:
            marks = "".join(mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(cell))
            evidence.setdefault(marks, f"{cell} on line {line}")
    if "." in evidence and "," in evidence:
        raise ModelError(f"The table has decimal points ({evidence['.']}) and commas ({evidence[',']}). Use one kind.")
    if ".," in evidence and "." not in evidence and "," not in evidence:
        raise ModelError(
            f"It is unclear whether the mark in {evidence['.,']} separates decimals or thousands. "
            "Add a zero after the decimals, or save the table with no marks for thousands."
        )
    return "," if "," in evidence else "."
