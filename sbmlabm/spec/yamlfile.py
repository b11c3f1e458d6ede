"""A YAML 1.2 file as plain values and their lines.

The values are built from the parser's events, because only those show tags, and so that limits apply while reading.
"""

import re
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NoReturn

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from sbmlabm import limits
from sbmlabm.errors import ModelError
from sbmlabm.expressions.syntax import NAME, excerpt
from sbmlabm.spec.faults import Lines, ModelFile, Step

# The core schema of YAML 1.2.
_WORDS = {"": None, "~": None} | {
    spell(word): value
    for word, value in (("null", None), ("true", True), ("false", False))
    for spell in (str.lower, str.title, str.upper)
}
_INTEGER = re.compile(r"[-+]?[0-9]{1,30}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|nan)", re.IGNORECASE)
_CHARACTERS_PER_VALUE = 100  # long texts weigh more against the limit on aliases


@dataclass(frozen=True)
class _Node:
    value: Any
    lines: Lines
    plain: str | None = None  # the text of a scalar that has no quotes


def read_yaml(text: str, file: str) -> tuple[Any, ModelFile]:
    reader = _Reader(text)
    try:
        node = reader.document()
    except ModelError as error:
        line, problem = reader.line, str(error)
    except MarkedYAMLError as error:
        line, problem = _explain(error, reader.in_flow)
        if "\N{NO-BREAK SPACE}" in text:
            problem += " The file has no-break spaces, which YAML does not take for spaces: replace them."
    except ReaderError as error:
        line = text[: error.position].count("\n") + 1
        problem = f"The control character U+{error.character:04X} cannot be in a YAML file. Remove it."
    except (AssertionError, ValueError, OverflowError) as error:  # how the parser meets odd directives and escapes
        line, problem = reader.line, f"This is not valid YAML: {error}."
    else:
        return node.value, ModelFile(file, replace(node.lines, line=None))
    raise ModelError(ModelFile(file, Lines(line)).message(problem))


def _explain(error: MarkedYAMLError, in_flow: bool) -> tuple[int, str]:
    if error.problem_mark is None:  # ruamel.yaml has one such error
        return error.context_mark.line + 1, "Remove the line of spaces above this one, at the start of the block."
    line, problem, context = error.problem_mark.line + 1, error.problem or "", error.context or ""
    if "\\t" in problem:
        return line, "There is a tab on this line. Use spaces in its place."
    if "tag" in context or "tag" in problem:
        return line, _TAG
    if "double-quoted" in context and "escape" in problem:
        return line, "A backslash has a special meaning in double quotes. Use single quotes, or `/` in a path."
    if error.context_mark and error.context_mark.line + 1 != line:
        problem += f" ({context} from line {error.context_mark.line + 1})"
    if in_flow:
        remedy = "Inside {} and [], put quotes around a value that has a comma, a colon or brackets."
    else:
        remedy = "Check the indentation, and put quotes around a value that has `: `, or write it under `|`."
    return line, f"This is not valid YAML: {problem}. {remedy}"


_TAG = (
    "YAML takes a value that starts with `!` for a tag, and would drop that part. "
    "Put the value in quotes, as in `when: '!cell.on'`, or write `not`."
)


