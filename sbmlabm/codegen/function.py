"""Writes one function as LLVM text. Memory is named by symbols, so all arithmetic is done on expression trees.

Equal trees are computed once, which leaves LLVM's optimiser little to do; it is not run, and compiling is quick.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Protocol

import numpy as np

from sbmlabm.codegen.curves import SEARCHES, search_call, written_out
from sbmlabm.codegen.operators import (
    ARITHMETIC,
    INTEGER_PREDICATES,
    PLAIN,
    branch,
    call_address,
    instruction,
    is_costly,
    power,
    quick_gated,
    select,
)
from sbmlabm.codegen.pasts import CALLS
from sbmlabm.codegen.words import CURSOR, RUN, STATE, Place, Pointer, Register, Word, argument, indexed
from sbmlabm.expressions.functions import LOOKUPS
from sbmlabm.expressions.tree import NAN, ONE, ZERO, Expr, Operand, apply, draws_in, num, truth, walk, where
from sbmlabm.native.memory import Signature
from sbmlabm.native.runtime import exported
from sbmlabm.native.state import Cursor
from sbmlabm.native.workspace import Run

Message = Callable[[float, float], str]  # of a value and a detail
_DEEPEST_BRANCH = 100  # each takes frames of Python's stack; below it, both arms of a choice are worked out
_LONGEST_BLOCK = 250  # lines. In a draft, LLVM's time grows as the square of a block's; otherwise it joins them again
_LINES_WITH_BRANCHES = 1000  # after so many, branches that only save a little waiting are not worth compiling
_TAKING_RUN = (*CALLS, "gamma_hazard_bound")
_TYPES = {float: "double", int: "i64", bool: "i64", None: "void"}
_FAULT = [Place(RUN, 0, Run).field(name) for name in ("fault", "fault_value", "fault_detail")]


class Context(Protocol):
    in_lanes: dict[Word, int]  # where the workspace has such a word again, once for each lane

    def constant(self, x: Expr) -> Expr | None:
        """The word that holds it, if it depends on the parameters alone and has been worked out in advance."""

    def fault_code(self, message: Message) -> int: ...


class Value(NamedTuple):
    name: str
    boolean: bool = False
    integer: str | None = None  # the same value as an integer, where that is at hand


class Function:
    """Its draws come from the argument `stream`, or if it has none from its cursor's stream."""

    types = PLAIN

    def __init__(self, context: Context, signature: Signature) -> None:
        self._context, self._signature = context, signature
        self._entry: dict[Pointer | str, str] = {}
        self._pointers: dict[Pointer, str] = {}  # those that it has made itself
        self.lines: list[str] = []
        self.lines_in_cases = 0
        self._arguments: dict[Expr, Value] = {}
        for name, annotation in signature.parameters.items():
            if annotation is float:
                self._arguments[argument(name)] = Value(f"%arg.{name}")
            elif annotation is int:
                self._entry[name] = f"%float.{name} = sitofp i64 %arg.{name} to double"
                self._arguments[argument(name)] = Value(f"%float.{name}", integer=f"%arg.{name}")
        self._values = dict(self._arguments)
        self._decided: dict[Expr, bool] = {}
        self._forks = 0  # that are being written, one inside the other
        self._block, self._first_line, self._open = "body", 0, True

    def text(self, name: str) -> str:
        if self._open:
            self.finish(ZERO)
        parameters, result = self._signature
        arguments = ", ".join(f"{_TYPES.get(hint, 'ptr')} %arg.{name}" for name, hint in parameters.items())
        head = f"define {_TYPES[result]} @{name}({arguments}) nounwind {{"
        return "\n".join([head, *self._entry.values(), "br label %body", "body:", *self.lines, "}"])

    # Statements

    def compute(self, *roots: Expr) -> None:
        """Draws are made first and unconditionally, so that a variate is the same on every branch."""
        if missing := [root for root in roots if root not in self._values]:
            if any(root.random for root in missing):
                self._evaluate(draws_in(*missing, skip=self._values))
            self._evaluate(missing)

    def remember(self, x: Expr) -> Expr:
        """Its value now, whatever is stored later."""
        self.compute(x)
        number = self._number(x)
        kind = self.types.number
        return self._named(number if number[0] == "%" else self._emit(f"bitcast {kind} {number} to {kind}"))

    def _named(self, name: str, integer: str | None = None) -> Expr:
        self._values[argument(name)] = Value(name, integer=integer)
        return argument(name)

    def count_below(self, values: Sequence[Expr], limit: Expr) -> Expr:
        self.compute(limit, *values)
        tests = [self._emit(f"fcmp olt double {self._number(x)}, {self._number(limit)}") for x in values]
        parts = [self._emit(f"zext i1 {test} to i64") for test in tests] or ["0"]
        while len(parts) > 1:
            parts = [*parts[2:], self._emit(f"add i64 {parts[0]}, {parts[1]}")]
        return self._whole(parts[0])

    def write(self, base: Pointer, offset: int, values: Iterable[Expr]) -> None:
        """Fills successive words that this function does not read."""
        for index, value in enumerate(values, offset):
            self.compute(value)
            self._store(f"{self.types.number} {self._number(value)}", self._address(base, index))

    def store(self, assignments: Mapping[Expr, Operand]) -> None:
        """Works out all the values before it changes any word."""
        values = {place: num(value) for place, value in assignments.items() if value is not place}
        self.compute(*values.values())
        numbers = {place: self._put(place, value) for place, value in values.items()}
        changed = {place.value for place in values}
        kept = {x: value for x, value in self._values.items() if x.symbols.isdisjoint(changed) and x.op != "load"}
        self._values = kept | {place: Value(number) for place, number in numbers.items()}

    def _put(self, place: Expr, value: Expr) -> str:
        (pointer, offset, integer), number = place.value, self._number(value)
        stored = f"i64 {self._integer(value)}" if integer else f"{self.types.number} {number}"
        self._store(stored, self._address(pointer, offset))
        return number

    def require(self, holds: Expr, value: Expr, message: Message, detail: Expr = ZERO) -> None:
        if holds is ONE:
            return
        self.compute(holds)
        good, bad = self._label(), self._label("bad")
        self.lines.append(f"br i1 {self._condition(holds)}, label %{good}, label %{bad}, !prof !0")
        known, fault = len(self._values), (num(self._context.fault_code(message)), value, detail)
        self._begin(bad)
        self.compute(*fault)
        for place, x in zip(_FAULT, fault, strict=True):
            self._put(place, x)
        self.finish(NAN if self._signature.result is float else ZERO)
        self._forget_all_but(known)
        self._begin(good)

    def _forget_all_but(self, first: int) -> None:
        while len(self._values) > first:
            self._values.popitem()

    def switch(self, index: Expr, cases: Iterable[int]) -> Iterator[int]:
        """What is written in each turn of the loop runs only for that value of the index."""
        self.compute(index)
        whole, end = self._integer(index), self._label()
        labels = {case: f"{end}.{case}" for case in cases}
        targets = " ".join(f"i64 {case}, label %{label}" for case, label in labels.items())
        self.lines.append(f"switch i64 {whole}, label %{end} [{targets}]")
        before, first_line = self._values, len(self.lines)
        for case, label in labels.items():
            self._values = dict(before)
            self._begin(label)
            yield case
            if self._open:
                self.lines.append(f"br label %{end}")
        self._values = dict(self._arguments)
        self.lines_in_cases += len(self.lines) - first_line
        self._begin(end)

    @contextmanager
    def loop(self, first: Operand, end: Operand) -> Iterator[Expr]:
        """What is written inside runs for each index from `first` on. It knows only what was remembered before."""
        self.compute(*(ends := (num(first), num(end))))
        (start, stop), label = map(self._integer, ends), self._label("loop")
        index, before = f"%{label}.index", self._block
        kept = {x: value for x, value in self._values.items() if isinstance(x.value, Register)}
        self.lines.append(f"br label %{label}")
        self._begin(label)
        self.lines.append(f"{index} = phi i64 [{start}, %{before}], [%{label}.next, %{label}.again]")
        self.lines.append(f"br i1 {self._emit(f'icmp slt i64 {index}, {stop}')}, label %{label}.in, label %{label}.out")
        self._begin(f"{label}.in")
        self._values = dict(kept)
        yield self._whole(index)
        self.lines += [f"br label %{label}.again", f"{label}.again:", f"%{label}.next = add i64 {index}, 1"]
        self.lines.append(f"br label %{label}")
        self._values = kept
        self._begin(f"{label}.out")

    def _whole(self, integer: str) -> Expr:
        return self._named(self._emit(f"sitofp i64 {integer} to double"), integer)

    def entry(self, table: np.ndarray, index: Expr) -> Expr:
        """Of an array of integers in the program. In lanes it serves only as an index."""
        self.compute(index)
        address = self._emit(f"getelementptr i64, ptr {self._pointer(table.ctypes.data)}, i64 {self._integer(index)}")
        return self._whole(self._emit(f"load i64, ptr {address}"))

    def point(self, pointer: Pointer, base: Pointer, steps: Operand, floats: int = 1) -> None:
        """Gives a name to the address that is so many steps past another, each of so many floats."""
        self.compute(offset := num(steps))
        whole = self._integer(offset) if floats == 1 else self._emit(f"mul i64 {self._integer(offset)}, {floats}")
        address = f"getelementptr double, ptr {self._pointer(base)}, i64 {whole}"
        self._pointers[pointer] = self._emit(address)

    def finish(self, result: Operand = ZERO) -> None:
        wanted = self._signature.result
        if wanted is None:
            self.lines.append("ret void")
        else:
            value = num(result) if wanted is float else truth(num(result))
            self.compute(value)
            self.lines.append(
                f"ret {_TYPES[wanted]} {self._number(value) if wanted is float else self._integer(value)}"
            )
        self._open = False

    # Expressions

    def _emit(self, text: str) -> str:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        return name

    def _store(self, typed: str, address: str) -> None:
        # Volatile, or LLVM weighs every order of a long run of stores, in time that grows as its square.
        self.lines.append(f"store volatile {typed}, ptr {address}, align 8")

    def _label(self, kind: str = "at") -> str:
        return f"{kind}{len(self.lines)}"

    def _begin(self, label: str) -> None:
        self.lines.append(f"{label}:")
        self._block, self._first_line, self._open = label, len(self.lines), True

    def _pointer(self, pointer: Pointer | int) -> str:
        if isinstance(pointer, int):
            return f"inttoptr (i64 {pointer} to ptr)"
        if self._pointers and pointer in self._pointers:
            return self._pointers[pointer]
        if pointer is STATE:
            name, holder, offset = "%state", self._pointer(RUN), Run.word("state")
        elif pointer.member is not None:
            name, holder, offset = f"%member{pointer.member}", self._pointer(Pointer(pointer.argument)), pointer.member
        else:
            assert pointer.argument in self._signature.parameters, f"the function has no {pointer.argument}"
            return f"%arg.{pointer.argument}"
        self._entry[pointer] = (
            f"{name}.at = getelementptr ptr, ptr {holder}, i64 {offset}\n{name} = load ptr, ptr {name}.at"
        )
        return name

    def _address(self, base: Pointer | int, offset: int | str) -> str:
        return self._emit(f"getelementptr inbounds {self.types.number}, ptr {self._pointer(base)}, i64 {offset}")

    def _stream(self) -> str:
        if "stream" in self._signature.parameters:
            return self._pointer(Pointer("stream"))
        return self._address(CURSOR, Cursor.word("stream"))

    def _number(self, x: Expr) -> str:
        name, boolean, _ = self._values[x]
        return select(self._emit, name, self.types.literal(1), self.types.literal(0), self.types) if boolean else name

    def _integer(self, x: Expr) -> str:
        if x.op == "num" and abs(x.value) < 2**53:
            return str(int(x.value))
        return self._values[x].integer or self._emit(f"fptosi double {self._number(x)} to i64")

    def _is_integer(self, x: Expr) -> bool:
        return abs(x.value) < 2**53 and x.value % 1 == 0 if x.op == "num" else self._values[x].integer is not None

    def _condition(self, x: Expr) -> str:
        name, boolean, integer = self._values[x]
        if integer and self.types is PLAIN:
            return self._emit(f"icmp ne i64 {integer}, 0")
        return name if boolean else instruction(self._emit, "ne", [name, self.types.literal(0)], self.types)

    def _is_costly(self, x: Expr) -> bool:
        return is_costly(x) or x.op in SEARCHES or x.op in (*_TAKING_RUN, "leap_value", "site")

    def _is_held(self, x: Expr) -> bool:
        return self._context.constant(x) is not None

    def _branches(self, x: Expr) -> bool:
        if self._is_held(x) or self._forks >= _DEEPEST_BRANCH:
            return False
        return x.args[0] in self._decided or self._needs_costly_work(x.args[1:])

    def _needs_costly_work(self, roots: Sequence[Expr]) -> bool:
        """Breadth first, since a chain of choices would otherwise be walked to its end from every link."""
        parts, seen = list(roots), set(roots)
        for x in parts:
            if x in self._values or self._is_held(x):
                continue
            if self._is_costly(x):
                return True
            parts += [arg for arg in x.args if arg not in seen]
            seen.update(x.args)
        return False

    def _evaluate(self, roots: Sequence[Expr]) -> None:
        values, constant = self._values, self._context.constant
        waiting: list[tuple[Expr, bool]] = []
        forks: dict[Expr, list[Expr]] = {}

        def is_leaf(x: Expr) -> bool:
            if x.op == "if" and self._branches(x):
                forks.setdefault(x.args[0], []).append(x)
                return True
            return constant(x) is not None

        # What is needed on every branch goes first, so that no branch does it again.
        for x in walk(*roots, skip=values, leaf=is_leaf):
            forked = x.op == "if" and x in forks.get(x.args[0], ())
            if forked or (waiting and not (self._is_held(x) or all(arg in values for arg in x.args))):
                waiting.append((x, forked))
            elif x not in values:
                values[x] = self._operate(x)
        for x, forked in waiting:
            if x not in values and forked:
                self._forks += 1
                self._fork(x.args[0], forks[x.args[0]])
                self._forks -= 1
            elif x not in values:
                values[x] = self._operate(x)

    def _fork(self, condition: Expr, choices: list[Expr]) -> None:
        """All the choices that hang on one condition share one branch, and so what they have in common."""
        values = self._values
        if condition in self._decided:
            arms = [x.args[1 if self._decided[condition] else 2] for x in choices]
            self._evaluate(arms)
            values |= {x: values[arm] for x, arm in zip(choices, arms, strict=True)}
            return
        self._evaluate([condition])
        choices = [x for x in choices if x not in values]
        test, label = self._condition(condition), self._label()
        self.lines.append(f"br i1 {test}, label %{label}.1, label %{label}.2")
        results = []
        for arm in (1, 2):
            known, self._decided[condition] = len(values), arm == 1
            self._begin(f"{label}.{arm}")
            self._evaluate([x.args[arm] for x in choices])
            numbers = [self._number(x.args[arm]) for x in choices]
            results.append([f"[{number}, %{self._block}]" for number in numbers])
            self.lines.append(f"br label %{label}")
            self._forget_all_but(known)
        del self._decided[condition]
        self._begin(label)
        for x, yes, no in zip(choices, *results, strict=True):
            values[x] = Value(self._emit(f"phi double {yes}, {no}"))

    def _operate(self, x: Expr) -> Value:
        op, args = x.op, x.args
        if len(self.lines) > self._first_line + _LONGEST_BLOCK:
            self.lines.append(f"br label %{(label := self._label('on'))}")
            self._begin(label)
        if op == "num":
            return Value(self.types.literal(x.value))
        if op == "native":
            return self._load(x.value)
        if (held := self._context.constant(x)) is not None:
            return self._load(held.value)
        if op in ARITHMETIC:  # the most common by far
            return Value(instruction(self._emit, op, (self._number(args[0]), self._number(args[1])), self.types))
        if op == "load":
            offset = self._emit(f"add i64 {self._integer(args[0])}, {x.value[1]}")
            return Value(self._emit(f"load double, ptr {self._address(x.value[0], offset)}"))
        if op in SEARCHES:
            return Value(self._emit(search_call(x, [self._number(arg) for arg in args])))
        if op in LOOKUPS:
            self._evaluate([formula := written_out(x)])
            return self._values[formula]
        if op in _TAKING_RUN:
            return self._call(op, args)
        if op == "leap_value":
            return self._call(op, args, self._pointer(x.value))
        if op == "site" and x.value.values is not None:
            item = indexed(x.value.values.ctypes.data, 0, apply("max", args[0], 0))
            self._evaluate([formula := where(args[0] >= 0, item, NAN)])
            return self._values[formula]
        if op == "site":
            return self._call(f"site_{x.value.name}", args)
        if op == "draw":
            return self._call(f"draw_{x.value[0]}", args, self._stream())
        if op == "if":
            yes, no = self._number(args[1]), self._number(args[2])
            return Value(select(self._emit, self._condition(args[0]), yes, no, self.types))
        if op in INTEGER_PREDICATES and self.types is PLAIN and all(map(self._is_integer, args)):
            return Value(self._emit(f"icmp {INTEGER_PREDICATES[op]} i64 {', '.join(map(self._integer, args))}"), True)
        if op == "gated" and self.types is PLAIN and len(self.lines) < _LINES_WITH_BRANCHES:
            return Value(quick_gated(self._emit, [self._number(arg) for arg in args]))
        if op in ("and", "or", "not"):
            tests = [*map(self._condition, args), self.types.true]
            return Value(self._emit(f"{'xor' if op == 'not' else op} {self.types.truth} {tests[0]}, {tests[1]}"), True)
        if op == "pow" and not self._is_costly(x):
            return Value(power(self._emit, self._number(args[0]), args[1].value, self.types))
        return Value(instruction(self._emit, op, [self._number(arg) for arg in args], self.types), x.boolean)

    def _call(self, name: str, args: Sequence[Expr], *pointers: str) -> Value:
        """The engine's function of this name takes `run`, then these pointers, and then numbers."""
        arguments = [f"ptr {pointer}" for pointer in (self._pointer(RUN), *pointers)]
        arguments += [f"double {self._number(arg)}" for arg in args]
        return Value(self._emit(call_address(exported(name), arguments)))

    def _load(self, place: Word) -> Value:
        address = self._address(place.pointer, place.offset)
        if place.integer:
            whole = self._emit(f"load i64, ptr {address}")
            return Value(self._emit(f"sitofp i64 {whole} to double"), integer=whole)
        return Value(self._emit(f"load {self.types.number}, ptr {address}, align 8"))


class SteadyFunction(Function):
    """One whose choices nearly always go as they did in the last call, and most often to the arm with work to do."""

    def _operate(self, x: Expr) -> Value:
        if x.op != "if" or self._is_held(x) or len(self.lines) >= _LINES_WITH_BRANCHES:
            return super()._operate(x)
        test, yes, no = x.args
        likely = no.op == "num" or bool(yes.args and not no.args)
        return Value(branch(self._emit, self._condition(test), self._number(yes), self._number(no), likely))
