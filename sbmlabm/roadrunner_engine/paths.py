"""The futures that roadrunner has simulated for a type's agents, kept until their time comes."""

import math
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from sbmlabm.codegen.context import TypeCode
from sbmlabm.codegen.module import put
from sbmlabm.dynamics.steppers.roadrunner import Roadrunner
from sbmlabm.dynamics.steppers.roadrunner import RoadrunnerCursor as Cursor
from sbmlabm.native.agent_types import Stepper
from sbmlabm.native.heap import floats_at
from sbmlabm.native.memory import WORD
from sbmlabm.native.state import Agent, State
from sbmlabm.native.workspace import Fault, Run
from sbmlabm.roadrunner_engine.instances import Instance, JumpInstance, OdeInstance

_WORDS_FOR_FUTURES = 1 << 25  # shared among a type's agents
_FEWEST_ROWS, _FIRST_ROWS, _MOST_ROWS = 16, 1024, 20_000
_WORK_PER_CALL, _SEGMENTS_PER_CALL = 200, 2000  # what a call counts as, towards a poll and towards a crawl
_CRAWL_BELOW = 1e-7
_SHORTEST = 1e-12  # of the time so far


class Paths(ABC):
    def __init__(self, code: TypeCode, instance: Instance) -> None:
        self._place, self.layout, self.instance = code.population, code.layout, instance
        self.futures: dict[Any, Any] = {}
        self._run, self._added, self._kept = -1, 0, 0
        struct = code.module.struct(Roadrunner)
        put(struct, basis=code.module.workspace.floats(code.layout.form.degree + 1))
        put(code.struct, stepper_struct=struct)
        code.module.callback(struct, "simulate", self._step)

    def forget(self) -> None:
        self.futures, self._run, self._added, self._kept = {}, -1, 0, 0

    def _step(self, run: int, address: int, start: float, end: float) -> None:
        self.run = Run.from_address(run)
        if self._run != self.run.batch.finished:
            self.forget()
            self._run, self.population = self.run.batch.finished, self._place.struct_in(self.run)
            self.start = State.from_address(self.run.state).start  # type: ignore[arg-type]
            self.instance.take_up(self.run)
        self.run.work -= _WORK_PER_CALL
        self.elapsed = max(start - self.start, self.layout.motion.settings.time_scale)
        words = floats_at(address, self.layout.cursor_width)
        self.extend(
            address,
            Cursor.from_address(address),
            words,
            words[self.layout.values_at :][: self.instance.size],
            start,
            end,
        )

    @abstractmethod
    def extend(
        self, address: int, cursor: Cursor, words: np.ndarray, values: np.ndarray, start: float, end: float
    ) -> None:
        """Gives the cursor its future from `start`."""

    def most_rows(self) -> int:
        share = _WORDS_FOR_FUTURES // (max(self.population.count, 1) * (self.instance.size + 1))
        return min(max(share, _FEWEST_ROWS), _MOST_ROWS)

    def keep(self, key: tuple[Any, ...], rows: np.ndarray) -> None:
        """A key starts with its path. Now and then, the rows that no trail will come to are dropped."""
        self._added += rows.size + 50
        if self._added > self._kept + _WORDS_FOR_FUTURES // 8:
            layout, population = self.layout, self.population
            trails = floats_at(population.rows.rows, population.count * layout.width).reshape(-1, layout.width)
            trails = trails[:, layout.trail_at :]
            paths, starts = trails[:, Cursor.word("path")].view(np.int64), trails[:, Cursor.word("start")]
            reached = dict(zip(paths.tolist(), starts.tolist(), strict=True))
            self.futures = {k: x for k, x in self.futures.items() if x[-1, 0] >= reached.get(k[0], math.inf)}
            self._kept, self._added = sum(x.size + 50 for x in self.futures.values()), 0
        self.futures[key] = rows

    def attempts(self, span: float) -> Iterator[tuple[float, float]]:
        """Ever shorter spans, since CVODE may fail where an event would have stepped in, or manage in parts.

        Then the shortest with looser absolute tolerances, which gets a steeply rising variable away from zero.
        """
        yield span, 1.0
        while span > _SHORTEST * self.elapsed:
            span /= 8
            yield span, 1.0
        yield from ((span, slack) for slack in (1e6, 1e12, 1e18))

    def stall(self, values: np.ndarray) -> None:
        worst = int(np.argmax(np.nan_to_num(abs(values / self.instance.units), nan=np.inf)))
        put(self.run, fault=Fault.SOLVER_STALLED, fault_value=values[worst], fault_detail=worst)


