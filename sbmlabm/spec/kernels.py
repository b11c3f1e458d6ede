"""The `do` of an interaction, as a list of statements."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from sbmlabm import limits
from sbmlabm.errors import ModelError
from sbmlabm.expressions.parse import build, reading
from sbmlabm.expressions.syntax import ASSIGNMENTS, Token, syntax_tree, tokenize
from sbmlabm.expressions.tree import Expr, apply, sym
from sbmlabm.spec.faults import at_path

_UPDATES = {"+=": "add", "-=": "sub", "*=": "mul", "/=": "div"}
# Each origin's numbers of targets and of unnamed arguments, and its spelling.
_FORMS = {
    "new": (1, 0, "a = new(id=value, ...)"),
    "copy": (1, 1, "a = copy(source, id=value, ...)"),
    "split": (2, 2, "a, b = split(source, share, id=value, ...)"),
}


@dataclass(frozen=True)
class Assignment:
    line: int  # counted from 0, within the kernel
    target: str
    value: Expr


@dataclass(frozen=True)
class Origin:
    line: int
    kind: Literal["new", "copy", "split"]
    targets: tuple[str, ...]
    source: str | None = None
    share: Expr | None = None
    divide: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    species: Literal["amounts", "concentrations"] | None = None
    values: dict[str, Expr] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if len(set(self.targets)) < len(self.targets):
            raise ModelError("The two targets of `split` must differ.")
        if self.species not in (None, "amounts", "concentrations"):
            raise ModelError('Write `species="amounts"` to share them, or `species="concentrations"` to copy them.')


def parse_kernel(text: str) -> list[Assignment | Origin]:
    statements: list[Assignment | Origin] = []
    for tokens in _statements(text):
        with at_path(tokens[0].line), reading(text[tokens[0].start : tokens[-1].end]):
            limits.KERNEL_STATEMENTS.check(len(statements) + 1)
            statements.append(_statement(tokens))
    return statements


def _statements(text: str) -> Iterator[list[Token]]:
    """As in Python, a statement goes on over the end of a line while a bracket is open."""
    tokens: list[Token] = []
    depth = 0
    for token in tokenize(text):
        depth += (token.text in ("(", "[")) - (token.text in (")", "]"))
        if token.text == ";" or (token.kind == "newline" and depth <= 0):
            if tokens:
                yield tokens
            tokens, depth = [], 0
        elif token.kind != "newline":
            tokens.append(token)
            limits.EXPRESSION_TOKENS.check(len(tokens))
    if tokens:
        yield tokens


def _statement(tokens: Sequence[Token]) -> Assignment | Origin:
    line, position = tokens[0].line, _assignment_position(tokens)
    targets, operator = _targets(tokens[:position]), tokens[position].text
    tree = syntax_tree(tokens[position + 1 :])
    match tree:
        case ast.Call(ast.Name(kind)) if kind in _FORMS and operator == "=":
            return _origin(line, kind, targets, tree)
    if len(targets) > 1:
        raise ModelError("Only `split` has two targets. Write a statement for each.")
    value = build(tree)
    return Assignment(line, targets[0], value if operator == "=" else apply(_UPDATES[operator], sym(targets[0]), value))


def _assignment_position(tokens: Sequence[Token]) -> int:
    positions, depth = [], 0
    for i, token in enumerate(tokens):
        depth += (token.text == "(") - (token.text == ")")
        if depth == 0 and token.text in ASSIGNMENTS:
            positions.append(i)
    if tokens[0].text in ("if", "elif", "else", "for", "while") and positions[:1] != [1] and tokens[1:]:
        raise ModelError("A kernel has only assignments. For a choice, write `x = a if condition else b`.")
    if not positions:
        raise ModelError("A statement assigns a value, as in `cell.X = 0`, `cell.X += 1` or `a = copy(mother)`.")
    if len(positions) > 1:
        raise ModelError(
            "A statement has one `=`. Separate statements with `;`, or write `do: |` and then one on each line."
        )
    return positions[0]


def _targets(tokens: Sequence[Token]) -> tuple[str, ...]:
    if tokens and (tokens[0].text, tokens[-1].text) == ("(", ")"):
        tokens = tokens[1:-1]
    names, commas = tokens[::2], tokens[1::2]
    if len(tokens) % 2 == 0 or any(t.kind != "name" for t in names) or any(t.text != "," for t in commas):
        raise ModelError(f"A statement starts with a name, such as `cell.X`, and one of {' '.join(ASSIGNMENTS)}.")
    return tuple(token.text for token in names)


def _origin(line: int, kind: Any, targets: tuple[str, ...], call: ast.Call) -> Origin:
    target_count, argument_count, form = _FORMS[kind]
    if kind == "split" and len(targets) == len(call.args) == 1:  # into the equal shares of `offspring`
        target_count = argument_count = 1
    source = call.args[0].id if call.args and isinstance(call.args[0], ast.Name) else None
    agents = [*targets, *([source] if source else [])]
    fits = (len(targets), len(call.args)) == (target_count, argument_count) and bool(source) == bool(call.args)
    if not fits or any("." in name for name in agents):
        raise ModelError(f"`{kind}` is written `{form}`, with the names of agents in the rule.")
    keywords = _keywords(call, kind)
    share = _share(call.args[1]) if len(call.args) > 1 else None
    options = _split_options(keywords) if kind == "split" else {}
    values = {name: build(value) for name, value in keywords.items() if name not in options}
    return Origin(line, kind, targets, source, share, values=values, **options)


def _keywords(call: ast.Call, kind: str) -> dict[str, ast.expr]:
    keywords: dict[str, ast.expr] = {}
    for keyword in call.keywords:
        if keyword.arg in keywords:
            raise ModelError(f"`{keyword.arg}` is given twice.")
        if isinstance(keyword.value, ast.List) and (keyword.arg not in ("divide", "keep") or kind != "split"):
            raise ModelError(f"`{keyword.arg}` cannot be a list. Only `divide` and `keep` can, in `split`.")
        keywords[str(keyword.arg)] = keyword.value
    return keywords


def _share(tree: ast.expr) -> Expr:
    share = build(tree)
    if share.op == "num" and not 0 <= share.value <= 1:
        raise ModelError(f"The share must lie between 0 and 1, and is {share.value:g}.")
    return share


def _split_options(keywords: dict[str, ast.expr]) -> dict[str, Any]:
    lists: dict[str, Any] = {name: _ids(name, keywords[name]) for name in ("divide", "keep") if name in keywords}
    listed = [name for ids in lists.values() for name in ids]
    if repeated := [name for name in listed if listed.count(name) > 1]:
        raise ModelError(f"{repeated[0]!r} is listed twice in `divide` and `keep`.")
    return lists | ({"species": _word(keywords["species"]) or ""} if "species" in keywords else {})


def _word(tree: ast.expr) -> str | None:
    match tree:
        case ast.Name(word) | ast.Constant(str(word)):
            return word
    return None


def _ids(option: str, tree: ast.expr) -> tuple[str, ...]:
    words = [_word(item) for item in tree.elts] if isinstance(tree, ast.List | ast.Tuple) else [None]
    if None in words:
        raise ModelError(f"`{option}` takes a list of bare ids, as in `{option}=[X, Y]`.")
    return tuple(map(str, words))
