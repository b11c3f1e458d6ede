"""Makes a model that was written for a fixed volume grow, with the kinetics of its concentrations unchanged.

The cell becomes `size` copies of the published one. So its formulas read each volume, amount and flux divided by
`size`, and what they give for one of those is multiplied by it.
"""

from typing import Any

from sbmlabm.sbml.growing.request import ASSUMPTION, PARAMETER, REPLENISHING, Growth
from sbmlabm.sbml.growing.scaling import scale_by_size
from sbmlabm.sbml.growing.sizes import SizedModel
from sbmlabm.sbml.growing.undiluting import undo_dilution

__all__ = ["ASSUMPTION", "PARAMETER", "REPLENISHING", "Growth", "add_growth"]


def add_growth(model: Any, growth: Growth) -> None:
    """The model is of Level 3 Version 2."""
    cell = SizedModel(model, growth)
    scale_by_size(cell, taken={} if growth.dilutes else undo_dilution(cell))
