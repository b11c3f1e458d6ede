"""Fills in the structs of the terms that agents show as courses, of their sums, and of fields."""

from sbmlabm.codegen.context import ModelCode, TypeCode
from sbmlabm.codegen.module import put
from sbmlabm.codegen.words import Pointer
from sbmlabm.expressions.hazards import write_out
from sbmlabm.expressions.tree import INF, sym
from sbmlabm.native import courses as structs
from sbmlabm.native.courses import FIRST_TERM, POWERS, TERM_WORDS, CoursesState, SourceState, TermState, Use
from sbmlabm.plan.courses import Term
from sbmlabm.plan.surroundings import Surroundings


def _define_source(model: ModelCode, code: TypeCode, surroundings: Surroundings, struct: structs.Source) -> None:
    module, courses = model.module, surroundings.courses
    terms, state = courses.terms[code.name], module.state.struct(SourceState)
    module.state.set_width(state.part("rows"), FIRST_TERM + TERM_WORDS * len(terms))
    module.state.set_width(state.part("queue").part("nodes"), 2)
    array, read = module.structs(structs.Term, len(terms)), [x for x in courses.sums if x.term.type == code.name]
    for term, own in zip(terms, array, strict=True):
        put(own, state=module.state.struct(TermState), use=term.use)
        if term.use is Use.SENT and term.pool:
            put(own, medium=model.types[term.pool.medium].plan.index)
            put(own, amount=courses.place(Term(term.pool.medium, Use.ESTIMATED, "amount", term.pool)))
            put(own, departed=courses.place(Term(term.pool.medium, Use.GIVEN, "departed", term.pool)))
    formulas = [write_out(model.plan.share(code.name, surroundings.formula_of(term, code.motion))) for term in terms]
    put(struct, state=state, terms=array, term_count=len(terms), sends=any(x.use is Use.SENT for x in terms))
    put(struct, follows=any(code.motion.follows_path(x.symbols) for x in formulas))
    put(struct, is_read_near=any(x.is_near for x in read), is_read_here=any(not x.is_near for x in read))
    put(struct, work=module.workspace.floats((POWERS + 1) * len(terms)))
    put(struct, fault=module.fault_code(lambda *_: f"What a {code.name} adds to a local aggregate is not finite."))
    as_stored = code.reader.at(given={name: code.view.stored(name) for name in code.layout.offsets})
    for field, now in (("first_values", as_stored), ("values", code.reader.at())):
        with module.define(struct, field) as f:
            f.write(Pointer("values"), 0, map(now, formulas))


def _define_fields(model: ModelCode, surroundings: Surroundings) -> None:
    module, courses, media = model.module, surroundings.courses, surroundings.media
    fields = module.structs(structs.Field, len(media.fields))
    for (pool, hop_rate), struct in zip(media.fields, fields, strict=True):
        code, what = model.types[pool.medium], model.plan.spec.where("agents", pool.medium, "diffusion", pool.species)
        put(struct, type=code.plan.index, flux=courses.place(Term(pool.medium, Use.GIVEN, "flux", pool)))
        put(struct, local_rate=courses.place(Term(pool.medium, Use.ESTIMATED, "local rate", pool)))
        put(struct, foreseen=courses.place(Term(pool.medium, Use.FORESEEN, "amount", pool)))
        with module.define(struct, "hop_rate") as f:
            rate = code.reader.at()(hop_rate)
            f.require((rate >= 0) & (rate < INF), rate, lambda *_, what=what: f"{what}: it is negative or not finite.")
            f.finish(rate)
        with module.define(struct, "amount") as f:
            f.finish(code.reader.at()(media.balanced(pool.medium, sym(pool.species))))
    put(module.program.courses, fields=fields, field_count=len(fields), vectors=module.workspace.buffer(1))


def define_courses(model: ModelCode, surroundings: Surroundings) -> None:
    module, courses, struct = model.module, surroundings.courses, model.module.program.courses
    sources, sums = (
        module.structs(structs.Source, len(model.types)),
        module.structs(structs.CourseSum, len(courses.sums)),
    )
    for (name, code), source in zip(model.types.items(), sources, strict=True):
        put(source, is_medium=name in model.plan.pools.at_sites, is_reader=surroundings.residents[name].follows_courses)
        if courses.terms[name]:
            _define_source(model, code, surroundings, source)
    for (term, is_near), own in zip(courses.sums, sums, strict=True):
        put(own, type=model.types[term.type].plan.index, term=courses.place(term), is_near=is_near)
    _define_fields(model, surroundings)
    # As a value rises from zero, CVODE's errors are large beside it for much longer than those of our own steps.
    put(struct, fading=1.0 if any(model.types[name].motion.on_roadrunner for name in courses.in_use()) else 0.5)
    put(struct, state=module.state.struct(CoursesState), is_used=bool(courses.sums), sources=sources, sums=sums)
