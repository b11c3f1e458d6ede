"""Curves in terms that roadrunner has. It has no tables."""

from collections.abc import Collection
from itertools import pairwise

from sbmlabm.errors import ModelError
from sbmlabm.expressions.curves import Curve
from sbmlabm.expressions.tree import Expr, Rewriter, apply, total, walk, where
from sbmlabm.plan.motion import Motion
from sbmlabm.plan.symbols import NOW

_MOST_POINTS = 200  # of a curve that is written out whole


def _written_out(curve: Curve, x: Expr) -> Expr:
    if len(curve.x) > _MOST_POINTS:
        raise ModelError(
            f"roadrunner can follow the curve {curve.name!r} of a moving value only if it has at most {_MOST_POINTS} "
            "points. Use the engine `compiled`."
        )
    rises = [
        (y1 - y0) * (where(x >= x1, 1, 0) if curve.steps else apply("min", 1, apply("max", 0, (x - x0) / (x1 - x0))))
        for (x0, y0), (x1, y1) in pairwise(zip(curve.x.tolist(), curve.y.tolist(), strict=True))
    ]
    return total([float(curve.y[0]), *rises])


def without_curves(root: Expr, motion: Motion, kept: Collection[Expr]) -> Expr:
    """What is left of a curve of time are `item`s, which hold during a call: CVODE is stopped at each point."""
    if not any(x.op in ("curve", "piece") for x in walk(root)):
        return root

    def rule(x: Expr) -> Expr | None:
        is_step = x.op == "item" and x.args[0].op == "piece"
        if not (is_step or x.op in ("curve", "line")):
            return None
        curve, argument = (x.args[0].value, x.args[0].args[0]) if is_step else (x.value, x.args[0])
        if not argument.symbols & motion.moving <= {NOW, *motion.clocks}:
            return _written_out(curve, argument)
        return None if is_step else curve.straight(argument, curve.piece(argument))

    return Rewriter(rule, {x: x for x in kept})(root)
