"""A first model file around a user's cell model."""

import json
import os
import textwrap
from collections.abc import Iterable
from pathlib import Path

from sbmlabm.cli.shipped import MODEL_SCHEMA
from sbmlabm.sbml import read_equations
from sbmlabm.sbml.dilution import cancels, common_loss
from sbmlabm.sbml.equations import Equations

RECORDED, LISTED = 6, 24

TEMPLATE = """\
# yaml-language-server: $schema={schema}
# A colony of dividing cells, each of which runs your model. Times are in that model's units.
#   sbmlabm check THIS_FILE               explains how it will be simulated
#   sbmlabm run THIS_FILE --out result    runs it
#   sbmlabm report result                 plots the result
#
{contents}
parameters:
  division_rate: 0.2

agents:
  Cell:
    # A relative path starts from the folder of this file.
    model: {path}
    # `deterministic` solves the ODEs. `gillespie` fires reactions one by one, `adaptive` leaps where molecules are
    # many, and `langevin` adds their noise to the ODEs. These three need `system_size`, the molecules in one unit of
    # substance, unless the model counts molecules already.
    mode: deterministic
    # Other initial values and parameters, and factors by which founders differ.
    # set: {{{settable}: 1}}
    # vary: {{{settable}: "lognormal(mean=1, cv2=0.04)"}}
    # Makes the cell grow at a relative rate. `dilution` says whether the model has `included` dilution by growth,
    # or whether that is to be `added`. Then divide on `when: mother.{size} >= 2`, with `do: a, b = split(mother, 0.5)`.
    # growth: {{{growth}}}

interactions:
  division:
    rule: Cell(mother) -> Cell(a) + Cell(b)
    # A rate can read any id, as in `division_rate * mother.{variable}`. In its place a cell can divide
    # on a condition, `when: mother.age > 3`{event}.
    rate: division_rate
    # Each daughter gets all of the mother's values, which suits concentrations. To share out molecules, write
    # `a, b = split(mother, 0.5, species="amounts")`.
    do: |
      a = copy(mother)
      b = copy(mother)

initial:
  - {{type: Cell, count: 1}}

record:
  every: 0.1
  states: {{{states}}}
  lineage: true

run:
  until: 10
  seed: 1
  replicates: 1

# Every combination of these values is run with all the replicates.
# sweep: {{division_rate: [0.1, 0.2, 0.4]}}
"""


def model_file(cell_model: Path, folder: Path | None) -> str:
    """The text of a model file that will be saved in `folder`, or else in the working directory."""
    equations = read_equations(cell_model.absolute())
    variables, constants = _ids(equations)
    path = cell_model if folder is None or cell_model.is_absolute() else Path(os.path.relpath(cell_model, folder))
    contents = {"Variables": variables, "Parameters": constants, "Events": list(equations.events)}
    return TEMPLATE.format(
        schema=MODEL_SCHEMA.as_uri(),
        contents="".join(_comment(title, list(map(equations.label, ids))) for title, ids in contents.items() if ids),
        path=json.dumps(path.as_posix(), ensure_ascii=False),
        settable=next(iter([*constants, *variables]), "X"),
        size=(size := "cell_size" if "size" in equations.readings else "size"),
        growth=_growth(equations) + f", name: {size}" * (size != "size"),
        variable=next(iter(variables), "X"),
        event=f", or at an event of the model, `event: mother.{next(iter(equations.events))}`"
        if equations.events
        else "",
        states=f"Cell: {_entries(variables[:RECORDED])}" if variables else "",
    )


def _growth(equations: Equations) -> str:
    """With the model's own rate, if it loses all of its species at one."""
    changed = list(dict.fromkeys(name for reaction in equations.reactions.values() for name in reaction.changes))
    if (loss := common_loss(equations, changed)) is not None:
        volumes = {name: 1.0 for name, x in equations.variables.items() if x.kind == "compartment"}
        for name, reading in equations.readings.items():
            if "." not in name and cancels(reading, -loss, volumes):
                return f"rate: {json.dumps(name)}, dilution: included"
    has_species = any(x.kind == "species" and not x.is_level for x in equations.variables.values())
    return f"rate: 0.1, dilution: {'added' if has_species else 'included'}"


def _ids(equations: Equations) -> tuple[list[str], list[str]]:
    """The ids whose values move, and the constant parameters."""
    stored = {name: variable for name, variable in equations.variables.items() if name in equations.readings}
    changes = [*(x.changes for x in equations.reactions.values()), equations.rate_rules, equations.algebraic_rules]
    moved = {name for change in [*changes, *(event.updates for event in equations.events.values())] for name in change}
    ruled = [name for name in equations.readings if "." not in name and name not in {*stored, *equations.reactions}]
    constants = [name for name, variable in stored.items() if variable.kind == "parameter" and name not in moved]
    return [*(name for name in stored if name in moved), *ruled], constants


def _comment(title: str, ids: list[str]) -> str:
    more = f" and {len(ids) - LISTED} more" if len(ids) > LISTED else ""
    text = f"{title}: {', '.join(ids[:LISTED])}{more}"
    return textwrap.fill(text, 116, initial_indent="# ", subsequent_indent="#   ", break_long_words=False) + "\n"


def _entries(ids: Iterable[str]) -> str:
    """Quoted, since an id may be spelled `null`, and in brackets where a fixed column has the name."""
    return json.dumps([f"({name})" if name in ("run", "time", "agent") else name for name in ids])
