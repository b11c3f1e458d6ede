"""A curve in words."""

from sbmlabm.expressions.curves import Curve
from sbmlabm.plan.explain.wording import section


def describe_curve(curve: Curve) -> str:
    x, y = curve.x, curve.y
    if len(x) == 1:
        return section(f"Curve {curve.name}", [("points", f"one, so it is {y[0]:g} everywhere")])
    joined = "as steps" if curve.steps else "joined by lines"
    lines = [
        ("points", f"{len(x):,} {joined}, with values from {y.min():g} to {y.max():g}"),
        ("beyond", f"it is {y[0]:g} before {x[0]:g}, and {y[-1]:g} from {x[-1]:g} on"),
    ]
    return section(f"Curve {curve.name}", lines)
