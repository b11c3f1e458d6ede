"""A model's program and machine code, while they are being built and for as long as they are in use."""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from time import process_time
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sbmlabm.codegen.blocks import Block
from sbmlabm.codegen.function import Function, Message
from sbmlabm.codegen.machine_code import Assembly
from sbmlabm.codegen.operators import DECLARATIONS
from sbmlabm.codegen.words import RUN, STATE, Place
from sbmlabm.compiling import compiling
from sbmlabm.expressions.tree import Expr, walk
from sbmlabm.native.callbacks import callback
from sbmlabm.native.memory import LANES, Struct
from sbmlabm.native.program import Program
from sbmlabm.native.runtime import address_of
from sbmlabm.native.state import State
from sbmlabm.native.workspace import Run

S = TypeVar("S", bound=Struct)
# Lines beyond which a function is compiled without register allocation, if it runs seldom and if it runs often.
# Then the cases of a switch do not count: what LLVM is slow on is a long stretch.
_LONG_FOR_COLD, _LONG_FOR_HOT = 500, 60_000
_DRAFTED_FROM = 1500  # lines, which take 0.03 s to compile with register allocation, and a quarter of that without
_ALONE_FROM = 20_000  # lines. LLVM holds about a kilobyte for each that it compiles together
_PATIENCE_PER_LINE = 6e-6  # seconds of one job's running, a third of the time that the line then takes to compile
_EARLIER_JOBS = 0.125  # how much their time counts: many brief jobs do not promise a long one
_WEIGHTS = '!0 = !{!"branch_weights", i32 2000, i32 1}\n!1 = !{!"branch_weights", i32 1, i32 2000}'


class _Written(NamedTuple):
    struct: Struct
    field: str
    name: str
    text: str
    lines: int
    optimisation: int


def put(struct: Struct, **fields: Any) -> None:
    """Sets fields. A struct or an array stands for its address, and a place for its offset."""
    for name, value in fields.items():
        assert name in struct.layout, name
        setattr(struct, name, value if type(value) in (int, bool, float) else _as_word(value))


