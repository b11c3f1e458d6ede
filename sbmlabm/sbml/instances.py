"""A roadrunner or tellurium object as SBML: its current values, and the initial assignments that still give them."""

import math
import warnings
from typing import Any

from sbmlabm.expressions.tree import NAN, TIME, Expr, num, substitute
from sbmlabm.sbml.documents import parse, written
from sbmlabm.sbml.elements import Elements, read_elements
from sbmlabm.sbml.equations import converted
from sbmlabm.sbml.files import Folder
from sbmlabm.sbml.flattening import flat_sbml
from sbmlabm.sbml.names import value_of
from sbmlabm.sbml.resolving import Meanings


def instance_sbml(instance: Any, folder: Folder) -> str:
    """`getCurrentSBML` has the values but drops the initial assignments, and `getSBML` does the reverse."""
    current_sbml = flat_sbml(instance.getCurrentSBML(), folder)
    loaded = parse(flat_sbml(instance.getSBML(), folder))
    if not loaded.getModel().getNumInitialAssignments():
        return current_sbml
    current, model = parse(current_sbml), loaded.getModel()
    kept = _kept(read_elements(model), read_elements(current.getModel()), instance.model.getTime())
    for assignment in model.getListOfInitialAssignments():
        if assignment.getSymbol() in kept and current.getModel().getInitialAssignment(assignment.getSymbol()) is None:
            restored = current.getModel().createInitialAssignment()
            restored.setSymbol(assignment.getSymbol())
            restored.setMath(assignment.getMath())
    return written(current)


def _kept(loaded: Elements, current: Elements, time: float) -> set[str]:
    """The ids whose assignments give their current values, or draw them. The others were set or simulated since."""
    assignments = loaded.initial_assignments
    moved = set(loaded.rate_rules).union(
        *(x.changes for x in loaded.reactions.values()), *loaded.event_targets.values()
    )
    as_loaded = Meanings(loaded, lambda name: assignments.get(name, _value(loaded, name))).resolver()
    as_now = Meanings(loaded, lambda name: _value(current, name)).resolver()
    kept, stale = set(), []
    for name, formula in assignments.items():
        value = as_now(_value(current, name))
        if as_loaded(formula).random:
            if time == 0 or name not in moved:
                kept.add(name)
        elif _agree(as_now(formula), value):
            kept.add(name)
        elif name not in moved and _agree(as_loaded(formula), value):
            stale.append(f"{name} = {value.value:g}")
    if stale:
        warnings.warn(
            f"The roadrunner object has {', '.join(stale)}, from before a change to what the initial assignment reads. "
            "That value is used. To have it follow, make the change with `set`.",
            stacklevel=1,
        )
    return kept


def _value(elements: Elements, name: str) -> Expr:
    """What the model's own values make the bare id."""
    quantity = elements.quantities[name]
    for unit in ("amount", "concentration"):
        if (value := elements.values.get(f"{name}.{unit}")) is not None:
            return converted(value, unit, quantity.bare_unit, value_of(quantity.compartment or ""))
    return elements.values.get(name, NAN)


def _agree(formula: Expr, value: Expr) -> bool:
    start = substitute(formula, {TIME.value: num(0)})
    return start.op == value.op == "num" and math.isclose(start.value, value.value, rel_tol=1e-12)  # SBML has 15 digits
