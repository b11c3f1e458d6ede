"""A Python function as a kernel."""

import ctypes
import reprlib
from collections.abc import Callable, Coroutine, Generator, Hashable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from sbmlabm.codegen.program import CompiledModel
from sbmlabm.errors import ModelError
from sbmlabm.expressions.tree import Expr, sym
from sbmlabm.functions.agents import as_number
from sbmlabm.functions.arguments import Arguments
from sbmlabm.functions.calls import Call, RunFailed
from sbmlabm.functions.loans import Loans
from sbmlabm.functions.steps import Ending, Standing, Standings, Statement, Step, Steps, argument
from sbmlabm.native.runtime import exported
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.kernels import Kernel, Member
from sbmlabm.spec.kernels import Assignment

_NOTHING: frozenset[tuple[int, str]] = frozenset()
_Seeding = ctypes.PYFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)


class _Stage:
    """One way in which the members can stand, and the steps that are known to lead on from it."""

    def __init__(self, standings: Standings) -> None:
        self.standings = standings
        self.steps: dict[Hashable, tuple[Step, _Stage]] = {}
        self.ending: Ending | None = None
        self.complete: set[frozenset[tuple[int, str]]] = set()  # assignments that are known to lose no state


class KernelCall(Call):
    def __init__(self, model: CompiledModel, rule: Interaction, function: Callable[..., Any]) -> None:
        super().__init__(model, rule, "do")
        self._steps, self._stages = Steps(self), dict[Standings, _Stage]()
        self._start = self._stage = self._stage_of((Standing(),) * len(rule.members))
        self._assigned, self._loans = _NOTHING, Loans(self)
        self._rng, self._seed = np.random.Generator(np.random.SFC64(0)), _Seeding(exported("numpy_seed"))
        self._rng_state = self._rng.bit_generator.ctypes.state_address
        self._apply = Arguments(self, function, self._generator).applied()

    def _stage_of(self, standings: Standings) -> _Stage:
        return self._stages.setdefault(standings, _Stage(standings))

    def _generator(self) -> np.random.Generator:
        """It is seeded anew from each firing's stream, so it has no state that a checkpoint would have to keep."""
        self._seed(ctypes.addressof(self.run.firing_stream), self._rng_state)
        return self._rng

    def perform(self, shape: Hashable, statement: Statement, values: Sequence[float] = ()) -> float:
        """`shape` tells the statement from all others."""
        if self._loans.are_open:
            with self._loans.suspended():
                return self.perform(shape, statement, values)
        steps = self._stage.steps
        if shape not in steps:
            step = self._steps.step(self._stage.standings, statement, len(values))
            steps[shape] = step, self._stage_of(step.standings)
        step, self._stage = steps[shape]
        if values:
            address = self._steps.arguments.address_in(self.live_run())
            (ctypes.c_double * len(values)).from_address(address)[:] = list(values)
        if step.assigned:
            self._assigned |= step.assigned
        return step.run()

    def number(self, value: Any, label: str) -> float:
        number = as_number(value)
        if number is None:
            raise ModelError(f"{self.where}: {label} has to be a number, and is {reprlib.repr(value)}.")
        return number

    def read(self, member: int, name: str) -> float:
        return self.perform((member, name), lambda kernel: kernel.value(sym(self._label(member, name))))

    def evaluate(self, shape: Hashable, written: Callable[[], Expr]) -> float:
        return self.perform(shape, lambda kernel: kernel.value(written()))

    def write(self, member: int, name: str, value: Any) -> None:
        number = value if type(value) is float else self.number(value, self._label(member, name))

        def assign(kernel: Kernel) -> None:
            kernel.run(Assignment(0, self._label(member, name), argument(0)))

        self.perform((member, name, "="), assign, (number,))

    def roadrunner_of(self, member: Member) -> Any:
        self.live_run()
        return self._loans.instance_of(member)

    def _label(self, member: int, name: str) -> str:
        return f"{self.rule.members[member].name}.{name}"

    def _finish(self) -> None:
        stage = self._stage
        if self._assigned not in stage.complete:
            self._steps.refuse_lost_state(stage.standings, self._assigned)
            stage.complete.add(self._assigned)
            stage.ending = stage.ending or self._steps.ending(stage.standings)
        assert stage.ending
        self.run.effects = stage.ending.effects
        stage.ending.run()

    def __call__(self, run: int, party: int, t: float, stream: int, entries: int) -> None:
        self.enter(run, party, t, stream, entries)
        self._stage, self._assigned = self._start, _NOTHING
        try:
            result = self._apply()
            if result is not None and isinstance(result, Mapping | Real | str | Generator | Coroutine):
                raise ModelError(
                    f"{self.where}: The function returned {reprlib.repr(result)}, which has no effect. "
                    "Assign to the agents instead, as in `cell.X = 0`."
                )
            if not self.run.fault:
                self._loans.take_back()
                self._finish()
        except RunFailed:
            pass
        finally:
            self._loans.close()
            self.leave()


def attach_kernel(model: CompiledModel, rule: Interaction, function: Callable[..., Any]) -> None:
    model.module.callback(model.rules[rule.index], "kernel", KernelCall(model, rule, function).__call__)
