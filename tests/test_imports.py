"""Imports point one way. Those inside functions and under TYPE_CHECKING count too."""

import ast
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

import sbmlabm

PACKAGE = Path(sbmlabm.__file__).parent


def imported_names(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def imports_in(package):
    """For each module, the modules of the package that it imports."""
    paths = {
        ".".join(path.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__"): path
        for path in package.rglob("*.py")
    }
    return {
        module: {name if name in paths else name.rpartition(".")[0] for name in imported_names(path)} & set(paths)
        for module, path in paths.items()
    }


def test_no_module_imports_itself_through_others():
    TopologicalSorter(imports_in(PACKAGE)).prepare()


def test_a_circle_through_a_function_and_an_annotation_is_found(tmp_path):
    (package := tmp_path / "round").mkdir()
    (package / "a.py").write_text("def f():\n    from round import b")
    (package / "b.py").write_text("if TYPE_CHECKING:\n    from round.a import f")
    with pytest.raises(CycleError):
        TopologicalSorter(imports_in(package)).prepare()
