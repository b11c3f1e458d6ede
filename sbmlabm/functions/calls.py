"""One call of a user's function at a time, and the native code that is compiled for it as it goes."""

import ctypes
from collections.abc import Callable, Hashable
from functools import cache
from time import perf_counter
from typing import Any

from sbmlabm.codegen.function import Function
from sbmlabm.codegen.program import CompiledModel
from sbmlabm.errors import ModelError
from sbmlabm.expressions.tree import Expr
from sbmlabm.native.memory import Address, Constant, Floats, generated
from sbmlabm.native.program import Party
from sbmlabm.native.state import Stream
from sbmlabm.native.workspace import Run
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.kernels import Member
from sbmlabm.plan.symbols import of_member

Native = Callable[[], float]
_WORK_OF_A_SECOND = 2e6  # in the scheduler's units, by which it decides when to look for Ctrl-C


class RunFailed(BaseException):
    """Leaves the user's function once a check has set `run.fault`, which ends this run but not the next."""


class _Helper(Constant):
    @generated
    def code(self, run: Address, party: Party, t: float, stream: Stream, entries: Floats) -> float:
        """It takes what a kernel does."""


class Call:
    """What a function's agents are views of. A subclass says what reading and writing them does."""

    run: Run

    def __init__(self, model: CompiledModel, rule: Interaction, *path: str) -> None:
        self.model, self.module = model, model.module
        self.rule, self.path, self.where = rule, path, rule.where(*path)
        self.time = self._entered = 0.0
        self.arguments: tuple[Any, ...] = ()  # of native code; there are none between calls

    def enter(self, run: int, party: int, t: float, stream: int = 0, entries: int = 0) -> None:
        self.run, self.time, self.arguments = Run.from_address(run), t, (run, party, t, stream, entries)
        self._entered = perf_counter()

    def leave(self) -> None:
        self.run.work -= 1 + int((perf_counter() - self._entered) * _WORK_OF_A_SECOND)
        self.arguments = ()

    def live_run(self) -> Run:
        if not self.arguments:
            raise ModelError(f"{self.where}: an agent is used after the function has returned. Keep its values.")
        return self.run

    def sample_weight(self) -> float:
        return self.module.state.head.struct_in(self.run).weight

    def read(self, member: int, name: str) -> float:
        raise NotImplementedError

    def evaluate(self, shape: Hashable, written: Callable[[], Expr]) -> float:
        """A formula in the members, which `shape` tells from all others."""
        raise NotImplementedError

    def write(self, member: int, name: str, value: Any) -> None:
        raise NotImplementedError

    def aggregate(self, text: str) -> Native:
        """Reads one that the function has asked for."""
        value = self.model.reader_of().at()(self.rule.formulas_asked_for[text])
        code = cache(lambda: self.compiled(lambda f: f.finish(value)))
        return lambda: code()()

    def roadrunner_of(self, member: Member) -> Any:
        raise ModelError(f"{self.where}: `{member.name}.roadrunner` can be used only in `do`.")

    def shared_values(self) -> dict[str, Expr]:
        """Of the inputs' variables that are the same in all agents, and so are in no row."""
        shared = self.model.plan.shared
        return {
            of_member(member.index, name).value: value
            for member in self.rule.inputs
            for name, value in shared[member.type.name].items()
        }

    def compiled(self, write: Callable[[Function], None]) -> Native:
        helper = _Helper()
        with self.module.define(helper, "code", cold=True) as f:
            write(f)
        self.module.compile()
        return self.bound(helper, "code")

    def bound(self, struct: Constant, field: str) -> Native:
        """Native code that works on the agents of the present call."""
        # These functions are too short for it to pay to release the interpreter's lock.
        code = struct.layout[field].c_function(ctypes.PYFUNCTYPE)(getattr(struct, field))

        def call() -> float:
            run = self.live_run()
            value = code(*self.arguments)
            if run.fault:
                raise RunFailed
            return value

        return call
