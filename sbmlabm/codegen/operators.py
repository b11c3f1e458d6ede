"""The LLVM instructions for each operator of the expression tree."""

import ctypes
import struct
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from sbmlabm.expressions.functions import C_LIBRARY, RUNTIME, SCIPY_SPECIAL
from sbmlabm.expressions.tree import Expr
from sbmlabm.native.memory import LANES
from sbmlabm.native.runtime import exported

Emit = Callable[[str], str]  # adds an instruction, and gives the name of its result


class Types(NamedTuple):
    """How LLVM spells the values of one agent, or those of several in lanes."""

    number: str
    truth: str
    suffix: str  # of an intrinsic's name
    constant: str  # a template of an element's type and value

    def literal(self, value: float) -> str:
        return self.constant.format("double", f"0x{struct.pack('>d', value).hex()}")

    @property
    def true(self) -> str:
        return self.constant.format("i1", "true")


PLAIN = Types("double", "i1", "f64", "{1}")
IN_LANES = Types(f"<{LANES} x double>", f"<{LANES} x i1>", f"v{LANES}f64", "splat ({0} {1})")

ARITHMETIC = {"add": "fadd", "sub": "fsub", "mul": "fmul", "div": "fdiv"}
_PREDICATES = {"lt": "olt", "le": "ole", "eq": "oeq", "ne": "une"}
INTEGER_PREDICATES = {"lt": "slt", "le": "sle", "eq": "eq", "ne": "ne"}
_INTRINSICS = {"abs": "llvm.fabs", "sqrt": "llvm.sqrt", "floor": "llvm.floor", "ceil": "llvm.ceil"}
_CALLED = [name for name in (*C_LIBRARY, "tgamma") if name not in _INTRINSICS]
_LARGEST_MULTIPLIED_OUT = 16

ELEMENTARY = {f"own_{name}": name for name in ("exp", "log", "pow", "tanh", "sin", "cos")}  # of `native.elementary`
COSTLY = frozenset({*_CALLED, *SCIPY_SPECIAL, *RUNTIME, *ELEMENTARY})
DECLARATIONS = "\n".join(
    [
        *(f"declare double @{x}({'double, ' * (x == 'pow')}double) nounwind memory(none)" for x in _CALLED),
        *(f"declare {t.number} @{x}.{t.suffix}({t.number})" for x in _INTRINSICS.values() for t in (PLAIN, IN_LANES)),
    ]
)


def call_address(address: int, arguments: Sequence[str], result: str = "double") -> str:
    return f"call {result} inttoptr (i64 {address} to ptr)({', '.join(arguments)}) nounwind"


@cache
def _scipy_address(name: str, arity: int) -> int:
    from scipy.special import cython_special

    capsules, api = cython_special.__pyx_capi__, ctypes.pythonapi
    wanted = f"double ({'double, ' * arity}int __pyx_skip_dispatch)".encode()
    is_valid = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_char_p)(("PyCapsule_IsValid", api))
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(("PyCapsule_GetPointer", api))
    variants = (capsule for key, capsule in capsules.items() if key.removeprefix("__pyx_fuse_").lstrip("01_") == name)
    return pointer(next(capsule for capsule in variants if is_valid(capsule, wanted)), wanted)


def _is_multiplied_out(exponent: float) -> bool:
    return 2 * exponent % 1 == 0 and abs(exponent) <= _LARGEST_MULTIPLIED_OUT


def is_costly(x: Expr) -> bool:
    """Whether it is a call."""
    return x.op in COSTLY and not (x.op == "pow" and x.args[1].op == "num" and _is_multiplied_out(x.args[1].value))


def power(emit: Emit, base: str, exponent: float, types: Types = PLAIN) -> str:
    if exponent < 0:
        return instruction(emit, "div", [types.literal(1), power(emit, base, -exponent, types)], types)
    if exponent == 0.5:
        return instruction(emit, "sqrt", [base], types)
    if exponent == 1:
        return base
    if exponent % 2:
        odd = exponent % 1 or 1
        return instruction(emit, "mul", [power(emit, base, n, types) for n in (exponent - odd, odd)], types)
    return instruction(emit, "mul", [power(emit, base, exponent / 2, types)] * 2, types)


def select(emit: Emit, test: str, yes: str, no: str, types: Types) -> str:
    return emit(f"select {types.truth} {test}, {types.number} {yes}, {types.number} {no}")


def branch(emit: Emit, test: str, yes: str, no: str, likely: bool) -> str:
    """A choice that nearly always goes one way. LLVM makes it a jump, so what follows need not wait for the test."""
    return emit(f"select i1 {test}, double {yes}, double {no}, !prof !{0 if likely else 1}")


def quick_gated(emit: Emit, args: Sequence[str]) -> str:
    """The plain product is right unless it is NaN, or a zero with a sign."""
    product = instruction(emit, "mul", args)
    is_nan, unsigned = instruction(emit, "ne", [product] * 2), instruction(emit, "add", [product, PLAIN.literal(0)])
    return branch(emit, is_nan, instruction(emit, "gated", args), unsigned, likely=False)


def instruction(emit: Emit, op: str, args: Sequence[str], types: Types = PLAIN) -> str:
    """For operators whose arguments are all numbers. Of those that are called, only some have a form in lanes."""
    a, b, number = args[0], args[-1], types.number
    if op in ARITHMETIC:
        return emit(f"{ARITHMETIC[op]} {number} {a}, {b}")
    if op in _PREDICATES:
        return emit(f"fcmp {_PREDICATES[op]} {number} {a}, {b}")
    typed, zero = [f"{number} {arg}" for arg in args], types.literal(0)
    if op in _INTRINSICS:
        return emit(f"call {number} @{_INTRINSICS[op]}.{types.suffix}({typed[0]})")
    if op in _CALLED:
        return emit(f"call double @{op}({', '.join(typed)})")
    if op in ELEMENTARY:
        return emit(
            call_address(exported(f"{ELEMENTARY[op]}_of_{'one' if types is PLAIN else 'lanes'}"), typed, number)
        )
    if op in RUNTIME:
        return emit(call_address(exported(op), typed))
    if op in SCIPY_SPECIAL:
        return emit(call_address(_scipy_address(op, len(args)), [*typed, "i32 0"]))
    if op == "neg":
        return emit(f"fneg {number} {a}")
    if op in ("min", "max"):
        return select(emit, instruction(emit, "lt", [a, b] if op == "min" else [b, a], types), a, b, types)
    if op == "gated":
        tests = [instruction(emit, "eq", [x, zero], types) for x in (a, b)]
        product = instruction(emit, "mul", args, types)
        return select(emit, emit(f"or {types.truth} {tests[0]}, {tests[1]}"), zero, product, types)
    assert op == "snap", op
    near = instruction(emit, "le", [instruction(emit, "neg", [b], types), a], types)
    return select(emit, near, instruction(emit, "max", [a, zero], types), a, types)
