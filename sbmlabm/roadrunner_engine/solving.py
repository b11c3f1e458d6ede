"""ODEs on roadrunner: how far and how finely CVODE is asked to go, and what is done where it fails."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from sbmlabm.codegen.context import TypeCode
from sbmlabm.codegen.module import put
from sbmlabm.dynamics.steppers.roadrunner import REACHED, TARGET, VISITED
from sbmlabm.expressions.tree import ZERO, substitution, sym
from sbmlabm.native.heap import floats_at
from sbmlabm.native.state import State
from sbmlabm.native.workspace import Fault, Run
from sbmlabm.roadrunner_engine.documents import STOP, Document
from sbmlabm.roadrunner_engine.entering import Entrance
from sbmlabm.roadrunner_engine.instances import Cvode
from sbmlabm.roadrunner_engine.tolerances import Tolerances

_CRAWL_BELOW, _SHORTEST = 1e-7, 1e-13  # shares of the time so far
_HARMLESS = 1e-4  # of a variable's size, or of its change: the error allowed in a step that cannot be made shorter
_FAR_BELOW = 100  # absolute tolerances
_SEGMENTS_PER_CALL = 2000  # what a call that gets nowhere counts as, towards a crawl


class Solver:
    def __init__(self, code: TypeCode, document: Document) -> None:
        motion, self._cvode = code.motion, Cvode(document)
        self._entrance = Entrance(code, self._cvode, substitution({STOP.value: ZERO}))
        self._places = np.array([self._cvode.place_of(document.ids[name]) for name in motion.solved])
        self._settings, self._absolute = motion.settings, np.empty(0)
        self._nonnegative = np.array([motion.expected_signs(sym(name)) for name in motion.solved])
        self._most = np.array([motion.scales[name].most for name in motion.solved])
        self.tolerances = Tolerances(motion)

    def _elapsed(self, run: int, t: float) -> float:
        state = State.from_address(Run.from_address(run).state)  # type: ignore[arg-type]
        return max(t - state.start, self._settings.time_scale)

    def _prepare(self, end: float, slack: float = 0) -> None:
        self._cvode.set_stop(end)
        self._cvode.enter()
        self._absolute = (
            self.tolerances.usual * slack if slack else self.tolerances.at(self._cvode.inputs[self._places])
        )
        self._cvode.set_tolerances(self.tolerances.relative, self._absolute)

    def _attempts(self, run: int, t: float, end: float) -> Iterator[tuple[float, float]]:
        """Ever nearer ends, since CVODE may fail where an event would have stepped in, or manage in parts.

        Then the nearest with looser absolute tolerances, which gets a steeply rising variable away from zero.
        """
        yield end, 0.0
        shortest = max(_SHORTEST * self._elapsed(run, t), 64 * math.ulp(t))
        while end - t > 8 * shortest:
            end = t + (end - t) / 8
            yield end, 0.0
        yield from ((end, slack) for slack in (1.0, 1e6, 1e12, 1e18))

    def _keep_signs(self, times: Sequence[float] | np.ndarray, values: np.ndarray) -> int:
        """Lifts the values that are below zero by error. Gives the number of rows before one that is far below.

        Error control does not see to that: beyond its pole, `S / (K + S)` is as smooth as it was before.
        """
        if values.min() >= 0:
            return len(values)
        start = self._cvode.inputs[self._places]
        is_below = (values < 0) & (self._nonnegative & (start >= 0))
        if not is_below.any():
            return len(values)
        is_far = is_below & (values < -_FAR_BELOW * self._absolute)
        row = int(np.argmax((is_far if is_far.any() else is_below).any(axis=1)))
        slopes = self._slopes(times[row], np.where(is_below[row], 0, values[row]))
        is_below[:, is_below[row] & ~(slopes >= 0)] = False  # its own equation takes it there, or is 0 / 0 at zero
        values[is_below] = 0
        wrong = np.flatnonzero((is_below & is_far).any(axis=1))
        return int(wrong[0]) if len(wrong) else len(values)

    def _steps(self, run: int, t: float, end: float, most: int, longest: float = 0) -> np.ndarray | None:
        """Rows at t and after each step. None if there is a fault."""
        for stop, slack in self._attempts(run, t, end):
            self._prepare(stop, slack)
            with suppress(RuntimeError):
                rows = self._cvode.steps(t, stop, most, longest)
                rows = rows[: self._keep_signs(rows[:, 0], rows[:, 1:])]
                if len(rows) > 1 and math.isfinite(rows[-1].sum()):
                    if rows[-1, 0] < end and rows[-1, 0] - t < _CRAWL_BELOW * self._elapsed(run, t):
                        Run.from_address(run).crawl += _SEGMENTS_PER_CALL
                    return rows
        return self._force_step(run, t, stop)

    def _slopes(self, t: float, values: np.ndarray) -> np.ndarray:
        """Leaves the inputs as they are, since a call that fails is made again from them."""
        inputs, start = self._cvode.inputs, self._cvode.inputs[self._places]
        inputs[self._places] = values
        self._cvode.enter()
        inputs[self._places] = start
        return self._cvode.slopes(t)

    def _force_step(self, run: int, t: float, end: float) -> np.ndarray | None:
        """Crosses a jump in a derivative that CVODE cannot, by an Euler step of next to no length.

        Each variable has to change by next to nothing, or along a straight line, as it does not in a blow-up.
        """
        values = self._cvode.inputs[self._places]
        with np.errstate(all="ignore"):
            change = (end - t) * self._slopes(t, values)
            bend = abs((end - t) * self._slopes(t, values + change) - change)
            is_slight = abs(change) <= _HARMLESS * np.maximum(abs(values), self._most)
        if not (np.isfinite(bend) & (is_slight | (bend <= _HARMLESS * abs(change)))).all():
            self._report_stall(run, t)
            return None
        Run.from_address(run).crawl += _SEGMENTS_PER_CALL
        return np.array([[t, *values], [end, *(values + change)]])

    def _report_stall(self, run: int, t: float) -> None:
        """Blames a variable whose derivative is not finite, or else the largest for its tolerance."""
        values = self._cvode.inputs[self._places]
        is_finite = np.isfinite(self._slopes(t, values))
        with np.errstate(over="ignore"):
            sizes = np.nan_to_num(abs(values / self.tolerances.usual), nan=np.inf)
        worst = int(np.argmax(np.where(is_finite, sizes, np.inf)))
        put(Run.from_address(run), fault=Fault.SOLVER_STALLED, fault_value=values[worst], fault_detail=worst)

    def solve(self, run: int, cursor: int, t: float, end: float, longest: float, most: int, address: int) -> int:
        self._entrance.fetch(run, cursor, t)
        rows = self._steps(run, t, end, most, longest)
        if rows is None:
            return 0
        floats_at(address, rows.size)[:] = rows.ravel()
        return len(rows)

    def _values_at(self, times: list[float]) -> np.ndarray | None:
        """At all but the first. None if CVODE fails, perhaps in a future that never comes."""
        self._prepare(times[-1])
        with suppress(RuntimeError):
            values = self._cvode.values_at(times)
            if math.isfinite(values[-1].sum()) and self._keep_signs(times[1:], values) == len(values):
                return values
        return None

    def visit(self, run: int, cursor: int, t: float, again: bool, count: int, seed: int, address: int) -> int:
        width = VISITED + len(self._places)
        rows = floats_at(address, count * width).reshape(count, width)
        self._entrance.fetch(run, cursor, t)
        targets = rows[:, TARGET].tolist()
        if targets[0] - t <= 8 * math.ulp(targets[0]):
            rows[0, REACHED], rows[0, VISITED:] = targets[0], self._cvode.inputs[self._places]
            return 1
        if not again and (values := self._values_at([t, *targets])) is not None:
            rows[:, REACHED], rows[:, VISITED:] = targets, values
            return count
        steps = self._steps(run, t, targets[0], self._cvode.most_steps)
        if steps is not None:
            rows[0, REACHED:] = steps[-1]
        return 1