def _resolved(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    if _NOT_FINITE.fullmatch(text):
        return float(text.replace(".", ""))
    return float(text) if _FLOAT.fullmatch(text) else text


class _Reader:
    def __init__(self, text: str) -> None:
        self._text, self._stream = text, YAML(typ="safe", pure=True).parse(text)
        self._anchors: dict[str, tuple[_Node, int]] = {}
        self._size = 0
        self._open: list[Any] = []
        self.line = 1

    @property
    def in_flow(self) -> bool:
        return bool(self._open and self._open[-1].flow_style)

    def document(self) -> _Node:
        nodes = []
        for event in self._stream:
            if isinstance(event, events.DocumentStartEvent):
                nodes.append(self._node(next(self._stream)))
                nodes = [node for node in nodes if node.value is not None]
                if len(nodes) > 1:
                    self._refuse(event.start_mark.line + 1, "A file holds one model, and `---` starts a second.")
        return nodes[0] if nodes else _Node(None, Lines())

    def _refuse(self, line: int | None, problem: str) -> NoReturn:
        self.line = line or self.line
        raise ModelError(problem)

    def _grow(self, size: int) -> None:
        self._size += size
        limits.FILE_VALUES.check(self._size)

    def _node(self, event: Any) -> _Node:
        self.line = event.start_mark.line + 1
        if isinstance(event, events.AliasEvent):
            return self._alias(event.anchor)
        if event.tag is not None:
            raise ModelError(_TAG)
        size_before = self._size
        node = self._scalar(event) if isinstance(event, events.ScalarEvent) else self._collection(event)
        if event.anchor is not None:
            self._anchors[event.anchor] = node, self._size - size_before
        return node

    def _alias(self, anchor: str) -> _Node:
        if anchor not in self._anchors:
            raise ModelError(f"YAML takes `*{anchor}` for an alias, and no value above has the anchor `&{anchor}`.")
        node, size = self._anchors[anchor]
        self._grow(size)
        return node

    def _scalar(self, event: Any) -> _Node:
        self._grow(1 + len(event.value) // _CHARACTERS_PER_VALUE)
        if event.style == ">" or not event.style:
            self._check_comments_end(event)
        if event.style:
            return _Node(event.value, Lines(self.line, text_line=self.line + 1 if event.style == "|" else None))
        return _Node(_resolved(event.value), Lines(self.line), event.value)

    def _check_comments_end(self, event: Any) -> None:
        """YAML joins the lines of such a value, so a comment in one would take in all that follow."""
        lines = self._text[event.start_mark.index : event.end_mark.index].split("\n")
        joined = re.sub("[ \t]+", " ", event.value)
        for number, (line, following) in enumerate(pairwise(" ".join(x.split()) for x in lines), self.line):
            if following and re.search("#|//", line) and f"{line} {following}" in joined:
                self._refuse(number, "YAML joins the next line to the comment on this one. Write the value under `|`.")

    def _collection(self, start: Any) -> _Node:
        self._open.append(start)
        limits.FILE_DEPTH.check(len(self._open))
        self._grow(1)
        line, children = self.line, list[_Node]()
        is_mapping = isinstance(start, events.MappingStartEvent)
        while not isinstance(event := next(self._stream), events.CollectionEndEvent):
            if children and self.in_flow:
                self._check_not_cut(children[-1])
            children.append(self._node(event))
        node = self._mapping(line, children) if is_mapping else self._list(line, children)
        self._open.pop()
        return node

    def _check_not_cut(self, node: _Node) -> None:
        if node.plain and node.plain.count("(") > node.plain.count(")"):
            self._refuse_cut(node)

    def _refuse_cut(self, node: _Node) -> NoReturn:
        self._refuse(
            node.lines.line,
            f"Inside {{}} and [], YAML ends a value at a comma, which leaves {excerpt(node.plain or '')}. "
            "Put the whole value in quotes, and write decimals with a point.",
        )

    def _list(self, line: int, items: list[_Node]) -> _Node:
        return _Node([item.value for item in items], Lines(line, {i: item.lines for i, item in enumerate(items)}))

    def _mapping(self, line: int, children: list[_Node]) -> _Node:
        values: dict[str, Any] = {}
        parts: dict[Step, Lines] = {}
        for i in range(0, len(children), 2):
            key, node = self._key(children, i), children[i + 1]
            key_line = children[i].lines.line
            if key in values:
                self._refuse(key_line, f"The key {key!r} is repeated: it is on line {parts[key].line} already.")
            values[key], parts[key] = node.value, replace(node.lines, line=key_line)
        if "<<" in values:
            self._merge(values, parts)
        return _Node(values, Lines(line, parts))

    def _key(self, children: list[_Node], i: int) -> str:
        key = children[i]
        text = key.value if key.plain is None else key.plain
        if not isinstance(text, str):
            self._refuse(key.lines.line, "A key must be a name, not a list or a mapping.")
        if self.in_flow and children[i + 1].plain == "" and not re.fullmatch(NAME, text):
            if re.match(rf"{NAME}:", text):
                self._refuse(key.lines.line, f"YAML needs a space after the colon in {excerpt(text)}.")
            if i and children[i - 1].plain:
                self._refuse_cut(children[i - 1])
        return text

    def _merge(self, values: dict[str, Any], parts: dict[Step, Lines]) -> None:
        """`<<: *other` supplies the keys that this mapping does not give itself."""
        merged, lines = values.pop("<<"), parts.pop("<<")
        others = zip(merged, lines.parts.values(), strict=True) if isinstance(merged, list) else [(merged, lines)]
        for other, other_lines in others:
            if not isinstance(other, dict):
                self._refuse(lines.line, "`<<` takes the alias of a mapping, or a list of them.")
            for key in other:
                if key not in values:
                    values[key], parts[key] = other[key], other_lines.parts[key]
