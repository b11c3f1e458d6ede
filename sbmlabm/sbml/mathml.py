"""libsbml's math as expression trees, with function definitions written out. It calls methods as `nodes` does."""

import math
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any

import libsbml
from libsbml import ASTNode, XMLNode

from sbmlabm import limits
from sbmlabm.errors import ModelError, suggestion
from sbmlabm.expressions.distributions import keeping_nan
from sbmlabm.expressions.library import FUNCTIONS
from sbmlabm.expressions.tree import ONE, TIME, ZERO, Expr, node, num, redraw, substitute, sym, walk
from sbmlabm.sbml.draws import DISTRIB, annotated_distribution, variate
from sbmlabm.sbml.names import RATE, VALUE, rate_of, value_of
from sbmlabm.sbml.nodes import children

AVOGADRO = 6.02214179e23  # as SBML Level 3 fixes it
_ARGUMENT = "@argument "

_CONSTANTS = {
    libsbml.AST_NAME_TIME: TIME,
    libsbml.AST_NAME_AVOGADRO: num(AVOGADRO),
    libsbml.AST_CONSTANT_E: num(math.e),
    libsbml.AST_CONSTANT_PI: num(math.pi),
    libsbml.AST_CONSTANT_TRUE: ONE,
    libsbml.AST_CONSTANT_FALSE: ZERO,
}
_OPERATORS = {
    code: name
    for name in FUNCTIONS
    for family in ("", "FUNCTION_", "LOGICAL_", "RELATIONAL_")
    if (code := getattr(libsbml, f"AST_{family}{name.upper()}", None)) is not None
}
_DRAWS = {getattr(libsbml, f"AST_DISTRIB_FUNCTION_{name.upper()}"): name for name in DISTRIB}
_REMAINDER = ASTNode(libsbml.AST_FUNCTION_REM)
_DEFAULT_QUALIFIER = {"log": num(10), "root": num(2)}

Function = Callable[[Sequence[Expr]], Expr]


def _operate(name: str, arguments: list[Expr]) -> Expr:
    if name in _DEFAULT_QUALIFIER and len(arguments) == 1:
        arguments = [_DEFAULT_QUALIFIER[name], *arguments]
    try:
        return FUNCTIONS[name](*arguments)
    except TypeError:
        raise ModelError(f"{name} cannot take {len(arguments)} arguments.") from None


def _rate(arguments: Sequence[Expr]) -> Expr:
    name = arguments[0].value if len(arguments) == 1 and arguments[0].op == "sym" else ""
    if name.startswith(_ARGUMENT):
        return sym(RATE + name)
    if not name.startswith(VALUE):
        raise ModelError("rateOf takes one id.")
    return rate_of(name.removeprefix(VALUE))


def _remainder_operands(piecewise: Any) -> list[Any]:
    """The a and b of a `piecewise` of three parts that is libsbml's way of writing `a % b`, or else nothing."""
    signs = ASTNode.getChild(piecewise, 1)
    if ASTNode.getType(signs) != libsbml.AST_LOGICAL_XOR:
        return []
    operands = [operand for sign in children(signs) for operand in children(sign)[:1]]
    spelled = libsbml.parseL3Formula(" % ".join(f"({libsbml.formulaToL3String(x)})" for x in operands))
    return operands if libsbml.formulaToL3String(spelled) == libsbml.formulaToL3String(piecewise) else []


def _annotation(definition: Any, element: str) -> str | None:
    """What a function definition stands for, in SBML's annotation schemes for symbols and distributions."""
    annotation = definition.getAnnotation()
    for index in range(XMLNode.getNumChildren(annotation) if annotation else 0):
        child = XMLNode.getChild(annotation, index)
        if XMLNode.getName(child) == element and XMLNode.getURI(child) == f"http://sbml.org/annotations/{element}":
            return str(XMLNode.getAttrValue(child, "definition"))
    return None


