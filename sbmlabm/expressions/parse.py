"""Users' expressions as trees. Names are left unresolved, because a model's ids win over built-in ones."""

import ast
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from inspect import signature
from itertools import islice, pairwise

from sbmlabm import limits
from sbmlabm.errors import ModelError, suggestion
from sbmlabm.expressions import sites
from sbmlabm.expressions.aggregates import FORMS, aggregate
from sbmlabm.expressions.distributions import DISTRIBUTIONS, WITH_HAZARD, from_moments, parameter_names
from sbmlabm.expressions.hazards import proper
from sbmlabm.expressions.library import FUNCTIONS
from sbmlabm.expressions.remainders import remainder
from sbmlabm.expressions.syntax import excerpt, syntax_tree, tokenize
from sbmlabm.expressions.tree import NAN, ZERO, Expr, apply, node, num, sym, where
from sbmlabm.expressions.truncation import INVERSIONS, truncated

_ARITHMETIC: dict[type, Callable[[Expr, Expr], Expr]] = {
    ast.Add: lambda a, b: a + b,
    ast.Sub: lambda a, b: a - b,
    ast.Mult: lambda a, b: a * b,
    ast.Div: lambda a, b: a / b,
    ast.Pow: lambda a, b: a**b,
    ast.FloorDiv: lambda a, b: apply("floor", a / b),
    ast.Mod: lambda a, b: where(b < 0, -remainder(-a, -b), remainder(a, b)),
}
_RELATIONS = {ast.Lt: "lt", ast.LtE: "leq", ast.Gt: "gt", ast.GtE: "geq", ast.Eq: "eq", ast.NotEq: "neq"}
_SPECIAL = (*FORMS, *sites.AGENTS_TAKEN, "firings", "before", "hazard")
_ORIGINS = ("new", "copy", "split")
_WITH_MOMENTS = ("gamma", "lognormal")
_AT_LEAST_TWO = ("min", "max", "piecewise", "categorical", *_RELATIONS.values())
BUILT_IN_FUNCTIONS = (*FUNCTIONS, *DISTRIBUTIONS, *_SPECIAL, *_ORIGINS)


def parse(text: str, draws: bool = True) -> Expr:
    """The tree of an expression. Each call makes new variates; without `draws`, one is an error."""
    tokens = (token for token in tokenize(text) if token.kind != "newline")
    with reading(text):
        return build(syntax_tree(list(islice(tokens, limits.EXPRESSION_TOKENS.most + 1))), draws)


def build(tree: ast.expr, draws: bool = True) -> Expr:
    return _Builder(draws).value(tree)


def unknown_function(name: str, curves: Iterable[str] = ()) -> ModelError:
    return ModelError(f"There is no function {name!r}.{suggestion(name, [*curves, *BUILT_IN_FUNCTIONS])}")


@contextmanager
def reading(text: str) -> Iterator[None]:
    """Shows the text in a ModelError raised inside."""
    try:
        yield
    except ModelError as error:
        raise ModelError(f"Cannot read {excerpt(text)}. {error}") from None


