"""A type's own jumps: what each does, and for plain jump models the choice of the next."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import accumulate

from sbmlabm.codegen.function import Function, T, U, indexed, word
from sbmlabm.codegen.image import put
from sbmlabm.codegen.lanes import LanesFunction, fits_lanes
from sbmlabm.codegen.rates import bad_rate, define_intensity, prepared, require_rate
from sbmlabm.codegen.target import Subject
from sbmlabm.codegen.views import Diffusion
from sbmlabm.expressions.tree import INF, Expr, apply, draw, fold, num, substitute, sym, total, where
from sbmlabm.native.structs import LANE_CHANCE, LANE_SOUND, LANE_WAIT, LANES, Cursor, Stepping
from sbmlabm.plan.processes import Jump, consumed

_FEW = 32  # up to this many propensities, computing them all is faster than finding out which have changed


def _rate_of(subject: Subject, jump: Jump) -> str:
    return f"The rate of {jump.label} of {subject.name}"


def _propensity(subject: Subject, jump: Jump) -> Expr:
    snapped = {name: subject.motion.without_undershoot(name, sym(name)) for name in jump.propensity.symbols}
    return prepared(substitute(jump.propensity, snapped), subject.type_plan.signs)


def _bad_count(subject: Subject, species: str) -> Callable[[float, float], str]:
    def message(count: float, index: float) -> str:
        cause = f"The {subject.motion.jumps[int(index)].label}"
        if count < 0:
            return (
                f"{cause} of {subject.name} makes the count of {species} negative ({count:g}). "
                "Its rate has to be 0 when there are too few molecules."
            )
        return f"{cause} of {subject.name} makes the count of {species} {count:.12g}, which is not a whole number."

    return message


def _change(f: Function, subject: Subject, changes: dict[str, Expr], index: Expr, checked: bool) -> None:
    view, now = subject.view, subject.reader.at(T, Diffusion.DRAWN)
    values = {name: now(sym(name) + change) for name, change in changes.items()}
    for name, count in values.items():
        if checked and name in subject.motion.type.discrete:
            f.require((count >= 0) & (apply("floor", count) >= count), count, _bad_count(subject, name), index)
    f.store(view.settled(T, now, set(changes)) | {view.stored(name): value for name, value in values.items()})


def _is_checked(subject: Subject, jump: Jump) -> bool:
    return consumed(jump, subject.motion.type.discrete) is None


def _change_by_table(f: Function, subject: Subject, jumps: Sequence[Jump]) -> None:
    """With no branch on which jump it is, since that cannot be predicted."""
    image, index, changes = subject.image, subject.view.field("jump"), {}
    for name in dict.fromkeys(name for jump in jumps for name in jump.changes):
        start = image.take(len(jumps) + 1) + 1
        image.block[start : start + len(jumps)] = [j.changes[name].value if name in j.changes else 0 for j in jumps]
        changes[name] = indexed("sim", start, index)
    _change(f, subject, changes, index, any(_is_checked(subject, jump) for jump in jumps))


def _change_by_case(f: Function, subject: Subject, then: Callable[[Jump], None] = lambda jump: None) -> None:
    jumps = subject.motion.jumps
    for index in f.switch(subject.view.field("jump"), range(len(jumps))):
        _change(f, subject, jumps[index].changes, num(index), _is_checked(subject, jumps[index]))
        then(jumps[index])


def _pick(f: Function, weights: Sequence[Expr], chance: Expr) -> tuple[Expr, Expr]:
    sums = list(accumulate(weights))
    return f.count_below(sums[:-1], chance * sums[-1]), sums[-1]


def _checked_propensity(f: Function, subject: Subject, jump: Jump, formula: Expr) -> Expr:
    value = subject.reader.at()(formula)
    if not subject.type_plan.signs.valid(formula):
        require_rate(f, value, _rate_of(subject, jump))
    return value


def _finish(f: Function, subject: Subject, index: Expr, rate: Expr) -> None:
    f.require(rate >= 0, rate, bad_rate(f"The rate of a reaction of {subject.name}"))
    rate = f.remember(rate)
    f.store({subject.view.field("jump"): index})
    f.finish(rate)


def _has_fixed_steps(jumps: Sequence[Jump]) -> bool:
    return all(change.op == "num" for jump in jumps for change in jump.changes.values())


def _define_lanes(subject: Subject, rates: Sequence[Expr]) -> None:
    """For agents that nothing follows one by one. One whose jump fails a check stays as it was, to fail by itself."""
    jumps, layout, view, type_plan = subject.motion.jumps, subject.layout, subject.view, subject.type_plan
    discrete = subject.motion.type.discrete
    followed = layout.bound_flows or type_plan.has_lead or type_plan.trajectories
    if followed or not _has_fixed_steps(jumps) or not all(map(fits_lanes, rates)):
        return
    if any(change.value % 1 for jump in jumps for name, change in jump.changes.items() if name in discrete):
        return
    f, index, t = LanesFunction(subject.image), word("self", Cursor.word("jump")), view.field("end")
    steps: dict[str, list[Expr]] = defaultdict(list)
    for case, jump in enumerate(jumps):
        for name, change in jump.changes.items():
            steps[name].append(where(apply("eq", index, case), change, 0))
    state = {name: view.stored(name) + total(terms) for name, terms in steps.items()}
    values = list(map(subject.reader.at(given=state), rates))
    sums, wait, chance = list(accumulate(values)), word("out", LANE_WAIT), word("out", LANE_CHANCE)
    doubtful = [value for rate, value in zip(rates, values, strict=True) if not type_plan.signs.valid(rate)]
    if any(_is_checked(subject, jump) for jump in jumps):
        doubtful += [count for name, count in state.items() if name in discrete]
    sound, end = fold("and", [sums[-1] < INF, *(x >= 0 for x in doubtful)], 1), t + wait / abs(sums[-1])
    stores = {view.stored(name): count for name, count in state.items()}
    stores |= {index: total(x < chance * sums[-1] for x in sums[:-1]), view.field("start"): t, t: end}
    latest = f.remember(where(sound, end, INF))
    f.store({word("out", LANE_SOUND): sound} | {place: where(sound, x, place) for place, x in stores.items()})
    f.finish_with_greatest(latest)
    subject.image.add(subject.kind, "react_in_lanes", f)
    put(subject.kind, lanes=subject.image.work((layout.cursor_width + 4) * LANES))


def _define_small_network(subject: Subject, rates: Sequence[Expr]) -> None:
    jumps = subject.motion.jumps
    with subject.image.define(subject.kind, "react", on_path=True) as f:
        if _has_fixed_steps(jumps):
            _change_by_table(f, subject, jumps)
        else:
            _change_by_case(f, subject)
        values = [_checked_propensity(f, subject, *pair) for pair in zip(jumps, rates, strict=True)]
        _finish(f, subject, *_pick(f, values, U))
    _define_lanes(subject, rates)


def _define_large_network(subject: Subject, rates: Sequence[Expr]) -> None:
    """The propensities are kept in a matrix, from which a column is drawn and then a row."""
    jumps, image = subject.motion.jumps, subject.image
    columns = 4 * math.ceil(math.sqrt(len(jumps)) / 4)
    rows = math.ceil(len(jumps) / columns)
    put(subject.kind.jumps, work=image.work(rows * columns))

    def refresh(f: Function, changed: Jump | None) -> None:
        for index, jump in enumerate(jumps):
            if changed is None or not jump.propensity.symbols.isdisjoint(changed.changes):
                f.write("out", index, [_checked_propensity(f, subject, jump, rates[index])])

    with image.define(subject.kind, "propensities") as f:
        refresh(f, None)
    with image.define(subject.kind, "react", on_path=True) as f:
        _change_by_case(f, subject, lambda jump: refresh(f, jump))
        column, rate = _pick(f, f.column_sums("out", rows, columns), U)
        row, _ = _pick(f, [indexed("out", row * columns, column) for row in range(rows)], draw("uniform"))
        _finish(f, subject, row * columns + column, rate)


def define_jumps(subject: Subject) -> None:
    motion = subject.motion
    if not motion.jumps or motion.replayed:
        return
    rates = [_propensity(subject, jump) for jump in motion.jumps]
    if motion.stepping is Stepping.JUMPS:
        (_define_small_network if len(rates) <= _FEW else _define_large_network)(subject, rates)
    else:
        labels = [_rate_of(subject, jump) for jump in motion.jumps]
        define_intensity(subject, subject.kind.jumps, list(zip(rates, labels, strict=True)))
        with subject.image.define(subject.kind, "react", on_path=True) as f:
            _change_by_case(f, subject)
