"""Where in a model a fault lies: its path of keys, and the file and line that the path came from."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from sbmlabm.errors import ModelError

Step = str | int
_SINGULAR = {"agents": "type", "interactions": "interaction", "parameters": "parameter"}
_TEXTS = ("do", "antimony", "extend")


class Fault(ModelError, ValueError):
    """A ModelError on its way up to the model, collecting its path. As a ValueError, it passes through pydantic."""

    def __init__(self, problem: str, *path: Step) -> None:
        super().__init__(problem, *path)
        self.problem, self.path = problem, path

    def __str__(self) -> str:
        return ModelFile().message(self.problem, *self.path)


@contextmanager
def at_path(*path: Step) -> Iterator[None]:
    """Turns a ModelError raised inside into a Fault under this path."""
    try:
        yield
    except Fault as fault:
        raise Fault(fault.problem, *path, *fault.path) from None
    except ModelError as error:
        raise Fault(str(error), *path) from None


@dataclass(frozen=True)
class Lines:
    """The line of a value in its file, and those of its parts."""

    line: int | None = None
    parts: dict[Step, Lines] = field(default_factory=dict)
    text_line: int | None = None  # where a `|` block's own lines start

    def find(self, path: tuple[Step, ...]) -> int | None:
        if not path:
            return self.line
        step, rest = path[0], path[1:]
        if step in self.parts:
            return self.parts[step].find(rest)
        if isinstance(step, str):
            return self.line
        # Either a line of a text, or the index in a list of one whose brackets the file leaves out.
        return self.find(rest) if self.text_line is None else self.text_line + step

    def without(self, key: Step, *rest: Step) -> Lines:
        part = self.parts.get(key, Lines()).without(*rest) if rest else Lines()
        return replace(self, parts={**self.parts, key: part})


@dataclass(frozen=True)
class ModelFile:
    """The file that a model was read from, if any."""

    # Models with the same content are equal, wherever they came from.
    file: str | None = field(default=None, compare=False)
    lines: Lines = field(default_factory=Lines, compare=False)

    def where(self, *path: Step) -> str:
        line = self.lines.find(path)
        return ", ".join(filter(None, [self.file, f"line {line}" if line else None, *_words(path, line is not None)]))

    def message(self, problem: str, *path: Step) -> str:
        place = self.where(*path)
        return f"{place}: {problem}" if place else problem

    @contextmanager
    def blame(self, *path: Step) -> Iterator[None]:
        try:
            yield
        except ModelError as error:
            if getattr(error, "located", False):
                raise
            problem, rest = (error.problem, error.path) if isinstance(error, Fault) else (str(error), ())
            located = ModelError(self.message(problem, *path, *rest))
            vars(located)["located"] = True
            raise located.with_traceback(error.__traceback__) from error.__cause__


def _words(path: tuple[Step, ...], has_line: bool) -> Iterator[str]:
    if len(path) > 1 and path[0] in _SINGULAR:
        yield f"{_SINGULAR[str(path[0])]} {path[1]!r}"
        path = path[2:]
    for i, step in enumerate(path):
        if isinstance(step, str):
            yield step
        elif not (i and path[i - 1] in _TEXTS) and (i or len(path) > 1):
            yield f"entry {step + 1}"
        elif not has_line:
            yield f"line {step + 1}"
