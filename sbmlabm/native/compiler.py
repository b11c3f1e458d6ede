"""Teaches numba the structs of `memory` and the `primitives`. This is the one place that uses its private parts.

Importing this only adds types. `take_over` changes numba for good, so it is for the build's own process.
"""

import math
import mmap
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding as llvm
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils, codegen, imputils
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global
from numba.extending import intrinsic, models, register_model

from sbmlabm.native import lean, primitives
from sbmlabm.native.memory import (
    LANES,
    WORD,
    Array,
    Constant,
    Floats,
    InState,
    Ints,
    Lanes,
    Signature,
    is_struct,
    origin,
    size_of,
    target,
)
from sbmlabm.native.workspace import Run

_OPTIONS: Any = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
_INT, _VECTOR = ir.IntType(64), ir.VectorType(ir.DoubleType(), LANES)
_SCALARS = {float: types.float64, int: types.int64, bool: types.boolean}


class Pointer(types.Type):
    """To a struct, or with `many` to the first of several values."""

    def __init__(self, pointee: Any, many: bool = False) -> None:
        self.pointee, self.many = pointee, many
        # numba takes two types of one name for the same type.
        super().__init__(str(pointee) + "[]" * many)

    def can_convert_to(self, context: Any, other: Any) -> Conversion | None:
        is_base = isinstance(other, Pointer) and is_struct(self.pointee) and other.pointee in self.pointee.__mro__
        return Conversion.safe if other == VOID or is_base else None


class Place(types.Type):
    def __init__(self, annotation: Any) -> None:
        self.annotation = annotation
        super().__init__(str(annotation))


class LanesType(types.Type):
    pass


class WordsType(types.Type):
    pass


VOID, _LANES = Pointer(None), LanesType("Lanes")
_WORDS, _WORD_VECTOR = WordsType("Words"), ir.VectorType(_INT, LANES)
register_model(WordsType)(lambda manager, words: models.PrimitiveModel(manager, words, _WORD_VECTOR))
register_model(Pointer)(models.OpaqueModel)
register_model(Place)(lambda manager, place: models.PrimitiveModel(manager, place, _INT))
register_model(LanesType)(lambda manager, lanes: models.PrimitiveModel(manager, lanes, _VECTOR))


def _numba_type(annotation: Any) -> Any:
    if isinstance(annotation, Signature):
        result = {None: types.void, float: types.float64}.get(annotation.result, types.int64)
        parameters = (_SCALARS.get(hint, VOID) for hint in annotation.parameters.values())
        return types.ExternalFunctionPointer(result(*parameters), id)
    if annotation is Lanes:
        return _LANES
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    if origin(annotation) not in (None, Array):
        return Place(annotation)
    return Pointer(target(annotation), many=origin(annotation) is Array)


# Fields and items


def _address(context: Any, builder: Any, pointer: Any, offset: Any, annotation: Any) -> Any:
    address = builder.gep(pointer, [offset], inbounds=True)
    if is_struct(annotation):
        return address
    return builder.bitcast(address, context.get_value_type(_numba_type(annotation)).as_pointer())


def _read(context: Any, builder: Any, pointer: Any, offset: Any, annotation: Any, constant: bool = False) -> Any:
    address = _address(context, builder, pointer, offset, annotation)
    if is_struct(annotation):
        return address
    value = builder.load(address)
    if constant:  # so it need not be read again after a store
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def _field(pointer: Pointer, name: str) -> tuple[Any, Any]:
    return _INT(getattr(pointer.pointee, name).offset), pointer.pointee.layout[name]


@infer_getattr
class _Fields(AttributeTemplate):
    key = Pointer

    def generic_resolve(self, pointer: Pointer, name: str) -> Any:  # type: ignore[override]
        return _numba_type(_field(pointer, name)[1])


def _capped_if_lean(builder: Any, value: Any, greatest: int) -> Any:
    flag = builder.module.globals.get(lean.FLAG) or ir.GlobalVariable(builder.module, ir.IntType(1), lean.FLAG)
    capped = value.type(None)
    if greatest:
        capped = builder.select(builder.icmp_unsigned("<", value, _INT(greatest)), value, _INT(greatest))
    return builder.select(builder.load(flag), capped, value)


@imputils.lower_getattr_generic(Pointer)
def _get_field(context: Any, builder: Any, pointer: Pointer, value: Any, name: str) -> Any:
    fixed = pointer.pointee is Run and name in ("program", "state", "participants", "party")
    read = _read(context, builder, value, *_field(pointer, name), fixed or issubclass(pointer.pointee, Constant))
    greatest = lean.GREATEST.get(pointer.pointee, {}).get(name)
    return read if greatest is None else _capped_if_lean(builder, read, greatest)


