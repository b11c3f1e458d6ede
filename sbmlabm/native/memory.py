"""Plain memory as Python, native code and generated code all see it. A field is one 8-byte word, or a struct."""

import ctypes
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Generic, NamedTuple, Protocol, TypeAlias, TypeVar, get_args

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
WORD = 8
NONE = -1  # in place of an index
NEVER = 2**62  # in place of a count that something waits for
LANES = 8  # on every processor, so that results are the same. A narrower one takes several instructions for each.

if TYPE_CHECKING:
    Lanes: TypeAlias = Any
else:

    class Lanes:
        """LANES floats that are worked on at once. They add, subtract, multiply and divide, also with plain floats."""


class Array(Protocol[T]):
    """The address of the first of several values. Adding a number moves along them."""

    def __getitem__(self, index: int) -> T: ...
    def __setitem__(self, index: int, value: T) -> None: ...
    def __add__(self, count: int) -> "Array[T]": ...


class InState(Generic[T]):
    """Where something is in any run's state. `run[place]` is that thing."""


class InWorkspace(Generic[T]):
    """Where something is in any run's workspace. `run[place]` is that thing."""


Floats: TypeAlias = Array[float]
Ints: TypeAlias = Array[int]
Ref = Annotated[T, "by address"]
Address: TypeAlias = Any  # of something whose layout is not known here


class Signature(NamedTuple):
    parameters: dict[str, Any]
    result: Any

    def c_function(self, convention: Any = ctypes.CFUNCTYPE) -> Any:
        result = None if self.result is None else _c_type(self.result)
        return convention(result, *map(_c_type, self.parameters.values()))


def signature_of(function: Any) -> Signature:
    hints = dict(inspect.get_annotations(function))
    return Signature(result=hints.pop("return"), parameters=hints)


def generated(method: F) -> F:
    """Makes a method's signature a field of its struct, which points to a model's own code or to a Python callback."""
    method.signature = signature_of(method)  # type: ignore[attr-defined]
    return method


def is_struct(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, ctypes.Structure)


def size_of(annotation: Any) -> int:
    """In bytes, as an item of an array."""
    return ctypes.sizeof(annotation) if is_struct(annotation) else LANES * WORD if annotation is Lanes else WORD


def origin(annotation: Any) -> Any:
    """`Array`, `InState` or `InWorkspace`, if it is one of those."""
    found = getattr(annotation, "__origin__", None)
    return found if found in (Array, InState, InWorkspace) else None


def target(annotation: Any) -> Any:
    """What an array, a reference or a place holds. A struct that is passed to a function stands for its address."""
    return annotation if is_struct(annotation) else next(iter(get_args(annotation)), None)


def _c_type(annotation: Any) -> Any:
    if annotation is float:
        return ctypes.c_double
    is_offset = origin(annotation) in (InState, InWorkspace)
    return ctypes.c_int64 if annotation in (int, bool) or is_offset else ctypes.c_void_p


class _Layout(type(ctypes.Structure)):  # type: ignore[misc]
    def __init__(cls, *args: Any) -> None:
        super().__init__(*args)
        fields = {name: hint for name, hint in inspect.get_annotations(cls).items() if name != "layout"}
        fields |= {name: member.signature for name, member in vars(cls).items() if hasattr(member, "signature")}
        cls.layout: dict[str, Any] = getattr(cls, "layout", {}) | fields
        if fields:
            cls._fields_ = [(name, hint if is_struct(hint) else _c_type(hint)) for name, hint in fields.items()]


if TYPE_CHECKING:
    _LaidOut = ctypes.Structure
else:
    _LaidOut = _Layout("_LaidOut", (ctypes.Structure,), {})


class Struct(_LaidOut):
    """Its annotated fields, then its generated methods, are its layout. A subclass adds to the end."""

    layout: ClassVar[dict[str, Any]]

    @classmethod
    def words(cls) -> int:
        return ctypes.sizeof(cls) // WORD

    @classmethod
    def word(cls, field: str) -> int:
        return getattr(cls, field).offset // WORD


class Constant(Struct):
    """A part of a program. Native code that writes to one does not compile."""
