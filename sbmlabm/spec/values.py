"""The kinds of value in a model, each with its check and its JSON Schema."""

import math
import os
import re
import reprlib
from collections.abc import Callable, Collection, Mapping, Sized
from decimal import Decimal
from functools import partial
from numbers import Integral, Real
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, PlainValidator, WithJsonSchema

from sbmlabm import limits
from sbmlabm.errors import ModelError
from sbmlabm.expressions.parse import parse
from sbmlabm.expressions.syntax import DOTTED_NAME, NAME, excerpt
from sbmlabm.spec.faults import Fault, at_path
from sbmlabm.spec.kernels import parse_kernel
from sbmlabm.spec.rules import parse_rule


def shown(value: object) -> str:
    """A value that was found, for a message."""
    if value is None:
        return "nothing"
    return excerpt(value) if isinstance(value, str) else reprlib.repr(value)


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic | np.ndarray) and value.ndim == 0 else value


def number(value: Any) -> float:
    value = _plain(value)
    try:
        result = float(value)
    except (TypeError, ValueError, OverflowError):
        comma = isinstance(value, str) and re.fullmatch(r"[-+]?[0-9.]+,[0-9.,]+", value)
        hint = " Write decimals with a point, and thousands with no mark." if comma else ""
        raise Fault(f"Expected a number, found {shown(value)}.{hint}") from None
    if not math.isfinite(result):
        raise Fault(f"Expected a finite number, found {shown(value)}.")
    return result


def _quantity(value: Any) -> float:
    if isinstance(_plain(value), bool):
        raise Fault(f"Expected a number, found {value}.")
    return number(value)


def _positive(value: Any) -> float:
    if _quantity(value) <= 0:
        raise Fault(f"Expected a number above 0, found {shown(_plain(value))}.")
    return number(value)


def _extent(value: Any) -> float:
    """A whole one stays whole, since it may be a number of sites."""
    length = _positive(value)
    return int(length) if length.is_integer() and length < 2**53 else length


def whole(least: int, value: Any) -> int:
    value, approximate = _plain(value), _quantity(value)
    result = int(value) if isinstance(value, Integral) or str(value).isdecimal() else int(approximate)
    if not approximate.is_integer() or not least <= result < 2**63:
        raise Fault(f"Expected a whole number from {least} to 2^63 - 1, found {shown(value)}.")
    return result


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise Fault(f"Expected text, found {shown(value)}.")
    return str(value)


def _name(value: Any) -> str:
    if not re.fullmatch(NAME, _text(value)):
        raise Fault(f"{shown(value)} is not a name: use letters, digits and `_`, and do not start with a digit.")
    return str(value)


def _id(value: Any) -> str:
    if not re.fullmatch(DOTTED_NAME, _text(value)):
        raise Fault(f"{shown(value)} is not an id, such as `X` or `X.amount`.")
    return str(value)


def _pattern(value: Any) -> str:
    if not re.fullmatch(r"[\w.*?\[\]!-]+", _text(value)):
        raise Fault(f"{shown(value)} is neither an id nor a pattern such as `k*`.")
    return str(value)


def _expression(value: Any, draws: bool = True) -> str:
    value = _plain(value)
    if isinstance(value, Real | Decimal):
        result = number(value)
        return str(int(result)) if isinstance(value, Integral) else repr(result)
    if not isinstance(value, str):
        quotes = " Put it in quotes if it starts with `[` or `{`, or has a `:`." * isinstance(value, list | dict)
        raise Fault(f"Expected a number or an expression, found {shown(value)}.{quotes}")
    with at_path():
        parse(value, draws)
    return value.strip()


def _formula(value: Any) -> str:
    return _expression(value, draws=False)


def _formula_or_function(value: Any) -> str | Callable[..., Any]:
    return value if callable(value) else _formula(value)


def _rule(value: Any) -> str:
    with at_path():
        parse_rule(_text(value))
    return str(value)


def _kernel(value: Any) -> str | Callable[..., Any]:
    if callable(value):
        return value
    text = "\n".join(map(_text, value)) if isinstance(value, list | tuple) else _text(value)
    with at_path():
        parse_kernel(text)
    return text


