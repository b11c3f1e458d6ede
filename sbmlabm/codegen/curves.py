"""The nodes of curves as LLVM. Their arrays belong to the plan, which outlives the code."""

from collections.abc import Sequence

from sbmlabm.codegen.operators import call_address
from sbmlabm.codegen.words import indexed
from sbmlabm.expressions.tree import Expr, apply
from sbmlabm.native.runtime import exported

SEARCHES = ("piece", "least")


def search_call(x: Expr, args: Sequence[str]) -> str:
    array, count = (x.value.x, len(x.value.x)) if x.op == "piece" else (x.value.minima, len(x.value.minima) // 2)
    table = [f"ptr inttoptr (i64 {array.ctypes.data} to ptr)", f"i64 {count}"]
    return call_address(exported(f"curve_{x.op}"), [*table, *(f"double {arg}" for arg in args)])


def written_out(x: Expr) -> Expr:
    """Any other node, as searches, loads and arithmetic."""
    if x.op == "item":
        count = len(x.value.values)
        within = apply("max", 0, apply("min", count - 1, x.args[0]))  # NaN passes, and then reads the NaN at the end
        return indexed(x.value.stored.ctypes.data, 0, apply("min", within, count))
    return x.value.interpolation(x.args[0], x.args[1] if x.op == "line" else x.value.piece(x.args[0]))
