"""The labels of sites, which are whole numbers if all of them can be, and else text."""

import re
import unicodedata
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from sbmlabm.errors import ModelError

_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,14})(\.0*)?")  # not 007, which may be another label than 7
_LARGEST = 1e15
_FEW_WORDS = 0.25  # as a share of the labels
_NO_VALUE = re.compile(r"n/?a|nan|none|null|[-+]?inf(inity)?|[-.?]", re.IGNORECASE)
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")


def label_text(label: Any) -> str:
    """One spelling for labels that look the same, so that a site does not fall in two."""
    is_whole = isinstance(label, Real) and float(label).is_integer() and abs(float(label)) < _LARGEST
    text = str(int(label)) if is_whole else " ".join(unicodedata.normalize("NFC", str(label)).split())
    return found[1] if (found := _WHOLE.fullmatch(unicodedata.normalize("NFKC", text))) else text


def _stands_for_none(texts: np.ndarray) -> np.ndarray:
    """Of distinct labels. `NA` is a name among names, but among numbers it would join all whose partner is unknown."""
    words = [text for text in texts if text and not _WHOLE.fullmatch(text)]
    are_gaps = len(words) < np.count_nonzero(texts) and all(map(_NO_VALUE.fullmatch, words))
    return pd.Index(texts).isin(["", *(word for word in words if are_gaps or _SPREADSHEET_ERROR.fullmatch(word))])


def as_labels(cells: pd.Series, place: str) -> np.ndarray:
    """`place` is what to put before the number of a row in a message."""
    cells = cells.infer_objects()
    if cells.dtype.kind in "iuf":
        numbers = cells.to_numpy(float, na_value=np.nan)
        if ((numbers == np.floor(numbers)) & (abs(numbers) < _LARGEST)).all():
            return numbers.astype(np.int64)
    codes, distinct = pd.factorize(cells.to_numpy(object))
    texts = np.array([*map(label_text, distinct), ""], object)
    for row in np.flatnonzero(_stands_for_none(texts)[codes])[:1]:
        found = f" ({texts[codes[row]]!r})" if texts[codes[row]] else ""
        raise ModelError(f"{place} {cells.index[row]}: the label of a site is missing{found}.")
    return (texts[:-1].astype(np.int64) if all(map(_WHOLE.fullmatch, texts[:-1])) else texts)[codes]


def mistyped_numbers(labels: pd.Index) -> list[str]:
    """Of distinct labels of text. A few such as `1O` or `2.5` among whole numbers would be sites of their own."""
    words = [label for label in labels if not _WHOLE.fullmatch(label)]
    are_few = len(words) <= _FEW_WORDS * len(labels)
    return [word for word in words if are_few and re.search("[0-9]", word) and not word.isdigit()]


def numbers_for(labels: np.ndarray) -> np.ndarray:
    """Of distinct labels. A whole number keeps itself, and text is numbered in turn after the largest of those."""
    if labels.dtype.kind == "i":
        return labels
    is_whole, numbers = np.array([bool(_WHOLE.fullmatch(x)) for x in labels]), np.zeros(len(labels), np.int64)
    numbers[is_whole] = labels[is_whole].astype(np.int64)
    numbers[~is_whole] = numbers[is_whole].max(initial=-1) + 1 + np.arange((~is_whole).sum())
    return numbers


def same_kind(*labels: np.ndarray) -> list[np.ndarray]:
    """All as text, unless all are numbers."""
    if all(x.dtype.kind == "i" for x in labels):
        return list(labels)
    return [x.astype(str).astype(object) if x.dtype.kind == "i" else x for x in labels]