def file_or_object(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip().startswith("<"):  # SBML text
        return value
    if isinstance(value, str | os.PathLike):
        if "\n" in str(value).strip() or "\0" in str(value) or not str(value):
            raise Fault(f"Expected the path of a file, found {shown(value)}. Antimony text goes under `antimony`.")
        return Path(os.path.expanduser(value)).absolute()
    if isinstance(value, Real | Mapping | list):
        raise Fault(f"Expected the path of a file, found {shown(value)}.")
    return value


def as_list(value: Any) -> Any:
    """Arrays, ranges and the like as lists, and a lone value as a list of one."""
    value = _plain(value)
    return list(value) if isinstance(value, Collection) and not isinstance(value, str | Mapping) else [value]


def numbers(limit: limits.Limit, value: Any, check: Callable[[Any], Any] = number) -> list[Any]:
    value = _plain(value)
    with at_path():
        limit.check(len(value) if isinstance(value, Sized) else 0)
    result = []
    for item in as_list(value):
        try:
            result.append(check(item))
        except ModelError as error:
            raise Fault(str(error), len(result)) from None
    return result


def _or_formula(check: Callable[[Any], float], value: Any) -> float | str:
    """A number, or an expression in names."""
    if not isinstance(value, str) or re.fullmatch(r"[-+]?[0-9.,]+", value):
        return check(value)
    formula = parse(_formula(value))
    return check(formula.value) if formula.op == "num" else value.strip()


def at_times(value: Any) -> list[float | str]:
    return numbers(limits.AT_TIMES, value, partial(_or_formula, number))


def _kind(check: Callable[[Any], Any], **schema: Any) -> tuple[Any, ...]:
    return PlainValidator(check), WithJsonSchema(schema)


_EXPRESSION = ["string", "number", "boolean"]
_TIME = ["number", "string"]
_NUMBERS = {"type": ["array", "number"], "items": {"type": "number"}}

Number = Annotated[float, *_kind(number, type=["number", "boolean"])]
Time = Annotated[float, *_kind(_quantity, type="number")]
Positive = Annotated[float, *_kind(_positive, type="number", exclusiveMinimum=0)]
Extent = Annotated[Any, *_kind(_extent, type="number", exclusiveMinimum=0)]
Count = Annotated[int, *_kind(partial(whole, 1), type="integer", minimum=1)]
Seed = Annotated[int, *_kind(partial(whole, 0), type="integer", minimum=0)]
Text = Annotated[str, *_kind(_text, type="string")]
Name = Annotated[str, *_kind(_name, type="string")]
Id = Annotated[str, *_kind(_id, type="string")]
Pattern = Annotated[str, *_kind(_pattern, type="string")]
Expression = Annotated[str, *_kind(_expression, type=_EXPRESSION)]
Formula = Annotated[str, *_kind(_formula, type=_EXPRESSION)]  # an expression that draws nothing
FormulaOrFunction = Annotated[str | Callable[..., Any], *_kind(_formula_or_function, type=_EXPRESSION)]
RuleText = Annotated[str, *_kind(_rule, type="string", pattern="->")]
Kernel = Annotated[str | Callable[..., Any], *_kind(_kernel, type=["string", "array"], items={"type": "string"})]
FileOrObject = Annotated[Any, *_kind(file_or_object, type="string")]
RecordingTimes = Annotated[list[float], *_kind(partial(numbers, limits.RECORDING_TIMES), **_NUMBERS)]
AtTime = Annotated[float | str, *_kind(partial(_or_formula, _quantity), type=_TIME)]
AtInterval = Annotated[float | str, *_kind(partial(_or_formula, _positive), type=_TIME, exclusiveMinimum=0)]
AtTimes = Annotated[list[float | str], *_kind(at_times, type=["array", *_TIME], items={"type": _TIME})]
SweptValues = Annotated[list[float], *_kind(partial(numbers, limits.SWEEP_POINTS), **_NUMBERS)]


def one_or_more(item: Any) -> BeforeValidator:
    return BeforeValidator(as_list, json_schema_input_type=list[item] | item)


Ids = Annotated[list[Id], one_or_more(Id)]
Entries = Annotated[list[Expression], one_or_more(Expression)]
