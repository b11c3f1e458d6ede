"""Writes a formula as SBML math, out of the model's own math wherever that has the same parts.

So a law that is split in two, or made a falling factorial, still has each of its terms evaluated as the file has it.
"""

from collections.abc import Callable, Mapping

import libsbml

from sbmlabm.errors import ModelError
from sbmlabm.expressions.functions import CIRCULAR
from sbmlabm.expressions.tree import TIME, Expr, walk
from sbmlabm.sbml.nodes import Node, applied, formula

_FORMS = {
    **{"add": "a + b", "sub": "a - b", "mul": "a * b", "div": "a / b", "pow": "a^b", "neg": "-a"},
    **{"lt": "a < b", "le": "a <= b", "eq": "a == b", "ne": "a != b", "and": "a && b", "or": "a || b", "not": "!a"},
    **{"if": "piecewise(b, a, c)", "min": "min(a, b)", "max": "max(a, b)", "rem": "rem(a, b)"},
    "snap": "a * (a >= 0 || a < -b)",
    **{"log": "ln(a)", "log1p": "ln(1 + a)", "tgamma": "factorial(a - 1)"},
    **{name: f"{name}(a)" for name in ("abs", "exp", "log10", "sqrt", "floor", "ceil", *CIRCULAR)},
    **{f"a{name}": f"arc{name}(a)" for name in CIRCULAR},
}


def write(root: Expr, known: Mapping[Expr, Node], leaf: Callable[[Expr], Node]) -> Node:
    """`known` has the model's own math for some formulas. `leaf` writes the other symbols, and long numbers."""
    written: dict[Expr, Node] = {}
    for x in walk(root, leaf=known.__contains__):
        if x in known:
            written[x] = known[x]
        elif x is TIME:
            written[x] = applied(libsbml.AST_NAME_TIME)
        elif x.op == "num" and float(text := f"{x.value:.15g}") == x.value:  # libsbml writes 15 digits
            written[x] = formula(text)
        elif not x.args:
            written[x] = leaf(x)
        elif x.op in _FORMS:
            written[x] = formula(_FORMS[x.op], **dict(zip("abc", (written[arg] for arg in x.args), strict=False)))
        else:
            raise ModelError(f"SBML has no math for `{x.op}`, so it cannot be written into the model.")
    return written[root]
