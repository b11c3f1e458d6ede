"""A simulated agent as a roadrunner instance in its state."""

import math
import warnings
from collections.abc import Mapping

import libsbml
import numpy as np
import roadrunner

from sbmlabm.errors import Error
from sbmlabm.expressions.curves import Curve, called
from sbmlabm.expressions.parse import parse
from sbmlabm.expressions.tree import TIME, Expr, Rewriter, num, substitute
from sbmlabm.lineage_columns import WEIGHT
from sbmlabm.plan.varying import ids_to_vary
from sbmlabm.results.continued import kept_tables
from sbmlabm.results.lineage import histories, snapshots
from sbmlabm.results.result_tables import ResultTables
from sbmlabm.results.selection import Selection, select_runs
from sbmlabm.results.tables import NotRecordedError, columns_by_id, how_to_record
from sbmlabm.roadrunner_engine.loading import reason
from sbmlabm.sbml import read_equations
from sbmlabm.sbml.annotations import local_names
from sbmlabm.sbml.equations import Equations, Variable
from sbmlabm.sbml.initial import USUAL
from sbmlabm.sbml.standalone import make_standalone

_CONSTANTS = {"pi": math.pi, "True": 1, "False": 0}


def _recorded(
    result: ResultTables, selection: Selection, agent_type: str, equations: Equations, agent: int, time: float | None
) -> tuple[float, dict]:
    """The time, and every value then that can differ between agents."""
    final, end = result.final[agent_type], float(selection.runs["end_time"].iloc[0])
    labels = ["run", "agent", *[WEIGHT] * bool(result.manifest.sampled)]
    row, ids = histories.rows_of(final, selection, agent), columns_by_id(final, labels)
    if len(row) and time in (None, end):
        return end, {name: row[column].item() for name, column in ids.items()}
    shared = result.manifest.model["agents"][agent_type].get("shares", {})
    needed = [column for name, column in ids.items() if name in equations.variables and name not in shared]
    group = result.trajectories if agent_type in result.trajectories else result.states
    if agent_type not in group or not set(needed) <= set(group[agent_type].columns):
        advice = how_to_record("trajectories", agent_type, ", ".join(needed))
        raise NotRecordedError(f"The whole state of agent {agent} was recorded only if it lived to the end. {advice}")
    if time is None:
        time = histories.rows_of(group[agent_type], selection, agent)["time"].max()
    row = histories.state_at(result, selection, agent, np.array([time], float), smooth_noise=False)
    if row["interpolated"].item():
        warnings.warn(f"The state of agent {agent} at time {time:g} is interpolated between its rows.", stacklevel=2)
    ids = columns_by_id(row, [*labels, "time", "interpolated"])
    return row["time"].item(), {name: row[column].item() for name, column in ids.items()}


def _given(
    result: ResultTables, selection: Selection, agent_type: str, equations: Equations, readings: Mapping[str, float]
) -> dict[str, Expr]:
    """What a fresh agent with these traits is given: by `set`, values of `Type.id`, `vary` and constant inputs."""
    model, keys = result.manifest.model, result.manifest.model["agents"][agent_type]
    traits = {name: readings[name] for name in keys.get("traits", ()) if name in readings}
    values = {
        **traits,
        **model.get("parameters", {}),
        **result.manifest.parameters,
        **selection.runs[selection.swept].iloc[0],
    }
    numbers = {name: num(x) for name, x in (_CONSTANTS | values).items()}
    curves = {
        name: Curve(name, points["x"], points["y"], model["curves"][name]["between"] == "steps")
        for name, points in result.manifest.curve_tables.items()
    }
    with_curves = Rewriter(lambda x: called(x, curves) if x.op == "call" else None)

    def value(text: str) -> Expr:
        return substitute(with_curves(parse(text)), numbers)

    given = {name: value(text) for name, text in keys.get("set", {}).items()}
    given |= {x.removeprefix(f"{agent_type}."): numbers[x] for x in values if x.startswith(f"{agent_type}.")}
    for key, factor in keys.get("vary", {}).items():
        for name in ids_to_vary(key, equations, keys["traits"], {*keys["shares"], *keys["inputs"]}):
            given[name] = given.get(name, USUAL) * value(factor)
    for name, text in keys.get("inputs", {}).items():
        if equations.aliases.get(name, name) not in readings:
            given[name] = value(text)
    return {name: x for name, x in given.items() if name in equations.readings}


