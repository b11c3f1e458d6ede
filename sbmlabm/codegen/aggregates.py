"""Fills in the structs of totals and feedback, and the conditions that are watched for the population as a whole."""

from sbmlabm.codegen.conditions import Movers, as_crossing, define_changes, define_search, gaps_of
from sbmlabm.codegen.context import ModelCode, TypeCode
from sbmlabm.codegen.function import Function
from sbmlabm.codegen.module import put
from sbmlabm.codegen.totals import NodeLayout
from sbmlabm.codegen.words import END, Pointer, T, argument
from sbmlabm.expressions.intervals import least
from sbmlabm.expressions.margins import gross, loosened, size_of_terms
from sbmlabm.expressions.tree import INF, ZERO, Expr, apply, fold, num, truth, where
from sbmlabm.native import aggregates as structs
from sbmlabm.native.aggregates import COEFFICIENTS, FACTS, LOW, VALUE, AggregationState, TotalsState
from sbmlabm.native.memory import NONE
from sbmlabm.plan.aggregates import Totals, sums_inputs
from sbmlabm.plan.symbols import NOW

_LENIENCY = 0.1  # of `rtol`; above the error of a fit, by which a total can step back when it is published anew


def _require_finite(f: Function, code: TypeCode, values: list[Expr]) -> None:
    for value in values:
        f.require(abs(value) < INF, value, lambda x, _: f"A term of a `sum` or `mean` over {code.name} is {x:g}.")


def _define_totals(model: ModelCode, code: TypeCode, totals: Totals, struct: structs.Totals) -> None:
    module, layout, reader = model.module, NodeLayout(totals), code.reader.without_bridges
    state, room = module.state.struct(TotalsState), layout.width + COEFFICIENTS * (1 + FACTS * len(totals.moving))
    module.state.set_width(state.part("tree").part("nodes"), layout.width)
    put(struct, state=state, root=model.roots[code.name], work=module.workspace.floats(room), follows=totals.follows)
    put(struct, sizes_at=layout.sizes_at, polynomials_at=layout.polynomials_at, moving=len(totals.moving))
    define_search(code, struct.steps, totals.steps)
    with module.define(struct, "terms") as f:
        held = {name: reader.at()(as_crossing(step, code.motion)) for name, step in totals.steps.items()}
        values = list(map(reader.at(given=held), totals.still))
        _require_finite(f, code, values)
        f.write(Pointer("node"), layout.still_at, values)
        f.store({model.held[name]: value for name, value in held.items()})
    if not totals.moving:
        return
    put(struct, is_rough=module.array([term in totals.rough for term in totals.moving], int))
    with module.define(struct, "values") as f:
        true = code.reader.at()
        _require_finite(f, code, list(map(true, totals.moving)))
        for index, term in enumerate(totals.moving):
            f.write(Pointer("facts"), FACTS * index + VALUE, map(true, (term, gross(term))))
    with module.define(struct, "enclose") as f:
        for index, term in enumerate(totals.moving):
            f.write(Pointer("facts"), FACTS * index + LOW, reader.over(T, END, code.plan.signs)(term)[:2])


class _Conditions:
    """Each keeps its value within a margin beside its level, so that it does not flicker.

    The margin is on the side where `<` holds and `<=` fails, so both are right for a total that is put on the level.
    """

    def __init__(self, model: ModelCode) -> None:
        self._plan, self.movers = model.plan, Movers(model.plan.aggregates.moving | {NOW})
        self.formulas: list[Expr] = []
        self.changes: list[Expr] = []

    def _shift(self, x: Expr, looser: bool) -> Expr:
        if x.op != ("le" if looser else "lt") or not self._plan.aggregates.is_fitted(x):
            return x
        low, high = x.args
        margin = _LENIENCY * self._plan.settings.rtol * least(size_of_terms(low, high), num(1e300))
        return apply(x.op, low - margin if looser else low + margin, high)

    def watch(self, condition: Expr, was_true: Expr) -> Expr:
        """Gives its present value."""
        strict = as_crossing(truth(condition), self.movers)
        stays = loosened(strict, self._shift)
        begins = strict if was_true is ZERO else ~loosened(~strict, self._shift)  # what has no memory cannot flicker
        self.formulas.append(condition)
        self.changes.append(where(was_true, ~stays, begins))
        return where(was_true, stays, begins)


def _define_feedback(model: ModelCode, conditions: _Conditions) -> None:
    module, aggregates, aggregation = model.module, model.plan.aggregates, model.module.program.aggregation
    feedbacks, values = module.structs(structs.Feedback, len(aggregates.feedbacks)), []
    for (name, x), struct in zip(aggregates.feedbacks.items(), feedbacks, strict=True):
        state = model.feedback_states[name]
        put(struct, state=state, source=NONE, is_watched=name in aggregates.watched)
        if x.op == "sym" and aggregates.moves(x):
            total = aggregates.all[x.value]
            put(struct, source=model.types[total.type].plan.index, term=total.place, is_mean=total.is_mean)
        values.append(conditions.watch(x, state.part("course").field("c0")) if x.boolean and aggregates.moves(x) else x)
    put(aggregation, feedbacks=feedbacks, feedback_count=len(feedbacks), depth=aggregates.depth)
    put(aggregation, values=module.workspace.floats(len(feedbacks) + COEFFICIENTS))
    if values:
        with module.define(aggregation, "evaluate") as f:
            f.write(Pointer("values"), 0, map(model.reader_of().at(), values))


def _define_conditions(model: ModelCode, conditions: _Conditions) -> None:
    plan, module, aggregation, reader = model.plan, model.module, model.module.program.aggregation, model.reader_of()
    watched = {rule.index: rule.when for rule in plan.rules if rule.is_population_condition and rule.when is not None}
    if watched:
        with module.define(aggregation, "holds") as f:
            for index in f.switch(argument("rule"), watched):
                f.finish(reader.at()(conditions.watch(watched[index], model.rule_states[index].field("holds"))))
    if plan.stop_when is not None:
        stops = conditions.watch(plan.stop_when, ZERO) if plan.aggregates.all else plan.stop_when
        put(module.program, stop_sums_inputs=sums_inputs(plan.scope, [plan.stop_when]))
        with module.define(module.program, "should_stop") as f:
            f.finish(reader.at()(stops))
    if conditions.changes:
        changed, gaps = fold("or", conditions.changes, 0), gaps_of(conditions.formulas, conditions.movers)
        moves = not conditions.movers.is_steady(conditions.formulas)
        define_changes(module, aggregation.conditions, reader, plan.invariants.signs([]), changed, gaps, moves)


def define_aggregates(model: ModelCode) -> None:
    module, aggregates, conditions = model.module, model.plan.aggregates, _Conditions(model)
    totals = module.structs(structs.Totals, len(model.types))
    for name, own in aggregates.totals.items():
        _define_totals(model, model.types[name], own, totals[model.types[name].plan.index])
    _define_feedback(model, conditions)
    _define_conditions(model, conditions)
    is_used = bool(aggregates.all or aggregates.feedbacks or conditions.changes or module.program.tissue.is_used)
    put(module.program.aggregation, state=module.state.struct(AggregationState), totals=totals, is_used=is_used)