class _Builder:
    def __init__(self, draws: bool) -> None:
        self._draws = draws
        self._depth = 0

    def value(self, tree: ast.expr) -> Expr:
        self._depth += 1
        limits.EXPRESSION_DEPTH.check(self._depth)
        result = self._value(tree)
        self._depth -= 1
        return result

    def _value(self, tree: ast.expr) -> Expr:
        match tree:
            case ast.Name(name):
                return sym(name)
            case ast.Constant(float(number)):
                return num(number)
            case ast.BinOp():
                return self._arithmetic(tree)
            case ast.UnaryOp(op, operand):
                x = self.value(operand)
                return x if isinstance(op, ast.UAdd) else -x if isinstance(op, ast.USub) else ~x
            case ast.BoolOp(op, terms):
                return FUNCTIONS["and" if isinstance(op, ast.And) else "or"](*map(self.value, terms))
            case ast.Compare(first, ops, rest):
                pairs = zip(ops, pairwise(map(self.value, [first, *rest])), strict=True)
                return FUNCTIONS["and"](*(FUNCTIONS[_RELATIONS[type(op)]](*pair) for op, pair in pairs))
            case ast.IfExp(condition, yes, no):
                return FUNCTIONS["piecewise"](self.value(yes), self.value(condition), self.value(no))
            case ast.Call(ast.Name(name)):
                return self._call(name, tree)
            case ast.Tuple():
                raise ModelError("A comma only separates a function's arguments. Write decimals with a point, as 0.5.")
            case ast.List() | ast.Subscript():
                raise ModelError("Square brackets have no meaning here. A concentration is written `X.concentration`.")
            case ast.Constant(text):
                raise ModelError(f"{text!r} is text, where a number or a name belongs. Leave out the quotes.")
        raise ModelError("It is not a formula of numbers, names and functions.")

    def _arithmetic(self, tree: ast.expr) -> Expr:
        """A loop, because a long sum is as deep as it is long."""
        steps = []
        while isinstance(tree, ast.BinOp):
            steps.append(tree)
            tree = tree.left
        result = self.value(tree)
        for step in reversed(steps):
            result = _ARITHMETIC[type(step.op)](result, self.value(step.right))
        return result

    def _call(self, name: str, call: ast.Call) -> Expr:
        if name in FORMS:
            return self._aggregate(name, call)
        if name in sites.AGENTS_TAKEN:
            return self._spatial(name, call)
        if name == "firings":
            return _firings(call)
        if name == "before":
            return node("before", tuple(map(self.value, _bind(name, call, ["value"]))))
        if name == "hazard":
            return self._hazard(call)
        if name in DISTRIBUTIONS:
            return self._draw(name, call)
        if name in FUNCTIONS:
            return self._function(name, call)
        if name in _ORIGINS:
            raise ModelError(f"`{name}` must be the whole right side of a statement in `do`, as in `a = {name}(...)`.")
        if call.keywords or any(isinstance(getattr(arg, "value", None), str) for arg in call.args):
            raise unknown_function(name)
        return node("call", tuple(map(self.value, call.args)), name)

    def _aggregate(self, name: str, call: ast.Call) -> Expr:
        match call:
            case ast.Call(args=[argument], keywords=[]):
                return aggregate(name, self.value(argument), None, None)
            case ast.Call(args=[argument], keywords=[ast.keyword("here" | "near" as place, ast.Name(agent))]):
                return aggregate(name, self.value(argument), place, agent)
        raise ModelError(f"`{name}` takes one {'bare name' if name == 'count' else 'formula'}, as in {FORMS[name]}.")

    def _spatial(self, name: str, call: ast.Call) -> Expr:
        agents = [arg.id for arg in call.args if isinstance(arg, ast.Name) and "." not in arg.id]
        if call.keywords or not len(agents) == len(call.args) == sites.AGENTS_TAKEN[name]:
            form = f"{name}({'cell' if sites.AGENTS_TAKEN[name] == 1 else 'a, b'})"
            raise ModelError(f"`{name}` is written `{form}`, with the names of agents in the rule.")
        if name.startswith("random_") and not self._draws:
            raise ModelError(f"`{name}` draws a site, which is not allowed here. Use it in `do`.")
        return sites.written(name, agents)

    def _function(self, name: str, call: ast.Call) -> Expr:
        args = self._positional(name, call)
        if name == "log":
            _check_log(args)
        function = FUNCTIONS[name]
        try:
            signature(function).bind(*args)
        except TypeError:
            form = ", ".join(signature(function).parameters)
            raise ModelError(f"`{name}` is written `{name}({form})`, but has {len(args)} here.") from None
        return function(*args)

    def _positional(self, name: str, call: ast.Call) -> list[Expr]:
        if call.keywords:
            raise ModelError(f"The arguments of `{name}` have no names. To compare, write `==`.")
        if len(call.args) < 2 and name in _AT_LEAST_TWO:
            raise ModelError(f"`{name}` needs at least two arguments.")
        return [self.value(arg) for arg in call.args]

    def _parameters(self, name: str, call: ast.Call) -> Sequence[Expr]:
        if name == "categorical":
            return self._positional(name, call)
        if name == "geometric" and call.args:
            raise ModelError("Write `geometric(mean=...)`: elsewhere its argument is often a probability.")
        if moments := self._moments(name, call):
            return from_moments(name, *moments)
        return [self.value(arg) for arg in _bind(name, call, parameter_names(name))]

    def _moments(self, name: str, call: ast.Call) -> list[Expr]:
        """The mean and `cv2`, if the call gives those."""
        if name not in _WITH_MOMENTS or not any(keyword.arg in ("mean", "cv2") for keyword in call.keywords):
            return []
        if call.args:
            raise ModelError(f"Name both arguments: `{name}(mean=..., cv2=...)`.")
        return list(map(self.value, _bind(name, call, ["mean", "cv2"])))

    def _draw(self, name: str, call: ast.Call) -> Expr:
        if not self._draws:
            raise ModelError(
                f"`{name}(...)` draws a random value, which is not allowed here. Draw it once for each agent, as a "
                "trait, or use `hazard(distribution, x)` for a waiting time with that distribution."
            )
        count = len(parameter_names(name))
        if name in INVERSIONS and len(call.args) == count + 2 and not call.keywords:
            *parameters, low, high = map(self.value, call.args)
            _variate(name, parameters)
            if (variate := truncated(name, parameters, low, high)) is NAN:
                raise ModelError(f"The lower bound of `{name}` must come before the upper one.")
            return variate
        if name == "gamma" and (moments := self._moments(name, call)):  # with no variance, it has no shape
            mean, cv2 = moments
            return where(apply("eq", cv2, 0) & (mean >= 0), mean, _variate(name, from_moments(name, mean, cv2)))
        return _variate(name, self._parameters(name, call))

    def _hazard(self, call: ast.Call) -> Expr:
        distribution, x = _bind("hazard", call, ["distribution", "x"])
        match distribution:
            case ast.Call(ast.Name(name)) if name in WITH_HAZARD:
                if len(distribution.args) == len(parameter_names(name)) + 2:
                    raise ModelError(
                        "A hazard takes no bounds. For a least value, multiply it by a comparison such as "
                        "`(cell.age >= low)`. To have both bounds, draw a trait and compare with that in `when`."
                    )
                parameters = self._parameters(name, distribution)
                _variate(name, parameters)
                hazard = node("hazard", (self.value(x), *parameters), name)
                if proper(hazard) is ZERO:
                    raise ModelError(f"This `{name}` has no spread, and so no hazard. For a fixed value, use `when`.")
                return hazard
        raise ModelError(
            "`hazard` takes a distribution and then a value, as in `hazard(gamma(mean=1, cv2=0.2), cell.age)`. "
            f"These have a hazard: {', '.join(WITH_HAZARD)}."
        )


