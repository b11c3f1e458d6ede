"""Draws the first firing of rates that move along a segment, by thinning against their interval bounds."""

from sbmlabm.dynamics.search import FINEST, review
from sbmlabm.native.agent_types import Intensity
from sbmlabm.native.basics import INF, after, before, defer_fault, elapsed, fail, first_reaching, larger, smaller, spend
from sbmlabm.native.memory import NONE, Floats
from sbmlabm.native.primitives import inlined, log, native, sqrt
from sbmlabm.native.random import exponential, uniform
from sbmlabm.native.state import Cursor, Stream
from sbmlabm.native.workspace import Fault, Run

_MOST_SLIVERS, _SLIVER = 100, 1e-12
_MOST_WASTE = 4.0  # rejected candidates, which cost about as much as the bounds that would save them
_ABSURD_WASTE = 1e4
_FIRINGS_IN_A_STRIDE = 3.0  # only the first is wanted, and a shorter stride has tighter bounds
FEW_CANDIDATES = 2.0  # in a stride, for which the least rates are not worth finding


@native
def _sliver(run: Run, rates: Intensity, cursor: Cursor, t: float) -> tuple[float, float]:
    """The width of a sliver after a pole at t, and the rate's integral over it, taken as a power law."""
    width = larger(2.0**20 * (after(t) - t), _SLIVER * elapsed(run, t))
    far = rates.rates(run, cursor, t + 2 * width, run[rates.work])
    near = rates.rates(run, cursor, t + width, run[rates.work])
    if near == 0:
        return width, 0.0
    power = 1 + log(far / near) / log(2.0)
    return width, near * width / power if power > 0.01 else INF


@inlined
def _above_floors(sums: Floats, floors: Floats, count: int, position: float) -> int:
    """Picks a rate by how far it is above its floor."""
    for i in range(count - 1):
        sums[i] -= floors[i]
    return first_reaching(sums, count, position)


@native
def _moving_arrival(
    run: Run, rates: Intensity, cursor: Cursor, stream: Stream, a: float, b: float, stride: float, unbounded: int
) -> tuple[float, int, float]:
    work, floors, tries, slivers = run[rates.work], run[rates.floors], 0, 0
    mark, resolution, decided = a, 0.0, False
    exposure = exponential(stream)  # what the bounds have to add up to before the next candidate
    while a < b:
        end = larger(smaller(a + stride, b), after(a))
        width = end - a
        most = rates.bound(run, cursor, a, end, work)
        least, doubtful = work[0], work[1] != 0
        waste = (most - least) * width  # the most candidates that may be rejected
        if doubtful or not (waste <= _MOST_WASTE or most <= 3 * least) or most == INF:
            tries += 1
            mark, resolution, decided = review(run, tries, a, mark, resolution, decided)
            spend(run, 1)
            divisible = end > after(a) and width > FINEST * elapsed(run, a)
            here = 0.0
            if doubtful or not divisible or not most < INF:
                here = rates.rates(run, cursor, a, work)
            if run.fault:
                return a, NONE, stride
            if divisible and here < INF and (width > resolution or not waste <= _MOST_WASTE):
                stride = smaller(stride, width) / (smaller(sqrt(waste / 2), 16.0) if waste > 8 else 2.0)
                if waste > _ABSURD_WASTE and tries == 1:
                    stride = smaller(stride, run.program.time_scale)
                continue
            if not most < INF or here == INF:
                width, mass = _sliver(run, rates, cursor, a)
                slivers += 1
                if not mass < INF or slivers > _MOST_SLIVERS:
                    fail(run, unbounded, INF, first_reaching(work, rates.count, work[rates.count - 1] / 2))
                if run.fault:
                    return a, NONE, stride
                if exponential(stream) < mass:
                    which = first_reaching(work, rates.count, uniform(stream) * work[rates.count - 1])
                    return smaller(a + width, before(b)), which, width
                a, stride = a + width, width
                continue
            if not divisible:
                most = here
        else:
            stride = smaller(stride, _FIRINGS_IN_A_STRIDE / larger(least, 1e-300))
        slivers, t, decided, sure = 0, a, decided or not doubtful, floors[rates.count - 1]
        while True:
            if not exposure < most * (end - t):
                exposure -= most * (end - t)
                break
            t, position = smaller(t + exposure / most, before(end)), uniform(stream) * most
            if position < sure:
                return t, first_reaching(floors, rates.count, position), stride
            exposure, total = exponential(stream), rates.rates(run, cursor, t, work)
            if total > most * (1 + 1e-6) or total < sure - 1e-6 * most:
                fail(run, Fault.BOUND_BROKEN.value, total, most if total > most else sure)
            if run.fault:
                return t, NONE, stride
            if position < total:
                return t, _above_floors(work, floors, rates.count, position - sure), stride
        if end < b:
            stride = width if waste > FEW_CANDIDATES else 4 * width if waste < 0.1 and not tries else 2 * width
            spend(run, 1)
        a = end
    return INF, NONE, stride


@inlined
def arrival(
    run: Run, rates: Intensity, cursor: Cursor, stream: Stream, a: float, b: float, stride: float, unbounded: int
) -> tuple[float, int, float]:
    """The time of the first firing from a to before b, which one it is, and the stride to start with next time.

    b is finite, unless the rates are steady.
    Where a rate goes wrong after a, that time comes with no firing, and starting again from there raises the fault.
    """
    if rates.steady:
        sums = run[rates.work]
        total = rates.rates(run, cursor, a, sums)
        if total == INF:
            fail(run, unbounded, INF, first_reaching(sums, rates.count, INF))
        t = a + exponential(stream) / abs(total)
        if t < b:
            return t, first_reaching(sums, rates.count, uniform(stream) * total), stride
        return INF, NONE, stride
    t, which, stride = _moving_arrival(run, rates, cursor, stream, a, b, stride, unbounded)
    if run.fault and t > a and run.fault != Fault.BOUND_BROKEN.value:  # that would not be met again
        defer_fault(run)
    return t, which, stride
