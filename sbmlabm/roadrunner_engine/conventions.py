"""The math that roadrunner evaluates otherwise than SBML defines it, in forms that it gets right."""

from collections.abc import Callable
from itertools import pairwise

import libsbml
from libsbml import ASTNode

from sbmlabm.sbml.nodes import Node, applied, children, formula

# In roadrunner every comparison with NaN is true. So the negation of its opposite is false, as it should be.
_OPPOSITES = {
    libsbml.AST_RELATIONAL_LT: libsbml.AST_RELATIONAL_GEQ,
    libsbml.AST_RELATIONAL_LEQ: libsbml.AST_RELATIONAL_GT,
    libsbml.AST_RELATIONAL_GT: libsbml.AST_RELATIONAL_LEQ,
    libsbml.AST_RELATIONAL_GEQ: libsbml.AST_RELATIONAL_LT,
    libsbml.AST_RELATIONAL_EQ: libsbml.AST_RELATIONAL_NEQ,
}
_STIRLING = (
    "exp((w - 0.5) * ln(w) - w + ln(2 * pi) / 2 + (1 - (1 - (2 - 1.5 / w^2) / (7 * w^2)) / (30 * w^2)) / (12 * w))"
)
_SHIFT = 16  # from where that series is right to 14 digits


def _gamma(z: str) -> Node:
    """Of a positive argument."""
    rising = " * ".join(f"({z} + {i})" for i in range(_SHIFT))
    return formula(f"series / ({rising})", series=formula(_STIRLING, w=formula(f"{z} + {_SHIFT}")))


def _factorial() -> Node:
    """roadrunner's own is right for whole numbers only, and takes as many steps as its argument says."""
    return formula(
        "lambda(x, piecewise(factorial(x), abs(x - 85) <= 85 && x <= floor(x), above, x > -1, "
        "-pi / (sin(pi * x) * below)))",
        above=_gamma("(x + 1)"),
        below=_gamma("(-x)"),
    )


_DEFINITIONS: dict[str, Callable[[], Node]] = {
    "factorial": _factorial,
    # roadrunner's own overflows at 2^31.
    "quotient": lambda: formula("lambda(a, b, floor(max(a / b, 0)) + ceil(min(a / b, 0)) + 0 * (a / b))"),
    "odd_root": lambda: formula("lambda(n, x, max(x, 0)^(1 / n) - max(-x, 0)^(1 / n) + 0 * x)"),
}


def _is_odd(node: Node) -> bool:
    return bool(ASTNode.isNumber(node) and ASTNode.getValue(node) % 2 == 1)


class Conventions:
    """`define` adds a function to the model, and gives its id."""

    def __init__(self, define: Callable[[str, Node], str]) -> None:
        self._define = define
        self._ids: dict[str, str] = {}

    def _call(self, name: str, node: Node) -> Node:
        if name not in self._ids:
            self._ids[name] = self._define(name, _DEFINITIONS[name]())
        return applied(self._ids[name], *children(node))

    def __call__(self, node: Node) -> Node | None:
        """What to put in place of a node, or None if roadrunner gets it right."""
        code = ASTNode.getType(node)
        if code in _OPPOSITES:
            opposites = [applied(_OPPOSITES[code], *pair) for pair in pairwise(children(node))]
            tests = [applied(libsbml.AST_LOGICAL_NOT, opposite) for opposite in opposites]
            return tests[0] if len(tests) == 1 else applied(libsbml.AST_LOGICAL_AND, *tests)
        if code == libsbml.AST_FUNCTION_FACTORIAL:
            return self._call("factorial", node)
        if code == libsbml.AST_FUNCTION_QUOTIENT:
            return self._call("quotient", node)
        if code == libsbml.AST_FUNCTION_ROOT and len(children(node)) == 2 and _is_odd(children(node)[0]):
            return self._call("odd_root", node)
        return None