@imputils.lower_setattr_generic(Pointer)
def _set_field(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    if issubclass(signature.args[0].pointee, Constant):
        raise TypeError(f"{signature.args[0]} is part of the program, which a run may not change")
    offset, annotation = _field(signature.args[0], name)
    value = context.cast(builder, args[1], signature.args[1], _numba_type(annotation))
    builder.store(value, _address(context, builder, args[0], offset, annotation))


@imputils.lower_cast(Pointer, Pointer)
def _forget_pointee(context: Any, builder: Any, source: Any, wanted: Any, value: Any) -> Any:
    return value


def _stride(builder: Any, array: Pointer, index: Any) -> Any:
    return builder.mul(index, _INT(size_of(array.pointee)))


def _operator(function: Any, typed: Callable[..., Any]) -> Any:
    """Gives pointers an operator with this signature, and returns the decorator for its implementation."""

    @infer_global(function)
    class Typing(AbstractTemplate):
        def generic(self, args: Any, keywords: Any) -> Any:
            return typed(*args) if isinstance(args[0], Pointer) else None

    return imputils.lower_builtin(function, Pointer, types.VarArg(types.Any))


def _type_item(pointer: Pointer, index: Any) -> Any:
    if isinstance(index, Place):
        return _numba_type(target(index.annotation))(pointer, index)
    return _numba_type(pointer.pointee)(pointer, types.int64)


@_operator(operator.getitem, _type_item)
def _get_item(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    pointer, index = signature.args
    if not isinstance(index, Place):
        return _read(context, builder, args[0], _stride(builder, pointer, args[1]), pointer.pointee)
    block = _get_field(context, builder, pointer, args[0], "state") if origin(index.annotation) is InState else args[0]
    return builder.gep(block, [builder.mul(args[1], _INT(WORD))], inbounds=True)


@_operator(operator.setitem, lambda array, *_: types.void(array, types.int64, _numba_type(array.pointee)))
def _set_item(context: Any, builder: Any, signature: Any, args: Any) -> None:
    array = signature.args[0]
    builder.store(args[2], _address(context, builder, args[0], _stride(builder, array, args[1]), array.pointee))


@_operator(operator.add, lambda array, _: array(array, types.int64))
def _move_along(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.gep(args[0], [_stride(builder, signature.args[0], args[1])], inbounds=True)


# Lanes


def _spread(builder: Any, value: Any) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    first = builder.insert_element(ir.VectorType(value.type, LANES)(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _define_arithmetic(function: Any, instruction: str, many: Any = _LANES, one: Any = types.float64) -> None:
    @infer_global(function)
    class Typing(AbstractTemplate):
        def generic(self, args: Any, keywords: Any) -> Any:
            return many(*(x if x == many else one for x in args)) if many in args else None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*(_spread(builder, arg) for arg in args))

    for operands in ((many, many), (many, one), (one, many)):
        imputils.lower_builtin(function, *operands)(lower)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_arithmetic(getattr(operator, _name), _instruction)
    _define_arithmetic(getattr(operator, f"i{_name}"), _instruction)
for _name, _instruction in {"xor": "xor", "and_": "and_", "rshift": "ashr"}.items():
    _define_arithmetic(getattr(operator, _name), _instruction, _WORDS, types.int64)


# Primitives


def _instructions(signature: Any, emit: Callable[..., Any]) -> Any:
    """A function that is whatever `emit(builder, *arguments)` writes."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return emit(builder, *args)

    typings = (
        lambda typing, a: (signature, generate),
        lambda typing, a, b: (signature, generate),
        lambda typing, a, b, c: (signature, generate),
    )
    return intrinsic(typings[len(signature.args) - 1])


def _reinterpreter(annotation: Any) -> Any:
    @intrinsic
    def reinterpret(typing: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            wanted = context.get_value_type(signature.return_type)
            if isinstance(args[0].type, ir.PointerType) and wanted == _INT:
                return builder.ptrtoint(args[0], wanted)
            if isinstance(wanted, ir.PointerType) and args[0].type == _INT:
                return builder.inttoptr(args[0], wanted)
            return builder.bitcast(args[0], wanted)

        return _numba_type(annotation)(value), generate

    return reinterpret


def _choose(builder: Any, *args: Any) -> Any:
    chosen = builder.select(*args)
    chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
    return chosen


def _prefetch(builder: Any, place: Any) -> None:
    flag = ir.IntType(32)
    hint = ir.FunctionType(ir.VoidType(), [place.type, flag, flag, flag])
    builder.call(
        cgutils.get_or_insert_function(builder.module, hint, "llvm.prefetch.p0"), [place, *map(flag, (0, 3, 1))]
    )


def _prefer_huge_pages(builder: Any, block: Any, size: Any) -> None:
    """For all the pages that the block touches, or its mapping would be split and could no longer grow in place."""
    if advice := getattr(mmap, "MADV_HUGEPAGE", None):
        address, number = builder.ptrtoint(block, _INT), ir.IntType(32)
        first = builder.and_(address, _INT(-mmap.PAGESIZE))
        advise = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(number, [_INT, _INT, number]), "madvise"
        )
        builder.call(advise, [first, builder.sub(builder.add(address, size), first), number(advice)])


def _load(builder: Any, place: Any) -> Any:
    return builder.load(builder.bitcast(place, _VECTOR.as_pointer()), align=WORD)


def _store(builder: Any, place: Any, values: Any) -> None:
    builder.store(values, builder.bitcast(place, values.type.as_pointer()), align=WORD)


def _load_words(builder: Any, place: Any) -> Any:
    return builder.bitcast(_load(builder, place), _WORD_VECTOR)


def _wrapping(operation: Any) -> Any:
    """numba's own arithmetic lets LLVM assume that it does not overflow."""

    @intrinsic
    def wrapping(typing: Any, a: Any, b: Any) -> Any:
        many = _WORDS in (a, b)

        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            return operation(builder, *(_spread(builder, x) if many else x for x in values))

        return (_WORDS if many else types.int64)(*(x if x == _WORDS else types.int64 for x in (a, b))), generate

    return wrapping


@intrinsic
def _as_float(typing: Any, words: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sitofp(args[0], context.get_value_type(signature.return_type))

    return _LANES(_WORDS) if words == _WORDS else types.float64(types.int64), generate


@intrinsic
def _look_up(typing: Any, table: Any, indices: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        first, found = context.make_array(table)(context, builder, args[0]).data, _VECTOR(ir.Undefined)
        for lane in map(_INT, range(LANES)):
            one = builder.load(builder.gep(first, [builder.extract_element(args[1], lane)]))
            found = builder.insert_element(found, one, lane)
        return found

    return _LANES(table, _WORDS), generate


def _lanewise(emit: Callable[..., Any], arity: int, masks: int = 0, gives_mask: bool = False) -> Any:
    """A function of floats or of lanes, whichever it is given. Its first arguments may be masks."""

    def typed(*args: Any) -> Any:
        number = _LANES if _LANES in args else types.float64
        wanted = [types.int64] * masks + [x if x == _LANES else types.float64 for x in args[masks:]]

        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            numbers = [_spread(builder, x) if number == _LANES else x for x in values[masks:]]
            return emit(builder, *values[:masks], *numbers)

        return (types.int64 if gives_mask else number)(*wanted), generate

    typings = (lambda typing, a: typed(a), lambda typing, a, b: typed(a, b), lambda typing, a, b, c: typed(a, b, c))
    return intrinsic(typings[arity - 1])


def _like(x: Any, element: Any) -> Any:
    """The type of as many of these elements as x has."""
    return ir.VectorType(element, LANES) if x.type == _VECTOR else element


def _mask_type(x: Any) -> Any:
    return ir.IntType(LANES if x.type == _VECTOR else 1)


def _comparison(relation: str) -> Any:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        return builder.zext(builder.bitcast(builder.fcmp_ordered(relation, a, b), _mask_type(a)), _INT)

    return _lanewise(emit, 2, gives_mask=True)


def _select(builder: Any, mask: Any, yes: Any, no: Any) -> Any:
    return builder.select(builder.bitcast(builder.trunc(mask, _mask_type(yes)), _like(yes, ir.IntType(1))), yes, no)


def _llvm_function(name: str, arity: int) -> Any:
    def emit(builder: Any, *args: Any) -> Any:
        number = args[0].type
        full_name = f"llvm.{name}.v{LANES}f64" if number == _VECTOR else f"llvm.{name}.f64"
        function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(number, [number] * arity), full_name)
        return builder.call(function, args)

    return _lanewise(emit, arity)


# Added to a small whole number, this leaves it in the last bits, with the bias of an exponent.
_BIASED = 2.0**52 + 1023


def _power_of_two(builder: Any, x: Any) -> Any:
    whole = _like(x, _INT)
    return builder.bitcast(builder.shl(builder.bitcast(builder.fadd(x, x.type(_BIASED)), whole), whole(52)), x.type)


def _exponent_of(builder: Any, x: Any) -> Any:
    whole = _like(x, _INT)
    biased = builder.or_(builder.lshr(builder.bitcast(x, whole), whole(52)), builder.bitcast(x.type(2.0**52), whole))
    return builder.fsub(builder.bitcast(biased, x.type), x.type(_BIASED))


def _external(name: str, result: Any, *parameters: Any) -> Any:
    return types.ExternalFunction(name, _numba_type(result)(*map(_numba_type, parameters)))


def _compiled(function: Any, **options: Any) -> Any:
    """Compiles for the annotated types alone, or numba would make a copy for each constant argument."""
    hints = [hint for name, hint in function.__annotations__.items() if name != "return"]
    if tuple[float, ...] in hints or Any in hints:
        return njit(**_OPTIONS, **options)(function)
    return njit(tuple(map(_numba_type, hints)), **_OPTIONS, **options)(function)


def _nothing(run: Run) -> None:
    pass


def _compiled_primitives() -> dict[str, Any]:
    floats, whole = _numba_type(Floats), types.int64

    return {
        "native": _compiled,
        "inlined": lambda function: _compiled(function, forceinline=True),
        "only_in_python": lambda function: _compiled(_nothing, forceinline=True),
        "external": _external,
        "reinterpreter": _reinterpreter,
        "bits": _reinterpreter(int),
        "from_bits": _reinterpreter(float),
        "wrapping_sum": _wrapping(ir.IRBuilder.add),
        "wrapping_product": _wrapping(ir.IRBuilder.mul),
        "count_ones": _instructions(whole(whole), ir.IRBuilder.ctpop),
        "choose": _instructions(whole(types.boolean, whole, whole), _choose),
        "prefetch": _instructions(types.void(floats), _prefetch),
        "prefer_huge_pages": _instructions(types.void(floats, whole), _prefer_huge_pages),
        "reallocate": _external("heap_realloc", Floats, Floats, int),
        **{"exp": math.exp, "log": math.log, "sqrt": math.sqrt},
        "load": _instructions(_LANES(floats), _load),
        "store": _instructions(types.void(floats, _LANES), _store),
        "load_words": _instructions(_WORDS(_numba_type(Ints)), _load_words),
        "store_words": _instructions(types.void(_numba_type(Ints), _WORDS), _store),
        "as_float": _as_float,
        "look_up": _look_up,
        "spread": _instructions(_LANES(types.float64), _spread),
        "less": _comparison("<"),
        "at_most": _comparison("<="),
        "select": _lanewise(_select, 3, masks=1),
        "absolute": _llvm_function("fabs", 1),
        "square_root": _llvm_function("sqrt", 1),
        "fused": _llvm_function("fma", 3),
        "power_of_two": _lanewise(_power_of_two, 1),
        "exponent_of": _lanewise(_exponent_of, 1),
        "lane": _instructions(types.float64(_LANES, whole), ir.IRBuilder.extract_element),
    }


class _Unlinked(codegen.JITCodeLibrary):
    """numba would link, optimise and assemble each function again for every caller. The build does it once."""

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 1


def take_over() -> None:
    """From now on, importing the engine's modules compiles them. Nothing that numba compiles can be called."""
    njit(())(lambda: None)  # numba sets itself up, with code that does have to run
    codegen.JITCPUCodegen._library_class = _Unlinked
    codegen.JITCPUCodegen.set_env = lambda *_: None  # type: ignore[method-assign]
    vars(primitives).update(_compiled_primitives())


def modules_of(functions: list[Any]) -> list[llvm.ModuleRef]:
    """The code of these compiled functions, and of all that they call."""
    libraries = [compiled.library for function in functions for compiled in function.overloads.values()]
    for library in libraries:
        libraries += [callee for callee in dict.fromkeys(library._linking_libraries) if callee not in libraries]
    return [llvm.parse_assembly(library.get_llvm_str()) for library in libraries]


def prefix_of_names(module: str) -> str:
    """What the compiled functions of one of the package's modules begin with."""
    return "_ZN" + "".join(f"{len(part)}{part}" for part in f"sbmlabm.{module}".split("."))


def c_entry(function: Any, name: str) -> llvm.ModuleRef:
    """A function that C can call. numba's own return a status, and their result by address."""
    ((signature, compiled),) = function.overloads.items()
    spelling = {types.float64: "double", types.int64: "i64", _LANES: str(_VECTOR)}
    kinds, result = [spelling.get(x, "ptr") for x in signature], spelling.get(compiled.signature.return_type, "ptr")
    inner, arguments = compiled.fndesc.llvm_func_name, ", ".join(f"{kind} %a{i}" for i, kind in enumerate(kinds))
    return llvm.parse_assembly(
        f"""declare i32 @"{inner}"(ptr, ptr, {", ".join(kinds)})
        define {result} @{name}({arguments}) {{
            %result = alloca {result}
            %error = alloca ptr
            call i32 @"{inner}"(ptr %result, ptr %error, {arguments})
            %value = load {result}, ptr %result
            ret {result} %value
        }}"""
    )
