"""The table in an Excel workbook."""

import warnings
from collections.abc import Iterator
from typing import Any, BinaryIO
from xml.etree.ElementTree import ParseError

import pandas as pd

from sbmlabm import limits
from sbmlabm.errors import ModelError
from sbmlabm.files import open_zip
from sbmlabm.spec.csvfile import with_decimal_points
from sbmlabm.spec.grids import NO_HEADER, Row, frame_of, header_of, plain_cell, rows_from


def read_workbook(file: BinaryIO, labelled: bool = False) -> pd.DataFrame:
    """The cells of the one visible sheet that has a table, as text, indexed by their rows."""
    import openpyxl

    with open_zip(file, limits.TABLE_BYTES), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and other parts that are not read
        try:
            return _table(openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets, labelled)
        except (KeyError, IndexError, TypeError, ValueError, ParseError) as error:
            raise ModelError(f"This is not a readable Excel workbook: {error}.") from None


def _table(sheets: list[Any], labelled: bool) -> pd.DataFrame:
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    tables = [(sheet, header) for sheet in visible if (header := header_of(_rows(sheet), labelled))]
    tables = [(sheet, header) for sheet, header in tables if header.all_ids] or tables
    if not tables:
        raise ModelError(NO_HEADER)
    if len(tables) > 1:
        titles = ", ".join(repr(sheet.title) for sheet, _ in tables)
        raise ModelError(f"Several sheets have a table ({titles}). Save the one that you want in a file of its own.")
    sheet, header = tables[0]
    return with_decimal_points(frame_of(rows_from(_rows(sheet), header, "row"), "row"))


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs declare them wrongly
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = list(map(_as_text, values))
        yield number, cells if any(cells) else []


def _as_text(value: Any) -> str:
    if isinstance(value, float) and not value.is_integer():
        return f"{value:.16e}"  # every digit, in a form whose point cannot be taken for a mark of thousands
    return "" if value is None else plain_cell(str(value))
