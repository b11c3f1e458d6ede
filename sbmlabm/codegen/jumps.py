"""A type's own jumps: what each does, and for plain jump models the choice of the next."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import accumulate

from sbmlabm.codegen.context import TypeCode
from sbmlabm.codegen.function import Function
from sbmlabm.codegen.lanes import LanesFunction, fits_lanes
from sbmlabm.codegen.module import put
from sbmlabm.codegen.operators import is_costly
from sbmlabm.codegen.rates import bad_rate, define_bound, define_rates, prepared, require_rate
from sbmlabm.codegen.words import CURSOR, Pointer, T, argument, indexed
from sbmlabm.dynamics.steppers.jumps import LANE_CHANCE, LANE_SOUND, LANE_WAIT, LANE_WORDS, Jumps
from sbmlabm.expressions.tree import INF, Expr, apply, fold, num, sym, total, walk, where
from sbmlabm.native.agent_types import Stepper
from sbmlabm.native.memory import LANES
from sbmlabm.native.state import Cursor
from sbmlabm.plan.processes import Jump, consumed

_CHANCE, _VARIATES = argument("chance"), Pointer("variates")


def rate_of_jump(code: TypeCode, jump: Jump) -> str:
    return f"The rate of {jump.label} of {code.name}"


def propensity_of(code: TypeCode, jump: Jump) -> Expr:
    return prepared(code.motion.snapped(jump.propensity), code.plan.signs)


def _too_few(code: TypeCode, species: str, cause: str, count: float) -> str:
    return (
        f"The {cause} of {code.name} makes the count of {species} negative ({count:g}). "
        "Its rate has to be 0 when there are too few molecules."
    )


def takes_too_many(code: TypeCode, species: str, suspects: Sequence[Jump]) -> Callable[[float, float], str]:
    return lambda count, _: _too_few(code, species, " or the ".join(jump.label for jump in suspects), count)


def _bad_count(code: TypeCode, species: str) -> Callable[[float, float], str]:
    def message(count: float, index: float) -> str:
        cause = code.motion.jumps[int(index)].label
        if count < 0:
            return _too_few(code, species, cause, count)
        return f"The {cause} of {code.name} makes the count of {species} {count:.12g}, which is not a whole number."

    return message


def _change(f: Function, code: TypeCode, changes: dict[str, Expr], index: Expr, checked: bool) -> None:
    view, now = code.view, code.reader.at()
    values = {name: now(sym(name) + change) for name, change in changes.items()}
    for name, count in values.items():
        if checked and name in code.motion.type.discrete:
            f.require((count >= 0) & (apply("floor", count) >= count), count, _bad_count(code, name), index)
    f.store(view.settled(T, now, set(changes)) | {view.stored(name): value for name, value in values.items()})


def _is_checked(code: TypeCode, jump: Jump) -> bool:
    return consumed(jump, code.motion.type.discrete) is None


def _change_by_table(f: Function, code: TypeCode, jumps: Sequence[Jump]) -> None:
    """With no branch on which jump it is, since that cannot be predicted."""
    module, index, changes = code.module, code.view.field("jump"), {}
    for name in dict.fromkeys(name for jump in jumps for name in jump.changes):
        steps = module.array([0, *(j.changes[name].value if name in j.changes else 0 for j in jumps)])
        changes[name] = indexed(steps.ctypes.data, 1, index)  # a path starts with the jump NONE
    _change(f, code, changes, index, any(_is_checked(code, jump) for jump in jumps))


def only_adds(code: TypeCode, jump: Jump) -> bool:
    """Whether all that it does is to add fixed numbers to words."""
    view, now = code.view, code.reader.at()
    are_stored = all(now(sym(name)) is view.stored(name) for name in jump.changes)
    is_simple = are_stored and _has_fixed_steps([jump]) and not view.settled(T, now, set(jump.changes))
    return is_simple and not _is_checked(code, jump)


def change_in_case(f: Function, code: TypeCode, index: int) -> None:
    jump = code.motion.jumps[index]
    _change(f, code, jump.changes, num(index), _is_checked(code, jump))


def _change_by_case(f: Function, code: TypeCode) -> None:
    for index in f.switch(code.view.field("jump"), range(len(code.motion.jumps))):
        change_in_case(f, code, index)


def check_propensity(f: Function, code: TypeCode, jump: Jump, formula: Expr, value: Expr) -> None:
    if not code.plan.signs.valid(formula):
        require_rate(f, value, rate_of_jump(code, jump))


def finish_pick(f: Function, code: TypeCode, index: Expr, rate: Expr) -> None:
    f.require(rate >= 0, rate, bad_rate(f"The rate of a reaction of {code.name}"))
    rate = f.remember(rate)
    f.store({code.view.field("jump"): index})
    f.finish(rate)


def _has_fixed_steps(jumps: Sequence[Jump]) -> bool:
    return all(change.op == "num" for jump in jumps for change in jump.changes.values())


def _define_lanes(code: TypeCode, struct: Jumps, rates: Sequence[Expr]) -> None:
    """For agents that nothing follows one by one. One whose jump fails a check stays as it was, to fail by itself."""
    jumps, layout, view, type_plan = code.motion.jumps, code.layout, code.view, code.plan
    discrete = code.motion.type.discrete
    followed = code.motion.bound_flows or type_plan.has_lead or type_plan.trajectories
    if followed or not _has_fixed_steps(jumps) or not fits_lanes(*rates) or any(map(is_costly, walk(*rates))):
        return
    if any(change.value % 1 for jump in jumps for name, change in jump.changes.items() if name in discrete):
        return
    index, t = CURSOR[Cursor.word("jump")], view.field("end")
    steps: dict[str, list[Expr]] = defaultdict(list)
    for case, jump in enumerate(jumps):
        for name, change in jump.changes.items():
            steps[name].append(where(apply("eq", index, case), change, 0))
    state = {name: view.stored(name) + total(terms) for name, terms in steps.items()}
    values = list(map(code.reader.at(given=state), rates))
    sums, wait, chance = list(accumulate(values)), _VARIATES[LANE_WAIT], _VARIATES[LANE_CHANCE]
    doubtful = [value for rate, value in zip(rates, values, strict=True) if not type_plan.signs.valid(rate)]
    if any(_is_checked(code, jump) for jump in jumps):
        doubtful += [count for name, count in state.items() if name in discrete]
    sound, end = fold("and", [sums[-1] < INF, *(x >= 0 for x in doubtful)], 1), t + wait / abs(sums[-1])
    stores = {view.stored(name): count for name, count in state.items()}
    stores |= {index: total(x < chance * sums[-1] for x in sums[:-1]), view.field("start"): t, t: end}
    with code.module.define(struct, "react_in_lanes", writer=LanesFunction) as f:
        latest = f.remember(where(sound, end, INF))
        f.store({_VARIATES[LANE_SOUND]: sound} | {place: where(sound, x, place) for place, x in stores.items()})
        f.finish(latest)
    put(struct, lanes=code.module.workspace.floats((layout.leap_at + LANE_WORDS + 1) * LANES))


def define_small_network(code: TypeCode, struct: Jumps, rates: Sequence[Expr]) -> None:
    jumps = code.motion.jumps
    with code.module.define(struct, "react") as f:
        if _has_fixed_steps(jumps):
            _change_by_table(f, code, jumps)
        else:
            _change_by_case(f, code)
        values = list(map(code.reader.at(), rates))
        for jump, rate, value in zip(jumps, rates, values, strict=True):
            check_propensity(f, code, jump, rate, value)
        sums = list(accumulate(values))
        finish_pick(f, code, f.count_below(sums[:-1], _CHANCE * sums[-1]), sums[-1])
    _define_lanes(code, struct, rates)


def define_reactions(code: TypeCode) -> None:
    """The jumps that are not the stepper's own, and so are thinned."""
    motion = code.motion
    if motion.jumps and motion.stepper is not Stepper.JUMPS and not motion.replayed:
        rates = [(propensity_of(code, jump), rate_of_jump(code, jump)) for jump in motion.jumps]
        define_bound(code, code.struct.reactions, rates)
        put(code.struct.reactions, replayed=motion.replays_jumps)
        if not motion.on_roadrunner:  # which gives the values itself
            define_rates(code, code.struct.reactions, rates)
    if motion.jumps and (code.struct.reactions.count or motion.leaping):
        with code.module.define(code.struct.reactions, "react") as f:
            _change_by_case(f, code)
