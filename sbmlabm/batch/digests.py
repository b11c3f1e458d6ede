"""A digest of a Python function and of all that it refers to, which is the same in any process.

The user's own functions and classes count by their content, and those of installed libraries by name. Any other
object counts by what pickle would keep of it.
"""

import copyreg
import hashlib
import re
import site
import sys
import sysconfig
import weakref
from collections import ChainMap
from collections.abc import Collection, Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

_ATOMS = frozenset([type(None), bool, int, float, complex, str, bytes])
_BOOKKEEPING = (
    *("__dict__", "__weakref__", "__slotnames__", "__firstlineno__", "_abc_impl", "_value2member_map_"),
    "__annotate_func__",  # from Python 3.14 on, and it refers to all the rest
)

Seen = ChainMap[int, tuple[int, Any]]  # by id, when an object was met, and the object so that its id stays its own


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def function_digest(function: Any) -> str:
    return _digest_of(function, ChainMap(), set())


def _digest_of(root: Any, seen: Seen, names: set[str]) -> str:
    """`names` gathers those that the user's code spells out: any of them may be read from one of their modules."""
    hasher, waiting, met = hashlib.sha256(), [root], 0
    modules: dict[ModuleType, set[str]] = {}  # with the names that have been looked up in each
    while waiting or (waiting := _unread_attributes(modules, names)):
        value = waiting.pop()
        if type(value) in _ATOMS:
            hasher.update(hashlib.sha256(value).digest() if type(value) is bytes else f"{_spelt(value)},".encode())
        elif type(value) is tuple:
            waiting += [*value, len(value)]
        elif id(value) in seen:
            hasher.update(f"@{seen[id(value)][0]}".encode())
        else:
            met += 1
            seen[id(value)] = met, value
            if isinstance(value, set | frozenset):  # its order differs between processes
                waiting.append(tuple(sorted(_digest_of(item, seen.new_child(), names) for item in value)))
            else:
                waiting.append(_content(value, names))
            if isinstance(value, ModuleType) and not _is_installed(value):
                modules[value] = set()
    return hasher.hexdigest()[:32]


def _spelt(atom: Any) -> str:
    return hex(atom) if type(atom) is int else ascii(atom)  # Python refuses to write very long decimals


def _unread_attributes(modules: dict[ModuleType, set[str]], names: set[str]) -> list[Any]:
    found = []
    for module, read in modules.items():
        found += [(name, vars(module)[name]) for name in sorted(names - read) if name in vars(module)]
        read |= names
    return found


def _content(value: Any, names: set[str]) -> Any:
    if type(value) is list:
        return "list", *value
    if type(value) is dict:
        return "dict", *value.items()
    if isinstance(value, np.ndarray) and type(value) is not np.ma.MaskedArray and not value.dtype.hasobject:
        return str(value.dtype), value.shape, value.tobytes()
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, value.co_consts, value.co_varnames, value.co_exceptiontable
    if isinstance(value, FunctionType):
        return _of_function(value, names)
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, property):
        return value.fget, value.fset
    if isinstance(value, cached_property):
        return value.func
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, type):
        return _of_class(value)
    if value is np.random.mtrand._rand:  # every distribution of SciPy refers to it, and each process seeds it anew
        return "numpy.random"
    if _is_wrapper(value):
        return type(value), value.__wrapped__
    return _of_object(value)


def _of_function(function: FunctionType, names: set[str]) -> Any:
    captured = tuple(cell.cell_contents for cell in function.__closure__ or () if _is_filled(cell))
    if _is_installed(sys.modules.get(function.__globals__.get("__name__", ""))):
        return function.__module__, function.__qualname__, captured
    used = set(_names_in(function.__code__))
    names |= used
    outer = tuple((name, function.__globals__[name]) for name in sorted(used) if name in function.__globals__)
    return function.__code__, function.__defaults__, function.__kwdefaults__, dict(vars(function)), captured, outer


def _is_filled(cell: Any) -> bool:
    try:
        cell.cell_contents  # noqa: B018
    except ValueError:
        return False
    return True


def _names_in(code: CodeType) -> Iterator[str]:
    """With its texts, which `getattr` and `globals()` take as names."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
        elif isinstance(constant, str):
            yield constant


def _of_class(cls: type) -> Any:
    if _is_installed(sys.modules.get(cls.__module__)):
        return cls.__module__, cls.__qualname__
    # What libraries such as dataclasses and pydantic add under __names__ follows from the rest.
    own = {
        name: item
        for name, item in vars(cls).items()
        if name not in _BOOKKEEPING and (not name.startswith("__") or isinstance(item, FunctionType))
    }
    return cls.__qualname__, cls.__bases__, own


def _is_wrapper(value: Any) -> bool:
    """Such as a cached or compiled function, or a static method, whose own state comes from being called."""
    wraps = isinstance(value, staticmethod | classmethod) or "__wrapped__" in getattr(value, "__dict__", ())
    return wraps and _is_installed(sys.modules.get(type(value).__module__))


def _of_object(value: Any) -> Any:
    try:
        reducer = copyreg.dispatch_table.get(type(value))
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        if isinstance(reduced, str):
            return type(value), reduced
        make, arguments, state, items, pairs = (*reduced, None, None, None)[:5]
        return make, arguments, _without_caches(state, type(value)), tuple(items or ()), tuple(pairs or ())
    except Exception:  # such as a lock, a view or an object of a C library
        return type(value), _without_caches(getattr(value, "__dict__", None), type(value)), _shown_by(value)


def _shown_by(value: Any) -> Any:
    """What an object that pickle refuses tells of its content."""
    if isinstance(value, Mapping):
        return tuple(value.items())
    if isinstance(value, Collection):
        return tuple(value)
    return value() if isinstance(value, weakref.ref) else re.sub(r"0x\w+", "", repr(value))


def _without_caches(state: Any, cls: type) -> Any:
    if type(state) is not dict:
        return state
    cached = [key for key in state if isinstance(getattr(cls, str(key), None), cached_property)]
    return {key: item for key, item in state.items() if key not in cached} or None


def _is_installed(module: ModuleType | None) -> bool:
    if module is None or module.__name__ == "__main__":
        return False
    file = getattr(module, "__file__", None)
    if file is None:
        return module.__name__.partition(".")[0] in sys.stdlib_module_names
    return _is_in_a_library(file)


@cache
def _is_in_a_library(file: str) -> bool:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return any(Path(file).is_relative_to(folder) for folder in [*folders, str(Path(__file__).parents[1])])
