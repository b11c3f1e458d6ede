"""One call of a user's function at a time, and the native code that is compiled for it as it goes."""

import ctypes
from collections.abc import Callable
from typing import Any

from sbmlabm.codegen.function import Function
from sbmlabm.codegen.program import Program
from sbmlabm.errors import ModelError
from sbmlabm.expressions.tree import Expr
from sbmlabm.native.memory import FormulaType
from sbmlabm.native.structs import Rule
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.symbols import of_member

# These functions are too short for it to pay to release the interpreter's lock.
_Quick = ctypes.PYFUNCTYPE(ctypes.c_double, *FormulaType._argtypes_)
Native = Callable[[], float]
WORK_OF_A_CALL = 10  # in the scheduler's units, by which it decides when to report progress


class RunFailed(BaseException):
    """Leaves the user's function once a check has set `sim.fault`, which ends this run but not the next."""


class Call:
    """What a function's agents are views of. A subclass says what reading and writing them does."""

    def __init__(self, program: Program, rule: Interaction, *path: str) -> None:
        self.program, self.image, self.sim = program, program.image, program.image.sim
        self.rule, self.path, self.where = rule, path, rule.where(*path)
        self.memory: Any = self.image.block.data
        # The arguments of native code. There is no party between calls.
        self.party, self.out, self.time = 0, 0, 0.0

    def read(self, member: int, name: str) -> float:
        raise NotImplementedError

    def write(self, member: int, name: str, value: Any) -> None:
        raise NotImplementedError

    def shared_values(self) -> dict[str, Expr]:
        """Of the inputs' variables that are the same in all agents, and so are in no row."""
        shared = self.program.plan.shared
        return {
            of_member(member.index, name).value: value
            for member in self.rule.inputs
            for name, value in shared[member.type.name].items()
        }

    def compiled(self, write: Callable[[Function], None]) -> Native:
        holder = Rule()  # any struct with a field for code will do
        with self.image.define(holder, "kernel", cold=True) as f:
            write(f)
        self.image.compile()
        return self.bound(holder.kernel)

    def bound(self, address: Any) -> Native:
        """Native code that works on the agents of the present call."""
        code, sim, sim_address = _Quick(address), self.sim, ctypes.addressof(self.sim)

        def run() -> float:
            if not self.party:
                raise ModelError(f"{self.where}: an agent is used after the function has returned. Keep its values.")
            value = code(sim_address, self.party, self.out, self.time, 0.0)
            if value != value and sim.fault:
                raise RunFailed
            return value

        return run
