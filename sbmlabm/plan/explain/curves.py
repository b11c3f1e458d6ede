"""A curve in words."""

from sbmlabm.expressions.curves import Curve


def describe_curve(curve: Curve) -> str:
    x, y = curve.x, curve.y
    if len(x) == 1:
        return f"Curve {curve.name}: one point, so it is {y[0]:g} everywhere."
    return (
        f"Curve {curve.name}: {len(x):,} points {'as steps' if curve.steps else 'joined by lines'}, "
        f"with values from {y.min():g} to {y.max():g}. It is {y[0]:g} before {x[0]:g}, and {y[-1]:g} from {x[-1]:g} on."
    )
