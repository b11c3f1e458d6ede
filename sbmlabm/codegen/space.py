"""Fills in a space's structs: the layout of a site's row, its quantities, and what each type adds to them."""

import math
from collections.abc import Mapping, Sequence

from sbmlabm.codegen.context import ModelCode, TypeCode
from sbmlabm.codegen.graphs import define_graph, define_hubs, usual_degree
from sbmlabm.codegen.module import put
from sbmlabm.codegen.words import Place, Pointer
from sbmlabm.expressions.hazards import write_out
from sbmlabm.expressions.tree import INF, ONE, Expr, apply, fold, sym
from sbmlabm.native import agent_types
from sbmlabm.native.agent_types import Combine
from sbmlabm.native.memory import NONE
from sbmlabm.native.space import (
    BLOCK_SIZES,
    FORESEEN,
    VACANT,
    Aggregate,
    Bonded,
    Bonds,
    BondsState,
    Quantity,
    Reading,
    Residents,
    SpaceState,
)
from sbmlabm.native.state import Tree
from sbmlabm.plan.geography import Total, is_total
from sbmlabm.plan.surroundings import Surroundings
from sbmlabm.plan.symbols import SITE
from sbmlabm.plan.type_plans import Column

_BLANKS = {Combine.SUM: 0.0, Combine.MAX: -math.inf, Combine.MIN: math.inf}


