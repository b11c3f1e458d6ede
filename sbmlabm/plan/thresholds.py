"""The thresholds that conditions set for diffusions, near which steps have to be short."""

import math
from collections.abc import Collection, Iterable

from sbmlabm.expressions.functions import COMPARISONS
from sbmlabm.expressions.hazards import write_out
from sbmlabm.expressions.steps import read_smoothly
from sbmlabm.expressions.tree import Expr, apply, walk


def gaps_in(conditions: Iterable[Expr], diffusing: Collection[str]) -> list[Expr]:
    """Formulas of the diffusions. No condition changes unless the sign of one of them does."""
    gaps = []
    for x in walk(*(write_out(x) for x in conditions if not x.symbols.isdisjoint(diffusing))):
        if x.op in COMPARISONS:
            gaps.append(x.args[0] - x.args[1])
        elif x.op in ("floor", "ceil"):
            gaps.append(apply("sin", math.pi * x.args[0]))
        elif x.op == "piece":
            gaps.append(x.value.gap(x.args[0]))
    return [gap for gap in dict.fromkeys(gaps) if not read_smoothly(gap).isdisjoint(diffusing)]  # steps have their own
