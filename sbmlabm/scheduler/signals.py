"""A signal is a value that agents read and others change. This is what its readers see of it in one exchange step.

While it rests they see its exact value, and any change ends the step. While it moves they see a cubic in time, its
*course*, which holds until the true value strays from it by more than the tolerance.
"""

from sbmlabm.native.basics import INF, after, larger, smaller, span
from sbmlabm.native.coupling import FLOOR, MEAN, PROBES, SLOPE, VALUE, CouplingState, Cubic, Movement, SignalState
from sbmlabm.native.memory import Floats
from sbmlabm.native.primitives import inlined, native, sqrt
from sbmlabm.native.workspace import Run

ROUNDING = 1e-14
TINY = 1e-300
_FLOOR_OF_PEAK = 1e-10
_RESOLUTION = 1e-12  # of the time so far
LAG = 1e-8  # of the model's time scale
TOLERANCE_IN_RTOL = 100
STEPS_SHAKEN = 8  # for which a random firing is felt
_STRAYED = 6  # tolerances; above what crediting a surplus can cause
_CLOSING = 8  # a course closes its gap to the true value in one part in so many of a full step


@inlined
def coupling_state(run: Run) -> CouplingState:
    return run[run.program.coupling.state]


@inlined
def signal_state(run: Run, index: int) -> SignalState:
    return run[run.program.coupling.signals[index].state]


@inlined
def value_at(cubic: Cubic, t: float) -> float:
    s = (t - cubic.start) * cubic.inverse
    return cubic.c0 + s * (cubic.c1 + s * (cubic.c2 + s * cubic.c3))


@inlined
def slope_at(cubic: Cubic, t: float) -> float:
    s = (t - cubic.start) * cubic.inverse
    return (cubic.c1 + s * (2 * cubic.c2 + s * 3 * cubic.c3)) * cubic.inverse


@inlined
def mean_until(cubic: Cubic, t: float) -> float:
    s = (t - cubic.start) * cubic.inverse
    return cubic.c0 + s * (cubic.c1 / 2 + s * (cubic.c2 / 3 + s * cubic.c3 / 4))


@native
def set_constant(cubic: Cubic, start: float, value: float) -> None:
    cubic.start, cubic.inverse, cubic.c0, cubic.c1, cubic.c2, cubic.c3 = start, 0.0, value, 0.0, 0.0, 0.0


@native
def resolution(run: Run) -> float:
    """No step is made shorter than this for accuracy's sake."""
    now = abs(run.state.now)
    return larger(_RESOLUTION * span(run, run.state.now), 16 * (after(now) - now))


@native
def tolerance_among(run: Run, agents: int, at_random: bool) -> float:
    """While agents change at random it is a few hundredths of their own noise, or each of them would end a step."""
    plain = TOLERANCE_IN_RTOL * run.program.rtol
    if not (at_random and agents):
        return plain
    return larger(smaller(plain * smaller(0.3 * agents, 3000 / sqrt(agents)), 3e-3), plain)


@native
def allowed_miss(run: Run, signal: SignalState, value: float, slope: float) -> float:
    """How far off a moving signal may be where it has this value and slope."""
    return coupling_state(run).tolerance * (abs(value) + signal.floor) + signal.lag * abs(slope) + TINY


@inlined
def has_halted(signal: SignalState, reading: Floats) -> bool:
    return signal.movement == Movement.MOVES.value and reading[SLOPE] == 0


@native
def has_strayed(run: Run, signal: SignalState, reading: Floats, t: float) -> bool:
    """Whether the course no longer stands for a signal that has this reading at t."""
    value, seen = reading[VALUE], value_at(signal.course, t)
    if signal.movement == Movement.RESTS.value:
        return value != seen and (value == value or seen == seen)
    return has_halted(signal, reading) or abs(value - seen) > _STRAYED * allowed_miss(
        run, signal, value, reading[SLOPE]
    )


