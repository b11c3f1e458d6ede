"""Reads, builds and rewrites libsbml's math and the elements that hold it.

Once tellurium is imported, libsbml hands out nodes of libsedml's classes, whose methods give other answers. So methods
are called through libsbml's own classes.
"""

from collections.abc import Callable, Iterator, Mapping
from math import isnan
from typing import Any

import libsbml
from libsbml import ASTNode

Node = Any


def named(name: str) -> Node:
    node = ASTNode(libsbml.AST_NAME)
    ASTNode.setName(node, name)
    return node


def name_of(node: Node) -> str | None:
    """The id that a node stands for, if it is one."""
    return ASTNode.getName(node) if ASTNode.getType(node) == libsbml.AST_NAME else None


def applied(operator: int | str, *arguments: Node) -> Node:
    """One of libsbml's operators, or the function with this id, on copies of the arguments."""
    node = ASTNode(libsbml.AST_FUNCTION if isinstance(operator, str) else operator)
    if isinstance(operator, str):
        ASTNode.setName(node, operator)
    for argument in arguments:
        ASTNode.addChild(node, ASTNode.deepCopy(argument))
    return node


def children(node: Node) -> list[Node]:
    return [ASTNode.getChild(node, index) for index in range(ASTNode.getNumChildren(node))]


def base_of(node: Node) -> int | None:
    """Which child is raised to a power, or has its root taken."""
    if ASTNode.getType(node) == libsbml.AST_FUNCTION_ROOT:
        return len(children(node)) - 1
    return 0 if ASTNode.getType(node) in (libsbml.AST_POWER, libsbml.AST_FUNCTION_POWER) else None


def parts(root: Node) -> Iterator[Node]:
    """Every node, after those below it. They live as long as the root does."""
    found = [root]
    for node in found:
        found += children(node)
    return reversed(found)


def names_in(root: Node) -> set[str]:
    return {name for node in parts(root) if (name := name_of(node))}


def rewritten(root: Node, rule: Callable[[Node], Node | None]) -> Node:
    """A copy in which `rule` has seen each node after those below it, and given a new node for it or None."""
    holder = applied(libsbml.AST_PLUS, root)
    for parent in parts(holder):
        for index, child in enumerate(children(parent)):
            if (new := rule(child)) is not None:
                ASTNode.replaceChild(parent, index, new, True)
    return ASTNode.deepCopy(ASTNode.getChild(holder, 0))


def putting_in(values: Mapping[str, Node]) -> Callable[[Node], Node | None]:
    """The rule that puts nodes in place of ids."""
    return lambda node: ASTNode.deepCopy(values[name]) if (name := name_of(node) or "") in values else None


def formula(text: str, **values: Node) -> Node:
    """Infix text, with nodes in place of the names that are given."""
    return rewritten(libsbml.parseL3Formula(text), putting_in(values))


def inlined(model: Any, math: Node) -> Node:
    """A copy with the model's functions written out."""
    copy = ASTNode.deepCopy(math)
    libsbml.SBMLTransforms.replaceFD(copy, model.getListOfFunctionDefinitions())
    return copy


def formulas(model: Any) -> list[Any]:
    """The elements that have math, but for the definitions of functions."""
    found = [*model.getListOfRules(), *model.getListOfInitialAssignments(), *model.getListOfConstraints()]
    found += [reaction.getKineticLaw() for reaction in model.getListOfReactions()]
    for event in model.getListOfEvents():
        found += [event.getTrigger(), event.getDelay(), event.getPriority(), *event.getListOfEventAssignments()]
    return [element for element in found if element is not None and element.isSetMath()]


def references(reaction: Any) -> list[Any]:
    return [*reaction.getListOfReactants(), *reaction.getListOfProducts()]


def add_rule(model: Any, name: str, math: Node, rate: bool = False) -> None:
    rule = model.createRateRule() if rate else model.createAssignmentRule()
    rule.setVariable(name)
    rule.setMath(math)


def add_parameter(model: Any, name: str, value: float, constant: bool) -> None:
    """With no value, if that is NaN."""
    parameter = model.createParameter()
    parameter.setId(name)
    parameter.setConstant(constant)
    if not isnan(value):
        parameter.setValue(value)


def is_fixed(species: Any) -> bool:
    """Whether reactions leave it alone."""
    return bool(species.getConstant() or species.getBoundaryCondition())


def reads_concentration(model: Any, species: Any) -> bool:
    """Whether its id stands for a concentration in formulas."""
    has_extent = model.getCompartment(species.getCompartment()).getSpatialDimensionsAsDouble() != 0
    return has_extent and not species.getHasOnlySubstanceUnits()
