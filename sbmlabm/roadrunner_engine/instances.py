"""roadrunner instances that take one agent's state at a time.

Each call starts the integrator afresh, so an instance for each agent would save nothing: a type's agents share one.
"""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import roadrunner

from sbmlabm.errors import ModelError
from sbmlabm.expressions.tree import Expr
from sbmlabm.roadrunner_engine.documents import STOP, Document
from sbmlabm.roadrunner_engine.jump_documents import JumpDocument
from sbmlabm.roadrunner_engine.loading import load, quiet, reason

# Calls cannot be interrupted, so each does at most about this much: operations on reactions and variables.
_WORK_OF_A_CALL = 4_000_000
_CVODE_SETTINGS = {
    **{"stiff": True, "multiple_steps": False, "maximum_bdf_order": 5},
    **{"initial_time_step": 0.0, "minimum_time_step": 0.0, "maximum_time_step": 0.0},
}
_GILLESPIE_SETTINGS = {"nonnegative": False, "minimum_time_step": 0.0, "maximum_time_step": 0.0}


def _places(ids: Sequence[str], wanted: Sequence[str]) -> np.ndarray:
    places = {name: place for place, name in enumerate(ids)}
    return np.array([places[name] for name in wanted], np.int32)


def _simulate_options() -> Any:
    options = roadrunner.SimulateOptions()
    options.structured_result, options.copy_result, options.reset_model = False, True, False
    return options


def _groups(model: Any) -> list[tuple[list[str], Callable[[np.ndarray, np.ndarray], None]]]:
    """Each kind of value: its ids, and what sets those at some places."""
    boundary = model.getBoundarySpeciesIds()

    def set_boundary_amounts(places: np.ndarray, amounts: np.ndarray) -> None:  # roadrunner's own takes no arrays
        for place, amount in zip(places.tolist(), amounts.tolist(), strict=True):
            model.setValue(boundary[place], amount)

    return [
        (model.getGlobalParameterIds(), model.setGlobalParameterValues),
        (model.getCompartmentIds(), model.setCompartmentVolumes),
        (boundary, set_boundary_amounts),
        (model.getFloatingSpeciesIds(), model.setFloatingSpeciesAmounts),
    ]


class Instance:
    """The caller writes the values of `formulas` to `inputs`, and `enter` hands them to roadrunner."""

    def __init__(self, document: Document) -> None:
        self.document, self.runner = document, load(document.text)
        self.model = model = self.runner.model
        self._varying: list[str] = []
        self.inputs, self._setters = np.zeros(len(document.inputs) + 1), []
        for ids, assign in _groups(model):
            given = [name for name in ids if name in document.inputs]
            self._set_once(assign, _places(ids, given), [document.inputs[name] for name in given])
            varying = [name for name in given if self._varies(name)]
            if varying:
                self._setters.append((assign, _places(ids, varying), self.inputs[len(self._varying) :][: len(varying)]))
                self._varying += varying
        self.formulas = [document.inputs[name] for name in self._varying]
        self._jumps = _places(model.getReactionIds(), document.jump_ids)
        self.size = model.getNumReactions() + len(document.inputs) + len(self.runner.getAssignmentRuleIds())

    def _varies(self, name: str) -> bool:
        return self.document.inputs[name].op != "num"

    def _set_once(self, assign: Any, places: np.ndarray, values: Sequence[Expr]) -> None:
        try:
            with quiet:
                if len(places):
                    assign(places, np.array([x.value if x.op == "num" else 1.0 for x in values]))
        except RuntimeError as error:
            raise ModelError(
                f"roadrunner takes other variables for the state than SBML does: {reason(error)}"
            ) from None

    def place_of(self, name: str) -> int:
        """Of an id, in `inputs`."""
        return self._varying.index(name)

    def enter(self) -> None:
        for assign, places, values in self._setters:
            assign(places, values)

    def propensities(self, t: float) -> np.ndarray:
        self.model.setTime(t)
        return self.model.getReactionRates(self._jumps)