class Translator:
    """Turns a model's math into trees in `value_of(id)`, `rate_of(id)` and `TIME`."""

    def __init__(self, model: Any) -> None:
        self._definitions = {definition.getId(): definition for definition in model.getListOfFunctionDefinitions()}
        self._functions: dict[str, Function | None] = {}
        self._defining = 0  # functions that wait for the ones that they call
        self._called_terms = 0
        self.has_delays = False

    def __call__(self, root: Any, local: Mapping[str, Expr]) -> Expr:
        values: list[Expr] = []
        stack: list[tuple[Any, int | None]] = [(root, None)]  # with the number of its arguments, once those are done
        while stack:
            current, count = stack.pop()
            if count is None and (below := children(current)):
                is_piecewise = len(below) == 3 and ASTNode.getType(current) == libsbml.AST_FUNCTION_PIECEWISE
                operands = _remainder_operands(current) if is_piecewise else []
                stack.append((_REMAINDER if operands else current, len(operands or below)))
                stack += [(child, None) for child in reversed(operands or below)]
            else:
                start = len(values) - (count or 0)
                values[start:] = [self._node(current, values[start:], local)]
        return keeping_nan(values[0])

    def _node(self, current: Any, arguments: list[Expr], local: Mapping[str, Expr]) -> Expr:
        code = ASTNode.getType(current)
        if code == libsbml.AST_NAME:
            name = ASTNode.getName(current)
            return local[name] if name in local else value_of(name)
        if code in _OPERATORS:
            return _operate(_OPERATORS[code], arguments)
        if code in _CONSTANTS:
            return _CONSTANTS[code]
        if code in _DRAWS:
            return variate(_DRAWS[code], arguments)
        match code:
            case libsbml.AST_REAL_E:  # libsbml multiplies by a power of ten, which rounds twice
                mantissa, exponent = Decimal(repr(ASTNode.getMantissa(current))), ASTNode.getExponent(current)
                return num(float(f"{mantissa:f}e{exponent}"))
            case libsbml.AST_INTEGER | libsbml.AST_REAL | libsbml.AST_RATIONAL:
                return num(ASTNode.getValue(current))
            case libsbml.AST_FUNCTION:
                return self._function(ASTNode.getName(current))(arguments)
            case libsbml.AST_FUNCTION_RATE_OF:
                return _rate(arguments)
            case libsbml.AST_FUNCTION_DELAY if len(arguments) == 2:
                self.has_delays = True
                return node("delay", tuple(arguments))
        raise ModelError(f"{libsbml.formulaToL3String(current)!r} is not math that can be simulated.")

    def _function(self, name: str) -> Function:
        if name not in self._definitions:
            raise ModelError(f"The function {name!r} is not defined.{suggestion(name, self._definitions)}")
        if name not in self._functions:
            limits.CALL_DEPTH.check(self._defining + 1)
            self._functions[name] = None
            self._defining += 1
            self._functions[name] = self._define(name, self._definitions[name])
            self._defining -= 1
        function = self._functions[name]
        if function is None:
            raise ModelError(f"The function {name!r} calls itself.")
        return function

    def _define(self, name: str, definition: Any) -> Function:
        if address := _annotation(definition, "distribution"):
            distribution = annotated_distribution(address)
            return lambda arguments: variate(distribution, arguments)
        if (_annotation(definition, "symbols") or "").endswith("/Derivative"):
            return _rate
        if definition.getBody() is None:
            raise ModelError(f"The function {name!r} has no formula.")
        names = [ASTNode.getName(definition.getArgument(index)) for index in range(definition.getNumArguments())]
        keys = [f"{_ARGUMENT}{index}" for index in range(len(names))]
        body = self(definition.getBody(), dict(zip(names, map(sym, keys), strict=True)))
        terms = sum(1 for _ in walk(body))
        try:
            limits.FUNCTION_TERMS.check(terms)
        except ModelError as error:
            raise ModelError(f"The function {name!r}: {error}") from None

        def call(arguments: Sequence[Expr]) -> Expr:
            if len(arguments) != len(keys):
                raise ModelError(f"The function {name!r} takes {len(keys)} arguments, but is given {len(arguments)}.")
            self._called_terms += terms
            limits.CALLED_TERMS.check(self._called_terms)
            values = dict(zip(keys, arguments, strict=True))
            rates = {RATE + key: _rate([value]) for key, value in values.items() if RATE + key in body.symbols}
            return substitute(redraw(body), values | rates)

        return call
