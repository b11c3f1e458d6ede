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


def label_text(label: Any) -> str:
    """One spelling for labels that look the same, so that a site does not fall in two."""
    is_whole = isinstance(label, Real) and float(label).is_integer() and abs(float(label)) < _LARGEST
    text = str(int(label)) if is_whole else " ".join(unicodedata.normalize("NFC", str(label)).split())
    return found[1] if (found := _WHOLE.fullmatch(text)) else text


def as_labels(cells: pd.Series, place: str) -> np.ndarray:
    """`place` is what to put before the number of a row in a message."""
    cells = cells.infer_objects()
    if cells.dtype.kind in "iuf":
        numbers = cells.to_numpy(float, na_value=np.nan)
        if ((numbers == np.floor(numbers)) & (abs(numbers) < _LARGEST)).all():
            return numbers.astype(np.int64)
    codes, distinct = pd.factorize(cells.to_numpy(object))
    texts = np.array([*map(label_text, distinct), ""], object)
    if (empty := np.flatnonzero(texts[codes] == "")).size:
        raise ModelError(f"{place} {cells.index[empty[0]]}: the label of a site is missing.")
    return (texts[:-1].astype(np.int64) if all(map(_WHOLE.fullmatch, texts[:-1])) else texts)[codes]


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