class Windows(Paths):
    """Rows at every step or jump, for paths that something watches. The lead and the trail read the same ones."""

    def forget(self) -> None:
        super().forget()
        self._wanted = _FIRST_ROWS

    def extend(
        self, address: int, cursor: Cursor, words: np.ndarray, values: np.ndarray, start: float, end: float
    ) -> None:
        key = (cursor.path, start, values.tobytes())
        rows = self.futures.get(key)
        if rows is None:
            rows = self._simulate(cursor, words, values, start, end)
            if rows is None:
                self.stall(values)
                return
            self.keep(key, rows)
        put(cursor, row=rows, rows_before=0, rows_after=len(rows) - 1, rows_offered=len(rows) - 1)
        if rows[-1, 0] - start < _CRAWL_BELOW * self.elapsed:
            self.run.crawl += _SEGMENTS_PER_CALL

    def _length(self, cursor: Cursor) -> int:
        """Long windows are cheaper by the row, but what lies past a write or an event is wasted."""
        used, offered = cursor.rows_before, cursor.rows_offered
        if offered:
            self._wanted = int(4 * max(offered, self._wanted / 4) if used >= offered else 1.5 * used + 8)
        return min(max(self._wanted, _FEWEST_ROWS), self.most_rows())

    def _simulate(
        self, cursor: Cursor, words: np.ndarray, values: np.ndarray, start: float, end: float
    ) -> np.ndarray | None:
        most = self._length(cursor)
        for span, slack in self.attempts(end - start):
            stop = start + span if span < end - start else end
            self.instance.enter(cursor, words, values, stop, slack)
            with suppress(RuntimeError):
                rows = self.instance.rows(start, stop, most)
                if len(rows) > 1 and np.isfinite(rows).all():
                    return rows
        return None


class Visits(Paths):
    """Rows only at the times that are read. Nothing has seen the ones in the future, so they can be dropped freely."""

    def __init__(self, code: TypeCode, instance: Instance) -> None:
        super().__init__(code, instance)
        type_plan = code.plan
        self._recorded = bool(type_plan.states or type_plan.totals)
        self._due = [Agent.word("clock_due")] * bool(type_plan.inverted)
        self._due += [Agent.word("watch_due")] * bool(type_plan.thinned or type_plan.watches)
        self._times: list[float] = []

    def forget(self) -> None:
        super().forget()
        self._times = []

    def _coming_times(self, address: int, now: float, most: int) -> list[float]:
        """The recording times from now until the agent's own next firing, if now is one."""
        if not (self._recorded and self.run.pausable):
            return [now]
        while not self._times or self._times[-1] < math.inf:
            self._times.append(floats_at(self.run.recordings.times + WORD * len(self._times), 1)[0])
        head = floats_at(address - WORD * self.layout.trail_at, self.layout.trail_at)
        first, last = bisect_right(self._times, now), bisect_left(self._times, min(head[self._due], default=math.inf))
        return [now, *self._times[first : min(last, first + most)]]

    def extend(
        self, address: int, cursor: Cursor, words: np.ndarray, values: np.ndarray, start: float, end: float
    ) -> None:
        rows = self.futures.get((cursor.path,)) if cursor.rows_after else None
        if rows is not None and rows[-cursor.rows_after, 0] == end:
            values[:] = rows[-cursor.rows_after, 1:]
            cursor.rows_after -= 1
        else:
            # An agent whose rows have gone unused is given fewer.
            most = _FEWEST_ROWS if cursor.rows_after else self.most_rows()
            times, cursor.rows_after = [start, *self._coming_times(address, end, most)], 0
            if len(times) == 2 or not self._visit_all(cursor, words, values, times):
                self._visit(cursor, words, values, start, end)
        cursor.start, cursor.end = end, math.nextafter(end, math.inf)

    def _visit_all(self, cursor: Cursor, words: np.ndarray, values: np.ndarray, times: list[float]) -> bool:
        self.instance.enter(cursor, words, values, times[-1])
        with suppress(RuntimeError):  # it may have failed in a future that never comes
            rows = self.instance.rows_at(times)
            if np.isfinite(rows).all():
                rows[:, 0], values[:], cursor.rows_after = times, rows[1, 1:], len(times) - 2
                self.keep((cursor.path,), rows)
                return True
        return False

    def _visit(self, cursor: Cursor, words: np.ndarray, values: np.ndarray, t: float, end: float) -> None:
        longest = end - t
        while end - t > 8 * math.ulp(end):
            for span, slack in self.attempts(min(longest, end - t)):
                stop, reached = min(t + span, end), values * math.nan
                self.instance.enter(cursor, words, values, stop, slack)
                with suppress(RuntimeError):
                    reached = self.instance.step(t, stop)
                if np.isfinite(reached).all():
                    values[:], t, longest = reached, stop, 2 * span
                    break
            else:
                self.stall(values)
                return


def paths_for(code: TypeCode) -> Paths:
    watched = code.motion.stepper is not Stepper.ROADRUNNER_VISITS
    instance = (JumpInstance if code.motion.replayed else OdeInstance)(code, variable_steps=watched)
    return (Windows if watched else Visits)(code, instance)