class SpaceCode:
    """Channels add their bonds and readings to it before `finish`."""

    def __init__(self, model: ModelCode, surroundings: Surroundings) -> None:
        self._model, self._module, self._surroundings = model, model.module, surroundings
        self._struct, self._geography = model.module.program.space, surroundings.geography
        self._blank = [0.0] * bool(self._geography.exclusive)
        self._near: list[Quantity] = []
        self._bonds = self._module.structs(Bonds, len(model.plan.channels))  # channels may share them
        self._bond_states: dict[tuple[int, int], Place] = {}  # by their two marks
        self._extremes: dict[str, Place] = {}
        self._vacancy = self._marked(VACANT)
        self._residents = self._module.structs(Residents, len(model.types))
        self.counts: dict[str, Quantity] = {}
        self._columns: dict[tuple[str, Column | Expr], Quantity] = {}  # by type, and a feature's column or a term
        for code in model.types.values():
            self._define_residents(code, self._residents[code.plan.index])

    def _new_word(self, blank: float = 0.0) -> int:
        self._blank.append(blank)
        return len(self._blank) - 1

    def _marked(self, mark: int) -> Quantity:
        quantity = self._module.struct(Quantity)
        put(quantity, mark=mark, combine=Combine.SUM, column=NONE)
        return quantity

    def _give_word(self, quantity: Quantity, combine: Combine) -> Quantity:
        put(quantity, at=self._new_word(_BLANKS[combine]), mark=NONE, combine=combine, column=NONE)
        return quantity

    def column(self, agent_type: str, column: Column) -> Quantity:
        return self._columns[agent_type, column]

    def quantity_of(self, total: Total) -> Quantity:
        if total.type is None:
            return self._vacancy
        is_count = total.term is ONE or self._surroundings.is_gathered(total)
        return self.counts[total.type] if is_count else self._columns[total.type, total.term]

    def put_reading(self, reading: Reading, quantity: Quantity, is_near: bool, weighted: bool = False) -> None:
        put(reading, quantity=quantity, is_near=is_near, weighted=weighted)
        if is_near and quantity.column == NONE:
            quantity.column = len(self._near)
            self._near.append(quantity)

    def put_bonds(self, bonded: Bonded, own_type: str, neighbours: Total) -> Place:
        """Gives their state. Where edges go both ways, one list serves both directions."""
        other = self.quantity_of(neighbours)
        marks = own_mark, _ = self.counts[own_type].mark, other.mark
        is_mutual = not self._geography.sites.directed and own_mark != other.mark
        marks = (max(marks), min(marks)) if is_mutual else marks
        if marks not in self._bond_states:
            struct, state = self._bonds[len(self._bond_states)], self._module.state
            place = self._bond_states[marks] = state.struct(BondsState)
            state.set_width(place.part("listed"), 2)
            put(struct, state=place, foreseen=state.floats(FORESEEN), is_mutual=is_mutual)
            put(struct, first_mark=marks[0], second_mark=marks[1])
        put(bonded, bonds=self._bonds[list(self._bond_states).index(marks)], side=own_mark != marks[0])
        self.put_reading(bonded.reading, other, is_near=True)
        return self._bond_states[marks]

    def extremes(self, agent_type: str, feature: int) -> list[Expr]:
        """The least and the greatest that the feature has been since its type is tracked."""
        if agent_type not in self._extremes:
            type_plan = self._model.plan.type_plans[agent_type]
            self._extremes[agent_type] = self._module.state.floats(2 * len(type_plan.features))
            put(self._residents[type_plan.index], extremes=self._extremes[agent_type], has_extremes=True)
        return [self._extremes[agent_type].word(2 * feature + end) for end in range(2)]

    def _define_residents(self, code: TypeCode, struct: Residents) -> None:
        module, own, layout = self._module, self._surroundings.residents[code.name], code.layout
        put(struct, site_at=layout.trail_at + layout.offsets[SITE], places=module.state.buffer(1))
        put(struct, is_indexed=own.is_indexed, is_exclusive=code.name in self._geography.exclusive)
        put(struct, refresh=NONE if own.refresh is None else own.refresh.index)
        if not own.is_indexed:
            return
        if struct.is_exclusive:
            self.counts[code.name] = self._marked(code.plan.index + 1)
        else:
            self.counts[code.name] = self._give_word(module.struct(Quantity), Combine.SUM)
            put(struct, crowd_at=self._new_word())
        keys: list[Column | Expr] = [*code.plan.site_columns, *own.terms]
        columns, quantities = module.structs(agent_types.Column, len(keys)), module.structs(Quantity, len(keys))
        for key, column, quantity in zip(keys, columns, quantities, strict=True):
            planned = key if isinstance(key, Column) else Column(NONE, Combine.SUM)
            put(column, **planned._asdict())
            self._columns[code.name, key] = self._give_word(quantity, planned.combine)
        put(struct, count=self.counts[code.name], width=len(keys), feature_columns=len(code.plan.site_columns))
        put(struct, columns=columns, quantities=quantities)
        if own.terms:
            self._define_terms(code, struct, list(own.terms.values()), own.memories)
        if own.stored:
            self._define_stored(code, struct, own.stored)

    def _in_rows(self, code: TypeCode, x: Expr) -> Expr:
        return write_out(self._model.plan.share(code.name, x))

    def _define_terms(
        self, code: TypeCode, struct: Residents, terms: Sequence[Expr], memories: Mapping[str, Expr]
    ) -> None:
        put(struct, terms_follow=any(code.motion.follows_path(term.symbols) for term in terms))
        for field, now in (("first_terms", code.as_stored()), ("terms", code.reader.without_bridges.at())):
            with self._module.define(struct, field) as f:
                values = [now(self._in_rows(code, term)) for term in terms]
                for x in values:
                    f.require(abs(x) < INF, x, lambda x, _: f"What a {code.name} adds to a local aggregate is {x:g}.")
                f.write(Pointer("terms"), 0, values)
                if field == "first_terms":
                    f.store({code.view.stored(name): now(self._in_rows(code, x)) for name, x in memories.items()})

    def _define_stored(self, code: TypeCode, struct: Residents, stored: Mapping[str, Expr]) -> None:
        now = code.reader.at()
        values = {code.view.stored(name): now(x) for name, x in stored.items()}
        with self._module.define(struct, "look_around") as f:
            f.store(values)
        with self._module.define(struct, "is_outdated") as f:
            f.finish(fold("or", [now(apply("ne", sym(name), x)) for name, x in stored.items()], 0))

    def _define_aggregates(self) -> None:
        totals, types = self._geography.totals, self._model.types
        structs = self._module.structs(Aggregate, len(totals))
        for total, struct in zip(totals, structs, strict=True):
            self.put_reading(struct.reading, self.quantity_of(total), total.is_near)
            if total.type and self._surroundings.is_gathered(total):
                code = types[total.type]
                put(struct, type=code.plan.index)
                with self._module.define(struct, "term") as f:
                    f.finish(code.reader.at()(self._in_rows(code, self._surroundings.term_of(total))))
        put(self._struct, aggregates=structs)
        for own in self._surroundings.residents.values():
            for total in map(self._geography.total_in, filter(is_total, own.stored.values())):
                put(self.quantity_of(total), **{"is_stored_near" if total.is_near else "is_stored_here": True})

    def _define_partners(self) -> None:
        """Where each can be drawn by itself, as seen from the owner. Otherwise the owner's tuples are listed."""
        for rule in self._model.plan.rules:
            is_mutual = rule.spec.where == "here" or (len(rule.inputs) == 2 and not self._geography.sites.directed)
            if rule.spec.where and rule.spec.rate is None and (rule.owner == 0 or is_mutual):
                readings = self._module.structs(Reading, len(rule.inputs))
                for member, reading in zip(rule.inputs, readings, strict=True):
                    self.put_reading(
                        reading, self.counts[member.type.name], member.index != rule.owner and rule.spec.where == "near"
                    )
                put(self._model.rules[rule.index], partners=readings)

    def _sum_up_concerns(self) -> None:
        for x in (self._vacancy, *self.counts.values(), *self._columns.values()):
            put(x, weighs=x.weighs_here | x.weighs_near_if_higher | x.weighs_near_if_lower)
            put(
                x,
                is_passed_on=x.is_stored_here or x.is_stored_near or (x.column != NONE and self._struct.hubs.count > 0),
            )

    def finish(self) -> None:
        module, struct, geography, plan = self._module, self._struct, self._geography, self._model.plan
        self._define_aggregates()
        self._define_partners()
        edges = define_graph(module, struct.graph, geography.sites, geography.is_weighted)
        put(struct.hubs, starts=module.array([0], int))
        if edges is not None:
            combines = [Combine(quantity.combine) for quantity in self._near]
            blanks = [1.0 if x.mark == VACANT else _BLANKS[how] for x, how in zip(self._near, combines, strict=True)]
            define_hubs(module, struct.hubs, edges, blanks, combines)
        self._sum_up_concerns()
        put(struct, bonds=self._bonds, bonds_count=len(self._bond_states), usual_degree=usual_degree(edges))
        put(struct, edge_count=0 if edges is None else len(edges.source))
        state, workspace = module.state.struct(SpaceState), module.workspace
        module.state.set_width(state.part("sites"), len(self._blank))
        for name in ("blocks", "hubs", "unweighed", "outdated", "rooms"):
            module.state.set_width(state.part(name), 1)
        widest, inputs = max(own.width for own in self._residents), max((len(x.inputs) for x in plan.rules), default=1)
        put(struct, state=state, free_blocks=module.state.floats(BLOCK_SIZES), blank=module.array(self._blank))
        put(struct, has_exclusive=bool(geography.exclusive), has_columns=widest > 0)
        put(struct, is_listed=any(x.rule.around or "count" in x.rule.asked_for for x in plan.channels))
        put(struct, types=self._residents, vacancy=self._vacancy, focus=self._model.focus, drawn=workspace.buffer(1))
        put(struct, tuples=workspace.buffer(max(inputs, 1)), values=workspace.floats(widest))
        put(struct, tree=workspace.floats(Tree.words(), Tree))