def _variate(name: str, parameters: Sequence[Expr]) -> Expr:
    variate = DISTRIBUTIONS[name](*parameters)
    if variate is NAN:
        rule = " The chances must be at least 0 and add up to 1." * (name == "categorical")
        raise ModelError(f"A parameter of `{name}` is out of range.{rule}")
    return variate


def _firings(call: ast.Call) -> Expr:
    match call:
        case ast.Call(args=[ast.Name(counted)], keywords=[]):
            return node("firings", (), counted)
    raise ModelError("`firings` takes one bare name, as in `firings(division)`.")


def _check_log(args: Sequence[Expr]) -> None:
    if len(args) == 1:
        raise ModelError("`log(x)` is base 10 in SBML, and base e in Antimony and Python. Write `ln(x)` or `log10(x)`.")
    if len(args) == 2 and args[1].op == "num" and args[0].op != "num":
        raise ModelError(
            "SBML's `log(base, x)` has the base first, and Python's has it last. Write `ln(x) / ln(base)`."
        )


def _bind(name: str, call: ast.Call, parameters: Sequence[str]) -> list[ast.expr]:
    """The call's arguments, in the order of `parameters`."""
    form = f"`{name}({', '.join(parameters)})`"
    if name in _WITH_MOMENTS:
        form = f"`{name}({', '.join(parameter_names(name))})` or `{name}(mean=..., cv2=...)`"
    if len(call.args) > len(parameters):
        raise ModelError(f"`{name}` has too many arguments. It is written {form}.")
    given = dict(zip(parameters, call.args, strict=False))
    for keyword in call.keywords:
        if keyword.arg not in parameters or keyword.arg in given:
            problem = "is given twice" if keyword.arg in given else "does not belong here"
            raise ModelError(f"`{keyword.arg}` {problem}. `{name}` is written {form}.")
        given[str(keyword.arg)] = keyword.value
    if missing := [parameter for parameter in parameters if parameter not in given]:
        raise ModelError(f"`{missing[0]}` is missing. `{name}` is written {form}.")
    return [given[parameter] for parameter in parameters]