class _Integrated(Instance):
    def __init__(self, document: Document, integrator: str, selections: Sequence[str]) -> None:
        super().__init__(document)
        self.runner.setIntegrator(integrator)
        self.runner.timeCourseSelections = ["time", *selections]
        self.integrator, self._settings = self.runner.integrator, dict[str, Any]()
        self._stepwise = _simulate_options()
        self.most_steps = max(_WORK_OF_A_CALL // (self.size + 10), 200)

    def configure(self, setting: str, value: Any) -> None:
        if self._settings.get(setting) != value:
            self._settings[setting] = value
            self.integrator.setValue(setting, value)

    def _simulate(self, start: float, end: float, most: int) -> np.ndarray:
        """A row at the start and after each step, to `end` unless there would be more than `most`."""
        self.configure("variable_step_size", True)
        self.configure("max_output_rows", most)
        self._stepwise.start, self._stepwise.duration, self._stepwise.steps = start, end - start, 0
        with quiet:
            return np.asarray(self.runner._simulate(self._stepwise))  # `simulate` warns of each that is cut short


class Cvode(_Integrated):
    """Its methods raise RuntimeError where CVODE fails."""

    def __init__(self, document: Document) -> None:
        solved = [document.ids[name] for name in document.motion.solved]
        super().__init__(document, "cvode", solved)
        places = {name: place for place, name in enumerate(solved)}
        moved = list(map(self.model.getStateVectorId, range(len(self.integrator.getAbsoluteToleranceVector()))))
        self._in_state = {places[name]: index for index, name in enumerate(moved) if name in places}
        self._order = np.array([places.get(name, 0) for name in moved])
        self._stop = self.formulas.index(STOP) if STOP in self.formulas else -1  # the last input is spare
        self.most_steps = max(self.most_steps // 8, 200)
        for setting, value in _CVODE_SETTINGS.items():
            self.configure(setting, value)

    def set_stop(self, end: float) -> None:
        """The model's time is held just before this, since a switch may have changed by then."""
        self.inputs[self._stop] = math.nextafter(end, -math.inf)

    def set_tolerances(self, relative: float, absolute: np.ndarray) -> None:
        self.configure("relative_tolerance", relative)
        self.configure("absolute_tolerance", absolute[self._order].tolist())  # one number would be scaled by the state

    def _limit_steps(self, end: float, most: int, longest: float = 0.0) -> None:
        self.configure("maximum_time_step", longest)
        self.configure("maximum_num_steps", most)
        self.configure("minimum_time_step", math.ulp(end))  # or it would spin, on steps too short to advance time

    def steps(self, start: float, end: float, most: int, longest: float) -> np.ndarray:
        """The time and the values, at the start and after each step."""
        most = min(most, self.most_steps)
        self._limit_steps(max(abs(start), abs(end)), self.most_steps, longest)
        rows = self._simulate(start, end, most)
        if len(rows) < most or rows[-1, 0] > end - 4 * math.ulp(end):
            rows[-1, 0] = end
        times = rows[:, 0]
        if (times[1:] > times[:-1]).all():
            return rows
        return rows[np.append(times[:-1] < times[1:], True) & (times <= end)]

    def slopes(self, t: float) -> np.ndarray:
        """Of the solved variables as they were entered. Asking for `X'` fails if a species has a rate rule."""
        self.model.setTime(t)
        slopes = np.zeros(len(self.document.motion.solved))
        slopes[list(self._in_state)] = self.runner.getRatesOfChange()[list(self._in_state.values())]
        return slopes

    def values_at(self, times: list[float]) -> np.ndarray:
        """A row for each time after the first. The limit on steps is for each interval, so it is shared out."""
        self._limit_steps(max(abs(times[0]), abs(times[-1])), max(self.most_steps // (len(times) - 1) * 2, 100))
        self.configure("variable_step_size", False)
        with quiet:
            if len(times) == 2:
                self.runner.oneStep(times[0], times[1] - times[0])
                return self.runner.getSelectedValues()[np.newaxis, 1:]
            options = _simulate_options()
            options.times = times
            return np.asarray(self.runner._simulate(options))[1:, 1:]


class Gillespie(_Integrated):
    """`counted` are the species that `counts_at` gives."""

    document: JumpDocument

    def __init__(self, document: JumpDocument, counted: Sequence[str], every_step: bool) -> None:
        super().__init__(document, "gillespie", [document.counter])
        self._counts = _places(self.model.getFloatingSpeciesIds(), [*counted, document.counter])
        for setting, value in _GILLESPIE_SETTINGS.items():
            self.configure(setting, value)
        self.model[document.budget] = -1  # so that nothing fires
        self._simulate(0, 1, 2)  # `integrate` raises until this has run once
        self.configure("variable_step_size", every_step)
        # A jump adds its number to the counter, and takes a time in proportion to how many there are.
        self.budget = 1e300 if every_step else _WORK_OF_A_CALL // 4
        self.model[document.budget] = self.budget

    def _varies(self, name: str) -> bool:
        return name == self.document.counter or super()._varies(name)

    def seed(self, seed: int) -> None:
        """It takes only 32 bits, which some runs would share. So no run rests on one seed alone."""
        self.integrator.setValue("seed", seed & 0xFFFFFFFF)

    def is_halted(self) -> bool:
        """By the brake, or by a rate that is not a number."""
        return not math.isfinite(sum(self.model.getReactionRates().tolist()))

    def firings(self, start: float, end: float, most: int) -> np.ndarray:
        """The time and number of each jump. If they are all that there are before `end`, then `end` and -1."""
        if self.is_halted():
            return np.empty((0, 2))
        rows = self._simulate(start, end, min(most, self.most_steps))
        rows[1:, 1] -= rows[:-1, 1] + 1
        if rows[-1, 1] >= 0:
            return rows[1:]
        rows[-1, 0] = end
        return rows[1:-1] if self.is_halted() else rows[1:]

    def counts_at(self, times: list[float], second_seed: int) -> tuple[np.ndarray, float]:
        """A row for each time after the first, and the time of the last row. That is earlier if it has halted."""
        integrate, amounts, time = self.integrator.integrate, self.model.getFloatingSpeciesAmounts, self.model.getTime
        times, rows, last_jumps = [times[0], times[0] + (times[1] - times[0]) / 2, *times[1:]], list[np.ndarray](), []
        for start, end in pairwise(times):
            if len(rows) == 1:
                self.seed(second_seed)
            integrate(start, end - start)
            rows.append(amounts(self._counts))
            last_jumps.append(time())
        counts = np.array(rows)
        if not self.is_halted():
            return counts[1:, :-1], times[-1]
        halt = int(np.searchsorted(counts[:, -1], counts[-1, -1]))
        return counts[1 : max(halt, 1) + 1, :-1], last_jumps[halt]
