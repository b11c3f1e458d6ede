"""Jumps on roadrunner: by its Gillespie integrator, or by its values of the propensities."""

import math
from itertools import accumulate

import numpy as np

from sbmlabm.codegen.context import TypeCode
from sbmlabm.codegen.jumps import rate_of_jump, takes_too_many
from sbmlabm.codegen.module import put
from sbmlabm.codegen.rates import bad_rate
from sbmlabm.dynamics.steppers.roadrunner import REACHED, TARGET, VISITED
from sbmlabm.expressions.tree import INF
from sbmlabm.native.heap import floats_at
from sbmlabm.native.workspace import Fault, Run
from sbmlabm.roadrunner_engine.documents import STOP, Document
from sbmlabm.roadrunner_engine.entering import Entrance
from sbmlabm.roadrunner_engine.instances import Gillespie, Instance
from sbmlabm.roadrunner_engine.jump_documents import JumpDocument


def _fail(run: int, fault: int, value: float, detail: float = 0) -> None:
    if not (struct := Run.from_address(run)).fault:
        put(struct, fault=fault, fault_value=value, fault_detail=detail)


class Propensities:
    def __init__(self, code: TypeCode, document: Document) -> None:
        motion, self._instance, self._rounding = code.motion, Instance(document), document.rounding_in_rates
        self._entrance = Entrance(code, self._instance, lambda x: INF if x is STOP else motion.snapped(x))
        self._faults = [code.module.fault_code(bad_rate(rate_of_jump(code, jump))) for jump in motion.jumps]

    def at(self, run: int, cursor: int, t: float) -> list[float]:
        """One that is negative or not a number is a fault."""
        self._entrance.fetch(run, cursor, t)
        self._instance.enter()
        rates = self._instance.propensities(t).tolist()
        if not (min(rates) >= 0 and sum(rates) >= 0):
            for rate, fault in zip(rates, self._faults, strict=True):
                if not rate >= -self._rounding:
                    _fail(run, fault, rate)
            return [max(0.0, rate) for rate in rates]
        return rates

    def rates(self, run: int, cursor: int, t: float, sums: int) -> float:
        running = list(accumulate(self.at(run, cursor, t)))
        floats_at(sums, len(running))[:] = running
        return running[-1]


class Jumper:
    """A future that goes wrong ends in the state that does. The next call starts from there, and has the fault."""

    def __init__(self, code: TypeCode, document: JumpDocument, propensities: Propensities, is_visited: bool) -> None:
        self._counted, self._propensities = code.motion.replayed, propensities
        self._gillespie = Gillespie(document, self._counted, every_step=not is_visited)
        self._entrance = Entrance(code, self._gillespie)
        self._shortages = {
            self._gillespie.place_of(name): code.module.fault_code(takes_too_many(code, name, jumps))
            for name, jumps in document.may_run_out.items()
        }

    def _enter(self, run: int, cursor: int, t: float, seed: int) -> None:
        self._entrance.fetch(run, cursor, t)
        self._gillespie.enter()
        self._gillespie.seed(seed)

    def _explain_halt(self, run: int, cursor: int, t: float) -> None:
        for place, fault in self._shortages.items():
            if (count := self._gillespie.inputs[place]) < 0:
                _fail(run, fault, count)
        _fail(run, Fault.UNBOUNDED_JUMPS, math.inf, int(np.argmax(self._propensities.at(run, cursor, t))))

    def draw(self, run: int, cursor: int, t: float, end: float, most: int, seed: int, rows: int) -> int:
        self._enter(run, cursor, t, seed)
        firings = self._gillespie.firings(t, end, most)
        if not len(firings):
            self._explain_halt(run, cursor, t)
        floats_at(rows, firings.size)[:] = firings.ravel()
        return len(firings)

    def visit(self, run: int, cursor: int, t: float, again: bool, count: int, seed: int, address: int) -> int:
        gillespie, width = self._gillespie, VISITED + len(self._counted)
        rows = floats_at(address, count * width).reshape(count, width)
        self._enter(run, cursor, t, seed)
        if gillespie.is_halted():
            self._explain_halt(run, cursor, t)
            return 0
        targets = rows[:, TARGET].tolist()
        counts, reached = gillespie.counts_at([t, *targets], seed >> 32)
        if reached == t:
            _fail(run, Fault.CRAWLING, 0, gillespie.budget)
        rows[: len(counts), VISITED:], rows[:, REACHED] = counts, targets
        rows[len(counts) - 1, REACHED] = reached
        return len(counts)