def _as_word(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.ctypes.data
    if isinstance(value, Place):
        return value.offset
    return ctypes.addressof(value) if isinstance(value, (Struct, ctypes.Array)) else value


def _asks_engine(x: Expr) -> bool:
    """As for who is at a site, which changes even if a parameter says which site."""
    return x.op == "site" and x.value.values is None


class NativeModule:
    """It owns the program's memory, and lays out the state and the workspace that each run will have."""

    def __init__(self, parameters: Sequence[Expr]) -> None:
        self.parts: list[Any] = []  # all the program's structs and arrays
        self.program = self.struct(Program)
        self.state, self.workspace = Block(STATE, State), Block(RUN, Run)
        self.messages: list[Message] = []
        self.parameters = self.state.floats(len(parameters))
        self.parameter_words = {x: self.parameters.word(i) for i, x in enumerate(parameters)}
        self.in_lanes = {x.value: self.workspace.floats(1 + LANES).offset + 1 for x in self.parameter_words.values()}
        self._names = frozenset(x.value for x in parameters)
        self._constants: dict[Expr, Expr] = {}
        self._hoisting = True
        self.setups = self.workspace.floats(1)  # how often `setup` has run
        self._pending: list[_Written] = []
        self._code: list[Any] = []
        self._drafts: list[tuple[Assembly, list[_Written]]] = []  # compiled quickly, until the runs prove long
        self._put_off: list[Callable[[], None]] = []
        self._drafting, self._patience, self._running_since = True, 0.0, process_time()

    def structs(self, struct: type[S], count: int) -> Sequence[S]:
        self.parts.append((struct * count)())
        return self.parts[-1]

    def struct(self, struct: type[S]) -> S:
        return self.structs(struct, 1)[0]

    def array(self, values: Any, dtype: type = float) -> np.ndarray:
        self.parts.append(np.array(values, dtype, order="C"))
        return self.parts[-1]

    def constant(self, x: Expr) -> Expr | None:
        if not (x.symbols and x.symbols <= self._names) or x.random:
            return None
        if x.op == "sym":
            return self.parameter_words[x]
        if self._hoisting and x not in self._constants and not any(map(_asks_engine, walk(x))):
            place = self.workspace.floats(1 + LANES)
            self._constants[x], self.in_lanes[place.word(0).value] = place.word(0), place.offset + 1
        return self._constants.get(x)

    def fault_code(self, message: Message) -> int:
        self.messages.append(message)
        return len(self.messages)

    @contextmanager
    def define(
        self, struct: Struct, field: str, cold: bool = False, writer: type[Function] = Function
    ) -> Iterator[Function]:
        """The function that a generated method of a struct will be."""
        function = writer(self, struct.layout[field])
        yield function
        name = f"{field}{len(self._pending)}"
        lines = len(function.lines)
        is_short = lines <= _LONG_FOR_COLD if cold else lines - function.lines_in_cases <= _LONG_FOR_HOT
        self._pending.append(_Written(struct, field, name, function.text(name), lines, int(is_short)))

    def define_for_long_runs(self, define: Callable[[], None], lines: int) -> None:
        """For functions that only save time: the engine gets the same bits without them."""
        if self._drafting and lines >= _DRAFTED_FROM:
            self._put_off.append(define)
            self._patience += lines * _PATIENCE_PER_LINE
        else:
            define()

    def define_setup(self, stores: dict[Expr, Expr]) -> None:
        """Comes last. Whatever is defined later works out its new constants itself."""
        constants, self._constants, self._hoisting = self._constants, {}, False  # it cannot read what it is to write
        count = self.setups.word(0)
        with self.define(self.program, "setup", cold=True) as f:
            f.store({place: x for x, place in constants.items()} | stores | {count: count + 1})
        self._constants = constants
        places = self.array([offset - 1 for offset in self.in_lanes.values()], int)
        put(self.program, constants=places, constant_count=len(constants))

    def callback(self, struct: Struct, field: str, function: Callable[..., Any]) -> None:
        """Makes a Python function that generated method."""
        self._code.append(callback(struct.layout[field], function))
        setattr(struct, field, address_of(self._code[-1]))

    def compile(self) -> None:
        groups: dict[tuple[int, str], list[_Written]] = {}
        for function in self._pending:
            alone = function.name if function.lines >= _ALONE_FROM else ""
            groups.setdefault((function.optimisation, alone), []).append(function)
        self._pending = []
        for (level, _), functions in groups.items():
            assembly = Assembly("\n".join([DECLARATIONS, *(function.text for function in functions), _WEIGHTS]))
            lines = sum(function.lines for function in functions)
            is_draft = level and self._drafting and lines >= _DRAFTED_FROM and not assembly.is_kept(level)
            self._link(assembly, functions, 0 if is_draft else level)
            if is_draft:
                self._drafts.append((assembly, functions))
                self._patience += lines * _PATIENCE_PER_LINE
        self._running_since = process_time()

    def _link(self, assembly: Assembly, functions: Sequence[_Written], level: int) -> None:
        self._code.append(engine := assembly.compiled(level))
        for function in functions:
            setattr(function.struct, function.field, engine.get_function_address(function.name))

    def optimise(self) -> None:
        """Replaces the drafts, and makes no more. Both give the same bits, so a thread may be running meanwhile."""
        with compiling():
            self._drafting = False
            while self._drafts:
                self._link(*self._drafts[-1], 1)
                self._drafts.pop()
            while self._put_off:
                self._put_off.pop()()
            self.compile()

    @contextmanager
    def running(self) -> Iterator[None]:
        self._running_since = process_time()
        self.optimise_if_due()
        yield
        self._patience -= _EARLIER_JOBS * (process_time() - self._running_since)

    def optimise_if_due(self) -> None:
        """To be called now and then while `running`."""
        if (self._drafts or self._put_off) and process_time() - self._running_since > self._patience:
            self.optimise()