@inlined
def has_jumped(earlier: float, reading: Floats, t: float) -> bool:
    """Whether the reading at t is further from the value one float earlier than its slope explains."""
    return abs(reading[VALUE] - earlier) > 4 * abs(reading[SLOPE]) * (after(t) - t) + ROUNDING * abs(earlier)


@native
def show_exactly(run: Run, signal: SignalState, value: float) -> None:
    """Lets readers see this value, until the next course is made."""
    seen = value_at(signal.course, run.state.now)
    # Rounding errors can move a signal that has no slope. Were it to rest again, each of them would end a step.
    signal.crept = int(signal.movement == Movement.RESTS.value and 0 < abs(value - seen) <= ROUNDING * abs(seen))
    signal.movement = Movement.RESTS.value
    if abs(value) < abs(seen) / 2:
        signal.peak = 0.0
    set_constant(signal.course, run.state.now, value)


@native
def begin_course(run: Run, signal: SignalState, reading: Floats) -> None:
    """Decides whether the signal rests in the step that starts now. If not, its course is still to be fitted."""
    value, slope = reading[VALUE], reading[SLOPE]
    signal.seen, signal.peak = value_at(signal.course, run.state.now), larger(signal.peak, abs(value))
    signal.floor, signal.lag = _FLOOR_OF_PEAK * signal.peak + reading[FLOOR], larger(signal.lag / 2, resolution(run))
    if value == 0:  # no relative tolerance can hold as it rises from there
        signal.lag = larger(signal.lag, LAG * run.program.time_scale)
    if slope == 0 and not signal.crept:
        signal.movement = Movement.RESTS.value
        set_constant(signal.course, run.state.now, value)
    elif abs(slope) * coupling_state(run).step_length > allowed_miss(run, signal, value, 0.0):
        signal.movement = Movement.MOVES.value
    else:
        signal.movement = Movement.CREEPS.value
    signal.crept = 0


@inlined
def _move_start(course: Cubic, value: float) -> None:
    """Gives a course this first value, and keeps its mean and its last value."""
    gap = value - course.c0
    course.c0, course.c1, course.c2 = value, course.c1 - 4 * gap, course.c2 + 3 * gap


@native
def fit_course(run: Run, signal: SignalState, probes: Floats, stride: int, length: float) -> float:
    """Fits the course to readings at `PROBES`, which lie `stride` apart. Gives its error in tolerances.

    It has the signal's mean, which keeps exchange accurate. It starts from what readers last saw, since a step back
    would take them over a threshold twice.
    """
    course, now, start, end = signal.course, run.state.now, probes[VALUE], probes[4 * stride + VALUE]
    half, late = probes[2 * stride + VALUE] - end, probes[3 * stride + VALUE] - end
    mean, worst = probes[4 * stride + MEAN] - end, 0.0
    set_constant(course, now, start)
    if length > 8 * (after(now) - now) + TINY and not (start == end and half == 0 and late == 0):
        course.inverse = 1 / length
        course.c0, course.c1 = end + 6 * mean - 4 * half, (88 * half - 32 * late) / 3 - 26 * mean
        course.c2, course.c3 = 36 * mean - 52 * half + 32 * late, (80 * half - 64 * late) / 3 - 16 * mean
        _move_start(course, start)
    for probe in range(1, 3):
        reading = probes + probe * stride
        miss = abs(value_at(course, now + PROBES[probe] * length) - reading[VALUE])
        error = miss / allowed_miss(run, signal, reading[VALUE], reading[SLOPE])
        worst = larger(worst, error) if error < INF else INF
    course.c0 += (signal.seen - start) * larger(1 - _CLOSING * length / coupling_state(run).step_length, 0.0)
    if course.inverse:
        _move_start(course, signal.seen)
    return worst


@native
def reset_signal(run: Run, signal: SignalState) -> None:
    signal.present = signal.seen = signal.peak = signal.floor = signal.lag = signal.weight = signal.baseline = 0.0
    signal.movement, signal.crept = Movement.RESTS.value, 0
    set_constant(signal.course, run.state.now, 0.0)
