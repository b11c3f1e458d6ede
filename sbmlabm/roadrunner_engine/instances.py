"""A roadrunner instance that simulates one agent at a time, from the state in its cursor.

Each call starts the integrator afresh, so an instance for each agent would save nothing; a type's agents share one.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import roadrunner

from sbmlabm.codegen.context import TypeCode
from sbmlabm.codegen.odes import guarded_rates
from sbmlabm.codegen.words import CURSOR, STATE, T, Word
from sbmlabm.dynamics.steppers.roadrunner import RoadrunnerCursor as Cursor
from sbmlabm.expressions.tree import Expr, apply, sym, walk
from sbmlabm.native.heap import floats_at
from sbmlabm.native.workspace import Run
from sbmlabm.roadrunner_engine.documents import ids_of, jump_document, ode_document

_STOP = sym("%stop")
_MOST_STEPS = 50_000  # in one call, which cannot be interrupted


class Instance(ABC):
    units: np.ndarray
    model: Any
    integrator: Any

    def __init__(self, code: TypeCode) -> None:
        self.settings, self.size = code.motion.settings, len(code.layout.solved)
        self.state = [sym(f"%state{i}") for i in range(self.size)]
        self._module, self.seeded = code.module, False

    def take_up(self, run: Run) -> None:
        self.block, self.seeded = floats_at(run.state, self._module.state.words), False

    def _find_inputs(self, formulas: Sequence[Expr]) -> list[Expr]:
        """The words of the cursor, and the parameters, that the formulas read."""
        words = {x: self._module.parameter_words.get(x, x).value for x in walk(*formulas) if x is not T and not x.args}
        words = {x: word for x, word in words.items() if isinstance(word, Word)}
        own, shared = ([x for x, word in words.items() if word.pointer == pointer] for pointer in (CURSOR, STATE))
        self._own, self._shared = (np.array([words[x].offset for x in part], int) for part in (own, shared))
        return [*own, *shared]

    def _load(self, document: str, inputs: Sequence[Expr]) -> None:
        roadrunner.Logger.setLevel(roadrunner.Logger.LOG_FATAL)
        self.runner, self._options = roadrunner.RoadRunner(document), roadrunner.SimulateOptions()
        self.model, ids = self.runner.model, ids_of(self.state, inputs)
        self.runner.timeCourseSelections = ["time", *(ids[x] for x in self.state)]
        places = {name: i for i, name in enumerate(self.model.getGlobalParameterIds())}
        self._places = np.array([places[name] for name in ids.values() if name in places], np.int32)

    @abstractmethod
    def enter(self, cursor: Cursor, words: np.ndarray, values: np.ndarray, stop: float, slack: float = 1) -> None:
        """Puts an agent's state in. `slack` multiplies the absolute tolerances."""

    @abstractmethod
    def values(self) -> np.ndarray: ...

    def rows(self, start: float, end: float, most: int) -> np.ndarray:
        """At each step or jump. They end at `end` unless there would be more than `most`."""
        options, self.integrator.max_output_rows = self._options, most
        options.start, options.duration, options.steps = start, end - start, 0
        rows = self._scaled(self.runner._simulate(options))  # `simulate` warns of every window that is cut short
        if len(rows) < most or rows[-1, 0] > end - 4 * math.ulp(end):
            rows[-1, 0] = end
        times = rows[:, 0]
        return (
            rows if (times[1:] > times[:-1]).all() else rows[np.append(times[:-1] < times[1:], True) & (times <= end)]
        )

    def step(self, start: float, end: float) -> np.ndarray:
        self.runner.oneStep(start, end - start)
        return self.values()

    def rows_at(self, times: Sequence[float]) -> np.ndarray:
        return self._scaled(self.runner.simulate(times=list(times)))

    def _scaled(self, rows: np.ndarray) -> np.ndarray:
        rows = np.array(rows, order="C")
        rows[:, 1:] *= self.units
        return rows


class OdeInstance(Instance):
    """Its variables are in units of their typical size, so that one absolute tolerance suits all."""

    def __init__(self, code: TypeCode, variable_steps: bool) -> None:
        super().__init__(code)
        solved, motion = code.layout.solved, code.motion
        self._scales, units = (
            np.array([motion.tolerance_scale(name) for name in solved]),
            [sym(f"%unit{i}") for i in range(self.size)],
        )
        given = {name: x * unit for name, x, unit in zip(solved, self.state, units, strict=True)}
        # CVODE steps past the end and interpolates back. With time held there, it cannot step over a pulse's peak.
        now = code.reader.at(apply("min", T, _STOP) if motion.switches else T, given=given)
        rates = [now(rate) / unit for rate, unit in zip(guarded_rates(code), units, strict=True)]
        inputs = [*self._find_inputs(rates), _STOP, *units]
        self._load(ode_document(self.state, inputs, T, rates), inputs)
        self.integrator, self._tolerances, self._shortest = self.runner.integrator, (0.0, 0.0), 0.0
        self.integrator.variable_step_size, self.integrator.maximum_num_steps = variable_steps, _MOST_STEPS

    def enter(self, cursor: Cursor, words: np.ndarray, values: np.ndarray, stop: float, slack: float = 1) -> None:
        if self._tolerances != (self.settings.rtol, self.settings.atol):
            self.model.setGlobalParameterValues(self._places, np.ones(len(self._places)))  # it scales atol by these
            self._tolerances = self.integrator.relative_tolerance, self.integrator.absolute_tolerance = (
                self.settings.rtol,
                self.settings.atol,
            )
        if self._shortest != math.ulp(stop):  # or it would spin for ever, on steps too short to advance time
            self._shortest = self.integrator.minimum_time_step = math.ulp(stop)
        largest = np.max(abs(values) / self._scales)
        shrink = largest if 0 < largest < 1 else 1.0
        self.units = np.ldexp(0.5, np.frexp(self._scales * (shrink * slack))[1])  # powers of two, which scale exactly
        parts = (values / self.units, words[self._own], self.block[self._shared], (stop,), self.units)
        self.model.setGlobalParameterValues(self._places, np.concatenate(parts))

    def values(self) -> np.ndarray:
        return self.model.getGlobalParameterValues(self._places[: self.size]) * self.units


class JumpInstance(Instance):
    def __init__(self, code: TypeCode, variable_steps: bool) -> None:
        super().__init__(code)
        given = dict(zip(code.layout.solved, self.state, strict=True))
        now = code.reader.at(given=given)
        jumps = [(now(j.propensity), {given[x]: n.value for x, n in j.changes.items()}) for j in code.motion.jumps]
        inputs = self._find_inputs([propensity for propensity, _ in jumps])
        self._load(jump_document(self.state, inputs, T, jumps), inputs)
        self.runner.setIntegrator("gillespie")
        self.integrator, self.units = self.runner.integrator, np.ones(self.size)
        self.integrator.variable_step_size = variable_steps
        self.model.setGlobalParameterValues(self._places, np.zeros(len(self._places)))
        self.runner.simulate(0, 1e-300, 2)  # `oneStep` raises until this has run once

    def enter(self, cursor: Cursor, words: np.ndarray, values: np.ndarray, stop: float, slack: float = 1) -> None:
        if not self.seeded:
            self.integrator.seed, self.seeded = cursor.stream.counter % 2**31, True
        self.model.setFloatingSpeciesAmounts(values)
        if len(self._places):
            self.model.setGlobalParameterValues(
                self._places, np.concatenate((words[self._own], self.block[self._shared]))
            )

    def values(self) -> np.ndarray:
        return self.model.getFloatingSpeciesAmounts()
