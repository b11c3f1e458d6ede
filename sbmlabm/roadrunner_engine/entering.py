"""Takes an agent's values from its cursor to a roadrunner instance."""

import ctypes
from collections.abc import Callable
from functools import cached_property
from typing import Any

from sbmlabm.codegen.context import TypeCode
from sbmlabm.codegen.words import Pointer
from sbmlabm.expressions.tree import Expr
from sbmlabm.native.memory import Address, Constant, Floats, generated
from sbmlabm.native.state import Cursor
from sbmlabm.roadrunner_engine.instances import Instance


class _Inputs(Constant):
    @generated
    def write(self, run: Address, cursor: Cursor, t: float, inputs: Floats) -> None: ...


class Entrance:
    """`adjust` may change the formula of each input."""

    def __init__(self, code: TypeCode, instance: Instance, adjust: Callable[[Expr], Expr] = lambda x: x) -> None:
        self._struct, self._address = code.module.struct(_Inputs), instance.inputs.ctypes.data
        with code.module.define(self._struct, "write", cold=True) as f:
            now = code.reader.at()
            f.write(Pointer("inputs"), 0, [now(adjust(x)) for x in instance.formulas])

    @cached_property
    def _write(self) -> Any:
        """It is too short for it to pay to release the interpreter's lock."""
        return _Inputs.layout["write"].c_function(ctypes.PYFUNCTYPE)(self._struct.write)

    def fetch(self, run: int, cursor: int, t: float) -> None:
        """Fills the instance's `inputs`."""
        self._write(run, cursor, t, self._address)
