"""What `dynamics.delays` needs of a type whose model has `delay()`."""

from sbmlabm.codegen.context import VALUES, TypeCode
from sbmlabm.codegen.module import put
from sbmlabm.codegen.polynomials import Polynomial
from sbmlabm.codegen.words import T
from sbmlabm.expressions.delays import HISTORY
from sbmlabm.expressions.tree import ONE, ZERO, Expr
from sbmlabm.native.delays import Delayed, Lag
from sbmlabm.native.memory import NONE
from sbmlabm.native.state import Quartic
from sbmlabm.plan.delays import DUE


def _define_tables(code: TypeCode) -> None:
    module, delays, offsets = code.module, code.motion.delays, code.layout.offsets
    rough = code.motion.rough
    variables, lags = module.structs(Delayed, len(delays.values)), module.structs(Lag, len(delays.pasts))
    for variable, name in zip(variables, delays.values, strict=True):
        put(variable, newest_at=offsets[HISTORY + name], is_rough=name in rough)
    for lag, x in zip(lags, delays.pasts, strict=True):
        put(lag, newest_at=offsets[HISTORY + x.value], reach_at=offsets.get(delays.reaches.get(x, ""), NONE))
        put(lag, window_at=offsets[delays.windows[x][0]] if x in delays.windows else NONE)
        put(lag, drives=x in delays.driving, moves=delays.moves(x.args[3]), advances=x in delays.advancing)
        put(lag, of_moving=delays.moves(x.args[0]), of_rough=x.value in rough)
    struct, still = code.struct.delays, sum(not delays.moves(x) for x in delays.values.values())
    put(struct, count=len(variables), still=still, variables=variables, lag_count=len(lags), lags=lags)
    put(struct, references=module.array([offsets[name] for name in delays.references], int))
    put(struct, reference_count=len(delays.references), due_at=offsets[DUE])
    put(struct, echo=module.workspace.floats(1))
    put(struct, work=module.workspace.floats((len(variables) + 1) * Quartic.words() + 4 * len(lags)))


def _as_quartic(course: Polynomial) -> list[Expr]:
    words = [course.start, course.inverse, *course.coefficients]
    assert len(words) <= Quartic.words()
    return words + [ZERO] * (Quartic.words() - len(words))


def _course(code: TypeCode, name: str) -> list[Expr]:
    leap, own = code.view.leap, _as_quartic(code.reader.course(name))
    if name not in code.motion.leaping:
        return own
    chord = _as_quartic(leap.chord(name, code.view.stored(name)))
    return [leap.choose(name, *words) for words in zip(chord, own, strict=True)]


def _define_measure(code: TypeCode) -> None:
    delays, now = code.motion.delays, code.reader.without_bridges.at()
    with code.module.define(code.struct.delays, "measure") as f:
        for index, x in enumerate(delays.pasts):
            lag, what = x.args[3], f"The lag by which {code.name} delays {x.value.rpartition(':')[2]!r}"
            if not delays.moves(lag):
                f.require(now(lag >= 0), now(lag), lambda lag, _, what=what: f"{what} is {lag:g}.")  # type: ignore[misc]
            f.write(VALUES, 2 * index, [now(lag), now(delays.speeds.get(lag, ONE))])


def define_delays(code: TypeCode) -> None:
    module, struct, delays, now = code.module, code.struct.delays, code.motion.delays, code.reader.without_bridges.at()
    if not delays.pasts:
        return
    _define_tables(code)
    _define_measure(code)
    with module.define(struct, "values") as f:
        f.write(VALUES, 0, map(now, delays.values.values()))
    with module.define(struct, "courses") as f:
        f.write(
            VALUES, 0, [word for name, x in delays.values.items() if delays.moves(x) for word in _course(code, name)]
        )
    with module.define(struct, "settle") as f:
        f.store(code.view.settled(T, code.reader.at(), set(), always=True))
    with module.define(struct, "longest") as f:
        f.finish(now(delays.longest))