def _stored(
    equations: Equations, fresh: dict[str, Expr], readings: Mapping[str, float], time: float
) -> dict[str, Expr]:
    """Stored values from those that formulas read. A reading is its stored value times a factor, such as 1 / volume."""
    own = {name: num(value) for name, value in readings.items() if name in equations.variables}
    stored = fresh | own | {TIME.value: num(time)}
    # A species' factor is a volume, which a rule may compute from other species: those whose factor is known go first.
    pending = {name: substitute(equations.readings[name], {name: num(1)}) for name in own}
    while pending:
        ready = [name for name, factor in pending.items() if factor.symbols.isdisjoint(pending)] or list(pending)
        stored |= {name: own[name] / substitute(pending.pop(name), stored) for name in ready}
    return stored


def _state(
    result: ResultTables, selection: Selection, agent: int, time: float | None
) -> tuple[Equations, dict[str, Expr]]:
    agent_type = histories.type_of(result, selection, agent)
    if not result.manifest.sbml.get(agent_type):
        raise Error(f"Agent {agent} is of type {agent_type!r}, which has no SBML model.")
    equations = read_equations(result.manifest.sbml[agent_type])
    time, readings = _recorded(result, selection, agent_type, equations, agent, time)
    for species, pool in result.manifest.model["agents"][agent_type].get("shares", {}).items():
        reading = f"{pool}.{equations.variables[species].bare_unit}"
        readings[species] = _in_medium(result, selection, reading, time, readings.get("site"))
    given = _given(result, selection, agent_type, equations, readings)
    stored = _stored(equations, equations.initial(given), readings, time)
    if unknown := [name for name, value in stored.items() if value.op != "num"]:
        raise NotRecordedError(f"The result does not hold the value of {', '.join(unknown)} for agent {agent}.")
    return equations, stored


def _in_medium(result: ResultTables, selection: Selection, pool: str, time: float, site: float | None) -> float:
    agent_type, _, name = pool.partition(".")
    media = snapshots.snapshot(result, agent_type, snapshots.reaching(result, selection, time), only=["site"])
    if len(media) > 1:  # there is one at every site
        if site is None or "site" not in media:
            raise NotRecordedError(f"Add `site` to what `record` keeps of the agent and of {agent_type}.")
        media = media[media["site"] == site]
    equations, stored = _state(result, selection, int(media["agent"].item()), time)
    return substitute(equations.readings[name], stored).value


def _write_value(model: libsbml.Model, name: str, variable: Variable, value: float) -> None:
    reaction, _, local = name.partition(".")
    if local:
        model.getReaction(reaction).getKineticLaw().getParameter(local).setValue(value)
    elif variable.kind == "species":
        species = model.getSpecies(name)
        (species.setInitialConcentration if variable.stores_concentration else species.setInitialAmount)(value)
    elif variable.kind == "compartment":
        model.getCompartment(name).setSize(value)
    elif variable.kind == "stoichiometry":
        model.getElementBySId(name).setStoichiometry(value)
    else:
        model.getParameter(name).setValue(value)


def _part_with(
    result: ResultTables, selection: Selection, agent: int, time: float | None
) -> tuple[ResultTables, Selection]:
    """The part of a continued run that has this state, since the parts can differ in their parameters."""
    if not (result.manifest.continuation and result.has_lineage):
        return result, selection
    start, own = selection.runs["start_time"].item(), histories.rows_of(result.tables["agents"], selection, agent)
    if len(own) and not (own["ended"].item() if time is None else time) < start:
        return result, selection
    source = result.manifest.continuation.source
    if source is None or result.whole is result:
        raise NotRecordedError(f"That state of agent {agent} is not in this part. Ask the result that recorded it.")
    earlier = ResultTables(kept_tables(result.tables), source)
    return _part_with(earlier, select_runs(earlier, selection.runs["source_run"].item()), agent, time)


def to_roadrunner(result: ResultTables, selection: Selection, agent: int, time: float | None) -> roadrunner.RoadRunner:
    """The state goes into the document as its initial values, so that `reset()` returns to it."""
    histories.type_of(result, selection, agent)  # refuses an agent that no part has
    equations, stored = _state(*_part_with(result, selection, agent, time), agent, time)
    document = libsbml.readSBMLFromString(equations.sbml)
    if document.getLevel() < 3:  # earlier levels cannot say that a trigger was true already
        document.setLevelAndVersion(3, 1, False)
    model = document.getModel()
    ids = {name: own for own, name in local_names(model).items()}
    for name, variable in equations.variables.items():
        model.removeInitialAssignment(ids.get(name, name))
        _write_value(model, ids.get(name, name), variable, stored[name].value)
    make_standalone(model, equations)
    try:
        instance = roadrunner.RoadRunner(libsbml.writeSBMLToString(document))
    except RuntimeError as error:
        raise Error(f"roadrunner cannot load the model: {reason(error)}") from None
    instance["time"] = stored[TIME.value].value
    return instance
