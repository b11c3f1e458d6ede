"""A delayed variable as calls that read its history: at a time, and over a stretch of time."""

from sbmlabm.expressions.delays import past_value
from sbmlabm.expressions.intervals import Encloser, Range, greatest, least
from sbmlabm.expressions.tree import INF, NAN, ZERO, Expr, node, num, where

CALLS = ("past_value", "past_greatest")  # operators that are the engine's functions of those names


def past_at(x: Expr) -> Expr | None:
    """Rewrites a `past` whose arguments are lowered. A newborn that has not started has no history yet."""
    if x.op != "past":
        return None
    value, history, time, lag = x.args
    return where((lag > 0) & (history >= 0), past_value(history, time - lag, 0), where(lag >= -1e-12, value, NAN))


def _over(history: Expr, times: Range, order: Expr) -> Range:
    if times.fixed:
        return Range(*[past_value(history, times.lo, order)] * 2)
    low, high = (node("past_greatest", (history, times.lo, times.hi, order, num(sign))) for sign in (-1, 1))
    return Range(-low, high)


def past_over(x: Expr, enclose: Encloser) -> Range:
    """The range of a `past` or a `past_value`."""
    if x.op == "past_value":
        return _over(enclose(x.args[0]).lo, enclose(x.args[1]), x.args[2])
    value, history, time, lag = x.args
    now, lags, earlier = enclose(value), enclose(lag), _over(enclose(history).lo, enclose(time - lag), ZERO)
    if lags.fixed:
        return Range(*(where(lags.lo > 0, *ends) for ends in zip(earlier[:2], now[:2], strict=True)))
    return Range(
        least(earlier.lo, where(lags.lo > 0, INF, now.lo)),
        greatest(earlier.hi, where(lags.lo > 0, -INF, now.hi)),
        lags.doubt,
    )
