"""Each private part of numba that `native/compiler.py` relies on. After an upgrade, what fails here has changed."""

import ast
import pkgutil
import re
from pathlib import Path

import numba
import pytest

import sbmlabm

PACKAGE = Path(sbmlabm.__file__).parent
COMPILER = PACKAGE / "native/compiler.py"


def imported_from_numba(path):
    """Their full names, by the names that they have in the file."""
    names = {}
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            within = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names |= {alias.asname or alias.name: within + alias.name for alias in node.names}
    return {name: full for name, full in names.items() if full.partition(".")[0] == "numba"}


def names_in_use():
    """Also those that are only assigned to, which would otherwise go unnoticed."""
    imported, tree = imported_from_numba(COMPILER), ast.parse(COMPILER.read_text(encoding="utf-8"))
    dotted = {ast.unparse(node) for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
    parts = [name.partition(".") for name in dotted if re.fullmatch(r"[\w.]+", name)]
    return sorted({*imported.values(), *(f"{imported[head]}.{rest}" for head, _, rest in parts if head in imported)})


@pytest.fixture(scope="module")
def compiled():
    from sbmlabm.native.compiler import _OPTIONS

    inner = numba.njit("float64(float64)", **_OPTIONS)(lambda x: x + 1)
    outer = numba.njit("float64(float64, int64)", **_OPTIONS, forceinline=True)(lambda x, n: inner(x) / n)
    return [next(iter(function.overloads.values())) for function in (outer, inner)]


def test_one_file_imports_numba():
    assert [path for path in PACKAGE.rglob("*.py") if imported_from_numba(path)] == [COMPILER]


@pytest.mark.parametrize("name", names_in_use())
def test_numba_still_has(name):
    pkgutil.resolve_name(name)


def test_a_codegen_makes_its_libraries_of_its_library_class(monkeypatch):
    from numba.core import codegen

    library = type("Library", (codegen.JITCodeLibrary,), {})
    monkeypatch.setattr(codegen.JITCPUCodegen, "_library_class", library)
    assert isinstance(codegen.JITCPUCodegen("probe").create_library("probe"), library)


def test_a_library_has_what_ours_overrides(compiled):
    library = compiled[0].library
    assert library._finalized is True
    assert callable(library.finalize)
    assert library.get_pointer_to_function(compiled[0].fndesc.llvm_func_name)


def test_a_library_lists_those_that_it_calls(compiled):
    assert compiled[1].library in compiled[0].library._linking_libraries


def test_a_function_returns_a_status_and_takes_its_result_and_an_error_first(compiled):
    name, text = re.escape(compiled[0].fndesc.llvm_func_name), compiled[0].library.get_llvm_str()
    result, parameters = re.search(rf'define .*?(\w+) @"?{name}"?\((.*)\)', text).groups()
    kinds = [parameter.split()[0] for parameter in re.sub(r"\(.*?\)", "", parameters).split(",")]
    assert (result, kinds) == ("i32", ["ptr", "ptr", "double", "i64"])


def test_the_options_leave_out_wrappers_reference_counts_and_exceptions(compiled):
    assert not re.search(r"cpython|cfunc|NRT_|Py[A-Z]", compiled[0].library.get_llvm_str())
